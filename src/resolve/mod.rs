//! Derives everything from the facts alone: failures, authors, reverts and verdicts.

mod bot_messages;
mod changes;
mod coverage;
mod describe;
mod fixes;
mod history;
mod incidents;
mod people;
mod premerge;
mod pull_requests;
mod reverts;
mod verdict;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use changes::AllChanges;
use history::History;
use history::sequel::Sequels;

use crate::diagnose::Rules;
use crate::facts::{Facts, PROBLEM_LIMIT, UnreadFile};
use crate::model::{CommitRow, Problem, PullRequest, Rows};

#[derive(Debug)]
pub struct Resolved {
    pub rows: Arc<Rows>,
    /// Copies of reports beyond the one that is kept.
    pub duplicates: u64,
    /// How many of llvm-ci's messages didn't parse, by input hash.
    pub unparsed_comments: BTreeMap<String, u64>,
}

/// What happened on main.
struct Merged {
    pull_requests: BTreeMap<i64, PullRequest>,
    commits: Vec<CommitRow>,
    families: reverts::Families,
    fixes: fixes::Fixes,
}

impl Merged {
    fn of(facts: &Facts) -> Result<Self> {
        let mut changes = AllChanges::of(facts);
        let unmailed: HashSet<String> =
            history::changes::add_unmailed(facts, &mut changes)?.into_iter().collect();
        let mut pull_requests = pull_requests::resolve(&changes);
        for row in pull_requests
            .values_mut()
            .filter(|row| row.commit.as_ref().is_some_and(|hash| unmailed.contains(hash)))
        {
            row.only_in_history =
                changes.titles.binary_search_by_key(&row.pr, |title| title.pr).is_err();
        }
        let (commits, families) = reverts::link(&changes, &mut pull_requests);
        let fixes = fixes::link(&changes, &commits, &mut pull_requests);
        Ok(Merged { pull_requests, commits, families, fixes })
    }
}

pub fn resolve(facts: &Facts, rules: &Rules) -> Result<Resolved> {
    let (parsed, merged) =
        rayon::join(|| bot_messages::parse_all(facts, rules), || Merged::of(facts));
    let (parsed, Merged { mut pull_requests, commits, families, fixes }) = (parsed?, merged?);

    let count = parsed.builds.len();
    let (mut failures, mut logs, mut diagnostics) =
        (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(count));
    for mut build in parsed.builds {
        if let Some(pr) = build.failure.pr {
            let pull_request = pull_requests
                .entry(pr)
                .or_insert_with(|| PullRequest { pr, ..PullRequest::default() });
            pull_request.only_in_history = false;
            build.failure.describe(pull_request);
        }
        failures.push(build.failure);
        logs.push(build.log);
        diagnostics.append(&mut build.diagnostics);
    }
    let mut judgement = verdict::judge(&mut failures, &diagnostics, &pull_requests, &families);
    failures.iter_mut().for_each(|failure| failure.mail_verdict = failure.verdict);

    let mut history = History::of(facts)?;
    history.join(&failures);
    let late_builders = &judgement.late_builders.clone();
    let sequels = Sequels {
        history: &history,
        pull_requests: &pull_requests,
        commits: &commits,
        fixes: &fixes,
        late_builders,
    };
    if !history.builds.is_empty() {
        sequels.judge(&mut failures);
        judgement = verdict::judge(&mut failures, &diagnostics, &pull_requests, &families);
    }
    let context =
        incidents::Context { pull_requests: &pull_requests, commits: &commits, fixes: &fixes };
    let mut incidents = incidents::find(&mut failures, judgement.breakages, &context);
    sequels.add_green(&mut incidents, &failures);

    let (coverage, tally) = (coverage::of(facts), facts.tally());
    let mail = tally.first_message.zip(tally.last_message).filter(|_| !failures.is_empty());
    let rows = Rows {
        premerge: premerge::join(parsed.premerge, &pull_requests, &diagnostics),
        failures,
        incidents,
        logs,
        diagnostics,
        pull_requests: pull_requests.into_values().collect(),
        commits,
        builder_days: history.days(mail, &coverage),
        builds: history.builds,
        coverage,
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
    for input in facts.each_input() {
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
