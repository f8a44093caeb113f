//! Diagnoses a log of any length, a window at a time. Windows end between blocks where they can.

use std::collections::BTreeSet;

use super::block::LINE_LIMIT;
use super::cause::Strength;
use super::markers::{opens_block, step_heading};
use super::{Diagnosis, Finding, Rules, diagnose, structure};
use crate::model::Kind;
use crate::text::{regex, strip_escapes};

/// A window ends at the next block after this many bytes.
const WINDOW: usize = 1 << 20;
/// A block that passes this many bytes is cut, and the next window repeats its first and last lines.
const WINDOW_LIMIT: usize = 2 << 20;
const REPEATED_LINES: usize = 60;
const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 6;

/// A log's cause, with the numbered lines around it.
pub struct Located {
    pub diagnosis: Diagnosis,
    pub line_number: Option<usize>,
    pub context: Vec<(usize, String)>,
}

pub struct LogReader<'a> {
    rules: &'a Rules,
    /// Each line with its number in the log.
    lines: Vec<(usize, String)>,
    bytes: usize,
    lines_read: usize,
    step_heading: Option<(usize, String)>,
    best: Option<Located>,
    /// The rules that found anything.
    pub used_rules: BTreeSet<String>,
}

impl<'a> LogReader<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        LogReader {
            rules,
            lines: Vec::new(),
            bytes: 0,
            lines_read: 0,
            step_heading: None,
            best: None,
            used_rules: BTreeSet::new(),
        }
    }

    /// Whether no later line could change the answer.
    pub fn is_settled(&self) -> bool {
        let cause = self.best.as_ref().and_then(|best| best.diagnosis.findings.first());
        !self.rules.has_users()
            && cause.is_some_and(|cause| {
                cause.strength == Strength::Firm && !cause.is_fallback && !cause.is_in_heading()
            })
    }

    pub fn push(&mut self, line: &str) {
        self.lines_read += 1;
        let mut line = strip_escapes(line);
        // Text that is copied from a browser has these in place of spaces.
        if line.contains('\u{a0}') {
            line = line.replace('\u{a0}', " ").into();
        }
        for part in structure::lines(&line) {
            let part = without_prefix(part.trim_start_matches('\u{feff}'));
            let part = &part[..part.floor_char_boundary(LINE_LIMIT)];
            if self.bytes > WINDOW && opens_block(part) {
                self.end_window(Vec::new());
            } else if self.bytes > WINDOW_LIMIT {
                self.end_window(self.open_block());
            }
            if step_heading(part).is_some() {
                self.step_heading = Some((self.lines_read, part.to_owned()));
            }
            // An empty line costs memory too.
            self.bytes += part.len() + 32;
            self.lines.push((self.lines_read, part.to_owned()));
        }
    }

    /// `None` if the log shows no failure.
    pub fn finish(&mut self) -> Option<Located> {
        self.end_window(Vec::new());
        self.best.take()
    }

    /// The lines that the open block needs in order to go on in another window.
    fn open_block(&self) -> Vec<(usize, String)> {
        let (head, tail) = self.lines.split_at(self.lines.len().saturating_sub(REPEATED_LINES));
        let opening = head.iter().rposition(|(_, line)| opens_block(line)).unwrap_or(head.len());
        // A FAILED line is followed by its command.
        head[opening..].iter().take(2).chain(tail).cloned().collect()
    }

    fn end_window(&mut self, carried: Vec<(usize, String)>) {
        let next = self.step_heading.iter().cloned().chain(carried).collect();
        let lines = std::mem::replace(&mut self.lines, next);
        self.bytes = 0;
        let mut text = String::new();
        for (_, line) in &lines {
            text.extend([line, "\n"]);
        }
        let diagnosis = diagnose(&text, self.rules);
        self.used_rules.extend(diagnosis.findings.iter().map(|finding| finding.rule.clone()));
        let Some(cause) = diagnosis.findings.first() else { return };
        if self.best.as_ref().is_some_and(|best| !cause.displaces(&best.diagnosis.findings[0])) {
            return;
        }
        let index = cause
            .offset
            .and_then(|offset| text.get(..offset))
            .map(|before| before.matches('\n').count());
        let around = |index: usize| {
            &lines[index.saturating_sub(LINES_BEFORE)..lines.len().min(index + LINES_AFTER + 1)]
        };
        self.best = Some(Located {
            diagnosis,
            line_number: index.map(|index| lines[index].0),
            context: index.map(around).unwrap_or_default().to_vec(),
        });
    }
}

impl Finding {
    fn is_in_heading(&self) -> bool {
        self.kind == Kind::Timeout
            && !self.message.as_ref().is_some_and(|message| message.starts_with("command"))
    }

    /// Whether this is a better cause than one from an earlier window.
    fn displaces(&self, earlier: &Finding) -> bool {
        let shows_its_reason =
            earlier.is_fallback && !self.is_fallback && self.test == earlier.test;
        // The heading is repeated in every window, and its timeout counts only after all else.
        let rank = |finding: &Finding| {
            (finding.from_user_rule, finding.strength, !finding.is_in_heading())
        };
        rank(self) > rank(earlier) || (rank(self) == rank(earlier) && shows_its_reason)
    }
}

/// Takes off what CI services and quoting put before a line: the times of GitHub Actions and Jenkins,
/// the job and step of `gh run view --log`, Buildkite's bar, and Markdown's `>`.
fn without_prefix(line: &str) -> &str {
    let prefix = regex!(concat!(
        r"^(?:>(?: |$))*(?:(?:[^\t]*\t[^\t]*\t\x{feff}?)?\[?[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,}Z\]?(?: |$)",
        r"| *[0-9]{2}:[0-9]{2}:[0-9]{2}(?: |$)|  \|(?: |$))?(?:##\[(?:error|warning|group|endgroup)\])?"
    ));
    &line[prefix.find(line).map_or(0, |prefix| prefix.end())..]
}
