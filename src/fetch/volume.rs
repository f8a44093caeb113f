//! Checks a downloaded volume before it takes the place of an earlier copy.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::client::Fault;
use crate::bots::entries::Entries;
use crate::facts::Input;
use crate::files::{PartialFile, cause, name_of};
use crate::input::{self, copies};
use crate::mail::sniff::Container;
use crate::ui;

/// Puts the download at `path` if it is sound, and returns whether that changed anything.
///
/// `is_complete` says that the server stated its length, so that a cut would have shown.
pub fn install(download: PartialFile, path: &Path, is_complete: bool) -> Result<bool, Fault> {
    let new = check(download.path(), is_complete)?;
    if let Some(old) = read_volume(path) {
        if old.hash == new.hash {
            return Ok(false);
        }
        keep_old_mail(&old, &new, path)?;
    }
    download.finish().map_err(|error| Fault::unwritable(path, &error))?;
    Ok(true)
}

/// Removes the file at `path` if the volume at `whole` has all its mail. Returns whether it is gone.
pub fn remove_if_held(path: &Path, whole: &Path) -> Result<bool, Fault> {
    if !path.exists() {
        return Ok(true);
    }
    let volumes = read_volume(whole).zip(read_volume(path));
    let is_held = volumes.is_some_and(|(whole, part)| copies::holds(&whole, &part));
    if is_held {
        fs::remove_file(path).map_err(|error| Fault::unwritable(path, &error))?;
    }
    Ok(is_held)
}

/// Only its messages are compared, so no bot has to be told apart.
fn read_volume(path: &Path) -> Option<Input> {
    input::read_file(path, &Entries::default())
}

/// A 200 can still carry an error page, or a volume that was cut.
fn check(path: &Path, is_complete: bool) -> Result<Input, Fault> {
    let cut = |error: io::Error| Fault::Passing(cause(&error));
    let mut opened = File::open(path).and_then(input::open).map_err(cut)?;
    if let Some(fault) = opened.early_fault {
        return Err(Fault::Passing(fault));
    }
    if opened.container == Container::Empty {
        return Err(Fault::Passing("the server sent an empty file".to_owned()));
    }
    let Some(volume) = read_volume(path).filter(|_| opened.container == Container::Mbox) else {
        let what = Fault::of_bot_check(&mut opened.text);
        return Err(what.unwrap_or(Fault::Final(
            "the server sent something that is not a mail archive".to_owned(),
        )));
    };
    // If a plain volume arrived whole, any cut is in the server's copy. It is kept, and `mine`
    // reports it.
    if opened.is_plain && is_complete {
        return Ok(volume);
    }
    if let Some(damage) = volume.damage() {
        return Err(Fault::Passing(damage.reason.clone()));
    }
    if opened.is_plain && last_byte(path).map_err(cut)? != b'\n' {
        return Err(Fault::Passing("the volume is cut short in a line".to_owned()));
    }
    Ok(volume)
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut byte) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte)?;
    Ok(byte[0])
}

/// Refuses a download that holds less than the file. If the server has rebuilt the volume, the
/// file may hold mail that the download lacks, and so is kept beside it.
fn keep_old_mail(old: &Input, new: &Input, path: &Path) -> Result<(), Fault> {
    if copies::holds(new, old) {
        return Ok(());
    }
    if new.text_length < old.text_length {
        return Err(Fault::Passing(format!(
            "the server sent less than {} holds, so the download was probably cut short; your file is kept; move it away to accept the server's copy",
            name_of(path)
        )));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let aside =
        path.with_file_name(name.replacen(".txt", &format!(".earlier-{}.txt", &old.hash[..8]), 1));
    fs::rename(path, &aside).map_err(|error| Fault::unwritable(&aside, &error))?;
    ui::warn(&format!(
        "{name}: the server's copy differs, so the earlier one is kept as {}",
        name_of(&aside)
    ));
    Ok(())
}
