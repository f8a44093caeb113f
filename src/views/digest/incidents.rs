//! The incidents of a digest, as they stood at its end.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::counts::{self, Count};
use crate::model::{CommitRow, Ending, Incident, Kind, State, Time};
use crate::stats::keys::{INCIDENT, Scope};
use crate::stats::{Filters, selections};
use crate::tables::columns::to_rows;
use crate::tables::{Tables, is_among};
use crate::views::said::{self, Said};

#[derive(Serialize, Clone)]
pub struct IncidentLine {
    pub incident_id: String,
    pub pr: Option<i64>,
    pub commit: Option<String>,
    pub culprit_url: Option<String>,
    /// Whether the culprit is a mailed patch, which has no PR and no commit.
    pub is_patch: bool,
    pub kind: Kind,
    pub place: Option<String>,
    pub message: Option<String>,
    pub url: Option<String>,
    pub first_seen: Option<Time>,
    pub failures: i64,
    pub builders: i64,
    pub bystanders: usize,
    pub ended_by: Option<Ending>,
    pub hours_broken: Option<f64>,
    pub state: State,
    pub said: Vec<Said>,
    /// Its failures that pass the filters, where those leave some out.
    #[serde(skip)]
    pub passing: Option<Count>,
}

/// Those with a failure within the filters' dates, newest first.
pub fn as_at(end: Time, tables: &Tables, filters: &Filters) -> Result<Vec<IncidentLine>> {
    let incidents: Vec<Incident> = to_rows(&selections::incidents(tables, filters)?.collect()?)?;
    let repository = tables.repository()?;
    let hashes = Vec::from_iter(incidents.iter().filter_map(|own| own.commit.clone()));
    let commits: Vec<CommitRow> = tables.find("hash", |hash| is_among(hash, &hashes))?;
    let commit_url =
        |own: CommitRow| Some((own.hash.clone(), own.repository?.commit_url(&own.hash)?));
    let commit_urls: HashMap<String, String> = commits.into_iter().filter_map(commit_url).collect();
    let mut all_said = said::by_incident(tables)?;
    let mut passing = counts::by_name(counts::by(tables, &filters.on(Scope::Failure), INCIDENT)?);
    let line = |incident: Incident| {
        let mut said = all_said.remove(&incident.incident_id).unwrap_or_default();
        said.retain(|words| words.time.is_none_or(|time| time < end));
        let state = incident.state_at(end);
        let has_ended = state == State::Repaired;
        IncidentLine {
            passing: passing
                .remove(&incident.incident_id)
                .filter(|own| own.failures < incident.failures),
            is_patch: incident.is_of_patch(),
            incident_id: incident.incident_id,
            pr: incident.pr,
            culprit_url: match incident.pr {
                Some(pr) => repository.as_ref().and_then(|own| own.pull_request_url(pr)),
                None => incident.commit.as_ref().and_then(|hash| commit_urls.get(hash)).cloned(),
            },
            commit: incident.commit,
            kind: incident.kind,
            place: incident.test.or(incident.file),
            message: incident.message,
            url: incident.url,
            first_seen: incident.first_seen,
            failures: incident.failures,
            builders: incident.builders,
            bystanders: incident.bystanders.len(),
            ended_by: incident.ended_by.filter(|_| has_ended),
            hours_broken: incident.hours_broken.filter(|_| has_ended),
            state,
            said,
        }
    };
    Ok(incidents.into_iter().map(line).collect())
}
