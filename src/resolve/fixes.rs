//! Links each commit that names what it repairs to that PR or build.

use std::collections::{BTreeMap, HashMap};

use super::changes::AllChanges;
use crate::facts::mentions::{Target, Verb};
use crate::model::time::hours_between;
use crate::model::{CommitRow, PullRequest};
use crate::text::regex;

/// Positions in the commits, in time order.
#[derive(Debug, Default)]
pub struct Fixes {
    pub of_pr: HashMap<i64, Vec<usize>>,
    /// By the build's URL.
    pub of_build: HashMap<String, Vec<usize>>,
}

/// Fills the fix columns with each PR's first fix. `commits` are in time order.
pub fn link(
    changes: &AllChanges<'_>,
    commits: &[CommitRow],
    pull_requests: &mut BTreeMap<i64, PullRequest>,
) -> Fixes {
    let mut fixes = Fixes::default();
    for (position, commit) in commits.iter().enumerate().filter(|(_, commit)| can_be_a_fix(commit))
    {
        let stated = changes
            .commits
            .get(commit.hash.as_str())
            .into_iter()
            .flat_map(|commit| &commit.references);
        let described = commit.pr.into_iter().flat_map(|pr| changes.described_by(pr));
        for mention in stated.chain(described).filter(|mention| mention.verb == Verb::Fixes) {
            if let Target::Build(url) = &mention.target {
                fixes.of_build.entry(url.clone()).or_default().push(position);
            }
            // Most numbers after "Fixes" are issues, which have no row.
            let pr = changes.pr_of(&mention.target).filter(|pr| Some(*pr) != commit.pr);
            let Some(row) = pr.and_then(|pr| pull_requests.get_mut(&pr)) else { continue };
            if row.merged_at.zip(commit.time).is_some_and(|(merged, time)| time < merged) {
                continue;
            }
            fixes.of_pr.entry(row.pr).or_default().push(position);
            if row.fix_commit.is_none() {
                (row.fixed_at, row.fix_commit, row.fixed_by) =
                    (commit.time, Some(commit.hash.clone()), commit.pr);
                row.hours_to_fix = hours_between(row.merged_at, commit.time);
            }
        }
    }
    fixes
}

/// Ports to GN and Bazel follow many commits that broke nothing on Buildbot.
fn can_be_a_fix(commit: &CommitRow) -> bool {
    let is_port =
        |file: &String| file.starts_with("llvm/utils/gn/") || file.starts_with("utils/bazel/");
    let says_port = regex!(r"(?i-u)^\[(?:gn|gn build|bazel)\]")
        .is_match(commit.title.as_deref().unwrap_or_default());
    let only_ports = !commit.files.is_empty() && commit.files.iter().all(is_port);
    commit.on_main
        && commit.reverts.is_empty()
        && commit.relands.is_empty()
        && !says_port
        && !only_ports
}
