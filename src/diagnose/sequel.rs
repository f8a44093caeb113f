//! What a log says later about an earlier error: that its test passed after all, that its command
//! was tried again, or that make blames its target.

use std::collections::HashMap;

use super::candidate::{Candidate, Fate, Strength};
use super::sources;

/// A retry is of the failure that ended at most this many lines above it.
const RETRY_REACH: i64 = 20;

#[derive(Debug, Clone, Copy)]
pub enum News<'a> {
    TestPassed(&'a str),
    /// A test runner's closing count.
    TestsEnded(TestRun),
    /// A script says that it will run what failed again.
    Retry,
    /// make names a target below its output, and other jobs can print much in between.
    TargetFailed(&'a str),
}

#[derive(Debug, Clone, Copy)]
pub struct TestRun {
    pub has_passed: bool,
    /// How many tests ran, where the count says.
    pub size: Option<usize>,
}

/// The news so far, each with its line and in the order of the log.
#[derive(Default)]
pub struct Sequel {
    /// Where each test that has failed last passed.
    passes: HashMap<String, Option<i64>>,
    test_runs: Vec<(i64, TestRun)>,
    retries: Vec<i64>,
    /// The failed targets, by the name of the source that each is compiled from.
    targets: HashMap<String, Vec<(i64, String)>>,
}

impl Sequel {
    /// Only the passes of these tests are remembered, since a run can have a million others.
    pub fn watch(&mut self, test: &str) {
        self.passes.entry(test.to_owned()).or_default();
    }

    pub fn hear(&mut self, line: i64, news: News<'_>) {
        match news {
            News::TestPassed(test) => {
                if let Some(pass) = self.passes.get_mut(test) {
                    *pass = Some(line);
                }
            }
            News::TestsEnded(run) => self.test_runs.push((line, run)),
            News::Retry => self.retries.push(line),
            News::TargetFailed(target) => {
                for source in sources::of_target(target) {
                    let targets = self.targets.entry(source.to_owned()).or_default();
                    targets.push((line, target.replace('\\', "/")));
                }
            }
        }
    }

    /// Revises a candidate by the news below it. This can be repeated as more news comes.
    pub fn revise(&self, candidate: &mut Candidate) {
        if let Some((line, target)) = self.target_of(candidate) {
            candidate.cause.build_target = Some(target.clone());
            (candidate.failed_at, candidate.is_named_by_make) = (*line, true);
            candidate.is_passed_over = false;
            if candidate.fate == Fate::WentOn {
                candidate.fate = Fate::Standing;
            }
        }
        let end = candidate.span.last;
        let test = candidate.cause.test.as_ref();
        let run_end = test.and_then(|_| self.run_after(end)).map(|(line, _)| line);
        let retry = self.retry_after(run_end.unwrap_or(end).max(candidate.failed_at));
        let pass = test.and_then(|test| *self.passes.get(test)?).filter(|line| *line > end);

        let passed_in_its_run = pass.is_some_and(|pass| run_end.is_none_or(|end| pass < end));
        let retry_passed = retry.is_some_and(|retry| {
            pass.is_some() || self.run_after(retry).is_some_and(|(_, run)| run.has_passed)
        });
        // A run with other settings has all the tests again, and a retry only those that failed.
        let size_at = |line: i64| self.run_after(line)?.1.size;
        let sizes = pass.and_then(size_at).zip(size_at(end));
        let passed_in_smaller_run = sizes.is_some_and(|(later, own)| later < own);
        if passed_in_its_run || retry_passed || passed_in_smaller_run {
            candidate.fate = Fate::Undone;
        } else if retry.is_some() {
            // The last attempt speaks for itself.
            candidate.fate = candidate.fate.min(Fate::Aside);
        } else if pass.is_some() {
            // Nothing says that this was a retry. It may have been a run with other settings.
            candidate.strength = candidate.strength.min(Strength::Loose);
            candidate.is_passed_over = true;
        }
    }

    fn target_of(&self, candidate: &Candidate) -> Option<&(i64, String)> {
        let targets = self.targets.get(candidate.source.as_ref()?)?;
        let own = candidate.cause.log_line?;
        targets.get(targets.partition_point(|(line, _)| *line < own))
    }

    fn run_after(&self, line: i64) -> Option<(i64, TestRun)> {
        self.test_runs.get(self.test_runs.partition_point(|(end, _)| *end < line)).copied()
    }

    fn retry_after(&self, line: i64) -> Option<i64> {
        let retry = *self.retries.get(self.retries.partition_point(|retry| *retry < line))?;
        let is_of_later_run = self.run_after(line + 1).is_some_and(|(end, _)| end < retry);
        (retry - line <= RETRY_REACH && !is_of_later_run).then_some(retry)
    }
}
