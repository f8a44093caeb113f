//! GoogleTest's tests, where lit doesn't run them.

use super::{is_outside_tests, script};
use crate::diagnose::block::{Block, Extent, Line, Scope};
use crate::diagnose::cut::Cutter;

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    let Some((first_status, name)) = status(line.text) else { return false };
    let mut test = Block::failed_test(name, line);
    (test.command, test.outputs) = (cut.open.command, cut.open.outputs);
    if first_status == "RUN" {
        while let Some(line) = cut.next_if(|next| status(next).is_none() && !is_outside_tests(next))
        {
            test.push(line);
        }
        let next = cut.ahead().next();
        match next.and_then(status) {
            Some(ending) if ending == ("FAILED", name) => drop(cut.next_if(|_| true)),
            Some(_) => return true,
            // It never ended, which is a failure if the command that ran it is known to have failed.
            None => {
                let is_by_make = next.and_then(super::make::failed_target).is_some();
                let has_moved_on = next.is_some_and(|next| !script::is_ending(next));
                test.has_failed = is_by_make || (has_moved_on && cut.open.scope == Scope::Build);
            }
        }
    } else if first_status != "FAILED" {
        return true;
    } else if cut.open.scope == Scope::Log {
        // Where the log starts inside a test, its output is the loose lines so far.
        test.adopt(&std::mem::take(&mut cut.open));
    }
    if test.has_failed {
        test.extent = Extent::Whole;
    }
    cut.blocks.push(test);
    true
}

/// The status and test in `[  FAILED  ] Suite.Test (0 ms)`.
pub fn status(line: &str) -> Option<(&str, &str)> {
    let (status, rest) = line.strip_prefix("[ ")?.split_once(" ] ")?;
    let test = rest.split([' ', ',']).next().filter(|test| test.contains('.'))?;
    Some((status.trim(), test))
        .filter(|(status, _)| ["RUN", "OK", "FAILED", "SKIPPED"].contains(status))
}
