//! One PR's reports, folded into distinct causes.

use std::collections::BTreeSet;

use anyhow::Result;
use polars_lazy::prelude::lit;
use serde::Serialize;

use crate::bots::premerge::test_key;
use crate::llvm::pull_request_url;
use crate::model::{
    Diagnostic, Evidence, Excerpt, Failure, Kind, Log, PremergeResult, PullRequest, Time, Verdict,
};
use crate::stats::premerge::CAVEAT;
use crate::tables::{Tables, is_among};

#[derive(Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub pull_request: PullRequest,
    pub url: String,
    pub causes: Vec<Cause>,
    pub premerge: Vec<PremergeResult>,
    pub premerge_note: Option<&'static str>,
}

#[derive(Default, Serialize)]
pub struct Cause {
    pub kind: Kind,
    pub message: Option<String>,
    pub file: Option<String>,
    pub line: Option<i64>,
    pub test: Option<String>,
    pub raised_in: Option<String>,
    pub step: Option<String>,
    pub signature: Option<String>,
    pub verdict: Verdict,
    pub evidence: Vec<Evidence>,
    pub evidence_in_words: Vec<&'static str>,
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
    pub verdict: Verdict,
}

/// `None` if no mail speaks of the PR.
pub fn explain(pr: i64, tables: &Tables) -> Result<Option<Explanation>> {
    let is_this = |prs: polars_lazy::dsl::Expr| prs.eq(lit(pr));
    let Some(pull_request) = tables.find::<PullRequest>("pr", is_this)?.pop() else {
        return Ok(None);
    };
    let premerge: Vec<PremergeResult> = tables.find("pr", is_this)?;
    let own: Vec<Failure> = tables.find("pr", is_this)?;
    let ids: Vec<String> = own.iter().map(|failure| failure.failure_id.clone()).collect();
    let logs: Vec<Log> = tables.find("failure_id", |id| is_among(id, &ids))?;
    let diagnostics: Vec<Diagnostic> = tables.find("failure_id", |id| is_among(id, &ids))?;

    let is_before_merge = |result: &&PremergeResult| {
        result.time.zip(pull_request.merged_at).is_none_or(|(time, merged)| time <= merged)
    };
    let premerge_tests =
        premerge.iter().filter(is_before_merge).flat_map(|result| &result.failed_tests);
    let premerge_tests: BTreeSet<String> = premerge_tests.map(|test| test_key(test)).collect();

    let mut causes = Vec::new();
    for reports in by_cause(&own) {
        let log = logs.iter().find(|log| log.failure_id == reports[0].failure_id);
        let mut cause =
            Cause::new(&reports, log.and_then(|log| log.command.as_ref()).map(Excerpt::text));
        (cause.later_sightings, cause.earlier_sightings) =
            sightings(&reports, tables)?.into_iter().partition(|other| {
                other.time.zip(reports[0].time).is_some_and(|(other, own)| other > own)
            });
        let failed: BTreeSet<&String> = (diagnostics.iter())
            .filter(|diagnostic| {
                reports.iter().any(|report| report.failure_id == diagnostic.failure_id)
            })
            .flat_map(|diagnostic| &diagnostic.test)
            .collect();
        cause.failed_before_merge = failed
            .into_iter()
            .filter(|test| premerge_tests.contains(&test_key(test)))
            .cloned()
            .collect();
        causes.push(cause);
    }
    let premerge_note = if premerge.is_empty() { None } else { Some(CAVEAT) };
    Ok(Some(Explanation {
        pull_request,
        url: pull_request_url(pr),
        causes,
        premerge,
        premerge_note,
    }))
}

/// Reports with no signature show nothing that would make them one cause.
fn by_cause(reports: &[Failure]) -> Vec<Vec<&Failure>> {
    let mut groups: Vec<Vec<&Failure>> = Vec::new();
    for report in reports {
        match groups
            .iter_mut()
            .find(|group| report.signature.is_some() && group[0].signature == report.signature)
        {
            Some(group) => group.push(report),
            None => groups.push(vec![report]),
        }
    }
    groups
}

fn sightings(reports: &[&Failure], tables: &Tables) -> Result<Vec<Sighting>> {
    let own = reports[0];
    let (column, value) = match (&own.signature, &own.test) {
        (None, _) => return Ok(Vec::new()),
        (Some(_), Some(test)) => ("test", test),
        (Some(signature), None) => ("signature", signature),
    };
    let mut seen = BTreeSet::from([own.pr, None]);
    let mut others: Vec<Failure> = tables.find(column, |other| other.eq(lit(value.as_str())))?;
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
        let mut evidence: Vec<Evidence> = Vec::new();
        for reason in reports.iter().flat_map(|report| &report.evidence) {
            if !evidence.contains(reason) {
                evidence.push(*reason);
            }
        }
        // A test can be flaky on one builder alone, so one cause's reports can differ.
        let agree = reports.iter().all(|report| report.verdict == first.verdict);
        Cause {
            kind: first.kind,
            message: first.message.clone(),
            file: first.file.clone(),
            line: first.line,
            test: first.test.clone(),
            raised_in: first.raised_in.clone(),
            step: first.substep.clone().or_else(|| first.step.clone()),
            signature: first.signature.clone(),
            verdict: if agree { first.verdict } else { Verdict::Unknown },
            evidence_in_words: evidence.iter().map(|reason| reason.in_words()).collect(),
            evidence,
            command,
            reports: reports.iter().copied().map(Sighting::of).collect(),
            ..Cause::default()
        }
    }
}

impl Sighting {
    pub fn of(Failure { pr, builder, url, time, verdict, .. }: &Failure) -> Self {
        Sighting {
            pr: *pr,
            builder: builder.clone(),
            url: url.clone(),
            time: *time,
            verdict: *verdict,
        }
    }
}
