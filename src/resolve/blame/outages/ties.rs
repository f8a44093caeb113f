//! What ties a case to a commit, or to other machines. No outage takes a case that a commit explains.

use foldhash::HashSet;
use rayon::prelude::*;

use crate::model::Verdict;
use crate::resolve::blame::case::Case;
use crate::resolve::blame::episodes::{Episode, Punctuality};
use crate::resolve::blame::groups::Group;
use crate::resolve::blame::record::Record;

#[derive(Default, Clone, Copy)]
pub struct Ties {
    pub to_a_commit: bool,
    /// Another worker failed in the same way.
    pub to_other_workers: bool,
    /// The position of its episode.
    pub episode: usize,
}

/// An item for each case.
pub fn of_each(
    episodes: &[Episode<'_, '_>],
    record: &Record<'_>,
    builders: &Punctuality<'_>,
) -> Vec<Ties> {
    let is_tied: Vec<bool> =
        episodes.par_iter().map(|episode| began_with_a_commit(episode, record, builders)).collect();
    let mut all = vec![Ties::default(); record.cases.len()];
    for (position, episode) in episodes.iter().enumerate() {
        let cases = episode.groups.iter().flat_map(|group| &group.cases);
        let workers = HashSet::from_iter(cases.map(|case| case.worker())).len();
        // Two workers can time out on one commit by chance, above all if one of them is bad.
        let is_specific = episode.first().first().symptom.signature().is_some();
        let to_other_workers = workers > if is_specific { 1 } else { 2 };
        for group in &episode.groups {
            let to_a_commit = is_tied[position] || points_to_a_suspect(group);
            for case in &group.cases {
                all[case.position] = Ties { to_a_commit, to_other_workers, episode: position };
            }
        }
    }
    all
}

fn began_with_a_commit(
    episode: &Episode<'_, '_>,
    record: &Record<'_>,
    builders: &Punctuality<'_>,
) -> bool {
    let first = episode.first();
    episode.decision.is_some()
        || points_to_a_suspect(first)
        || lasted_until_its_repair(first, record, builders)
        || first.time.is_some_and(|time| record.earlier_culprit(first.first(), time).is_some())
}

fn points_to_a_suspect(group: &Group<'_, '_>) -> bool {
    let is_led_to = |case: &&Case<'_>| group.suspects.iter().any(|commit| case.leads_to(commit));
    group.is_direct
        || group.cases.iter().any(|case| case.is_bisected() && case.any_fault().is_none())
        || group.response.is_some_and(|response| response.names_failure)
        || group.decision.is_some_and(|own| own.finds_breakage() || own.verdict == Verdict::Unknown)
        || group.cases.iter().any(is_led_to)
}

/// A repair that came after the builders had passed again was made for something else.
fn lasted_until_its_repair(
    group: &Group<'_, '_>,
    record: &Record<'_>,
    builders: &Punctuality<'_>,
) -> bool {
    let Some(response) = group.response else { return false };
    let passed_before = |case: &&Case<'_>| {
        let pass = record.recoveries[case.position].pass.and_then(|build| build.started_at());
        !builders.late.contains(case.builder())
            && pass.or(case.red_again_at).is_some_and(|time| Some(time) < response.time)
    };
    !group.cases.iter().all(passed_before)
}
