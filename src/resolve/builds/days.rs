//! Sums the builds of each builder, and of each of its workers, by day.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::history::{DAY, History, is_next};
use crate::bots::build_address;
use crate::llvm::lists::BRANCHES;
use crate::model::time::monday;
use crate::model::{BuildRow, BuilderDay, Coverage, Time, WorkerDay};
use crate::resolve::coverage::FAR;

/// A day's sums for a worker, and the number of its last failure among the builder's.
type Sums = (WorkerDay, usize);
/// By day and worker.
type Days<'a> = BTreeMap<(u32, Option<&'a String>), Sums>;

/// `mail` is the period that the mail covers. Outside it, it
/// is unknown whether a failure was reported.
pub fn days(
    history: &History,
    mail: Option<(Time, Time)>,
    coverage: &[Coverage],
    is_flake: impl Fn(&BuildRow) -> bool + Sync,
) -> (Vec<BuilderDay>, Vec<WorkerDay>) {
    let gaps: HashSet<_> = coverage
        .iter()
        .filter(|row| row.is_gap && row.list.as_deref() != Some(BRANCHES))
        .map(|row| row.week)
        .collect();
    let is_in_mail = |build: &BuildRow| {
        let Some(time) = build.finished_at() else { return false };
        let is_covered = mail.is_some_and(|(first, last)| first <= time && time <= last);
        build.is_reported()
            || (is_covered && monday(time.date_naive()).is_some_and(|week| !gaps.contains(&week)))
    };
    // If several servers have a builder of one name, the one with the most reports keeps the
    // plain name.
    let runs: Vec<&[BuildRow]> = history.by_builder().collect();
    let mut owners: HashMap<&str, (usize, &str)> = HashMap::default();
    for run in &runs {
        let claim = (
            run.iter().filter(|build| build.is_reported()).count(),
            run[0].builder.server.as_str(),
        );
        let owner = owners.entry(&run[0].builder.name).or_insert(claim);
        if claim.0 > owner.0 {
            *owner = claim;
        }
    }
    let of_run = |run: &&[BuildRow]| {
        let builder = &run[0].builder;
        let is_owner = owners[builder.name.as_str()].1 == builder.server;
        let name = if is_owner {
            builder.name.clone()
        } else {
            format!("{} ({})", builder.name, build_address(&builder.server))
        };
        let mut days = of_builder(&name, run, &is_in_mail, &is_flake);
        for day in &mut days {
            day.explained_turns = history.has_logs.then(|| day.explained_turns.unwrap_or(0));
        }
        days
    };
    let of_workers: Vec<WorkerDay> = runs.par_iter().flat_map_iter(of_run).collect();
    let sum = |days: &[WorkerDay]| {
        let mut all = BuilderDay {
            builder: days[0].builder.clone(),
            start: days[0].start,
            ..BuilderDay::default()
        };
        days.iter().for_each(|day| all.add(day));
        all
    };
    let same_day = of_workers.chunk_by(|a, b| (&a.builder, a.start) == (&b.builder, b.start));
    (same_day.map(sum).collect(), of_workers)
}

/// One day's workers come in the order of their last failures.
fn of_builder(
    name: &str,
    builds: &[BuildRow],
    is_in_mail: &(dyn Fn(&BuildRow) -> bool + Sync),
    is_flake: &(dyn Fn(&BuildRow) -> bool + Sync),
) -> Vec<WorkerDay> {
    let (mut days, mut failures) = (Days::new(), 0);
    // Where a build is missing, it is unknown whether the builder was red.
    for run in builds.chunk_by(is_next) {
        // Whether it was red, and up to when that has been counted.
        let mut state: Option<(bool, u32)> = None;
        let mut last_worker = None;
        for build in run {
            let Some(finished) = build.complete_at.filter(|_| build.is_dated) else { continue };
            let worker = build.worker.as_deref();
            let (day, last_failure) = days.entry((finished / DAY, worker)).or_default();
            day.builds += 1;
            let Some(is_red) = build.is_red() else { continue };
            day.rated_builds += 1;
            day.failed_builds += i64::from(is_red);
            if is_red {
                failures += 1;
                (day.last_failure_url, *last_failure) = (Some(build.url()), failures);
            }
            if build.leaves_red().is_none() {
                continue;
            }
            day.builds_after_pass += i64::from(matches!(state, Some((false, _))));
            day.flakes += i64::from(is_red && is_flake(build));
            match state {
                Some((false, _)) if is_red => {
                    day.turned_red += 1;
                    *day.explained_turns.get_or_insert(0) += i64::from(build.has_cause());
                    day.turns_in_mail += i64::from(is_in_mail(build));
                    day.reported_turns += i64::from(build.is_reported());
                }
                Some((true, since))
                    if i64::from(finished.saturating_sub(since)) <= FAR.num_seconds() =>
                {
                    add_red_time(&mut days, last_worker, since, finished)
                }
                _ => {}
            }
            // With several workers, builds finish out of order.
            state = Some((is_red, state.map_or(finished, |(_, since)| since.max(finished))));
            last_worker = worker;
        }
    }
    let mut days = Vec::from_iter(days);
    days.sort_by_key(|((day, _), (_, last_failure))| (*day, *last_failure));
    let row = |((day, worker), (counts, _)): ((u32, Option<&String>), Sums)| WorkerDay {
        builder: name.to_owned(),
        worker: worker.cloned(),
        start: Time::from_timestamp((day * DAY).into(), 0).unwrap_or_default(),
        ..counts
    };
    days.into_iter().map(row).collect()
}

fn add_red_time<'a>(days: &mut Days<'a>, worker: Option<&'a String>, mut from: u32, until: u32) {
    while from < until {
        let end = until.min((from / DAY + 1).saturating_mul(DAY));
        days.entry((from / DAY, worker)).or_default().0.red_hours += f64::from(end - from) / 3600.0;
        from = end;
    }
}
