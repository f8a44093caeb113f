//! Which failed builds were flakes: those between two passes, with no possible fix between.

use foldhash::{HashMap, HashSet};

use super::record::Record;
use super::red_runs::RedRun;

/// The ids and start times of the flakes in the history. For some failures, `settled` already says
/// whether it was a flake, by its id.
pub fn find(
    runs: &[RedRun<'_>],
    settled: &HashMap<&str, bool>,
    record: &Record<'_>,
) -> HashSet<(u32, u32)> {
    let is_flake = |run: &&RedRun<'_>| {
        let known = run.first().failure_id().and_then(|id| settled.get(id.as_str()));
        known.copied().unwrap_or_else(|| run.may_be_fixed(None, record) == Some(false))
    };
    let between_passes = runs.iter().filter(|run| run.failed.len() == 1 && run.after.is_some());
    between_passes
        .filter(is_flake)
        .map(|run| (run.first().buildid, run.first().started_at))
        .collect()
}
