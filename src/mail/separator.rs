//! Tells an mbox separator from a body line that happens to start with `From `.
//!
//! Only the line and the next few decide, so a file can be split from any point in it.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// The bytes, from the start of the line, that can matter.
pub const LOOKAHEAD: usize = 512;

const STRAY_LINES: usize = 3;

/// `git format-patch` opens every patch with this fixed date.
const GIT_PATCH_DATE: &[u8] = b"Mon Sep 17 00:00:00 2001";

const COMMON_HEADERS: &[&str] = &[
    "arc-seal",
    "authentication-results",
    "cc",
    "content-type",
    "date",
    "delivered-to",
    "dkim-signature",
    "from",
    "list-id",
    "message-id",
    "mime-version",
    "received",
    "reply-to",
    "return-path",
    "sender",
    "status",
    "subject",
    "to",
];

static DATED: LazyLock<Regex> = LazyLock::new(|| {
    let date =
        r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:[A-Z][a-z]{2} +\d\d?|\d\d? +[A-Z][a-z]{2} +\d{4})";
    let clock = r"\d\d?:\d\d(?::\d\d)?(?: +(?:[+-]?\d{4}|\(?[A-Z]{1,5}\)?)){0,3}";
    Regex::new(&format!(r"(?-u)(?:^| ){date} +{clock}$")).expect("a constant pattern is valid")
});

/// Whether `text`, which starts at the start of a line, opens a message.
pub fn opens_message(text: &[u8]) -> bool {
    let text = &text[..text.len().min(LOOKAHEAD)];
    let Some(rest) = text.strip_prefix(b"From ") else { return false };
    let Some(end) = memchr::memchr(b'\n', rest) else { return false };
    let below = &rest[end + 1..];
    let Some(header) = header_name(&below[stray_length(below)..]) else { return false };
    let envelope = rest[..end].trim_ascii();
    if envelope.ends_with(GIT_PATCH_DATE) {
        return false;
    }
    let bare_address = envelope.contains(&b'@') && !envelope.contains(&b' ');
    let undated = matches!(envelope, b"" | b"-" | b"MAILER-DAEMON") || bare_address;
    DATED.is_match(envelope) || (undated && is_common_header(header))
}

/// How many bytes stand before the next header, where a forwarding program or an editor put a few
/// stray lines among the headers, or quoted the `From:`. It is 0 unless two common headers follow.
pub fn stray_length(text: &[u8]) -> usize {
    let mut at = 0;
    for line in text.split_inclusive(|byte| *byte == b'\n').take(STRAY_LINES + 1) {
        let quotes = line.iter().take_while(|byte| **byte == b'>').count();
        let start = if line[quotes..].starts_with(b"From:") { at + quotes } else { at };
        if header_name(&text[start..]).is_some() {
            // Most mail has nothing stray, and so needs no look at the headers below.
            let is_stray = start > 0 && common_headers(&text[start..]).nth(1).is_some();
            return if is_stray { start } else { 0 };
        }
        if line.trim_ascii().is_empty() {
            break;
        }
        at += line.len();
    }
    0
}

/// The names of the common headers among those that `text` starts with.
pub fn common_headers(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| *byte == b'\n')
        .filter(|line| !line.starts_with(b" ") && !line.starts_with(b"\t"))
        .map_while(header_name)
        .filter(|name| is_common_header(name))
}

/// The name of the header that `line` starts with.
pub fn header_name(line: &[u8]) -> Option<&[u8]> {
    let end =
        line.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte))?;
    (end > 0 && line[end] == b':').then(|| &line[..end])
}

pub fn is_common_header(name: &[u8]) -> bool {
    name.starts_with(b"X-")
        || COMMON_HEADERS.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mail_program_opens_a_message() {
        for line in [
            "From llvm-commits at lists.llvm.org  Thu Dec 18 03:47:34 2025",
            "From scrambled (address)  Tue May  1 16:09:37 2012",
            "From 123@xxx Tue Mar 19 09:13:51 +0000 2019\r",
            "From - Tue Mar 19 09:13:51 2019",
            "From Tue Mar 19 09:13:51 2019",
            "From -",
            "From \r",
            "From mboxrd@git Thu Jan  1 00:00:00 1970",
        ] {
            assert!(opens_message(format!("{line}\nFrom: a\n").as_bytes()), "{line}");
            for stray in [">", ">>", "Fwd\n", ">From a at b  Thu Dec 18\n -- sent on --\n>"] {
                let text = format!("{line}\n{stray}From: a\n folded\nDate: b\n");
                assert!(opens_message(text.as_bytes()), "{text}");
            }
        }
    }

    #[test]
    fn body_lines_do_not() {
        for text in [
            "From 0123456789012345678901234567890123456789 Mon Sep 17 00:00:00 2001\nFrom: a\n",
            "From the log:\nDate: today\n",
            "From https://github.com/llvm/llvm-project\nfatal: bad object\n",
            "From a at b  Thu Dec 18 03:47:34 2025\nis how it starts\n",
            "From \nNote: this\n",
            "From a at b  Thu Dec 18 03:47:34 2025\nis how it starts, and then\nDate: today\n",
            "From 0123456789012345678901234567890123456789 Mon Sep 17 00:00:00 2001\n>From: a\nDate: b\n",
        ] {
            assert!(!opens_message(text.as_bytes()), "{text}");
        }
    }
}
