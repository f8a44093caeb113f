//! The bots that are data: each is a `[[bot]]` entry, of the user's or of built_in.toml.
//!
//! An entry takes a message by its headers alone. The message is then stored whole, so every other
//! field of the entry can change without the archive being read again.

mod entry;
mod people;
mod reading;

use std::borrow::Cow;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

pub use entry::{Entry, GROUPS};
pub use people::mailbox;
pub use reading::{Mail, Pass, Reading};

use crate::text::{parse_toml, short_hash};

const BUILT_IN: &str = include_str!("built_in.toml");
/// Every message's headers are tried against each entry.
const ENTRY_LIMIT: usize = 200;

#[derive(Default)]
pub struct Entries {
    pub users: Vec<Entry>,
    pub built_in: Vec<Entry>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    bot: Vec<toml::Value>,
}

impl Entries {
    /// `user_rules` are the texts of rule files. A test checks the built-in entries, which saves time
    /// at start-up.
    pub fn new(user_rules: &[String]) -> Result<Self> {
        let mut users = Vec::new();
        for text in user_rules {
            users.extend(parse(text, Entry::check)?);
        }
        Ok(Entries { users, built_in: parse(BUILT_IN, |_| Ok(()))? })
    }

    /// Under these, every message is stored with its headers.
    pub fn taking_all() -> Self {
        Entries { users: vec![Entry::default()], built_in: Vec::new() }
    }

    /// The user's come first.
    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.users.iter().chain(&self.built_in)
    }

    /// The first entry that takes a message and finds a report in it, with what it finds. Failing
    /// that, the first that takes it.
    pub fn read(&self, mail: &Mail<'_>) -> Option<(&Entry, Reading)> {
        let taking = self.iter().filter(|entry| entry.takes(mail.from, mail.subject));
        let readings = taking.map(|entry| (entry, reading::read(entry, mail)));
        readings.min_by_key(|(_, reading)| match reading {
            Reading::Failure(_) | Reading::Pass(_) => 0,
            Reading::Unparsed(_) => 1,
            Reading::NoReport => 2,
        })
    }

    /// A hash for each of the user's entries, which changes if it would take other messages.
    pub fn selectors(&self) -> Vec<String> {
        let hash = |entry: &Entry| short_hash(&[&entry.selector()]);
        let mut hashes = Vec::from_iter(self.users.iter().map(hash));
        hashes.sort();
        hashes.dedup();
        hashes
    }
}

/// Editors and browsers add no-break spaces, and spaces at the ends of lines. Patterns see neither.
pub fn plain(text: &str) -> Cow<'_, str> {
    if memchr::memchr2(0xa0, b'\n', text.as_bytes()).is_none() {
        return Cow::Borrowed(text);
    }
    let text = text.replace('\u{a0}', " ");
    Cow::Owned(Vec::from_iter(text.lines().map(str::trim_end)).join("\n"))
}

fn parse(text: &str, check: fn(&Entry) -> Result<()>) -> Result<Vec<Entry>> {
    let file: File = parse_toml(text)?;
    if file.bot.len() > ENTRY_LIMIT {
        bail!("it has {} bots, and the limit is {ENTRY_LIMIT}", file.bot.len());
    }
    let mut entries: Vec<Entry> = Vec::new();
    for (table, number) in file.bot.into_iter().zip(1..) {
        let label = match table.get("name").and_then(toml::Value::as_str) {
            Some(name) if !name.trim().is_empty() => format!("bot `{name}`"),
            _ => format!("bot {number}"),
        };
        let entry = Entry::of(table).context(label.clone())?;
        check(&entry).context(label.clone())?;
        if entries.iter().any(|earlier| earlier.name == entry.name) {
            bail!("{label}: an earlier bot has this name");
        }
        entries.push(entry);
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_entries_pass_the_checks_on_a_users() {
        assert_eq!(parse(BUILT_IN, Entry::check).unwrap().len(), 2);
    }
}
