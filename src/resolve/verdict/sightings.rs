//! Where else a failure was seen. Every question costs a search, however common the failure is.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use chrono::TimeDelta;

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
    /// How strongly the evidence points at this PR, from 0 to 3.
    pub suspicion: usize,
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
    /// For each level of suspicion, the times and families that reach it.
    suspects: [Vec<(Time, i64)>; 4],
}

impl<'a, K: Hash + Eq> Sightings<'a, K> {
    pub fn new<'s>(sightings: impl Iterator<Item = (K, &'s Sighting<'a>)>) -> Self
    where
        'a: 's,
    {
        let mut by_key: HashMap<K, Vec<Sighting<'a>>> = HashMap::new();
        sightings.for_each(|(key, sighting)| by_key.entry(key).or_default().push(*sighting));
        Self {
            groups: by_key
                .into_iter()
                .map(|(key, sightings)| (key, Group::new(sightings)))
                .collect(),
        }
    }

    /// Whether this PR's family is the only one that drew the failure.
    pub fn is_alone(&self, key: &K, own: &Sighting<'_>) -> bool {
        let families = self.groups.get(key).map(|group| &group.families);
        own.family.is_some() && families.is_none_or(|families| families.len() == 1)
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

    /// Whether another PR drew the failure at about the same time, and is at least as suspect.
    pub fn has_likelier_neighbour(&self, key: &K, own: &Sighting<'_>) -> bool {
        let (Some(group), Some(time)) = (self.groups.get(key), own.time) else { return false };
        let suspects = &group.suspects[own.suspicion];
        let near = &suspects[suspects.partition_point(|(other, _)| *other < time - ONE_BREAKAGE)..];
        let mut near = near.iter().take_while(|(other, _)| *other <= time + ONE_BREAKAGE);
        own.family.is_some() && near.any(|(_, family)| Some(*family) != own.family)
    }
}

impl<'a> Group<'a> {
    fn new(mut sightings: Vec<Sighting<'a>>) -> Self {
        let mut group = Group::default();
        sightings.sort_by_key(|sighting| crate::model::time::dated_first(sighting.time));
        let mut listed: HashSet<(i64, usize, i64)> = HashSet::new();
        for sighting in sightings {
            let Some(family) = sighting.family else { continue };
            let is_first = group.families.insert(family);
            let Some(time) = sighting.time else { continue };
            if is_first {
                group.votes.push(sighting);
            }
            // One entry a day for a family keeps the search for a neighbour short.
            for level in (0..=sighting.suspicion)
                .filter(|level| listed.insert((family, *level, time.timestamp() / 86_400)))
            {
                group.suspects[level].push((time, family));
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
