//! CTest prints a status line for each test, the output of one that failed, and a closing list.

use super::is_outside_tests;
use crate::diagnose::block::{Block, Line, Stream};
use crate::diagnose::cut::Cutter;
use crate::text::regex;

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    if line.text == "The following tests FAILED:" {
        let listed = regex!(r"^\s*[0-9]+ - (.+?) \([^)]+\)");
        while let Some(item) = cut.next_if(|next| listed.is_match(next)) {
            let name = listed.captures(item.text).map_or("", |found| found.extract::<1>().1[0]);
            push_failed(cut, name, item, |_| true);
        }
        return true;
    }
    if !line.text.ends_with(" sec") {
        return false;
    }
    let status = regex!(r"Test +#[0-9]+: (?<test>.+?) \.* *(?:Passed|\*\*\*(?<how>[A-Z][a-z]+))");
    let Some(found) = status.captures(line.text) else { return false };
    let is_skipped = line.text.contains("(Disabled)") || line.text.contains("***Skipped");
    if found.name("how").is_some() && !is_skipped {
        let next_test = regex!(
            r"^ *(?:Start +[0-9]+: |[0-9/]+ +Test +#|[0-9]+% tests passed|The following tests )"
        );
        push_failed(cut, &found["test"], line, |next| {
            next_test.is_match(next) || is_outside_tests(next)
        });
    }
    true
}

/// The status says how the test ended, so it goes below the output.
fn push_failed<'a>(
    cut: &mut Cutter<'a>,
    name: &str,
    status: Line<'a>,
    is_end: impl Fn(&str) -> bool,
) {
    let mut test = Block::failed_test(name, status);
    cut.read_output(&mut test, is_end);
    test.keep(status.printed_by(Stream::Runner));
    cut.blocks.push(test);
}
