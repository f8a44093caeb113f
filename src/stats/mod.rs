//! Statistics over the tables. docs/statistics.md defines every column.

mod builders;
pub mod keys;
mod merges;
pub mod premerge;
pub mod selection;

use polars::prelude::*;

pub use keys::Key;
use keys::{Scope, Table};
pub use merges::{quiet_days_note, select_merged};
pub use selection::Filters;
use selection::{columns, select};

use crate::tables::frame::{self, attach, attach_count, count, count_distinct, keep_equal, sorted};

/// The columns of `pull_requests` that statistics need.
pub const PULL_REQUEST_COLUMNS: &[&str] =
    &["pr", "author", "projects", "targets", "commit", "merged_at", "revert_commit"];

const FAILURE_COLUMNS: &[&str] = &[
    "time",
    "status",
    "builder",
    "builder_id",
    "build",
    "pr",
    "pr_author",
    "kind",
    "message",
    "verdict",
];

#[derive(Debug, Clone)]
pub struct Frames {
    pub failures: DataFrame,
    pub pull_requests: DataFrame,
}

impl Frames {
    /// With no comment anywhere, the input more likely lacks the bot than its PRs lack failures.
    pub fn has_comments(&self) -> bool {
        self.failures.column("pr").is_ok_and(|prs| prs.null_count() < prs.len())
    }
}

/// The columns of `failures` that statistics on these keys need.
pub fn failure_columns_for(keys: &[Key]) -> Vec<&'static str> {
    let sources = keys.iter().filter_map(|key| key.source(Table::Failures));
    sources.fold(FAILURE_COLUMNS.to_vec(), |columns, source| frame::with(&columns, source))
}

/// One row for each value of the keys.
pub fn by(frames: &Frames, by: &[Key], filters: &Filters) -> PolarsResult<DataFrame> {
    let keys = columns(by);
    let failures =
        sorted(&select(&frames.failures, Table::Failures, by, filters)?, &[("time", false)])?;
    let are_pr_keys = by.iter().all(|key| key.scope != Scope::Failure);
    let merged = are_pr_keys.then(|| merges::select_merged(frames, by, filters)).transpose()?;

    let mut rows = failures.select(&keys)?;
    if let Some(merged) = &merged {
        rows.vstack_mut(&merged.select(&keys)?)?;
    }
    let mut rows = failure_columns(frame::first_of_each(&rows, &keys)?, &failures, &keys)?;
    if let Some(merged) = &merged {
        rows = merges::add_columns(rows, merged, frames, by, filters)?;
    }
    if keys.contains(&"verdict") {
        rows = merges::add_reverts_by_verdict(rows, &failures, frames, &keys)?;
    }
    if keys.contains(&"builder") {
        rows = builders::add_columns(rows, &failures, frames, &keys, filters)?;
    }
    if keys.contains(&"signature") {
        rows = attach(
            &rows,
            &frame::first(
                &frame::keep_known(&failures, "signature")?,
                &keys,
                "message",
                "example",
            )?,
            &keys,
        )?;
    }
    in_order(&rows, by)
}

fn failure_columns(
    mut rows: DataFrame,
    failures: &DataFrame,
    keys: &[&str],
) -> PolarsResult<DataFrame> {
    for counts in [
        count(failures, keys, "failures")?,
        count_distinct(failures, keys, "pr", "prs")?,
        count_distinct(failures, keys, "builder", "builders")?,
        count_distinct(failures, keys, "pr_author", "authors")?,
        count(&keep_equal(failures, "verdict", "related")?, keys, "related")?,
        count(&keep_equal(failures, "verdict", "unrelated")?, keys, "unrelated")?,
    ] {
        rows = attach_count(&rows, &counts, keys)?;
    }
    let kinds = sorted(
        &count(failures, &frame::with(keys, "kind"), "count")?,
        &[("count", true), ("kind", false)],
    )?;
    attach(
        &with_span(rows, failures, keys)?,
        &frame::first(&kinds, keys, "kind", "top_kind")?,
        keys,
    )
}

/// Adds `first_seen` and `last_seen` from `events`, which are in time order.
fn with_span(rows: DataFrame, events: &DataFrame, keys: &[&str]) -> PolarsResult<DataFrame> {
    let times = events.select(frame::with(keys, "time"))?;
    let rows = attach(&rows, &frame::first(&times, keys, "time", "first_seen")?, keys)?;
    attach(&rows, &frame::first(&times.reverse(), keys, "time", "last_seen")?, keys)
}

/// By time where there is a time key, then by failures, then by key.
fn in_order(rows: &DataFrame, by: &[Key]) -> PolarsResult<DataFrame> {
    let (times, others): (Vec<&Key>, Vec<&Key>) =
        by.iter().partition(|key| key.scope == Scope::Time);
    let ascending = |key: &Key| (key.column, false);
    let order = times
        .into_iter()
        .map(ascending)
        .chain([("failures", true)])
        .chain(others.into_iter().map(ascending));
    sorted(rows, &order.collect::<Vec<_>>())
}

/// The columns that fit a terminal: rates carry their intervals, and the rarely needed are left out.
pub fn terminal_columns<'a>(rows: &'a DataFrame, by: &[Key]) -> Vec<&'a str> {
    let names: Vec<&str> = rows.get_column_names().into_iter().map(PlSmallStr::as_str).collect();
    let has_rates = names.contains(&"notified_rate");
    let is_shown = |name: &&str| match *name {
        "rate_low" | "rate_high" => false,
        "first_seen" | "last_seen" | "prs" => !has_rates,
        "builders" | "authors" => {
            !has_rates && !by.iter().any(|key| name.strip_suffix('s') == Some(key.name))
        }
        _ => true,
    };
    names.iter().copied().filter(is_shown).collect()
}
