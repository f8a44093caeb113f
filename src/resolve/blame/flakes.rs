//! Which failed builds were flakes: those between two passes, with no possible fix between.

use foldhash::{HashMap, HashSet};

use super::next_build::length_of_main;
use super::record::Record;
use super::repairs::Fit;
use super::suspects::Suspects;
use crate::model::BuildRow;
use crate::resolve::builds::{History, is_next};

/// The ids and start times of the flakes in the history. For a failure with a verdict or an incident, `settled`
/// already says whether it was a flake, by its id.
pub fn find(
    history: &History,
    settled: &HashMap<&str, bool>,
    record: &Record<'_>,
) -> HashSet<(u32, u32)> {
    let mut flakes = HashSet::default();
    for run in history.builds.chunk_by(is_next) {
        for three in
            Vec::from_iter(run.iter().filter(|build| build.leaves_red().is_some())).windows(3)
        {
            let [before, build, after] = *three else { continue };
            if [before, build, after].map(BuildRow::leaves_red) != [false, true, false].map(Some) {
                continue;
            }
            let known = build.failure_id().and_then(|id| settled.get(id.as_str()));
            if known
                .copied()
                .unwrap_or_else(|| may_be_fixed([before, build, after], record) == Some(false))
            {
                flakes.insert((build.buildid, build.started_at));
            }
        }
    }
    flakes
}

fn may_be_fixed(builds: [&BuildRow; 3], record: &Record<'_>) -> Option<bool> {
    let commits = &record.main.commits;
    let [passed, failed, passed_again] = builds.map(|build| length_of_main(build, commits));
    // A pass with no revision goes by its start, when the failed build's commit may have landed.
    let first = passed?.min(failed?.saturating_sub(usize::from(builds[1].revision().is_some())));
    let ids = Vec::from_iter(commits.gained(first..failed?).iter().map(|commit| commit.id));
    let suspects = Suspects::new(&ids, commits);
    let mut between = commits.gained(failed?..passed_again?).iter();
    Some(between.any(|commit| record.repairs.fit(commit, suspects, None) != Fit::None))
}
