//! The columns from build history: how often a builder or a worker fails, and for how long it is red.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{cols_named, join, only_if, ratio};
use super::keys::{BUILDER, Key, WORKER, columns};
use super::merges::wilson;
use super::{Filters, Query};
use crate::model::time::midnight;
use crate::model::{Named, Table, Verdict};
use crate::tables::columns::cells;
use crate::tables::{Tables, is_among};
use crate::text::{counted, thousands};

pub const COLUMNS: &[&str] = &[
    "builds",
    "failed_builds",
    "failure_rate",
    "turned_red",
    "red_hours",
    "reported_share",
    "rated_builds",
    "explained_share",
    "flakes",
    "flake_rate",
    "flake_low",
    "flake_high",
    "builds_after_pass",
    "turns_in_mail",
];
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

/// The keys with the [`COLUMNS`] and `last_failure_url`. A day counts whole if the dates touch it.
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
        &[SUMS, &["last_failure_url", "explained_turns"]].concat(),
    )?;
    let sums = SUMS.iter().map(|name| col(*name).sum());
    let explained =
        only_if(col("explained_turns").count().gt(lit(0)), col("explained_turns").sum())
            .alias("explained_turns");
    let (low, high) = wilson(col("flake_rate"), col("builds_after_pass"));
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
    let last_failure = col("last_failure_url").drop_nulls().last();
    Ok(days
        .group_by(cols_named(&columns(by)))
        .agg(sums.chain([last_failure, explained]).collect::<Vec<_>>())
        .with_columns([
            ratio(col("failed_builds"), col("rated_builds")).alias("failure_rate"),
            only_if(comments, ratio(col("reported_turns"), col("turns_in_mail")))
                .alias("reported_share"),
            ratio(col("flakes"), col("builds_after_pass")).alias("flake_rate"),
            ratio(col("explained_turns"), col("turned_red")).alias("explained_share"),
        ])
        .with_columns([low.alias("flake_low"), high.alias("flake_high")])
        .select(cols_named(&[&columns(by), COLUMNS, &["last_failure_url"]].concat())))
}

pub fn add_columns(rows: LazyFrame, query: Query<'_>) -> PolarsResult<LazyFrame> {
    let counts = count(query)?.drop(cols(["last_failure_url"]));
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
