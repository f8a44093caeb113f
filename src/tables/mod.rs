//! Rows to polars frames, and frames to files and the terminal. Nothing upstream knows polars.

pub mod columns;
pub mod export;
pub mod frame;
pub mod terminal;

use anyhow::Result;
use polars::prelude::*;

use crate::model::{
    CommitRow, Diagnostic, Failure, Log, PremergeResult, Problem, PullRequest, Row,
};

/// Tables are written a batch at a time, so that none is in memory twice.
const BATCH_ROWS: usize = 4096;

/// A table's frames. The first has no rows, so that an empty table still has its columns.
pub type Batches<'a> = Box<dyn Iterator<Item = Result<DataFrame>> + 'a>;

pub fn batches<'a, R: Row>(rows: impl Iterator<Item = R> + 'a) -> Batches<'a> {
    Box::new(in_batches(rows).map(|batch| Ok(columns::to_frame(&Vec::from_iter(&batch))?)))
}

/// An empty batch, and then the items.
pub fn in_batches<T>(mut items: impl Iterator<Item = T>) -> impl Iterator<Item = Vec<T>> {
    let filled =
        std::iter::repeat_with(move || items.by_ref().take(BATCH_ROWS).collect::<Vec<T>>());
    std::iter::once(Vec::new()).chain(filled.take_while(|batch| !batch.is_empty()))
}

/// The row of a public table.
pub trait Record: Row {
    /// The table's file in a dataset, without the extension.
    const TABLE: &'static str;

    fn to_frame(rows: &[Self]) -> PolarsResult<DataFrame> {
        columns::to_frame(&Vec::from_iter(rows))
    }

    fn from_frame(frame: &DataFrame) -> PolarsResult<Vec<Self>> {
        columns::to_rows(frame)
    }
}

macro_rules! records {
    ($($row:ty => $table:literal),+) => {$(
        impl Record for $row {
            const TABLE: &'static str = $table;
        }
    )+};
}

records!(
    Failure => "failures", Diagnostic => "diagnostics", Log => "logs", PullRequest => "pull_requests",
    CommitRow => "commits", PremergeResult => "premerge", Problem => "problems"
);
