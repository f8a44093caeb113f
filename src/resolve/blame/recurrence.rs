//! Whether a failure keeps coming back on other people's commits. Each lookup is a binary search, so
//! a very common failure costs no more than a rare one.

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::case::{Case, ONE_BREAKAGE};
use super::episodes::Episode;
use super::groups::Group;
use super::symptom::{Nature, Symptom};
use crate::llvm::suites::suite_of;
use crate::model::Time;
use crate::resolve::repository::Change;

const SIGHTINGS_NEEDED: usize = 2;
/// Where authors are unknown, two sightings could be on the same person's commits.
const ANONYMOUS_SIGHTINGS_NEEDED: usize = 3;
/// Every builder times out now and then, so "often" takes this many sightings.
const OFTEN: usize = 3;
/// Those have to lie within this time of the case, before or after it.
const OFTEN_WITHIN: TimeDelta = TimeDelta::days(30);
/// This many sightings are looked at from each end of a list.
const SIGHTINGS_READ: usize = 50;
/// A folder or suite is flaky if this many of its tests flaked for each one that was broken.
const FLAKES_PER_BREAKAGE: usize = 2;

/// What was seen. All but `Signature` apply to one builder, whose name is their first field.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Topic<'a> {
    Signature(&'a str),
    Test(&'a str, &'a str),
    Nature(&'a str, Nature),
}

struct Sighting<'a> {
    time: Time,
    family: Change,
    author: Option<&'a str>,
}

#[derive(Default)]
struct Place<'a> {
    flaky: HashSet<&'a str>,
    broken: HashSet<&'a str>,
}

#[derive(Default)]
pub struct Sightings<'a> {
    /// In time order, with one for each commit and its reverts and relands.
    of: HashMap<Topic<'a>, Vec<Sighting<'a>>>,
    /// By builder, and by folder or suite.
    places: HashMap<(&'a str, &'a str), Place<'a>>,
}

/// The sightings as they bear on one case, whose own family and author don't count.
pub struct Recurrence<'s, 'a> {
    sightings: &'s Sightings<'a>,
    case: &'s Case<'a>,
    family: Option<Change>,
    author: Option<&'a str>,
}

fn signature(symptom: Symptom<'_>) -> Option<Topic<'_>> {
    symptom.signature().map(Topic::Signature)
}

fn test<'a>(symptom: Symptom<'a>, case: &Case<'a>) -> Option<Topic<'a>> {
    symptom.signature()?;
    Some(Topic::Test(case.builder(), symptom.cause.test.as_deref()?))
}

fn timeout_or_race<'a>(case: &Case<'a>) -> Option<Topic<'a>> {
    let nature = case.symptom.nature;
    matches!(nature, Nature::Timeout | Nature::Race)
        .then_some(Topic::Nature(case.builder(), nature))
}

fn places<'a>(case: &Case<'a>) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let Symptom { cause, nature, .. } = case.symptom;
    let test = cause.test.as_deref().filter(|_| nature == Nature::Test).unwrap_or_default();
    let (builder, folder) = (case.builder(), test.rsplit_once('/').map(|(folder, _)| folder));
    folder.into_iter().chain(suite_of(test)).map(move |place| (builder, place))
}

impl<'a> Sightings<'a> {
    /// `is_in_outage` tells the cases that say nothing of their tests.
    pub fn of(episodes: &[Episode<'_, 'a>], is_in_outage: impl Fn(&Case<'_>) -> bool) -> Self {
        let mut counted: Vec<(&Case<'a>, &Group<'_, 'a>)> = Vec::new();
        for episode in episodes {
            // A breakage that is tied to its suspects doesn't count. Any other counts once, however
            // many commits it reaches.
            let count = match (episode.first().stands_out(), episode.is_breakage()) {
                (true, _) => 0,
                (false, true) => 1,
                (false, false) => episode.groups.len(),
            };
            for group in &episode.groups[..count] {
                counted.extend(
                    group
                        .cases
                        .iter()
                        .filter(|case| case.build.turned_red() && !is_in_outage(case))
                        .map(|case| (*case, group)),
                );
            }
        }
        counted.sort_by_key(|(case, _)| case.build.time);
        let (mut all, mut seen) = (Sightings::default(), HashSet::default());
        for (case, group) in &counted {
            let Some((time, family)) = case.build.time.zip(group.family) else { continue };
            let of_symptoms =
                case.symptoms.iter().flat_map(|own| [signature(*own), test(*own, case)]);
            for topic in of_symptoms.chain([timeout_or_race(case)]).flatten() {
                if seen.insert((topic, family)) {
                    all.of.entry(topic).or_default().push(Sighting {
                        time,
                        family,
                        author: author_of(group),
                    });
                }
            }
        }
        for (case, group) in counted {
            let own = all.on(case, group);
            if own.signature_recurs()
                || own.test_recurs()
                || case.is_out_of_reach_of_all(group.suspects)
            {
                all.add_to_places(case, |place| &mut place.flaky);
            }
        }
        for first in episodes.iter().map(Episode::first).filter(|first| first.stands_out()) {
            for case in first.cases.iter().filter(|case| !is_in_outage(case)) {
                all.add_to_places(case, |place| &mut place.broken);
            }
        }
        all
    }

    fn add_to_places(
        &mut self,
        case: &Case<'a>,
        tests: for<'p> fn(&'p mut Place<'a>) -> &'p mut HashSet<&'a str>,
    ) {
        for key in places(case) {
            tests(self.places.entry(key).or_default()).extend(case.symptom.cause.test.as_deref());
        }
    }

    pub fn on<'s>(&'s self, case: &'s Case<'a>, group: &Group<'_, 'a>) -> Recurrence<'s, 'a> {
        Recurrence { sightings: self, case, family: group.family, author: author_of(group) }
    }
}

fn author_of<'a>(group: &Group<'_, 'a>) -> Option<&'a str> {
    group.suspects.only()?.author.as_deref()
}

impl<'s, 'a> Recurrence<'s, 'a> {
    fn of(&self, topic: Option<Topic<'a>>) -> &'s [Sighting<'a>] {
        topic.and_then(|topic| self.sightings.of.get(&topic)).map_or(&[], Vec::as_slice)
    }

    /// Whether another commit met the signature, outside any breakage that is tied to its suspects.
    pub fn was_seen_elsewhere(&self) -> bool {
        self.of(signature(self.case.symptom)).iter().any(|other| Some(other.family) != self.family)
    }

    pub fn signature_recurs(&self) -> bool {
        self.recurs(signature(self.case.symptom))
    }

    pub fn test_recurs(&self) -> bool {
        self.recurs(test(self.case.symptom, self.case))
    }

    /// Whether the log has another error, which doesn't recur.
    pub fn has_other_news(&self) -> bool {
        self.other_news().next().is_some()
    }

    /// The log's other errors that don't recur.
    pub fn other_news(&self) -> impl Iterator<Item = &Symptom<'a>> {
        // One race loses the same header for many files.
        let is_specific =
            |own: &&Symptom<'_>| own.signature().is_some() && own.nature != Nature::Race;
        self.case.symptoms.iter().filter(is_specific).filter(|own| {
            own.signature() != self.case.symptom.signature()
                && !self.recurs(signature(**own))
                && !self.recurs(test(**own, self.case))
        })
    }

    fn recurs(&self, topic: Option<Topic<'a>>) -> bool {
        let sightings = self.of(topic);
        let has_authors = self.author.is_some()
            && sightings
                .iter()
                .take(ANONYMOUS_SIGHTINGS_NEEDED)
                .all(|other| other.author.is_some());
        self.are_enough(
            sightings,
            if has_authors { SIGHTINGS_NEEDED } else { ANONYMOUS_SIGHTINGS_NEEDED },
        )
    }

    /// Whether the builder often times out, or misses generated headers, as it did here.
    pub fn happens_often(&self) -> bool {
        let (sightings, Some(time)) = (self.of(timeout_or_race(self.case)), self.case.build.time)
        else {
            return false;
        };
        let position = |time: Time| sightings.partition_point(|other| other.time < time);
        self.are_enough(
            &sightings[position(time - OFTEN_WITHIN)..position(time + OFTEN_WITHIN)],
            OFTEN,
        )
    }

    /// Whether other tests in the folder or suite flake on this builder more than they break.
    pub fn is_in_flaky_place(&self) -> bool {
        let own = self.case.symptom.cause.test.as_deref().unwrap_or_default();
        places(self.case).filter_map(|key| self.sightings.places.get(&key)).any(|place| {
            let others = place.flaky.len() - usize::from(place.flaky.contains(own));
            others > FLAKES_PER_BREAKAGE * place.broken.len()
        })
    }

    /// Whether enough are on other authors' commits, and too far apart to come from one breakage.
    fn are_enough(&self, sightings: &[Sighting<'_>], needed: usize) -> bool {
        let is_other = |other: &&Sighting<'_>| {
            Some(other.family) != self.family
                && (self.author.is_none() || other.author != self.author)
        };
        let earliest =
            Vec::from_iter(sightings.iter().take(SIGHTINGS_READ).filter(is_other).take(needed));
        let last = sightings.iter().rev().take(SIGHTINGS_READ).find(is_other);
        earliest.len() == needed
            && last.is_some_and(|last| last.time - earliest[0].time > ONE_BREAKAGE)
    }
}
