//! Build history by worker, with what each did for each of its builders.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use foldhash::HashMap;
use rayon::prelude::*;

use crate::model::BuildRow;
use crate::resolve::builds::History;

/// In Unix seconds. A build lies in it if it starts in it.
pub type Period = RangeInclusive<u32>;

/// One worker's builds for one builder, in the order of their starts.
pub struct WorkerBuilds<'a> {
    pub worker: &'a str,
    pub builder: &'a str,
    passes: Vec<u32>,
    failed: Vec<&'a BuildRow>,
}

#[derive(Default)]
pub struct ByWorker<'a> {
    all: Vec<WorkerBuilds<'a>>,
    of_worker: HashMap<&'a str, Vec<usize>>,
    of_builder: HashMap<&'a str, Vec<usize>>,
}

impl<'a> ByWorker<'a> {
    pub fn of(history: &'a History) -> Self {
        let builders = Vec::from_iter(history.by_builder());
        let all: Vec<WorkerBuilds<'a>> =
            builders.into_par_iter().flat_map_iter(of_one_builder).collect();
        let mut by_worker = ByWorker::default();
        for (index, own) in all.iter().enumerate() {
            by_worker.of_worker.entry(own.worker).or_default().push(index);
            by_worker.of_builder.entry(own.builder).or_default().push(index);
        }
        ByWorker { all, ..by_worker }
    }

    pub fn iter(&self) -> impl Iterator<Item = &WorkerBuilds<'a>> {
        self.all.iter()
    }

    pub fn of_worker(&self, worker: &str) -> impl Iterator<Item = &WorkerBuilds<'a>> + Clone {
        self.of_worker.get(worker).into_iter().flatten().map(|index| &self.all[*index])
    }

    /// The builds of the builder's other workers.
    pub fn beside(
        &self,
        own: &WorkerBuilds<'a>,
    ) -> impl Iterator<Item = &WorkerBuilds<'a>> + Clone {
        let (all, worker) = (self.of_builder.get(own.builder).into_iter().flatten(), own.worker);
        all.map(|index| &self.all[*index]).filter(move |other| other.worker != worker)
    }
}

fn of_one_builder(builds: &[BuildRow]) -> Vec<WorkerBuilds<'_>> {
    let mut by_worker: BTreeMap<&str, WorkerBuilds<'_>> = BTreeMap::new();
    for build in builds.iter().filter(|build| build.is_dated) {
        let Some((worker, is_red)) = build.worker.as_deref().zip(build.leaves_red()) else {
            continue;
        };
        let empty = || WorkerBuilds {
            worker,
            builder: &build.builder.name,
            passes: Vec::new(),
            failed: Vec::new(),
        };
        let own = by_worker.entry(worker).or_insert_with(empty);
        if is_red {
            own.failed.push(build);
        } else {
            own.passes.push(build.started_at);
        }
    }
    for own in by_worker.values_mut() {
        own.passes.sort_unstable();
        own.failed.sort_by_key(|build| build.started_at);
    }
    by_worker.into_values().collect()
}

impl<'a> WorkerBuilds<'a> {
    pub fn passes(&self, period: &Period) -> usize {
        within(&self.passes, period, |start| *start).len()
    }

    pub fn failed(&self, period: &Period) -> &[&'a BuildRow] {
        within(&self.failed, period, |build| build.started_at)
    }
}

/// `items` are in the order of their starts.
pub fn within<'i, T>(items: &'i [T], period: &Period, start: impl Fn(&T) -> u32) -> &'i [T] {
    let from = items.partition_point(|item| start(item) < *period.start());
    let to = items.partition_point(|item| start(item) <= *period.end());
    items.get(from..to).unwrap_or_default()
}
