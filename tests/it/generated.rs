//! Failures, authors, reverts and verdicts against what the generator knows.

use std::collections::HashMap;

use serde_json::{Value, json};
use synth::{Config, World};

use crate::support::*;

fn by_url(sandbox: &Sandbox) -> HashMap<String, Value> {
    sandbox
        .table("out/failures")
        .into_iter()
        .map(|row| (row["url"].as_str().unwrap().to_owned(), row))
        .collect()
}

fn mined(config: &Config) -> (Sandbox, World) {
    let (sandbox, world) = Sandbox::with(config);
    sandbox.ok("mine mail -o out --strict");
    (sandbox, world)
}

#[test]
fn overlapping_lists_give_every_failure_once() {
    for seed in 0..3 {
        let (sandbox, world) = mined(&Config::small(seed));
        let rows = by_url(&sandbox);
        assert_eq!(sandbox.frame("out/failures").height(), world.failures.len());
        let mut copies = 0;
        for failure in &world.failures {
            let pr = world.prs.iter().find(|pr| Some(pr.number) == failure.pr).unwrap();
            copies += pr.projects.len() - 1;
            assert_eq!(
                pick(
                    &rows[&failure.url],
                    &[
                        "time",
                        "pr",
                        "builder",
                        "build",
                        "kind",
                        "file",
                        "test",
                        "pr_title",
                        "pr_author",
                        "projects"
                    ]
                ),
                json!([
                    iso(Some(failure.time)),
                    pr.number,
                    failure.builder,
                    failure.build,
                    failure.kind,
                    failure.file,
                    failure.test,
                    pr.title,
                    pr.author.as_ref().map(|author| &author.0),
                    pr.projects
                ])
            );
        }
        let manifest = sandbox.manifest("out");
        let messages: usize = world.mails.iter().map(|mail| mail.lists.len()).sum();
        assert_eq!(
            pick(&manifest, &["messages", "duplicates", "problems"]),
            json!([messages, copies, 0])
        );
        let by_kind = manifest["messages_by_kind"].as_object().unwrap();
        assert_eq!(
            by_kind.values().map(|count| count.as_u64().unwrap()).sum::<u64>(),
            messages as u64
        );
        assert_eq!(by_kind.get("other"), None);
    }
}

#[test]
fn every_pr_has_its_author_targets_files_and_history() {
    let (sandbox, world) = mined(&Config { prs_a_week: 200, people: 150, ..Config::small(7) });
    let rows = sandbox.table("out/pull_requests");
    assert_eq!(rows.len(), world.prs.len());
    for (row, pr) in rows.iter().zip(&world.prs) {
        let (author, source) = pr.author.clone().unzip();
        assert_eq!(
            pick(
                row,
                &[
                    "pr",
                    "title",
                    "author",
                    "author_source",
                    "projects",
                    "merged_at",
                    "reverted_at",
                    "relanded_at"
                ]
            ),
            json!([
                pr.number,
                pr.title,
                author,
                source,
                pr.projects,
                iso(pr.merged_at),
                iso(pr.reverted_at),
                iso(pr.relanded_at)
            ])
        );
        if author.is_some() {
            assert_eq!(
                pick(row, &["targets", "files"]),
                json!([pr.targets, pr.files]),
                "{}",
                pr.title
            );
        }
    }
    for source in ["created", "summary", "commit-login", "commit-name"] {
        assert!(rows.iter().any(|row| row["author_source"] == source), "no case of {source}");
    }
}

#[test]
fn a_prs_own_relands_dont_excuse_it() {
    let titled = |number, title: &str| synth::Mail {
        subject: format!("[llvm] {title} (PR #{number})"),
        ..report(number, "b", &compile_error("the same"))
    };
    let verdicts = |titles: [&str; 4]| {
        let sandbox = Sandbox::new();
        sandbox.write(
            "mail",
            volume(
                &[1, 200, 400, 600]
                    .into_iter()
                    .zip(titles)
                    .map(|(number, title)| titled(number, title))
                    .collect::<Vec<_>>(),
            ),
        );
        sandbox
            .stats("mail --by verdict")
            .iter()
            .map(|row| pick(row, &["verdict", "failures"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(verdicts(["a", "b", "c", "d"]), [json!(["unrelated", 4])]);
    assert_eq!(
        verdicts(["a", "Reapply \"a (#1)\"", "Reland a (#200)", "Reland #1"]),
        [json!(["unknown", 4])]
    );
}

/// The reason for the splitter: mbox-reader agrees with it only where its two faults don't show.
#[test]
fn mbox_reader_finds_the_same_messages_but_the_last_and_splits_at_any_from() {
    let sandbox = Sandbox::new();
    let theirs = |name| {
        mbox_reader::MboxFile::from_file(&sandbox.path(name))
            .unwrap()
            .iter()
            .map(|entry| entry.offset())
            .collect::<Vec<_>>()
    };
    sandbox.write("clean", reports(1..30));
    sandbox.ok("mine clean -o out");
    // It gives the offset at which each message ends.
    assert_eq!(
        json!(theirs("clean")),
        json!(column(&sandbox.table("out/failures"), "offset")[1..])
    );
    assert_eq!(theirs("clean").len(), 28);

    let bare_from = (0..8).map(|second| {
        let mail = report(1, "b", "From the log");
        synth::Mail { time: mail.time + chrono::TimeDelta::seconds(second), ..mail }
    });
    sandbox.write("unescaped", volume(&bare_from.collect::<Vec<_>>()));
    sandbox.ok("mine unescaped -o out");
    assert_eq!(
        (sandbox.manifest("out")["messages"].as_u64(), theirs("unescaped").len() + 1),
        (Some(8), 9)
    );
}
