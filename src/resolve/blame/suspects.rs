//! The commits that may have caused a failure.

use crate::resolve::repository::{Commit, CommitId, Commits};

/// One commit, or a run of them in main's order. None are known if it is empty.
#[derive(Clone, Copy)]
pub struct Suspects<'a> {
    ids: &'a [CommitId],
    commits: &'a Commits,
}

impl<'a> Suspects<'a> {
    pub fn new(ids: &'a [CommitId], commits: &'a Commits) -> Self {
        Suspects { ids, commits }
    }

    pub fn iter(self) -> impl Iterator<Item = &'a Commit> + Clone {
        self.ids.iter().map(move |id| &self.commits[*id])
    }

    pub fn len(self) -> usize {
        self.ids.len()
    }

    pub fn is_empty(self) -> bool {
        self.ids.is_empty()
    }

    pub fn first(self) -> Option<&'a Commit> {
        self.iter().next()
    }

    pub fn last(self) -> Option<&'a Commit> {
        self.ids.last().map(|id| &self.commits[*id])
    }

    pub fn only(self) -> Option<&'a Commit> {
        self.first().filter(|_| self.len() == 1)
    }

    pub fn has(self, commit: &Commit) -> bool {
        self.ids.binary_search(&commit.id).is_ok()
    }

    pub fn is(self, other: Self) -> bool {
        self.ids == other.ids
    }

    pub fn overlaps(self, other: Self) -> bool {
        !self.shared_with(other).is_empty()
    }

    pub fn shared_with(self, other: Self) -> Self {
        let from = self.ids.partition_point(|id| Some(id) < other.ids.first());
        let to = self.ids.partition_point(|id| Some(id) <= other.ids.last());
        let within = Suspects { ids: self.ids.get(from..to).unwrap_or_default(), ..self };
        // A commit that only mail tells of can lie within a run and be no part of it.
        if within.first().is_some_and(|first| other.has(first)) { within } else { self.none() }
    }

    /// Those that are `left`, or all of them if none is.
    pub fn narrowed_to(self, left: Self) -> Self {
        Some(self.shared_with(left)).filter(|shared| !shared.is_empty()).unwrap_or(self)
    }

    /// Those that a build of `revision` had.
    pub fn up_to(self, revision: &Commit) -> Self {
        Suspects { ids: &self.ids[..self.ids.partition_point(|id| *id <= revision.id)], ..self }
    }

    pub fn just(self, commit: &'a Commit) -> Self {
        Suspects { ids: std::slice::from_ref(&commit.id), ..self }
    }

    pub fn none(self) -> Self {
        Suspects { ids: &[], ..self }
    }
}
