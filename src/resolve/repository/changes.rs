//! What all the inputs together say about PRs, people and commits.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::hash::Hash;

use foldhash::HashSet;

use crate::facts::statement::{Statement, Target, Verb};
use crate::facts::{
    Authorship, ChangedFiles, Changes, Commit, Facts, Link, Person, Reference, Title, make_set,
};
use crate::model::time::earliest;
use crate::model::{AuthorSource, Files};
use crate::text::mangling;

#[derive(Debug, Default)]
pub struct AllChanges<'a> {
    /// This and `authors` are sorted by PR, so that a binary search finds one PR's rows.
    pub titles: Vec<&'a Title>,
    pub authors: Vec<&'a Authorship>,
    pub people: Vec<&'a Person>,
    pub files: BTreeMap<(i64, AuthorSource), Cow<'a, ChangedFiles>>,
    pub references: Vec<&'a Reference>,
    pub links: Vec<Link>,
    /// By hash.
    pub commits: BTreeMap<Cow<'a, str>, Cow<'a, Commit>>,
}

/// The facts that this release has read, and those that another one did.
struct Readings<'a> {
    current: Vec<&'a Changes>,
    outdated: Vec<&'a Changes>,
}

impl<'a> AllChanges<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        let mut readings =
            Readings { current: Vec::new(), outdated: facts.pools.values().collect() };
        for input in facts.each_input() {
            let side =
                if input.is_outdated { &mut readings.outdated } else { &mut readings.current };
            side.push(&input.changes);
        }
        let mut all = AllChanges {
            titles: readings.rows(|changes| &changes.titles, |row| (row.pr, row.last_seen)),
            authors: readings.rows(|changes| &changes.authors, |row| (row.pr, row.mail)),
            people: readings.rows(|changes| &changes.people, |row| &row.login),
            references: readings.rows(|changes| &changes.references, |row| row.pr),
            links: readings
                .rows(|changes| &changes.links, |row| (row.time, &row.url))
                .into_iter()
                .cloned()
                .collect(),
            ..AllChanges::default()
        };
        for row in readings.rows(|changes| &changes.files, |row| (row.pr, row.mail)) {
            match all.files.entry((row.pr, row.mail)) {
                Entry::Vacant(slot) => drop(slot.insert(Cow::Borrowed(row))),
                Entry::Occupied(mut slot) => {
                    let held = slot.get_mut().to_mut();
                    held.files = all_files(&held.files, &row.files);
                    held.lines_added = held.lines_added.max(row.lines_added);
                    held.lines_removed = held.lines_removed.max(row.lines_removed);
                }
            }
        }
        for commit in readings.rows(|changes| &changes.commits, |row| &row.hash) {
            match all.commits.entry(Cow::Borrowed(&commit.hash)) {
                Entry::Vacant(slot) => drop(slot.insert(Cow::Borrowed(commit))),
                Entry::Occupied(mut slot) => add_copy(slot.get_mut().to_mut(), commit),
            }
        }
        all
    }

    /// The PR that a target names, or that its commit says that it merged.
    pub fn pr_of(&self, target: &Target) -> Option<i64> {
        match target {
            Target::Pr(pr) => Some(*pr),
            Target::Commit(hash) => self.commit_named(hash)?.pr,
            Target::Build(_) => None,
        }
    }

    /// Whether a commit's closing `(#N)` is the PR that it is about, and not one that merged it.
    pub fn names_its_own_pr(&self, commit: &Commit) -> bool {
        let mut undone = commit.references.iter().filter(|said| said.verb != Verb::Fixes);
        undone.any(|said| self.pr_of(&said.target) == commit.pr)
    }

    /// What a PR's description says that it does.
    pub fn described_by(&self, pr: i64) -> impl Iterator<Item = &Statement> {
        let from = self.references.partition_point(|row| row.pr < pr);
        self.references[from..].iter().take_while(move |row| row.pr == pr).map(|row| &row.target)
    }

    /// The one commit whose hash starts with `prefix`.
    pub fn commit_named(&self, prefix: &str) -> Option<&Commit> {
        let from = (std::ops::Bound::Included(prefix), std::ops::Bound::Unbounded);
        let mut matching =
            self.commits.range::<str, _>(from).take_while(|(hash, _)| hash.starts_with(prefix));
        match (matching.next(), matching.next()) {
            (Some((_, commit)), None) => Some(commit),
            _ => None,
        }
    }
}

impl<'a> Readings<'a> {
    /// The sorted rows of one table. If this release and an earlier one both have rows on a
    /// `subject`, this release's are used.
    fn rows<R: Ord, K: Hash + Eq>(
        &self,
        table: fn(&'a Changes) -> &'a Vec<R>,
        subject: fn(&'a R) -> K,
    ) -> Vec<&'a R> {
        let mut rows: Vec<&R> = self.current.iter().copied().flat_map(table).collect();
        if !self.outdated.is_empty() {
            let corrected: HashSet<K> = rows.iter().copied().map(subject).collect();
            let outdated = self.outdated.iter().copied().flat_map(table);
            rows.extend(outdated.filter(|row| !corrected.contains(&subject(row))));
        }
        make_set(&mut rows);
        rows
    }
}

/// Takes in the copy of a commit's mail that another list carried.
fn add_copy(commit: &mut Commit, copy: &Commit) {
    let least_mangled = |one: &Option<String>, other: &Option<String>| {
        one.iter().chain(other).min_by_key(|text| (mangling(text), *text)).cloned()
    };
    commit.time = earliest(commit.time, copy.time);
    commit.author_name = least_mangled(&commit.author_name, &copy.author_name);
    commit.title = least_mangled(&commit.title, &copy.title);
    commit.pr = commit.pr.max(copy.pr);
    commit.on_main |= copy.on_main;
    unite(&mut commit.projects, &copy.projects);
    commit.files = all_files(&commit.files, &copy.files);
    unite(&mut commit.references, &copy.references);
    unite(&mut commit.also_named, &copy.also_named);
    unite(&mut commit.follows, &copy.follows);
    commit.only_tidies = commit.only_tidies.max(copy.only_tidies);
    commit.repository = commit.repository.take().max(copy.repository.clone());
    commit.names = copy.names.clone().max(std::mem::take(&mut commit.names));
    commit.speaks_of_ci = commit.speaks_of_ci.max(copy.speaks_of_ci);
}

fn unite<T: Ord + Clone>(set: &mut Vec<T>, more: &[T]) {
    set.extend_from_slice(more);
    make_set(set);
}

fn all_files(held: &Files, more: &Files) -> Files {
    if held == more {
        return held.clone();
    }
    [&held[..], &more[..]].concat().into()
}
