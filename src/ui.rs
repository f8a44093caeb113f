//! Where output goes: data to stdout or a file, and everything else to stderr.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use console::Style;
use indicatif::{ProgressBar, ProgressStyle};
use tempfile::NamedTempFile;

use crate::input::discover::{WORK_PREFIX, cause, name_of};
use crate::mail::sniff::Container;
use crate::text::printable;

pub fn error(message: &str) {
    say(Style::new().red(), "error:", message);
}

pub fn warn(message: &str) {
    say(Style::new().yellow(), "warning:", message);
}

pub fn note(message: &str) {
    say(Style::new().cyan(), "note:", message);
}

fn say(style: Style, label: &str, message: &str) {
    // With stderr closed there is nobody left to tell.
    writeln!(io::stderr(), "{} {}", style.bold().for_stderr().apply_to(label), printable(message))
        .ok();
}

/// Bold on a terminal, unless NO_COLOR is set.
pub fn heading(text: &str) -> String {
    Style::new().bold().apply_to(printable(text)).to_string()
}

/// A reader that stops early, such as `head`, is no fault.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            bail!("can't write to standard output: {}", cause(&error))
        }
        _ => Ok(()),
    }
}

/// Refuses an output file that would take the place of mail or of a dataset's table.
pub fn check_destination(path: Option<&Path>) -> Result<()> {
    let Some(real) = path.and_then(|path| path.canonicalize().ok()).filter(|real| real.is_file())
    else {
        return Ok(());
    };
    let container = File::open(&real).and_then(crate::input::open).map(|opened| opened.container);
    if crate::dataset::owns(&real)
        || container
            .is_ok_and(|container| !matches!(container, Container::NotMail | Container::Empty))
    {
        bail!(
            "{}: this is an archive or part of a dataset, so it is left alone",
            name_of(path.unwrap_or(&real))
        );
    }
    Ok(())
}

/// Writes to the file, whole or not at all, or else to stdout.
pub fn deliver(bytes: &[u8], path: Option<&Path>) -> Result<()> {
    let Some(path) = path.filter(|path| path.as_os_str() != "-") else { return print(bytes) };
    let write = || {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            // A device or a pipe has to be written, not replaced.
            return fs::write(path, bytes);
        }
        let real = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let mut file = temporary_file(real.parent().unwrap_or(&real))?;
        file.as_file_mut().write_all(bytes)?;
        persist(file, &real)
    };
    write().map_err(|error| anyhow!("{}: can't write there: {}", name_of(path), cause(&error)))
}

/// A file that `mine` ignores, and that is removed unless it is passed to [`persist`].
pub fn temporary_file(folder: &Path) -> io::Result<NamedTempFile> {
    // `File::create_new` gives the usual permissions, where a temporary file would be private.
    tempfile::Builder::new().prefix(WORK_PREFIX).make_in(folder, |path| File::create_new(path))
}

pub fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

/// A bar by bytes, or a counter if the total is unknown. It shows only on a terminal.
pub fn progress(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (
            ProgressBar::new(total),
            "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}",
        ),
        None => (ProgressBar::no_length(), "{msg} {bytes} {bytes_per_sec}"),
    };
    bar.with_style(
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
    )
}
