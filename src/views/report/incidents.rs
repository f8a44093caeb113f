//! What the page tells of one incident.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;

use crate::model::{
    CulpritSource, Ending, Evidence, Incident, Repository, Row, State, Table, Verdict, row,
};
use crate::tables::Tables;
use crate::tables::columns::to_rows;
use crate::views::cells::{culprit_of, duration, short_commit};
use crate::views::page::when;

#[derive(Serialize)]
pub struct Story {
    summary: String,
    culprit: Option<i64>,
    /// A culprit that was pushed with no PR: its short hash, and its link.
    push: Option<(String, Option<String>)>,
    /// Why the culprit is named.
    reason: String,
    end: String,
    /// The link to the revert or fix.
    commit: Option<String>,
    bystanders: Vec<i64>,
}

row! {
    pub struct Judged {
        pub incident_id: Option<String>,
        pub verdict: Verdict,
        pub evidence: Vec<Evidence>,
    }
}

/// The evidence on each incident's related failures, whatever the filters.
pub fn evidence_on_culprits(tables: &Tables) -> Result<HashMap<String, BTreeSet<Evidence>>> {
    let mut all: HashMap<String, BTreeSet<Evidence>> = HashMap::new();
    for failure in to_rows::<Judged>(&tables.frame(Table::Failures, &Judged::names())?)? {
        if let Some(id) = failure.incident_id.filter(|_| failure.verdict == Verdict::Related) {
            all.entry(id).or_default().extend(failure.evidence);
        }
    }
    Ok(all)
}

impl Story {
    pub fn of(
        incident: &Incident,
        evidence: Option<&BTreeSet<Evidence>>,
        repository: Option<&Repository>,
    ) -> Self {
        let link = |hash: &String| repository?.commit_url(hash);
        let reason = match incident.culprit_source {
            None => "the evidence singles out no commit".to_owned(),
            Some(CulpritSource::ChangedFile) => {
                "it was the only recent commit to change what fails, and was then reverted or fixed"
                    .to_owned()
            }
            Some(CulpritSource::Link) => "its revert or fix links the build".to_owned(),
            Some(CulpritSource::Corrected) => "a correction says so".to_owned(),
            Some(_) => Vec::from_iter(
                evidence.into_iter().flatten().map(|reason| reason.in_words(incident.pr)),
            )
            .join("; "),
        };
        let breakage = culprit_of(incident)
            .map_or("A breakage with an unknown culprit".to_owned(), |culprit| {
                format!("The breakage of {culprit}")
            });
        let length = incident
            .hours_broken
            .map(|hours| format!(" after {}", duration(hours)))
            .unwrap_or_default();
        let time = incident
            .ended_at
            .or(incident.green_at)
            .map(|time| format!(", {}", when(Some(time))))
            .unwrap_or_default();
        Story {
            summary: format!("{breakage}: {}{length}", ending(incident)),
            culprit: incident.pr,
            push: incident
                .commit
                .as_ref()
                .filter(|_| incident.pr.is_none())
                .map(|hash| (short_commit(hash), link(hash))),
            reason: format!("Why: {reason}."),
            end: format!("{}{length}{time}", ending(incident)),
            commit: incident.end_commit.as_ref().and_then(link),
            bystanders: incident.bystanders.clone(),
        }
    }
}

pub fn ending(incident: &Incident) -> &'static str {
    match (incident.ended_by, incident.state) {
        (Some(Ending::Revert), _) => "reverted",
        (Some(Ending::Fix), _) => "fixed",
        (None, State::Recovered) => "went green",
        (None, State::Open) => "open",
        (None, _) => "no known end",
    }
}
