//! Feeds the messages of one opened input to a harvest.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

use super::decompress::StreamFault;
use crate::bots::entries::Entries;
use crate::bots::{history, links::closing_pull_request};
use crate::facts::MessageKind;
use crate::facts::harvest::Harvest;
use crate::mail::sniff::{self, Container};
use crate::mail::split::{End, LOOKBEHIND, Record, Splitter};
use crate::mail::{MESSAGE_LIMIT, Message, page};
use crate::text::{decode, decode_lines, thousands};

/// Text before the first message that is longer than this is more than a title.
const TITLE_LIMIT: u64 = 1024;
/// Saved pages are searched in pieces of about this size.
const PAGE_PIECE: u64 = 1 << 20;

pub fn whole(text: &mut dyn Read, container: Container, entries: &Entries) -> Harvest {
    match container {
        Container::Mbox => mbox(text, 0..u64::MAX, entries),
        Container::TextPages => text_pages(text, entries),
        Container::BuildHistory => history(text),
        _ => one_message(text, container, entries),
    }
}

fn history(text: &mut dyn Read) -> Harvest {
    let mut harvest = Harvest::default();
    let (mut reader, mut offset) = (BufReader::new(text), 0);
    loop {
        let mut line = Vec::new();
        let read = history::read_line(&mut reader, &mut line);
        let page = sniff::skip_padding(&line).trim_ascii_end();
        // A page that parses is whole, even if the stream breaks right after it.
        let added = if page.is_empty() { Ok(()) } else { harvest.add_history(offset, page) };
        if let Some(fault) = read.clone().err().or(added.err()) {
            harvest.add_damage(
                offset,
                format!("{fault}; run the same `fetch --builds` again, which repairs what it can"),
            );
        }
        if read.is_err() || line.is_empty() {
            return harvest;
        }
        offset += line.len() as u64;
    }
}

fn one_message(text: &mut dyn Read, container: Container, entries: &Entries) -> Harvest {
    let mut harvest = Harvest::default();
    let mut bytes = Vec::new();
    if let Err(error) = text.take(MESSAGE_LIMIT as u64 + 1).read_to_end(&mut bytes) {
        harvest.add_damage(0, format!("{error}; the message is lost"));
        return harvest;
    }
    if bytes.len() > MESSAGE_LIMIT {
        harvest.add_problem(0, oversize());
    }
    if container != Container::HtmlPage {
        add_message(&mut harvest, 0, sniff::skip_padding(&bytes), false, entries);
        return harvest;
    }
    match page::parse_html(&decode_lines(&bytes)) {
        Ok(message) => drop(harvest.add(0, &message, entries)),
        Err(reason) => harvest.add_damage(0, reason),
    }
    harvest
}

/// Holds only the page in hand and the piece that follows it.
fn text_pages(text: &mut dyn Read, entries: &Entries) -> Harvest {
    let mut harvest = Harvest::default();
    let mut reader = BufReader::new(text);
    let (mut held, mut held_offset) = (String::new(), 0);
    loop {
        let mut piece = Vec::new();
        // A piece ends with a whole line, so that no character or CRLF is split.
        let read = (reader.by_ref().take(PAGE_PIECE).read_to_end(&mut piece))
            .and_then(|_| reader.by_ref().take(PAGE_PIECE).read_until(b'\n', &mut piece));
        let is_last = piece.is_empty() || read.is_err();
        held.push_str(&decode_lines(&piece));

        let mut done = held.len();
        for (range, message) in page::parse_text(&held) {
            let offset = held_offset + range.start as u64;
            let is_oversize = range.len() > MESSAGE_LIMIT;
            if range.end == held.len() && (read.is_err() || !(is_last || is_oversize)) {
                done = range.start;
                break;
            }
            if is_oversize {
                harvest.add_problem(offset, oversize());
            }
            harvest.add(offset, &message, entries);
        }
        if let Err(error) = read {
            harvest.add_damage(
                held_offset + done as u64,
                format!("{error}; the messages from here on are lost"),
            );
        }
        if is_last {
            return harvest;
        }
        // After an oversize page, the next page's head may have begun in the last few lines.
        if done == held.len() {
            done = held.floor_char_boundary(done.saturating_sub(TITLE_LIMIT as usize));
        }
        held.drain(..done);
        held_offset += done as u64;
    }
}

/// Where a reader must stand for [`mbox`] to read `range`.
pub fn start_of(range: &Range<u64>) -> u64 {
    range.start.saturating_sub(LOOKBEHIND as u64)
}

/// The messages that start in `range`.
pub fn mbox(text: &mut dyn Read, range: Range<u64>, entries: &Entries) -> Harvest {
    let mut harvest = Harvest::default();
    Splitter::default().split(text, start_of(&range), range.end, &mut |record| {
        if record.offset >= range.start {
            add_record(&mut harvest, &record, entries);
        }
    });
    harvest
}

fn add_record(harvest: &mut Harvest, record: &Record<'_>, entries: &Entries) {
    let offset = record.offset;
    let bytes = sniff::skip_padding(record.bytes);
    if let End::Error(error) = record.end {
        let after_a_whole_stream =
            matches!(StreamFault::within(error), Some(StreamFault::TrailingBytes(_)));
        let is_whole = after_a_whole_stream || is_finished_comment(bytes);
        let lost_from = if is_whole { offset + record.length } else { offset };
        harvest.add_damage(lost_from, format!("{error}; the messages from here on are lost"));
        if !is_whole {
            return;
        }
    }
    if !record.separated && !sniff::opens_with_headers(bytes) {
        if record.length > TITLE_LIMIT && !bytes.is_empty() {
            let length = thousands(record.length);
            harvest.add_problem(offset, format!("the first {length} bytes belong to no message"));
        }
        return;
    }
    if record.oversize {
        harvest.add_problem(offset, oversize());
    }
    add_message(harvest, offset, bytes, matches!(record.end, End::Last), entries);
}

fn add_message(
    harvest: &mut Harvest,
    offset: u64,
    bytes: &[u8],
    ends_mbox: bool,
    entries: &Entries,
) {
    let is_cut = match Message::parse(bytes) {
        Err(reason) => {
            let unread = || (Message { body: bytes.into(), ..Message::default() }, false);
            let (headers, _) = Message::parse_headers(bytes).unwrap_or_else(|_| unread());
            return harvest.add_unreadable(offset, &headers, &reason);
        }
        // A message that is cut within its headers has no facts, and could never be matched with a
        // full copy.
        Ok(message) if ends_mbox && message.body.is_empty() && !ends_with_blank_line(bytes) => true,
        Ok(message) => {
            harvest.add(offset, &message, entries) == MessageKind::BuildbotComment
                && ends_mbox
                && is_open(&message)
        }
    };
    if is_cut {
        harvest.add_damage(offset, "the archive is cut short in this message".to_owned());
    }
}

fn ends_with_blank_line(bytes: &[u8]) -> bool {
    bytes.ends_with(b"\n\n") || bytes.ends_with(b"\n\r\n")
}

/// Whether the bytes end as a complete comment does, with the PR's link and a blank line.
fn is_finished_comment(bytes: &[u8]) -> bool {
    let tail = decode_lines(&bytes[bytes.len().saturating_sub(200)..]);
    tail.ends_with("\n\n")
        && tail.trim_end().lines().last().and_then(closing_pull_request).is_some()
}

/// Whether a report's code fence is never closed. In plain text, that is the only sign of a cut.
fn is_open(message: &Message<'_>) -> bool {
    let text = decode(&message.body);
    closing_pull_request(&text).is_none() && text.matches("\n```").count() < 2
}

fn oversize() -> String {
    format!(
        "the message passes the limit of {} MiB; only its start was read in full",
        MESSAGE_LIMIT >> 20
    )
}
