//! The rows of `outages`.

use chrono::TimeDelta;

use crate::model::{Outage, OutageScope, OutageState, Time};
use crate::resolve::blame;

/// With no known end, an outage counts as open for this long after its last failure.
const OPEN_FOR: TimeDelta = TimeDelta::days(2);

/// `now` is where the data ends.
pub fn row(outage: &blame::Outage<'_>, now: Option<Time>) -> Outage {
    let is_recent = now.is_some_and(|now| now - outage.last_seen <= OPEN_FOR);
    Outage {
        outage_id: outage.id.clone(),
        scope: if outage.worker.is_some() { OutageScope::Worker } else { OutageScope::Fleet },
        worker: outage.worker.map(str::to_owned),
        first_seen: outage.first_seen,
        last_seen: outage.last_seen,
        failures: outage.cases.len() as i64,
        builders: outage.builders.len() as i64,
        notified_prs: outage.notified_prs.len() as i64,
        kind: outage.cause.map(|cause| cause.kind).unwrap_or_default(),
        message: outage.cause.and_then(|cause| cause.message.clone()),
        test: outage.cause.and_then(|cause| cause.test.clone()),
        url: outage.url.clone(),
        state: if outage.has_recovered {
            OutageState::Recovered
        } else if is_recent {
            OutageState::Open
        } else {
            OutageState::Unknown
        },
        basis: outage.basis,
        builder_names: outage.builders.iter().map(|name| name.to_string()).collect(),
        builds: outage.own_builds.map(|own| own.builds as i64),
        failed_builds: outage.own_builds.map(|own| own.failed as i64),
        sibling_builds: outage.sibling_builds.map(|own| own.builds as i64),
        sibling_failed_builds: outage.sibling_builds.map(|own| own.failed as i64),
    }
}
