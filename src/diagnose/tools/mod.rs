//! A reader for each tool. To add a tool, write its file and name its `read` in `READERS`.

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
pub mod script;
mod tap;
mod unittest;

use super::block::Line;
use super::cut::Cutter;

/// A reader returns true if the line belongs to its tool. It may then consume the following lines
/// too.
type Reader = for<'a> fn(&mut Cutter<'a>, Line<'a>) -> bool;

pub const READERS: [Reader; 12] = [
    lit::read,
    ninja::read,
    script::read,
    bazel::read,
    make::read,
    msbuild::read,
    cmake::read,
    gtest::read,
    ctest::read,
    unittest::read,
    pytest::read,
    tap::read,
];

/// Whether the line ends whatever block came before it.
pub fn opens_block(line: &str) -> bool {
    line.starts_with("FAILED: ")
        || ninja::is_progress(line)
        || lit::status(line).is_some()
        || lit::banner(line).is_some()
}

/// Whether the line comes from the program that started a test runner, and so ends an unfinished
/// test.
fn is_outside_tests(line: &str) -> bool {
    opens_block(line)
        || script::is_ending(line)
        || line.starts_with("ninja: build stopped")
        || make::failed_target(line).is_some()
}
