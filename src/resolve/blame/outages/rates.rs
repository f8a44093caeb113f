//! Finds a bad worker by its rate: it fails far more often than chance and its siblings do.

use std::collections::{BTreeMap, BTreeSet};

use super::bursts;
use super::by_worker::{Period, WorkerBuilds};
use super::own_failures::{Fleet, HOUR, OwnFailure, Spell, period_of};
use crate::model::Basis;

const ALL_TIME: Period = 0..=u32::MAX;
/// A spell doesn't outlast this long without a failure.
const PAUSE: u32 = 48 * HOUR;
/// Nor this many passes.
const PASSES: usize = 30;
/// A bad worker fails at least this many times as often as the others do meanwhile.
const WORSE: usize = 3;
/// With little history, a builder is taken to fail by chance at this rate. That weighs as much as
/// `PRIOR_BUILDS` real builds.
const PRIOR_RATE: f64 = 0.005;
const PRIOR_BUILDS: f64 = 100.0;
/// Busy hours bring this multiple of the average day's reports.
const BUSY: f64 = 2.0;
/// A usual rate of reports is taken over at least this long.
const WEEK: u32 = 7 * 24 * HOUR;
/// A build takes some time, so reports that are closer than this show no higher rate.
const SHORTEST_BUILD: u32 = HOUR / 6;

/// The builds that could have turned a builder red, and those that did so unexplained.
#[derive(Default, Clone, Copy)]
struct Rate {
    failures: usize,
    builds: usize,
}

impl Rate {
    fn of<'b, 'a: 'b>(
        all: impl Iterator<Item = &'b WorkerBuilds<'a>>,
        period: &Period,
        fleet: &Fleet<'_, 'a>,
    ) -> Self {
        let mut rate = Rate::default();
        for builds in all {
            let is_among =
                |own: &&OwnFailure<'_, '_>| is_rated(own) && own.builder == builds.builder;
            let failures = fleet.failures_of(builds.worker, period).iter().filter(is_among).count();
            rate.failures += failures;
            rate.builds += failures + builds.passes(period);
        }
        rate
    }

    fn estimate(self) -> f64 {
        (self.failures as f64 + PRIOR_RATE * PRIOR_BUILDS) / (self.builds as f64 + PRIOR_BUILDS)
    }

    fn is_far_above(self, other: Rate) -> bool {
        self.failures * other.builds >= WORSE * other.failures * self.builds
    }
}

fn is_rated(failure: &OwnFailure<'_, '_>) -> bool {
    failure.begins_its_run() && failure.is_unexplained()
}

/// How often a build fails by chance. A worker that is bad for long has only its siblings to show that.
fn usual_rate<'a>(builds: &WorkerBuilds<'a>, fleet: &Fleet<'_, 'a>) -> f64 {
    let own = Rate::of(std::iter::once(builds), &ALL_TIME, fleet).estimate();
    let of_siblings = Rate::of(fleet.builds.beside(builds), &ALL_TIME, fleet);
    if of_siblings.builds > 0 { own.min(of_siblings.estimate()) } else { own }
}

/// Where build history shows the passes between the failures.
pub fn in_history<'a>(worker: &'a str, fleet: &Fleet<'_, 'a>) -> Vec<Spell<'a>> {
    let failures =
        Vec::from_iter(fleet.failures_of(worker, &ALL_TIME).iter().filter(|own| is_rated(own)));
    if failures.len() < bursts::FEWEST {
        return Vec::new();
    }
    let rates = Vec::from_iter(
        fleet.builds.of_worker(worker).map(|builds| (builds, usual_rate(builds, fleet))),
    );
    let usual_between = |earlier: &OwnFailure<'_, '_>, failure: &OwnFailure<'_, '_>| {
        let (period, mut passes, mut usual) = (earlier.start()..=failure.start(), 0, 0.0);
        for (builds, rate) in &rates {
            let own = builds.passes(&period);
            passes += own;
            usual += rate * (own + usize::from(builds.builder == failure.builder)) as f64;
        }
        (passes <= PASSES).then_some(usual)
    };
    let spell = |burst: &[&OwnFailure<'_, '_>]| {
        let period = period_of(burst);
        let basis = compare_builds(worker, burst, &period, fleet)?;
        Some(Spell { worker, period, basis })
    };
    bursts_in(&failures, usual_between).into_iter().filter_map(spell).collect()
}

/// A burst shows a bad worker only if the others did far better meanwhile.
fn compare_builds<'a>(
    worker: &str,
    burst: &[&OwnFailure<'_, '_>],
    period: &Period,
    fleet: &Fleet<'_, 'a>,
) -> Option<Basis> {
    let has_siblings = |builds: &&WorkerBuilds<'a>| {
        burst.iter().any(|failure| failure.builder == builds.builder)
            && fleet.builds.beside(builds).any(|other| other.passes(period) > 0)
    };
    let compared = fleet.builds.of_worker(worker).filter(has_siblings);
    let own = Rate::of(compared.clone(), period, fleet);
    if own.failures * 2 >= burst.len() {
        let siblings =
            Rate::of(compared.flat_map(|builds| fleet.builds.beside(builds)), period, fleet);
        return own.is_far_above(siblings).then_some(Basis::SiblingsPass);
    }
    // Without logs, a test that flakes everywhere looks like each worker's own failure.
    let own = Rate::of(fleet.builds.of_worker(worker), period, fleet);
    let others =
        Rate::of(fleet.builds.iter().filter(|builds| builds.worker != worker), period, fleet);
    basis_with_no_siblings(burst).filter(|_| own.is_far_above(others))
}

/// Where only reports are known, their rate goes by the clock.
pub fn in_mail<'a>(worker: &'a str, fleet: &Fleet<'_, 'a>) -> Vec<Spell<'a>> {
    let failures =
        Vec::from_iter(fleet.failures_of(worker, &ALL_TIME).iter().filter(|own| own.run.is_none()));
    let span = fleet.reported.end().saturating_sub(*fleet.reported.start()).max(WEEK);
    let rate = BUSY * failures.len() as f64 / f64::from(span);
    let usual_between = |earlier: &OwnFailure<'_, '_>, failure: &OwnFailure<'_, '_>| {
        Some(rate * f64::from((failure.start() - earlier.start()).max(SHORTEST_BUILD)))
    };
    let spell = |burst: &[&OwnFailure<'_, '_>]| {
        let period = period_of(burst);
        let basis = compare_reports(worker, burst, &period, fleet)?;
        Some(Spell { worker, period, basis })
    };
    bursts_in(&failures, usual_between).into_iter().filter_map(spell).collect()
}

fn compare_reports(
    worker: &str,
    burst: &[&OwnFailure<'_, '_>],
    period: &Period,
    fleet: &Fleet<'_, '_>,
) -> Option<Basis> {
    if burst.iter().filter(|failure| fleet.has_siblings(failure)).count() * 2 < burst.len() {
        return basis_with_no_siblings(burst);
    }
    let builders = BTreeSet::from_iter(burst.iter().map(|failure| failure.builder));
    let workers =
        builders.into_iter().filter_map(|builder| fleet.workers_of.get(builder)).flatten();
    let mut siblings = workers.filter(|other| **other != worker);
    siblings
        .all(|other| fleet.failures_of(other, period).len() * WORSE <= burst.len())
        .then_some(Basis::ManyFailures)
}

/// One failure that keeps coming on one builder may as well be a test that has become flaky there.
fn basis_with_no_siblings(burst: &[&OwnFailure<'_, '_>]) -> Option<Basis> {
    let mut of_builder: BTreeMap<&str, usize> = BTreeMap::new();
    let mut of_signature: BTreeMap<Option<&String>, usize> = BTreeMap::new();
    for failure in burst {
        *of_builder.entry(failure.builder).or_default() += 1;
        if let Some(case) = failure.cases.first() {
            *of_signature.entry(case.symptom.cause.signature.as_ref()).or_default() += 1;
        }
    }
    if of_builder.values().filter(|count| **count > 1).count() > 1 {
        return Some(Basis::BuildersTogether);
    }
    let known: usize = of_signature.values().sum();
    let is_varied =
        known >= bursts::FEWEST && of_signature.values().all(|count| count * 2 <= known);
    is_varied.then_some(Basis::ManyFailures)
}

/// `usual_between` gives the number of failures that would usually come between two, or `None` if
/// they are too far apart.
fn bursts_in<'f, 'r, 'a>(
    failures: &'f [&'f OwnFailure<'r, 'a>],
    usual_between: impl Fn(&OwnFailure<'r, 'a>, &OwnFailure<'r, 'a>) -> Option<f64>,
) -> Vec<&'f [&'f OwnFailure<'r, 'a>]> {
    let mut usual = vec![f64::INFINITY; failures.len()];
    for (index, pair) in failures.windows(2).enumerate() {
        if pair[1].pause_since(pair[0]) <= PAUSE {
            usual[index + 1] = usual_between(pair[0], pair[1]).unwrap_or(f64::INFINITY);
        }
    }
    bursts::find(&usual).into_iter().map(|burst| &failures[burst]).collect()
}
