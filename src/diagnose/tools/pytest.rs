//! pytest prints each failed test under a heading, and then a summary with their whole names.

use regex::Regex;

use super::is_outside_tests;
use crate::diagnose::block::{Block, Extent, Line, Stream};
use crate::diagnose::cut::Cutter;
use crate::diagnose::sequel::{News, TestRun};
use crate::text::{finder, regex};

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    let text = line.text;
    let opens = |section: &Regex| text.starts_with('=') && section.is_match(text);
    if opens(regex!("^=+ (?:FAILURES|ERRORS) =+$")) {
        while let Some(line) = cut.next_if(|next| heading(next).is_some()) {
            read_failure(cut, line);
        }
    } else if opens(regex!(
        "^=+ (?:RERUNS|PASSES|XFAILURES|rerun test summary info|warnings summary) =+$"
    )) {
        // These show errors that failed nothing.
        while cut.next_if(|next| !ends_section(next)).is_some() {}
    } else if is_count(text) {
        let has_failures = regex!(r"(?:^| )[0-9]+ (?:failed|errors?)").is_match(text);
        let counts = regex!(r"([0-9]+) (?:passed|failed)").captures_iter(text);
        let size = counts.filter_map(|count| count[1].parse().ok()).reduce(usize::saturating_add);
        cut.end_tests(
            line,
            TestRun { has_passed: !has_failures && text.contains(" passed"), size },
        );
        // A count of failures is a last clue, where nothing else of the run is shown.
        return !has_failures;
    } else {
        return finder!(".py").find(text.as_bytes()).is_some() && read_status(cut, line);
    }
    true
}

/// `=== 1 failed, 4 passed in 2.01s ===`, which has no rules in a quiet run.
fn is_count(line: &str) -> bool {
    // A test's own output can count other things in the same form.
    regex!(
        r"^(?:=+ )?[0-9]+ (?:x?passed|x?failed|skipped|deselected|errors?|warnings?)(?:, [a-z0-9, -]*)? in [0-9.]+ ?s"
    )
    .is_match(line)
}

fn ends_section(line: &str) -> bool {
    regex!("^=+ .* =+$").is_match(line) || is_count(line) || is_outside_tests(line)
}

/// Reads a test's line in a verbose run, or in the summary.
fn read_status<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    let status = regex!(concat!(
        r"^(?:\[gw[0-9]+\] (?:\[ *[0-9]+%\] )?|[\[(].*[\])] )?(?<before>(?:SUB)?(?:PASS|SKIPP?|X?FAIL)(?:ED)?|XPASS|ERROR|RERUN)(?:[\[(].*?[\])])?",
        r" (?<listed>[^ :]+\.py(?:::[^ \[]+(?:\[.*?\])?)?)(?: - (?<reason>.*))?$",
        r"|^(?<running>[^ :]+\.py::.+?)(?: <- [^ ]+| [\[(].*[\])])? (?<after>(?:SUB)?(?:PASS|SKIPP?|X?FAIL)(?:ED)?|XPASS|ERROR|RERUN)(?:[ \[(].*)?$"
    ));
    let Some(found) = status.captures(line.text) else { return false };
    let group = |one: &str, other: &str| {
        found.name(one).or(found.name(other)).map_or("", |group| group.as_str())
    };
    let name = group("listed", "running");
    match group("before", "after") {
        // A test passes even though one of its subtests has failed.
        "PASSED" if !cut.blocks.last().is_some_and(|last| is_subtest_of(last, name)) => {
            cut.tell(line, News::TestPassed(name));
        }
        "FAILED" | "ERROR" | "SUBFAILED" | "SUBFAIL" => {
            add_listed(cut, line, name, found.name("reason").map(|reason| reason.as_str()));
        }
        _ => {}
    }
    true
}

fn is_subtest_of(block: &Block<'_>, test: &str) -> bool {
    block.test == test && block.opening.is_some_and(|line| line.text.contains("SUBFAIL"))
}

fn add_listed<'a>(cut: &mut Cutter<'a>, line: Line<'a>, name: &str, reason: Option<&'a str>) {
    // The summary gives the test's file, which its heading lacks and its traceback may not start
    // with.
    let is_same = |block: &&mut Block<'_>| {
        block.opening.is_some_and(|line| line.text.starts_with('_'))
            && in_file(&block.test) == in_file(name)
    };
    match cut.blocks.iter_mut().filter(is_same).min_by_key(|block| block.test != name) {
        Some(test) => {
            name.clone_into(&mut test.test);
            test.opening = Some(line);
        }
        None => {
            let mut test = Block::failed_test(name, line);
            let reason = reason.filter(|reason| !counts_subtests(reason));
            test.lines.extend(reason.map(|reason| line.with_text(reason)));
            test.extent = Extent::Whole;
            cut.blocks.push(test);
        }
    }
}

/// Whether the line stands for a test whose subtests have each given their own reason.
fn counts_subtests(line: &str) -> bool {
    regex!("^contains [0-9]+ failed subtest").is_match(line)
}

/// Only the lines marked `E` say what went wrong. The rest is source, values and captured output.
fn read_failure<'a>(cut: &mut Cutter<'a>, opening: Line<'a>) {
    let mut lines = Vec::new();
    let is_end = |next: &str| heading(next).is_some() || ends_section(next);
    while let Some(line) = cut.next_if(|next| !is_end(next)) {
        lines.extend(Some(line).filter(|line| !counts_subtests(line.text)));
    }
    let title = without_subtest(heading(opening.text).unwrap_or_default());
    let place = regex!(r"^([^ :]+\.py):[0-9]+:");
    let file = lines.iter().find_map(|line| Some(place.captures(line.text)?.get(1)?.as_str()));
    let (function, parameters) = title.split_at(title.find('[').unwrap_or(title.len()));
    let name = match file {
        _ if title.ends_with(".py") => title.to_owned(),
        Some(file) => format!("{file}::{}{parameters}", function.replace('.', "::")),
        None => format!("{}{parameters}", function.replace('.', "::")),
    };
    let mut test = Block::failed_test(&name, opening);
    test.extent = Extent::Whole;
    test.frame.push(opening.number);
    test.frame.extend(lines.iter().find(|line| place.is_match(line.text)).map(|line| line.number));
    for line in &lines {
        if let Some(words) = line.text.strip_prefix("E ") {
            test.keep(line.with_text(words.trim_start()).printed_by(Stream::Stderr));
        }
    }
    if test.lines.is_empty() {
        lines.into_iter().for_each(|line| test.push(line));
    }
    cut.blocks.push(test);
}

/// The test in `____ ERROR at setup of Class.test_a[1] ____`.
fn heading(line: &str) -> Option<&str> {
    let title = regex!(r"^_+ (?:ERROR (?:collecting|at [a-z]+ of) )?([^ _].*|_[^ ].*) _+$");
    Some(title.captures(line)?.get(1)?.as_str())
}

/// A subtest's heading ends in its `[message]` or its `(values)`, after a space.
fn without_subtest(title: &str) -> &str {
    let test = regex!(r"^([^ \[]+(?:\[.*?\])?) [\[(].*[\])]$").captures(title);
    test.and_then(|test| test.get(1)).map_or(title, |test| test.as_str())
}

/// A test's name without its file.
fn in_file(test: &str) -> &str {
    test.split_once(".py::").map_or(test, |(_, name)| name)
}
