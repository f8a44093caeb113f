//! The dates that an output covers, and whether the data reaches over them.

use chrono::{NaiveTime, TimeDelta};
use polars::prelude::*;
use polars_lazy::prelude::*;

use super::Filters;
use super::keys::{Period, Scope};
use crate::model::time::{earliest, midnight, now};
use crate::model::{Table, Time};
use crate::tables::Tables;
use crate::tables::columns::cells;

/// Mail arrives unevenly, so data that ends this close to the end of a period still fills it.
const NEAR_ENOUGH: TimeDelta = TimeDelta::days(1);
/// A day counts as whole if it has mail within this time of its end.
const LAST_HOUR: TimeDelta = TimeDelta::hours(1);
pub const SECOND: TimeDelta = TimeDelta::seconds(1);

/// A first and a last moment.
pub type Span = (Time, Time);

/// How far the data reaches.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    pub mail: Option<Span>,
    /// Build history is summed by day, so this can end up to a day early.
    pub builds: Option<Span>,
}

impl Extent {
    pub fn of(tables: &Tables, mail: Option<Span>) -> PolarsResult<Self> {
        let days =
            tables.lazy(Table::BuilderDays, &["start"])?.select([col("start").alias("time")]);
        let logs =
            tables.lazy(Table::Failures, &["time", "notified"])?.filter(col("notified").not());
        let mut times: Vec<Time> = Vec::new();
        for rows in [days, logs] {
            let ends =
                rows.select([col("time").min(), col("time").max().alias("last")]).collect()?;
            for name in ["time", "last"] {
                times.extend(cells::<Time>(&ends, name)?.into_iter().flatten());
            }
        }
        Ok(Extent { mail, builds: times.iter().copied().min().zip(times.iter().copied().max()) })
    }

    /// Of the mail and the builds together.
    pub fn whole(self) -> Option<Span> {
        let spans = || self.mail.into_iter().chain(self.builds);
        spans().map(|(first, _)| first).min().zip(spans().map(|(_, last)| last).max())
    }

    /// The first and the last time of the mail, or else the days of build history.
    pub fn mail_or_builds(self) -> Option<Span> {
        let end_of_day = |time: Time| Period::Day.span(time.date_naive()).end - SECOND;
        self.mail.or(self.builds.map(|(first, last)| (first, end_of_day(last))))
    }

    /// The period that the filters ask for. Where they leave an end open, it is the data's.
    pub fn period(self, filters: &Filters) -> Option<Span> {
        let (first, last) = self.whole()?;
        let (since, until) = bounds(filters);
        let until = until.map(|until| until - SECOND).or(filters.is_up_to_now.then(now));
        let start = since.unwrap_or(first.min(until.unwrap_or(first)));
        Some((start, until.unwrap_or(last.max(start))))
    }

    /// `This covers 2025-03-03 to 2025-04-11, in UTC.`, and what the data lacks of that.
    pub fn in_words(self, filters: &Filters) -> String {
        let Some((start, end)) = self.period(filters) else {
            return "Nothing in the input has a date.".to_owned();
        };
        let (since, until) = bounds(filters);
        let is_midnight = |time: Time| time.time() == NaiveTime::MIN;
        let is_in_days = since.into_iter().chain(until).all(is_midnight);
        // An open end lies at the data's, unless that would put it before the other end.
        let period = if start == end && since.is_none() && until.is_some() {
            format!("the time up to {}", end.date_naive())
        } else if start == end && since.is_some() {
            format!("the time from {} on", start.date_naive())
        } else if is_in_days {
            days((start, end))
        } else {
            let [start, end] =
                [start, until.unwrap_or(end)].map(|time| time.format("%Y-%m-%d %H:%M"));
            format!("{start} to {end}")
        };
        let lack = self.lack((start, end)).map(|lack| format!(", but {lack}")).unwrap_or_default();
        format!("This covers {period}, in UTC{lack}.")
    }

    /// What the data lacks of a period, if it lacks anything.
    pub fn lack(self, period: Span) -> Option<String> {
        let whole = self.whole()?;
        if !covers(whole, period) {
            let whole = days(whole);
            return Some(format!("the period reaches past the data, which runs from {whole}"));
        }
        let sources = [("the mail", self.mail), ("the build history", self.builds)];
        let lack = |(name, span): (&str, Option<Span>)| {
            let (first, last) = span?;
            match (first - period.0 > NEAR_ENOUGH, period.1 - last > NEAR_ENOUGH) {
                (true, false) => Some(format!("{name} begins on {}", first.date_naive())),
                (false, true) => Some(format!("{name} ends on {}", last.date_naive())),
                (true, true) => Some(format!("{name} runs only from {}", days((first, last)))),
                (false, false) => None,
            }
        };
        let lacks = Vec::from_iter(sources.into_iter().filter_map(lack));
        (!lacks.is_empty()).then(|| lacks.join(", and "))
    }
}

/// The end of the last day that data up to `last` covers whole.
pub fn end_of_whole_days(last: Time) -> Time {
    midnight((last + LAST_HOUR).date_naive())
}

/// The filters' dates, narrowed by a filter such as `--month`. The second is exclusive.
pub fn bounds(filters: &Filters) -> (Option<Time>, Option<Time>) {
    let (mut since, mut until) = (filters.since, filters.until);
    for filter in filters.matches.iter().filter(|filter| !filter.is_negated) {
        let Scope::Time(period) = filter.key.scope else { continue };
        let starts = filter.wanted.iter().map(|typed| period.named(typed));
        // A wildcard names no period.
        let Some(starts) = starts.collect::<Option<Vec<_>>>() else { continue };
        since = since.max(starts.iter().min().map(|first| period.span(*first).start));
        until = earliest(until, starts.iter().max().map(|last| period.span(*last).end));
    }
    (since, until)
}

fn covers((first, last): Span, (start, end): Span) -> bool {
    let touches = start <= last && first <= end;
    touches && first - start <= NEAR_ENOUGH && end - last <= NEAR_ENOUGH
}

fn days((first, last): Span) -> String {
    format!("{} to {}", first.date_naive(), last.date_naive())
}
