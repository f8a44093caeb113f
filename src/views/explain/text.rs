//! An explanation in plain words.

use std::collections::{HashMap, HashSet};

use super::{Explanation, Group, Sighting, Suspects, outage};
use crate::model::{
    CommitRow, CulpritSource, Ending, Evidence, Incident, Kind, Mention, Named, Outage,
    PremergeResult, PullRequest, Repository, State, Verdict,
};
use crate::resolve::Class;
use crate::text::{counted, shorten};
use crate::views::cells::{cell, culprit_of, duration, short_commit};
use crate::views::page::{Page, log_line, place, when};
use crate::views::said::source_of;

/// `--log` shows all of a command.
const COMMAND_LENGTH: usize = 160;
const SIGHTINGS_SHOWN: usize = 5;

pub fn render(explanation: &Explanation) -> String {
    let Explanation { pull_request, direct_commit, causes, premerge, incidents, .. } = explanation;
    let mut page = Page::default();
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
        (None, None) if causes.is_empty() => "A build that only people have linked".to_owned(),
        (None, None) if explanation.is_selection && causes[0].suspects.is_some() => {
            "A build that notified nobody".to_owned()
        }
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
        page.field("History", history_of_push(commit, &explanation.later_commits));
    }
    let reports: usize = causes.iter().map(|cause| cause.reports.len()).sum();
    page.field("Failures", [match (reports, pr) {
        (0, Some(_)) => "none in the input; Buildbot comments only when a build of this commit alone turns red".to_owned(),
        (0, None) if direct_commit.is_none() => "no report of it is in the input".to_owned(),
        (0, None) => "none were reported, since Buildbot comments only on PRs".to_owned(),
        (_, Some(pr)) if explanation.is_selection => format!("only this build's; `buildsift explain {pr}` shows all"),
        _ => format!("{}, with {}", counted(reports, "failure"), counted(causes.len(), "distinct cause")),
    }]);
    let build =
        |build: &Sighting| format!("{}  {}  {}", build.builder, when(build.time), build.url);
    page.field("Also broke", explanation.unnoticed.iter().map(build));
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
    page.field("Suspected", explanation.suspected.iter().map(suspicion));
    let met: HashSet<&String> = causes.iter().flat_map(|cause| &cause.incident_id).collect();
    for incident in incidents.iter().filter(|incident| !met.contains(&incident.incident_id)) {
        page.field(
            "Incident",
            incident_lines(incident, explanation).into_iter().chain(incident.message.clone()),
        );
    }
    let by_id: HashMap<&String, &Incident> =
        incidents.iter().map(|incident| (&incident.incident_id, incident)).collect();
    for (cause, number) in causes.iter().zip(1..) {
        let incident = cause.incident_id.as_ref().and_then(|id| by_id.get(id));
        describe(
            &mut page,
            cause,
            number,
            incident.map(|incident| incident_lines(incident, explanation)),
            explanation.outages.iter().find(|own| Some(&own.outage_id) == cause.outage_id.as_ref()),
        );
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
                let [builder, rate, builds, hours] =
                    ["builder", "failure_rate", "rated_builds", "red_hours"]
                        .map(|column| cell(row, column));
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

/// Whose breakage it was, how far it spread, and how it ended.
fn incident_lines(incident: &Incident, explanation: &Explanation) -> Vec<String> {
    let own_pr = explanation.pull_request.as_ref().map(|row| row.pr);
    let own_push = explanation.direct_commit.as_ref().map(|commit| &commit.hash);
    let culprit = match culprit_of(incident) {
        Some(_) if own_pr.is_some() && incident.pr == own_pr => "this PR's breakage".to_owned(),
        Some(_) if own_push.is_some() && incident.commit.as_ref() == own_push => {
            "this commit's breakage".to_owned()
        }
        Some(culprit) => {
            let author =
                incident.author.as_ref().map(|author| format!(" by {author}")).unwrap_or_default();
            format!("the breakage of {culprit}{author}")
        }
        None => "a breakage with no known culprit".to_owned(),
    };
    let doubt = match incident.culprit_source {
        Some(CulpritSource::Ending) => ", going by its revert or fix",
        Some(CulpritSource::ChangedFile) => ", the only recent commit to change what fails",
        Some(CulpritSource::Link) => ", whose revert or fix links the build",
        Some(CulpritSource::Suspects) => ", singled out among the commits since the last pass",
        Some(CulpritSource::Corrected) => ", by a correction",
        _ => "",
    };
    let spread = format!(
        "{} on {}, and {}",
        counted(incident.failures, "failure"),
        counted(incident.builders, "builder"),
        counted(incident.bystanders.len(), "bystander PR")
    );
    let length = incident
        .hours_broken
        .map(|hours| format!(", after {}", duration(hours)))
        .unwrap_or_default();
    let end = match (incident.ended_by, &incident.end_commit) {
        (Some(by), Some(commit)) => {
            let verb = if by == Ending::Revert { "reverted" } else { "fixed" };
            format!("{verb} {} by commit {}{length}", when(incident.ended_at), short_commit(commit))
        }
        _ => match incident.state {
            State::Recovered => {
                "recovered: no revert or fix is known, but its builders have passed since"
            }
            State::Open => "open: it was seen lately, and no revert or fix of it is in the input",
            _ => "it may be over: it has not been seen lately, but no revert or fix is known",
        }
        .to_owned(),
    };
    let green =
        incident.green_at.map(|time| format!("its builders were green again {}", when(Some(time))));
    [format!("{}: {culprit}{doubt}", incident.incident_id), spread, end]
        .into_iter()
        .chain(green)
        .collect()
}

fn describe(
    page: &mut Page,
    cause: &Group,
    number: usize,
    incident: Option<Vec<String>>,
    outage: Option<&Outage>,
) {
    let answer = match cause.verdict {
        Verdict::Related if cause.suspects.is_some() => "probably caused by one of its commits",
        Verdict::Unrelated if cause.suspects.is_some() => "probably caused by none of its commits",
        Verdict::Unknown if cause.suspects.is_some() => "the evidence can't tell",
        Verdict::Related => "probably caused by this PR",
        Verdict::Unrelated => "probably not caused by this PR",
        Verdict::Unknown => "the mail can't tell",
    };
    page.heading(&format!("{number}. {} failure: {answer}", cause.kind));
    page.field("Test", cause.test.clone());
    page.field("Also", cause.other_tests.iter().cloned());
    page.field("File", place(cause.file.as_ref(), cause.line));
    page.field(
        "Error",
        [cause
            .message
            .clone()
            .unwrap_or_else(|| "the excerpt shows no cause; open the build".to_owned())],
    );
    page.field("Raised in", cause.raised_in.clone());
    page.field("Step", cause.step.clone());
    let confidence =
        cause.confidence.map(|confidence| format!(", {confidence}")).unwrap_or_default();
    let caveat = if cause.settled_by.is_empty() {
        ""
    } else {
        "; this may change, since the input ends soon after the failure"
    };
    page.field("Verdict", [format!("{}{confidence}{caveat}", cause.verdict)]);
    describe_evidence(page, cause);
    page.field("To settle", cause.settled_by.iter().cloned());
    page.field("Reason", cause.correction.clone());
    if let Some(suspects) = &cause.suspects {
        describe_suspects(page, suspects);
    }
    page.field("Incident", incident.unwrap_or_default());
    page.field("Outage", outage.map(outage::lines).unwrap_or_default());
    page.field(
        "Premerge",
        cause
            .failed_before_merge
            .iter()
            .map(|test| format!("{test} had already failed before the merge")),
    );
    page.field(
        "Builders",
        cause
            .reports
            .iter()
            .map(|report| format!("{}  {}  {}", report.builder, when(report.time), report.url)),
    );
    page.field("Earlier", sightings(cause.earlier_sightings.iter().rev()));
    page.field("Later", sightings(cause.later_sightings.iter()));
    let length = if cause.log.is_some() { usize::MAX } else { COMMAND_LENGTH };
    page.field("Command", cause.command.as_ref().map(|command| shorten(command, length)));
    describe_log(page, cause);
}

fn describe_log(page: &mut Page, cause: &Group) {
    match cause.log.as_deref() {
        Some("") => page.field("Log", ["the report has no excerpt".to_owned()]),
        Some(log) => {
            page.0 += "\n";
            page.0.extend(
                log.lines()
                    .zip(1..)
                    .map(|(line, number)| log_line(number, line, Some(number) == cause.log_line)),
            );
        }
        None => {}
    }
}

fn describe_suspects(page: &mut Page, suspects: &Suspects) {
    let line = |commit: &CommitRow| {
        let pr = commit.pr.map(|pr| format!(" (#{pr})")).unwrap_or_default();
        format!(
            "{}  {}{pr}",
            short_commit(&commit.hash),
            commit.title.as_deref().unwrap_or_default()
        )
    };
    let mut commits = suspects.commits.iter().flatten();
    let culprit = commits.find(|commit| Some(&commit.hash) == suspects.culprit_commit.as_ref());
    page.field(
        "Culprit",
        culprit
            .map(line)
            .or(suspects.culprit_pr.map(|pr| format!("#{pr}")))
            .or(suspects.culprit_commit.as_deref().map(short_commit)),
    );
    match &suspects.commits {
        Some(commits) => page.field("Suspects", commits.iter().map(line)),
        None => page.field("Suspects", ["unknown, or too many to list".to_owned()]),
    }
}

fn describe_evidence(page: &mut Page, cause: &Group) {
    let in_words =
        |reason: &Evidence| format!("{} ({reason})", reason.in_words(cause.reports[0].pr));
    if cause.evidence.is_empty() {
        let none = if cause.kind == Kind::Timeout {
            "none: a timeout alone proves nothing"
        } else {
            "none either way"
        };
        page.field("Evidence", [none.to_owned()]);
    } else if cause.verdict == Verdict::Unknown
        && !cause.evidence.iter().any(|own| matches!(own.class(), Class::Correction | Class::Waits))
    {
        let is_against =
            |reason: &&Evidence| matches!(reason.class(), Class::Doubt | Class::Clears);
        let (against, leads): (Vec<&Evidence>, Vec<&Evidence>) =
            cause.evidence.iter().partition(is_against);
        let unsupported = against
            .is_empty()
            .then(|| "nothing independent supports this, so it is only a lead".to_owned());
        page.field("Lead", leads.into_iter().map(in_words).chain(unsupported));
        page.field("Against", against.into_iter().map(in_words));
    } else {
        page.field("Evidence", cause.evidence.iter().map(in_words));
    }
}

/// The nearest in time, and a count of the rest.
fn sightings<'a>(nearest_first: impl ExactSizeIterator<Item = &'a Sighting>) -> Vec<String> {
    let rest = nearest_first.len().saturating_sub(SIGHTINGS_SHOWN);
    let line = |other: &Sighting| {
        format!("#{}  {}  {}", other.pr.unwrap_or_default(), when(other.time), other.builder)
    };
    let more =
        (rest > 0).then(|| format!("and {}; --format json lists them", counted(rest, "more PR")));
    nearest_first.take(SIGHTINGS_SHOWN).map(line).chain(more).collect()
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
