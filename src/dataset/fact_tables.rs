//! The private tables under `facts/`, from which all the public ones can be made again.
//!
//! `inputs` and `unread` list the files. Each row of the others names its input in `input_hash`.

use std::path::Path;

use anyhow::{Context, Result};
use polars::prelude::*;

use super::Dataset;
use crate::facts::{Changes, Contents, Facts, Input, MessageKind, Origin, Tally, UnreadFile};
use crate::files::{locate, name_of, path_named};
use crate::model::{Named, Row, Time, Type, Value, named_enum, row};
use crate::tables::columns::{cells, to_column, to_frame, to_rows};
use crate::tables::{Batches, in_batches};

pub const OWNER: &str = "input_hash";

named_enum! {
    pub enum FactTable {
        Inputs = "facts/inputs",
        BotMessages = "facts/bot_messages",
        Unread = "facts/unread",
        Problems = "facts/problems",
        Weeks = "facts/weeks",
        History = "facts/history",
        Logs = "facts/logs",
        Titles = "facts/titles",
        Authors = "facts/authors",
        People = "facts/people",
        Files = "facts/files",
        References = "facts/references",
        Commits = "facts/commits",
        Links = "facts/links",
    }
}

row! {
    pub struct InputRow {
        pub path: String,
        pub location: Option<String>,
        pub bytes: i64,
        pub hash: String,
        pub is_outdated: bool,
        pub is_damaged: bool,
        pub pool: Option<String>,
        pub kinds: Vec<MessageKind>,
        /// The number of messages of each of the `kinds`.
        pub messages: Vec<i64>,
        pub lists: Vec<String>,
        pub first_message: Option<Time>,
        pub last_message: Option<Time>,
        pub unlisted_problems: i64,
        /// An earlier release kept other digests in a column `contents`, which is not read.
        pub digests: Option<Contents>,
        pub text_length: Option<i64>,
        pub bots: Vec<String>,
    }
}

row! {
    pub struct UnreadRow {
        pub path: String,
        pub location: Option<String>,
        pub is_skipped: bool,
        pub problem: Option<String>,
    }
}

/// One table's frames. `folder` is where the dataset will be.
pub fn frames<'a>(table: FactTable, facts: &'a Facts, folder: &'a Path) -> Batches<'a> {
    let inputs = facts.inputs.iter();
    let changes = inputs.clone().map(|(hash, input)| (hash, &input.changes)).chain(&facts.pools);
    match table {
        FactTable::Inputs => {
            batches(facts.each_input().map(move |input| InputRow::of(input, folder)))
        }
        FactTable::Unread => batches(facts.unread.iter().map(move |file| UnreadRow {
            path: file.origin.path.clone(),
            location: stored_location(&file.origin, folder),
            is_skipped: file.is_skipped,
            problem: file.problem.clone(),
        })),
        FactTable::BotMessages => owned_frames(inputs, |input| &input.bot_messages),
        FactTable::Problems => owned_frames(inputs, |input| &input.problems),
        FactTable::Weeks => owned_frames(inputs, |input| &input.weeks),
        FactTable::History => owned_frames(inputs, |input| &input.history),
        FactTable::Logs => owned_frames(inputs, |input| &input.logs),
        FactTable::Titles => owned_frames(changes, |changes| &changes.titles),
        FactTable::Authors => owned_frames(changes, |changes| &changes.authors),
        FactTable::People => owned_frames(changes, |changes| &changes.people),
        FactTable::Files => owned_frames(changes, |changes| &changes.files),
        FactTable::References => owned_frames(changes, |changes| &changes.references),
        FactTable::Commits => owned_frames(changes, |changes| &changes.commits),
        FactTable::Links => owned_frames(changes, |changes| &changes.links),
    }
}

fn batches<'a, R: Row>(rows: impl Iterator<Item = R> + 'a) -> Batches<'a> {
    Box::new(in_batches(rows, R::packed_size).map(|batch| to_frame(&Vec::from_iter(&batch))))
}

fn owned_frames<'a, O: 'a, R: Row>(
    owners: impl Iterator<Item = (&'a String, &'a O)> + 'a,
    rows_of: fn(&O) -> &Vec<R>,
) -> Batches<'a> {
    let rows =
        owners.flat_map(move |(hash, owner)| rows_of(owner).iter().map(move |row| (hash, row)));
    Box::new(in_batches(rows, |(_, row)| row.packed_size()).map(|batch| {
        let (hashes, rows): (Vec<&String>, Vec<&R>) = batch.into_iter().unzip();
        let mut hashes = hashes.into_iter().map(|hash| Value::Text(hash.into()));
        to_frame(&rows)?.hstack(&[to_column(OWNER, Type::Text, &mut hashes)])
    }))
}

/// Reads some tables, of which `inputs` has to be the first.
pub fn load(dataset: &Dataset, tables: impl Iterator<Item = FactTable>) -> Result<Facts> {
    let mut facts = Facts::default();
    for table in tables {
        dataset.each_batch(table.name(), |frame| add_rows(table, frame, dataset, &mut facts))?;
    }
    Ok(facts)
}

/// Adds each row to the input that it came from, which must already be in `facts`.
pub fn add_rows(
    table: FactTable,
    frame: &DataFrame,
    dataset: &Dataset,
    facts: &mut Facts,
) -> Result<()> {
    match table {
        FactTable::Inputs => {
            for row in to_rows::<InputRow>(frame)? {
                facts.pools.extend(row.pool.iter().map(|pool| (pool.clone(), Changes::default())));
                facts.add(Box::new(row.into_input(dataset)));
            }
            Ok(())
        }
        FactTable::Unread => {
            for UnreadRow { path, location, is_skipped, problem } in to_rows(frame)? {
                let origin = origin(path, location, dataset);
                facts.unread.insert(UnreadFile { origin, is_skipped, problem });
            }
            Ok(())
        }
        FactTable::BotMessages => hand_out(frame, facts, |facts, hash| {
            Some(&mut facts.inputs.get_mut(hash)?.bot_messages)
        }),
        FactTable::Problems => {
            hand_out(frame, facts, |facts, hash| Some(&mut facts.inputs.get_mut(hash)?.problems))
        }
        FactTable::Weeks => {
            hand_out(frame, facts, |facts, hash| Some(&mut facts.inputs.get_mut(hash)?.weeks))
        }
        FactTable::History => {
            hand_out(frame, facts, |facts, hash| Some(&mut facts.inputs.get_mut(hash)?.history))
        }
        FactTable::Logs => {
            hand_out(frame, facts, |facts, hash| Some(&mut facts.inputs.get_mut(hash)?.logs))
        }
        FactTable::Titles => {
            hand_out(frame, facts, |facts, hash| Some(&mut changes(facts, hash)?.titles))
        }
        FactTable::Authors => {
            hand_out(frame, facts, |facts, hash| Some(&mut changes(facts, hash)?.authors))
        }
        FactTable::People => {
            hand_out(frame, facts, |facts, hash| Some(&mut changes(facts, hash)?.people))
        }
        FactTable::Files => {
            hand_out(frame, facts, |facts, hash| Some(&mut changes(facts, hash)?.files))
        }
        FactTable::References => {
            hand_out(frame, facts, |facts, hash| Some(&mut changes(facts, hash)?.references))
        }
        FactTable::Commits => {
            hand_out(frame, facts, |facts, hash| Some(&mut changes(facts, hash)?.commits))
        }
        FactTable::Links => {
            hand_out(frame, facts, |facts, hash| Some(&mut changes(facts, hash)?.links))
        }
    }
}

fn hand_out<R: Row>(
    frame: &DataFrame,
    facts: &mut Facts,
    list_of: for<'f> fn(&'f mut Facts, &str) -> Option<&'f mut Vec<R>>,
) -> Result<()> {
    let mut rows = to_rows::<R>(frame)?.into_iter();
    for run in cells::<String>(frame, OWNER)?.chunk_by(PartialEq::eq) {
        let list = run[0]
            .as_ref()
            .and_then(|hash| list_of(facts, hash))
            .context("a row belongs to no input")?;
        list.reserve_exact(run.len());
        list.extend(rows.by_ref().take(run.len()));
    }
    Ok(())
}

fn changes<'f>(facts: &'f mut Facts, hash: &str) -> Option<&'f mut Changes> {
    facts.inputs.get_mut(hash).map(|input| &mut input.changes).or(facts.pools.get_mut(hash))
}

/// A relative path is stored from the dataset, so that the two can move together and a published
/// dataset shows no more of the disk than its user typed.
fn stored_location(origin: &Origin, folder: &Path) -> Option<String> {
    let location = origin.location.as_ref()?;
    if Path::new(&origin.path).is_absolute() {
        return Some(name_of(location));
    }
    pathdiff::diff_paths(location, folder).map(|path| name_of(&path))
}

fn origin(path: String, location: Option<String>, dataset: &Dataset) -> Origin {
    Origin {
        path,
        location: location.map(|location| locate(&dataset.folder, &path_named(&location))),
    }
}

impl InputRow {
    fn of(input: &Input, folder: &Path) -> Self {
        let (kinds, messages) =
            input.tally.by_kind().map(|(kind, count)| (kind, count as i64)).unzip();
        InputRow {
            path: input.origin.path.clone(),
            location: stored_location(&input.origin, folder),
            bytes: input.bytes as i64,
            hash: input.hash.clone(),
            is_outdated: input.is_outdated,
            is_damaged: input.is_damaged,
            pool: input.pool.clone(),
            kinds,
            messages,
            lists: input.tally.lists.clone(),
            first_message: input.tally.first_message,
            last_message: input.tally.last_message,
            unlisted_problems: input.unlisted_problems as i64,
            digests: input.contents.clone(),
            text_length: Some(input.text_length as i64),
            bots: input.bots.clone(),
        }
    }

    fn into_input(self, dataset: &Dataset) -> Input {
        let counts =
            self.kinds.into_iter().zip(self.messages.into_iter().map(|count| count as u64));
        Input {
            origin: origin(self.path, self.location, dataset),
            bytes: self.bytes as u64,
            hash: self.hash,
            is_outdated: self.is_outdated || !dataset.manifest.has_this_reader(),
            is_damaged: self.is_damaged,
            pool: self.pool,
            bots: self.bots,
            tally: Tally::new(counts, self.lists, self.first_message, self.last_message),
            contents: self.digests,
            text_length: self.text_length.unwrap_or_default() as u64,
            unlisted_problems: self.unlisted_problems as u64,
            ..Input::default()
        }
    }
}
