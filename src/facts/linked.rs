//! The builds that a person links, each with their words around it.

use super::Link;
use crate::bots::links;
use crate::text::{decode_lines, finder, regex, squeeze};

const TEXT_LIMIT: usize = 300;
/// Up to this much of the text comes before the link, since people mostly explain first.
const TEXT_BEFORE: usize = 200;
const LINK_LIMIT: usize = 100;
/// Replaces each link in the text, since a list of URLs would leave no room for the words.
const STAND_IN: &str = "[link]";

/// `source` has every field but `url` and `text`, and is only made where there is a link.
pub fn find(body: &[u8], source: impl FnOnce() -> Link) -> Vec<Link> {
    // Almost no message has this word, so the slower search below seldom runs.
    if finder!(b"builders").find(body).is_none() {
        return Vec::new();
    }
    let words = own_words(&decode_lines(body));
    let (mut text, mut found, mut done) = (String::new(), Vec::<(String, usize)>::new(), 0);
    for (url, place) in links::find(&words) {
        text += &words[done..place.start];
        done = place.end;
        let is_pasted =
            text.trim_end_matches([' ', '<']).ends_with("Full details are available at:");
        if !is_pasted && found.len() < LINK_LIMIT && found.iter().all(|(known, _)| *known != url) {
            found.push((url, text.len()));
        }
        text += STAND_IN;
    }
    text += &words[done..];
    let source = source();
    found
        .into_iter()
        .map(|(url, at)| Link { url, text: around(&text, at), ..source.clone() })
        .collect()
}

/// The text on one line, without quotes, patches, the closing link to the PR, or the list's footer.
fn own_words(text: &str) -> String {
    let mut words = String::new();
    let mut is_in_patch = false;
    for line in text.lines().map(str::trim_start) {
        if regex!(r"^(?:_{30,}\s*$|diff --git a/)").is_match(line) && !is_in_patch {
            break;
        }
        if line.starts_with("```") {
            is_in_patch =
                !is_in_patch && regex!(r"^`+ *(?:diff|patch|suggestion)\b").is_match(line);
        } else if !is_in_patch && (!line.starts_with('>') || line.starts_with(">From ")) {
            words += line.trim_start_matches('>');
            words += "\n";
        }
    }
    squeeze(&regex!(r"(?m)^https://github\.com/\S+/pull/[0-9]+\s*\z").replace(&words, ""))
}

fn around(text: &str, at: usize) -> String {
    let mut after: Vec<char> = text[at..].chars().take(TEXT_LIMIT + 1).collect();
    let room_before = TEXT_BEFORE.max(TEXT_LIMIT.saturating_sub(after.len()));
    let mut before: Vec<char> = text[..at].chars().rev().take(room_before + 1).collect();
    cut_to(&mut before, room_before);
    cut_to(&mut after, TEXT_LIMIT - before.len());
    before.into_iter().rev().chain(after).collect()
}

fn cut_to(characters: &mut Vec<char>, limit: usize) {
    if characters.len() > limit {
        characters.truncate(limit - 1);
        characters.push('…');
    }
}
