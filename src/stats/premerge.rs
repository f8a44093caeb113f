//! Statistics over premerge results, which never mix with the post-merge ones.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{cols_named, count_all, count_distinct, count_where, is, only_if};
use super::keys::{BUILD_TARGET, Key, TEST, columns};
use super::statistic::{FAILED_PRS, FAILED_RESULTS, FIRST_SEEN, LAST_SEEN, PRS, RESULTS};
use super::{Filters, Sheet, order};
use crate::model::{Outcome, Table};
use crate::tables::Tables;

/// To be shown wherever premerge results are.
pub const CAVEAT: &str = "The lists probably carry only each check's first result: later runs edit the comment, and edits are not mailed.";

pub fn by(tables: &Tables, by: &[Key], filters: &Filters) -> PolarsResult<Sheet> {
    let failed = || is("outcome", Outcome::Failure);
    let mut results = filters.select(tables, Table::Premerge, by, &["time", "outcome", "pr"])?;
    // Passes name no test or target, so they are left out to keep them from filling the null row.
    if by.contains(&TEST) || by.contains(&BUILD_TARGET) {
        results = results.filter(failed());
    }
    let results = results.with_column(only_if(failed(), col("pr")).alias("failed_pr"));
    let rows = results.group_by(cols_named(&columns(by))).agg([
        count_all().alias(RESULTS),
        count_where(failed()).alias(FAILED_RESULTS),
        count_distinct(col("pr")).alias(PRS),
        count_distinct(col("failed_pr")).alias(FAILED_PRS),
        col("time").min().alias(FIRST_SEEN),
        col("time").max().alias(LAST_SEEN),
    ]);
    order::finish(rows, by, FAILED_RESULTS)
}
