//! The saved logs. Each is a gzip member of its own at the end of a file, so adding one rewrites
//! nothing, and damage to one spares the others.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use flate2::bufread::GzDecoder;

use crate::bots::history::Page;
use crate::bots::history::StepLog;
use crate::fetch::builds::saved::{self, ENDING};
use crate::files::{self, cause, name_of, unwritable};
use crate::text::counted;
use crate::ui;

/// One file holds the logs of this many build ids.
const BUILDS_A_FILE: u32 = 2000;
const GZIP_START: &[u8] = b"\x1f\x8b\x08";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Held {
    Deleted,
    Log,
}

pub struct Store {
    folder: PathBuf,
    /// By build id. A build that is not here still has to be asked for.
    pub held: HashMap<u32, Held>,
}

impl Store {
    /// Repairs any file that is damaged.
    pub fn open(history_folder: &Path) -> Result<Self> {
        let mut store = Store { folder: history_folder.join("logs"), held: HashMap::new() };
        for path in saved::files_in(&store.folder) {
            let mut logs = Vec::new();
            let is_whole = saved::each_page(&path, |page| logs.extend(what_it_holds(&page)))?;
            if !is_whole || !is_gzip(&path) {
                logs = repair(&path, is_whole)?;
            }
            for (build, held) in logs {
                let known = store.held.entry(build).or_insert(held);
                *known = held.max(*known);
            }
        }
        Ok(store)
    }

    pub fn add(&self, build: u32, page: &Page) -> Result<()> {
        let path = self.folder.join(format!("logs-{:010}{ENDING}", build - build % BUILDS_A_FILE));
        let member = saved::packed(page)?;
        let append = || {
            fs::create_dir_all(&self.folder)?;
            let mut file = File::options().create(true).append(true).open(&path)?;
            let length = file.metadata()?.len();
            // A full disk must not leave half a log behind.
            file.write_all(&member).and_then(|()| file.sync_data()).inspect_err(|_| {
                file.set_len(length).ok();
            })
        };
        append().map_err(|error| unwritable(&path, &error))
    }
}

/// `None` for a page that settles nothing. Before excerpts had versions, a 404 was saved as a
/// deleted log or as a heading alone.
fn what_it_holds(page: &Page) -> Option<(u32, Held)> {
    let StepLog { build, text, version, .. } = page.log.as_ref()?;
    let has_lines = text.as_ref().is_some_and(|text| text.lines().nth(1).is_some());
    let held = if text.is_some() { Held::Log } else { Held::Deleted };
    (has_lines || *version > 0).then_some((build.buildid, held))
}

fn is_gzip(path: &Path) -> bool {
    let mut start = [0; GZIP_START.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == GZIP_START
}

fn is_cut(member: &[u8]) -> bool {
    let end = io::copy(&mut GzDecoder::new(member), &mut io::sink());
    end.is_err_and(|error| error.kind() == io::ErrorKind::UnexpectedEof)
}

/// Rewrites a file with every page that can still be read, wherever in the file it is.
fn repair(path: &Path, is_whole: bool) -> Result<Vec<(u32, Held)>> {
    let bytes = fs::read(path).map_err(|error| anyhow!("{}: {}", name_of(path), cause(&error)))?;
    let mut pages = Vec::new();
    for start in memchr::memmem::find_iter(&bytes, GZIP_START) {
        let mut member = Vec::new();
        let text = BufReader::new(GzDecoder::new(&bytes[start..]));
        let is_sound = saved::each_page_of(text, path, |page| member.push(page))?;
        // A lone page that fails its member's checksum may be garbled. Several pages in one member
        // were saved by an earlier release, and those that can be read lie before the damage.
        if is_sound || member.len() > 1 || is_cut(&bytes[start..]) {
            pages.append(&mut member);
        }
    }
    if pages.is_empty() && !bytes.starts_with(GZIP_START) {
        // It was unpacked, or packed in another way.
        saved::each_page(path, |page| pages.push(page))?;
    }
    let members: Vec<Vec<u8>> = pages.iter().map(saved::packed).collect::<Result<_>>()?;
    if members.is_empty() {
        fs::remove_file(path).map_err(|error| anyhow!("{}: {}", name_of(path), cause(&error)))?;
    } else {
        files::write(path, &members.concat())?;
    }
    if !is_whole {
        ui::warn(&format!(
            "{}: it was damaged; {} could be kept, and the others are asked for again",
            name_of(path),
            counted(pages.len(), "log")
        ));
    }
    Ok(pages.iter().filter_map(what_it_holds).collect())
}
