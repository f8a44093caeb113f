//! Reports per 1,000 builds. The mail has no passing builds, but build numbers show how many ran.
//!
//! Each report accounts for the builds since its builder's previous report. They count in the
//! period of the later report, and not at all if mail is missing between the two.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{cols_named, count_all, is_from, join, only_if, ratio, sorted};
use super::keys::{BUILDER, Key, Period, columns};
use super::statistic::{BUILD_SPAN, PER_1000_BUILDS};
use super::{Query, ROW, gaps};
use crate::bots::NEW_FAILURE;
use crate::model::Table;

const REPORTS_NEEDED: i64 = 5;

pub fn add_columns(
    rows: LazyFrame,
    Query { tables, by, filters }: Query<'_>,
) -> PolarsResult<LazyFrame> {
    let period: Vec<Key> =
        by.iter().copied().filter(|key| key.is_time() || *key == BUILDER).collect();
    let reports = (filters.dates_only().select(
        tables,
        Table::Failures,
        &period,
        &["builder_id", "build", "status", "time"],
    )?)
    .filter(col("status").eq(lit(NEW_FAILURE)).and(col("build").is_not_null()));
    let before = |name: &str| col(name).shift(lit(1));
    // A builder that is set up anew gets a new id, and numbers its builds from 1 again.
    let is_same_run = col("builder")
        .eq(before("builder"))
        .and(col("builder_id").eq_missing(before("builder_id")));
    let mut is_covered = lit(true);
    for run in gaps::missing_reports(tables, filters)?.chunk_by(|a, b| (*b - *a).num_weeks() == 1) {
        let (start, end) =
            (Period::Week.span(run[0]).start, Period::Week.span(run[run.len() - 1]).end);
        is_covered = is_covered.and(is_from("time", start).not().or(is_from("began", end)));
    }
    let stretches = sorted(reports, &[("builder", false), ("builder_id", false), ("build", false)])
        .with_columns([
            only_if(is_same_run, col("build") - before("build")).alias("stretch"),
            before("time").alias("began"),
            count_all().over([col("builder")])?.alias("of_builder"),
        ])
        .filter(
            col("stretch")
                .is_not_null()
                .and(col("of_builder").gt_eq(lit(REPORTS_NEEDED)))
                .and(is_covered),
        )
        .collect()?;
    let spans =
        stretches
            .clone()
            .lazy()
            .group_by(cols_named(&columns(&period)))
            .agg([col("stretch").sum().alias(BUILD_SPAN)]);
    let counted = join(
        filters.select(tables, Table::Failures, by, &[])?,
        stretches.lazy().select([col(ROW)]),
        &[ROW],
        JoinType::Inner,
    )
    .group_by(cols_named(&columns(by)))
    .agg([count_all().alias("counted")]);
    let rate = ratio(lit(1000_i64) * col("counted").fill_null(lit(0_i64)), col(BUILD_SPAN));
    let rows = join(
        join(rows, counted, &columns(by), JoinType::Left),
        spans,
        &columns(&period),
        JoinType::Left,
    );
    Ok(rows.with_column(rate.alias(PER_1000_BUILDS)).drop(cols(["counted"])))
}
