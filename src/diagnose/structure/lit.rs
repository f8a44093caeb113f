//! Where lit's tests start and end within a step, and which output belongs to a test in its closing list.

use super::StepReader;
use crate::diagnose::block::{Block, Line, Scope, Stream};
use crate::diagnose::build_tools;
use crate::diagnose::markers::{
    banner, is_inside_test, is_listed_test, lit_status, opens_failed_list, premerge_test,
    starts_input_dump,
};
use crate::diagnose::test_block::TestReader;
use crate::text::regex;

const NEARBY_BLOCKS: usize = 50;

impl<'a> StepReader<'a> {
    /// Returns whether the line was lit's.
    pub(super) fn push_to_lit(&mut self, line: &'a str) -> bool {
        let in_failed_list = std::mem::take(&mut self.in_failed_list);
        let follows_pass = std::mem::take(&mut self.follows_pass);
        if let Some((status, test)) = lit_status(line) {
            self.block.is_passed_over = true;
            self.close();
            if ["FAIL", "UNRESOLVED", "TIMEOUT", "XPASS", "NOEXE", "ERROR"].contains(&status) {
                self.open_test(test, line).push_status(line);
            } else {
                self.follows_pass = true;
            }
        } else if follows_pass && (line == "Script:" || line.starts_with("Exit Code: ")) {
            // `lit -a` shows what every test printed.
            self.open_test("", line).has_passed = true;
        } else if let Some(test) = banner(line) {
            if self.lit_test.as_ref().is_none_or(|open| open.name != test) {
                self.close();
                self.open_test(test, line);
            }
        } else if opens_failed_list(line)
            && self.lit_test.as_ref().is_none_or(|open| !open.has_output || open.name.is_empty())
        {
            self.close();
            self.in_failed_list = true;
            self.list_heading = line.trim_start_matches([' ', '`']);
        } else if let Some(test) = &mut self.lit_test {
            let is_footer = line == "********************"
                || (test.name.contains("//") && build_tools::is_bazels(line));
            let is_outside = line.starts_with("command timed out")
                || line.starts_with("```")
                || ((!test.has_output || test.name.is_empty()) && line.starts_with("FAILED: "));
            if is_footer || is_outside {
                test.block.is_whole |= is_footer;
                self.close();
                return is_footer;
            }
            test.push(line);
        } else if in_failed_list && matches!(line, "" | "--") {
            // Copying from a web page puts these between the lines.
            self.in_failed_list = self.step.blocks.last().is_none_or(|last| last.test.is_empty());
        } else if (in_failed_list && line.contains(" :: "))
            || (is_listed_test(line) && self.may_list_failures())
        {
            self.push_listed(line);
            self.in_failed_list = true;
        } else if self.block.scope == Scope::Log && self.gtest.is_none() && self.is_of_a_test(line)
        {
            // The excerpt starts inside a test, below its name.
            self.close();
            let above = self.step.blocks.last().filter(|block| block.scope == Scope::Log);
            let above =
                above.and_then(|block| block.lines.iter().rfind(|line| !line.text.is_empty()));
            let name = above.and_then(|line| premerge_test(line.text));
            self.open_test(name.unwrap_or(""), line).push(line);
        } else {
            return false;
        }
        true
    }

    fn is_of_a_test(&self, line: &str) -> bool {
        let is_first = self.block.text.is_empty() && self.step.blocks.is_empty();
        is_inside_test(line) || starts_input_dump(line, is_first)
    }

    /// Whether a list with no heading of lit's is of failures: it comes first, or the line above says so.
    /// In a Buildbot's excerpt, such a list could be of tests that passed.
    fn may_list_failures(&self) -> bool {
        let above = self.block.lines.iter().rfind(|line| !line.text.is_empty());
        let says_so = |line: &Line<'_>| {
            regex!(r"(?i-u)fail").is_match(line.text)
                && !regex!(r" :: |Tests \(").is_match(line.text)
        };
        self.heading.is_empty()
            && self.block.scope == Scope::Log
            && above.map_or(self.step.blocks.is_empty(), says_so)
    }

    pub(super) fn open_test(&mut self, name: &'a str, line: &'a str) -> &mut TestReader<'a> {
        let mut test = TestReader::new(name);
        test.block.opening = Some(line);
        // lit lists a binary's gtests before it runs any, so the reason comes before the test.
        if name.ends_with("failed_to_discover_tests_from_gtest") {
            let loose = self.step.blocks.iter().filter(|block| block.scope == Scope::Log);
            loose.take(1).for_each(|block| test.block.adopt(block));
        }
        self.lit_test.insert(test)
    }

    /// Output above that has no name is this test's, if no other failed or if it holds the test's path.
    fn push_listed(&mut self, line: &'a str) {
        let mut test = TestReader::new(line.trim_start().trim_end_matches('`')).finish();
        test.opening = Some(line);
        // The heading says how the test failed.
        if !self.list_heading.is_empty() {
            test.keep(self.list_heading, Stream::Runner);
        }
        let blocks = &mut self.step.blocks;
        let is_unnamed = |block: &Block<'_>| block.scope != Scope::Build && block.test.is_empty();
        let is_only_one = self.list_heading.ends_with(" (1):")
            && blocks.iter().all(|block| block.test.is_empty());
        let path = test.test.rsplit(" :: ").next().unwrap_or_default().to_owned();
        // lit keeps a test's script and temporary files here, and nothing else does.
        let (folder, file) = path.rsplit_once('/').unwrap_or(("", &path));
        let output = format!("{folder}/Output/{file}.");
        let is_its = |block: &Block<'_>| {
            let names_it = block.scope == Scope::Test && block.mentions(&path);
            is_unnamed(block) && (is_only_one || names_it || block.mentions(&output))
        };
        // Only the last blocks can be the end of a test, and a list can be long.
        let start = if is_only_one { 0 } else { blocks.len().saturating_sub(NEARBY_BLOCKS) };
        let place = blocks[start..].iter().position(is_its).map(|index| start + index);
        blocks.extract_if(start.., |block| is_its(block)).for_each(|block| test.adopt(&block));
        blocks.insert(place.unwrap_or(blocks.len()), test);
    }
}
