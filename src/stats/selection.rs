//! Filters, and the key columns that statistics group by.

use std::collections::HashMap;

use polars::prelude::*;

use super::keys::{Key, Scope, Table};
use crate::model::Time;
use crate::tables::frame::{self, keep, values};

/// Numbers the rows of a table, so that one counts once after its lists are exploded.
pub const ROW: &str = "row";

#[derive(Debug, Default, Clone)]
pub struct Filters {
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Each key with the values that it may have.
    pub matches: Vec<(Key, Vec<String>)>,
}

impl Filters {
    pub fn has_dates(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }

    /// An undated row lies within no dates.
    pub fn covers(&self, time: Option<&Time>) -> bool {
        self.since.is_none_or(|since| time.is_some_and(|time| *time >= since))
            && self.until.is_none_or(|until| time.is_some_and(|time| *time < until))
    }

    pub fn dates_only(&self) -> Filters {
        Filters { matches: Vec::new(), ..*self }
    }

    /// The filters on keys of one scope, without the dates.
    pub fn on(&self, scope: Scope) -> Filters {
        Filters {
            matches: self.matches.iter().filter(|(key, _)| key.scope == scope).cloned().collect(),
            ..Filters::default()
        }
    }

    /// These filters and one more.
    pub fn and(&self, key: Key, value: &str) -> Filters {
        let mut filters = self.clone();
        filters.matches.push((key, vec![value.to_owned()]));
        filters
    }
}

/// The rows that pass the filters, with a column for each key. A row with two targets comes twice
/// if `by` has `target`. Filters on keys that the table lacks don't apply.
pub fn select(
    rows: &DataFrame,
    table: Table,
    by: &[Key],
    filters: &Filters,
) -> PolarsResult<DataFrame> {
    let mut rows = rows.with_row_index(ROW.into(), None)?;
    if filters.has_dates() {
        let time = if table == Table::PullRequests { "merged_at" } else { "time" };
        rows = keep(&rows, time, |time| filters.covers(time))?;
    }
    let mut added = Vec::new();
    for key in by.iter().chain(filters.matches.iter().map(|(key, _)| key)) {
        if let Some(source) = key.source(table).filter(|_| !added.contains(key)) {
            rows = with_key(rows, key, source)?;
            added.push(*key);
        }
    }
    for (key, wanted) in filters.matches.iter().filter(|(key, _)| added.contains(key)) {
        rows = keep(&rows, key.column, |value: Option<&String>| {
            value.is_some_and(|value| wanted.iter().any(|wanted| is_match(key, value, wanted)))
        })?;
    }
    // A filter on a list can leave several of a row's items.
    let may_repeat = filters.matches.iter().any(|(key, _)| !by.contains(key));
    if may_repeat { frame::first_of_each(&rows, &frame::with(&columns(by), ROW)) } else { Ok(rows) }
}

pub fn is_match(key: &Key, value: &str, wanted: &str) -> bool {
    value == wanted || (key.name == "author" && value.to_lowercase() == wanted.to_lowercase())
}

pub fn columns(keys: &[Key]) -> Vec<&'static str> {
    keys.iter().map(|key| key.column).collect()
}

fn with_key(mut rows: DataFrame, key: &Key, source: &str) -> PolarsResult<DataFrame> {
    if key.scope == Scope::Time {
        let periods: Vec<_> =
            values::<Time>(&rows, source)?.into_iter().map(|time| key.period_of(time?)).collect();
        frame::set(&mut rows, key.column, &periods)?;
        return Ok(rows);
    }
    let column = rows.column(source)?.clone().with_name(key.column.into());
    let is_list = column.dtype().is_list();
    rows.with_column(column)?;
    if is_list { frame::explode(&rows.drop(source)?, key.column) } else { Ok(rows) }
}

/// Replaces authors by `author-1`, `author-2`, … in the order of their first PRs. `--author` then
/// takes the login as well as the ordinal.
pub fn use_pseudonyms(
    pull_requests: &mut DataFrame,
    events: &mut [&mut DataFrame],
    filters: &mut Filters,
) -> PolarsResult<()> {
    let mut ordinals = HashMap::new();
    for author in values::<String>(pull_requests, "author")?.into_iter().flatten() {
        let next = ordinals.len() + 1;
        ordinals.entry(author.to_lowercase()).or_insert_with(|| format!("author-{next}"));
    }
    let ordinal = |author: &str| ordinals.get(&author.to_lowercase()).cloned();
    let rename = |rows: &mut DataFrame, column: &str| {
        let renamed: Vec<_> =
            values::<String>(rows, column)?.into_iter().map(|author| ordinal(&author?)).collect();
        frame::set(rows, column, &renamed)
    };
    rename(pull_requests, "author")?;
    events.iter_mut().try_for_each(|rows| rename(rows, "pr_author"))?;
    for author in filters
        .matches
        .iter_mut()
        .filter(|(key, _)| key.name == "author")
        .flat_map(|(_, authors)| authors)
    {
        *author = ordinal(author).unwrap_or_else(|| author.clone());
    }
    Ok(())
}
