//! One small story of a breakage, through `incidents`, `explain` and `digest`.

use serde_json::json;
use synth::Mail;

use crate::cases::mined;
use crate::story::{at, commit_mail};
use crate::support::*;

fn commit(minute: i64, message: &str, file: &str) -> Mail {
    let time = at(0) + chrono::TimeDelta::minutes(minute);
    commit_mail(time, &format!("abc{minute:037}"), "Jo Doe", message, file)
}

/// PR 3 breaks a.cpp. PR 1 merges after it, and hears of the breakage first.
fn story(ending: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let log =
        compile_error("no `x` for @jo, see [this](https://evil.example) <b>|</b> in /home/jodoe/y");
    let mails = [
        commit(10, "Break it (#3)", "llvm/lib/a.cpp"),
        commit(20, "Innocent (#1)", "llvm/lib/b.cpp"),
        report(1, "fast", &log),
        commit(130, ending, "llvm/lib/a.cpp"),
        report(3, "slow", &log),
    ];
    sandbox.write("mail", volume(&mails));
    sandbox.ok("mine mail");
    sandbox
}

#[test]
fn an_incident_has_its_culprit_by_merge_order_and_its_end() {
    for (ending, by) in [
        ("Fix build after #3 (#4)", json!("fix")),
        ("Guard it\n\nFollow-up to abc0000000000000000000000000000000000010.", json!("fix")),
        (
            "Guard it\n\nThis should fix https://buildbot.example/#/builders/1/builds/1",
            json!("fix"),
        ),
        ("Revert \"Break it (#3)\"", json!("revert")),
        ("Use the helper from #3", json!(null)),
        ("[gn build] Fix build after #3", json!(null)),
    ] {
        let sandbox = story(ending);
        let incidents = sandbox.json("incidents");
        let hours = by.as_str().map(|_| 2.0);
        assert_eq!(incidents.as_array().unwrap().len(), 1);
        assert_eq!(
            pick(&incidents[0], &["pr", "bystanders", "failures", "ended_by", "hours_broken"]),
            json!([3, [1], 2, by, hours]),
            "{ending}"
        );
        assert_eq!(
            column(&sandbox.table("buildsift-out/failures"), "verdict"),
            ["unrelated", "related"]
        );
        assert_eq!(sandbox.json("incidents --open") == incidents, by.is_null());
    }
}

#[test]
fn a_bystander_is_told_whose_breakage_it_was_and_fixes_check_the_verdicts() {
    let sandbox = story("Fix build after #3 (#4)");
    sandbox
        .ok("explain 1")
        .prints("merged earlier")
        .prints("the breakage of #3")
        .prints("fixed 2025-01-01 02:10")
        .prints("after 2.0 hours");
    assert_eq!(pick(&sandbox.json("explain 3"), &["fixed_by", "hours_to_fix"]), json!([4, 2.0]));
    assert_eq!(column(&sandbox.stats("--by verdict"), "fixed_rate"), [1.0, 0.0]);
    sandbox.ok("incidents --open --format csv").warns("Some may be over");
    assert_eq!(sandbox.json("incidents --pr 1 --author jo*"), sandbox.json("incidents"));
    assert_eq!(sandbox.json("incidents --not author=jo*"), json!([]));
}

#[test]
fn an_unknown_culprit_stays_when_every_pr_is_left_out() {
    let sandbox = Sandbox::new();
    let log = compile_error("no member named 'x'");
    let elsewhere =
        [commit(10, "Tidy (#1)", "llvm/lib/b.cpp"), commit(20, "Tidy (#2)", "llvm/lib/c.cpp")];
    sandbox.write(
        "mail",
        volume(&[&elsewhere[..], &[report(1, "a", &log), report(2, "b", &log)]].concat()),
    );
    sandbox.ok("mine mail");
    let incidents = sandbox.json("incidents");
    assert_eq!(column(incidents.as_array().unwrap(), "pr"), [json!(null)]);
    assert_eq!(sandbox.json("incidents --not author=jo*"), incidents);
    assert_eq!(sandbox.json("incidents --author nobody"), json!([]));
}

#[test]
fn explain_takes_a_build_a_commit_or_an_id_and_marks_the_cause() {
    let sandbox = story("Revert \"Break it (#3)\"");
    let failure = &sandbox.json("list --pr #3")[0];
    let hash = format!("abc{:037}", 10);
    let commit_url = format!("https://github.com/llvm/llvm-project/commit/{hash}");
    let ids = ["failure_id", "incident_id"].map(|id| failure[id].as_str().unwrap());
    for what in [
        "http://buildbot.example/#builders/1/builds/3/steps/5/logs/stdio",
        &hash,
        &commit_url,
        ids[0],
        ids[1],
    ] {
        assert_eq!(sandbox.json(&format!("explain {what}"))["pr"], 3, "{what}");
    }
    sandbox.ok("explain 3 --log").prints("=>     4  /w/llvm-project/llvm/lib/a.cpp:3:1: error");
    sandbox.ok(&format!("explain abc{:037}", 130)).prints("it reverts #3");
    sandbox.run("explain abc0000").exits(2).warns("3 commits start with");
    sandbox
        .run("explain https://buildbot.example/#/builders/1/builds/7")
        .exits(1)
        .warns("is not in the input");
}

#[test]
fn markdown_names_nobody_and_keeps_mail_as_text() {
    let sandbox = story("Nothing");
    let post = sandbox
        .ok("digest")
        .prints("2024-12-26 to 2025-01-01")
        .prints("## Incidents still open")
        .out;
    assert!(!post.contains("Doe") && !post.contains("jodoe") && !post.contains("@jo"), "{post}");
    let items = Vec::from_iter(post.lines().filter(|line| line.starts_with("- ")));
    assert!(!items.is_empty() && items.iter().all(|line| line.contains("](https://")), "{post}");
    sandbox.ok("list -o list.md");
    let code = regex::Regex::new("`` .*? ``").unwrap();
    for text in [post, sandbox.read("list.md")] {
        assert!(
            text.contains("evil.example") && !code.replace_all(&text, "").contains(['<', '@']),
            "{text}"
        );
    }
    assert!(sandbox.read("list.md").contains("<b>\\|</b>"));
}

#[test]
fn the_digest_tells_new_worse_and_gone_flaky_tests_apart() {
    let sandbox = Sandbox::new();
    let hours = [
        ("old", &[1, 60, 120, 200, 340, 380, 420, 460][..]),
        ("gone", &[2, 180, 240, 300]),
        ("new", &[341, 400, 450, 500]),
    ];
    let flakes = hours.iter().flat_map(|(test, hours)| {
        hours.iter().map(move |hour| report(*hour, "b", &format!("FAIL: S :: {test} (1 of 1)")))
    });
    sandbox.write("mail", volume(&flakes.collect::<Vec<_>>()));
    let digest = sandbox.json("digest mail --until 2025-01-22");
    let names = |list: &str| column(digest[list].as_array().unwrap(), "name");
    assert_eq!(
        json!(["new_flaky_tests", "worse_flaky_tests", "gone_flaky_tests"].map(names)),
        json!([["S :: new"], ["S :: old"], ["S :: gone"]])
    );
    assert_eq!(
        json!([digest["totals"]["failures"], digest["previous_totals"]["failures"]]),
        json!([8, 4])
    );
    assert!(field(&sandbox.json("digest mail --until 2025-01-08"), "previous_totals").is_null());
}

#[test]
fn an_earlier_neighbour_or_a_short_history_stops_a_related_verdict() {
    let failures = mined("neighbour-within-two-days.txt").table("out/failures");
    let later = Vec::from_iter(failures.into_iter().filter(|row| row["pr"] == 1));
    assert_eq!(column(&later, "evidence"), vec![json!(["already-broken"]); 2]);
    assert_eq!(
        column(&mined("two-reports-200-days-apart.txt").table("out/failures"), "evidence"),
        [json!([]), json!([])]
    );
}
