//! The few frame operations that statistics are built from, on polars' eager API.

use polars::prelude::*;

use super::columns::{cells, column_of};
use crate::model::Cell;

/// A column's values.
pub fn values<T: Cell>(frame: &DataFrame, name: &str) -> PolarsResult<Vec<Option<T>>> {
    cells(frame, name)
}

/// Adds or replaces a column.
pub fn set<T: Cell>(frame: &mut DataFrame, name: &str, values: &[Option<T>]) -> PolarsResult<()> {
    frame.with_column(column_of(name, values)).map(drop)
}

/// The rows whose value in a column passes the test.
pub fn keep<T: Cell>(
    frame: &DataFrame,
    name: &str,
    test: impl Fn(Option<&T>) -> bool,
) -> PolarsResult<DataFrame> {
    let mask: BooleanChunked =
        values::<T>(frame, name)?.iter().map(|value| test(value.as_ref())).collect();
    frame.filter(&mask)
}

pub fn keep_equal(frame: &DataFrame, name: &str, text: &str) -> PolarsResult<DataFrame> {
    frame.filter(&frame.column(name)?.str()?.equal(text))
}

pub fn keep_known(frame: &DataFrame, name: &str) -> PolarsResult<DataFrame> {
    frame.filter(&frame.column(name)?.is_not_null())
}

/// The first row for each distinct value of the columns.
pub fn first_of_each(frame: &DataFrame, names: &[&str]) -> PolarsResult<DataFrame> {
    let names: Vec<String> = names.iter().map(|name| name.to_string()).collect();
    frame.unique_stable(Some(&names), UniqueKeepStrategy::First, None)
}

/// A stable sort by `(column, descending)`, with nulls last.
pub fn sorted(frame: &DataFrame, by: &[(&str, bool)]) -> PolarsResult<DataFrame> {
    let options = SortMultipleOptions::default()
        .with_order_descending_multi(by.iter().map(|(_, descending)| *descending))
        .with_nulls_last(true)
        .with_maintain_order(true);
    frame.sort(by.iter().map(|(name, _)| *name), options)
}

/// The keys, and the number of rows that have them.
pub fn count(frame: &DataFrame, keys: &[&str], name: &str) -> PolarsResult<DataFrame> {
    let keyed = frame.select(keys)?;
    let groups = keyed.group_by(keys.iter().copied())?;
    let counts = groups.get_groups().group_count().into_column().cast(&DataType::Int64)?;
    DataFrame::new_infer_height([groups.keys(), vec![counts.with_name(name.into())]].concat())
}

/// The keys, and the number of distinct values of `counted` that aren't null.
pub fn count_distinct(
    frame: &DataFrame,
    keys: &[&str],
    counted: &str,
    name: &str,
) -> PolarsResult<DataFrame> {
    let columns = with(keys, counted);
    count(&first_of_each(&keep_known(&frame.select(&columns)?, counted)?, &columns)?, keys, name)
}

/// The keys, and the first value of `picked` that isn't null.
pub fn first(
    frame: &DataFrame,
    keys: &[&str],
    picked: &str,
    name: &str,
) -> PolarsResult<DataFrame> {
    let rows = first_of_each(&keep_known(&frame.select(with(keys, picked))?, picked)?, keys)?;
    rows.select(keys)?.hstack(&[rows.column(picked)?.clone().with_name(name.into())])
}

/// A left join that keeps the order of `left`, and in which null keys match.
pub fn attach(left: &DataFrame, right: &DataFrame, keys: &[&str]) -> PolarsResult<DataFrame> {
    let args = JoinArgs {
        nulls_equal: true,
        maintain_order: MaintainOrderJoin::Left,
        ..JoinArgs::new(JoinType::Left)
    };
    left.join(right, keys, keys, args, None)
}

/// [`attach`] for a count, which is 0 where `counts` has no row.
pub fn attach_count(
    left: &DataFrame,
    counts: &DataFrame,
    keys: &[&str],
) -> PolarsResult<DataFrame> {
    let mut joined = attach(left, counts, keys)?;
    if let Some(column) = joined.columns().last() {
        let filled = column.fill_null(FillNullStrategy::Zero)?;
        joined.with_column(filled)?;
    }
    Ok(joined)
}

/// One row for each item of a list; an empty list gives a null.
pub fn explode(frame: &DataFrame, name: &str) -> PolarsResult<DataFrame> {
    frame.explode([name], ExplodeOptions { empty_as_null: true, keep_nulls: true })
}

/// The names and one more, unless it is among them.
pub fn with<'a>(names: &[&'a str], name: &'a str) -> Vec<&'a str> {
    names.iter().copied().chain(Some(name).filter(|name| !names.contains(name))).collect()
}
