//! What statistics can be grouped and filtered by.

use chrono::{Datelike, NaiveDate, Weekday};

use crate::model::Time;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key {
    /// As the command line spells it.
    pub name: &'static str,
    /// Its column in the statistics.
    pub column: &'static str,
    pub scope: Scope,
    /// The column that it comes from in `failures`, `pull_requests` and `premerge`, or empty.
    sources: [&'static str; 3],
    pub help: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    PullRequest,
    Time,
    Failure,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Table {
    Failures,
    PullRequests,
    Premerge,
}

const fn key(
    name: &'static str,
    column: &'static str,
    scope: Scope,
    sources: [&'static str; 3],
    help: &'static str,
) -> Key {
    Key { name, column, scope, sources, help }
}

const fn failure_key(
    name: &'static str,
    column: &'static str,
    in_premerge: &'static str,
    help: &'static str,
) -> Key {
    key(name, column, Scope::Failure, [column, "", in_premerge], help)
}

const fn premerge_key(name: &'static str, help: &'static str) -> Key {
    key(name, name, Scope::Failure, ["", "", name], help)
}

const TIMES: [&str; 3] = ["time", "merged_at", "time"];

#[rustfmt::skip]
pub const KEYS: &[Key] = &[
    key("author", "author", Scope::PullRequest, ["pr_author", "author", "pr_author"], "The PR's author, in any case"),
    key("target", "target", Scope::PullRequest, ["pr_targets", "targets", "pr_targets"], "A backend that the PR is about"),
    key("project", "project", Scope::PullRequest, ["pr_projects", "projects", ""], "A top-level directory that the PR changes"),
    key("day", "day", Scope::Time, TIMES, "The day, in UTC"),
    key("week", "week", Scope::Time, TIMES, "The week, by its Monday"),
    key("month", "month", Scope::Time, TIMES, "The month, by its first day"),
    failure_key("builder", "builder", "", "The builder"),
    failure_key("worker", "worker", "", "The machine that ran the build"),
    failure_key("arch", "arch", "arch", "The builder's architecture"),
    failure_key("os", "os", "platform", "The builder's operating system"),
    failure_key("source", "source", "", "comment or mail"),
    failure_key("status", "status", "", "\"new failure\", or what a direct mail says"),
    failure_key("step", "step", "", "The step that failed"),
    failure_key("kind", "kind", "kind", "The kind of cause"),
    failure_key("rule", "rule", "rule", "The rule that found the cause"),
    failure_key("failing-target", "failing_target", "", "The backend that holds the failing file or test"),
    failure_key("origin", "origin", "", "Whether the PR is inside or outside the failing backend"),
    failure_key("build-target", "build_target", "build_errors", "The ninja output that failed"),
    failure_key("file", "file", "file", "The file with the first error"),
    failure_key("test", "test", "failed_tests", "The test that failed"),
    failure_key("signature", "signature", "signature", "The hash of the cause"),
    failure_key("verdict", "verdict", "", "related, unrelated or unknown"),
    premerge_key("check", "With --premerge: tests, format or lint"),
    premerge_key("platform", "With --premerge: linux or windows"),
    premerge_key("outcome", "With --premerge: failure or success"),
];

impl Key {
    /// Takes the name of the key or of its column.
    pub fn named(name: &str) -> Option<Key> {
        KEYS.iter().copied().find(|key| key.name == name || key.column == name)
    }

    /// For a name that is written in the code.
    pub fn of(name: &'static str) -> Key {
        Key::named(name).expect("the code names only keys that exist")
    }

    pub fn source(&self, table: Table) -> Option<&'static str> {
        Some(self.sources[table as usize]).filter(|source| !source.is_empty())
    }

    /// The first day of the period that a time key puts `time` in.
    pub fn period_of(&self, time: Time) -> Option<NaiveDate> {
        let day = time.date_naive();
        match self.name {
            "week" => day.week(Weekday::Mon).checked_first_day(),
            "month" => day.with_day(1),
            _ => Some(day),
        }
    }
}
