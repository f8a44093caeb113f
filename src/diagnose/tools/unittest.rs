//! Python's unittest, and nose, print each failed test under a heading, after all have run.

use super::is_outside_tests;
use crate::diagnose::block::{Block, Line};
use crate::diagnose::cut::Cutter;
use crate::diagnose::sequel::TestRun;
use crate::text::{finder, regex};

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    if line.text.starts_with("Ran ") && regex!(r"^Ran [0-9]+ tests? in ").is_match(line.text) {
        let outcome = cut.ahead().take(2).find(|next| !next.is_empty());
        let has_passed = outcome.is_some_and(|next| regex!(r"^OK(?:$| \()").is_match(next));
        cut.end_tests(line, TestRun { has_passed, size: None });
        return has_passed;
    }
    let Some(title) = line.text.strip_prefix("FAIL: ").or(line.text.strip_prefix("ERROR: ")) else {
        // A verbose run gives each test a line.
        return finder!(" ... ").find(line.text.as_bytes()).is_some()
            && regex!(r" \.\.\. (?:ok|FAIL|ERROR|expected failure|skipped.*|SKIP.*)$")
                .is_match(line.text);
    };
    // The first line of the test's docstring can stand between the heading and its rule.
    let Some(rule) = cut.ahead().take(2).position(|next| is_rule(next, '-')) else { return false };
    for _ in 0..=rule {
        cut.next_if(|_| true);
    }
    let is_end = |next: &str| is_rule(next, '=') || is_rule(next, '-') || is_outside_tests(next);
    let mut test = Block::failed_test(&name_in(title), line);
    cut.read_output(&mut test, is_end);
    cut.blocks.push(test);
    true
}

fn is_rule(line: &str, mark: char) -> bool {
    line.len() == 70 && line.chars().all(|other| other == mark)
}

/// `test_a (module.Class)` as `module.Class.test_a`, which is how a test is run by name.
fn name_in(title: &str) -> String {
    let Some(found) = regex!(r"^([^ (]+).*? \(([A-Za-z_][A-Za-z0-9_.]*)\)").captures(title) else {
        return title.to_owned();
    };
    let (_, [method, class]) = found.extract();
    // Since Python 3.11, the brackets hold the whole name.
    if class.ends_with(&format!(".{method}")) {
        class.to_owned()
    } else {
        format!("{class}.{method}")
    }
}
