//! What one report shows on its own, before it is compared with any other.

use std::collections::{BTreeMap, HashMap};

use chrono::TimeDelta;

use crate::llvm::reach;
use crate::model::{Evidence, Failure, Kind, Named, Position, PullRequest, Time, Verdict};
use crate::resolve::reverts::Families;
use crate::text::regex;

/// How long after a merge a report may come, from a builder whose delay is not known.
const LONGEST_DELAY: TimeDelta = TimeDelta::hours(12);
const DELAYS_NEEDED: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Class {
    Test,
    /// The same source gives the same error every time.
    BuildError,
    /// A generated header is missing, which is often a race.
    Race,
    /// A tool died without saying why.
    Erratic,
    Timeout,
    Machine,
    /// Nothing specific shows, or the builder was red already.
    Silent,
}

/// The times between which a PR merged. They are equal where its commit mail was read.
#[derive(Debug, Clone, Copy)]
pub struct Merge {
    pub earliest: Time,
    pub latest: Time,
}

pub struct Report<'a> {
    pub failure: &'a Failure,
    pub pull_request: Option<&'a PullRequest>,
    /// The PR with its reverts and relands.
    pub family: Option<i64>,
    pub class: Class,
    pub merge: Option<Merge>,
    /// Whether the PR changed the failing file or test.
    pub direct: Vec<Evidence>,
    pub is_out_of_reach: bool,
}

pub fn all<'a>(
    failures: &'a [Failure],
    pull_requests: &'a BTreeMap<i64, PullRequest>,
    families: &Families,
) -> Vec<Report<'a>> {
    let merges = merges(failures, pull_requests);
    let report = |failure: &'a Failure| {
        let pull_request = failure.pr.and_then(|pr| pull_requests.get(&pr));
        let class = class_of(failure);
        let files = pull_request.and_then(|row| row.files.as_deref()).unwrap_or_default();
        let reach = pull_request.and_then(|row| row.files.as_deref().or(row.projects.as_deref()));
        let direct = if matches!(class, Class::Timeout | Class::Machine | Class::Silent) {
            Vec::new()
        } else {
            direct(failure, files)
        };
        Report {
            failure,
            pull_request,
            family: failure.pr.map(|pr| families.of(pr)),
            class,
            merge: match failure.pr {
                Some(pr) => merges.get(&pr).copied(),
                None => failure.time.map(|time| Merge { earliest: time, latest: time }),
            },
            is_out_of_reach: direct.is_empty()
                && class != Class::Machine
                && failure.is_green_to_red()
                && reach::is_out_of_reach(failure, reach.unwrap_or_default()),
            direct,
        }
    };
    failures.iter().map(report).collect()
}

impl<'a> Report<'a> {
    /// The signature, where it can be evidence.
    pub fn signature(&self) -> Option<&'a str> {
        let is_telling = !matches!(self.class, Class::Timeout | Class::Machine | Class::Silent);
        self.failure.signature.as_deref().filter(|_| is_telling)
    }

    /// What a tool said as it gave up, which is the same whichever test made it do so.
    pub fn assertion(&self) -> Option<&'a str> {
        let rules = ["assertion", "llvm-error", "unreachable", "bad-machine-code"];
        let is_assertion = rules.contains(&self.failure.rule.as_deref()?);
        self.failure.message.as_deref().filter(|_| is_assertion)
    }

    pub fn builder(&self) -> &'a str {
        &self.failure.builder
    }

    pub fn passed_next_build(&self) -> bool {
        self.failure.history_verdict == Some(Verdict::Unrelated)
    }

    pub fn touches_backend(&self) -> bool {
        self.failure.origin == Some(Position::Inside) && !self.is_out_of_reach
    }

    /// Whether the PR changed code in the failing project. In a backend's test, it has to be that
    /// backend or code that all of them share.
    pub fn is_near(&self) -> bool {
        let Some(project) = reach::failing_project(self.failure) else { return false };
        let files = self.pull_request.and_then(|row| row.files.as_deref()).unwrap_or_default();
        let is_own_code = |file: &String| {
            file.split('/').next() == Some(project)
                && !file.contains("/test/")
                && (self.touches_backend() || !file.starts_with("llvm/lib/Target/"))
        };
        !self.is_out_of_reach && files.iter().any(is_own_code)
    }

    pub fn machine_fault(&self) -> Evidence {
        [Evidence::DiskFull, Evidence::CompilerKilled, Evidence::CheckoutFailed]
            .into_iter()
            .find(|reason| self.failure.rule.as_deref() == Some(reason.name()))
            .unwrap_or(Evidence::MachineFault)
    }
}

fn class_of(failure: &Failure) -> Class {
    let misses_generated_header = regex!(
        r"\.(?:inc|gen|def)['’?]?(?: file not found|: No such file)|[Cc]annot open include file: '[^']*\.(?:inc|gen|def)'"
    );
    let is_wordless = ["crash", "target-failed", "linker-failed", "cmake-failed"]
        .contains(&failure.rule.as_deref().unwrap_or_default());
    match failure.kind {
        _ if !failure.is_green_to_red() => Class::Silent,
        Kind::Timeout => Class::Timeout,
        _ if failure.signature.is_none() => Class::Silent,
        Kind::Infrastructure => Class::Machine,
        Kind::Test => Class::Test,
        _ if misses_generated_header.is_match(failure.message.as_deref().unwrap_or_default()) => {
            Class::Race
        }
        _ if is_wordless || failure.kind == Kind::Unknown => Class::Erratic,
        _ => Class::BuildError,
    }
}

/// The evidence that `files` are the very thing that fails.
pub fn direct(failure: &Failure, files: &[String]) -> Vec<Evidence> {
    let is_test =
        |file: &String| failure.test.as_ref().is_some_and(|test| reach::is_test_file(file, test));
    let mut failing = [&failure.file, &failure.raised_in].into_iter().flatten();
    let changed_file = failing.any(|file| files.contains(file) && !is_test(file));
    [(changed_file, Evidence::ChangedFile), (files.iter().any(is_test), Evidence::ChangedTest)]
        .into_iter()
        .filter_map(|(holds, reason)| holds.then_some(reason))
        .collect()
}

/// Without commit mail, a merge lies before the PR's reports by no more than their builders' delays.
fn merges(failures: &[Failure], pull_requests: &BTreeMap<i64, PullRequest>) -> HashMap<i64, Merge> {
    let merged_at = |failure: &Failure| pull_requests.get(&failure.pr?)?.merged_at;
    let mut delays: HashMap<&str, Vec<TimeDelta>> = HashMap::new();
    for failure in failures {
        if let Some((time, merged)) = failure.time.zip(merged_at(failure)) {
            delays.entry(&failure.builder).or_default().push(time - merged);
        }
    }
    delays.retain(|_, delays| delays.len() >= DELAYS_NEEDED);
    delays.values_mut().for_each(|delays| delays.sort_unstable());
    let mut merges: HashMap<i64, Merge> = HashMap::new();
    for failure in failures {
        let merge = match (merged_at(failure), failure.time) {
            (Some(merged), _) => Merge { earliest: merged, latest: merged },
            (None, Some(time)) => {
                let usual = delays
                    .get(failure.builder.as_str())
                    .map(|delays| delays[delays.len() * 9 / 10] * 2);
                let delay = usual.unwrap_or(LONGEST_DELAY).clamp(TimeDelta::zero(), LONGEST_DELAY);
                Merge { earliest: time - delay, latest: time }
            }
            (None, None) => continue,
        };
        if let Some(pr) = failure.pr {
            let known = merges.entry(pr).or_insert(merge);
            (known.earliest, known.latest) =
                (known.earliest.min(merge.earliest), known.latest.min(merge.latest));
        }
    }
    merges
}
