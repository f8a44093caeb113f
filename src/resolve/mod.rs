//! Derives everything from the facts alone: failures, authors, reverts and verdicts.

mod bot_messages;
mod changes;
mod describe;
mod people;
mod premerge;
mod pull_requests;
mod reverts;
mod verdict;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use changes::AllChanges;

use crate::diagnose::Rules;
use crate::facts::{Facts, PROBLEM_LIMIT, UnreadFile};
use crate::model::{Problem, PullRequest, Rows};

#[derive(Debug)]
pub struct Resolved {
    pub rows: Arc<Rows>,
    /// Copies of reports beyond the one that is kept.
    pub duplicates: u64,
    /// How many of llvm-ci's messages didn't parse, by input hash.
    pub unparsed_comments: BTreeMap<String, u64>,
}

pub fn resolve(facts: &Facts, rules: &Rules) -> Result<Resolved> {
    let (parsed, (mut pull_requests, commits, families)) = rayon::join(
        || bot_messages::parse_all(facts, rules),
        || {
            let changes = AllChanges::of(facts);
            let mut pull_requests = pull_requests::resolve(&changes);
            let (commits, families) = reverts::link(&changes, &mut pull_requests);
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

    let rows = Rows {
        premerge: premerge::join(parsed.premerge, &pull_requests, &diagnostics),
        failures,
        logs,
        diagnostics,
        pull_requests: pull_requests.into_values().collect(),
        commits,
        problems: all_problems(facts, parsed.problems),
    };
    Ok(Resolved {
        rows: Arc::new(rows),
        duplicates: parsed.duplicates,
        unparsed_comments: parsed.unparsed_comments,
    })
}

/// The problems met in reading, and then the `unparsed` bot messages, up to each input's limit.
fn all_problems(facts: &Facts, mut unparsed: Vec<Problem>) -> Vec<Problem> {
    unparsed.sort_unstable_by(|a, b| (&a.input_hash, a.offset).cmp(&(&b.input_hash, b.offset)));
    let mut unparsed = unparsed.into_iter().peekable();
    let mut problems: Vec<Problem> =
        facts.unread.iter().filter_map(UnreadFile::to_problem).collect();
    for input in facts.inputs.values() {
        let (start, mut unlisted) = (problems.len(), input.unlisted_problems);
        problems.extend(
            input
                .problems
                .iter()
                .map(|problem| input.problem(problem.offset, problem.reason.clone())),
        );
        while let Some(problem) =
            unparsed.next_if(|problem| problem.input_hash.as_ref() == Some(&input.hash))
        {
            if problems.len() - start < PROBLEM_LIMIT {
                problems.push(problem);
            } else {
                unlisted += 1;
            }
        }
        if unlisted > 0 {
            problems.push(input.problem(None, format!("{unlisted} more problems are not listed")));
        }
    }
    problems.sort();
    problems.dedup();
    problems
}
