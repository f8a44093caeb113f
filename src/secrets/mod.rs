//! Hides the values of variables, passwords, tokens and private keys in what a build printed.
//!
//! Every line stays a line, so that line numbers still hold.

mod patterns;
mod settings;

use std::ops::Range;

use crate::text::{regex, strip_escapes};
use settings::{Rest, closing_quote, is_harmless, is_secret, without_margin};

const HIDDEN: &str = "***";
/// A quote or a key that doesn't end hides at most this many lines.
const OPEN_LINES: usize = 200;
/// This many lines wait to see whether they are the rest of a value without quotes.
const HELD_LINES: usize = 20;
/// A secret is also hidden wherever it returns, unless it is so short that other text could equal it.
const KNOWN_LENGTH: usize = 8;
const KNOWN_LIMIT: usize = 200;

/// Hides the secrets in a text that is at hand whole.
pub fn hide(text: &str) -> String {
    let mut filter = Filter::default();
    text.split('\n').for_each(|line| filter.push(line));
    filter.finish().join("\n")
}

/// Hides the secrets in a log of any length, a line at a time.
#[derive(Default)]
pub struct Filter {
    known: Vec<String>,
    open: Open,
    lines_open: usize,
    held: Vec<String>,
    ready: Vec<String>,
}

/// The value that the line above may have left unfinished.
#[derive(Default, Clone, Copy, PartialEq)]
enum Open {
    #[default]
    Nothing,
    Quote(char),
    PrivateKey,
    /// A value without quotes. It lasts to the next line of a shell's trace, or of a list of variables.
    Bare {
        is_traced: bool,
    },
}

impl Filter {
    /// Takes in a line of the environment as Buildbot lists it. A line that sets nothing is the rest
    /// of a value.
    pub fn learn(&mut self, line: &str) {
        match regex!("^  ([^ =]+)=(.*)$").captures(line) {
            Some(setting) if !is_secret(&setting[1]) => {}
            Some(setting) => self.remember(&setting[2]),
            None => self.remember(line),
        }
    }

    pub fn push(&mut self, line: &str) {
        let line = &*strip_escapes(line);
        self.lines_open += 1;
        // No value is worth losing a build's error for.
        if self.open != Open::Nothing && (self.lines_open > OPEN_LINES || is_news(line)) {
            self.close();
        }
        match self.open {
            Open::Nothing => self.add(line),
            Open::Quote(quote) => {
                if closing_quote(line, quote).is_some() {
                    self.close();
                }
                self.ready.push(HIDDEN.to_owned());
            }
            Open::PrivateKey => {
                if line.contains("-----END ") {
                    self.close();
                }
                self.ready.push(HIDDEN.to_owned());
            }
            Open::Bare { is_traced } => self.add_below_bare_value(line, is_traced),
        }
    }

    /// The lines that are done so far.
    pub fn take(&mut self) -> Vec<String> {
        std::mem::take(&mut self.ready)
    }

    /// The remaining lines. The secrets that were seen stay known for the next log.
    pub fn finish(&mut self) -> Vec<String> {
        self.close();
        self.take()
    }

    fn add_below_bare_value(&mut self, line: &str, is_traced: bool) {
        let text = without_margin(line).trim_end();
        let ends_value = if is_traced { is_trace(text) } else { is_listed_variable(line) };
        if ends_value {
            self.ready.extend(self.held.drain(..).map(|_| HIDDEN.to_owned()));
        }
        let opens_value = !settings::find(line).is_empty() || line.contains("PRIVATE KEY");
        let is_one_word = text.len() >= KNOWN_LENGTH && !text.contains(' ');
        if self.held.is_empty() && is_one_word && !ends_value {
            // One long word is the rest of a key, however the value ends.
            self.ready.push(HIDDEN.to_owned());
        } else if ends_value || opens_value || is_trace(text) || self.held.len() == HELD_LINES {
            self.close();
            self.add(line);
        } else {
            self.held.push(line.to_owned());
        }
    }

    /// Ends the open value. The lines that were held turn out not to be part of it.
    fn close(&mut self) {
        self.open = Open::Nothing;
        for line in std::mem::take(&mut self.held) {
            self.add(&line);
        }
    }

    /// Adds a line that is not the rest of a value.
    fn add(&mut self, line: &str) {
        let mut secrets = patterns::find(line);
        for known in &self.known {
            secrets.extend(line.match_indices(known).map(|(start, _)| start..start + known.len()));
        }
        for setting in settings::find(line) {
            let value = &line[setting.value.clone()];
            if is_harmless(value) && !matches!(setting.rest, Rest::Quoted(_)) {
                continue;
            }
            if is_secret(setting.name) {
                self.remember(value.trim_matches(['\'', '"']));
            }
            self.open = match setting.rest {
                Rest::Ended => Open::Nothing,
                Rest::Quoted(quote) => Open::Quote(quote),
                Rest::Unknown => Open::Bare { is_traced: is_trace(without_margin(line)) },
            };
            secrets.push(setting.value);
        }
        if let Some(key) = regex!("-----BEGIN [A-Z0-9 ]*PRIVATE KEY").find(line) {
            secrets.push(key.start()..line.len());
            if !line[key.end()..].contains("-----END ") {
                self.open = Open::PrivateKey;
            }
        }
        self.lines_open = 0;
        self.ready.push(without(line, secrets));
    }

    fn remember(&mut self, secret: &str) {
        let secret = secret.trim();
        let is_new = !self.known.iter().any(|known| known == secret);
        if secret.len() >= KNOWN_LENGTH && is_new && self.known.len() < KNOWN_LIMIT {
            self.known.push(secret.to_owned());
        }
    }
}

fn is_trace(text: &str) -> bool {
    regex!(r"^\++ ").is_match(text)
}

/// Whether the line is one of those that `env` prints.
fn is_listed_variable(line: &str) -> bool {
    let is_listed = settings::find(line).first().is_some_and(|first| first.rest == Rest::Unknown);
    // The last line of a text in base64 can end in `=` too, but is not all in capitals.
    let is_base64 = regex!("^[A-Za-z0-9]*[a-z][A-Za-z0-9]*=$").is_match(without_margin(line));
    is_listed && !is_base64 && !is_trace(without_margin(line))
}

/// Whether a tool says that something went wrong, or marks a step or a test.
fn is_news(line: &str) -> bool {
    let news = regex!(concat!(
        r"^(?:@@@|\*{20}|program finished|command timed out)|(?i-u)(?:^|[ :])",
        r"(?:[a-z]*error|fatal|fail(?:ed)?|assertion|undefined|cannot|not found|no such|denied)(?:[ :]|$)"
    ));
    news.is_match(without_margin(line).trim_end())
}

/// The line with one mark in place of each run of secrets.
fn without(line: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|secret| secret.start);
    let (mut shown, mut done) = (String::with_capacity(line.len()), 0);
    for secret in secrets {
        if secret.start > done || shown.is_empty() {
            shown.extend([&line[done..secret.start], HIDDEN]);
        }
        done = done.max(secret.end);
    }
    shown + &line[done..]
}

#[cfg(test)]
mod tests;
