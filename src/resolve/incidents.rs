//! Makes an incident of each breakage: its culprit, its bystanders and its end.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use chrono::TimeDelta;

use super::fixes::Fixes;
use super::verdict::{self, Breakage};
use crate::model::time::{dated_first, hours_between};
use crate::model::{
    CommitRow, CulpritSource, Ending, Failure, Incident, PullRequest, Time, Verdict,
};
use crate::text::short_hash;

/// How long before its first report a breakage may have begun.
const UNREPORTED: TimeDelta = TimeDelta::hours(24);
/// A revert or fix that comes later than this after the last report is about something else.
const END_WITHIN: TimeDelta = TimeDelta::days(14);

pub struct Context<'a> {
    pub pull_requests: &'a BTreeMap<i64, PullRequest>,
    pub commits: &'a [CommitRow],
    pub fixes: &'a Fixes,
}

type Culprit = (i64, CulpritSource);

struct End<'a> {
    by: Ending,
    commit: &'a str,
    time: Option<Time>,
}

/// Fills `incident_id`, and returns the incidents by their first reports.
pub fn find(
    failures: &mut [Failure],
    breakages: Vec<Breakage>,
    context: &Context<'_>,
) -> Vec<Incident> {
    let mut merges: Vec<&PullRequest> =
        context.pull_requests.values().filter(|row| row.merged_at.is_some()).collect();
    merges.sort_by_key(|row| row.merged_at);
    let mut groups: Vec<(Option<Culprit>, Vec<usize>)> = Vec::new();
    let mut by_culprit: HashMap<i64, usize> = HashMap::new();
    let mut taken: HashSet<usize> = HashSet::new();
    for Breakage { reports, culprit, .. } in
        breakages.into_iter().filter(|breakage| !breakage.reports.is_empty())
    {
        let culprit = culprit
            .map(|pr| (pr, CulpritSource::Verdict))
            .or_else(|| context.suspect(&reports, failures, &merges));
        taken.extend(&reports);
        match culprit.map(|(pr, _)| *by_culprit.entry(pr).or_insert(groups.len())) {
            Some(known) if known < groups.len() => groups[known].1.extend(reports),
            _ => groups.push((culprit, reports)),
        }
    }
    // The id comes from a report that was there when the incident first showed, so later mail keeps it.
    let ids: Vec<String> = (groups.iter())
        .map(|(_, reports)| {
            reports.iter().min().map_or_else(String::new, |first| {
                short_hash(&[&failures[*first].failure_id])[..10].to_owned()
            })
        })
        .collect();
    // What a culprit drew that nothing else explains is most likely the same breakage.
    for (index, failure) in failures.iter().enumerate() {
        if failure.verdict == Verdict::Unknown
            && !taken.contains(&index)
            && let Some(group) = failure.pr.and_then(|pr| by_culprit.get(&pr))
        {
            groups[*group].1.push(index);
        }
    }
    let mut incidents = Vec::new();
    for ((culprit, mut reports), id) in groups.into_iter().zip(ids) {
        let row = culprit.and_then(|(pr, _)| context.pull_requests.get(&pr));
        // A PR that merged after the revert met something else.
        let reverted = row
            .filter(|row| row.relanded_by.is_some() || row.reland_commit.is_none())
            .and_then(|row| row.reverted_at);
        reports.retain(|index| {
            context
                .merged(&failures[*index])
                .zip(reverted)
                .is_none_or(|(merged, reverted)| merged < reverted)
        });
        let members: Vec<&Failure> = reports.iter().map(|index| &failures[*index]).collect();
        let Some(incident) = context.describe(id, row, &members) else { continue };
        reports
            .iter()
            .for_each(|index| failures[*index].incident_id = Some(incident.incident_id.clone()));
        incidents.push(Incident { culprit_source: culprit.map(|(_, source)| source), ..incident });
    }
    incidents.sort_by_cached_key(|incident| {
        (dated_first(incident.first_seen), incident.incident_id.clone())
    });
    incidents
}

impl Context<'_> {
    fn merged(&self, failure: &Failure) -> Option<Time> {
        self.pull_requests.get(&failure.pr?)?.merged_at
    }

    /// The culprit of a breakage in which no report is `related`. `merges` are in time order.
    fn suspect(
        &self,
        reports: &[usize],
        failures: &[Failure],
        merges: &[&PullRequest],
    ) -> Option<Culprit> {
        let members: Vec<&Failure> = reports.iter().map(|index| &failures[*index]).collect();
        let first = members.first()?;
        let own = first.pr.and_then(|pr| self.pull_requests.get(&pr));
        if first.verdict == Verdict::Unknown
            && own.is_some()
            && self.end(own, &[]).is_some_and(|end| is_timely(&end, &members))
        {
            return Some((first.pr?, CulpritSource::Ending));
        }
        // While the first PR may be the culprit, another that touched the file is only a rival.
        let is_cleared = first.verdict == Verdict::Unrelated || first.pr.is_none();
        let start = self.merged(first).or(first.time)?;
        let position = |time: Time| merges.partition_point(|row| row.merged_at < Some(time));
        let mut suspects =
            merges[position(start - UNREPORTED)..position(start)].iter().filter(|row| {
                if verdict::direct(first, row.files.as_deref().unwrap_or_default()).is_empty() {
                    return false;
                }
                let end = self.end(Some(row), &members);
                let is_in_tree =
                    end.as_ref().is_none_or(|end| end.time.is_none_or(|time| time > start));
                is_in_tree && (is_cleared || end.is_some())
            });
        let only = suspects.next().filter(|_| suspects.next().is_none())?;
        Some((only.pr, CulpritSource::ChangedFile))
    }

    /// The first revert or fix that no later PR's report outlives, or else the last.
    fn end<'s>(
        &'s self,
        culprit: Option<&'s PullRequest>,
        members: &[&Failure],
    ) -> Option<End<'s>> {
        let of_pr = culprit.and_then(|row| self.fixes.of_pr.get(&row.pr));
        let of_builds = members.iter().filter_map(|failure| self.fixes.of_build.get(&failure.url));
        let fixes =
            of_pr.into_iter().chain(of_builds).flatten().map(|position| &self.commits[*position]);
        let mut ends: Vec<End<'s>> = fixes
            .map(|commit| End { by: Ending::Fix, commit: &commit.hash, time: commit.time })
            .collect();
        ends.extend(culprit.and_then(|row| {
            Some(End {
                by: Ending::Revert,
                commit: row.revert_commit.as_ref()?,
                time: row.reverted_at,
            })
        }));
        ends.retain(|end| is_timely(end, members));
        ends.sort_by_key(|end| dated_first(end.time));
        let last_merge = members.iter().filter_map(|failure| self.merged(failure)).max();
        let position =
            ends.iter().position(|end| end.time > last_merge).or(ends.len().checked_sub(1))?;
        Some(ends.swap_remove(position))
    }

    fn describe(
        &self,
        incident_id: String,
        culprit: Option<&PullRequest>,
        members: &[&Failure],
    ) -> Option<Incident> {
        let pr = culprit.map(|row| row.pr);
        let cause = members.iter().min_by_key(|failure| {
            (failure.signature.is_none(), failure.pr != pr, dated_first(failure.time))
        })?;
        let times = || members.iter().filter_map(|failure| failure.time);
        // Where the culprit is unknown, a PR that the mail can't clear may be it.
        let is_bystander = |failure: &&&Failure| {
            if pr.is_some() { failure.pr != pr } else { failure.verdict == Verdict::Unrelated }
        };
        let bystanders: BTreeSet<i64> =
            members.iter().filter(is_bystander).filter_map(|failure| failure.pr).collect();
        let builders: HashSet<&String> = members.iter().map(|failure| &failure.builder).collect();
        let end = self.end(culprit, members);
        let ended_at = end.as_ref().and_then(|end| end.time);
        Some(Incident {
            incident_id,
            pr,
            pr_author: culprit.and_then(|row| row.author.clone()),
            pr_title: culprit.and_then(|row| row.title.clone()),
            pr_targets: culprit.and_then(|row| row.targets.clone()),
            kind: cause.kind,
            message: cause.message.clone(),
            file: cause.file.clone(),
            test: cause.test.clone(),
            failing_target: cause.failing_target.clone(),
            first_seen: times().min(),
            last_seen: times().max(),
            failures: members.len() as i64,
            builders: builders.len() as i64,
            bystanders: bystanders.into_iter().collect(),
            ended_by: end.as_ref().map(|end| end.by),
            end_commit: end.map(|end| end.commit.to_owned()),
            ended_at,
            hours_broken: hours_between(culprit.and_then(|row| row.merged_at), ended_at),
            url: cause.url.clone(),
            ..Incident::default()
        })
    }
}

fn is_timely(end: &End<'_>, members: &[&Failure]) -> bool {
    let last_report = members.iter().filter_map(|failure| failure.time).max();
    end.time.zip(last_report).is_none_or(|(end, last)| end - last <= END_WITHIN)
}
