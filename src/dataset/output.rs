//! The folder that `mine` writes to: who may write it, and when what it holds may be replaced.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use super::manifest::{ListedInput, NewerFormat};
use super::{Dataset, MANIFEST, Manifest, is_dataset, own_files, swap};
use crate::bots::entries::Entries;
use crate::facts::Facts;
use crate::files::{Lock, WORK_PREFIX, cause, copy_permissions, is_write_protected};
use crate::input::copies;
use crate::text::counted;

/// An output folder that this run has locked.
pub struct Output {
    /// Absolute, and free of links.
    pub folder: PathBuf,
    /// The manifest of the dataset that is there.
    pub earlier: Option<Manifest>,
    /// The files there that buildsift wrote.
    owned: Vec<String>,
    _lock: Lock,
}

impl Output {
    /// Waits for any other run on `path`, calling `on_wait` first, and refuses what is no dataset.
    pub fn claim(path: &Path, replace: bool, on_wait: impl Fn()) -> Result<Self> {
        let unwritable = |error: io::Error| anyhow!("can't write there: {}", cause(&error));
        let folder = real_path(path).map_err(unwritable)?;
        let lock = Lock::take(work_path(&folder, "lock"), on_wait).map_err(unwritable)?;
        let mut output = Output { folder, earlier: None, owned: Vec::new(), _lock: lock };
        swap::recover(&output.folder, &output.work_path("new"), &output.work_path("old"))
            .map_err(unwritable)?;

        if is_dataset(&output.folder) {
            match Manifest::read(&output.folder) {
                Ok(manifest) => output.earlier = Some(manifest),
                Err(error) if error.is::<NewerFormat>() => return Err(error),
                Err(error) if !replace => bail!("{error:#}; --replace overwrites it"),
                Err(_) => {}
            }
            let is_listed = |file: &String| {
                output.earlier.as_ref().is_none_or(|earlier| earlier.files.contains_key(file))
            };
            output.owned = own_files().filter(|file| file == MANIFEST || is_listed(file)).collect();
        } else if output.folder.is_dir() {
            if fs::read_dir(&output.folder).map_err(unwritable)?.next().is_some() {
                bail!(
                    "the folder is not empty and is not a dataset, so it is left alone; choose another with -o"
                );
            }
        } else if output.folder.symlink_metadata().is_ok() {
            bail!("this is a file, and a dataset is a folder");
        }
        let own_paths = output.owned.iter().map(String::as_str).chain(["", "facts"]);
        if own_paths.map(|name| output.folder.join(name)).any(|path| is_write_protected(&path)) {
            bail!("it is write-protected, so it is left alone");
        }
        Ok(output)
    }

    /// Whether a path names this folder, which need not exist yet.
    pub fn is_at(&self, path: &Path) -> bool {
        let Ok(path) = std::path::absolute(path) else { return false };
        let parent = path.parent().and_then(|parent| parent.canonicalize().ok());
        parent.zip(path.file_name()).is_some_and(|(parent, name)| parent.join(name) == self.folder)
    }

    /// Refuses if the earlier dataset holds mail that is neither in `facts` nor still in its archive.
    pub fn check_nothing_is_lost(&self, facts: &Facts) -> Result<()> {
        let Some(earlier) = &self.earlier else { return Ok(()) };
        let is_here = |input: &ListedInput| facts.inputs.contains_key(&input.hash);
        if earlier.unlisted_inputs == 0 && earlier.inputs.iter().all(is_here) {
            return Ok(());
        }
        let entries = Entries::new(&earlier.user_rules)?;
        let earlier = Dataset::open(&self.folder).and_then(|dataset| dataset.facts());
        let earlier = earlier.map_err(|error| anyhow!("{error:#}; --replace overwrites it"))?;
        let lost = copies::lost(&earlier, facts, &entries);
        match lost.iter().map(|input| &input.origin.path).min() {
            None => Ok(()),
            Some(first) => bail!(
                "the dataset there holds mail from {} now gone or changed, such as {}; give it as an input to keep that mail, or pass --replace to lose it",
                counted(lost.len(), "archive"),
                first
            ),
        }
    }

    /// Has `write` add files to a new folder, which is out of sight until it is published.
    pub fn stage<T>(&self, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let staging = self.work_path("new");
        let stage = || {
            if !staging.exists() {
                fs::create_dir(&staging)?;
                copy_permissions(&self.folder, &staging)?;
            }
            write(&staging)
        };
        stage().map_err(|error| match error.downcast_ref::<io::Error>() {
            Some(error) => anyhow!("can't write the dataset: {}", cause(error)),
            None => error.context("can't write the dataset"),
        })
    }

    /// Puts the new folder in place in one step.
    pub fn publish(self) -> Result<()> {
        self.stage(|staging| {
            self.keep_permissions(staging)?;
            Ok(swap::install(staging, &self.folder, &self.work_path("old"), &self.owned)?)
        })
    }

    /// A file that the earlier dataset lacked gets the permissions of its manifest.
    fn keep_permissions(&self, staging: &Path) -> io::Result<()> {
        for file in own_files().filter(|file| staging.join(file).exists()) {
            let model = if self.owned.contains(&file) { file.as_str() } else { MANIFEST };
            copy_permissions(&self.folder.join(model), &staging.join(&file))?;
        }
        copy_permissions(&self.folder.join("facts"), &staging.join("facts"))
    }

    fn work_path(&self, purpose: &str) -> PathBuf {
        work_path(&self.folder, purpose)
    }
}

impl Drop for Output {
    /// What can't be cleared now is cleared by the next run.
    fn drop(&mut self) {
        swap::recover(&self.folder, &self.work_path("new"), &self.work_path("old")).ok();
    }
}

/// Creates the folders above `path`, and resolves links in it.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::Error::other("a dataset needs a folder of its own"));
    };
    if !parent.exists() {
        fs::create_dir_all(parent)?;
    }
    Ok(parent.canonicalize()?.join(name))
}

/// A working path beside the folder, since a rename can't cross file systems. A hash keeps its name
/// short.
fn work_path(folder: &Path, purpose: &str) -> PathBuf {
    let name = super::content_hash(folder.file_name().unwrap_or_default().as_encoded_bytes());
    folder.with_file_name(format!("{WORK_PREFIX}{name}.{purpose}"))
}
