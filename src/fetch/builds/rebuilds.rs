//! Finds the builds that a person started with the Rebuild button.
//!
//! Such a build copies the old one's properties, even its scheduler. Only its buildset's reason tells.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Deserialize;

use super::api::{Api, IDS_A_REQUEST};
use crate::model::Build;

/// A request is assumed to wait for a worker no longer than this many seconds.
const LONGEST_WAIT: u32 = 7 * 86_400;

#[derive(Deserialize)]
struct Buildset {
    bsid: u64,
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Request {
    buildrequestid: u64,
}

/// The ids of the rebuilds' requests that could have started any of these builds. `None` if the
/// server doesn't list them.
pub fn requests(api: &Api<'_>, builds: &[Build]) -> Result<Option<BTreeSet<u64>>> {
    let starts = || builds.iter().map(|build| build.started_at);
    let (first, last) = (starts().min().unwrap_or(0), starts().max().unwrap_or(0));
    let query = format!(
        "buildsets?reason=rebuild&submitted_at__ge={}&submitted_at__le={last}&field=bsid&field=reason&field=submitted_at",
        first.saturating_sub(LONGEST_WAIT)
    );
    let Some(mut sets) = api.all::<Buildset>(&query, "buildsets")? else { return Ok(None) };
    sets.retain(|set| set.reason.as_deref() == Some("rebuild"));
    let mut ids = BTreeSet::new();
    for sets in sets.chunks(IDS_A_REQUEST) {
        let filter: String = sets.iter().map(|set| format!("buildsetid={}&", set.bsid)).collect();
        let query = format!("buildrequests?{filter}field=buildrequestid&field=buildsetid");
        let Some(found) = api.all::<Request>(&query, "buildrequests")? else { return Ok(None) };
        ids.extend(found.iter().map(|request| request.buildrequestid));
    }
    Ok(Some(ids))
}
