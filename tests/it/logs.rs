//! Causes, scored on logs whose answers are known. tests/fixtures/README.md says where they come from.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use synth::containers::Container;

use crate::support::*;

/// Each case with its row of `failures`.
fn diagnosed(fixture: &str, container: Container) -> Vec<(Value, Value)> {
    let text = std::fs::read_to_string(repository(&format!("tests/fixtures/logs/{fixture}.jsonl")))
        .unwrap();
    let cases: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mail = |(case, number): (&Value, i64)| {
        report(number, case["builder"].as_str().unwrap(), case["details"].as_str().unwrap())
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "mail",
        container.write_all(&cases.iter().zip(1..).map(mail).collect::<Vec<_>>(), "llvm-commits"),
    );
    sandbox.ok("mine mail -o out --strict");
    let rows = sandbox.table("out/failures");
    assert_eq!(rows.len(), cases.len());
    cases.into_iter().zip(rows).collect()
}

/// What is wrong, one line a mistake. Prints the score.
fn mistakes(fixture: &str) -> Vec<String> {
    let cases = diagnosed(fixture, Container::Subscriber);
    let mut mistakes = Vec::new();
    let mut right: BTreeMap<&str, usize> = BTreeMap::new();
    for (case, row) in &cases {
        for (field, expected) in case["expect"].as_object().unwrap() {
            let (actual, is_right) = match (field.as_str(), expected.as_str()) {
                ("message_contains", None) => (&row["message"], row["message"].is_null()),
                ("message_contains", Some(part)) => (
                    &row["message"],
                    !part.is_empty() && row["message"].as_str().unwrap_or_default().contains(part),
                ),
                _ => (&row[field], row[field] == *expected),
            };
            *right.entry(field).or_default() += usize::from(is_right);
            if !is_right {
                mistakes.push(format!("{}: {field} is {actual}, not {expected}", case["id"]));
            }
        }
        if row["kind"] == "unknown" && !row["signature"].is_null() {
            mistakes.push(format!("{}: an unknown cause has a signature", case["id"]));
        }
    }
    let (mut both, mut same_cause, mut same_signature) = (0, 0, 0);
    let known: Vec<_> =
        cases.iter().filter(|(case, _)| case["expect"]["kind"] != "unknown").collect();
    for (index, (case, row)) in known.iter().enumerate() {
        for (other_case, other_row) in &known[..index] {
            let cause = case["cause"] == other_case["cause"];
            let signature =
                !row["signature"].is_null() && row["signature"] == other_row["signature"];
            (both, same_cause, same_signature) = (
                both + usize::from(cause && signature),
                same_cause + usize::from(cause),
                same_signature + usize::from(signature),
            );
            if cause != signature {
                mistakes.push(format!(
                    "{} and {}: same cause {cause}, same signature {signature}",
                    case["id"], other_case["id"]
                ));
            }
        }
    }
    println!(
        "{fixture}: of {} logs, right on {right:?}; signature precision {both}/{same_signature}, recall {both}/{same_cause}",
        cases.len()
    );
    mistakes
}

#[test]
fn the_first_cases_are_all_right() {
    assert_eq!(mistakes("first").join("\n"), "");
}

#[test]
fn the_fresh_cases_are_all_right() {
    assert_eq!(mistakes("fresh").join("\n"), "");
}

#[test]
fn the_shapes_of_real_logs_are_all_right() {
    assert_eq!(mistakes("shapes").join("\n"), "");
}

#[test]
fn signatures_survive_every_archives_mangling() {
    for fixture in ["first", "fresh", "shapes"] {
        let causes = |container| {
            diagnosed(fixture, container)
                .iter()
                .map(|(_, row)| pick(row, &["kind", "file", "test", "signature"]))
                .collect::<Vec<_>>()
        };
        let exact = causes(Container::Subscriber);
        assert_eq!(causes(Container::AsciiPipermail), exact);
        assert_eq!(causes(Container::HyperKitty), exact);
    }
}

const RULES: &str = "[[rule]]\nname = \"gpu-hang\"\nkind = \"infrastructure\"\npattern = 'GPU (?<card>\\d+) hung'\nmessage = \"card ${card} hung\"\n";

fn with_a_hang() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("mail", volume(&[report(1, "b", &compile_error("GPU 3 hung"))]));
    sandbox
}

#[test]
fn a_users_rules_come_first_and_are_remembered_until_others_are_given() {
    let sandbox = with_a_hang();
    sandbox.write("rules.toml", RULES);
    sandbox.write("none.toml", "");
    sandbox.write("more", reports(2..3));
    let cause = || pick(&sandbox.table("out/failures")[0], &["kind", "rule", "message"]);
    sandbox.ok("mine mail -o out --rules rules.toml");
    sandbox.ok("mine out more -o out");
    assert_eq!(cause(), json!(["infrastructure", "gpu-hang", "card 3 hung"]));
    sandbox.ok("mine out -o out --rules none.toml");
    assert_eq!(cause(), json!(["compile", "compile-error", "GPU 3 hung"]));
    assert_eq!(sandbox.stats("out --by rule --rules rules.toml --kind infrastructure").len(), 1);
}

#[test]
fn rules_are_read_however_windows_saves_them() {
    let sandbox = with_a_hang();
    let crlf = format!("\u{feff}{}", RULES.replace('\n', "\r\n"));
    let utf16: Vec<u8> = crlf.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [crlf.into_bytes(), utf16, [b"# caf\xe9\n", RULES.trim_end().as_bytes()].concat()]
    {
        sandbox.write("rules.toml", bytes);
        assert_eq!(sandbox.stats("mail --by rule --rules rules.toml")[0]["rule"], "gpu-hang");
    }
}

#[test]
fn a_bad_rule_is_named_with_its_file_and_fault() {
    let sandbox = with_a_hang();
    for (rules, fault) in [
        (RULES.replace("\\d+)", "\\d+"), "unclosed group"),
        (RULES.replace("infrastructure", "gpu"), "unknown variant `gpu`"),
        (RULES.replace("message", "mesage"), "unknown field `mesage`"),
        (RULES.replace("${card}", "${slot}"), "no group named `slot`"),
        (RULES.replace("hung'", "hung|'"), "matches empty text"),
        (format!("{RULES}example = \"CPU 1 hung\""), "doesn't match the example"),
        (RULES.repeat(2), "an earlier rule has this name"),
    ] {
        sandbox.write("rules.toml", rules);
        sandbox
            .run("mine mail --rules rules.toml")
            .exits(2)
            .warns("rules.toml: rule `gpu-hang`")
            .warns(fault);
    }
    sandbox.write("rules.toml", "\n[[rule]\n");
    sandbox.run("mine mail --rules rules.toml").exits(2).warns("rules.toml: line 2");
}
