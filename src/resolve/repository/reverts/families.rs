//! Groups each change with its reverts and relands.

use foldhash::HashMap;

use crate::resolve::repository::commit::{Commit, CommitId};

/// A change by its PR, which may be all that is known of it, or else by its commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Change {
    Pr(i64),
    Push(CommitId),
}

impl Change {
    pub fn of(commit: &Commit) -> Self {
        commit.pr_number().map_or(Change::Push(commit.id), Change::Pr)
    }
}

#[derive(Debug, Default)]
pub struct Families {
    parents: HashMap<Change, Change>,
}

impl Families {
    /// The same for every change of a family.
    pub fn of(&self, mut change: Change) -> Change {
        while let Some(parent) = self.parents.get(&change) {
            change = *parent;
        }
        change
    }

    pub fn join(&mut self, one: Change, other: Change) {
        let (one, other) = (self.of(one), self.of(other));
        if one != other {
            self.parents.insert(one.max(other), one.min(other));
        }
    }
}
