//! Where lit's tests start and end, and which output belongs to a test in its closing list.

use super::lit_output::{Output, premerge_test, starts_input_dump};
use super::script;
use crate::diagnose::block::{Block, Extent, Line, Scope, Stream};
use crate::diagnose::cut::Cutter;
use crate::diagnose::markers::{
    self, FOOTER, banner, is_inside_test, is_listed_test, opens_failed_list, status,
};
use crate::text::regex;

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
                    && (opens_failed_list(next) || markers::failed_outputs(next).is_some()))
        };
        let Some(line) = cut.next_if(|next| !is_outside(next)) else { break };
        if line.text == FOOTER || (name.contains("//") && markers::is_bazels(line.text)) {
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
        (next.contains(" :: ") || is_listed_test(next)) && !markers::opens_block(next)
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
