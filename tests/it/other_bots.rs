//! Premerge comments and Buildbot's direct mail.

use serde_json::json;
use synth::containers::{Container, write_archive};
use synth::{Config, Mail};

use crate::support::*;

fn config() -> Config {
    Config { prs_a_week: 150, ..Config::small(4) }
}

#[test]
fn premerge_results_match_the_generator_and_change_no_post_merge_figure() {
    let (sandbox, mut world) = Sandbox::with(&Config { premerge: true, ..config() });
    sandbox.ok("mine mail -o out --strict").prints("only each check's first");
    world.premerge.sort_by_key(|result| result.time);
    let rows = sandbox.table("out/premerge");
    assert_eq!(rows.len(), world.premerge.len());
    for (row, result) in rows.iter().zip(&world.premerge) {
        let author =
            world.prs.iter().find(|pr| pr.number == result.pr).unwrap().author.clone().unwrap().0;
        let outcome = if result.failed { "failure" } else { "success" };
        let kind = [(&result.failed_tests, "test"), (&result.build_errors, "compile")]
            .into_iter()
            .find(|(names, _)| !names.is_empty());
        assert_eq!(
            pick(
                row,
                &[
                    "pr",
                    "pr_author",
                    "time",
                    "check",
                    "platform",
                    "outcome",
                    "failed_tests",
                    "build_errors",
                    "kind"
                ]
            ),
            json!([
                result.pr,
                author,
                iso(Some(result.time)),
                result.check,
                result.platform,
                outcome,
                result.failed_tests,
                result.build_errors,
                kind.map(|(_, kind)| kind)
            ])
        );
    }
    for row in sandbox.stats("out --premerge --by check") {
        let results = || world.premerge.iter().filter(|result| row["check"] == result.check);
        assert_eq!(
            pick(&row, &["results", "failures"]),
            json!([results().count(), results().filter(|result| result.failed).count()])
        );
    }
    let by_test = &sandbox.stats("out --premerge --by test --kind test")[0];
    assert_eq!(
        by_test["failures"],
        world
            .premerge
            .iter()
            .filter(|result| result.failed_tests.iter().any(|test| by_test["test"] == *test))
            .count()
    );
    for key in ["target", "author", "week"] {
        sandbox.ok(&format!("stats out --premerge --by {key}")).prints("first result");
    }

    write_archive(&synth::generate(&config()), &sandbox.path("without")).unwrap();
    for key in ["builder", "target", "author", "week", "verdict"] {
        assert_eq!(
            sandbox.stats(&format!("out --by {key}")),
            sandbox.stats(&format!("without --by {key}"))
        );
    }

    let warned = |failure: &&synth::Failure| {
        world.premerge.iter().any(|result| {
            Some(result.pr) == failure.pr
                && result
                    .failed_tests
                    .first()
                    .is_some_and(|test| Some(test) == failure.test.as_ref())
        })
    };
    let failure = world.failures.iter().find(warned).unwrap();
    let run = sandbox.ok(&format!("explain {} out", failure.pr.unwrap())).prints("first result");
    run.prints(&format!("{} had already failed before the merge", failure.test.as_ref().unwrap()));
}

#[test]
fn direct_mail_adds_builds_without_prs_and_blamelists_to_known_ones() {
    let (sandbox, world) = Sandbox::with(&Config { direct_mail: true, weeks: 5, ..config() });
    sandbox.ok("mine mail -o out --strict");
    let rows = sandbox.table("out/failures");
    assert_eq!(rows.len(), world.failures.len());
    for failure in &world.failures {
        let row = rows
            .iter()
            .find(|row| row["builder"] == failure.builder && row["build"] == failure.build)
            .unwrap();
        let source = if failure.pr.is_some() { "comment" } else { "mail" };
        assert_eq!(
            pick(row, &["source", "status", "pr", "blamelist", "kind", "test"]),
            json!([
                source,
                failure.status,
                failure.pr,
                failure.blamelist,
                failure.kind,
                failure.test
            ])
        );
        assert!(failure.pr.is_some() || field(row, "pr_author").is_null());
        assert!(failure.status == "new failure" || row["verdict"] == "unknown");
    }
    let builder =
        &world.failures.iter().find(|failure| failure.status == "failed build").unwrap().builder;
    let builds = || {
        world
            .failures
            .iter()
            .filter(|failure| failure.builder == *builder && failure.status == "new failure")
            .map(|failure| failure.build)
    };
    let rate = 1000.0 * (builds().count() - 1) as f64
        / (builds().max().unwrap() - builds().min().unwrap()) as f64;
    assert!(
        (sandbox.stats(&format!("out --by builder --builder {builder}"))[0]["per_1000_builds"]
            .as_f64()
            .unwrap()
            - rate)
            .abs()
            < 1e-9
    );

    // On a list, pipermail takes the `Re:` off the replies.
    sandbox.write("list", Container::Pipermail.write_all(world.on(synth::INBOX), "builds"));
    assert_eq!(
        sandbox.stats("list --by status --strict"),
        sandbox.stats("mail/inbox.mbox.gz --by status")
    );
}

#[test]
fn near_misses_go_to_problems() {
    let sandbox = Sandbox::new();
    let mail = |sender: &str, subject: &str, body: &str| Mail {
        sender: sender.into(),
        subject: subject.into(),
        body: body.into(),
        ..report(1, "", "")
    };
    sandbox.write("mail", volume(&[
        mail("", "[llvm] x (PR #1)", "\ngithub-actions[bot] wrote:\n\n<!--PREMERGE ADVISOR COMMENT: Linux-->\nAll new wording\n"),
        mail("Buildbot", "Build report", "Something went wrong on builder b.\n"),
    ]));
    sandbox
        .ok("mine mail -o out")
        .warns("a premerge comment didn't parse")
        .warns("a mail from Buildbot didn't parse");
    assert_eq!(sandbox.table("out/problems").len(), 2);
}
