//! Reads a user's rule file, and says which of its rules found nothing.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

use crate::bots::entries::Entries;
use crate::corrections::Corrections;
use crate::diagnose::Rules;
use crate::files::{cause, name_of};
use crate::text::decode_lines;
use crate::{input, ui};

const RULE_FILE_LIMIT: u64 = 4 << 20;

/// The file's text, however it was saved, or none for a file with nothing in it.
pub fn read_rules(path: &Path) -> Result<Vec<String>> {
    read(path).with_context(|| name_of(path))
}

/// A small file of the user's, however an editor saved it.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(input::open)
        .and_then(|opened| opened.text.take(RULE_FILE_LIMIT + 1).read_to_end(&mut bytes))
        .map_err(|error| anyhow!(cause(&error)))?;
    anyhow::ensure!(
        bytes.len() as u64 <= RULE_FILE_LIMIT,
        "the file can't pass {} MiB",
        RULE_FILE_LIMIT >> 20
    );
    Ok(decode_lines(&bytes).trim_start_matches('\u{feff}').to_owned())
}

fn read(path: &Path) -> Result<Vec<String>> {
    let text = read_text(path)?;
    let text = text.trim_end();
    Rules::check(text)?;
    Entries::new(&[text.to_owned()])?;
    Corrections::new(&[text.to_owned()])?;
    Ok(if text.is_empty() { Vec::new() } else { vec![text.to_owned()] })
}

pub fn note_unused_rules<'a>(rules: &Rules, used: impl Iterator<Item = &'a str>) {
    for name in rules.unused(used) {
        ui::note(&format!(
            "the rule `{name}` matched nothing, or only where an earlier rule did; rules never see commands, passed tests or quoted source"
        ));
    }
}
