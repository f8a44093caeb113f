//! Days with many merges and no comment, on which the bot was probably down.

use chrono::NaiveDate;
use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{count_all, join, only_if, ratio, sorted};
use super::keys::{DAY, Period};
use super::statistic::QUIET_DAYS;
use super::{Filters, Query, merges};
use crate::model::Table;
use crate::tables::Tables;
use crate::tables::columns::{cells, column_of};

/// A day with no comment is suspicious only if it has this many merges.
const QUIET_MERGES: i64 = 10;
/// The usual rate must also predict this many notified PRs. Seeing none then has a chance under 5%.
const QUIET_EXPECTED: f64 = 3.0;

pub fn add_column(rows: LazyFrame, query: Query<'_>, period: Period) -> PolarsResult<LazyFrame> {
    let key = query.by[0].column;
    let starts: Vec<_> =
        find(query.tables, query.filters)?.into_iter().map(|(day, _)| period.start(day)).collect();
    let counts = column_of(key, &starts)
        .into_frame()
        .lazy()
        .group_by([col(key)])
        .agg([count_all().alias(QUIET_DAYS)]);
    let quiet_days = only_if(col(key).is_not_null(), col(QUIET_DAYS).fill_null(lit(0_i64)));
    Ok(join(rows, counts, &[key], JoinType::Left).with_column(quiet_days))
}

/// Points out the quiet days, if there are any.
pub fn note(tables: &Tables, filters: &Filters) -> PolarsResult<Option<String>> {
    let days = find(tables, filters)?;
    if days.is_empty() {
        return Ok(None);
    }
    let describe = |run: &[(NaiveDate, i64)]| {
        let merges: i64 = run.iter().map(|(_, merges)| merges).sum();
        let last = run[1..].last().map(|(day, _)| format!(" to {day}")).unwrap_or_default();
        format!("{}{last} ({merges} merges)", run[0].0)
    };
    let runs: Vec<String> =
        days.chunk_by(|a, b| a.0.succ_opt() == Some(b.0)).map(describe).collect();
    Ok(Some(format!(
        "Many merges and no reports, so the bot was probably down: {}.",
        runs.join(", ")
    )))
}

/// The quiet days within the dates, in order, each with its merges.
fn find(tables: &Tables, filters: &Filters) -> PolarsResult<Vec<(NaiveDate, i64)>> {
    let everything = &Filters::default();
    let merges = merges::merged(Query { tables, by: &[DAY], filters: everything })?
        .with_column(ratio(col("rank").count(), len()).alias("usual_rate"))
        .filter(filters.covers("merged_at").and(col("day").is_not_null()))
        .group_by([col("day")])
        .agg([count_all().alias("merges"), col("usual_rate").first()]);
    let comments = (everything.select(tables, Table::Failures, &[DAY], &["pr"])?)
        .filter(col("pr").is_not_null())
        .group_by([col("day")])
        .agg([count_all().alias("comments")]);
    let is_busy = col("merges")
        .gt_eq(lit(QUIET_MERGES))
        .and((col("merges") * col("usual_rate")).gt_eq(lit(QUIET_EXPECTED)));
    let quiet = join(merges, comments, &["day"], JoinType::Left)
        .filter(col("comments").is_null().and(is_busy));
    let quiet = sorted(quiet, &[("day", false)]).collect()?;
    Ok(cells(&quiet, "day")?
        .into_iter()
        .flatten()
        .zip(cells(&quiet, "merges")?.into_iter().flatten())
        .collect())
}
