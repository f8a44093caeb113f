//! The headline counts of the digest and the report.

use polars::prelude::*;
use polars_lazy::prelude::*;
use serde::{Deserialize, Serialize};

use super::expressions::{count_all, count_distinct, count_where, is, only_if};
use super::{Filters, Query, merges};
use crate::model::{Kind, Table, Verdict};
use crate::tables::Tables;
use crate::tables::export::json_rows;

#[derive(Debug, Serialize, Deserialize)]
pub struct Totals {
    pub failures: u64,
    pub related: u64,
    pub unrelated: u64,
    pub unknown: u64,
    /// Failures whose excerpt shows no cause.
    pub without_cause: u64,
    pub builders: u64,
    pub prs: u64,
    /// PRs with an unrelated failure.
    pub innocent_prs: u64,
    /// Those with a failure among these.
    pub incidents: u64,
    pub merged_prs: u64,
    /// Among the merged.
    pub notified_prs: u64,
}

pub fn totals(tables: &Tables, filters: &Filters) -> anyhow::Result<Totals> {
    let distinct = |values: Expr| count_distinct(values).fill_null(lit(0_i64));
    let failures = (filters.select(
        tables,
        Table::Failures,
        &[],
        &["builder", "verdict", "kind", "pr", "incident_id"],
    )?)
    .select([
        count_all().alias("failures"),
        count_where(is("verdict", Verdict::Related)).alias("related"),
        count_where(is("verdict", Verdict::Unrelated)).alias("unrelated"),
        count_where(is("verdict", Verdict::Unknown)).alias("unknown"),
        count_where(is("kind", Kind::Unknown)).alias("without_cause"),
        distinct(col("builder")).alias("builders"),
        distinct(col("pr")).alias("prs"),
        distinct(only_if(is("verdict", Verdict::Unrelated), col("pr"))).alias("innocent_prs"),
        distinct(col("incident_id")).alias("incidents"),
    ]);
    let merged = merges::merged(Query { tables, by: &[], filters })?.select([
        count_all().alias("merged_prs"),
        count_where(col("rank").is_not_null()).alias("notified_prs"),
    ]);
    let counts: DataFrame = failures.collect()?.hstack(merged.collect()?.columns())?;
    Ok(serde_json::from_value(json_rows(&counts)?.pop().into())?)
}
