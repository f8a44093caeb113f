//! Gathers the cases that have the same failure and share a suspect, and narrows the suspects down.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::case::Case;
use super::decisions::Decision;
use super::likeness::Likeness;
use super::record::{Record, Response};
use super::suspects::Suspects;
use crate::llvm::{builder_family, site_of};
use crate::model::time::dated_first;
use crate::model::{Time, Verdict};
use crate::resolve::repository::{Change, Commit, CommitId};

/// A PR with no commit mail is assumed to have merged at most this long before its first report.
const LONGEST_DELAY: TimeDelta = TimeDelta::hours(12);
/// Of the groups among its suspects, a case is compared with this many at each end. That keeps the
/// work linear.
const COMPARED: usize = 16;

/// The builders that skip some commits. Their passes prove nothing.
pub type Late<'a> = HashSet<&'a str>;

/// A case with no suspects is a group of its own.
pub struct Group<'r, 'a> {
    /// In time order.
    pub cases: Vec<&'r Case<'a>>,
    /// The suspects that the evidence leaves.
    pub suspects: Suspects<'a>,
    /// Whether one is left because no other could have done it.
    pub has_lone_suspect: bool,
    /// That of the last suspect.
    pub family: Option<Change>,
    /// When the last suspect landed, or else the first case came.
    pub time: Option<Time>,
    /// How many builders it turned red.
    pub builders: usize,
    /// For each independent one of them, the time of its first case.
    pub independent: Vec<Option<Time>>,
    /// A suspect changed the file or test that fails.
    pub is_direct: bool,
    pub is_out_of_reach: bool,
    /// The repair of the one suspect that is left.
    pub response: Option<Response>,
    pub decision: Option<Decision<'a>>,
    pub likenesses: Vec<Likeness<'a>>,
}

/// A group that can still gain cases.
struct Gathering<'r, 'a> {
    cases: Vec<&'r Case<'a>>,
    shared: Suspects<'a>,
    has_only_late_builders: bool,
}

/// In the order of their last suspects. `likenesses` has a list for each case.
pub fn find<'r, 'a>(
    record: &'r Record<'a>,
    likenesses: &[Vec<Likeness<'a>>],
    late: &Late<'_>,
) -> Vec<Group<'r, 'a>> {
    let mut cases = Vec::from_iter(&record.cases);
    cases.sort_by_key(|case| case.suspects.last().map(|commit| commit.id));
    let mut all: Vec<Gathering<'r, 'a>> = Vec::new();
    // The groups of each failure, by their last suspects.
    let mut by_likeness: HashMap<Likeness<'a>, BTreeSet<(CommitId, usize)>> = HashMap::default();
    for case in cases {
        let (own, is_late) = (&likenesses[case.position], late.contains(case.builder()));
        let joinable = |likeness: &Likeness<'a>| {
            let within = by_likeness.get(likeness)?.range((case.suspects.first()?.id, 0)..);
            let near_ends = within.clone().take(COMPARED).chain(within.rev().take(COMPARED));
            let fitting = near_ends.copied().filter(|(_, index)| all[*index].fits(case, likeness));
            // A late builder's failure only repeats an earlier one, and any other's may be a new one.
            let timely = fitting.clone().filter(|(_, index)| !all[*index].has_only_late_builders);
            timely.max().or(fitting.min()).map(|(_, index)| index)
        };
        let index = own.iter().find_map(joinable).unwrap_or(all.len());
        match all.get_mut(index) {
            Some(group) => group.add(case, is_late),
            None => all.push(Gathering {
                cases: vec![case],
                shared: case.suspects,
                has_only_late_builders: is_late,
            }),
        }
        if let Some(last) = all[index].shared.last() {
            for likeness in own {
                by_likeness.entry(*likeness).or_default().insert((last.id, index));
            }
        }
    }
    let mut groups: Vec<Group<'r, 'a>> =
        all.into_par_iter().map(|own| Group::of(own, record, likenesses)).collect();
    groups.sort_by_key(|group| {
        let place =
            group.suspects.last().filter(|commit| commit.stretch.is_some()).map(|commit| commit.id);
        (dated_first(group.time), place, group.first().position)
    });
    groups
}

impl<'r, 'a> Gathering<'r, 'a> {
    fn fits(&self, case: &Case<'a>, likeness: &Likeness<'_>) -> bool {
        // Builders that time out on commits which merely overlap mostly do so by chance.
        if likeness.is_specific() {
            self.shared.overlaps(case.suspects)
        } else {
            self.shared.is(case.suspects)
        }
    }

    /// A late builder's failure shows that the source was broken by then, but not since when.
    fn add(&mut self, case: &'r Case<'a>, is_late: bool) {
        self.shared = match (self.has_only_late_builders, is_late, self.shared.last()) {
            (true, false, Some(last)) => case.suspects.up_to(last),
            (false, true, _) => self.shared,
            _ => self.shared.shared_with(case.suspects),
        };
        self.has_only_late_builders &= is_late;
        self.cases.push(case);
    }
}

impl<'r, 'a> Group<'r, 'a> {
    fn of(
        gathered: Gathering<'r, 'a>,
        record: &Record<'a>,
        likenesses: &[Vec<Likeness<'a>>],
    ) -> Self {
        let Gathering { mut cases, shared, .. } = gathered;
        cases.sort_unstable_by_key(|case| case.position);
        let decisions = cases.iter().filter_map(|case| record.decisions[case.position]);
        let decision = decisions.max_by_key(Decision::is_correction);
        let within_reach = shared.iter().filter(|commit| !cases[0].is_out_of_reach_of(commit));
        let lone = shared.only().or_else(|| only(within_reach));
        let decided =
            decision.and_then(|decision| decision.culprit).filter(|culprit| shared.has(culprit));
        let suspect = decided.or(lone).or_else(|| single_out(&cases, shared, record));
        let suspects = suspect.map_or(shared, |commit| shared.just(commit));
        let is_cleared =
            decision.is_some_and(|decision| decision.on(suspects).verdict != Verdict::Related);
        let responses = cases.iter().filter_map(|case| record.response(suspect?, case));
        let mut group = Group {
            suspects,
            has_lone_suspect: lone.is_some(),
            family: suspects.last().map(|commit| record.main.reverts.family(commit)),
            time: suspects.last().and_then(|commit| commit.landed).or(cases[0].build.time),
            builders: 0,
            independent: Vec::new(),
            is_direct: suspects
                .iter()
                .any(|commit| cases.iter().any(|case| case.is_changed_by(commit))),
            is_out_of_reach: cases[0].is_out_of_reach_of_all(suspects),
            response: responses
                .max_by_key(|response| response.names_failure)
                .filter(|_| !is_cleared),
            decision,
            likenesses: cases.iter().flat_map(|case| &likenesses[case.position]).copied().collect(),
            cases,
        };
        group.count_builders(|_| true);
        group
    }

    /// Counts the builders that agree, by the cases that pass a test.
    pub fn count_builders(&mut self, counts: impl Fn(&Case<'_>) -> bool) {
        // A builder that was red already shows that the failure exists, but not that it began here.
        let agreeing =
            || self.cases.iter().copied().filter(|case| case.build.turned_red() && counts(case));
        self.builders = agreeing().map(Case::builder).collect::<HashSet<_>>().len();
        self.independent = independent(agreeing());
    }

    pub fn first(&self) -> &'r Case<'a> {
        self.cases[0]
    }

    /// Whether one suspect is left, and a bot told its PR of this failure.
    pub fn was_told(&self) -> bool {
        self.cases.iter().any(|case| case.told.is_some() && case.suspects.is(self.suspects))
    }

    /// Whether the failure is tied to these suspects by independent builders, a repair, a changed
    /// file or a person.
    pub fn stands_out(&self) -> bool {
        let by_itself = self.independent.len() > 1 || self.response.is_some() || self.is_direct;
        self.decision.map_or(by_itself, |decision| decision.finds_breakage())
    }

    /// Its decision, if that names a culprit.
    pub fn named(&self) -> Option<Decision<'a>> {
        self.decision.filter(|decision| decision.culprit.is_some())
    }

    /// Whether the failure was there before any of these suspects.
    pub fn surely_follows(&self, other: &Group<'_, '_>) -> bool {
        let own = self.suspects.first();
        own.zip(other.suspects.last())
            .and_then(|(own, others)| own.is_after(others))
            .unwrap_or_else(|| {
                let earliest = own
                    .and_then(|commit| commit.landed)
                    .or(self.time.map(|time| time - LONGEST_DELAY));
                earliest.zip(other.time).is_some_and(|(own, other)| own > other)
            })
    }

    /// How strongly the group alone points at its suspects.
    pub fn suspicion(&self) -> impl Ord + use<> {
        let is_possible = !self.suspects.is_empty() && !self.is_out_of_reach;
        (self.response.is_some(), self.is_direct, is_possible, self.independent.len())
    }
}

fn only<'a>(mut commits: impl Iterator<Item = &'a Commit>) -> Option<&'a Commit> {
    commits.next().filter(|_| commits.next().is_none())
}

/// The one suspect that changed what fails or what its error points to, or was repaired as a builder went green. If any suspect
/// has one of these signs, the culprit has to have it too.
fn single_out<'a>(
    cases: &[&Case<'a>],
    shared: Suspects<'a>,
    record: &Record<'a>,
) -> Option<&'a Commit> {
    let changes_it = |commit: &Commit| {
        cases.iter().any(|case| case.is_changed_by(commit) || case.leads_to(commit))
    };
    let is_repaired = |commit: &Commit| {
        let responses = cases.iter().filter_map(|case| record.response(commit, case));
        responses.filter(|own| own.names_commit).any(|own| own.names_failure || own.made_it_pass)
    };
    let signs: [&dyn Fn(&Commit) -> bool; 2] = [&changes_it, &is_repaired];
    let shown = Vec::from_iter(signs.into_iter().filter(|sign| shared.iter().any(sign)));
    let has_all = |commit: &&Commit| !shown.is_empty() && shown.iter().all(|sign| sign(commit));
    only(shared.iter().filter(has_all))
}

/// The time at which each independent builder first failed. Builders are not independent if their
/// names start alike, or if they run at one site on one platform.
fn independent<'r, 'a: 'r>(cases: impl Iterator<Item = &'r Case<'a>>) -> Vec<Option<Time>> {
    let (mut families, mut sites, mut times) = (HashSet::default(), HashSet::default(), Vec::new());
    for Case { build, .. } in cases {
        let (builder, platform) = (&build.report.builder, &build.platform);
        families.insert(builder_family(builder));
        sites.insert((
            site_of(build.report.worker.as_ref().unwrap_or(builder)),
            &platform.arch,
            &platform.os,
        ));
        times.resize(families.len().min(sites.len()), build.time);
    }
    times
}
