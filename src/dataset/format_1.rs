//! Reads the facts of a format 1 dataset. tests/fixtures/format-1 is one.
//!
//! Its inputs are listed in the manifest alone. Only bot messages and problems name their input,
//! so all its other facts become one pool.

use anyhow::Result;
use polars::prelude::*;

use super::Dataset;
use super::fact_tables::{FactTable, OWNER, add_rows};
use crate::facts::{Changes, Facts, Input, Origin, Tally, UnreadFile};
use crate::model::{Named, Problem};
use crate::tables::columns::{cells, to_rows};
use crate::text::short_hash;

/// The one table that format 2 no longer has.
pub const SKIPPED: &str = "facts/skipped";

const POOLED: [FactTable; 6] = [
    FactTable::Titles,
    FactTable::Authors,
    FactTable::People,
    FactTable::Files,
    FactTable::References,
    FactTable::Commits,
];

pub fn load(dataset: &Dataset) -> Result<Facts> {
    let manifest = &dataset.manifest;
    let pool = short_hash(&manifest.files.values().map(String::as_str).collect::<Vec<_>>());
    let mut facts = Facts::default();
    facts.pools.insert(pool.clone(), Changes::default());
    for listed in &manifest.inputs {
        let totals = listed.totals.clone();
        facts.add(Box::new(Input {
            origin: Origin { path: listed.path.clone(), location: None },
            bytes: listed.bytes,
            hash: listed.hash.clone(),
            is_outdated: true,
            pool: Some(pool.clone()),
            tally: Tally::new(
                totals.messages_by_kind,
                totals.lists,
                totals.first_message,
                totals.last_message,
            ),
            ..Input::default()
        }));
    }
    let table = FactTable::BotMessages;
    dataset.each_batch(table.name(), |frame| add_rows(table, frame, dataset, &mut facts))?;
    for table in POOLED {
        dataset.each_batch(table.name(), |frame| {
            let mut frame =
                frame.hstack(&[Column::new(OWNER.into(), vec![pool.as_str(); frame.height()])])?;
            if frame.column("witness").is_ok() {
                frame.rename("witness", "mail".into())?;
            }
            add_rows(table, &frame, dataset, &mut facts)
        })?;
    }
    load_problems_and_skipped(dataset, &mut facts)?;
    Ok(facts)
}

fn load_problems_and_skipped(dataset: &Dataset, facts: &mut Facts) -> Result<()> {
    let mut unread = Vec::new();
    dataset.each_batch(SKIPPED, |frame| {
        unread
            .extend(cells::<String>(frame, "path")?.into_iter().flatten().map(|path| (path, None)));
        Ok(())
    })?;
    dataset.each_batch(FactTable::Problems.name(), |frame| {
        let has_input = frame.column(OWNER)?.is_not_null();
        let unreadable = to_rows::<Problem>(&frame.filter(&!&has_input)?)?;
        unread.extend(unreadable.into_iter().map(|problem| (problem.input, Some(problem.reason))));
        add_rows(FactTable::Problems, &frame.filter(&has_input)?, dataset, facts)
    })?;
    for (path, problem) in unread {
        let skipped =
            UnreadFile { origin: Origin { path, location: None }, is_skipped: true, problem: None };
        // A zip in a folder is both skipped and a problem.
        let is_skipped = problem.is_none() || facts.unread.remove(&skipped);
        facts.unread.insert(UnreadFile { is_skipped, problem, ..skipped });
    }
    Ok(())
}
