//! The weeks from which mail is missing.

use chrono::{NaiveDate, TimeDelta};
use polars::prelude::PolarsResult;

use super::Filters;
use super::keys::Period;
use crate::llvm::lists::BRANCHES;
use crate::model::Coverage;
use crate::tables::Tables;

const RUNS_NAMED: usize = 12;
/// A longer run of weeks is named by its ends.
const WEEKS_NAMED: usize = 6;

/// The weeks that are gaps and touch the dates, by list and then in order.
pub fn within(tables: &Tables, filters: &Filters) -> PolarsResult<Vec<Coverage>> {
    let mut weeks: Vec<Coverage> = tables.all()?;
    weeks.retain(|row| {
        let week = Period::Week.span(row.week);
        row.is_gap
            && filters.since.is_none_or(|since| since < week.end)
            && filters.until.is_none_or(|until| week.start < until)
    });
    Ok(weeks)
}

/// The weeks in which reports may be missing, in order. No report goes to the list for branches.
pub fn missing_reports(tables: &Tables, filters: &Filters) -> PolarsResult<Vec<NaiveDate>> {
    let gaps =
        within(tables, filters)?.into_iter().filter(|row| row.list.as_deref() != Some(BRANCHES));
    let mut weeks: Vec<NaiveDate> = gaps.map(|row| row.week).collect();
    weeks.sort_unstable();
    weeks.dedup();
    Ok(weeks)
}

/// A sentence for each list with gaps within the dates.
pub fn notes(tables: &Tables, filters: &Filters) -> PolarsResult<Vec<String>> {
    let describe_run = |run: &[Coverage]| {
        let amount =
            if run[0].messages == Some(0) { "no mail" } else { "far less mail than usual" };
        let weeks: Vec<String> = run.iter().map(|row| row.week.to_string()).collect();
        match weeks.as_slice() {
            [only] => format!("{amount} in the week of {only}"),
            [first, .., last] if run.len() > WEEKS_NAMED => {
                format!("{amount} in the weeks of {first} to {last}")
            }
            _ => format!("{amount} in the weeks of {}", weeks.join(", ")),
        }
    };
    let describe = |gaps: &[Coverage]| {
        let is_one_run = |a: &Coverage, b: &Coverage| {
            b.week - a.week == TimeDelta::weeks(1)
                && (a.messages == Some(0)) == (b.messages == Some(0))
        };
        let mut runs: Vec<String> = gaps.chunk_by(is_one_run).map(describe_run).collect();
        if runs.len() > RUNS_NAMED {
            runs.truncate(RUNS_NAMED);
            runs.push("more gaps, which the coverage table lists".to_owned());
        }
        format!(
            "{} has {}, so counts there are too low",
            gaps[0].list.as_deref().unwrap_or_default(),
            runs.join(", and ")
        )
    };
    Ok(within(tables, filters)?.chunk_by(|a, b| a.list == b.list).map(describe).collect())
}
