//! The rows of the public tables. docs/dataset.md gives each column's meaning.

use serde::Serialize;

use crate::bots::NEW_FAILURE;
use crate::mail::Time;

#[derive(Debug, Default, Clone)]
pub struct Failure {
    pub failure_id: String,
    pub time: Option<Time>,
    pub source: String,
    pub status: String,
    pub builder: String,
    pub builder_id: Option<i64>,
    pub build: Option<i64>,
    pub worker: Option<String>,
    pub url: String,
    pub projects: Vec<String>,
    pub step_number: Option<i64>,
    pub step: Option<String>,
    pub arch: Option<String>,
    pub os: Option<String>,
    pub pr: Option<i64>,
    pub pr_title: Option<String>,
    pub pr_author: Option<String>,
    pub author_source: Option<String>,
    pub author_login: Option<String>,
    pub author_name: Option<String>,
    pub pr_targets: Option<Vec<String>>,
    pub pr_projects: Option<Vec<String>>,
    pub blamelist: Option<Vec<String>>,
    pub kind: String,
    pub rule: Option<String>,
    pub message: Option<String>,
    pub file: Option<String>,
    pub line: Option<i64>,
    pub test: Option<String>,
    pub raised_in: Option<String>,
    pub substep: Option<String>,
    pub build_target: Option<String>,
    pub failing_target: Option<String>,
    pub origin: Option<String>,
    pub signature: Option<String>,
    pub verdict: String,
    pub evidence: Vec<String>,
    pub input: String,
    pub offset: i64,
    pub message_id: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Diagnostic {
    pub failure_id: String,
    pub position: i64,
    pub kind: String,
    pub rule: String,
    pub message: Option<String>,
    pub file: Option<String>,
    pub line: Option<i64>,
    pub test: Option<String>,
    pub raised_in: Option<String>,
    pub build_target: Option<String>,
    pub failing_target: Option<String>,
    pub signature: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Log {
    pub failure_id: String,
    pub log: Option<String>,
    pub command: Option<String>,
}

#[derive(Debug, Default, Clone, Serialize)]
pub struct PullRequest {
    pub pr: i64,
    pub title: Option<String>,
    pub author: Option<String>,
    pub author_source: Option<String>,
    pub author_login: Option<String>,
    pub author_name: Option<String>,
    pub projects: Option<Vec<String>>,
    pub targets: Option<Vec<String>>,
    pub files: Option<Vec<String>>,
    pub commit: Option<String>,
    pub merged_at: Option<Time>,
    pub reverted_at: Option<Time>,
    pub hours_to_revert: Option<f64>,
    pub revert_commit: Option<String>,
    pub reverted_by: Option<i64>,
    pub relanded_at: Option<Time>,
    pub reland_commit: Option<String>,
    pub relanded_by: Option<i64>,
    pub reverts: Vec<i64>,
    pub relands: Vec<i64>,
}

#[derive(Debug, Clone)]
pub struct CommitRow {
    pub hash: String,
    pub time: Option<Time>,
    pub author_name: Option<String>,
    pub title: Option<String>,
    pub pr: Option<i64>,
    pub on_main: bool,
    pub projects: Vec<String>,
    pub files: Vec<String>,
    pub reverts: Vec<i64>,
    pub relands: Vec<i64>,
}

#[derive(Debug, Default, Clone, Serialize)]
pub struct PremergeResult {
    pub pr: i64,
    pub pr_author: Option<String>,
    pub pr_targets: Option<Vec<String>>,
    pub time: Option<Time>,
    pub check: String,
    pub tool: Option<String>,
    pub platform: Option<String>,
    pub arch: Option<String>,
    pub outcome: String,
    pub tests_passed: Option<i64>,
    pub tests_skipped: Option<i64>,
    pub tests_failed: Option<i64>,
    pub failed_tests: Vec<String>,
    pub build_errors: Vec<String>,
    pub likely_already_failing: Vec<String>,
    pub kind: Option<String>,
    pub rule: Option<String>,
    pub message: Option<String>,
    pub file: Option<String>,
    pub line: Option<i64>,
    pub signature: Option<String>,
    pub input: String,
    pub offset: i64,
    pub message_id: Option<String>,
}

impl Failure {
    /// Only these feed verdicts and rates: other mail repeats a failure that was already there.
    pub fn is_green_to_red(&self) -> bool {
        self.status == NEW_FAILURE
    }

    /// Fills the columns that come from the PR.
    pub fn describe(&mut self, pull_request: &PullRequest) {
        self.pr_title = pull_request.title.clone();
        self.pr_author = pull_request.author.clone();
        self.author_source = pull_request.author_source.clone();
        self.author_login = pull_request.author_login.clone();
        self.author_name = pull_request.author_name.clone();
        self.pr_targets = pull_request.targets.clone();
        self.pr_projects = pull_request.projects.clone();
        let is_inside =
            self.failing_target.as_deref().and_then(|backend| pull_request.touches(backend));
        self.origin =
            is_inside.map(|is_inside| if is_inside { "inside" } else { "outside" }.to_owned());
    }
}

impl PullRequest {
    /// Whether the title names the backend or the files lie in it. Unknown without either.
    pub fn touches(&self, backend: &str) -> Option<bool> {
        let in_files = crate::llvm::backends::changed_in(self.files.as_deref().unwrap_or_default())
            .contains(backend);
        Some(in_files || self.targets.as_ref()?.iter().any(|target| target == backend))
    }
}
