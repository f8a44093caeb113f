//! `diagnose`, on made-up logs.

use serde_json::{Value, json};

use crate::support::*;

const TEST: &str = "FAIL: LLVM :: a.ll (1 of 9)\n******************** TEST 'LLVM :: a.ll' FAILED ********************\nExit Code: 2\n\n";

fn diagnosed(log: impl AsRef<[u8]>) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("log", log);
    sandbox.json("diagnose log")
}

#[test]
fn a_log_gives_one_answer_however_it_was_saved_or_pasted() {
    let log = format!(
        "[1/2] Building\n{TEST}# executed command: a.out\n# .---command stderr---\n# | the lanes are crossed\n# `---\n# error: command failed with exit status: 3\n"
    );
    let each_line = |prefix: &str, suffix: &str| -> String {
        log.lines().map(|line| format!("{prefix}{line}{suffix}\n")).collect()
    };
    let columns = ["kind", "test", "message", "signature", "rule", "log_line"];
    let plain = pick(&diagnosed(&log), &columns);
    assert_eq!((&plain[2], &plain[5]), (&json!("the lanes are crossed"), &json!(8)));
    for bytes in [
        each_line("", "\r").into_bytes(),
        each_line("\x1b[1;31m", "\x1b[0m").into_bytes(),
        each_line("2025-03-01T08:47:23.1083203Z   ", "").into_bytes(),
        each_line("build\tTest\t2025-03-01T08:47:23.1083203Z ", "").into_bytes(),
        each_line("> ", "").into_bytes(),
        each_line("Mar 01 08:47:23 ", "").into_bytes(),
        each_line("[2025-03-01 08:47:23,108] ", "").into_bytes(),
        each_line(" │ │ ", "").into_bytes(),
        log.lines()
            .zip(7..)
            .map(|(line, n)| format!("[job {n:2}] {line}\n"))
            .collect::<String>()
            .into(),
        log.replace(' ', "\u{a0}").into_bytes(),
        format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        assert_eq!(pick(&diagnosed(bytes), &columns), plain);
    }
    assert_eq!(diagnosed(report(1, "b", &log).body)["signature"], plain[3]);
}

#[test]
fn a_wrapped_error_keeps_its_message_and_signature() {
    let cause = |message: &str, source: &str| {
        let log = format!("llvm/lib/a.cpp:3:1: error: {message}\n{source}");
        pick(&diagnosed(log), &["message", "signature"])
    };
    let whole = cause("the lanes are crossed: 'a' to 'b' [-Werror,-Wlanes]", "");
    for source in ["  f(a);\n  ^\n", "    3 |   f(a);\n      |   ^\n"] {
        assert_eq!(cause("the lanes are\ncrossed: 'a' to 'b'\n[-Werror,-Wlanes]", source), whole);
        let noted = "the lanes are crossed: 'a' to 'b' [-Werror,-Wlanes]\na.h:2:1: note: here";
        assert_eq!(cause(noted, source), whole);
    }
}

#[test]
fn a_line_that_two_of_makes_jobs_wrote_keeps_its_message_and_signature() {
    let cause = |other: &str| {
        let log =
            format!("/w/llvm/lib/a.h:3:1: error: no lanes{other}\nmake[2]: *** [a.o] Error 1\n");
        pick(&diagnosed(log), &["message", "signature"])
    };
    for other in [":3:1: error: no lanes", "/w/llvm/lib/b.h:9:2: warning: unused fold"] {
        assert_eq!(cause(other), cause(""));
    }
}

#[test]
fn a_failed_trial_build_is_known_by_the_cause_in_the_log_that_cmake_quotes() {
    let cause = |output: &str| {
        diagnosed(format!(
            "CMake Error at a.cmake:6 (message):\n  The C compiler is broken.\n\n  It fails with the following output:\n\n    \
             [2/2] Linking C executable cmTC_1\n    FAILED: cmTC_1\n    cc a.o -o cmTC_1\n    {output}\n    \
             clang: error: linker command failed with exit code 1\n    ninja: build stopped: subcommand failed.\n"
        ))
    };
    let (lanes, folds) = (cause("/usr/bin/ld: odd lanes"), cause("/usr/bin/ld: odd folds"));
    assert_eq!(
        pick(&lanes, &["kind", "message"]),
        json!(["configure", "The C compiler is broken. odd lanes"])
    );
    assert_ne!(lanes["signature"], folds["signature"]);
}

#[test]
fn a_rule_can_ask_for_source_that_is_quoted_in_either_style() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "rules.toml",
        "[[rule]]\nname = 'a'\nkind = 'compile'\npattern = 'no lanes'\nwith_source = true",
    );
    for source in ["  f(a);\n  ^\n", "    3 |   f(a);\n      |   ^\n"] {
        sandbox.write("log", format!("a.cpp:3:1: error: no lanes\n{source}"));
        assert_eq!(sandbox.json("diagnose log --rules rules.toml")["message"], "no lanes: f(a);");
    }
}

#[test]
fn a_crash_names_its_function_only_where_the_top_of_the_stack_is_shown() {
    let frame = |number: u8, function: &str| {
        format!("#{number} 0x00005aa8c4b1db44 {function}() (/w/bin/opt+0x51)\n")
    };
    let message = |log: String| diagnosed(log)["message"].clone();
    assert_eq!(message(frame(0, "cross") + &frame(1, "main")), "crash in cross");
    assert_eq!(message(frame(3, "abort") + &frame(4, "cross")), "crash in cross");
    assert_eq!(message(frame(8, "merge") + &frame(9, "main")), "crash");
}

#[test]
fn a_quoted_path_that_is_missing_keeps_both_quotes_and_one_signature() {
    let missing = |path: &str| {
        diagnosed(format!(
            "{TEST}# .---command stderr---\n# | '{path}': command not found\n# `---\n"
        ))
    };
    let cause = missing("/w/bin/lanes");
    assert_eq!(cause["message"], "'/w/bin/lanes': command not found");
    assert_eq!(cause["signature"], missing("/b/1/build/bin/lanes")["signature"]);
    assert_ne!(cause["signature"], missing("/w/bin/folds")["signature"]);
}

#[test]
fn a_build_tools_own_words_stay_out_of_the_message() {
    for (log, message) in [
        (
            "  File \"gen.py\", line 3, in f\nKeyError: 'lanes'\nmake[2]: *** [lib/A.inc] Error 1\n",
            "KeyError: 'lanes'",
        ),
        (
            "LINK : fatal error LNK1104: cannot open file 'a.lib' [C:\\w\\Lanes.vcxproj]\n",
            "LNK1104: cannot open file 'a.lib'",
        ),
    ] {
        assert_eq!(diagnosed(log)["message"], message);
    }
}

#[test]
fn the_cause_is_marked_among_its_lines_and_found_in_a_dataset() {
    let sandbox = Sandbox::new();
    let log = compile_error("no member named 'x'");
    sandbox
        .write("mail", volume(&[report(1, "a", &log), report(2, "b", &log), report(3, "b", TEST)]));
    sandbox.write("log", log.replace("/w/", "/home/me/"));
    sandbox
        .ok("diagnose log mail")
        .prints("=>     4  /home/me/llvm-project/llvm/lib/a.cpp:3:1: error")
        .prints("Rule      compile-error")
        .prints("2, on 2 builders and 2 PRs");
    assert_eq!(
        column(sandbox.json("diagnose log mail")["sightings"].as_array().unwrap(), "pr"),
        [2, 1]
    );
    assert!(field(&sandbox.json("diagnose log"), "sightings").is_null());
}

#[test]
fn a_log_with_no_failure_says_so_and_a_missing_one_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox
        .write("log", "[1/1] Linking\nPASS: LLVM :: error.ll (1 of 1)\na.c:1:1: warning: failed\n");
    sandbox.ok("diagnose log").prints("No failure was found");
    assert_eq!(pick(&sandbox.json("diagnose log"), &["found", "message"]), json!([false, null]));
    sandbox.run("diagnose gone").exits(2).warns("gone: No such file");
}

#[test]
fn a_log_that_failed_for_no_shown_reason_is_not_called_clean() {
    let sandbox = Sandbox::new();
    for sign in ["make: *** [Makefile:9: all] Error 2", "FAILED: CMakeFiles/check-all"] {
        sandbox.write("log", format!("[1/2] Building\n{sign}\n"));
        sandbox.ok("diagnose log").prints("No cause was found, though line 2").prints(sign);
        assert_eq!(pick(&sandbox.json("diagnose log"), &["found", "log_line"]), json!([false, 2]));
    }
}

#[test]
fn a_cause_is_found_across_windows_and_deep_inside_one_block() {
    let filler = "some line that says nothing of any use\n".repeat(80_000);
    let progress = "[1/2] Building CXX object a.o\n".repeat(50_000);
    let cause = diagnosed(format!(
        "a.c:1:1: error: only loose\n{progress}{TEST}{filler}LLVM ERROR: late\n"
    ));
    assert_eq!(
        pick(&cause, &["test", "message", "log_line"]),
        json!(["LLVM :: a.ll", "late", 130_006])
    );
}

#[test]
fn a_command_that_failed_into_filecheck_is_heard_through_the_input_dump() {
    let cause = diagnosed(format!(
        "{TEST}# executed command: tool a.ll\n# error: command failed with exit status: 1\n# executed command: FileCheck a.ll\n\
         # | a.ll:4:10: error: CHECK: expected string not found in input\n# | ; CHECK: ret\n# | <<<<<<\n\
         # |    1: starting\n# |    2: cannot reach the licence server\n# | >>>>>>\n# error: command failed with exit status: 1\n"
    ));
    assert_eq!(cause["message"], "cannot reach the licence server");
}

#[test]
fn a_rule_that_matches_nothing_is_named_and_a_target_is_always_filled() {
    let sandbox = Sandbox::new();
    let rule = |name: &str| {
        format!(
            "[[rule]]\nname = '{name}'\nkind = 'link'\npattern = '{name}'\nmessage = 'in ${{target}}'\n"
        )
    };
    sandbox.write("rules.toml", rule("wobble") + &rule("absent"));
    sandbox.write("log", compile_error("wobble"));
    sandbox.write("loose", "wobble");
    sandbox.write("mail", volume(&[report(1, "b", &compile_error("wobble"))]));
    for line in ["diagnose log", "mine mail", "diagnose log mail"] {
        let run =
            sandbox.ok(&format!("{line} --rules rules.toml")).warns("`absent` matched nothing");
        assert!(!run.err.contains("wobble"), "{run:?}");
    }
    assert_eq!(sandbox.json("diagnose log --rules rules.toml")["message"], "in a.o");
    assert_eq!(
        sandbox.json("diagnose loose --rules rules.toml")["message"],
        "in an unknown target"
    );
}
