//! Works out the signs of each case, from its episode and from all the others.

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::case::Case;
use super::episodes::Episode;
use super::groups::{Group, Late};
use super::next_build::NextBuild;
use super::outages::Outages;
use super::record::Record;
use super::recurrence::Sightings;
use super::signs::Signs;
use super::suspects::Suspects;
use super::symptom::Nature;
use crate::llvm::BOT_BEGAN;
use crate::model::{Evidence, Time};
use crate::resolve::repository::{Change, Commit, CommitId};

/// A failure counts as new only if the data spans this long.
const ENOUGH_TIME: TimeDelta = TimeDelta::days(14);
/// It must also fall on this many days, which are two working weeks.
const ENOUGH_DAYS: usize = 10;
/// Within this time, most builders have built a commit.
pub const FRESH: TimeDelta = TimeDelta::hours(3);
/// This many independent builders have to agree before a failure is taken as real.
const BUILDERS_NEEDED: usize = 2;
/// More have to agree if other commits met the failure too, or if a compiler was killed.
const BUILDERS_NEEDED_IF_FAMILIAR: usize = 3;

pub struct Examined<'a> {
    /// For each case. One that only repeats an earlier failure has none.
    pub signs: Vec<Option<Signs>>,
    /// For each episode, the commit that changed what fails just before it, and was then repaired.
    pub earlier_culprits: Vec<Option<&'a Commit>>,
}

struct Examiner<'r, 'a> {
    record: &'r Record<'a>,
    late: &'r Late<'a>,
    outages: &'r Outages<'a>,
    sightings: Sightings<'a>,
    /// For each signature, the commits that began an episode of it.
    beginners: HashMap<&'a str, HashSet<Option<Change>>>,
    has_enough_data: bool,
}

pub fn examine<'a>(
    episodes: &[Episode<'_, 'a>],
    record: &Record<'a>,
    late: &Late<'a>,
    outages: &Outages<'a>,
) -> Examined<'a> {
    let mut beginners: HashMap<&str, HashSet<Option<Change>>> = HashMap::default();
    for first in episodes.iter().map(Episode::first) {
        for signature in first
            .cases
            .iter()
            .filter(|case| case.is_news())
            .filter_map(|case| case.symptom.signature())
        {
            beginners.entry(signature).or_default().insert(first.family);
        }
    }
    let examiner = Examiner {
        record,
        late,
        outages,
        sightings: Sightings::of(episodes, |case| outages.scopes[case.position].is_some()),
        beginners,
        has_enough_data: has_enough_data(record),
    };
    let of_episode = |episode: &Episode<'_, 'a>| {
        let earlier = examiner.earlier_culprit(episode.first());
        (earlier, examiner.signs_in(episode, earlier))
    };
    let (earlier_culprits, found): (Vec<_>, Vec<_>) = episodes.par_iter().map(of_episode).unzip();
    let mut signs = vec![None; record.cases.len()];
    for (position, own) in found.into_iter().flatten() {
        signs[position] = Some(own);
    }
    // A bisection has tested the suspect itself, so no other build can add to it or excuse it.
    for case in record.cases.iter().filter(|case| case.is_bisected()) {
        let (nature, fault) = (case.symptom.nature, case.any_fault());
        signs[case.position] = Some(Signs { nature, fault, is_bisected: true, ..Signs::default() });
    }
    for (case, outage) in record.cases.iter().zip(&outages.scopes).filter(|(_, own)| own.is_some())
    {
        let next_build = signs[case.position].and_then(|own| own.next_build);
        let (nature, fault) = (case.symptom.nature, case.symptom.fault());
        signs[case.position] =
            Some(Signs { nature, fault, outage: *outage, next_build, ..Signs::default() });
    }
    note_other_failures(episodes, &mut signs);
    Examined { signs, earlier_culprits }
}

impl<'a> Examiner<'_, 'a> {
    /// A builder can skip the culprit and fail with the next commit, unless history shows its pass.
    fn earlier_culprit(&self, first: &Group<'_, 'a>) -> Option<&'a Commit> {
        let has_passed =
            first.cases.iter().any(|case| case.since_pass.is_some() && !self.is_late(case));
        if has_passed || first.response.is_some() || first.is_direct || first.decision.is_some() {
            return None;
        }
        self.record.earlier_culprit(first.first(), first.time?)
    }

    /// With the position of each case.
    fn signs_in(
        &self,
        episode: &Episode<'_, 'a>,
        earlier_culprit: Option<&Commit>,
    ) -> Vec<(usize, Signs)> {
        let first = episode.first();
        let is_rival = |group: &Group<'_, '_>| {
            !group.surely_follows(first) && group.suspicion() >= first.suspicion()
        };
        let first_has_rival = episode.groups[1..].iter().any(is_rival);
        let mut all = Vec::new();
        let mut earlier_tests = HashSet::default();
        for (index, group) in episode.groups.iter().enumerate() {
            let comes_after = index == 0
                || group.surely_follows(first)
                || (first.stands_out() && !is_rival(group));
            let (of_first, of_later) =
                (self.group_signs(group, true), self.group_signs(group, false));
            let mut red_stretches = HashSet::default();
            for case in group.cases.iter().filter(|case| case.is_news()) {
                let is_first = case.suspects.overlaps(first.suspects);
                let suspects = case.suspects.narrowed_to(if is_first {
                    first.suspects
                } else {
                    group.suspects
                });
                let is_later = !suspects.is_empty() && !is_first;
                let follows =
                    is_later && comes_after && !self.fails_a_new_test(case, group, &earlier_tests);
                let is_due_to_earlier = earlier_culprit
                    .is_some_and(|commit| !suspects.is_empty() && !case.suspects.has(commit));
                let has_lasted = case.since_pass.is_some()
                    && !red_stretches.insert((case.builder(), &case.build.report.passed_revision));
                let of_group = if is_first { of_first } else { of_later };
                let repaired_at =
                    of_group.repair.and(group.response).and_then(|response| response.time);
                let in_episode = Signs {
                    was_reported_elsewhere: of_group.was_reported_elsewhere && case.told.is_none(),
                    next_build: self.next_build(case, suspects, has_lasted),
                    was_already_broken: follows,
                    has_rival: if is_first {
                        first_has_rival || suspects.len() < first.suspects.len()
                    } else {
                        is_later && !follows
                    },
                    has_repaired_culprit: is_due_to_earlier
                        || (follows && first.response.is_some()),
                    passed_before_repair: !self.is_late(case)
                        && case.red_again_at.is_some_and(|time| Some(time) < repaired_at),
                    ..of_group
                };
                all.push((case.position, self.add_own_signs(case, suspects, group, in_episode)));
            }
            let symptoms = group.cases.iter().flat_map(|case| &case.symptoms);
            earlier_tests.extend(symptoms.filter_map(|own| own.cause.test.as_deref()));
        }
        all
    }

    /// A commit can break one test while another is already broken. Build errors don't count, since
    /// which of them a parallel build meets before it stops is chance.
    fn fails_a_new_test(
        &self,
        case: &Case<'a>,
        group: &Group<'_, 'a>,
        earlier_tests: &HashSet<&str>,
    ) -> bool {
        let seen = self.sightings.on(case, group);
        let mut tests = seen.other_news().filter_map(|own| own.cause.test.as_deref());
        tests.any(|test| !earlier_tests.contains(test))
    }

    /// What a group's cases have in common. Agreement and repairs bear only on the first suspects.
    fn group_signs(&self, group: &Group<'_, 'a>, is_first: bool) -> Signs {
        let has_only_late_builders = group.cases.iter().all(|case| self.is_late(case));
        // A fix that only links a late builder's build shows which failure it fixed, but not which
        // commit caused it.
        let response =
            group.response.filter(|own| is_first && (own.names_commit || !has_only_late_builders));
        Signs {
            is_first,
            builders: group.builders,
            has_independent_builders: is_first
                && group.independent.len() >= self.builders_needed(group),
            has_only_late_builders,
            has_lone_suspect: group.has_lone_suspect,
            was_reported_elsewhere: group.was_told(),
            repair: response.map(|own| own.by),
            is_named_by_repair: response.is_some_and(|own| own.names_failure),
            ended_with_repair: response.is_some_and(|own| own.made_it_pass),
            is_repaired_soon: response.is_some_and(|own| own.is_soon),
            ..Signs::default()
        }
    }

    fn next_build(
        &self,
        case: &Case<'a>,
        suspects: Suspects<'a>,
        has_lasted: bool,
    ) -> Option<NextBuild> {
        if case.told.is_none() && case.since_pass.is_none() {
            return None;
        }
        let Record { main, repairs, recoveries, .. } = self.record;
        let next = recoveries[case.position].next_build(
            case,
            suspects,
            has_lasted,
            &main.commits,
            repairs,
        )?;
        Some(if self.is_late(case) { NextBuild::Unclear } else { next })
    }

    /// Adds what the case's own log shows.
    fn add_own_signs(
        &self,
        case: &Case<'a>,
        suspects: Suspects<'a>,
        group: &Group<'_, 'a>,
        in_episode: Signs,
    ) -> Signs {
        let symptom = case.symptom;
        let is_near = suspects.iter().any(|commit| case.is_near(commit));
        let seen = self.sightings.on(case, group);
        let test_recurs = seen.test_recurs();
        let signature_recurs = seen.signature_recurs();
        let happens_often = seen.happens_often();
        // A flaky test can also break for real, which then shows in new words.
        let fails_in_new_way =
            test_recurs && !seen.was_seen_elsewhere() && (is_near || symptom.assertion().is_some());
        let is_flake = signature_recurs || (test_recurs && !fails_in_new_way);
        // A failure that recurs excuses the build only if all its other errors recur too.
        let is_excusable = !((is_flake || happens_often) && seen.has_other_news());
        let beginners = symptom.signature().and_then(|signature| self.beginners.get(signature));
        Signs {
            nature: symptom.nature,
            fault: symptom.fault(),
            changed_file: suspects.iter().any(|commit| case.has_its_source_changed_by(commit)),
            changed_test: suspects.iter().any(|commit| case.has_its_test_changed_by(commit)),
            changed_note_file: suspects
                .iter()
                .any(|commit| case.has_a_noted_file_changed_by(commit)),
            changed_name: suspects.iter().any(|commit| case.names_what_is_changed_by(commit)),
            comes_and_goes: self.outages.flaking.contains(&case.position),
            is_unrepaired: self.outages.unrepaired.contains(&case.position),
            is_fresh: in_episode.next_build.is_none()
                && self.record.age(case).is_some_and(|age| age < FRESH),
            touches_backend: suspects
                .only()
                .is_some_and(|commit| case.has_its_backend_touched_by(commit)),
            is_near,
            is_out_of_reach: case.is_out_of_reach_of_all(suspects),
            has_passed_since: case.red_again_at.is_some()
                || self.record.recoveries[case.position].pass.is_some(),
            turned_red: case.build.turned_red(),
            follows_pass: case.since_pass.is_some(),
            is_new: self.has_enough_data
                && case.build.time.is_some()
                && beginners.is_some_and(|all| all.len() == 1),
            was_already_broken: in_episode.was_already_broken && !is_flake,
            has_repaired_culprit: in_episode.has_repaired_culprit && !is_flake,
            signature_recurs: signature_recurs && is_excusable,
            test_recurs: test_recurs && !fails_in_new_way && is_excusable,
            in_flaky_place: seen.is_in_flaky_place() && !fails_in_new_way && is_excusable,
            happens_often: happens_often && is_excusable,
            ..in_episode
        }
    }

    fn is_late(&self, case: &Case<'_>) -> bool {
        self.late.contains(case.builder())
    }

    /// How many independent builders have to agree. No number is enough for most machine faults,
    /// since an outage of the repository's host fails every builder's checkout.
    fn builders_needed(&self, group: &Group<'_, 'a>) -> usize {
        let seen = self.sightings.on(group.first(), group);
        match group.first().symptom.fault() {
            Some(Evidence::CompilerKilled) => BUILDERS_NEEDED_IF_FAMILIAR,
            Some(_) if !group.is_direct => usize::MAX,
            _ if seen.was_seen_elsewhere() || seen.happens_often() => BUILDERS_NEEDED_IF_FAMILIAR,
            _ => BUILDERS_NEEDED,
        }
    }
}

/// Fills `has_other_failures`, which depends on the signs of the suspect's other failures.
fn note_other_failures(episodes: &[Episode<'_, '_>], signs: &mut [Option<Signs>]) {
    let with_one_suspect = || {
        let firsts = episodes.iter().map(Episode::first).enumerate();
        firsts.filter_map(|(index, first)| Some((index, first, first.suspects.only()?.id)))
    };
    let mut unexplained: HashMap<CommitId, Vec<usize>> = HashMap::default();
    for (index, first, suspect) in with_one_suspect() {
        let mut own = first.cases.iter().filter_map(|case| signs[case.position]);
        // A vague failure is not counted, since it may be a symptom of one of the others.
        if first.is_direct || own.any(|signs| signs.is_suspect() && signs.nature != Nature::Vague) {
            unexplained.entry(suspect).or_default().push(index);
        }
    }
    for (index, first, suspect) in with_one_suspect() {
        let has_others = unexplained.get(&suspect).is_some_and(|all| *all != [index]);
        for case in &first.cases {
            if let Some(signs) = &mut signs[case.position] {
                signs.has_other_failures = has_others;
            }
        }
    }
}

/// Whether the cases and the mailed merges cover two weeks. Other mail is ignored, since it can be
/// months older.
fn has_enough_data(record: &Record<'_>) -> bool {
    let failures = record
        .cases
        .iter()
        .filter(|case| !case.suspects.is_empty())
        .filter_map(|case| case.build.time);
    let mailed = record.main.commits.prs().filter(|(pr, _)| !pr.only_in_history);
    let times = failures
        .chain(mailed.filter_map(|(_, commit)| commit.time).filter(|time| *time >= BOT_BEGAN));
    let days: HashSet<_> = times.clone().map(|time: Time| time.date_naive()).collect();
    let span = times.clone().max().zip(times.min()).map(|(last, first)| last - first);
    days.len() >= ENOUGH_DAYS && span >= Some(ENOUGH_TIME)
}
