//! Links reverts and relands to the PRs that they undo or bring back.
//!
//! The commit message is tried first, then a PR number at the end of the title, then the title's
//! words. A wrong link blames a person, so the search stops if the message gives the hash of some
//! other commit.

mod titles;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::changes::AllChanges;
use crate::facts::Commit;
use crate::facts::references::{Statement, Target, Verb};
use crate::llvm::projects;
use crate::model::time::{dated_first, hours_between};
use crate::model::{CommitRow, PullRequest};
use titles::Role;

/// Groups each PR with its reverts and relands.
#[derive(Debug, Default)]
pub struct Families {
    parents: HashMap<i64, i64>,
}

impl Families {
    /// The same number for every PR of a family.
    pub fn of(&self, mut pr: i64) -> i64 {
        while let Some(parent) = self.parents.get(&pr) {
            pr = *parent;
        }
        pr
    }

    fn join(&mut self, one: i64, other: i64) {
        let (one, other) = (self.of(one), self.of(other));
        if one != other {
            self.parents.insert(one.max(other), one.min(other));
        }
    }
}

/// Whether a commit's closing `(#N)` is the PR that it is about, and not one that merged it.
pub fn names_its_own_pr(commit: &Commit, changes: &AllChanges<'_>) -> bool {
    let mut undone = commit.references.iter().filter(|mention| mention.verb != Verb::Fixes);
    undone.any(|mention| changes.pr_of(&mention.target) == commit.pr)
}

#[derive(Debug, Default, Clone)]
struct Effect {
    reverts: BTreeSet<i64>,
    relands: BTreeSet<i64>,
    /// It undoes something, which may be no PR or lie outside the mail.
    is_revert: bool,
}

/// An earlier change that a commit names.
#[derive(Clone, Copy)]
struct Earlier<'a> {
    hash: Option<&'a str>,
    /// The PR that it merged.
    pr: Option<i64>,
}

struct Linker<'a> {
    changes: &'a AllChanges<'a>,
    pull_requests: &'a mut BTreeMap<i64, PullRequest>,
    /// The effect of each revert and reland so far, by hash.
    effects: HashMap<&'a str, Effect>,
    /// The commits on main so far, by title.
    by_title: HashMap<&'a str, Vec<&'a Commit>>,
    /// The PRs that are reverted and not yet relanded.
    out_of_tree: BTreeSet<i64>,
}

/// Fills the revert and reland columns.
pub fn link(
    changes: &AllChanges<'_>,
    pull_requests: &mut BTreeMap<i64, PullRequest>,
) -> (Vec<CommitRow>, Families) {
    let mut commits: Vec<&Commit> = changes.commits.values().map(AsRef::as_ref).collect();
    commits.sort_by_key(|commit| dated_first(commit.time));
    let mut linker = Linker {
        changes,
        pull_requests,
        effects: HashMap::default(),
        by_title: HashMap::default(),
        out_of_tree: BTreeSet::new(),
    };
    let rows = commits.into_iter().map(|commit| linker.add(commit)).collect();

    let mut families = Families::default();
    for row in pull_requests.values() {
        let mut related: Vec<i64> = [&row.reverts[..], &row.relands].concat();
        // A revert whose commit mail is missing still shows in its title.
        if let Some(title) = row.title.as_deref().filter(|title| title.contains('#')) {
            let reading = titles::read(title);
            if reading.role != Role::Change {
                related.extend(reading.numbers);
                let stated = crate::facts::references::find(title, "").into_iter();
                related.extend(stated.filter_map(|mention| changes.pr_of(&mention.target)));
            }
        }
        for other in related {
            families.join(row.pr, other);
        }
    }
    for reference in changes
        .references
        .iter()
        .filter(|row| matches!(row.target.verb, Verb::Reverts | Verb::Relands))
    {
        if let Some(other) = changes.pr_of(&reference.target.target) {
            families.join(reference.pr, other);
        }
    }
    (rows, families)
}

impl<'a> Linker<'a> {
    fn add(&mut self, commit: &'a Commit) -> CommitRow {
        let own_pr = self.earlier(commit).pr;
        let mut effect = Effect::default();
        if commit.on_main {
            effect = self.effect_of(commit, own_pr);
            self.apply(commit, own_pr, &effect);
            self.by_title
                .entry(commit.title.as_deref().unwrap_or_default())
                .or_default()
                .push(commit);
        }
        let row = CommitRow {
            hash: commit.hash.clone(),
            time: commit.time,
            author_name: commit.author_name.clone(),
            title: commit.title.clone(),
            pr: if commit.on_main { own_pr } else { commit.pr },
            on_main: commit.on_main,
            projects: projects::of(&commit.files, &commit.projects).unwrap_or_default(),
            files: commit.files.clone(),
            reverts: effect.reverts.iter().copied().collect(),
            relands: effect.relands.iter().copied().collect(),
        };
        if effect.is_revert || !effect.relands.is_empty() {
            self.effects.insert(&commit.hash, effect);
        }
        row
    }

    fn earlier(&self, commit: &'a Commit) -> Earlier<'a> {
        let merged = |pr: &i64| {
            self.pull_requests.get(pr).is_some_and(|row| row.commit.as_ref() == Some(&commit.hash))
        };
        Earlier { hash: Some(&commit.hash), pr: commit.pr.filter(merged) }
    }

    fn earlier_pr(&self, pr: i64) -> Earlier<'a> {
        let hash = self.pull_requests.get(&pr).and_then(|row| row.commit.as_deref());
        Earlier {
            hash: hash.and_then(|hash| Some(self.changes.commits.get(hash)?.hash.as_str())),
            pr: Some(pr),
        }
    }

    fn effect_of(&self, commit: &Commit, own_pr: Option<i64>) -> Effect {
        let title = titles::read(commit.title.as_deref().unwrap_or_default());
        let is_about_undoing = |mention: &&Statement| mention.verb != Verb::Fixes;
        let mut mentions: Vec<&Statement> =
            commit.references.iter().filter(is_about_undoing).collect();
        // A PR's description can be out of date when it merges, so it is used only if the title
        // says revert or reland.
        if mentions.is_empty() && title.role != Role::Change {
            mentions.extend(
                own_pr
                    .into_iter()
                    .flat_map(|pr| self.changes.described_by(pr))
                    .filter(is_about_undoing),
            );
        }
        let states = |verb: Verb| mentions.iter().any(|mention| mention.verb == verb);
        let is_reland =
            title.role == Role::Reland || (states(Verb::Relands) && !states(Verb::Reverts));

        let mut effect = Effect::default();
        let (mut is_answered, mut has_unknown_hash) = (false, false);
        for Statement { verb, target } in &mentions {
            let earlier = match target {
                Target::Pr(pr) => self.earlier_pr(*pr),
                Target::Commit(hash) if let Some(named) = self.changes.commit_named(hash) => {
                    self.earlier(named)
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
            let repeated_pr = if own_pr.is_none() { commit.pr } else { None };
            self.go_by_title(&title, repeated_pr, has_unknown_hash, &mut effect);
        }
        effect.is_revert |= !is_reland && title.role != Role::DoubleRevert && has_unknown_hash;
        if let Some(pr) = own_pr {
            effect.reverts.remove(&pr);
            effect.relands.remove(&pr);
        }
        effect
    }

    /// `repeated_pr` ends the title of a direct push, and was merged by another commit.
    fn go_by_title(
        &self,
        title: &titles::Reading<'_>,
        repeated_pr: Option<i64>,
        has_unknown_hash: bool,
        effect: &mut Effect,
    ) {
        let namesakes = self.by_title.get(title.inner).map_or(&[][..], Vec::as_slice);
        let namesake = match namesakes {
            [only] => Some(self.earlier(only)),
            _ => None,
        };
        let numbered =
            |number: Option<&i64>| number.copied().or(repeated_pr).map(|pr| self.earlier_pr(pr));
        // In nested quotes, a revert undoes the outermost PR, and a reland brings back the innermost.
        match title.role {
            Role::Revert => {
                let by_words = if has_unknown_hash { None } else { namesake };
                if let Some(earlier) = numbered(title.numbers.last()).or(by_words) {
                    self.revert(earlier, title.role, effect);
                }
            }
            Role::Reland | Role::DoubleRevert => {
                if let Some(earlier) =
                    numbered(title.numbers.first()).or(namesake).or(self.reverted_among(namesakes))
                {
                    self.reland(earlier, &title.numbers, effect);
                }
            }
            // A repeated number or title is a reland only if the original is currently reverted.
            Role::Change => {
                let again =
                    repeated_pr.or(self.reverted_among(namesakes).and_then(|earlier| earlier.pr));
                effect.relands.extend(again.filter(|pr| self.out_of_tree.contains(pr)));
            }
        }
    }

    fn reverted_among(&self, namesakes: &[&'a Commit]) -> Option<Earlier<'a>> {
        let latest = self.earlier(namesakes.last()?);
        latest.pr.is_some_and(|pr| self.out_of_tree.contains(&pr)).then_some(latest)
    }

    fn revert(&self, earlier: Earlier<'_>, role: Role, effect: &mut Effect) {
        let its_effect = earlier.hash.and_then(|hash| self.effects.get(hash));
        let is_unseen_revert = earlier.hash.is_none() && role == Role::DoubleRevert;
        if its_effect.is_some_and(|its| its.is_revert) || is_unseen_revert {
            return self.reland(earlier, &[], effect);
        }
        effect.is_revert = true;
        match (earlier.pr, its_effect) {
            (Some(pr), _) => drop(effect.reverts.insert(pr)),
            // A reland that was pushed directly stands for the PRs that it brought back.
            (None, Some(reland)) => effect.reverts.extend(&reland.relands),
            (None, None) => {}
        }
    }

    /// `earlier` is the change that comes back, or its revert. `quoted` are the numbers in the title.
    fn reland(&self, earlier: Earlier<'_>, quoted: &[i64], effect: &mut Effect) {
        if let Some(revert) =
            earlier.hash.and_then(|hash| self.effects.get(hash)).filter(|its| its.is_revert)
        {
            return effect.relands.extend(&revert.reverts);
        }
        // The commit mail of the revert that a reland names may be missing, leaving only its title.
        let row = earlier.pr.and_then(|pr| self.pull_requests.get(&pr));
        let its_title = titles::read(row.and_then(|row| row.title.as_deref()).unwrap_or_default());
        effect.relands.extend(match (earlier.hash, row) {
            (None, Some(_)) if its_title.role == Role::Revert => its_title.numbers.first().copied(),
            (None, None) => quoted.first().copied().or(earlier.pr),
            _ => earlier.pr,
        });
    }

    /// Commits come in time order, so the first revert and the first reland are the ones kept.
    fn apply(&mut self, commit: &Commit, own_pr: Option<i64>, effect: &Effect) {
        for &pr in effect.reverts.iter().chain(&effect.relands) {
            let row = self
                .pull_requests
                .entry(pr)
                .or_insert_with(|| PullRequest { pr, ..PullRequest::default() });
            if effect.reverts.contains(&pr) && row.revert_commit.is_none() {
                (row.reverted_at, row.revert_commit, row.reverted_by) =
                    (commit.time, Some(commit.hash.clone()), own_pr);
                row.hours_to_revert = hours_between(row.merged_at, commit.time);
            } else if effect.relands.contains(&pr) && row.reland_commit.is_none() {
                (row.relanded_at, row.reland_commit, row.relanded_by) =
                    (commit.time, Some(commit.hash.clone()), own_pr);
            }
        }
        self.out_of_tree.extend(&effect.reverts);
        for pr in &effect.relands {
            self.out_of_tree.remove(pr);
        }
        if let Some(row) = own_pr.and_then(|pr| self.pull_requests.get_mut(&pr)) {
            row.reverts = effect.reverts.iter().copied().collect();
            row.relands = effect.relands.iter().copied().collect();
        }
    }
}

#[cfg(test)]
mod tests;
