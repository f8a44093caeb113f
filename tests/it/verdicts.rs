//! Each rule of a verdict, in the smallest story that needs it.

use serde_json::json;

use crate::story::*;
use crate::support::*;

const OTHER_FILE: &str = "llvm/lib/IR/b.cpp";
const TEST: &str = "LLVM :: Other/a.ll";

fn error() -> String {
    compile_error("no member named 'x'")
}

/// PR 10 draws a new error in a file that it didn't change.
fn new_error() -> Story {
    Story::with_quiet_weeks().merge(10, OTHER_FILE).report(10, "clang-x86_64-a@one", &error())
}

/// A test fails alike on three PRs, days apart.
fn flaky() -> Story {
    let flake =
        |story: Story, pr| story.merge(pr, OTHER_FILE).report(pr, "b", &test_failure(TEST, "late"));
    [100, 200, 300].into_iter().fold(Story::default(), flake)
}

#[test]
fn a_lead_needs_builders_that_are_no_siblings() {
    assert_eq!(new_error().judged(10), "unknown new-error");
    let also_on = |builder| new_error().report(10, builder, &error()).judged(10);
    assert_eq!(
        also_on("lld-arm@two"),
        "related likely several-builders new-error independent-builders"
    );
    for sibling in ["clang-x86_64-b@two", "lld-x86_64@one"] {
        assert_eq!(also_on(sibling), "unknown several-builders new-error", "{sibling}");
    }
    let site = ["clang-aarch64-quick@linaro-a", "lldb-aarch64-ubuntu@linaro-b"];
    let story = site
        .into_iter()
        .fold(Story::default(), |story, builder| story.report(10, builder, &error()));
    assert_eq!(story.judged(10), "unknown several-builders");
}

#[test]
fn a_failure_is_new_only_in_two_weeks_of_mail() {
    let story = Story::default().merge(10, OTHER_FILE).report(10, "b", &error());
    assert_eq!(story.clone().merge(2000, OTHER_FILE).judged(10), "unknown");
    let race = compile_error("'Ops.inc' file not found");
    assert_eq!(
        Story::with_quiet_weeks().merge(10, OTHER_FILE).report(10, "b", &race).judged(10),
        "unknown"
    );
}

#[test]
fn a_builder_that_stays_red_is_support_unless_it_heals_by_itself() {
    let story = |results: &[u8]| new_error().builds("clang-x86_64-a", 9, results);
    assert_eq!(story(&[0, 2, 2]).judged(10), "related confirmed new-error stayed-red");
    assert_eq!(story(&[0, 2, 2, 0]).judged(10), "unknown new-error");
    assert_eq!(
        story(&[0, 2, 2, 0]).merge(12, OTHER_FILE).judged(10),
        "related confirmed new-error stayed-red"
    );
    let passed = story(&[0, 2, 0]).mine();
    assert_eq!(judged(&passed, 10), ["unrelated confirmed new-error passed-next-build"]);
    assert_eq!(passed.json("explain 10")["causes"][0]["evidence"], json!(["passed-next-build"]));

    let backend = Story::default().merge(10, "llvm/lib/Target/ARM/a.cpp");
    let backend = backend.report(10, "b", &test_failure("LLVM :: CodeGen/ARM/a.ll", "x"));
    assert_eq!(backend.judged(10), "unknown touched-backend");
    assert_eq!(
        backend.builds("b", 10, &[2, 2]).judged(10),
        "related confirmed touched-backend stayed-red"
    );
}

#[test]
fn only_a_repair_that_is_about_ci_confirms() {
    let link = format!("{SERVER}/#/builders/1/builds/10");
    for (message, file, is_confirmed) in [
        ("Make the bots happy\n\nSee #10.".to_owned(), "llvm/lib/c.cpp", true),
        (format!("Add a guard\n\n{link}/steps/5/logs/stdio"), "llvm/lib/c.cpp", true),
        (format!("Add a guard\n\nAfter {}.", &hash(10)[..9]), "llvm/lib/a.cpp", true),
        ("Address comments\n\nFollow-up to #10.".to_owned(), OTHER_FILE, false),
        ("Fix a miscompile\n\nIt came with #10.".to_owned(), OTHER_FILE, false),
        (format!("Deflake the build\n\n{link}"), "llvm/lib/c.cpp", false),
    ] {
        let verdict = new_error().push(12, &message, file).judged(10);
        assert_eq!(verdict.starts_with("related confirmed"), is_confirmed, "{message}: {verdict}");
    }
    assert_eq!(new_error().revert(400, 10).judged(10), "unknown new-error", "weeks later");
    let passed_meanwhile = new_error().report(20, "clang-x86_64-a@one", TIMEOUT).revert(50, 10);
    assert_eq!(passed_meanwhile.judged(10), "unknown new-error");
}

#[test]
fn a_revert_confirms_no_unconnected_flake() {
    let story = flaky().merge(400, "llvm/lib/a.cpp").report(400, "a", &error());
    let story = story.report(400, "b", &test_failure(TEST, "late"));
    let sandbox = story
        .report(400, "c", &test_failure("lldb-api :: a/TestA.py", "x"))
        .revert(402, 400)
        .mine();
    let mut verdicts = judged(&sandbox, 400);
    verdicts.sort();
    assert!(verdicts[0].starts_with("related confirmed changed-file"), "{verdicts:?}");
    assert_eq!(verdicts[1..], ["unknown", "unrelated likely recurring-failure recurring-test"]);
    assert_eq!(incidents(&sandbox, &["pr", "failures"]), json!([[400, 1]]));
}

#[test]
fn a_failure_that_was_repaired_casts_no_vote() {
    assert_eq!(flaky().judged(300), "unrelated likely recurring-failure recurring-test");
    assert_eq!(flaky().revert(102, 100).revert(202, 200).judged(300), "unknown");
}

#[test]
fn thin_votes_and_conflicting_evidence_are_unknown() {
    let log = test_failure(TEST, "late");
    let on = |prs: &[i64], story: Story| {
        prs.iter().fold(story, |story, pr| story.report(*pr, "b", &log))
    };
    let merged =
        |prs: &[i64]| prs.iter().fold(Story::default(), |story, pr| story.merge(*pr, OTHER_FILE));
    assert_eq!(on(&[100, 200, 300], Story::default()).judged(100), "unknown", "no authors");
    assert_eq!(
        on(&[100, 200, 203], merged(&[100, 200, 203])).judged(100),
        "unknown",
        "close votes"
    );
    let mut one_author = flaky();
    for mail in &mut one_author.mails {
        mail.body = mail.body.replace("Dev 200", "Dev 100").replace("Dev 300", "Dev 100");
    }
    assert_eq!(one_author.judged(100), "unknown");
    let conflict = on(&[400], flaky().merge(400, "llvm/test/Other/a.ll")).mine();
    assert_eq!(judged(&conflict, 400), ["unknown changed-test recurring-failure recurring-test"]);
    conflict
        .ok("explain 400")
        .prints("Lead      the PR changed the test")
        .prints("Against   the same failure");
}

#[test]
fn a_test_that_flakes_in_other_words_or_beside_a_flaky_one_is_excused_on_that_builder() {
    let later = |builder, test| {
        flaky()
            .merge(400, "llvm/lib/Target/ARM/a.cpp")
            .report(400, builder, &test_failure(test, "other"))
            .merge(410, OTHER_FILE)
            .judged(400)
    };
    assert_eq!(later("b", TEST), "unrelated likely recurring-test");
    assert_eq!(later("b", "LLVM :: Other/new.ll"), "unrelated likely flaky-folder");
    assert_eq!(later("c", "LLVM :: Other/new.ll"), "unknown");
}

#[test]
fn explain_keeps_apart_the_builders_on_which_a_cause_has_different_verdicts() {
    let log = test_failure("LLVM :: Other/new.ll", "other");
    let story = flaky().merge(400, "llvm/lib/Target/ARM/a.cpp").report(400, "b", &log).report(
        400,
        "c@b-worker",
        &log,
    );
    let sandbox = story.merge(410, OTHER_FILE).mine();
    let causes = sandbox.json("explain 400")["causes"].as_array().unwrap().clone();
    let mut found = Vec::from_iter(
        causes.iter().map(|cause| pick(cause, &["verdict", "evidence"]).to_string()),
    );
    found.sort();
    assert_eq!(found, [r#"["unknown",["several-builders"]]"#, r#"["unrelated",["flaky-folder"]]"#]);
}

#[test]
fn a_timeout_is_the_prs_on_independent_builders_and_not_on_one_with_the_habit() {
    let on = |prs: &[i64]| {
        prs.iter().fold(Story::default(), |story, pr| story.report(*pr, "a", TIMEOUT))
    };
    assert_eq!(
        on(&[1]).report(1, "b", TIMEOUT).judged(1),
        "related likely several-timeouts independent-builders"
    );
    assert_eq!(on(&[50, 100, 150, 200]).judged(50), "unrelated likely habitual-timeout");
    assert_eq!(on(&[1, 2, 3, 4]).judged(1), "unknown");
}

#[test]
fn a_fault_that_hits_every_machine_blames_nobody() {
    let log =
        "Step 1 (checkout) failure: update (failure)\nerror: RPC failed; curl 56 Recv failure";
    let story = ["a", "b", "c"]
        .into_iter()
        .fold(Story::default().merge(1, OTHER_FILE), |story, builder| {
            story.report(1, builder, log)
        });
    assert!(story.judged(1).starts_with("unrelated likely"));
    assert_eq!(incidents(&story.mine(), &["pr"]), json!([]));
}

#[test]
fn an_assertion_that_fires_for_weeks_joins_no_tests_into_one_breakage() {
    let crash = |story: Story, pr: i64| {
        let log = test_failure(&format!("LLVM :: Other/{pr}.ll"), "x").replace(
            "a.ll:3:1: error: CHECK: x",
            "opt: /w/llvm/lib/C.h:9: void f(): Assertion `isa<To>(Val)' failed.",
        );
        story.report(pr, "b", &log)
    };
    let story = [1, 20]
        .into_iter()
        .fold(Story::default().merge(1, "llvm/test/Other/1.ll").merge(20, OTHER_FILE), crash);
    assert_eq!(story.judged(20), "unrelated likely already-broken");
    assert_eq!(crash(story, 500).judged(20), "unknown");
}

#[test]
fn an_earlier_breakage_doesnt_excuse_a_test_that_it_never_failed() {
    let [old, new] = ["old", "new"].map(|name| test_failure(&format!("LLVM :: A/{name}.ll"), name));
    let story = |first_log: &str, second_log: &str| {
        Story::default()
            .merge(1, "llvm/test/A/old.ll")
            .report(1, "alpha", first_log)
            .merge(2, OTHER_FILE)
            .report(2, "beta", second_log)
    };
    for both in [format!("{old}\n{new}"), format!("{new}\n{old}")] {
        assert!(story(&old, &both).judged(2).starts_with("unknown"), "{both}");
    }
    let both = format!("{old}\n{new}");
    assert_eq!(story(&both, &both).judged(2), "unrelated likely already-broken");
    let third = story(&old, &both).merge(3, OTHER_FILE).report(3, "gamma", &both);
    assert_eq!(third.judged(3), "unrelated likely already-broken");
}

#[test]
fn builders_that_keep_notifying_bystanders_prove_nothing() {
    let mut story = Story::default();
    for pr in [100, 200] {
        let log = compile_error(&format!("error {pr}"));
        story = story.merge(pr, "llvm/lib/a.cpp").report(pr, "prompt", &log);
        story = story.merge(pr + 1, OTHER_FILE).report(pr + 1, "late", &log).report(
            pr + 1,
            "tardy",
            &log,
        );
    }
    let story =
        story.merge(300, OTHER_FILE).report(300, "late", &error()).report(300, "tardy", &error());
    assert_eq!(
        story.judged(300),
        "unknown several-builders independent-builders blames-bystanders"
    );
}

#[test]
fn an_incident_is_open_for_a_week_unless_it_is_repaired_or_its_builders_pass() {
    let broken = || {
        Story::default().merge(10, "llvm/test/Other/a.ll").report(10, "a", &test_failure(TEST, "x"))
    };
    let twice = || broken().report(10, "b", &test_failure(TEST, "x"));
    for (story, expected) in [
        (broken().merge(170, OTHER_FILE), json!(["open", null])),
        (broken().merge(190, OTHER_FILE), json!(["unknown", null])),
        (broken().revert(12, 10), json!(["repaired", null])),
        (broken().push(12, "XFAIL it for now", "llvm/test/Other/a.ll"), json!(["repaired", null])),
        (broken().push(12, "Add more cases", "llvm/test/Other/a.ll"), json!(["open", null])),
        (broken().report(30, "a", TIMEOUT), json!(["recovered", null])),
        (twice().report(30, "a", TIMEOUT), json!(["open", null])),
        (broken().builds("a", 10, &[2, 2, 0]), json!(["recovered", 2.5])),
    ] {
        let sandbox = story.mine();
        assert_eq!(incidents(&sandbox, &["state", "hours_to_green"]), json!([expected]));
        let open = sandbox.json("incidents --open").as_array().unwrap().len();
        assert_eq!(open, usize::from(expected[0] == "open"));
    }
}

#[test]
fn an_incident_keeps_its_id_when_an_earlier_report_joins_it() {
    let story = Story::with_quiet_weeks().merge(10, "llvm/lib/a.cpp").report(10, "slow", &error());
    let mut story = story.report(10, "fast", &test_failure(TEST, "x"));
    story.mails.last_mut().unwrap().time -= chrono::TimeDelta::minutes(20);
    let before = incidents(&story.mine(), &["incident_id", "failures"]);
    assert_eq!(before[0][1], 1);
    let after = incidents(&story.revert(12, 10).mine(), &["incident_id", "failures"]);
    assert_eq!(after, json!([[before[0][0], 2]]));
}
