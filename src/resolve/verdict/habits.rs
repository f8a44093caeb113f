//! What builders do whatever the PR: flaky folders, and timeouts and races that keep coming back.

use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;

use super::episodes::{LateBuilders, PAUSE};
use super::report::{Class, Report};
use crate::model::Time;

/// A builder has a habit if it failed in this way on this many other PRs,
const HABIT: usize = 3;
/// within this time either way.
const HABIT_WINDOW: TimeDelta = TimeDelta::days(30);

/// The tests that are known to have flaked or been broken, by builder and by folder or suite.
#[derive(Default)]
pub struct TestRecord<'a> {
    places: HashMap<(&'a str, &'a str), Place<'a>>,
}

#[derive(Default)]
struct Place<'a> {
    flaky: HashSet<&'a str>,
    broken: HashSet<&'a str>,
}

/// The builder with the test's folder, and with its suite.
fn places<'a>(report: &Report<'a>) -> Option<[(&'a str, &'a str); 2]> {
    let (test, suite) = (report.failure.test.as_deref()?, report.failure.suite.as_deref()?);
    let folder = &test[..test.rfind('/').unwrap_or(suite.len() + 1)];
    Some([(report.builder(), folder), (report.builder(), suite)])
}

impl<'a> TestRecord<'a> {
    pub fn add(&mut self, report: &Report<'a>, is_flake: bool) {
        for key in places(report).into_iter().flatten() {
            let place = self.places.entry(key).or_default();
            let tests = if is_flake { &mut place.flaky } else { &mut place.broken };
            tests.extend(report.failure.test.as_deref());
        }
    }

    /// How many tests flaked and were broken, in the report's folder and in its suite.
    fn counts(&self, report: &Report<'a>) -> Option<[(usize, usize); 2]> {
        let count = |key| {
            self.places.get(&key).map_or((0, 0), |place| (place.flaky.len(), place.broken.len()))
        };
        Some(places(report)?.map(count))
    }

    pub fn is_flaky_place(&self, report: &Report<'a>) -> bool {
        self.counts(report).is_some_and(|[(flaky, broken), (flaky_in_suite, broken_in_suite)]| {
            (flaky > 2 * broken && flaky_in_suite > broken_in_suite / 2)
                || (flaky > 2 * broken + 1)
                || (flaky_in_suite >= 3 && flaky_in_suite > 3 * broken_in_suite)
        })
    }

    /// The report's own test can be on record through its own vote, which would be circular.
    pub fn has_other_flakes(&self, report: &Report<'a>) -> bool {
        let suite = places(report).and_then(|[_, suite]| self.places.get(&suite));
        let own = report.failure.test.as_deref();
        suite.is_some_and(|suite| suite.flaky.iter().any(|test| Some(*test) != own))
    }

    /// Whether the folder's tests fail by flaking so nearly always that even a nearby change is no suspect.
    pub fn only_flakes(&self, report: &Report<'a>) -> bool {
        self.counts(report).is_some_and(|[(flaky, broken), _]| flaky >= 5 * (broken + 1))
    }

    pub fn is_steady_place(&self, report: &Report<'a>) -> bool {
        self.counts(report)
            .is_some_and(|counts| counts.iter().all(|(flaky, broken)| 4 * flaky <= *broken))
    }
}

/// When each builder met one class of failure on a PR where few other builders did.
pub struct Habit<'a> {
    times: HashMap<&'a str, Vec<Time>>,
    builders_by_pr: HashMap<i64, HashSet<&'a str>>,
}

impl<'a> Habit<'a> {
    pub fn of(class: Class, reports: &[Report<'a>], late: &LateBuilders<'a>) -> Self {
        let reports = || reports.iter().filter(|report| report.class == class);
        let mut habit = Habit { times: HashMap::new(), builders_by_pr: HashMap::new() };
        for report in reports() {
            if let Some(pr) = report.failure.pr {
                habit.builders_by_pr.entry(pr).or_default().insert(report.builder());
            }
        }
        for report in reports() {
            if habit.builders_on(report).count() == 1 {
                habit.times.entry(report.builder()).or_default().extend(report.failure.time);
            }
        }
        for (builder, times) in &mut habit.times {
            times.sort_unstable();
            // A late builder repeats one breakage on PR after PR, which counts once.
            if late.contains(builder) {
                *times = times
                    .chunk_by(|a, b| *b - *a <= TimeDelta::days(1))
                    .map(|run| run[0])
                    .collect();
            }
        }
        habit
    }

    /// The builders that met it on the report's PR.
    pub fn builders_on(&self, report: &Report<'_>) -> impl Iterator<Item = &'a str> {
        report.failure.pr.and_then(|pr| self.builders_by_pr.get(&pr)).into_iter().flatten().copied()
    }

    /// The other sightings have to be days apart, since one hang can hit many PRs in a row.
    pub fn holds(&self, builder: &str, time: Option<Time>) -> bool {
        let (Some(times), Some(time)) = (self.times.get(builder), time) else { return false };
        let from = times.partition_point(|other| *other < time - HABIT_WINDOW);
        let near = &times[from..times.partition_point(|other| *other <= time + HABIT_WINDOW)];
        let others = near.len() - usize::from(near.binary_search(&time).is_ok());
        others >= HABIT && near[near.len() - 1] - near[0] > PAUSE
    }
}
