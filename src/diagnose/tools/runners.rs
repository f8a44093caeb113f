//! The test runners that print a heading for each failed test, with the reason below it.

use std::sync::LazyLock;

use regex::{Captures, Regex, RegexSet};

use super::is_outside_tests;
use crate::diagnose::block::{Block, Extent, Line, Stream};
use crate::diagnose::cut::Cutter;
use crate::diagnose::sequel::{News, TestRun};
use crate::text::regex;

/// The lines of a reason that are kept. The rest is a diff, source or a stack.
const REASON_LINES: usize = 6;
/// A numbered list of failures has ended if this many lines pass without an item.
const ITEM_LINES: usize = 300;
const FIRST_ITEM_LINES: usize = 4;

/// A test is named `suite.test`, or `test` where there is no such group.
const HEADINGS: [&str; 10] = [
    // Go.
    r"^ *--- FAIL: (?<test>[^ ]+) \(",
    // Cargo.
    r"^---- (?<test>.+) stdout ----$",
    // Maven's Surefire, before and since version 3.
    r"^(?:\[ERROR\] )?(?<test>[^ (]+)\((?<suite>[^ )]+)\) +Time elapsed: .*<<< (?:FAILURE|ERROR)!$",
    r"^(?:\[ERROR\] )?(?<test>[^ ]+)(?: --)? +Time elapsed: .*<<< (?:FAILURE|ERROR)!$",
    // Gradle.
    r"^(?<suite>[^ ]+) > (?<test>.+) FAILED$",
    // Jest and Vitest.
    r"^ *● (?<test>.+ › .+)$",
    r"^  ● (?<test>[a-z].+)$",
    r"^ ?FAIL  (?<test>[^ ]+ > .+)$",
    // Ruby's test-unit.
    r"^(?:Failure|Error): (?<test>test[^(]*)\((?<suite>[A-Za-z0-9_:]+)\)",
    // .NET.
    r"^ *Failed (?<test>[^ ]+\.[^ ].*) \[[^\]]*s\]$",
];

static ANY_HEADING: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(HEADINGS).expect("the headings are valid"));
static EACH_HEADING: LazyLock<[Regex; HEADINGS.len()]> =
    LazyLock::new(|| HEADINGS.map(|heading| Regex::new(heading).expect("a heading is valid")));

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    let text = line.text;
    if let Some(found) = heading(text) {
        let above = output_above(cut, &found["test"]);
        // test-unit gives an error on its heading's line.
        let beside = text[found.get_match().end()..].strip_prefix(": ");
        let first_lines = above.into_iter().chain(beside.map(|words| line.with_text(words)));
        read_failure(cut, &name_in(&found), line, first_lines.collect());
    } else if let Some(test) = minitests_name(cut, text) {
        cut.next_if(|_| true);
        read_failure(cut, test, line, Vec::new());
    } else if opens_numbered_list(text) {
        read_numbered_list(cut);
    } else if let Some(found) = passed_test(text) {
        cut.tell(line, News::TestPassed(found));
        cut.pass_over_loose_lines();
    } else {
        // Go and Cargo go on to the next package, whose tests can have the same names.
        if text.starts_with("FAIL\t") || text.starts_with("test result: FAILED") {
            cut.end_tests(line, TestRun { has_passed: false, size: None });
        }
        return false;
    }
    true
}

fn heading(line: &str) -> Option<Captures<'_>> {
    if !ANY_HEADING.is_match(line) {
        return None;
    }
    EACH_HEADING.iter().find_map(|heading| heading.captures(line))
}

fn name_in(heading: &Captures<'_>) -> String {
    match heading.name("suite") {
        Some(suite) => format!("{}.{}", suite.as_str(), &heading["test"]),
        None => heading["test"].to_owned(),
    }
}

/// `go test -v` prints a test's output as it runs, above the line that says that it failed.
fn output_above<'a>(cut: &Cutter<'a>, test: &str) -> Vec<Line<'a>> {
    let is_its_start = |line: &Line<'_>| {
        line.text.starts_with("=== ") && line.text.split_whitespace().nth(2) == Some(test)
    };
    let mut lines = cut.open.lines.iter().rev().take(ITEM_LINES);
    let Some(count) = lines.position(is_its_start) else { return Vec::new() };
    let output = &cut.open.lines[cut.open.lines.len() - count..];
    output.iter().take_while(|line| !line.text.starts_with("=== ")).copied().collect()
}

/// Minitest names a test on the line below `Failure:` or `Error:`.
fn minitests_name<'a>(cut: &Cutter<'a>, line: &str) -> Option<&'a str> {
    if !regex!(r"^ *(?:[0-9]+\) )?(?:Failure|Error):$").is_match(line) {
        return None;
    }
    let name =
        regex!(r"^([^ #][^#]*#test.*?) *(?:\[[^\]]*\])?:?$").captures(cut.ahead().next()?)?;
    Some(name.get(1)?.as_str())
}

/// RSpec, Jasmine, Mocha, PHPUnit and JUnit's console number their failures under such a line.
fn opens_numbered_list(line: &str) -> bool {
    regex!(r"^ *(?:Failures:|[0-9]+ failing|There (?:was|were) [0-9]+ (?:failure|error)s?:)$")
        .is_match(line)
}

fn numbered_item(line: &str) -> Option<&str> {
    Some(regex!(r"^ *[0-9]+\) (.+)").captures(line)?.get(1)?.as_str())
}

fn read_numbered_list(cut: &mut Cutter<'_>) {
    let is_end = |next: &&str| {
        is_outside_tests(next)
            || regex!("^(?:Finished in |Pending:|There w|FAILURES!|ERRORS!)").is_match(next)
    };
    for number in 1.. {
        let mark = format!("{number}) ");
        let reach = if number == 1 { FIRST_ITEM_LINES } else { ITEM_LINES };
        let mut ahead = cut.ahead().take(reach).take_while(|next| !is_end(next));
        let Some(skipped) = ahead.position(|next| next.trim_start().starts_with(&mark)) else {
            return;
        };
        for _ in 0..skipped {
            cut.next_if(|_| true);
        }
        let Some(item) = cut.next_if(|_| true) else { return };
        let mut name = numbered_item(item.text).unwrap_or_default().to_owned();
        // Mocha gives each enclosing suite a line, indented further than the reason, and ends the
        // name with a colon.
        let indent = " ".repeat(item.text.len() - name.len() + 2);
        while !name.ends_with(':')
            && let Some(more) = cut.next_if(|next| next.starts_with(&indent))
        {
            name = format!("{name} {}", more.text.trim_start());
        }
        // PHPUnit spells out a data set's values.
        let name = name.split(" (array(").next().unwrap_or_default();
        read_failure(cut, name.trim_end_matches(':'), item, Vec::new());
    }
}

/// Takes the reason, and the stack or the quoted source that follows it.
fn read_failure<'a>(cut: &mut Cutter<'a>, name: &str, opening: Line<'a>, mut lines: Vec<Line<'a>>) {
    let is_end = |next: &str| {
        is_outside_tests(next)
            || heading(next).is_some()
            || numbered_item(next).is_some()
            || passed_test(next).is_some()
            || regex!(r"^(?:=== |={20}|(?:Failure|Error):$|\[INFO\]|Finished in |failures:$|FAIL$)")
                .is_match(next)
    };
    // A line at the left edge after an empty one is the runner's own again, unless it is a panic's.
    let is_runners =
        |next: &str| regex!(r"^[^ \t]").is_match(next) && !next.starts_with("thread '");
    let mut follows_gap = false;
    while let Some(line) = cut.next_if(|next| !(is_end(next) || (follows_gap && is_runners(next))))
    {
        follows_gap = line.text.is_empty() && !lines.is_empty();
        lines.extend(Some(line).filter(|line| !line.text.is_empty()));
    }
    let is_place = regex!(
        r"^\s*(?:at |# [^ ]+:[0-9]+|[^ ]+:[0-9]+(?::in |$)|>? *[0-9]* ?\||(?:=> +)?[0-9]+:(?: |$)|❯ |note: run with |stack backtrace:|Error Message:)"
    );
    // A Rust test's own output comes first, and the reason is below the place of its panic.
    if let Some(panic) = lines.iter().position(|line| line.text.contains(" panicked at ")) {
        lines.drain(..panic + usize::from(lines[panic].text.ends_with(':')));
    }
    let mut reason = lines.into_iter().skip_while(|line| is_place.is_match(line.text)).peekable();
    let subtest = format!("--- FAIL: {name}/");
    // Go fails a test for its subtests, which give the reasons.
    if reason.peek().is_none() && cut.ahead().next().is_some_and(|next| next.contains(&subtest)) {
        return;
    }
    let mut test = Block::failed_test(name, opening);
    test.extent = Extent::Whole;
    for line in reason.take_while(|line| !is_place.is_match(line.text)).take(REASON_LINES) {
        test.keep(line.with_text(line.text.trim_start()).printed_by(Stream::Reason));
    }
    cut.blocks.push(test);
}

/// The test in Go's or Cargo's line for one that passed.
fn passed_test(line: &str) -> Option<&str> {
    let passed = regex!(r"^(?: *--- PASS: ([^ ]+) \(|test (.+) \.\.\. ok$)");
    if !passed.is_match(line) {
        return None;
    }
    Some(passed.captures(line)?.extract::<1>().1[0])
}
