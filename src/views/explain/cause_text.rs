//! One cause of an explanation in plain words.

use super::{Explanation, Group, Suspects, outage};
use crate::model::{CommitRow, CulpritSource, Ending, Evidence, Incident, Kind, State, Verdict};
use crate::resolve::Class;
use crate::text::{counted, shorten};
use crate::views::cells::{culprit_of, duration, short_commit};
use crate::views::page::{Page, first_lines, log_line, place, when};
use crate::views::past::Sighting;

/// `--log` shows all of a command.
const COMMAND_LENGTH: usize = 160;
const SIGHTINGS_SHOWN: usize = 5;

/// Whose breakage it was, how far it spread, and how it ended.
pub fn incident_lines(incident: &Incident, explanation: &Explanation) -> Vec<String> {
    let culprit = match culprit_of(incident) {
        Some(_) if explanation.caused(incident) => {
            format!("{}'s breakage", explanation.change().unwrap_or_default())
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
        Some(CulpritSource::Bisected) => ", by the bot's bisection",
        Some(CulpritSource::Corrected) => ", by a correction",
        _ => "",
    };
    let mut spread = format!(
        "{} on {}",
        counted(incident.failures, "failure"),
        counted(incident.builders, "builder")
    );
    if !explanation.lacks_prs {
        spread += &format!(", and {}", counted(incident.bystanders.len(), "bystander PR"));
    }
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
            _ if incident.last_seen.is_none() => {
                "its date is unknown, and no revert or fix of it is in the input"
            }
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

pub fn describe(page: &mut Page, cause: &Group, number: usize, explanation: &Explanation) {
    let change = explanation.change().filter(|_| cause.suspects.is_none());
    let answer = match (cause.verdict, change) {
        (Verdict::Related, Some(change)) => format!("probably caused by {change}"),
        (Verdict::Unrelated, Some(change)) => format!("probably not caused by {change}"),
        (Verdict::Related, None) => "probably caused by one of its commits".to_owned(),
        (Verdict::Unrelated, None) => "probably caused by none of its commits".to_owned(),
        (Verdict::Unknown, _) if cause.suspects.is_some() => "the evidence can't tell".to_owned(),
        (Verdict::Unknown, _) => "the mail can't tell".to_owned(),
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
    if let Some(history) = &cause.history {
        let commit = change.unwrap_or("its suspects");
        let is_worth_a_list = history.is_of_test && history.all.failures > cause.reports.len();
        let builders = if is_worth_a_list { history.by_builder() } else { Vec::new() };
        page.field("Seen", history.summary(commit).into_iter().chain(builders));
    }
    let incident = explanation.incident_of(cause);
    page.field(
        "Incident",
        incident.map(|own| incident_lines(own, explanation)).unwrap_or_default(),
    );
    page.field("Outage", explanation.outage_of(cause).map(outage::lines).unwrap_or_default());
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
            .map(|report| format!("{}  {}  {}", report.builder, when(report.time), report.name())),
    );
    page.field("Recovered", cause.recovered_at.map(|time| when(Some(time))));
    page.field("Earlier", sightings(cause.earlier_sightings.iter().rev()));
    page.field("Later", sightings(cause.later_sightings.iter()));
    let length = if cause.log.is_some() { usize::MAX } else { COMMAND_LENGTH };
    page.field("Command", cause.command.as_ref().map(|command| shorten(command, length)));
    describe_log(page, cause);
}

pub fn describe_log(page: &mut Page, cause: &Group) {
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
    let line = |other: &Sighting| {
        format!("#{}  {}  {}", other.pr.unwrap_or_default(), when(other.time), other.builder)
    };
    let more = |rest| format!("and {}; --format json lists them", counted(rest, "more PR"));
    first_lines(nearest_first, SIGHTINGS_SHOWN, line, more)
}
