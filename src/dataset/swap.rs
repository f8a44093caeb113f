//! Puts a new dataset in place so that, at every instant, the folder holds the old one or the new one.
//!
//! The staged folder gets links to the user's own files, and the two folders are exchanged. The
//! original is then updated out of sight and exchanged back, so that it keeps its identity: its
//! permissions, and any shell or notebook that is running in it.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use walkdir::WalkDir;

use super::own_files;

/// `owned` are the files in `folder` that may go. `spare` is a free name beside it.
pub fn install(staging: &Path, folder: &Path, spare: &Path, owned: &[String]) -> io::Result<()> {
    if !folder.exists() {
        sync(staging);
        fs::rename(staging, folder)?;
        folder.parent().into_iter().for_each(sync);
        return Ok(());
    }
    let new_files: Vec<String> = own_files().filter(|file| staging.join(file).exists()).collect();
    link_users_files(folder, staging, owned)?;
    exchange(staging, folder, spare)?;

    // The new dataset is already in place. If this step fails, only the folder's identity changes.
    let original = staging;
    let update = || {
        for file in owned
            .iter()
            .map(|file| original.join(file))
            .filter(|file| file.symlink_metadata().is_ok())
        {
            fs::remove_file(file)?;
        }
        fs::create_dir_all(original.join("facts"))?;
        new_files
            .iter()
            .try_for_each(|file| link_or_copy(&folder.join(file), &original.join(file)))?;
        exchange(original, folder, spare)
    };
    update().ok();
    Ok(())
}

/// Clears away what a run left beside the folder, even one that was killed.
pub fn recover(folder: &Path, staging: &Path, spare: &Path) -> io::Result<()> {
    if spare.exists() && !folder.exists() {
        fs::rename(spare, folder)?;
    }
    [staging, spare].into_iter().filter(|path| path.exists()).try_for_each(remove)
}

/// Removes a leftover folder. It may hold write-protected subfolders of the user's.
fn remove(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    for entry in
        WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_dir())
    {
        fs::set_permissions(entry.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700)).ok();
    }
    fs::remove_dir_all(folder)
}

fn link_users_files(folder: &Path, staging: &Path, owned: &[String]) -> io::Result<()> {
    for entry in WalkDir::new(folder).min_depth(1) {
        let entry = entry?;
        let name = entry.path().strip_prefix(folder).map_err(io::Error::other)?;
        let copy = staging.join(name);
        if !entry.file_type().is_dir() && owned.iter().any(|file| Path::new(file) == name) {
            continue;
        }
        if entry.file_type().is_dir() && (copy.is_dir() || !copy.exists()) {
            fs::create_dir_all(copy)?;
        } else if copy.exists() {
            return Err(io::Error::other(format!(
                "{} is in the way, and buildsift didn't write it",
                name.display()
            )));
        } else {
            link_or_copy(entry.path(), &copy)?;
        }
    }
    Ok(())
}

fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|error| {
        // A copy of a link or a pipe would not be the same thing.
        if !from.symlink_metadata()?.is_file() {
            return Err(error);
        }
        fs::copy(from, to)?;
        File::open(to)?.sync_all().or(Ok(()))
    })
}

/// Each folder takes the name of the other. `spare` is a free name beside them.
pub fn exchange(hidden: &Path, folder: &Path, spare: &Path) -> io::Result<()> {
    sync(&hidden.join("facts"));
    sync(hidden);
    if !exchange_at_once(hidden, folder)? {
        // The folder is missing for an instant; `recover` brings it back after a crash just then.
        fs::rename(folder, spare)?;
        fs::rename(hidden, folder)?;
        fs::rename(spare, hidden)?;
    }
    folder.parent().into_iter().for_each(sync);
    Ok(())
}

/// Swaps two folders atomically. Returns false if the file system can't.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange_at_once(one: &Path, other: &Path) -> io::Result<bool> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    use rustix::io::Errno;
    match renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE) {
        Ok(()) => Ok(true),
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
        Err(Errno::BUSY | Errno::XDEV) => {
            Err(io::Error::other("a mount point can't be replaced; name a folder inside it"))
        }
        Err(error) => Err(error.into()),
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange_at_once(_: &Path, _: &Path) -> io::Result<bool> {
    Ok(false)
}

/// Flushes a folder to disk in case of power loss. Errors are ignored, since not every system can.
fn sync(folder: &Path) {
    File::open(folder).and_then(|folder| folder.sync_all()).ok();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_was_moved_aside_comes_back() {
        let root = tempfile::tempdir().unwrap();
        let [folder, staging, spare] = ["out", "new", "old"].map(|name| root.path().join(name));
        fs::create_dir_all(staging.join("half-written")).unwrap();
        fs::create_dir_all(spare.join("whole")).unwrap();
        recover(&folder, &staging, &spare).unwrap();
        assert!(folder.join("whole").exists() && !staging.exists() && !spare.exists());
    }
}
