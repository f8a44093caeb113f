//! What `mine` makes of a fleet's saved logs.

use serde_json::Value;

use crate::support::*;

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
