//! `fetch --builds` against a server that fails, answers short, or starts its life again.

use serde_json::{Value, json};

use crate::mock_buildbot::*;
use crate::site::Answer;
use crate::support::*;

fn mined(sandbox: &Sandbox, columns: &[&str]) -> Value {
    sandbox.ok("mine archives --strict");
    sandbox.table("buildsift-out/builds").iter().map(|row| pick(row, columns)).collect()
}

#[test]
fn a_fault_is_named_loses_nothing_and_the_next_run_carries_on() {
    let rows = |rows: Value| Answer::File(json!({ "builds": rows }).to_string().into());
    let faults = [
        (Answer::Unsized("200 OK", b"{\"builds\": [{\"bui".to_vec()), "cut short"),
        (Answer::Drop(b"{\"builds\": []}".to_vec()), "broke off"),
        (Answer::File(b"<html>Maintenance</html>".to_vec()), "HTML page"),
        (Answer::Status("502 Bad Gateway"), "502"),
        (rows(json!([{ "buildid": "x" }])), "not in Buildbot's form"),
        (rows(json!([build(1, START, 0)])), "ignores the filter"),
        (rows(json!([])), "leaves out builds"),
    ];
    each_at_once(faults, |(fault, words)| {
        let (sandbox, server) = (Sandbox::new(), MockBuildbot::start(builds(START, &[0; 4])));
        server.fail(move |request, rows| {
            rows.truncate(2);
            request.contains("buildid__gt=2&").then(|| fault.clone())
        });
        sandbox
            .run(&format!("{} --retries 0", server.fetch))
            .exits(1)
            .warns(words)
            .prints("2 new builds");
        server.mend();
        sandbox.ok(&server.fetch).prints("2 new builds");
        assert_eq!(mined(&sandbox, &["build"]), json!([[1], [2], [3], [4]]));
    });
}

#[test]
fn requests_are_polite_and_every_page_has_an_upper_id() {
    let (server, mut is_first) = (MockBuildbot::start(builds(START, &[0, 0])), true);
    server.fail(move |_, _| {
        std::mem::take(&mut is_first).then_some(Answer::Status("429 Slow\r\nRetry-After: 2"))
    });
    let sandbox = Sandbox::new();
    finish(sandbox.command(&server.fetch).env_remove("BUILDSIFT_TEST_HASTE"))
        .exits(0)
        .prints("2 new builds")
        .warns("oldest build is from 2025-01-01 00:59");
    let requests = server.site.requests.lock().unwrap();
    assert!((requests[1].0 - requests[0].0).as_secs() >= 2);
    assert!(requests.windows(2).all(|pair| (pair[1].0 - pair[0].0).as_millis() >= 250));
    assert!(
        requests
            .iter()
            .all(|(.., head)| head.contains("buildsift/") && head.contains("application/json"))
    );
    let pages = Vec::from_iter(requests.iter().filter(|(_, path, _)| path.contains("__gt=")));
    assert!(pages.len() == 3 && pages.iter().all(|(_, path, _)| path.contains("__le=")));
    assert_eq!(server.site.most_busy.load(std::sync::atomic::Ordering::SeqCst), 1);
}

#[test]
fn short_answers_lose_no_name_revision_or_change() {
    type Fault = fn(&str, &mut Vec<Value>) -> Option<Answer>;
    let faults: [Fault; 3] = [
        |_, rows| {
            rows.truncate(2);
            None
        },
        |_, rows| (rows.len() > 2).then(|| Answer::Unsized("200 OK", b"{\"cut".to_vec())),
        |request, rows| {
            if request.contains("&buildid=") {
                rows.clear();
            }
            None
        },
    ];
    each_at_once(faults, |fault| {
        let mut all = builds(START, &[0, 2, 2, 2]);
        all[0]["builderid"] = json!(11);
        let (sandbox, server) = (Sandbox::new(), MockBuildbot::start(all));
        let builders = [1, 2, 11].map(|id| json!({ "builderid": id, "name": format!("b{id}") }));
        server.set("builders", builders.into());
        let change = |id: i64| json!({ "changeid": id, "revision": format!("{id:040}"), "when_timestamp": START + id });
        server.set("changes", (1..=3).map(change).collect());
        server.fail(fault);
        sandbox
            .ok(&format!("{} --retries 0", server.fetch))
            .prints("4 new builds and 3 new changes");
        let revised = |id: i64| json!(["b1", format!("{id:040}")]);
        assert_eq!(
            mined(&sandbox, &["builder", "revision"]),
            json!([revised(2), revised(3), revised(4), ["b11", null]])
        );
    });
}

#[test]
fn what_an_earlier_release_saved_in_part_is_asked_for_once_more() {
    let (sandbox, server) = (Sandbox::new(), MockBuildbot::start(builds(START, &[0, 2, 0])));
    let saved = Vec::from_iter([0, 2, 0].into_iter().zip(1..).map(|(result, id)| {
        json!([id, 1, id, 1, START + 3600 * id - 60, START + 3600 * id, result])
    }));
    let page = json!({
        "buildsift_history": 1, "server": server.address, "ids": [1, 3], "builders": { "1": "builder 1" }, "builds": saved,
    });
    let folder = server.address.replace("http://", "").replace(':', "_");
    sandbox
        .write(&format!("archives/buildbot/{folder}/builds-0000000001.json.gz"), page.to_string());
    sandbox.ok(&server.fetch).prints("0 new builds");
    let rows = mined(&sandbox, &["builder", "revision"]);
    assert_eq!(rows, json!([1, 2, 3].map(|id| json!(["b", format!("{id:040}")]))));
    server.requests();
    sandbox.ok(&server.fetch);
    assert!(!server.requests().concat().contains("property="));
}

#[test]
fn both_lives_of_a_server_are_kept_however_many_builds_the_new_one_has() {
    each_at_once([&[2_u8][..], &[2, 2, 0], &[2, 2, 2, 0]], |later| {
        let (sandbox, server) = (Sandbox::new(), MockBuildbot::start(builds(START, &[0, 0, 0])));
        sandbox.ok(&server.fetch);
        server.set("builds", Vec::new());
        sandbox.ok(&server.fetch).warns("has no builds now");
        server.set("builds", builds(START + 86_400, later));
        sandbox.ok(&server.fetch).warns("database was reset");
        assert_eq!(sandbox.ok(&server.fetch).prints("0 new builds").err, "");
        let numbers = (1..=3).chain(1..=later.len()).map(|number| json!([number]));
        assert_eq!(mined(&sandbox, &["build"]), numbers.collect::<Value>());
        let failed = later.iter().filter(|result| **result == 2).count();
        assert_eq!(
            pick(&sandbox.stats("--by builder")[0], &["failed_builds", "turned_red"]),
            json!([failed, 0])
        );
    });
}

#[test]
fn a_running_build_that_vanishes_is_given_up_and_its_id_may_return() {
    let mut all = builds(START, &[0, 0]);
    all[1]["complete_at"] = Value::Null;
    let (sandbox, server) = (Sandbox::new(), MockBuildbot::start(all));
    sandbox.ok(&server.fetch).prints("1 still running");
    server.set("builds", builds(START, &[0]));
    sandbox.ok(&server.fetch).prints("0 still running").warns("no longer has 1 build");
    server.requests();
    server.set("builds", builds(START, &[0, 2]));
    sandbox.ok(&server.fetch).prints("1 new build and 0 new changes; 0 still running");
    assert_eq!(mined(&sandbox, &["result"]), json!([["success"], ["failure"]]));
}
