//! What a builder's later builds show about a reported failure.

use std::ops::RangeInclusive;

use super::History;
use crate::model::{BuildRow, CommitRow, PullRequest, Time};
use crate::resolve::main_branch::Main;
use crate::resolve::repairs::Repairs;
use crate::resolve::reports::Report;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum NextBuild {
    /// It passed, and nothing that could be a fix came between.
    Passed,
    /// It passed, and no repair is known. The PR's merge is unknown too, so a fix may have been missed.
    PassedUnchecked,
    /// It failed too, and any later pass came with a commit that could be the PR's fix.
    StayedRed,
    /// It failed too, but then passed with no such commit, as when its folder is cleaned.
    RedUntilHealed,
    /// It passed, but that proves nothing.
    Unclear,
}

pub struct NextBuilds<'a> {
    pub history: &'a History,
    pub main: &'a Main,
    pub repairs: &'a Repairs<'a>,
}

impl NextBuilds<'_> {
    pub fn after(&self, report: &Report<'_>) -> Option<NextBuild> {
        let row = report.pull_request?;
        let next = self.history.after(report.failure)?.next()?;
        let is_red = |build: &&BuildRow| build.is_red() == Some(true);
        let last_red = self.history.after(report.failure)?.take_while(is_red).last();
        let built = self.first_pass(report).and_then(|pass| self.source_time(pass));
        let Some((merged, built)) = row.merged_at.zip(built) else {
            let is_unchecked = built.is_some_and(|built| {
                let since = report.failure.time.unwrap_or(built);
                !self.may_be_fixed(report, row, since..=built)
            });
            return Some(match next.is_red()? {
                true => NextBuild::StayedRed,
                false if is_unchecked => NextBuild::PassedUnchecked,
                false => NextBuild::Unclear,
            });
        };
        let changes_failing = |commit: &CommitRow| report.is_changed_by(commit);
        Some(match last_red {
            Some(red) => {
                let still_broken = red.revision().and_then(|hash| self.main.time_of(hash));
                let is_fixed =
                    self.may_be_fixed(report, row, still_broken.unwrap_or(merged)..=built);
                if is_fixed { NextBuild::StayedRed } else { NextBuild::RedUntilHealed }
            }
            None if self.may_be_fixed(report, row, merged..=built) => NextBuild::Unclear,
            None if self.others(row, merged..=built).any(changes_failing) => NextBuild::Unclear,
            None => NextBuild::Passed,
        })
    }

    /// The builder's first pass after the report, on source that is no older than the PR.
    pub fn first_pass(&self, report: &Report<'_>) -> Option<&BuildRow> {
        let is_older = |build: &BuildRow| {
            self.source_time(build)
                .zip(report.merged_at())
                .is_some_and(|(built, merged)| built < merged)
        };
        self.history
            .after(report.failure)?
            .find(|build| build.is_red() == Some(false) && !is_older(build))
    }

    /// When the source that a build used was committed. If its revision is unknown, its start time
    /// stands in, unless a person may have forced it on old source.
    pub fn source_time(&self, build: &BuildRow) -> Option<Time> {
        let is_of_newest = build.revision().is_none() || build.forced == Some(false);
        let known = build.revision().and_then(|hash| self.main.time_of(hash));
        known.or(build.started_at().filter(|_| is_of_newest))
    }

    /// Whether any commit within `times` could be a fix of the PR. This is broader than
    /// `is_likely_fix` on purpose: there is one suspect, and missing its fix would excuse a
    /// culprit.
    fn may_be_fixed(
        &self,
        report: &Report<'_>,
        row: &PullRequest,
        times: RangeInclusive<Time>,
    ) -> bool {
        let own = row.commit.as_ref().and_then(|hash| self.main.commit(hash));
        let author = own.and_then(|commit| commit.author_name.as_ref());
        let could_be_a_fix = |commit: &CommitRow| {
            let shares_project =
                || row.projects.iter().flatten().any(|project| commit.projects.contains(project));
            row.files.as_ref().is_some_and(|files| files.overlaps(&commit.files))
                || (author.is_some() && commit.author_name.as_ref() == author && shares_project())
        };
        let mut named = self
            .repairs
            .of_pr(Some(row.pr))
            .iter()
            .chain(self.repairs.of_build(&report.failure.url));
        named.any(|repair| repair.commit.time <= Some(*times.end()))
            || self.others(row, times).any(could_be_a_fix)
    }

    fn others(
        &self,
        row: &PullRequest,
        times: RangeInclusive<Time>,
    ) -> impl Iterator<Item = &CommitRow> {
        self.main.commits_within(times).filter(|commit| commit.pr != Some(row.pr))
    }
}
