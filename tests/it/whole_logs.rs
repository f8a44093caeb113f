//! Logs of whole jobs, and the test runners' readers. The logs are made up.

use serde_json::{Value, json};

use crate::support::*;

fn diagnosed(log: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("log", log);
    sandbox.json("diagnose log")
}

/// The test and the message of each row of `diagnostics`.
fn failed_tests(log: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("mail", volume(&[report(1, "b", log)]));
    sandbox.ok("mine mail -o out");
    sandbox.table("out/diagnostics").iter().map(|row| pick(row, &["test", "message"])).collect()
}

#[test]
fn a_job_that_passed_has_no_cause_whatever_it_printed() {
    let error = "probe.c:1:1: error: no lanes\nFAIL: optional.sh\n";
    for ending in [
        "program finished with exit code 0",
        "Done. Your build exited with 0.",
        "Finished: SUCCESS",
        "Post job cleanup.",
    ] {
        let cause = diagnosed(&format!("{error}{ending}\n"));
        assert_eq!(pick(&cause, &["found", "signature", "log_line"]), json!([false, null, null]));
    }
    for failed in [
        format!("Step 2 (annotate) failure: x\n{error}program finished with exit code 0\n"),
        format!("{error}@@@STEP_FAILURE@@@\nprogram finished with exit code 0\n"),
        format!("{error}##[error]The action gave up\nPost job cleanup.\n"),
    ] {
        assert_eq!(diagnosed(&failed)["found"], true, "{failed}");
    }
}

#[test]
fn only_the_step_that_failed_is_heard() {
    let step = |script: &str| {
        format!("##[group]Run {script}\n{script}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n")
    };
    let log = format!(
        "{}FAILED: a.o\ncc a.c\na.c:1:1: error: tolerated\n{}the lanes are out of order\n\
         ##[error]Process completed with exit code 1.\n{}b.c:2:2: error: shown afterwards\n",
        step("./optional || true"),
        step("./lint || echo 'error: lint'"),
        step("cat config.log"),
    );
    assert_eq!(
        pick(&diagnosed(&log), &["rule", "message", "signature"]),
        json!(["last-words", "the lanes are out of order", null])
    );
}

#[test]
fn a_command_that_the_script_survived_in_an_earlier_window_loses() {
    let filler = "some line that says nothing of any use\n".repeat(80_000);
    let log = format!("a.c:1:1: error: a probe\n{filler}+ ./pack\nError: no payload\n");
    assert_eq!(
        pick(&diagnosed(&log), &["message", "log_line"]),
        json!(["Error: no payload", 80_003])
    );
}

#[test]
fn ctest_gives_each_failed_test_its_own_output() {
    let log = "    Start 1: error_paths\n1/3 Test #1: error_paths ......   Passed    0.01 sec\n    Start 2: folds\n\
        2/3 Test #2: folds ......***Failed    0.01 sec\nwanted 4 folds, but the pond is missing\n    Start 3: lanes\n\
        3/3 Test #3: lanes ......***Timeout   9.01 sec\n\n33% tests passed, 2 tests failed out of 3\n\n\
        The following tests FAILED:\n\t  2 - folds (Failed)\n\t  3 - lanes (Timeout)\n";
    assert_eq!(
        failed_tests(log),
        json!([
            ["folds", "wanted 4 folds, but the pond is missing"],
            ["lanes", "the test timed out"]
        ])
    );
}

#[test]
fn pytest_names_each_test_with_its_class_and_parameters() {
    let log = "t/a.py::TestPond::test_depth[a.b - c] <- ../t/a.py FAILED [ 50%]\n=== ERRORS ===\n___ ERROR at setup of test_fill ___\n\
        conftest.py:4: in pond\n    raise OSError('dry')\nE   OSError: dry\n=== FAILURES ===\n___ TestPond.test_depth[a.b - c] ___\n\
        >   assert depth() == 4\nE   assert 3 == 4\n\nt/a.py:9: AssertionError\n--- Captured stderr call ---\nLLVM ERROR: on purpose\n\
        === short test summary info ===\nFAILED t/a.py::TestPond::test_depth[a.b - c] - assert 3 == 4\nERROR t/a.py::test_fill - OSError: dry\n";
    assert_eq!(
        failed_tests(log),
        json!([
            ["t/a.py::TestPond::test_depth[a.b - c]", "assert 3 == 4"],
            ["t/a.py::test_fill", "OSError: dry"]
        ])
    );
}

#[test]
fn a_check_that_is_known_to_fail_is_no_failure_in_tap() {
    let log = "1..3\nok 1 - survives a Segmentation fault\nnot ok 2 - folds # TODO later\nnot ok 3 - lanes\n# expected 4, but 3 is unexpected\n";
    assert_eq!(failed_tests(log), json!([["lanes", "# expected 4, but 3 is unexpected"]]));
}

#[test]
fn a_rule_is_known_by_its_fields_and_never_by_its_name() {
    let sandbox = Sandbox::new();
    sandbox
        .write("log", "FAILED: CMakeFiles/check-all\nlit\ncannot open the pond\nthe run is over\n");
    let cause = |fields: &str| {
        let rule = format!(
            "[[rule]]\nname = 'python-over'\nkind = 'test'\npattern = 'the run is over'\n{fields}"
        );
        sandbox.write("rules.toml", rule);
        pick(&sandbox.json("diagnose log --rules rules.toml"), &["rule", "message"])
    };
    assert_eq!(cause(""), json!(["python-over", "the run is over"]));
    for fields in
        ["role = 'consequence'", "consequence = true", "consequence = true\ngeneric = true"]
    {
        assert_eq!(cause(fields), json!(["command-output", "cannot open the pond"]));
    }
}
