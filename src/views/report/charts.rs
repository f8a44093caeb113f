//! The figures behind the weekly charts and the matrix of backends.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::NaiveDate;
use serde_json::{Value, json};

use super::Source;
use super::sections::with_known;
use crate::stats::keys::{FAILING_TARGET, TARGET, WEEK};
use crate::stats::{self, RATE_MINIMUM, gaps};
use crate::tables::export::{JsonRow, json_rows};
use crate::text::counted;
use crate::views::cells::cell;

/// Ten years. One mail with a wild date would otherwise stretch the charts without end.
const WEEK_LIMIT: usize = 520;
/// The rows and columns of the matrix.
const MATRIX_SIZE: usize = 12;

/// Every week from the first to the last, so that missing ones don't close up.
pub fn weeks(Source { tables, filters, .. }: Source<'_>) -> Result<Value> {
    let rows = json_rows(&stats::by(tables, &[WEEK], filters)?)?;
    let undated = rows
        .iter()
        .find(|row| row["week"].is_null())
        .and_then(|row| row["failures"].as_u64())
        .filter(|count| *count > 0);
    let is_used = |row: &&JsonRow| row["failures"] != 0 || row["merged_prs"] != 0;
    let by_week: BTreeMap<NaiveDate, &JsonRow> = rows
        .iter()
        .filter(is_used)
        .filter_map(|row| Some((row["week"].as_str()?.parse().ok()?, row)))
        .collect();
    let gaps = gaps::missing_reports(tables, filters)?;
    let span = by_week.keys().next().zip(by_week.keys().next_back());
    let all: Vec<NaiveDate> = span
        .into_iter()
        .flat_map(|(first, last)| first.iter_weeks().take_while(move |week| week <= last))
        .collect();
    let (earlier, shown) = all.split_at(all.len().saturating_sub(WEEK_LIMIT));
    let week = |week: &NaiveDate| {
        let row = by_week.get(week);
        let rated = row.filter(|row| {
            row["merged_prs"].as_i64() >= Some(RATE_MINIMUM) && !row["notified_rate"].is_null()
        });
        json!({
            "week": week,
            "is_gap": gaps.contains(week),
            "verdicts": (["related", "unknown", "unrelated"].map(|name| row.map_or(json!(0), |row| row[name].clone()))),
            "failures": row.map_or(json!(0), |row| row["failures"].clone()),
            "rate": rated.map(|row| [&row["rate_low"], &row["notified_rate"], &row["rate_high"]]),
            "rate_text": rated.map(|row| format!("{} of {} merged PRs", cell(row, "notified_rate"), cell(row, "merged_prs"))),
        })
    };
    Ok(json!({
        "rows": shown.iter().map(week).collect::<Vec<_>>(),
        "undated": undated.map(|count| counted(count, "undated failure")),
        "left_out": (!earlier.is_empty()).then(|| format!("{} before these are left out.", counted(earlier.len(), "week"))),
        "rate_minimum": RATE_MINIMUM,
    }))
}

/// The backends that PRs changed against those that failed, for the busiest of each.
pub fn matrix(Source { tables, filters, .. }: Source<'_>) -> Result<Value> {
    let pairs = json_rows(
        &with_known(stats::by(tables, &[TARGET, FAILING_TARGET], filters)?, FAILING_TARGET)
            .collect()?,
    )?;
    let failures = |pair: &JsonRow| pair["failures"].as_u64().unwrap_or(0);
    let busiest_first = |column: &str| {
        let mut totals: BTreeMap<&str, u64> = BTreeMap::new();
        for pair in &pairs {
            *totals.entry(pair[column].as_str().unwrap_or_default()).or_default() += failures(pair);
        }
        let mut names: Vec<&str> = totals.keys().copied().collect();
        names.sort_by_key(|name| std::cmp::Reverse(totals[name]));
        names
    };
    let (mut targets, mut failing) = (busiest_first("target"), busiest_first("failing_target"));
    let left_out = (targets.len().max(failing.len()) > MATRIX_SIZE)
        .then(|| format!("Only the {MATRIX_SIZE} busiest backends of each side are shown."));
    targets.truncate(MATRIX_SIZE);
    failing.truncate(MATRIX_SIZE);
    // In the columns' order, so that a backend breaking itself lies on the diagonal.
    targets.sort_by_key(|target| {
        failing.iter().position(|other| other == target).unwrap_or(MATRIX_SIZE)
    });
    let count = |target: &str, failing: &str| {
        let is_it = |pair: &&JsonRow| {
            pair["target"].as_str().unwrap_or_default() == target
                && pair["failing_target"] == failing
        };
        pairs.iter().find(is_it).map_or(0, failures)
    };
    let counts: Vec<Vec<u64>> = targets
        .iter()
        .map(|target| failing.iter().map(|failing| count(target, failing)).collect())
        .collect();
    Ok(json!({ "targets": targets, "failing": failing, "counts": counts, "left_out": left_out }))
}
