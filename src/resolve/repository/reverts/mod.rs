//! Links reverts and relands to the commits that they undo or bring back.

mod families;
mod linker;
mod titles;

use std::collections::BTreeSet;

use foldhash::HashMap;

pub use families::Change;
use families::Families;
use titles::Role;

use super::changes::AllChanges;
use super::commit::{Commit, CommitId};
use super::commits::Commits;
use crate::facts::references;
use crate::facts::statement::Verb;
use crate::llvm;

#[derive(Default)]
pub struct Reverts {
    links: HashMap<CommitId, Links>,
    families: Families,
}

/// What one commit undid or brought back, and what was done to it.
#[derive(Debug, Default)]
pub struct Links {
    pub reverts: Vec<CommitId>,
    /// What a reland among those had brought back, if that reland had no PR of its own.
    pub takes_out_again: Vec<CommitId>,
    pub relands: Vec<CommitId>,
    pub first_revert: Option<CommitId>,
    pub first_reland: Option<CommitId>,
}

static NO_LINKS: Links = Links {
    reverts: Vec::new(),
    takes_out_again: Vec::new(),
    relands: Vec::new(),
    first_revert: None,
    first_reland: None,
};

impl Reverts {
    /// `commits` gains the PRs that only a revert or a reland names.
    pub(super) fn link(changes: &AllChanges<'_>, commits: &mut Commits) -> Self {
        let mut all = Reverts::default();
        for (id, effect) in linker::effects(changes, commits) {
            let mut ids_of = |changes: BTreeSet<Change>| {
                Vec::from_iter(changes.into_iter().map(|change| match change {
                    Change::Pr(number) => commits.add_pr(number),
                    Change::Push(id) => id,
                }))
            };
            let [reverts, takes_out_again, relands] =
                [effect.reverts, effect.takes_out_again, effect.relands].map(&mut ids_of);
            for earlier in reverts.iter().chain(&takes_out_again) {
                all.links.entry(*earlier).or_default().first_revert.get_or_insert(id);
            }
            for earlier in &relands {
                all.links.entry(*earlier).or_default().first_reland.get_or_insert(id);
            }
            for earlier in reverts.iter().chain(&relands) {
                all.families.join(Change::of(&commits[id]), Change::of(&commits[*earlier]));
            }
            let own = all.links.entry(id).or_default();
            (own.reverts, own.takes_out_again, own.relands) = (reverts, takes_out_again, relands);
        }
        all.join_by_words(changes, commits);
        all
    }

    /// A revert whose commit mail is missing still shows in its PR's title or description.
    fn join_by_words(&mut self, changes: &AllChanges<'_>, commits: &Commits) {
        let mut join =
            |one: i64, other: i64| self.families.join(Change::Pr(one), Change::Pr(other));
        for (pr, _) in commits.prs() {
            let Some(title) = pr.title.as_deref().filter(|title| title.contains('#')) else {
                continue;
            };
            let reading = titles::read(title);
            if reading.role != Role::Change {
                let stated = references::find(title, "", llvm::repository());
                let stated = stated.iter().filter_map(|said| changes.pr_of(&said.target));
                reading.numbers.into_iter().chain(stated).for_each(|other| join(pr.number, other));
            }
        }
        for row in &changes.references {
            if matches!(row.target.verb, Verb::Reverts | Verb::Relands)
                && let Some(other) = changes.pr_of(&row.target.target)
            {
                join(row.pr, other);
            }
        }
    }

    pub fn of(&self, commit: &Commit) -> &Links {
        self.links.get(&commit.id).unwrap_or(&NO_LINKS)
    }

    /// The same for a commit, its reverts and its relands.
    pub fn family(&self, commit: &Commit) -> Change {
        self.families.of(Change::of(commit))
    }
}

#[cfg(test)]
mod tests;
