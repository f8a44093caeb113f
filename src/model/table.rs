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
    ($($variant:ident = $name:literal, $field:ident: $row:ty;)+) => {
        named_enum! {
            pub enum Table {
                $($variant = $name,)+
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
    Builds = "builds", builds: BuildRow;
    Logs = "logs", logs: Log;
    Failures = "failures", failures: Failure;
    Incidents = "incidents", incidents: Incident;
    PullRequests = "pull_requests", pull_requests: PullRequest;
    Commits = "commits", commits: CommitRow;
    Mentions = "mentions", mentions: Mention;
    Diagnostics = "diagnostics", diagnostics: Cause;
    Premerge = "premerge", premerge: PremergeResult;
    BuilderDays = "builder_days", builder_days: BuilderDay;
    Coverage = "coverage", coverage: Coverage;
    Problems = "problems", problems: Problem;
}
