//! Folds reports into distinct causes, each with its evidence and its sightings on other PRs.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;

use crate::bots::premerge::test_key;

use crate::model::{
    Cause, CommitRow, Confidence, Evidence, Excerpt, Failure, Kind, Log, Source, Time, Verdict,
};
use crate::resolve::Class;
use crate::tables::{Tables, is_among};
use crate::text::strip_escapes;

#[derive(Default, Serialize)]
pub struct Group {
    pub kind: Kind,
    pub message: Option<String>,
    pub file: Option<String>,
    pub line: Option<i64>,
    pub test: Option<String>,
    /// The other tests that fail in the same excerpts, and that the evidence may be about.
    pub other_tests: Vec<String>,
    pub raised_in: Option<String>,
    pub step: Option<String>,
    pub signature: Option<String>,
    pub verdict: Verdict,
    pub confidence: Option<Confidence>,
    /// The reason that a correction gives.
    pub correction: Option<String>,
    pub evidence: Vec<Evidence>,
    pub evidence_in_words: Vec<String>,
    pub command: Option<String>,
    /// This cause's tests that a premerge check had already seen fail on the PR.
    pub failed_before_merge: Vec<String>,
    pub reports: Vec<Sighting>,
    /// The first report on each other PR that has this failure, or this test on one of these builders.
    pub earlier_sightings: Vec<Sighting>,
    pub later_sightings: Vec<Sighting>,
    pub incident_id: Option<String>,
    pub outage_id: Option<String>,
    /// What would settle a verdict that may still change. Empty for any other.
    pub settled_by: Vec<String>,
    /// For a build that is known only from its log: the commits since its builder last passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspects: Option<Suspects>,
    /// The first report's excerpt, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// The line of `log` that shows the cause, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_line: Option<i64>,
}

#[derive(Serialize)]
pub struct Suspects {
    /// Null where they are unknown, or too many to list.
    pub commits: Option<Vec<CommitRow>>,
    pub culprit_commit: Option<String>,
    pub culprit_pr: Option<i64>,
}

#[derive(Serialize)]
pub struct Sighting {
    pub failure_id: String,
    pub pr: Option<i64>,
    pub builder: String,
    pub url: String,
    pub time: Option<Time>,
    pub verdict: Verdict,
    #[serde(skip)]
    pub has_culprit: bool,
}

/// `premerge_tests` failed on the PR before it merged.
pub fn of(
    own: &[Failure],
    premerge_tests: &BTreeSet<String>,
    tables: &Tables,
    with_logs: bool,
) -> Result<Vec<Group>> {
    let ids: Vec<String> = own.iter().map(|failure| failure.failure_id.clone()).collect();
    let logs: Vec<Log> = tables.find("failure_id", |id| is_among(id, &ids))?;
    let logs: HashMap<&String, &Log> = logs.iter().map(|log| (&log.failure_id, log)).collect();
    let diagnostics: Vec<Cause> = tables.find("failure_id", |id| is_among(id, &ids))?;
    let diagnostics: HashMap<&String, &[Cause]> = diagnostics
        .chunk_by(|a, b| a.failure_id == b.failure_id)
        .map(|log| (&log[0].failure_id, log))
        .collect();
    let alike = alike(own, tables)?;

    let mut causes = Vec::new();
    for reports in by_cause(own) {
        let first = reports[0];
        let log = logs.get(&first.failure_id);
        let mut cause =
            Group::new(&reports, log.and_then(|log| log.command.as_ref()).map(Excerpt::text));
        let is_later =
            |other: &Sighting| other.time.zip(first.time).is_some_and(|(other, own)| other > own);
        (cause.later_sightings, cause.earlier_sightings) =
            sightings(&reports, &alike).into_iter().partition(is_later);
        let errors = reports
            .iter()
            .filter_map(|report| diagnostics.get(&report.failure_id))
            .copied()
            .flatten();
        for test in errors.flat_map(|error| &error.test).collect::<BTreeSet<_>>() {
            if premerge_tests.contains(&test_key(test)) {
                cause.failed_before_merge.push(test.clone());
            }
            if first.test.as_ref() != Some(test) {
                cause.other_tests.push(test.clone());
            }
        }
        if first.source == Source::Build {
            let find = |hashes: &Vec<String>| tables.find("hash", |hash| is_among(hash, hashes));
            let mut commits: Option<Vec<CommitRow>> =
                first.suspects.as_ref().map(find).transpose()?;
            // The table is in time order, and the suspects are in main's.
            let place = |commit: &CommitRow| {
                first.suspects.iter().flatten().position(|hash| *hash == commit.hash)
            };
            commits.iter_mut().for_each(|commits| commits.sort_by_key(place));
            cause.suspects = Some(Suspects {
                commits,
                culprit_commit: first.culprit_commit.clone(),
                culprit_pr: first.culprit_pr,
            });
        }
        if with_logs {
            let excerpt =
                log.and_then(|log| log.log.as_ref()).map(Excerpt::text).unwrap_or_default();
            cause.log = Some(strip_escapes(&excerpt).into_owned());
            cause.log_line =
                diagnostics.get(&first.failure_id).and_then(|errors| errors[0].log_line);
        }
        causes.push(cause);
    }
    Ok(causes)
}

/// Groups reports by cause. Reports with no signature are never grouped. Neither are those with
/// different verdicts, since a test can be flaky on one builder only.
fn by_cause(reports: &[Failure]) -> Vec<Vec<&Failure>> {
    let mut groups: Vec<Vec<&Failure>> = Vec::new();
    let mut positions = HashMap::new();
    for report in reports {
        let key = (report.signature.as_ref().unwrap_or(&report.failure_id), report.verdict);
        let position = *positions.entry(key).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(report);
    }
    groups
}

/// What a failure is looked for by: its test, or else its signature.
fn search_key(failure: &Failure) -> Option<&String> {
    failure.signature.as_ref().map(|signature| failure.test.as_ref().unwrap_or(signature))
}

/// All the failures that share a search key with one of `own`, by that key.
fn alike(own: &[Failure], tables: &Tables) -> Result<HashMap<String, Vec<Failure>>> {
    let keys: Vec<String> = own.iter().filter_map(search_key).cloned().collect();
    let mut found: Vec<Failure> = tables.find("test", |test| is_among(test, &keys))?;
    found.extend(tables.find("signature", |signature| is_among(signature, &keys))?);
    let mut alike: HashMap<String, Vec<Failure>> = HashMap::new();
    for failure in found {
        let key = failure.test.clone().or(failure.signature.clone()).unwrap_or_default();
        alike.entry(key).or_default().push(failure);
    }
    Ok(alike)
}

fn sightings(reports: &[&Failure], alike: &HashMap<String, Vec<Failure>>) -> Vec<Sighting> {
    let own = reports[0];
    let builders: BTreeSet<&String> = reports.iter().map(|report| &report.builder).collect();
    let mut seen = BTreeSet::from([own.pr, None]);
    let others = search_key(own).and_then(|key| alike.get(key)).into_iter().flatten();
    let is_sighting = |other: &&Failure| {
        (other.signature == own.signature || builders.contains(&other.builder))
            && seen.insert(other.pr)
    };
    others.filter(is_sighting).map(Sighting::of).collect()
}

impl Group {
    fn new(reports: &[&Failure], command: Option<String>) -> Self {
        let first = reports[0];
        let mut evidence: BTreeSet<Evidence> =
            reports.iter().flat_map(|report| &report.evidence).copied().collect();
        // Leads are not shown for an unrelated failure, since they were outweighed.
        if first.verdict == Verdict::Unrelated {
            evidence.retain(|reason| matches!(reason.class(), Class::Clears | Class::Correction));
        }
        Group {
            kind: first.kind,
            message: first.message.clone(),
            file: first.file.clone(),
            line: first.line,
            test: first.test.clone(),
            raised_in: first.raised_in.clone(),
            step: first.substep.clone().or_else(|| first.step.clone()),
            signature: first.signature.clone(),
            verdict: first.verdict,
            confidence: reports.iter().filter_map(|report| report.confidence).min(),
            correction: reports.iter().find_map(|report| report.correction.clone()),
            evidence_in_words: evidence.iter().map(|reason| reason.in_words(first.pr)).collect(),
            evidence: evidence.into_iter().collect(),
            command,
            incident_id: reports.iter().find_map(|report| report.incident_id.clone()),
            outage_id: reports.iter().find_map(|report| report.outage_id.clone()),
            settled_by: what_would_settle(reports),
            reports: reports.iter().copied().map(Sighting::of).collect(),
            ..Group::default()
        }
    }
}

/// One report that is settled settles its cause.
fn what_would_settle(reports: &[&Failure]) -> Vec<String> {
    if reports.iter().any(|report| report.provisional != Some(true)) {
        return Vec::new();
    }
    let suspect = if reports[0].pr.is_some() { "this PR" } else { "a suspect" };
    let awaited =
        reports.iter().find(|own| own.source != Source::Build && own.history_verdict.is_none());
    let next_build = awaited.map(|report| {
        format!("the next build of {}, which `buildsift fetch --builds` gets", report.builder)
    });
    let has_agreement =
        reports.iter().any(|own| own.evidence.contains(&Evidence::IndependentBuilders));
    let agreement = (!has_agreement && reports[0].outage_id.is_none()).then(|| {
        format!("other builders failing in the same way with {suspect}, or with earlier commits")
    });
    next_build
        .into_iter()
        .chain(agreement)
        .chain([format!("a revert or fix of {suspect}")])
        .collect()
}

impl Sighting {
    pub fn of(
        Failure { failure_id, pr, builder, url, time, verdict, culprit_commit, culprit_pr, .. }: &Failure,
    ) -> Self {
        Sighting {
            failure_id: failure_id.clone(),
            pr: *pr,
            builder: builder.clone(),
            url: url.clone(),
            time: *time,
            verdict: *verdict,
            has_culprit: culprit_commit.is_some() || culprit_pr.is_some(),
        }
    }
}
