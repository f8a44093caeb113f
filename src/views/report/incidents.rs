//! What the page tells of one incident.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;

use crate::llvm::REPOSITORY;
use crate::model::{CulpritSource, Ending, Evidence, Incident, Row, State, Table, Verdict, row};
use crate::tables::Tables;
use crate::tables::columns::to_rows;
use crate::views::cells::duration;
use crate::views::page::when;

#[derive(Serialize)]
pub struct Story {
    summary: String,
    culprit: Option<i64>,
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
    pub fn of(incident: &Incident, evidence: Option<&BTreeSet<Evidence>>) -> Self {
        let reason = match incident.culprit_source {
            None => "the evidence singles out no PR".to_owned(),
            Some(CulpritSource::ChangedFile) => {
                "it was the only recent PR to change what fails, and was then reverted or fixed"
                    .to_owned()
            }
            Some(CulpritSource::Link) => "its revert or fix links the build".to_owned(),
            Some(CulpritSource::Corrected) => "a correction says so".to_owned(),
            Some(_) => {
                Vec::from_iter(evidence.into_iter().flatten().map(|reason| reason.in_words()))
                    .join("; ")
            }
        };
        let breakage = incident.pr.map_or("A breakage with an unknown culprit".to_owned(), |pr| {
            format!("The breakage of #{pr}")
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
            reason: format!("Why: {reason}."),
            end: format!("{}{length}{time}", ending(incident)),
            commit: incident.end_commit.as_ref().map(|hash| format!("{REPOSITORY}/commit/{hash}")),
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
