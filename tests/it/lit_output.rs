//! The message that a failed lit test gets from its output. The logs are made up.

use serde_json::{Value, json};

use crate::support::*;

/// The cause of a test with this output, which `diagnose` and `mine` have to agree on.
fn cause(output: &str) -> Value {
    let stars = "*".repeat(20);
    let log = format!(
        "Step 6 (test) failure: test (failure)\n{stars} TEST 'LLVM :: a.ll' FAILED {stars}\nExit Code: 1\n\n{output}\n--\n\n{stars}\n"
    );
    let sandbox = Sandbox::new();
    sandbox.write("log", &log);
    sandbox.write("mail", volume(&[report(1, "b", &log)]));
    sandbox.ok("mine mail -o out");
    let cause = sandbox.json("diagnose log");
    let columns = ["kind", "test", "message", "signature", "rule"];
    assert_eq!(pick(&cause, &columns), pick(&sandbox.table("out/failures")[0], &columns));
    cause
}

fn on_stdout(output: &str) -> Value {
    cause(&format!("Command Output (stdout):\n--\n{output}"))
}

fn on_stderr(output: &str) -> Value {
    cause(&format!(
        "Command Output (stderr):\n--\nRUN: at line 1: tool a.ll\n+ tool a.ll\n{output}"
    ))
}

#[test]
fn what_clang_tidy_reports_and_fixes_is_not_why_its_test_failed() {
    let cause = on_stdout(
        "Running ['clang-tidy', 'a.cpp', '-fix-errors']...\n\
         ------------------------ clang-tidy output -----------------------\n\
         /w/a.cpp:2:1: error: no type named 'lane' [clang-diagnostic-error]\n\
         ------------------------------ Fixes -----------------------------\n\
         @@ -1,1 +1,1 @@\n-int lanes;\n+int Lanes;\n\
         FileCheck -input-file=a.msg a.cpp -check-prefixes=CHECK-MESSAGES failed:\n\
         /w/a.cpp:4:20: error: CHECK-MESSAGES: expected string not found in input\n\
         // CHECK-MESSAGES: crossed lanes\n                   ^\n",
    );
    assert_eq!(
        cause["message"],
        "CHECK-MESSAGES: expected string not found in input: CHECK-MESSAGES: crossed lanes"
    );
}

#[test]
fn an_excluded_string_is_shown_in_its_line_which_is_no_part_of_the_signature() {
    let found_in = |line: &str| {
        on_stderr(&format!(
            "/w/a.ll:3:14: error: CHECK-NOT: excluded string found in input\n; CHECK-NOT: warning\n             ^\n\
             <stdin>:2:1: note: found here\n{line}\n^~~~~~~\n"
        ))
    };
    let cause = found_in("warning: lanes are crossed");
    assert_eq!(
        cause["message"],
        "CHECK-NOT: excluded string found in input: CHECK-NOT: warning, in: warning: lanes are crossed"
    );
    assert!(cause["signature"].is_string());
    assert_eq!(cause["signature"], found_in("warning: lanes are closed")["signature"]);
}

#[test]
fn a_check_on_the_wrong_line_is_a_mismatch_that_names_its_check() {
    let cause = on_stderr(
        "/w/a.ll:3:15: error: CHECK-SAME: is not on the same line as the previous match\n; CHECK-SAME: lanes\n              ^\n",
    );
    assert_eq!(cause["rule"], "filecheck");
    assert!(cause["message"].as_str().unwrap().ends_with("CHECK-SAME: lanes"), "{cause}");
}

#[test]
fn a_diff_keeps_its_new_lines_however_they_are_marked() {
    for (diff, message) in [
        ("3c3\n< two lanes\n---\n> one lane\n", "< two lanes --- > one lane"),
        ("@@ -1,1 +1,1 @@\n- two lanes\n+ one lane\n", "- two lanes + one lane"),
        ("@@-1,2+1,2@@\n\nsame\n-twolanes\n+onelane\n", "-twolanes +onelane"),
        ("@@ -1,1 +1,0 @@\n\nactual at 7: no lanes\n", "actual at 7: no lanes"),
    ] {
        assert_eq!(on_stdout(diff)["message"], format!("the output differs: {message}"));
    }
}

#[test]
fn the_first_program_of_a_pipe_to_complain_is_the_cause() {
    let later = "/w/bin/llvm-dis: error: file too small to contain bitcode header\n";
    let message = |earlier: &str| on_stderr(&format!("{earlier}{later}"))["message"].clone();
    let unknown = "opt: Unknown command line argument '-lanes'.";
    assert_eq!(message(&format!("{unknown}\n")), unknown);
    assert_eq!(message("opt: 3 lanes were merged\n"), message(""));
}

#[test]
fn a_tools_complaint_comes_before_the_script_that_repeats_that_it_failed() {
    let traceback = "Traceback (most recent call last):\n  File \"run.py\", line 3, in <module>\n    run()\n\
        subprocess.CalledProcessError: Command 'lanes' returned non-zero exit status 1.";
    assert_eq!(
        on_stderr(&format!("cannot merge lanes\n{traceback}"))["message"],
        "cannot merge lanes"
    );
    assert_eq!(on_stderr(traceback)["message"], traceback.lines().last().unwrap());
}

#[test]
fn a_broken_module_says_what_the_verifier_found() {
    for (output, message) in [
        (
            "lane index is out of range\n  %a = add i32 1, 2\nopt: a.ll: error: input module is broken!",
            "input module is broken: lane index is out of range",
        ),
        (
            "llvm-as: assembly parsed, but does not verify as correct!\nLanes must be even",
            "assembly parsed, but does not verify as correct: Lanes must be even",
        ),
    ] {
        assert_eq!(on_stderr(output)["message"], message);
    }
}

#[test]
fn a_diagnostic_that_clang_missed_is_named_with_or_without_its_prefix() {
    let header = "error: diagnostics with 'error' severity expected but not seen:";
    for prefix in ["", " 'cxx-error'"] {
        let cause = on_stderr(&format!("{header}\n  File /w/a.c Line 3{prefix}: no lanes\n"));
        assert_eq!(
            cause["message"],
            "diagnostics with 'error' severity expected but not seen: no lanes"
        );
    }
}

#[test]
fn an_error_in_a_part_of_a_split_file_is_raised_in_that_file() {
    let cause = on_stderr("within split at /w/mlir/test/a.mlir:12 offset :3:9: error: no lanes");
    assert_eq!(pick(&cause, &["message", "raised_in"]), json!(["no lanes", "mlir/test/a.mlir"]));
}

#[test]
fn a_missing_command_keeps_its_quotes_around_a_space() {
    for line in ["'my tools': command not found", "\"my tools\": command not found"] {
        assert_eq!(on_stderr(line)["message"], line);
    }
}

#[test]
fn a_test_that_printed_nothing_says_so_unless_its_output_was_cut() {
    assert_eq!(on_stderr("...")["rule"], "test-failed");
    assert_eq!(
        pick(&on_stderr(""), &["rule", "message"]),
        json!(["exit-status", "the test failed without a word (Exit Code: 1)"])
    );
}

#[test]
fn a_crash_is_not_placed_in_the_caller_of_a_frame_with_no_name() {
    let below = |library: &str| {
        on_stderr(&format!(
            "#0 0x00007f10 llvm::sys::PrintStackTrace() (/w/lib/libLLVM.so+0x10)\n\
             #1 0x00007f20 (/w/lib/{library}+0x20)\n#2 0x00007f30 cross() (/w/bin/opt+0x30)\n"
        ))["message"]
            .clone()
    };
    assert_eq!(below("libc.so.6"), "crash in cross");
    assert_eq!(below("libLLVM.so"), "crash below cross");
}
