//! An explanation in plain words.

use super::explain::{Cause, Explanation, Sighting};
use super::page::{Page, place, when};
use crate::model::{Kind, Named, PremergeResult, PullRequest, Verdict};
use crate::text::counted;

const SIGHTINGS_SHOWN: usize = 5;

pub fn render(explanation: &Explanation) -> String {
    let Explanation { pull_request, causes, premerge, .. } = explanation;
    let mut page = Page::default();
    page.heading(&format!(
        "PR #{}: {}",
        pull_request.pr,
        pull_request.title.as_deref().unwrap_or("(title unknown)")
    ));
    page.field("Link", [explanation.url.clone()]);
    page.field("Author", pull_request.author.clone());
    page.field("History", history(pull_request));
    let reports: usize = causes.iter().map(|cause| cause.reports.len()).sum();
    page.field("Reports", [match reports {
        0 => "none in the input; Buildbot comments only when a build of this commit alone turns red".to_owned(),
        _ => format!("{}, with {}", counted(reports, "report"), counted(causes.len(), "distinct cause")),
    }]);
    for (cause, number) in causes.iter().zip(1..) {
        describe(&mut page, cause, number);
    }
    if let Some(note) = explanation.premerge_note {
        page.heading("Premerge checks");
        premerge.iter().for_each(|result| page.field(result.check.name(), premerge_lines(result)));
        page.field("Note", [note.to_owned()]);
    }
    if !causes.is_empty() {
        page.0 += "\nVerdicts are a heuristic: check the evidence before you act on one.\n";
    }
    page.0
}

fn history(row: &PullRequest) -> Vec<String> {
    let by = |pr: Option<i64>, commit: &str| match pr {
        Some(pr) => format!("by #{pr}"),
        None => format!("by commit {}", commit.chars().take(12).collect::<String>()),
    };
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
    lines.extend(row.reverts.iter().map(|pr| format!("it reverts #{pr}")));
    lines.extend(row.relands.iter().map(|pr| format!("it relands #{pr}")));
    lines
}

fn describe(page: &mut Page, cause: &Cause, number: usize) {
    let answer = match cause.verdict {
        Verdict::Related => "probably caused by this PR",
        Verdict::Unrelated => "probably not caused by this PR",
        Verdict::Unknown => "the mail can't tell",
    };
    page.heading(&format!("{number}. {} failure: {answer}", cause.kind));
    page.field("Test", cause.test.clone());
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
    page.field("Verdict", [cause.verdict.to_string()]);
    let mut evidence: Vec<String> = cause
        .evidence_in_words
        .iter()
        .zip(&cause.evidence)
        .map(|(words, name)| format!("{words} ({name})"))
        .collect();
    if evidence.is_empty() {
        evidence.push(
            if cause.kind == Kind::Timeout {
                "none: a timeout alone proves nothing"
            } else {
                "none either way"
            }
            .to_owned(),
        );
    }
    page.field("Evidence", evidence);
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
    page.field("Command", cause.command.clone());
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
