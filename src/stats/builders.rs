//! Reports per 1,000 builds. The mail holds no passing builds, but build numbers count them.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{cols_named, count_all, count_where, join, only_if, ratio};
use super::keys::columns;
use super::{Filters, Query};
use crate::bots::NEW_FAILURE;
use crate::model::Table;

const REPORTS_NEEDED: i64 = 5;
/// A builder that is set up anew gets a new id, and numbers its builds from 1 again.
const RUN: &[&str] = &["builder", "builder_id"];

pub fn add_columns(
    rows: LazyFrame,
    Query { tables, by, filters }: Query<'_>,
) -> PolarsResult<LazyFrame> {
    let keys = columns(by);
    let numbered = |filters: &Filters, by| {
        let reports = filters.select(
            tables,
            Table::Failures,
            by,
            &["builder", "builder_id", "build", "status"],
        )?;
        PolarsResult::Ok(
            reports.filter(col("status").eq(lit(NEW_FAILURE)).and(col("build").is_not_null())),
        )
    };
    let runs = numbered(&filters.dates_only(), &[])?.group_by(cols_named(RUN)).agg([
        col("build").min().alias("first"),
        col("build").max().alias("last"),
        count_all().alias("reports"),
    ]);
    let span = only_if(
        col("reports").sum().gt_eq(lit(REPORTS_NEEDED)),
        (col("last") - col("first")).sum(),
    );
    let spans = runs.clone().group_by([col("builder")]).agg([span.alias("build_span")]);
    // A span runs from a builder's first report, so that one is not among the builds that it counts.
    let later = join(numbered(filters, by)?, runs, RUN, JoinType::Left)
        .group_by(cols_named(&keys))
        .agg([count_where(col("build").gt(col("first"))).alias("later")]);
    let rate = ratio(lit(1000_i64) * col("later").fill_null(lit(0_i64)), col("build_span"));
    let rows = join(join(rows, later, &keys, JoinType::Left), spans, &["builder"], JoinType::Left);
    Ok(rows.with_column(rate.alias("per_1000_builds")).drop(cols(["later"])))
}
