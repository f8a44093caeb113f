//! The columns from build history: how often a builder or a worker fails, and for how long it is red.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{cols_named, join, only_if, ratio, sorted};
use super::keys::{BUILDER, Key, WORKER, columns};
use super::merges::wilson;
use super::statistic::{
    BUILDS, BUILDS_AFTER_PASS, EXPLAINED_SHARE, FAILED_BUILDS, FAILURE_RATE, FLAKE_HIGH, FLAKE_LOW,
    FLAKE_RATE, FLAKES, LAST_FAILURE_URL, RATED_BUILDS, RED_HOURS, REPORTED_SHARE, TURNED_RED,
    TURNS_IN_MAIL,
};
use super::{Filters, Heading, Match, Query, Sheet};
use crate::model::time::midnight;
use crate::model::{Named, Table, Verdict};
use crate::tables::columns::cells;
use crate::tables::{Tables, is_among};
use crate::text::{counted, thousands};

pub const COLUMNS: &[Heading] = &[
    BUILDS.heading,
    FAILED_BUILDS.heading,
    FAILURE_RATE.heading,
    TURNED_RED.heading,
    RED_HOURS.heading,
    REPORTED_SHARE.heading,
    RATED_BUILDS.heading,
    EXPLAINED_SHARE.heading,
    FLAKES.heading,
    FLAKE_RATE.heading,
    FLAKE_LOW.heading,
    FLAKE_HIGH.heading,
    BUILDS_AFTER_PASS.heading,
    TURNS_IN_MAIL.heading,
];
/// The columns of the tables of days that add up.
const SUMS: &[&str] = &[
    "builds",
    "rated_builds",
    "failed_builds",
    "turned_red",
    "red_hours",
    "turns_in_mail",
    "reported_turns",
    "flakes",
    "builds_after_pass",
];

/// Builds have only a builder, a worker and a time.
pub fn applies_to(key: Key) -> bool {
    key == BUILDER || key == WORKER || key.is_time()
}

/// Whether every filter can also be applied to builds.
pub fn applies_under(filters: &Filters) -> bool {
    filters.matches.iter().all(|filter| applies_to(filter.key))
}

pub fn is_present(tables: &Tables) -> PolarsResult<bool> {
    Ok(tables.frame(Table::BuilderDays, &["builds"])?.height() > 0)
}

/// The keys with the [`COLUMNS`] and the last failure's link. A day counts whole if the dates touch it.
pub fn count(Query { tables, by, filters }: Query<'_>) -> PolarsResult<LazyFrame> {
    let filters = Filters {
        since: filters.since.map(|since| midnight(since.date_naive())),
        ..filters.keeping(applies_to)
    };
    let has_worker = by.contains(&WORKER) || filters.matches.iter().any(|own| own.key == WORKER);
    let days = filters.select(
        tables,
        if has_worker { Table::WorkerDays } else { Table::BuilderDays },
        by,
        &[SUMS, &[LAST_FAILURE_URL.name(), "explained_turns"]].concat(),
    )?;
    let sums = SUMS.iter().map(|name| col(*name).sum());
    let explained =
        only_if(col("explained_turns").count().gt(lit(0)), col("explained_turns").sum())
            .alias("explained_turns");
    let (low, high) = wilson(col(FLAKE_RATE), col(BUILDS_AFTER_PASS));
    // A builder that never comments gets a null share, and not 0. So does a worker of such builders.
    let mut comments = lit(true);
    if let Some(Key { column, .. }) = [BUILDER, WORKER].into_iter().find(|key| by.contains(key)) {
        let reported = tables
            .lazy(Table::WorkerDays, &[column, "reported_turns"])?
            .filter(col("reported_turns").gt(lit(0)))
            .select([col(column).unique()]);
        let names =
            Vec::from_iter(cells::<String>(&reported.collect()?, column)?.into_iter().flatten());
        comments = is_among(col(column), &names);
    }
    let last_failure = col(LAST_FAILURE_URL).drop_nulls().last();
    let kept = COLUMNS.iter().copied().chain([LAST_FAILURE_URL.heading]);
    Ok(days
        .group_by(cols_named(&columns(by)))
        .agg(sums.chain([last_failure, explained]).collect::<Vec<_>>())
        .with_columns([
            ratio(col(FAILED_BUILDS), col(RATED_BUILDS)).alias(FAILURE_RATE),
            only_if(comments, ratio(col("reported_turns"), col(TURNS_IN_MAIL)))
                .alias(REPORTED_SHARE),
            ratio(col(FLAKES), col(BUILDS_AFTER_PASS)).alias(FLAKE_RATE),
            ratio(col("explained_turns"), col(TURNED_RED)).alias(EXPLAINED_SHARE),
        ])
        .with_columns([low.alias(FLAKE_LOW), high.alias(FLAKE_HIGH)])
        .select([cols_named(&columns(by)), kept.map(col).collect()].concat()))
}

/// All the history of some builders, by their names.
pub fn of_builders(tables: &Tables, names: Vec<String>) -> PolarsResult<Sheet> {
    let filters = &Filters::default().and(Match::is_among(BUILDER, names));
    let rows = count(Query { tables, by: &[BUILDER], filters })?;
    Sheet::of_statistics(sorted(rows, &[(BUILDER.column, false)]).collect()?, &[BUILDER])
}

pub fn add_columns(rows: LazyFrame, query: Query<'_>) -> PolarsResult<LazyFrame> {
    let counts = count(query)?.drop(cols([LAST_FAILURE_URL.name()]));
    // A builder with no reports still gets a row, unless the filters select only some reports.
    let how = if applies_under(query.filters) { JoinType::Full } else { JoinType::Left };
    Ok(join(rows, counts, &columns(query.by), how))
}

/// `Of 120 failures that both judge, the mail and build history agree on 117 (97.5%).`
pub fn agreement(tables: &Tables, filters: &Filters) -> PolarsResult<String> {
    let is_judged = |name: &str| col(name).neq(lit(Verdict::Unknown.name()));
    let judged =
        (filters.select(tables, Table::Failures, &[], &["mail_verdict", "history_verdict"])?)
            .filter(is_judged("mail_verdict").and(is_judged("history_verdict")))
            .collect()?;
    let agreeing = judged
        .clone()
        .lazy()
        .filter(col("mail_verdict").eq(col("history_verdict")))
        .collect()?
        .height();
    Ok(match judged.height() {
        0 => "No failure has a verdict from both the mail and build history; `fetch --builds` gets the history.".to_owned(),
        both => format!(
            "Of {} that both judge, the mail and build history agree on {} ({:.1}%).",
            counted(both, "failure"),
            thousands(agreeing as u64),
            100.0 * agreeing as f64 / both as f64
        ),
    })
}
