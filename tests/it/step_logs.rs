//! What `mine` makes of a fleet's saved logs, where a tenth of the changes are pushed with no PR.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use synth::{Config, Mix, World};

use crate::fleet::{self, Score, TROUBLED};
use crate::support::*;

/// No rule is tuned on these. Never change them in a commit that changes the method.
const SCORED: [(u64, Mix); 3] = [
    (371, Mix { pushes: 0.1, ..Mix::USUAL }),
    (372, Mix { pushes: 0.1, noise: 1.5, slowness: 0.8, lost_mail: 0.04, ..TROUBLED }),
    (373, Mix { pushes: 0.1, breakages: 0.04, slowness: 1.6, longest_hours: 48.0, ..TROUBLED }),
];

const PUSHES: &str = "breakages by direct pushes that name their commit";
const INNOCENT: &str = "commits that incidents name and that are innocent";
const RIGHT: &str = "broken builds known only from logs that name the right commit";
const WRONG: &str = "builds known only from logs whose culprit is wrong";
const EXCUSED: &str = "such builds that a suspect broke, and that are called `unrelated`";
const CLEARED: &str = "such builds that no commit broke, and that are called `unrelated`";

fn fleet(seed: u64, mix: Mix, weeks: u32) -> (Sandbox, World) {
    let config = Config { weeks, prs_a_week: 750, people: 400, mix, ..Config::small(seed) };
    let (sandbox, world) = Sandbox::with(&config);
    synth::history::write(&world, 0, &sandbox.path("saved")).unwrap();
    synth::history::write_logs(&world, 0, 0, &sandbox.path("logs")).unwrap();
    (sandbox, world)
}

fn add(score: &mut Score, sandbox: &Sandbox, world: &World) {
    let builds = world.builds.iter().map(|build| ((build.builder_name(), build.number), build));
    let builds: HashMap<_, _> = builds.collect();
    let mut seen = HashSet::new();
    for row in sandbox.table("out/failures") {
        let build = builds[&(row["builder"].as_str().unwrap(), row["build"].as_i64().unwrap())];
        let culprit = build.breakage.map(|index| world.breakages[index].commit.as_str());
        seen.extend(build.breakage);
        if row["source"] != "build" {
            continue;
        }
        let (named, is_cleared) = (row["culprit_commit"].as_str(), row["verdict"] == "unrelated");
        if named.is_some() {
            score.count(WRONG, named != culprit);
        }
        let Some(culprit) = culprit else {
            score.count(CLEARED, is_cleared);
            continue;
        };
        score.count(RIGHT, named == Some(culprit));
        if row["suspects"].as_array().is_some_and(|all| all.contains(&culprit.into())) {
            score.count(EXCUSED, is_cleared);
        }
    }
    let named = column(&sandbox.table("out/incidents"), "commit");
    let named: HashSet<&str> = named.iter().filter_map(Value::as_str).collect();
    for commit in &named {
        score.count(INNOCENT, world.breakages.iter().all(|breakage| breakage.commit != *commit));
    }
    for breakage in seen.into_iter().map(|index| &world.breakages[index]) {
        if world.commits.iter().any(|own| own.hash == breakage.commit && own.pr.is_none()) {
            score.count(PUSHES, named.contains(breakage.commit.as_str()));
        }
    }
}

#[test]
#[ignore = "it scores a fleet with its logs"]
fn logs_name_the_culprits_of_a_fleet() {
    let mut scores = <[Score; 2]>::default();
    for (seed, mix) in SCORED {
        let (sandbox, world) = fleet(seed, mix, 4);
        for (score, inputs) in scores.iter_mut().zip(["mail saved logs", "saved logs"]) {
            sandbox.ok(&format!("mine {inputs} -o out --strict --replace"));
            add(score, &sandbox, &world);
        }
    }
    let table = Score::table(&scores, &[PUSHES, INNOCENT, RIGHT, WRONG, EXCUSED, CLEARED]);
    let docs = std::fs::read_to_string(repository("docs/verdicts.md")).unwrap();
    assert!(docs.contains(&table), "docs/verdicts.md should have:\n{table}");
}

#[test]
fn logs_sharpen_the_verdicts_on_reports_and_keep_their_incidents_ids() {
    let (sandbox, world) = fleet(374, SCORED[1].1, 3);
    let [before, after] = ["mail saved", "mail saved logs"].map(|inputs| {
        sandbox.ok(&format!("mine {inputs} -o out --strict --replace"));
        let mut score = Score::default();
        score.add(&sandbox, &world);
        let mut reported = sandbox.table("out/failures");
        reported.retain(|row| row["source"] != "build");
        (score, reported)
    });
    let ((before, earlier), (after, later)) = (before, after);
    assert!(after.percent(fleet::RIGHT) >= 99.0, "{after:?}");
    for measure in [fleet::FOUND, fleet::JUDGED] {
        assert!(after.percent(measure) >= before.percent(measure), "{before:?}\n{after:?}");
    }
    for name in ["failure_id", "mail_verdict"] {
        assert_eq!(column(&earlier, name), column(&later, name));
    }
    let ids = column(&earlier, "incident_id").into_iter().zip(column(&later, "incident_id"));
    let ids = Vec::from_iter(ids.filter(|(earlier, _)| !earlier.is_null()));
    let kept = ids.iter().filter(|(earlier, later)| earlier == later).count();
    assert!(kept * 10 > ids.len() * 9, "{kept} of {}", ids.len());
}
