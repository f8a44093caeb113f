//! The Test Anything Protocol, bare or under Perl's harness, and other runners that give each test
//! one line, as Automake's does.

use super::is_outside_tests;
use crate::diagnose::block::{Block, Extent, Line, Stream};
use crate::diagnose::cut::Cutter;
use crate::text::regex;

/// A test that dies says why in about this many lines.
const DYING_LINES: usize = 3;

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    if let Some(file) = harness_file(line.text) {
        read_file(cut, file, line);
    } else if let Some(description) = failed_check(line.text) {
        let mut test = Block::failed_test(description, line);
        test.keep(line.printed_by(Stream::Runner));
        cut.read_output(&mut test, |next| !next.starts_with(['#', ' ']));
        cut.blocks.push(test);
    } else if let Some(test) = failed_status(line.text) {
        cut.blocks.push(Block::failed_test(test, line));
    } else {
        return has_not_failed(line.text);
    }
    true
}

fn read_file<'a>(cut: &mut Cutter<'a>, file: &str, opening: Line<'a>) {
    let mut test = Block { has_failed: false, ..Block::failed_test(file, opening) };
    if let Some(start) = start_of_stderr(&cut.open.lines) {
        let output = cut.open.split_off(start);
        output.lines.iter().for_each(|line| test.keep(line.printed_by(Stream::Stderr)));
    }
    let mut has_ended = opening.text.ends_with(". ok");
    let is_end = |next: &str| {
        harness_file(next).is_some()
            || regex!("^(?:Test Summary Report|All tests successful|Result: |Files=)")
                .is_match(next)
            || is_outside_tests(next)
    };
    while !has_ended && let Some(line) = cut.next_if(|next| !is_end(next)) {
        has_ended =
            regex!("^(?:ok$|Failed [0-9]+/[0-9]+ subtests|No subtests run)").is_match(line.text);
        if failed_check(line.text).is_some() {
            test.has_failed = true;
            test.keep(line.printed_by(Stream::Stderr));
        } else if regex!("^(?:Dubious, |Failed [0-9]+/[0-9]+ subtests|No subtests run)")
            .is_match(line.text)
        {
            test.has_failed = true;
            test.keep(line.printed_by(Stream::Runner));
        } else if !has_not_failed(line.text) {
            test.push(line);
        }
    }
    cut.pass_over_loose_lines();
    if test.has_failed {
        test.extent = Extent::Whole;
        cut.blocks.push(test);
    }
}

/// Off a terminal, the harness names a file once it has run, below what it wrote to stderr.
fn start_of_stderr(above: &[Line<'_>]) -> Option<usize> {
    let check = above.iter().position(|line| line.text.trim_start().starts_with("#   Failed test"));
    let has_died = above.last()?.text.starts_with("# Looks like your test exited");
    check.or(has_died.then_some(above.len().saturating_sub(DYING_LINES)))
}

/// The file in `t/open.t ..... ok`.
fn harness_file(line: &str) -> Option<&str> {
    let (file, rest) = line.split_once(' ')?;
    (file.ends_with(".t") && rest.starts_with("..")).then_some(file)
}

/// The description in `not ok 3 - keeps both parents`.
fn failed_check(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("not ok").filter(|_| !has_not_failed(line))?;
    let description = rest.split(" # ").next()?;
    Some(description.trim_start_matches(|c: char| c.is_ascii_digit() || " -".contains(c)))
}

/// The test in `FAIL: sort.sh`, or in `FAIL Sorts by two keys [db/sort.t]`.
fn failed_status(line: &str) -> Option<&str> {
    let status = regex!(r"^(?:: ([^ :]+)| .* \[([^ \]]+\.[a-z]+)\])$");
    Some(status.captures(line.strip_prefix("FAIL")?)?.extract::<1>().1[0])
}

fn has_not_failed(line: &str) -> bool {
    line.starts_with(['1', 'o', 'n', 'P', 'S', 'X'])
        && regex!(r"^(?:1\.\.[0-9]+$|ok(?: |$)|not ok .*# (?i-u:todo|skip)|(?:PASS|SKIP|XFAIL):? )")
            .is_match(line)
}
