//! Finds the commits that repair a PR, a build or a failing file.
//!
//! A commit is a candidate if it refers to the PR in any way. It is a repair if it also speaks of
//! CI, or changes what failed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::changes::AllChanges;
use super::main_branch::Main;
use super::reports::Report;
use crate::bots::build_address;
use crate::facts::references::{Target, Verb};
use crate::facts::repair_words::{disables, speaks_of_ci};
use crate::model::time::dated_first;
use crate::model::{CommitRow, Ending, PullRequest, Time};

/// What one commit's message refers to.
pub struct Reference {
    /// The commit's position in `Main::commits`.
    position: usize,
    prs: BTreeSet<i64>,
    /// Those of the `prs` that stand in a sentence about a repair.
    said_to_fix: BTreeSet<i64>,
    /// The addresses of the builds that it links.
    pub builds: Vec<String>,
    /// The first of them, as a link.
    url: Option<String>,
    speaks_of_ci: bool,
}

#[derive(Clone, Copy)]
pub struct Repair<'a> {
    pub by: Ending,
    pub commit: &'a CommitRow,
    /// The addresses of the builds that it links.
    pub builds: &'a [String],
    /// The first of them, as a link.
    pub url: Option<&'a str>,
    /// False for a fix whose fault may never have broken a builder.
    pub is_about_ci: bool,
    /// False if the commit names no PR, and is tied to a failure only by a link or a changed file.
    pub names_pr: bool,
}

/// Each list is in time order.
#[derive(Default)]
pub struct Repairs<'a> {
    of_pr: HashMap<i64, Vec<Repair<'a>>>,
    of_build: HashMap<&'a str, Vec<Repair<'a>>>,
    /// The repairs that name a PR and link a build, with that PR, by the address of the build.
    linking: HashMap<&'a str, Vec<(i64, Repair<'a>)>>,
    /// The dated commits that changed each file that ever failed.
    changes_to: HashMap<String, Vec<&'a CommitRow>>,
    /// The hashes of the commits that repair a PR which they name.
    named: HashSet<&'a str>,
}

pub fn references(changes: &AllChanges<'_>, commits: &[CommitRow]) -> Vec<Reference> {
    let reference = |(position, row): (usize, &CommitRow)| {
        let commit = changes.commits.get(row.hash.as_str())?;
        let described = row.pr.into_iter().flat_map(|pr| changes.described_by(pr));
        let stated = commit.references.iter().chain(described);
        let fixed: Vec<&Target> =
            stated.filter(|said| said.verb == Verb::Fixes).map(|said| &said.target).collect();
        let all = || fixed.iter().copied().chain(&commit.also_named);
        all().next()?;
        let other_pr = |target: &Target| changes.pr_of(target).filter(|pr| Some(*pr) != row.pr);
        let urls = Vec::from_iter(all().filter_map(|target| match target {
            Target::Build(url) => Some(url),
            _ => None,
        }));
        Some(Reference {
            position,
            prs: all().filter_map(other_pr).collect(),
            said_to_fix: fixed.iter().copied().filter_map(other_pr).collect(),
            builds: urls.iter().map(|url| build_address(url)).collect(),
            url: urls.first().map(|url| url.to_string()),
            speaks_of_ci: commit.speaks_of_ci.unwrap_or_else(|| speaks_of_ci(title(row))),
        })
    };
    commits.iter().enumerate().filter_map(reference).collect()
}

impl<'a> Repairs<'a> {
    pub fn find(main: &'a Main, reports: &[Report<'_>]) -> Self {
        let mut repairs = Repairs::default();
        let mut failing: HashMap<i64, HashSet<&str>> = HashMap::default();
        for report in reports {
            for file in &report.failing_files {
                repairs.changes_to.entry(file.clone()).or_default();
                failing.entry(report.failure.pr.unwrap_or_default()).or_default().insert(file);
            }
        }
        let mut references = main.references.iter().peekable();
        for (position, commit) in main.commits.iter().enumerate() {
            let reference = references.next_if(|reference| reference.position == position);
            if commit.on_main {
                repairs.add(commit, reference, main, &failing);
            }
        }
        repairs
    }

    /// `failing` has the files that failed on each PR.
    fn add(
        &mut self,
        commit: &'a CommitRow,
        reference: Option<&'a Reference>,
        main: &Main,
        failing: &HashMap<i64, HashSet<&str>>,
    ) {
        for file in commit.files.iter().filter(|_| commit.time.is_some()) {
            if let Some(changes) = self.changes_to.get_mut(file) {
                changes.push(commit);
            }
        }
        let builds = reference.map_or(&[][..], |reference| &reference.builds);
        let url = reference.and_then(|reference| reference.url.as_deref());
        let revert =
            Repair { by: Ending::Revert, commit, builds, url, is_about_ci: true, names_pr: true };
        for pr in &commit.reverts {
            self.add_of_pr(*pr, revert);
        }
        let Some(reference) = reference.filter(|_| can_be_a_fix(commit)) else { return };
        // Most numbers in a message are issues, which have no row.
        let earlier: Vec<&PullRequest> = (reference.prs.iter())
            .filter_map(|pr| main.pull_requests.get(pr))
            .filter(|row| {
                row.merged_at.zip(commit.time).is_none_or(|(merged, time)| merged <= time)
            })
            .collect();
        let mut fix = Repair { by: Ending::Fix, names_pr: false, ..revert };
        for row in &earlier {
            let is_said = reference.said_to_fix.contains(&row.pr);
            let changes_failing = (failing.get(&row.pr)).is_some_and(|failing| {
                commit.files.iter().any(|file| failing.contains(file.as_str()))
            });
            let is_about_ci =
                changes_failing || (reference.speaks_of_ci && (is_said || earlier.len() == 1));
            let is_close = row.files.as_ref().is_none_or(|files| files.overlaps(&commit.files))
                || commit.files.iter().all(|file| file.contains("/test/"));
            if is_about_ci || (is_said && is_close) {
                fix.names_pr = true;
                self.named.insert(&commit.hash);
                self.add_of_pr(row.pr, Repair { is_about_ci, ..fix });
            }
        }
        for build in builds {
            self.of_build.entry(build).or_default().push(fix);
        }
    }

    fn add_of_pr(&mut self, pr: i64, repair: Repair<'a>) {
        self.of_pr.entry(pr).or_default().push(repair);
        for build in repair.builds.iter().filter(|_| repair.is_about_ci) {
            self.linking.entry(build).or_default().push((pr, repair));
        }
    }

    /// The repairs that link a build, each with the PR that it names.
    pub fn linking(&self, url: &str) -> &[(i64, Repair<'a>)] {
        self.linking.get(build_address(url).as_str()).map_or(&[], Vec::as_slice)
    }

    /// Each repair that links any build, with the PRs that it names.
    pub fn with_links(&self) -> Vec<(BTreeSet<i64>, Repair<'a>)> {
        let mut by_commit: BTreeMap<_, (BTreeSet<i64>, Repair<'a>)> = BTreeMap::new();
        for (pr, repair) in self.linking.values().flatten() {
            let key = (dated_first(repair.commit.time), &repair.commit.hash);
            by_commit.entry(key).or_insert((BTreeSet::new(), *repair)).0.insert(*pr);
        }
        by_commit.into_values().collect()
    }

    pub fn of_pr(&self, pr: Option<i64>) -> &[Repair<'a>] {
        pr.and_then(|pr| self.of_pr.get(&pr)).map_or(&[], Vec::as_slice)
    }

    /// Each fix that names a PR, with that PR.
    pub fn fixes(&self) -> impl Iterator<Item = (i64, &'a CommitRow)> {
        let repairs =
            self.of_pr.iter().flat_map(|(pr, repairs)| repairs.iter().map(|repair| (*pr, repair)));
        repairs
            .filter(|(_, repair)| repair.by == Ending::Fix)
            .map(|(pr, repair)| (pr, repair.commit))
    }

    /// The fixes that link a build.
    pub fn of_build(&self, url: &str) -> &[Repair<'a>] {
        self.of_build.get(build_address(url).as_str()).map_or(&[], Vec::as_slice)
    }

    /// The commits within some times that changed a file or test which the report shows failing.
    pub fn changes_to(
        &self,
        report: &Report<'_>,
        times: Range<Time>,
    ) -> impl Iterator<Item = &'a CommitRow> {
        let lists = report.failing_files.iter().filter_map(|file| self.changes_to.get(file));
        lists.flat_map(move |commits| {
            let position = |time: Time| commits.partition_point(|commit| commit.time < Some(time));
            commits[position(times.start)..position(times.end)].iter().copied()
        })
    }

    /// The first commit within `times` that names no PR but still repairs the failure. It has to
    /// change what fails, and its title has to be about disabling a test or repairing a build or
    /// test.
    pub fn unnamed(&self, report: &Report<'_>, times: Range<Time>) -> Option<Repair<'a>> {
        let is_repair = |commit: &&CommitRow| {
            let disables_test = report.cause.test.is_some() && disables(title(commit));
            can_be_a_fix(commit)
                && !self.named.contains(commit.hash.as_str())
                && (disables_test || speaks_of_ci(title(commit)))
        };
        let commit = self.changes_to(report, times).find(is_repair)?;
        Some(Repair {
            by: Ending::Fix,
            commit,
            builds: &[],
            url: None,
            is_about_ci: true,
            names_pr: false,
        })
    }
}

fn title(commit: &CommitRow) -> &str {
    commit.title.as_deref().unwrap_or_default()
}

/// Reverts, relands and ports to GN or Bazel don't count as fixes. Such ports follow many commits
/// that broke nothing on Buildbot.
fn can_be_a_fix(commit: &CommitRow) -> bool {
    let is_port =
        |file: &String| file.starts_with("llvm/utils/gn/") || file.starts_with("utils/bazel/");
    let says_port =
        crate::text::regex!(r"(?i-u)^\[(?:gn|gn build|bazel)\]").is_match(title(commit));
    let only_ports = !commit.files.is_empty() && commit.files.iter().all(is_port);
    commit.reverts.is_empty() && commit.relands.is_empty() && !says_port && !only_ports
}
