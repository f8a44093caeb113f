//! A log that was once within reach is not lost, whatever the server or the disk does next.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use synth::containers::gzip;

use crate::fetch_logs::saved_text;
use crate::mock_buildbot::{MockBuildbot, START, builds};
use crate::site::Answer;
use crate::support::*;

const ERROR: &str = "oFAILED: a.o\nocc a.c\ne/w/llvm-project/llvm/lib/a.c:3:1: error: no lanes\nhprogram finished with exit code 1\n";

/// Builds 2, 4 and 6 failed. Returns the command that fetches their logs too.
fn three_failures() -> (Sandbox, MockBuildbot, String) {
    let server = MockBuildbot::start(builds(START, &[0, 2, 0, 2, 0, 2, 0]));
    [2, 4, 6].into_iter().for_each(|build| server.set_stdio(build, "s", ERROR));
    let fetch = format!("{} --logs --retries 0", server.fetch);
    (Sandbox::new(), server, fetch)
}

fn file_of_logs(sandbox: &Sandbox) -> PathBuf {
    let server = fs::read_dir(sandbox.path("archives/buildbot")).unwrap().next().unwrap();
    server.unwrap().path().join("logs/logs-0000000000.json.gz")
}

fn messages(sandbox: &Sandbox) -> Vec<Value> {
    column(&sandbox.table("buildsift-out/failures"), "message")
}

#[test]
fn a_deleted_log_is_asked_for_once_and_a_fault_loses_only_the_log_in_hand() {
    let results = [0, 2, 0, 2, 0, 2, 2, 2, 0];
    let (sandbox, server) = (Sandbox::new(), MockBuildbot::start(builds(START, &results)));
    server.set_stdio(2, "d", "");
    [4, 6, 8].into_iter().for_each(|build| server.set_stdio(build, "s", ERROR));
    server.fail(|request, _| match request {
        "/api/v2/steps/61/logs" => Some(Answer::File(b"<html>Bad gateway".to_vec())),
        _ => request
            .contains("410/contents?offset=0&limit=20000")
            .then(|| Answer::Drop(vec![b'['; 40])),
    });
    let fetch = format!("{} --logs --retries 0", server.fetch);
    sandbox.run(&fetch).exits(1).prints("2 new logs; 1 already gone").warns("steps/61/logs");
    server.mend();
    server.requests();
    sandbox.ok("mine archives");
    sandbox.ok(&fetch).prints("1 new log; 0 already gone");
    assert_eq!(server.requests().iter().filter(|path| path.ends_with("/steps")).count(), 1);

    sandbox.ok("mine buildsift-out archives --strict");
    let failures = sandbox.table("buildsift-out/failures");
    assert_eq!(column(&failures, "build"), [4, 6, 8]);
    assert_eq!(column(&failures, "status"), ["turned red", "turned red", "still red"]);
    assert_eq!(column(&failures, "suspects"), [Value::Null, Value::Null, Value::Null]);
    assert_eq!(column(&failures, "verdict"), ["unknown", "unknown", "unknown"]);
    assert_eq!(sandbox.manifest("buildsift-out")["inputs"].as_array().unwrap().len(), 2);
}

#[test]
fn a_404_at_any_request_is_not_taken_for_a_deleted_log() {
    let (sandbox, server, fetch) = three_failures();
    server.fail(|request, _| {
        let missing = ["builds/2/steps", "steps/41/logs", "logs/610/contents"];
        missing.iter().any(|path| request.contains(path)).then_some(Answer::Status("404 Not Found"))
    });
    sandbox.ok(&fetch).prints("0 new logs; 0 already gone, 3 not found");
    server.mend();
    sandbox.ok(&fetch).prints("3 new logs; 0 already gone\n");
    sandbox.ok("mine archives --strict");
    assert_eq!(messages(&sandbox), ["no lanes"; 3]);
}

#[test]
fn an_emptier_answer_never_replaces_a_stored_log() {
    let (sandbox, server, fetch) = three_failures();
    sandbox.ok(&fetch);
    sandbox.ok("mine archives --strict");
    fs::remove_dir_all(sandbox.path("archives")).unwrap();
    server.set_stdio(2, "d", "");
    server.set_stdio(4, "s", "");
    server.set_stdio(6, "s", &"oonly chatter\n".repeat(50));
    sandbox.ok(&fetch).prints("2 new logs; 1 already gone");
    sandbox.run("mine archives").exits(2).warns("give it as an input");
    sandbox.ok("mine buildsift-out archives --strict");
    assert_eq!(messages(&sandbox), ["no lanes"; 3]);
}

#[test]
fn a_damaged_file_keeps_its_other_logs_and_gets_the_rest_again() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.truncate(bytes.len() - 30),
        |bytes| bytes[0] = 0,
        |bytes| bytes[50] ^= 0xff,
        |bytes| *bytes.iter_mut().nth_back(6).unwrap() ^= 1,
    ];
    for damage in damages {
        let (sandbox, server, fetch) = three_failures();
        sandbox.ok(&fetch);
        let mut bytes = fs::read(file_of_logs(&sandbox)).unwrap();
        damage(&mut bytes);
        fs::write(file_of_logs(&sandbox), bytes).unwrap();
        sandbox.run("mine archives");
        // Build 4's log is in the middle of the file, which is now its only copy.
        server.set_stdio(4, "d", "");
        sandbox.ok(&fetch).prints("1 new log; 0 already gone").warns("it was damaged");
        sandbox.ok("mine buildsift-out archives --strict");
        assert_eq!(messages(&sandbox), ["no lanes"; 3]);
    }
}

#[test]
fn a_log_that_was_mined_from_a_damaged_file_outlives_the_file() {
    let (sandbox, server, fetch) = three_failures();
    sandbox.ok(&fetch);
    let bytes = fs::read(file_of_logs(&sandbox)).unwrap();
    fs::write(file_of_logs(&sandbox), &bytes[..bytes.len() - 100]).unwrap();
    sandbox.run("mine archives").exits(1);
    fs::remove_file(file_of_logs(&sandbox)).unwrap();
    server.set_stdio(6, "d", "");
    sandbox.ok(&fetch).prints("2 new logs; 1 already gone");
    sandbox.run("mine buildsift-out archives");
    assert_eq!(messages(&sandbox), ["no lanes"; 3]);
}

#[test]
fn two_fetches_at_once_save_each_log_once() {
    let (sandbox, _server, fetch) = three_failures();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| drop(sandbox.ok(&fetch)));
        }
    });
    assert_eq!(saved_text(&sandbox).matches("no lanes").count(), 3);
}

#[test]
fn a_log_is_added_without_rewriting_its_file() {
    let (sandbox, server, fetch) = three_failures();
    server.set("builds", builds(START, &[0, 2, 0]));
    sandbox.ok(&fetch).prints("1 new log");
    fs::hard_link(file_of_logs(&sandbox), sandbox.path("same-file")).unwrap();
    let before = fs::read(sandbox.path("same-file")).unwrap();
    server.set("builds", builds(START, &[0, 2, 0, 2, 0]));
    sandbox.ok(&fetch).prints("1 new log");
    let after = fs::read(sandbox.path("same-file")).unwrap();
    assert!(after.len() > before.len() && after.starts_with(&before));
}

#[test]
fn a_released_folder_takes_new_logs_and_asks_again_only_where_it_has_none() {
    let sandbox = Sandbox::new();
    let released =
        sandbox.table(&repository("tests/fixtures/format-2-logs/builds").display().to_string());
    let mut history = builds(START, &[0, 2, 2, 0, 2, 0, 2, 0]);
    for (build, row) in history.iter_mut().zip(&released) {
        let start = chrono::DateTime::parse_from_rfc3339(row["started_at"].as_str().unwrap());
        build["started_at"] = json!(start.unwrap().timestamp());
    }
    let server = MockBuildbot::start(history);
    server.set_stdio(7, "s", ERROR);
    let folder = format!(
        "archives/buildbot/{}",
        server.address["http://".len()..].trim_end_matches('/').replace(':', "_")
    );
    for (name, bytes) in
        sandbox.files(&repository("tests/fixtures/history-1-logs").display().to_string())
    {
        let text = std::io::read_to_string(flate2::read::GzDecoder::new(&bytes[..])).unwrap();
        let text = text.replace("http://127.0.0.1:8011", server.address.trim_end_matches('/'));
        sandbox.write(&format!("{folder}/{name}"), gzip(text.as_bytes()));
    }
    sandbox.ok(&format!("{} --logs", server.fetch)).prints("1 new log; 0 already gone\n");
    sandbox.ok("mine archives --strict");
    assert_eq!(column(&sandbox.table("buildsift-out/failures"), "build"), [2, 3, 5, 7]);
}

#[test]
fn a_newer_releases_file_is_not_repaired() {
    let (sandbox, _server, fetch) = three_failures();
    sandbox.ok(&fetch);
    let newer = gzip(b"{\"buildsift_history\":2}\n");
    fs::write(file_of_logs(&sandbox), &newer).unwrap();
    sandbox.run(&fetch).exits(2).warns("a newer buildsift");
    assert_eq!(fs::read(file_of_logs(&sandbox)).unwrap(), newer);
}

#[test]
fn a_log_whose_file_lost_only_its_last_bytes_is_kept() {
    let (sandbox, server, fetch) = three_failures();
    sandbox.ok(&fetch);
    let bytes = fs::read(file_of_logs(&sandbox)).unwrap();
    fs::write(file_of_logs(&sandbox), &bytes[..bytes.len() - 3]).unwrap();
    server.set_stdio(2, "d", "");
    sandbox.ok(&fetch).warns("3 logs could be kept");
    sandbox.ok("mine archives --strict");
    assert_eq!(messages(&sandbox), ["no lanes"; 3]);
}
