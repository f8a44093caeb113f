//! Statistics over the tables, one file for each family of columns. docs/statistics.md defines them.

mod builders;
pub mod expressions;
mod failures;
mod filters;
pub mod keys;
pub mod merges;
pub mod premerge;
mod pseudonyms;
pub mod quiet_days;
mod verdicts;

use polars::prelude::*;
use polars_lazy::prelude::*;

pub use filters::{Filters, Match, ROW};
pub use keys::Key;
pub use pseudonyms::use_pseudonyms;

use crate::tables::Tables;
use expressions::sorted;
use keys::{AUTHOR, BUILDER, Scope, TARGET, VERDICT};

/// The keys that have a `by_<key>` table in a dataset.
pub const SUMMARY_KEYS: [Key; 3] = [BUILDER, TARGET, AUTHOR];

/// What is to be counted.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub tables: &'a Tables,
    pub by: &'a [Key],
    pub filters: &'a Filters,
}

/// One row for each value of the keys.
pub fn by(tables: &Tables, by: &[Key], filters: &Filters) -> PolarsResult<DataFrame> {
    let query = Query { tables, by, filters };
    let mut rows = failures::count(query)?;
    if by.iter().all(|key| key.scope != Scope::Failure) {
        rows = merges::add_columns(rows, query)?;
    }
    if let [Key { scope: Scope::Time(period), .. }] = by {
        rows = quiet_days::add_column(rows, query, *period)?;
    }
    if by.contains(&VERDICT) {
        rows = verdicts::add_columns(rows, query)?;
    }
    if by.contains(&BUILDER) {
        rows = builders::add_columns(rows, query)?;
    }
    in_order(failures::add_example(rows, query)?, by)
}

/// By time where there is a time key, then by failures, then by key.
fn in_order(rows: LazyFrame, by: &[Key]) -> PolarsResult<DataFrame> {
    let ascending = |is_time: bool| {
        by.iter().filter(move |key| key.is_time() == is_time).map(|key| (key.column, false))
    };
    let order = ascending(true).chain([("failures", true)]).chain(ascending(false));
    sorted(rows, &order.collect::<Vec<_>>()).collect()
}
