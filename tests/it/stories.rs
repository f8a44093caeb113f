//! The hard cases in tests/fixtures/verdicts, each with its model-labelled answer.

use serde_json::{Value, json};

use crate::story::{incidents, judged, quiet_weeks};
use crate::support::*;

/// Mines the case among quiet weeks, which would make any lone failure look new.
fn told(names: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let paths =
        Vec::from_iter(names.split(' ').map(|name| format!("~/tests/fixtures/verdicts/{name}")))
            .join(" ");
    sandbox.ok(&format!("mine {paths} -o alone --strict"));
    let start = sandbox.manifest("alone")["first_message"].as_str().unwrap().parse().unwrap();
    sandbox.write("quiet", volume(&quiet_weeks(start)));
    sandbox.ok("mine alone quiet --strict");
    sandbox
}

#[test]
fn a_builders_own_trouble_is_only_a_lead() {
    for (name, pr, expected) in [
        ("missing-library.txt", 9_000_051, &["unknown", "unknown new-error"][..]),
        ("flake-in-own-area.txt", 9_000_005, &["unknown new-test-failure"]),
        ("leftover-file.txt", 9_000_053, &["unknown several-builders"; 2]),
    ] {
        let sandbox = told(name);
        assert_eq!(judged(&sandbox, pr), expected, "{name}");
        let culprits = sandbox
            .table("buildsift-out/incidents")
            .into_iter()
            .filter(|row| !field(row, "pr").is_null());
        assert_eq!(culprits.count(), 0, "{name}");
        sandbox.ok(&format!("explain {pr}")).prints("  Lead  ").prints("only a lead");
    }
}

#[test]
fn each_real_breakage_has_its_culprit_and_its_end() {
    for (name, expected) in [
        ("next-commit-is-blamed.txt", json!([[9_000_100, "fix", "2026-01-05T13:20:00Z"]])),
        ("hang-on-one-builder.txt", json!([[9_000_051, "revert", "2024-12-20T14:30:00Z"]])),
        ("test-disabled.txt", json!([[9_000_051, "fix", "2025-11-09T19:00:00Z"]])),
        ("pr-breaks-checkout.txt", json!([[9_000_100, "revert", "2026-01-05T11:40:00Z"]])),
        ("flaky-test-new-crash.txt", json!([[9_000_109, "revert", "2026-01-19T12:00:00Z"]])),
        ("flake-hides-real.txt", json!([[9_000_109, null, null]])),
        (
            "broken-three-times.txt",
            json!([
                [9_000_100, "fix", "2026-01-06T10:00:00Z"],
                [9_000_101, "fix", "2026-02-03T10:00:00Z"],
                [9_000_102, "fix", "2026-03-02T10:00:00Z"]
            ]),
        ),
        ("undated.txt", json!([[null, null, null]])),
    ] {
        let sandbox = told(name);
        assert_eq!(incidents(&sandbox, &["pr", "ended_by", "ended_at"]), expected, "{name}");
        for failure in sandbox.table("buildsift-out/failures") {
            let is_culprit = expected.as_array().unwrap().iter().any(|row| row[0] == failure["pr"]);
            assert_eq!(failure["verdict"] == "related", is_culprit, "{name}: {failure}");
        }
    }
    told("flake-hides-real.txt")
        .ok("explain 9000109")
        .prints("Also      lldb-api :: commands/frame/var/TestFrameVar.py");
}

#[test]
fn a_generic_line_is_no_signature() {
    let failures = told("generic-link-line.txt").table("buildsift-out/failures");
    let rows =
        Vec::from_iter(failures.iter().map(|row| pick(row, &["kind", "signature", "verdict"])));
    assert_eq!(rows, vec![json!(["link", null, "unknown"]); 4]);
}

#[test]
fn a_fix_is_found_however_it_is_worded() {
    let rows = told("fix-wordings.txt").table("buildsift-out/pull_requests");
    let fixed = rows
        .iter()
        .filter(|row| !field(row, "fixed_by").is_null())
        .map(|row| pick(row, &["pr", "fixed_by"]));
    let expected = (0..12).map(|index| json!([9_000_200 + index, 9_000_700 + index]));
    assert_eq!(fixed.collect::<Value>(), expected.collect::<Value>());
}

#[test]
fn what_a_project_depends_on_is_within_its_reach() {
    for name in ["libclc.txt", "orc-rt.txt", "apfloat.txt", "cir.txt", "cir-compile.txt"] {
        assert!(judged(&told(name), 1)[0].starts_with("unknown"), "{name}");
    }
}

#[test]
fn a_pass_counts_on_any_builder_but_not_on_older_source() {
    let premerge = told("premerge-monolithic-linux.txt premerge-monolithic-linux.json");
    assert!(judged(&premerge, 1)[0].ends_with("passed-next-build"));
    assert_eq!(column(&premerge.table("buildsift-out/failures"), "verdict"), ["unrelated"]);
    assert!(!judged(&told("forced.txt forced-short.json"), 2)[0].starts_with("unrelated"));
    let own = told("forced-own.txt forced-full.json");
    assert_eq!(incidents(&own, &["pr", "green_at"]), json!([[2, null]]));
    assert_eq!(own.stats("--by builder")[0]["turned_red"], 1);
    assert_eq!(
        json!(column(&own.table("buildsift-out/builds"), "forced")),
        json!([null, null, true, null, null])
    );
}
