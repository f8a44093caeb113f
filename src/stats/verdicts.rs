//! The columns that check verdicts against what happened next.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::Query;
use super::expressions::{
    cols_named, count_all, count_where, join, only_if, ratio, sorted, verdict_rank,
};
use super::keys::columns;
use super::statistic::{FIXED_PRS, FIXED_RATE, JUDGED_PRS, REVERTED_PRS, REVERTED_RATE};
use crate::model::Table;

/// A PR counts once, under the verdict that points most at it.
pub fn add_columns(
    rows: LazyFrame,
    Query { tables, by, filters }: Query<'_>,
) -> PolarsResult<LazyFrame> {
    let keys = columns(by);
    let others = keys.iter().copied().filter(|key| !["verdict", "pr"].contains(key));
    let one_for_each: Vec<&str> = others.chain(["pr"]).collect();
    let reports =
        filters.select(tables, Table::Failures, by, &["pr"])?.filter(col("pr").is_not_null());
    let judged = sorted(reports.with_column(verdict_rank().alias("rank")), &[("rank", false)])
        .unique_stable_generic(Some(cols_named(&one_for_each)), UniqueKeepStrategy::First);
    let pull_requests =
        tables.frame(Table::PullRequests, &["pr", "commit", "revert_commit", "fix_commit"])?;
    // Reverts show only in commit mail, so without any the rate is unknown and not 0.
    let has_any = |name: &str| {
        pull_requests.column(name).is_ok_and(|column| column.null_count() < column.len())
    };
    let has_commits = has_any("commit") || has_any("revert_commit") || has_any("fix_commit");
    let counts = join(judged, pull_requests.lazy(), &["pr"], JoinType::Left)
        .group_by(cols_named(&keys))
        .agg([
            count_all().alias(JUDGED_PRS),
            count_where(col("revert_commit").is_not_null()).alias(REVERTED_PRS),
            count_where(col("fix_commit").is_not_null()).alias(FIXED_PRS),
        ]);
    let rate = |part: Expr| only_if(lit(has_commits), ratio(part, col(JUDGED_PRS)));
    Ok(join(rows, counts, &keys, JoinType::Left).with_columns([
        rate(col(REVERTED_PRS)).alias(REVERTED_RATE),
        rate(col(FIXED_PRS)).alias(FIXED_RATE),
    ]))
}
