//! Keeps each message in only one input. An archive that has grown, or was cut, recompressed or
//! moved, is recognised by the messages that it shares with another.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::read::read_file;
use super::replaced::{self, Replacements};
use crate::bots::entries::Entries;
use crate::facts::contents::hash_of;
use crate::facts::{BotMessage, Digest, Facts, Input, LogIdentity, SavedLog};
use crate::files::path_named;
use crate::mail::separator::LOOKAHEAD;
use crate::model::Packed;

/// The messages and pages of some inputs.
#[derive(Default)]
struct Holdings<'a> {
    /// By id and text.
    messages: HashMap<(u64, u32), &'a Input>,
    /// All copies of each message that is the last of some input, where it may be cut short.
    of_last_messages: HashMap<u64, Vec<(&'a Input, &'a Digest)>>,
    /// The pages of build history.
    pages: HashSet<[u8; 16]>,
    logs: HashSet<LogIdentity<'a>>,
}

impl<'a> Holdings<'a> {
    /// `asked` are the inputs whose messages will be looked for.
    fn new<'b>(asked: impl Iterator<Item = &'b Input> + Clone) -> Self {
        let count = asked.clone().map(|input| input.digests().len()).sum();
        let last = asked.filter_map(|input| input.digests().last());
        Holdings {
            messages: HashMap::with_capacity_and_hasher(count, Default::default()),
            of_last_messages: last.map(|digest| (digest.id, Vec::new())).collect(),
            ..Holdings::default()
        }
    }

    fn add(&mut self, input: &'a Input) {
        for digest in input.digests() {
            if self.messages.insert((digest.id, digest.text), input).is_none()
                && let Some(copies) = self.of_last_messages.get_mut(&digest.id)
            {
                copies.push((input, digest));
            }
        }
        self.pages.extend(input.history.iter().map(|page| page.text.hash));
        self.logs.extend(input.logs.iter().map(SavedLog::identity));
    }

    /// An input that has all of a message of `input`.
    fn holder(&self, input: &Input, digest: &Digest) -> Option<&'a Input> {
        let whole = self.messages.get(&(digest.id, digest.text)).copied();
        whole.or_else(|| {
            let mut copies =
                self.of_last_messages.get(&digest.id).filter(|_| digest.is_last)?.iter();
            copies
                .find(|(other, copy)| is_cut_from((input, digest), (other, copy)))
                .map(|(other, _)| *other)
        })
    }

    fn holds_all_of(&self, input: &Input) -> bool {
        input.contents.is_some()
            && input.digests().iter().all(|digest| self.holder(input, digest).is_some())
            && input.history.iter().all(|page| self.pages.contains(&page.text.hash))
            && input.logs.iter().all(|log| self.logs.contains(&log.identity()))
    }
}

/// Whether the last message of one input is the start of a copy in another.
fn is_cut_from((input, last): (&Input, &Digest), (other, copy): (&Input, &Digest)) -> bool {
    // If the file was cut within the next separator, the start of that line ends up in this
    // message.
    let has_leftover = !copy.is_last && last.length.saturating_sub(copy.length) <= LOOKAHEAD as u32;
    if last.length == copy.length || (last.length > copy.length && !has_leftover) {
        return false;
    }
    // Only a bot's text is stored, so any other message is assumed to match. So is a report that is
    // known to be cut, since a cut within leaked headers changes its text.
    let Some((report, cut)) = bot_text(input, last) else { return true };
    let is_known_cut = input.damage().is_some_and(|damage| damage.offset == Some(report.offset));
    // A cut within a multi-byte character decodes as other characters, so those are ignored.
    let is_start_of = |whole: &str| {
        whole.starts_with(cut.trim_end_matches(|c: char| !c.is_ascii())) || cut.starts_with(whole)
    };
    is_known_cut || bot_text(other, copy).is_some_and(|(_, whole)| is_start_of(&whole))
}

fn bot_text<'a>(input: &'a Input, digest: &Digest) -> Option<(&'a BotMessage, String)> {
    let mut reports = input.bot_messages.iter().filter(|report| report.time == digest.time());
    reports
        .rfind(|report| text_hash(&report.text) == Some(digest.text))
        .and_then(|report| Some((report, report.text.unpack().ok()?)))
}

fn text_hash(text: &Packed) -> Option<u32> {
    Some(hash_of(text.unpack().ok()?.as_bytes()))
}

/// The messages that an input keeps, since no fuller input has them.
struct Remainder {
    hash: String,
    digests: Vec<Digest>,
    /// The inputs that have the rest.
    holders: BTreeSet<String>,
}

/// Leaves each message with the fullest input that has it, and drops the inputs that keep nothing.
/// The order depends only on what each file held, so adding files one by one gives the same result.
pub fn drop_copies(facts: &mut Facts) {
    replaced::drop_replaced(facts);
    let mut inputs: Vec<&Input> = facts.each_input().collect();
    inputs.sort_by_cached_key(|input| {
        let size = (input.tally.messages(), input.text_length, input.tally.last_message);
        (
            input.needs_reading(),
            Reverse((size, input.history.len() + input.logs.len())),
            input.rank(),
        )
    });
    let mut holdings = Holdings::new(inputs.iter().copied());
    let (mut dropped, mut remainders) = (Vec::new(), Vec::new());
    for input in inputs {
        let has_anything = !input.digests().is_empty() || input.has_history();
        if has_anything && holdings.holds_all_of(input) {
            dropped.push(input.hash.clone());
            continue;
        }
        let holder = |digest: &Digest| holdings.holder(input, digest);
        let holders: HashSet<&String> =
            input.digests().iter().filter_map(holder).map(|other| &other.hash).collect();
        if !holders.is_empty() {
            let digests =
                input.digests().iter().filter(|digest| holder(digest).is_none()).copied().collect();
            remainders.push(Remainder {
                hash: input.hash.clone(),
                digests,
                holders: holders.into_iter().cloned().collect(),
            });
        }
        holdings.add(input);
    }
    drop(holdings);
    // The smallest inputs go first, while the inputs that they overlap still have all their rows.
    for remainder in remainders.into_iter().rev() {
        keep_only(remainder, facts);
    }
    for hash in dropped {
        facts.inputs.remove(&hash);
    }
}

fn keep_only(Remainder { hash, digests, holders }: Remainder, facts: &mut Facts) {
    let Some(mut input) = facts.inputs.remove(&hash) else { return };
    let texts: HashSet<u32> = digests.iter().map(|digest| digest.text).collect();
    input
        .bot_messages
        .retain(|report| text_hash(&report.text).is_none_or(|text| texts.contains(&text)));
    input.contents = Some(crate::facts::Contents(digests));
    for holder in holders.iter().filter_map(|hash| facts.inputs.get(hash)) {
        input.changes.drop_those_of(&holder.changes);
    }
    facts.inputs.insert(hash, input);
}

/// Whether nothing is lost if `whole` takes the place of `part`.
pub fn holds(whole: &Input, part: &Input) -> bool {
    let mut holdings = Holdings::new([part].into_iter());
    holdings.add(whole);
    holdings.holds_all_of(part) || replaced::replaces(whole, part)
}

/// The inputs of `earlier` whose mail is neither in `facts` nor still in their own files.
/// `entries` are those that it was read under.
pub fn lost<'a>(earlier: &'a Facts, facts: &Facts, entries: &Entries) -> Vec<&'a Input> {
    let mut holdings = Holdings::new(earlier.each_input());
    facts.each_input().for_each(|input| holdings.add(input));
    let replacements = Replacements::of(facts);
    let is_still_in_its_file = |input: &Input| {
        // The stored name is tried too, since format 1 kept no location and a dataset can move.
        let paths =
            input.origin.location.clone().into_iter().chain([path_named(&input.origin.path)]);
        // `fetch` replaces a plain volume with the packed one, once that is finished.
        paths
            .flat_map(|path| [path.with_added_extension("gz"), path])
            .filter(|path| path.is_file())
            .filter_map(|path| read_file(&path, entries))
            .any(|now| holds(&now, input))
    };
    let is_kept = |input: &Input| {
        facts.inputs.contains_key(&input.hash)
            || holdings.holds_all_of(input)
            || replacements.replace(input)
            || is_still_in_its_file(input)
    };
    earlier.each_input().filter(|input| !is_kept(input)).collect()
}
