//! Paths as text, the causes of I/O errors, files that appear whole or not at all, and locks.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow};
use tempfile::{NamedTempFile, TempDir};

use crate::text::regex;

/// Starts the name of every file and folder that buildsift works in, and that is no input.
pub const WORK_PREFIX: &str = ".buildsift-";

/// The exit code by which shells report Ctrl-C.
const INTERRUPTED: i32 = 130;

/// The partial files, folders and locks that this run has begun. Those that were finished are no
/// longer there.
static BEGUN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn lock_begun() -> MutexGuard<'static, Vec<PathBuf>> {
    BEGUN.lock().unwrap_or_else(PoisonError::into_inner)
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

pub fn unwritable(path: &Path, error: &io::Error) -> anyhow::Error {
    anyhow!("{}: can't write there: {}", name_of(path), cause(error))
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
    write().map_err(|error| unwritable(path, &error))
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
        let mut begun = lock_begun();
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

/// A folder to prepare files in, which only its owner can read. It is removed when it is dropped, on
/// Ctrl-C, or else by the next run that works beside it.
pub struct WorkFolder {
    folder: TempDir,
    /// The lock tells other runs that the folder is in use.
    _lock: Option<File>,
}

impl WorkFolder {
    pub fn create(parent: &Path) -> io::Result<Self> {
        remove_abandoned(parent);
        let mut begun = lock_begun();
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(WORK_PREFIX).tempdir_in(parent)?;
        begun.push(folder.path().to_owned());
        let lock = File::open(folder.path()).ok().filter(|folder| folder.try_lock().is_ok());
        Ok(WorkFolder { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Removes the partial files and work folders that interrupted runs left in a folder.
pub fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random_part = name.to_str().and_then(|name| name.strip_prefix(WORK_PREFIX));
        let is_partial = random_part.is_some_and(|part| regex!("^[A-Za-z0-9]{6}$").is_match(part));
        if is_partial && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            remove(&entry.path());
        }
    }
}

fn remove(path: &Path) {
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).ok();
}

/// Makes Ctrl-C call `say`, remove what this run has begun, and end the process.
pub fn abandon_on_interrupt(say: fn()) {
    let abandon = move || {
        // The lock is held to the end, so that no other thread begins a file meanwhile.
        let begun = lock_begun();
        say();
        // Another thread can add one more file to a folder that is being removed.
        begun.iter().chain(&*begun).for_each(|path| remove(path));
        std::process::exit(INTERRUPTED)
    };
    // If the handler can't be set, the next run removes the leftovers instead.
    ctrlc::set_handler(abandon).ok();
}

/// Holds Ctrl-C off until `work` is done.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _begun = lock_begun();
    work()
}

/// A lock that keeps other runs out. The system releases it when the process ends, however that
/// happens.
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// Calls `on_wait` before it waits for another run.
    pub fn take(path: PathBuf, on_wait: impl Fn()) -> io::Result<Self> {
        loop {
            let file = File::options().create(true).append(true).open(&path)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    on_wait();
                    file.lock()?;
                }
                Err(TryLockError::Error(error)) => return Err(error),
            }
            if is_linked(&file)? {
                lock_begun().push(path.clone());
                return Ok(Lock { path, _file: file });
            }
        }
    }
}

/// Whether the lock file still exists. The previous holder deletes it, and a lock on a deleted file
/// keeps nobody out.
#[cfg(unix)]
fn is_linked(file: &File) -> io::Result<bool> {
    Ok(std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) > 0)
}

#[cfg(not(unix))]
fn is_linked(_: &File) -> io::Result<bool> {
    Ok(true)
}

impl Drop for Lock {
    fn drop(&mut self) {
        if cfg!(unix) {
            fs::remove_file(&self.path).ok();
        }
    }
}
