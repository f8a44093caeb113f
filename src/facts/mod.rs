//! What the mail said, unresolved.
//!
//! Merging facts is commutative and idempotent. That is why inputs can be read in any order, on
//! any number of threads, or through datasets, and give the same result.

mod commit;
pub mod harvest;
mod packed;
mod pull_request;
pub mod subject;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use packed::Packed;

use crate::bots::Bot;
use crate::mail::Time;
use crate::text::mangling;

#[derive(Debug, Default)]
pub struct Facts {
    /// By content hash.
    pub inputs: BTreeMap<String, Input>,
    pub bot_messages: Vec<BotMessage>,
    pub problems: BTreeSet<Problem>,
    /// Files in folders that are not mail.
    pub skipped: BTreeSet<String>,
    pub changes: Changes,
}

/// One archive that was read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub path: String,
    pub bytes: u64,
    pub hash: String,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub messages: u64,
    pub messages_by_kind: BTreeMap<String, u64>,
    pub lists: BTreeSet<String>,
    pub first_message: Option<Time>,
    pub last_message: Option<Time>,
}

/// A bot's text, parsed or not, once for each input that holds it.
#[derive(Debug, Clone)]
pub struct BotMessage {
    pub input_hash: String,
    pub offset: i64,
    pub copies: i64,
    pub bot: Bot,
    pub time: Option<Time>,
    pub message_id: Option<String>,
    pub subject: String,
    pub text: Packed,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub input: String,
    /// In the decompressed input.
    pub offset: Option<i64>,
    pub reason: String,
    /// Null where the input could not be read at all.
    pub input_hash: Option<String>,
}

/// What the mail says about PRs, people and commits.
#[derive(Debug, Default)]
pub struct Changes {
    /// Each with the last time it was seen.
    pub titles: BTreeMap<Title, Option<Time>>,
    pub authors: BTreeSet<Authorship>,
    pub people: BTreeSet<Person>,
    pub files: BTreeMap<(i64, Witness), Vec<String>>,
    /// What a PR's description says that it reverts or relands.
    pub references: BTreeSet<Reference>,
    pub commits: BTreeMap<String, Commit>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Title {
    pub pr: i64,
    pub title: String,
    pub projects: Vec<String>,
    pub from_premerge: bool,
}

/// The kind of PR mail that a fact comes from, the more trusted for authors first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Witness {
    Created,
    Summary,
}

impl Witness {
    pub const ALL: [Witness; 2] = [Witness::Created, Witness::Summary];

    pub fn name(self) -> &'static str {
        match self {
            Witness::Created => "created",
            Witness::Summary => "summary",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Authorship {
    pub pr: i64,
    pub witness: Witness,
    pub login: String,
    pub name: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Person {
    pub name: String,
    pub login: String,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub pr: i64,
    /// `#N` or a hash.
    pub target: String,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Commit {
    pub hash: String,
    pub time: Option<Time>,
    pub author_name: Option<String>,
    /// The first line, without `(#N)`.
    pub title: Option<String>,
    pub pr: Option<i64>,
    pub on_main: bool,
    pub projects: Vec<String>,
    pub files: Vec<String>,
    /// What the message says that it reverts or relands: `#N` or a hash.
    pub references: Vec<String>,
}

impl Facts {
    /// An input that is already here, by hash, adds nothing.
    pub fn merge(&mut self, mut other: Facts) {
        let is_new = |hash: &String| !self.inputs.contains_key(hash);
        other.bot_messages.retain(|message| is_new(&message.input_hash));
        other.problems.retain(|problem| problem.input_hash.as_ref().is_none_or(is_new));
        other.inputs.retain(|hash, _| is_new(hash));
        self.inputs.extend(other.inputs);
        self.bot_messages.append(&mut other.bot_messages);
        self.problems.extend(other.problems);
        self.skipped.extend(other.skipped);
        self.changes.merge(other.changes);
    }

    /// Ends the merging: fixes the order, and forgets that a path was unreadable once it has been read.
    pub fn settle(&mut self) {
        self.bot_messages.sort_by(|a, b| (&a.input_hash, a.offset).cmp(&(&b.input_hash, b.offset)));
        let read: BTreeSet<&String> = self.inputs.values().map(|input| &input.path).collect();
        self.problems
            .retain(|problem| problem.input_hash.is_some() || !read.contains(&problem.input));
    }

    pub fn tally(&self) -> Tally {
        let mut total = Tally::default();
        self.inputs.values().for_each(|input| total.add(&input.tally));
        total
    }

    pub fn path_of(&self, input_hash: &str) -> &str {
        self.inputs.get(input_hash).map_or("", |input| &input.path)
    }
}

impl Tally {
    pub fn add(&mut self, other: &Tally) {
        self.messages += other.messages;
        for (kind, count) in &other.messages_by_kind {
            *self.messages_by_kind.entry(kind.clone()).or_default() += count;
        }
        self.lists.extend(other.lists.iter().cloned());
        self.first_message = earliest(self.first_message, other.first_message);
        self.last_message = self.last_message.max(other.last_message);
    }

    pub fn count(&self, kind: &str) -> u64 {
        self.messages_by_kind.get(kind).copied().unwrap_or(0)
    }
}

impl Changes {
    pub fn merge(&mut self, mut other: Changes) {
        // Inserting the smaller side keeps a merge of many inputs linear.
        if other.titles.len() + other.commits.len() > self.titles.len() + self.commits.len() {
            std::mem::swap(self, &mut other);
        }
        other.titles.into_iter().for_each(|(title, time)| self.add_title(title, time));
        self.authors.extend(other.authors);
        self.people.extend(other.people);
        other
            .files
            .into_iter()
            .for_each(|((pr, witness), files)| self.add_files(pr, witness, files));
        self.references.extend(other.references);
        other.commits.into_values().for_each(|commit| self.add_commit(commit));
    }

    pub fn add_title(&mut self, title: Title, time: Option<Time>) {
        let last_seen = self.titles.entry(title).or_default();
        *last_seen = time.max(*last_seen);
    }

    pub fn add_files(
        &mut self,
        pr: i64,
        witness: Witness,
        files: impl IntoIterator<Item = String>,
    ) {
        let held = self.files.entry((pr, witness)).or_default();
        held.extend(files);
        tidy(held);
    }

    pub fn add_commit(&mut self, mut commit: Commit) {
        match self.commits.entry(commit.hash.clone()) {
            Entry::Occupied(mut held) => held.get_mut().absorb(commit),
            Entry::Vacant(slot) => {
                commit.tidy();
                slot.insert(commit);
            }
        }
    }
}

impl Commit {
    /// Takes in the copy from another list.
    fn absorb(&mut self, mut copy: Commit) {
        let least_mangled = |a: Option<String>, b: Option<String>| {
            a.into_iter().chain(b).min_by_key(|text| (mangling(text), text.clone()))
        };
        self.time = earliest(self.time, copy.time);
        self.author_name = least_mangled(self.author_name.take(), copy.author_name);
        self.title = least_mangled(self.title.take(), copy.title);
        self.pr = self.pr.max(copy.pr);
        self.on_main |= copy.on_main;
        self.projects.append(&mut copy.projects);
        self.files.append(&mut copy.files);
        self.references.append(&mut copy.references);
        self.tidy();
    }

    fn tidy(&mut self) {
        [&mut self.projects, &mut self.files, &mut self.references].into_iter().for_each(tidy);
    }
}

/// Makes a list a set, in less memory than a set would take.
fn tidy(list: &mut Vec<String>) {
    list.sort_unstable();
    list.dedup();
    list.shrink_to_fit();
}

/// The earlier of the times that are known.
pub fn earliest(a: Option<Time>, b: Option<Time>) -> Option<Time> {
    a.into_iter().chain(b).min()
}

/// Sorts by time, with the undated last.
pub fn dated_first(time: Option<Time>) -> (bool, Option<Time>) {
    (time.is_none(), time)
}
