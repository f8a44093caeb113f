//! The headline counts of the digest and the report.

use anyhow::Context;
use chrono::NaiveDate;
use polars::prelude::*;
use polars_lazy::prelude::*;
use serde::Serialize;

use super::expressions::{count_all, join};
use super::keys::{ALL, KIND, NOTIFIED, VERDICT};
use super::statistic::*;
use super::{Filters, Line, Match, Query, failures, history, order, selections};
use crate::model::{Kind, Verdict};
use crate::tables::Tables;
use crate::tables::columns::column_of;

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
    /// The failures that a bot told someone of, and those by their verdicts.
    pub reports: i64,
    pub related_reports: i64,
    pub innocent_reports: i64,
    pub unknown_reports: i64,
}

/// The one row of the key [`ALL`], which totals have even where nothing passes the filters.
pub fn one_row() -> LazyFrame {
    column_of(ALL.column, &[NaiveDate::default()]).into_frame().lazy()
}

/// Gives the totals their one row, and their incidents.
pub fn complete(
    rows: LazyFrame,
    Query { tables, filters, .. }: Query<'_>,
) -> PolarsResult<LazyFrame> {
    let incidents = selections::incidents(tables, filters)?.select([count_all().alias(INCIDENTS)]);
    let one = incidents.collect()?.hstack(one_row().collect()?.columns())?;
    Ok(join(rows, one.lazy(), &[ALL.column], JoinType::Full))
}

pub fn totals(tables: &Tables, filters: &Filters) -> anyhow::Result<Totals> {
    let all =
        super::by(tables, &[ALL], filters)?.lines()?.pop().context("the totals have no row")?;
    let among = |filter: Match| -> anyhow::Result<Line> {
        let rows = failures::count(Query { tables, by: &[ALL], filters: &filters.and(filter) })?;
        let rows = join(one_row(), rows, &[ALL.column], JoinType::Left);
        order::finish(rows, &[ALL], FAILURES)?.lines()?.pop().context("the totals have no row")
    };
    let reports = among(Match::is(NOTIFIED, "yes"))?;
    Ok(Totals {
        failures: all.get(FAILURES),
        related: all.get(RELATED),
        unrelated: all.get(UNRELATED),
        unknown: all.get(UNKNOWN),
        without_cause: among(Match::is(KIND, Kind::Unknown))?.get(FAILURES),
        builders: all.get(BUILDERS),
        prs: all.get(PRS),
        innocent_prs: among(Match::is(VERDICT, Verdict::Unrelated))?.get(PRS),
        incidents: all.get(INCIDENTS),
        merged_prs: all.get(MERGED_PRS),
        notified_prs: all.get(NOTIFIED_PRS),
        notified_rate: all.get(NOTIFIED_RATE),
        flake_rate: all.get(FLAKE_RATE).filter(|_| history::applies_under(filters)),
        reports: all.get(REPORTS),
        related_reports: reports.get(RELATED),
        innocent_reports: all.get(INNOCENT_REPORTS),
        unknown_reports: reports.get(UNKNOWN),
    })
}
