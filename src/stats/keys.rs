//! What statistics can be grouped and filtered by.

use std::ops::Range;

use chrono::{Datelike, Days, Months, NaiveDate};
use polars::prelude::*;
use polars_lazy::prelude::*;

use super::heading::{Format, Heading};
use crate::model::time::{midnight, monday};
use crate::model::{Cell, Table, Time};
use crate::tables::columns::{column_of, to_values};
use crate::text::regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key {
    /// Its column in the statistics. The command line spells it with `-` for `_`.
    pub column: &'static str,
    pub scope: Scope,
    /// The column that it comes from in `failures`, `pull_requests` and `premerge`, or empty.
    sources: [&'static str; 3],
    pub help: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    PullRequest,
    Time(Period),
    Failure,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Period {
    Day,
    Week,
    Month,
    Quarter,
    /// All time, and what has none.
    All,
}

macro_rules! keys {
    ($($constant:ident = $column:literal, $scope:expr, $sources:expr, $help:literal;)+) => {
        $(pub const $constant: Key = Key { column: $column, scope: $scope, sources: $sources, help: $help };)+
        pub const KEYS: &[Key] = &[$($constant),+];
    };
}

const TIMES: [&str; 3] = ["time", "merged_at", "time"];

keys! {
    AUTHOR = "author", Scope::PullRequest, ["pr_author", "author", "pr_author"], "The author of the PR, commit or patch that was reported";
    TARGET = "target", Scope::PullRequest, ["pr_targets", "targets", "pr_targets"], "A backend that the PR is about, or the target that a bot names";
    PROJECT = "project", Scope::PullRequest, ["pr_projects", "projects", ""],
        "A top-level directory that the PR changes";
    DAY = "day", Scope::Time(Period::Day), TIMES, "The day, in UTC";
    WEEK = "week", Scope::Time(Period::Week), TIMES, "The week, by its Monday";
    MONTH = "month", Scope::Time(Period::Month), TIMES, "The month, by its first day";
    QUARTER = "quarter", Scope::Time(Period::Quarter), TIMES, "The quarter, by its first day";
    BUILDER = "builder", Scope::Failure, ["builder", "", ""], "The builder";
    WORKER = "worker", Scope::Failure, ["worker", "", ""], "The machine that ran the build";
    ARCH = "arch", Scope::Failure, ["arch", "", "arch"], "The builder's architecture";
    OS = "os", Scope::Failure, ["os", "", "platform"], "The builder's operating system";
    SOURCE = "source", Scope::Failure, ["source", "", ""], "comment, mail, or build for a failure known only from its log";
    BOT = "bot", Scope::Failure, ["bot", "", ""], "The bot that reported it";
    STATUS = "status", Scope::Failure, ["status", "", ""], "\"new failure\", or what a bot's mail says";
    NOTIFIED = "notified", Scope::Failure, ["notified", "", ""], "Whether a bot told anyone of it";
    STEP = "step", Scope::Failure, ["step", "", ""], "The step that failed";
    KIND = "kind", Scope::Failure, ["kind", "", "kind"], "The kind of cause";
    RULE = "rule", Scope::Failure, ["rule", "", "rule"], "The rule that found the cause";
    FAILING_TARGET = "failing_target", Scope::Failure, ["failing_target", "", ""],
        "The backend that holds the failing file or test";
    ORIGIN = "origin", Scope::Failure, ["origin", "", ""], "inside if the PR is about the failing backend or changes it, or else outside";
    BUILD_TARGET = "build_target", Scope::Failure, ["build_target", "", "build_errors"],
        "The ninja output that failed";
    FILE = "file", Scope::Failure, ["file", "", "file"], "The file with the first error";
    TEST = "test", Scope::Failure, ["test", "", "failed_tests"], "The test that failed";
    SUITE = "suite", Scope::Failure, ["suite", "", ""], "The suite of the test that failed";
    PR = "pr", Scope::Failure, ["pr", "", "pr"], "The PR that was notified";
    INCIDENT = "incident", Scope::Failure, ["incident_id", "", ""], "The id of the incident";
    OUTAGE = "outage", Scope::Failure, ["outage_id", "", ""], "The id of the outage";
    SIGNATURE = "signature", Scope::Failure, ["signature", "", "signature"], "The hash of the cause";
    VERDICT = "verdict", Scope::Failure, ["verdict", "", ""], "related, unrelated or unknown";
    CONFIDENCE = "confidence", Scope::Failure, ["confidence", "", ""], "How sure the verdict is: confirmed or likely";
    EVIDENCE = "evidence", Scope::Failure, ["evidence", "", ""], "A kind of evidence behind the verdict";
    FLAKY = "flaky", Scope::Failure, ["flaky", "", ""], "Only the failures of tests that flaked, in no incident or outage";
    MAIL_VERDICT = "mail_verdict", Scope::Failure, ["mail_verdict", "", ""], "The verdict without build history";
    HISTORY_VERDICT = "history_verdict", Scope::Failure, ["history_verdict", "", ""], "The verdict from the builder's next build alone";
    CHECK = "check", Scope::Failure, ["", "", "check"], "With --premerge: tests, format, lint or abi";
    PLATFORM = "platform", Scope::Failure, ["", "", "platform"], "With --premerge: linux or windows";
    OUTCOME = "outcome", Scope::Failure, ["", "", "outcome"], "With --premerge: failure or success";
}

/// Has one value for every row, and so gives totals.
pub const ALL: Key =
    Key { column: "all", scope: Scope::Time(Period::All), sources: TIMES, help: "" };

/// Only incidents have it.
pub const STATE: Key = Key {
    column: "state",
    scope: Scope::Failure,
    sources: [""; 3],
    help: "Whether the incident is over",
};

impl From<Key> for Heading {
    fn from(key: Key) -> Self {
        let format = match key {
            PR => Format::Pr,
            SIGNATURE | INCIDENT | OUTAGE => Format::Id,
            _ => Format::Plain,
        };
        Heading::new(key.column, format).described(key.column, key.help)
    }
}

impl Key {
    /// Takes the name of the key or of its column.
    pub fn named(name: &str) -> Option<Key> {
        let name = name.to_lowercase().replace('-', "_");
        KEYS.iter()
            .copied()
            .find(|key| key.column == name || key.sources[0] == name && !key.is_time())
    }

    /// As the command line spells it.
    pub fn name(&self) -> String {
        self.column.replace('_', "-")
    }

    pub fn is_time(&self) -> bool {
        matches!(self.scope, Scope::Time(_))
    }

    /// Whether its values are `yes` and `no`.
    pub fn is_flag(&self) -> bool {
        [FLAKY, NOTIFIED].contains(self)
    }

    /// The column that gives this key in a table, if one does.
    pub fn source(&self, table: Table) -> Option<&'static str> {
        let source = match table {
            Table::Failures => self.sources[0],
            Table::PullRequests => self.sources[1],
            Table::Premerge => self.sources[2],
            Table::Commits if self.scope == Scope::PullRequest => self.sources[1],
            Table::BuilderDays | Table::WorkerDays if self.is_time() => "start",
            Table::BuilderDays | Table::WorkerDays if *self == BUILDER => "builder",
            Table::WorkerDays | Table::Outages if *self == WORKER => "worker",
            Table::Outages if self.is_time() => "first_seen",
            Table::Outages if *self == BUILDER => "builder_names",
            Table::Outages if *self == OUTAGE => "outage_id",
            _ => "",
        };
        if source.is_empty() { None } else { Some(source) }
    }

    /// The key's column, from its `source`. It is a list if the source is.
    pub fn expression(&self, source: &str) -> Expr {
        let values = match self.scope {
            Scope::Time(period) => period.of(col(source)),
            _ if self.is_flag() => when(col(source)).then(lit("yes")).otherwise(lit("no")),
            _ => col(source),
        };
        values.alias(self.column)
    }

    /// Refuses a key that the table doesn't have.
    pub fn check(&self, table: Table) -> anyhow::Result<()> {
        match (self.source(table), table) {
            (Some(_), _) => Ok(()),
            (None, Table::Premerge) => anyhow::bail!("premerge results have no {}", self.name()),
            (None, _) => anyhow::bail!(
                "only premerge results have the key {}; use `stats --premerge`",
                self.name()
            ),
        }
    }
}

impl Period {
    /// The first day of the period that holds `day`.
    pub fn start(self, day: NaiveDate) -> Option<NaiveDate> {
        match self {
            Period::Day => Some(day),
            Period::Week => monday(day),
            Period::Month => day.with_day(1),
            Period::Quarter => NaiveDate::from_ymd_opt(day.year(), day.month0() / 3 * 3 + 1, 1),
            Period::All => Some(NaiveDate::default()),
        }
    }

    /// When the period that starts on a day begins and ends.
    pub fn span(self, start: NaiveDate) -> Range<Time> {
        let next = match self {
            Period::Day => start.succ_opt(),
            Period::Week => start.checked_add_days(Days::new(7)),
            Period::Month => start.checked_add_months(Months::new(1)),
            Period::Quarter => start.checked_add_months(Months::new(3)),
            Period::All => None,
        };
        midnight(start)..next.map_or(Time::MAX_UTC, midnight)
    }

    /// The period that a date, a month such as 2025-03, or a quarter such as 2025-Q1 lies in.
    pub fn named(self, text: &str) -> Option<NaiveDate> {
        let quarter = regex!(r"^([0-9]{4})-?[Qq]([1-4])$").captures(text).and_then(|found| {
            NaiveDate::from_ymd_opt(
                found[1].parse().ok()?,
                3 * found[2].parse::<u32>().ok()? - 2,
                1,
            )
        });
        self.start(quarter.or_else(|| text.parse().or_else(|_| format!("{text}-01").parse()).ok())?)
    }

    /// The first day of the period that holds each time.
    pub fn of(self, times: Expr) -> Expr {
        let starts = move |times: Column| {
            let undated = (self == Period::All).then(Time::default);
            let start = |time| self.start(Time::from_value(time).or(undated)?.date_naive());
            Ok(column_of(times.name(), &Vec::from_iter(to_values(&times)?.into_iter().map(start))))
        };
        times.map(starts, |_, times| Ok(Field::new(times.name().clone(), DataType::Date)))
    }
}

pub fn columns(keys: &[Key]) -> Vec<&'static str> {
    keys.iter().map(|key| key.column).collect()
}
