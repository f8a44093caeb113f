//! What the builds after a report say of it, and when an incident's builders went green.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::TimeDelta;

use super::History;
use crate::model::{CommitRow, Failure, Incident, Kind, PullRequest, Time, Verdict};
use crate::resolve::fixes::Fixes;
use crate::resolve::verdict;

pub struct Sequels<'a> {
    pub history: &'a History,
    pub pull_requests: &'a BTreeMap<i64, PullRequest>,
    /// In time order.
    pub commits: &'a [CommitRow],
    pub fixes: &'a Fixes,
    /// The builders whose green proves nothing, since they may not have built what failed.
    pub late_builders: &'a HashSet<String>,
}

impl Sequels<'_> {
    /// Fills `history_verdict`.
    pub fn judge(&self, failures: &mut [Failure]) {
        let times: HashMap<&str, Time> = self
            .commits
            .iter()
            .filter_map(|commit| Some((commit.hash.as_str(), commit.time?)))
            .collect();
        for failure in failures {
            failure.history_verdict = self.verdict(failure, &times);
        }
    }

    fn verdict(&self, failure: &Failure, times: &HashMap<&str, Time>) -> Option<Verdict> {
        let next = self.history.after(failure)?.next()?;
        let pull_request = self.pull_requests.get(&failure.pr?)?;
        if self.late_builders.contains(&failure.builder) {
            return Some(Verdict::Unknown);
        }
        if next.is_red()? {
            // A machine's fault lasts too.
            return Some(if failure.kind == Kind::Infrastructure {
                Verdict::Unknown
            } else {
                Verdict::Related
            });
        }
        let built = next
            .revision()
            .and_then(|hash| times.get(hash.as_str()).copied())
            .unwrap_or(next.started_at());
        let is_proof = pull_request.merged_at.is_some_and(|merged| {
            merged <= built && !self.may_be_mended(failure, pull_request, merged, built)
        });
        Some(if is_proof { Verdict::Unrelated } else { Verdict::Unknown })
    }

    /// Many fixes name nothing, so any commit by the PR's author or to its files could be one.
    fn may_be_mended(
        &self,
        failure: &Failure,
        pull_request: &PullRequest,
        merged: Time,
        built: Time,
    ) -> bool {
        let position = |time: Time| {
            self.commits.partition_point(|commit| commit.time.is_some_and(|own| own < time))
        };
        let between = position(merged)..position(built + TimeDelta::seconds(1));
        let named = self
            .fixes
            .of_pr
            .get(&pull_request.pr)
            .into_iter()
            .chain(self.fixes.of_build.get(&failure.url));
        if named.flatten().any(|position| between.contains(position)) {
            return true;
        }
        let (own, others): (Vec<&CommitRow>, Vec<&CommitRow>) = self.commits[between]
            .iter()
            .filter(|commit| commit.on_main)
            .partition(|commit| Some(&commit.hash) == pull_request.commit.as_ref());
        let author = own.first().and_then(|commit| commit.author_name.as_ref());
        let files = pull_request.files.as_deref().unwrap_or_default();
        others.iter().any(|commit| {
            commit.reverts.contains(&pull_request.pr)
                || commit.files.iter().any(|file| files.contains(file))
                || !verdict::direct(failure, &commit.files).is_empty()
                || (author.is_some()
                    && commit.author_name.as_ref() == author
                    && shares_a_project(commit, pull_request))
        })
    }

    /// Fills `green_at` with when the last of an incident's builders passed again.
    pub fn add_green(&self, incidents: &mut [Incident], failures: &[Failure]) {
        let mut recoveries: HashMap<&str, Vec<Option<Time>>> = HashMap::new();
        for failure in
            failures.iter().filter(|failure| !self.late_builders.contains(&failure.builder))
        {
            if let Some(id) = &failure.incident_id {
                let green = self
                    .history
                    .after(failure)
                    .and_then(|mut builds| builds.find(|build| build.is_red() == Some(false)));
                recoveries.entry(id).or_default().push(green.map(|build| build.finished_at()));
            }
        }
        for incident in incidents {
            let times = recoveries.remove(incident.incident_id.as_str()).unwrap_or_default();
            incident.green_at = times
                .into_iter()
                .collect::<Option<Vec<Time>>>()
                .and_then(|times| times.into_iter().max());
        }
    }
}

fn shares_a_project(commit: &CommitRow, pull_request: &PullRequest) -> bool {
    commit
        .projects
        .iter()
        .any(|project| pull_request.projects.iter().flatten().any(|own| own == project))
}
