//! Keeps a folder in step with a pipermail list, or with a Buildbot's history.

pub mod builds;
mod client;
mod index;
mod proxy;
mod volume;

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow};
use chrono::TimeDelta;
use indicatif::{MultiProgress, ProgressBar};
use serde::{Deserialize, Serialize};
use ureq::Body;
use ureq::http::Response;

pub use client::Client;
use client::{Fault, Validators, states_its_length};
use index::Volume;

use crate::files::{self, PartialFile, WORK_PREFIX, remove_abandoned, unwritable};
use crate::model::time::{self, Time};
use crate::text::regex;
use crate::ui;

const CONNECTIONS: usize = 2;
const INDEX_LIMIT: u64 = 32 << 20;
/// The `.gz` is rewritten nightly, so it lags this long after its volume ends.
const GZIP_LAG: TimeDelta = TimeDelta::days(2);
/// Volumes are cut at midnight in the server's zone, which is unknown and at most this far from UTC.
const ZONE_REACH: TimeDelta = TimeDelta::hours(14);

pub struct List<'a> {
    client: &'a Client,
    url: String,
    folder: &'a Path,
    volumes: Vec<Volume>,
    /// What is known of each file that was downloaded, by name.
    state: Mutex<BTreeMap<String, Download>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Download {
    bytes: u64,
    #[serde(flatten)]
    validators: Validators,
}

#[derive(Debug, Default)]
pub struct Fetched {
    pub downloaded: usize,
    pub unchanged: usize,
    /// Each names its URL or file, and the cause.
    pub failures: Vec<String>,
}

impl<'a> List<'a> {
    /// Reads the index at `url`, which ends with a slash.
    pub fn open(client: &'a Client, url: String, folder: &'a Path) -> Result<Self> {
        remove_abandoned(folder);
        let volumes = client.get(&url, &Validators::default(), read_index);
        let volumes = volumes.map_err(|fault| anyhow!("{url}: {fault}"))?.unwrap_or_default();
        // If the state is missing or damaged, the volumes are simply downloaded again.
        let state = fs::read(folder.join(state_name()))
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        Ok(List { client, url, folder, volumes, state: Mutex::new(state.unwrap_or_default()) })
    }

    pub fn fetch(&self, since: Time, until: Option<Time>) -> Result<Fetched> {
        let overlaps = |volume: &&Volume| {
            volume.end + ZONE_REACH > since
                && until.is_none_or(|until| volume.start - ZONE_REACH < until)
        };
        let wanted: Vec<&Volume> = self.volumes.iter().filter(overlaps).collect();
        if !wanted.is_empty() {
            fs::create_dir_all(self.folder).map_err(|error| unwritable(self.folder, &error))?;
        }
        let bars = MultiProgress::new();
        let queue = Mutex::new(wanted.iter().zip(1..));
        let fetched = Mutex::new(Fetched::default());
        let next = || queue.lock().ok()?.next();
        let work = || {
            while let Some((volume, number)) = next() {
                let bar = bars.add(ui::progress(None)).with_message(format!(
                    "{number}/{} {}",
                    wanted.len(),
                    volume.name
                ));
                let result = self.fetch_volume(volume, &bar);
                bar.finish_and_clear();
                let mut fetched = fetched.lock().unwrap_or_else(PoisonError::into_inner);
                match result {
                    Ok(true) => fetched.downloaded += 1,
                    Ok(false) => fetched.unchanged += 1,
                    Err(failure) => fetched.failures.push(failure),
                }
            }
        };
        std::thread::scope(|scope| (0..CONNECTIONS).for_each(|_| drop(scope.spawn(work))));
        let mut fetched = fetched.into_inner().unwrap_or_else(PoisonError::into_inner);
        fetched.failures.sort();
        Ok(fetched)
    }

    /// Returns whether the volume changed.
    fn fetch_volume(&self, volume: &Volume, bar: &ProgressBar) -> Result<bool, String> {
        let [plain, gzip] =
            [".txt", ".txt.gz"].map(|extension| format!("{}{extension}", volume.name));
        let is_current = self.volumes.last() == Some(volume) || volume.end + GZIP_LAG > time::now();
        let prefers_plain = is_current || !volume.has_gzip;
        let [first, second] = if prefers_plain { [&plain, &gzip] } else { [&gzip, &plain] };
        let result = match self.download(first, bar) {
            Err(Fault::NotFound) => self.download(second, bar),
            Ok(changed) if !prefers_plain => {
                self.retire(&plain, &gzip, bar).map(|more| changed || more)
            }
            result => result,
        };
        result.map_err(|fault| format!("{}{first}: {fault}", self.url))
    }

    /// Removes the plain copy from when a volume was current. If it has mail that the packed one
    /// lacks, it is brought up to date instead. Returns whether that changed it.
    fn retire(&self, plain: &str, gzip: &str, bar: &ProgressBar) -> Result<bool, Fault> {
        if volume::remove_if_held(&self.folder.join(plain), &self.folder.join(gzip))? {
            return Ok(false);
        }
        match self.download(plain, bar) {
            Err(Fault::NotFound) => Ok(false),
            result => result,
        }
    }

    fn download(&self, name: &str, bar: &ProgressBar) -> Result<bool, Fault> {
        let path = self.folder.join(name);
        let size = path.metadata().ok().map(|file| file.len());
        let download = self.state.lock().unwrap_or_else(PoisonError::into_inner).get(name).cloned();
        let validators = download
            .filter(|download| Some(download.bytes) == size)
            .map(|download| download.validators)
            .unwrap_or_default();
        let changed = self.client.get(&format!("{}{name}", self.url), &validators, |response| {
            let is_complete = states_its_length(&response);
            // Without a stated length, a cut between lines can't be seen. No validators are saved,
            // so the volume is downloaded again next time.
            let validators =
                if is_complete { Validators::of(&response) } else { Validators::default() };
            let mut file =
                PartialFile::create(&path).map_err(|error| Fault::unwritable(&path, &error))?;
            bar.set_position(0);
            let bytes =
                receive(&mut bar.wrap_read(response.into_body().into_reader()), &mut file, &path)?;
            let changed = volume::install(file, &path, is_complete)?;
            self.remember(name, Download { bytes, validators })?;
            Ok(changed)
        });
        changed.map(|changed| changed == Some(true))
    }

    /// Saved after each file, so that an interrupted run resumes.
    fn remember(&self, name: &str, download: Download) -> Result<(), Fault> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.insert(name.to_owned(), download);
        let save =
            || files::write(&self.folder.join(state_name()), &serde_json::to_vec_pretty(&*state)?);
        save().map_err(|error: anyhow::Error| Fault::Final(error.to_string()))
    }
}

fn read_index(response: Response<Body>) -> Result<Vec<Volume>, Fault> {
    let is_complete = states_its_length(&response);
    let mut bytes = Vec::new();
    response
        .into_body()
        .into_reader()
        .take(INDEX_LIMIT)
        .read_to_end(&mut bytes)
        .map_err(Fault::broken_off)?;
    let page = crate::text::decode(&bytes);
    let volumes = index::volumes(&page);
    if volumes.is_empty()
        && let Some(fault) = Fault::of_bot_check(bytes.as_slice())
    {
        return Err(fault);
    }
    // A proxy can give a correct length for a page that reached it cut short, so the end tag is
    // checked too.
    let must_close = !is_complete || regex!("(?i)<html").is_match(&page);
    if must_close && !regex!("(?i)</(?:table|body|html)>").is_match(&page) {
        return Err(Fault::Passing("the index is cut short".to_owned()));
    }
    if volumes.is_empty() {
        return Err(Fault::Final(
            "this page is not a pipermail index, or it lists no volumes".to_owned(),
        ));
    }
    Ok(volumes)
}

fn state_name() -> String {
    format!("{WORK_PREFIX}fetch.json")
}

/// Unlike `io::copy`, tells a lost connection from a full disk.
fn receive(body: &mut impl Read, file: &mut PartialFile, path: &Path) -> Result<u64, Fault> {
    let (mut buffer, mut total) = (vec![0; 1 << 16], 0);
    loop {
        match body.read(&mut buffer).map_err(Fault::broken_off)? {
            0 => return Ok(total),
            count => {
                file.write_all(&buffer[..count])
                    .map_err(|error| Fault::unwritable(path, &error))?;
                total += count as u64;
            }
        }
    }
}
