//! The earlier changes and the builds that each commit's message refers to.

use std::collections::BTreeSet;

use super::changes::AllChanges;
use super::commit::{Commit, CommitId};
use super::commits::Commits;
use crate::facts::repair_words::{only_tidies, says_repair, speaks_of_ci};
use crate::facts::statement::{Target, Verb};

pub struct References {
    pub named: BTreeSet<CommitId>,
    /// Those of them that it says it repairs.
    pub repaired: BTreeSet<CommitId>,
    /// Those that it says it follows up.
    pub followed: BTreeSet<CommitId>,
    /// The builds that it links.
    pub urls: Vec<String>,
    pub speaks_of_ci: bool,
    pub only_tidies: bool,
}

impl References {
    /// `None` if the message refers to nothing.
    pub fn of(commit: &Commit, commits: &Commits, changes: &AllChanges<'_>) -> Option<Self> {
        let message = changes.commits.get(commit.hash.as_deref()?)?;
        let described = commit.pr_number().into_iter().flat_map(|pr| changes.described_by(pr));
        let stated = message.references.iter().chain(described);
        let mut repaired: Vec<&Target> =
            stated.filter(|said| said.verb == Verb::Fixes).map(|said| &said.target).collect();
        // "Follow-up to #1" claims a repair if the title does.
        if !message.follows.is_empty() && says_repair(commit.title()) {
            repaired.extend(&message.follows);
        }
        let others = message.follows.iter().chain(&message.also_named);
        let all = Vec::from_iter(repaired.iter().copied().chain(others));
        all.first()?;
        // Most numbers in a message are issues, which name no commit.
        let earlier = |targets: &[&Target]| {
            let named = targets.iter().filter_map(|target| commits.meant_by(target));
            let is_earlier =
                |other: &&Commit| other.id != commit.id && other.is_after(commit) != Some(true);
            named.filter(is_earlier).map(|other| other.id).collect()
        };
        let urls = all.iter().filter_map(|target| match target {
            Target::Build(url) => Some(url.clone()),
            _ => None,
        });
        Some(References {
            named: earlier(&all),
            repaired: earlier(&repaired),
            followed: earlier(&Vec::from_iter(&message.follows)),
            urls: urls.collect(),
            speaks_of_ci: message.speaks_of_ci.unwrap_or_else(|| speaks_of_ci(commit.title())),
            only_tidies: message.only_tidies.unwrap_or_else(|| only_tidies(commit.title(), "")),
        })
    }
}
