//! How much mail was read from each list in each week, and which weeks are gaps.

use std::collections::BTreeMap;

use chrono::NaiveDate;

use crate::facts::Facts;
use crate::model::time::monday;
use crate::model::{Coverage, Time};

/// A week is compared with this many weeks with mail on each side.
const NEIGHBOURS: usize = 3;
/// Holidays halve a week's mail. A missing volume leaves only the hours that its neighbours overlap.
const THIN: i64 = 3;
/// Below this many messages a week, a thin week can be chance.
const USUAL_NEEDED: i64 = 20;

pub fn of(facts: &Facts) -> Vec<Coverage> {
    let mut lists: BTreeMap<Option<&String>, BTreeMap<NaiveDate, Option<i64>>> = BTreeMap::new();
    for input in facts.each_input() {
        for count in &input.weeks {
            let held =
                lists.entry(count.list.as_ref()).or_default().entry(count.week).or_insert(Some(0));
            *held = held.map(|held| held + count.messages);
        }
        let week = |time: Option<Time>| monday(time?.date_naive());
        if let (true, Some(first), Some(last)) = (
            input.weeks.is_empty(),
            week(input.tally.first_message),
            week(input.tally.last_message),
        ) {
            for list in &input.tally.lists {
                lists
                    .entry(Some(list))
                    .or_default()
                    .extend(weeks(first, last).map(|week| (week, None)));
            }
        }
    }
    lists.into_iter().flat_map(|(list, counts)| of_list(list, &counts)).collect()
}

fn weeks(first: NaiveDate, last: NaiveDate) -> impl Iterator<Item = NaiveDate> {
    first.iter_weeks().take_while(move |week| *week <= last)
}

fn of_list(list: Option<&String>, counts: &BTreeMap<NaiveDate, Option<i64>>) -> Vec<Coverage> {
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
