//! The one list of the public tables.

use super::rows::*;
use super::{BuildRow, Row, named_enum};

/// The row of a public table.
pub trait PublicRow: Row {
    const TABLE: Table;
}

/// Does something with the rows of a table that is chosen at run time.
pub trait RowVisitor<'a> {
    type Output;

    fn visit<R: Row>(self, rows: &'a [R]) -> Self::Output;
}

macro_rules! tables {
    ($($variant:ident = $name:literal, $field:ident: $row:ty, $meaning:literal;)+) => {
        named_enum! {
            pub enum Table {
                $($variant = $name,)+
            }
        }

        impl Table {
            /// What one row is.
            pub fn meaning(self) -> &'static str {
                match self {
                    $(Table::$variant => $meaning,)+
                }
            }
        }

        /// The rows of every table.
        #[derive(Debug, Default)]
        pub struct Rows {
            $(pub $field: Vec<$row>,)+
        }

        impl Rows {
            pub fn visit<'a, V: RowVisitor<'a>>(&'a self, table: Table, visitor: V) -> V::Output {
                match table {
                    $(Table::$variant => visitor.visit(&self.$field),)+
                }
            }
        }

        $(impl PublicRow for $row {
            const TABLE: Table = Table::$variant;
        })+
    };
}

tables! {
    Builds = "builds", builds: BuildRow, "One finished build, from build history.";
    Logs = "logs", logs: Log, "One failure's log.";
    Failures = "failures", failures: Failure, "One failed build, which a bot reported or whose log was fetched.";
    Incidents = "incidents", incidents: Incident, "One real breakage, however many failures and PRs it hit.";
    PullRequests = "pull_requests", pull_requests: PullRequest, "One PR that any input tells of.";
    Commits = "commits", commits: CommitRow, "One commit, from its mail or from build history.";
    Mentions = "mentions", mentions: Mention, "One build that a person linked, outside quotes and patches.";
    Diagnostics = "diagnostics", diagnostics: Cause, "One error or failed test in a log, once even where steps repeat it.";
    Premerge = "premerge", premerge: PremergeResult, "One result of a check before the merge, probably its first.";
    BuilderDays = "builder_days", builder_days: BuilderDay, "One builder's builds on one day.";
    Coverage = "coverage", coverage: Coverage, "One list in one week, from its first week to its last.";
    Problems = "problems", problems: Problem, "One thing in an input that couldn't be read or understood.";
}
