//! The order of a statistic's rows and columns.

use anyhow::{Result, bail};
use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::sorted;
use super::{Key, history};
use crate::text::closest;

/// A rate out of fewer than this says little, and sorts after the others.
pub const RATE_MINIMUM: i64 = 10;
/// Each rate with what it is a share of.
const RATES: &[(&str, &str)] = &[
    ("notified_rate", "merged_prs"),
    ("reverted_rate", "judged_prs"),
    ("fixed_rate", "judged_prs"),
    ("failure_rate", "rated_builds"),
    ("reported_share", "turned_red"),
    ("explained_share", "turned_red"),
    ("flakes_per_build", "rated_builds"),
    ("per_1000_builds", "build_span"),
];
/// Scripts may count on the places of the other columns, so these come after them.
const LAST_COLUMNS: &[&str] =
    &["unknown", "unseen_merges", "fixed_prs", "fixed_rate", "first_ever"];

/// By time where there is a time key, then by failures, then by key.
pub fn in_order(rows: LazyFrame, by: &[Key]) -> PolarsResult<DataFrame> {
    let ascending = |is_time: bool| {
        by.iter().filter(move |key| key.is_time() == is_time).map(|key| (key.column, false))
    };
    let order = ascending(true).chain([("failures", true)]).chain(ascending(false));
    let rows = sorted(rows, &order.collect::<Vec<_>>()).collect()?;
    let mut names = rows.get_column_names_owned();
    names.sort_by_key(|name| {
        LAST_COLUMNS.iter().chain(history::COLUMNS).position(|last| name == last)
    });
    rows.select(names)
}

/// Sorts by a column, largest first. Returns a note if it is a rate.
pub fn sort_by(rows: DataFrame, column: &str) -> Result<(DataFrame, Option<String>)> {
    let names: Vec<&str> = rows.columns().iter().map(|column| column.name().as_str()).collect();
    if !names.contains(&column) {
        let hint = match closest(column, names.iter().copied()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!("they have {}", names.join(", ")),
        };
        bail!("these rows have no column `{column}`; {hint}");
    }
    if let Some((_, whole)) = RATES.iter().find(|(rate, _)| *rate == column) {
        let note = format!(
            "Sorted by {column}, with a minimum of {RATE_MINIMUM} {whole}: rows with fewer come last."
        );
        return Ok((by_rate(rows, column, whole)?, Some(note)));
    }
    let order =
        if rows.column(column)?.dtype().is_list() { col(column).list().len() } else { col(column) };
    Ok((largest_first(rows, lit(true), order)?, None))
}

pub fn by_rate(rows: DataFrame, rate: &str, whole: &str) -> PolarsResult<DataFrame> {
    let is_sound = col(whole).gt_eq(lit(RATE_MINIMUM)).and(col(rate).is_not_null());
    largest_first(rows, is_sound.fill_null(lit(false)), col(rate))
}

fn largest_first(rows: DataFrame, is_sound: Expr, order: Expr) -> PolarsResult<DataFrame> {
    let rows = rows.lazy().with_columns([is_sound.alias("is_sound"), order.alias("order")]);
    sorted(rows, &[("is_sound", true), ("order", true)]).drop(cols(["is_sound", "order"])).collect()
}
