//! Derives everything from the facts alone: failures, authors, reverts and verdicts.

mod bot_messages;
mod census;
mod changes;
mod correct;
mod coverage;
mod dates;
mod describe;
mod failed_build;
mod history;
mod incidents;
mod main_branch;
mod mentions;
mod outcomes;
mod people;
mod premerge;
mod pull_requests;
mod repairs;
mod reports;
mod reverts;
mod spellings;
mod verdict;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};

use census::Census;
use correct::Corrector;
use history::History;
use history::next_builds::NextBuilds;
use main_branch::Main;
use repairs::Repairs;

use crate::corrections::{Corrections, Ruled};
use crate::diagnose::Rules;
use crate::facts::{Facts, PROBLEM_LIMIT, Tally, UnreadFile};
use crate::model::time::{dated_first, hours_between};
use crate::model::{
    Cause, Ending, Failure, Incident, Kind, Problem, PullRequest, Rows, Source, Time, Verdict,
};

#[derive(Debug)]
pub struct Resolved {
    pub rows: Arc<Rows>,
    /// Of all the mail, with each message once.
    pub tally: Tally,
    pub unmatched_corrections: Vec<String>,
    /// Copies of reports beyond the one that is kept.
    pub duplicates: u64,
    /// How many of llvm-ci's messages didn't parse, by input hash.
    pub unparsed_comments: BTreeMap<String, u64>,
}

pub fn resolve(facts: &Facts, rules: &Rules, corrections: &Corrections) -> Result<Resolved> {
    let odd_dates = &census::odd_dates(facts);
    let (main, (parsed, census)) = rayon::join(
        || Main::of(facts, odd_dates),
        || (bot_messages::parse_all(facts, rules, odd_dates), Census::of(facts, odd_dates)),
    );
    let (parsed, mut main) = (parsed?, main?);
    let mut corrector = Corrector::new(corrections);
    corrector.join_people(&mut main);

    let count = parsed.failures.len();
    let (mut failures, mut logs, mut diagnostics) =
        (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(count));
    for mut build in parsed.failures {
        if let Some(pr) = build.failure.pr {
            let pull_request = main
                .pull_requests
                .entry(pr)
                .or_insert_with(|| PullRequest { pr, ..PullRequest::default() });
            pull_request.only_in_history = false;
            build.failure.describe(pull_request);
        }
        corrector.rename(&mut build.failure.builder);
        failures.push(build.failure);
        logs.push(build.log);
        diagnostics.append(&mut build.diagnostics);
    }
    let mut history = History::of(facts, &mut corrector)?;
    let repeated = history.join(&mut failures);
    failures.retain(|failure| !repeated.contains(&failure.failure_id));
    logs.retain(|log| !repeated.contains(&log.failure_id));
    diagnostics.retain(|cause| !repeated.contains(&cause.failure_id));
    spellings::respell_links(&mut main, &failures);
    let corrected = corrector.verdicts(&mut failures, &mut main).context("the rules")?;
    history.infer_forced(&main);
    let (coverage, tally) = (coverage::of(&census), census.tally.clone());
    let now =
        history.builds.iter().filter_map(|build| build.finished_at()).max().max(tally.last_message);
    let incidents = judge(&mut failures, &diagnostics, &corrected, &mut main, &mut history, now);
    let mentions = mentions::join(&main, &failures, &incidents, &history, odd_dates);
    let Main { mut pull_requests, commits, problems, .. } = main;
    outcomes::add(&mut pull_requests, &failures, &incidents);

    let has_reports = failures.iter().any(|failure| failure.source != Source::Build);
    let mail = tally.first_message.zip(tally.last_message).filter(|_| has_reports);
    let rows = Rows {
        premerge: premerge::join(parsed.premerge, &pull_requests, &diagnostics),
        failures,
        incidents,
        mentions,
        logs,
        diagnostics,
        pull_requests: pull_requests.into_values().collect(),
        commits,
        builder_days: history.days(mail, &coverage),
        builds: history.builds,
        coverage,
        problems: all_problems(
            facts,
            [parsed.problems, census.problems, history.problems, problems].concat(),
        ),
    };
    Ok(Resolved {
        rows: Arc::new(rows),
        tally,
        unmatched_corrections: corrector.notes(),
        duplicates: parsed.duplicates,
        unparsed_comments: parsed.unparsed_comments,
    })
}

/// Fills the verdicts of the failures and the fixes of the PRs, and returns the incidents.
fn judge(
    failures: &mut [Failure],
    diagnostics: &[Cause],
    corrected: &HashMap<usize, &Ruled>,
    main: &mut Main,
    history: &mut History,
    now: Option<Time>,
) -> Vec<Incident> {
    let reports = reports::all(failures, diagnostics, main);
    let repairs = Repairs::find(main, &reports);
    let next_builds = NextBuilds { history, main, repairs: &repairs };
    let mut verdicts = verdict::judge(&reports, corrected, &next_builds);
    let suspects = verdict::unreported::judge(&reports, corrected, &next_builds, &mut verdicts);
    let incidents = incidents::find(&reports, &verdicts, &next_builds, now);

    let members = HashSet::<&usize>::from_iter(incidents.iter().flat_map(|(_, members)| members));
    let is_flake = |position: usize| match verdicts.judged[position].judgement.verdict {
        _ if members.contains(&position) => Some(false),
        Verdict::Unknown => None,
        verdict => Some(verdict == Verdict::Unrelated),
    };
    let settled = failures
        .iter()
        .enumerate()
        .filter_map(|(position, failure)| Some((failure.failure_id.as_str(), is_flake(position)?)));
    let flakes = next_builds.flakes(&settled.collect());

    // A fix that names only a build or a test is known to be a PR's through that PR's incident.
    let ends = incidents.iter().filter(|(incident, _)| incident.ended_by == Some(Ending::Fix));
    let ends = ends.filter_map(|(incident, _)| {
        Some((incident.pr?, main.commit(incident.end_commit.as_ref()?)?))
    });
    let mut fixes =
        Vec::from_iter(repairs.fixes().chain(ends).map(|(pr, commit)| (pr, commit.clone())));
    fixes.sort_by_key(|(_, commit)| dated_first(commit.time));

    for (judged, failure) in verdicts.judged.into_iter().zip(&mut *failures) {
        failure.verdict = judged.judgement.verdict;
        failure.confidence = judged.judgement.confidence;
        failure.evidence = judged.judgement.evidence;
        failure.mail_verdict = judged.mail_verdict;
        failure.history_verdict = judged.history_verdict;
    }
    for found in suspects {
        let failure = &mut failures[found.position];
        failure.suspects = found.hashes;
        (failure.culprit_commit, failure.culprit_pr) = (found.culprit_commit, found.culprit_pr);
    }
    for (incident, members) in &incidents {
        for position in members {
            failures[*position].incident_id = Some(incident.incident_id.clone());
        }
    }
    for failure in failures {
        failure.flaky = failure.kind == Kind::Test
            && failure.verdict == Verdict::Unrelated
            && failure.incident_id.is_none();
    }
    for position in flakes {
        history.builds[position].links.get_or_insert_default().is_flake = true;
    }
    for (pr, commit) in fixes {
        if let Some(row) = main.pull_requests.get_mut(&pr).filter(|row| row.fix_commit.is_none()) {
            row.hours_to_fix = hours_between(row.merged_at, commit.time);
            (row.fixed_at, row.fix_commit, row.fixed_by) =
                (commit.time, Some(commit.hash), commit.pr);
        }
    }
    incidents.into_iter().map(|(incident, _)| incident).collect()
}

/// The problems met in reading, and then those `found` since, up to each input's limit.
fn all_problems(facts: &Facts, mut found: Vec<Problem>) -> Vec<Problem> {
    found.sort_unstable_by(|a, b| (&a.input_hash, a.offset).cmp(&(&b.input_hash, b.offset)));
    let mut found = found.into_iter().peekable();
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
            found.next_if(|problem| problem.input_hash.as_ref() == Some(&input.hash))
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
