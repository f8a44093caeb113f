//! The columns that count merged PRs: denominators, rates, reverts and quiet days.

use std::collections::{BTreeMap, HashSet};

use chrono::{NaiveDate, NaiveTime};
use polars::prelude::*;

use super::keys::{Key, Scope, Table};
use super::selection::{columns, select};
use super::{Filters, Frames};
use crate::llvm::BOT_BEGAN;
use crate::model::Time;
use crate::tables::frame::{
    self, attach, attach_count, count, keep, keep_equal, keep_known, sorted, values,
};

/// The normal quantile for a 95% interval.
const Z: f64 = 1.959_963_984_540_054;
/// A day is quiet only with this many merges,
const QUIET_MERGES: usize = 10;
/// of which the usual rate would notify this many. None at all then has a chance under 5%.
const QUIET_EXPECTED: f64 = 3.0;

/// The merged PRs that pass the filters, with the `verdict` column null for those with no report.
pub fn select_merged(frames: &Frames, by: &[Key], filters: &Filters) -> PolarsResult<DataFrame> {
    let merged = keep_known(&frames.pull_requests, "commit")?;
    let merged = keep(&merged, "merged_at", |time: Option<&Time>| {
        time.is_none_or(|time| *time >= BOT_BEGAN)
    })?;
    let reports = select(&frames.failures, Table::Failures, &[], &filters.on(Scope::Failure))?;
    let strongest = strongest_verdicts(&reports.select(["pr", "verdict"])?, &["pr"])?;
    attach(
        &select(&merged, Table::PullRequests, by, filters)?,
        &strongest.select(["pr", "verdict"])?,
        &["pr"],
    )
}

/// For each group, the report whose verdict points most at its PR.
fn strongest_verdicts(reports: &DataFrame, group: &[&str]) -> PolarsResult<DataFrame> {
    // As it happens, that is alphabetical order: related, unknown, unrelated.
    frame::first_of_each(&sorted(&keep_known(reports, "pr")?, &[("verdict", false)])?, group)
}

pub fn add_columns(
    rows: DataFrame,
    merged: &DataFrame,
    frames: &Frames,
    by: &[Key],
    filters: &Filters,
) -> PolarsResult<DataFrame> {
    let keys = &columns(by);
    let rows = attach_count(&rows, &count(merged, keys, "merged_prs")?, keys)?;
    let mut rows =
        attach_count(&rows, &count(&keep_known(merged, "verdict")?, keys, "notified_prs")?, keys)?;

    let shares: Vec<_> = shares(&rows, "notified_prs", "merged_prs")?
        .into_iter()
        .map(|share| share.filter(|_| frames.has_comments()))
        .collect();
    let column =
        |of: fn((f64, f64)) -> f64| shares.iter().map(|share| share.map(of)).collect::<Vec<_>>();
    frame::set(&mut rows, "notified_rate", &column(|(rate, _)| rate))?;
    frame::set(&mut rows, "rate_low", &column(|(rate, total)| wilson(rate, total).0))?;
    frame::set(&mut rows, "rate_high", &column(|(rate, total)| wilson(rate, total).1))?;

    let rows = attach_count(
        &rows,
        &count(&keep_equal(merged, "verdict", "related")?, keys, "related_prs")?,
        keys,
    )?;
    let mut rows = attach_count(
        &rows,
        &count(&keep_known(merged, "revert_commit")?, keys, "reverted_prs")?,
        keys,
    )?;
    if let [key @ Key { scope: Scope::Time, .. }] = by {
        let days = quiet_days(frames, filters)?;
        let within = |period: NaiveDate| {
            days.iter().filter(|(day, _)| key.period_of(midnight(*day)) == Some(period)).count()
                as i64
        };
        let counts: Vec<_> = values::<NaiveDate>(&rows, key.column)?
            .into_iter()
            .map(|period| period.map(within))
            .collect();
        frame::set(&mut rows, "quiet_days", &counts)?;
    }
    Ok(rows)
}

/// A PR counts once, under its strongest verdict.
pub fn add_reverts_by_verdict(
    rows: DataFrame,
    failures: &DataFrame,
    frames: &Frames,
    keys: &[&str],
) -> PolarsResult<DataFrame> {
    let group: Vec<&str> =
        keys.iter().map(|key| if *key == "verdict" { "pr" } else { key }).collect();
    let judged = strongest_verdicts(&failures.select(frame::with(keys, "pr"))?, &group)?;
    let judged = attach(&judged, &frames.pull_requests.select(["pr", "revert_commit"])?, &["pr"])?;
    let rows = attach_count(&rows, &count(&judged, keys, "judged_prs")?, keys)?;
    let mut rows = attach_count(
        &rows,
        &count(&keep_known(&judged, "revert_commit")?, keys, "reverted_prs")?,
        keys,
    )?;
    // Reverts show only in commit mail, so without any the rate is unknown and not 0.
    let has_commits = keep_known(&frames.pull_requests.select(["commit"])?, "commit")?.height() > 0
        || keep_known(&judged, "revert_commit")?.height() > 0;
    let rates: Vec<_> = shares(&rows, "reverted_prs", "judged_prs")?
        .into_iter()
        .map(|share| Some(share.filter(|_| has_commits)?.0))
        .collect();
    frame::set(&mut rows, "reverted_rate", &rates)?;
    Ok(rows)
}

/// Each row's ratio and its denominator, unless that is 0.
fn shares(rows: &DataFrame, part: &str, whole: &str) -> PolarsResult<Vec<Option<(f64, f64)>>> {
    let share = |(part, whole): (Option<i64>, Option<i64>)| {
        let whole = whole.filter(|whole| *whole > 0)? as f64;
        Some((part? as f64 / whole, whole))
    };
    Ok(values(rows, part)?.into_iter().zip(values(rows, whole)?).map(share).collect())
}

fn wilson(rate: f64, total: f64) -> (f64, f64) {
    let weight = Z * Z / total;
    let centre = (rate + weight / 2.0) / (1.0 + weight);
    let reach = Z * (rate * (1.0 - rate) / total + weight / (4.0 * total)).sqrt() / (1.0 + weight);
    // Exact at the ends, where rounding would leave 1e-17.
    (if rate == 0.0 { 0.0 } else { centre - reach }, if rate == 1.0 { 1.0 } else { centre + reach })
}

/// Points out the quiet days, if there are any.
pub fn quiet_days_note(frames: &Frames, filters: &Filters) -> PolarsResult<Option<String>> {
    let days = quiet_days(frames, filters)?;
    let describe = |run: &[(NaiveDate, usize)]| {
        let merges: usize = run.iter().map(|(_, merges)| merges).sum();
        let last = run[1..].last().map(|(day, _)| format!(" to {day}")).unwrap_or_default();
        format!("{}{last} ({merges} merges)", run[0].0)
    };
    let runs: Vec<String> =
        days.chunk_by(|a, b| a.0.succ_opt() == Some(b.0)).map(describe).collect();
    Ok((!runs.is_empty()).then(|| {
        format!(
            "Many merges and no reports, so the reporter was probably down: {}.",
            runs.join(", ")
        )
    }))
}

/// The days within the dates that have many merges and no comment, each with its merges.
fn quiet_days(frames: &Frames, filters: &Filters) -> PolarsResult<Vec<(NaiveDate, usize)>> {
    let merged = select_merged(frames, &[], &Filters::default())?;
    let rate = keep_known(&merged, "verdict")?.height() as f64 / merged.height().max(1) as f64;
    let mut merges: BTreeMap<NaiveDate, usize> = BTreeMap::new();
    for time in values::<Time>(&merged, "merged_at")?
        .into_iter()
        .flatten()
        .filter(|time| filters.covers(Some(time)))
    {
        *merges.entry(time.date_naive()).or_default() += 1;
    }
    let comments =
        values::<Time>(&keep_known(&frames.failures.select(["pr", "time"])?, "pr")?, "time")?;
    let reported: HashSet<NaiveDate> =
        comments.into_iter().flatten().map(|time| time.date_naive()).collect();
    let is_quiet = |(day, merges): &(NaiveDate, usize)| {
        !reported.contains(day)
            && *merges >= QUIET_MERGES
            && *merges as f64 * rate >= QUIET_EXPECTED
    };
    Ok(merges.into_iter().filter(is_quiet).collect())
}

fn midnight(day: NaiveDate) -> Time {
    day.and_time(NaiveTime::MIN).and_utc()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_interval_is_wilsons() {
        let (low, high) = super::wilson(0.1, 10.0);
        assert_eq!(format!("{low:.4} {high:.4}"), "0.0179 0.4042");
    }
}
