//! Each builder's passed and failed builds, day by day.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::NaiveDate;
use serde::Serialize;

use super::Source;
use crate::stats::keys::{BUILDER, DAY};
use crate::stats::statistic::{FAILED_BUILDS, RATED_BUILDS};
use crate::stats::{Query, Sheet, headings, history};
use crate::text::{counted, printable};

/// Three years. One mail with a wild date would otherwise stretch the timelines without end.
const DAY_LIMIT: usize = 1096;

#[derive(Default, Serialize)]
pub struct Timeline {
    /// The days of the data that lie within the dates.
    days: Vec<NaiveDate>,
    /// For each builder with build history, how many builds passed and failed on each of those days.
    builds: BTreeMap<String, Vec<(i64, i64)>>,
    left_out: Option<String>,
}

pub fn of(Source { tables, filters, extent, .. }: Source<'_>) -> Result<Timeline> {
    let Some(((start, end), (first, last))) = extent.period(filters).zip(extent.whole()) else {
        return Ok(Timeline::default());
    };
    let (first, last) = (start.max(first).date_naive(), end.min(last).date_naive());
    let mut days = Vec::from_iter(first.iter_days().take_while(|day| *day <= last));
    let earlier = days.drain(..days.len().saturating_sub(DAY_LIMIT)).count();
    let rows = history::count(Query { tables, by: &[BUILDER, DAY], filters })?;
    let mut builds: BTreeMap<String, Vec<(i64, i64)>> = BTreeMap::new();
    for line in Sheet::new(rows, headings![BUILDER, DAY, RATED_BUILDS, FAILED_BUILDS])?.lines()? {
        let place = line.read::<NaiveDate>(DAY).and_then(|day| days.binary_search(&day).ok());
        let Some((builder, place)) = line.read::<String>(BUILDER).zip(place) else { continue };
        let (rated, failed) =
            line.get(RATED_BUILDS).zip(line.get(FAILED_BUILDS)).unwrap_or_default();
        builds.entry(printable(&builder)).or_insert_with(|| vec![(0, 0); days.len()])[place] =
            (rated - failed, failed);
    }
    let left_out =
        (earlier > 0).then(|| format!("{} before these are left out.", counted(earlier, "day")));
    Ok(Timeline { days, builds, left_out })
}
