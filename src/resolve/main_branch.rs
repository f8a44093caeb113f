//! What happened on main: the PRs, and the commits in time order.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::Result;

use super::changes::AllChanges;
use super::dates::OddDates;
use super::people::People;
use super::repairs::{self, Reference};
use super::reverts::{self, Families};
use super::{history, pull_requests};
use crate::facts::{Facts, Link};
use crate::model::{CommitRow, Failure, Problem, PullRequest, Time};

/// A shorter hash is as likely to be a word or a number.
const SHORTEST_HASH: usize = 7;

pub struct Main {
    pub pull_requests: BTreeMap<i64, PullRequest>,
    /// In time order, with the undated last.
    pub commits: Vec<CommitRow>,
    pub families: Families,
    /// The commits that refer to an earlier PR or build, in time order.
    pub references: Vec<Reference>,
    pub links: Vec<Link>,
    /// The changes in build history that have odd dates.
    pub problems: Vec<Problem>,
    /// Positions in `commits`, in the order of their hashes.
    by_hash: Vec<usize>,
}

impl Main {
    pub fn of(facts: &Facts, odd_dates: &OddDates) -> Result<Self> {
        let mut changes = AllChanges::of(facts);
        for commit in changes
            .commits
            .values_mut()
            .filter(|commit| odd_dates.believed(commit.time) != commit.time)
        {
            commit.to_mut().time = None;
        }
        let (unmailed, problems) = history::changes::add_unmailed(facts, &mut changes)?;
        let mut pull_requests = pull_requests::resolve(&changes);
        for row in pull_requests
            .values_mut()
            .filter(|row| row.commit.as_ref().is_some_and(|hash| unmailed.contains(hash)))
        {
            row.only_in_history =
                changes.titles.binary_search_by_key(&row.pr, |title| title.pr).is_err();
        }
        let (commits, families) = reverts::link(&changes, &mut pull_requests);
        let references = repairs::references(&changes, &commits);
        let mut by_hash = Vec::from_iter(0..commits.len());
        by_hash.sort_unstable_by_key(|position| &commits[*position].hash);
        let mut links = std::mem::take(&mut changes.links);
        if !links.is_empty() {
            let people = People::new(&changes);
            for link in &mut links {
                link.author = link.author.take().map(|author| match link.commit {
                    Some(_) => people.login_of(&author).unwrap_or(author),
                    None => people.spelling(&author),
                });
            }
        }
        Ok(Main { links, pull_requests, commits, families, references, problems, by_hash })
    }

    /// The PR that was notified of a failure.
    pub fn notified(&self, failure: &Failure) -> Option<&PullRequest> {
        self.pull_requests.get(&failure.pr?)
    }

    /// The commit that has this hash, or the first that starts with it.
    pub fn commit(&self, hash: &str) -> Option<&CommitRow> {
        let hash = hash.to_lowercase();
        let at = self.by_hash.partition_point(|position| self.commits[*position].hash < hash);
        let commit = &self.commits[*self.by_hash.get(at)?];
        let is_start = hash.len() >= SHORTEST_HASH && commit.hash.starts_with(&hash);
        (is_start || commit.hash == hash).then_some(commit)
    }

    pub fn time_of(&self, hash: &str) -> Option<Time> {
        self.commit(hash)?.time
    }

    pub fn commits_within(&self, times: RangeInclusive<Time>) -> impl Iterator<Item = &CommitRow> {
        let is_before = |commit: &CommitRow| commit.time.is_some_and(|time| time < *times.start());
        self.commits[self.commits.partition_point(is_before)..]
            .iter()
            .take_while(move |commit| commit.time.is_some_and(|time| time <= *times.end()))
            .filter(|commit| commit.on_main)
    }
}
