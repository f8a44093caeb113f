//! What earlier releases wrote still opens. Never regenerate these fixtures: add the next beside them.

use serde_json::{Value, json};

use crate::support::*;

const FORMAT_1: &str = "~/tests/fixtures/format-1";
const FORMAT_2: &str = "~/tests/fixtures/format-2";
const WITH_LOGS: &str = "~/tests/fixtures/format-2-logs";

/// What the mail said, which no better rule changes.
const KEPT: &[(&str, &str)] = &[
    ("failures", "failure_id time source builder build pr pr_author pr_targets blamelist input"),
    ("logs", "failure_id log"),
    ("pull_requests", "pr title author files merged_at reverted_at relanded_at"),
    ("commits", "hash time pr files"),
    ("premerge", "pr check outcome failed_tests"),
    ("problems", "input offset"),
];
const BUILDS: &str = "builder builder_id build url worker started_at finished_at result revision";

fn rows(sandbox: &Sandbox, dataset: &str, table: &str, columns: &str) -> Vec<Value> {
    let folder = dataset.strip_prefix("~/").map_or(dataset.into(), repository);
    let rows = sandbox.table(&format!("{}/{table}", folder.display()));
    assert!(!rows.is_empty(), "{dataset}/{table}");
    rows.iter().map(|row| pick(row, &Vec::from_iter(columns.split(' ')))).collect()
}

/// Checks that these columns of each table are the same in `out` as in the released dataset.
fn assert_kept(sandbox: &Sandbox, released: &str, tables: &[(&str, &str)]) {
    for (table, columns) in tables {
        let [now, before] = ["out", released].map(|dataset| rows(sandbox, dataset, table, columns));
        assert!(now == before, "{table}");
    }
}

/// Mines a released dataset into `out`, and checks that nothing is lost.
fn opened(released: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("mine {released} -o out"));
    assert_kept(&sandbox, released, KEPT);
    let kept = ["messages", "duplicates", "inputs", "user_rules"];
    let before = sandbox.manifest(&repository(&released[2..]).display().to_string());
    assert_eq!(pick(&sandbox.manifest("out"), &kept), pick(&before, &kept));
    assert_eq!(sandbox.stats(&format!("{released} --by source")), sandbox.stats("out --by source"));
    sandbox.ok(&format!("explain 93090 {released}")).prints("TheTracker");
    sandbox
}

#[test]
fn a_dataset_of_format_1_opens_whole() {
    opened(FORMAT_1);
}

#[test]
fn a_dataset_of_format_2_opens_whole_and_takes_new_mail() {
    let sandbox = opened(FORMAT_2);
    let kept = [
        ("builds", BUILDS),
        ("builds", "url failure_id"),
        ("coverage", "list week messages is_gap"),
    ];
    assert_kept(&sandbox, FORMAT_2, &kept);
    // Its archives, given again from another place, take the place of what it held.
    let messages = sandbox.manifest("out")["messages"].clone();
    let outdated = sandbox.manifest("out")["outdated_inputs"].as_u64().unwrap();
    sandbox.ok("mine out ~/data/synthetic/llvm-commits/Week-of-Mon-20250303.txt.gz -o out");
    assert_eq!(
        pick(&sandbox.manifest("out"), &["messages", "outdated_inputs"]),
        json!([messages, outdated - 1])
    );
    sandbox.write("new", reports(2000..2003));
    sandbox.ok("mine out new -o out");
    let [now, before] =
        ["out", FORMAT_2].map(|dataset| rows(&sandbox, dataset, "failures", "failure_id"));
    assert_eq!(now.len(), before.len() + 3);
    assert!(before.iter().all(|id| now.contains(id)));
}

#[test]
fn saved_history_of_version_1_gives_the_same_builds() {
    let sandbox = Sandbox::new();
    sandbox.ok("mine ~/tests/fixtures/history-1 -o out --strict");
    assert!(rows(&sandbox, "out", "builds", BUILDS) == rows(&sandbox, FORMAT_2, "builds", BUILDS));
}

#[test]
fn a_dataset_with_logs_and_mentions_opens_whole() {
    let sandbox = opened(WITH_LOGS);
    let kept = [
        ("builds", BUILDS),
        ("failures", "failure_id step revision passed_revision"),
        ("mentions", "time place commit author url text"),
    ];
    assert_kept(&sandbox, WITH_LOGS, &kept);
    assert_eq!(sandbox.manifest("out")["format_version"], 3);
    assert!(!column(&sandbox.table("out/facts/bot_messages"), "bot").contains(&json!("step-log")));
    // The same logs, given again, take the place of those that it held.
    for inputs in ["out", "out ~/tests/fixtures/history-1-logs"] {
        sandbox.ok(&format!("mine {inputs} -o out"));
        assert_kept(&sandbox, WITH_LOGS, &[("logs", "failure_id log")]);
        assert_eq!(sandbox.frame("out/facts/logs").height(), 3);
    }
}

#[test]
fn saved_logs_of_version_1_give_the_same_failures() {
    let sandbox = Sandbox::new();
    sandbox.ok("mine ~/tests/fixtures/history-1-logs -o out --strict");
    for (table, columns) in [("logs", "failure_id log"), ("failures", "url status step message")] {
        let [now, before] =
            ["out", WITH_LOGS].map(|dataset| rows(&sandbox, dataset, table, columns));
        assert_eq!(now.len(), 3);
        assert!(now.iter().all(|row| before.contains(row)), "{table}");
    }
}
