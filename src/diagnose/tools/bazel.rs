//! Bazel names a failed action or test above its output.

use super::lit;
use crate::diagnose::block::{Line, Scope, Stream};
use crate::diagnose::cut::Cutter;
use crate::diagnose::markers::is_bazels;
use crate::model::Kind;
use crate::text::{finder, regex};

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    if let Some((target, kind)) = failed_action(line.text) {
        let block = cut.fail_below(line, target);
        block.kind = Some(kind);
        block.command = line.text.split_once(": error executing ").map(|(_, command)| command);
        // The line also says how the command died.
        block.keep(line.printed_by(Stream::Runner));
    } else if let Some(test) = failed_test(line.text) {
        cut.close_whole();
        lit::read_test(cut, test, line);
    } else if line.text.starts_with("FAILED: Build did NOT") {
        cut.note_failure(line);
        cut.close_whole();
    } else {
        if cut.open.scope == Scope::Build && cut.open.kind.is_some() && is_bazels(line.text) {
            cut.close_whole();
        }
        return false;
    }
    true
}

fn failed_action(line: &str) -> Option<(&str, Kind)> {
    finder!(": error executing ").find(line.as_bytes())?;
    let found = regex!(r"BUILD[^ ]*: (?:.*?: )??(?<action>[A-Z][^\[]*?) '?(?<target>[^ ']+)'?(?: \[for [a-z]+\])? failed:? \(")
        .captures(line)?;
    let kind = if found["action"].contains("Linking") { Kind::Link } else { Kind::Compile };
    Some((found.name("target")?.as_str(), kind))
}

/// The test in `==================== Test output for //a:b:`.
fn failed_test(line: &str) -> Option<&str> {
    let test = line.strip_prefix("==================== Test output for ")?;
    test.strip_suffix(':')?.split(' ').next()
}
