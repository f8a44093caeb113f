//! How much mail was read from each list in each week, and which weeks are gaps.

use chrono::NaiveDate;

use super::census::{Census, Weeks};
use crate::model::Coverage;

/// A week is compared with this many weeks with mail on each side.
const NEIGHBOURS: usize = 3;
/// A week is a gap if it has this many times less mail than usual. Holidays only halve it, while a
/// missing volume leaves just a few hours of mail.
const THIN: i64 = 3;
/// Below this many messages a week, a thin week can be chance.
const USUAL_NEEDED: i64 = 20;
/// A list is ignored if it has fewer messages than this, and another list has this many times as
/// many.
const STRAY_LIST: i64 = 10;

pub fn weeks_of(census: &Census<'_>) -> Vec<Coverage> {
    let total = |counts: &Weeks| counts.values().copied().sum::<Option<i64>>();
    let most = census.lists.values().filter_map(total).max().unwrap_or_default();
    let mut rows = Vec::new();
    for (list, counts) in &census.lists {
        // A few mails that were sent to two lists don't mean that the second was ever read.
        if total(counts).is_some_and(|total| total < STRAY_LIST && total * STRAY_LIST <= most) {
            let row = |(week, messages): (&NaiveDate, &Option<i64>)| Coverage {
                list: list.cloned(),
                week: *week,
                messages: *messages,
                is_gap: false,
            };
            rows.extend(counts.iter().map(row));
        } else {
            rows.extend(of_list(*list, counts));
        }
    }
    rows
}

fn weeks(first: NaiveDate, last: NaiveDate) -> impl Iterator<Item = NaiveDate> {
    first.iter_weeks().take_while(move |week| *week <= last)
}

fn of_list(list: Option<&String>, counts: &Weeks) -> Vec<Coverage> {
    let (Some(&first), Some(&last)) = (counts.keys().next(), counts.keys().next_back()) else {
        return Vec::new();
    };
    let is_thin = |week: NaiveDate, messages: i64| {
        let before = counts.range(..week).rev().take(NEIGHBOURS);
        let after = counts.range(week..).skip(1).take(NEIGHBOURS);
        let mut near: Vec<i64> =
            before.chain(after).filter_map(|(_, messages)| *messages).collect();
        near.sort_unstable();
        near.get(near.len() / 2)
            .is_some_and(|usual| *usual >= USUAL_NEEDED && messages * THIN < *usual)
    };
    let row = |week: NaiveDate| {
        let messages = counts.get(&week).copied().unwrap_or(Some(0));
        // The first and last weeks are partial by nature, and a personal inbox has quiet weeks.
        let is_inner = list.is_some() && week != first && week != last;
        let is_gap =
            is_inner && messages.is_some_and(|messages| messages == 0 || is_thin(week, messages));
        Coverage { list: list.cloned(), week, messages, is_gap }
    };
    weeks(first, last).map(row).collect()
}
