//! Reads the facts of a format 2 dataset. tests/fixtures has one with saved logs and one without.
//!
//! It kept each saved log among the bots' messages, as its page's line with the log below. The line
//! alone was also a page of history.

use anyhow::{Context, Result, anyhow};
use foldhash::HashSet;
use polars::prelude::{ChunkCompareEq, DataFrame};

use super::fact_tables::{self, FactTable, OWNER, add_rows};
use super::{Dataset, parquet_name};
use crate::bots::history;
use crate::facts::{Facts, SavedLog};
use crate::model::{Named, Packed, row};
use crate::tables::columns::{cells, to_rows};

row! {
    pub struct LogRow {
        pub offset: i64,
        pub text: Packed,
    }
}

pub fn load(dataset: &Dataset) -> Result<Facts> {
    let is_unchanged = |table: &FactTable| match table {
        FactTable::BotMessages | FactTable::Logs => false,
        // The first release of format 2 had no such table.
        FactTable::Links => dataset.manifest.files.contains_key(&parquet_name(table.name())),
        _ => true,
    };
    let mut facts =
        fact_tables::load(dataset, FactTable::ALL.iter().copied().filter(is_unchanged))?;
    let mut lines = HashSet::default();
    dataset.each_batch(FactTable::BotMessages.name(), |frame| {
        let is_log = frame.column("bot")?.str()?.equal("step-log");
        add_logs(&frame.filter(&is_log)?, &mut facts, &mut lines)?;
        add_rows(FactTable::BotMessages, &frame.filter(&!&is_log)?, dataset, &mut facts)
    })?;
    for input in facts.inputs.values_mut().filter(|input| !input.logs.is_empty()) {
        input.history.retain(|page| !page.text.unpack().is_ok_and(|line| lines.contains(&line)));
    }
    Ok(facts)
}

/// `lines` gains the line of each log's page.
fn add_logs(frame: &DataFrame, facts: &mut Facts, lines: &mut HashSet<String>) -> Result<()> {
    for (row, owner) in to_rows::<LogRow>(frame)?.into_iter().zip(cells::<String>(frame, OWNER)?) {
        let text = row.text.unpack()?;
        let (line, log) = text.split_once('\n').context("a saved log has no page")?;
        let page = history::parse(line).map_err(|reason| anyhow!(reason))?;
        let log = SavedLog::of(&page, row.offset, Packed::new(log)?);
        let input = owner.and_then(|hash| facts.inputs.get_mut(&hash));
        let input = input.context("a row belongs to no input")?;
        input.logs.push(log.context("a saved log names no build")?);
        lines.insert(line.to_owned());
    }
    Ok(())
}
