//! The times for which build history shows a builder red, and whether a commit could have ended each.

use rayon::prelude::*;

use super::case::Case;
use super::next_build::length_of_main;
use super::record::Record;
use super::repairs::Fit;
use super::suspects::Suspects;
use crate::model::BuildRow;
use crate::resolve::builds::{History, is_next};

/// A builder's failed builds from one pass to the next. Forced builds are left out.
pub struct RedRun<'a> {
    pub before: &'a BuildRow,
    /// It has at least one.
    pub failed: Vec<&'a BuildRow>,
    /// Unset where the history ends first.
    pub after: Option<&'a BuildRow>,
}

pub fn all(history: &History) -> Vec<RedRun<'_>> {
    let unbroken = Vec::from_iter(history.builds.chunk_by(is_next));
    unbroken.into_par_iter().flat_map_iter(within).collect()
}

fn within(builds: &[BuildRow]) -> Vec<RedRun<'_>> {
    let (mut runs, mut before, mut failed) = (Vec::new(), None, Vec::new());
    for build in builds {
        match build.leaves_red() {
            Some(true) => failed.push(build),
            Some(false) => {
                runs.extend(RedRun::of(before, std::mem::take(&mut failed), Some(build)));
                before = Some(build);
            }
            None => {}
        }
    }
    runs.extend(RedRun::of(before, failed, None));
    runs
}

impl<'a> RedRun<'a> {
    fn of(
        before: Option<&'a BuildRow>,
        failed: Vec<&'a BuildRow>,
        after: Option<&'a BuildRow>,
    ) -> Option<Self> {
        (!failed.is_empty()).then_some(RedRun { before: before?, failed, after })
    }

    pub fn first(&self) -> &'a BuildRow {
        self.failed[0]
    }

    pub fn last(&self) -> &'a BuildRow {
        self.failed[self.failed.len() - 1]
    }

    /// The worker that ran all of its builds, if one did.
    pub fn worker(&self) -> Option<&'a str> {
        let worker = self.first().worker.as_ref()?;
        self.failed.iter().all(|build| build.worker.as_ref() == Some(worker)).then_some(worker)
    }

    /// Whether the pass that ended it had a possible fix. Unknown if it hasn't ended, or if its
    /// builds have no place on main. `case` is one of its builds, where a log shows what fails.
    pub fn may_be_fixed(&self, case: Option<&Case<'_>>, record: &Record<'_>) -> Option<bool> {
        let commits = &record.main.commits;
        let [passed, failed, last_failed, passed_again] =
            [self.before, self.first(), self.last(), self.after?]
                .map(|build| length_of_main(build, commits));
        // A pass with no revision goes by its start, when the failed build's commit may have landed.
        let has_revision = self.first().revision().is_some();
        let first = passed?.min(failed?.saturating_sub(usize::from(has_revision)));
        let ids = Vec::from_iter(commits.gained(first..failed?).iter().map(|commit| commit.id));
        let suspects = Suspects::new(&ids, commits);
        let mut between = commits.gained(last_failed?..passed_again?).iter();
        Some(between.any(|commit| record.repairs.fit(commit, suspects, case) != Fit::None))
    }
}
