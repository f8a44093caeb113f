//! The figures behind the weekly charts and the matrix of backends.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{NaiveDate, TimeDelta};
use serde::Serialize;
use serde_json::{Value, json};

use super::Source;
use super::sections::with_known;
use crate::model::row;
use crate::model::time::earliest;
use crate::stats::keys::{FAILING_TARGET, TARGET, WEEK};
use crate::stats::{self, RATE_MINIMUM, gaps, history, selections};
use crate::tables::columns::to_rows;
use crate::tables::export::{JsonRow, json_rows};
use crate::text::counted;
use crate::views::cells::percent;

/// Ten years. One mail with a wild date would otherwise stretch the charts without end.
const WEEK_LIMIT: usize = 520;
/// The rows and columns of the matrix.
const MATRIX_SIZE: usize = 12;

row! {
    #[derive(Default)]
    pub struct Week {
        pub week: Option<NaiveDate>,
        pub failures: i64,
        pub related: i64,
        pub unknown: i64,
        pub unrelated: i64,
        pub merged_prs: i64,
        pub notified_rate: Option<f64>,
        pub rate_low: Option<f64>,
        pub rate_high: Option<f64>,
        pub builds_after_pass: Option<i64>,
        pub flake_rate: Option<f64>,
        pub flake_low: Option<f64>,
        pub flake_high: Option<f64>,
    }
}

row! {
    pub struct Repairs {
        pub week: Option<NaiveDate>,
        pub median_hours: Option<f64>,
        pub p90_hours: Option<f64>,
        pub timed: i64,
    }
}

/// A week's value on a chart, with its range and its words.
#[derive(Serialize)]
struct Mark {
    low: f64,
    value: f64,
    high: f64,
    short: String,
    long: String,
}

impl Mark {
    /// `None` for a rate out of too few.
    fn of_rate([low, rate, high]: [Option<f64>; 3], whole: i64, noun: &str) -> Option<Self> {
        let rate = rate.filter(|_| whole >= RATE_MINIMUM)?;
        let long = format!("{} of {}", percent(rate), counted(whole, noun));
        Some(Mark {
            low: 100.0 * low?,
            value: 100.0 * rate,
            high: 100.0 * high?,
            short: percent(rate),
            long,
        })
    }

    fn of_repairs(repairs: &Repairs) -> Option<Self> {
        let (median, high) = repairs.median_hours.zip(repairs.p90_hours)?;
        let long = format!("{median:.1} hours, of {}", counted(repairs.timed, "repair"));
        Some(Mark { low: median, value: median, high, short: format!("{median:.1}"), long })
    }
}

/// Every week from the first to the last, so that missing ones don't close up.
pub fn weeks(Source { tables, manifest, filters, .. }: Source<'_>) -> Result<Value> {
    let rows: Vec<Week> = to_rows(&stats::by(tables, &[WEEK], filters)?)?;
    let repairs: Vec<Repairs> = to_rows(&stats::incidents::by(
        tables,
        selections::incidents(tables, filters)?,
        WEEK,
        filters,
    )?)?;
    let undated =
        rows.iter().find(|row| row.week.is_none() && row.failures > 0).map(|row| row.failures);
    let used = rows.iter().filter(|row| row.failures > 0 || row.merged_prs > 0);
    let by_week: BTreeMap<NaiveDate, &Week> =
        used.filter_map(|row| Some((row.week?, row))).collect();
    // Mail that starts on a Monday or ends on a Sunday fills its week.
    let day = TimeDelta::days(1);
    let first = filters.since.max(manifest.totals.first_message.map(|first| first - day));
    let last = earliest(filters.until, manifest.totals.last_message.map(|last| last + day));
    let gaps = gaps::missing_reports(tables, filters)?;
    let span = by_week.keys().next().zip(by_week.keys().next_back());
    let all: Vec<NaiveDate> = span
        .into_iter()
        .flat_map(|(first, last)| first.iter_weeks().take_while(move |week| week <= last))
        .collect();
    let (earlier, shown) = all.split_at(all.len().saturating_sub(WEEK_LIMIT));
    let nothing = Week::default();
    let week = |week: &NaiveDate| {
        let row = by_week.get(week).copied().unwrap_or(&nothing);
        let (start, end) = gaps::span(*week);
        let builds = row.builds_after_pass.filter(|_| history::applies_under(filters)).unwrap_or(0);
        json!({
            "week": week,
            "is_gap": gaps.contains(week),
            "is_partial": first > Some(start) || last.is_some_and(|last| last < end),
            "verdicts": [row.related, row.unknown, row.unrelated],
            "failures": row.failures,
            "notified": Mark::of_rate([row.rate_low, row.notified_rate, row.rate_high], row.merged_prs, "merged PR"),
            "flakes": Mark::of_rate([row.flake_low, row.flake_rate, row.flake_high], builds, "build"),
            "repair": repairs.iter().find(|repairs| repairs.week == Some(*week)).and_then(Mark::of_repairs),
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
