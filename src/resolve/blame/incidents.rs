//! Makes an incident of each culprit's breakages, with its bystanders and its end.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::breakages::Breakage;
use super::case::Case;
use super::decisions::NAMED_WITHIN;
use super::groups::Late;
use super::record::Record;
use super::repairs::{Fit, Repair};
use super::rules::{Class, Judgement};
use crate::bots::links;
use crate::model::time::dated_first;
use crate::model::{Cause, CulpritSource, Ending, Time, Verdict};
use crate::resolve::repository::{Change, Commit, CommitId};
use crate::text::incident_id;

#[derive(Default)]
pub struct Incident<'a> {
    pub id: String,
    pub culprit: Option<(&'a Commit, CulpritSource)>,
    /// The positions of its cases, in time order.
    pub cases: Vec<usize>,
    pub cause: Option<&'a Cause>,
    /// The build that gives the cause.
    pub url: Option<&'a str>,
    pub first_seen: Option<Time>,
    pub last_seen: Option<Time>,
    pub builders: usize,
    /// The other PRs that were told.
    pub bystanders: BTreeSet<i64>,
    pub end: Option<(Ending, &'a Commit)>,
    /// Each of its builders has passed since.
    pub has_recovered: bool,
    /// When the last of them did, if build history or a bot tells.
    pub green_at: Option<Time>,
}

pub struct Finder<'r, 'a> {
    pub record: &'r Record<'a>,
    pub judgements: &'r [Judgement],
    pub late: &'r Late<'a>,
}

impl<'a> Finder<'_, 'a> {
    /// In the order of their first cases.
    pub fn incidents(&self, mut breakages: Vec<Breakage<'_, 'a>>) -> Vec<Incident<'a>> {
        let culprit =
            |breakage: &Breakage<'_, '_>| breakage.culprit.map(|(commit, _)| Change::of(commit));
        breakages.sort_by_key(|breakage| (culprit(breakage), breakage.order()));
        let mut linked = self.only_linked();
        let mut incidents = Vec::new();
        for own in breakages.chunk_by(|a, b| culprit(a).is_some() && culprit(a) == culprit(b)) {
            let mut incident = self.describe(own);
            // If a revert that links a build came before the first case, the incident keeps that
            // earlier id.
            if let Some(earlier) = culprit(&own[0]).and_then(|change| linked.remove(&change))
                && earlier
                    .first_seen
                    .zip(self.first_report(own))
                    .is_some_and(|(link, report)| link < report)
            {
                incident.id = earlier.id;
            }
            incidents.push(incident);
        }
        // A commit that reverts several makes no new incident if it already ends a known one.
        let end = |incident: &Incident<'_>| incident.end.map(|(_, commit)| commit.id);
        let ends: HashSet<Option<CommitId>> = incidents.iter().map(end).collect();
        incidents.extend(
            linked.into_values().filter(|own| own.culprit.is_some() || !ends.contains(&end(own))),
        );
        incidents.sort_by_key(|incident| {
            (dated_first(incident.first_seen), incident.cases.first().copied())
        });
        incidents
    }

    /// Breakages that nobody was told of count as the latest, since their logs may be saved any time.
    fn first_report(&self, breakages: &[Breakage<'_, '_>]) -> Option<Time> {
        let reported =
            breakages.iter().map(|own| own.namesake().build).filter(|build| build.was_reported());
        reported
            .map(|build| build.time)
            .min_by_key(|time| dated_first(*time))
            .unwrap_or(Some(Time::MAX_UTC))
    }

    /// An incident with no cases for each commit whose revert or fix links a build. If one commit
    /// repairs several, the culprit is left unknown.
    fn only_linked(&self) -> BTreeMap<Change, Incident<'a>> {
        let Record { main, cases, repairs, .. } = self.record;
        let is_corrected = |case: &&Case<'_>| {
            self.judgements[case.position]
                .evidence
                .iter()
                .any(|reason| reason.class() == Class::Correction)
        };
        let corrected: HashSet<&String> =
            cases.iter().filter(is_corrected).map(|case| &case.address).collect();
        let mut by_repair: BTreeMap<CommitId, (Ending, Vec<&Commit>)> = BTreeMap::new();
        for (named, repair) in repairs.all().filter(|(_, repair)| repair.is_about_ci) {
            let builds = repairs.linked_by(repair.commit);
            if !builds.is_empty() && !builds.iter().any(|build| corrected.contains(build)) {
                by_repair.entry(repair.commit.id).or_insert((repair.by, Vec::new())).1.push(named);
            }
        }
        let mut incidents = BTreeMap::new();
        for (id, (by, named)) in by_repair {
            let Some(&first) = named.iter().min_by_key(|commit| Change::of(commit)) else {
                continue;
            };
            let repair = &main.commits[id];
            let builders = HashSet::<&str>::from_iter(
                repairs.linked_by(repair).iter().map(|own| links::builder_of(own)),
            );
            let name = first.pr_number().map(|pr| pr.to_string()).or(first.hash.clone());
            incidents.entry(Change::of(first)).or_insert(Incident {
                id: incident_id(&name.unwrap_or_default()),
                culprit: (named.len() == 1).then_some((first, CulpritSource::Link)),
                url: main
                    .references
                    .get(&id)
                    .and_then(|said| said.urls.first())
                    .map(String::as_str),
                first_seen: repair.time,
                last_seen: repair.time,
                builders: builders.len(),
                end: Some((by, repair)),
                ..Incident::default()
            });
        }
        incidents
    }

    /// The id comes from the breakage that showed first, so that later mail keeps it.
    fn describe(&self, breakages: &[Breakage<'_, 'a>]) -> Incident<'a> {
        let mut cases =
            Vec::from_iter(breakages.iter().flat_map(|breakage| &breakage.cases).copied());
        cases.sort_unstable_by_key(|case| case.position);
        let culprit = breakages[0].culprit.map(|(commit, _)| commit);
        let is_on_culprit = |case: &Case<'_>| {
            culprit.map_or(case.told.is_none(), |commit| case.suspects.has(commit))
        };
        let says_least = |case: &&&Case<'_>| {
            (
                case.symptom.cause.signature.is_none(),
                !case.build.was_reported(),
                !is_on_culprit(case),
            )
        };
        let shown = cases.iter().min_by_key(says_least).unwrap_or(&cases[0]);
        let times = || cases.iter().filter_map(|case| case.build.time);
        // If the culprit is unknown, any PR that isn't cleared may be it, and so is not a bystander.
        let is_bystander = |case: &&&Case<'_>| match culprit {
            Some(_) => !is_on_culprit(case),
            None => self.judgements[case.position].verdict == Verdict::Unrelated,
        };
        let last_cases: HashMap<&str, &Case<'a>> =
            cases.iter().map(|case| (case.builder(), *case)).collect();
        let (has_recovered, green_at) = self.recovery(last_cases.values().copied());
        Incident {
            id: incident_id(&breakages[0].namesake().build.id),
            culprit: breakages[0].culprit,
            cases: cases.iter().map(|case| case.position).collect(),
            cause: Some(shown.symptom.cause),
            url: shown.build.report.url.as_deref(),
            first_seen: times().min(),
            last_seen: times().max(),
            builders: last_cases.len(),
            bystanders: cases
                .iter()
                .filter(is_bystander)
                .filter_map(|case| case.build.report.pr)
                .collect(),
            end: self.end(culprit, shown, &cases),
            has_recovered,
            green_at,
        }
    }

    /// The first revert or fix after the last commit that failed. Failing that, the latest.
    fn end(
        &self,
        culprit: Option<&Commit>,
        shown: &Case<'_>,
        cases: &[&Case<'_>],
    ) -> Option<(Ending, &'a Commit)> {
        let repairs = &self.record.repairs;
        let last_broken = cases.iter().filter_map(|case| case.revision?.landed).max();
        let last_seen = cases.iter().filter_map(|case| case.build.time).max();
        let deadline = last_seen.map(|last| last + NAMED_WITHIN);
        let of_builds = cases.iter().flat_map(|case| repairs.of_build(case));
        let of_culprit = culprit.into_iter().flat_map(|commit| repairs.of(commit));
        let mut ends: Vec<Repair<'a>> = of_culprit.chain(of_builds).copied().collect();
        if let Some((start, deadline)) = last_broken.or(last_seen).zip(deadline) {
            let mut changes =
                repairs.changes_to(shown, (start + TimeDelta::seconds(1)).min(deadline)..deadline);
            let unnamed = changes.find(|commit| {
                repairs.fit(commit, shown.suspects.none(), Some(shown)) >= Fit::FixesFailure
            });
            ends.extend(unnamed.map(|commit| Repair {
                by: Ending::Fix,
                commit,
                is_about_ci: true,
                is_claimed: true,
                names_commit: false,
            }));
        }
        ends.retain(|end| {
            end.commit.landed.zip(deadline).is_none_or(|(time, deadline)| time <= deadline)
        });
        ends.sort_by_key(|end| end.commit.id);
        let after = ends.iter().filter(|end| end.commit.landed > last_broken);
        let end = after.min_by_key(|end| !end.is_claimed).or(ends.last())?;
        Some((end.by, end.commit))
    }

    /// Whether each builder has passed since its last case, and when the last of them did if build
    /// history or its bot tells.
    fn recovery<'c>(&self, last_cases: impl Iterator<Item = &'c Case<'c>>) -> (bool, Option<Time>) {
        let (mut passes, mut has_recovered) = (Vec::new(), true);
        for case in last_cases.filter(|case| !self.late.contains(case.builder())) {
            let in_history =
                self.record.recoveries[case.position].pass.and_then(|build| build.finished_at());
            let pass = in_history.or(case.build.passed_at());
            has_recovered &= pass.is_some() || case.red_again_at.is_some();
            passes.push(pass);
        }
        let times: Option<Vec<Time>> = passes.iter().copied().collect();
        (has_recovered && !passes.is_empty(), times.and_then(|times| times.into_iter().max()))
    }
}
