//! The mail that GitHub's activity on a PR turns into.

use crate::llvm::{SUMMARY_MARKER, is_bot};
use crate::model::Place;
use crate::text::{decode, finder, non_empty, regex};

/// A leak has an address line for each commit, and GitHub lists at most 250.
const LEAK_LINE_LIMIT: usize = 600;

/// What the first line of PR mail says.
#[derive(Debug, PartialEq)]
pub enum Opening<'a> {
    /// `https://github.com/<login> <verb> <rest>`
    Action {
        login: &'a str,
        verb: &'a str,
        rest: &'a str,
    },
    /// `<login> wrote:`
    Comment {
        login: &'a str,
    },
    ReviewComment,
}

pub fn opening(line: &str) -> Option<Opening<'_>> {
    let line = line.trim();
    if let Some(action) = line.strip_prefix("https://github.com/") {
        let (login, rest) = action.split_once(' ')?;
        let (verb, rest) = rest.split_once(' ').unwrap_or((rest, ""));
        return Some(Opening::Action { login, verb: verb.trim_end_matches([':', '.']), rest });
    }
    if line == "================" {
        return Some(Opening::ReviewComment);
    }
    let login = line.strip_suffix(" wrote:").or_else(|| line.strip_suffix(" edited a comment:"))?;
    (!login.contains([' ', '>'])).then_some(Opening::Comment { login })
}

/// The body from its real first line on. Where a PR's commits have a non-ASCII author, the end of
/// the header block can leak into the body: addresses, `Message-ID:` and `In-Reply-To:`, or the
/// addresses alone.
pub fn skip_header_leak(body: &[u8]) -> &[u8] {
    let body = body.trim_ascii_start();
    let (mut leaked, mut only_addresses) = (false, true);
    let mut at = 0;
    for line in body.split_inclusive(|byte| *byte == b'\n').take(LEAK_LINE_LIMIT) {
        let text = decode(&line[..line.len().min(1024)]);
        if opening(&text).is_some() {
            return if leaked || only_addresses { &body[at..] } else { body };
        }
        // A person's reply, which quotes a mail with its headers.
        if text.starts_with('>') || text.starts_with("From:") || text.starts_with("On ") {
            break;
        }
        leaked |= text.starts_with("Message-ID:") || text.starts_with("In-Reply-To:");
        only_addresses = only_addresses
            && regex!(r"(?:^|<[^<>]+(?: at |@|\(a\))[^<>]+>|\?=),?$").is_match(text.trim());
        at += line.len();
    }
    body
}

/// Where a person wrote, their login, and what they wrote. `None` for a bot, or for mail with no words.
pub fn words<'a>(opening: &Opening<'a>, body: &'a [u8]) -> Option<(Place, &'a [u8], &'a [u8])> {
    let after_line = |text: &'a [u8]| &text[memchr::memchr(b'\n', text).unwrap_or(text.len())..];
    let (place, login, words) = match *opening {
        Opening::Action { login, verb: "created", .. } => {
            (Place::Description, login.as_bytes(), description(body))
        }
        Opening::Action { login, verb: "approved" | "commented" | "requested", .. }
        | Opening::Comment { login } => (Place::Comment, login.as_bytes(), after_line(body)),
        Opening::Action { .. } => return None,
        // The hunk that it is about comes first.
        Opening::ReviewComment => {
            let rest = body[finder!(b"\n----------------").find(body)?..].trim_ascii_start();
            let rest = after_line(rest).trim_ascii_start();
            (Place::Comment, &rest[..memchr::memchr(b' ', rest)?], after_line(rest))
        }
    };
    (!is_bot(&decode(login))).then_some((place, login, words))
}

/// The description in a `created` mail: what comes before its patches.
pub fn description(body: &[u8]) -> &[u8] {
    // The first line says only who created which PR.
    let body = &body[memchr::memchr(b'\n', body).unwrap_or(body.len())..];
    let end = finder!(b" Mon Sep 17 00:00:00 2001").find(body).unwrap_or(body.len());
    // The patch's first line holds a hash, which is no part of the description.
    &body[..memchr::memrchr(b'\n', &body[..end])
        .filter(|_| end < body.len())
        .unwrap_or(end)
        .min(1 << 16)]
}

/// The files that the patches in a mail change.
pub fn patched_files(body: &[u8]) -> Vec<String> {
    let file = |at: usize| {
        let line = &body[at + 1..];
        let line = decode(&line[..memchr::memchr(b'\n', line).unwrap_or(line.len()).min(4096)]);
        non_empty(line.rsplit_once(" b/")?.1)
    };
    finder!(b"\ndiff --git a/").find_iter(body).filter_map(file).collect()
}

/// The summary that a bot posts on every new PR.
#[derive(Debug, PartialEq)]
pub struct Summary<'a> {
    pub login: &'a str,
    pub name: Option<&'a str>,
    pub files: Vec<String>,
    /// Added and removed, in all the files.
    pub lines: Option<(i64, i64)>,
}

/// The poster has been llvmbot, and may be another bot.
pub fn is_summary(login: &str, comment: &str) -> bool {
    is_bot(login) && comment.starts_with(SUMMARY_MARKER)
}

/// The summary without the diff that it embeds.
pub fn before_diff(body: &[u8]) -> &[u8] {
    &body[..finder!(b"\n``````````").find(body).unwrap_or(body.len())]
}

pub fn summary(text: &str) -> Option<Summary<'_>> {
    let author = text.lines().find_map(|line| line.strip_prefix("Author: "))?;
    let (name, login) = author.trim_end().strip_suffix(')')?.rsplit_once('(')?;
    let list = regex!(r"[0-9] Files? Affected:")
        .find_iter(text)
        .last()
        .map_or("", |label| &text[label.end()..]);
    let file = |line: &str| {
        let (_, path) = line.strip_prefix("- (")?.split_once(") ")?;
        non_empty(path.rsplit_once(" (").map_or(path, |(path, _)| path))
    };
    let lines = list
        .lines()
        .filter_map(changed_lines)
        .reduce(|(a, b), (added, removed)| (a + added, b + removed));
    Some(Summary {
        lines,
        login: Some(login).filter(|login| !login.is_empty())?,
        name: Some(name.trim()).filter(|name| !matches!(*name, "" | "None")),
        files: list.lines().filter_map(file).collect(),
    })
}

/// The lines added and removed, from `- (modified) a.cpp (+1-2)`.
fn changed_lines(line: &str) -> Option<(i64, i64)> {
    let (_, counts) = line.strip_prefix("- (")?.trim_end().strip_suffix(')')?.rsplit_once('(')?;
    let (added, removed) = counts.split_once('-').unwrap_or((counts, "0"));
    let added = if added.is_empty() { "0" } else { added.strip_prefix('+')? };
    Some((added.parse::<u32>().ok()?.into(), removed.parse::<u32>().ok()?.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_leak_is_skipped_and_a_quoted_mail_is_not() {
        let leak = "=?utf-8?q?J=C3=B6?= <j at x>,\nAl <a at x>\nMessage-ID: <1>\nIn-Reply-To:\n <2>\n\n\nllvm-ci wrote:\n";
        assert_eq!(skip_header_leak(leak.as_bytes()), b"llvm-ci wrote:\n");
        for reply in ["Look:\n\nllvm-ci wrote:\n", "From: x\nMessage-ID: <1>\n\nllvm-ci wrote:\n"] {
            assert_eq!(skip_header_leak(reply.as_bytes()), reply.as_bytes());
        }
    }

    #[test]
    fn a_summary_gives_the_author_and_files() {
        let text = "Author: Jo (Joe) Doe (jo-d)\n\nAuthor: Another (x)\n- (modified) prose (+1)\n**2 Files Affected:**\n\n\
            - (modified) a/b (1).cpp (+1-2) \n- (added) c.ll (+9) \n";
        let files = vec!["a/b (1).cpp".into(), "c.ll".into()];
        assert_eq!(
            summary(text),
            Some(Summary {
                login: "jo-d",
                name: Some("Jo (Joe) Doe"),
                files,
                lines: Some((10, 2))
            })
        );
        assert_eq!(summary("Author: None (x)").unwrap().name, None);
    }
}
