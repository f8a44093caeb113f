//! What each builder caught, beside the reports that it sent.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{count_where, join, only_if};
use super::keys::{BUILDER, INCIDENT, Scope};
use super::statistic::{CAUGHT_ALONE, CAUGHT_FIRST, INNOCENT_REPORTS, REPORTS};
use super::{Filters, Query, failures};
use crate::model::Table;
use crate::tables::Tables;

/// `caught` has a row for each incident and each of its builders. Who was first, or alone, depends
/// on all of an incident's failures, whatever the filters.
pub fn count(tables: &Tables, caught: LazyFrame) -> PolarsResult<LazyFrame> {
    let failures =
        Filters::default().select(tables, Table::Failures, &[INCIDENT, BUILDER], &["time"])?;
    // The table is in time order.
    let firsts = failures.group_by([col(INCIDENT.column)]).agg([
        col(BUILDER.column).first().alias("first"),
        col(BUILDER.column).n_unique().eq(lit(1)).alias("is_alone"),
        col("time").null_count().eq(lit(0)).alias("is_dated"),
    ]);
    let first = only_if(col("is_alone").or(col("is_dated")), col("first"));
    Ok(join(caught, firsts, &[INCIDENT.column], JoinType::Left)
        .with_column(first.eq(col(BUILDER.column)).alias("is_first"))
        .group_by([col(BUILDER.column)])
        .agg([
            count_where(col("is_first")).alias(CAUGHT_FIRST),
            count_where(col("is_alone")).alias(CAUGHT_ALONE),
        ]))
}

/// Filters on keys of the PR choose incidents by their culprits, so they don't apply to reports.
pub fn reports(tables: &Tables, filters: &Filters) -> PolarsResult<LazyFrame> {
    let filters = &filters.keeping(|key| key.scope != Scope::PullRequest);
    let rows = failures::count(Query { tables, by: &[BUILDER], filters })?;
    Ok(rows.select([col(BUILDER.column), col(REPORTS), col(INNOCENT_REPORTS)]))
}
