//! "Was it me?": a verdict for each failure, with its evidence. docs/verdicts.md gives the method.

mod sightings;

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::TimeDelta;

use super::reverts::Families;
use crate::llvm::BOT_BEGAN;
use crate::model::{Evidence, Failure, Kind, Named, Position, PullRequest, Side, Verdict};
use sightings::{Sighting, Sightings};

/// How much history it takes for a failure's absence elsewhere to mean something.
const HISTORY: TimeDelta = TimeDelta::days(14);

pub fn judge(
    failures: &mut [Failure],
    pull_requests: &BTreeMap<i64, PullRequest>,
    families: &Families,
) {
    let evidence = gather(failures, pull_requests, families);
    for (failure, evidence) in failures.iter_mut().zip(evidence) {
        let any = |side: Side| evidence.iter().any(|reason| reason.side() == side);
        let related = any(Side::Direct) || (any(Side::Circumstantial) && !any(Side::Doubt));
        failure.verdict = match (related, any(Side::Unrelated)) {
            (true, false) => Verdict::Related,
            (false, true) => Verdict::Unrelated,
            _ => Verdict::Unknown,
        };
        failure.evidence = evidence;
    }
}

fn gather(
    failures: &[Failure],
    pull_requests: &BTreeMap<i64, PullRequest>,
    families: &Families,
) -> Vec<Vec<Evidence>> {
    let mut builders: HashMap<(Option<i64>, &str), HashSet<&str>> = HashMap::new();
    for failure in failures {
        if let Some(signature) = telling_signature(failure) {
            builders.entry((failure.pr, signature)).or_default().insert(&failure.builder);
        }
    }
    let mut evidence: Vec<Vec<Evidence>> = (failures.iter())
        .map(|failure| {
            match (telling_signature(failure), failure.pr.and_then(|pr| pull_requests.get(&pr))) {
                (Some(signature), Some(pull_request)) => {
                    own_evidence(failure, pull_request, builders[&(failure.pr, signature)].len())
                }
                _ => machine_fault(failure).into_iter().collect(),
            }
        })
        .collect();

    let sightings: Vec<Sighting<'_>> = (failures.iter().zip(&evidence))
        .map(|(failure, evidence)| Sighting {
            family: failure.pr.map(|pr| families.of(pr)),
            author: failure.pr_author.as_deref(),
            time: failure.time,
            suspicion: evidence
                .iter()
                .map(|reason| if reason.side() == Side::Direct { 3 } else { 1 })
                .sum::<usize>()
                .min(3),
        })
        .collect();
    let keyed = || failures.iter().zip(&sightings);
    let by_signature = Sightings::new(
        keyed().filter_map(|(failure, sighting)| Some((telling_signature(failure)?, sighting))),
    );
    let by_test = Sightings::new(
        keyed().filter_map(|(failure, sighting)| Some((test_on_builder(failure)?, sighting))),
    );
    let has_history = history(failures, pull_requests) >= HISTORY;

    for ((failure, sighting), evidence) in keyed().zip(&mut evidence) {
        let Some(signature) = telling_signature(failure) else { continue };
        let is_build_error = matches!(failure.kind, Kind::Compile | Kind::Link);
        // An undated report may come from outside the history.
        let has_history = has_history && failure.time.is_some();
        if is_build_error && has_history && by_signature.is_alone(&signature, sighting) {
            evidence.push(Evidence::NewError);
        }
        if by_signature.recurs(&signature, sighting) {
            evidence.push(Evidence::RecurringFailure);
        }
        if test_on_builder(failure).is_some_and(|key| by_test.recurs(&key, sighting)) {
            evidence.push(Evidence::RecurringTest);
        }
        let is_decided = evidence
            .iter()
            .any(|reason| reason.side() == Side::Direct || reason.side() == Side::Unrelated);
        if !is_decided && by_signature.has_likelier_neighbour(&signature, sighting) {
            evidence.push(Evidence::SharedWithNeighbour);
        }
    }
    evidence
}

/// The signature of a failure that can be evidence. A timeout proves nothing, and a machine's
/// fault speaks for itself.
fn telling_signature(failure: &Failure) -> Option<&str> {
    let is_telling = failure.is_green_to_red()
        && failure.kind != Kind::Timeout
        && machine_fault(failure).is_none();
    failure.signature.as_deref().filter(|_| is_telling)
}

fn test_on_builder(failure: &Failure) -> Option<(&str, &str)> {
    telling_signature(failure)?;
    Some((failure.test.as_deref()?, &failure.builder))
}

fn machine_fault(failure: &Failure) -> Option<Evidence> {
    let named = [Evidence::DiskFull, Evidence::CompilerKilled, Evidence::CheckoutFailed]
        .into_iter()
        .find(|reason| failure.rule.as_deref() == Some(reason.name()));
    let fault = named.or((failure.kind == Kind::Infrastructure).then_some(Evidence::MachineFault));
    fault.filter(|_| failure.is_green_to_red() && failure.signature.is_some())
}

/// The evidence that needs no other PR.
fn own_evidence(failure: &Failure, pull_request: &PullRequest, builders: usize) -> Vec<Evidence> {
    let files = pull_request.files.as_deref().unwrap_or_default();
    // lit names a test by its path within the suite.
    let test_path = failure
        .test
        .as_deref()
        .and_then(|test| test.rsplit_once(" :: "))
        .map(|(_, path)| format!("/{path}"));
    let is_test = |file: &String| {
        test_path
            .as_ref()
            .and_then(|path| file.strip_suffix(path))
            .is_some_and(|suite| suite.contains("/test"))
    };
    let changed_test = files.iter().any(is_test);
    let changed_file = [&failure.file, &failure.raised_in]
        .into_iter()
        .flatten()
        .any(|file| files.contains(file) && !is_test(file));
    [
        (changed_file, Evidence::ChangedFile),
        (changed_test, Evidence::ChangedTest),
        (builders > 1, Evidence::SeveralBuilders),
        (failure.origin == Some(Position::Inside), Evidence::TouchedBackend),
    ]
    .into_iter()
    .filter_map(|(holds, reason)| holds.then_some(reason))
    .collect()
}

/// The span of the comments and merges. Other mail on a PR can be months older.
fn history(failures: &[Failure], pull_requests: &BTreeMap<i64, PullRequest>) -> TimeDelta {
    let reports =
        failures.iter().filter(|failure| failure.pr.is_some()).filter_map(|failure| failure.time);
    let merges =
        pull_requests.values().filter_map(|row| row.merged_at).filter(|time| *time >= BOT_BEGAN);
    let times = reports.chain(merges);
    times.clone().max().zip(times.min()).map_or(TimeDelta::zero(), |(last, first)| last - first)
}

#[cfg(test)]
mod tests;
