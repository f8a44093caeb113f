//! Links reverts and relands to the PRs that they are about.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::changes::AllChanges;
use crate::facts::subject::split_merged_pr;
use crate::facts::{Commit, Reference};
use crate::model::time::dated_first;
use crate::model::{CommitRow, PullRequest};
use crate::text::regex;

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

#[derive(Debug, Clone, Copy, PartialEq)]
enum Role {
    Change,
    Revert,
    Reland,
}

/// What a title says about itself, and the title inside it.
fn role_of(title: &str) -> (Role, &str) {
    let verb = regex!(
        r#"(?i)^(?:\[[^\]]*\] *)*\[?(revert|re-?apply|re-?land|re-?commit)(?:\]|:| |")[ :]*"#
    );
    let (mut reverts, mut relands, mut rest) = (0, false, title);
    while let Some(found) = verb.captures(rest) {
        // Whatever a reland wraps is being brought back, even a revert.
        relands |= !found[1].eq_ignore_ascii_case("revert");
        reverts += usize::from(!relands);
        rest = &rest[found.get_match().end()..];
        if let Some(quoted) = rest.strip_prefix('"') {
            rest = quoted.rsplit_once('"').map_or(quoted, |(inner, _)| inner);
        }
    }
    let role = match (reverts % 2 == 1, reverts > 0 || relands) {
        (true, _) => Role::Revert,
        (false, true) => Role::Reland,
        (false, false) => Role::Change,
    };
    (role, split_merged_pr(rest).0)
}

/// The PR numbers in a title, innermost first.
fn numbers_in(title: &str) -> Vec<i64> {
    regex!(r"(?:^|[ (\x22]|llvm-project)#([0-9]+)")
        .captures_iter(title)
        .filter_map(|found| found[1].parse().ok())
        .collect()
}

/// Whether a commit's closing `(#N)` is the PR that it reverts, and not one that merged it.
pub fn names_its_own_pr(commit: &Commit, changes: &AllChanges<'_>) -> bool {
    commit.references.iter().any(|reference| match reference.strip_prefix('#') {
        Some(number) => number.parse().ok() == commit.pr,
        None => changes.commit_named(reference).is_some_and(|named| named.pr == commit.pr),
    })
}

#[derive(Debug, Default, Clone)]
struct Effect {
    reverts: BTreeSet<i64>,
    relands: BTreeSet<i64>,
}

struct Linker<'a> {
    changes: &'a AllChanges<'a>,
    pull_requests: &'a mut BTreeMap<i64, PullRequest>,
    /// The effect of each revert and reland so far, by hash.
    effects: HashMap<&'a str, Effect>,
    /// The PRs merged so far.
    merged_by_title: HashMap<&'a str, Vec<i64>>,
}

/// Fills the revert and reland columns.
pub fn link(
    changes: &AllChanges<'_>,
    pull_requests: &mut BTreeMap<i64, PullRequest>,
) -> (Vec<CommitRow>, Families) {
    let mut commits: Vec<&Commit> = changes.commits.values().map(AsRef::as_ref).collect();
    commits.sort_by_key(|commit| dated_first(commit.time));
    let mut linker =
        Linker { changes, pull_requests, effects: HashMap::new(), merged_by_title: HashMap::new() };
    let rows = commits.into_iter().map(|commit| linker.add(commit)).collect();

    let mut families = Families::default();
    for row in pull_requests.values() {
        // A revert whose commit mail is missing still shows in its title.
        let title = row
            .title
            .as_deref()
            .filter(|title| title.contains('#') && role_of(title).0 != Role::Change);
        let named = title.map(numbers_in).unwrap_or_default();
        row.reverts
            .iter()
            .chain(&row.relands)
            .chain(&named)
            .for_each(|other| families.join(row.pr, *other));
    }
    for Reference { pr, target } in &changes.references {
        let number = target.strip_prefix('#').and_then(|number| number.parse().ok());
        if let Some(other) = number.or_else(|| changes.commit_named(target)?.pr) {
            families.join(*pr, other);
        }
    }
    (rows, families)
}

impl<'a> Linker<'a> {
    fn add(&mut self, commit: &'a Commit) -> CommitRow {
        let merged = |pr: &i64| {
            self.pull_requests.get(pr).is_some_and(|row| row.commit.as_ref() == Some(&commit.hash))
        };
        let own_pr = commit.pr.filter(merged);
        let effect =
            if commit.on_main { self.effect_of(commit, own_pr) } else { Effect::default() };
        self.apply(commit, own_pr, &effect);
        if let (Some(title), Some(pr)) = (&commit.title, own_pr) {
            self.merged_by_title.entry(title).or_default().push(pr);
        }
        let row = CommitRow {
            hash: commit.hash.clone(),
            time: commit.time,
            author_name: commit.author_name.clone(),
            title: commit.title.clone(),
            pr: if commit.on_main { own_pr } else { commit.pr },
            on_main: commit.on_main,
            projects: commit.projects.clone(),
            files: commit.files.clone(),
            reverts: effect.reverts.iter().copied().collect(),
            relands: effect.relands.iter().copied().collect(),
        };
        if !effect.reverts.is_empty() || !effect.relands.is_empty() {
            self.effects.insert(&commit.hash, effect);
        }
        row
    }

    fn effect_of(&self, commit: &Commit, own_pr: Option<i64>) -> Effect {
        let title = commit.title.as_deref().unwrap_or_default();
        let (role, inner_title) = role_of(title);
        let described = own_pr.into_iter().flat_map(|pr| {
            let from = Reference { pr, target: String::new() };
            self.changes
                .references
                .range::<Reference, _>(from..)
                .take_while(move |reference| reference.pr == pr)
        });
        // A description can be out of date by the merge, so it counts only under a revert's title.
        let described = described
            .map(|reference| &reference.target)
            .filter(|_| role != Role::Change && commit.references.is_empty());

        let mut effect = Effect::default();
        for reference in commit.references.iter().chain(described) {
            match reference.strip_prefix('#') {
                Some(number) => number
                    .parse()
                    .into_iter()
                    .for_each(|pr| self.undo_pr(pr, role, commit, &mut effect)),
                None => {
                    let named = self.changes.commit_named(reference);
                    named.into_iter().for_each(|named| {
                        self.undo(Some(&named.hash), named.pr, role, commit, &mut effect)
                    });
                }
            }
        }
        let repeated_pr = commit.pr.filter(|_| own_pr.is_none());
        if effect.reverts.is_empty()
            && effect.relands.is_empty()
            && (role != Role::Change || repeated_pr.is_some())
        {
            let numbers = numbers_in(title);
            let by_title = || {
                self.merged_by_title.get(inner_title).filter(|prs| prs.len() == 1).map(|prs| prs[0])
            };
            // In nested quotes, a revert undoes the outermost PR, and a reland brings back the innermost.
            let quoted = if role == Role::Revert { numbers.last() } else { numbers.first() };
            if let Some(pr) = quoted.copied().or(repeated_pr).or_else(by_title) {
                self.undo_pr(pr, role, commit, &mut effect);
            }
        }
        if let Some(pr) = own_pr {
            effect.reverts.remove(&pr);
            effect.relands.remove(&pr);
        }
        effect
    }

    fn undo_pr(&self, pr: i64, role: Role, commit: &Commit, effect: &mut Effect) {
        let hash = self.pull_requests.get(&pr).and_then(|row| row.commit.as_deref());
        self.undo(hash, Some(pr), role, commit, effect);
    }

    /// Adds what `commit` does by naming an earlier commit or PR.
    fn undo(
        &self,
        hash: Option<&str>,
        pr: Option<i64>,
        role: Role,
        commit: &Commit,
        effect: &mut Effect,
    ) {
        let earlier = hash.and_then(|hash| self.effects.get(hash));
        if let Some(revert) = earlier.filter(|earlier| !earlier.reverts.is_empty()) {
            effect.relands.extend(&revert.reverts);
            return;
        }
        let Some(pr) = pr else { return };
        let row = self.pull_requests.get(&pr);
        let says_reverts =
            !commit.references.is_empty() && row.is_none_or(|row| row.revert_commit.is_none());
        if role == Role::Revert || (role == Role::Change && says_reverts) {
            effect.reverts.insert(pr);
            return;
        }
        // The mail of the revert that a reland names may be missing, leaving only its title.
        let title = row
            .and_then(|row| row.title.as_deref())
            .filter(|title| role_of(title).0 == Role::Revert);
        let quoted =
            numbers_in(title.or(commit.title.as_deref()).unwrap_or_default()).first().copied();
        effect.relands.extend(if title.is_some() || row.is_none() {
            quoted.or(title.is_none().then_some(pr))
        } else {
            Some(pr)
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
                row.hours_to_revert = row
                    .merged_at
                    .zip(commit.time)
                    .map(|(merged, reverted)| (reverted - merged).as_seconds_f64() / 3600.0);
            } else if effect.relands.contains(&pr) && row.reland_commit.is_none() {
                (row.relanded_at, row.reland_commit, row.relanded_by) =
                    (commit.time, Some(commit.hash.clone()), own_pr);
            }
        }
        if let Some(row) = own_pr.and_then(|pr| self.pull_requests.get_mut(&pr)) {
            row.reverts = effect.reverts.iter().copied().collect();
            row.relands = effect.relands.iter().copied().collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Time;

    /// Each commit is a first line and its references; the nth has the hash `n` forty times.
    fn history(commits: &[(&str, &str)]) -> BTreeMap<i64, PullRequest> {
        let mut changes = AllChanges::default();
        let hashes: Vec<String> =
            (0..commits.len()).map(|index| index.to_string().repeat(40)).collect();
        for (index, (first_line, references)) in commits.iter().enumerate() {
            let (title, pr) = split_merged_pr(first_line);
            changes.commits.insert(
                &hashes[index],
                std::borrow::Cow::Owned(Commit {
                    hash: index.to_string().repeat(40),
                    time: Time::from_timestamp(3600 * index as i64, 0),
                    title: Some(title.into()),
                    pr,
                    on_main: true,
                    references: references.split_whitespace().map(str::to_owned).collect(),
                    ..Commit::default()
                }),
            );
        }
        let mut rows = crate::resolve::pull_requests::resolve(&changes);
        link(&changes, &mut rows);
        rows
    }

    #[test]
    fn every_form_of_revert_meets_every_form_of_reland() {
        let reverts = [
            ("Revert \"x\" (#2)", "#1"),
            ("Revert \"x (#1)\"", "0000000"),
            ("Revert \"x (#1)\"", ""),
            ("Revert \"x\" (#1)", "0000000"),
            ("[A] Back out x", "0000000"),
        ];
        let relands = [
            ("Reapply \"x\" (#3)", "1111111"),
            ("Reapply \"x (#1)\" (#2) (#3)", ""),
            ("Reland x (#3)", ""),
            ("Reland x (#1)", ""),
            ("Revert \"Revert \"x\"\" (#3)", "1111111"),
            ("x (#1)", ""),
        ];
        for (revert, reland) in
            reverts.iter().flat_map(|revert| relands.iter().map(move |reland| (revert, reland)))
        {
            let rows = history(&[("x (#1)", ""), *revert, *reland]);
            let hours = |time: Option<Time>| time.map(|time| time.timestamp() / 3600);
            let row = &rows[&1];
            assert_eq!(
                [row.merged_at, row.reverted_at, row.relanded_at].map(hours),
                [Some(0), Some(1), Some(2)],
                "{revert:?} {reland:?}"
            );
            assert_eq!(row.hours_to_revert, Some(1.0));
            assert_eq!(
                rows.values().filter(|row| row.reverted_at.is_some()).count(),
                1,
                "{revert:?} {reland:?}"
            );
        }
    }

    #[test]
    fn reverting_a_reland_reverts_the_relands_pr() {
        let rows = history(&[
            ("x (#1)", ""),
            ("Revert \"x\" (#2)", "#1"),
            ("Reapply \"x (#1)\" (#3)", "1111111"),
            ("Revert \"Reapply \"x (#1)\" (#3)\"", ""),
        ]);
        assert_eq!((rows[&1].reverted_by, rows[&1].relanded_by), (Some(2), Some(3)));
        assert_eq!(rows[&3].hours_to_revert, Some(1.0));
    }
}
