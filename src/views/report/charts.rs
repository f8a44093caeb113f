//! The figures behind the weekly charts and the matrix of backends.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use chrono::{NaiveDate, TimeDelta};
use serde::Serialize;
use serde_json::{Value, json};

use super::Source;
use crate::model::time::earliest;
use crate::stats::incidents::Choice;
use crate::stats::keys::{FAILING_TARGET, Period, TARGET, WEEK};
use crate::stats::statistic::*;
use crate::stats::{self, Key, Line, RATE_MINIMUM, Typed, gaps, history};
use crate::text::{counted, printable};
use crate::views::cells::percent;

/// Ten years. One mail with a wild date would otherwise stretch the charts without end.
const WEEK_LIMIT: usize = 520;
/// The rows and columns of the matrix.
const MATRIX_SIZE: usize = 12;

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
    /// `None` for a rate out of too few. `noun` is what its denominator counts.
    fn of_rate(week: &Line, rate: Typed<Option<f64>>, noun: &str) -> Option<Self> {
        let heading = rate.heading;
        let rate = week.get(rate).filter(|_| !week.is_thin(heading))?;
        let [low, high] = heading.interval()?.map(|end| week.read::<f64>(end));
        let whole: i64 = week.read(heading.denominator()?)?;
        let long = format!("{} of {}", percent(rate), counted(whole, noun));
        Some(Mark {
            low: 100.0 * low?,
            value: 100.0 * rate,
            high: 100.0 * high?,
            short: percent(rate),
            long,
        })
    }

    fn of_broken_time(week: &Line) -> Option<Self> {
        let share = week.get(BROKEN_SHARE)?;
        let value = 100.0 * share;
        Some(Mark { low: 0.0, value, high: value, short: percent(share), long: percent(share) })
    }

    fn of_repairs(week: &Line) -> Option<Self> {
        let (median, high) = week.get(MEDIAN_HOURS).zip(week.get(P90_HOURS))?;
        let long = format!("{median:.1} hours, of {}", counted(week.get(TIMED), "repair"));
        Some(Mark { low: median, value: median, high, short: format!("{median:.1} h"), long })
    }
}

/// Every week from the first to the last, so that missing ones don't close up.
pub fn weeks(Source { tables, manifest, filters, extent, .. }: Source<'_>) -> Result<Value> {
    let rows = stats::by(tables, &[WEEK], filters)?.lines()?;
    let repairs = Choice { tables, filters, states: &[] }.by(WEEK, extent)?.lines()?;
    let week_of = |row: &Line| row.read::<NaiveDate>(WEEK);
    let undated = rows.iter().find(|row| week_of(row).is_none() && row.get(FAILURES) > 0);
    let used = rows.iter().filter(|row| row.get(FAILURES) > 0 || row.get(MERGED_PRS) > 0);
    let by_week: BTreeMap<NaiveDate, &Line> =
        used.filter_map(|row| Some((week_of(row)?, row))).collect();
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
    let week = |week: &NaiveDate| {
        let row = by_week.get(week).copied();
        let count = |column: Typed<i64>| row.map_or(0, |row| row.get(column));
        let Range { start, end } = Period::Week.span(*week);
        let of_incidents = repairs.iter().find(|row| week_of(row) == Some(*week));
        let with_history = row.filter(|_| history::applies_under(filters));
        json!({
            "week": week,
            "is_gap": gaps.contains(week),
            "is_partial": first > Some(start) || last.is_some_and(|last| last < end),
            "verdicts": [count(RELATED), count(UNKNOWN), count(UNRELATED)],
            "failures": count(FAILURES),
            "notified": row.and_then(|row| Mark::of_rate(row, NOTIFIED_RATE, "merged PR")),
            "flakes": with_history.and_then(|row| Mark::of_rate(row, FLAKE_RATE, "build")),
            "repair": of_incidents.and_then(Mark::of_repairs),
            "broken": of_incidents.and_then(Mark::of_broken_time),
        })
    };
    Ok(json!({
        "rows": shown.iter().map(week).collect::<Vec<_>>(),
        "undated": undated.map(|row| counted(row.get(FAILURES), "undated failure")),
        "left_out": (!earlier.is_empty()).then(|| format!("{} before these are left out.", counted(earlier.len(), "week"))),
        "rate_minimum": RATE_MINIMUM,
    }))
}

/// The backends that PRs changed against those that failed, for the busiest of each.
pub fn matrix(Source { tables, filters, .. }: Source<'_>) -> Result<Value> {
    let pairs = stats::by(tables, &[TARGET, FAILING_TARGET], filters)?
        .with_known(FAILING_TARGET)?
        .lines()?;
    let name = |pair: &Line, key: Key| printable(&pair.read::<String>(key).unwrap_or_default());
    let busiest_first = |key: Key| {
        let mut totals: BTreeMap<String, i64> = BTreeMap::new();
        for pair in &pairs {
            *totals.entry(name(pair, key)).or_default() += pair.get(FAILURES);
        }
        let mut names: Vec<String> = totals.keys().cloned().collect();
        names.sort_by_key(|name| std::cmp::Reverse(totals[name]));
        names
    };
    let (mut targets, mut failing) = (busiest_first(TARGET), busiest_first(FAILING_TARGET));
    let left_out = (targets.len().max(failing.len()) > MATRIX_SIZE)
        .then(|| format!("Only the {MATRIX_SIZE} busiest backends of each side are shown."));
    targets.truncate(MATRIX_SIZE);
    failing.truncate(MATRIX_SIZE);
    // In the columns' order, so that a backend breaking itself lies on the diagonal.
    targets.sort_by_key(|target| {
        failing.iter().position(|other| other == target).unwrap_or(MATRIX_SIZE)
    });
    let count = |target: &str, failing: &str| {
        let is_it =
            |pair: &&Line| name(pair, TARGET) == target && name(pair, FAILING_TARGET) == failing;
        pairs.iter().find(is_it).map_or(0, |pair| pair.get(FAILURES))
    };
    let counts: Vec<Vec<i64>> = targets
        .iter()
        .map(|target| failing.iter().map(|failing| count(target, failing)).collect())
        .collect();
    Ok(json!({ "targets": targets, "failing": failing, "counts": counts, "left_out": left_out }))
}
