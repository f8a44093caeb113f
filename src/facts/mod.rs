//! What the mail said, unresolved.
//!
//! Every fact belongs to the input that it came from, so reading an input again replaces what it
//! said before. No result depends on the order of the inputs, or on the datasets that they came by.

mod changes;
pub mod commit;
pub mod contents;
pub mod harvest;
pub mod linked;
mod patch;
mod pull_request;
pub mod references;
pub mod repair_words;
mod saved_causes;
mod saved_log;
pub mod statement;
pub mod subject;
mod tally;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Context;

pub use changes::*;
pub use contents::{Contents, Digest};
pub use saved_causes::SavedCauses;
pub use saved_log::{LogIdentity, SavedLog};
pub use tally::{MessageKind, Tally, WeekCount};

use crate::bots::entries::Mail;
use crate::bots::{Bot, history};
use crate::model::{Packed, Problem, Time, row};

/// Raise this when an archive gives other facts than before, which a test notices. Users are then
/// told to give their archives again.
pub const READER_VERSION: &str = "3";

/// How many problems of one input are listed. The rest are counted.
pub const PROBLEM_LIMIT: usize = 10_000;

#[derive(Debug, Default)]
pub struct Facts {
    /// The inputs, by the hash of each file. They are boxed, since a Maildir has very many and the
    /// map's nodes are partly empty.
    pub inputs: BTreeMap<String, Box<Input>>,
    /// Format 1 didn't record which input told of a PR or a commit. What one such dataset knew is a
    /// pool, which stays until all of that dataset's inputs have been read again.
    pub pools: BTreeMap<String, Changes>,
    pub unread: BTreeSet<UnreadFile>,
}

/// One archive that was read, with all that it said.
#[derive(Debug, Default)]
pub struct Input {
    pub origin: Origin,
    pub bytes: u64,
    pub hash: String,
    /// Another release read it, and this one may find more in it.
    pub is_outdated: bool,
    /// The selectors of the user's bots that it was read under.
    pub bots: Vec<String>,
    /// Under the user's bots of this run, it would give other messages.
    pub has_other_bots: bool,
    /// Whether it was named in this run, and not only inherited from a dataset.
    pub is_given: bool,
    /// It is cut or corrupt.
    pub is_damaged: bool,
    /// The key in [`Facts::pools`], for an input from format 1.
    pub pool: Option<String>,
    /// The counts for the whole file, including messages that other inputs also hold.
    pub tally: Tally,
    /// The length of those messages.
    pub text_length: u64,
    /// Only for an input that an earlier release of format 2 read.
    pub weeks: Vec<WeekCount>,
    /// The messages that this input keeps. Unknown if an earlier release made no such digests.
    pub contents: Option<Contents>,
    /// By offset.
    pub bot_messages: Vec<BotMessage>,
    pub changes: Changes,
    pub history: Vec<HistoryPage>,
    pub logs: Vec<SavedLog>,
    /// The damage, if there is any, comes last.
    pub problems: Vec<ReadingProblem>,
    pub unlisted_problems: u64,
}

/// Where a file was.
#[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    /// As the user named it.
    pub path: String,
    /// The absolute path. Unknown for standard input, and for a file from format 1.
    pub location: Option<PathBuf>,
}

/// A file that gave no mail.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnreadFile {
    pub origin: Origin,
    /// It lay in a folder and isn't mail.
    pub is_skipped: bool,
    pub problem: Option<String>,
}

row! {
    /// A bot's text, parsed or not.
    #[derive(Debug, Clone)]
    pub struct BotMessage {
        pub offset: i64,
        /// How often the input holds this very text.
        pub copies: i64,
        pub bot: Bot,
        pub time: Option<Time>,
        pub message_id: Option<String>,
        pub subject: String,
        pub text: Packed,
        pub causes: SavedCauses,
        /// This and `to` are kept only where an entry took the message.
        pub from: Option<String>,
        pub to: Option<String>,
    }
}

row! {
    /// A page of build history, with how many builds and changes it holds.
    #[derive(Debug, Clone)]
    pub struct HistoryPage {
        pub builds: i64,
        pub changes: i64,
        pub text: Packed,
    }
}

row! {
    #[derive(Debug, Clone)]
    pub struct ReadingProblem {
        /// In the decompressed input.
        pub offset: Option<i64>,
        pub reason: String,
    }
}

impl Facts {
    pub fn merge(&mut self, other: Facts) {
        for input in other.inputs.into_values() {
            self.add(input);
        }
        self.pools.extend(other.pools);
        self.unread.extend(other.unread);
    }

    /// Of two readings of the same bytes, the one with the lower [`Input::rank`] stays.
    pub fn add(&mut self, input: Box<Input>) {
        match self.inputs.entry(input.hash.clone()) {
            Entry::Vacant(slot) => drop(slot.insert(input)),
            Entry::Occupied(mut slot) => {
                if input.rank() < slot.get().rank() {
                    slot.insert(input);
                }
            }
        }
    }

    /// Forgets the unread files at or under a path that is about to be read, since the reading
    /// finds again those that are still there.
    pub fn forget_unread_under(&mut self, root: &Origin) {
        self.unread.retain(|file| match (&file.origin.location, &root.location) {
            (Some(location), Some(root)) => !location.starts_with(root),
            _ => !Path::new(&file.origin.path).starts_with(&root.path),
        });
    }

    /// Drops the pools that no input needs, and the problems of paths that have since been read.
    pub fn drop_leftovers(&mut self) {
        let needed: BTreeSet<&String> =
            self.inputs.values().flat_map(|input| &input.pool).collect();
        self.pools.retain(|pool, _| needed.contains(pool));
        if self.unread.iter().any(|file| file.problem.is_some()) {
            let read: BTreeSet<&String> =
                self.inputs.values().map(|input| &input.origin.path).collect();
            self.unread.retain(|file| file.is_skipped || !read.contains(&file.origin.path));
        }
    }

    /// Has every log diagnosed again, as it must be under other rules.
    pub fn forget_causes(&mut self) {
        for input in self.inputs.values_mut() {
            let of_messages = input.bot_messages.iter_mut().map(|message| &mut message.causes);
            for causes in of_messages.chain(input.logs.iter_mut().map(|log| &mut log.causes)) {
                *causes = SavedCauses::default();
            }
        }
    }

    /// Frees the messages, logs and changes. What stays describes the inputs, or is build history.
    pub fn drop_rows(&mut self) {
        self.pools.clear();
        for input in self.inputs.values_mut() {
            (input.bot_messages, input.logs, input.changes) = Default::default();
            input.contents = input.contents.take().map(|_| Contents::default());
        }
    }

    pub fn each_input(&self) -> impl Iterator<Item = &Input> + Clone {
        self.inputs.values().map(Box::as_ref)
    }

    /// Every page of build history, with its input.
    pub fn pages(&self) -> impl Iterator<Item = (&Input, &HistoryPage)> {
        self.each_input().flat_map(|input| input.history.iter().map(move |page| (input, page)))
    }

    pub fn skipped_files(&self) -> usize {
        self.unread.iter().filter(|file| file.is_skipped).count()
    }
}

impl BotMessage {
    /// `body` is its text, unpacked.
    pub fn as_mail<'a>(&'a self, body: &'a str) -> Mail<'a> {
        Mail {
            from: self.from.as_deref().unwrap_or_default(),
            to: self.to.as_deref().unwrap_or_default(),
            subject: &self.subject,
            message_id: self.message_id.as_deref(),
            sent: self.time.map(|time| time.timestamp()),
            body,
        }
    }
}

impl HistoryPage {
    pub fn parse(&self) -> anyhow::Result<history::Page> {
        let text = self.text.unpack().context("a stored page of build history is corrupt")?;
        history::parse(&text).map_err(anyhow::Error::msg)
    }
}

impl UnreadFile {
    pub fn to_problem(&self) -> Option<Problem> {
        let reason = self.problem.clone()?;
        Some(Problem { input: self.origin.path.clone(), offset: None, reason, input_hash: None })
    }
}

impl Input {
    /// Whether reading its archive again could give other facts.
    pub fn needs_reading(&self) -> bool {
        self.is_outdated || self.has_other_bots
    }

    pub fn digests(&self) -> &[Digest] {
        self.contents.as_ref().map_or(&[], |contents| &contents.0)
    }

    /// The first place where the input is cut or corrupt.
    pub fn damage(&self) -> Option<&ReadingProblem> {
        if self.is_damaged { self.problems.last() } else { None }
    }

    pub fn problem(&self, offset: Option<i64>, reason: String) -> Problem {
        Problem {
            input: self.origin.path.clone(),
            offset,
            reason,
            input_hash: Some(self.hash.clone()),
        }
    }

    /// Whether it holds a page of build history or a saved log.
    pub fn has_history(&self) -> bool {
        !self.history.is_empty() || !self.logs.is_empty()
    }

    /// Among inputs with the same mail, the one to keep is the lowest. A name given in this run
    /// beats a remembered one, so a dataset follows an archive that has moved.
    pub fn rank(&self) -> impl Ord + '_ {
        let is_nameless = self.origin.path == "-";
        (
            self.needs_reading(),
            self.is_damaged,
            is_nameless,
            !self.is_given,
            &self.origin,
            &self.pool,
            &self.hash,
        )
    }
}
