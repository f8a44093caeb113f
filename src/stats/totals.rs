//! The headline counts of the digest and the report.

use anyhow::Context;
use chrono::NaiveDate;
use polars::prelude::*;
use polars_lazy::prelude::*;
use serde::Serialize;

use super::expressions::{count_all, count_distinct, count_where, is, join, only_if};
use super::keys::ALL;
use super::{Filters, Query, selections};
use crate::model::{Kind, Table, Verdict, row};
use crate::tables::Tables;
use crate::tables::columns::{column_of, to_rows};

row! {
    #[derive(Debug, Serialize)]
    pub struct Totals {
        pub failures: i64,
        pub related: i64,
        pub unrelated: i64,
        pub unknown: i64,
        /// Failures whose excerpt shows no cause.
        pub without_cause: i64,
        pub builders: i64,
        pub prs: i64,
        /// PRs with an unrelated failure.
        pub innocent_prs: i64,
        /// Those that `incidents` lists under the same filters.
        pub incidents: i64,
        pub merged_prs: i64,
        /// Among the merged.
        pub notified_prs: i64,
        pub notified_rate: Option<f64>,
        pub flake_rate: Option<f64>,
    }
}

/// Gives the totals their one row even where nothing passes the filters, and their incidents.
pub fn complete(
    rows: LazyFrame,
    Query { tables, filters, .. }: Query<'_>,
) -> PolarsResult<LazyFrame> {
    let incidents =
        selections::incidents(tables, filters)?.select([count_all().alias("incidents")]);
    let one = incidents.collect()?.hstack(&[column_of(ALL.column, &[NaiveDate::default()])])?;
    Ok(join(rows, one.lazy(), &[ALL.column], JoinType::Full))
}

pub fn totals(tables: &Tables, filters: &Filters) -> anyhow::Result<Totals> {
    let innocent = count_distinct(only_if(is("verdict", Verdict::Unrelated), col("pr")));
    let more =
        (filters.select(tables, Table::Failures, &[], &["verdict", "kind", "pr"])?).select([
            count_where(is("kind", Kind::Unknown)).alias("without_cause"),
            innocent.fill_null(lit(0_i64)).alias("innocent_prs"),
        ]);
    let row = super::by(tables, &[ALL], filters)?.hstack(more.collect()?.columns())?;
    let mut totals: Totals = to_rows(&row)?.pop().context("the totals have no row")?;
    totals.flake_rate = totals.flake_rate.filter(|_| super::history::applies_under(filters));
    Ok(totals)
}
