//! Statistics over the tables, one file for each family of columns. docs/statistics.md defines them.

mod broken_time;
mod builders;
mod catches;
pub mod dates;
mod evidence;
pub mod expressions;
mod failures;
mod filters;
pub mod flaky_tests;
pub mod gaps;
mod heading;
pub mod history;
pub mod incidents;
pub mod keys;
mod matching;
pub mod merges;
mod notes;
mod order;
pub mod premerge;
pub mod previous;
pub mod quiet_days;
mod ranking;
pub mod selections;
pub mod shares;
mod sheet;
mod shown;
mod sources;
pub mod statistic;
pub mod totals;
mod verdicts;

use polars::prelude::*;

pub use filters::{Filters, ROW};
pub use heading::{Format, Heading, Typed};
pub(crate) use heading::{field, headings};
pub use keys::Key;
pub use matching::Match;
pub use notes::{Note, notes};
pub use ranking::{BY_FALSE_ALARMS, Ranking};
pub use sheet::{Line, RATE_MINIMUM, Sheet};
pub use sources::Sources;

use crate::tables::Tables;
use keys::{ALL, AUTHOR, BUILDER, EVIDENCE, Scope, TARGET, TEST, VERDICT};
use statistic::{FAILURES, PRS, RECENT};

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
pub fn by(tables: &Tables, by: &[Key], filters: &Filters) -> PolarsResult<Sheet> {
    let query = Query { tables, by, filters };
    let mut rows = failures::count(query)?;
    if by.iter().all(|key| key.scope != Scope::Failure) {
        rows = merges::add_columns(rows, query)?;
    }
    if by.iter().all(|key| key.scope == Scope::PullRequest) {
        rows = incidents::add_caused(rows, query)?;
    }
    if let [Key { scope: Scope::Time(period), .. }] = by {
        rows = quiet_days::add_column(rows, query, *period)?;
    }
    if by == [ALL] {
        rows = totals::complete(rows, query)?;
    }
    if by.contains(&VERDICT) {
        rows = verdicts::add_columns(rows, query)?;
    }
    if by.contains(&EVIDENCE) {
        rows = evidence::add_columns(rows, query)?;
    }
    if by.contains(&BUILDER) {
        rows = builders::add_columns(rows, query)?;
    }
    if by.contains(&TEST) && flaky_tests::has_logs(tables)? {
        rows = flaky_tests::add_columns(rows, query)?;
    }
    if by.iter().all(|key| history::applies_to(*key)) {
        rows = history::add_columns(rows, query)?;
    }
    let is_of_flakes = filters.wants_only_flakes() && !by.iter().any(Key::is_time);
    if is_of_flakes {
        rows = failures::add_recent(rows, query)?;
    }
    let rows = failures::add_first_ever(failures::add_example(rows, query)?, query)?;
    let mut sheet = order::finish(rows, by, FAILURES)?;
    if is_of_flakes {
        sheet = sheet.sorted_by(PRS)?.sorted_by(RECENT)?;
        shares::add_columns(&mut sheet, query)?;
    }
    match Ranking::of(query)? {
        Some(ranking) => ranking.apply(&sheet),
        None => Ok(sheet),
    }
}
