//! Diagnoses a log of any length, a window at a time. Windows end between blocks where they can.

use std::collections::BTreeSet;

use super::block::LINE_LIMIT;
use super::cause::Strength;
use super::markers::{opens_block, sign_of_failure, step_heading};
use super::{Diagnosis, Finding, Rules, broken_lines, diagnose, pasted, structure};
use crate::model::Kind;
use crate::text::strip_escapes;

/// A window ends at the next block after this many bytes.
const WINDOW: usize = 1 << 20;
/// A block that passes this many bytes is cut, and the next window repeats its first and last lines.
const WINDOW_LIMIT: usize = 2 << 20;
const REPEATED_LINES: usize = 60;
const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 6;

/// A log's cause or else its sign of failure, with the numbered lines around it.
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
    follows_prefixed_line: bool,
    prefixes: pasted::Prefixes,
    step_heading: Option<(usize, String)>,
    best: Option<Located>,
    sign: Option<Located>,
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
            follows_prefixed_line: false,
            prefixes: pasted::Prefixes::default(),
            step_heading: None,
            best: None,
            sign: None,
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
            // Copying from Jenkins puts an empty line, which has no timestamp, after every line.
            if std::mem::take(&mut self.follows_prefixed_line) && part.is_empty() {
                continue;
            }
            let whole = part.trim_start_matches('\u{feff}');
            let part = self.prefixes.strip(whole);
            self.follows_prefixed_line = part.len() < whole.len();
            let part = pasted::without_markup(part);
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
        self.best.take().or(self.sign.take())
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
        let lines = broken_lines::mended(std::mem::replace(&mut self.lines, next));
        self.bytes = 0;
        let text = pasted::without_margin(lines.iter().map(|(_, line)| line.as_str()).collect());
        let diagnosis = diagnose(&text, self.rules);
        self.used_rules.extend(diagnosis.findings.iter().map(|finding| finding.rule.clone()));
        if let Some(cause) = diagnosis.findings.first() {
            if self.best.as_ref().is_none_or(|best| cause.displaces(&best.diagnosis.findings[0])) {
                let offset = cause.offset;
                self.best = Some(Located::new(diagnosis, offset, &text, &lines));
            }
        } else if self.best.is_none() && self.sign.is_none() {
            self.sign = sign_of_failure(&text)
                .map(|offset| Located::new(diagnosis, Some(offset), &text, &lines));
        }
    }
}

impl Located {
    /// `offset` lies in `text`, which is the `lines` joined.
    fn new(
        diagnosis: Diagnosis,
        offset: Option<usize>,
        text: &str,
        lines: &[(usize, String)],
    ) -> Self {
        let index =
            offset.and_then(|offset| text.get(..offset)).map(|before| before.matches('\n').count());
        let around = |index: usize| {
            &lines[index.saturating_sub(LINES_BEFORE)..lines.len().min(index + LINES_AFTER + 1)]
        };
        Located {
            diagnosis,
            line_number: index.map(|index| lines[index].0),
            context: index.map(around).unwrap_or_default().to_vec(),
        }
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
