//! Counts the *votes* for a failure being flaky: the PRs of other authors that drew it too. Each
//! lookup is a binary search, so a very common failure costs no more than a rare one.

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::episodes::Episode;
use crate::model::Time;
use crate::resolve::reports::{Class, Report};

/// Votes that are closer together than this may come from one breakage, reported on different PRs.
const ONE_BREAKAGE: TimeDelta = TimeDelta::hours(48);
const VOTES_NEEDED: usize = 2;
/// Where authors are unknown, two votes could be the same person's.
const ANONYMOUS_VOTES_NEEDED: usize = 3;
/// Every builder times out now and then, so a habit takes this many votes.
const HABIT_VOTES_NEEDED: usize = 3;
/// Those votes have to lie within this time of the report, before or after it.
const HABIT_WINDOW: TimeDelta = TimeDelta::days(30);
/// This many votes are looked at from each end of a list.
const VOTES_READ: usize = 50;
/// A folder or suite is flaky if this many of its tests flaked for each one that was broken.
const FLAKES_PER_BREAKAGE: usize = 2;

/// What a vote is for. All but `Signature` apply to one builder, whose name is their first field.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Topic<'a> {
    Signature(&'a str),
    Test(&'a str, &'a str),
    Habit(&'a str, Class),
}

struct Vote<'a> {
    time: Time,
    family: i64,
    author: Option<&'a str>,
}

#[derive(Default)]
struct Place<'a> {
    flaky: HashSet<&'a str>,
    broken: HashSet<&'a str>,
}

#[derive(Default)]
pub struct FlakeCounts<'a> {
    /// In time order, with one vote for each PR and its reverts and relands.
    votes: HashMap<Topic<'a>, Vec<Vote<'a>>>,
    /// By builder, and by folder or suite.
    places: HashMap<(&'a str, &'a str), Place<'a>>,
}

fn signature<'a>(report: &Report<'a>) -> Option<Topic<'a>> {
    report.signature().map(Topic::Signature)
}

fn test<'a>(report: &Report<'a>) -> Option<Topic<'a>> {
    report.signature()?;
    Some(Topic::Test(report.builder(), report.cause.test.as_deref()?))
}

fn habit<'a>(report: &Report<'a>) -> Option<Topic<'a>> {
    matches!(report.class, Class::Timeout | Class::Race)
        .then_some(Topic::Habit(report.builder(), report.class))
}

fn places<'a>(report: &Report<'a>) -> impl Iterator<Item = (&'a str, &'a str)> {
    let test =
        report.cause.test.as_deref().filter(|_| report.class == Class::Test).unwrap_or_default();
    let folder = test.rsplit_once('/').map(|(folder, _)| folder);
    folder
        .into_iter()
        .chain(crate::llvm::suites::suite_of(test))
        .map(|place| (report.builder(), place))
}

impl<'a> FlakeCounts<'a> {
    pub fn of(episodes: &[Episode<'_, 'a>]) -> Self {
        let mut counts = FlakeCounts::default();
        let mut voters: Vec<&Report<'a>> = Vec::new();
        for episode in episodes {
            // A breakage that is tied to a PR gets no vote. Any other gets one, however many PRs it
            // hits.
            let voting = match (episode.lead().stands_out(), episode.is_breakage()) {
                (true, _) => 0,
                (false, true) => 1,
                (false, false) => episode.hits.len(),
            };
            voters.extend(
                episode.hits[..voting]
                    .iter()
                    .flat_map(|hit| &hit.reports)
                    .map(|(_, report)| report),
            );
        }
        voters.retain(|report| report.failure.is_green_to_red());
        voters.sort_by_key(|report| report.failure.time);
        let mut has_voted = HashSet::default();
        for report in &voters {
            let (Some(time), Some(family)) = (report.failure.time, report.family) else { continue };
            for topic in [signature(report), test(report), habit(report)].into_iter().flatten() {
                if has_voted.insert((topic, family)) {
                    let author = report.failure.pr_author.as_deref();
                    counts.votes.entry(topic).or_default().push(Vote { time, family, author });
                }
            }
        }
        for report in voters {
            if counts.signature_recurs(report)
                || counts.recurs(test(report), report)
                || report.is_out_of_reach()
            {
                counts.add_to_places(report, |place| &mut place.flaky);
            }
        }
        for lead in episodes.iter().map(Episode::lead).filter(|lead| lead.stands_out()) {
            for (_, report) in &lead.reports {
                counts.add_to_places(report, |place| &mut place.broken);
            }
        }
        counts
    }

    fn add_to_places(
        &mut self,
        report: &Report<'a>,
        tests: for<'p> fn(&'p mut Place<'a>) -> &'p mut HashSet<&'a str>,
    ) {
        for key in places(report) {
            tests(self.places.entry(key).or_default()).extend(report.cause.test.as_deref());
        }
    }

    fn votes(&self, topic: Option<Topic<'a>>) -> &[Vote<'a>] {
        topic.and_then(|topic| self.votes.get(&topic)).map_or(&[], Vec::as_slice)
    }

    /// Whether another PR drew the signature, outside any breakage that is tied to a PR.
    pub fn was_seen_elsewhere(&self, report: &Report<'a>) -> bool {
        self.votes(signature(report)).iter().any(|vote| Some(vote.family) != report.family)
    }

    pub fn signature_recurs(&self, report: &Report<'a>) -> bool {
        self.recurs(signature(report), report)
    }

    pub fn test_recurs(&self, report: &Report<'a>) -> bool {
        self.recurs(test(report), report)
    }

    fn recurs(&self, topic: Option<Topic<'a>>, report: &Report<'a>) -> bool {
        let votes = self.votes(topic);
        let has_authors = report.failure.pr_author.is_some()
            && votes.iter().take(ANONYMOUS_VOTES_NEEDED).all(|vote| vote.author.is_some());
        is_carried(votes, report, if has_authors { VOTES_NEEDED } else { ANONYMOUS_VOTES_NEEDED })
    }

    /// Whether the builder keeps timing out, or missing generated headers, as it did here.
    pub fn is_habit(&self, report: &Report<'a>) -> bool {
        let (votes, Some(time)) = (self.votes(habit(report)), report.failure.time) else {
            return false;
        };
        let position = |time: Time| votes.partition_point(|vote| vote.time < time);
        is_carried(
            &votes[position(time - HABIT_WINDOW)..position(time + HABIT_WINDOW)],
            report,
            HABIT_VOTES_NEEDED,
        )
    }

    /// Whether other tests in the folder or suite flake on this builder more than they break.
    pub fn is_flaky_place(&self, report: &Report<'a>) -> bool {
        let own = report.cause.test.as_deref().unwrap_or_default();
        places(report).filter_map(|key| self.places.get(&key)).any(|place| {
            let others = place.flaky.len() - usize::from(place.flaky.contains(own));
            others > FLAKES_PER_BREAKAGE * place.broken.len()
        })
    }
}

/// Whether there are enough votes from other authors, too far apart to come from one breakage.
fn is_carried(votes: &[Vote<'_>], report: &Report<'_>, needed: usize) -> bool {
    let author = report.failure.pr_author.as_deref();
    let is_other = |vote: &&Vote<'_>| {
        Some(vote.family) != report.family && (author.is_none() || vote.author != author)
    };
    let earliest: Vec<&Vote<'_>> =
        votes.iter().take(VOTES_READ).filter(is_other).take(needed).collect();
    let last = votes.iter().rev().take(VOTES_READ).find(is_other);
    earliest.len() == needed && last.is_some_and(|last| last.time - earliest[0].time > ONE_BREAKAGE)
}
