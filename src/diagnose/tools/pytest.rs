//! pytest prints each failed test under a heading, and then a summary with their whole names.

use super::is_outside_tests;
use crate::diagnose::block::{Block, Extent, Line, Stream};
use crate::diagnose::cut::Cutter;
use crate::text::{finder, regex};

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    if line.text.starts_with("==") && regex!("^=+ (?:FAILURES|ERRORS) =+$").is_match(line.text) {
        while let Some(line) = cut.next_if(|next| heading(next).is_some()) {
            read_failure(cut, line);
        }
        return true;
    }
    if finder!(".py").find(line.text.as_bytes()).is_none() {
        return false;
    }
    let status = regex!(concat!(
        r"^(?:\[gw[0-9]+\] (?:\[ *[0-9]+%\] )?)?(?<before>PASSED|SKIPPED|XFAIL|XPASS|FAILED|ERROR) (?<listed>[^ :]+\.py(?:::[^ \[]+(?:\[.*?\])?)?)(?: - (?<reason>.*))?$",
        r"|^(?<running>[^ :]+\.py::.+?)(?: <- [^ ]+)? (?<after>PASSED|SKIPPED|XFAIL|XPASS|FAILED|ERROR)(?: .*)?$"
    ));
    let Some(found) = status.captures(line.text) else { return false };
    let group = |one: &str, other: &str| {
        found.name(one).or(found.name(other)).map_or("", |group| group.as_str())
    };
    if ["FAILED", "ERROR"].contains(&group("before", "after")) {
        let name = group("listed", "running");
        // The summary gives the test's file, which its heading lacks and its traceback may not
        // start with.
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
                test.lines
                    .extend(found.name("reason").map(|reason| line.with_text(reason.as_str())));
                test.extent = Extent::Whole;
                cut.blocks.push(test);
            }
        }
    }
    true
}

/// Only the lines marked `E` say what went wrong. The rest is source, values and captured output.
fn read_failure<'a>(cut: &mut Cutter<'a>, opening: Line<'a>) {
    let mut lines = Vec::new();
    let is_end = |next: &str| {
        heading(next).is_some() || regex!("^=+ .* =+$").is_match(next) || is_outside_tests(next)
    };
    while let Some(line) = cut.next_if(|next| !is_end(next)) {
        lines.push(line);
    }
    let title = heading(opening.text).unwrap_or_default();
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

/// A test's name without its file.
fn in_file(test: &str) -> &str {
    test.split_once(".py::").map_or(test, |(_, name)| name)
}
