//! Verdicts on the builds that are known only from their logs: did one of the commits since the
//! builder's last pass cause it, and which?
//!
//! They are judged after the reports, so that they change nothing that was said of a notified PR.

use std::ops::RangeInclusive;

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::episodes::independent;
use super::features::{fault, is_late};
use super::{Breakage, Judged, Judgement, NAMED_WITHIN, Verdicts};
use crate::bots::step_log::TURNED_RED;
use crate::corrections::Ruled;
use crate::model::Evidence::*;
use crate::model::{CommitRow, Confidence, CulpritSource, Ending, Evidence, Time, Verdict};
use crate::resolve::history::next_builds::NextBuilds;
use crate::resolve::history::ranges::Range;
use crate::resolve::reports::{Class, Report};

/// One cause, on the builders whose suspects have a commit in common.
struct Group<'a> {
    members: Vec<(usize, Range<'a>)>,
    /// The suspects that all of them share.
    shared: Vec<&'a CommitRow>,
}

/// What is to be stored of one such failure.
pub struct Suspects {
    pub position: usize,
    pub hashes: Option<Vec<String>>,
    pub culprit_commit: Option<String>,
    pub culprit_pr: Option<i64>,
}

/// A longer list of suspects is of no use to a reader, and is not stored.
const LISTED: usize = 200;
/// A failure is compared with only this many earlier ones of its signature, which keeps the work
/// linear.
const COMPARED: usize = 50;
/// Without suspects, a failure continues one that was reported at most this long before.
const UNREPORTED: TimeDelta = TimeDelta::hours(24);

pub fn judge(
    reports: &[Report<'_>],
    corrected: &HashMap<usize, &Ruled>,
    next_builds: &NextBuilds<'_>,
    verdicts: &mut Verdicts<'_>,
) -> Vec<Suspects> {
    let mut reported: HashMap<&str, Vec<(usize, Time)>> = HashMap::default();
    for (index, breakage) in verdicts.breakages.iter().enumerate() {
        for report in breakage.reports.iter().map(|position| &reports[*position]) {
            for (mark, time) in marks(report).zip(report.failure.time.into_iter().cycle()) {
                reported.entry(mark).or_default().push((index, time));
            }
        }
    }
    reported.values_mut().for_each(|sightings| sightings.sort_by_key(|(_, time)| *time));
    let mut all = Vec::new();
    let logged = reports.iter().enumerate().filter(|(_, report)| !report.was_sent());
    let ranges =
        Vec::from_iter(logged.map(|(position, report)| (position, next_builds.range_of(report))));
    let late = &late_builders(&ranges, reports) | &verdicts.late_builders;
    for group in groups(ranges, reports, &late) {
        let mut members = Vec::from_iter(group.members.iter().map(|(position, _)| *position));
        let known = reported_breakage(&group, reports, &reported);
        let named = known.and_then(|index| verdicts.breakages[index].culprit).map(|(pr, _)| pr);
        let (mut judgement, mut culprit) = group.judge(reports, named, next_builds);
        let mut culprit_pr = culprit.and_then(|commit| commit.pr);
        let mut source = CulpritSource::Suspects;
        let ruled = members.iter().find_map(|position| corrected.get(position));
        if let Some(ruled) = ruled {
            let confidence = (ruled.verdict != Verdict::Unknown).then_some(Confidence::Confirmed);
            judgement =
                Judgement { verdict: ruled.verdict, confidence, evidence: vec![LikeCorrected] };
            culprit_pr = ruled.culprit.or(culprit_pr.filter(|_| ruled.verdict == Verdict::Related));
            culprit = culprit
                .filter(|commit| commit.pr == culprit_pr && ruled.verdict == Verdict::Related);
            source = CulpritSource::Corrected;
        }
        for (position, range) in &group.members {
            let mut own = judgement.clone();
            if corrected.contains_key(position) {
                own.evidence = vec![Corrected];
            }
            verdicts.judged[*position] = Judged { judgement: own, ..Judged::default() };
            let listed = range.suspects.as_ref().filter(|suspects| suspects.len() <= LISTED);
            all.push(Suspects {
                position: *position,
                hashes: listed
                    .map(|suspects| suspects.iter().map(|commit| commit.hash.clone()).collect()),
                culprit_commit: culprit.map(|commit| commit.hash.clone()),
                culprit_pr,
            });
        }
        let agrees = named.zip(culprit_pr).is_none_or(|(named, own)| named == own);
        match known.filter(|_| agrees && judgement.verdict != Verdict::Unrelated) {
            Some(index) => verdicts.breakages[index].reports.append(&mut members),
            None if judgement.verdict == Verdict::Related || culprit_pr.is_some() => {
                let culprit = culprit_pr.map(|pr| (pr, source));
                verdicts.breakages.push(Breakage { reports: members, culprit, shown_at: None });
            }
            None => {}
        }
    }
    all
}

/// The keys by which failures of one cause are matched. The test or file is needed beside the
/// signature, since compilers word an error differently.
fn marks<'a>(report: &Report<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let place = report.cause.test.as_deref().or(report.cause.file.as_deref());
    report.signature().into_iter().flat_map(move |signature| [Some(signature), place]).flatten()
}

/// The builders that passed on a commit on which another builder failed, and later failed in the
/// same way. They build only part of the source each time, so their passes prove nothing.
fn late_builders<'r>(ranges: &[(usize, Range<'_>)], reports: &[Report<'r>]) -> HashSet<&'r str> {
    let mut red: HashMap<&str, Vec<&RangeInclusive<Time>>> = HashMap::default();
    let mut counts: HashMap<&str, (usize, usize)> = HashMap::default();
    for (position, range) in ranges {
        let report = &reports[*position];
        let Some((signature, own)) = report.signature().zip(range.red_sources.as_ref()) else {
            continue;
        };
        let earlier = red.entry(signature).or_default();
        if report.failure.status == TURNED_RED
            && let Some(passed) = range.passed_source
        {
            let was_late = earlier
                .iter()
                .rev()
                .take(COMPARED)
                .any(|other| other.contains(&passed) && other.end() > &passed);
            let (late, all) = counts.entry(report.builder()).or_default();
            (*late, *all) = (*late + usize::from(was_late), *all + 1);
        }
        earlier.push(own);
    }
    counts.retain(|_, (late, all)| is_late(*late, *all));
    counts.into_keys().collect()
}

fn groups<'a>(
    ranges: Vec<(usize, Range<'a>)>,
    reports: &[Report<'_>],
    late: &HashSet<&str>,
) -> Vec<Group<'a>> {
    let mut groups: Vec<Group<'a>> = Vec::new();
    let mut latest: HashMap<&str, usize> = HashMap::default();
    for (position, mut range) in ranges {
        let report = &reports[position];
        if late.contains(report.builder()) {
            range.has_healed = false;
            groups.push(Group { members: vec![(position, range)], shared: Vec::new() });
            continue;
        }
        let suspects = range.suspects.as_deref().unwrap_or_default();
        let is_suspect = |commit: &&CommitRow| range.has(commit);
        let mut open = marks(report).filter_map(|mark| latest.get(mark).copied());
        let index =
            open.find(|index| groups[*index].shared.iter().any(is_suspect)).unwrap_or(groups.len());
        latest.extend(marks(report).map(|mark| (mark, index)));
        match groups.get_mut(index) {
            Some(group) => group.shared.retain(is_suspect),
            None => groups.push(Group { members: Vec::new(), shared: suspects.to_vec() }),
        }
        groups[index].members.push((position, range));
    }
    groups
}

/// The breakage that was reported with the same cause, while the group's builders were broken.
fn reported_breakage(
    group: &Group<'_>,
    reports: &[Report<'_>],
    reported: &HashMap<&str, Vec<(usize, Time)>>,
) -> Option<usize> {
    let own = || group.members.iter().map(|(position, _)| &reports[*position]);
    let start = match group.shared.first() {
        Some(first) => first.time?,
        None => own().next()?.failure.time? - UNREPORTED,
    };
    let passes = group.members.iter().filter_map(|(_, range)| range.passed_at);
    let end = own().filter_map(|report| report.failure.time).chain(passes).max()?;
    let mut alike = own().flat_map(marks).filter_map(|mark| reported.get(mark));
    alike.find_map(|sightings| {
        let (index, time) = sightings.get(sightings.partition_point(|(_, time)| *time < start))?;
        (*time <= end).then_some(*index)
    })
}

impl<'a> Group<'a> {
    /// `named` is the culprit that the reports of the same cause show.
    fn judge(
        &self,
        reports: &[Report<'_>],
        named: Option<i64>,
        next_builds: &NextBuilds<'_>,
    ) -> (Judgement, Option<&'a CommitRow>) {
        let own = || self.members.iter().map(|(position, range)| (&reports[*position], range));
        let first = &reports[self.members[0].0];
        let is_on_several = independent(own().map(|(report, _)| report)).len() > 1;
        let stayed_red = own().any(|(_, range)| range.stayed_red);
        let healed = own().all(|(_, range)| range.has_healed);
        let changes_it = |commit: &CommitRow| first.is_changed_by(commit);
        let repair_of = |commit: &CommitRow| {
            let answers = |by: &&_| {
                own().any(|(report, range)| range.is_answered_by(by, report, NAMED_WITHIN))
            };
            next_builds.repairs.of_pr(commit.pr).iter().find(answers).map(|repair| repair.by)
        };
        let is_changed = self.shared.iter().any(|commit| changes_it(commit));
        let judged = |verdict, is_confirmed: bool, evidence| {
            let confidence = if is_confirmed { Confidence::Confirmed } else { Confidence::Likely };
            Judgement { verdict, confidence: Some(confidence), evidence }
        };
        if let Some(fault) = fault(first).filter(|_| !is_changed) {
            return (judged(Verdict::Unrelated, false, vec![fault]), None);
        }
        // Independent builders don't flake together.
        if healed && !is_on_several && named.is_none() {
            // A build error doesn't flake, so one that goes away had a fix that we didn't
            // recognise.
            let is_flake = !stayed_red && !is_changed && first.class != Class::BuildError;
            let flake = is_flake.then(|| judged(Verdict::Unrelated, true, vec![PassedNextBuild]));
            return (flake.unwrap_or_default(), None);
        }

        // If any suspect fits a kind of evidence, the culprit has to fit it too.
        let is_named = |commit: &CommitRow| named.is_some() && commit.pr == named;
        let is_repaired = |commit: &CommitRow| repair_of(commit).is_some();
        let tests: [&dyn Fn(&CommitRow) -> bool; 3] = [&is_named, &changes_it, &is_repaired];
        let fitting = Vec::from_iter(
            tests.into_iter().filter(|test| self.shared.iter().any(|commit| test(commit))),
        );
        let left = Vec::from_iter(
            self.shared.iter().filter(|commit| fitting.iter().all(|test| test(commit))),
        );
        let is_real = first.signature().is_some()
            && !self.shared.is_empty()
            && (is_on_several
                || (stayed_red && first.class != Class::Race)
                || first.class == Class::BuildError);
        let culprit = match left[..] {
            [only] if is_real || (!fitting.is_empty() && first.signature().is_some()) => {
                Some(*only)
            }
            _ => None,
        };
        if culprit.is_none() && !is_real {
            return (Judgement::default(), None);
        }
        let repair = culprit.and_then(repair_of);
        let changed = if first.cause.test.is_some() { ChangedTest } else { ChangedFile };
        let evidence: [(Evidence, bool); 8] = [
            (changed, culprit.is_some_and(changes_it)),
            (OnlySuspect, culprit.is_some() && self.shared.len() == 1),
            (ReportedCulprit, culprit.is_some_and(is_named)),
            (AfterPass, first.class == Class::BuildError),
            (IndependentBuilders, is_on_several),
            (Reverted, repair == Some(Ending::Revert)),
            (Fixed, repair == Some(Ending::Fix)),
            (StayedRed, stayed_red),
        ];
        let evidence = evidence.into_iter().filter(|(_, holds)| *holds).map(|(reason, _)| reason);
        (judged(Verdict::Related, repair.is_some() || stayed_red, evidence.collect()), culprit)
    }
}
