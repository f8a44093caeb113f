//! A reader for each tool. To add a tool, write its file and name its `read` in `READERS`.

mod autoconf;
pub mod bazel;
pub mod cmake;
mod ctest;
mod gtest;
pub mod lit;
pub mod lit_output;
pub mod make;
mod msbuild;
pub mod ninja;
mod pytest;
mod runners;
pub mod script;
mod tap;
mod unittest;
pub mod wrappers;

use super::block::{Line, Scope};
use super::cut::Cutter;
use super::markers::opens_block;

/// A reader returns true if the line belongs to its tool. It may then consume the following lines
/// too.
type Reader = for<'a> fn(&mut Cutter<'a>, Line<'a>) -> bool;

const READERS: [Reader; 15] = [
    lit::read,
    ninja::read,
    script::read,
    bazel::read,
    make::read,
    msbuild::read,
    cmake::read,
    autoconf::read,
    gtest::read,
    ctest::read,
    runners::read,
    unittest::read,
    pytest::read,
    tap::read,
    wrappers::read,
];

/// Whether the line comes from the program that started a test runner, and so ends an unfinished
/// test.
fn is_outside_tests(line: &str) -> bool {
    opens_block(line)
        || script::is_ending(line)
        || line.starts_with("ninja: build stopped")
        || make::failed_target(line).is_some()
}

/// Whether the line comes from whatever ran the command above it.
fn is_after_output(line: &str) -> bool {
    script::is_ending(line)
        || script::starts_command(line)
        || make::failed_target(line).is_some()
        || wrappers::is_closing(line)
}

/// Cuts a log into blocks, by offering each line to the reader of each tool.
pub fn into_blocks<'a>(lines: &'a [Line<'a>], is_in_step: bool) -> Cutter<'a> {
    let mut cut = Cutter::new(lines, is_in_step);
    while let Some(line) = cut.find_margin().next_if(|_| true) {
        let blocks_before = cut.blocks.len();
        if !READERS.iter().any(|read| read(&mut cut, line)) {
            cut.push(line);
        }
        // A reader of tests starts at one line, and goes on to a line that isn't its own.
        let end = cut.rest.first().map_or(line.number, |next| next.number);
        for test in cut.blocks.iter_mut().skip(blocks_before).filter(|new| new.scope == Scope::Test)
        {
            test.frame.extend([line.number, line.number + 1, end]);
        }
    }
    cut.close();
    cut
}
