//! `fetch --builds --logs` against a mock, and what `mine` makes of the logs.

use serde_json::{Value, json};

use crate::mock_buildbot::{MockBuildbot, START, builds};
use crate::site::Answer;
use crate::support::*;

const ENVIRONMENT: &str =
    "hninja\nh environment:\nh  TOKEN=planted-secret\nh  planted-secret, continued\n";
const ERROR: &str = "oFAILED: a.o\nocc a.c\ne/w/llvm-project/llvm/lib/a.c:3:1: error: no lanes\nhprogram finished with exit code 1\n";

fn step(id: i64, name: &str, results: u8) -> Value {
    json!({ "stepid": id, "number": id % 10, "name": name, "results": results, "state_string": "x (failure)" })
}

/// Gives a step its logs, each as its name, type and text.
fn set_logs(server: &MockBuildbot, step: i64, logs: &[(&str, &str, &str)]) {
    let mut rows = Vec::new();
    for ((name, kind, text), id) in logs.iter().zip(10 * step..) {
        rows.push(
            json!({ "logid": id, "name": name, "type": kind, "num_lines": text.lines().count() }),
        );
        server.set(
            &format!("logs/{id}/contents"),
            text.split_inclusive('\n').map(Value::from).collect(),
        );
    }
    server.set(&format!("steps/{step}/logs"), rows);
}

fn set_stdio(server: &MockBuildbot, build: i64, kind: &str, text: &str) {
    server.set(
        &format!("builds/{build}/steps"),
        vec![step(10 * build, "prepare", 0), step(10 * build + 1, "build", 2)],
    );
    set_logs(server, 10 * build + 1, &[("stdio", kind, text)]);
}

fn saved_text(sandbox: &Sandbox) -> String {
    let unpacked = |bytes: &Vec<u8>| {
        std::io::read_to_string(flate2::read::MultiGzDecoder::new(&bytes[..])).unwrap()
    };
    sandbox.files("archives").values().map(unpacked).collect()
}

#[test]
fn an_annotated_builder_and_a_lit_step_give_their_causes_and_no_environment() {
    let (sandbox, server) = (Sandbox::new(), MockBuildbot::start(builds(START, &[0, 2, 0, 2, 0])));
    server.set(
        "builds/2/steps",
        vec![step(21, "annotate", 2), step(22, "cmake", 0), step(23, "stage 1", 2)],
    );
    set_logs(
        &server,
        21,
        &[("preamble", "s", "oplanted-secret\n"), ("stdio", "s", "oplanted-secret\n")],
    );
    set_logs(
        &server,
        23,
        &[("stdio", "s", &format!("{ENVIRONMENT}o+ export KEY=planted-secret\n{ERROR}"))],
    );
    server.set("builds/4/steps", vec![step(41, "check", 2)]);
    let passes = "oPASS: LLVM :: fine.ll (1 of 9)\n".repeat(50_000);
    let output =
        format!("{ENVIRONMENT}{passes}oFailed Tests (2):\no  LLVM :: x/a.ll\no  LLVM :: x/b.ll\n");
    let test = "******************** TEST 'LLVM :: x/a.ll' FAILED ********************\nLLVM ERROR: crossed lanes\n********************\n";
    set_logs(&server, 41, &[("stdio", "s", &output), ("FAIL: LLVM::a.ll", "t", test)]);

    let fetch = format!("{} --logs", server.fetch);
    sandbox
        .ok(&fetch)
        .prints("2 new logs; 0 already gone")
        .warns("2 logs to ask for, in about 6 requests");
    let saved = saved_text(&sandbox);
    assert!(!saved.contains("planted") && saved.len() < 50_000, "{}", saved.len());
    let requests = server.requests();
    let asked = Vec::from_iter(requests.iter().filter(|path| path.contains("/steps")).take(1));
    assert_eq!(asked, ["/api/v2/builds/4/steps"]);
    assert!(requests.iter().any(|path| path.ends_with("offset=49007&limit=1000")), "{requests:?}");

    sandbox.ok("mine archives --strict").prints("logs gave 2 of them");
    let columns = ["source", "status", "pr", "step", "substep", "test", "message"];
    let failures = sandbox.table("buildsift-out/failures");
    assert_eq!(
        failures.iter().map(|row| pick(row, &columns)).collect::<Value>(),
        json!([
            ["build", "turned red", null, "annotate", "stage 1", null, "no lanes"],
            ["build", "turned red", null, "check", null, "LLVM :: x/a.ll", "crossed lanes"],
        ])
    );
    assert_eq!(sandbox.table("buildsift-out/diagnostics")[2]["test"], "LLVM :: x/b.ll");
    assert_eq!(
        pick(&sandbox.stats("--by builder")[0], &["explained_share", "turned_red"]),
        json!([1.0, 2])
    );
}

#[test]
fn a_deleted_log_is_asked_for_once_and_a_fault_loses_only_the_log_in_hand() {
    let results = [0, 2, 0, 2, 0, 2, 2, 2, 0];
    let (sandbox, server) = (Sandbox::new(), MockBuildbot::start(builds(START, &results)));
    set_stdio(&server, 2, "d", "");
    [4, 6, 8].into_iter().for_each(|build| set_stdio(&server, build, "s", ERROR));
    server.fail(|request, _| match request {
        "/api/v2/steps/61/logs" => Some(Answer::File(b"<html>Bad gateway".to_vec())),
        _ => request
            .contains("410/contents?offset=0&limit=1000")
            .then(|| Answer::Drop(vec![b'{'; 40])),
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
}

#[test]
fn logs_name_the_culprits_of_a_fleet_and_change_nothing_about_notified_prs() {
    let (sandbox, world) = Sandbox::with(&synth::Config {
        weeks: 4,
        prs_a_week: 750,
        people: 400,
        ..synth::Config::small(312)
    });
    synth::history::write(&world, 0, &sandbox.path("saved")).unwrap();
    synth::history::write_logs(&world, 0, &sandbox.path("logs")).unwrap();
    sandbox.ok("mine mail saved -o before --strict");
    sandbox.ok("mine mail saved logs -o out --strict");
    for table in ["by_author", "by_target"] {
        assert_eq!(
            sandbox.table(&format!("out/{table}")),
            sandbox.table(&format!("before/{table}"))
        );
    }
    let (logged, reported): (Vec<Value>, Vec<Value>) =
        sandbox.table("out/failures").into_iter().partition(|row| row["source"] == "build");
    let said = |rows: &[Value]| {
        Vec::from_iter(rows.iter().map(|row| pick(row, &["failure_id", "verdict", "evidence"])))
    };
    assert_eq!(said(&reported), said(&sandbox.table("before/failures")));
    let bystanders = |dataset: &str| -> usize {
        let incidents = sandbox.table(&format!("{dataset}/incidents"));
        incidents.iter().map(|row| row["bystanders"].as_array().unwrap().len()).sum()
    };
    assert_eq!(bystanders("out"), bystanders("before"));

    sandbox.ok("mine saved logs -o alone --strict");
    let docs = std::fs::read_to_string(repository("docs/fetch.md")).unwrap();
    let rows = [("with mail", logged), ("with no mail", sandbox.table("alone/failures"))]
        .map(|(name, rows)| format!("| {name} | {} |\n", score(&rows, &world)))
        .concat();
    assert!(docs.contains(&rows), "docs/fetch.md should have:\n{rows}");
}

/// The cells of a row in docs/fetch.md.
fn score(rows: &[Value], world: &synth::World) -> String {
    let with_truth = Vec::from_iter(rows.iter().map(|row| {
        let is_it = |build: &&synth::Build| {
            row["builder"] == build.builder_name() && row["build"] == build.number
        };
        let breakage = world.builds.iter().find(is_it).unwrap().breakage;
        (row, breakage.map(|index| world.breakages[index].culprit))
    }));
    let count = |holds: fn(&Value, Option<i64>) -> bool| {
        with_truth.iter().filter(|(row, culprit)| holds(row, *culprit)).count()
    };
    let broken = count(|_, culprit| culprit.is_some());
    let named = count(|row, _| !row["culprit_pr"].is_null());
    let wrong =
        count(|row, culprit| !row["culprit_pr"].is_null() && row["culprit_pr"].as_i64() != culprit);
    let cleared = count(|row, culprit| row["verdict"] == "unrelated" && culprit.is_none());
    let excused = count(|row, culprit| row["verdict"] == "unrelated" && culprit.is_some());
    format!(
        "{} of {broken} | {wrong} of {named} | {excused} of {broken} | {cleared} of {}",
        named - wrong,
        rows.len() - broken
    )
}
