//! Where else a failure was seen. Every question costs a search, however common the failure is.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use chrono::TimeDelta;

use super::report::Report;
use crate::model::Time;

/// Sightings closer than this can be one breakage, which several builders pin on different PRs.
const ONE_BREAKAGE: TimeDelta = TimeDelta::hours(48);
const VOTES_NEEDED: usize = 2;
/// Where authors are unknown, two votes could be the same person's.
const ANONYMOUS_VOTES_NEEDED: usize = 3;

#[derive(Debug, Clone, Copy)]
pub struct Sighting<'a> {
    /// The PR with its reverts and relands. Direct mail has none, and so no vote.
    pub family: Option<i64>,
    pub author: Option<&'a str>,
    pub time: Option<Time>,
}

impl<'a> Sighting<'a> {
    pub fn of(report: &Report<'a>) -> Self {
        Sighting {
            family: report.family,
            author: report.failure.pr_author.as_deref(),
            time: report.failure.time,
        }
    }
}

pub struct Sightings<'a, K> {
    groups: HashMap<K, Group<'a>>,
}

#[derive(Default)]
struct Group<'a> {
    families: HashSet<i64>,
    /// Each family's first dated sighting, by time.
    votes: Vec<Sighting<'a>>,
    /// For each vote, the next and the last vote of another author. An author's own votes are
    /// skipped in one step by them.
    next_author: Vec<usize>,
    previous_author: Vec<Option<usize>>,
}

impl<'a, K: Hash + Eq> Sightings<'a, K> {
    pub fn new(sightings: impl Iterator<Item = (K, Sighting<'a>)>) -> Self {
        let mut by_key: HashMap<K, Vec<Sighting<'a>>> = HashMap::new();
        sightings.for_each(|(key, sighting)| by_key.entry(key).or_default().push(sighting));
        Self {
            groups: by_key
                .into_iter()
                .map(|(key, sightings)| (key, Group::new(sightings)))
                .collect(),
        }
    }

    /// Whether no other family drew the failure.
    pub fn is_alone(&self, key: &K, own: &Sighting<'_>) -> bool {
        let families = self.groups.get(key).map(|group| &group.families);
        own.family
            .is_some_and(|own| families.is_none_or(|all| all.iter().all(|family| *family == own)))
    }

    /// Whether enough PRs of other authors drew the failure, too far apart to be one breakage.
    pub fn recurs(&self, key: &K, own: &Sighting<'_>) -> bool {
        let Some(group) = self.groups.get(key) else { return false };
        let step_on = |index: usize, past_author: bool| {
            Some(if past_author { group.next_author[index] } else { index + 1 })
        };
        let step_back = |index: usize, past_author: bool| {
            if past_author { group.previous_author[index] } else { index.checked_sub(1) }
        };
        let first: Vec<_> =
            group.others(own, Some(0), step_on).take(ANONYMOUS_VOTES_NEEDED).collect();
        let last = group.others(own, group.votes.len().checked_sub(1), step_back).next();
        let authors_known = own.author.is_some() && first.iter().all(|vote| vote.author.is_some());
        let spread = first.first().and_then(|first| Some(last?.time? - first.time?));
        first.len() >= if authors_known { VOTES_NEEDED } else { ANONYMOUS_VOTES_NEEDED }
            && spread > Some(ONE_BREAKAGE)
    }
}

impl<'a> Group<'a> {
    fn new(mut sightings: Vec<Sighting<'a>>) -> Self {
        let mut group = Group::default();
        sightings.sort_by_key(|sighting| crate::model::time::dated_first(sighting.time));
        for sighting in sightings {
            if sighting.family.is_some_and(|family| group.families.insert(family))
                && sighting.time.is_some()
            {
                group.votes.push(sighting);
            }
        }
        for run in group.votes.chunk_by(|a, b| a.author == b.author) {
            let start = group.next_author.len();
            group.next_author.extend(std::iter::repeat_n(start + run.len(), run.len()));
            group.previous_author.extend(std::iter::repeat_n(start.checked_sub(1), run.len()));
        }
        group
    }

    /// The votes of other families and authors, from `index` in the direction of `step`.
    fn others(
        &self,
        own: &Sighting<'_>,
        mut index: Option<usize>,
        step: impl Fn(usize, bool) -> Option<usize>,
    ) -> impl Iterator<Item = &Sighting<'a>> {
        std::iter::from_fn(move || {
            loop {
                let vote = self.votes.get(index?)?;
                let same_author = own.author.is_some() && vote.author == own.author;
                index = step(index?, same_author);
                if !same_author && vote.family != own.family {
                    return Some(vote);
                }
            }
        })
    }
}
