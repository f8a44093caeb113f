//! Keeps a folder in step with a pipermail list.

mod client;
mod index;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Result, anyhow, ensure};
use chrono::TimeDelta;
use indicatif::{MultiProgress, ProgressBar};
use serde::{Deserialize, Serialize};
use ureq::Body;
use ureq::http::Response;

pub use client::Client;
use client::{Fault, Validators};
use index::Volume;

use crate::input::discover::{WORK_PREFIX, cause, name_of};
use crate::input::fingerprint::Fingerprint;
use crate::mail::Time;
use crate::mail::sniff::Container;
use crate::ui;

const CONNECTIONS: usize = 2;
const INDEX_LIMIT: u64 = 32 << 20;
/// The `.gz` is rewritten nightly, so it lags this long after its volume ends.
const GZIP_LAG: TimeDelta = TimeDelta::days(2);

pub struct List<'a> {
    client: &'a Client,
    url: String,
    folder: &'a Path,
    volumes: Vec<Volume>,
    /// What is known of each file that was downloaded, by name.
    state: Mutex<BTreeMap<String, Held>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Held {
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
        let read = |response: Response<Body>| {
            let mut page = Vec::new();
            let mut body = response.into_body().into_reader().take(INDEX_LIMIT);
            body.read_to_end(&mut page).map(|_| page).map_err(|error| Fault::Passing(cause(&error)))
        };
        let page = client
            .get(&url, &Validators::default(), read)
            .map_err(|fault| anyhow!("{url}: {fault}"))?;
        let volumes = index::volumes(&crate::text::decode(&page.unwrap_or_default()));
        ensure!(!volumes.is_empty(), "{url}: this is no pipermail index, or it lists no volume");
        // Without its state, a folder is merely downloaded again.
        let state = fs::read(folder.join(state_name()))
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        Ok(List { client, url, folder, volumes, state: Mutex::new(state.unwrap_or_default()) })
    }

    pub fn fetch(&self, since: Time, until: Option<Time>) -> Result<Fetched> {
        let overlaps =
            |volume: &&Volume| volume.end > since && until.is_none_or(|until| volume.start < until);
        let wanted: Vec<&Volume> = self.volumes.iter().filter(overlaps).collect();
        if !wanted.is_empty() {
            fs::create_dir_all(self.folder).map_err(|error| {
                anyhow!("{}: can't write there: {}", name_of(self.folder), cause(&error))
            })?;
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
        let is_current = self.volumes.last() == Some(volume)
            || volume.end + GZIP_LAG > Time::from(SystemTime::now());
        // A dataset names its archives, so a volume that began as .txt stays one.
        let prefers_plain = is_current || !volume.has_gzip || self.folder.join(&plain).exists();
        let [first, second] = if prefers_plain { [plain, gzip] } else { [gzip, plain] };
        let result = match self.download(&first, bar) {
            Err(Fault::NotFound) => self.download(&second, bar),
            result => result,
        };
        result.map_err(|fault| format!("{}{first}: {fault}", self.url))
    }

    fn download(&self, name: &str, bar: &ProgressBar) -> Result<bool, Fault> {
        let path = self.folder.join(name);
        let size = path.metadata().ok().map(|file| file.len());
        let held = self.state.lock().unwrap_or_else(PoisonError::into_inner).get(name).cloned();
        let validators = held
            .filter(|held| Some(held.bytes) == size)
            .map(|held| held.validators)
            .unwrap_or_default();
        let changed = self.client.get(&format!("{}{name}", self.url), &validators, |response| {
            let validators = Validators::of(&response);
            let mut file =
                ui::temporary_file(self.folder).map_err(|error| unwritable(&path, &error))?;
            bar.set_position(0);
            let bytes = receive(
                &mut bar.wrap_read(response.into_body().into_reader()),
                file.as_file_mut(),
                &path,
            )?;
            check_volume(file.path())?;
            let hash = |path: &Path| {
                File::open(path).and_then(Fingerprint::of).ok().map(|print| print.hash())
            };
            let changed = size != Some(bytes) || hash(&path) != hash(file.path());
            if changed {
                ui::persist(file, &path).map_err(|error| unwritable(&path, &error))?;
            }
            self.remember(name, Held { bytes, validators })?;
            Ok(changed)
        });
        changed.map(|changed| changed == Some(true))
    }

    /// Saved after each file, so that an interrupted run resumes.
    fn remember(&self, name: &str, held: Held) -> Result<(), Fault> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.insert(name.to_owned(), held);
        let save = || {
            ui::deliver(&serde_json::to_vec_pretty(&*state)?, Some(&self.folder.join(state_name())))
        };
        save().map_err(|error: anyhow::Error| Fault::Final(error.to_string()))
    }
}

fn state_name() -> String {
    format!("{WORK_PREFIX}fetch.json")
}

fn unwritable(path: &Path, error: &io::Error) -> Fault {
    Fault::Final(format!("can't write {}: {}", name_of(path), cause(error)))
}

/// Unlike `io::copy`, tells a lost connection from a full disk.
fn receive(body: &mut impl Read, file: &mut File, path: &Path) -> Result<u64, Fault> {
    let (mut buffer, mut total) = (vec![0; 1 << 16], 0);
    loop {
        match body
            .read(&mut buffer)
            .map_err(|error| Fault::Passing(format!("the download broke off: {}", cause(&error))))?
        {
            0 => return Ok(total),
            count => {
                file.write_all(&buffer[..count]).map_err(|error| unwritable(path, &error))?;
                total += count as u64;
            }
        }
    }
}

/// A 200 can still carry an error page, or a gzip stream that was cut.
fn check_volume(path: &Path) -> Result<(), Fault> {
    let cut = |error: io::Error| Fault::Passing(cause(&error));
    let mut opened = File::open(path).and_then(crate::input::open).map_err(cut)?;
    if !opened.is_plain {
        io::copy(&mut opened.text, &mut io::sink()).map_err(cut)?;
    }
    match opened.container {
        Container::Mbox => Ok(()),
        Container::Empty => Err(Fault::Passing("the server sent an empty file".to_owned())),
        _ => Err(Fault::Final("the server sent something that is not a mail archive".to_owned())),
    }
}
