//! Outages, scored on simulated fleets with bad workers and outside causes.

use std::collections::HashMap;

use serde_json::Value;
use synth::{Config, Time, Trouble, World};

use crate::fleet::{FOUND, INNOCENT, Score};
use crate::support::*;

/// No rule is tuned on these. Never change them in a commit that changes the method.
const SEEDS: [u64; 8] = [391, 392, 393, 394, 395, 396, 397, 398];

const BAD: &str = "bad workers' failures marked `bad-worker`";
const BAD_ALONE: &str = "the same, for a builder's only worker that serves no other";
const OUTSIDE: &str = "outside causes' failures marked `outside-cause`";
const EXCUSED: &str = "real breakages' failures marked as either";
const NAMED: &str =
    "bad workers that an outage names, of those that turned a builder red three times";
const NAMED_ALL: &str = "the same, of those that failed any build";
const SOUND: &str = "workers' outages in which the worker was not bad";
const FALSE_FLAKES: &str = "failures called flaky that are real breakages";
const FLAKES_FOUND: &str = "failures of flaky tests that are called flaky";

/// Whether another worker or another builder can be compared with it.
fn has_company(world: &World, worker: usize) -> bool {
    let own = &world.workers[worker].builders;
    own.len() > 1
        || world.workers.iter().filter(|other| other.builders.contains(&own[0])).count() > 1
}

fn add_failures(score: &mut Score, sandbox: &Sandbox, world: &World) {
    let builds = world.builds.iter().map(|build| ((build.builder_name(), build.number), build));
    let builds: HashMap<_, _> = builds.collect();
    for row in sandbox.table("out/failures") {
        let build = builds[&(row["builder"].as_str().unwrap(), row["build"].as_i64().unwrap())];
        let has = |name: &str| row["evidence"].as_array().unwrap().contains(&name.into());
        let is_excused = has("bad-worker") || has("outside-cause");
        assert_eq!(is_excused, !field(&row, "outage_id").is_null(), "{row}");
        if is_excused {
            assert_eq!(
                pick(&row, &["verdict", "flaky", "incident_id"]),
                serde_json::json!(["unrelated", false, null])
            );
        }
        if row["flaky"] == true {
            score.count(FALSE_FLAKES, build.breakage.is_some());
        }
        let is_chance = matches!(build.trouble, None | Some(Trouble::NewFlake));
        if row["kind"] == "test" && build.breakage.is_none() && is_chance {
            score.count(FLAKES_FOUND, row["flaky"] == true);
        }
        match build.trouble {
            Some(Trouble::BadWorker(_)) if has_company(world, build.worker) => {
                score.count(BAD, has("bad-worker"))
            }
            Some(Trouble::BadWorker(_)) => score.count(BAD_ALONE, has("bad-worker")),
            Some(Trouble::Outside) => score.count(OUTSIDE, has("outside-cause")),
            _ if build.breakage.is_some() => score.count(EXCUSED, is_excused),
            _ => {}
        }
    }
}

fn add_workers(score: &mut Score, sandbox: &Sandbox, world: &World) {
    let mut outages = sandbox.table("out/outages");
    outages.retain(|row| row["scope"] == "worker");
    let covers = |row: &Value, spell: usize| {
        let [first, last] = ["first_seen", "last_seen"]
            .map(|name| row[name].as_str().unwrap().parse::<Time>().unwrap());
        let mut failed =
            world.builds.iter().filter(|build| build.trouble == Some(Trouble::BadWorker(spell)));
        row["worker"] == world.workers[world.bad_spells[spell].worker].name
            && failed.any(|build| (first..=last).contains(&build.finished))
    };
    for row in &outages {
        score.count(SOUND, !(0..world.bad_spells.len()).any(|spell| covers(row, spell)));
    }
    for (index, spell) in world.bad_spells.iter().enumerate() {
        let failed =
            world.builds.iter().filter(|build| build.trouble == Some(Trouble::BadWorker(index)));
        let is_named = outages.iter().any(|row| covers(row, index));
        if failed.clone().count() > 0 && has_company(world, spell.worker) {
            score.count(NAMED_ALL, is_named);
            if failed.filter(|build| build.follows_green).count() >= 3 {
                score.count(NAMED, is_named);
            }
        }
    }
}

#[test]
#[ignore = "it mines eight fleets three times each"]
fn the_published_outage_scores_are_what_the_method_gets() {
    let mut scores = <[Score; 3]>::default();
    for seed in SEEDS {
        let (sandbox, world) = Sandbox::with(&Config::varied(seed));
        synth::history::write(&world, 0, &sandbox.path("saved")).unwrap();
        synth::history::write_logs(&world, 0, 0, &sandbox.path("logs")).unwrap();
        for (score, inputs) in scores.iter_mut().zip(["mail", "out saved", "out logs"]) {
            sandbox.ok(&format!("mine {inputs} -o out --strict"));
            score.add(&sandbox, &world);
            add_failures(score, &sandbox, &world);
            add_workers(score, &sandbox, &world);
        }
    }
    let table = Score::table(
        &scores,
        &[INNOCENT, FOUND, BAD, BAD_ALONE, OUTSIDE, EXCUSED, NAMED, NAMED_ALL, SOUND],
    );
    let docs = std::fs::read_to_string(repository("docs/outages.md")).unwrap();
    assert!(docs.contains(&table), "docs/outages.md should have:\n{table}");
    let table = Score::table(&scores, &[FALSE_FLAKES, FLAKES_FOUND]);
    let docs = std::fs::read_to_string(repository("docs/verdicts.md")).unwrap();
    assert!(docs.contains(&table), "docs/verdicts.md should have:\n{table}");
    assert!(scores.iter().all(|score| score.percent(FALSE_FLAKES) <= 0.5), "{table}");
}
