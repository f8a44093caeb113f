//! Finds the stored inputs that a newly given archive replaces, where digests can't show it.
//! Another release may have made different digests or none, and a corrupt file has garbled
//! messages.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::File;
use std::hash::Hash;
use std::io::{self, Read};
use std::path::Path;

use super::fingerprint::Fingerprint;
use super::open;
use crate::facts::{Facts, Input, SavedLog};
use crate::model::Time;

/// How many inputs with one [`Likeness`] are compared. It keeps the search linear.
const CANDIDATE_LIMIT: usize = 64;

/// What an input shares with one that may replace it.
#[derive(PartialEq, Eq, Hash)]
enum Likeness<'a> {
    FileName(&'a OsStr),
    FirstTime(Time),
}

/// The archives that this run was given.
pub struct Replacements<'a>(HashMap<Likeness<'a>, Vec<&'a Input>>);

impl<'a> Replacements<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        let mut index: HashMap<Likeness<'a>, Vec<&Input>> = HashMap::new();
        for input in facts.each_input().filter(|input| input.is_given) {
            for likeness in likenesses(input) {
                index.entry(likeness).or_default().push(input);
            }
        }
        Replacements(index)
    }

    pub fn replace(&self, held: &Input) -> bool {
        let index: &HashMap<Likeness<'_>, Vec<&Input>> = &self.0;
        let alike = likenesses(held).filter_map(|likeness| index.get(&likeness));
        alike
            .flat_map(|inputs| inputs.iter().take(CANDIDATE_LIMIT))
            .any(|given| replaces(given, held))
    }
}

fn likenesses(input: &Input) -> impl Iterator<Item = Likeness<'_>> {
    let name = Path::new(&input.origin.path).file_prefix().map(Likeness::FileName);
    name.into_iter().chain(input.tally.first_message.map(Likeness::FirstTime))
}

fn is_doubtful(input: &Input) -> bool {
    !input.is_given && (input.needs_reading() || input.is_damaged)
}

pub fn drop_replaced(facts: &mut Facts) {
    if !facts.each_input().any(is_doubtful) {
        return;
    }
    let replacements = Replacements::of(facts);
    let replaced = facts.each_input().filter(|held| replacements.replace(held));
    let hashes: HashSet<String> = replaced.map(|held| held.hash.clone()).collect();
    facts.inputs.retain(|hash, _| !hashes.contains(hash));
}

pub fn replaces(given: &Input, held: &Input) -> bool {
    if !is_doubtful(held) {
        return false;
    }
    let is_in_its_place =
        given.origin.location.is_some() && given.origin.location == held.origin.location;
    let has_its_start = match held.digests().first() {
        Some(first) => given.digests().iter().any(|digest| digest.id == first.id),
        None => {
            held.tally.first_message.is_none_or(|first| Some(first) == given.tally.first_message)
        }
    };
    let is_as_long = given.tally.messages() >= held.tally.messages();
    let is_mended = held.is_damaged && !given.is_damaged && is_in_its_place;
    // A server lets logs expire, so a mended file can lack some.
    let has_its_logs = || is_subset(&held.logs, &given.logs, SavedLog::of_build);
    if is_mended && is_as_long && has_its_start && has_its_logs() {
        return true;
    }
    let has_its_bytes =
        || given.origin.location.as_ref().is_some_and(|path| starts_with_bytes_of(path, held));
    held.needs_reading() && ((is_as_long && has_its_facts(given, held)) || has_its_bytes())
}

/// Whether the given archive has all the facts of the stored input. Bytes can't be compared, since
/// pipermail recompresses its volumes nightly and mail programs rewrite their flags.
fn has_its_facts(given: &Input, held: &Input) -> bool {
    let starts_alike =
        held.tally.first_message.is_some() && held.tally.first_message == given.tally.first_message;
    (starts_alike || !held.bot_messages.is_empty() || !held.logs.is_empty())
        && held.tally.lists.iter().all(|list| given.tally.lists.contains(list))
        && is_subset(&held.bot_messages, &given.bot_messages, |report| report.text.hash)
        && is_subset(&held.logs, &given.logs, SavedLog::identity)
        && is_subset(&held.history, &given.history, |page| page.text.hash)
        && is_subset(&held.changes.commits, &given.changes.commits, |commit| &commit.hash)
        && is_subset(&held.changes.titles, &given.changes.titles, |title| title.pr)
}

/// Whether the file, as it is or decompressed, starts with the bytes that `input` had.
fn starts_with_bytes_of(path: &Path, input: &Input) -> bool {
    let matches = |reader: io::Result<Box<dyn Read>>| {
        let start = reader.and_then(|reader| Fingerprint::of(reader.take(input.bytes)));
        start.is_ok_and(|start| start.hash() == input.hash)
    };
    // Opening a pipe again would wait for ever.
    path.is_file()
        && (matches(File::open(path).map(|file| Box::new(file) as _))
            || matches(File::open(path).and_then(open).map(|opened| opened.text)))
}

fn is_subset<'a, R, K: Hash + Eq>(held: &'a [R], given: &'a [R], key: fn(&'a R) -> K) -> bool {
    let keys: HashSet<K> = given.iter().map(key).collect();
    held.iter().all(|row| keys.contains(&key(row)))
}
