//! `buildsift explain`: one PR's reports, folded into distinct causes.

use std::collections::BTreeSet;

use anyhow::Result;
use polars::prelude::DataFrame;
use serde::Serialize;

use super::source::{Public, Source};
use super::{Done, explain_text};
use crate::bots::premerge::test_key;
use crate::cli::{Explain, ExplainFormat};
use crate::llvm::pull_request_url;
use crate::model::Time;
use crate::model::{Diagnostic, Failure, PremergeResult, PullRequest};
use crate::resolve::verdict::{self, VERDICTS};
use crate::stats::premerge::CAVEAT;
use crate::tables::frame::{keep, values};
use crate::tables::{Record, export};
use crate::ui;

#[derive(Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub pull_request: PullRequest,
    pub url: String,
    pub causes: Vec<Cause>,
    pub premerge: Vec<PremergeResult>,
    pub premerge_note: Option<&'static str>,
}

#[derive(Serialize)]
pub struct Cause {
    pub kind: String,
    pub message: Option<String>,
    pub file: Option<String>,
    pub line: Option<i64>,
    pub test: Option<String>,
    pub raised_in: Option<String>,
    pub step: Option<String>,
    pub signature: Option<String>,
    pub verdict: &'static str,
    pub evidence: Vec<String>,
    pub evidence_in_words: Vec<String>,
    pub command: Option<String>,
    /// This cause's tests that a premerge check had already seen fail on the PR.
    pub failed_before_merge: Vec<String>,
    pub reports: Vec<Sighting>,
    /// The first report on each other PR that has this failure, or this test on one of these builders.
    pub earlier_sightings: Vec<Sighting>,
    pub later_sightings: Vec<Sighting>,
}

#[derive(Serialize)]
pub struct Sighting {
    pub pr: Option<i64>,
    pub builder: String,
    pub url: String,
    pub time: Option<Time>,
    pub verdict: String,
}

pub fn run(args: &Explain) -> Result<Done> {
    let read = |source: &Source| Ok((explain(args.pr, source)?, source.manifest().clone()));
    let Some(((explanation, manifest), done)) = Source::with(&args.inputs, read)? else {
        return Ok(Done::Nothing);
    };
    let Some(explanation) = explanation else {
        if args.format == ExplainFormat::Json {
            let tally = &manifest.totals;
            let absence = serde_json::json!({
                "pr": args.pr, "found": false, "lists": tally.lists,
                "first_message": tally.first_message, "last_message": tally.last_message,
            });
            ui::print(export::json_text(&absence)?.as_bytes())?;
        }
        ui::error(&format!(
            "PR {} is not in the input, which is {}",
            args.pr,
            manifest.what_was_read()
        ));
        return Ok(Done::InPart);
    };
    let text = match args.format {
        ExplainFormat::Table => explain_text::render(&explanation),
        ExplainFormat::Json => export::json_text(&explanation)?,
    };
    ui::print(text.as_bytes())?;
    Ok(done)
}

fn explain(pr: i64, source: &Source) -> Result<Option<Explanation>> {
    let Some(pull_request) = rows_of::<PullRequest>(pr, source)?.pop() else { return Ok(None) };
    let premerge = rows_of::<PremergeResult>(pr, source)?;
    let failures = source.frame::<Failure>(None)?;
    let positions = values::<i64>(&failures, "pr")?
        .into_iter()
        .enumerate()
        .filter(|(_, other)| *other == Some(pr));
    let own = Failure::from_frame(&on(pr, &failures)?)?;

    // Reports with no signature show nothing that would make them one cause.
    let mut groups: Vec<(usize, Vec<&Failure>)> = Vec::new();
    for ((position, _), failure) in positions.zip(&own) {
        match groups.iter_mut().find(|(_, group)| {
            failure.signature.is_some() && group[0].signature == failure.signature
        }) {
            Some((_, group)) => group.push(failure),
            None => groups.push((position, vec![failure])),
        }
    }
    let logs = source.logs(&groups.iter().map(|(position, _)| *position).collect::<Vec<_>>())?;
    let before_merge = |result: &&PremergeResult| {
        result.time.zip(pull_request.merged_at).is_none_or(|(time, merged)| time <= merged)
    };
    let premerge_tests: BTreeSet<String> = premerge
        .iter()
        .filter(before_merge)
        .flat_map(|result| &result.failed_tests)
        .map(|test| test_key(test))
        .collect();
    let tests = (!premerge_tests.is_empty())
        .then(|| source.frame::<Diagnostic>(Some(&["failure_id", "test"])))
        .transpose()?;

    let mut causes = Vec::new();
    for ((_, reports), log) in groups.iter().zip(logs) {
        let mut cause = Cause::new(reports, log.command);
        for sighting in sightings(reports, &failures)? {
            let is_later =
                sighting.time.zip(reports[0].time).is_some_and(|(other, own)| other > own);
            if is_later { &mut cause.later_sightings } else { &mut cause.earlier_sightings }
                .push(sighting);
        }
        if let Some(tests) = &tests {
            let is_reported =
                |id: Option<&String>| reports.iter().any(|report| Some(&report.failure_id) == id);
            let failed: BTreeSet<String> =
                values(&keep(tests, "failure_id", is_reported)?, "test")?
                    .into_iter()
                    .flatten()
                    .collect();
            cause.failed_before_merge = failed
                .into_iter()
                .filter(|test| premerge_tests.contains(&test_key(test)))
                .collect();
        }
        causes.push(cause);
    }
    let premerge_note = (!premerge.is_empty()).then_some(CAVEAT);
    Ok(Some(Explanation {
        pull_request,
        url: pull_request_url(pr),
        causes,
        premerge,
        premerge_note,
    }))
}

fn on(pr: i64, rows: &DataFrame) -> Result<DataFrame> {
    Ok(keep(rows, "pr", |other| other == Some(&pr))?)
}

fn rows_of<R: Public>(pr: i64, source: &Source) -> Result<Vec<R>> {
    Ok(R::from_frame(&on(pr, &source.frame::<R>(None)?)?)?)
}

fn sightings(reports: &[&Failure], failures: &DataFrame) -> Result<Vec<Sighting>> {
    let own = reports[0];
    if own.signature.is_none() {
        return Ok(Vec::new());
    }
    let (column, value) =
        if own.test.is_some() { ("test", &own.test) } else { ("signature", &own.signature) };
    let mut seen = BTreeSet::from([own.pr, None]);
    let mut others =
        Failure::from_frame(&keep(failures, column, |other| other == value.as_ref())?)?;
    others.retain(|other| {
        let is_alike = other.signature == own.signature
            || reports.iter().any(|report| report.builder == other.builder);
        is_alike && seen.insert(other.pr)
    });
    Ok(others.iter().map(Sighting::of).collect())
}

impl Cause {
    fn new(reports: &[&Failure], command: Option<String>) -> Self {
        let first = reports[0];
        let mut evidence: Vec<String> = Vec::new();
        for name in reports.iter().flat_map(|report| &report.evidence) {
            if !evidence.contains(name) {
                evidence.push(name.clone());
            }
        }
        // A test can be flaky on one builder alone, so one cause's reports can differ.
        let shared = VERDICTS
            .into_iter()
            .find(|verdict| reports.iter().all(|report| report.verdict == *verdict));
        Cause {
            kind: first.kind.clone(),
            message: first.message.clone(),
            file: first.file.clone(),
            line: first.line,
            test: first.test.clone(),
            raised_in: first.raised_in.clone(),
            step: first.substep.clone().or_else(|| first.step.clone()),
            signature: first.signature.clone(),
            verdict: shared.unwrap_or("unknown"),
            evidence_in_words: evidence
                .iter()
                .map(|name| verdict::in_words(name).to_owned())
                .collect(),
            evidence,
            command,
            failed_before_merge: Vec::new(),
            reports: reports.iter().copied().map(Sighting::of).collect(),
            earlier_sightings: Vec::new(),
            later_sightings: Vec::new(),
        }
    }
}

impl Sighting {
    fn of(failure: &Failure) -> Self {
        let Failure { pr, builder, url, time, verdict, .. } = failure;
        Sighting {
            pr: *pr,
            builder: builder.clone(),
            url: url.clone(),
            time: *time,
            verdict: verdict.clone(),
        }
    }
}
