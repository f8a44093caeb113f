//! Tells what an input is from its first bytes.

use memchr::memmem;

use super::separator::{common_headers, opens_message, stray_length};
use super::{BOM, page};
use crate::text::decode_lines;

/// How far into an input its first message may start.
pub const SNIFF_LIMIT: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Mbox,
    /// An .eml file or a Maildir entry.
    Single,
    HtmlPage,
    TextPages,
    /// What `fetch --builds` saves.
    BuildHistory,
    /// A zip or the like, by name.
    Bundle(&'static str),
    Empty,
    NotMail,
}

pub fn container(head: &[u8]) -> Container {
    if let Some(name) = bundle(head) {
        return Container::Bundle(name);
    }
    let text = skip_padding(head);
    let headers = leading_headers(text);
    if text.is_empty() {
        Container::Empty
    } else if text.starts_with(b"{\"buildsift_history\":") {
        Container::BuildHistory
    } else if opens_message(text) {
        Container::Mbox
    } else if headers.is_mail && (headers.is_complete || !holds_separator(text)) {
        Container::Single
    } else if text.starts_with(b"<") && memmem::find(text, page::ARTICLE_START.as_bytes()).is_some()
    {
        Container::HtmlPage
    } else if page::opens_text_page(&decode_lines(&text[..text.len().min(4096)])) {
        Container::TextPages
    } else if holds_separator(text) {
        Container::Mbox
    } else {
        Container::NotMail
    }
}

/// Without a byte order mark or blank lines before it.
pub fn skip_padding(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes).trim_ascii_start()
}

/// Whether the text starts with the headers of a message.
pub fn opens_with_headers(text: &[u8]) -> bool {
    leading_headers(text).is_mail
}

fn bundle(head: &[u8]) -> Option<&'static str> {
    if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
        Some("zip")
    } else if head.starts_with(b"7z\xbc\xaf") {
        Some("7z")
    } else if head.get(257..262) == Some(b"ustar") && head[..257].contains(&0) {
        Some("tar")
    } else {
        None
    }
}

fn holds_separator(text: &[u8]) -> bool {
    memmem::find_iter(text, b"\nFrom ").any(|at| opens_message(&text[at + 1..]))
}

struct Headers {
    is_mail: bool,
    /// Whether it has headers that pipermail drops. If so, it is a single message, and not a volume
    /// that lost its first line.
    is_complete: bool,
}

fn leading_headers(text: &[u8]) -> Headers {
    let names = Vec::from_iter(common_headers(&text[stray_length(text)..]));
    let has = |wanted: &str| names.iter().any(|name| name.eq_ignore_ascii_case(wanted.as_bytes()));
    Headers {
        is_mail: has("from") && names.len() > 1,
        is_complete: ["received", "to", "content-type", "list-id"].into_iter().any(has),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn containers_are_told_from_their_bytes() {
        let volume = "From a at b  Thu Dec 18 03:47:34 2025\nFrom: a\nSubject: s\n\nhi\n";
        for (text, expected) in [
            (format!("\u{feff}\r\n{volume}"), Container::Mbox),
            (format!("My saved mail\n\n{volume}"), Container::Mbox),
            (format!("From: a\nSubject: lost its separator\n\n{volume}"), Container::Mbox),
            (format!("From: a\nTo: b\n\nlook:\n{volume}"), Container::Single),
            (
                "Subject (PR #1)\r\n\r\n[Ann via llvm-commits]\r\n\r\nhi".into(),
                Container::TextPages,
            ),
            ("<html><!--beginarticle-->".into(), Container::HtmlPage),
            ("<html>an index".into(), Container::NotMail),
            ("name: value\nother: yaml\n".into(), Container::NotMail),
            ("PK\x03\x04".into(), Container::Bundle("zip")),
            (" \n".into(), Container::Empty),
        ] {
            assert_eq!(container(text.as_bytes()), expected, "{text}");
        }
    }
}
