//! Gathers a log's lines into blocks, as the reader of each tool directs.
//!
//! What can never be a cause is left out here: progress, passed tests, commands and quoted source.

use super::block::{Block, Extent, Line, Scope, Stream};
use super::markers;
use super::rank::Turn;
use super::sequel::{News, TestRun};
use crate::text::regex;

/// When a line says that a command failed, this many lines above it are taken as its output.
const REACH: usize = 60;
/// The lines that lead up to an error say which file included it.
const LEAD: usize = 20;

#[derive(Default)]
pub struct Cutter<'a> {
    pub rest: &'a [Line<'a>],
    /// The indent that a wrapper put before every line.
    margin: Option<&'a str>,
    /// Whether that indent is only for the output that is being quoted.
    is_quoting: bool,
    /// Whether the lines stand under the heading of a step that failed.
    pub is_in_step: bool,
    /// The block that is being filled. It gets every line that no tool's reader takes.
    pub open: Block<'a>,
    pub blocks: Vec<Block<'a>>,
    /// What the script or CI service did, each with its line number.
    pub turns: Vec<(i64, Turn)>,
    /// What bears on earlier errors, each with its line number.
    pub news: Vec<(i64, News<'a>)>,
    /// The first line that says that something failed.
    pub first_failure: Option<i64>,
}

impl<'a> Cutter<'a> {
    pub fn new(lines: &'a [Line<'a>], is_in_step: bool) -> Self {
        Cutter { rest: lines, is_in_step, ..Cutter::default() }
    }

    /// Sets the margin to the next line's indent, if tools always print that line unindented.
    pub fn find_margin(&mut self) -> &mut Self {
        if let Some(margin) = self.rest.first().and_then(|next| markers::margin_of(next.text)) {
            self.margin = Some(margin).filter(|margin| !margin.is_empty());
        }
        self
    }

    /// Sets the margin, until a line comes that has none.
    pub fn indent_by(&mut self, width: usize) {
        const SPACES: &str = "                ";
        (self.margin, self.is_quoting) = (SPACES.get(..width), true);
    }

    /// The lines to come.
    pub fn ahead(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let margin = self.margin;
        self.rest.iter().map(move |line| {
            let text = line.text.strip_prefix("##[error]").unwrap_or(line.text);
            let within = margin.and_then(|margin| text.strip_prefix(margin));
            markers::without_progress(within.unwrap_or(text))
        })
    }

    pub fn next_if(&mut self, is_wanted: impl FnOnce(&'a str) -> bool) -> Option<Line<'a>> {
        let text = self.ahead().next()?;
        if !is_wanted(text) {
            return None;
        }
        let line = *self.rest.split_off_first()?;
        if self.is_quoting && !text.is_empty() && !line.text.starts_with(self.margin.unwrap_or(""))
        {
            (self.margin, self.is_quoting) = (None, false);
        }
        if line.text.starts_with("##[error]") {
            self.turns.push((line.number, Turn::Error));
        }
        Some(line.with_text(text))
    }

    /// Adds a line that no reader takes. If the CI service marked it as an error, it is a reason.
    pub fn push(&mut self, line: Line<'a>) {
        if self.open.scope == Scope::Log && self.turns.last() == Some(&(line.number, Turn::Error)) {
            self.open.has_failed = true;
            self.open.push(line.printed_by(Stream::Reason));
        } else {
            self.open.push(line);
        }
    }

    pub fn close(&mut self) {
        let block = std::mem::take(&mut self.open);
        if block.has_failed || !block.lines.is_empty() {
            self.blocks.push(block);
        }
    }

    /// Closes the open block as complete, since the build has moved on to something else.
    pub fn close_whole(&mut self) {
        if self.open.scope == Scope::Build {
            self.open.extent = Extent::Whole;
        }
        self.close();
    }

    /// Closes the open block, and records that other work followed it.
    pub fn pass_over(&mut self) {
        self.open.extent = Extent::PassedOver;
        self.close_whole();
    }

    /// As `pass_over`, for tests that go on. Within a failed command they are still its output.
    pub fn pass_over_loose_lines(&mut self) {
        if self.open.scope == Scope::Log {
            self.pass_over();
        }
    }

    /// Ends a run of loose lines with what the run did next.
    pub fn turn(&mut self, line: Line<'a>, turn: Turn) {
        self.close();
        self.turns.push((line.number, turn));
    }

    pub fn tell(&mut self, line: Line<'a>, news: News<'a>) {
        self.news.push((line.number, news));
    }

    /// Reads a test runner's closing count. What was printed during a run that passed is no cause.
    pub fn end_tests(&mut self, line: Line<'a>, run: TestRun) {
        self.tell(line, News::TestsEnded(run));
        if run.has_passed && self.open.scope == Scope::Log {
            self.turn(line, Turn::NextCommand);
        }
    }

    pub fn has_failed_before(&self) -> bool {
        self.first_failure.is_some()
    }

    pub fn note_failure(&mut self, line: Line<'a>) {
        self.first_failure.get_or_insert(line.number);
    }

    /// Marks the open block as failed, by an error among its own lines.
    pub fn fail_at(&mut self, line: Line<'a>) {
        self.note_failure(line);
        self.open.has_failed = true;
    }

    /// Opens the block of a failed command, whose output follows.
    pub fn fail_below(&mut self, line: Line<'a>, outputs: &'a str) -> &mut Block<'a> {
        self.close_whole();
        self.note_failure(line);
        self.open = Block {
            scope: Scope::Build,
            has_failed: true,
            opening: Some(line),
            outputs,
            ..Block::default()
        };
        &mut self.open
    }

    /// Makes a block of the last loose lines, which `line` says are those of a failed command.
    pub fn fail_above(&mut self, line: Line<'a>) -> &mut Block<'a> {
        self.note_failure(line);
        let excess = start_of_output(&self.open.lines);
        if excess > 0 {
            let last_lines = self.open.split_off(excess);
            self.pass_over();
            self.open = last_lines;
        }
        (self.open.has_failed, self.open.opening) = (true, Some(line));
        &mut self.open
    }

    /// As `fail_above`, for a tool that names the target and mixes its jobs' output.
    pub fn fail_target_above(&mut self, line: Line<'a>, target: &'a str) -> &mut Block<'a> {
        // Other jobs' progress can come between a command's output and this line.
        if self.open.lines.is_empty()
            && let Some(output) = self.blocks.pop_if(|block| block.scope == Scope::Log)
        {
            self.open = output;
        }
        let block = self.fail_above(line);
        (block.scope, block.extent, block.outputs) = (Scope::Build, Extent::Mixed, target);
        block.keep(line.printed_by(Stream::Runner));
        block
    }

    /// Adds lines to a test's block until `is_end` is true of one.
    pub fn read_output(&mut self, test: &mut Block<'a>, is_end: impl Fn(&str) -> bool) {
        while let Some(line) = self.next_if(|next| !is_end(next)) {
            test.push(line);
        }
        if self.ahead().next().is_some() {
            test.extent = Extent::Whole;
        }
    }
}

/// Where the output of the command that printed the last of these lines is taken to start. A list of
/// errors is one command's however long it is, so the reach is counted from each error in turn.
fn start_of_output(lines: &[Line<'_>]) -> usize {
    let error = regex!(
        r"^(?:error[:\[]|(?:\[ERROR\] )?[^ :]+[:(]\[?[0-9][0-9:,)\]]* (?:(?:fatal )?error|[A-Z]+[0-9]*:? ))"
    );
    let mut start = lines.len().saturating_sub(REACH);
    let mut limit = start;
    for (position, line) in lines.iter().enumerate().rev() {
        if position < limit {
            break;
        } else if error.is_match(line.text) {
            (start, limit) =
                (start.min(position.saturating_sub(LEAD)), position.saturating_sub(REACH));
        }
    }
    start
}
