//! Gives a log one form, however it was saved, wrapped or pasted.

mod branches;
mod broken_lines;
mod cmake;
mod prefixes;

use std::borrow::Cow;

pub use broken_lines::mended;
pub use cmake::indented;
pub use prefixes::{Cleaner, without_margin};

use super::block::Line;
use crate::text::{regex, strip_escapes};

/// Rules see this much of a line.
const LINE_LIMIT: usize = 4096;

/// Without colour, and without the no-break spaces of text that is copied from a browser.
pub fn plain(line: &str) -> Cow<'_, str> {
    // Pagers, editors and JSON each spell the escape character in their own way.
    let spelt_out =
        regex!(r"(?:\^\[|␛|\x{fffd}|ESC|#033|\\(?:e|033|x1[bB]|u001[bB]))\[[0-9;]*[mK]");
    let line = match memchr::memchr(b'[', line.as_bytes()) {
        Some(_) => spelt_out.replace_all(line, ""),
        None => Cow::Borrowed(line),
    };
    if memchr::memchr2(0x1b, 0xa0, line.as_bytes()).is_none() {
        return line;
    }
    Cow::Owned(strip_escapes(&line).replace('\u{a0}', " "))
}

/// Splits a line at carriage returns, with which progress displays start it again.
pub fn parts(line: &str) -> impl Iterator<Item = &str> {
    let line = line.trim_end();
    let ends = memchr::memchr_iter(b'\r', line.as_bytes()).chain([line.len()]);
    ends.scan(0, |start, end| Some(&line[std::mem::replace(start, end + 1)..end]))
}

/// Some lines of a log, each with its number.
#[derive(Default)]
pub struct Window {
    text: String,
    /// Each line's number, and where it ends in the text.
    ends: Vec<(i64, usize)>,
}

impl Window {
    pub fn push(&mut self, number: i64, line: &str) {
        self.text.push_str(&line[..line.floor_char_boundary(LINE_LIMIT)]);
        self.ends.push((number, self.text.len()));
    }

    /// Adds to the last line.
    fn extend(&mut self, words: &str) {
        self.text.push_str(words);
        if let Some((_, end)) = self.ends.last_mut() {
            *end = self.text.len();
        }
    }

    /// The memory that the window takes, counting the entries of empty lines.
    pub fn size(&self) -> usize {
        self.text.len() + 32 * self.ends.len()
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.ends.iter().scan(0, |start, (number, end)| {
            Some(Line::new(*number, &self.text[std::mem::replace(start, *end)..*end]))
        })
    }
}
