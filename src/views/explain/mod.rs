//! The reports on a PR or of a build, folded into distinct causes.

mod subject;
mod text;

use std::collections::BTreeSet;

use anyhow::Result;
use polars_lazy::prelude::{Expr, lit};
use serde::Serialize;

pub use subject::Subject;
pub use text::render;

use crate::bots::premerge::test_key;
use crate::diagnose::{Rules, diagnose};
use crate::llvm::{REPOSITORY, pull_request_url};
use crate::model::{
    CommitRow, Diagnostic, Evidence, Excerpt, Failure, Incident, Kind, Log, PremergeResult,
    PullRequest, Time, Verdict,
};
use crate::stats::expressions::sorted;
use crate::stats::keys::BUILDER;
use crate::stats::premerge::CAVEAT;
use crate::stats::{Filters, Match, Query, history};
use crate::tables::export::{JsonRow, json_rows};
use crate::tables::{Tables, is_among};
use crate::text::strip_escapes;
use subject::Found;

#[derive(Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub pull_request: Option<PullRequest>,
    /// A commit that merged no PR.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direct_commit: Option<CommitRow>,
    pub url: String,
    /// Whether the PR may have more reports than these.
    #[serde(skip)]
    pub is_selection: bool,
    /// Those that it caused, met or ended.
    pub incidents: Vec<Incident>,
    /// What build history says of the builders that reported, in all its time.
    pub builders: Vec<JsonRow>,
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
    pub incident_id: Option<String>,
    /// The first report's excerpt, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// The line of `log` that shows the cause, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_line: Option<usize>,
}

#[derive(Serialize)]
pub struct Sighting {
    pub failure_id: String,
    pub pr: Option<i64>,
    pub builder: String,
    pub url: String,
    pub time: Option<Time>,
    pub verdict: Verdict,
}

/// `None` if no mail speaks of the subject. With `rules`, each cause has its log.
pub fn explain(
    subject: &Subject,
    tables: &Tables,
    rules: Option<&Rules>,
) -> Result<Option<Explanation>> {
    let Some(Found { pull_request, commit, reports: own, is_selection }) = subject.find(tables)?
    else {
        return Ok(None);
    };
    let pr = Vec::from_iter(pull_request.as_ref().map(|row| row.pr));
    let premerge: Vec<PremergeResult> = tables.find("pr", |prs: Expr| is_among(prs, &pr))?;
    let merged_at = pull_request.as_ref().and_then(|row| row.merged_at);
    let ids: Vec<String> = own.iter().map(|failure| failure.failure_id.clone()).collect();
    let logs: Vec<Log> = tables.find("failure_id", |id| is_among(id, &ids))?;
    let diagnostics: Vec<Diagnostic> = tables.find("failure_id", |id| is_among(id, &ids))?;

    let is_before_merge = |result: &&PremergeResult| {
        result.time.zip(merged_at).is_none_or(|(time, merged)| time <= merged)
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
        if let Some(rules) = rules {
            let excerpt =
                log.and_then(|log| log.log.as_ref()).map(Excerpt::text).unwrap_or_default();
            let excerpt = strip_escapes(&excerpt).into_owned();
            let offset =
                diagnose(&excerpt, rules).findings.first().and_then(|finding| finding.offset);
            cause.log_line = offset
                .and_then(|offset| excerpt.get(..offset))
                .map(|before| before.matches('\n').count() + 1);
            cause.log = Some(excerpt);
        }
        causes.push(cause);
    }
    let premerge_note = if premerge.is_empty() { None } else { Some(CAVEAT) };
    let hash = pull_request
        .as_ref()
        .and_then(|row| row.commit.as_ref())
        .or(commit.as_ref().map(|commit| &commit.hash));
    let mut incidents: Vec<Incident> = tables.all()?;
    incidents.retain(|incident| {
        let is_met =
            own.iter().any(|report| report.incident_id.as_ref() == Some(&incident.incident_id));
        let is_caused = incident.pr.is_some_and(|culprit| pr.contains(&culprit));
        is_met
            || (!is_selection
                && (is_caused || (hash.is_some() && incident.end_commit.as_ref() == hash)))
    });
    let of_builders = Filters::default()
        .and(Match::is_among(BUILDER, own.iter().map(|report| report.builder.clone()).collect()));
    let builders = json_rows(
        &sorted(
            history::count(Query { tables, by: &[BUILDER], filters: &of_builders })?,
            &[("builder", false)],
        )
        .collect()?,
    )?;
    let url = match (pr.first(), hash) {
        (Some(pr), _) => pull_request_url(*pr),
        (None, Some(hash)) => format!("{REPOSITORY}/commit/{hash}"),
        (None, None) => own.first().map(|report| report.url.clone()).unwrap_or_default(),
    };
    Ok(Some(Explanation {
        pull_request,
        direct_commit: commit,
        url,
        is_selection,
        incidents,
        builders,
        causes,
        premerge,
        premerge_note,
    }))
}

impl Explanation {
    /// When the PR merged, or else when it was first reported.
    pub fn time(&self) -> Option<Time> {
        let reported = self
            .causes
            .iter()
            .flat_map(|cause| &cause.reports)
            .filter_map(|report| report.time)
            .min();
        self.pull_request.as_ref().and_then(|row| row.merged_at).or(reported)
    }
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
            incident_id: reports.iter().find_map(|report| report.incident_id.clone()),
            reports: reports.iter().copied().map(Sighting::of).collect(),
            ..Cause::default()
        }
    }
}

impl Sighting {
    pub fn of(Failure { failure_id, pr, builder, url, time, verdict, .. }: &Failure) -> Self {
        Sighting {
            failure_id: failure_id.clone(),
            pr: *pr,
            builder: builder.clone(),
            url: url.clone(),
            time: *time,
            verdict: *verdict,
        }
    }
}
