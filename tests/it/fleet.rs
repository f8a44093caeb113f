//! Verdicts and incidents, scored on a simulated fleet.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use synth::containers::write_archive;
use synth::{Config, Mix, World};

use crate::support::*;

fn fleet(seed: u64, mix: Mix) -> Config {
    Config { weeks: 8, prs_a_week: 750, people: 400, mix, ..Config::small(seed) }
}

/// Each measure as a part and its whole.
#[derive(Debug, Default)]
pub struct Score {
    pub judged: (usize, usize),
    pub right: (usize, usize),
    pub excused: (usize, usize),
    in_right_incident: (usize, usize),
    ends_found: (usize, usize),
    noise_in_incidents: (usize, usize),
    right_culprits: (usize, usize),
}

fn count(measure: &mut (usize, usize), holds: bool) {
    *measure = (measure.0 + usize::from(holds), measure.1 + 1);
}

pub fn percent((part, whole): (usize, usize)) -> f64 {
    100.0 * part as f64 / whole as f64
}

fn by(rows: Vec<Value>, key: &str) -> HashMap<String, Value> {
    rows.into_iter().map(|row| (row[key].as_str().unwrap().to_owned(), row)).collect()
}

impl Score {
    /// Adds the dataset in `out`.
    pub fn add(&mut self, sandbox: &Sandbox, world: &World) {
        let failures = by(sandbox.table("out/failures"), "url");
        let incidents = by(sandbox.table("out/incidents"), "incident_id");
        let incident_of =
            |url: &String| failures[url]["incident_id"].as_str().map(|id| &incidents[id]);
        let notified: HashSet<usize> = world
            .failures
            .iter()
            .filter(|failure| failure.caused_by_pr)
            .flat_map(|failure| failure.breakage)
            .collect();
        let mut ended = HashMap::new();
        for failure in &world.failures {
            let (verdict, incident) =
                (&failures[&failure.url]["verdict"], incident_of(&failure.url));
            count(&mut self.judged, verdict != "unknown");
            if verdict != "unknown" {
                count(&mut self.right, (verdict == "related") == failure.caused_by_pr);
            }
            if failure.caused_by_pr {
                count(&mut self.excused, verdict == "unrelated");
            }
            count(&mut self.noise_in_incidents, failure.breakage.is_none() && incident.is_some());
            if let Some(index) = failure.breakage.filter(|index| notified.contains(index)) {
                let breakage = &world.breakages[index];
                let incident = incident.filter(|incident| incident["pr"] == breakage.culprit);
                count(&mut self.in_right_incident, incident.is_some());
                if breakage.end_is_named {
                    *ended.entry(index).or_default() |= incident
                        .is_some_and(|incident| incident["ended_at"] == iso(Some(breakage.end)));
                }
            }
        }
        ended.into_values().for_each(|is_found| count(&mut self.ends_found, is_found));
        for culprit in incidents.values().filter_map(|incident| incident["pr"].as_i64()) {
            count(
                &mut self.right_culprits,
                world.breakages.iter().any(|breakage| breakage.culprit == culprit),
            );
        }
    }
}

#[test]
fn verdicts_and_incidents_meet_their_targets() {
    let mut score = Score::default();
    // No threshold was tuned on these seeds or settings. docs/verdicts.md gives their scores.
    for (seed, mix) in [
        (201, Mix { breakages: 0.045, noise: 1.3, slowness: 1.2, ..Mix::USUAL }),
        (202, Mix { breakages: 0.055, noise: 1.8, slowness: 0.7, lost_mail: 0.04, ..Mix::USUAL }),
        (
            203,
            Mix { breakages: 0.065, noise: 0.8, slowness: 1.7, longest_hours: 48.0, ..Mix::USUAL },
        ),
    ] {
        let (sandbox, world) = Sandbox::with(&fleet(seed, mix));
        sandbox.ok("mine mail -o out --strict");
        score.add(&sandbox, &world);
    }
    println!("{score:?}");
    assert!(
        percent(score.judged) >= 90.0
            && percent(score.right) >= 99.0
            && percent(score.excused) < 1.0,
        "{score:?}"
    );
    assert!(
        percent(score.in_right_incident) >= 93.0 && percent(score.ends_found) >= 85.0,
        "{score:?}"
    );
    assert!(percent(score.noise_in_incidents) < 2.0, "{score:?}");
}

#[test]
fn an_incident_keeps_its_id_when_later_mail_is_added() {
    let (sandbox, mut world) =
        Sandbox::with(&Config { weeks: 5, prs_a_week: 400, ..fleet(9, Mix::USUAL) });
    sandbox.ok("mine mail -o out");
    world.mails.truncate(world.mails.len() * 2 / 3);
    write_archive(&world, &sandbox.path("earlier")).unwrap();
    sandbox.ok("mine earlier -o before");
    let after = by(sandbox.table("out/failures"), "failure_id");
    let mut compared = 0;
    for (id, row) in by(sandbox.table("before/failures"), "failure_id") {
        if row["verdict"] == "related" && after[&id]["verdict"] == "related" {
            assert_eq!(row["incident_id"], after[&id]["incident_id"], "{row}");
            compared += 1;
        }
    }
    assert!(compared > 50);
}
