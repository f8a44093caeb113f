//! Makes an incident of each culprit's breakages: its bystanders, its end and its state.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::history::next_builds::NextBuilds;
use super::repairs::Repair;
use super::reports::Report;
use super::verdict::{Breakage, Judged, NAMED_WITHIN, Verdicts};
use crate::bots::{build_address, links};
use crate::model::time::{dated_first, hours_between};
use crate::model::{CulpritSource, Incident, PullRequest, Side, State, Time, Verdict};
use crate::text::incident_id;

struct Context<'a> {
    reports: &'a [Report<'a>],
    verdicts: &'a Verdicts<'a>,
    next_builds: &'a NextBuilds<'a>,
}

/// The incidents by their first reports, each with the positions of its reports. `now` is where the
/// data ends.
pub fn find(
    reports: &[Report<'_>],
    verdicts: &Verdicts<'_>,
    next_builds: &NextBuilds<'_>,
    now: Option<Time>,
) -> Vec<(Incident, Vec<usize>)> {
    let context = Context { reports, verdicts, next_builds };

    let culprit = |breakage: &Breakage| breakage.culprit.map(|(pr, _)| pr);
    let mut breakages = Vec::from_iter(&verdicts.breakages);
    breakages.sort_by_key(|breakage| (culprit(breakage), breakage.order()));
    let mut linked = context.linked();
    let mut incidents = Vec::new();
    for group in breakages.chunk_by(|a, b| culprit(a).is_some() && culprit(a) == culprit(b)) {
        let mut members: Vec<usize> =
            group.iter().flat_map(|breakage| &breakage.reports).copied().collect();
        members.sort_unstable();
        let mut incident = context.describe(group[0], &members);
        // If a revert that links a build came before the first report, the incident keeps that
        // earlier id.
        if let Some(earlier) = incident.pr.and_then(|pr| linked.remove(&pr))
            && earlier
                .first_seen
                .zip(incident.first_seen)
                .is_some_and(|(link, report)| link < report)
        {
            incident.incident_id = earlier.incident_id;
        }
        incidents.push((incident, members));
    }
    // A commit that reverts several PRs makes no new incident if it already ends a known one.
    let ends: HashSet<Option<String>> =
        incidents.iter().map(|(incident, _)| incident.end_commit.clone()).collect();
    let unreported = linked
        .into_values()
        .filter(|incident| incident.pr.is_some() || !ends.contains(&incident.end_commit));
    incidents.extend(unreported.map(|incident| (incident, Vec::new())));
    for (incident, _) in &mut incidents {
        // With no dates at all, only a known end gives a state.
        incident.state = incident.state_at(now.unwrap_or(Time::MAX_UTC));
    }
    incidents.sort_by_cached_key(|(incident, members)| {
        (dated_first(incident.first_seen), members.first().copied())
    });
    incidents
}

/// An incident with only the columns of its culprit and its end.
fn outline(culprit: Option<&PullRequest>, end: Option<Repair<'_>>) -> Incident {
    let ended_at = end.and_then(|end| end.commit.time);
    Incident {
        pr: culprit.map(|row| row.pr),
        pr_author: culprit.and_then(|row| row.author.clone()),
        pr_title: culprit.and_then(|row| row.title.clone()),
        pr_targets: culprit.and_then(|row| row.targets.clone()),
        ended_by: end.map(|end| end.by),
        end_commit: end.map(|end| end.commit.hash.clone()),
        ended_at,
        hours_broken: hours_between(culprit.and_then(|row| row.merged_at), ended_at),
        ..Incident::default()
    }
}

impl<'a> Context<'a> {
    /// Makes an incident with no failures for each PR whose revert or fix links a build. If one
    /// commit reverts several PRs, the culprit is left unknown.
    fn linked(&self) -> BTreeMap<i64, Incident> {
        let is_corrected = |(_, judged): &(_, &Judged)| {
            judged.judgement.evidence.iter().any(|reason| reason.side() == Side::Correction)
        };
        let corrected = self.reports.iter().zip(&self.verdicts.judged).filter(is_corrected);
        let corrected: HashSet<String> =
            corrected.map(|(report, _)| build_address(&report.failure.url)).collect();
        let mut incidents = BTreeMap::new();
        for (prs, repair) in self.next_builds.repairs.with_links() {
            let Some(&pr) = prs
                .first()
                .filter(|_| !repair.builds.iter().any(|build| corrected.contains(build)))
            else {
                continue;
            };
            let culprit = self.next_builds.main.pull_requests.get(&pr).filter(|_| prs.len() == 1);
            let builders: HashSet<_> =
                repair.builds.iter().map(|build| links::builder_of(build)).collect();
            incidents.entry(pr).or_insert(Incident {
                incident_id: incident_id(&pr.to_string()),
                first_seen: repair.commit.time,
                last_seen: repair.commit.time,
                builders: builders.len() as i64,
                culprit_source: culprit.map(|_| CulpritSource::Link),
                url: repair.url.unwrap_or_default().to_owned(),
                ..outline(culprit, Some(repair))
            });
        }
        incidents
    }

    /// The id comes from `first`, the breakage that showed first, so that later mail keeps it.
    fn describe(&self, first: &Breakage, members: &[usize]) -> Incident {
        let reports: Vec<&Report<'a>> =
            members.iter().map(|position| &self.reports[*position]).collect();
        let (pr, culprit_source) = first.culprit.unzip();
        let culprit = pr.and_then(|pr| self.next_builds.main.pull_requests.get(&pr));
        let says_least =
            |report: &&&Report<'_>| (report.cause.signature.is_none(), report.failure.pr != pr);
        let shown = reports.iter().min_by_key(says_least).unwrap_or(&reports[0]);
        let times = || reports.iter().filter_map(|report| report.failure.time);
        // If the culprit is unknown, any PR that isn't cleared may be it, and so is not a
        // bystander.
        let is_bystander = |position: &&usize| match pr {
            Some(_) => self.reports[**position].failure.pr != pr,
            None => self.verdicts.judged[**position].judgement.verdict == Verdict::Unrelated,
        };
        let bystanders: BTreeSet<i64> = members
            .iter()
            .filter(is_bystander)
            .filter_map(|position| self.reports[*position].failure.pr)
            .collect();
        let last_reports: HashMap<&str, &Report<'a>> =
            reports.iter().map(|report| (report.builder(), *report)).collect();
        let (has_recovered, green_at) = self.recovery(last_reports.values().copied());
        let merged_at = culprit.and_then(|row| row.merged_at);
        Incident {
            incident_id: incident_id(&self.reports[first.reports[0]].failure.failure_id),
            kind: shown.cause.kind,
            message: shown.cause.message.clone(),
            file: shown.cause.file.clone(),
            test: shown.cause.test.clone(),
            failing_target: shown.cause.failing_target.clone(),
            first_seen: times().min(),
            last_seen: times().max(),
            failures: members.len() as i64,
            builders: last_reports.len() as i64,
            bystanders: bystanders.into_iter().collect(),
            culprit_source,
            url: shown.failure.url.clone(),
            green_at,
            state: if has_recovered { State::Recovered } else { State::Unknown },
            hours_to_green: hours_between(merged_at.or(times().min()), green_at),
            ..outline(culprit, self.end(culprit, shown, &reports))
        }
    }

    /// The first revert or fix after the last affected PR merged. Failing that, the latest.
    fn end(
        &self,
        culprit: Option<&PullRequest>,
        shown: &Report<'_>,
        reports: &[&Report<'_>],
    ) -> Option<Repair<'a>> {
        let repairs = self.next_builds.repairs;
        let last_merge = reports.iter().filter_map(|report| report.merged_at()).max();
        let last_report = reports.iter().filter_map(|report| report.failure.time).max();
        let deadline = last_report.map(|last| last + NAMED_WITHIN);
        let of_builds = reports.iter().flat_map(|report| repairs.of_build(&report.failure.url));
        let mut ends: Vec<Repair<'a>> =
            repairs.of_pr(culprit.map(|row| row.pr)).iter().chain(of_builds).copied().collect();
        if let Some((start, deadline)) = last_merge.or(last_report).zip(deadline) {
            ends.extend(
                repairs.unnamed(shown, (start + TimeDelta::seconds(1)).min(deadline)..deadline),
            );
        }
        ends.retain(|end| {
            end.commit.time.zip(deadline).is_none_or(|(time, deadline)| time <= deadline)
        });
        ends.sort_by_key(|end| dated_first(end.commit.time));
        ends.iter().find(|end| end.commit.time > last_merge).or(ends.last()).copied()
    }

    /// Whether each builder has passed since its last report, and when the last of them did if
    /// build history shows it. A late builder's pass proves nothing.
    fn recovery<'r>(
        &self,
        last_reports: impl Iterator<Item = &'r Report<'r>>,
    ) -> (bool, Option<Time>) {
        let (mut passes, mut has_recovered) = (Vec::new(), true);
        for report in
            last_reports.filter(|report| !self.verdicts.late_builders.contains(report.builder()))
        {
            let pass = self.next_builds.first_pass(report).and_then(|build| build.finished_at());
            has_recovered &= pass.is_some() || report.next_turn.is_some();
            passes.push(pass);
        }
        let green_at = passes
            .iter()
            .copied()
            .collect::<Option<Vec<Time>>>()
            .and_then(|times| times.into_iter().max());
        (has_recovered && !passes.is_empty(), green_at)
    }
}
