//! Finds a bad worker by the way in which it fails, where its failures are too few for a rate.

use std::collections::BTreeMap;

use super::by_worker::{Period, within};
use super::own_failures::{Fleet, HOUR, OwnFailure, Spell, end_of, period_of};
use crate::llvm::builder_family;
use crate::model::Basis;
use crate::resolve::blame::case::Case;
use crate::resolve::blame::red_runs::RedRun;
use crate::resolve::blame::symptom::Nature;

/// Faults of the machine, or failures with one signature, belong together if they are this close.
const CLOSE: u32 = 24 * HOUR;
/// Builders that turn red for one reason do so within this time of each other.
const TOGETHER: u32 = 12 * HOUR;
/// A lasting failure is paired with this many later ones. That keeps the work linear.
const PAIRED: usize = 8;

fn are_close<'r, 'a>(earlier: &&OwnFailure<'r, 'a>, failure: &&OwnFailure<'r, 'a>) -> bool {
    failure.pause_since(earlier) <= CLOSE
}

/// From the last pass to the first failure.
fn onset(run: &RedRun<'_>) -> Period {
    run.before.started_at..=end_of(run.first())
}

/// From the last failure to the next pass.
fn ending(run: &RedRun<'_>) -> Period {
    run.last().started_at..=run.after.map_or(u32::MAX, end_of)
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
            only.builds() > 1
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
    let lasting = Vec::from_iter(fleet.own_failures[worker].iter().filter(|own| own.builds() > 1));
    let mut spells = Vec::new();
    for (index, failure) in lasting.iter().enumerate() {
        let later = lasting[index + 1..].iter().take(PAIRED);
        for other in later.take_while(|other| failure.period.contains(&other.start())) {
            let pair = [*failure, *other];
            let runs = failure.run.zip(other.run);
            let are_together = runs.is_some_and(|(one, other)| {
                meet(onset(one), onset(other)) && meet(ending(one), ending(other))
            });
            if failure.builder != other.builder
                && are_together
                && no_commit_fits(pair)
                && !has_company(worker, &pair, fleet)
            {
                spells.push(Spell {
                    worker,
                    period: period_of(&pair),
                    basis: Basis::BuildersTogether,
                });
            }
        }
    }
    spells
}

/// A commit can break just the platform that two builders share. How they end tells the two apart.
/// Until then, the builders have to be unlike, and so do their errors.
fn no_commit_fits(pair: [&OwnFailure<'_, '_>; 2]) -> bool {
    if pair.iter().any(|failure| failure.may_be_fixed.is_some()) {
        return pair.iter().all(|failure| failure.may_be_fixed == Some(false));
    }
    let [one, other] = pair.map(|failure| failure.cases.first().map(|case| case.symptom));
    let are_alike = one.zip(other).is_some_and(|(one, other)| {
        // Each compiler words one error differently.
        [one.nature, other.nature] == [Nature::BuildError; 2]
            || (one.signature().is_some() && one.signature() == other.signature())
    });
    builder_family(pair[0].builder) != builder_family(pair[1].builder)
        && pair.iter().all(|failure| failure.builds() > 2)
        && !are_alike
}

/// Whether another worker may have met the same failure, with no log to show it. That is a lasting
/// run which began with all of these failures, or ended with all of them.
fn has_company(worker: &str, failures: &[&OwnFailure<'_, '_>], fleet: &Fleet<'_, '_>) -> bool {
    let runs = || failures.iter().filter_map(|failure| failure.run);
    let period = period_of(failures);
    let near = period.start().saturating_sub(TOGETHER)..=period.end().saturating_add(TOGETHER);
    within(&fleet.runs, &near, |run| run.first().started_at).iter().any(|other| {
        let is_known_to_differ =
            other.first().has_cause() && runs().all(|run| run.first().has_cause());
        let began_with_them = runs().all(|run| meet(onset(run), onset(other)));
        // Runs that are still red have not ended together.
        let ended_with_them =
            other.after.is_some() && runs().all(|run| meet(ending(run), ending(other)));
        other.worker() != Some(worker)
            && other.failed.len() > 1
            && !is_known_to_differ
            && (began_with_them || ended_with_them)
    })
}
