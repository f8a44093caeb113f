use super::*;
use crate::bots::NEW_FAILURE;
use crate::model::{Kind, Named};

fn report(pr: i64, author: &str, hour: i64) -> Failure {
    Failure {
        pr: Some(pr),
        pr_author: crate::text::non_empty(author),
        time: Some(BOT_BEGAN + TimeDelta::hours(hour)),
        status: NEW_FAILURE.into(),
        builder: "b".into(),
        kind: Kind::Test,
        test: Some("LLVM :: CodeGen/a.ll".into()),
        suite: Some("LLVM".into()),
        signature: Some("s".into()),
        ..Failure::default()
    }
}

/// The verdict and evidence of each failure, where PR 1 changed `changed`.
fn judged(mut failures: Vec<Failure>, changed: &str) -> Vec<String> {
    let row = |pr| PullRequest {
        pr,
        files: (pr == 1).then(|| vec![changed.to_owned()].into()),
        ..PullRequest::default()
    };
    let rows = failures.iter().filter_map(|failure| failure.pr).map(|pr| (pr, row(pr))).collect();
    judge(&mut failures, &[], &rows, &Families::default());
    failures
        .iter()
        .map(|failure| {
            format!(
                "{} {}",
                failure.verdict,
                Vec::from_iter(failure.evidence.iter().map(|reason| reason.name())).join(" ")
            )
            .trim()
            .into()
        })
        .collect()
}

fn first(failures: Vec<Failure>) -> String {
    judged(failures, "").remove(0)
}

fn flaky() -> Vec<Failure> {
    vec![report(1, "a", 0), report(2, "b", 100), report(3, "c", 200)]
}

#[test]
fn a_failure_that_recurs_for_other_authors_is_unrelated() {
    assert_eq!(first(flaky()), "unrelated recurring-failure recurring-test");
    let differing = flaky()
        .into_iter()
        .map(|failure| Failure { signature: failure.pr_author.clone(), ..failure });
    assert_eq!(first(differing.collect()), "unrelated recurring-test");
}

#[test]
fn thin_evidence_is_unknown() {
    assert_eq!(
        first(vec![report(1, "a", 0), report(2, "b", 100), report(2, "b", 200)]),
        "unknown",
        "one vote a PR"
    );
    assert_eq!(
        first(vec![report(1, "a", 0), report(2, "a", 100), report(3, "a", 200)]),
        "unknown",
        "one author"
    );
    assert_eq!(
        first(vec![report(1, "a", 0), report(2, "b", 100), report(3, "c", 103)]),
        "unknown",
        "no vote of its own"
    );
    assert_eq!(
        first(vec![report(1, "", 0), report(2, "", 100), report(3, "", 200)]),
        "unknown",
        "no authors"
    );
}

#[test]
fn null_signatures_timeouts_and_repeated_failures_are_no_evidence() {
    let spoilers: [fn(&mut Failure); 3] = [
        |failure| failure.signature = None,
        |failure| failure.kind = Kind::Timeout,
        |failure| failure.status = "failed build".into(),
    ];
    for spoil in spoilers {
        let mut failures = flaky();
        failures.iter_mut().for_each(spoil);
        assert_eq!(judged(failures, "llvm/test/CodeGen/a.ll"), ["unknown"; 3]);
    }
}

#[test]
fn conflicting_evidence_is_unknown() {
    assert_eq!(
        judged(flaky(), "llvm/test/CodeGen/a.ll")[0],
        "unknown changed-test recurring-failure recurring-test"
    );
}

#[test]
fn one_breakage_pinned_on_neighbours_blames_only_its_cause() {
    let elsewhere = |failure| Failure { builder: "c".into(), ..failure };
    let failures =
        vec![report(1, "a", 0), report(2, "b", 1), elsewhere(report(2, "b", 2)), report(3, "c", 3)];
    assert_eq!(
        judged(failures, "llvm/test/CodeGen/a.ll"),
        [
            "related changed-test",
            "unrelated already-broken",
            "unrelated already-broken",
            "unrelated already-broken"
        ]
    );
}

#[test]
fn absence_counts_only_with_two_weeks_of_history() {
    let error = || Failure {
        kind: Kind::Compile,
        signature: Some("new".into()),
        test: None,
        ..report(1, "a", 0)
    };
    let with_days = |error: Failure, days: &[i64]| {
        first(
            [error]
                .into_iter()
                .chain(days.iter().map(|day| report(100 + day, "b", 24 * day)))
                .collect(),
        )
    };
    let two_weeks = Vec::from_iter(0..=14);
    assert_eq!(with_days(error(), &two_weeks), "related new-error");
    assert_eq!(with_days(error(), &two_weeks[..14]), "unknown");
    assert_eq!(with_days(error(), &[200]), "unknown");
    assert_eq!(with_days(Failure { time: None, ..error() }, &two_weeks), "unknown");
    let race = Failure { message: Some("'Ops.inc' file not found".into()), ..error() };
    assert_eq!(with_days(race, &two_weeks), "unknown");
}

#[test]
fn a_timeout_is_the_prs_on_many_builders_and_not_on_one_with_the_habit() {
    let timeout = |pr, builder: &str, hour| Failure {
        kind: Kind::Timeout,
        builder: builder.into(),
        ..report(pr, "a", hour)
    };
    assert_eq!(first(vec![timeout(1, "a", 0), timeout(1, "b", 1)]), "related several-timeouts");
    assert_eq!(
        first((1..5).map(|pr| timeout(pr, "a", 50 * pr)).collect()),
        "unrelated habitual-timeout"
    );
    assert_eq!(first((1..5).map(|pr| timeout(pr, "a", pr)).collect()), "unknown");
}

#[test]
fn a_first_failure_beside_a_flaky_test_is_a_flake_only_on_that_builder() {
    let newcomer = |builder: &str| {
        let test = Some("LLVM :: CodeGen/new.ll".into());
        let own = Failure {
            test,
            signature: Some("new".into()),
            builder: builder.into(),
            ..report(9, "z", 400)
        };
        first([own].into_iter().chain(flaky()).collect())
    };
    assert_eq!([newcomer("b"), newcomer("other")], ["unrelated flaky-folder", "unknown"]);
}

#[test]
fn an_assertion_that_fires_for_weeks_joins_no_tests_into_one_breakage() {
    let crash = |pr: i64, hour| Failure {
        rule: Some("assertion".into()),
        message: Some("Assertion `isa<To>(Val)' failed".into()),
        builder: if pr == 1 { "b" } else { "premerge-monolithic-linux" }.into(),
        test: Some(format!("LLVM :: CodeGen/{pr}.ll")),
        signature: Some(pr.to_string()),
        ..report(pr, "", hour)
    };
    let second = |failures| judged(failures, "llvm/test/CodeGen/1.ll").remove(1);
    assert_eq!(second(vec![crash(1, 0), crash(2, 20)]), "unrelated already-broken");
    assert_eq!(second(vec![crash(1, 0), crash(2, 20), crash(3, 500)]), "unknown");
}
