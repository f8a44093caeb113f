//! "Was it me?": a verdict for each failure, with its evidence. docs/verdicts.md gives the method.

mod sightings;

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::TimeDelta;

use super::reverts::Families;
use crate::diagnose::Kind;
use crate::llvm::BOT_BEGAN;
use crate::model::{Failure, PullRequest};
use sightings::{Sighting, Sightings};

pub const VERDICTS: [&str; 3] = ["related", "unrelated", "unknown"];

/// How much history it takes for a failure's absence elsewhere to mean something.
const HISTORY: TimeDelta = TimeDelta::days(14);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    ChangedFile,
    ChangedTest,
    SeveralBuilders,
    TouchedBackend,
    NewError,
    RecurringFailure,
    RecurringTest,
    DiskFull,
    CompilerKilled,
    CheckoutFailed,
    MachineFault,
    SharedWithNeighbour,
}

#[derive(PartialEq)]
enum Side {
    /// The PR changed the very thing that fails.
    Direct,
    Circumstantial,
    Unrelated,
    /// Cancels circumstantial evidence.
    Doubt,
}

/// Each reason with its name, its side, and its meaning in plain words.
const EVIDENCE: [(Evidence, &str, Side, &str); 12] = [
    (Evidence::ChangedFile, "changed-file", Side::Direct, "the PR changed the file that fails"),
    (Evidence::ChangedTest, "changed-test", Side::Direct, "the PR changed the test that fails"),
    (
        Evidence::SeveralBuilders,
        "several-builders",
        Side::Circumstantial,
        "several builders report this same failure on the PR",
    ),
    (
        Evidence::TouchedBackend,
        "touched-backend",
        Side::Circumstantial,
        "it fails in a backend that the PR touches",
    ),
    (
        Evidence::NewError,
        "new-error",
        Side::Circumstantial,
        "no other PR drew this error, in two weeks of mail or more",
    ),
    (
        Evidence::RecurringFailure,
        "recurring-failure",
        Side::Unrelated,
        "the same failure hit other authors' PRs, more than two days apart",
    ),
    (
        Evidence::RecurringTest,
        "recurring-test",
        Side::Unrelated,
        "this test failed on this builder for other authors' PRs, more than two days apart",
    ),
    (Evidence::DiskFull, "disk-full", Side::Unrelated, "the worker's disk was full"),
    (
        Evidence::CompilerKilled,
        "compiler-killed",
        Side::Unrelated,
        "the compiler was killed, as happens when a worker runs out of memory",
    ),
    (
        Evidence::CheckoutFailed,
        "checkout-failed",
        Side::Unrelated,
        "the worker couldn't check out the source",
    ),
    (
        Evidence::MachineFault,
        "machine-fault",
        Side::Unrelated,
        "the log shows a fault of the machine",
    ),
    (
        Evidence::SharedWithNeighbour,
        "shared-with-neighbour",
        Side::Doubt,
        "another PR drew the same failure within two days, and is at least as likely to have caused it",
    ),
];

impl Evidence {
    fn name(self) -> &'static str {
        EVIDENCE[self as usize].1
    }

    fn is(self, side: Side) -> bool {
        EVIDENCE[self as usize].2 == side
    }
}

/// A name from the `evidence` column, in plain words.
pub fn in_words(name: &str) -> &str {
    EVIDENCE.iter().find(|entry| entry.1 == name).map_or(name, |entry| entry.3)
}

pub fn judge(
    failures: &mut [Failure],
    pull_requests: &BTreeMap<i64, PullRequest>,
    families: &Families,
) {
    let evidence = gather(failures, pull_requests, families);
    for (failure, evidence) in failures.iter_mut().zip(evidence) {
        let any = |side: fn() -> Side| evidence.iter().any(|reason| reason.is(side()));
        let related =
            any(|| Side::Direct) || (any(|| Side::Circumstantial) && !any(|| Side::Doubt));
        let unrelated = any(|| Side::Unrelated);
        failure.verdict =
            VERDICTS[if related == unrelated { 2 } else { usize::from(unrelated) }].to_owned();
        failure.evidence = evidence.into_iter().map(|reason| reason.name().to_owned()).collect();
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
                    against(failure, pull_request, builders[&(failure.pr, signature)].len())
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
                .map(|reason| if reason.is(Side::Direct) { 3 } else { 1 })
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
        let is_build_error =
            [Kind::Compile, Kind::Link].iter().any(|kind| failure.kind == kind.name());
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
        let is_settled =
            evidence.iter().any(|reason| reason.is(Side::Direct) || reason.is(Side::Unrelated));
        if !is_settled && by_signature.has_likelier_neighbour(&signature, sighting) {
            evidence.push(Evidence::SharedWithNeighbour);
        }
    }
    evidence
}

/// The signature of a failure that can be evidence. A timeout proves nothing, and a machine's
/// fault speaks for itself.
fn telling_signature(failure: &Failure) -> Option<&str> {
    let is_telling = failure.is_green_to_red()
        && failure.kind != Kind::Timeout.name()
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
    let fault =
        named.or((failure.kind == Kind::Infrastructure.name()).then_some(Evidence::MachineFault));
    fault.filter(|_| failure.is_green_to_red() && failure.signature.is_some())
}

/// The evidence that needs no other PR.
fn against(failure: &Failure, pull_request: &PullRequest, builders: usize) -> Vec<Evidence> {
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
        (failure.origin.as_deref() == Some("inside"), Evidence::TouchedBackend),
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
