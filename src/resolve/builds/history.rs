//! Build history, joined to the failed builds.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::failed::{FailedBuild, FailedBuilds};
use crate::bots::build_address;
use crate::model::{BuildResult, BuildRow, Kind, Problem};
use crate::resolve::coverage::FAR;
use crate::resolve::repository::{Commit, Commits};

pub const DAY: u32 = 86_400;
/// A report is sent when its build ends. If they are further apart than this, the build's number
/// was reused.
const REPORT_DELAY: TimeDelta = TimeDelta::days(2);

#[derive(Default)]
pub struct History {
    /// By server and builder, and then in the order in which they ran.
    pub builds: Vec<BuildRow>,
    pub problems: Vec<Problem>,
    pub has_logs: bool,
    /// The position of each failed build, by its id.
    positions: HashMap<String, usize>,
}

/// What a builder did after a failed build, up to the first gap. Forced builds are left out.
#[derive(Clone, Copy)]
pub struct Later<'a>(&'a [BuildRow]);

impl<'a> Later<'a> {
    /// Those that passed or failed.
    pub fn builds(self) -> impl Iterator<Item = &'a BuildRow> {
        let unbroken = self.0.windows(2).take_while(|pair| is_next(&pair[0], &pair[1]));
        unbroken.map(|pair| &pair[1]).filter(|build| build.leaves_red().is_some())
    }

    /// The last of the failures that followed directly.
    pub fn last_red(self) -> Option<&'a BuildRow> {
        self.builds().take_while(|build| build.is_red() == Some(true)).last()
    }
}

impl History {
    pub fn new(builds: Vec<BuildRow>, problems: Vec<Problem>) -> Self {
        History { builds, problems, ..History::default() }
    }

    /// Finds each failed build in the history, which gives it its builder's number. A log is dropped
    /// if its build was reported under another address.
    pub fn join(&mut self, failures: &mut FailedBuilds) {
        let mut repeated = HashSet::default();
        // A failure whose link has no builder's number can be any builder's.
        let number_of = |failure: &FailedBuild| Some((failure.builder_id, failure.number?));
        let mut numbered: HashMap<(Option<i64>, i64), Vec<usize>> =
            failures.iter().filter_map(|failure| Some((number_of(failure)?, Vec::new()))).collect();
        // A report is never about a build that passed, so those aren't indexed.
        for (index, build) in self
            .builds
            .iter()
            .enumerate()
            .filter(|(_, build)| build.result != Some(BuildResult::Success))
        {
            for builder in [Some(build.builder.id.into()), None] {
                if let Some(found) = numbered.get_mut(&(builder, build.number.into())) {
                    found.push(index);
                }
            }
        }
        let servers: BTreeSet<String> =
            self.by_builder().map(|run| build_address(&run[0].builder.server)).collect();
        let (logs, reports): (Vec<_>, Vec<_>) =
            failures.iter_mut().partition(|failure| !failure.was_reported());
        self.has_logs = !logs.is_empty();
        for failure in reports.into_iter().chain(logs) {
            let Some(address) = failure.report.address() else { continue };
            let root = address.split('#').next().unwrap_or_default().trim_end_matches('/');
            let delay =
                |index: &usize| Some((failure.time? - self.builds[*index].finished_at()?).abs());
            let is_its_build = |index: &usize| {
                let builder = &self.builds[*index].builder;
                let has_its_name = builder.name == failure.report.builder;
                if failure.builder_id.is_none() && !has_its_name {
                    return false;
                }
                let server = build_address(&builder.server);
                // A server can be fetched by another address than its mail gives, as through a tunnel.
                let is_alias = !servers.contains(root) && host(&server) != host(root);
                (server == root || (is_alias && has_its_name))
                    && delay(index).map_or(has_its_name, |delay| delay <= REPORT_DELAY)
            };
            let candidates =
                number_of(failure).and_then(|number| numbered.get(&number)).into_iter().flatten();
            let candidates: Vec<usize> = candidates.copied().filter(is_its_build).collect();
            // After a reset, two builds can have one URL, and only the report's date can choose
            // between them.
            let nearest = candidates
                .iter()
                .copied()
                .min_by_key(|index| delay(index).unwrap_or(TimeDelta::MAX));
            if let Some(index) =
                nearest.filter(|index| candidates.len() == 1 || delay(index).is_some())
            {
                failure.builder_id = Some(self.builds[index].builder.id.into());
                let links = self.builds[index].links.get_or_insert_default();
                if !failure.was_reported() && links.failure_id.is_some() {
                    repeated.insert(failure.id.clone());
                    continue;
                }
                links.failure_id = Some(failure.id.clone());
                links.is_reported = failure.was_reported();
                links.has_cause = failure.kind() != Kind::Unknown;
                self.positions.insert(failure.id.clone(), index);
            }
        }
        failures.retain(|failure| !repeated.contains(&failure.id));
    }

    pub fn by_builder(&self) -> impl Iterator<Item = &[BuildRow]> {
        self.builds.chunk_by(|a, b| Arc::ptr_eq(&a.builder, &b.builder))
    }

    /// History that was saved without schedulers still shows a forced build by its older revision.
    pub fn infer_forced(&mut self, commits: &Commits) {
        for run in self.builds.chunk_by_mut(is_next) {
            let mut newest: Option<&Commit> = None;
            for build in run {
                let revision = build.revision().and_then(|hash| commits.named(hash));
                let Some(commit) = revision.filter(|commit| commit.is_placed()) else { continue };
                if newest.is_some_and(|newest| newest.is_after(commit) == Some(true)) {
                    build.forced.get_or_insert(true);
                } else if build.forced != Some(true) {
                    newest = Some(commit);
                }
            }
        }
    }

    pub fn after(&self, failure: &FailedBuild) -> Option<Later<'_>> {
        Some(Later(&self.builds[*self.positions.get(&failure.id)?..]))
    }
}

/// Whether `next` directly follows `build`, with no missing build, wrong clock or long silence
/// between.
pub fn is_next(build: &BuildRow, next: &BuildRow) -> bool {
    Arc::ptr_eq(&build.builder, &next.builder)
        && build.number.checked_add(1) == Some(next.number)
        && (build.is_dated && next.is_dated)
        && i64::from(build.started_at.abs_diff(next.started_at)) <= FAR.num_seconds()
}

fn host(address: &str) -> Option<&str> {
    address.split('/').next()
}
