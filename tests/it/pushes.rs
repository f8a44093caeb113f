//! A commit is the suspect, whether or not it had a PR, and whoever was told.

use serde_json::{Value, json};

use crate::saved_history::Saved;
use crate::story::{Story, at, hash, incidents, judged, test_failure};
use crate::support::*;

const LLVM: &str = "https://github.com/llvm/llvm-project";
const ORCHARD: &str = "https://github.com/orchard/press";

fn failures(sandbox: &Sandbox, columns: &[&str]) -> Value {
    sandbox.table("buildsift-out/failures").iter().map(|row| pick(row, columns)).collect()
}

/// The second commit is pushed with no PR and breaks two builders. The fourth repairs it.
fn broken_by_a_push(repository: &str, repair: &str) -> Saved {
    let error = &compile_error("no crate");
    let commits = [
        ("Start (#11)", "llvm/lib/start.cpp"),
        ("[X86] Weigh the crates", "llvm/lib/Target/X86/b.cpp"),
        ("Paint the ladder (#13)", "llvm/lib/c.cpp"),
        (repair, "llvm/lib/d.cpp"),
    ];
    Saved::of(repository, &commits)
        .builds("quick", &[(1, ""), (2, error), (3, error), (4, "")])
        .builds("slow", &[(1, ""), (3, error), (4, "")])
}

#[test]
fn a_direct_push_is_a_culprit_in_every_table_and_view() {
    let sandbox = broken_by_a_push(LLVM, "Revert \"[X86] Weigh the crates\"").mine();
    assert_eq!(
        incidents(
            &sandbox,
            &["commit", "pr", "author", "failures", "ended_by", "end_commit", "hours_broken"]
        ),
        json!([[hash(2), null, "Dev 2", 3, "revert", hash(4), 2.0]])
    );
    assert_eq!(
        failures(&sandbox, &["verdict", "culprit_commit"]),
        json!(vec![json!(["related", hash(2)]); 3])
    );
    assert_eq!(sandbox.table("buildsift-out/commits")[1]["revert_commit"], hash(4));
    for (key, value) in [("author", "Dev 2"), ("target", "X86")] {
        let rows = sandbox.json(&format!("incidents --by {key}"));
        assert_eq!(pick(&rows[0], &[key, "incidents"]), json!([value, 1]));
        let rows = sandbox.stats(&format!("--by {key}"));
        assert_eq!(
            rows.iter().map(|row| pick(row, &[key, "incidents_caused"])).collect::<Value>(),
            json!([[value, 1]])
        );
    }
    let count =
        |filter: &str| sandbox.json(&format!("incidents {filter}")).as_array().unwrap().len();
    assert_eq!(["--author Dev?2", "--author Dev?3", "--not author=Dev?2"].map(count), [1, 0, 0]);

    let id =
        sandbox.table("buildsift-out/incidents")[0]["incident_id"].as_str().unwrap().to_owned();
    for what in [&hash(2)[..9], &format!("{LLVM}/commit/{}", hash(2)), &id] {
        let run = sandbox.ok(&format!("explain {what}")).prints("this commit's breakage");
        run.prints("Broke too quick")
            .prints("Dev 2")
            .prints("reverted 2025-01-01 04:00 UTC by commit");
    }
    sandbox.ok("incidents").prints(&hash(2)[..12]);
    sandbox
        .ok("digest --since 2025-01-01 --until 2025-01-02")
        .prints(&format!("({LLVM}/commit/{})", hash(2)));
    sandbox.ok("report -o page.html --pseudonyms");
    let page = sandbox.read("page.html");
    assert!(page.contains("commit 0000002aaaaa by author-") && !page.contains("Dev 2"));
}

#[test]
fn another_projects_buildbot_gets_that_projects_links() {
    let fix = format!("Fix the build after {ORCHARD}/commit/{}", hash(2));
    let sandbox = broken_by_a_push("git@github.com:orchard/press.git", &fix).mine();
    assert_eq!(incidents(&sandbox, &["commit", "ended_by"]), json!([[hash(2), "fix"]]));
    for url in [format!("{ORCHARD}/pull/13"), format!("{ORCHARD}/commit/{}", hash(2))] {
        assert_eq!(sandbox.json(&format!("explain {url}"))["url"], url);
    }
    sandbox.run(&format!("explain {LLVM}/pull/13")).exits(2).warns("another repository");
    sandbox.ok("report -o page.html");
    let digest = sandbox.ok("digest --since 2025-01-01 --until 2025-01-02").out;
    for text in [sandbox.read("page.html"), digest] {
        assert!(text.contains(ORCHARD) && !text.contains("llvm-project"));
    }
}

#[test]
fn suspects_are_in_mains_order_whatever_the_clocks_say() {
    let mut saved = broken_by_a_push(LLVM, "Move on");
    saved.changes[1]["when_timestamp"] = json!(at(-50).timestamp());
    saved.changes[3]["when_timestamp"] = json!(at(2).timestamp());
    let sandbox = Sandbox::new();
    saved.write(&sandbox);
    // One commit's mail comes late, and another's is of a commit that the server never saw.
    let late = crate::story::commit_mail(
        at(30),
        &hash(3),
        "Dev 3",
        "Paint the ladder (#13)",
        "llvm/lib/c.cpp",
    );
    let unseen =
        crate::story::commit_mail(at(2), &hash(99), "Dev 99", "Elsewhere", "llvm/lib/a.cpp");
    sandbox.write("in/mail", volume(&[late, unseen]));
    sandbox.ok("mine in --strict");
    let (one, both) = (json!([[hash(2)], hash(2)]), json!([[hash(2), hash(3)], hash(2)]));
    assert_eq!(failures(&sandbox, &["suspects", "culprit_commit"]), json!([one, both, both]));

    saved.changes.remove(1);
    assert_eq!(
        failures(&saved.mine(), &["suspects", "culprit_commit"]),
        json!(vec![json!([null, null]); 3])
    );
}

#[test]
fn a_log_and_a_comment_clear_a_change_to_docs_alike() {
    let error = &compile_error("no crate");
    let commits = [
        ("Start (#1)", "llvm/lib/start.cpp"),
        ("Explain (#2)", "llvm/docs/Crates.rst"),
        ("Go on (#3)", "llvm/lib/c.cpp"),
    ];
    let builds = [(1, ""), (2, error.as_str()), (3, error)];
    let logged = Saved::of(LLVM, &commits).builds("quick", &builds).builds("slow", &builds).mine();
    let told = Story::default()
        .merge(2, commits[1].1)
        .report(2, "quick", error)
        .report(2, "slow", error)
        .mine();
    let columns = ["verdict", "culprit_pr"];
    assert_eq!(failures(&logged, &columns)[0], failures(&told, &columns)[0]);
    assert_eq!(incidents(&logged, &["pr", "commit"]), json!([[null, null]]));
    assert!(
        failures(&logged, &["evidence"])[0][0].as_array().unwrap().contains(&json!("out-of-reach"))
    );
}

#[test]
fn a_pr_that_was_told_of_a_pushs_breakage_is_its_bystander() {
    let story =
        Story::default().push(1, "Weigh the crates", "llvm/lib/a.cpp").merge(2, "llvm/lib/b.cpp");
    let sandbox = story.report(2, "quick", &compile_error("no crate")).revert(3, 1).mine();
    assert_eq!(judged(&sandbox, 2), ["unrelated confirmed other-culprit"]);
    assert_eq!(
        incidents(&sandbox, &["commit", "author", "bystanders"]),
        json!([[hash(1), "Dev 1", [2]]])
    );
}

#[test]
fn a_correction_can_name_a_commit() {
    let sandbox = broken_by_a_push(LLVM, "Move on").mine();
    let url = failures(&sandbox, &["url"])[2][0].clone();
    sandbox.write(
        "rules.toml",
        format!(
            "[[verdict]]\nfailure = {url}\nverdict = \"unrelated\"\nculprit = \"{}\"",
            &hash(1)[..10]
        ),
    );
    sandbox.ok("mine in --rules rules.toml");
    assert_eq!(
        incidents(&sandbox, &["pr", "commit", "culprit_source"]),
        json!([[11, hash(1), "corrected"]])
    );
}

#[test]
fn a_build_is_excused_only_if_all_its_causes_recur() {
    let recurring = [test_failure("LLVM :: A/flaky.ll", "again"), compile_error("an old error")];
    let news =
        [test_failure("LLVM :: B/new.ll", "new"), compile_error("no crate").replace("a.", "z.")];
    for (usual, new) in recurring.iter().flat_map(|usual| news.iter().map(move |new| (usual, new)))
    {
        let mut story = Story::default();
        for hour in [1, 100, 200, 300] {
            story = story.merge(hour, "llvm/lib/other.cpp").report(hour, "b", usual);
        }
        let sandbox = story
            .merge(400, "llvm/lib/other.cpp")
            .report(400, "b", &format!("{usual}\n{new}"))
            .mine();
        assert!(judged(&sandbox, 300)[0].contains("recurring-failure"), "{usual}");
        assert!(!judged(&sandbox, 400)[0].starts_with("unrelated"), "{usual}\n{new}");
    }
}

#[test]
fn a_follow_up_is_a_fix_only_where_something_was_broken() {
    let follow_up = |story: Story| {
        story.push(5, "Guard the call (#5)\n\nFollow-up to #1.", "llvm/lib/a.cpp").mine()
    };
    let merged = Story::default().merge(1, "llvm/lib/a.cpp");
    let broken = merged.clone().report(1, "b", &compile_error("no crate"));
    let fixes = [merged, broken]
        .map(|story| follow_up(story).table("buildsift-out/pull_requests")[0]["fixed_by"].clone());
    assert_eq!(fixes, [Value::Null, json!(5)]);
}

#[test]
fn a_file_named_like_a_pr_doesnt_hide_it() {
    let sandbox = Sandbox::new();
    sandbox.write("123", reports(123..124));
    sandbox.ok("explain 123 123").prints("PR #123");
}

#[test]
fn a_pr_reverted_by_a_push_has_its_hours_to_revert() {
    let sandbox = broken_by_a_push(LLVM, "Revert \"Paint the ladder (#13)\"").mine();
    let prs = sandbox.table("buildsift-out/pull_requests");
    let hours: Value = prs.iter().map(|row| pick(row, &["pr", "hours_to_revert"])).collect();
    assert_eq!(hours, json!([[11, null], [13, 1.0]]));
}
