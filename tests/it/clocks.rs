//! Numbers that come again, and dates that can't be right.

use serde_json::{Value, json};
use synth::containers::Container;
use synth::{Mail, Time};

use crate::mock_buildbot::START;
use crate::support::*;

const CASES: &str = "~/tests/fixtures/datasets";

fn mined(names: &str, table: &str, columns: &[&str]) -> Value {
    let sandbox = Sandbox::new();
    let paths = Vec::from_iter(names.split(' ').map(|name| format!("{CASES}/{name}")));
    sandbox.ok(&format!("mine {} -o out --strict", paths.join(" ")));
    sandbox.table(&format!("out/{table}")).iter().map(|row| pick(row, columns)).collect()
}

#[test]
fn a_number_that_comes_again_is_another_build() {
    let ids = mined("reused-number.txt", "failures", &["pr", "failure_id"]);
    // The first has the id that the released version gave.
    assert!(
        ids[0] == json!([1, "39f5bd8cdfe186e9"]) && ids[1][0] == 2 && ids[1][1] != ids[0][1],
        "{ids}"
    );
    assert_eq!(
        mined("reused-number.txt", "logs", &["failure_id"]),
        json!([[ids[0][1]], [ids[1][1]]])
    );
    assert_eq!(
        mined("stale-join.txt stale-join.json", "builds", &["failure_id"]),
        json!([[null], [null]])
    );
}

#[test]
fn a_server_is_one_over_http_and_https_and_gives_the_prs_of_one_repository() {
    assert_eq!(
        mined("http-https.json", "by_builder", &["builder", "builds", "turned_red"]),
        json!([["b1", 3, 1]])
    );
    assert_eq!(mined("lnt.json", "pull_requests", &["pr"]), json!([[200_000]]));
    let sandbox = Sandbox::new();
    let page = std::fs::read_to_string(repository("tests/fixtures/datasets/lnt.json")).unwrap();
    sandbox.write(
        "other",
        page.replace("lab.llvm.org", "ci.example").replace("llvm-project", "llvm-lnt"),
    );
    sandbox.ok("mine other -o out");
    assert_eq!(column(&sandbox.table("out/pull_requests"), "pr"), [224, 200_000]);
}

#[test]
fn one_odd_date_moves_no_period() {
    let sandbox = Sandbox::new();
    sandbox.ok("mine ~/data/synthetic -o clean");
    let (digest, coverage) = (sandbox.json("digest clean"), sandbox.table("clean/coverage"));
    let case =
        std::fs::read_to_string(repository("tests/fixtures/datasets/wrong-clock.txt")).unwrap();
    let next_month = Time::from(std::time::SystemTime::now()) + chrono::TimeDelta::days(30);
    for day in [
        "03 Mar 2100".to_owned(),
        "03 Mar 2001".to_owned(),
        next_month.format("%d %b %Y").to_string(),
    ] {
        sandbox.write("odd", case.replace("03 Mar 2100", &day));
        sandbox.ok("mine clean odd -o out --replace").warns("odd: a clock seems wrong");
        assert!(
            sandbox.json("digest out") == digest && sandbox.table("out/coverage") == coverage,
            "{day}"
        );
    }
}

#[test]
fn a_report_with_an_odd_date_stays_without_it() {
    let sandbox = Sandbox::new();
    let odd = Mail { time: "2100-01-01T00:00:00Z".parse().unwrap(), ..report(2, "b", "") };
    sandbox.write("mail", volume(&[report(1, "b", ""), odd]));
    sandbox.run("mine mail -o out --strict").exits(1).warns("1 message lies in the future");
    assert_eq!(
        column(&sandbox.table("out/failures"), "time"),
        [json!("2025-01-01T01:00:00Z"), json!(null)]
    );
}

#[test]
fn stray_mail_from_another_list_makes_no_gaps() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", volume(&Vec::from_iter((1..50).map(|day| report(24 * day, "b", "")))));
    sandbox.write(
        "stray",
        Container::Pipermail
            .write_all(&[report(25, "b", ""), report(1000, "b", "")], "lldb-commits"),
    );
    assert_eq!(sandbox.ok("mine mail stray -o out").err, "");
    let coverage = sandbox.table("out/coverage");
    assert_eq!(coverage.iter().filter(|row| row["list"] == "lldb-commits").count(), 2);
    assert_eq!(column(&coverage, "is_gap"), [false; 10]);
}

#[test]
fn builds_with_odd_dates_are_kept_and_take_no_time() {
    for (odd_start, is_noticed) in [(4_102_444_800, true), (0, true), (1_000_000_000, false)] {
        let build = |id: i64| {
            let start = if id % 2 == 0 { odd_start } else { START } + 600 * id;
            json!([id, 1, id, null, start, start + 60, 2])
        };
        let page = json!({
            "buildsift_history": 1, "server": "https://ci.example", "builders": { "1": "b" },
            "builds": Vec::from_iter((1..=400).map(build)),
        });
        let sandbox = Sandbox::new();
        sandbox.write("saved", page.to_string());
        assert_eq!(sandbox.ok("mine saved").err.contains("200 builds"), is_noticed);
        assert_eq!(sandbox.frame("buildsift-out/builds").height(), 400);
        assert_eq!(sandbox.stats("--by builder")[0]["red_hours"], 0.0);
        assert!(sandbox.frame("buildsift-out/builder_days").height() < 10);
    }
}
