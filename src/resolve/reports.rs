//! What one report shows on its own, before it is compared with any other.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::main_branch::Main;
use crate::llvm::{reach, suites};
use crate::model::{Cause, CommitRow, Failure, Kind, PullRequest, Source, Time};
use crate::text::regex;

/// A test that failed in the same way on this many PRs is probably flaky, so another error in the
/// same excerpt is preferred.
const FAMILIAR_PRS: usize = 3;

static NO_CAUSE: LazyLock<Cause> = LazyLock::new(Cause::default);

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Class {
    Test,
    /// The same source gives the same error every time.
    BuildError,
    /// A generated header is missing, which is often a race.
    Race,
    Timeout,
    Machine,
    /// Nothing specific shows, or a tool died without saying why.
    #[default]
    Vague,
}

pub struct Report<'a> {
    pub failure: &'a Failure,
    /// Every error in the excerpt.
    pub errors: &'a [Cause],
    /// The one of them that the report is judged by.
    pub cause: &'a Cause,
    pub class: Class,
    /// The source files and the test that the cause names.
    pub failing_files: Vec<String>,
    pub pull_request: Option<&'a PullRequest>,
    /// The PR with its reverts and relands.
    pub family: Option<i64>,
    /// When the builder next reported a turn to red. It must have passed before that.
    pub next_turn: Option<Time>,
}

/// `failures` are in time order, and `diagnostics` in the order of their failures.
pub fn all<'a>(
    failures: &'a [Failure],
    diagnostics: &'a [Cause],
    main: &'a Main,
) -> Vec<Report<'a>> {
    let mut logs = diagnostics.chunk_by(|a, b| a.failure_id == b.failure_id).peekable();
    let mut prs: HashMap<&Option<String>, HashSet<Option<i64>>> = HashMap::default();
    let mut with_errors = Vec::new();
    for failure in failures {
        let errors =
            logs.next_if(|log| log[0].failure_id == failure.failure_id).unwrap_or_default();
        for error in errors.iter().filter(|_| failure.source != Source::Build) {
            prs.entry(&error.signature).or_default().insert(failure.pr);
        }
        with_errors.push((failure, errors));
    }
    let report = |(failure, errors): (&'a Failure, &'a [Cause])| {
        let pull_request = main.notified(failure);
        // A flake can come first in an excerpt, and hide the test that the PR broke.
        let says_least = |error: &&Cause| {
            let is_familiar = error.kind == Kind::Test
                && prs.get(&error.signature).is_some_and(|prs| prs.len() >= FAMILIAR_PRS);
            (!changes_any(pull_request, &failing_files(error)), is_familiar)
        };
        let alike = errors.iter().filter(|error| error.kind == failure.kind);
        let cause = alike.min_by_key(says_least).unwrap_or(&NO_CAUSE);
        Report {
            failure,
            errors,
            cause,
            class: class_of(cause),
            failing_files: failing_files(cause),
            pull_request,
            family: failure.pr.map(|pr| main.families.of(pr)),
            next_turn: None,
        }
    };
    let mut reports: Vec<Report<'a>> = with_errors.into_par_iter().map(report).collect();
    let mut turns: HashMap<&str, Time> = HashMap::default();
    for report in reports.iter_mut().rev() {
        let Some(time) = report.failure.time else { continue };
        report.next_turn = turns.get(report.builder()).copied().filter(|turn| *turn > time);
        if report.failure.is_green_to_red() {
            turns.insert(report.builder(), time);
        }
    }
    reports
}

fn failing_files(cause: &Cause) -> Vec<String> {
    let tests = cause.test.iter().flat_map(|test| suites::test_files(test));
    tests.chain(cause.file.clone()).chain(cause.raised_in.clone()).collect()
}

fn changes_any(pull_request: Option<&PullRequest>, files: &[String]) -> bool {
    let changed = pull_request.and_then(|row| row.files.as_ref());
    changed.is_some_and(|changed| files.iter().any(|file| changed.has(file)))
}

fn class_of(cause: &Cause) -> Class {
    let misses_generated_header = regex!(
        r"\.(?:inc|gen|def)['’?]?(?: file not found|: No such file)|[Cc]annot open include file: '[^']*\.(?:inc|gen|def)'"
    );
    let is_wordless = ["crash", "target-failed", "cmake-failed"].contains(&cause.rule.as_str());
    match cause.kind {
        Kind::Timeout => Class::Timeout,
        _ if cause.signature.is_none() => Class::Vague,
        Kind::Infrastructure => Class::Machine,
        Kind::Test => Class::Test,
        _ if misses_generated_header.is_match(cause.message.as_deref().unwrap_or_default()) => {
            Class::Race
        }
        _ if is_wordless || cause.kind == Kind::Unknown => Class::Vague,
        _ => Class::BuildError,
    }
}

impl<'a> Report<'a> {
    /// The signature, except for timeouts and machine faults, which any PR can draw.
    pub fn signature(&self) -> Option<&'a str> {
        let is_telling = !matches!(self.class, Class::Timeout | Class::Machine);
        self.cause.signature.as_deref().filter(|_| is_telling)
    }

    /// The message of a failed assertion or a fatal error. It is the same whichever test triggered
    /// it.
    pub fn assertion(&self) -> Option<&'a str> {
        let rules = ["assertion", "llvm-error", "unreachable", "bad-machine-code"];
        self.cause.message.as_deref().filter(|_| rules.contains(&self.cause.rule.as_str()))
    }

    /// False for a build that is known only from its log.
    pub fn was_sent(&self) -> bool {
        self.failure.source != Source::Build
    }

    pub fn builder(&self) -> &'a str {
        &self.failure.builder
    }

    pub fn merged_at(&self) -> Option<Time> {
        self.pull_request?.merged_at
    }

    /// Whether the commit changes a file or test that fails here.
    pub fn is_changed_by(&self, commit: &CommitRow) -> bool {
        self.failing_files.iter().any(|file| commit.files.has(file))
    }

    pub fn changed_what_fails(&self) -> bool {
        changes_any(self.pull_request, &self.failing_files)
    }

    pub fn changed_test(&self) -> bool {
        let test = self.cause.test.as_deref().unwrap_or_default();
        changes_any(self.pull_request, &suites::test_files(test))
    }

    pub fn changed_file(&self) -> bool {
        let tests = suites::test_files(self.cause.test.as_deref().unwrap_or_default());
        let mut sources = self.failing_files.iter().filter(|file| !tests.contains(file));
        sources.any(|file| changes_any(self.pull_request, std::slice::from_ref(file)))
    }

    /// Whether nothing that the PR changed can reach any error in the excerpt.
    pub fn is_out_of_reach(&self) -> bool {
        let changed =
            self.pull_request.and_then(|row| row.files.as_deref().or(row.projects.as_deref()));
        let is_out = |error: &Cause| {
            reach::is_out_of_reach(self.failure, error, changed.unwrap_or_default())
        };
        self.class != Class::Machine
            && !self.changed_what_fails()
            && is_out(self.cause)
            && self.errors.iter().all(is_out)
    }

    pub fn touches_backend(&self) -> bool {
        let backend = self.cause.failing_target.as_deref();
        self.pull_request
            .zip(backend)
            .is_some_and(|(row, backend)| row.touches(backend) == Some(true))
    }

    /// Whether the PR changed code in the failing project. In a backend's test, it has to be that
    /// backend or code that all of them share.
    pub fn is_near(&self) -> bool {
        let Some(project) = reach::failing_project(self.cause) else { return false };
        let touches_backend = self.touches_backend();
        let is_own_code = |file: &String| {
            file.split('/').next() == Some(project)
                && !file.contains("/test/")
                && (touches_backend || !file.starts_with("llvm/lib/Target/"))
        };
        self.pull_request
            .and_then(|row| row.files.as_ref())
            .is_some_and(|files| files.iter().any(is_own_code))
    }
}
