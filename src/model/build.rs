//! A build, and its row in `builds`. A year has millions, so rows share their names and make their
//! URLs on demand.

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::{Cell, Column, Holds, Named, Row, Time, Type, Value, named_enum};

named_enum! {
    /// In the order of Buildbot's codes.
    pub enum BuildResult {
        Success = "success",
        Warnings = "warnings",
        Failure = "failure",
        Skipped = "skipped",
        Exception = "exception",
        Retry = "retry",
        Cancelled = "cancelled",
    }
}

impl BuildResult {
    /// `None` for a build that says nothing about the source, such as one that was cancelled.
    fn is_red(self) -> Option<bool> {
        match self {
            BuildResult::Success | BuildResult::Warnings => Some(false),
            BuildResult::Failure => Some(true),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Builder {
    /// The web root, with no slash at its end.
    pub server: String,
    pub id: u32,
    pub name: String,
}

/// The fields have the names of Buildbot's API. They are saved as an array, in this order.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct Build {
    pub buildid: u32,
    pub builderid: u32,
    pub number: u32,
    pub workerid: Option<u32>,
    /// In Unix seconds.
    pub started_at: u32,
    pub complete_at: Option<u32>,
    pub results: Option<u8>,
}

impl Serialize for Build {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Build { buildid, builderid, number, workerid, started_at, complete_at, results } = self;
        (buildid, builderid, number, workerid, started_at, complete_at, results)
            .serialize(serializer)
    }
}

impl Build {
    pub fn result(&self) -> Option<BuildResult> {
        BuildResult::ALL.get(usize::from(self.results?)).copied()
    }

    pub fn is_red(&self) -> Option<bool> {
        self.result()?.is_red()
    }

    pub fn times(&self) -> impl Iterator<Item = Time> + use<> {
        times(self.started_at, self.complete_at)
    }
}

/// A build's start and its end, as its server's clock gave them.
fn times(started_at: u32, complete_at: Option<u32>) -> impl Iterator<Item = Time> {
    [Some(started_at), complete_at]
        .into_iter()
        .filter_map(|seconds| Time::from_timestamp(seconds?.into(), 0))
}

/// A build with what the rest of its page, and the reports, say of it.
#[derive(Debug)]
pub struct BuildRow {
    pub buildid: u32,
    pub number: u32,
    /// In Unix seconds.
    pub started_at: u32,
    pub complete_at: Option<u32>,
    pub result: Option<BuildResult>,
    pub builder: Arc<Builder>,
    pub worker: Option<Arc<String>>,
    /// False where its server's clock was wrong.
    pub is_dated: bool,
    /// Whether a person started it. This is known only around failures.
    pub forced: Option<bool>,
    pub links: Option<Box<BuildLinks>>,
}

/// The fields that only builds around a failure have.
#[derive(Debug, Default)]
pub struct BuildLinks {
    pub revision: Option<Arc<String>>,
    pub failure_id: Option<String>,
    /// False for a failure that is known only from its log.
    pub is_reported: bool,
    pub has_cause: bool,
}

impl BuildRow {
    pub fn is_red(&self) -> Option<bool> {
        self.result?.is_red()
    }

    pub fn times(&self) -> impl Iterator<Item = Time> + use<> {
        times(self.started_at, self.complete_at)
    }

    /// Whether the builder is red after this build. A forced build is often of older source, so it
    /// gives `None`.
    pub fn leaves_red(&self) -> Option<bool> {
        self.is_red().filter(|_| self.forced != Some(true))
    }

    pub fn started_at(&self) -> Option<Time> {
        self.times().next().filter(|_| self.is_dated)
    }

    pub fn finished_at(&self) -> Option<Time> {
        self.times().nth(1).filter(|_| self.is_dated)
    }

    pub fn revision(&self) -> Option<&String> {
        self.links.as_ref()?.revision.as_deref()
    }

    pub fn failure_id(&self) -> Option<&String> {
        self.links.as_ref()?.failure_id.as_ref()
    }

    pub fn is_reported(&self) -> bool {
        self.links.as_ref().is_some_and(|links| links.is_reported)
    }

    pub fn has_cause(&self) -> bool {
        self.links.as_ref().is_some_and(|links| links.has_cause)
    }

    pub fn url(&self) -> String {
        format!("{}/#/builders/{}/builds/{}", self.builder.server, self.builder.id, self.number)
    }
}

const fn column(
    name: &'static str,
    meaning: &'static str,
    (cell_type, holds): (Type, Holds),
    value: fn(&BuildRow) -> Value<'_>,
) -> Column<BuildRow> {
    Column { name, meaning, cell_type, holds: Some(holds), value }
}

impl Row for BuildRow {
    const COLUMNS: &'static [Column<Self>] = &[
        column("builder", "The builder's name.", (Type::Text, Holds::Label), |build| {
            build.builder.name.value()
        }),
        column(
            "builder_id",
            "The builder's number on its server.",
            (Type::Integer, Holds::Fact),
            |build| Value::Integer(build.builder.id.into()),
        ),
        column(
            "build",
            "The build's number on its builder.",
            (Type::Integer, Holds::Fact),
            |build| Value::Integer(build.number.into()),
        ),
        column("url", "The build's page.", (Type::Text, Holds::Fact), |build| {
            Value::Text(build.url().into())
        }),
        column("worker", "The machine that ran it.", (Type::Text, Holds::Machine), |build| {
            build.worker.as_deref().map_or(Value::Null, Cell::value)
        }),
        column(
            "started_at",
            "When it started. Null for a wrong clock.",
            (Type::Time, Holds::Fact),
            |build| build.started_at().map_or(Value::Null, Value::Time),
        ),
        column(
            "finished_at",
            "When it ended. Null for a wrong clock.",
            (Type::Time, Holds::Fact),
            |build| build.finished_at().map_or(Value::Null, Value::Time),
        ),
        column(
            "result",
            "`success`, `warnings`, `failure`, `skipped`, `exception`, `retry` or `cancelled`.",
            (Type::Text, Holds::Fact),
            |build| build.result.map_or(Value::Null, |result| Value::Text(result.name().into())),
        ),
        column(
            "revision",
            "The commit that it built. This is known only around failures.",
            (Type::Text, Holds::Fact),
            |build| build.revision().map_or(Value::Null, Cell::value),
        ),
        column(
            "failure_id",
            "Its failure, where a report or its log was read.",
            (Type::Text, Holds::Fact),
            |build| build.failure_id().map_or(Value::Null, Cell::value),
        ),
        column(
            "forced",
            "Whether a person started it. This is known only around failures.",
            (Type::Flag, Holds::Fact),
            |build| build.forced.value(),
        ),
    ];

    /// No command reads this table back into rows: `builder_days` serves the statistics.
    fn from_values(_: &mut dyn FnMut() -> Value<'static>) -> Option<Self> {
        None
    }

    fn packed_size(&self) -> usize {
        0
    }
}
