//! The private tables under `facts/`, from which all the public ones can be made again.

use anyhow::{Result, anyhow};
use polars::prelude::*;

use super::Dataset;
use super::write::{BATCH_ROWS, Batches, frames};
use crate::facts::{
    Authorship, BotMessage, Changes, Commit, Facts, Person, Problem, Reference, Title, Witness,
};
use crate::mail::Time;
use crate::tables::{Record, record};

pub const TABLES: [&str; 9] = [
    BotMessage::TABLE,
    DatedTitle::TABLE,
    Authorship::TABLE,
    Person::TABLE,
    ChangedFiles::TABLE,
    Reference::TABLE,
    Commit::TABLE,
    ReadingProblem::TABLE,
    Skipped::TABLE,
];

struct DatedTitle {
    pr: i64,
    title: String,
    projects: Vec<String>,
    from_premerge: bool,
    last_seen: Option<Time>,
}

struct ChangedFiles {
    pr: i64,
    witness: Witness,
    files: Vec<String>,
}

/// A problem met while reading. The public table adds the bot messages that don't parse.
struct ReadingProblem(Problem);

struct Skipped {
    path: String,
}

record!(BotMessage, "facts/bot_messages", { input_hash, offset, copies, bot, time, message_id, subject, text });
record!(DatedTitle, "facts/titles", { pr, title, projects, from_premerge, last_seen });
record!(Authorship, "facts/authors", { pr, witness, login, name });
record!(Person, "facts/people", { name, login });
record!(ChangedFiles, "facts/files", { pr, witness, files });
record!(Reference, "facts/references", { pr, target });
record!(Commit, "facts/commits", { hash, time, author_name, title, pr, on_main, projects, files, references });
record!(Skipped, "facts/skipped", { path });

impl Record for ReadingProblem {
    const TABLE: &'static str = "facts/problems";

    fn to_frame(rows: &[Self]) -> PolarsResult<DataFrame> {
        Problem::to_frame(&rows.iter().map(|row| row.0.clone()).collect::<Vec<_>>())
    }

    fn from_frame(frame: &DataFrame) -> PolarsResult<Vec<Self>> {
        Ok(Problem::from_frame(frame)?.into_iter().map(ReadingProblem).collect())
    }
}

/// The frames of one of the [`TABLES`].
pub fn batches<'a>(table: &str, facts: &'a Facts) -> Batches<'a> {
    let changes = &facts.changes;
    match table {
        BotMessage::TABLE => in_batches(facts.bot_messages.iter().cloned()),
        DatedTitle::TABLE => in_batches(changes.titles.iter().map(|(title, last_seen)| {
            let Title { pr, title, projects, from_premerge } = title.clone();
            DatedTitle { pr, title, projects, from_premerge, last_seen: *last_seen }
        })),
        Authorship::TABLE => in_batches(changes.authors.iter().cloned()),
        Person::TABLE => in_batches(changes.people.iter().cloned()),
        ChangedFiles::TABLE => {
            in_batches((changes.files.iter()).map(|(&(pr, witness), files)| ChangedFiles {
                pr,
                witness,
                files: files.clone(),
            }))
        }
        Reference::TABLE => in_batches(changes.references.iter().cloned()),
        Commit::TABLE => in_batches(changes.commits.values().cloned()),
        ReadingProblem::TABLE => in_batches(facts.problems.iter().cloned().map(ReadingProblem)),
        Skipped::TABLE => {
            in_batches(facts.skipped.iter().map(|path| Skipped { path: path.clone() }))
        }
        other => Box::new([Err(anyhow!("{other} is no table of facts"))].into_iter()),
    }
}

/// Copies only a batch of rows at a time.
fn in_batches<'a, R: Record + 'a>(mut rows: impl Iterator<Item = R> + 'a) -> Batches<'a> {
    Box::new(frames(std::iter::from_fn(move || {
        let batch: Vec<R> = rows.by_ref().take(BATCH_ROWS).collect();
        (!batch.is_empty()).then_some(Ok(batch))
    })))
}

pub fn load(dataset: &Dataset) -> Result<Facts> {
    let (bot_messages, changes) = rayon::join(|| dataset.rows(), || load_changes(dataset));
    Ok(Facts {
        inputs: dataset
            .manifest
            .inputs
            .iter()
            .map(|input| (input.hash.clone(), input.clone()))
            .collect(),
        bot_messages: bot_messages?,
        problems: dataset.rows::<ReadingProblem>()?.into_iter().map(|row| row.0).collect(),
        skipped: dataset.rows::<Skipped>()?.into_iter().map(|row| row.path).collect(),
        changes: changes?,
    })
}

fn load_changes(dataset: &Dataset) -> Result<Changes> {
    let title = |DatedTitle { pr, title, projects, from_premerge, last_seen }| {
        (Title { pr, title, projects, from_premerge }, last_seen)
    };
    let files = |row: ChangedFiles| ((row.pr, row.witness), row.files);
    Ok(Changes {
        titles: dataset.rows()?.into_iter().map(title).collect(),
        authors: dataset.rows()?.into_iter().collect(),
        people: dataset.rows()?.into_iter().collect(),
        files: dataset.rows()?.into_iter().map(files).collect(),
        references: dataset.rows()?.into_iter().collect(),
        commits: dataset
            .rows::<Commit>()?
            .into_iter()
            .map(|commit| (commit.hash.clone(), commit))
            .collect(),
    })
}
