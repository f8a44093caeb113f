//! The reports on a PR or of a build, folded into distinct causes.

mod answer;
mod cause_text;
mod causes;
mod outage;
mod subject;
mod text;

use std::collections::BTreeSet;

use anyhow::Result;
use polars_lazy::prelude::Expr;
use serde::Serialize;

use causes::{Group, Suspects};
pub use subject::Subject;
pub use text::render;

use super::cells::short_commit;
use super::past::Sighting;
use crate::bots::is_buildbot;
use crate::bots::premerge::test_key;
use crate::model::{
    CommitRow, CulpritSource, Failure, Incident, Mention, Outage, PremergeResult, PullRequest,
    Repository, Time, Verdict,
};
use crate::stats::premerge::CAVEAT;
use crate::stats::{Line, Sources, history};
use crate::tables::{Tables, is_among};
use subject::{Found, with_suspect};

#[derive(Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub pull_request: Option<PullRequest>,
    /// A commit that merged no PR.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direct_commit: Option<CommitRow>,
    /// What a bot other than Buildbot says of a change that is no PR.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported: Option<Reported>,
    /// The outage that was asked about, with its failures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outage: Option<Outage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outage_failures: Vec<Sighting>,
    pub url: Option<String>,
    #[serde(skip)]
    pub repository: Option<Repository>,
    /// The revert, the reland and the fix of a commit that merged no PR.
    #[serde(skip)]
    pub later_commits: Vec<CommitRow>,
    /// Whether the PR may have more reports than these.
    #[serde(skip)]
    pub is_selection: bool,
    /// Those that it caused, met or ended.
    pub incidents: Vec<Incident>,
    /// Those that its failures belong to.
    pub outages: Vec<Outage>,
    /// What build history says of the builders that reported, in all its time.
    pub builders: Vec<Line>,
    pub causes: Vec<Group>,
    /// The builds that it broke, and that notified nobody.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unnoticed: Vec<Sighting>,
    /// The other builds that have it among their suspects. For a PR, only the unexplained ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suspected: Vec<Sighting>,
    /// The builds that people linked on the PR, or in speaking of its failures or its breakage.
    pub mentions: Vec<Mention>,
    pub premerge: Vec<PremergeResult>,
    pub premerge_note: Option<&'static str>,
    #[serde(skip)]
    pub data_end: Option<Time>,
    #[serde(skip)]
    pub lacks_prs: bool,
}

#[derive(Serialize)]
pub struct Reported {
    pub bot: String,
    pub title: Option<String>,
    pub author: Option<String>,
    pub blamelist: Option<Vec<String>>,
}

impl Reported {
    /// `None` unless all the failures are of one change, or there is only one.
    fn of(failures: &[Failure]) -> Option<Self> {
        let first = failures.first().filter(|own| own.pr.is_none())?;
        let is_alike = |own: &Failure| own.pr_title.is_some() && own.pr_title == first.pr_title;
        let bot = first.bot.clone().filter(|bot| !is_buildbot(Some(bot)))?;
        failures[1..].iter().all(is_alike).then(|| Reported {
            bot,
            title: first.pr_title.clone(),
            author: first.pr_author.clone(),
            blamelist: first.blamelist.clone(),
        })
    }
}

/// `None` if no mail speaks of the subject.
pub fn explain(
    subject: &Subject,
    tables: &Tables,
    data_end: Option<Time>,
    with_logs: bool,
) -> Result<Option<Explanation>> {
    let Some(Found { pull_request, commit, reports: own, outage, linked, is_selection }) =
        subject.find(tables)?
    else {
        return Ok(None);
    };
    let outage_failures = Vec::from_iter(own.iter().filter(|_| outage.is_some()).map(Sighting::of));
    let outage_ids = Vec::from_iter(own.iter().filter_map(|report| report.outage_id.clone()));
    let pr = Vec::from_iter(pull_request.as_ref().map(|row| row.pr));
    let premerge: Vec<PremergeResult> = tables.find("pr", |prs: Expr| is_among(prs, &pr))?;
    let merged_at = pull_request.as_ref().and_then(|row| row.merged_at);
    let is_before_merge = |result: &&PremergeResult| {
        result.time.zip(merged_at).is_none_or(|(time, merged)| time <= merged)
    };
    let premerge_tests =
        premerge.iter().filter(is_before_merge).flat_map(|result| &result.failed_tests);
    let premerge_tests: BTreeSet<String> = premerge_tests.map(|test| test_key(test)).collect();

    let causes = causes::of(&own, &premerge_tests, tables, with_logs)?;
    let premerge_note = if premerge.is_empty() { None } else { Some(CAVEAT) };
    let hash = pull_request
        .as_ref()
        .and_then(|row| row.commit.as_ref())
        .or(commit.as_ref().map(|commit| &commit.hash));
    let mut unnoticed: Vec<Failure> = Vec::new();
    if !is_selection {
        unnoticed = match &commit {
            Some(commit) => tables.find("culprit_commit", |hash| {
                is_among(hash, std::slice::from_ref(&commit.hash))
            })?,
            None => tables.find("culprit_pr", |prs| is_among(prs, &pr))?,
        };
    }
    unnoticed.retain(|failure| !failure.notified);
    let (mut suspected, mut later_commits) = (Vec::new(), Vec::new());
    if let Some(commit) = &commit {
        suspected = with_suspect(&commit.hash, tables)?;
        suspected.retain(|failure| failure.culprit_commit.as_ref() != Some(&commit.hash));
        suspected.retain(|failure| own.iter().all(|own| own.failure_id != failure.failure_id));
        let later = [&commit.revert_commit, &commit.reland_commit, &commit.fix_commit];
        let later = Vec::from_iter(later.into_iter().flatten().cloned());
        later_commits = tables.find("hash", |hash| is_among(hash, &later))?;
    } else if let Some(hash) = hash.filter(|_| !is_selection) {
        suspected = with_suspect(hash, tables)?;
        suspected.retain(|own| {
            !own.notified && own.culprit_commit.is_none() && own.verdict != Verdict::Unrelated
        });
    }
    let is_caused = |incident: &Incident| {
        incident.pr.is_some_and(|culprit| pr.contains(&culprit))
            || (hash.is_some() && incident.commit.as_ref() == hash)
    };
    let mut incidents: Vec<Incident> = tables.all()?;
    let met: BTreeSet<&String> = own
        .iter()
        .flat_map(|report| &report.incident_id)
        .chain(linked.iter().flat_map(|mention| &mention.incident_id))
        .collect();
    incidents.retain(|incident| {
        let is_met = met.contains(&incident.incident_id);
        is_met
            || (!is_selection
                && (is_caused(incident)
                    || (hash.is_some() && incident.end_commit.as_ref() == hash)))
    });
    let ids: BTreeSet<&String> = own.iter().map(|report| &report.failure_id).collect();
    let caused = incidents.iter().find(|incident| is_caused(incident));
    let mut mentions: Vec<Mention> = tables.all()?;
    mentions.retain(|mention| {
        let is_on_change = mention.pr.is_some_and(|own| pr.contains(&own))
            || (hash.is_some() && mention.commit.as_ref() == hash)
            || caused.is_some_and(|incident| {
                mention.incident_id.as_ref() == Some(&incident.incident_id)
            });
        mention.failure_id.as_ref().is_some_and(|id| ids.contains(id))
            || linked.iter().any(|own| own.url == mention.url)
            || (is_on_change && !is_selection)
    });
    let names = own.iter().map(|report| report.builder.clone()).collect();
    let builders = history::of_builders(tables, names)?.lines()?;
    let home = tables.repository()?;
    let url = match (pr.first(), hash) {
        (Some(pr), _) => home.as_ref().and_then(|own| own.pull_request_url(*pr)),
        (None, Some(hash)) => {
            commit.as_ref().and_then(|own| own.repository.as_ref()?.commit_url(hash))
        }
        (None, None) => own
            .first()
            .and_then(|report| report.url.as_ref())
            .or(linked.first().map(|mention| &mention.url))
            .cloned(),
    };
    Ok(Some(Explanation {
        pull_request,
        direct_commit: commit,
        url: outage.as_ref().and_then(|outage| outage.url.clone()).or(url),
        reported: Reported::of(&own).filter(|_| outage.is_none()),
        outage,
        outage_failures,
        outages: tables.find("outage_id", |id| is_among(id, &outage_ids))?,
        repository: home,
        later_commits,
        suspected: suspected.iter().map(Sighting::of).collect(),
        is_selection,
        incidents,
        builders,
        causes,
        unnoticed: unnoticed.iter().map(Sighting::of).collect(),
        mentions,
        premerge,
        premerge_note,
        data_end,
        lacks_prs: Sources::of(tables)?.lacks_prs,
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
        self.landed().or(reported)
    }

    /// With its answer, as JSON has it.
    pub fn answered(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Answered<'a> {
            #[serde(flatten)]
            answer: answer::Answer,
            #[serde(flatten)]
            explanation: &'a Explanation,
        }
        Answered { answer: answer::of(self), explanation: self }
    }

    /// What to call the PR or the commit, if one is in question.
    fn change(&self) -> Option<&'static str> {
        let commit = self.direct_commit.as_ref().map(|_| "this commit");
        let titled =
            self.reported.as_ref().and_then(|own| own.title.as_ref()).map(|_| "this change");
        self.pull_request.as_ref().map(|_| "this PR").or(commit).or(titled)
    }

    /// Whether only a bot's reports tell of the change, so that no revert or fix of it can be seen.
    fn is_only_reported(&self) -> bool {
        self.reported.is_some() && self.direct_commit.as_ref().is_none_or(|own| !own.on_main)
    }

    fn hash(&self) -> Option<&String> {
        let pushed = self.direct_commit.as_ref().map(|commit| &commit.hash);
        self.pull_request.as_ref().and_then(|row| row.commit.as_ref()).or(pushed)
    }

    fn landed(&self) -> Option<Time> {
        let pushed = self.direct_commit.as_ref().and_then(|commit| commit.time);
        self.pull_request.as_ref().and_then(|row| row.merged_at).or(pushed)
    }

    /// The PR or the commit that reverted it, in words.
    fn revert(&self) -> Option<String> {
        let (pr, hash) = match (&self.pull_request, &self.direct_commit) {
            (Some(row), _) => (row.reverted_by, row.revert_commit.as_ref()?),
            (None, commit) => (None, commit.as_ref()?.revert_commit.as_ref()?),
        };
        Some(pr.map_or(format!("commit {}", short_commit(hash)), |pr| format!("#{pr}")))
    }

    fn is_relanded(&self) -> bool {
        self.pull_request.as_ref().is_some_and(|row| row.reland_commit.is_some())
            || self.direct_commit.as_ref().is_some_and(|commit| commit.reland_commit.is_some())
    }

    /// Whether the PR or the commit is an incident's culprit.
    fn caused(&self, incident: &Incident) -> bool {
        let pr = self.pull_request.as_ref().map(|row| row.pr);
        (pr.is_some() && incident.pr == pr)
            || (self.hash().is_some() && incident.commit.as_ref() == self.hash())
            || (self.reported.is_some() && incident.culprit_source == Some(CulpritSource::Bisected))
    }

    fn incident_of(&self, cause: &Group) -> Option<&Incident> {
        self.incidents.iter().find(|own| Some(&own.incident_id) == cause.incident_id.as_ref())
    }

    fn outage_of(&self, cause: &Group) -> Option<&Outage> {
        self.outages.iter().find(|own| Some(&own.outage_id) == cause.outage_id.as_ref())
    }
}
