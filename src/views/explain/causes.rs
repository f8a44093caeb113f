//! Folds reports into distinct causes, each with its evidence and its sightings on other PRs.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;

use crate::bots::is_buildbot;
use crate::bots::premerge::test_key;
use crate::model::{
    Cause, CommitRow, Confidence, Evidence, Excerpt, Failure, Kind, Log, Time, Verdict,
};
use crate::resolve::Class;
use crate::tables::{Tables, is_among};
use crate::text::strip_escapes;
use crate::views::past::{self, Landings, Past, Sighting, Sought};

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
    /// The first report on each other PR that has this test or this error.
    pub earlier_sightings: Vec<Sighting>,
    pub later_sightings: Vec<Sighting>,
    /// Every failure of this test, or with this error. Null if the log shows neither.
    pub history: Option<Past>,
    #[serde(skip)]
    pub is_flaky: bool,
    /// The builder and link of a reported build whose successor is not in the input.
    #[serde(skip)]
    pub awaited: Option<(String, String)>,
    /// When the bot said that the builder of its last report had passed again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovered_at: Option<Time>,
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
    let alike = past::find(tables, &own.iter().filter_map(Sought::of_failure).collect())?;
    let landings = Landings::of(tables, alike.values().flatten())?;

    let mut causes = Vec::new();
    for reports in by_cause(own) {
        let first = reports[0];
        let log = logs.get(&first.failure_id);
        let mut cause =
            Group::new(&reports, log.and_then(|log| log.command.as_ref()).map(Excerpt::text));
        let is_later =
            |other: &Sighting| other.time.zip(first.time).is_some_and(|(other, own)| other > own);
        if let Some((sought, alike)) =
            Sought::of_failure(first).and_then(|own| alike.get_key_value(&own))
        {
            (cause.later_sightings, cause.earlier_sightings) =
                sightings(first, alike).into_iter().partition(is_later);
            let landed = landings.of_first_suspect(first).zip(Some(&landings));
            cause.history = Some(Past::of(sought, alike, landed));
        }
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
        if !first.notified {
            let find = |hashes: &Vec<_>| tables.find("hash", |hash| is_among(hash, hashes));
            let mut commits: Option<Vec<CommitRow>> =
                first.suspects.as_ref().map(find).transpose()?;
            // The table is in time order, and the suspects are in main's.
            let place = |commit: &CommitRow| {
                first.suspects.iter().flatten().position(|hash| **hash == commit.hash)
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

/// The first report on each other PR.
fn sightings(own: &Failure, alike: &[Failure]) -> Vec<Sighting> {
    let mut seen = BTreeSet::from([own.pr, None]);
    alike.iter().filter(|other| seen.insert(other.pr)).map(Sighting::of).collect()
}

impl Group {
    /// How many builders reported it.
    pub fn builders(&self) -> usize {
        BTreeSet::from_iter(self.reports.iter().map(|report| &report.builder)).len()
    }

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
            is_flaky: reports.iter().any(|report| report.flaky),
            awaited: awaited(reports)
                .and_then(|report| Some((report.builder.clone(), report.url.clone()?))),
            recovered_at: reports.last().and_then(|report| report.recovered_at),
            settled_by: what_would_settle(reports),
            reports: reports.iter().copied().map(Sighting::of).collect(),
            ..Group::default()
        }
    }
}

/// A report whose builder's next build is unknown.
fn awaited<'a>(reports: &[&'a Failure]) -> Option<&'a Failure> {
    let mut of_buildbot = reports.iter().copied().filter(|own| is_buildbot(own.bot.as_deref()));
    of_buildbot.find(|own| own.notified && own.history_verdict.is_none())
}

/// One report that is settled settles its cause.
fn what_would_settle(reports: &[&Failure]) -> Vec<String> {
    if reports.iter().any(|report| report.provisional != Some(true)) {
        return Vec::new();
    }
    let suspect = if reports[0].pr.is_some() { "this PR" } else { "a suspect" };
    let next_build = awaited(reports).map(|report| {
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
