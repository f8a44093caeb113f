//! A log to its causes: clean the text, cut it into blocks with a reader for each tool, collect
//! candidates from the rules, and pick by one sort key.

mod block;
mod candidate;
mod clean;
mod command_output;
mod cut;
mod endings;
mod excerpt;
mod kind;
mod marked;
mod markers;
mod notes;
mod paths;
mod pattern;
mod rank;
mod reader;
mod rules;
mod search;
mod sequel;
mod signature;
mod sources;
mod tools;

pub use excerpt::{Excerpter, GAP};
pub use markers::without_exit_code;
pub use pattern::{OneOrMore, Pattern};
pub use reader::LogReader;
pub use rules::{RuleClass, Rules};
pub use tools::script::step_heading;

use crate::model::Cause;

#[derive(Debug, Default)]
pub struct Diagnosis {
    /// The best first. Empty where the log shows none.
    pub causes: Vec<Cause>,
    /// For each cause, the lines of the command or test that printed it.
    pub spans: Vec<block::Span>,
    /// Whether the first cause says why something failed, and not only that it did.
    pub has_reason: bool,
    pub substep: Option<String>,
    pub build_target: Option<String>,
    pub command: Option<String>,
    /// The first cause's line, or else the first line that says that something failed.
    pub log_line: Option<i64>,
    /// The numbered lines around that one, if they were asked for.
    pub context: Vec<(i64, String)>,
}

pub fn diagnose(log: &str, rules: &Rules) -> Diagnosis {
    let mut reader = LogReader::new(rules);
    log.lines().for_each(|line| reader.push(line));
    reader.finish()
}

/// `lines` are those that the log's sender has marked as new, with their numbers.
pub fn of_marked<'l>(lines: impl Iterator<Item = (i64, &'l str)>, rules: &Rules) -> Diagnosis {
    Diagnosis { causes: marked::causes(lines, rules), ..Diagnosis::default() }
}

/// The cause in the whole output of one test, given without lit's banner.
pub fn diagnose_test(test: &str, output: &str, rules: &Rules) -> Option<Cause> {
    let stars = markers::FOOTER;
    let log = format!("{stars} TEST '{test}' FAILED {stars}\n{output}\n{stars}");
    diagnose(&log, rules).causes.into_iter().next()
}

#[cfg(test)]
mod tests;
