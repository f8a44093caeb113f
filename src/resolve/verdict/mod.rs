//! "Was it me?": a verdict for each failure, with its evidence. docs/verdicts.md gives the method.

mod breakages;
mod episodes;
mod habits;
mod inquiry;
mod report;
mod sightings;
mod unsigned;

use std::collections::{BTreeMap, HashSet};

use chrono::TimeDelta;

pub use breakages::Breakage;
pub use report::direct;

use super::reverts::Families;
use crate::llvm::BOT_BEGAN;
use crate::model::{Diagnostic, Evidence, Failure, PullRequest, Side, Time, Verdict};

/// How much history it takes for a failure's absence elsewhere to mean something.
const HISTORY: TimeDelta = TimeDelta::days(14);
/// Two weeks have this many working days.
const HISTORY_DAYS: usize = 10;

pub struct Judgement {
    pub breakages: Vec<Breakage>,
    /// The builders that report a breakage on PRs that merged after its culprit.
    pub late_builders: HashSet<String>,
}

/// Fills `verdict` and `evidence`.
pub fn judge(
    failures: &mut [Failure],
    diagnostics: &[Diagnostic],
    pull_requests: &BTreeMap<i64, PullRequest>,
    families: &Families,
) -> Judgement {
    let reports = report::all(failures, pull_requests, families);
    let late = episodes::LateBuilders::learn(&reports);
    let builders: HashSet<&str> = reports.iter().map(report::Report::builder).collect();
    let late_builders =
        builders.into_iter().filter(|builder| late.contains(builder)).map(str::to_owned).collect();
    let (evidence, breakages) =
        inquiry::run(&reports, late, diagnostics, has_history(failures, pull_requests));
    for (failure, evidence) in failures.iter_mut().zip(evidence) {
        failure.verdict = verdict_of(&evidence);
        failure.evidence = evidence;
    }
    Judgement { breakages, late_builders }
}

pub fn verdict_of(evidence: &[Evidence]) -> Verdict {
    let any = |side: Side| evidence.iter().any(|reason| reason.side() == side);
    let related = any(Side::Direct) || (any(Side::Circumstantial) && !any(Side::Doubt));
    match (related, any(Side::Unrelated)) {
        (true, false) => Verdict::Related,
        (false, true) => Verdict::Unrelated,
        _ => Verdict::Unknown,
    }
}

fn holding<const N: usize>(reasons: [(bool, Evidence); N]) -> Vec<Evidence> {
    reasons.into_iter().filter_map(|(holds, reason)| holds.then_some(reason)).collect()
}

/// Whether comments and merges fill two weeks. Other mail on a PR can be months older.
fn has_history(failures: &[Failure], pull_requests: &BTreeMap<i64, PullRequest>) -> bool {
    let reports =
        failures.iter().filter(|failure| failure.pr.is_some()).filter_map(|failure| failure.time);
    let merges = pull_requests
        .values()
        .filter(|row| !row.only_in_history)
        .filter_map(|row| row.merged_at)
        .filter(|time| *time >= BOT_BEGAN);
    let times = reports.chain(merges);
    let days: HashSet<_> = times.clone().map(|time: Time| time.date_naive()).collect();
    days.len() >= HISTORY_DAYS
        && times.clone().max().zip(times.min()).is_some_and(|(last, first)| last - first >= HISTORY)
}

#[cfg(test)]
mod tests;
