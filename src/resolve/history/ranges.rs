//! The commits that may have caused a failed build, and how its builder went green again.

use std::ops::RangeInclusive;

use chrono::TimeDelta;

use super::next_builds::NextBuilds;
use crate::bots::build_address;
use crate::bots::step_log::STILL_RED;
use crate::facts::repair_words::speaks_of_ci;
use crate::model::{BuildRow, CommitRow, Time};
use crate::resolve::repairs::Repair;
use crate::resolve::reports::Report;

#[derive(Default)]
pub struct Range<'a> {
    /// The commits since the builder's last pass, in time order. Unknown without both revisions.
    pub suspects: Option<Vec<&'a CommitRow>>,
    /// When the commit that it last passed on was made.
    pub passed_source: Option<Time>,
    /// When the commits that it failed on were made, from this build to the last failed one in the
    /// row.
    pub red_sources: Option<RangeInclusive<Time>>,
    /// The builder failed more than once in a row.
    pub stayed_red: bool,
    /// The commits between the stretch's last failure and the pass that ended it.
    mending: Option<Vec<&'a CommitRow>>,
    /// When that pass finished.
    pub passed_at: Option<Time>,
    /// It passed again, though no commit between is likely to be a fix.
    pub has_healed: bool,
}

impl<'a> NextBuilds<'a> {
    pub fn range_of(&self, report: &Report<'_>) -> Range<'a> {
        let failure = report.failure;
        let suspects =
            self.commits_between(failure.passed_revision.as_ref(), failure.revision.as_ref());
        let later = || self.history.after(failure).into_iter().flatten();
        let last_red = later().take_while(|build| build.is_red() == Some(true)).last();
        let pass = later().find(|build| build.is_red() == Some(false));
        let last_revision = last_red.map_or(failure.revision.as_ref(), BuildRow::revision);
        let mending = self.commits_between(last_revision, pass.and_then(BuildRow::revision));
        let is_fix = |commit: &&CommitRow| {
            let mut links = self.repairs.of_build(&failure.url).iter();
            report.is_changed_by(commit)
                || links.any(|repair| repair.commit.hash == commit.hash)
                || self.is_likely_fix(commit, suspects.as_deref().unwrap_or_default())
        };
        let time_of = |hash: Option<&String>| self.main.time_of(hash?);
        let red_sources = time_of(failure.revision.as_ref()).zip(time_of(last_revision));
        Range {
            passed_source: time_of(failure.passed_revision.as_ref()),
            red_sources: red_sources.map(|(first, last)| first..=last),
            has_healed: suspects.is_some()
                && mending.as_ref().is_some_and(|commits| !commits.iter().any(is_fix)),
            stayed_red: last_red.is_some() || failure.status == STILL_RED,
            passed_at: pass.and_then(BuildRow::finished_at),
            suspects,
            mending,
        }
    }

    /// The commits after the first revision, up to the second. Commits in the same second as either
    /// end are included, since their order is unknown.
    fn commits_between(
        &self,
        from: Option<&String>,
        to: Option<&String>,
    ) -> Option<Vec<&'a CommitRow>> {
        let (from, to) = (self.main.commit(from?)?, self.main.commit(to?)?);
        let times = from.time?..=to.time?;
        let between =
            self.main.commits_within(times.clone()).filter(|commit| commit.hash != from.hash);
        (!times.is_empty()).then(|| between.collect())
    }

    /// Whether a commit is likely to fix one of the suspects. It either names that suspect, or
    /// shows two of three signs: the same author, a shared file, and a title about a repair. One
    /// sign is not enough, since in a batch most commits share an author or a file with some other.
    pub fn is_likely_fix(&self, commit: &CommitRow, suspects: &[&CommitRow]) -> bool {
        let title = commit.title.as_deref().unwrap_or_default();
        let is_worded_so = title.starts_with("Revert") || speaks_of_ci(title);
        suspects.iter().any(|suspect| {
            let is_by_author =
                suspect.author_name.is_some() && suspect.author_name == commit.author_name;
            let shares_file = || suspect.files.overlaps(&commit.files);
            self.repairs.of_pr(suspect.pr).iter().any(|repair| repair.commit.hash == commit.hash)
                || (is_worded_so && is_by_author)
                || ((is_worded_so || is_by_author) && shares_file())
        })
    }
}

impl Range<'_> {
    pub fn has(&self, commit: &CommitRow) -> bool {
        let suspects = self.suspects.as_deref().unwrap_or_default();
        let alike = &suspects[suspects.partition_point(|other| other.time < commit.time)..];
        alike
            .iter()
            .take_while(|other| other.time == commit.time)
            .any(|other| other.hash == commit.hash)
    }

    /// Whether a repair links the build, or is among the commits with which the builder passed again.
    pub fn is_answered_by(
        &self,
        repair: &Repair<'_>,
        report: &Report<'_>,
        within: TimeDelta,
    ) -> bool {
        let delay =
            repair.commit.time.zip(report.failure.time).map(|(repair, failure)| repair - failure);
        let links_it =
            delay <= Some(within) && repair.builds.contains(&build_address(&report.failure.url));
        let mut mending = self.mending.iter().flatten();
        links_it || (repair.is_about_ci && mending.any(|commit| commit.hash == repair.commit.hash))
    }
}
