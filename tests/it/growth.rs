//! A dataset kept for years: volumes that grow, files that are replaced or moved, and upgrades.

use std::fs;

use serde_json::{Value, json};
use synth::Config;
use synth::containers::{Container, gzip};

use crate::support::*;

const TOTALS: &[&str] = &["messages", "failures", "duplicates", "problems"];

fn totals(sandbox: &Sandbox, dataset: &str) -> Value {
    pick(&sandbox.manifest(dataset), TOTALS)
}

fn generated_volume(seed: u64) -> Vec<u8> {
    volume(
        synth::generate(&Config { premerge: true, weeks: 2, ..Config::small(seed) })
            .on("llvm-commits"),
    )
}

#[test]
fn daily_runs_on_a_growing_volume_equal_one_run_on_the_last() {
    let whole = generated_volume(1);
    for (name, pack) in
        [("week.txt", <[u8]>::to_vec as fn(&[u8]) -> Vec<u8>), ("week.txt.gz", gzip)]
    {
        let sandbox = Sandbox::new();
        let starts: Vec<usize> =
            memchr::memmem::find_iter(&whole, "\nFrom llvm-commits").map(|at| at + 1).collect();
        for day in 1..=7 {
            let end = starts.get(starts.len() * day / 7).copied().unwrap_or(whole.len());
            sandbox.write(&format!("archives/{name}"), pack(&whole[..end]));
            sandbox.ok("mine out archives -o out --strict");
        }
        sandbox.ok("mine archives -o once");
        sandbox.assert_same_bytes("once", "out");
    }
}

/// Each step cuts a volume anywhere, packs it or not, and adds it directly or through a dataset.
#[test]
fn any_split_order_repeat_or_growth_of_the_same_mail_gives_the_same_dataset() {
    for seed in 0..5 {
        let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(seed));
        let world = synth::generate(&Config { premerge: true, weeks: 2, ..Config::small(seed) });
        let mails: Vec<_> = world.on("llvm-commits").collect();
        let parts: Vec<Vec<u8>> = mails
            .chunks(rng.usize(mails.len() / 4..mails.len()))
            .map(|part| volume(part.iter().copied()))
            .collect();
        let mut steps: Vec<(usize, usize)> = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            steps.extend(
                [rng.usize(3000..part.len()), part.len(), part.len()].map(|end| (index, end)),
            );
        }
        rng.shuffle(&mut steps);
        for (index, end) in steps {
            let (name, text) = (format!("mail/{index}"), &parts[index][..end]);
            sandbox.write(&name, if rng.bool() { gzip(text) } else { text.to_vec() });
            let added = if rng.bool() { name.as_str() } else { "shard" };
            sandbox.run(&format!("mine {name} -o shard --replace")).exits_with_some_work_done();
            fs::rename(
                sandbox.path(&name),
                sandbox.path(if added == "shard" { "gone" } else { &name }),
            )
            .unwrap();
            sandbox.run(&format!("mine out {added} -o out")).exits_with_some_work_done();
        }
        sandbox.write("whole", volume(mails));
        sandbox.ok("mine whole -o once");
        assert_eq!(totals(&sandbox, "out"), totals(&sandbox, "once"), "seed {seed}");
        for table in ["failures", "logs", "pull_requests", "commits", "premerge", "by_author"] {
            let frame = |dataset: &str| {
                sandbox.frame(&format!("{dataset}/{table}")).drop_many(["input", "offset"])
            };
            assert!(frame("out").equals_missing(&frame("once")), "seed {seed}: {table}");
        }
    }
}

#[test]
fn a_cut_or_corrupt_archive_that_is_downloaded_whole_loses_its_problem() {
    let (plain, packed) = (reports(1..50), gzip(&generated_volume(2)));
    let mut corrupt = packed.clone();
    corrupt[packed.len() / 2] ^= 1;
    for (bad, good) in [
        (&plain[..plain.len() - 100], &plain),
        (&packed[..packed.len() / 2], &packed),
        (&packed[..packed.len() - 4], &packed),
        (&packed[..12], &packed),
        (&corrupt[..], &packed),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("archives/other", reports(60..61));
        sandbox.write("archives/week", bad);
        sandbox.run("mine out archives -o out").exits(1);
        assert_ne!(sandbox.manifest("out")["problems"], 0);
        sandbox.write("archives/week", good);
        sandbox.ok("mine out archives -o out --strict");
        sandbox.ok("mine archives -o once");
        sandbox.assert_same_bytes("once", "out");
    }
}

#[test]
fn a_larger_file_of_the_same_name_has_grown_only_if_it_holds_the_old_mail() {
    let sandbox = Sandbox::new();
    sandbox.write("week", reports(1..4));
    sandbox.ok("mine week -o out");
    let before = sandbox.files("out");
    let edited =
        String::from_utf8(reports(1..9)).unwrap().replace("error 3", "error X").into_bytes();
    for other in [reports(11..19), reports(2..9), edited] {
        sandbox.write("week", other);
        sandbox.run("mine week -o out").exits(2).warns("such as week;");
        assert!(sandbox.files("out") == before);
    }
    sandbox.write("week", gzip(&reports(1..9)));
    sandbox.ok("mine week -o out");

    sandbox.write("week", reports(11..19));
    sandbox.ok("mine out week -o out");
    assert_eq!(totals(&sandbox, "out"), json!([16, 16, 0, 0]));
}

#[test]
fn other_working_folders_and_moved_archives_change_nothing() {
    let sandbox = Sandbox::new();
    let from =
        |folder: &str, line: &str| finish(sandbox.command(line).current_dir(sandbox.path(folder)));
    sandbox.write("a/week", reports(1..4));
    sandbox.write("b/week", reports(11..19));
    sandbox.write("b/other", reports(21..22));
    from("a", "mine week -o ../out").exits(0);
    from("b", "mine other -o ../out").exits(0);
    from("a", "mine week -o ../out").exits(0);

    fs::remove_file(sandbox.path("a/week")).unwrap();
    from("b", "mine week -o ../out").exits(2);
    sandbox.write("moved/renamed", reports(1..6));
    from("b", "mine ../moved -o ../out").exits(0);
    fs::rename(sandbox.path("moved"), sandbox.path("again")).unwrap();
    sandbox.ok("mine out again -o out");
    assert_eq!(column(&sandbox.table("out/failures"), "input"), ["again/renamed"; 5]);
}

#[test]
fn files_that_have_left_a_folder_are_no_longer_skipped_or_problems() {
    let sandbox = Sandbox::new();
    sandbox.write("mail/week", reports(1..2));
    sandbox.write("mail/more.zip", b"PK\x03\x04");
    let state = || pick(&sandbox.manifest("out"), &["skipped_files", "problems"]);
    sandbox.ok("mine out mail -o out");
    fs::remove_file(sandbox.path("mail/more.zip")).unwrap();
    sandbox.ok("mine out -o out");
    assert_eq!(state(), json!([1, 1]));
    sandbox.ok("mine out mail -o out");
    assert_eq!(state(), json!([0, 0]));
}

#[test]
fn after_an_upgrade_the_archives_that_are_given_are_read_again() {
    let sandbox = Sandbox::new();
    sandbox.write("a", reports(1..3000));
    sandbox.write("b", reports(3000..3002));
    sandbox.ok("mine a b -o out");
    sandbox.ok("mine a b -o fresh");
    let mut manifest = sandbox.manifest("out");
    manifest["reader_version"] = json!("earlier");
    sandbox.write("out/manifest.json", manifest.to_string());

    sandbox
        .ok("mine out b -o out")
        .warns("another release read 1 archive")
        .warns("mine out ARCHIVES -o out");
    sandbox.ok("stats out --by kind").warns("another release read 1 archive");
    assert_eq!(sandbox.ok("mine out a -o out").err, "");
    sandbox.assert_same_bytes("fresh", "out");
}

#[test]
fn the_inputs_of_format_1_are_replaced_by_their_archives_even_grown_or_moved() {
    let sandbox = Sandbox::new();
    sandbox.ok("mine ~/tests/fixtures/format-1 -o out").warns("another release read");
    let (before, outdated) =
        (totals(&sandbox, "out"), sandbox.manifest("out")["outdated_inputs"].as_u64().unwrap());
    let page = |pr: &str| fs::read(repository(&format!("data/real/pr-{pr}.txt"))).unwrap();
    sandbox.write("same", page("93090"));
    sandbox.write("pr-144947.txt.gz", gzip(&[page("144947"), b"\n\n".to_vec()].concat()));
    sandbox.ok("mine out same pr-144947.txt.gz -o out");
    assert_eq!(totals(&sandbox, "out"), before);
    assert_eq!(sandbox.manifest("out")["outdated_inputs"], outdated - 2);
    let released = repository("tests/fixtures/format-1/commits").display().to_string();
    assert_eq!(
        column(&sandbox.table("out/commits"), "hash"),
        column(&sandbox.table(&released), "hash")
    );
}

#[test]
fn different_mail_under_the_same_headers_is_never_taken_for_a_cut_copy() {
    let sandbox = Sandbox::new();
    for builder in ["a", "bb", "ccc"] {
        let mails = [report(1, "first", ""), report(2, builder, "")];
        sandbox.write(
            &format!("lone/{builder}"),
            Container::Eml.write(&mails[1], "llvm-commits").trim_end(),
        );
        sandbox.write(&format!("second/{builder}"), volume(&mails).trim_ascii_end());
    }
    sandbox.ok("mine lone -o one").prints("Found 3 failures");
    sandbox.ok("mine second -o two").prints("Found 4 failures");
}

#[test]
fn saved_causes_are_used_until_the_rules_change() {
    let sandbox = Sandbox::new();
    sandbox.write("old", reports(1..2));
    sandbox.write("new", reports(2..3));
    sandbox.write("rules", "[[rule]]\nname = 'ours'\nkind = 'link'\npattern = 'error [0-9]'");
    sandbox.write("no-rules", "");
    let rules_after = |arguments: &str| {
        sandbox.ok(&format!("mine {arguments} -o out"));
        column(&sandbox.table("out/failures"), "rule")
    };
    let built_in = rules_after("old")[0].clone();
    let usual_version = sandbox.manifest("out")["rules_version"].clone();
    assert_eq!(rules_after("out --rules rules"), [json!("ours")]);
    assert_eq!(rules_after("out --rules no-rules"), std::slice::from_ref(&built_in));

    // A manifest that hides the rule shows that the old log is not diagnosed again.
    rules_after("out --rules rules");
    let mut manifest = sandbox.manifest("out");
    (manifest["user_rules"], manifest["rules_version"]) = (json!([]), usual_version);
    sandbox.write("out/manifest.json", manifest.to_string());
    assert_eq!(rules_after("out new"), [json!("ours"), built_in.clone()]);

    let mut manifest = sandbox.manifest("out");
    manifest["rules_version"] = json!("of another release");
    sandbox.write("out/manifest.json", manifest.to_string());
    assert_eq!(rules_after("out"), [built_in.clone(), built_in]);
}
