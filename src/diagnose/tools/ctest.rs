//! CTest prints a status line for each test, the output of one that failed, and a closing list.

use super::is_outside_tests;
use crate::diagnose::block::{Block, Line, Stream};
use crate::diagnose::cut::Cutter;
use crate::diagnose::sequel::{News, TestRun};
use crate::text::regex;

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    let text = line.text;
    if text == "The following tests FAILED:" {
        read_list(cut);
    } else if regex!(r"^[0-9]+% tests passed").is_match(text) {
        // The list of failed tests is still to come, and it ends the run.
        if regex!(r"^100% tests passed(?:, 0 | out)").is_match(text) {
            cut.end_tests(line, TestRun { has_passed: true, size: None });
        }
    } else if text.ends_with(" sec") {
        return read_status(cut, line);
    } else {
        return regex!(r"^(?: +Start +[0-9]+: |test [0-9]+$)").is_match(text);
    }
    true
}

fn read_list(cut: &mut Cutter<'_>) {
    let listed = regex!(r"^\s*[0-9]+ - (.+?) \([^)]+\)");
    let mut last = None;
    while let Some(item) = cut.next_if(|next| listed.is_match(next)) {
        let name = listed.captures(item.text).map_or("", |found| found.extract::<1>().1[0]);
        push_failed(cut, Block::failed_test(name, item), item, |_| true);
        last = Some(item);
    }
    if let Some(last) = last {
        cut.end_tests(last, TestRun { has_passed: false, size: None });
    }
}

fn read_status<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    let status =
        regex!(r"Test +#([0-9]+): (.+?) (?:\.* *|\.+[A-Za-z ]+)(Passed|\*\*\*[A-Z][a-z]+)");
    let Some(found) = status.captures(line.text) else { return false };
    let (_, [number, name, how]) = found.extract();
    let mut test = Block::failed_test(name, line);
    take_numbered_lines(cut, number, &mut test);
    if how == "Passed" {
        cut.tell(line, News::TestPassed(name));
    } else if how != "***Skipped" && !line.text.contains("(Disabled)") {
        let next_test = regex!(
            r"^ *(?:Start +[0-9]+: |(?:[0-9/]+ +)?Test +#|[0-9]+% tests passed|The following tests |test [0-9]+$)"
        );
        // A verbose run has printed the output already, and what follows is other tests'.
        let has_output = !test.lines.is_empty();
        push_failed(cut, test, line, |next| {
            has_output || next_test.is_match(next) || is_outside_tests(next)
        });
    }
    true
}

/// The status says how the test ended, so it goes below the output.
fn push_failed<'a>(
    cut: &mut Cutter<'a>,
    mut test: Block<'a>,
    status: Line<'a>,
    is_end: impl Fn(&str) -> bool,
) {
    cut.read_output(&mut test, is_end);
    test.keep(status.printed_by(Stream::Runner));
    cut.blocks.push(test);
}

/// With `-V`, tests print as they run, and each line starts with its test's number.
fn take_numbered_lines<'a>(cut: &mut Cutter<'a>, number: &str, test: &mut Block<'a>) {
    let own_text = |line: &Line<'a>| {
        let text = line.text.strip_prefix(number)?.strip_prefix(':')?;
        text.strip_prefix(' ').or(text.is_empty().then_some(text))
    };
    let setup = regex!(
        r"^(?:Test command:|Working Directory:|Test timeout computed|Environment variable| +[A-Z_a-z0-9]+=)"
    );
    for line in cut.open.take_lines(|line| own_text(line).is_some()) {
        let line = line.with_text(own_text(&line).unwrap_or_default());
        if !setup.is_match(line.text) {
            test.push(line);
        } else if test.lines.is_empty() {
            test.keep(line.with_text("").printed_by(Stream::Runner));
        }
    }
}
