//! Makes an outage of each spell of a bad worker, with the cases that belong to it.

use foldhash::HashMap;
use rayon::prelude::*;

use super::by_worker::within;
use super::describe::{self, Outage};
use super::own_failures::{Fleet, HOUR, Spell, seconds};
use super::ties::Ties;
use super::{patterns, rates};
use crate::resolve::blame::case::Case;
use crate::resolve::blame::symptom::Nature;

/// One worker's spells are the same outage if they are at most this far apart.
const SPELLS_APART: u32 = 6 * HOUR;
/// A report can be sent this long after its build ends.
const REPORT_DELAY: u32 = HOUR / 6;

/// `spells` were found already. `own_cases` are in time order.
pub fn outages<'r, 'a: 'r>(
    mut spells: Vec<Spell<'a>>,
    fleet: &Fleet<'r, 'a>,
    own_cases: impl Iterator<Item = &'r Case<'a>>,
    ties: &[Ties],
) -> Vec<Outage<'a>> {
    let of_worker = |worker: &&'a str| {
        [
            rates::in_history(worker, fleet),
            rates::in_mail(worker, fleet),
            patterns::repeated_faults(worker, fleet),
            patterns::same_failure(worker, fleet),
            patterns::builders_together(worker, fleet),
        ]
    };
    let workers = Vec::from_iter(fleet.own_failures.keys().copied());
    spells.par_extend(workers.par_iter().flat_map_iter(of_worker).flatten_iter());

    let mut cases_of: HashMap<&str, Vec<(u32, &Case<'a>)>> = HashMap::default();
    for case in own_cases {
        if let Some((worker, time)) = case.worker().zip(seconds(case)) {
            cases_of.entry(worker).or_default().push((time, case));
        }
    }
    let outage = |spell: &Spell<'a>| {
        let period = *spell.period.start()..=spell.period.end().saturating_add(REPORT_DELAY);
        let all = cases_of.get(spell.worker).map_or(&[][..], Vec::as_slice);
        let meanwhile =
            Vec::from_iter(within(all, &period, |(time, _)| *time).iter().map(|(_, case)| *case));
        let failures = fleet.failures_of(spell.worker, &spell.period);
        describe::of_worker(spell, &of_one_trouble(&meanwhile, ties), failures, &fleet.builds)
    };
    join(spells).iter().filter_map(outage).collect()
}

fn join(mut spells: Vec<Spell<'_>>) -> Vec<Spell<'_>> {
    spells.sort_by_key(|spell| (spell.worker, *spell.period.start()));
    spells.dedup_by(|spell, earlier| {
        let is_same = spell.worker == earlier.worker
            && spell.period.start().saturating_sub(*earlier.period.end()) <= SPELLS_APART;
        if is_same {
            earlier.period =
                *earlier.period.start()..=*earlier.period.end().max(spell.period.end());
            earlier.basis = earlier.basis.min(spell.basis);
        }
        is_same
    });
    spells
}

/// A commit can still break something on a bad worker. So a failed test or a build error that turns
/// a builder red only once counts only if such failures are what the trouble looks like.
fn of_one_trouble<'r, 'a>(cases: &[&'r Case<'a>], ties: &[Ties]) -> Vec<&'r Case<'a>> {
    let mut times_red: HashMap<usize, usize> = HashMap::default();
    for case in cases {
        *times_red.entry(ties[case.position].episode).or_default() +=
            usize::from(case.build.turned_red());
    }
    let comes_once = |case: &Case<'_>| times_red[&ties[case.position].episode] < 2;
    let [tests_vary, errors_vary] = [Nature::Test, Nature::BuildError].map(|nature| {
        let lone = cases.iter().filter(|case| comes_once(case) && case.symptom.nature == nature);
        lone.count() * 3 >= cases.len()
    });
    let passed_next = |case: &Case<'_>| {
        let next = case.later.and_then(|later| later.builds().next());
        next.is_some_and(|build| build.is_red() == Some(false))
    };
    let fits = |case: &&Case<'_>| match case.symptom.nature {
        Nature::Test if comes_once(case) => tests_vary,
        Nature::BuildError if comes_once(case) => errors_vary || (tests_vary && passed_next(case)),
        _ => true,
    };
    cases.iter().copied().filter(fits).collect()
}
