//! Each count against the failures behind it, on a simulated fleet with logs.

use std::collections::HashMap;

use serde_json::{Value, json};
use synth::Config;

use crate::story::*;
use crate::support::*;

/// `told` has the mail and the history, and the usual dataset has the logs too.
pub fn fleet_with_logs() -> Sandbox {
    let (sandbox, world) =
        Sandbox::with(&Config { weeks: 3, prs_a_week: 250, ..Config::varied(7) });
    synth::history::write(&world, 0, &sandbox.path("saved")).unwrap();
    synth::history::write_logs(&world, 0, 0, &sandbox.path("logs")).unwrap();
    sandbox.ok("mine mail saved -o told --strict");
    sandbox.ok("mine told logs --strict");
    sandbox
}

/// Each count, with the filters that list its failures.
const COUNTS: [(&str, &[(&str, &str)]); 7] = [
    ("failures", &[]),
    ("related", &[("verdict", "related")]),
    ("unrelated", &[("verdict", "unrelated")]),
    ("unknown", &[("verdict", "unknown")]),
    ("reports", &[("notified", "yes")]),
    ("innocent_reports", &[("notified", "yes"), ("verdict", "unrelated")]),
    ("false_alarms", &[("notified", "yes"), ("verdict", "unrelated"), ("incident", "-")]),
];

fn list(sandbox: &Sandbox, filters: &[(&str, &str)]) -> Vec<Value> {
    let mut command = sandbox.command("list --format json --columns notified,verdict,incident_id");
    command.args(filters.iter().map(|(key, value)| format!("--{key}={value}")));
    serde_json::from_str(&finish(&mut command).exits(0).out).unwrap()
}

fn passes(failure: &Value, (key, value): &(&str, &str)) -> bool {
    match *key {
        "notified" => failure["notified"] == true,
        "incident" => field(failure, "incident_id").is_null(),
        _ => failure[key] == *value,
    }
}

#[test]
fn each_count_equals_the_failures_that_are_listed_for_it() {
    let sandbox = fleet_with_logs();
    let totals = &sandbox.stats("")[0];
    for (count, filters) in COUNTS {
        assert_eq!(totals[count], list(&sandbox, filters).len(), "{count}");
    }
    let nested = ["failures", "reports", "innocent_reports", "false_alarms"]
        .map(|name| totals[name].as_u64());
    assert!(nested.is_sorted_by(|a, b| a > b) && nested[3] > Some(50), "{totals}");

    let mut null_rows = 0;
    for key in [
        "builder",
        "worker",
        "author",
        "target",
        "project",
        "failing-target",
        "kind",
        "week",
        "notified",
        "flaky",
        "evidence",
    ] {
        let rows = sandbox.stats(&format!("--by {key}"));
        let value =
            |row: &Value| field(row, &key.replace('-', "_")).as_str().unwrap_or("-").to_owned();
        // The null row is where the builds that notified nobody could hide.
        let others = rows.iter().skip(3).filter(|row| value(row) == "-");
        for row in rows.iter().take(3).chain(others) {
            let listed = list(&sandbox, &[(key, &value(row))]);
            null_rows += usize::from(value(row) == "-");
            for (count, filters) in COUNTS {
                let own = listed
                    .iter()
                    .filter(|failure| filters.iter().all(|filter| passes(failure, filter)));
                assert_eq!(row[count], own.count(), "{count} by {key} in {row}");
            }
        }
    }
    assert!(null_rows >= 3, "{null_rows}");

    let period = "--since 2025-03-10 --until 2025-03-17";
    let (digest, week) = (sandbox.json(&format!("digest {period}")), &sandbox.stats(period)[0]);
    let names = ["failures", "reports", "innocent_reports", "prs"];
    assert_eq!(pick(&digest["totals"], &names), pick(week, &names));
    sandbox
        .ok(&format!("digest {period}"))
        .prints(&format!("| Failures reported | {} |", week["reports"]))
        .prints(&format!("| Unrelated to their PR | {} |", week["innocent_reports"]));
}

#[test]
fn logs_change_a_count_of_reports_only_through_a_verdict() {
    let sandbox = fleet_with_logs();
    let (before, after) = (sandbox.table("told/failures"), sandbox.table("buildsift-out/failures"));
    let by_id: HashMap<&Value, &Value> =
        after.iter().map(|row| (&row["failure_id"], row)).collect();
    assert_eq!(after.iter().filter(|row| row["notified"] == true).count(), before.len());
    assert!(after.len() > before.len() + 200);
    for (key, source) in [("builder", "builder"), ("author", "pr_author")] {
        let with_logs = sandbox.stats(&format!("--by {key}"));
        for row in sandbox.stats(&format!("told --by {key}")) {
            let now = with_logs.iter().find(|other| other[key] == row[key]).unwrap();
            let names = ["reports", "prs", "authors"];
            assert_eq!(pick(now, &names), pick(&row, &names));
            let own = before.iter().filter(|failure| failure[source] == row[key]);
            let is_innocent = |failure: &Value| i64::from(failure["verdict"] == "unrelated");
            let change: i64 =
                own.map(|old| is_innocent(by_id[&old["failure_id"]]) - is_innocent(old)).sum();
            assert_eq!(now["innocent_reports"], row["innocent_reports"].as_i64().unwrap() + change);
        }
    }
    assert_ranked_by(&sandbox.stats("--by builder --sort innocent_reports"), "innocent_reports");
    assert_ranked_by(&sandbox.stats("--by builder"), "flake_rate");
}

#[test]
fn a_test_is_flaky_only_with_evidence_that_it_flaked() {
    let log = test_failure("LLVM :: Sim/a.ll", "expected string not found");
    let flaky = |story: Story, pr: i64| {
        let rows = story.mine().table("buildsift-out/failures");
        pick(rows.iter().find(|row| row["pr"] == pr).unwrap(), &["verdict", "incident_id", "flaky"])
    };
    let reported = |files: &str| Story::with_quiet_weeks().merge(100, files).report(100, "b", &log);
    let not_flaky = json!(["unrelated", null, false]);
    // A PR that can't have done it says nothing of the commits before it.
    assert_eq!(flaky(reported("llvm/docs/a.rst"), 100), not_flaky);
    assert_eq!(flaky(reported("llvm/docs/a.rst").builds("b", 99, &[0, 2, 2, 2]), 100), not_flaky);
    let again = reported("llvm/lib/a.cpp").merge(103, "llvm/lib/b.cpp").report(103, "b", &log);
    assert_eq!(flaky(again, 103), not_flaky);

    let is_flaky = json!(["unrelated", null, true]);
    assert_eq!(flaky(reported("llvm/lib/a.cpp").builds("b", 99, &[0, 2, 0, 0]), 100), is_flaky);
    let recurring = [200, 300].into_iter().fold(reported("llvm/lib/a.cpp"), |story, pr| {
        story.merge(pr, "llvm/lib/b.cpp").report(pr, "b", &log)
    });
    assert_eq!(flaky(recurring, 100), is_flaky);
}
