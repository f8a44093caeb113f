//! The rows of `failures`, `logs` and `diagnostics`.

use std::sync::Arc;

use foldhash::HashMap;

use crate::llvm::suites::suite_of;
use crate::model::{Cause, Confidence, Failure, Kind, Log, Position, Time, Verdict};
use crate::resolve::blame::{ANSWER_WITHIN, Blame, Class, Corrected, Incident, Judgement};
use crate::resolve::builds::{FailedBuild, FailedBuilds};
use crate::resolve::memory;
use crate::resolve::repository::{Commit, CommitId, Commits};
use crate::text::non_empty;

/// A longer list of suspects is of no use to a reader, and is not stored.
const LISTED: usize = 200;
/// The rows can't reuse the memory of the builds that they replace, so that is handed back in steps.
const RELEASE_EVERY: usize = 16_384;

/// What was found of one failed build.
pub struct Finding<'a> {
    judgement: Judgement,
    mail_verdict: Verdict,
    suspects: Option<Vec<Arc<String>>>,
    incident_id: Option<String>,
    outage_id: Option<String>,
    culprit: Option<&'a Commit>,
}

/// `mail_verdicts` has an item for each failed build, as the result does.
pub fn findings<'a>(
    blame: &Blame<'_>,
    mail_verdicts: Vec<Verdict>,
    commits: &'a Commits,
) -> Vec<Finding<'a>> {
    let mut incidents: Vec<Option<&Incident<'_>>> = vec![None; mail_verdicts.len()];
    for incident in &blame.incidents {
        incident.cases.iter().for_each(|position| incidents[*position] = Some(incident));
    }
    let mut outages: Vec<Option<&String>> = vec![None; mail_verdicts.len()];
    for outage in &blame.outages {
        outage.cases.iter().for_each(|position| outages[*position] = Some(&outage.id));
    }
    // A commit is a suspect on every builder that fails after it, so they share its hash.
    let mut hashes: HashMap<CommitId, Option<Arc<String>>> = HashMap::default();
    let mut hash_of = |commit: &Commit| {
        hashes.entry(commit.id).or_insert_with(|| commit.hash.clone().map(Arc::new)).clone()
    };
    let finding = |(position, mail_verdict): (usize, Verdict)| {
        let listed = blame.since_pass[position].filter(|suspects| suspects.len() <= LISTED);
        Finding {
            judgement: blame.judgements[position].clone(),
            mail_verdict,
            suspects: listed.map(|suspects| suspects.iter().filter_map(&mut hash_of).collect()),
            incident_id: incidents[position].map(|incident| incident.id.clone()),
            outage_id: outages[position].cloned(),
            culprit: incidents[position]
                .and_then(|incident| Some(&commits[incident.culprit?.0.id])),
        }
    };
    mail_verdicts.into_iter().enumerate().map(finding).collect()
}

/// `now` is where the data ends.
pub fn all(
    failed: FailedBuilds,
    findings: Vec<Finding<'_>>,
    commits: &Commits,
    corrected: &Corrected<'_>,
    now: Option<Time>,
) -> (Vec<Failure>, Vec<Log>, Vec<Cause>) {
    let count = failed.len();
    let (mut failures, mut logs, mut diagnostics) =
        (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(count));
    for (mut build, finding) in failed.into_iter().zip(findings) {
        if failures.len().is_multiple_of(RELEASE_EVERY) {
            memory::release();
        }
        let (log, command, start) = (build.log.take(), build.command.take(), diagnostics.len());
        logs.push(Log { failure_id: build.id.clone(), log, command });
        for (cause, position) in std::mem::take(&mut build.causes).into_iter().zip(1..) {
            diagnostics.push(Cause { failure_id: build.id.clone(), position, ..cause });
        }
        let told = build.told.map(|id| &commits[id]);
        let correction = corrected.of.get(&build.id).and_then(|own| non_empty(own.reason));
        failures.push(row(*build, diagnostics.get(start), told, finding, correction, now));
    }
    (failures, logs, diagnostics)
}

fn row(
    build: FailedBuild,
    cause: Option<&Cause>,
    told: Option<&Commit>,
    Finding { judgement, mail_verdict, suspects, incident_id, outage_id, culprit }: Finding<'_>,
    correction: Option<String>,
    now: Option<Time>,
) -> Failure {
    let (notified, recovered_at) = (build.was_reported(), build.passed_at());
    let FailedBuild { mut report, found, platform, .. } = build;
    // Later mail can add to the evidence on a PR, but says no more of another bot's change.
    let is_final = report.details.is_some() && report.pr.is_none();
    let details = report.details.take().unwrap_or_default();
    let bisected = told.filter(|_| details.is_bisected);
    let pr = told.and_then(|commit| commit.pr.as_deref());
    let of_cause =
        |field: fn(&Cause) -> &Option<String>| cause.and_then(|cause| field(cause).clone());
    let kind = cause.map_or(Kind::Unknown, |cause| cause.kind);
    let is_inside = cause
        .and_then(|cause| told.filter(|_| pr.is_some())?.touches(cause.failing_target.as_ref()?));
    let is_settled = judgement.confidence == Some(Confidence::Confirmed)
        || is_final
        || judgement.evidence.iter().any(|reason| reason.class() == Class::Correction);
    Failure {
        failure_id: build.id,
        time: build.time,
        source: found.source,
        status: report.status,
        builder: report.builder,
        builder_id: build.builder_id,
        build: build.number,
        worker: report.worker,
        url: report.url,
        projects: report.projects,
        step_number: report.step_number,
        step: report.step,
        arch: platform.arch,
        os: platform.os,
        pr: report.pr,
        pr_title: pr.and_then(|pr| pr.title.clone()).or(details.title),
        pr_author: told.and_then(|commit| commit.author.clone()).or(details.author),
        author_source: pr.and_then(|pr| pr.author_source),
        author_login: pr.and_then(|pr| pr.author_login.clone()),
        author_name: pr.and_then(|pr| pr.author_name.clone()),
        pr_targets: details.targets.or_else(|| pr.and_then(|pr| pr.targets.clone())),
        pr_projects: pr.and_then(|pr| pr.projects.clone()),
        blamelist: report.blamelist,
        kind,
        rule: cause.map(|cause| cause.rule.clone()),
        message: of_cause(|cause| &cause.message),
        file: of_cause(|cause| &cause.file),
        line: cause.and_then(|cause| cause.line),
        test: of_cause(|cause| &cause.test),
        raised_in: of_cause(|cause| &cause.raised_in),
        substep: build.substep,
        build_target: build.build_target,
        failing_target: of_cause(|cause| &cause.failing_target),
        origin: is_inside
            .map(|is_inside| if is_inside { Position::Inside } else { Position::Outside }),
        signature: of_cause(|cause| &cause.signature),
        verdict: judgement.verdict,
        evidence: judgement.evidence,
        input: found.input,
        offset: found.offset,
        message_id: found.message_id,
        suite: cause.and_then(|cause| suite_of(cause.test.as_ref()?)).map(str::to_owned),
        mail_verdict,
        // It is there to check the mail's verdict on a PR.
        history_verdict: judgement.history_verdict.filter(|_| told.is_some()),
        confidence: judgement.confidence,
        correction,
        revision: report.revision,
        passed_revision: report.passed_revision,
        suspects: suspects
            .or(bisected.and_then(|commit| Some(vec![Arc::new(commit.hash.clone()?)]))),
        culprit_commit: culprit.and_then(|commit| commit.hash.clone()),
        culprit_pr: culprit.and_then(Commit::pr_number),
        flaky: cause.is_some_and(Cause::is_of_a_test)
            && judgement.shows_flaking
            && judgement.verdict == Verdict::Unrelated
            && incident_id.is_none()
            && outage_id.is_none(),
        outage_id,
        provisional: now
            .zip(build.time)
            .map(|(now, time)| !is_settled && now - time < ANSWER_WITHIN),
        incident_id,
        notified,
        bot: report.bot,
        recovered_at,
    }
}
