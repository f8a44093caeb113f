//! Weighs the reports whose words prove nothing: timeouts, faults of the machine, and hidden causes.

use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;

use super::breakages::Breakages;
use super::episodes::LateBuilders;
use super::habits::Habit;
use super::report::{Class, Report};
use super::{holding, verdict_of};
use crate::model::time::dated_first;
use crate::model::{Evidence, Time, Verdict};

/// This many builders don't time out or run out of memory on one PR by chance.
const MANY_BUILDERS: usize = 3;
/// A late builder that meets a hang times out again within this time.
const HANG_PAUSE: TimeDelta = TimeDelta::hours(12);

pub fn weigh<'a>(
    reports: &[Report<'a>],
    late: &LateBuilders<'a>,
    breakages: &mut Breakages<'a>,
    evidence: &mut [Vec<Evidence>],
) {
    let timeouts = Habit::of(Class::Timeout, reports, late);
    let is_killed = |report: &Report<'_>| {
        report.class == Class::Machine && report.machine_fault() == Evidence::CompilerKilled
    };
    let mut killed: HashMap<Option<i64>, HashSet<&str>> = HashMap::new();
    for report in reports.iter().filter(|report| is_killed(report) && report.family.is_some()) {
        killed.entry(report.failure.pr).or_default().insert(report.builder());
    }
    let mut unsigned: Vec<usize> =
        (0..reports.len()).filter(|index| reports[*index].signature().is_none()).collect();
    unsigned.sort_by_key(|index| dated_first(reports[*index].merge.map(|merge| merge.latest)));
    // The latest breakage that hangs builds, and when a PR last met it.
    let mut hang: Option<(usize, Time)> = None;
    for index in unsigned {
        let report = &reports[index];
        let (pr, merged) = (report.failure.pr, report.merge.map(|merge| merge.latest));
        evidence[index] = match report.class {
            Class::Machine => {
                let is_everywhere = is_killed(report)
                    && killed.get(&pr).is_some_and(|builders| builders.len() >= MANY_BUILDERS);
                holding([
                    (is_everywhere, Evidence::SeveralBuilders),
                    (true, report.machine_fault()),
                ])
            }
            Class::Timeout => of_timeout(report, &timeouts, late),
            _ => holding([(report.is_out_of_reach, Evidence::OutOfReach)]),
        };
        if report.passed_next_build() && verdict_of(&evidence[index]) != Verdict::Related {
            evidence[index].push(Evidence::PassedNextBuild);
        }
        let is_late_timeout = report.class == Class::Timeout && late.contains(report.builder());
        let fresh_hang = hang.filter(|(_, last)| {
            is_late_timeout
                && merged.is_some_and(|merged| merged >= *last && merged - *last <= HANG_PAUSE)
        });
        let breakage = match (verdict_of(&evidence[index]), fresh_hang) {
            (Verdict::Related, _) => Some(breakages.start(pr, report)),
            (_, Some((breakage, _))) => {
                let first = breakages.all[breakage].reports.first();
                if first.is_some_and(|first| reports[*first].failure.pr != pr) {
                    evidence[index] = vec![Evidence::AlreadyBroken];
                }
                Some(breakage)
            }
            // Late builders that hang together show a breakage, though not whose.
            (Verdict::Unknown, None)
                if is_late_timeout && timeouts.builders_on(report).count() > 1 =>
            {
                Some(breakages.start(None, report))
            }
            // A builder that was red already repeats what it reported before.
            (Verdict::Unknown, _) if !report.failure.is_green_to_red() => {
                breakages.open_for(report)
            }
            _ => None,
        };
        if let Some(breakage) = breakage {
            breakages.all[breakage].reports.push(index);
            hang = merged
                .filter(|_| report.class == Class::Timeout)
                .map(|merged| (breakage, merged))
                .or(hang);
        }
    }
}

fn of_timeout(report: &Report<'_>, timeouts: &Habit<'_>, late: &LateBuilders<'_>) -> Vec<Evidence> {
    let time = report.failure.time;
    let builders = timeouts.builders_on(report).count();
    let unusual: Vec<&str> =
        timeouts.builders_on(report).filter(|builder| !timeouts.holds(builder, time)).collect();
    let is_prompt = |builder: &str| !late.contains(builder);
    let is_everywhere = (unusual.len() >= 2 && unusual.iter().copied().any(is_prompt))
        || (builders >= MANY_BUILDERS && timeouts.builders_on(report).any(is_prompt));
    let is_habit = !is_everywhere && unusual.is_empty() && timeouts.holds(report.builder(), time);
    holding([
        (is_everywhere, Evidence::SeveralTimeouts),
        (is_habit, Evidence::HabitualTimeout),
        (report.is_out_of_reach, Evidence::OutOfReach),
    ])
}
