//! A log excerpt to its cause: first the log's structure, then the rules within it.

mod paths;
mod rules;
mod signature;
mod structure;
mod test_block;

use std::collections::HashMap;

pub use rules::Rules;
pub use structure::{step_heading, without_exit_code};

use rules::Hit;
use structure::{Block, Scope};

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
        let found = findings_in(&step.blocks, rules);
        findings.extend(
            found.into_iter().map(|finding| Finding { step: non_empty(step.name), ..finding }),
        );
    }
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
    findings_in(&[reader.finish()], rules).into_iter().next()
}

/// Loose lines are often about other things, so they count only where no block has a cause.
/// A timeout is the exception: what fails after it was killed by it.
fn findings_in(blocks: &[Block<'_>], rules: &Rules) -> Vec<Finding> {
    let mut found = Vec::new();
    for block in blocks {
        for hit in rules.apply(block) {
            let is_firm =
                block.scope != Scope::Log || hit.rule.kind == Kind::Timeout || hit.rule.is_users;
            found.push((is_firm, Finding::new(block, &hit)));
        }
    }
    let any_firm = found.iter().any(|(is_firm, _)| *is_firm);
    found
        .into_iter()
        .filter(|(is_firm, _)| *is_firm == any_firm)
        .map(|(_, finding)| finding)
        .collect()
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
    fn new(block: &Block<'_>, hit: &Hit<'_>) -> Self {
        let in_test = block.scope == Scope::Test;
        let kind = if in_test && !hit.rule.is_users { Kind::Test } else { hit.rule.kind };
        let path =
            |group: &str| paths::in_repository(hit.group(group)?, hit.rule.relative_to.as_deref());
        let (file, raised_in) = if in_test {
            (None, path("raised_in").or(path("file")))
        } else {
            (path("file"), path("raised_in"))
        };
        let test =
            if in_test { non_empty(&block.test) } else { hit.group("test").and_then(non_empty) };
        let build_target = block.build_target();
        let subject = match (&test, &file) {
            (Some(test), _) => signature::test_subject(test),
            (None, Some(file)) => signature::file_subject(file),
            (None, None) => String::new(),
        };
        let reason = hit.reason(build_target.as_deref().unwrap_or_default());
        let is_specific = !hit.rule.generic || (in_test && block.names_one_test);
        Finding {
            kind,
            rule: hit.rule.name.clone(),
            message: non_empty(&shorten(
                &squeeze(&paths::shorten_all(&hit.message())),
                MESSAGE_LENGTH,
            )),
            line: file
                .as_ref()
                .and_then(|_| hit.group("line")?.parse().ok())
                .filter(|line| *line > 0),
            failing_target: test.as_deref().or(file.as_deref()).and_then(backends::holding),
            signature: is_specific.then(|| signature::of(kind, &subject, &reason)),
            file,
            test,
            raised_in,
            build_target,
            command: block.command.and_then(non_empty),
            step: None,
            from_user_rule: hit.rule.is_users,
            is_fallback: hit.rule.fallback,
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
