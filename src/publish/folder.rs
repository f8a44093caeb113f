//! An export appears whole or not at all, and takes the place of nothing but another export.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde_json::Value;

use super::package;
use crate::dataset::swap;
use crate::files::{
    WorkFolder, cause, copy_permissions, is_write_protected, name_of, uninterrupted, unwritable,
};

/// Refuses a folder that holds anything which an export didn't write.
pub fn check(folder: &Path) -> Result<()> {
    let name = name_of(folder);
    if folder.symlink_metadata().is_err() {
        return Ok(());
    }
    ensure!(folder.is_dir(), "{name}: this is a file, and an export is a folder");
    ensure!(!is_write_protected(folder), "{name}: it is write-protected, so it is left alone");
    let earlier = description(folder);
    let resources = earlier["resources"].as_array().map_or(&[][..], Vec::as_slice);
    for entry in fs::read_dir(folder).map_err(|error| anyhow!("{name}: {}", cause(&error)))? {
        let file = entry?.file_name().to_string_lossy().into_owned();
        let is_listed =
            file == package::NAME || resources.iter().any(|resource| resource["path"] == file);
        ensure!(
            is_listed && earlier["buildsift"].is_object(),
            "{name}: it holds {file}, which no export wrote, so the folder is left alone"
        );
    }
    Ok(())
}

fn description(folder: &Path) -> Value {
    let json = fs::read(folder.join(package::NAME)).unwrap_or_default();
    serde_json::from_slice(&json).unwrap_or_default()
}

/// Empties the folder if it holds an export without pseudonyms. If that stayed until its replacement
/// was whole, a run that was killed would leave names where they were meant to be gone.
pub fn withdraw_names(folder: &Path) -> Result<()> {
    check(folder)?;
    if description(folder)["buildsift"]["pseudonyms"] != false {
        return Ok(());
    }
    let remove_all = || {
        let mut files = fs::read_dir(folder)?.collect::<std::io::Result<Vec<_>>>()?;
        // The description goes last, since it shows that the other files are an export's.
        files.sort_by_key(|file| file.file_name() == package::NAME);
        files.iter().try_for_each(|file| fs::remove_file(file.path()))
    };
    uninterrupted(remove_all).map_err(|error| unwritable(folder, &error))
}

/// Has `write` fill a new folder beside this one, and then puts that in its place in one step.
pub fn publish<T>(folder: &Path, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let real = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
    let publish = || {
        let parent = real.parent().unwrap_or(&real);
        fs::create_dir_all(parent)?;
        let work = WorkFolder::create(parent)?;
        let staging = work.path().join("new");
        fs::create_dir(&staging)?;
        let result = write(&staging)?;
        // Reading the inputs can take minutes, in which a file may have been put there.
        check(folder)?;
        if real.exists() {
            copy_permissions(&real, &staging)?;
            uninterrupted(|| swap::exchange(&staging, &real, &work.path().join("old")))?;
        } else {
            uninterrupted(|| fs::rename(&staging, &real))?;
        }
        Ok(result)
    };
    publish().map_err(|error: anyhow::Error| match error.downcast_ref::<std::io::Error>() {
        Some(error) => unwritable(folder, error),
        None => error.context(format!("{}: can't write the export", name_of(folder))),
    })
}
