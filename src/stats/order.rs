//! The order of a statistic's rows and columns.

use anyhow::{Result, bail};
use polars::prelude::*;
use polars_lazy::prelude::*;

use super::Key;
use super::expressions::sorted;
use super::statistic::{BEFORE, Statistic};
use crate::text::closest;

/// A rate out of fewer than this says little, and sorts after the others.
pub const RATE_MINIMUM: i64 = 10;

/// By time where there is a time key, then by failures, then by key.
pub fn in_order(rows: LazyFrame, by: &[Key]) -> PolarsResult<DataFrame> {
    let ascending = |is_time: bool| {
        by.iter().filter(move |key| key.is_time() == is_time).map(|key| (key.column, false))
    };
    let order = ascending(true).chain([("failures", true)]).chain(ascending(false));
    let rows = sorted(rows, &order.collect::<Vec<_>>()).collect()?;
    let mut names = rows.get_column_names_owned();
    for name in names.iter().filter(|name| by.iter().all(|key| *name != key.column)) {
        polars_ensure!(Statistic::named(name).is_some(), ComputeError: "the statistic `{name}` is not declared");
    }
    names.sort_by_key(|name| Statistic::named(name).and_then(Statistic::place_among_last));
    rows.select(names)
}

/// The column that a user means, however they typed it.
pub fn column_named(rows: &DataFrame, typed: &str) -> Result<String> {
    let column = typed.trim().to_lowercase().replace('-', "_");
    let names: Vec<&str> = rows.columns().iter().map(|column| column.name().as_str()).collect();
    if !names.contains(&column.as_str()) {
        let hint = match closest(&column, names.iter().copied()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!("they have {}", names.join(", ")),
        };
        bail!("these rows have no column `{column}`; {hint}");
    }
    Ok(column)
}

/// The column that has to reach [`RATE_MINIMUM`] for this one to count.
pub fn denominator_of(column: &str) -> Option<String> {
    let whole = Statistic::named(column)?.denominator()?;
    Some(if column.ends_with(BEFORE) { format!("{whole}{BEFORE}") } else { whole.to_owned() })
}

/// Sorts by a column, largest first. Rates out of too few come last.
pub fn sort_by(rows: DataFrame, column: &str) -> PolarsResult<DataFrame> {
    let order =
        if rows.column(column)?.dtype().is_list() { col(column).list().len() } else { col(column) };
    let is_sound = denominator_of(column).map_or(lit(true), |whole| {
        col(whole).gt_eq(lit(RATE_MINIMUM)).and(col(column).is_not_null()).fill_null(lit(false))
    });
    let rows = rows.lazy().with_columns([is_sound.alias("is_sound"), order.alias("order")]);
    sorted(rows, &[("is_sound", true), ("order", true)]).drop(cols(["is_sound", "order"])).collect()
}
