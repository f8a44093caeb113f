//! Reads a log of any length, a window at a time. A window ends with its step, or between blocks.

use std::collections::{BTreeMap, BTreeSet};

use super::block::{Block, Line};
use super::clean::{self, Window};
use super::markers::opens_block;
use super::rank::Ranking;
use super::tools::{self, script};
use super::{Diagnosis, Rules, candidate, search};
use crate::text::non_empty;

/// A window ends at the next block after this many bytes.
const WINDOW: usize = 1 << 20;
/// A block that passes this many bytes is cut, and the next window repeats its first and last lines.
const WINDOW_LIMIT: usize = 2 << 20;
const REPEATED_LINES: usize = 60;
const LINES_BEFORE: i64 = 4;
const LINES_AFTER: i64 = 6;
/// How many candidates are kept from one window to the next.
const KEPT: usize = 10_000;
const KEPT_WITH_CONTEXT: usize = 100;

pub struct LogReader<'a> {
    rules: &'a Rules,
    cleaner: clean::Cleaner,
    window: Window,
    lines_read: i64,
    /// The heading of each of Buildbot's steps so far, with its line.
    headings: Vec<(i64, String)>,
    /// Whether the lines are those of a step that failed, whatever its exit code.
    is_in_step: bool,
    ranking: Ranking,
    /// The substep, target and command to report if no cause is found.
    without_cause: Diagnosis,
    /// The lines around each candidate, if they are wanted.
    context: Option<BTreeMap<i64, String>>,
    /// The rules that found anything.
    pub used_rules: BTreeSet<String>,
}

impl<'a> LogReader<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        LogReader {
            rules,
            cleaner: clean::Cleaner::default(),
            window: Window::default(),
            lines_read: 0,
            headings: Vec::new(),
            is_in_step: false,
            ranking: Ranking::default(),
            without_cause: Diagnosis::default(),
            context: None,
            used_rules: BTreeSet::new(),
        }
    }

    /// For one cause and the lines around it, in place of a list of causes.
    pub fn with_context(rules: &'a Rules) -> Self {
        LogReader { context: Some(BTreeMap::new()), ..Self::new(rules) }
    }

    /// For the log of a failed step, given without its heading.
    pub fn in_failed_step(rules: &'a Rules) -> Self {
        LogReader { is_in_step: true, ..Self::new(rules) }
    }

    pub fn push(&mut self, line: &str) {
        self.lines_read += 1;
        for part in clean::parts(&clean::plain(line)) {
            let Some(part) = self.cleaner.clean(part) else { continue };
            if script::step_heading(part.trim_start()).is_some() {
                self.end_step();
                self.is_in_step = true;
                self.headings.push((self.lines_read, part.trim_start().to_owned()));
            } else if self.window.size() > WINDOW && opens_block(part) {
                self.end_window(Window::default());
            } else if self.window.size() > WINDOW_LIMIT {
                self.end_window(self.open_block());
            }
            self.window.push(self.lines_read, part);
        }
    }

    pub fn finish(&mut self) -> Diagnosis {
        self.end_step();
        let has_passed = self.ranking.has_passed();
        let candidates = std::mem::take(&mut self.ranking).finish();
        let mut diagnosis = std::mem::take(&mut self.without_cause);
        // Behind `annotate`, later steps repeat the log under the real steps' names.
        let names = Vec::from_iter(
            self.headings.iter().filter_map(|(_, line)| Some(script::step_heading(line)?.1)),
        );
        if names.first() == Some(&"annotate") {
            let repeats = candidates.iter().filter(|other| other.repeats(&candidates[0]));
            let of_repeats = repeats.filter_map(|repeat| names.get(repeat.step.checked_sub(1)?));
            let real = of_repeats.chain(&names).find(|name| !["annotate", ""].contains(name));
            diagnosis.substep = real.map(|name| name.to_string());
        }
        let candidates = candidate::distinct(candidates);
        if let Some(best) = candidates.first() {
            diagnosis.build_target = best.cause.build_target.clone();
            diagnosis.command = best.command.clone();
            diagnosis.log_line = best.cause.log_line;
            diagnosis.has_reason = !best.is_bare;
            diagnosis.spans = candidates.iter().map(|found| found.span.clone()).collect();
        } else if has_passed {
            return Diagnosis::default();
        }
        if let (Some(context), Some(line)) = (&self.context, diagnosis.log_line) {
            let around = context.range(line - LINES_BEFORE..=line + LINES_AFTER);
            diagnosis.context = around.map(|(number, text)| (*number, text.clone())).collect();
        }
        diagnosis.causes = candidates.into_iter().map(|found| found.cause).collect();
        // The list has taken over the candidates' memory, which is several times its own size.
        diagnosis.causes.shrink_to_fit();
        diagnosis
    }

    /// The lines of the open block that have to be repeated in the next window.
    fn open_block(&self) -> Window {
        let lines = Vec::from_iter(self.window.lines());
        let (head, tail) = lines.split_at(lines.len().saturating_sub(REPEATED_LINES));
        let opening = head.iter().rposition(|line| opens_block(line.text)).unwrap_or(head.len());
        let mut window = Window::default();
        // A FAILED line is followed by its command.
        for line in head[opening..].iter().take(2).chain(tail) {
            window.push(line.number, line.text);
        }
        window
    }

    /// Ends a step. If its heading says that it timed out, that ranks after any cause in its log.
    fn end_step(&mut self) {
        self.end_window(Window::default());
        if let Some((number, heading)) = self.headings.last().cloned()
            && let Some(words) = script::timeout_in(&heading)
        {
            let mut block = Block::default();
            block.keep(Line::new(number, words));
            self.add(&block);
            self.keep_context(&[Line::new(number, &heading)]);
        }
        self.ranking.end_step();
    }

    fn end_window(&mut self, next: Window) {
        let window = clean::indented(clean::mended(std::mem::replace(&mut self.window, next)));
        let branches = &self.cleaner.branches;
        let lines = window.lines().map(|line| line.with_text(branches.without_known(line.text)));
        let lines = clean::without_margin(lines.collect());
        let cut = tools::into_blocks(&lines, self.is_in_step);
        let mut turns = cut.turns.into_iter().peekable();
        for block in &cut.blocks {
            while let Some((_, turn)) = turns.next_if(|(line, _)| *line < block.first_line()) {
                self.ranking.turn(turn);
            }
            self.add(block);
        }
        turns.for_each(|(_, turn)| self.ranking.turn(turn));
        self.ranking.hear(&cut.news);
        self.without_cause.log_line = self.without_cause.log_line.or(cut.first_failure);
        self.ranking.keep_best(if self.context.is_some() { KEPT_WITH_CONTEXT } else { KEPT });
        self.keep_context(&lines);
    }

    fn add(&mut self, block: &Block<'_>) {
        let candidates = search::all_in(block, self.rules);
        self.used_rules.extend(candidates.first().map(|first| first.cause.rule.clone()));
        self.ranking.add(candidates, block);
        if self.without_cause.build_target.is_none() && block.build_target().is_some() {
            self.without_cause.build_target = block.build_target();
            self.without_cause.command = block.command.and_then(non_empty);
        }
    }

    fn keep_context(&mut self, lines: &[Line<'_>]) {
        let Some(context) = &mut self.context else { return };
        let wanted = BTreeSet::from_iter(self.ranking.lines().chain(self.without_cause.log_line));
        let is_wanted =
            |line: i64| wanted.range(line - LINES_AFTER..=line + LINES_BEFORE).next().is_some();
        context.retain(|number, _| is_wanted(*number));
        for line in lines.iter().filter(|line| is_wanted(line.number)) {
            let text = context.entry(line.number).or_default();
            // Of a line's parts between carriage returns, a terminal shows the last.
            if !line.text.is_empty() {
                *text = line.text.to_owned();
            }
        }
    }
}
