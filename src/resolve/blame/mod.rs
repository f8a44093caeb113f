//! "Was it me?": a judgement of each failed build, and the incidents that those add up to.
//!
//! Each failed build becomes a `case` with its suspects. Cases that share a failure and a suspect
//! form `groups`, and the groups of one failure form `episodes`. `outages` takes the cases that no
//! commit caused. `examine` gives each case its `signs`, and the one table in `rules` turns those into a judgement.

mod breakages;
mod case;
mod corrected;
mod decisions;
mod episodes;
mod examine;
mod flakes;
mod groups;
mod incidents;
mod likeness;
mod named;
mod next_build;
mod outages;
mod record;
mod recurrence;
mod red_runs;
mod repairs;
mod rules;
mod signs;
mod suspects;
mod symptom;

use foldhash::{HashMap, HashSet};

use breakages::Breakage;
pub use corrected::Corrected;
use episodes::Episode;
pub use examine::FRESH;
pub use incidents::Incident;
pub use outages::Outage;
pub use record::ANSWER_WITHIN;
use record::Record;
pub use rules::{Class, Judgement};
pub use suspects::Suspects;

use super::builds::{FailedBuild, History, Spellings};
use super::repository::{Commit, CommitId, Main};
use crate::diagnose::Rules;
use crate::model::{BuildRow, Ending, Time};

/// What every case is judged against.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub main: &'a Main,
    pub corrected: &'a Corrected<'a>,
    pub spellings: &'a Spellings<'a>,
    pub rules: &'a Rules,
    /// Where the data ends.
    pub now: Option<Time>,
}

/// `judgements` and `since_pass` have an item for each failed build.
pub struct Blame<'a> {
    pub judgements: Vec<Judgement>,
    pub since_pass: Vec<Option<Suspects<'a>>>,
    pub incidents: Vec<Incident<'a>>,
    pub outages: Vec<Outage<'a>>,
    /// The first fix of each commit that has one.
    pub fixes: HashMap<CommitId, &'a Commit>,
    flakes: HashSet<(u32, u32)>,
}

/// `failed` are in time order.
pub fn judge<'a>(
    failed: &[&'a FailedBuild],
    history: Option<&'a History>,
    setting: Setting<'a>,
) -> Blame<'a> {
    let cases = case::all(failed, &setting.main.commits, history, setting.rules);
    let record = Record::of(cases, setting.main, setting.corrected, setting.spellings, setting.now);
    let likenesses = likeness::of_each(&record.cases);
    let (mut episodes, builders) = episodes::find(&record, &likenesses);
    let runs = history.map(red_runs::all).unwrap_or_default();
    let outages = outages::find(&outages::Known {
        record: &record,
        episodes: &episodes,
        likenesses: &likenesses,
        builders: &builders,
        history,
        runs: &runs,
    });
    let is_in_outage = |case: &case::Case<'_>| outages.scopes[case.position].is_some();
    for group in episodes.iter_mut().flat_map(|episode| &mut episode.groups) {
        if group.cases.iter().any(|case| is_in_outage(case)) {
            group.count_builders(|case| !is_in_outage(case));
        }
        // Builders that agree on a flaky test count as one.
        if outages.flaking.contains(&group.first().position) {
            group.independent.truncate(1);
        }
    }
    let examined = examine::examine(&episodes, &record, &builders.late, &outages);
    let mut judgements = Vec::from_iter(
        examined.signs.iter().map(|signs| signs.as_ref().map(rules::judge).unwrap_or_default()),
    );
    episodes.iter().for_each(|episode| apply_decisions(episode, &record, &mut judgements));

    let breakage = |(episode, earlier)| Breakage::of(episode, earlier, &judgements, is_in_outage);
    let breakages = episodes.iter().zip(examined.earlier_culprits).filter_map(breakage).collect();
    let incidents =
        incidents::Finder { record: &record, judgements: &judgements, late: &builders.late }
            .incidents(breakages);
    let settled = settled_flakes(failed, &judgements, &incidents);
    Blame {
        since_pass: record.cases.iter().map(|case| case.since_pass).collect(),
        fixes: first_fixes(&record, &incidents),
        flakes: flakes::find(&runs, &settled, &record),
        outages: outages.all,
        judgements,
        incidents,
    }
}

/// A decision holds for its whole group. If it names a culprit, it holds for the whole episode.
fn apply_decisions(episode: &Episode<'_, '_>, record: &Record<'_>, judgements: &mut [Judgement]) {
    for group in &episode.groups {
        for case in &group.cases {
            let own = record.decisions[case.position].filter(|decision| decision.is_correction());
            let shared =
                group.decision.or(episode.decision).map(|decision| decision.on(case.suspects));
            if let Some(decision) = own.or(shared) {
                judgements[case.position].overrule(decision, own.is_some());
            }
        }
    }
}

/// Whether each failure was a flake, by its id, where its judgement or an incident tells.
fn settled_flakes<'a>(
    failed: &[&'a FailedBuild],
    judgements: &[Judgement],
    incidents: &[Incident<'_>],
) -> HashMap<&'a str, bool> {
    let judged = failed.iter().zip(judgements);
    let by_verdict =
        judged.filter_map(|(build, judgement)| Some((build.id.as_str(), judgement.is_chance()?)));
    let in_incidents = incidents.iter().flat_map(|incident| &incident.cases);
    by_verdict.chain(in_incidents.map(|position| (failed[*position].id.as_str(), false))).collect()
}

/// A fix that claims no repair, or names only a build, is known to be one through the incident that
/// it ends.
fn first_fixes<'a>(
    record: &Record<'a>,
    incidents: &[Incident<'a>],
) -> HashMap<CommitId, &'a Commit> {
    let claimed = record.repairs.all().filter(|(_, repair)| repair.is_claimed);
    let claimed = claimed.map(|(fixed, repair)| (fixed, (repair.by, repair.commit)));
    let ending = incidents.iter().filter_map(|incident| Some((incident.culprit?.0, incident.end?)));
    let mut fixes: HashMap<CommitId, &Commit> = HashMap::default();
    for (fixed, (_, fix)) in claimed.chain(ending).filter(|(_, (by, _))| *by == Ending::Fix) {
        let first = fixes.entry(fixed.id).or_insert(fix);
        if fix.id < first.id {
            *first = fix;
        }
    }
    fixes
}

impl Blame<'_> {
    pub fn is_flake(&self, build: &BuildRow) -> bool {
        self.flakes.contains(&(build.buildid, build.started_at))
    }
}
