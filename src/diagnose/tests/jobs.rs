//! Logs of whole jobs, and fragments of them, whose causes are known.

use serde_json::{Value, json};

use super::{cases, rules};
use crate::diagnose::{Diagnosis, Rules, diagnose};

/// The first cause, with the columns that `diagnose` prints.
fn answer(log: &str, rules: &Rules) -> Value {
    let Diagnosis { causes, log_line, build_target, .. } = diagnose(log, rules);
    let cause = causes.first().cloned().unwrap_or_default();
    json!({
        "found": !causes.is_empty(), "count": causes.len(), "kind": cause.kind, "rule": cause.rule,
        "test": cause.test, "message": cause.message, "file": cause.file, "line": cause.line,
        "signature": cause.signature, "build_target": build_target, "log_line": log_line,
    })
}

/// A case gives part of the message, and a field after `not_` holds a wrong answer.
fn is_right(answer: &Value, field: &str, expected: &Value) -> bool {
    let field = field.trim_end_matches("_contains");
    match (field.strip_prefix("not_"), answer[field].as_str(), expected.as_str()) {
        (Some(field), _, _) => answer[field] != *expected,
        (None, Some(message), Some(part)) if field == "message" => message.contains(part),
        _ => answer.get(field) == Some(expected),
    }
}

#[test]
fn the_error_that_failed_the_job_is_picked() {
    let rules = rules();
    let mut mistakes = Vec::new();
    for (case, log) in cases(&["pasted", "whole", "misleading", "tools"]) {
        let answer = answer(&log, &rules);
        let expected = case["expected"].as_object().or(case["expect"].as_object()).unwrap();
        if !expected.iter().all(|(field, value)| is_right(&answer, field, value)) {
            mistakes.push(format!("{}: {answer}", case.get("name").unwrap_or(&case["id"])));
        }
    }
    assert_eq!(mistakes.join("\n"), "");
}

#[test]
fn make_is_followed_to_an_error_in_an_earlier_window() {
    let filler = "lib/reed.c:1:1: warning: unused variable 'n'\n".repeat(60_000);
    let log = format!(
        "lib/pond.c:14:9: error: no depth\n{filler}lib/lily.c:2:2: error: no pad\n\
         make: *** [lib/pond.o] Error 1\nmake: *** [lib/lily.o] Error 1\n"
    );
    let causes = diagnose(&log, &rules()).causes;
    let targets =
        Vec::from_iter(causes.iter().map(|cause| (cause.build_target.as_deref(), cause.line)));
    assert_eq!(targets, [(Some("lib/pond.o"), Some(14)), (Some("lib/lily.o"), Some(2))]);
}
