//! Build history: what `mine` makes of it.

use serde_json::{Value, json};
use synth::{Config, Mix};

use crate::fleet::{JUDGED, RIGHT, Score};
use crate::mock_buildbot::START;
use crate::support::*;

/// Builds of `b` that end on the hours from 1, each with the PR of its number, which changes `files`.
fn history(server: &str, builder: &str, results: &[u8], file_of: fn(i64) -> String) -> String {
    let hour = |number: i64| START + 3600 * number;
    let numbered = || results.iter().zip(1..);
    let builds: Vec<Value> = numbered()
        .map(|(result, id)| json!([id, 1, id, null, hour(id) - 60, hour(id), result]))
        .collect();
    let changes: Vec<Value> = numbered()
        .map(|(_, id)| json!({ "changeid": id, "revision": format!("{id:040}"), "comments": format!("A change (#{id})"), "files": [file_of(id)], "when_timestamp": hour(id) - 100 }))
        .collect();
    json!({ "buildsift_history": 1, "server": server, "builders": { "1": builder }, "builds": builds, "changes": changes }).to_string()
}

fn own_file(number: i64) -> String {
    format!("llvm/lib/{number}.cpp")
}

#[test]
fn rates_count_each_build_once_and_never_mix_servers() {
    let sandbox = Sandbox::new();
    let page = history("https://buildbot.example", "b", &[0, 2, 4, 2, 1, 6, 2, 0], own_file);
    sandbox.write("saved/a", &page);
    sandbox.write("saved/again", page.replace("\"changes\"", "\"since\":1,\"changes\""));
    sandbox.write(
        "saved/staging",
        history("https://buildbot.example/staging", "b", &[2, 2], own_file),
    );
    sandbox.write("mail", volume(&[report(2, "b", ""), report(9, "other", "")]));
    let columns = [
        "builder",
        "failures",
        "builds",
        "failed_builds",
        "failure_rate",
        "turned_red",
        "red_hours",
        "reported_share",
    ];
    let rows = |inputs: &str| {
        sandbox
            .stats(&format!("{inputs} --by builder"))
            .iter()
            .map(|row| pick(row, &columns))
            .collect::<Value>()
    };
    assert_eq!(
        rows("saved mail"),
        json!([
            ["b", 1, 8, 3, 0.5, 2, 4.0, 0.5],
            ["other", 1, null, null, null, null, null, null],
            ["b (buildbot.example/staging)", 0, 2, 2, 1.0, 0, 1.0, null]
        ])
    );
    assert_eq!(rows("saved/a"), json!([["b", 0, 8, 3, 0.5, 2, 4.0, null]]));
    sandbox.ok("explain 2 saved mail").prints("b: 50.0% of 6 builds failed");
    let of_builder = &sandbox.json("explain 2 saved mail")["builders"][0];
    assert!(of_builder["last_failure_url"].as_str().unwrap().contains("/builds/"));
    sandbox.write("cut", &page[..100]);
    sandbox
        .run("mine mail cut")
        .exits(1)
        .warns("cut: at byte 0: a page of build history can't be read");
}

#[test]
fn a_pass_clears_a_pr_unless_something_may_have_mended_it() {
    let verdict = |builder: &str, file_of: fn(i64) -> String| {
        let sandbox = Sandbox::new();
        sandbox.write("saved", history("https://buildbot.example", builder, &[0, 2, 0], file_of));
        sandbox.write("mail", volume(&[report(2, builder, "FAIL: LLVM :: a.ll (1 of 1)")]));
        sandbox.json("list mail saved")[0]["verdict"].clone()
    };
    assert_eq!(verdict("b", own_file), "unrelated");
    assert_eq!(verdict("b", |_| "llvm/lib/same.cpp".into()), "unknown");
    assert_eq!(verdict("premerge-monolithic-linux", own_file), "unrelated");
}

#[test]
fn generated_history_joins_its_mail_and_judges_more_of_it() {
    let mix = Mix { lost_mail: 0.1, ..Mix::USUAL };
    let (sandbox, world) =
        Sandbox::with(&Config { weeks: 4, prs_a_week: 600, people: 300, mix, ..Config::small(21) });
    synth::history::write(&world, 0, &sandbox.path("saved")).unwrap();
    let (mut before, mut after) = (Score::default(), Score::default());
    sandbox.ok("mine mail -o out");
    before.add(&sandbox, &world);
    let unseen = || {
        sandbox
            .stats("out --by project")
            .iter()
            .map(|row| row["unseen_merges"].as_i64().unwrap())
            .sum::<i64>()
    };
    assert!(unseen() > 0);
    sandbox.ok("mine out saved -o out --strict");
    after.add(&sandbox, &world);
    println!("{before:?}\n{after:?}");
    assert!(
        after.percent(JUDGED) > before.percent(JUDGED)
            && after.percent(RIGHT) >= 99.0
            && unseen() == 0,
        "{after:?}"
    );
    let builds = sandbox.frame("out/builds");
    assert_eq!(builds.height(), world.builds.len());
    assert_eq!(
        builds.height() - builds.column("failure_id").unwrap().null_count(),
        world.failures.len()
    );
    for row in sandbox.stats("out --by builder") {
        let own = || world.builds.iter().filter(|build| row["builder"] == build.builder_name());
        let turns = own().filter(|build| build.failed() && build.follows_green).count();
        assert_eq!(
            pick(&row, &["failed_builds", "turned_red"]),
            json!([own().filter(|build| build.failed()).count(), turns])
        );
    }
    let incidents = sandbox.table("out/incidents");
    assert!(
        incidents
            .iter()
            .any(|row| field(row, "ended_by").is_null() && !field(row, "green_at").is_null())
    );
    sandbox
        .ok("stats out --by mail-verdict,history-verdict")
        .prints("the mail and build history agree on");
    let failures = sandbox.table("out/failures");
    for (evidence, side) in [("changed-file", "related"), ("recurring-test", "unrelated")] {
        let said = |verdict: &str| {
            let has = |row: &&Value| row["evidence"].as_array().unwrap().contains(&json!(evidence));
            failures.iter().filter(has).filter(|row| row["history_verdict"] == verdict).count()
        };
        let checked = said("related") + said("unrelated");
        let row = &sandbox.stats(&format!("out --by evidence --evidence {evidence}"))[0];
        assert_eq!(
            pick(row, &["checked", "agreement_rate"]),
            json!([checked, said(side) as f64 / checked as f64])
        );
    }
    let own = &sandbox.stats("out --by evidence --evidence passed-next-build")[0];
    assert!(field(own, "agreement_rate").is_null());
}

#[test]
fn merges_after_the_mail_ends_count_in_no_rate() {
    let world = synth::generate(&synth::Config { prs_a_week: 400, ..synth::Config::small(5) });
    let sandbox = Sandbox::new();
    let early = world.until("2025-03-17T00:00:00Z".parse().unwrap());
    synth::containers::write_archive(&early, &sandbox.path("mail")).unwrap();
    synth::history::write(&world, 0, &sandbox.path("saved")).unwrap();
    sandbox.ok("mine mail saved");
    let is_late = |pr: &&serde_json::Value| pr["merged_at"].as_str() > Some("2025-03-17");
    let prs = sandbox.table("buildsift-out/pull_requests");
    assert!(prs.iter().filter(is_late).any(|pr| pr["author_source"] == "created"));
    let after = &sandbox.stats("--since 2025-03-17")[0];
    assert_eq!(pick(after, &["merged_prs", "notified_rate"]), json!([0, null]));
    assert!(!sandbox.ok("stats --by day --since 2025-03-17").out.contains("probably down"));
}
