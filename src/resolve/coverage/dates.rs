//! Finds the dates that come from a wrong clock, so that they can't distort a period.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use chrono::{NaiveDate, TimeDelta};

use crate::model::{Time, time};

/// Dates are grouped into stretches, and a gap longer than this starts a new stretch.
pub const FAR: TimeDelta = TimeDelta::days(180);
/// A future date starts a new stretch after this gap. It allows for time zones and a slow local
/// clock.
const FAR_IN_FUTURE: TimeDelta = TimeDelta::days(2);
/// A stretch can come from a wrong clock only if it has at most this many dates.
const STRAY_DATES: u64 = 3;
/// It must also hold less than one in this many of all the dates.
const STRAY_ONE_IN: u64 = 20;
/// An unset clock starts in 1970.
const FIRST_DAY: NaiveDate = NaiveDate::from_ymd_opt(1971, 1, 1).expect("it is a date");

/// The stretches of days that can't be right, each with the reason.
#[derive(Debug, Default)]
pub struct OddDates(Vec<(RangeInclusive<NaiveDate>, &'static str)>);

impl OddDates {
    /// `days` has how many dates fall on each day.
    pub fn among(days: &BTreeMap<NaiveDate, u64>) -> Self {
        let tomorrow = (time::now() + TimeDelta::days(1)).date_naive();
        let all: u64 = days.values().sum();
        let is_near = |(before, _): &(&NaiveDate, &u64), (day, _): &(&NaiveDate, &u64)| {
            **day - **before <= if **day > tomorrow { FAR_IN_FUTURE } else { FAR }
        };
        let mut odd = Vec::new();
        for stretch in Vec::from_iter(days).chunk_by(is_near) {
            let (first, last) = (*stretch[0].0, *stretch[stretch.len() - 1].0);
            let count: u64 = stretch.iter().map(|(_, count)| **count).sum();
            if first > tomorrow {
                odd.push((first..=last, "in the future"));
            } else if first < FIRST_DAY || (count <= STRAY_DATES && count * STRAY_ONE_IN < all) {
                odd.push((first..=last, "far from all the others"));
            }
        }
        OddDates(odd)
    }

    /// Why the day can't be right, if it can't.
    pub fn reason(&self, day: NaiveDate) -> Option<&'static str> {
        let (days, reason) = self.0.get(self.0.partition_point(|(days, _)| *days.end() < day))?;
        days.contains(&day).then_some(*reason)
    }

    pub fn believed(&self, time: Option<Time>) -> Option<Time> {
        time.filter(|time| self.reason(time.date_naive()).is_none())
    }

    /// A sentence for each reason among the odd ones of some dates. `noun` says what they are of.
    pub fn describe(&self, times: impl Iterator<Item = Time>, noun: &str) -> Vec<String> {
        let mut found: BTreeMap<&str, (u64, NaiveDate)> = BTreeMap::new();
        for day in times.map(|time| time.date_naive()) {
            if let Some(reason) = self.reason(day) {
                found.entry(reason).or_insert((0, day)).0 += 1;
            }
        }
        let sentence = |(reason, (count, day)): (&str, (u64, NaiveDate))| {
            let some = crate::text::counted(count, noun);
            format!(
                "a clock seems wrong: the date of {some} lies {reason}, at {day}, and is taken as unknown"
            )
        };
        found.into_iter().map(sentence).collect()
    }
}
