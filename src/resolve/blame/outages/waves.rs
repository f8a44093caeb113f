//! Finds the outside causes: builders that fail alike at about the same time, where no commit fits.
//! A test that has just become flaky makes such a wave too, and is told apart here.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::bursts::is_surprising;
use super::revisions::{self, Finding};
use super::ties::Ties;
use crate::model::{Basis, Kind, Time};
use crate::resolve::blame::case::Case;
use crate::resolve::blame::episodes::Punctuality;
use crate::resolve::blame::likeness::Likeness;
use crate::resolve::blame::record::Record;
use crate::resolve::blame::symptom::Nature;

/// A longer pause ends a wave.
const PAUSE: TimeDelta = TimeDelta::hours(4);
/// A flaky test's failures are further apart.
const FLAKY_PAUSE: TimeDelta = TimeDelta::hours(24);
/// A test comes and goes if one in this many of its failures is a builder's second or later.
const REPEATS_ONE_IN: usize = 5;
/// A failure that came on this many other occasions is a familiar one.
const OCCASIONS: usize = 2;
/// Two builders can meet one flaky test, or fill their disks, at the same time by chance.
const BEYOND_CHANCE: usize = 3;
/// Bad workers can have one fault for days, so those of an outside cause have to begin this close.
const FAULTS_BEGIN_WITHIN: TimeDelta = TimeDelta::hours(1);

pub struct Wave<'r, 'a> {
    pub cases: Vec<&'r Case<'a>>,
    pub basis: Basis,
}

/// Several waves can share a case. The sets hold the positions of cases.
pub struct Found<'r, 'a> {
    pub waves: Vec<Wave<'r, 'a>>,
    /// Their test comes and goes.
    pub flaking: HashSet<usize>,
    /// Builders agreed on them, but nothing that could be a repair followed.
    pub unrepaired: HashSet<usize>,
}

pub struct Finder<'r, 'a> {
    pub record: &'r Record<'a>,
    pub builders: &'r Punctuality<'a>,
    pub ties: &'r [Ties],
}

/// What the cases of a wave share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shared<'a> {
    Likeness(Likeness<'a>),
    /// For a fault of the machine, or an error of no known kind.
    Message(&'a str),
    /// Each tool has its own words for a server that is down.
    Service,
}

/// A case, with the time from which its builder had been failing in that way.
#[derive(Clone, Copy)]
struct Sighting<'r, 'a> {
    case: &'r Case<'a>,
    since: Time,
    time: Time,
}

impl<'r, 'a> Finder<'r, 'a> {
    /// `likenesses` has a list for each case.
    pub fn find(&self, likenesses: &[Vec<Likeness<'a>>]) -> Found<'r, 'a> {
        let all = self.sightings(likenesses);
        let of_tests =
            all.iter().filter(|(shared, _)| matches!(shared, Shared::Likeness(Likeness::Test(_))));
        let stretches = of_tests.flat_map(|(_, sightings)| split(sightings, FLAKY_PAUSE));
        let flaking = stretches.filter(|stretch| self.comes_and_goes(stretch)).flatten();
        let flaking: HashSet<usize> = flaking.map(|own| own.case.position).collect();

        let (mut waves, mut unrepaired) = (Vec::new(), HashSet::default());
        for sightings in all.values().filter(|sightings| sightings.len() > 1) {
            let occasions = split(sightings, PAUSE);
            for wave in &occasions {
                let cases = Vec::from_iter(wave.iter().map(|own| own.case));
                if cases.iter().any(|case| self.ties[case.position].to_a_commit) {
                    continue;
                }
                let is_flaking = cases.iter().any(|case| flaking.contains(&case.position));
                let is_usual = is_flaking
                    || (occasions.len() > OCCASIONS && !stands_out_among(wave, sightings));
                match self.examine(&cases, is_usual) {
                    Finding::Outage(basis) => waves.push(Wave { cases, basis }),
                    Finding::Unrepaired => {
                        unrepaired.extend(cases.iter().map(|case| case.position))
                    }
                    Finding::Nothing => {}
                }
            }
        }
        Found { waves, flaking, unrepaired }
    }

    /// Each list is in the order of `since`.
    fn sightings(
        &self,
        likenesses: &[Vec<Likeness<'a>>],
    ) -> HashMap<Shared<'a>, Vec<Sighting<'r, 'a>>> {
        let mut all: HashMap<Shared<'a>, Vec<Sighting<'r, 'a>>> = HashMap::default();
        let mut onsets: HashMap<(Shared<'a>, &str, &String), Time> = HashMap::default();
        for case in &self.record.cases {
            let Some(time) = case.build.time else { continue };
            for shared in self.shared_by(case, &likenesses[case.position]) {
                let since = match &case.build.report.passed_revision {
                    Some(passed) => *onsets.entry((shared, case.builder(), passed)).or_insert(time),
                    None => time,
                };
                all.entry(shared).or_default().push(Sighting { case, since, time });
            }
        }
        all.values_mut().for_each(|sightings| sightings.sort_by_key(|own| own.since));
        all
    }

    fn shared_by(&self, case: &Case<'a>, likenesses: &[Likeness<'a>]) -> Vec<Shared<'a>> {
        let (cause, names_a_service) = (case.symptom.cause, case.symptom.names_a_service());
        let mut shared = Vec::new();
        if !self.ties[case.position].to_a_commit {
            shared.extend(
                likenesses.iter().copied().filter(Likeness::is_specific).map(Shared::Likeness),
            );
            shared.extend(names_a_service.then_some(Shared::Service));
        }
        // No episode joins these, so a tie to a commit has to reach the others through their wave.
        if matches!(cause.kind, Kind::Infrastructure | Kind::Unknown) && !names_a_service {
            shared.extend(
                cause.signature.as_deref().or(cause.message.as_deref()).map(Shared::Message),
            );
        }
        shared
    }

    /// A broken test keeps a builder red, so one that turns it red again has passed in between. One
    /// builder among many may have done that by skipping the test.
    fn comes_and_goes(&self, sightings: &[Sighting<'_, '_>]) -> bool {
        let turned_red = sightings.iter().filter(|own| own.case.build.turned_red());
        let mut builders = Vec::from_iter(turned_red.map(|own| own.case.builder()));
        builders.retain(|builder| !self.builders.late.contains(builder));
        let repeats = builders.len() - HashSet::from_iter(&builders).len();
        repeats > 0 && repeats * REPEATS_ONE_IN >= builders.len()
    }

    /// `is_usual` says that the failure comes by chance, so that builders can agree on it by chance too.
    fn examine(&self, cases: &[&Case<'a>], is_usual: bool) -> Finding {
        let mut firsts: BTreeMap<&str, &Case<'a>> = BTreeMap::new();
        for case in cases {
            firsts.entry(case.builder()).or_insert(case);
        }
        let symptom = cases[0].symptom;
        if symptom.names_a_service() && is_spread(cases) && (!is_usual || began_together(cases)) {
            return Finding::Outage(Basis::SharedService);
        }
        if firsts.len() < 2
            || is_usual
            || (symptom.nature == Nature::Machine && !began_together(cases))
        {
            return Finding::Nothing;
        }
        let may_be_chance = symptom.nature != Nature::BuildError && firsts.len() < BEYOND_CHANCE;
        match revisions::compare(&Vec::from_iter(firsts.into_values()), self.record, self.builders)
        {
            Finding::Outage(_) if may_be_chance => Finding::Unrepaired,
            finding => finding,
        }
    }
}

fn machine<'a>(case: &Case<'a>) -> &'a str {
    case.worker().unwrap_or(case.builder())
}

/// Where one machine has over two thirds of the cases, the trouble is more likely its own.
fn is_spread(cases: &[&Case<'_>]) -> bool {
    let mut counts: HashMap<&str, usize> = HashMap::default();
    cases.iter().for_each(|case| *counts.entry(machine(case)).or_default() += 1);
    counts.values().all(|count| count * 3 <= cases.len() * 2)
}

/// Whether enough machines met a fault for the first time at once.
fn began_together(cases: &[&Case<'_>]) -> bool {
    let mut seen = HashSet::default();
    let firsts = cases.iter().filter(|case| seen.insert(machine(case)));
    let mut times = Vec::from_iter(firsts.filter_map(|case| case.build.time));
    times.sort();
    times
        .windows(BEYOND_CHANCE)
        .any(|close| close[BEYOND_CHANCE - 1] - close[0] <= FAULTS_BEGIN_WITHIN)
}

/// Cuts the sightings wherever no builder was failing for longer than `pause`.
fn split<'s, 'r, 'a>(
    sightings: &'s [Sighting<'r, 'a>],
    pause: TimeDelta,
) -> Vec<&'s [Sighting<'r, 'a>]> {
    let (mut parts, mut start, mut last_seen) = (Vec::new(), 0, None);
    for (index, own) in sightings.iter().enumerate() {
        if last_seen.is_some_and(|last| own.since - last > pause) {
            parts.push(&sightings[start..index]);
            start = index;
        }
        last_seen = last_seen.max(Some(own.time));
    }
    parts.push(&sightings[start..]);
    parts
}

/// Whether a wave is far denser than the rest of a familiar failure's sightings.
fn stands_out_among(wave: &[Sighting<'_, '_>], all: &[Sighting<'_, '_>]) -> bool {
    let span = |own: &[Sighting<'_, '_>]| {
        (own[own.len() - 1].since - own[0].since).max(PAUSE).as_seconds_f64()
    };
    is_surprising(wave.len() - 1, (all.len() - wave.len()) as f64 * span(wave) / span(all))
}
