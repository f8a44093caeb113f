//! Where output goes: data to stdout or a file, and everything else to stderr.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, bail};
use console::Style;
use indicatif::{ProgressBar, ProgressStyle};

use crate::files::{self, cause};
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

/// Commands for the user to run next, each on a line that can be copied.
pub fn commands(commands: &[&str]) {
    commands.iter().for_each(|command| say(Style::new(), "  buildsift", command));
}

fn say(style: Style, label: &str, message: &str) {
    // If stderr is closed, there is no way to report that.
    writeln!(io::stderr(), "{} {}", style.bold().for_stderr().apply_to(label), printable(message))
        .ok();
}

/// Bold on a terminal, unless NO_COLOR is set.
pub fn heading(text: &str) -> String {
    Style::new().bold().apply_to(printable(text)).to_string()
}

/// `COLUMNS`, or else the terminal's width. A pipe has none.
pub fn width() -> Option<usize> {
    let given = std::env::var("COLUMNS")
        .ok()
        .and_then(|columns| columns.trim().parse().ok())
        .filter(|columns| *columns > 0);
    given.or_else(|| console::Term::stdout().size_checked().map(|(_, columns)| columns.into()))
}

/// Prints to stdout. It is not an error if the reader stops early, as `head` does.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            bail!("can't write to standard output: {}", cause(&error))
        }
        _ => Ok(()),
    }
}

/// Writes to the file, whole or not at all, or else to stdout.
pub fn deliver(bytes: &[u8], path: Option<&Path>) -> Result<()> {
    match path {
        Some(path) if path.as_os_str() != "-" => {
            // If this fails, so does the writing, which then names the cause.
            path.parent().map(std::fs::create_dir_all);
            files::write(path, bytes)
        }
        _ => print(bytes),
    }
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
