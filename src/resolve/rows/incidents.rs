//! The rows of `incidents`.

use crate::model::time::hours_between;
use crate::model::{Cause, CulpritSource, Incident, State, Time};
use crate::resolve::blame;
use crate::resolve::repository::Commit;

/// `now` is where the data ends.
pub fn row(incident: &blame::Incident<'_>, now: Option<Time>) -> Incident {
    let (culprit, culprit_source) = incident.culprit.unzip();
    let pr = culprit.and_then(|commit| commit.pr.as_deref());
    let bisected = culprit.filter(|_| culprit_source == Some(CulpritSource::Bisected));
    let (ended_by, end) = incident.end.unzip();
    let of_cause = |field: fn(&Cause) -> &Option<String>| {
        incident.cause.and_then(|cause| field(cause).clone())
    };
    let began = culprit.and_then(|commit| commit.landed);
    let row = Incident {
        incident_id: incident.id.clone(),
        pr: culprit.and_then(Commit::pr_number),
        pr_author: pr.and(culprit).or(bisected).and_then(|commit| commit.author.clone()),
        pr_title: pr
            .and_then(|pr| pr.title.clone())
            .or(bisected.and_then(|commit| commit.title.clone())),
        pr_targets: pr.and_then(|pr| pr.targets.clone()),
        kind: incident.cause.map(|cause| cause.kind).unwrap_or_default(),
        message: of_cause(|cause| &cause.message),
        file: of_cause(|cause| &cause.file),
        test: of_cause(|cause| &cause.test),
        failing_target: of_cause(|cause| &cause.failing_target),
        first_seen: incident.first_seen,
        last_seen: incident.last_seen,
        failures: incident.cases.len() as i64,
        builders: incident.builders as i64,
        bystanders: incident.bystanders.iter().copied().collect(),
        ended_by,
        end_commit: end.and_then(|commit| commit.hash.clone()),
        ended_at: end.and_then(|commit| commit.landed),
        hours_broken: hours_between(began, end.and_then(|commit| commit.landed)),
        culprit_source,
        url: incident.url.map(str::to_owned),
        green_at: incident.green_at,
        state: if incident.has_recovered { State::Recovered } else { State::Unknown },
        hours_to_green: hours_between(began.or(incident.first_seen), incident.green_at),
        commit: culprit.and_then(|commit| commit.hash.clone()),
        author: culprit.and_then(|commit| commit.author.clone()),
    };
    // With no dates at all, only a known end gives a state.
    Incident { state: row.state_at(now.unwrap_or(Time::MAX_UTC)), ..row }
}
