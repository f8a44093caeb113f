//! A rule's pattern, with a list of words of which every match contains at least one.
//!
//! One scan for the words of all patterns shows which patterns can match a block. Most are
//! therefore never run, and many are never compiled.

use std::ops::Deref;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use regex::{Captures, Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, HirKind};
use serde::Deserialize;

/// A field that takes one string or a list of them.
#[derive(Deserialize)]
#[serde(from = "Strings", bound = "T: From<String>")]
pub struct OneOrMore<T>(pub Vec<T>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "a string or a list of strings")]
enum Strings {
    One(String),
    More(Vec<String>),
}

impl<T: From<String>> From<Strings> for OneOrMore<T> {
    fn from(strings: Strings) -> Self {
        OneOrMore(match strings {
            Strings::One(one) => vec![one.into()],
            Strings::More(more) => more.into_iter().map(T::from).collect(),
        })
    }
}

impl<T> Default for OneOrMore<T> {
    fn default() -> Self {
        OneOrMore(Vec::new())
    }
}

impl<T> Deref for OneOrMore<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    source: String,
    /// Empty where a match needs no particular word.
    pub words: Vec<Vec<u8>>,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        let syntax = ParserBuilder::new().multi_line(true).build().parse(&source);
        let words = syntax.ok().as_ref().and_then(needed_words).unwrap_or_default();
        Pattern { source, words, compiled: OnceLock::new() }
    }
}

impl Pattern {
    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn regex(&self) -> Result<&Regex> {
        let compiled =
            self.compiled.get_or_init(|| RegexBuilder::new(&self.source).multi_line(true).build());
        compiled.as_ref().map_err(|error| {
            // The last line of a syntax error is its cause; the others draw the pattern.
            let error = error.to_string();
            anyhow!(
                "bad pattern: {}",
                error.lines().last().unwrap_or_default().trim_start_matches("error: ")
            )
        })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex().is_ok_and(|regex| regex.is_match(text))
    }

    pub fn captures<'t>(&self, text: &'t str) -> Option<Captures<'t>> {
        self.regex().ok()?.captures(text)
    }
}

fn needed_words(syntax: &Hir) -> Option<Vec<Vec<u8>>> {
    match syntax.kind() {
        HirKind::Literal(literal) => Some(vec![literal.0.to_vec()]),
        HirKind::Capture(group) => needed_words(&group.sub),
        HirKind::Repetition(repeat) if repeat.min > 0 => needed_words(&repeat.sub),
        // The words of any one part are enough. Longer words are rarer, so the part whose shortest
        // word is longest is chosen.
        HirKind::Concat(parts) => parts
            .iter()
            .filter_map(needed_words)
            .max_by_key(|words| words.iter().map(Vec::len).min()),
        HirKind::Alternation(choices) => {
            Some(choices.iter().map(needed_words).collect::<Option<Vec<_>>>()?.concat())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_that_no_match_can_do_without_are_needed() {
        let words = |source: &str| -> Vec<String> {
            Pattern::from(source.to_owned())
                .words
                .into_iter()
                .map(|word| String::from_utf8(word).unwrap())
                .collect()
        };
        assert_eq!(words("a(?:optional)?.*(?<x>first|second)+"), ["first", "second"]);
        assert!(words("word|[0-9]+").is_empty() && words("(?i)word").is_empty());
    }
}
