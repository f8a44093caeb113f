//! Instants, which are all in UTC, and how those that are unknown sort.

use chrono::{NaiveDate, NaiveTime, Weekday};

pub type Time = chrono::DateTime<chrono::Utc>;

/// ISO 8601, as every text output writes a time.
pub fn iso(time: Time) -> String {
    time.format("%Y-%m-%dT%H:%M:%SZ").to_string()
}

pub fn now() -> Time {
    std::time::SystemTime::now().into()
}

/// The earlier of the times that are known.
pub fn earliest(a: Option<Time>, b: Option<Time>) -> Option<Time> {
    a.into_iter().chain(b).min()
}

/// A key that sorts by time, with the undated last.
pub fn dated_first(time: Option<Time>) -> (bool, Option<Time>) {
    (time.is_none(), time)
}

pub fn hours_between(start: Option<Time>, end: Option<Time>) -> Option<f64> {
    Some((end? - start?).as_seconds_f64() / 3600.0)
}

/// The Monday on or before the day.
pub fn monday(day: NaiveDate) -> Option<NaiveDate> {
    day.week(Weekday::Mon).checked_first_day()
}

pub fn midnight(day: NaiveDate) -> Time {
    day.and_time(NaiveTime::MIN).and_utc()
}
