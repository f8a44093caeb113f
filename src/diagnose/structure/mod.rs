//! A log's structure: steps, and within them failed build commands, tests, and loose lines.
//!
//! What can never be a cause is left out here: progress, passed tests, commands and quoted source.

mod lit;

use super::block::{Block, Scope, Stream};
use super::build_tools::{self, Failed};
use super::markers::{
    gtest_status, is_diagnostic, is_in_stack_dump, is_progress, margin_of, step_heading,
    without_exit_code, without_lit_progress,
};
use super::test_block::TestReader;
use crate::text::regex;

pub struct Step<'a> {
    pub name: &'a str,
    pub blocks: Vec<Block<'a>>,
}

pub fn steps(log: &str) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    let mut reader = StepReader::new("", "");
    for line in lines(log) {
        match step_heading(line) {
            Some((_, name)) => {
                steps.push(std::mem::replace(&mut reader, StepReader::new(name, line)).finish())
            }
            None => reader.push(line),
        }
    }
    steps.push(reader.finish());
    steps.retain(|step| !step.name.is_empty() || !step.blocks.is_empty());
    steps
}

/// A carriage return starts a line anew, as progress displays use it.
pub fn lines(log: &str) -> impl Iterator<Item = &str> {
    let log = log.strip_suffix('\n').unwrap_or(log);
    let breaks = memchr::memchr2_iter(b'\n', b'\r', log.as_bytes());
    let ends = breaks.filter(|at| !log[*at..].starts_with("\r\n")).chain([log.len()]);
    ends.scan(0, |start, end| Some(log[std::mem::replace(start, end + 1)..end].trim_end()))
}

struct StepReader<'a> {
    step: Step<'a>,
    heading: &'a str,
    margin: &'a str,
    /// The open build block or run of loose lines.
    block: Block<'a>,
    /// An open lit test, which takes every line until it ends.
    lit_test: Option<TestReader<'a>>,
    /// An open gtest outside lit.
    gtest: Option<Block<'a>>,
    in_failed_list: bool,
    list_heading: &'a str,
    /// Whether the last line was lit's status for a test that didn't fail.
    follows_pass: bool,
}

impl<'a> StepReader<'a> {
    fn new(name: &'a str, heading: &'a str) -> Self {
        let step = Step { name, blocks: Vec::new() };
        Self {
            step,
            heading,
            margin: "",
            block: Block::new(Scope::Log),
            lit_test: None,
            gtest: None,
            in_failed_list: false,
            list_heading: "",
            follows_pass: false,
        }
    }

    fn push(&mut self, line: &'a str) {
        if self.lit_test.as_ref().is_none_or(|test| !test.has_output) {
            self.margin = margin_of(line).unwrap_or(self.margin);
        }
        let line = without_lit_progress(line.strip_prefix(self.margin).unwrap_or(line));
        if self.push_to_lit(line) {
            return;
        }
        let awaits_command = self.block.scope == Scope::Build && self.block.command.is_none();
        if awaits_command && is_diagnostic(line) {
            // People cut the long command out of what they paste.
            self.block.command = Some("");
        }
        if let Some(outputs) = line.strip_prefix("FAILED: ") {
            // ninja says what the failed job was doing on the line above.
            let follows_progress = self.block.scope == Scope::Log && self.block.text.is_empty();
            let progress = if follows_progress { self.block.progress } else { "" };
            self.close_whole();
            // Bazel ends with such a line, which names nothing.
            if !outputs.starts_with("Build did NOT") {
                (self.block.scope, self.block.opening) = (Scope::Build, Some(line));
                (self.block.outputs, self.block.progress) = (without_exit_code(outputs), progress);
            }
        } else if self.block.scope == Scope::Build && self.block.command.is_none() {
            self.block.command = Some(line);
        } else if is_progress(line) {
            self.push_progress(line);
        } else if line.starts_with("ninja: build stopped") {
            self.close_whole();
        } else if line.starts_with("command timed out") {
            self.close();
            self.block.push(line);
        } else if line.starts_with("```") {
            self.close();
        } else if line == "..." || line.starts_with("+ ") || line.starts_with("@@@") {
            // What follows a gap or a script's next command is not that job's output.
            if self.block.text.is_empty() {
                self.block.progress = "";
            }
        } else if !self.push_to_build_tool(line) && !self.push_to_gtest(line) {
            self.gtest.as_mut().unwrap_or(&mut self.block).push(line);
        }
    }

    fn push_progress(&mut self, line: &'a str) {
        // make doesn't hold a job's output back, so other jobs go on while a slow stack dump prints.
        let interrupts_stack = self.block.scope == Scope::Log
            && line.contains("%] ")
            && self.block.lines.last().is_some_and(|last| is_in_stack_dump(last.text));
        if !interrupts_stack {
            self.block.is_passed_over = true;
            self.close_whole();
            self.block.progress = line;
        }
    }

    /// Returns whether the line was one in which make, MSBuild or Bazel opens or closes a block.
    fn push_to_build_tool(&mut self, line: &'a str) -> bool {
        if let Some(failed) = build_tools::bazel_failure(line) {
            self.close_whole();
            self.mark_failed(failed, line);
            self.block.command = line.split_once(": error executing ").map(|(_, command)| command);
            // The line also says how the command died.
            self.block.keep(line, Stream::Runner);
        } else if let Some(test) = build_tools::bazel_test(line) {
            self.close_whole();
            self.open_test(test, line);
        } else if self.block.scope == Scope::Log
            && let Some(failed) = build_tools::below_output(line)
        {
            // Other jobs' progress can come between a command's output and this line.
            if self.block.text.is_empty()
                && let Some(output) = self.step.blocks.pop_if(|block| block.scope == Scope::Log)
            {
                self.block = output;
            }
            self.mark_failed(failed, line);
            self.block.is_mixed = true;
            self.block.keep(line, Stream::Runner);
            self.close_whole();
        } else {
            if self.block.kind.is_some() && build_tools::is_bazels(line) {
                self.close_whole();
            }
            return false;
        }
        true
    }

    fn mark_failed(&mut self, failed: Failed<'a>, line: &'a str) {
        (self.block.scope, self.block.opening) = (Scope::Build, Some(line));
        (self.block.outputs, self.block.kind) = (failed.target, failed.kind);
    }

    /// Returns whether the line was a gtest's start or end.
    fn push_to_gtest(&mut self, line: &'a str) -> bool {
        let Some((status, test)) = gtest_status(line) else { return false };
        let open = self.gtest.take().filter(|open| open.test == test && status != "RUN");
        let mut gtest = open.unwrap_or_else(|| {
            let mut gtest = Block::new(Scope::Test);
            (gtest.test, gtest.opening, gtest.is_tentative) = (test.to_owned(), Some(line), true);
            (gtest.command, gtest.outputs) = (self.block.command, self.block.outputs);
            gtest
        });
        if status == "RUN" {
            self.gtest = Some(gtest);
        } else if status == "FAILED" {
            // Where the window opens inside a test, its output is the loose lines so far.
            if gtest.text.is_empty() && self.block.scope == Scope::Log {
                gtest.adopt(&std::mem::replace(&mut self.block, Block::new(Scope::Log)));
            }
            (gtest.is_tentative, gtest.is_whole) = (false, true);
            self.step.blocks.push(gtest);
        }
        true
    }

    /// The build has moved on, so a failed command has ended, and with it any gtest that it was running.
    fn close_whole(&mut self) {
        if self.block.scope == Scope::Build {
            self.block.is_whole = !self.block.is_mixed;
            if let Some(gtest) = &mut self.gtest {
                (gtest.is_tentative, gtest.is_whole) = (false, true);
            }
        }
        self.close();
    }

    fn close(&mut self) {
        let failed_test = self.lit_test.take().filter(|test| !test.has_passed);
        self.step.blocks.extend(failed_test.map(TestReader::finish));
        self.step.blocks.extend(self.gtest.take());
        if self.block.scope == Scope::Build || !self.block.text.is_empty() {
            self.step.blocks.push(std::mem::replace(&mut self.block, Block::new(Scope::Log)));
        }
        (self.block.is_passed_over, self.block.progress) = (false, "");
    }

    /// A heading that says the step timed out counts last, after whatever the log shows.
    fn finish(mut self) -> Step<'a> {
        self.close();
        let timeout = regex!(r"[0-9]+ seconds (?:without output|elapsed).*|\(timed out\)$");
        if let Some(words) = timeout.find(self.heading) {
            self.block.keep(words.as_str(), Stream::Unknown);
            self.close();
        }
        self.step
    }
}
