//! Which failed builds were flakes: those between two passes, with no likely fix between.

use foldhash::HashMap;

use super::is_next;
use super::next_builds::NextBuilds;
use crate::model::{BuildRow, CommitRow};

impl NextBuilds<'_> {
    /// The positions of the flakes in the history. For a failure with a verdict or an incident,
    /// `settled` already says whether it was a flake, by its `failure_id`.
    pub fn flakes(&self, settled: &HashMap<&str, bool>) -> Vec<usize> {
        let (mut flakes, mut start) = (Vec::new(), 0);
        for run in self.history.builds.chunk_by(is_next) {
            let own = (start..).zip(run).filter(|(_, build)| build.leaves_red().is_some());
            for three in Vec::from_iter(own).windows(3) {
                let [(_, before), (position, build), (_, after)] = *three else { continue };
                if [before, build, after].map(BuildRow::leaves_red)
                    != [false, true, false].map(Some)
                {
                    continue;
                }
                let known = build.failure_id().and_then(|id| settled.get(id.as_str()));
                if known
                    .copied()
                    .unwrap_or_else(|| self.has_likely_fix(before, build, after) == Some(false))
                {
                    flakes.push(position);
                }
            }
            start += run.len();
        }
        flakes
    }

    fn has_likely_fix(
        &self,
        before: &BuildRow,
        build: &BuildRow,
        after: &BuildRow,
    ) -> Option<bool> {
        let since = |earlier: &BuildRow, later: &BuildRow| -> Option<Vec<&CommitRow>> {
            let (from, to) = (self.source_time(earlier)?, self.source_time(later)?);
            Some(
                self.main
                    .commits_within(from..=to)
                    .filter(|commit| commit.time > Some(from))
                    .collect(),
            )
        };
        // The earlier pass may have no revision, in which case its start time stands in for one.
        let mut suspects = since(before, build)?;
        suspects.extend(build.revision().and_then(|hash| self.main.commit(hash)));
        Some(since(build, after)?.iter().any(|commit| self.is_likely_fix(commit, &suspects)))
    }
}
