//! Where lit's tests start and end, and which output belongs to a test in its closing list.

use super::lit_output::{Output, is_inside_test, premerge_test, starts_input_dump};
use super::{bazel, ninja, script};
use crate::diagnose::block::{Block, Extent, Line, Scope, Stream};
use crate::diagnose::cut::Cutter;
use crate::text::{finder, regex};

pub const FOOTER: &str = "********************";
const NEARBY_BLOCKS: usize = 50;

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    let text = line.text;
    if let Some((status, name)) = status(text) {
        cut.pass_over();
        if ["FAIL", "UNRESOLVED", "TIMEOUT", "XPASS", "NOEXE", "ERROR"].contains(&status) {
            let mut output = Output::new(name, line);
            output.block.keep(line.printed_by(Stream::Runner));
            finish_test(cut, output);
        } else if cut
            .ahead()
            .next()
            .is_some_and(|next| next == "Script:" || next.starts_with("Exit Code: "))
        {
            // `lit -a` shows what every test printed.
            read_test(cut, "", line);
            cut.blocks.pop();
        }
    } else if let Some(name) = banner(text) {
        cut.close();
        read_test(cut, name, line);
    } else if opens_failed_list(text) {
        cut.close();
        read_list(cut, Some(line.with_text(text.trim_start_matches([' ', '`']))));
    } else if is_listed_test(text) && may_list_failures(cut) {
        push_listed(cut, line, None);
        read_list(cut, None);
    } else if cut.open.scope == Scope::Log
        && (is_inside_test(text)
            || starts_input_dump(text, cut.open.lines.is_empty() && cut.blocks.is_empty()))
    {
        // The excerpt starts inside a test, below its name.
        cut.close();
        let above = cut.blocks.last().filter(|block| block.scope == Scope::Log);
        let above = above.and_then(|block| block.lines.iter().rfind(|line| !line.text.is_empty()));
        let name = above.and_then(|line| premerge_test(line.text));
        let mut output = Output::new(name.unwrap_or(""), line);
        output.push(line);
        finish_test(cut, output);
    } else {
        return false;
    }
    true
}

/// Reads the output of a failed test, which `opening` names.
pub fn read_test<'a>(cut: &mut Cutter<'a>, name: &'a str, opening: Line<'a>) {
    finish_test(cut, Output::new(name, opening));
}

fn finish_test<'a>(cut: &mut Cutter<'a>, mut output: Output<'a>) {
    let name = output.name;
    // lit lists a binary's gtests before it runs any, so the reason comes before the test.
    if name.ends_with("failed_to_discover_tests_from_gtest")
        && let Some(loose) = cut.blocks.iter().find(|block| block.scope == Scope::Log)
    {
        output.block.adopt(loose);
    }
    loop {
        if !output.has_started {
            cut.find_margin();
        }
        // A test's own output can look like lit's or ninja's. Such lines therefore end a test only
        // if its footer may have been cut off.
        let may_be_cut = !output.has_started || name.is_empty();
        let is_outside = |next: &str| {
            status(next).is_some()
                || banner(next).is_some_and(|other| other != name)
                || script::is_ending(next)
                || (may_be_cut
                    && (opens_failed_list(next) || ninja::failed_outputs(next).is_some()))
        };
        let Some(line) = cut.next_if(|next| !is_outside(next)) else { break };
        if line.text == FOOTER || (name.contains("//") && bazel::is_own(line.text)) {
            output.block.extent = Extent::Whole;
            break;
        } else if banner(line.text).is_none() {
            output.push(line);
        }
    }
    cut.blocks.push(output.finish());
}

fn read_list<'a>(cut: &mut Cutter<'a>, heading: Option<Line<'a>>) {
    // Copying from a web page puts these below the heading.
    while heading.is_some() && cut.next_if(|next| matches!(next, "" | "--")).is_some() {}
    while let Some(line) = cut.next_if(|next| {
        (next.contains(" :: ") || is_listed_test(next)) && !super::opens_block(next)
    }) {
        push_listed(cut, line, heading);
    }
}

/// Whether a list without lit's heading can be taken as failed tests. It has to open the log, or
/// follow a line that says so, since a Buildbot excerpt can also list tests that passed.
fn may_list_failures(cut: &Cutter<'_>) -> bool {
    let above = cut.open.lines.iter().rfind(|line| !line.text.is_empty());
    let says_so = |line: &Line<'_>| {
        regex!(r"(?i-u)fail").is_match(line.text) && !regex!(r" :: |Tests \(").is_match(line.text)
    };
    !cut.is_in_step && cut.open.scope == Scope::Log && above.map_or(cut.blocks.is_empty(), says_so)
}

/// Adds a test from the closing list. Unnamed output above belongs to it if it is the only failed
/// test, or if that output holds its path.
fn push_listed<'a>(cut: &mut Cutter<'a>, line: Line<'a>, heading: Option<Line<'a>>) {
    let mut test = Output::new(line.text.trim_start().trim_end_matches('`'), line).finish();
    // The heading says how the test failed.
    test.lines.extend(heading.map(|heading| heading.printed_by(Stream::Runner)));
    let blocks = &mut cut.blocks;
    let is_only_one = heading.is_some_and(|heading| heading.text.ends_with(" (1):"))
        && blocks.iter().all(|block| block.test.is_empty());
    let path = test.test.rsplit(" :: ").next().unwrap_or_default().to_owned();
    // lit keeps a test's script and temporary files here, and nothing else does.
    let (folder, file) = path.rsplit_once('/').unwrap_or(("", &path));
    let output = format!("{folder}/Output/{file}.");
    let is_its = |block: &Block<'_>| {
        let is_unnamed = block.scope != Scope::Build && block.test.is_empty();
        is_unnamed
            && (is_only_one
                || block.mentions(&output)
                || (block.scope == Scope::Test && block.mentions(&path)))
    };
    // Only the last blocks can be the end of a test, and a list can be long.
    let start = if is_only_one { 0 } else { blocks.len().saturating_sub(NEARBY_BLOCKS) };
    let place = blocks[start..].iter().position(is_its).map(|index| start + index);
    blocks.extract_if(start.., |block| is_its(block)).for_each(|block| test.adopt(&block));
    blocks.insert(place.unwrap_or(blocks.len()), test);
}

/// `FAIL: <suite> :: <path> (3 of 9)`. lldb's own `FAIL:` lines look alike, with no count and no path.
pub fn status(line: &str) -> Option<(&str, &str)> {
    let (status, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_uppercase).count());
    let rest = rest.strip_prefix(": ")?;
    let Some((test, count)) = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) else {
        // A name such as `Suite::file.c` looks like a C++ name, so it is accepted only after a
        // status.
        let is_file = regex!(r"^[A-Za-z][^ :]*::[^ :(]+\.[a-z]+$").is_match(rest);
        return (is_file || is_listed_test(rest)).then_some((status, rest));
    };
    let is_count = count.starts_with(|c: char| c.is_ascii_digit()) && count.contains(" of ");
    // People often remove the suite when they paste a name, which leaves only a path.
    let test = test.trim_end();
    let is_name = test.contains(" :: ") || (test.contains('/') && !test.contains(' '));
    (is_count && is_name).then_some((status, test))
}

/// The test in a failure banner. Pasted banners can lack their stars or their first word.
pub fn banner(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches('*');
    let rest = rest.strip_prefix(' ').unwrap_or(rest);
    let cut = || rest.strip_prefix('\'').filter(|rest| rest.contains(" :: "));
    let rest = rest.strip_prefix("TEST '").or_else(cut)?;
    Some(rest.rsplit_once("' FAILED")?.0)
}

/// The heading of lit's closing list.
pub fn opens_failed_list(line: &str) -> bool {
    line.ends_with("):")
        && regex!(
            r"^[ `]*(?:Failed|Failing|Unresolved|Timed Out|Unexpectedly Passed|Unexpected Passing) Tests \([0-9]+\):$"
        )
        .is_match(line)
}

/// A line of lit's closing list, whose heading may be cut off.
pub fn is_listed_test(line: &str) -> bool {
    finder!("::").find(line.as_bytes()).is_some()
        && regex!(r"^ *[A-Za-z][^ :]*(?: [A-Z][a-z]+)*(?:(?: :: [^ ]+)? :: [^ ]*[./][^ ]+|::[^ :(]*/[^ :]+)$")
            .is_match(line)
}

/// lit can print a status on the line of its `Testing: 0.. 10..`.
pub fn without_progress(line: &str) -> &str {
    let rest = line.strip_prefix("Testing: ");
    rest.map_or(line, |rest| {
        rest.trim_start_matches(|c: char| c.is_ascii_digit() || ". ".contains(c))
    })
}

/// The indent of a line that starts one of lit's or ninja's blocks. CI wrappers indent whole logs.
pub fn margin_of(line: &str) -> Option<&str> {
    let text = line.trim_start_matches([' ', '\t']);
    let margin = &line[..line.len() - text.len()];
    // CMake quotes the failure of a trial build at an indent of four.
    let is_ninjas = margin.len() < 4 && ninja::failed_outputs(text).is_some();
    let is_marker =
        is_ninjas || is_inside_test(text) || status(text).is_some() || banner(text).is_some();
    is_marker.then_some(margin)
}
