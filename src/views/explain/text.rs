//! An explanation in plain words.

use std::collections::HashSet;

use super::cause_text::{describe, describe_log, incident_lines};
use super::{Explanation, Group, answer, outage};
use crate::model::{CommitRow, Mention, Named, PremergeResult, PullRequest, Repository, Verdict};
use crate::stats::keys::BUILDER;
use crate::stats::statistic::{FAILURE_RATE, RATED_BUILDS, RED_HOURS};
use crate::text::counted;
use crate::views::cells::{cell, short_commit};
use crate::views::page::{Page, first_lines, when};
use crate::views::past::Sighting;
use crate::views::said::source_of;

/// A builder that stays red can have a hundred builds.
const BUILDS_SHOWN: usize = 20;

pub fn render(explanation: &Explanation) -> String {
    let Explanation { pull_request, direct_commit, causes, premerge, incidents, .. } = explanation;
    let mut page = Page::default();
    let answer = answer::of(explanation);
    page.heading(&answer.answer);
    page.line(&format!("Next: {}", answer.next_step));
    if let Some(asked) = &explanation.outage {
        outage::describe(&mut page, asked, &explanation.outage_failures, causes.len());
        let is_shown = |cause: &&Group| cause.reports.iter().any(|own| own.url == asked.url);
        causes.iter().filter(is_shown).for_each(|cause| describe_log(&mut page, cause));
        return page.0;
    }
    let title =
        |title: &Option<String>| title.clone().unwrap_or_else(|| "(title unknown)".to_owned());
    page.heading(&match (pull_request, direct_commit) {
        (Some(row), _) => format!("PR #{}: {}", row.pr, title(&row.title)),
        (None, Some(commit)) => {
            format!("Commit {}: {}", short_commit(&commit.hash), title(&commit.title))
        }
        (None, None) if let Some(reported) = &explanation.reported => match &reported.title {
            Some(title) => format!("Change: {title}"),
            None => format!("A failure that {} reported", reported.bot),
        },
        (None, None) if causes.is_empty() => "A build that only people have linked".to_owned(),
        (None, None) if explanation.is_selection && causes[0].suspects.is_some() => {
            "A build that notified nobody".to_owned()
        }
        (None, None) if explanation.lacks_prs => "Failures with no known culprit".to_owned(),
        (None, None) => "Failures with no known PR".to_owned(),
    });
    page.field("Link", explanation.url.clone());
    let pr = pull_request.as_ref().map(|row| row.pr);
    if let Some(row) = pull_request {
        page.field("Author", row.author.clone());
        page.field("History", history(row));
    }
    if let Some(commit) = direct_commit {
        page.field("Author", commit.author.clone());
        if !explanation.is_only_reported() {
            page.field("History", history_of_push(commit, &explanation.later_commits));
        }
    }
    if let Some(reported) = &explanation.reported {
        let several = reported.blamelist.as_ref().filter(|people| people.len() > 1);
        page.field("Author", reported.author.clone().filter(|_| direct_commit.is_none()));
        page.field("Authors", several.map(|people| people.join(", ")));
        page.field("Bot", [reported.bot.clone()]);
    }
    let reports: usize = causes.iter().map(|cause| cause.reports.len()).sum();
    page.field("Failures", [match (reports, pr) {
        (0, Some(_)) => "none in the input; Buildbot comments only when a build of this commit alone turns red".to_owned(),
        (0, None) if direct_commit.is_none() => "no report of it is in the input".to_owned(),
        (0, None) => "none were reported, since Buildbot comments only on PRs".to_owned(),
        (_, Some(pr)) if explanation.is_selection => format!("only this build's; `buildsift explain {pr}` shows all"),
        (_, None) if let Some(commit) = direct_commit.as_ref().filter(|_| explanation.is_selection) => {
            format!("only this report's; `buildsift explain {}` shows all", short_commit(&commit.hash))
        }
        _ => format!("{}, with {}", counted(reports, "failure"), counted(causes.len(), "distinct cause")),
    }]);
    let build =
        |build: &Sighting| format!("{}  {}  {}", build.builder, when(build.time), build.name());
    page.field("Broke too", first_of(&explanation.unnoticed, build));
    let suspicion = |own: &Sighting| {
        format!(
            "{}  {}",
            build(own),
            match (own.has_culprit, own.verdict) {
                (true, _) => "(another commit is the culprit)",
                (false, Verdict::Unrelated) => "(caused by no suspect)",
                (false, _) => "(no culprit is known)",
            }
        )
    };
    page.field("Suspected", first_of(&explanation.suspected, suspicion));
    let met: HashSet<&String> = causes.iter().flat_map(|cause| &cause.incident_id).collect();
    for incident in incidents.iter().filter(|incident| !met.contains(&incident.incident_id)) {
        page.field(
            "Incident",
            incident_lines(incident, explanation).into_iter().chain(incident.message.clone()),
        );
    }
    for (cause, number) in causes.iter().zip(1..) {
        describe(&mut page, cause, number, explanation);
    }
    if !explanation.mentions.is_empty() {
        page.heading("What people said");
        let is_one_message = |a: &Mention, b: &Mention| {
            (a.time, a.pr, &a.author, &a.text) == (b.time, b.pr, &b.author, &b.text)
        };
        for mentions in explanation.mentions.chunk_by(is_one_message) {
            describe_message(&mut page, mentions, explanation.repository.as_ref());
        }
    }
    if !explanation.builders.is_empty() {
        page.heading("How often these builders fail");
        page.field(
            "",
            explanation.builders.iter().map(|row| {
                let (builder, rate) = (cell(row, BUILDER), cell(row, FAILURE_RATE));
                let (builds, hours) = (cell(row, RATED_BUILDS), cell(row, RED_HOURS));
                format!(
                    "{builder}: {rate} of {builds} builds failed, and it was red for {hours} hours"
                )
            }),
        );
    }
    if let Some(note) = explanation.premerge_note {
        page.heading("Premerge checks");
        premerge.iter().for_each(|result| page.field(result.check.name(), premerge_lines(result)));
        page.field("Note", [note.to_owned()]);
    }
    if let Some(cause) = causes.first() {
        let other =
            if cause.verdict == Verdict::Unrelated { Verdict::Related } else { Verdict::Unrelated };
        page.0 += &format!(
            "\nVerdicts are a heuristic. To correct the first, put these lines in a --rules file:\n\n\
             [[verdict]]\nfailure = \"{}\"\nverdict = \"{other}\"\nreason = \"\"\n",
            cause.reports[0].failure_id
        );
    }
    page.0
}

fn first_of(builds: &[Sighting], line: impl Fn(&Sighting) -> String) -> Vec<String> {
    let more = |rest| format!("and {rest} more; --format json lists them");
    first_lines(builds.iter(), BUILDS_SHOWN, line, more)
}

/// `mentions` are the builds that one message links.
fn describe_message(page: &mut Page, mentions: &[Mention], repository: Option<&Repository>) {
    let source =
        source_of(&mentions[0], repository).map(|link| format!(": {link}")).unwrap_or_default();
    let first = &mentions[0];
    let author = first.author.as_deref().unwrap_or("Someone");
    page.field(
        "Said",
        [
            format!("{author}, {}, in a {}{source}", when(first.time), first.place),
            format!("“{}”", first.text),
        ],
    );
    let build = |mention: &Mention| {
        mention
            .builder
            .as_ref()
            .map_or(mention.url.clone(), |builder| format!("{builder}  {}", mention.url))
    };
    page.field("Of", mentions.iter().map(build));
}

fn history(row: &PullRequest) -> Vec<String> {
    let mut lines = vec![match row.commit {
        Some(_) => format!("merged {}", when(row.merged_at)),
        None => "the input has no commit mail for it".to_owned(),
    }];
    let delay = row
        .hours_to_revert
        .map(|hours| format!(", {hours:.1} hours after the merge"))
        .unwrap_or_default();
    lines.push(match &row.revert_commit {
        Some(commit) => {
            format!("reverted {} {}{delay}", when(row.reverted_at), by(row.reverted_by, commit))
        }
        None => "no revert of it is in the input".to_owned(),
    });
    lines.extend(row.reland_commit.iter().map(|commit| {
        format!("relanded {} {}", when(row.relanded_at), by(row.relanded_by, commit))
    }));
    lines.extend(
        row.fix_commit
            .iter()
            .map(|commit| format!("fixed {} {}", when(row.fixed_at), by(row.fixed_by, commit))),
    );
    lines.extend(undoes(&row.reverts, &row.relands));
    lines
}

/// `later` has the commit's revert, reland and fix.
fn history_of_push(commit: &CommitRow, later: &[CommitRow]) -> Vec<String> {
    let place = if commit.on_main { "pushed to main with no PR" } else { "not on main" };
    let mut lines = vec![format!("{place}, {}", when(commit.time))];
    let events = [
        ("reverted", &commit.revert_commit),
        ("relanded", &commit.reland_commit),
        ("fixed", &commit.fix_commit),
    ];
    for (verb, hash) in events {
        let other = later.iter().find(|other| Some(&other.hash) == hash.as_ref());
        lines.extend(
            other.map(|other| format!("{verb} {} {}", when(other.time), by(other.pr, &other.hash))),
        );
    }
    lines.extend(undoes(&commit.reverts, &commit.relands));
    lines
}

fn by(pr: Option<i64>, commit: &str) -> String {
    match pr {
        Some(pr) => format!("by #{pr}"),
        None => format!("by commit {}", short_commit(commit)),
    }
}

fn undoes(reverts: &[i64], relands: &[i64]) -> Vec<String> {
    let reverts = reverts.iter().map(|pr| format!("it reverts #{pr}"));
    reverts.chain(relands.iter().map(|pr| format!("it relands #{pr}"))).collect()
}

fn premerge_lines(result: &PremergeResult) -> Vec<String> {
    let place = result
        .platform
        .as_ref()
        .or(result.tool.as_ref())
        .map(|place| format!("{place}: "))
        .unwrap_or_default();
    let counts = (result.tests_failed.zip(result.tests_passed))
        .map(|(failed, passed)| format!(" ({failed} failed, {passed} passed)"));
    let mut lines = vec![format!(
        "{place}{}{}  {}",
        result.outcome,
        counts.unwrap_or_default(),
        when(result.time)
    )];
    for name in result.failed_tests.iter().chain(&result.build_errors) {
        let known = if result.likely_already_failing.contains(name) {
            " (likely already failing on main)"
        } else {
            ""
        };
        lines.push(format!("  {name}{known}"));
    }
    lines.extend(result.message.iter().map(|message| format!("  first error: {message}")));
    lines
}
