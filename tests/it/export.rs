//! `export`: its bytes, its description, its pseudonyms and its folder.

use serde_json::{Value, json};

use crate::support::*;

fn package(sandbox: &Sandbox, folder: &str) -> Value {
    serde_json::from_str(&sandbox.read(&format!("{folder}/datapackage.json"))).unwrap()
}

fn text_of(sandbox: &Sandbox, folder: &str) -> String {
    sandbox
        .files(folder)
        .values()
        .map(|bytes| String::from_utf8_lossy(bytes).to_lowercase())
        .collect()
}

#[test]
fn the_same_mail_gives_the_same_bytes_from_any_folder_and_from_a_dataset() {
    let sandbox = Sandbox::new();
    for folder in ["private-one", "private/two"] {
        sandbox.write(&format!("{folder}/mail"), reports(1..4));
        sandbox.write(&format!("{folder}/more"), &reports(4..6)[..900]);
    }
    sandbox.run("mine private/two -o dataset");
    for format in ["parquet", "csv"] {
        sandbox.run(&format!("export private-one -o one --format {format}"));
        sandbox.ok(&format!("export dataset -o two --format {format}")).prints("17 tables");
        assert!(sandbox.files("one") == sandbox.files("two"));
    }
    assert!(!text_of(&sandbox, "one").contains("private"));
    let about = &package(&sandbox, "one")["buildsift"];
    assert_eq!(
        (&about["lists"], about["inputs"].as_array().unwrap().len()),
        (&json!(["llvm-commits"]), 2)
    );
}

#[test]
fn the_manual_gives_each_column_the_meaning_that_its_declaration_does() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", reports(1..2));
    sandbox.ok("export mail -o out");
    let manual = std::fs::read_to_string(repository("docs/tables.md")).unwrap();
    for table in package(&sandbox, "out")["resources"].as_array().unwrap() {
        let [name, meaning] = ["name", "description"].map(|part| table[part].as_str().unwrap());
        let mut section =
            format!("## `{name}`\n\n{meaning}\n\n| column | type | meaning |\n|---|---|---|\n");
        for field in table["schema"]["fields"].as_array().unwrap() {
            let [name, kind, meaning] =
                ["name", "type", "description"].map(|part| field[part].as_str().unwrap());
            assert!(!meaning.is_empty(), "{name} has no meaning");
            section += &format!("| `{name}` | {kind} | {meaning} |\n");
        }
        assert!(manual.contains(&section), "docs/tables.md should have:\n{section}");
    }
}

#[test]
fn a_person_has_one_pseudonym_under_a_key_and_is_named_nowhere() {
    let sandbox = Sandbox::new();
    let log = "FAILED: /home/sim-dev-0/a.o\ncc /home/sim-dev-0/a.c\n/scratch/sim-dev-0/a.c:1:1: error: ask Sim-Dev-0";
    sandbox.write("mail", volume(&[report(1, "b", log)]));
    sandbox.write("key", "a long secret\n");
    sandbox.write("same-key", "\u{feff}a long secret\r\n");
    sandbox.write("other-key", "another secret");
    let author = |inputs: &str, key: &str| {
        sandbox.ok(&format!("export {inputs} -o out --pseudonym-key {key}")).warns("PR numbers");
        let prs = sandbox.table("out/pull_requests");
        prs.iter().find(|row| row["pr"] == 9_000_626).unwrap()["author"].clone()
    };
    let hashed = author("~/data/synthetic/llvm-commits", "key");
    assert!(hashed.as_str().unwrap().starts_with("person-"));
    assert!(column(&sandbox.table("out/commits"), "author_name").contains(&hashed));
    assert_ne!(author("~/data/synthetic/llvm-commits", "other-key"), hashed);
    assert_eq!(author("~/data mail", "same-key"), hashed);

    sandbox.ok("mine ~/data mail");
    sandbox.ok("export -o out --format csv --pseudonym-key key");
    let text = text_of(&sandbox, "out");
    let prs = sandbox.table("buildsift-out/pull_requests");
    for person in ["author", "author_name"].into_iter().flat_map(|name| column(&prs, name)) {
        assert!(
            person.as_str().is_none_or(|name| !text.contains(&name.to_lowercase())),
            "{person}"
        );
    }
    assert!(!text.contains('@') && !text.contains("/home/"));
    sandbox.write("empty", " \n");
    sandbox.run("export -o out --pseudonym-key empty").exits(2).warns("empty: the key is empty");
}

#[test]
fn an_export_replaces_only_an_export_and_a_failed_one_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", reports(1..2));
    sandbox.ok("mine mail -o dataset");
    sandbox.ok("export mail -o new/out");
    let before = sandbox.files("new");
    sandbox.run("export missing -o new/out").exits(2);
    assert!(sandbox.files("new") == before);
    sandbox.write("new/out/notes.txt", "mine");
    sandbox.write("theirs/datapackage.json", "{}");
    for folder in ["new/out", "theirs", "dataset"] {
        sandbox.run(&format!("export mail -o {folder}")).exits(2).warns("left alone");
    }
    sandbox.run("export mail -o mail").exits(2).warns("this is a file");
}

#[test]
fn a_pr_has_its_size_from_its_commit_its_outcome_and_its_authors_experience() {
    let sandbox = Sandbox::new();
    let diff = "diff  --git a/a.c b/a.c\n--- a/a.c\n+++ b/a.c\n@@ -1,2 +1,3 @@\n-- a dash\n++ a plus\n+b\n same\n+c\n";
    let merge = |pr: i64, diff: &str| synth::Mail {
        subject: format!("[llvm] {pr:07} - Change it (#{pr})"),
        sender: "Jo Doe".into(),
        body: format!(
            "Author: Jo Doe\nNew Revision: {pr:040}\n\nLOG: Change it (#{pr})\n\nModified: \n    llvm/lib/a.cpp\n\nRemoved: \n\n{}\n{diff}",
            "#".repeat(80)
        ),
        id: format!("commit-{pr}@example.org"),
        ..report(pr - 1, "b", "")
    };
    sandbox.write(
        "mail",
        volume(&[merge(2, diff), report(2, "b", &compile_error("no lanes")), merge(9, "")]),
    );
    sandbox.ok("mine mail -o out");
    let columns = ["lines_added", "lines_removed", "reports", "is_culprit", "earlier_merges"];
    let rows = sandbox.table("out/pull_requests");
    assert_eq!(
        rows.iter().map(|row| pick(row, &columns)).collect::<Value>(),
        json!([[3, 1, 1, true, 0], [null, null, 0, false, 1]])
    );
}
