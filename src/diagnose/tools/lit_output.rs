//! The inside of a lit test's block: the output of the commands that failed, and nothing else.

use super::gtest;
use crate::diagnose::block::{Block, Exit, Extent, Line, Stream};
use crate::text::regex;

pub struct Output<'a> {
    pub name: &'a str,
    pub has_started: bool,
    pub block: Block<'a>,
    /// Who prints the next line.
    stream: Stream,
    section: Section,
    /// Where the output of the RUN lines starts. lit stops at the first that fails, so each new
    /// one shows that the output so far came from one that passed.
    runs_start: Option<usize>,
    /// Where the output of a command starts that the internal shell has not yet called failed.
    command_start: Option<usize>,
    /// The command that the internal shell ran last.
    executed: Option<&'a str>,
    /// The status of the whole test.
    exit_code: Option<&'a str>,
    filtered_gtest: Option<&'a str>,
    running_gtest: Option<&'a str>,
}

#[derive(PartialEq)]
enum Section {
    Output,
    BeforeScript,
    Script,
    /// The line after `# RUN: at line N`.
    Command,
    /// FileCheck's copy of its input, which holds whatever errors the test provokes on purpose.
    InputDump,
    /// What clang-tidy found and fixed, as its tests' script shows it before it checks anything.
    TidyReport,
}

impl<'a> Output<'a> {
    pub fn new(name: &'a str, opening: Line<'a>) -> Self {
        Self {
            name,
            has_started: false,
            block: Block::failed_test(name, opening),
            stream: Stream::Unknown,
            section: Section::Output,
            runs_start: None,
            command_start: None,
            executed: None,
            exit_code: None,
            filtered_gtest: None,
            running_gtest: None,
        }
    }

    pub fn push(&mut self, whole: Line<'a>) {
        let line = whole.text;
        let is_first = !self.has_started;
        self.has_started |= !line.is_empty();
        let output =
            line.strip_prefix("# |").map(|output| output.strip_prefix(' ').unwrap_or(output));
        let text = output.unwrap_or(line);
        if self.section == Section::Output && starts_input_dump(text, is_first) {
            self.section = Section::InputDump;
        } else if regex!(r"^-{20,} (?:clang-tidy output|Fixes) -").is_match(text) {
            self.section = Section::TidyReport;
        }
        match self.section {
            Section::BeforeScript => self.section = Section::Script,
            Section::Script if line == "--" => self.section = Section::Output,
            Section::Script => self.push_script(line),
            Section::Command => (self.block.command, self.section) = (Some(line), Section::Output),
            Section::InputDump if text == ">>>>>>" || line.starts_with("# `--") => {
                self.section = Section::Output
            }
            Section::InputDump => {
                if let Some(number) = regex!(r"^ *[0-9]+: ").find(text) {
                    self.push_piped(whole.with_text(&text[number.end()..]));
                }
            }
            Section::TidyReport => {
                if line == "--" || line.starts_with("# `--") || is_failed_tidy_command(text) {
                    self.section = Section::Output;
                }
            }
            Section::Output if text.starts_with("Running ['") || is_failed_tidy_command(text) => {}
            Section::Output => {
                if output.is_some() || !self.push_lits_own(whole) {
                    self.push_output(whole.with_text(text).printed_by(self.stream));
                }
            }
        }
    }

    fn push_output(&mut self, line: Line<'a>) {
        match gtest::status(line.text) {
            Some(("RUN", test)) => self.running_gtest = Some(test),
            Some(("FAILED", test)) => self.filtered_gtest = self.filtered_gtest.or(Some(test)),
            Some(_) => self.running_gtest = None,
            None => {
                let is_input = self.block.awaits_source()
                    && self.block.lines.last().is_some_and(|last| last.text.contains(": note: "));
                self.block.push(line);
                if is_input {
                    self.push_piped(line);
                }
            }
        }
    }

    /// Keeps a line of FileCheck's input if the command that wrote it failed, or if it is a fatal
    /// error that no test would expect.
    fn push_piped(&mut self, line: Line<'a>) {
        let is_never_wanted = regex!(
            r"^(?:==[0-9]+==)?FATAL: |Sanitizer:? CHECK failed|error while loading shared libraries|: Assertion `.*' failed"
        );
        if self.block.exit.is_some() || is_never_wanted.is_match(line.text) {
            self.block.keep(line.printed_by(Stream::Piped));
        }
    }

    fn push_script(&mut self, line: &'a str) {
        if self.filtered_gtest.is_none() {
            self.block.command = Some(line);
            self.filtered_gtest =
                line.split_once("--gtest_filter=").and_then(|(_, test)| test.split(' ').next());
        }
    }

    /// Returns whether the line came from lit or the shell, and not from a tool.
    fn push_lits_own(&mut self, whole: Line<'a>) -> bool {
        let line = whole.text;
        if matches!(line, "Script:" | "Script(shard):") {
            self.section = Section::BeforeScript;
        } else if let Some(marker) = regex!(
            r#"(?:^|^(?:[+$] )?"?:"? ['"]|(?:^| )# )(?:RUN|COMPILED WITH): at line [0-9]+['":]?"#
        )
        .find(line)
        {
            let start = *self.runs_start.get_or_insert(self.block.lines.len());
            self.block.split_off(start);
            (self.command_start, self.block.exit, self.block.extent) =
                (None, None, Extent::Unknown);
            match [&line[..marker.start()], &line[marker.end()..]]
                .into_iter()
                .find(|part| !part.is_empty())
            {
                Some(command) => self.block.command = Some(command),
                None if line.starts_with('#') => self.section = Section::Command,
                None => {}
            }
        } else if let Some(command) =
            line.strip_prefix("# executed command:").or(line.strip_prefix("$ \""))
        {
            if let Some(start) = self.command_start {
                self.block.split_off(start);
            }
            (self.command_start, self.executed) = (Some(self.block.lines.len()), Some(command));
        } else if let Some(how) = line.trim_start_matches("# ").strip_prefix("error: command ") {
            (self.command_start, self.block.extent) = (None, Extent::Whole);
            if let Some(status) = how.strip_prefix("failed with exit status: ") {
                self.block.exit.get_or_insert(Exit { command: self.executed, status });
            }
        } else if let Some(status) =
            line.strip_prefix("Exit Code: ").or(line.strip_prefix("exit: "))
        {
            self.exit_code = Some(status);
            self.block.keep(whole.printed_by(Stream::Runner));
        } else if let Some(heading) =
            regex!(r"^(?:Command Output \(|# \.---|# command )").find(line)
        {
            let is_stderr = line[heading.end()..].contains("stderr");
            self.stream = if is_stderr { Stream::Stderr } else { Stream::Stdout };
        } else if line == "--" {
            // The marker appears twice, and the second one closes the section.
            if self.block.lines.last().is_some_and(|last| last.stream == Stream::Stderr) {
                self.block.extent = Extent::Whole;
            }
        } else if line == "..." {
            // The gap is kept, so that the test isn't reported as having printed nothing.
            self.block.keep(whole);
        } else {
            // The shell's trace goes to stderr. On stdout, a line with a plus belongs to a diff.
            return (line.starts_with("+ ") && self.stream != Stream::Stdout)
                || ["# `---", "# note: ", "note: command had no output", "# COMPILED WITH"]
                    .iter()
                    .any(|start| line.starts_with(start));
        }
        true
    }

    pub fn finish(mut self) -> Block<'a> {
        self.block.exit =
            self.block.exit.or(self.exit_code.map(|status| Exit { command: None, status }));
        if premerge_test(self.name).is_some() {
            self.block.test = self.name.replacen('.', " :: ", 1);
        } else if !self.name.contains(' ') {
            self.block.test = self.name.replacen("::", " :: ", 1);
        }
        let name = self.block.test.clone();
        // A shard's number changes between runs, so the test is named after the gtest inside it.
        if let Some(shard) = regex!(r"/[0-9]+/[0-9]+$").find(&name) {
            let binary = &name[..shard.start()];
            let gtest = self.filtered_gtest.or(self.running_gtest);
            self.block.test = gtest.map_or(binary.to_owned(), |gtest| format!("{binary}/{gtest}"));
            self.block.is_shard = gtest.is_none();
        } else if let Some(listed) =
            regex!(r"[/ ]\./[^/]+/[^.]+/[^./]+$").find(name.trim_end_matches(".exe"))
            && let Some(last) = name[..listed.end()].rfind('/')
        {
            // lit's closing list spells it `<Binary>/<Suite>/<Test>`.
            self.block.test.replace_range(last..=last, ".");
        }
        self.block
    }
}

/// The script of clang-tidy's tests repeats a failed command above its output.
fn is_failed_tidy_command(line: &str) -> bool {
    regex!(r"^(?:not )?(?:clang-tidy|FileCheck) .* failed:$").is_match(line)
}

/// The `<suite>.<path>` that LLVM's premerge comments put above a test's output.
pub fn premerge_test(line: &str) -> Option<&str> {
    let name = regex!(
        r"^(?:<summary>)?([A-Za-z][A-Za-z0-9_+-]*(?: [A-Z][a-z]+)*\.[^ <]*/[^ <]+)(?:</summary>)?$"
    );
    Some(name.captures(line)?.get(1)?.as_str())
}

/// Whether the line opens FileCheck's copy of its input, or is one of its marks within it. An excerpt
/// can start inside that copy, so its first line also counts if it is numbered far to the right.
pub fn starts_input_dump(line: &str, is_first: bool) -> bool {
    line == "<<<<<<"
        || line.starts_with(|c: char| c.is_ascii_lowercase())
            && regex!(r"^(?:check|next|same|not|dag|label|empty|count):[0-9][0-9']* +[X~^!?]")
                .is_match(line)
        || (is_first && regex!(r"^ {6,}[0-9]+:(?: |$)").is_match(line))
}
