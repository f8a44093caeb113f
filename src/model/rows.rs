//! The rows of the public tables. docs/dataset.md gives each column's meaning.
//!
//! Scripts depend on these columns: add at the end, and never rename or remove.

use chrono::{NaiveDate, TimeDelta};
use serde::Serialize;

use super::{
    AuthorSource, Check, Confidence, CulpritSource, Ending, Evidence, Excerpt, Files, Kind,
    Outcome, Place, Position, Source, State, Time, Verdict, row,
};

row! {
    #[derive(Debug, Default, Clone)]
    pub struct Failure {
        pub failure_id: String,
        pub time: Option<Time>,
        pub source: Source,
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
        pub author_source: Option<AuthorSource>,
        pub author_login: Option<String>,
        pub author_name: Option<String>,
        pub pr_targets: Option<Vec<String>>,
        pub pr_projects: Option<Vec<String>>,
        pub blamelist: Option<Vec<String>>,
        pub kind: Kind,
        pub rule: Option<String>,
        pub message: Option<String>,
        pub file: Option<String>,
        pub line: Option<i64>,
        pub test: Option<String>,
        pub raised_in: Option<String>,
        pub substep: Option<String>,
        pub build_target: Option<String>,
        pub failing_target: Option<String>,
        pub origin: Option<Position>,
        pub signature: Option<String>,
        pub verdict: Verdict,
        pub evidence: Vec<Evidence>,
        pub input: String,
        pub offset: i64,
        pub message_id: Option<String>,
        pub incident_id: Option<String>,
        pub suite: Option<String>,
        pub mail_verdict: Verdict,
        pub history_verdict: Option<Verdict>,
        pub confidence: Option<Confidence>,
        pub correction: Option<String>,
        pub revision: Option<String>,
        pub passed_revision: Option<String>,
        pub suspects: Option<Vec<String>>,
        pub culprit_commit: Option<String>,
        pub culprit_pr: Option<i64>,
        pub flaky: bool,
    }
}

row! {
    #[derive(Debug, Default, Clone, Serialize)]
    pub struct Incident {
        pub incident_id: String,
        pub pr: Option<i64>,
        pub pr_author: Option<String>,
        pub pr_title: Option<String>,
        pub pr_targets: Option<Vec<String>>,
        pub kind: Kind,
        pub message: Option<String>,
        pub file: Option<String>,
        pub test: Option<String>,
        pub failing_target: Option<String>,
        pub first_seen: Option<Time>,
        pub last_seen: Option<Time>,
        pub failures: i64,
        pub builders: i64,
        pub bystanders: Vec<i64>,
        pub ended_by: Option<Ending>,
        pub end_commit: Option<String>,
        pub ended_at: Option<Time>,
        pub hours_broken: Option<f64>,
        pub culprit_source: Option<CulpritSource>,
        pub url: String,
        pub green_at: Option<Time>,
        pub state: State,
        pub hours_to_green: Option<f64>,
    }
}

impl Incident {
    /// With no known end, an incident counts as open for this long after its last report.
    const OPEN_FOR: TimeDelta = TimeDelta::days(7);

    /// Its state as it stood at `time`. A recovery that only mail shows has no time, and always counts.
    pub fn state_at(&self, time: Time) -> State {
        let has_recovered =
            self.green_at.map_or(self.state == State::Recovered, |green| green <= time);
        if self.ended_by.is_some() && self.ended_at.is_none_or(|end| end <= time) {
            State::Repaired
        } else if has_recovered {
            State::Recovered
        } else if self.last_seen.is_some_and(|last| time - last <= Self::OPEN_FOR) {
            State::Open
        } else {
            State::Unknown
        }
    }
}

row! {
    #[derive(Debug, Clone, Serialize)]
    pub struct Mention {
        pub time: Option<Time>,
        pub place: Place,
        pub pr: Option<i64>,
        pub commit: Option<String>,
        pub author: Option<String>,
        pub url: String,
        pub builder_id: Option<i64>,
        pub build: Option<i64>,
        pub builder: Option<String>,
        pub failure_id: Option<String>,
        pub text: String,
        pub incident_id: Option<String>,
    }
}

row! {
    #[derive(Debug, Default, Clone, PartialEq)]
    pub struct Cause {
        pub failure_id: String,
        pub position: i64,
        pub kind: Kind,
        pub rule: String,
        pub message: Option<String>,
        pub file: Option<String>,
        pub line: Option<i64>,
        pub test: Option<String>,
        pub raised_in: Option<String>,
        pub build_target: Option<String>,
        pub failing_target: Option<String>,
        pub signature: Option<String>,
        pub log_line: Option<i64>,
    }
}

row! {
    #[derive(Debug, Clone)]
    pub struct Log {
        pub failure_id: String,
        pub log: Option<Excerpt>,
        pub command: Option<Excerpt>,
    }
}

row! {
    #[derive(Debug, Default, Clone, Serialize)]
    pub struct PullRequest {
        pub pr: i64,
        pub title: Option<String>,
        pub author: Option<String>,
        pub author_source: Option<AuthorSource>,
        pub author_login: Option<String>,
        pub author_name: Option<String>,
        pub projects: Option<Vec<String>>,
        pub targets: Option<Vec<String>>,
        pub files: Option<Files>,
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
        pub lines_added: Option<i64>,
        pub lines_removed: Option<i64>,
        pub fixed_at: Option<Time>,
        pub fix_commit: Option<String>,
        pub fixed_by: Option<i64>,
        pub hours_to_fix: Option<f64>,
        pub only_in_history: bool,
    }
}

row! {
    #[derive(Debug, Clone, Serialize)]
    pub struct CommitRow {
        pub hash: String,
        pub time: Option<Time>,
        pub author_name: Option<String>,
        pub title: Option<String>,
        pub pr: Option<i64>,
        pub on_main: bool,
        pub projects: Vec<String>,
        pub files: Files,
        pub reverts: Vec<i64>,
        pub relands: Vec<i64>,
    }
}

row! {
    #[derive(Debug, Default, Clone, Serialize)]
    pub struct PremergeResult {
        pub pr: i64,
        pub pr_author: Option<String>,
        pub pr_targets: Option<Vec<String>>,
        pub time: Option<Time>,
        pub check: Check,
        pub tool: Option<String>,
        pub platform: Option<String>,
        pub arch: Option<String>,
        pub outcome: Outcome,
        pub tests_passed: Option<i64>,
        pub tests_skipped: Option<i64>,
        pub tests_failed: Option<i64>,
        pub failed_tests: Vec<String>,
        pub build_errors: Vec<String>,
        pub likely_already_failing: Vec<String>,
        pub kind: Option<Kind>,
        pub rule: Option<String>,
        pub message: Option<String>,
        pub file: Option<String>,
        pub line: Option<i64>,
        pub signature: Option<String>,
        pub input: String,
        pub offset: i64,
        pub message_id: Option<String>,
    }
}

row! {
    #[derive(Debug, Default, Clone)]
    pub struct BuilderDay {
        pub builder: String,
        /// The day's first moment.
        pub start: Time,
        pub builds: i64,
        pub rated_builds: i64,
        pub failed_builds: i64,
        pub turned_red: i64,
        pub red_hours: f64,
        pub turns_in_mail: i64,
        pub reported_turns: i64,
        pub last_failure_url: Option<String>,
        /// Null unless the input has logs from Buildbot.
        pub explained_turns: Option<i64>,
        pub builds_after_pass: i64,
        pub flakes: i64,
    }
}

row! {
    #[derive(Debug, Clone)]
    pub struct Coverage {
        pub list: Option<String>,
        pub week: NaiveDate,
        /// Null where only a format 1 dataset, which kept no counts by week, knows of the mail.
        pub messages: Option<i64>,
        pub is_gap: bool,
    }
}

row! {
    #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Problem {
        pub input: String,
        /// In the decompressed input.
        pub offset: Option<i64>,
        pub reason: String,
        /// Null where the input could not be read at all.
        pub input_hash: Option<String>,
    }
}
