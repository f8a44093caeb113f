//! Finds the inputs whose mail another input holds too: a volume before it grew, a cut download,
//! or a copy in another compression. Only content decides, never a name or a size.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::fingerprint::Fingerprint;
use super::open;
use super::read::read_file;
use crate::facts::{BotMessage, Contents, Facts, Input};
use crate::files::path_named;
use crate::model::Time;

/// How many inputs with one [`Likeness`] are compared. It keeps the search linear.
const CANDIDATE_LIMIT: usize = 64;

/// Drops each input that another one holds, with all that it said.
pub fn drop_superseded(facts: &mut Facts) {
    let index = Index::of(facts);
    let mut dropped: HashSet<String> = HashSet::new();
    for input in facts.each_input() {
        let supersedes = |other: &Input| {
            other.hash != input.hash
                && !dropped.contains(&other.hash)
                && holds(other, input)
                && (other.rank() < input.rank() || !holds(input, other))
        };
        if index.candidates(input).any(supersedes) {
            dropped.insert(input.hash.clone());
        }
    }
    facts.inputs.retain(|hash, _| !dropped.contains(hash));
}

/// The inputs of `earlier` whose mail is neither in `facts` nor still in their own files.
pub fn lost<'a>(earlier: &'a Facts, facts: &Facts) -> Vec<&'a Input> {
    let index = Index::of(facts);
    let is_kept = |input: &Input| {
        facts.inputs.contains_key(&input.hash)
            || index.candidates(input).any(|other| holds(other, input))
            || is_still_in_its_file(input)
    };
    earlier.each_input().filter(|input| !is_kept(input)).collect()
}

fn is_still_in_its_file(input: &Input) -> bool {
    // The name counts too, since format 1 kept no location and a dataset can move.
    let paths = input.origin.location.clone().into_iter().chain([path_named(&input.origin.path)]);
    paths.filter(|path| path.is_file()).any(|path| {
        starts_with_bytes_of(&path, input) || read_file(&path).is_some_and(|now| holds(&now, input))
    })
}

/// Whether nothing is lost if `whole` takes the place of `part`.
fn holds(whole: &Input, part: &Input) -> bool {
    if let Some((all, some)) = whole.contents.as_ref().zip(part.contents.as_ref()) {
        if some.first().is_some()
            && all.starts_with(some)
            && (all == some || has_the_last_report_of(whole, part))
        {
            return true;
        }
        // Corruption can garble messages long before a checksum shows it.
        let was_damaged = part.is_damaged && !whole.is_damaged && all.first() == some.first();
        let is_downloaded_again = whole.is_given
            && !part.is_given
            && whole.origin.location.is_some()
            && whole.origin.location == part.origin.location
            && whole.tally.messages() >= part.tally.messages();
        if is_downloaded_again && (was_damaged || some.first().is_none()) {
            return true;
        }
    }
    if !whole.is_given || whole.is_outdated {
        return false;
    }
    let has_its_bytes =
        || whole.origin.location.as_ref().is_some_and(|path| starts_with_bytes_of(path, part));
    if part.is_outdated {
        // Another release made no digests, or may have split the messages otherwise.
        return has_the_reports_of(whole, part) || has_its_bytes();
    }
    // Digests can't show that a lone message was cut.
    part.tally.messages() == 1 && !part.is_given && has_its_bytes()
}

/// A digest shows only the headers of a message that was cut, but a report's text is at hand.
fn has_the_last_report_of(whole: &Input, part: &Input) -> bool {
    let Some(last) = part.bot_messages.last() else { return true };
    // A cut within leaked headers leaves text that the whole report doesn't start with.
    if part.damage().is_some_and(|damage| damage.offset == Some(last.offset)) {
        return true;
    }
    let texts = report_at(whole, last.offset)
        .and_then(|same| same.text.unpack().ok().zip(last.text.unpack().ok()));
    // A cut within a character leaves bytes that decode as others.
    texts.is_some_and(|(one, other)| {
        one.starts_with(other.trim_end_matches(|c: char| !c.is_ascii())) || other.starts_with(&one)
    })
}

fn report_at(input: &Input, offset: i64) -> Option<&BotMessage> {
    let index = input.bot_messages.binary_search_by_key(&offset, |report| report.offset).ok()?;
    Some(&input.bot_messages[index])
}

/// Pipermail compresses a volume anew each night, so its reports are all that can be compared.
fn has_the_reports_of(whole: &Input, part: &Input) -> bool {
    !part.bot_messages.is_empty()
        && whole.tally.messages() >= part.tally.messages()
        && (part.bot_messages.iter()).all(|report| {
            report_at(whole, report.offset).is_some_and(|same| same.text == report.text)
        })
}

/// Whether the file, as it is or decompressed, starts with the bytes that `input` had.
pub fn starts_with_bytes_of(path: &Path, input: &Input) -> bool {
    let matches = |reader: io::Result<Box<dyn Read>>| {
        let start = reader.and_then(|reader| Fingerprint::of(reader.take(input.bytes)));
        start.is_ok_and(|start| start.hash() == input.hash)
    };
    // Opening a pipe again would wait for ever.
    path.is_file()
        && (matches(File::open(path).map(|file| Box::new(file) as _))
            || matches(File::open(path).and_then(open).map(|opened| opened.text)))
}

/// What an input shares with those that may hold it.
#[derive(PartialEq, Eq, Hash)]
enum Likeness<'a> {
    FirstMessage(u64),
    Location(&'a PathBuf),
    /// These two serve only for inputs that another release read.
    FileName(&'a OsStr),
    FirstTime(Time),
}

struct Index<'a>(HashMap<Likeness<'a>, Vec<&'a Input>>);

impl<'a> Index<'a> {
    fn of(facts: &'a Facts) -> Self {
        let mut longest_first: Vec<&Input> = facts.each_input().collect();
        longest_first.sort_by_cached_key(|input| std::cmp::Reverse(input.tally.messages()));
        let mut index: HashMap<Likeness<'a>, Vec<&Input>> = HashMap::new();
        for input in longest_first {
            for likeness in likenesses(input, input.is_given) {
                let alike = index.entry(likeness).or_insert_with(|| Vec::with_capacity(1));
                if alike.len() < CANDIDATE_LIMIT {
                    alike.push(input);
                }
            }
        }
        Index(index)
    }

    fn candidates<'s>(&'s self, input: &'s Input) -> impl Iterator<Item = &'s Input> {
        let index: &HashMap<Likeness<'s>, Vec<&'s Input>> = &self.0;
        likenesses(input, input.is_outdated)
            .filter_map(|likeness| index.get(&likeness))
            .flatten()
            .copied()
    }
}

fn likenesses(input: &Input, with_hints: bool) -> impl Iterator<Item = Likeness<'_>> {
    let mut all = [
        input.contents.as_ref().and_then(Contents::first).map(Likeness::FirstMessage),
        input.origin.location.as_ref().map(Likeness::Location),
        None,
        None,
    ];
    if with_hints {
        all[2] = Path::new(&input.origin.path).file_prefix().map(Likeness::FileName);
        all[3] = input.tally.first_message.map(Likeness::FirstTime);
    }
    all.into_iter().flatten()
}
