//! Turns the INPUT arguments into archives and datasets.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::facts::{Input, Origin};
use crate::files::{WORK_PREFIX, cause, locate, name_of};

#[derive(Debug, Default)]
pub struct Discovered {
    pub archives: Vec<Archive>,
    /// Each as it was named, by its real path.
    pub datasets: BTreeMap<PathBuf, PathBuf>,
    /// Each with the cause.
    pub unreadable: Vec<(PathBuf, String)>,
    /// Sockets, devices and broken links in folders.
    pub skipped: Vec<PathBuf>,
}

#[derive(Debug)]
pub struct Archive {
    pub path: PathBuf,
    /// Found in a folder, where a file that isn't mail is no fault.
    pub in_folder: bool,
    /// Unknown for a pipe.
    pub size: Option<u64>,
    /// Its bytes, if they are in memory and `path` only names them.
    pub content: Option<Vec<u8>>,
    /// How it was named at first, if a dataset has it read again.
    pub origin: Option<Origin>,
}

impl Archive {
    /// What was made of standard input.
    pub fn pasted(content: Vec<u8>) -> Self {
        Archive {
            path: "-".into(),
            in_folder: false,
            size: None,
            content: Some(content),
            origin: None,
        }
    }

    /// The file of a stored input.
    pub fn again(path: &Path, input: &Input) -> Self {
        let (size, origin) = (Some(input.bytes), Some(input.origin.clone()));
        Archive { path: path.to_owned(), in_folder: true, size, content: None, origin }
    }

    pub fn is_stdin(&self) -> bool {
        self.path.as_os_str() == "-"
    }
}

/// `output` is skipped where a folder holds it.
pub fn discover(
    inputs: &[PathBuf],
    output: Option<&Path>,
    is_dataset: fn(&Path) -> bool,
) -> Discovered {
    let output = output.and_then(|output| output.canonicalize().ok());
    let mut found = Discovered::default();
    for input in inputs.iter().collect::<BTreeSet<_>>() {
        if input.as_os_str() == "-" {
            found.add_archive(input, false, None);
            continue;
        }
        match fs::metadata(input) {
            Ok(metadata) if metadata.is_dir() => found.walk(input, output.as_deref(), is_dataset),
            Ok(metadata) => {
                found.add_archive(input, false, metadata.is_file().then_some(metadata.len()))
            }
            Err(error) => found.unreadable.push((input.clone(), cause(&error))),
        }
    }
    found.archives.sort_by_cached_key(|archive| (name_of(&archive.path), archive.in_folder));
    found.archives.dedup_by(|later, earlier| later.path == earlier.path);
    found
}

impl Discovered {
    fn add_archive(&mut self, path: &Path, in_folder: bool, size: Option<u64>) {
        self.archives.push(Archive {
            path: path.to_owned(),
            in_folder,
            size,
            content: None,
            origin: None,
        });
    }

    fn walk(&mut self, folder: &Path, output: Option<&Path>, is_dataset: fn(&Path) -> bool) {
        let mut visited = BTreeSet::new();
        let mut entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.add_walk_error(folder, &error);
                    continue;
                }
            };
            let path = entry.path();
            let is_ours = entry.depth() > 0
                && entry.file_name().as_encoded_bytes().starts_with(WORK_PREFIX.as_bytes());
            if entry.file_type().is_dir() {
                let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
                let is_output = entry.depth() > 0 && output == Some(&real);
                if is_ours || is_output || !visited.insert(real.clone()) {
                    entries.skip_current_dir();
                } else if is_dataset(path) {
                    self.datasets.entry(real).or_insert_with(|| path.to_owned());
                    entries.skip_current_dir();
                }
            } else if !entry.file_type().is_file() {
                self.skipped.push(path.to_owned());
            } else if !is_ours {
                self.add_archive(path, true, entry.metadata().ok().map(|metadata| metadata.len()));
            }
        }
    }

    fn add_walk_error(&mut self, folder: &Path, error: &walkdir::Error) {
        let path = error.path().unwrap_or(folder);
        match error.io_error() {
            // A link back to a folder that is being read.
            None => {}
            Some(_) if path.is_symlink() && !path.exists() => self.skipped.push(path.to_owned()),
            Some(error) => self.unreadable.push((path.to_owned(), cause(error))),
        }
    }
}

/// A path as it was named, and where that is.
pub fn origin_of(path: &Path) -> Origin {
    let location = match std::path::absolute(path) {
        Ok(absolute) if path.as_os_str() != "-" => Some(locate(Path::new(""), &absolute)),
        _ => None,
    };
    Origin { path: name_of(path), location }
}
