//! A dataset tells its user to give archives again only if `READER_VERSION` has changed. So what the
//! readers give may not change without it.

use std::fs;

use crate::support::*;

const GOLDEN: &str = "tests/fixtures/readers.txt";
const INPUTS: [&str; 6] = [
    "tests/fixtures/bots",
    "tests/fixtures/mail",
    "tests/fixtures/verdicts",
    "tests/fixtures/history-1-logs",
    "tests/fixtures/datasets",
    "data/real",
];
/// These depend on where the files lie, or on the log rules.
const NOT_READ: [&str; 3] = ["path", "location", "causes"];

#[test]
fn the_readers_give_other_facts_only_under_a_new_version() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("mine ~/{} -o out", INPUTS.join(" ~/"))).exits_with_some_work_done();
    let version = sandbox.manifest("out")["reader_version"].as_str().unwrap().to_owned();
    let mut now = format!("version {version}\n");
    for name in sandbox.files("out/facts").keys() {
        let table = name.trim_end_matches(".parquet");
        let mut rows = sandbox.table(&format!("out/facts/{table}"));
        for row in &mut rows {
            row.as_object_mut().unwrap().retain(|column, _| !NOT_READ.contains(&column.as_str()));
        }
        let mut rows = Vec::from_iter(rows.iter().map(ToString::to_string));
        rows.sort();
        let hash = twox_hash::XxHash3_64::oneshot(rows.concat().as_bytes());
        now += &format!("{table} {} {hash:016x}\n", rows.len());
    }
    let golden = fs::read_to_string(repository(GOLDEN)).unwrap();
    assert!(
        now == golden,
        "Unless only the inputs have changed, raise READER_VERSION in src/facts/mod.rs. Then {GOLDEN} should have:\n{now}"
    );
}
