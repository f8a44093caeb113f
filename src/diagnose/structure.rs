//! A log's structure: steps, and within them ninja's FAILED blocks, tests, and loose lines.
//!
//! What can never be a cause is left out here: progress, passed tests, commands and quoted source.

use super::test_block::TestReader;
use crate::text::{non_empty, regex};

/// Rules see this much of a line.
const LINE_LIMIT: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Build,
    Test,
    Log,
}

pub struct Step<'a> {
    pub name: &'a str,
    pub blocks: Vec<Block<'a>>,
}

#[derive(Debug)]
pub struct Block<'a> {
    pub scope: Scope,
    /// The lines that rules see.
    pub text: String,
    pub command: Option<&'a str>,
    /// The ninja outputs that failed.
    pub outputs: &'a str,
    pub test: String,
    /// False for a gtest shard whose failing test is not shown.
    pub names_one_test: bool,
    /// A gtest that started and was not seen to end. It failed only if its output says so.
    pub is_tentative: bool,
    /// Source lines that diagnostics quote, each with the place in `text` that it was taken from.
    quoted: Vec<(usize, &'a str)>,
    /// The last line kept, which a caret may yet show to be source.
    last_line: Option<(usize, &'a str)>,
    source_follows: bool,
}

/// The number and name in `Step 5 (ninja check 1) failure: …`.
pub fn step_heading(line: &str) -> Option<(i64, &str)> {
    let (number, rest) = line.strip_prefix("Step ")?.split_once(" (")?;
    let end = regex!(r"\) (?:failure|warnings|exception)(?::|$)").find(rest)?;
    Some((number.parse().ok()?, &rest[..end.start()]))
}

/// Since 1.13, ninja puts `[code=1]` before the outputs that failed.
pub fn without_exit_code(outputs: &str) -> &str {
    let after_code = outputs.strip_prefix("[code=").and_then(|rest| rest.split_once("] "));
    after_code.map_or(outputs, |(_, outputs)| outputs)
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
fn lines(log: &str) -> impl Iterator<Item = &str> {
    let log = log.strip_suffix('\n').unwrap_or(log);
    let breaks = memchr::memchr2_iter(b'\n', b'\r', log.as_bytes());
    let ends = breaks.filter(|at| !log[*at..].starts_with("\r\n")).chain([log.len()]);
    ends.scan(0, |start, end| Some(log[std::mem::replace(start, end + 1)..end].trim_end()))
}

impl<'a> Block<'a> {
    pub fn new(scope: Scope) -> Self {
        Block {
            scope,
            text: String::new(),
            command: None,
            outputs: "",
            test: String::new(),
            names_one_test: true,
            is_tentative: false,
            quoted: Vec::new(),
            last_line: None,
            source_follows: false,
        }
    }

    /// Adds a line of output, unless it is quoted source.
    pub fn push(&mut self, line: &'a str) {
        let last_line = self.last_line.take();
        if std::mem::take(&mut self.source_follows) {
            self.quoted.push((self.text.len(), line));
        } else if line.contains('^') && line.bytes().all(|byte| b" \t~^".contains(&byte)) {
            if let Some((start, source)) = last_line {
                self.text.truncate(start);
                self.quoted.push((start, source));
            }
        } else if !regex!(
            r"^ *[0-9]* \|(?: |$)|^[0-9]+\.\s+Program arguments:|^FileCheck command line:"
        )
        .is_match(line)
        {
            // FileCheck always quotes a line, and the window can end before the caret.
            self.source_follows = regex!(concat!(
                r": note: (?:scanning from here|possible intended match here|found here|.* match (?:was|ended) here)$",
                r"|: (?:expected string not found|excluded string found) in input"
            ))
            .is_match(line);
            self.last_line = Some((self.text.len(), line));
            self.text.push_str(&line[..line.floor_char_boundary(LINE_LIMIT)]);
            self.text.push('\n');
        }
    }

    /// Forgets the text from `length` on.
    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.quoted.truncate(self.quoted.partition_point(|(at, _)| *at <= length));
        self.interrupt();
    }

    /// Marks that the next line doesn't follow from the last.
    pub fn interrupt(&mut self) {
        (self.last_line, self.source_follows) = (None, false);
    }

    /// The source line quoted under the line that `offset` lies in.
    pub fn source_after(&self, offset: usize) -> Option<&'a str> {
        let next_line = offset + self.text.get(offset..)?.find('\n')? + 1;
        let (at, source) =
            self.quoted.get(self.quoted.partition_point(|(at, _)| *at < next_line))?;
        (*at == next_line).then_some(source)
    }

    /// The first failed output. `check-<x>` only says that lit failed.
    pub fn build_target(&self) -> Option<String> {
        let output = self.outputs.split_whitespace().next()?.replace('\\', "/");
        non_empty(&output)
            .filter(|output| !output.contains("CMakeFiles/check-") || output.contains(".dir/"))
    }
}

struct StepReader<'a> {
    step: Step<'a>,
    heading: &'a str,
    /// The open build block or run of loose lines.
    block: Block<'a>,
    /// An open lit test, which takes every line until it ends.
    lit_test: Option<TestReader<'a>>,
    /// An open gtest outside lit.
    gtest: Option<Block<'a>>,
    in_failed_list: bool,
}

impl<'a> StepReader<'a> {
    fn new(name: &'a str, heading: &'a str) -> Self {
        let step = Step { name, blocks: Vec::new() };
        Self {
            step,
            heading,
            block: Block::new(Scope::Log),
            lit_test: None,
            gtest: None,
            in_failed_list: false,
        }
    }

    fn push(&mut self, line: &'a str) {
        if self.push_to_lit(line) {
            return;
        }
        if let Some(outputs) = line.strip_prefix("FAILED: ") {
            self.close();
            self.block.scope = Scope::Build;
            self.block.outputs = without_exit_code(outputs);
        } else if self.block.scope == Scope::Build && self.block.command.is_none() {
            self.block.command = Some(line);
        } else if is_progress(line) || line.starts_with("ninja: build stopped") {
            self.close();
        } else if line.starts_with("command timed out") {
            self.close();
            self.block.push(line);
        } else if !self.push_to_gtest(line)
            && line != "..."
            && !line.starts_with("+ ")
            && !line.starts_with("@@@")
        {
            self.gtest.as_mut().unwrap_or(&mut self.block).push(line);
        }
    }

    /// Returns whether the line was lit's.
    fn push_to_lit(&mut self, line: &'a str) -> bool {
        let in_failed_list = std::mem::take(&mut self.in_failed_list);
        if let Some((status, test)) = lit_status(line) {
            self.close();
            if ["FAIL", "UNRESOLVED", "TIMEOUT", "XPASS", "NOEXE", "ERROR"].contains(&status) {
                self.lit_test.insert(TestReader::new(test)).push(line);
            }
        } else if let Some(test) = banner(line) {
            if self.lit_test.as_ref().is_none_or(|open| open.name != test) {
                self.close();
                self.lit_test = Some(TestReader::new(test));
            }
        } else if let Some(test) = &mut self.lit_test {
            let is_footer = line == "********************";
            let is_outside = line.starts_with("command timed out")
                || (!test.has_output && line.starts_with("FAILED: "));
            if is_footer || is_outside {
                self.close();
                return is_footer;
            }
            test.push(line);
        } else if line.ends_with("):")
            && regex!(
                r"^(?:Failed|Failing|Unresolved|Timed Out|Unexpectedly Passed) Tests \([0-9]+\):$"
            )
            .is_match(line)
        {
            self.close();
            self.in_failed_list = true;
        } else if in_failed_list && line.starts_with("  ") && line.contains(" :: ") {
            self.step.blocks.push(TestReader::new(line.trim_start()).finish());
            self.in_failed_list = true;
        } else {
            return false;
        }
        true
    }

    /// Returns whether the line was a gtest's start or end.
    fn push_to_gtest(&mut self, line: &'a str) -> bool {
        let Some((status, test)) = gtest_status(line) else { return false };
        let mut gtest =
            self.gtest.take().filter(|open| open.test == test && status != "RUN").unwrap_or_else(
                || Block {
                    test: test.to_owned(),
                    command: self.block.command,
                    outputs: self.block.outputs,
                    is_tentative: true,
                    ..Block::new(Scope::Test)
                },
            );
        if status == "RUN" {
            self.gtest = Some(gtest);
        } else if status == "FAILED" {
            // Where the window opens inside a test, its output is the loose lines so far.
            if gtest.text.is_empty() && self.block.scope == Scope::Log {
                gtest.text = std::mem::replace(&mut self.block, Block::new(Scope::Log)).text;
            }
            self.step.blocks.push(Block { is_tentative: false, ..gtest });
        }
        true
    }

    fn close(&mut self) {
        self.step.blocks.extend(self.lit_test.take().map(TestReader::finish));
        self.step.blocks.extend(self.gtest.take());
        if self.block.scope == Scope::Build || !self.block.text.is_empty() {
            self.step.blocks.push(std::mem::replace(&mut self.block, Block::new(Scope::Log)));
        }
    }

    /// A heading that says the step timed out counts last, after whatever the log shows.
    fn finish(mut self) -> Step<'a> {
        self.close();
        if self.heading.ends_with("(timed out)") {
            self.block.push("step timed out");
            self.close();
        }
        self.step
    }
}

/// `[12/64] …`, `80.048 [40/12/3930] …`, or make's `[ 75%] …`.
fn is_progress(line: &str) -> bool {
    let after_time =
        line.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.').trim_start_matches(' ');
    let count = after_time
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
        .map(|(count, _)| count.trim_start());
    count.is_some_and(|count| {
        count.starts_with(|c: char| c.is_ascii_digit()) && count.contains(['/', '%'])
    })
}

/// `FAIL: <suite> :: <path> (3 of 9)`. lldb's own `FAIL:` lines have no count.
fn lit_status(line: &str) -> Option<(&str, &str)> {
    let (status, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_uppercase).count());
    let (test, count) = rest.strip_prefix(": ")?.strip_suffix(')')?.rsplit_once('(')?;
    let is_count = count.starts_with(|c: char| c.is_ascii_digit()) && count.contains(" of ");
    (is_count && test.contains(" :: ")).then_some((status, test.trim_end()))
}

fn banner(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("****")?.trim_start_matches('*').strip_prefix(" TEST '")?;
    Some(rest.rsplit_once("' FAILED")?.0)
}

/// The status and test in `[  FAILED  ] Suite.Test (0 ms)`.
pub fn gtest_status(line: &str) -> Option<(&str, &str)> {
    let (status, rest) = line.strip_prefix("[ ")?.split_once(" ] ")?;
    let test = rest.split([' ', ',']).next().filter(|test| test.contains('.'))?;
    Some((status.trim(), test))
        .filter(|(status, _)| ["RUN", "OK", "FAILED", "SKIPPED"].contains(status))
}
