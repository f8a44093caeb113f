//! Feeds the messages of one opened input to a harvest.

use std::io::Read;
use std::ops::Range;

use super::decompress::TrailingBytes;
use crate::bots::{Bot, closing_pull_request};
use crate::facts::harvest::Harvest;
use crate::mail::sniff::{self, Container};
use crate::mail::split::{End, LOOKBEHIND, Record, Splitter};
use crate::mail::{MESSAGE_LIMIT, Message, page};
use crate::text::{decode, decode_lines, thousands};

/// Text before the first message that is longer than this is more than a title.
const TITLE_LIMIT: u64 = 1024;

pub fn whole(text: &mut dyn Read, container: Container) -> Harvest {
    if container == Container::Mbox {
        return mbox(text, 0..u64::MAX);
    }
    let mut harvest = Harvest::default();
    let mut bytes = Vec::new();
    if let Err(error) = text.take(MESSAGE_LIMIT as u64 + 1).read_to_end(&mut bytes) {
        harvest.add_damage(0, format!("{error}; the message is lost"));
        return harvest;
    }
    if bytes.len() > MESSAGE_LIMIT {
        harvest.add_problem(0, oversize());
    }
    match container {
        Container::TextPages => {
            for (offset, message) in page::parse_text(&decode_lines(&bytes)) {
                harvest.add(offset, &message);
            }
        }
        Container::HtmlPage => match page::parse_html(&decode_lines(&bytes)) {
            Ok(message) => drop(harvest.add(0, &message)),
            Err(reason) => harvest.add_damage(0, reason),
        },
        _ => match Message::parse(sniff::skip_padding(&bytes)) {
            Ok(message) => drop(harvest.add(0, &message)),
            Err(reason) => harvest.add_unreadable(0, &reason),
        },
    }
    harvest
}

/// Where a reader must stand for [`mbox`] to read `range`.
pub fn start_of(range: &Range<u64>) -> u64 {
    range.start.saturating_sub(LOOKBEHIND as u64)
}

/// The messages that start in `range`.
pub fn mbox(text: &mut dyn Read, range: Range<u64>) -> Harvest {
    let mut harvest = Harvest::default();
    Splitter::default().split(text, start_of(&range), range.end, &mut |record| {
        if record.offset >= range.start {
            add_record(&mut harvest, &record);
        }
    });
    harvest
}

fn add_record(harvest: &mut Harvest, record: &Record<'_>) {
    let offset = record.offset;
    let bytes = sniff::skip_padding(record.bytes);
    if let End::Error(error) = record.end {
        let after_a_whole_stream = error.get_ref().is_some_and(|inner| inner.is::<TrailingBytes>());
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
    match Message::parse(bytes) {
        Err(reason) => harvest.add_unreadable(offset, &reason),
        Ok(message) => {
            let kind = harvest.add(offset, &message);
            if matches!(record.end, End::Last) && is_cut(&message, kind, bytes) {
                harvest.add_damage(offset, "the archive is cut short in this message".to_owned());
            }
        }
    }
}

/// A comment shows that it is whole: it ends with its PR's link and a blank line.
fn is_finished_comment(bytes: &[u8]) -> bool {
    let tail = decode_lines(&bytes[bytes.len().saturating_sub(200)..]);
    tail.ends_with("\n\n")
        && tail.trim_end().lines().last().and_then(closing_pull_request).is_some()
}

/// Plain text has no checksum, but a cut shows in the headers or in a report's open fence.
fn is_cut(message: &Message<'_>, kind: &str, bytes: &[u8]) -> bool {
    if kind != Bot::LlvmCi.name() {
        return message.body.is_empty() && !bytes.ends_with(b"\n");
    }
    let text = decode(&message.body);
    closing_pull_request(&text).is_none() && text.matches("\n```").count() < 2
}

fn oversize() -> String {
    format!(
        "the message passes the limit of {} MiB; only its start was read in full",
        MESSAGE_LIMIT >> 20
    )
}
