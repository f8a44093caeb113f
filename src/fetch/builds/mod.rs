//! Keeps a folder in step with a Buildbot's builds and changes, a page to a file.

mod api;
mod held;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;

use super::Client;
use crate::bots::history::{self, Page, SavedBuild};
use crate::model::{BuildResult, Time};
use crate::text::counted;
use api::{Api, ApiBuild};
use held::Held;

/// Each of these pages costs the server a second or two.
const BUILDS_A_PAGE: usize = 5000;
const CHANGES_A_PAGE: usize = 500;
/// This many ids keep an address short enough for any proxy.
const IDS_A_REQUEST: usize = 100;
/// A build's change can have been committed this many seconds before the build started.
const CHANGE_LEAD: i64 = 86_400;

pub struct Fetcher<'a> {
    api: Api<'a>,
    held: Held,
    since: i64,
    until: Option<i64>,
    builders: BTreeMap<u32, String>,
    workers: BTreeMap<u32, String>,
    progress: ProgressBar,
    pub new_builds: usize,
    pub new_changes: usize,
}

/// Each server has a folder of its own.
pub fn folder_of(server: &str, archives: &Path) -> PathBuf {
    let name = held::address(server)
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-', "_");
    archives.join("buildbot").join(name)
}

fn has_failed(result: Option<u8>) -> bool {
    result == Some(BuildResult::Failure as u8)
}

/// Whether the build after this one is needed to tell what became of a failure.
fn leaves_question(build: &SavedBuild, page: &Page) -> bool {
    has_failed(build.result) || page.is_forced(build.id) == Some(true)
}

impl<'a> Fetcher<'a> {
    pub fn new(
        client: &'a Client,
        server: &'a str,
        folder: &Path,
        since: Time,
        until: Option<Time>,
    ) -> Result<Self> {
        Ok(Fetcher {
            api: Api::new(client, server),
            held: Held::read(folder, server, since.timestamp())?,
            since: since.timestamp(),
            until: until.map(|until| until.timestamp()),
            builders: BTreeMap::new(),
            workers: BTreeMap::new(),
            progress: ProgressBar::new_spinner(),
            new_builds: 0,
            new_changes: 0,
        })
    }

    pub fn run(&mut self) -> Result<()> {
        let fetched = self
            .read_names()
            .and_then(|()| self.fetch_finished())
            .and_then(|()| self.fetch_builds())
            .and_then(|()| self.fetch_changes());
        self.progress.finish_and_clear();
        fetched
    }

    pub fn still_running(&self) -> usize {
        self.held.running.len()
    }

    fn read_names(&mut self) -> Result<()> {
        (self.builders, self.workers) = (self.api.names("builder")?, self.api.names("worker")?);
        Ok(())
    }

    /// The builds that were running last time.
    fn fetch_finished(&mut self) -> Result<()> {
        for ids in Vec::from_iter(self.held.running.iter().copied()).chunks(IDS_A_REQUEST) {
            let mut builds = self.api.builds(&among(ids), ids.len())?;
            builds.retain(|build| build.complete_at.is_some() && ids.contains(&build.buildid));
            if let Some(first) = builds.first() {
                self.save_builds(&format!("finished-{:010}", first.buildid), None, &builds)?;
            }
        }
        Ok(())
    }

    fn fetch_builds(&mut self) -> Result<()> {
        // Times have no index, so this is asked only where the files don't tell.
        let ask = || {
            Ok::<_, anyhow::Error>(
                self.api
                    .builds(&format!("started_at__ge={}", self.since), 1)?
                    .first()
                    .map(|build| build.buildid),
            )
        };
        let Some(mut next) = self.held.builds.start.map_or_else(ask, |start| Ok(Some(start)))?
        else {
            return Ok(());
        };
        loop {
            let (first, last) = self.held.builds.next_gap(next);
            let mut builds = self.api.builds(&between("buildid", first, last), BUILDS_A_PAGE)?;
            ensure!(
                builds.first().is_none_or(|build| build.buildid >= first),
                "{}: the server ignores the filter on ids",
                self.api.server
            );
            let past_until =
                builds.iter().position(|build| self.is_past_until(build.started_at.into()));
            builds.truncate(past_until.unwrap_or(builds.len()));
            if let Some(end) = builds.last().map(|build| build.buildid) {
                self.save_builds(&format!("builds-{first:010}"), Some((first, end)), &builds)?;
            }
            match resume_at(builds.last().map(|build| build.buildid), last)
                .filter(|_| past_until.is_none())
            {
                Some(id) => next = id,
                None => return Ok(()),
            }
        }
    }

    fn fetch_changes(&mut self) -> Result<()> {
        let filter = format!("when_timestamp__ge={}", self.since - CHANGE_LEAD);
        let ask = || {
            Ok::<_, anyhow::Error>(
                self.api.changes(&filter, 1)?.first().map(|change| change.changeid),
            )
        };
        let Some(mut next) = self.held.changes.start.map_or_else(ask, |start| Ok(Some(start)))?
        else {
            return Ok(());
        };
        loop {
            let (first, last) = self.held.changes.next_gap(next);
            let mut changes =
                self.api.changes(&between("changeid", first, last), CHANGES_A_PAGE)?;
            ensure!(
                changes.first().is_none_or(|change| change.changeid >= first),
                "{}: the server ignores the filter on ids",
                self.api.server
            );
            // A commit can carry any date, so only a page that ends past the dates ends the search.
            let wanted = changes
                .iter()
                .rposition(|change| {
                    !change.when_timestamp.is_some_and(|time| self.is_past_until(time))
                })
                .map_or(0, |last| last + 1);
            let is_done = wanted < changes.len();
            changes.truncate(wanted);
            let end = changes.last().map(|change| change.changeid);
            if let Some(end) = end {
                self.held.save(
                    &format!("changes-{first:010}"),
                    &Page { changes, ..self.page(Some((first, end))) },
                )?;
                self.new_changes += wanted;
                self.show_progress();
            }
            match resume_at(end, last).filter(|_| !is_done) {
                Some(id) => next = id,
                None => return Ok(()),
            }
        }
    }

    fn is_past_until(&self, time: i64) -> bool {
        self.until.is_some_and(|until| time >= until)
    }

    fn page(&self, ids: Option<(i64, i64)>) -> Page {
        Page {
            buildsift_history: history::VERSION,
            server: self.api.server.to_owned(),
            since: self.since,
            ids,
            ..Page::default()
        }
    }

    fn save_builds(
        &mut self,
        name: &str,
        ids: Option<(i64, i64)>,
        builds: &[ApiBuild],
    ) -> Result<()> {
        if builds.iter().any(|build| !self.builders.contains_key(&build.builderid)) {
            self.read_names()?;
        }
        let mut page = self.page(ids);
        for build in builds {
            let Some(finished) = build.complete_at else {
                page.running.push(build.buildid);
                continue;
            };
            let ApiBuild {
                buildid: id,
                builderid: builder,
                number,
                workerid: worker,
                started_at: started,
                results: result,
                ..
            } = *build;
            page.builds.push(SavedBuild { id, builder, number, worker, started, finished, result });
            page.builders.entry(builder).or_insert_with(|| {
                self.builders.get(&builder).cloned().unwrap_or_else(|| format!("builder {builder}"))
            });
            page.workers.extend(
                worker.and_then(|worker| Some((worker, self.workers.get(&worker)?.clone()))),
            );
        }
        self.add_properties(&mut page)?;
        self.held.save(name, &page)?;
        self.held.note_latest(&page);
        for build in &page.builds {
            self.held.running.remove(&build.id);
        }
        self.held.running.extend(&page.running);
        self.new_builds += page.builds.len();
        self.show_progress();
        Ok(())
    }

    /// Fetches them for each failed build, and for those after it up to its builder's next own build.
    fn add_properties(&self, page: &mut Page) -> Result<()> {
        let mut asked = BTreeSet::new();
        // Each answer can show a forced build, whose successor is then wanted too.
        loop {
            let mut latest = self.held.latest.clone();
            let mut wanted = Vec::new();
            for build in &page.builds {
                let before =
                    latest.insert(build.builder, (build.number, leaves_question(build, page)));
                let follows = before == Some((build.number.wrapping_sub(1), true));
                if (follows || has_failed(build.result)) && asked.insert(build.id) {
                    wanted.push(build.id);
                }
            }
            if wanted.is_empty() {
                return Ok(());
            }
            for ids in wanted.chunks(IDS_A_REQUEST) {
                self.api.add_properties(&among(ids), page)?;
            }
        }
    }

    fn show_progress(&self) {
        self.progress.set_message(format!(
            "{} and {} so far",
            counted(self.new_builds, "build"),
            counted(self.new_changes, "change")
        ));
    }
}

/// Where to go on after a page that ended at `end`, in a gap that ends at `last`. Only an empty page
/// shows that a gap is done, since a server may send fewer rows than were asked for.
fn resume_at(end: Option<i64>, last: Option<i64>) -> Option<i64> {
    end.or(last)?.checked_add(1)
}

fn between(key: &str, first: i64, last: Option<i64>) -> String {
    format!(
        "{key}__gt={}{}",
        first - 1,
        last.map(|last| format!("&{key}__le={last}")).unwrap_or_default()
    )
}

fn among(ids: &[i64]) -> String {
    ids.iter().map(|id| format!("buildid={id}")).collect::<Vec<_>>().join("&")
}
