//! The row of `builds`. A year has millions, so it shares its names and spells its link only on demand.

use std::sync::Arc;

use super::{Cell, Column, Row, Time, Type, Value, named_enum};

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

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Builder {
    /// The web root, with no slash at its end.
    pub server: String,
    pub id: u32,
    pub name: String,
}

#[derive(Debug)]
pub struct Build {
    pub builder: Arc<Builder>,
    pub worker: Option<Arc<String>>,
    pub number: u32,
    /// In Unix seconds.
    pub started: u32,
    pub finished: u32,
    pub result: Option<BuildResult>,
    /// Whether a person started it. This is known only around failures.
    pub forced: Option<bool>,
    pub links: Option<Box<BuildLinks>>,
}

/// What only builds around failures have.
#[derive(Debug, Default)]
pub struct BuildLinks {
    pub revision: Option<String>,
    pub failure_id: Option<String>,
}

impl Build {
    /// `None` for a build that says nothing about the source, such as one that was cancelled.
    pub fn is_red(&self) -> Option<bool> {
        match self.result? {
            BuildResult::Success | BuildResult::Warnings => Some(false),
            BuildResult::Failure => Some(true),
            _ => None,
        }
    }

    /// The colour that it gives its builder. A forced build, often of older source, gives none.
    pub fn leaves_red(&self) -> Option<bool> {
        self.is_red().filter(|_| self.forced != Some(true))
    }

    pub fn started_at(&self) -> Time {
        Time::from_timestamp(self.started.into(), 0).unwrap_or_default()
    }

    pub fn finished_at(&self) -> Time {
        Time::from_timestamp(self.finished.into(), 0).unwrap_or_default()
    }

    pub fn revision(&self) -> Option<&String> {
        self.links.as_ref()?.revision.as_ref()
    }

    pub fn failure_id(&self) -> Option<&String> {
        self.links.as_ref()?.failure_id.as_ref()
    }

    pub fn url(&self) -> String {
        format!("{}/#/builders/{}/builds/{}", self.builder.server, self.builder.id, self.number)
    }
}

const fn column(
    name: &'static str,
    cell_type: Type,
    value: fn(&Build) -> Value<'_>,
) -> Column<Build> {
    Column { name, cell_type, value }
}

impl Row for Build {
    const COLUMNS: &'static [Column<Self>] = &[
        column("builder", Type::Text, |build| build.builder.name.value()),
        column("builder_id", Type::Integer, |build| Value::Integer(build.builder.id.into())),
        column("build", Type::Integer, |build| Value::Integer(build.number.into())),
        column("url", Type::Text, |build| Value::Text(build.url().into())),
        column("worker", Type::Text, |build| {
            build.worker.as_deref().map_or(Value::Null, Cell::value)
        }),
        column("started_at", Type::Time, |build| Value::Time(build.started_at())),
        column("finished_at", Type::Time, |build| Value::Time(build.finished_at())),
        column("result", Type::Text, |build| build.result.value()),
        column("revision", Type::Text, |build| build.revision().map_or(Value::Null, Cell::value)),
        column("failure_id", Type::Text, |build| {
            build.failure_id().map_or(Value::Null, Cell::value)
        }),
        column("forced", Type::Flag, |build| build.forced.value()),
    ];

    /// No command reads this table back into rows: `builder_days` serves the statistics.
    fn from_values(_: &mut dyn FnMut() -> Value<'static>) -> Option<Self> {
        None
    }

    fn packed_size(&self) -> usize {
        0
    }
}
