//! Finds what each commit reverts or relands.
//!
//! The commit message is tried first, then a PR number at the end of the title, then the title's
//! words. A wrong link blames a person, so the search stops if the message gives the hash of some
//! other commit.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::families::Change;
use super::titles::{self, Role};
use crate::facts::statement::{Statement, Target, Verb};
use crate::resolve::repository::changes::AllChanges;
use crate::resolve::repository::commit::{Commit, CommitId};
use crate::resolve::repository::commits::Commits;

#[derive(Debug, Default, Clone)]
pub struct Effect {
    pub reverts: BTreeSet<Change>,
    /// What leaves the tree along with those, since a reland among them had no PR of its own.
    pub takes_out_again: BTreeSet<Change>,
    pub relands: BTreeSet<Change>,
    /// It undoes something, which may lie outside the input.
    is_revert: bool,
}

struct Linker<'a> {
    changes: &'a AllChanges<'a>,
    commits: &'a Commits,
    /// The effect of each revert and reland so far.
    effects: HashMap<CommitId, Effect>,
    /// The commits on main so far, by title.
    by_title: HashMap<&'a str, Vec<Change>>,
    /// What is reverted and not yet relanded.
    out_of_tree: BTreeSet<Change>,
}

/// The reverts and relands in main's order, each with its effect.
pub fn effects(changes: &AllChanges<'_>, commits: &Commits) -> Vec<(CommitId, Effect)> {
    let mut linker = Linker {
        changes,
        commits,
        effects: HashMap::default(),
        by_title: HashMap::default(),
        out_of_tree: BTreeSet::new(),
    };
    for commit in commits.iter().filter(|commit| commit.on_main) {
        let effect = linker.effect_of(commit);
        linker.by_title.entry(commit.title()).or_default().push(Change::of(commit));
        linker.out_of_tree.extend(effect.reverts.iter().chain(&effect.takes_out_again));
        for change in &effect.relands {
            linker.out_of_tree.remove(change);
        }
        if effect.is_revert || !effect.relands.is_empty() {
            linker.effects.insert(commit.id, effect);
        }
    }
    let mut effects = Vec::from_iter(linker.effects);
    effects.sort_unstable_by_key(|(id, _)| *id);
    effects
}

impl<'a> Linker<'a> {
    fn commit_of(&self, change: Change) -> Option<&'a Commit> {
        match change {
            Change::Pr(number) => self.commits.of_pr(number),
            Change::Push(id) => Some(&self.commits[id]),
        }
    }

    fn is_seen(&self, change: Change) -> bool {
        self.commit_of(change).is_some_and(|commit| commit.hash.is_some())
    }

    fn known_effect(&self, change: Change) -> Option<&Effect> {
        self.effects.get(&self.commit_of(change)?.id)
    }

    fn statements(&self, commit: &Commit, role: Role) -> Vec<&'a Statement> {
        let is_about_undoing = |said: &&Statement| said.verb != Verb::Fixes;
        let message = commit.hash.as_deref().and_then(|hash| self.changes.commits.get(hash));
        let stated = message.into_iter().flat_map(|message| &message.references);
        let mut statements = Vec::from_iter(stated.filter(is_about_undoing));
        // A PR's description can be out of date when it merges, so it is used only if the title
        // says revert or reland.
        if let Some(pr) =
            commit.pr_number().filter(|_| statements.is_empty() && role != Role::Change)
        {
            statements.extend(self.changes.described_by(pr).filter(is_about_undoing));
        }
        statements
    }

    fn effect_of(&self, commit: &Commit) -> Effect {
        let title = titles::read(commit.title());
        let statements = self.statements(commit, title.role);
        let states = |verb: Verb| statements.iter().any(|said| said.verb == verb);
        let is_reland =
            title.role == Role::Reland || (states(Verb::Relands) && !states(Verb::Reverts));

        let mut effect = Effect::default();
        let (mut is_answered, mut has_unknown_hash) = (false, false);
        for Statement { verb, target } in &statements {
            let earlier = match target {
                Target::Pr(pr) => Change::Pr(*pr),
                Target::Commit(hash) if let Some(named) = self.commits.named(hash) => {
                    Change::of(named)
                }
                _ => {
                    has_unknown_hash |= *verb == Verb::Reverts;
                    continue;
                }
            };
            match verb {
                Verb::Reverts if !is_reland => self.revert(earlier, title.role, &mut effect),
                Verb::Repeats if title.role == Role::Revert => continue,
                Verb::Repeats if !is_reland => {
                    let mut repeated = Effect::default();
                    self.reland(earlier, &title.numbers, &mut repeated);
                    effect.relands.extend(repeated.relands.intersection(&self.out_of_tree));
                    continue;
                }
                _ => self.reland(earlier, &title.numbers, &mut effect),
            }
            is_answered |= !is_reland || !effect.relands.is_empty();
        }
        if !is_answered {
            let repeated_pr = commit.number_in_title.filter(|_| commit.pr.is_none());
            self.go_by_title(&title, repeated_pr.map(Change::Pr), has_unknown_hash, &mut effect);
        }
        // A reland also names the fixes that made it possible. Those never left the tree.
        if !effect.relands.is_disjoint(&self.out_of_tree) {
            effect.relands.retain(|own| self.out_of_tree.contains(own) || !self.is_seen(*own));
        }
        effect.is_revert |= !is_reland && title.role != Role::DoubleRevert && has_unknown_hash;
        effect.reverts.remove(&Change::of(commit));
        effect.relands.remove(&Change::of(commit));
        effect
    }

    /// `repeated_pr` ends the title of a direct push, and was merged by another commit.
    fn go_by_title(
        &self,
        title: &titles::Reading<'_>,
        repeated_pr: Option<Change>,
        has_unknown_hash: bool,
        effect: &mut Effect,
    ) {
        let namesakes = self.by_title.get(title.inner).map_or(&[][..], Vec::as_slice);
        let namesake = namesakes.first().copied().filter(|_| namesakes.len() == 1);
        let reverted = namesakes.last().copied().filter(|own| self.out_of_tree.contains(own));
        let numbered = |number: Option<&i64>| number.copied().map(Change::Pr).or(repeated_pr);
        // In nested quotes, a revert undoes the outermost PR, and a reland brings back the innermost.
        match title.role {
            Role::Revert => {
                let by_words = if has_unknown_hash { None } else { namesake };
                if let Some(earlier) = numbered(title.numbers.last()).or(by_words) {
                    self.revert(earlier, title.role, effect);
                }
            }
            Role::Reland | Role::DoubleRevert => {
                if let Some(earlier) = numbered(title.numbers.first()).or(namesake).or(reverted) {
                    self.reland(earlier, &title.numbers, effect);
                }
            }
            // A repeated number or title is a reland only if the original is currently reverted.
            Role::Change => {
                let again = repeated_pr.or(reverted);
                effect.relands.extend(again.filter(|own| self.out_of_tree.contains(own)));
            }
        }
    }

    fn revert(&self, earlier: Change, role: Role, effect: &mut Effect) {
        let its_effect = self.known_effect(earlier);
        let is_unseen_revert = !self.is_seen(earlier) && role == Role::DoubleRevert;
        if its_effect.is_some_and(|its| its.is_revert) || is_unseen_revert {
            return self.reland(earlier, &[], effect);
        }
        effect.is_revert = true;
        effect.reverts.insert(earlier);
        if let (Change::Push(_), Some(reland)) = (earlier, its_effect) {
            effect.takes_out_again.extend(&reland.relands);
        }
    }

    /// `earlier` is the change that comes back, or its revert. `quoted` are the numbers in the title.
    fn reland(&self, earlier: Change, quoted: &[i64], effect: &mut Effect) {
        if let Some(revert) = self.known_effect(earlier).filter(|its| its.is_revert) {
            return effect.relands.extend(revert.reverts.iter().chain(&revert.takes_out_again));
        }
        if self.is_seen(earlier) {
            effect.relands.insert(earlier);
            return;
        }
        // The commit mail of the revert that a reland names may be missing, leaving only its title.
        let pr = self.commit_of(earlier).and_then(|commit| commit.pr.as_ref());
        let its_title = titles::read(pr.and_then(|pr| pr.title.as_deref()).unwrap_or_default());
        effect.relands.extend(match pr {
            Some(_) if its_title.role == Role::Revert => {
                its_title.numbers.first().copied().map(Change::Pr)
            }
            None if !self.out_of_tree.contains(&earlier) => {
                Some(quoted.first().copied().map_or(earlier, Change::Pr))
            }
            _ => Some(earlier),
        });
    }
}
