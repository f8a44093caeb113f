//! Derives everything from the facts alone: failures, authors, reverts and verdicts.

mod bot_messages;
mod people;
mod premerge;
mod pull_requests;
mod reverts;
pub mod rows;
pub mod verdict;

use std::collections::BTreeMap;

use anyhow::Result;

pub use bot_messages::LogSource;
use rows::{CommitRow, Diagnostic, Failure, PremergeResult, PullRequest};

use crate::diagnose::Rules;
use crate::facts::{Facts, Problem};

/// The rows of the public tables.
#[derive(Debug)]
pub struct Resolved {
    pub failures: Vec<Failure>,
    /// In the order of `failures`.
    pub logs: Vec<LogSource>,
    pub diagnostics: Vec<Diagnostic>,
    pub pull_requests: Vec<PullRequest>,
    pub commits: Vec<CommitRow>,
    pub premerge: Vec<PremergeResult>,
    pub problems: Vec<Problem>,
    /// Copies of reports beyond the one that is kept.
    pub duplicates: u64,
    /// How many of llvm-ci's messages didn't parse, by input hash.
    pub unparsed_comments: BTreeMap<String, u64>,
}

pub fn resolve(facts: &Facts, rules: &Rules) -> Result<Resolved> {
    let (parsed, (mut pull_requests, commits, families)) = rayon::join(
        || bot_messages::parse_all(facts, rules),
        || {
            let mut pull_requests = pull_requests::resolve(&facts.changes);
            let (commits, families) = reverts::link(&facts.changes, &mut pull_requests);
            (pull_requests, commits, families)
        },
    );
    let parsed = parsed?;

    let (mut failures, mut logs, mut diagnostics) = (Vec::new(), Vec::new(), Vec::new());
    for mut build in parsed.builds {
        if let Some(pr) = build.failure.pr {
            let pull_request = pull_requests
                .entry(pr)
                .or_insert_with(|| PullRequest { pr, ..PullRequest::default() });
            build.failure.describe(pull_request);
        }
        failures.push(build.failure);
        logs.push(build.log);
        diagnostics.append(&mut build.diagnostics);
    }
    verdict::judge(&mut failures, &pull_requests, &families);

    let mut problems: Vec<Problem> =
        facts.problems.iter().cloned().chain(parsed.problems).collect();
    problems.sort();
    Ok(Resolved {
        premerge: premerge::join(parsed.premerge, &pull_requests, &diagnostics),
        failures,
        logs,
        diagnostics,
        pull_requests: pull_requests.into_values().collect(),
        commits,
        problems,
        duplicates: parsed.duplicates,
        unparsed_comments: parsed.unparsed_comments,
    })
}
