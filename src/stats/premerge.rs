//! Statistics over premerge results, which never mix with the post-merge ones.

use polars::prelude::*;

use super::keys::{Key, Table};
use super::selection::{columns, select};
use super::{Filters, in_order, with_span};
use crate::tables::frame::{attach_count, count, count_distinct, keep_equal, sorted, with};

/// To be shown wherever premerge results are.
pub const CAVEAT: &str = "The lists probably carry only each check's first result: later runs edit the comment, and edits are not mailed.";

pub fn by(results: &DataFrame, by: &[Key], filters: &Filters) -> PolarsResult<DataFrame> {
    let keys = &columns(by);
    // Exploding a list repeats the rest of its row, so the rest has to be small.
    let used = by.iter().chain(filters.matches.iter().map(|(key, _)| key));
    let sources = used.filter_map(|key| key.source(Table::Premerge));
    let results = &results.select(
        sources.fold(vec!["time", "outcome", "pr"], |names, source| with(&names, source)),
    )?;
    let mut results = sorted(&select(results, Table::Premerge, by, filters)?, &[("time", false)])?;
    // A pass has no test to name, and would only swell the null row.
    if keys.iter().any(|key| ["test", "build_target"].contains(key)) {
        results = keep_equal(&results, "outcome", "failure")?;
    }
    let failed = keep_equal(&results, "outcome", "failure")?;
    let mut rows = count(&results, keys, "results")?;
    for counts in [
        count(&failed, keys, "failures")?,
        count_distinct(&results, keys, "pr", "prs")?,
        count_distinct(&failed, keys, "pr", "failed_prs")?,
    ] {
        rows = attach_count(&rows, &counts, keys)?;
    }
    in_order(&with_span(rows, &results, keys)?, by)
}
