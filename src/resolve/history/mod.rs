//! Build history: one row for each build, joined to the reports.

pub mod changes;
mod days;
pub mod next_builds;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use chrono::TimeDelta;
use rayon::prelude::*;

use crate::bots::build_address;
use crate::bots::history::{self, Page};
use crate::facts::{Facts, HistoryPage};
use crate::model::{Build, BuildLinks, BuildResult, Builder, Failure, Named};
use crate::resolve::main_branch::Main;

/// Pages are parsed this many at a time, so that only the builds' final form is all in memory.
const PAGES_AT_ONCE: usize = 8;
/// A report is sent when its build ends. One from another time is of a build with a reused number.
const REPORT_DELAY: TimeDelta = TimeDelta::days(2);

#[derive(Default)]
pub struct History {
    /// By server, builder and number.
    pub builds: Vec<Build>,
    /// The position of each failure's build, by `failure_id`.
    reported: HashMap<String, usize>,
}

fn pages(facts: &Facts) -> impl Iterator<Item = &HistoryPage> {
    facts.each_input().flat_map(|input| &input.history)
}

fn parse(page: &HistoryPage) -> Result<Page> {
    let text = page.text.unpack().context("a stored page of build history is corrupt")?;
    history::parse(&text).map_err(|reason| anyhow!(reason))
}

impl History {
    pub fn of(facts: &Facts) -> Result<Self> {
        let pages: Vec<&HistoryPage> = pages(facts).filter(|page| page.builds > 0).collect();
        let mut builds: Vec<Build> =
            Vec::with_capacity(pages.iter().map(|page| page.builds as usize).sum());
        let mut builders: BTreeSet<Arc<Builder>> = BTreeSet::new();
        for pages in pages.chunks(PAGES_AT_ONCE) {
            for page in pages.par_iter().map(|page| parse(page)).collect::<Result<Vec<Page>>>()? {
                add_builds(page, &mut builders, &mut builds);
            }
        }
        // Comparing names millions of times would cost more than all else here.
        let ranks: HashMap<usize, u32> = builders
            .iter()
            .zip(0..)
            .map(|(builder, rank)| (Arc::as_ptr(builder).addr(), rank))
            .collect();
        builds.sort_by_cached_key(|build| {
            (ranks[&Arc::as_ptr(&build.builder).addr()], build.number, build.started)
        });
        builds.dedup_by(|copy, kept| {
            let is_copy = Arc::ptr_eq(&copy.builder, &kept.builder)
                && (copy.number, copy.started) == (kept.number, kept.started);
            if is_copy {
                kept.forced = kept.forced.or(copy.forced);
                kept.links = kept.links.take().or(copy.links.take());
            }
            is_copy
        });
        Ok(History { builds, reported: HashMap::new() })
    }

    /// Gives each reported build its `failure_id`.
    pub fn join(&mut self, failures: &[Failure]) {
        let mut by_id: HashMap<i64, Vec<Range<usize>>> = HashMap::new();
        let mut start = 0;
        for run in self.by_builder() {
            by_id.entry(run[0].builder.id.into()).or_default().push(start..start + run.len());
            start += run.len();
        }
        let servers: BTreeSet<String> =
            self.by_builder().map(|run| build_address(&run[0].builder.server)).collect();
        for failure in failures {
            let (Some(builders), Some(number)) =
                (failure.builder_id.and_then(|id| by_id.get(&id)), failure.build)
            else {
                continue;
            };
            let address = build_address(&failure.url);
            let root = address.split('#').next().unwrap_or_default().trim_end_matches('/');
            let is_its_build = |index: &usize| {
                let build = &self.builds[*index];
                let server = build_address(&build.builder.server);
                let is_timely = failure
                    .time
                    .is_none_or(|time| (time - build.finished_at()).abs() <= REPORT_DELAY);
                let has_its_name = build.builder.name == failure.builder;
                // A server can be fetched by another address than its mail gives, as through a
                // tunnel. The build then has to match in every other way.
                let is_alias = !servers.contains(root) && host(&server) != host(root);
                (server == root && (has_its_name || is_timely))
                    || (is_alias && has_its_name && is_timely && build.is_red() != Some(false))
            };
            let numbered = |range: &Range<usize>| {
                let builds = &self.builds[range.clone()];
                let position = |number: i64| {
                    range.start + builds.partition_point(|build| i64::from(build.number) < number)
                };
                position(number)..position(number.saturating_add(1))
            };
            let distance = |index: &usize| {
                failure.time.map(|time| (time - self.builds[*index].finished_at()).abs())
            };
            let found =
                builders.iter().flat_map(numbered).filter(is_its_build).min_by_key(distance);
            if let Some(index) = found {
                self.builds[index].links.get_or_insert_default().failure_id =
                    Some(failure.failure_id.clone());
                self.reported.insert(failure.failure_id.clone(), index);
            }
        }
    }

    fn by_builder(&self) -> impl Iterator<Item = &[Build]> {
        self.builds.chunk_by(|a, b| Arc::ptr_eq(&a.builder, &b.builder))
    }

    /// History that was saved without schedulers still shows a forced build by its older revision.
    pub fn infer_forced(&mut self, main: &Main) {
        for run in self.builds.chunk_by_mut(is_next) {
            let mut newest = None;
            for build in run {
                let Some(time) = build.revision().and_then(|hash| main.time_of(hash)) else {
                    continue;
                };
                if Some(time) < newest {
                    build.forced.get_or_insert(true);
                } else if build.forced != Some(true) {
                    newest = Some(time);
                }
            }
        }
    }

    /// The builder's own builds that passed or failed after a report's, as far as none is missing.
    fn after(&self, failure: &Failure) -> Option<impl Iterator<Item = &Build>> {
        let pairs = self.builds[*self.reported.get(&failure.failure_id)?..].windows(2);
        Some(
            pairs
                .take_while(|pair| is_next(&pair[0], &pair[1]))
                .map(|pair| &pair[1])
                .filter(|build| build.leaves_red().is_some()),
        )
    }
}

fn is_next(build: &Build, next: &Build) -> bool {
    Arc::ptr_eq(&build.builder, &next.builder) && build.number.checked_add(1) == Some(next.number)
}

fn host(address: &str) -> Option<&str> {
    address.split('/').next()
}

fn add_builds(mut page: Page, known: &mut BTreeSet<Arc<Builder>>, builds: &mut Vec<Build>) {
    let mut builders: HashMap<u32, Arc<Builder>> = HashMap::new();
    for (id, name) in std::mem::take(&mut page.builders) {
        let builder = Arc::new(Builder { server: page.server.clone(), id, name });
        builders.insert(id, known.get(&builder).unwrap_or(&builder).clone());
        known.insert(builder);
    }
    let workers: HashMap<u32, Arc<String>> = std::mem::take(&mut page.workers)
        .into_iter()
        .map(|(id, name)| (id, Arc::new(name)))
        .collect();
    builds.extend(page.builds.iter().filter_map(|saved| {
        let revision = page.revisions.get(&saved.id).cloned();
        Some(Build {
            builder: builders.get(&saved.builder)?.clone(),
            worker: saved.worker.and_then(|id| workers.get(&id).cloned()),
            number: saved.number,
            started: saved.started,
            finished: saved.finished,
            result: saved.result.and_then(|code| BuildResult::ALL.get(usize::from(code)).copied()),
            forced: page.is_forced(saved.id),
            links: revision.map(|revision| {
                Box::new(BuildLinks { revision: Some(revision), failure_id: None })
            }),
        })
    }));
}
