//! The one list of the public tables.

use super::rows::*;
use super::{BuildRow, BuilderDay, Holds, Outage, Row, WorkerDay, named_enum};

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

            /// The name and meaning of each column, and what it declares that it holds.
            pub fn columns(self) -> Vec<(&'static str, &'static str, Option<Holds>)> {
                match self {
                    $(Table::$variant => {
                        <$row>::COLUMNS.iter().map(|own| (own.name, own.meaning, own.holds)).collect()
                    })+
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

impl Table {
    /// A column that declares nothing is taken for free text, of which the least is shown.
    pub fn holds(self, column: &str) -> Holds {
        let declared = self.columns().into_iter().find(|(name, ..)| *name == column);
        declared.and_then(|(.., holds)| holds).unwrap_or(Holds::Words)
    }
}

tables! {
    Builds = "builds", builds: BuildRow, "One finished build, from build history.";
    Logs = "logs", logs: Log, "One failure's log.";
    Failures = "failures", failures: Failure, "One failed build, which a bot reported or whose log was fetched.";
    Incidents = "incidents", incidents: Incident, "One real breakage, however many failures and PRs it hit.";
    Outages = "outages", outages: Outage, "One trouble that no commit caused: a bad worker, or an outside cause.";
    PullRequests = "pull_requests", pull_requests: PullRequest, "One PR that any input tells of.";
    Commits = "commits", commits: CommitRow, "One commit, from its mail or from build history.";
    Mentions = "mentions", mentions: Mention, "One build that a person linked, outside quotes and patches.";
    Diagnostics = "diagnostics", diagnostics: Cause, "One error or failed test in a log, once even where steps repeat it.";
    Premerge = "premerge", premerge: PremergeResult, "One result of a check before the merge, probably its first.";
    BuilderDays = "builder_days", builder_days: BuilderDay, "One builder's builds on one day.";
    WorkerDays = "worker_days", worker_days: WorkerDay, "One worker's builds for one builder on one day.";
    Coverage = "coverage", coverage: Coverage, "One list in one week, from its first week to its last.";
    Problems = "problems", problems: Problem, "One thing in an input that couldn't be read or understood.";
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Named, row};

    #[test]
    fn every_public_column_declares_what_it_holds() {
        for table in Table::ALL {
            for (name, _, holds) in table.columns() {
                assert!(holds.is_some(), "{table}.{name} needs `as Person`, or another of `Holds`");
            }
        }
    }

    #[test]
    fn a_column_of_text_declares_nothing_by_its_type() {
        row! {
            pub struct Sample {
                pub count: i64,
                pub names: Option<Vec<String>>,
                pub owner: String as Person,
            }
        }
        let declared = Vec::from_iter(Sample::COLUMNS.iter().map(|column| column.holds));
        assert_eq!(declared, [Some(Holds::Fact), None, Some(Holds::Person)]);
    }
}
