//! The troubles that no commit caused: a worker that is bad for a while, or an outside cause that
//! fails many builders. They are found before any commit is judged.

mod bursts;
mod by_worker;
mod describe;
mod own_failures;
mod patterns;
mod rates;
mod revisions;
mod ties;
mod waves;
mod workers;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

pub use describe::Outage;
use own_failures::{Fleet, Spell, seconds};
use waves::Wave;

use super::case::Case;
use super::episodes::{Episode, Punctuality};
use super::likeness::Likeness;
use super::record::Record;
use super::red_runs::RedRun;
use crate::model::{Basis, OutageScope};
use crate::resolve::builds::History;

pub struct Outages<'a> {
    /// In the order of their starts.
    pub all: Vec<Outage<'a>>,
    /// For each case, the scope of its outage.
    pub scopes: Vec<Option<OutageScope>>,
    /// The positions of the cases whose test comes and goes.
    pub flaking: HashSet<usize>,
    /// Those of the cases that builders agreed on, where nothing that could be a repair followed.
    pub unrepaired: HashSet<usize>,
}

/// What the earlier steps have found. `likenesses` has a list for each case.
pub struct Known<'k, 'r, 'a> {
    pub record: &'r Record<'a>,
    pub episodes: &'k [Episode<'r, 'a>],
    pub likenesses: &'k [Vec<Likeness<'a>>],
    pub builders: &'k Punctuality<'a>,
    pub history: Option<&'a History>,
    pub runs: &'r [RedRun<'a>],
}

pub fn find<'a>(known: &Known<'_, '_, 'a>) -> Outages<'a> {
    let Known { record, episodes, likenesses, builders, history, runs } = *known;
    let ties = ties::of_each(episodes, record, builders);
    let waves::Found { waves, flaking, unrepaired } =
        waves::Finder { record, builders, ties: &ties }.find(likenesses);

    let (mut all, mut spells) = (Vec::new(), Vec::new());
    let mut scopes = vec![None; record.cases.len()];
    for Wave { cases, basis } in join_waves(waves) {
        if let Some(spell) = spell_of_one_worker(&cases) {
            spells.push(spell);
        } else {
            cases.iter().for_each(|case| scopes[case.position] = Some(OutageScope::Fleet));
            all.push(describe::of_fleet(&cases, basis, record));
        }
    }

    let is_own = |case: &Case<'_>| {
        let ties = ties[case.position];
        !ties.to_a_commit && !ties.to_other_workers && scopes[case.position].is_none()
    };
    let fleet = Fleet::of(record, history, runs, is_own);
    let own_cases = record.cases.iter().filter(|case| is_own(case));
    for outage in workers::outages(spells, &fleet, own_cases, &ties) {
        outage.cases.iter().for_each(|position| scopes[*position] = Some(OutageScope::Worker));
        all.push(outage);
    }
    all.sort_by(|a, b| (a.first_seen, &a.id).cmp(&(b.first_seen, &b.id)));
    Outages { all, scopes, flaking, unrepaired }
}

/// Joins the waves that share a case. Their cases are then in time order.
fn join_waves<'r, 'a>(mut waves: Vec<Wave<'r, 'a>>) -> Vec<Wave<'r, 'a>> {
    waves.sort_by_key(|wave| (wave.cases[0].position, wave.basis));
    let mut joined: Vec<(Basis, BTreeMap<usize, &Case<'a>>)> = Vec::new();
    let mut owners: HashMap<usize, usize> = HashMap::default();
    for Wave { cases, basis } in waves {
        let shared = BTreeSet::from_iter(
            cases.iter().filter_map(|case| owners.get(&case.position).copied()),
        );
        let mut own =
            (basis, BTreeMap::from_iter(cases.into_iter().map(|case| (case.position, case))));
        for index in shared {
            own.0 = own.0.min(joined[index].0);
            own.1.append(&mut joined[index].1);
        }
        owners.extend(own.1.keys().map(|position| (*position, joined.len())));
        joined.push(own);
    }
    let left = joined.into_iter().filter(|(_, cases)| !cases.is_empty());
    left.map(|(basis, cases)| Wave { cases: cases.into_values().collect(), basis }).collect()
}

/// A wave among the builders of one worker is that worker's trouble.
fn spell_of_one_worker<'a>(cases: &[&Case<'a>]) -> Option<Spell<'a>> {
    let worker =
        cases[0].worker().filter(|own| cases.iter().all(|case| case.worker() == Some(own)))?;
    let period = seconds(cases[0])?..=seconds(cases[cases.len() - 1])?;
    Some(Spell { worker, period, basis: Basis::BuildersTogether })
}
