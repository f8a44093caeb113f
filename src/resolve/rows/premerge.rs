//! The rows of `premerge`.

use foldhash::HashMap;

use crate::bots::premerge::test_key;
use crate::model::{Cause, PremergeResult};
use crate::resolve::repository::Commits;

/// Adds what the PRs say, and spells each test as Buildbot's logs do: JUnit's names lose some dots.
pub fn all(
    results: Vec<PremergeResult>,
    commits: &Commits,
    diagnostics: &[Cause],
) -> Vec<PremergeResult> {
    let tests = diagnostics.iter().filter_map(|diagnostic| diagnostic.test.as_ref());
    let spellings: HashMap<String, &String> = tests.map(|test| (test_key(test), test)).collect();
    let respelt = |tests: Vec<String>| {
        let spelling =
            |test: String| spellings.get(&test_key(&test)).map_or(test, |known| known.to_string());
        tests.into_iter().map(spelling).collect()
    };
    let row = |result: PremergeResult| {
        let commit = commits.of_pr(result.pr);
        PremergeResult {
            pr_author: commit.and_then(|commit| commit.author.clone()),
            pr_targets: commit.and_then(|commit| commit.targets()),
            failed_tests: respelt(result.failed_tests),
            likely_already_failing: respelt(result.likely_already_failing),
            ..result
        }
    };
    results.into_iter().map(row).collect()
}
