//! Strings the groups of one failure into episodes, and finds the builders that are late to them.

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::decisions::Decision;
use super::groups::{self, Group, Late};
use super::likeness::{LONGEST_BREAKAGE, Likeness};
use super::record::Record;
use super::symptom::Nature;
use crate::model::Time;
use crate::resolve::repository::{Commit, Main};

/// A longer pause ends an episode. This is long enough to span a weekend.
const PAUSE: TimeDelta = TimeDelta::hours(72);
/// A builder is late if it failed only after the culprit in at least two breakages, and in at least
/// one in this many.
const LATE_ONE_IN: usize = 5;
/// A builder is punctual if it met this many more breakages with their culprits than ten times those
/// that it was late to.
const PUNCTUAL_AFTER: usize = 3;

/// Which builders meet a breakage with its culprit. Of some it is unknown.
#[derive(Default)]
pub struct Punctuality<'a> {
    pub late: Late<'a>,
    pub punctual: HashSet<&'a str>,
}

/// The groups that met one failure with no long pause between. The culprit is sought in the first.
pub struct Episode<'r, 'a> {
    pub groups: Vec<Group<'r, 'a>>,
    /// The first decision on any of them that names a culprit.
    pub decision: Option<Decision<'a>>,
    last_seen: Option<Time>,
}

/// `likenesses` has a list for each case.
pub fn find<'r, 'a>(
    record: &'r Record<'a>,
    likenesses: &[Vec<Likeness<'a>>],
) -> (Vec<Episode<'r, 'a>>, Punctuality<'a>) {
    let trusting_all = string(groups::find(record, likenesses, &Late::default()), record.main);
    let builders = punctuality(&trusting_all, record.main);
    // Only a case with several suspects can be narrowed by another builder's pass.
    if builders.late.is_empty() || record.cases.iter().all(|case| case.suspects.len() < 2) {
        return (trusting_all, builders);
    }
    drop(trusting_all);
    (string(groups::find(record, likenesses, &builders.late), record.main), builders)
}

fn string<'r, 'a>(groups: Vec<Group<'r, 'a>>, main: &Main) -> Vec<Episode<'r, 'a>> {
    let mut episodes: Vec<Episode<'r, 'a>> = Vec::new();
    let mut latest: HashMap<Likeness<'a>, usize> = HashMap::default();
    for group in groups {
        // A bisected failure began with its suspect, even if another change has the same.
        let stands_alone = group.first().is_bisected();
        let open = group.likenesses.iter().find_map(|likeness| {
            let index = *latest.get(likeness).filter(|_| !stands_alone)?;
            episodes[index].takes(&group, likeness, main).then_some(index)
        });
        if group.first().is_news() && !stands_alone {
            let specific = group.likenesses.iter().filter(|likeness| likeness.is_specific());
            latest.extend(specific.map(|likeness| (*likeness, open.unwrap_or(episodes.len()))));
        }
        match open {
            Some(index) => episodes[index].add(group),
            None => episodes.push(Episode {
                last_seen: last_seen(&group),
                decision: group.named(),
                groups: vec![group],
            }),
        }
    }
    episodes
}

fn last_seen(group: &Group<'_, '_>) -> Option<Time> {
    group.cases.iter().map(|case| case.build.time).fold(group.time, Option::max)
}

/// A late builder often meets a breakage only with later commits, having passed on its culprit.
fn punctuality<'a>(episodes: &[Episode<'_, 'a>], main: &Main) -> Punctuality<'a> {
    let mut counts: HashMap<&str, (usize, usize)> = HashMap::default();
    // Builders can agree on a flaky test or an outside cause too, and then any of them looks late.
    let is_sure = |episode: &&Episode<'_, '_>| {
        let first = episode.first();
        episode.is_build_error()
            || first.is_direct
            || first.response.is_some()
            || first.named().is_some()
    };
    for episode in episodes.iter().filter(is_sure) {
        let first = episode.first();
        let mut was_late: HashMap<&str, bool> = HashMap::default();
        for case in episode.groups.iter().flat_map(|group| &group.cases) {
            if let Some(last) = case.suspects.last() {
                let is_kin = Some(main.reverts.family(last)) == first.family;
                *was_late.entry(case.builder()).or_default() |=
                    !is_kin && !case.suspects.overlaps(first.suspects);
            }
        }
        for (builder, is_late) in was_late {
            let (late, all) = counts.entry(builder).or_default();
            (*late, *all) = (*late + usize::from(is_late), *all + 1);
        }
    }
    let mut builders = Punctuality::default();
    for (builder, (late, all)) in counts {
        if late > 1 && late * LATE_ONE_IN >= all {
            builders.late.insert(builder);
        } else if all >= PUNCTUAL_AFTER + 10 * late {
            builders.punctual.insert(builder);
        }
    }
    builders
}

impl<'r, 'a> Episode<'r, 'a> {
    pub fn first(&self) -> &Group<'r, 'a> {
        &self.groups[0]
    }

    fn is_build_error(&self) -> bool {
        self.first().first().symptom.nature == Nature::BuildError
    }

    /// Whether these cases alone show that the source was broken.
    pub fn is_breakage(&self) -> bool {
        self.is_build_error() || self.first().stands_out()
    }

    /// Whether a later group that shares `likeness` continues this episode.
    fn takes(&self, group: &Group<'_, '_>, likeness: &Likeness<'_>, main: &Main) -> bool {
        let first = self.first();
        let (is_exact, is_build_error) =
            (matches!(likeness, Likeness::Signature(_)), self.is_build_error());
        let since =
            |earlier: Option<Time>| group.time.zip(earlier).map(|(time, earlier)| time - earlier);
        let stretch = |group: &Group<'_, '_>| group.first().build.stretch.map(|own| own.first);
        let is_in_its_stretch = stretch(group).is_some() && stretch(group) == stretch(first);
        if is_exact && is_in_its_stretch {
            return true;
        }
        // The builder passed in between, so the failure had ended.
        let passed_at = first.first().build.passed_at();
        if passed_at.is_some()
            && passed_at < group.time
            && group.first().builder() == first.first().builder()
        {
            return false;
        }
        if since(self.last_seen) > Some(PAUSE) || since(first.time) > Some(LONGEST_BREAKAGE) {
            return false;
        }
        let known = self.decision.and_then(|decision| decision.culprit);
        if let Some(culprit) = group.named().and_then(|decision| decision.culprit) {
            let is_its_own =
                known.map_or(first.suspects.has(culprit), |known| known.id == culprit.id);
            let may_be_its = known.is_none()
                && first.response.is_none()
                && self.is_breakage()
                && culprit.landed <= first.time;
            return is_its_own || may_be_its;
        }
        if !group.surely_follows(first) {
            return is_exact || is_build_error;
        }
        let is_after = |end: Option<Time>| since(end) >= Some(TimeDelta::zero());
        let revert =
            known.or(first.suspects.only()).and_then(|commit| main.reverts.of(commit).first_revert);
        let is_reverted = is_after(revert.and_then(|id| main.commits[id].landed));
        // A reland's link to its original can be missed, so any reland may bring a build error back.
        // It can't while the first breakage still awaits its repair.
        let awaits_repair = first.response.is_some_and(|own| own.time > group.time);
        let may_be_any = is_build_error && group.suspects.len() == 1 && !awaits_repair;
        let brings_it_back = |commit: &Commit| {
            !main.reverts.of(commit).relands.is_empty()
                && (may_be_any || Some(main.reverts.family(commit)) == first.family)
        };
        // A later commit can really break a test that had just flaked, or had just been repaired.
        let may_be_over =
            is_after(first.response.and_then(|response| response.time)) || !self.is_breakage();
        let breaks_it_anew = group.stands_out() && (may_be_over || !(is_exact || is_build_error));
        (is_exact || self.is_breakage())
            && !is_reverted
            && !group.suspects.iter().any(brings_it_back)
            && !breaks_it_anew
    }

    fn add(&mut self, group: Group<'r, 'a>) {
        self.last_seen = self.last_seen.max(last_seen(&group));
        self.decision = self.decision.or(group.named());
        let comes_first =
            !group.surely_follows(self.first()) && group.suspicion() > self.first().suspicion();
        self.groups.push(group);
        if comes_first {
            let last = self.groups.len() - 1;
            self.groups.swap(0, last);
        }
    }
}
