//! What a builder's later builds show about a failure.

use super::case::Case;
use super::repairs::{Fit, Repairs};
use super::suspects::Suspects;
use crate::model::BuildRow;
use crate::resolve::repository::{Commit, Commits};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum NextBuild {
    /// It passed, and nothing that could be a fix came between.
    Passed,
    /// It passed, and no repair is known. The suspect's place on main is unknown too, so a fix may
    /// have been missed.
    PassedUnchecked,
    /// It failed too, and any later pass came with a commit that could be a suspect's fix.
    StayedRed,
    /// It failed too, but then passed with no such commit, as when its folder is cleaned.
    RedUntilHealed,
    /// It passed, but that proves nothing.
    Unclear,
}

/// How a builder went green again after a case.
#[derive(Default)]
pub struct Recovery<'a> {
    /// Whether the next build failed too, if there is one.
    next_is_red: Option<bool>,
    /// The first pass on source that is no older than the failure's.
    pub pass: Option<&'a BuildRow>,
    /// How many commits main had in that pass.
    passed_with: Option<usize>,
    /// The commits that it had, and the last failed build before it didn't.
    pub mending: Option<&'a [Commit]>,
}

/// How many commits main had in a build. If its revision is unknown, its start time stands in,
/// unless a person may have forced it on old source.
pub fn length_of_main(build: &BuildRow, commits: &Commits) -> Option<usize> {
    let is_of_newest = build.revision().is_none() || build.forced == Some(false);
    let by_time = || build.started_at().filter(|_| is_of_newest).map(|time| commits.count_at(time));
    length_by_revision(build, commits).or_else(by_time)
}

fn length_by_revision(build: &BuildRow, commits: &Commits) -> Option<usize> {
    commits.named(build.revision()?)?.length_of_main()
}

impl<'a> Recovery<'a> {
    pub fn of(case: &Case<'a>, commits: &'a Commits) -> Self {
        let Some(later) = case.later else { return Recovery::default() };
        let failed_with = case.revision.and_then(Commit::length_of_main);
        let passes = later.builds().filter(|build| build.is_red() == Some(false));
        let mut passes = passes.map(|build| (build, length_of_main(build, commits)));
        let (pass, passed_with) =
            passes.find(|(_, length)| length.is_none() || *length >= failed_with).unzip();
        let passed_with = passed_with.flatten();
        let last_red = later.last_red().and_then(|build| length_by_revision(build, commits));
        let ends = failed_with.map(|first| last_red.unwrap_or(first)).zip(passed_with);
        Recovery {
            next_is_red: later.builds().next().and_then(|build| build.is_red()),
            pass,
            passed_with,
            mending: ends.map(|(red, green)| commits.gained(red..green)),
        }
    }

    pub fn came_with(&self, commit: &Commit) -> bool {
        let mending = self.mending.unwrap_or_default();
        mending.binary_search_by_key(&commit.id, |own| own.id).is_ok()
    }

    /// `has_lasted` says that the builder had already failed in this way since its last pass.
    pub fn next_build(
        &self,
        case: &Case<'_>,
        suspects: Suspects<'_>,
        has_lasted: bool,
        commits: &Commits,
        repairs: &Repairs<'_>,
    ) -> Option<NextBuild> {
        let is_red = self.next_is_red? || has_lasted;
        let Some(passed_with) = self.passed_with else {
            return Some(if is_red { NextBuild::StayedRed } else { NextBuild::Unclear });
        };
        let since_report = || {
            let start = case.build.time.map_or(passed_with, |time| commits.count_at(time));
            commits.gained(start..passed_with)
        };
        // A repair that came while the builder stayed red for another reason still counts.
        let stated =
            suspects.iter().flat_map(|suspect| repairs.of(suspect)).chain(repairs.of_build(case));
        let is_in_time = |commit: &&Commit| {
            commit.length_of_main() <= Some(passed_with)
                && case.revision.is_none_or(|built| commit.is_after(built) != Some(false))
        };
        let stated = stated.map(|repair| repair.commit).filter(is_in_time);
        let between = self.mending.unwrap_or_else(since_report);
        let mut best = Fit::None;
        for commit in stated.chain(between) {
            best = best.max(repairs.fit(commit, suspects, Some(case)));
            if best == Fit::FixesSuspect {
                break;
            }
        }
        Some(match (is_red, best, self.mending.is_some()) {
            (true, Fit::FixesSuspect, _) | (true, _, false) => NextBuild::StayedRed,
            (true, _, true) => NextBuild::RedUntilHealed,
            (false, Fit::None, true) => NextBuild::Passed,
            (false, Fit::None, false) => NextBuild::PassedUnchecked,
            (false, _, _) => NextBuild::Unclear,
        })
    }
}
