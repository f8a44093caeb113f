//! Statistics over premerge results, which never mix with the post-merge ones.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{cols_named, count_all, count_distinct, count_where, is, only_if};
use super::keys::{BUILD_TARGET, Key, TEST, columns};
use super::{Filters, in_order};
use crate::model::{Outcome, Table};
use crate::tables::Tables;

/// To be shown wherever premerge results are.
pub const CAVEAT: &str = "The lists probably carry only each check's first result: later runs edit the comment, and edits are not mailed.";

pub fn by(tables: &Tables, by: &[Key], filters: &Filters) -> PolarsResult<DataFrame> {
    let failed = || is("outcome", Outcome::Failure);
    let mut results = filters.select(tables, Table::Premerge, by, &["time", "outcome", "pr"])?;
    // Passes name no test or target, so they are left out to keep them from filling the null row.
    if by.contains(&TEST) || by.contains(&BUILD_TARGET) {
        results = results.filter(failed());
    }
    let results = results.with_column(only_if(failed(), col("pr")).alias("failed_pr"));
    let rows = results.group_by(cols_named(&columns(by))).agg([
        count_all().alias("results"),
        count_where(failed()).alias("failures"),
        count_distinct(col("pr")).alias("prs"),
        count_distinct(col("failed_pr")).alias("failed_prs"),
        col("time").min().alias("first_seen"),
        col("time").max().alias("last_seen"),
    ]);
    in_order(rows, by)
}
