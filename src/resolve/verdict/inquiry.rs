//! Weighs each episode: the plain breakages first, since what is left shows which tests are flaky.

use std::collections::{HashMap, HashSet};

use chrono::TimeDelta;

use super::breakages::{Breakage, Breakages};
use super::episodes::{self, Episode, LateBuilders, Visit};
use super::habits::{Habit, TestRecord};
use super::report::{Class, Report};
use super::sightings::{Sighting, Sightings};
use super::{holding, unsigned, verdict_of};
use crate::model::{Diagnostic, Evidence, Side, Verdict};

/// Any builder may report a breakage on the PRs of this time after its culprit.
const LAG: TimeDelta = TimeDelta::hours(24);
/// A late builder reports a breakage at least this often, on average. Flakes are further apart.
const BREAKAGE_PACE: TimeDelta = TimeDelta::hours(8);

struct Inquiry<'r, 'a> {
    reports: &'r [Report<'a>],
    late: LateBuilders<'a>,
    has_history: bool,
    by_signature: Sightings<'a, &'a str>,
    by_test: Sightings<'a, (&'a str, &'a str)>,
    record: TestRecord<'a>,
    races: Habit<'a>,
    breakages: Breakages<'a>,
    evidence: Vec<Vec<Evidence>>,
}

/// The evidence for each report, and the breakages.
pub fn run<'a>(
    reports: &[Report<'a>],
    late: LateBuilders<'a>,
    diagnostics: &'a [Diagnostic],
    has_history: bool,
) -> (Vec<Vec<Evidence>>, Vec<Breakage>) {
    let episodes = episodes::find(reports, &late, true);
    let mut episode_counts: HashMap<Option<&str>, usize> = HashMap::new();
    for episode in &episodes {
        *episode_counts.entry(episode.lead().first(reports).signature()).or_default() += 1;
    }
    let voters: Vec<&Report<'a>> = (episodes.iter())
        .flat_map(|episode| {
            let is_rare = episode_counts[&episode.lead().first(reports).signature()] <= 2;
            voters(episode, is_rare, reports, &late)
        })
        .map(|index| &reports[index])
        .collect();
    let mut inquiry = Inquiry {
        by_signature: Sightings::new(
            voters.iter().filter_map(|report| Some((report.signature()?, Sighting::of(report)))),
        ),
        by_test: Sightings::new(
            voters
                .iter()
                .filter_map(|report| Some((test_on_builder(report)?, Sighting::of(report)))),
        ),
        record: TestRecord::default(),
        races: Habit::of(Class::Race, reports, &late),
        breakages: Breakages::new(reports, diagnostics),
        evidence: vec![Vec::new(); reports.len()],
        reports,
        late,
        has_history,
    };
    inquiry.record_tests(&episodes);
    let (plain, rest): (Vec<&Episode>, Vec<&Episode>) =
        episodes.iter().partition(|episode| inquiry.is_anchored(episode));
    plain.into_iter().chain(rest).for_each(|episode| inquiry.weigh(episode));
    unsigned::weigh(reports, &inquiry.late, &mut inquiry.breakages, &mut inquiry.evidence);
    (inquiry.evidence, inquiry.breakages.all)
}

fn test_on_builder<'a>(report: &Report<'a>) -> Option<(&'a str, &'a str)> {
    Some((report.failure.test.as_deref()?, report.builder()))
}

/// Whether the first PR stands out by itself: it changed what fails, or several builders agree.
fn stands_out(lead: &Visit, reports: &[Report<'_>], late: &LateBuilders<'_>) -> bool {
    lead.is_direct(reports)
        || (lead.builders(reports).len() > 1 && lead.prompt_builders(reports, late) > 0)
}

/// Whether late builders report the episode as they do a breakage: on PR after PR, for a short while.
fn is_spreading(episode: &Episode, reports: &[Report<'_>], late: &LateBuilders<'_>) -> bool {
    let followers = &episode.visits[1..];
    let on_late =
        followers.iter().filter(|visit| visit.prompt_builders(reports, late) == 0).count();
    episode.is_short()
        && 2 * on_late > followers.len()
        && episode.span() <= BREAKAGE_PACE * on_late as i32
}

/// The reports that the episode's first PR can account for, if it is a breakage.
fn members(episode: &Episode, reports: &[Report<'_>], late: &LateBuilders<'_>) -> Vec<usize> {
    let start = episode.lead().merge.map(|merge| merge.latest);
    let mut seen = HashSet::new();
    let is_member = |index: &usize| {
        let report = &reports[*index];
        let is_first = seen.insert(report.builder());
        let age = report
            .merge
            .zip(start)
            .map_or(TimeDelta::zero(), |(merge, start)| merge.latest - start);
        let may_repeat = late.contains(report.builder())
            || episode.class == Class::BuildError
            || report.family.is_none();
        age <= LAG || (episode.is_short() && (is_first || may_repeat))
    };
    episode.reports().filter(is_member).collect()
}

/// The reports that count towards a failure's being flaky. A breakage has one vote or none, however
/// many PRs it hits.
fn voters(
    episode: &Episode,
    is_rare: bool,
    reports: &[Report<'_>],
    late: &LateBuilders<'_>,
) -> Vec<usize> {
    let has_culprit = stands_out(episode.lead(), reports, late);
    let is_build_error = episode.is_short() && episode.class == Class::BuildError;
    if !(has_culprit || is_build_error || (is_rare && is_spreading(episode, reports, late))) {
        return episode.reports().collect();
    }
    let members: HashSet<usize> = members(episode, reports, late).into_iter().collect();
    let lead = episode.lead().reports.iter().copied().filter(|_| !has_culprit);
    lead.chain(episode.reports().filter(|index| !members.contains(index))).collect()
}

impl<'a> Inquiry<'_, 'a> {
    fn recurrence(&self, report: &Report<'a>) -> Vec<Evidence> {
        let sighting = Sighting::of(report);
        let of_signature = report
            .signature()
            .is_some_and(|signature| self.by_signature.recurs(&signature, &sighting));
        let of_test =
            test_on_builder(report).is_some_and(|key| self.by_test.recurs(&key, &sighting));
        holding([(of_signature, Evidence::RecurringFailure), (of_test, Evidence::RecurringTest)])
    }

    /// Whether several builders agree, not counting those on which the failure is a habit.
    fn has_several_builders(&self, visit: &Visit) -> bool {
        let is_surprised =
            |report: &&Report<'a>| !self.recurrence(report).contains(&Evidence::RecurringTest);
        let reports = visit.reports.iter().map(|index| &self.reports[*index]);
        let builders: HashSet<&str> = reports.filter(is_surprised).map(Report::builder).collect();
        builders.len() > 1 && visit.first(self.reports).family.is_some()
    }

    fn is_anchored(&self, episode: &Episode) -> bool {
        let lead = episode.lead();
        match self.has_several_builders(lead) {
            true => stands_out(lead, self.reports, &self.late),
            false => {
                lead.is_direct(self.reports) && self.recurrence(lead.first(self.reports)).is_empty()
            }
        }
    }

    fn record_tests(&mut self, episodes: &[Episode]) {
        for episode in episodes.iter().filter(|episode| episode.class == Class::Test) {
            if self.is_anchored(episode) {
                episode
                    .lead()
                    .reports
                    .iter()
                    .for_each(|index| self.record.add(&self.reports[*index], false));
                continue;
            }
            for report in episode.reports().map(|index| &self.reports[index]) {
                // A prompt builder was green just before, so a PR out of reach leaves only a flake.
                let is_prompt = !self.late.contains(report.builder());
                if !self.recurrence(report).is_empty()
                    || (is_prompt && report.is_out_of_reach)
                    || report.passed_next_build()
                {
                    self.record.add(report, true);
                }
            }
        }
    }

    fn weigh(&mut self, episode: &Episode) {
        let (reports, lead) = (self.reports, episode.lead());
        let first = lead.first(reports);
        let is_anchored = self.is_anchored(episode);
        let has_passed = lead.reports.iter().all(|index| reports[*index].passed_next_build());
        let is_flaky = !is_anchored && (has_passed || !self.recurrence(first).is_empty());
        let is_prompt = lead.prompt_builders(reports, &self.late) > 0;
        // Under another signature, only a late builder's report or a build error is surely the same.
        let may_be_earlier = !is_anchored && !is_flaky && (!is_prompt || first.is_out_of_reach);
        let earlier = if may_be_earlier { self.breakages.open_for(first) } else { None };

        for index in &lead.reports {
            self.evidence[*index] = match earlier {
                Some(_) if first.family.is_some() => vec![Evidence::AlreadyBroken],
                _ => self.of_lead(&reports[*index], episode, is_anchored),
            };
        }
        let is_related = |index: &usize| verdict_of(&self.evidence[*index]) == Verdict::Related;
        let culprit = first.failure.pr.filter(|_| lead.reports.iter().any(is_related));
        let is_breakage = culprit.is_some()
            || earlier.is_some()
            || is_anchored
            || (!is_flaky && episode.is_short() && episode.class == Class::BuildError)
            || (!is_flaky
                && episode.class == Class::Test
                && is_spreading(episode, reports, &self.late));
        let members = if is_breakage { members(episode, reports, &self.late) } else { Vec::new() };
        let is_member: HashSet<usize> = members.iter().copied().collect();
        for visit in &episode.visits[1..] {
            let is_later = visit.surely_follows(lead)
                || earlier.is_some()
                || (culprit.is_some() && is_anchored);
            for index in &visit.reports {
                self.evidence[*index] =
                    self.of_follower(&reports[*index], is_later, is_member.contains(index));
            }
        }
        if is_breakage {
            let index = earlier.unwrap_or_else(|| self.breakages.start(culprit, first));
            self.breakages.add(index, episode, &members, reports);
        }
    }

    /// The evidence on the PR that merged first.
    fn of_lead(&self, report: &Report<'a>, episode: &Episode, is_anchored: bool) -> Vec<Evidence> {
        let (reports, lead) = (self.reports, episode.lead());
        let has_several = self.has_several_builders(lead);
        // Where several builders failed alike, a pass more likely follows a fix that named nothing.
        let has_passed = report.passed_next_build() && !has_several;
        let mut against = holding([
            (report.is_out_of_reach, Evidence::OutOfReach),
            (has_passed, Evidence::PassedNextBuild),
        ]);
        if !has_several {
            against.extend(self.recurrence(report));
        }
        let is_new = against.is_empty()
            && report.signature().is_some_and(|signature| {
                self.by_signature.is_alone(&signature, &Sighting::of(report))
            });
        let is_culprit = self.breakages.of_culprit(report.failure.pr).is_some();
        let in_flaky_place = self.record.is_flaky_place(report);
        if !is_anchored && against.is_empty() && !is_culprit {
            against.extend(self.habit(report, episode));
        }
        // An undated report may come from outside the history.
        let is_news = is_new && self.has_history && report.failure.time.is_some();
        let is_new_test = is_news
            && report.class == Class::Test
            && report.is_near()
            && !self.breakages.has_common_assertion(report)
            && self.record.is_steady_place(report);
        let is_dependable =
            matches!(report.class, Class::Test | Class::BuildError) && !in_flaky_place;
        let mut evidence = report.direct.clone();
        evidence.extend(holding([
            (has_several, Evidence::SeveralBuilders),
            (
                report.touches_backend() && (is_anchored || (is_dependable && against.is_empty())),
                Evidence::TouchedBackend,
            ),
            (is_news && report.class == Class::BuildError, Evidence::NewError),
            (is_new_test && !is_anchored, Evidence::NewTestFailure),
            (is_new && is_culprit && !is_anchored && is_dependable, Evidence::BrokeOthers),
        ]));
        let is_circumstantial =
            !evidence.is_empty() && evidence.iter().all(|reason| reason.side() != Side::Direct);
        if is_circumstantial && !is_culprit {
            let is_rival = |visit: &Visit| {
                !visit.surely_follows(lead)
                    && visit.suspicion(reports, &self.late) >= lead.suspicion(reports, &self.late)
            };
            evidence.extend(holding([
                (episode.visits[1..].iter().any(is_rival), Evidence::SharedWithNeighbour),
                (lead.prompt_builders(reports, &self.late) == 0, Evidence::BlamesBystanders),
            ]));
        }
        evidence.extend(against);
        evidence
    }

    /// What the builder's habits say of a failure that nothing else explains.
    fn habit(&self, report: &Report<'a>, episode: &Episode) -> Vec<Evidence> {
        let is_flake = self.record.is_flaky_place(report)
            && self.record.has_other_flakes(report)
            && (!report.is_near() || self.record.only_flakes(report))
            && !is_spreading(episode, self.reports, &self.late);
        let is_race =
            report.class == Class::Race && self.races.holds(report.builder(), report.failure.time);
        holding([(is_flake, Evidence::FlakyFolder), (is_race, Evidence::HabitualRace)])
    }

    fn of_follower(
        &self,
        report: &Report<'a>,
        is_later: bool,
        is_in_breakage: bool,
    ) -> Vec<Evidence> {
        let recurrence = if is_in_breakage { Vec::new() } else { self.recurrence(report) };
        let is_new = recurrence.is_empty() && report.family.is_some();
        let mut evidence = report.direct.clone();
        evidence.extend(recurrence);
        evidence.extend(holding([
            (is_new && is_later, Evidence::AlreadyBroken),
            (is_new && !is_later && !report.is_out_of_reach, Evidence::SharedWithNeighbour),
            (report.passed_next_build() && !is_in_breakage, Evidence::PassedNextBuild),
            (report.is_out_of_reach, Evidence::OutOfReach),
        ]));
        evidence
    }
}
