//! Turns the INPUT arguments into archives and datasets.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::dataset;

/// Starts the name of every file and folder that buildsift works in, and that is no input.
pub const WORK_PREFIX: &str = ".buildsift-";

#[derive(Debug, Default)]
pub struct Discovered {
    pub archives: Vec<Archive>,
    /// Each as it was named, by its real path.
    pub datasets: BTreeMap<PathBuf, PathBuf>,
    /// Each with the cause.
    pub unreadable: Vec<(String, String)>,
    /// Sockets, devices and broken links in folders.
    pub skipped: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Archive {
    pub name: String,
    pub path: PathBuf,
    /// Found in a folder, where a file that isn't mail is no fault.
    pub in_folder: bool,
    /// Unknown for a pipe.
    pub size: Option<u64>,
}

impl Archive {
    pub fn is_stdin(&self) -> bool {
        self.path.as_os_str() == "-"
    }
}

/// `output` is skipped where a folder holds it.
pub fn discover(inputs: &[PathBuf], output: Option<&Path>) -> Discovered {
    let output = output.and_then(|output| output.canonicalize().ok());
    let mut found = Discovered::default();
    for input in inputs.iter().collect::<BTreeSet<_>>() {
        if input.as_os_str() == "-" {
            found.add_archive(input, false, None);
            continue;
        }
        match fs::metadata(input) {
            Ok(metadata) if metadata.is_dir() => found.walk(input, output.as_deref()),
            Ok(metadata) => {
                found.add_archive(input, false, metadata.is_file().then_some(metadata.len()))
            }
            Err(error) => found.unreadable.push((name_of(input), cause(&error))),
        }
    }
    found.archives.sort();
    found.archives.dedup_by(|later, earlier| later.path == earlier.path);
    found
}

impl Discovered {
    fn add_archive(&mut self, path: &Path, in_folder: bool, size: Option<u64>) {
        self.archives.push(Archive { name: name_of(path), path: path.to_owned(), in_folder, size });
    }

    fn walk(&mut self, folder: &Path, output: Option<&Path>) {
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
                } else if dataset::is_dataset(path) {
                    self.datasets.entry(real).or_insert_with(|| path.to_owned());
                    entries.skip_current_dir();
                }
            } else if !entry.file_type().is_file() {
                self.skipped.push(name_of(path));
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
            Some(_) if path.is_symlink() && !path.exists() => self.skipped.push(name_of(path)),
            Some(error) => self.unreadable.push((name_of(path), cause(error))),
        }
    }
}

/// A path as text. Bytes that aren't UTF-8 become `\xNN`, so that no two names merge.
pub fn name_of(path: &Path) -> String {
    let mut name = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        name.push_str(chunk.valid());
        name.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    name
}

/// Undoes [`name_of`].
pub fn path_named(name: &str) -> PathBuf {
    #[cfg(unix)]
    if !Path::new(name).exists() {
        let mut parts = name.split("\\x");
        let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
        for part in parts {
            bytes.extend(part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()));
            bytes.extend(part.bytes().skip(2));
        }
        return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into();
    }
    name.into()
}

/// The system's words without `(os error 2)`.
pub fn cause(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error ").next().unwrap_or_default().to_owned()
}
