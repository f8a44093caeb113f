//! The share of each period in which main was broken.

use std::collections::BTreeMap;
use std::ops::Range;

use chrono::{NaiveDate, TimeDelta};
use polars::prelude::*;
use polars_lazy::prelude::*;
use rangemap::RangeSet;

use super::dates::Extent;
use super::keys::{Key, Period};
use super::statistic::BROKEN_SHARE;
use super::{Filters, flaky_tests, gaps};
use crate::model::time::monday;
use crate::model::{Incident, Table, Time};
use crate::tables::Tables;
use crate::tables::columns::{cells, column_of, to_rows};

/// A row for each period within the dates, from the first failure to the end of the data.
/// `incidents` are of any date, since one can last into a period in which nothing reports it.
pub fn shares(
    tables: &Tables,
    incidents: LazyFrame,
    (key, period): (Key, Period),
    filters: &Filters,
    extent: Extent,
) -> PolarsResult<LazyFrame> {
    let broken = broken_spells(&to_rows(&incidents.collect()?)?);
    // With no repair in all the input, as when no commit mail was read, the shares are unknown.
    let lengths = tables.frame(Table::Incidents, &["hours_broken"])?;
    let knows_repairs = lengths.column("hours_broken")?.null_count() < lengths.height();
    let gaps = gaps::missing_reports(tables, filters)?;
    let mut sums: BTreeMap<NaiveDate, Sums> = BTreeMap::new();
    for (day, time) in watched_days(tables, &broken, filters, extent)? {
        let Some(start) = period.start(day) else { continue };
        let own = sums.entry(start).or_default();
        own.watched += time.end - time.start;
        own.broken += broken.overlapping(&time).map(|spell| overlap(spell, &time)).sum();
        own.lacks_mail |= monday(day).is_some_and(|week| gaps.contains(&week));
    }
    let share = |own: &Sums| {
        let is_known = knows_repairs && !(own.broken.is_zero() && own.lacks_mail);
        is_known.then(|| own.broken.as_seconds_f64() / own.watched.as_seconds_f64())
    };
    let columns = vec![
        column_of(key.column, &Vec::from_iter(sums.keys().copied())),
        column_of(BROKEN_SHARE.name(), &Vec::from_iter(sums.values().map(share))),
    ];
    Ok(DataFrame::new(sums.len(), columns)?.lazy())
}

#[derive(Default)]
struct Sums {
    watched: TimeDelta,
    broken: TimeDelta,
    lacks_mail: bool,
}

/// The times in which at least one incident was unrepaired.
fn broken_spells(incidents: &[Incident]) -> RangeSet<Time> {
    let spell = |incident: &Incident| {
        let (end, hours) = incident.ended_at.zip(incident.hours_broken)?;
        let length = TimeDelta::try_seconds((3600.0 * hours).round() as i64)?;
        Some(end.checked_sub_signed(length)?..end)
    };
    incidents.iter().filter_map(spell).filter(|spell| !spell.is_empty()).collect()
}

/// The days that pass the filters, each with the part of it in which a breakage would have shown.
fn watched_days(
    tables: &Tables,
    broken: &RangeSet<Time>,
    filters: &Filters,
    extent: Extent,
) -> PolarsResult<Vec<(NaiveDate, Range<Time>)>> {
    let failures = cells::<Time>(&tables.frame(Table::Failures, &["time"])?, "time")?;
    // Build history shows no incidents without its logs.
    let data = if flaky_tests::has_logs(tables)? { extent.whole() } else { extent.mail };
    let Some((first_failure, (first, last))) = failures.into_iter().flatten().min().zip(data)
    else {
        return Ok(Vec::new());
    };
    // Mail from earlier days says nothing, since the bot may not have run yet.
    let first_day =
        broken.first().map_or(first_failure, |own| own.start.min(first_failure)).date_naive();
    let start = filters.since.map_or(first, |since| since.max(first));
    let end = filters.until.map_or(last, |until| until.min(last));
    let part = |day: NaiveDate| {
        let whole = Period::Day.span(day);
        (day, whole.start.max(start)..whole.end.min(end))
    };
    let days = first_day.iter_days().take_while(|day| *day <= end.date_naive());
    let days = days.filter(|day| filters.lets_through(*day));
    Ok(days.map(part).filter(|(_, time)| !time.is_empty()).collect())
}

fn overlap(a: &Range<Time>, b: &Range<Time>) -> TimeDelta {
    a.end.min(b.end) - a.start.max(b.start)
}
