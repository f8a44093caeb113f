//! Paths as text, the causes of I/O errors, and files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow};
use tempfile::NamedTempFile;

use crate::text::regex;

/// Starts the name of every file and folder that buildsift works in, and that is no input.
pub const WORK_PREFIX: &str = ".buildsift-";

/// The partial files that this run has begun. Those that were finished are no longer there.
static BEGUN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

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
    if name.contains("\\x") && !Path::new(name).exists() {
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

/// Where `path` leads from the absolute `folder`, without `.` or `..`. The disk is not consulted.
pub fn locate(folder: &Path, path: &Path) -> PathBuf {
    let mut location = folder.to_owned();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(location.pop()),
            component => location.push(component),
        }
    }
    location
}

/// The system's words without `(os error 2)`.
pub fn cause(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error ").next().unwrap_or_default().to_owned()
}

/// Whether the path exists and its owner has forbidden writing, which root could ignore.
pub fn is_write_protected(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    if rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_err() {
        return true;
    }
    metadata.permissions().readonly()
}

/// Gives `path` the permissions and the group of `model`, if that exists.
pub fn copy_permissions(model: &Path, path: &Path) -> io::Result<()> {
    let Ok(metadata) = model.metadata() else { return Ok(()) };
    // Only a member of the group may give a file to it, and others keep their own group.
    #[cfg(unix)]
    std::os::unix::fs::chown(path, None, Some(std::os::unix::fs::MetadataExt::gid(&metadata))).ok();
    fs::set_permissions(path, metadata.permissions())
}

/// Writes a file whole or not at all.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            // A device or a pipe has to be written, not replaced.
            return fs::write(path, bytes);
        }
        let mut file =
            PartialFile::create(&path.canonicalize().or_else(|_| std::path::absolute(path))?)?;
        file.write_all(bytes)?;
        file.finish()
    };
    write().map_err(|error| anyhow!("{}: can't write there: {}", name_of(path), cause(&error)))
}

/// A file that takes its name only when it is finished. Until then `mine` ignores it.
pub struct PartialFile {
    file: NamedTempFile,
    destination: PathBuf,
}

impl PartialFile {
    pub fn create(destination: &Path) -> io::Result<Self> {
        if is_write_protected(destination) {
            return Err(io::Error::other("the file is write-protected"));
        }
        let mut begun = BEGUN.lock().unwrap_or_else(PoisonError::into_inner);
        // `File::create_new` gives the usual permissions, where a temporary file would be private.
        let folder = destination.parent().unwrap_or(destination);
        let file = tempfile::Builder::new()
            .prefix(WORK_PREFIX)
            .make_in(folder, |path| File::create_new(path))?;
        begun.push(file.path().to_owned());
        // The lock tells other runs that this file is in use. Not every file system has locks.
        file.as_file().try_lock().ok();
        copy_permissions(destination, file.path())?;
        Ok(PartialFile { file, destination: destination.to_owned() })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn finish(self) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        self.file.persist(&self.destination).map(drop).map_err(|failed| failed.error)
    }
}

impl Write for PartialFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Removes the partial files that interrupted runs left in a folder.
pub fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random_part = name.to_str().and_then(|name| name.strip_prefix(WORK_PREFIX));
        let is_partial = random_part.is_some_and(|part| regex!("^[A-Za-z0-9]{6}$").is_match(part));
        if is_partial && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            fs::remove_file(entry.path()).ok();
        }
    }
}

/// Removes this run's partial files, and ends the process.
pub fn abandon_and_exit(code: i32) -> ! {
    // The lock is held to the end, so that no other thread begins a file meanwhile.
    let begun = BEGUN.lock().unwrap_or_else(PoisonError::into_inner);
    for path in begun.iter() {
        fs::remove_file(path).ok();
    }
    std::process::exit(code)
}
