//! Sums an outage up: when it was, what it hit, and whether it is over.

use std::collections::{BTreeMap, BTreeSet};

use super::by_worker::{ByWorker, Period, WorkerBuilds};
use super::own_failures::{OwnFailure, Spell};
use crate::model::{Basis, BuildRow, Cause, Time};
use crate::resolve::blame::case::Case;
use crate::resolve::blame::record::Record;
use crate::text::outage_id;

/// A worker that failed only now and then is over it once it has passed this many times as long as
/// it ever did meanwhile.
const PASSES_OVER_PAUSE: usize = 2;

pub struct Outage<'a> {
    pub id: String,
    /// Unset for an outside cause.
    pub worker: Option<&'a str>,
    pub basis: Basis,
    /// The positions of its cases, in time order.
    pub cases: Vec<usize>,
    pub first_seen: Time,
    pub last_seen: Time,
    pub builders: BTreeSet<&'a str>,
    pub notified_prs: BTreeSet<i64>,
    /// Its commonest cause, and the first build that shows it.
    pub cause: Option<&'a Cause>,
    pub url: Option<String>,
    pub has_recovered: bool,
    /// What the worker built meanwhile, and what the other workers of those builders did.
    pub own_builds: Option<Tally>,
    pub sibling_builds: Option<Tally>,
}

#[derive(Clone, Copy)]
pub struct Tally {
    pub builds: usize,
    pub failed: usize,
}

/// `cases` are in time order, and have dates.
pub fn of_fleet<'a>(cases: &[&Case<'a>], basis: Basis, record: &Record<'a>) -> Outage<'a> {
    let last_cases = BTreeMap::from_iter(cases.iter().map(|case| (case.builder(), *case)));
    let has_passed = |case: &&Case<'_>| {
        record.recoveries[case.position].pass.is_some()
            || case.red_again_at.or(case.build.passed_at()).is_some()
    };
    let still_red = Vec::from_iter(last_cases.values().filter(|case| !has_passed(case)));
    // A builder can stay red for another reason, so most of them decide.
    let has_recovered = still_red.len() * 2 < last_cases.len();
    let mut outage = Outage { has_recovered, ..of_failures(cases, &[], basis) };
    // While a builder stays red, only build history tells of its failures.
    let last_red = still_red.iter().filter_map(|case| case.later?.last_red()?.finished_at()).max();
    if let Some(time) = last_red.filter(|_| !has_recovered) {
        outage.last_seen = outage.last_seen.max(time);
    }
    outage
}

/// `own_failures` are the worker's own within the spell.
pub fn of_worker<'a>(
    spell: &Spell<'a>,
    cases: &[&Case<'a>],
    own_failures: &[OwnFailure<'_, 'a>],
    by_worker: &ByWorker<'a>,
) -> Option<Outage<'a>> {
    let mut failed = Vec::from_iter(own_failures.iter().flat_map(|own| own.builds).copied());
    failed.sort_by_key(|build| build.started_at);
    if cases.is_empty() && failed.is_empty() {
        return None;
    }
    let outage = of_failures(cases, &failed, spell.basis);
    let own =
        by_worker.of_worker(spell.worker).filter(|builds| outage.builders.contains(builds.builder));
    let passes = |period: Period| own.clone().map(|builds| builds.passes(&period)).sum::<usize>();
    let pauses = failed.windows(2).map(|pair| passes(pair[0].started_at..=pair[1].started_at));
    let since = failed.last().map_or(*spell.period.end(), |build| build.started_at);
    let has_recovered =
        passes(since..=u32::MAX) > PASSES_OVER_PAUSE * pauses.max().unwrap_or_default();
    Some(Outage {
        worker: Some(spell.worker),
        has_recovered,
        own_builds: tally(own.clone(), &spell.period),
        sibling_builds: tally(own.flat_map(|builds| by_worker.beside(builds)), &spell.period),
        ..outage
    })
}

/// There is a case or a failed build, and each list is in time order.
fn of_failures<'a>(cases: &[&Case<'a>], failed: &[&'a BuildRow], basis: Basis) -> Outage<'a> {
    let of_builds = failed.iter().filter_map(|build| build.finished_at().or(build.started_at()));
    let times = cases.iter().filter_map(|case| case.build.time).chain(of_builds);
    let mut counts: BTreeMap<&Option<String>, usize> = BTreeMap::new();
    for case in cases {
        *counts.entry(&case.symptom.cause.signature).or_default() += 1;
    }
    let rarity = |case: &&&Case<'_>| {
        let cause = case.symptom.cause;
        (cause.message.is_none(), std::cmp::Reverse(counts[&cause.signature]))
    };
    let shown = cases.iter().min_by_key(rarity);
    let first_url = failed.first().map(|build| build.url());
    let namesake = cases.iter().find(|case| case.build.was_reported()).or(cases.first());
    Outage {
        id: outage_id(
            namesake.map(|case| &case.build.id).or(first_url.as_ref()).map_or("", String::as_str),
        ),
        worker: None,
        basis,
        cases: cases.iter().map(|case| case.position).collect(),
        first_seen: times.clone().min().unwrap_or_default(),
        last_seen: times.max().unwrap_or_default(),
        builders: (cases.iter().map(|case| case.builder()))
            .chain(failed.iter().map(|build| build.builder.name.as_str()))
            .collect(),
        notified_prs: cases.iter().filter_map(|case| case.build.report.pr).collect(),
        cause: shown.map(|case| case.symptom.cause),
        url: shown.and_then(|case| case.build.report.url.clone()).or(first_url),
        has_recovered: false,
        own_builds: None,
        sibling_builds: None,
    }
}

/// `None` if they built nothing.
fn tally<'l>(
    by_worker: impl Iterator<Item = &'l WorkerBuilds<'l>>,
    period: &Period,
) -> Option<Tally> {
    let mut tally = Tally { builds: 0, failed: 0 };
    for builds in by_worker {
        let failed = builds.failed(period).len();
        tally = Tally {
            builds: tally.builds + failed + builds.passes(period),
            failed: tally.failed + failed,
        };
    }
    (tally.builds > 0).then_some(tally)
}
