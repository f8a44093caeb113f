//! Cuts each signature's reports into episodes: runs of PRs, in merge order, with no long pause.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::TimeDelta;

use super::report::{Class, Merge, Report};
use crate::llvm::reach::is_selective;
use crate::model::Time;
use crate::model::time::dated_first;

/// A longer pause ends an episode. It outlasts a weekend.
pub const PAUSE: TimeDelta = TimeDelta::hours(72);
/// Nobody leaves main broken for longer, so what goes on is flaky.
pub const LONGEST_BREAKAGE: TimeDelta = TimeDelta::days(10);

/// One PR's reports of one signature, or one direct mail.
#[derive(Clone)]
pub struct Visit {
    pub reports: Vec<usize>,
    pub merge: Option<Merge>,
    last_report: Option<Time>,
}

pub struct Episode {
    /// In merge order, but that the likeliest culprit of those that may have merged first leads.
    pub visits: Vec<Visit>,
    pub class: Class,
}

/// The builders that report a breakage on PRs that merged after its culprit. Any other builder was
/// green on the commit before the one that it reports.
#[derive(Default)]
pub struct LateBuilders<'a>(HashSet<&'a str>);

impl<'a> LateBuilders<'a> {
    /// A builder is late if it was in a fifth of the plain breakages that it reported.
    pub fn learn(reports: &[Report<'a>]) -> Self {
        let mut counts: HashMap<&str, (usize, usize)> = HashMap::new();
        for episode in find(reports, &LateBuilders::default(), false) {
            let lead = episode.lead();
            let is_plain = episode.class == Class::BuildError
                || lead.is_direct(reports)
                || lead.builders(reports).len() > 1;
            if !is_plain || !episode.is_short() {
                continue;
            }
            let mut was_late: HashMap<&str, bool> = HashMap::new();
            for visit in episode.visits.iter().filter(|visit| visit.first(reports).family.is_some())
            {
                let is_late = visit.first(reports).family != lead.first(reports).family;
                for builder in visit.builders(reports) {
                    *was_late.entry(builder).or_default() |= is_late;
                }
            }
            for (builder, is_late) in was_late {
                let (late, all) = counts.entry(builder).or_default();
                (*late, *all) = (*late + usize::from(is_late), *all + 1);
            }
        }
        LateBuilders(
            counts
                .into_iter()
                .filter(|(_, (late, all))| late * 5 >= *all)
                .map(|(builder, _)| builder)
                .collect(),
        )
    }

    pub fn contains(&self, builder: &str) -> bool {
        self.0.contains(builder) || is_selective(builder)
    }
}

impl Visit {
    pub fn first<'r, 'a>(&self, reports: &'r [Report<'a>]) -> &'r Report<'a> {
        &reports[self.reports[0]]
    }

    pub fn is_direct(&self, reports: &[Report<'_>]) -> bool {
        !self.first(reports).direct.is_empty()
    }

    pub fn builders<'a>(&self, reports: &[Report<'a>]) -> HashSet<&'a str> {
        self.reports.iter().map(|index| reports[*index].builder()).collect()
    }

    /// How many of its builders are not late.
    pub fn prompt_builders(&self, reports: &[Report<'_>], late: &LateBuilders<'_>) -> usize {
        self.builders(reports).into_iter().filter(|builder| !late.contains(builder)).count()
    }

    pub fn surely_follows(&self, other: &Visit) -> bool {
        self.merge.zip(other.merge).is_some_and(|(own, other)| own.earliest > other.latest)
    }

    /// How strongly the visit alone points at its PR.
    pub fn suspicion(
        &self,
        reports: &[Report<'_>],
        late: &LateBuilders<'_>,
    ) -> (bool, bool, usize) {
        let first = self.first(reports);
        (
            self.is_direct(reports),
            first.family.is_some() && !first.is_out_of_reach,
            self.prompt_builders(reports, late),
        )
    }
}

impl Episode {
    pub fn lead(&self) -> &Visit {
        &self.visits[0]
    }

    pub fn reports(&self) -> impl Iterator<Item = usize> + '_ {
        self.visits.iter().flat_map(|visit| visit.reports.iter().copied())
    }

    pub fn last_report(&self) -> Option<Time> {
        self.visits.iter().filter_map(|visit| visit.last_report).max()
    }

    pub fn span(&self) -> TimeDelta {
        let first = self.lead().merge.map(|merge| merge.latest);
        first.zip(self.last_report()).map_or(TimeDelta::zero(), |(first, last)| last - first)
    }

    pub fn is_short(&self) -> bool {
        self.span() <= LONGEST_BREAKAGE
    }
}

/// The episodes, in the order of their leads' merges. With `splits`, a PR that shows signs of a new
/// breakage starts an episode of its own.
pub fn find(reports: &[Report<'_>], late: &LateBuilders<'_>, splits: bool) -> Vec<Episode> {
    // Direct mail has no PR to group by.
    let mut by_signature: BTreeMap<&str, BTreeMap<Result<i64, usize>, Visit>> = BTreeMap::new();
    for (index, report) in reports.iter().enumerate() {
        let Some(signature) = report.signature() else { continue };
        let visits = by_signature.entry(signature).or_default();
        let visit = visits.entry(report.failure.pr.ok_or(index)).or_insert(Visit {
            reports: Vec::new(),
            merge: report.merge,
            last_report: None,
        });
        visit.reports.push(index);
        visit.last_report =
            visit.last_report.max(report.failure.time).max(report.merge.map(|merge| merge.latest));
    }
    let mut episodes: Vec<Episode> = Vec::new();
    for visits in by_signature.into_values() {
        let mut visits: Vec<Visit> = visits.into_values().collect();
        visits.sort_by_key(|visit| dated_first(visit.merge.map(|merge| merge.latest)));
        let (mut last_report, mut families) = (None, HashSet::new());
        for visit in visits {
            let pause = visit
                .merge
                .zip(last_report)
                .map(|(merge, last): (Merge, Time)| merge.latest - last);
            let open = episodes.last_mut().filter(|_| pause.is_some_and(|pause| pause <= PAUSE));
            last_report = last_report.max(visit.last_report);
            let first = visit.first(reports);
            let is_repeat = first.family.is_some_and(|family| !families.insert(family));
            match open {
                Some(open) if !(splits && starts_anew(&visit, is_repeat, open, reports, late)) => {
                    open.visits.push(visit)
                }
                _ => episodes.push(Episode { class: first.class, visits: vec![visit] }),
            }
        }
    }
    for episode in &mut episodes {
        let contenders = episode
            .visits
            .iter()
            .enumerate()
            .filter(|(_, visit)| !visit.surely_follows(episode.lead()));
        let likeliest = contenders.rev().max_by_key(|(_, visit)| visit.suspicion(reports, late));
        let position = likeliest.map_or(0, |(position, _)| position);
        episode.visits[..=position].rotate_right(1);
    }
    episodes.sort_by_key(|episode| dated_first(episode.lead().merge.map(|merge| merge.latest)));
    episodes
}

/// A reland can bring a failure back, and a PR can really break a test that flaked just before.
fn starts_anew(
    visit: &Visit,
    is_repeat: bool,
    open: &Episode,
    reports: &[Report<'_>],
    late: &LateBuilders<'_>,
) -> bool {
    let Some(pull_request) = visit.first(reports).pull_request else { return false };
    let (is_direct, prompt) = (visit.is_direct(reports), visit.prompt_builders(reports, late));
    let is_reland = !pull_request.relands.is_empty();
    let lead = open.lead();
    let lead_is_weak = !lead.is_direct(reports) && lead.prompt_builders(reports, late) < 2;
    let stands_out = prompt + usize::from(is_direct) >= 2;
    (is_repeat && pull_request.reverts.is_empty() && (is_reland || prompt > 0))
        || (is_reland && open.class == Class::BuildError)
        || (is_reland && stands_out)
        || (open.class != Class::BuildError
            && lead_is_weak
            && stands_out
            && visit.surely_follows(lead))
}
