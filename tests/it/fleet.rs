//! Verdicts and incidents, scored on a simulated fleet.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;
use synth::containers::write_archive;
use synth::{Config, Mix, World};

use crate::support::*;

pub const TROUBLED: Mix = Mix { troubles: 1.0, ..Mix::USUAL };

/// These were chosen before the method, and no rule is tuned on them. Never change them in a commit
/// that changes the method.
const SCORED: [(u64, Mix); 3] = [
    (301, Mix { breakages: 0.045, noise: 1.3, slowness: 1.2, ..TROUBLED }),
    (302, Mix { breakages: 0.055, noise: 1.8, slowness: 0.7, lost_mail: 0.04, ..TROUBLED }),
    (303, Mix { noise: 0.8, slowness: 1.7, longest_hours: 48.0, troubles: 1.5, ..TROUBLED }),
];

fn fleet(seed: u64, mix: Mix) -> Config {
    Config { weeks: 8, prs_a_week: 750, people: 400, mix, ..Config::small(seed) }
}

pub const INNOCENT: &str = "blamed PRs that are innocent";
pub const FOUND: &str = "notified culprits that are named";
pub const JUDGED: &str = "failures with a verdict";
pub const RIGHT: &str = "verdicts that are right";
pub const EXCUSED: &str = "a culprit's own failures called `unrelated`";
const RIGHT_CULPRIT: &str = "incidents' culprits that caused one of their failures";
const GATHERED: &str = "failures in their notified culprit's incident";
const NOISE: &str = "failures in incidents that no PR caused";
const ENDS: &str = "ends found, where a commit refers to a notified culprit";

/// Each measure as a part and its whole.
#[derive(Debug, Default)]
pub struct Score(BTreeMap<&'static str, (usize, usize)>);

fn by(rows: Vec<Value>, key: &str) -> HashMap<String, Value> {
    rows.into_iter().map(|row| (row[key].as_str().unwrap().to_owned(), row)).collect()
}

impl Score {
    pub fn percent(&self, measure: &str) -> f64 {
        let (part, whole) = self.0[measure];
        100.0 * part as f64 / whole as f64
    }

    /// The rows of a table in docs/verdicts.md, with a column for each score.
    pub fn table(scores: &[Score], measures: &[&str]) -> String {
        let row = |measure: &&str| {
            let cell =
                |score: &Score| format!("{:.1}% of {}", score.percent(measure), score.0[measure].1);
            format!("| {measure} | {} |\n", Vec::from_iter(scores.iter().map(cell)).join(" | "))
        };
        measures.iter().map(row).collect()
    }

    pub fn count(&mut self, measure: &'static str, holds: bool) {
        let (part, whole) = self.0.entry(measure).or_default();
        *part += usize::from(holds);
        *whole += 1;
    }

    /// Adds the dataset in `out`, which may hold only some of the world's failures.
    pub fn add(&mut self, sandbox: &Sandbox, world: &World) {
        let rows = by(sandbox.table("out/failures"), "url");
        let incidents = by(sandbox.table("out/incidents"), "incident_id");
        let failures: Vec<&synth::Failure> =
            world.failures.iter().filter(|failure| rows.contains_key(&failure.url)).collect();
        let notified: HashSet<usize> = (failures.iter())
            .filter(|failure| failure.caused_by_pr)
            .flat_map(|failure| failure.breakage)
            .collect();
        let mut blamed: HashSet<i64> =
            incidents.values().flat_map(|row| row["pr"].as_i64()).collect();
        let mut named = HashMap::new();
        for failure in failures {
            let row = &rows[&failure.url];
            let verdict = &row["verdict"];
            blamed.extend(failure.pr.filter(|_| verdict == "related"));
            self.count(JUDGED, verdict != "unknown");
            if verdict != "unknown" {
                self.count(RIGHT, (verdict == "related") == failure.caused_by_pr);
            }
            if failure.caused_by_pr {
                self.count(EXCUSED, verdict == "unrelated");
            }
            let incident = row["incident_id"].as_str().map(|id| &incidents[id]);
            if incident.is_some() {
                self.count(NOISE, failure.breakage.is_none());
            }
            let Some(index) = failure.breakage else { continue };
            let incident = incident.filter(|row| row["pr"] == world.breakages[index].culprit);
            named.extend(incident.map(|incident| (index, incident)));
            if notified.contains(&index) {
                self.count(GATHERED, incident.is_some());
            }
        }
        for pr in blamed {
            self.count(INNOCENT, world.breakages.iter().all(|breakage| breakage.culprit != pr));
        }
        for incident in
            incidents.values().filter(|row| !field(row, "pr").is_null() && row["failures"] != 0)
        {
            self.count(RIGHT_CULPRIT, named.values().any(|right| *right == incident));
        }
        for index in notified {
            let (breakage, incident) = (&world.breakages[index], named.get(&index));
            self.count(FOUND, incident.is_some());
            if breakage.end_is_named {
                self.count(
                    ENDS,
                    incident.is_some_and(|row| row["ended_at"] == iso(Some(breakage.end))),
                );
            }
        }
    }
}

/// With all the lists, with llvm-commits alone, and with all the lists and build history.
fn scores(runs: &[(u64, Mix)]) -> [Score; 3] {
    let mut scores = <[Score; 3]>::default();
    for (seed, mix) in runs {
        let (sandbox, world) = Sandbox::with(&fleet(*seed, *mix));
        synth::history::write(&world, 0, &sandbox.path("saved")).unwrap();
        for (score, inputs) in scores.iter_mut().zip(["mail", "mail/llvm-commits", "mail saved"]) {
            sandbox.ok(&format!("mine {inputs} -o out --strict --replace"));
            score.add(&sandbox, &world);
        }
    }
    scores
}

#[test]
#[ignore = "it scores several fleets"]
fn the_published_scores_are_what_the_method_gets() {
    let scores = scores(&SCORED);
    let read = |page: &str| std::fs::read_to_string(repository(page)).unwrap();
    let table = Score::table(
        &scores,
        &[INNOCENT, FOUND, JUDGED, RIGHT, EXCUSED, RIGHT_CULPRIT, GATHERED, NOISE, ENDS],
    );
    assert!(read("docs/verdicts.md").contains(&table), "docs/verdicts.md should have:\n{table}");
    let [innocent, found, judged] =
        [INNOCENT, FOUND, JUDGED].map(|measure| scores[0].percent(measure));
    let headline = format!(
        "{innocent:.1}% of the PRs that it blames are innocent. It names {found:.0}% of the culprits that were notified, and gives a verdict on {judged:.0}% of failures."
    );
    let readme = Vec::from_iter(read("README.md").split_whitespace()).join(" ");
    assert!(readme.contains(&headline), "the README should say: {headline}");
    for score in &scores {
        assert!(score.percent(INNOCENT) <= 1.0 && score.percent(FOUND) >= 85.0, "{score:?}");
    }
}

#[test]
fn an_incident_keeps_its_id_when_later_mail_is_added() {
    let (sandbox, mut world) =
        Sandbox::with(&Config { weeks: 5, prs_a_week: 400, ..fleet(9, TROUBLED) });
    sandbox.ok("mine mail -o out");
    let after = by(sandbox.table("out/failures"), "failure_id");
    let mut compared = 0;
    // Each cut falls between two reports of one breakage, where its id is most at risk.
    let mut seen = HashSet::new();
    let seconds = world
        .failures
        .iter()
        .filter(|failure| failure.breakage.is_some_and(|index| !seen.insert(index)));
    let cuts = Vec::from_iter(seconds.map(|failure| failure.time).step_by(60));
    for (number, cut) in cuts.into_iter().enumerate().rev() {
        world.mails.retain(|mail| mail.time < cut);
        write_archive(&world, &sandbox.path(&format!("cut-{number}"))).unwrap();
        sandbox.ok(&format!("mine cut-{number} -o before --replace"));
        // Where two incidents turn out to be one, the id of one of them stays.
        let mut earlier_ids: HashMap<&str, Vec<Value>> = HashMap::new();
        for (id, row) in by(sandbox.table("before/failures"), "failure_id") {
            if let Some(now) =
                after[&id]["incident_id"].as_str().filter(|_| !field(&row, "incident_id").is_null())
            {
                earlier_ids.entry(now).or_default().push(row["incident_id"].clone());
            }
        }
        for (now, earlier) in earlier_ids {
            assert!(earlier.contains(&now.into()), "{earlier:?} became {now} after {cut}");
            compared += 1;
        }
    }
    assert!(compared > 250, "{compared}");
}
