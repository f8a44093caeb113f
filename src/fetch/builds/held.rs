//! What a folder holds of a server's history. The saved pages are the only state, so a file that is
//! deleted or damaged is simply fetched again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::bots::history::{self, Page};
use crate::files::{self, name_of, remove_abandoned};
use crate::{input, ui};

const ENDING: &str = ".json.gz";

pub struct Held {
    folder: PathBuf,
    pub builds: Ids,
    pub changes: Ids,
    /// Builds that were running, and have not been seen to finish.
    pub running: BTreeSet<i64>,
    /// For each builder, the number of its latest build and whether that failed or was forced.
    pub latest: BTreeMap<u32, (u32, bool)>,
}

/// The stretches of ids that were fetched.
#[derive(Default)]
pub struct Ids {
    /// The last id of each, by its first.
    stretches: BTreeMap<i64, i64>,
    /// An id from which paging reaches all that is wanted, where one is known without asking.
    pub start: Option<i64>,
}

impl Ids {
    /// The first id from `id` on that was not fetched, and the last before the next that was.
    pub fn next_gap(&self, mut id: i64) -> (i64, Option<i64>) {
        for (&first, &last) in &self.stretches {
            if first > id {
                return (id, Some(first - 1));
            }
            id = id.max(last.saturating_add(1));
        }
        (id, None)
    }

    /// `newest` is the time of the page's latest build or change.
    fn add(&mut self, page: &Page, newest: Option<i64>, since: i64) {
        let Some((first, last)) = page.ids else { return };
        self.stretches.insert(first, last);
        if page.since <= since && newest.is_some_and(|newest| newest >= since) {
            self.start = Some(self.start.map_or(first, |start| start.min(first)));
        }
    }
}

impl Held {
    /// `since` is the start of what is wanted now.
    pub fn read(folder: &Path, server: &str, since: i64) -> Result<Self> {
        remove_abandoned(folder);
        let mut held = Held {
            folder: folder.to_owned(),
            builds: Ids::default(),
            changes: Ids::default(),
            running: BTreeSet::new(),
            latest: BTreeMap::new(),
        };
        let paths =
            std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut finished_late = BTreeSet::new();
        for path in paths.filter(|path| name_of(path).ends_with(ENDING)) {
            let text = File::open(&path)
                .and_then(input::open)
                .and_then(|opened| io::read_to_string(opened.text));
            let Some(page) = text.ok().and_then(|text| history::parse(&text).ok()) else {
                ui::warn(&format!(
                    "{}: it is damaged, so what it held is fetched again; delete it if it stays",
                    name_of(&path)
                ));
                continue;
            };
            ensure!(
                address(&page.server) == address(server),
                "{}: it is the history of another server, {}",
                name_of(&path),
                page.server
            );
            if page.changes.is_empty() {
                // A stretch in which every build was running has no time, and is no place to start.
                held.builds.add(
                    &page,
                    page.builds.iter().map(|build| build.started.into()).max(),
                    since,
                );
            } else {
                held.changes.add(
                    &page,
                    page.changes.iter().filter_map(|change| change.when_timestamp).max(),
                    since,
                );
            }
            held.running.extend(&page.running);
            finished_late
                .extend(page.builds.iter().filter(|_| page.ids.is_none()).map(|build| build.id));
            held.note_latest(&page);
        }
        held.running.retain(|id| !finished_late.contains(id));
        Ok(held)
    }

    pub fn note_latest(&mut self, page: &Page) {
        for build in &page.builds {
            let latest = self.latest.entry(build.builder).or_default();
            *latest = (*latest).max((build.number, super::leaves_question(build, page)));
        }
    }

    /// Writes the page whole or not at all.
    pub fn save(&self, name: &str, page: &Page) -> Result<()> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(&serde_json::to_vec(page)?)?;
        gzip.write_all(b"\n")?;
        std::fs::create_dir_all(&self.folder)
            .with_context(|| format!("{}: can't write there", name_of(&self.folder)))?;
        files::write(&self.folder.join(format!("{name}{ENDING}")), &gzip.finish()?)
    }
}

/// A server is the same over http and https.
pub fn address(server: &str) -> &str {
    server.split_once("://").map_or(server, |(_, address)| address)
}
