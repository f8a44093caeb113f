mod dress;
mod jobs;

use super::block::Scope;
use super::*;
use crate::model::Kind;

fn rules() -> Rules {
    Rules::new(&[]).unwrap()
}

/// The cases in some of the files of tests/fixtures/logs, each with its log.
pub(super) fn cases(files: &[&str]) -> Vec<(serde_json::Value, String)> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/logs");
    let mut cases = Vec::new();
    for file in files {
        for line in std::fs::read_to_string(format!("{folder}/{file}.jsonl")).unwrap().lines() {
            let case: serde_json::Value = serde_json::from_str(line).unwrap();
            let log = case["log"].as_str().or(case["details"].as_str()).unwrap().to_owned();
            cases.push((case, log));
        }
    }
    cases
}

pub(super) const ALL_FILES: [&str; 7] =
    ["first", "shapes", "pasted", "whole", "fresh", "misleading", "tools"];

fn cause(log: &str) -> Cause {
    diagnose(log, &rules()).causes.remove(0)
}

fn in_test(output: &str) -> String {
    format!("{0} TEST 'LLVM :: a.ll' FAILED {0}\n{output}\n{0}\n", "*".repeat(20))
}

#[test]
fn every_rule_wins_on_its_examples_and_every_pattern_has_one() {
    let rules = rules();
    for rule in &rules.rules {
        rule.check().unwrap();
        for pattern in &rule.patterns {
            assert!(rule.examples.iter().any(|example| pattern.is_match(example)), "{}", rule.name);
        }
        for (example, scope) in rule
            .examples
            .iter()
            .flat_map(|example| rule.scopes.iter().map(move |scope| (example, scope)))
        {
            let (log, kind) = match scope {
                Scope::Build | Scope::Command => (
                    format!("FAILED: a.o\ncc a.c\n{example}"),
                    if rule.any_tool { Kind::Compile } else { rule.kind },
                ),
                Scope::Test if rule.kind == Kind::Timeout => (in_test(example), Kind::Timeout),
                Scope::Test => (in_test(example), Kind::Test),
                Scope::Log if example.contains("in backend") => (example.clone(), Kind::Compile),
                Scope::Log if example.starts_with("error: unable") => {
                    (example.clone(), Kind::Unknown)
                }
                Scope::Log => (example.clone(), rule.kind),
            };
            let found =
                diagnose(&log, &rules).causes.first().map(|cause| (cause.rule.clone(), cause.kind));
            assert_eq!(found, Some((rule.name.clone(), kind)), "{log}");
        }
    }
}

#[test]
fn passes_commands_and_quoted_source_are_never_causes() {
    let log = "Step 2 (x) failure: x\nPASS: LLVM :: No space left on device.ll (1 of 2)\n+ echo a.c:1:1: error: x\n\
        FAILED: CMakeFiles/check-all\ncc -DM='a.c:1:1: error: No space left on device'\n\
        a.c:2:1: warning: y\nputs(\"undefined reference to `f'\");\n ^\n   3 | LLVM ERROR: z\n\
        Traceback (most recent call last):\nRuntimeError: step failed\nninja: build stopped: subcommand failed.";
    let diagnosis = diagnose(log, &rules());
    assert_eq!((diagnosis.causes, diagnosis.build_target), (vec![], None));
}

#[test]
fn errors_that_a_test_provokes_on_purpose_are_not_its_cause() {
    let log = in_test(
        "# RUN: at line 1\nnot llc\n# executed command: not llc\n# | LLVM ERROR: expected by line 1\n\
         # RUN: at line 2\nnot a.out | FileCheck\n# executed command: not a.out\n# | a.c:1:1: error: expected too\n\
         # executed command: FileCheck\n# | a.ll:4:10: error: CHECK: expected string not found in input\n\
         # | ; CHECK: LLVM ERROR: x\n# |          ^\n# | <stdin>:1:1: note: scanning from here\n\
         # | ==1==ERROR: AddressSanitizer: SEGV\n# | ^\n# | <<<<<<\n# | Stack dump:\n# | >>>>>>\n\
         # error: command failed with exit status: 1",
    );
    let cause = cause(&log);
    assert_eq!(
        cause.message.unwrap(),
        "CHECK: expected string not found in input: CHECK: LLVM ERROR: x"
    );
    assert_eq!(diagnose(&log, &rules()).command.unwrap(), "not a.out | FileCheck");
}

#[test]
fn the_real_step_and_the_inner_ninja_are_named() {
    let block = "FAILED: libc/a.o\ncc a.c\n/w/llvm-project/libc/src/a.c:3:1: error: x\nninja: build stopped: subcommand failed.\n\
        FAILED: runtimes/runtimes-stamps/runtimes-build\ncmake --build .\n";
    let log = format!(
        "Step 2 (annotate) failure: x\n{block}Step 6 (clean) warnings: x\nStep 7 (stage1 (all)) failure: x\n{block}"
    );
    let diagnosis = diagnose(&log, &rules());
    assert_eq!(diagnosis.causes.len(), 1);
    assert_eq!(diagnosis.substep.unwrap(), "stage1 (all)");
    assert_eq!(
        (diagnosis.build_target.unwrap(), diagnosis.command.unwrap()),
        ("libc/a.o".into(), "cc a.c".into())
    );
}

#[test]
fn a_shard_is_named_after_the_gtest_that_was_running() {
    let shard = |output: &str| {
        cause(&in_test(output).replace("LLVM :: a.ll", "LLVM-Unit :: IR/./IRTests/3/9"))
    };
    let crashed =
        shard("[ RUN      ] A.Fine\n[       OK ] A.Fine (0 ms)\n[ RUN      ] A.Crash\nStack dump:");
    assert_eq!(crashed.test.unwrap(), "LLVM-Unit :: IR/./IRTests/A.Crash");
    let cut = shard("[ RUN      ] A.Fine\n[       OK ] A.Fine (0 ms)");
    assert_eq!((cut.test.unwrap(), cut.signature), ("LLVM-Unit :: IR/./IRTests".into(), None));
}

#[test]
fn what_comes_first_of_a_timeout_and_a_failure_is_the_cause() {
    let timeout =
        "command timed out: 60 seconds without output running [b'ninja'], attempting to kill\n";
    assert_eq!(
        cause(&format!(
            "{timeout}FAILED: a.o\ncc\ncc: fatal error: Killed signal terminated program"
        ))
        .kind,
        Kind::Timeout
    );
    assert_eq!(cause(&format!("{}{timeout}", in_test("Exit Code: 1"))).kind, Kind::Test);
    assert_eq!(cause(&format!("[ RUN      ] A.Hangs\n{timeout}")).kind, Kind::Timeout);
}

#[test]
fn each_failed_trial_build_in_a_log_is_a_finding() {
    let trial = |library: &str| {
        format!(
            "CMake Error at a.cmake:6 (message):\n  Broken.\n\n  It fails with the following output:\n\n    ld: cannot find -l{library}\n"
        )
    };
    let causes = diagnose(&(trial("c") + &trial("m")), &rules()).causes;
    let messages: Vec<_> = causes.into_iter().filter_map(|finding| finding.message).collect();
    assert_eq!(messages, ["Broken. cannot find -lc", "Broken. cannot find -lm"]);
}

#[test]
fn a_listed_test_whose_output_was_cut_is_not_called_silent() {
    let rule = |output: &str| {
        let log = format!(
            "Exit Code: 1\nRUN: at line 1: tool a.ll\n{output}{}\nFailed Tests (1):\n  LLVM :: a.ll\n",
            "*".repeat(20)
        );
        cause(&log).rule
    };
    assert_eq!([rule(""), rule("...\n")], ["exit-status", "test-failed"]);
}
