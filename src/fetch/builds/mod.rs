//! Keeps a folder in step with a Buildbot's builds and changes, a page to a file.

mod api;
mod items;
pub mod logs;
mod rebuilds;
mod saved;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use super::Client;
use crate::bots::history::{self, Change, Page};
use crate::files::{Lock, WORK_PREFIX, name_of, unwritable};
use crate::model::{Build, Time};
use crate::text::counted;
use crate::ui;
use api::Api;
use items::{Event, Item, Name, Properties, without_addresses};
use saved::{Ids, SavedHistory, around_failures};

struct Fetcher<'a> {
    api: &'a Api<'a>,
    server_folder: &'a Path,
    saved: SavedHistory,
    since: i64,
    until: Option<i64>,
    builders: BTreeMap<u32, String>,
    workers: BTreeMap<u32, String>,
    progress: ProgressBar,
    fetched: Fetched,
}

#[derive(Default)]
pub struct Fetched {
    pub builds: usize,
    pub changes: usize,
    pub still_running: usize,
    pub logs: Option<logs::Fetched>,
    /// What ended the run early.
    pub fault: Option<anyhow::Error>,
}

/// Each server has a folder of its own.
pub fn folder_of(server: &str, archives: &Path) -> PathBuf {
    let name = saved::address(server)
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-', "_");
    archives.join("buildbot").join(name)
}

pub fn fetch(
    client: &Client,
    server: &str,
    folder: &Path,
    since: Time,
    until: Option<Time>,
    with_logs: bool,
) -> Result<Fetched> {
    // Two runs at once would ask for everything twice, and could repair a file that the other adds to.
    let on_wait = || ui::note(&format!("waiting for another fetch into {}", name_of(folder)));
    let _lock = std::fs::create_dir_all(folder)
        .and_then(|()| Lock::take(folder.join(format!("{WORK_PREFIX}fetch.lock")), on_wait))
        .map_err(|error| unwritable(folder, &error))?;
    let mut fetcher = Fetcher {
        api: &Api::new(client, server),
        server_folder: folder,
        saved: SavedHistory::read(folder, server, since.timestamp())?,
        since: since.timestamp(),
        until: until.map(|until| until.timestamp()),
        builders: BTreeMap::new(),
        workers: BTreeMap::new(),
        progress: ProgressBar::new_spinner(),
        fetched: Fetched::default(),
    };
    let fault = fetcher.run().err();
    fetcher.progress.finish_and_clear();
    let wants_logs = with_logs && fault.is_none();
    let logs = wants_logs.then(|| logs::fetch(fetcher.api, &fetcher.saved.folder, since, until));
    let (logs, fault) = match logs.transpose() {
        Ok(logs) => (logs, fault),
        Err(fault) => (None, Some(fault)),
    };
    Ok(Fetched { fault, logs, still_running: fetcher.saved.running.len(), ..fetcher.fetched })
}

impl Fetcher<'_> {
    fn run(&mut self) -> Result<()> {
        let oldest = self.api.first::<Build>("")?;
        if oldest.is_none() && self.saved.newest_build.is_some() {
            ui::warn(&format!(
                "{}: the server has no builds now; what was fetched before is kept",
                self.api.server
            ));
            return Ok(());
        }
        if self.has_lost(self.saved.newest_build.as_ref())?
            || self.has_lost(self.saved.newest_change.as_ref())?
        {
            self.saved = SavedHistory::after_reset(self.server_folder)?;
            ui::warn(&format!(
                "{}: the server's database was reset; what was fetched before is kept, and its new history goes to {}",
                self.api.server,
                name_of(&self.saved.folder)
            ));
        }
        // This is said once for a period, and not on every run of a daily job.
        if let Some(start) = oldest.and_then(|build| build.times().next())
            && start.timestamp() > self.since
            && self.saved.builds.start.is_none()
        {
            ui::note(&format!(
                "the server's oldest build is from {}, later than --since",
                start.format("%Y-%m-%d %H:%M UTC")
            ));
        }
        self.fetch_open_builds()?;
        self.fetch_new(self.saved.builds.clone(), Self::with_builds)?;
        self.fetch_new(self.saved.changes.clone(), Self::with_changes)
    }

    /// Whether the newest item that was fetched shows that the server's database was reset.
    fn has_lost<T: Event>(&self, saved: Option<&T>) -> Result<bool> {
        let Some(saved) = saved else { return Ok(false) };
        // An empty list may be a faulty answer, so it doesn't prove a reset.
        if self.api.last::<T>("")?.is_none() {
            return Ok(false);
        }
        if self.api.by_id::<T>(vec![saved.id()])?.iter().any(|item| item.is_same(saved)) {
            return Ok(false);
        }
        // After a reset, ids start again. If all are higher, the older items were only pruned.
        let oldest = if T::IS_PRUNED { self.api.first::<T>("")? } else { None };
        let Some(skipped) =
            oldest.and_then(|oldest| oldest.id().checked_sub(saved.id())?.checked_sub(1))
        else {
            return Ok(true);
        };
        if skipped > 0 && self.until.is_none() {
            ui::warn(&format!(
                "{}: the server pruned up to {skipped} of its {} before they were fetched; fetch more often to get them all",
                self.api.server,
                T::PLURAL
            ));
        }
        Ok(false)
    }

    /// Asks again for the builds that were running, or that were saved in part.
    fn fetch_open_builds(&mut self) -> Result<()> {
        let ids = Vec::from_iter(self.saved.running.union(&self.saved.incomplete).copied());
        for ids in ids.chunks(Build::PAGE as usize) {
            let mut builds = self.api.by_id::<Build>(ids.to_vec())?;
            let gone = ids
                .iter()
                .copied()
                .filter(|id| builds.binary_search_by_key(id, Build::id).is_err())
                .collect();
            builds.retain(|build| build.complete_at.is_some());
            let page = self.with_builds(Page { gone, ..self.page(None) }, builds)?;
            let Some(first) =
                page.builds.iter().map(Build::id).chain(page.gone.iter().copied()).min()
            else {
                continue;
            };
            self.saved.save(&format!("finished-{first:010}"), &page)?;
            self.fetched.builds += page
                .builds
                .iter()
                .filter(|build| self.saved.running.remove(&build.buildid))
                .count();
            self.saved.running.retain(|id| !page.gone.contains(id));
            if !page.gone.is_empty() {
                ui::note(&format!(
                    "the server no longer has {} that it had started",
                    counted(page.gone.len(), "build")
                ));
            }
        }
        Ok(())
    }

    fn fetch_new<T: Event>(
        &mut self,
        saved: Ids,
        fill: fn(&mut Self, Page, Vec<T>) -> Result<Page>,
    ) -> Result<()> {
        // Searching by time is slow for the server, so it is only done if the saved files give no
        // start.
        let start = match saved.start {
            None => self
                .api
                .first::<T>(&format!("{}__ge={}&", T::TIME, self.since - T::LEAD))?
                .map(|item| item.id()),
            known => known,
        };
        let (api, until) = (self.api, self.until);
        let Some(start) = start else { return Ok(()) };
        api.each_page(start, &saved, |first, mut items: Vec<T>| {
            // A single item can have a wrong date, so paging stops only at a page with nothing
            // before the end.
            let is_wanted =
                |item: &T| item.seconds().zip(until).is_none_or(|(time, until)| time < until);
            let Some(last) = items.iter().rposition(is_wanted) else { return Ok(None) };
            items.truncate(last + 1);
            let last = items[last].id();
            let page = fill(self, self.page(Some((first, last))), items)?;
            self.saved.save(&format!("{}-{first:010}", T::PLURAL), &page)?;
            self.saved.running.extend(&page.running);
            self.fetched.builds += page.builds.len();
            self.fetched.changes += page.changes.len();
            let Fetched { builds, changes, .. } = self.fetched;
            self.progress.set_message(format!(
                "{} and {} so far",
                counted(builds, "build"),
                counted(changes, "change")
            ));
            Ok(Some(last))
        })
    }

    fn page(&self, ids: Option<(u32, u32)>) -> Page {
        let server = self.api.server.to_owned();
        Page {
            buildsift_history: history::VERSION,
            server,
            since: self.since,
            ids,
            ..Page::default()
        }
    }

    fn with_changes(&mut self, page: Page, mut changes: Vec<Change>) -> Result<Page> {
        for change in &mut changes {
            for text in [&mut change.author, &mut change.comments, &mut change.repository]
                .into_iter()
                .flatten()
            {
                *text = without_addresses(text);
            }
        }
        Ok(Page { changes, ..page })
    }

    fn with_builds(&mut self, mut page: Page, builds: Vec<Build>) -> Result<Page> {
        if builds.iter().any(|build| !self.builders.contains_key(&build.builderid)) {
            self.builders = names::<false>(self.api)?;
        }
        if builds.iter().flat_map(|build| &build.workerid).any(|id| !self.workers.contains_key(id))
        {
            self.workers = names::<true>(self.api)?;
        }
        for build in builds {
            if build.complete_at.is_none() {
                page.running.push(build.buildid);
                continue;
            }
            let name = self.builders.get(&build.builderid);
            let name = name.with_context(|| {
                format!(
                    "{}: the server has no name for builder {}",
                    self.api.server, build.builderid
                )
            })?;
            page.builders.insert(build.builderid, name.clone());
            page.workers
                .extend(build.workerid.and_then(|id| Some((id, self.workers.get(&id)?.clone()))));
            page.builds.push(build);
        }
        self.add_properties(&mut page)?;
        Ok(page)
    }

    fn add_properties(&mut self, page: &mut Page) -> Result<()> {
        let mut rebuilds = None;
        // An answer can reveal a forced build. The build after it is then needed too, so this
        // repeats.
        loop {
            let mut latest = self.saved.latest.clone();
            let mut wanted = BTreeSet::from_iter(around_failures(page, &mut latest));
            // When a running build is fetched again, its predecessor is not on the page, so all are
            // wanted.
            wanted.extend(page.builds.iter().map(Build::id).filter(|_| page.ids.is_none()));
            wanted.retain(|id| !page.schedulers.contains_key(id));
            if wanted.is_empty() {
                self.saved.latest = latest;
                return Ok(());
            }
            let found = self.api.by_id::<Properties>(wanted.iter().copied().collect())?;
            ensure!(
                found.len() == wanted.len(),
                "{}: the server sent no revision for a build that it has",
                self.api.server
            );
            if rebuilds.is_none() && found.iter().any(|build| build.buildrequestid.is_some()) {
                rebuilds = Some(self.rebuild_requests(&page.builds)?);
            }
            for build in found {
                let request = build.buildrequestid.zip(rebuilds.as_ref());
                if request.is_some_and(|(id, rebuilds)| rebuilds.contains(&id)) {
                    page.rebuilds.push(build.buildid);
                }
                page.revisions
                    .extend(build.get("revision").map(|revision| (build.buildid, revision)));
                page.schedulers.insert(build.buildid, build.get("scheduler").unwrap_or_default());
            }
        }
    }

    fn rebuild_requests(&self, builds: &[Build]) -> Result<BTreeSet<u64>> {
        Ok(rebuilds::requests(self.api, builds)?.unwrap_or_else(|| {
            ui::warn(&format!(
                "{}: the server doesn't list its buildsets, so a Rebuild counts as an ordinary build",
                self.api.server
            ));
            BTreeSet::new()
        }))
    }
}

fn names<const OF_WORKER: bool>(api: &Api<'_>) -> Result<BTreeMap<u32, String>> {
    let mut names = BTreeMap::new();
    let Some(first) = api.first::<Name<OF_WORKER>>("")? else { return Ok(names) };
    api.each_page(first.id, &Ids::default(), |_, page: Vec<Name<OF_WORKER>>| {
        names.extend(page.iter().map(|item| (item.id, without_addresses(&item.name))));
        Ok(page.last().map(Item::id))
    })?;
    Ok(names)
}
