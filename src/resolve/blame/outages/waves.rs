//! Finds the outside causes: builders that fail alike at about the same time, where no commit fits.
//! A test that has just become flaky makes such a wave too, and is told apart here.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::bursts::is_surprising;
use super::ties::Ties;
use crate::model::{Basis, Time};
use crate::resolve::blame::case::Case;
use crate::resolve::blame::episodes::Punctuality;
use crate::resolve::blame::likeness::Likeness;
use crate::resolve::blame::record::{ANSWER_WITHIN, Record};
use crate::resolve::blame::repairs::Fit;
use crate::resolve::blame::suspects::Suspects;
use crate::resolve::blame::symptom::Nature;
use crate::resolve::repository::Commit;

/// A longer pause ends a wave.
const PAUSE: TimeDelta = TimeDelta::hours(4);
/// A flaky test's failures are further apart.
const FLAKY_PAUSE: TimeDelta = TimeDelta::hours(24);
/// Without build history, a fix is awaited this long before its absence counts.
const FIX_AWAITED: TimeDelta = TimeDelta::hours(24);
/// A failure that came on this many other occasions is a familiar one.
const OCCASIONS: usize = 2;
/// Two builders can meet one flaky test, or fill their disks, at the same time by chance.
const BEYOND_CHANCE: usize = 3;
/// Bad workers can have one fault for days, so those of an outside cause have to begin this close.
const FAULTS_BEGIN_WITHIN: TimeDelta = TimeDelta::hours(1);

/// Builders that passed the first suspects *dissent*. This many punctual ones show by themselves that
/// no commit began the failure. Of others it takes this many, and no possible fix.
const DISSENT_NEEDED: usize = 2;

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

/// What a wave is.
enum Finding {
    Outage(Basis),
    /// One commit could have begun it, but none seems to have ended it.
    Unrepaired,
    Nothing,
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
    Message(&'a str),
}

/// A case, with the time from which its builder had been failing in that way.
#[derive(Clone, Copy)]
struct Sighting<'r, 'a> {
    case: &'r Case<'a>,
    since: Time,
    time: Time,
}

/// How a wave ended.
#[derive(PartialEq)]
enum End {
    /// Build history shows the passes, with no possible fix.
    WithNoFix,
    /// No pass is known, and no possible fix has come.
    Unanswered,
    Unknown,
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

    /// Of the cases that no commit explains. Each list is in the order of `since`.
    fn sightings(
        &self,
        likenesses: &[Vec<Likeness<'a>>],
    ) -> HashMap<Shared<'a>, Vec<Sighting<'r, 'a>>> {
        let mut all: HashMap<Shared<'a>, Vec<Sighting<'r, 'a>>> = HashMap::default();
        let mut onsets: HashMap<(Shared<'a>, &str, &String), Time> = HashMap::default();
        for case in self.record.cases.iter().filter(|case| !self.ties[case.position].to_a_commit) {
            let Some(time) = case.build.time else { continue };
            let specific = likenesses[case.position].iter().filter(|own| own.is_specific());
            let mut shared = Vec::from_iter(specific.copied().map(Shared::Likeness));
            if case.symptom.nature == Nature::Machine || case.symptom.names_a_service() {
                let cause = case.symptom.cause;
                shared.extend(
                    cause.signature.as_deref().or(cause.message.as_deref()).map(Shared::Message),
                );
            }
            for shared in shared {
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

    /// A broken test keeps a builder red, so one that turns it red twice has passed in between.
    fn comes_and_goes(&self, sightings: &[Sighting<'_, '_>]) -> bool {
        let mut seen = HashSet::default();
        let mut turns = sightings
            .iter()
            .map(|own| own.case)
            .filter(|case| self.turned_a_timely_builder_red(case));
        turns.any(|case| !seen.insert(case.builder()))
    }

    fn turned_a_timely_builder_red(&self, case: &Case<'_>) -> bool {
        case.build.turned_red() && !self.builders.late.contains(case.builder())
    }

    /// `is_usual` says that the failure comes by chance, so that builders can agree on it by chance too.
    fn examine(&self, cases: &[&Case<'a>], is_usual: bool) -> Finding {
        let mut firsts: BTreeMap<&str, &Case<'a>> = BTreeMap::new();
        for case in cases {
            firsts.entry(case.builder()).or_insert(case);
        }
        let machines =
            HashSet::from_iter(cases.iter().map(|case| case.worker().unwrap_or(case.builder())));
        let symptom = cases[0].symptom;
        if symptom.names_a_service()
            && machines.len() > 1
            && (symptom.nature != Nature::Test || !is_usual)
        {
            return Finding::Outage(Basis::SharedService);
        }
        if firsts.len() < 2
            || is_usual
            || (symptom.nature == Nature::Machine && !began_together(cases))
        {
            return Finding::Nothing;
        }
        let is_onset = |case: &&Case<'_>| case.build.turned_red() && !range(case).is_empty();
        let may_be_chance = symptom.nature != Nature::BuildError && firsts.len() < BEYOND_CHANCE;
        match self.compare_revisions(&Vec::from_iter(firsts.into_values().filter(is_onset))) {
            Finding::Outage(_) if may_be_chance => Finding::Unrepaired,
            finding => finding,
        }
    }

    /// `onsets` has the case that turned each builder red.
    fn compare_revisions(&self, onsets: &[&Case<'a>]) -> Finding {
        let Some(earliest) =
            onsets.iter().min_by_key(|case| range(case).last().map(|commit| commit.id))
        else {
            return Finding::Nothing;
        };
        let (mut suspects, mut dissent, mut punctual) = (range(earliest), 0, 0);
        for case in onsets.iter().filter(|case| self.turned_a_timely_builder_red(case)) {
            if range(case).overlaps(range(earliest)) {
                suspects = suspects.narrowed_to(range(case));
            } else {
                dissent += 1;
                punctual += usize::from(self.builders.punctual.contains(case.builder()));
            }
        }
        let on_different_revisions = Finding::Outage(Basis::DifferentRevisions);
        if punctual >= DISSENT_NEEDED {
            return on_different_revisions;
        }
        match self.end(onsets, earliest, suspects) {
            End::Unknown => Finding::Nothing,
            _ if dissent >= DISSENT_NEEDED || punctual > 0 => on_different_revisions,
            End::WithNoFix if dissent > 0 => on_different_revisions,
            End::WithNoFix if earliest.is_out_of_reach_of_all(suspects) => {
                Finding::Outage(Basis::NoRepair)
            }
            End::Unanswered if dissent > 0 => Finding::Unrepaired,
            // A build error that one commit fits nearly always comes of the source.
            _ if earliest.symptom.nature == Nature::BuildError => Finding::Nothing,
            End::Unanswered if onsets.iter().all(|case| case.red_again_at.is_none()) => {
                Finding::Nothing
            }
            End::WithNoFix | End::Unanswered => Finding::Unrepaired,
        }
    }

    /// `onsets` has each builder's first case, and `suspects` are those that the earliest leaves.
    fn end(&self, onsets: &[&Case<'a>], earliest: &Case<'a>, suspects: Suspects<'a>) -> End {
        let Record { main, repairs, recoveries, now, .. } = self.record;
        let may_fix = |commit: &Commit| repairs.fit(commit, suspects, Some(earliest)) != Fit::None;
        let timely = || onsets.iter().filter(|case| self.turned_a_timely_builder_red(case));
        let mut mendings =
            Vec::from_iter(timely().filter_map(|case| recoveries[case.position].mending));
        if mendings.len() > 1 {
            // A builder can stay red for another reason, so the first half to pass have to have the fix.
            mendings.sort_by_key(|own| own.last().map(|commit| commit.id));
            mendings.truncate(mendings.len().div_ceil(2));
            return if mendings.into_iter().flatten().any(may_fix) {
                End::Unknown
            } else {
                End::WithNoFix
            };
        }
        let Some((landed, now)) = suspects.last().and_then(|commit| commit.landed).zip(*now) else {
            return End::Unknown;
        };
        // A builder that turned red again must have passed before.
        let over_by = timely().filter_map(|case| case.red_again_at).min();
        let end = over_by.unwrap_or(now).min(landed + ANSWER_WITHIN);
        let since = main.commits.gained(main.commits.count_at(landed)..main.commits.count_at(end));
        let has_waited = over_by.is_some() || now - landed >= FIX_AWAITED;
        if has_waited && !since.iter().any(may_fix) { End::Unanswered } else { End::Unknown }
    }
}

/// Whether enough machines met a fault for the first time at once.
fn began_together(cases: &[&Case<'_>]) -> bool {
    let mut seen = HashSet::default();
    let firsts = cases.iter().filter(|case| seen.insert(case.worker().unwrap_or(case.builder())));
    let mut times = Vec::from_iter(firsts.filter_map(|case| case.build.time));
    times.sort();
    times
        .windows(BEYOND_CHANCE)
        .any(|close| close[BEYOND_CHANCE - 1] - close[0] <= FAULTS_BEGIN_WITHIN)
}

/// The commits that could have turned the builder red.
fn range<'a>(case: &Case<'a>) -> Suspects<'a> {
    case.since_pass.unwrap_or(case.suspects)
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
