//! Which part of a build's logs `fetch --builds --logs` saves, against a mock.

use serde_json::{Value, json};

use crate::mock_buildbot::{MockBuildbot, START, builds, step};
use crate::support::*;

const ENVIRONMENT: &str = "hninja\nh environment:\nh  TOKEN=planted-secret\nh  NOTE=a\nhplanted, continued\nh using PTY: False\n";
const EXIT: &str = "hprogram finished with exit code 1\n";
const STARS: &str = "********************";

fn printed(text: &str) -> String {
    text.lines().map(|line| format!("o{line}\n")).collect()
}

fn compile_error(name: &str) -> String {
    format!(
        "FAILED: {name}.o\ncc {name}.c\n/w/llvm-project/llvm/lib/{name}.c:3:1: error: no {name}\n"
    )
}

fn progress(lines: usize) -> String {
    "[7/9000] Building CXX object lib/Fine.cpp.o\n".repeat(lines)
}

pub fn saved_text(sandbox: &Sandbox) -> String {
    let unpacked = |bytes: &Vec<u8>| {
        std::io::read_to_string(flate2::read::MultiGzDecoder::new(&bytes[..])).unwrap()
    };
    sandbox.files("archives").values().map(unpacked).collect()
}

/// A server on which build 2 failed in this state, in these steps with these outputs.
fn failing(state: &str, steps: &[(&str, u8, &str)]) -> MockBuildbot {
    let mut history = builds(START, &[0, 2, 0]);
    history[1]["state_string"] = state.into();
    let server = MockBuildbot::start(history);
    let mut rows = Vec::new();
    for ((name, results, output), id) in steps.iter().zip(21..) {
        rows.push(step(id, name, *results));
        server.set_logs(id, &[("stdio", "s", &format!("{ENVIRONMENT}{}{EXIT}", printed(output)))]);
    }
    server.set("builds/2/steps", rows);
    server
}

/// Fetches and mines, and gives these columns of the one failure.
fn mined(server: &MockBuildbot, columns: &[&str]) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{} --logs", server.fetch)).prints("1 new log; 0 already gone");
    sandbox.ok("mine archives --strict");
    let row = pick(&sandbox.table("buildsift-out/failures")[0], columns);
    (sandbox, row)
}

#[test]
fn the_first_error_is_saved_however_far_it_is_from_the_end() {
    let (first, second) = (compile_error("lanes"), compile_error("reeds"));
    let output = [progress(25_000), first, progress(3000), second, progress(3000)].concat();
    let server = failing("", &[("build", 2, &(output + "the last line"))]);
    let (sandbox, failure) = mined(&server, &["message", "file", "build_target"]);
    assert_eq!(failure, json!(["no lanes", "llvm/lib/lanes.c", "lanes.o"]));
    let messages = column(&sandbox.table("buildsift-out/diagnostics"), "message");
    assert_eq!(messages, ["no lanes", "no reeds"]);
    let saved = saved_text(&sandbox);
    assert!(saved.contains("the last line") && saved.len() < 10_000, "{}", saved.len());
}

#[test]
fn a_reason_at_the_end_of_a_long_test_is_saved_from_either_log() {
    let chatter = "pass 12 ran on function f\n".repeat(3000);
    let test = format!(
        "{STARS} TEST 'LLVM :: x/a.ll' FAILED {STARS}\n{chatter}LLVM ERROR: crossed lanes\n{STARS}\n"
    );
    let passes = "PASS: LLVM :: fine.ll (1 of 9)\n".repeat(3000);
    let list = "Failed Tests (2):\n  LLVM :: x/a.ll\n  LLVM :: x/b.ll\n";
    let verbose = failing("", &[("check", 2, &format!("{passes}{test}{passes}{list}"))]);
    let terse = failing("", &[("check", 2, "")]);
    let output = printed(&format!("{passes}{list}")) + EXIT;
    terse.set_logs(21, &[("stdio", "s", &output), ("FAIL: LLVM::a.ll", "t", &test)]);
    for server in [verbose, terse] {
        let (sandbox, failure) = mined(&server, &["test", "message"]);
        assert_eq!(failure, json!(["LLVM :: x/a.ll", "crossed lanes"]));
        let tests = column(&sandbox.table("buildsift-out/diagnostics"), "test");
        assert_eq!(tests, ["LLVM :: x/a.ll", "LLVM :: x/b.ll"]);
    }
}

#[test]
fn a_build_with_endless_errors_is_saved_within_the_stated_size() {
    let error = |n: usize| compile_error(&format!("a{n}")) + &"x ".repeat(3000) + "\n";
    let output: String = (0..300).map(error).collect();
    let steps = ["one", "two", "three", "four"].map(|name| (name, 2, &*output));
    let (sandbox, failure) = mined(&failing("", &steps), &["message"]);
    assert_eq!(failure, json!(["no a0"]));
    let size = sandbox.table("buildsift-out/logs")[0]["log"].as_str().unwrap().len();
    assert!(100_000 < size && size <= 256 << 10, "{size}");
}

#[test]
fn an_annotated_scripts_own_marks_say_which_section_failed() {
    let section =
        |name: &str, text: &str| format!("@@@BUILD_STEP {name}@@@\n{text}{}", progress(1500));
    let warned = section("lint", &(compile_error("style") + "@@@STEP_WARNINGS@@@\n"));
    let stray = section("fetch", "error: could not reach the mirror\n");
    for mark in ["@@@STEP_FAILURE@@@\n", "@@@BUILD_FAILED@@@\n", ""] {
        let broken = section("stage 1", &compile_error("lanes")) + mark;
        let later = section("stage 2", &compile_error("reeds")) + mark;
        let output =
            [&*stray, &warned, &broken, &later, &section("tidy up", ""), "the last line"].concat();
        // The steps that the script added have lost their results, and the last took the exit code.
        let steps = [
            ("annotate", 2, &*output),
            ("stage 1", 0, ""),
            ("tidy up", 2, "rm: No space left on device"),
        ];
        let server = failing("failed annotate (failure)", &steps);
        let (sandbox, failure) = mined(&server, &["step", "substep", "message"]);
        assert_eq!(failure, json!(["annotate", "stage 1", "no lanes"]), "{mark}");
        let saved = saved_text(&sandbox);
        assert!(saved.contains("the last line") && !saved.contains("no style"), "{mark}");
    }
}

#[test]
fn a_harmless_step_is_not_the_cause() {
    let (noise, error) = ("fatal: No space left on device", compile_error("lanes"));
    for (state, harmless) in [
        ("failed unit build (failure)", "stats"),
        ("failed unit build (failure)", "build"),
        ("failed unit build (failure)", "unit build"),
        ("failed clean-obj (failure) unit build (failure)", "clean-obj"),
    ] {
        let server = failing(state, &[(harmless, 2, noise), ("unit build", 2, &error)]);
        let (_, failure) = mined(&server, &["step_number", "kind"]);
        assert_eq!(failure, json!([2, "compile"]), "{harmless}");
    }
    let server = failing("failed clean (failure)", &[("clean", 2, noise), ("stats", 2, &error)]);
    assert_eq!(mined(&server, &["step", "kind"]).1, json!(["clean", "infrastructure"]));
}

#[test]
fn no_value_of_a_variable_is_saved_and_the_command_is() {
    let output = "planted-secret\nA=1\nplanted, continued\n[10:00:00] + export B='planted\nplanted too'\n\
        FAILED: a.o\nCCACHE_CPP2=yes C=planted /usr/bin/g++ -c a.cpp\na.cpp:3:1: error: no lanes";
    let server = failing("", &[("build", 2, output)]);
    let mut only = step(21, "build", 2);
    only["state_string"] = "'upload planted ...' (failure) (timed out)".into();
    server.set("builds/2/steps", vec![only]);
    let (sandbox, failure) = mined(&server, &["message"]);
    assert_eq!(failure, json!(["no lanes"]));
    let saved = saved_text(&sandbox);
    assert!(!saved.contains("planted") && saved.contains("(timed out)"), "{saved}");
    let command = &sandbox.table("buildsift-out/logs")[0]["command"];
    assert_eq!(command, "CCACHE_CPP2=yes C=*** /usr/bin/g++ -c a.cpp");
}

#[test]
fn a_rebuild_that_passes_does_not_end_a_red_stretch() {
    let mut history = builds(START, &[0, 2, 0, 2, 2, 0]);
    history.iter_mut().for_each(|build| build["buildrequestid"] = build["buildid"].clone());
    let (sandbox, server) = (Sandbox::new(), MockBuildbot::start(history));
    let set =
        |id: i64, reason: &str| json!({ "bsid": id, "reason": reason, "submitted_at": START });
    server.set("buildsets", vec![set(30, "rebuild"), set(40, "a change")]);
    let requests = [3, 4].map(|id| json!({ "buildrequestid": id, "buildsetid": 10 * id }));
    server.set("buildrequests", requests.into());
    [2, 5]
        .into_iter()
        .for_each(|build| server.set_stdio(build, "s", &printed(&compile_error("a"))));
    sandbox.ok(&format!("{} --logs", server.fetch)).prints("2 new logs; 0 already gone\n");
    sandbox.ok("mine archives --strict");
    assert_eq!(
        column(&sandbox.table("buildsift-out/builds"), "forced")[1..4],
        [false, true, false]
    );
    assert_eq!(sandbox.stats("--by builder")[0]["turned_red"], 1);
}

#[test]
fn a_step_that_ends_in_an_exception_gives_its_traceback_while_the_server_has_it() {
    let server = failing("exception", &[("upload", 4, "")]);
    server.set_logs(21, &[("err.text", "t", "OSError: [Errno 28] No space left on device\n")]);
    assert_eq!(mined(&server, &["step", "kind"]).1, json!(["upload", "infrastructure"]));
    server.set_logs(21, &[("err.text", "d", "")]);
    Sandbox::new().ok(&format!("{} --logs", server.fetch)).prints("0 new logs; 1 already gone");
}
