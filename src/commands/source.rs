//! The tables that `stats`, `explain` and `report` read: a dataset's own, or freshly mined ones.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail};
use polars::prelude::DataFrame;

use super::Done;
use super::load::{self, Mined};
use crate::cli::{Inputs, closest};
use crate::dataset::{self, Dataset, Manifest};
use crate::files::name_of;
use crate::input::discover::discover;
use crate::mail::sniff::Container;
use crate::model::Problem;
use crate::model::{Diagnostic, Failure, Log, PremergeResult, PullRequest};
use crate::resolve::Resolved;
use crate::stats::Filters;
use crate::stats::keys::Table;
use crate::stats::selection::{is_match, select};
use crate::tables::{Record, frame};
use crate::text::counted;
use crate::ui;

pub enum Source {
    Stored(Box<Dataset>),
    Mined(Box<Mined>),
}

/// A public table that resolving gives.
pub trait Public: Record {
    fn rows(resolved: &Resolved) -> &[Self];
}

macro_rules! public {
    ($($row:ty => $field:ident),+) => {$(
        impl Public for $row {
            fn rows(resolved: &Resolved) -> &[Self] {
                &resolved.$field
            }
        }
    )+};
}

public!(Failure => failures, Diagnostic => diagnostics, PullRequest => pull_requests, PremergeResult => premerge, Problem => problems);

impl Source {
    /// What `read` takes from the inputs' tables, or `None` if nothing could be read.
    ///
    /// A lone dataset of this release is used as it is. If its tables turn out to be damaged or
    /// replaced meanwhile, they are derived again from its facts.
    pub fn with<T>(
        inputs: &Inputs,
        read: impl Fn(&Source) -> Result<T>,
    ) -> Result<Option<(T, Done)>> {
        let found = discover(&inputs.paths, None, dataset::is_dataset);
        let is_alone =
            found.datasets.len() == 1 && found.archives.is_empty() && found.unreadable.is_empty();
        if let Some(folder) =
            found.datasets.values().next().filter(|_| is_alone && inputs.rules.is_none())
        {
            let dataset = Dataset::open(folder).with_context(|| name_of(folder))?;
            if dataset.manifest.is_current() {
                load::note_outdated(&dataset.manifest, &name_of(folder));
                match read(&Source::Stored(Box::new(dataset))) {
                    Ok(result) => return Ok(Some((result, Done::Whole))),
                    Err(error) => {
                        ui::warn(&format!("{}: {error:#}; deriving it again", name_of(folder)))
                    }
                }
            }
        }
        let Some(mined) = load::mine(inputs, found)? else { return Ok(None) };
        let done = mined.done;
        Ok(Some((read(&Source::Mined(Box::new(mined)))?, done)))
    }

    pub fn manifest(&self) -> &Manifest {
        match self {
            Source::Stored(dataset) => &dataset.manifest,
            Source::Mined(mined) => &mined.manifest,
        }
    }

    /// A table, or only some columns of it.
    pub fn frame<R: Public>(&self, columns: Option<&[&str]>) -> Result<DataFrame> {
        match (self, columns) {
            (Source::Stored(dataset), _) => dataset.frame::<R>(columns),
            (Source::Mined(mined), None) => Ok(R::to_frame(R::rows(&mined.resolved))?),
            (Source::Mined(_), Some(columns)) => Ok(self.frame::<R>(None)?.select(columns)?),
        }
    }

    /// The logs of some rows of `failures`.
    pub fn logs(&self, rows: &[usize]) -> Result<Vec<Log>> {
        match self {
            Source::Stored(dataset) => dataset.logs(rows),
            Source::Mined(mined) => {
                let Resolved { logs, failures, .. } = &mined.resolved;
                rows.iter().map(|row| logs[*row].load(&failures[*row].failure_id)).collect()
            }
        }
    }
}

/// Refuses filters that can't apply to a table, or that no time could pass.
pub fn check_filters(filters: &Filters, table: Table) -> Result<()> {
    anyhow::ensure!(
        filters.since.zip(filters.until).is_none_or(|(since, until)| since < until),
        "--since has to come before --until"
    );
    filters.matches.iter().try_for_each(|(key, _)| super::stats::check_key(key, table))
}

/// Says where a filter's value is nowhere in the input, and what the dates leave out for lack of one.
pub fn warn_of_filters(filters: &Filters, tables: &[(&DataFrame, Table)]) -> Result<()> {
    for (key, wanted) in &filters.matches {
        let mut known = Vec::new();
        for (rows, table) in tables.iter().filter(|(_, table)| key.source(*table).is_some()) {
            let distinct = frame::first_of_each(
                &select(rows, *table, &[*key], &Filters::default())?,
                &[key.column],
            )?;
            known.extend(frame::values::<String>(&distinct, key.column)?.into_iter().flatten());
        }
        for wanted in
            wanted.iter().filter(|wanted| !known.iter().any(|value| is_match(key, value, wanted)))
        {
            let suggestion = closest(wanted, known.iter().map(String::as_str))
                .filter(|_| !["kind", "verdict"].contains(&key.name));
            let suggestion =
                suggestion.map(|value| format!("; did you mean `{value}`?")).unwrap_or_default();
            ui::warn(&format!("nothing in the input has the {} `{wanted}`{suggestion}", key.name));
        }
    }
    let undated = tables
        .first()
        .map_or(Ok(0), |(rows, _)| rows.column("time").map(|times| times.null_count()))?;
    if filters.has_dates() && undated > 0 {
        ui::warn(&format!("the dates leave out {} with no date", counted(undated, "report")));
    }
    Ok(())
}

/// Refuses an output file that would take the place of an input, of any mail or of a dataset's table.
pub fn check_destination(path: Option<&Path>, inputs: &Inputs) -> Result<()> {
    let Some(path) = path.filter(|path| path.is_file()) else { return Ok(()) };
    let real = path.canonicalize()?;
    let is_mail = File::open(&real).and_then(crate::input::open).is_ok_and(|opened| {
        opened.early_fault.is_some()
            || !matches!(opened.container, Container::NotMail | Container::Empty)
    });
    if is_mail || dataset::owns(&real) {
        bail!("{}: this is an archive or part of a dataset, so it is left alone", name_of(path));
    }
    if inputs
        .paths
        .iter()
        .chain(&inputs.rules)
        .any(|input| input.canonicalize().is_ok_and(|input| input == real))
    {
        bail!("{}: this is an input, so it is left alone", name_of(path));
    }
    Ok(())
}
