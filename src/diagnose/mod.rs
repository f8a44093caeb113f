//! A log excerpt to its cause: first the log's structure, then the rules within it.

mod block;
mod broken_lines;
mod build_tools;
mod cause;
mod cmake;
mod endings;
mod loose;
mod markers;
mod own_words;
mod pasted;
mod paths;
mod pattern;
mod rules;
mod signature;
pub mod stream;
mod structure;
mod target;
mod test_block;

use std::collections::HashMap;

pub use markers::{step_heading, without_exit_code};
pub use rules::Rules;

use block::{Block, Scope};
use cause::{Cause, Strength};

use crate::llvm::backends;
use crate::model::Kind;
use crate::text::{non_empty, shorten, squeeze, strip_escapes};

const MESSAGE_LENGTH: usize = 400;

/// One error or failed test.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub kind: Kind,
    pub rule: String,
    pub message: Option<String>,
    pub file: Option<String>,
    pub line: Option<i64>,
    pub test: Option<String>,
    /// The source file in which a crash or a test's error was raised.
    pub raised_in: Option<String>,
    pub build_target: Option<String>,
    pub failing_target: Option<&'static str>,
    pub signature: Option<String>,
    /// Where the line that shows it starts, in the log without its escape sequences.
    pub offset: Option<usize>,
    strength: Strength,
    command: Option<String>,
    step: Option<String>,
    from_user_rule: bool,
    is_fallback: bool,
}

#[derive(Debug, Default)]
pub struct Diagnosis {
    /// The cause first. Empty where the excerpt shows none.
    pub findings: Vec<Finding>,
    pub substep: Option<String>,
    pub build_target: Option<String>,
    pub command: Option<String>,
}

pub fn diagnose(log: &str, rules: &Rules) -> Diagnosis {
    let log = strip_escapes(log);
    let steps = structure::steps(&log);
    let mut findings = Vec::new();
    for step in &steps {
        let found = findings_in(&step.blocks, &log, rules);
        findings.extend(
            found.into_iter().map(|finding| Finding { step: non_empty(step.name), ..finding }),
        );
    }
    // Each step's causes count, unless they are weak and another step shows a better one.
    let strongest = findings.iter().map(|finding| finding.strength).max();
    findings.retain(|finding| Some(finding.strength) >= strongest.min(Some(Strength::Loose)));
    findings.sort_by_key(|finding| !finding.from_user_rule);

    // Behind `annotate`, later blocks repeat the log under the real steps' names.
    let is_real = |name: &&str| !matches!(*name, "annotate" | "");
    let repeats = findings
        .iter()
        .filter(|finding| Some(finding.identity()) == findings.first().map(Finding::identity));
    let substep = steps.first().is_some_and(|step| step.name == "annotate").then(|| {
        let names = repeats
            .filter_map(|finding| finding.step.as_deref())
            .chain(steps.iter().map(|step| step.name));
        names.filter(is_real).map(str::to_owned).next()
    });

    let findings = without_repeats(findings);
    let failed_build =
        steps.iter().flat_map(|step| &step.blocks).find(|block| block.build_target().is_some());
    let (build_target, command) = match (findings.first(), failed_build) {
        (Some(cause), _) => (cause.build_target.clone(), cause.command.clone()),
        (None, Some(block)) => (block.build_target(), block.command.and_then(non_empty)),
        (None, None) => (None, None),
    };
    Diagnosis { findings, substep: substep.flatten(), build_target, command }
}

/// The cause in the output of one test, given without lit's banner.
pub fn diagnose_test(test: &str, output: &str, rules: &Rules) -> Option<Finding> {
    let output = strip_escapes(output);
    let mut reader = test_block::TestReader::new(test);
    output.lines().for_each(|line| reader.push(line));
    reader.block.is_whole = true;
    findings_in(&[reader.finish()], &output, rules).into_iter().next()
}

/// The causes of the strongest level that any block has.
fn findings_in(blocks: &[Block<'_>], log: &str, rules: &Rules) -> Vec<Finding> {
    let mut found = Vec::new();
    for block in blocks {
        found.extend(cause::causes(block, rules).into_iter().map(|cause| (block, cause)));
    }
    let strongest = found.iter().map(|(_, cause)| cause.strength).max();
    found.retain(|(_, cause)| Some(cause.strength) == strongest);
    found.into_iter().map(|(block, cause)| Finding::new(block, cause, log)).collect()
}

/// Keeps the first of each, unless a repeat shows a reason that the first was cut before.
fn without_repeats(findings: Vec<Finding>) -> Vec<Finding> {
    let mut positions = HashMap::new();
    let mut distinct: Vec<Finding> = Vec::new();
    for finding in findings {
        let position = *positions.entry(finding.identity()).or_insert(distinct.len());
        match distinct.get_mut(position) {
            None => distinct.push(finding),
            Some(first) if first.is_fallback && !finding.is_fallback => *first = finding,
            Some(_) => {}
        }
    }
    distinct
}

impl Finding {
    fn new(block: &Block<'_>, cause: Cause<'_>, log: &str) -> Self {
        let in_test = block.scope == Scope::Test;
        let (file, raised_in) = if in_test || (cause.kind == Kind::Test && !cause.is_users) {
            (None, cause.raised_in.or(cause.file))
        } else {
            (cause.file, cause.raised_in)
        };
        let test = if in_test { non_empty(&block.test) } else { cause.test.and_then(non_empty) };
        let build_target = block.build_target();
        let subject = match (&test, &file) {
            (Some(test), _) => signature::test_subject(test),
            (None, Some(file)) => signature::file_subject(file),
            // An unnamed test is known by the file that its failure was raised in.
            (None, None) if cause.kind == Kind::Test => {
                raised_in.as_deref().map(signature::file_subject).unwrap_or_default()
            }
            (None, None) => String::new(),
        };
        // Generic words are specific enough where they are said of one test or one source file. A
        // program is linked from many, so each failed link of it can have another cause.
        let is_named = if in_test {
            block.names_one_test
        } else {
            test.is_some()
                || (!cause.is_users && cause.kind != Kind::Link && !target::is_wrapper(block))
        };
        let is_specific =
            (!cause.is_generic || is_named) && (cause.kind != Kind::Unknown || cause.is_users);
        let message = squeeze(&paths::shorten_all(&cause.message));
        Finding {
            kind: cause.kind,
            rule: cause.rule.to_owned(),
            message: non_empty(&shorten(&message, MESSAGE_LENGTH)),
            line: file.as_ref().and(cause.line).filter(|line| *line > 0),
            failing_target: test.as_deref().or(file.as_deref()).and_then(backends::holding),
            signature: is_specific.then(|| signature::of(cause.kind, &subject, &cause.reason)),
            file,
            test,
            raised_in,
            build_target,
            // Every line of a block is a slice of the log.
            offset: cause
                .shown_by
                .and_then(|line| line.as_ptr().addr().checked_sub(log.as_ptr().addr())),
            strength: cause.strength,
            command: block.command.and_then(non_empty),
            step: None,
            from_user_rule: cause.is_users,
            is_fallback: cause.is_fallback,
        }
    }

    /// Equal for one error in two steps, which don't always repeat a log to the byte.
    fn identity(&self) -> (String, Option<i64>) {
        let name = self.test.as_ref().or(self.signature.as_ref()).or(self.message.as_ref());
        (name.cloned().unwrap_or_default(), self.line)
    }
}

#[cfg(test)]
mod tests;
