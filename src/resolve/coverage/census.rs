//! Counts the mail of all the inputs, with each message once.

use std::collections::BTreeMap;

use chrono::{NaiveDate, TimeDelta};
use foldhash::{HashMap, HashSet};

use super::dates::OddDates;
use crate::facts::contents::list_key;
use crate::facts::{Digest, Facts, Input, Tally};
use crate::model::time::{midnight, monday};
use crate::model::{Problem, Time};

/// The messages in each week. A count is unknown where only a format 1 dataset tells of the week.
pub type Weeks = BTreeMap<NaiveDate, Option<i64>>;

#[derive(Default)]
pub struct Census<'a> {
    pub tally: Tally,
    pub lists: BTreeMap<Option<&'a String>, Weeks>,
    pub problems: Vec<Problem>,
}

/// The dates in the mail that come from a wrong clock.
pub fn odd_dates(facts: &Facts) -> OddDates {
    let mut days: HashMap<NaiveDate, u64> = HashMap::default();
    for (time, count) in facts.each_input().flat_map(dates) {
        *days.entry(time.date_naive()).or_default() += count;
    }
    OddDates::among(&BTreeMap::from_iter(days))
}

impl<'a> Census<'a> {
    pub fn of(facts: &'a Facts, odd_dates: &OddDates) -> Self {
        let mut census = Census::default();
        let mut counted: HashSet<u64> = HashSet::default();
        for input in facts.each_input() {
            input.tally.lists.iter().for_each(|list| census.tally.add_list(list));
            let odd = odd_dates.describe(
                dates(input).filter(|(_, count)| *count > 0).map(|(time, _)| time),
                "message",
            );
            census.problems.extend(odd.into_iter().map(|reason| input.problem(None, reason)));
            if input.contents.is_none() {
                census.add_totals_of(input, odd_dates);
            }
            let lists: HashMap<u32, &String> =
                input.tally.lists.iter().map(|list| (list_key(Some(list)), list)).collect();
            for digest in input.digests().iter().filter(|digest| counted.insert(digest.id)) {
                let time = odd_dates.believed(digest.time());
                census.tally.add_messages(digest.kind, 1);
                census.tally.add_time(time);
                census.add(lists.get(&digest.list).copied(), time, Some(1));
            }
        }
        census
    }

    fn add(&mut self, list: Option<&'a String>, time: Option<Time>, messages: Option<i64>) {
        if let Some(week) = time.and_then(|time| monday(time.date_naive())) {
            let held = self.lists.entry(list).or_default().entry(week).or_insert(Some(0));
            *held = held.zip(messages).map(|(held, more)| held + more);
        }
    }

    /// An earlier release kept only an input's totals and, from format 2 on, its counts by week.
    fn add_totals_of(&mut self, input: &'a Input, odd_dates: &OddDates) {
        input.tally.by_kind().for_each(|(kind, count)| self.tally.add_messages(kind, count));
        let [first, last] = [input.tally.first_message, input.tally.last_message]
            .map(|time| odd_dates.believed(time));
        self.tally.add_time(first);
        self.tally.add_time(last);
        for count in &input.weeks {
            let week = odd_dates.believed(Some(midnight(count.week)));
            self.add(count.list.as_ref(), week, Some(count.messages));
            // Where the first or last date is implausible, the weekly counts give the span instead.
            self.tally.add_time(
                week.filter(|week| first.is_none() || (last.is_none() && Some(*week) > first)),
            );
        }
        if let (true, Some(first), Some(last)) = (input.weeks.is_empty(), first, last) {
            let inner =
                (0..=(last - first).num_weeks()).map(|weeks| first + TimeDelta::weeks(weeks));
            for time in inner.chain([last]) {
                input.tally.lists.iter().for_each(|list| self.add(Some(list), Some(time), None));
            }
        }
    }
}

/// Each date in an input, with how many messages it stands for.
fn dates(input: &Input) -> impl Iterator<Item = (Time, u64)> {
    let of_messages = input.digests().iter().filter_map(Digest::time).map(|time| (time, 1));
    let of_weeks = input.weeks.iter().map(|count| (midnight(count.week), count.messages as u64));
    // An earlier release kept no digests, so its first and last dates are checked as well.
    let weight = if input.weeks.is_empty() { input.tally.messages() } else { 0 };
    let ends = [input.tally.first_message, input.tally.last_message].into_iter().flatten();
    of_messages
        .chain(of_weeks)
        .chain(ends.filter(|_| input.contents.is_none()).map(move |time| (time, weight)))
}
