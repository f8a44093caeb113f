//! `--against previous`: a statistic beside its values in the period before.

use anyhow::{Context, Result, ensure};
use chrono::TimeDelta;
use polars::prelude::PolarsResult;

use super::filters::warn_of_gaps;
use crate::model::time::iso;
use crate::pipeline::Loaded;
use crate::stats::{Filters, Key, Note, Sheet, previous};

#[derive(Debug, clap::Args)]
pub struct Against {
    /// Compare with the period of the same length before --since
    #[arg(long, value_name = "PERIOD", value_parser = ["previous"], requires = "since")]
    against: Option<String>,
}

impl Against {
    pub fn is_given(&self) -> bool {
        self.against.is_some()
    }

    pub fn check(&self, by: &[Key]) -> Result<()> {
        ensure!(
            !self.is_given() || !by.iter().any(Key::is_time),
            "--against already compares two periods, so --by can't be a day, week, month or quarter"
        );
        Ok(())
    }

    /// Adds the columns for the period before, which `count` gives. Returns a note that names it.
    pub fn compare(
        &self,
        sheet: &mut Sheet,
        by: &[Key],
        loaded: &Loaded,
        filters: &Filters,
        count: impl Fn(&Filters) -> PolarsResult<Sheet>,
    ) -> Result<Option<Note>> {
        if !self.is_given() {
            return Ok(None);
        }
        let (first, last) = loaded
            .extent()?
            .mail_or_builds()
            .context("nothing in the input has a date to compare by")?;
        let since = filters.since.unwrap_or(first);
        // Days that the input doesn't reach would make this period the shorter.
        let end = filters.until.map_or(last, |until| until.min(last));
        ensure!(
            since < end,
            "--since comes after all of the input, which ends on {}",
            last.date_naive()
        );
        let start = since - (end - since);
        let (before, note) = if first > start + TimeDelta::days(1) {
            let day = start.date_naive();
            (
                None,
                format!("The input doesn't reach back to {day}, so the period before is unknown."),
            )
        } else {
            let filters = Filters { since: Some(start), until: Some(since), ..filters.clone() };
            warn_of_gaps(loaded, &filters)?;
            let note = format!("The period before runs from {} to {}.", iso(start), iso(since));
            (Some(count(&filters)?), note)
        };
        *sheet = previous::beside(sheet, before, by)?;
        Ok(Some(note.into()))
    }
}
