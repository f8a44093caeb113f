//! What a folder holds of a server's history. The saved pages are the only state, so a file that is
//! deleted or damaged is simply fetched again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use rangemap::RangeInclusiveSet;

use super::items::{Event, Item};
use crate::bots::history::{self, Change, Page, stand_in_name};
use crate::files::{self, cause, name_of, remove_abandoned};
use crate::model::Build;
use crate::text::decode;
use crate::{input, ui};

pub const ENDING: &str = ".json.gz";
/// After a database reset, history is saved in a folder with this name and a number.
const AFTER_RESET: &str = "after-reset-";

#[derive(Default)]
pub struct SavedHistory {
    /// The folder for the history since the last reset. Ids are unique only within it.
    pub folder: PathBuf,
    pub builds: Ids,
    pub changes: Ids,
    pub newest_build: Option<Build>,
    pub newest_change: Option<Change>,
    /// Builds that were running, and have not been seen to finish.
    pub running: BTreeSet<u32>,
    /// Builds that an earlier release saved without their revision or their builder's name.
    pub incomplete: BTreeSet<u32>,
    pub latest: Latest,
}

/// For each builder, the number of its latest build, and whether that failed or was forced.
pub type Latest = BTreeMap<u32, (u32, bool)>;

/// The stretches of ids that were fetched.
#[derive(Default, Clone)]
pub struct Ids {
    stretches: RangeInclusiveSet<u32>,
    /// The id at which paging can start, if the saved files show one.
    pub start: Option<u32>,
}

impl Ids {
    /// The first and last id of the first stretch from `id` to `newest` that was not fetched.
    pub fn next_gap(&self, id: u32, newest: u32) -> Option<(u32, u32)> {
        let wanted = Some(id..=newest).filter(|wanted| !wanted.is_empty())?;
        self.stretches.gaps(&wanted).next().map(|gap| gap.into_inner())
    }

    fn add<T: Event>(&mut self, page: &Page, items: &[T], since: i64) {
        let Some((first, last)) = page.ids.filter(|(first, last)| first <= last) else { return };
        self.stretches.insert(first..=last);
        // A page whose builds were all still running has no times, so it can't give the start.
        if page.since <= since && items.iter().any(|item| item.seconds() >= Some(since)) {
            self.start = Some(self.start.map_or(first, |start| start.min(first)));
        }
    }
}

/// How often the server's database is known to have been reset.
fn resets(server_folder: &Path) -> u32 {
    let entries = std::fs::read_dir(server_folder).into_iter().flatten().flatten();
    let number = |entry: std::fs::DirEntry| {
        entry.file_name().to_str()?.strip_prefix(AFTER_RESET)?.parse().ok()
    };
    entries.filter_map(number).max().unwrap_or(0)
}

/// The builds of a page whose revision and scheduler are needed. These are the failed builds, and
/// those that follow one, up to the first that wasn't forced.
pub fn around_failures(page: &Page, latest: &mut Latest) -> Vec<u32> {
    let mut wanted = Vec::new();
    for build in &page.builds {
        let has_failed = build.is_red() == Some(true);
        let own = (build.number, has_failed || page.is_forced(build.buildid) == Some(true));
        let before = latest.entry(build.builderid).or_default();
        if has_failed || *before == (build.number.wrapping_sub(1), true) {
            wanted.push(build.buildid);
        }
        *before = own.max(*before);
    }
    wanted
}

impl SavedHistory {
    /// Starts an empty folder for the history after a reset. The earlier history stays where it is.
    pub fn after_reset(server_folder: &Path) -> Result<Self> {
        let folder =
            server_folder.join(format!("{AFTER_RESET}{}", resets(server_folder).saturating_add(1)));
        std::fs::create_dir(&folder)
            .with_context(|| format!("{}: can't write there", name_of(&folder)))?;
        Ok(SavedHistory { folder, ..SavedHistory::default() })
    }

    /// `since` is the start of what is wanted now.
    pub fn read(server_folder: &Path, server: &str, since: i64) -> Result<Self> {
        let folder = match resets(server_folder) {
            0 => server_folder.to_owned(),
            resets => server_folder.join(format!("{AFTER_RESET}{resets}")),
        };
        let paths = files_in(&folder);
        let mut saved = SavedHistory { folder, ..SavedHistory::default() };
        let (mut settled, mut gone) = (BTreeSet::new(), BTreeSet::new());
        for path in &paths {
            let Some(page) = only_page(path)? else {
                ui::warn(&format!(
                    "{}: it is damaged, so its contents are fetched again; delete it if this warning returns",
                    name_of(path)
                ));
                continue;
            };
            ensure!(
                address(&page.server) == address(server),
                "{}: it is the history of another server, {}",
                name_of(path),
                page.server
            );
            if page.ids.is_none() {
                settled.extend(page.builds.iter().map(Build::id));
            }
            gone.extend(page.gone.iter().copied());
            saved.add(&page, since);
        }
        for open in [&mut saved.running, &mut saved.incomplete] {
            open.retain(|id| !settled.contains(id) && !gone.contains(id));
        }
        // If the newest builds have vanished, the server may give their ids to others.
        let newest = saved.newest_build.map_or(0, |build| build.buildid);
        while let Some(last) = saved.builds.stretches.last().map(|stretch| *stretch.end())
            && last > newest
            && gone.contains(&last)
        {
            saved.builds.stretches.remove(last..=last);
        }
        Ok(saved)
    }

    fn add(&mut self, page: &Page, since: i64) {
        if page.changes.is_empty() {
            self.builds.add(page, &page.builds, since);
        } else {
            self.changes.add(page, &page.changes, since);
        }
        self.newest_build =
            page.builds.iter().copied().chain(self.newest_build).max_by_key(Build::id);
        self.newest_change = page
            .changes
            .iter()
            .chain(&self.newest_change)
            .max_by_key(|change| change.id())
            .cloned();
        self.running.extend(&page.running);
        let was_answered =
            |id: &u32| page.revisions.contains_key(id) || page.schedulers.contains_key(id);
        self.incomplete.extend(
            around_failures(page, &mut self.latest).into_iter().filter(|id| !was_answered(id)),
        );
        for (id, _) in page.builders.iter().filter(|(id, name)| **name == stand_in_name(**id)) {
            self.incomplete
                .extend(page.builds.iter().find(|build| build.builderid == *id).map(Build::id));
        }
    }

    /// Writes the page whole or not at all.
    pub fn save(&self, name: &str, page: &Page) -> Result<()> {
        files::write(&self.folder.join(format!("{name}{ENDING}")), &packed(page)?)
    }
}

/// The saved files directly in a folder, in order.
pub fn files_in(folder: &Path) -> BTreeSet<PathBuf> {
    remove_abandoned(folder);
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| name_of(path).ends_with(ENDING)).collect()
}

/// The page of a file of builds or changes. `None` if the file is damaged.
pub fn only_page(path: &Path) -> Result<Option<Page>> {
    let mut last = None;
    let is_whole = each_page(path, |page| last = Some(page))?;
    Ok(last.filter(|_| is_whole))
}

/// Gives `take` each page of a file that can be read. Returns whether that is all of the file.
pub fn each_page(path: &Path, take: impl FnMut(Page)) -> Result<bool> {
    let file = File::open(path).map_err(|error| anyhow!("{}: {}", name_of(path), cause(&error)))?;
    match input::open(file) {
        Ok(opened) => each_page_of(BufReader::new(opened.text), path, take),
        Err(_) => Ok(false),
    }
}

/// As [`each_page`], for the unpacked text. A newer release's page is an error, since taking it for
/// damage would lose it.
pub fn each_page_of(
    mut text: impl BufRead,
    path: &Path,
    mut take: impl FnMut(Page),
) -> Result<bool> {
    let mut is_whole = true;
    loop {
        let mut line = Vec::new();
        let read = history::read_line(&mut text, &mut line);
        if !line.trim_ascii().is_empty() {
            match history::parse(&decode(&line)) {
                Ok(page) => take(page),
                Err(reason) if reason == history::NEWER => bail!("{}: {reason}", name_of(path)),
                Err(_) => is_whole = false,
            }
        }
        if read.is_err() || line.is_empty() {
            return Ok(is_whole && read.is_ok());
        }
    }
}

/// A page as one gzip member.
pub fn packed(page: &Page) -> Result<Vec<u8>> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&serde_json::to_vec(page)?)?;
    gzip.write_all(b"\n")?;
    Ok(gzip.finish()?)
}

/// A server is the same over http and https.
pub fn address(server: &str) -> &str {
    server.split_once("://").map_or(server, |(_, address)| address)
}
