//! Build history: one row for each build, joined to the reports.

pub mod changes;
mod days;
mod flakes;
pub mod next_builds;
pub mod ranges;

mod load;

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use crate::bots::build_address;
use crate::model::{BuildResult, BuildRow, Failure, Kind, Problem, Source};
use crate::resolve::dates::FAR;
use crate::resolve::main_branch::Main;

const DAY: u32 = 86_400;
/// A report is sent when its build ends. If they are further apart than this, the build's number
/// was reused.
const REPORT_DELAY: TimeDelta = TimeDelta::days(2);

#[derive(Default)]
pub struct History {
    /// By server and builder, and then in the order in which they ran.
    pub builds: Vec<BuildRow>,
    pub problems: Vec<Problem>,
    has_logs: bool,
    /// The position of each failure's build, by `failure_id`.
    reported: HashMap<String, usize>,
}

impl History {
    /// Gives each failed build its `failure_id`, and a `builder_id` to each failure whose link names
    /// its builder. Returns the ids of the logs whose builds were reported under another address.
    pub fn join(&mut self, failures: &mut [Failure]) -> HashSet<String> {
        let mut repeated = HashSet::default();
        // A failure whose link has no builder's number can be any builder's.
        let number_of = |failure: &Failure| Some((failure.builder_id, failure.build?));
        let mut numbered: HashMap<(Option<i64>, i64), Vec<usize>> =
            failures.iter().filter_map(|failure| Some((number_of(failure)?, Vec::new()))).collect();
        // A report is never about a build that passed, so those aren't indexed.
        for (index, build) in self
            .builds
            .iter()
            .enumerate()
            .filter(|(_, build)| build.result() != Some(BuildResult::Success))
        {
            for builder in [Some(build.builderid.into()), None] {
                if let Some(found) = numbered.get_mut(&(builder, build.number.into())) {
                    found.push(index);
                }
            }
        }
        let servers: BTreeSet<String> =
            self.by_builder().map(|run| build_address(&run[0].builder.server)).collect();
        let (logs, reports): (Vec<_>, Vec<_>) =
            failures.iter_mut().partition(|failure| failure.source == Source::Build);
        self.has_logs = !logs.is_empty();
        for failure in reports.into_iter().chain(logs) {
            let address = build_address(&failure.url);
            let root = address.split('#').next().unwrap_or_default().trim_end_matches('/');
            let delay =
                |index: &usize| Some((failure.time? - self.builds[*index].finished_at()?).abs());
            let is_its_build = |index: &usize| {
                let builder = &self.builds[*index].builder;
                let has_its_name = builder.name == failure.builder;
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
                failure.builder_id = Some(self.builds[index].builderid.into());
                let links = self.builds[index].links.get_or_insert_default();
                if failure.source == Source::Build && links.failure_id.is_some() {
                    repeated.insert(failure.failure_id.clone());
                    continue;
                }
                links.failure_id = Some(failure.failure_id.clone());
                links.is_reported = failure.source != Source::Build;
                links.has_cause = failure.kind != Kind::Unknown;
                self.reported.insert(failure.failure_id.clone(), index);
            }
        }
        repeated
    }

    pub fn by_builder(&self) -> impl Iterator<Item = &[BuildRow]> {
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

    /// The builds that passed or failed after a report's build, up to the first gap. Forced builds
    /// are left out.
    fn after(&self, failure: &Failure) -> Option<impl Iterator<Item = &BuildRow>> {
        let pairs = self.builds[*self.reported.get(&failure.failure_id)?..].windows(2);
        Some(
            pairs
                .take_while(|pair| is_next(&pair[0], &pair[1]))
                .map(|pair| &pair[1])
                .filter(|build| build.leaves_red().is_some()),
        )
    }
}

/// Whether `next` directly follows `build`, with no missing build, wrong clock or long silence
/// between.
fn is_next(build: &BuildRow, next: &BuildRow) -> bool {
    Arc::ptr_eq(&build.builder, &next.builder)
        && build.number.checked_add(1) == Some(next.number)
        && (build.is_dated && next.is_dated)
        && i64::from(build.started_at.abs_diff(next.started_at)) <= FAR.num_seconds()
}

fn host(address: &str) -> Option<&str> {
    address.split('/').next()
}
