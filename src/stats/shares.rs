//! Each row's share of the flaky failures, which says how much fixing the top rows would gain.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::Query;
use super::filters::ROW;
use super::sheet::Sheet;
use super::statistic::{CUMULATIVE_SHARE, FAILURES, SHARE};
use crate::model::Table;

pub fn add_columns(
    sheet: &mut Sheet,
    Query { tables, by, filters }: Query<'_>,
) -> PolarsResult<()> {
    let counted = filters.select(tables, Table::Failures, by, &[])?.select([col(ROW)]).collect()?;
    let total = counted.column(ROW)?.n_unique()?;
    let share = |failures: i64| (total > 0).then(|| failures as f64 / total as f64);
    sheet.set(SHARE, &Vec::from_iter(sheet.cells(FAILURES)?.into_iter().map(share)))?;
    // A failure on a PR with two targets is in two rows, and the shares then don't add up.
    if counted.height() == total {
        sheet.set(CUMULATIVE_SHARE, &vec![None; sheet.height()])?;
    }
    accumulate(sheet)
}

/// Sums the shares from the top down, in a sheet that has that column. Each new order needs it again.
pub fn accumulate(sheet: &mut Sheet) -> PolarsResult<()> {
    if !sheet.has(CUMULATIVE_SHARE) {
        return Ok(());
    }
    let failures = sheet.cells(FAILURES)?;
    let total: i64 = failures.iter().sum();
    let (mut so_far, mut shares) = (0, Vec::new());
    for count in failures {
        so_far += count;
        shares.push((total > 0).then(|| so_far as f64 / total as f64));
    }
    sheet.set(CUMULATIVE_SHARE, &shares)
}
