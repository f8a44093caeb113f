//! The inside of a lit test's block: the output of the commands that failed, and nothing else.

use super::structure::{Block, Scope, gtest_status};
use crate::text::regex;

pub struct TestReader<'a> {
    pub name: &'a str,
    pub has_output: bool,
    block: Block<'a>,
    section: Section,
    /// Where the output of the RUN lines starts. lit stops at the first that fails, so each new
    /// one shows that the output so far came from one that passed.
    runs_start: Option<usize>,
    /// Where the output of a command starts that the internal shell has not yet called failed.
    command_start: Option<usize>,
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
}

impl<'a> TestReader<'a> {
    pub fn new(name: &'a str) -> Self {
        Self {
            name,
            has_output: false,
            block: Block::new(Scope::Test),
            section: Section::Output,
            runs_start: None,
            command_start: None,
            filtered_gtest: None,
            running_gtest: None,
        }
    }

    pub fn push(&mut self, line: &'a str) {
        self.has_output |= !self.block.text.is_empty() || !line.contains(self.name);
        let output =
            line.strip_prefix("# |").map(|output| output.strip_prefix(' ').unwrap_or(output));
        let text = output.unwrap_or(line);
        match self.section {
            Section::BeforeScript => self.section = Section::Script,
            Section::Script if line == "--" => self.section = Section::Output,
            Section::Script => self.push_script(line),
            Section::Command => (self.block.command, self.section) = (Some(line), Section::Output),
            Section::InputDump if text == ">>>>>>" || line.starts_with("# `--") => {
                self.section = Section::Output
            }
            Section::InputDump => {}
            Section::Output if text == "<<<<<<" => self.section = Section::InputDump,
            Section::Output => {
                if output.is_none() && self.push_lits_own(line) {
                    self.block.interrupt();
                } else {
                    self.push_output(text);
                }
            }
        }
    }

    fn push_output(&mut self, line: &'a str) {
        match gtest_status(line) {
            Some(("RUN", test)) => self.running_gtest = Some(test),
            Some(("FAILED", test)) => self.filtered_gtest = self.filtered_gtest.or(Some(test)),
            Some(_) => self.running_gtest = None,
            None => self.block.push(line),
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
    fn push_lits_own(&mut self, line: &'a str) -> bool {
        if matches!(line, "Script:" | "Script(shard):") {
            self.section = Section::BeforeScript;
        } else if let Some(marker) =
            regex!(r#"(?:^|^[+$] "?:"? ['"]|(?:^| )# )(?:RUN|COMPILED WITH): at line [0-9]+['":]?"#)
                .find(line)
        {
            let start = *self.runs_start.get_or_insert(self.block.text.len());
            self.block.truncate(start);
            self.command_start = None;
            match [&line[..marker.start()], &line[marker.end()..]]
                .into_iter()
                .find(|part| !part.is_empty())
            {
                Some(command) => self.block.command = Some(command),
                None if line.starts_with('#') => self.section = Section::Command,
                None => {}
            }
        } else if line.starts_with("# executed command:") {
            if let Some(start) = self.command_start {
                self.block.truncate(start);
            }
            self.command_start = Some(self.block.text.len());
        } else if line.starts_with("# error: command ") {
            self.command_start = None;
        } else {
            return ["+ ", "$ \"", "# .---", "# `---", "# note: "]
                .iter()
                .any(|start| line.starts_with(start));
        }
        true
    }

    pub fn finish(mut self) -> Block<'a> {
        self.block.test = self.name.to_owned();
        // A shard's number is no identity, so name the gtest in it.
        if let Some(shard) = regex!(r"/[0-9]+/[0-9]+$").find(self.name) {
            let binary = &self.name[..shard.start()];
            let gtest = self.filtered_gtest.or(self.running_gtest);
            self.block.test = gtest.map_or(binary.to_owned(), |gtest| format!("{binary}/{gtest}"));
            self.block.names_one_test = gtest.is_some();
        } else if let Some(listed) =
            regex!(r"[/ ]\./[^/]+/[^.]+/[^./]+$").find(self.name.trim_end_matches(".exe"))
            && let Some(last) = self.name[..listed.end()].rfind('/')
        {
            // lit's closing list spells it `<Binary>/<Suite>/<Test>`.
            self.block.test.replace_range(last..=last, ".");
        }
        self.block
    }
}
