//! Finds a bad worker by the way in which it fails, where its failures are too few for a rate.

use std::collections::BTreeMap;

use super::by_worker::{Period, within};
use super::own_failures::{Fleet, HOUR, OwnFailure, Spell, end_of, period_of};
use crate::llvm::builder_family;
use crate::model::Basis;
use crate::resolve::blame::case::Case;
use crate::resolve::blame::red_runs::RedRun;
use crate::resolve::blame::symptom::{Nature, Symptom};

/// Faults of the machine, or failures with one signature, belong together if they are this close.
const CLOSE: u32 = 24 * HOUR;
/// Builders that turn red for one reason do so within this time of each other.
const TOGETHER: u32 = 12 * HOUR;
/// A lasting failure is paired with this many that began or ended next. That keeps the work linear.
const PAIRED: usize = 8;
/// A flake can fail this many builds next to a breakage, and so seem to have lasted.
const FLAKES_BESIDE: usize = 2;

fn are_close<'r, 'a>(earlier: &&OwnFailure<'r, 'a>, failure: &&OwnFailure<'r, 'a>) -> bool {
    failure.pause_since(earlier) <= CLOSE
}

/// From the last pass to the first failure, and `slack` builds more.
fn onset(run: &RedRun<'_>, slack: usize) -> Period {
    run.before.started_at..=end_of(run.failed[slack.min(run.failed.len() - 1)])
}

/// From the last failure, and `slack` builds more, to the next pass.
fn ending(run: &RedRun<'_>, slack: usize) -> Period {
    run.failed[run.failed.len().saturating_sub(1 + slack)].started_at
        ..=run.after.map_or(u32::MAX, end_of)
}

fn meet(one: Period, other: Period) -> bool {
    one.start() <= other.end() && other.start() <= one.end()
}

/// The logs themselves show a fault of the machine, in more than one build.
pub fn repeated_faults<'r, 'a>(worker: &'a str, fleet: &Fleet<'r, 'a>) -> Vec<Spell<'a>> {
    // A fault that names a file, such as a path that Windows refuses, came with the source.
    let is_fault = |case: &&Case<'_>| {
        case.symptom.nature == Nature::Machine && case.symptom.cause.file.is_none()
    };
    let faults = Vec::from_iter(
        fleet.own_failures[worker].iter().filter(|own| own.cases.iter().any(is_fault)),
    );
    let is_repeated = |close: &&[&OwnFailure<'r, 'a>]| match close {
        [only] => {
            let may_be_shared = only.cases.iter().any(|case| case.symptom.names_a_service());
            only.builds.len() > 1
                && only.is_unexplained()
                && !(may_be_shared && has_company(worker, close, fleet))
        }
        _ => true,
    };
    let spell = |close| Spell { worker, period: period_of(close), basis: Basis::RepeatedFault };
    faults.chunk_by(are_close).filter(is_repeated).map(spell).collect()
}

/// One failure comes back soon, and no other worker ever meets it.
pub fn same_failure<'r, 'a>(worker: &'a str, fleet: &Fleet<'r, 'a>) -> Vec<Spell<'a>> {
    let mut alike: BTreeMap<&str, Vec<&OwnFailure<'r, 'a>>> = BTreeMap::new();
    for failure in &fleet.own_failures[worker] {
        let signature = failure.cases.first().and_then(|case| case.symptom.signature());
        if let Some(signature) =
            signature.filter(|own| fleet.met_by.get(own).is_some_and(|all| all.len() == 1))
        {
            alike.entry(signature).or_default().push(failure);
        }
    }
    let is_repeated = |close: &&[&OwnFailure<'r, 'a>]| {
        let period = period_of(close);
        let never_passed = close.iter().all(|failure| failure.run.is_some())
            && fleet.builds.of_worker(worker).all(|builds| builds.passes(&period) == 0);
        let needed = if never_passed { 2 } else { 3 };
        close.len() >= needed && close.iter().any(|failure| fleet.has_siblings(failure))
    };
    let spell = |close| Spell { worker, period: period_of(close), basis: Basis::SameFailure };
    alike.values().flat_map(|all| all.chunk_by(are_close)).filter(is_repeated).map(spell).collect()
}

/// A worker that fails every time turns each of its builders red only once, and they stay so together.
pub fn builders_together<'a>(worker: &'a str, fleet: &Fleet<'_, 'a>) -> Vec<Spell<'a>> {
    let by_start = Vec::from_iter(fleet.own_failures[worker].iter().filter(|own| own.length() > 1));
    let mut by_end = by_start.clone();
    by_end.sort_by_key(|own| *own.period.end());
    let mut spells = Vec::new();
    for lasting in [by_start, by_end] {
        for (index, failure) in lasting.iter().enumerate() {
            for other in lasting[index + 1..].iter().take(PAIRED) {
                let mut pair = [*failure, *other];
                pair.sort_by_key(|own| own.start());
                if no_commit_fits(pair) && !has_company(worker, &pair, fleet) {
                    spells.push(Spell {
                        worker,
                        period: period_of(&pair),
                        basis: Basis::BuildersTogether,
                    });
                }
            }
        }
    }
    spells
}

/// A commit can break just the platform that two builders share. Then they fail alike, and a fix ends it.
fn no_commit_fits(pair: [&OwnFailure<'_, '_>; 2]) -> bool {
    let [one, other] = pair;
    let Some((one_run, other_run)) =
        one.run.zip(other.run).filter(|_| one.builder != other.builder)
    else {
        return false;
    };
    let began_together =
        pair.iter().all(|own| own.begins_its_run()) && meet(onset(one_run, 0), onset(other_run, 0));
    let ends_meet =
        pair.iter().all(|own| own.ends_its_run()) && meet(ending(one_run, 0), ending(other_run, 0));
    let has_ended = one_run.after.is_some() && other_run.after.is_some();
    let has_logs = pair.iter().all(|own| !own.cases.is_empty());
    if ends_meet
        && (began_together || has_logs)
        && pair.iter().all(|own| own.may_be_fixed == Some(false))
    {
        return true;
    }
    let are_unrelated = builder_family(one.builder) != builder_family(other.builder)
        && pair.iter().all(|own| own.length() > 2)
        && pair.iter().any(|own| own.is_unexplained());
    if has_logs {
        are_unrelated && (began_together || (ends_meet && has_ended)) && !fail_alike(one, other)
    } else {
        are_unrelated && began_together && one_run.after.is_none() && other_run.after.is_none()
    }
}

fn fail_alike(one: &OwnFailure<'_, '_>, other: &OwnFailure<'_, '_>) -> bool {
    let is_alike = |one: Symptom<'_>, other: Symptom<'_>| {
        // Each compiler words one error differently, and a log that shows no cause could hide any.
        [one.nature, other.nature] == [Nature::BuildError; 2]
            || [one.nature, other.nature].contains(&Nature::Vague)
            || one.cause.signature == other.cause.signature
    };
    one.cases.iter().any(|case| other.cases.iter().any(|own| is_alike(case.symptom, own.symptom)))
}

/// Whether another worker may have met the same failure, with no log to show it. That is a lasting
/// run which began and ended with all of these failures.
fn has_company(worker: &str, failures: &[&OwnFailure<'_, '_>], fleet: &Fleet<'_, '_>) -> bool {
    let runs = || failures.iter().filter_map(|failure| failure.run);
    let start = runs().map(|run| run.first().started_at).min().unwrap_or_default();
    let near = start.saturating_sub(TOGETHER)..=start.saturating_add(TOGETHER);
    let are_whole = failures.iter().all(|own| own.builds.len() == own.length());
    let slack = if are_whole { 0 } else { FLAKES_BESIDE };
    within(&fleet.runs, &near, |run| run.first().started_at).iter().any(|other| {
        let is_known_to_differ =
            are_whole && other.first().has_cause() && runs().all(|run| run.first().has_cause());
        other.worker() != Some(worker)
            && other.failed.len() > 1
            && !is_known_to_differ
            && runs().all(|run| {
                meet(onset(run, slack), onset(other, 0))
                    && meet(ending(run, slack), ending(other, 0))
            })
    })
}
