//! The plain facts about each failure that the rules read.

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::episodes::{Episode, Hit};
use super::votes::FlakeCounts;
use crate::llvm::BOT_BEGAN;
use crate::model::{Ending, Evidence, Named, Time};
use crate::resolve::history::next_builds::{NextBuild, NextBuilds};
use crate::resolve::main_branch::Main;
use crate::resolve::reports::{Class, Report};

/// A failure counts as new only if the mail spans this long.
const ENOUGH_MAIL: TimeDelta = TimeDelta::days(14);
/// The mail must also fall on this many days, which are two working weeks.
const ENOUGH_DAYS: usize = 10;
/// This many independent builders have to agree before a failure is taken as real.
const BUILDERS_NEEDED: usize = 2;
/// More have to agree if other PRs drew the failure too, or if a compiler was killed.
const BUILDERS_NEEDED_IF_FAMILIAR: usize = 3;
/// A builder is late if it notified a bystander in at least two breakages, and in at least one in
/// this many.
const LATE_ONE_IN: usize = 5;

#[derive(Debug, Default, Clone, Copy)]
pub struct Features {
    pub class: Class,
    /// Which fault of the machine the log shows.
    pub fault: Option<Evidence>,
    pub changed_file: bool,
    pub changed_test: bool,
    pub touches_backend: bool,
    /// The PR changed code in the failing project.
    pub is_near: bool,
    pub is_out_of_reach: bool,

    /// How many builders reported this failure on the PR.
    pub builders: usize,
    pub has_independent_builders: bool,
    pub has_only_late_builders: bool,
    pub next_build: Option<NextBuild>,

    /// The PR is the suspect of its episode.
    pub is_first: bool,
    /// In enough mail, no other PR began an episode with this signature.
    pub is_new: bool,
    pub follows_another_pr: bool,
    /// The order of the merges is unknown, and another PR drew the failure too.
    pub has_rival: bool,
    /// Another PR is tied to the failure, and was reverted or fixed.
    pub has_repaired_culprit: bool,

    pub signature_recurs: bool,
    pub test_recurs: bool,
    pub in_flaky_place: bool,
    pub is_habit: bool,

    /// How the PR was repaired after this report.
    pub repair: Option<Ending>,
    /// The builder turned red again before that repair, so it must have passed without the repair.
    pub passed_before_repair: bool,
    pub is_named_by_repair: bool,
    pub is_repaired_soon: bool,

    /// The PR drew another failure that could explain its repair. This is filled in last.
    pub has_other_suspects: bool,
}

/// What all the reports together show.
pub struct Background<'a> {
    /// The builders that report a breakage on PRs that merged after its culprit. Any other builder
    /// was green on the commit before the one that it reports.
    pub late_builders: HashSet<&'a str>,
    flakes: FlakeCounts<'a>,
    /// For each signature, the PRs that led an episode of it, with reverts and relands counted as
    /// one.
    beginners: HashMap<&'a str, HashSet<Option<i64>>>,
    has_enough_mail: bool,
}

impl<'a> Background<'a> {
    pub fn of(episodes: &[Episode<'_, 'a>], reports: &[Report<'a>], main: &Main) -> Self {
        let mut beginners: HashMap<&str, HashSet<Option<i64>>> = HashMap::default();
        for (_, report) in episodes.iter().flat_map(|episode| &episode.lead().reports) {
            if let Some(signature) = report.signature().filter(|_| report.failure.is_green_to_red())
            {
                beginners.entry(signature).or_default().insert(report.family);
            }
        }
        Background {
            late_builders: late_builders(episodes),
            flakes: FlakeCounts::of(episodes),
            beginners,
            has_enough_mail: has_enough_mail(reports, main),
        }
    }

    /// The features of each green-to-red report in an episode, with its position.
    pub fn features(
        &self,
        episode: &Episode<'_, 'a>,
        has_earlier_culprit: bool,
        next_builds: &NextBuilds<'_>,
    ) -> Vec<(usize, Features)> {
        let lead = episode.lead();
        let (suspicion, stands_out) = (lead.suspicion(), lead.stands_out());
        let is_rival =
            |hit: &Hit<'_, '_>| !hit.surely_follows(lead) && hit.suspicion() >= suspicion;
        let lead_has_rival = episode.hits[1..].iter().any(is_rival);
        let mut all = Vec::new();
        for hit in &episode.hits {
            let pr = hit.first().failure.pr;
            let is_first = pr.is_some() && pr == lead.first().failure.pr;
            let is_later = pr.is_some() && !is_first;
            let follows = is_later && (hit.surely_follows(lead) || (stands_out && !is_rival(hit)));
            let has_only_late_builders = hit.reports.iter().all(|(_, report)| self.is_late(report));
            // A fix that only links a late builder's build shows which failure it fixed, but not
            // which PR caused it.
            let act = hit.act.filter(|act| is_first && (act.names_pr || !has_only_late_builders));
            let of_hit = Features {
                builders: hit.builders,
                has_independent_builders: is_first
                    && hit.independent.len() >= self.builders_needed(hit.first()),
                has_only_late_builders,
                is_first,
                follows_another_pr: follows,
                has_rival: if is_first { lead_has_rival } else { is_later && !follows },
                has_repaired_culprit: pr.is_some()
                    && (has_earlier_culprit || (follows && lead.act.is_some())),
                repair: act.map(|act| act.by),
                is_named_by_repair: act.is_some_and(|act| act.names_failure),
                is_repaired_soon: act.is_some_and(|act| act.is_soon),
                ..Features::default()
            };
            for (position, report) in &hit.reports {
                if report.failure.is_green_to_red() {
                    let repaired_at = act.and_then(|act| act.time);
                    all.push((*position, self.of_report(report, of_hit, repaired_at, next_builds)));
                }
            }
        }
        all
    }

    /// Adds what differs between the builders of one hit.
    fn of_report(
        &self,
        report: &Report<'a>,
        hit: Features,
        repaired_at: Option<Time>,
        next_builds: &NextBuilds<'_>,
    ) -> Features {
        let (is_near, is_late) = (report.is_near(), self.is_late(report));
        let is_flaky_test = self.flakes.test_recurs(report);
        // A flaky test can also break for real, which then shows in new words.
        let fails_in_new_way = is_flaky_test
            && !self.flakes.was_seen_elsewhere(report)
            && (is_near || report.assertion().is_some());
        let signature_recurs = self.flakes.signature_recurs(report);
        let test_recurs = is_flaky_test && !fails_in_new_way;
        let is_flake = signature_recurs || test_recurs;
        let beginners = report.signature().and_then(|signature| self.beginners.get(signature));
        Features {
            class: report.class,
            fault: fault(report),
            changed_file: report.changed_file(),
            changed_test: report.changed_test(),
            touches_backend: report.touches_backend(),
            is_near,
            is_out_of_reach: report.is_out_of_reach(),
            next_build: next_builds
                .after(report)
                .map(|next| if is_late { NextBuild::Unclear } else { next }),
            is_new: self.has_enough_mail
                && report.failure.time.is_some()
                && beginners.is_some_and(|all| all.len() == 1),
            follows_another_pr: hit.follows_another_pr && !is_flake,
            has_repaired_culprit: hit.has_repaired_culprit && !is_flake,
            signature_recurs,
            test_recurs,
            in_flaky_place: self.flakes.is_flaky_place(report) && !fails_in_new_way,
            is_habit: self.flakes.is_habit(report),
            passed_before_repair: !is_late
                && report.next_turn.is_some_and(|turn| Some(turn) < repaired_at),
            ..hit
        }
    }

    fn is_late(&self, report: &Report<'_>) -> bool {
        self.late_builders.contains(report.builder())
    }

    /// How many independent builders have to agree. No number is enough for most machine faults,
    /// since an outage of the repository's host fails every builder's checkout.
    fn builders_needed(&self, report: &Report<'a>) -> usize {
        match fault(report) {
            Some(Evidence::CompilerKilled) => BUILDERS_NEEDED_IF_FAMILIAR,
            Some(_) if !report.changed_what_fails() => usize::MAX,
            _ if self.flakes.was_seen_elsewhere(report) || self.flakes.is_habit(report) => {
                BUILDERS_NEEDED_IF_FAMILIAR
            }
            _ => BUILDERS_NEEDED,
        }
    }
}

pub fn fault(report: &Report<'_>) -> Option<Evidence> {
    let named = [Evidence::DiskFull, Evidence::CompilerKilled, Evidence::CheckoutFailed];
    let fault = named.into_iter().find(|fault| fault.name() == report.cause.rule);
    (report.class == Class::Machine).then(|| fault.unwrap_or(Evidence::MachineFault))
}

fn late_builders<'a>(episodes: &[Episode<'_, 'a>]) -> HashSet<&'a str> {
    let mut counts: HashMap<&str, (usize, usize)> = HashMap::default();
    for episode in episodes.iter().filter(|episode| episode.is_breakage()) {
        let mut was_late: HashMap<&str, bool> = HashMap::default();
        for (_, report) in episode.hits.iter().flat_map(|hit| &hit.reports) {
            if report.family.is_some() {
                *was_late.entry(report.builder()).or_default() |=
                    report.family != episode.lead().first().family;
            }
        }
        for (builder, is_late) in was_late {
            let (late, all) = counts.entry(builder).or_default();
            (*late, *all) = (*late + usize::from(is_late), *all + 1);
        }
    }
    counts.retain(|_, (late, all)| is_late(*late, *all));
    counts.into_keys().collect()
}

/// Whether a builder counts as late, given that it was late in `late` out of `all` breakages.
pub fn is_late(late: usize, all: usize) -> bool {
    late > 1 && late * LATE_ONE_IN >= all
}

/// Whether the reports and merges cover two weeks. Other mail is ignored, since it can be months
/// older.
fn has_enough_mail(reports: &[Report<'_>], main: &Main) -> bool {
    let comments = reports
        .iter()
        .filter(|report| report.family.is_some())
        .filter_map(|report| report.failure.time);
    let mailed = main.pull_requests.values().filter(|row| !row.only_in_history);
    let times =
        comments.chain(mailed.filter_map(|row| row.merged_at).filter(|time| *time >= BOT_BEGAN));
    let days: HashSet<_> = times.clone().map(|time: Time| time.date_naive()).collect();
    days.len() >= ENOUGH_DAYS
        && times
            .clone()
            .max()
            .zip(times.min())
            .is_some_and(|(last, first)| last - first >= ENOUGH_MAIL)
}
