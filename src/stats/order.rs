//! The usual order of a statistic's rows and columns.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::sorted;
use super::heading::{Format, Typed};
use super::keys::Key;
use super::sheet::Sheet;
use super::statistic;

/// Makes a sheet of a query's rows: by time where there is a time key, then by `size`, then by key.
/// A count is 0, and not null, where a join found nothing to count.
pub fn finish(mut rows: LazyFrame, by: &[Key], size: Typed<i64>) -> PolarsResult<Sheet> {
    let mut names = Vec::from_iter(rows.collect_schema()?.iter_names_cloned());
    names.sort_by_key(|name| statistic::place_among_last(name));
    let filled = |name: PlSmallStr| match statistic::named(&name) {
        Some(heading) if heading.format == Format::Count => col(name).fill_null(lit(0_i64)),
        _ => col(name),
    };
    let rows = rows.select(Vec::from_iter(names.into_iter().map(filled)));
    let ascending = |is_time: bool| {
        by.iter().filter(move |key| key.is_time() == is_time).map(|key| (key.column, false))
    };
    let order = ascending(true).chain([(size.name(), true)]).chain(ascending(false));
    Sheet::of_statistics(sorted(rows, &Vec::from_iter(order)).collect()?, by)
}
