//! The public tables as polars frames, and frames as files. Nothing upstream knows polars.

pub mod columns;
pub mod export;
pub mod row_groups;
mod shown;

use std::collections::HashMap;
use std::io::Cursor;
use std::sync::{Arc, Mutex, PoisonError};

use polars::prelude::*;
use polars_lazy::prelude::*;

use crate::model::{PublicRow, Repository, Row, RowVisitor, Rows, Table};
use crate::privacy::Privacy;
use columns::{to_frame, to_frame_of, to_rows};

/// Tables are written a batch at a time, so that none is in memory twice.
const BATCH_ROWS: usize = 4096;
/// The most bytes of logs or stored messages in a batch. A whole batch is decoded to show one log.
const BATCH_BYTES: usize = 1 << 20;

/// A table's frames. The first has no rows, so that an empty table still has its columns.
pub type Batches<'a> = Box<dyn Iterator<Item = PolarsResult<DataFrame>> + 'a>;

/// What every command reads. A column becomes part of a frame only when it is asked for.
pub struct Tables {
    content: Content,
    columns: Mutex<HashMap<(Table, &'static str), Column>>,
    /// Who the tables are shown to. Without it, the user sees everything.
    pub privacy: Option<Privacy>,
}

enum Content {
    Mined(Arc<Rows>),
    /// The bytes of each table's Parquet file.
    Stored(HashMap<Table, Vec<u8>>),
}

impl Tables {
    pub fn mined(rows: Arc<Rows>) -> Self {
        Tables { content: Content::Mined(rows), columns: Mutex::default(), privacy: None }
    }

    pub fn stored(files: HashMap<Table, Vec<u8>>) -> Self {
        Tables { content: Content::Stored(files), columns: Mutex::default(), privacy: None }
    }

    /// Some of a table's columns. A name may repeat.
    pub fn frame(&self, table: Table, names: &[&'static str]) -> PolarsResult<DataFrame> {
        let mut names = names.to_vec();
        names.sort_unstable();
        names.dedup();
        let held = || self.columns.lock().unwrap_or_else(PoisonError::into_inner);
        let missing: Vec<&str> =
            names.iter().copied().filter(|name| !held().contains_key(&(table, name))).collect();
        if !missing.is_empty() {
            let frame = self.read(table, &missing, 0..usize::MAX)?;
            for name in missing {
                held().insert((table, name), frame.column(name)?.clone());
            }
        }
        DataFrame::new_infer_height(
            names.iter().map(|name| held()[&(table, *name)].clone()).collect(),
        )
    }

    /// The repository whose main and PRs the tables are about.
    pub fn repository(&self) -> PolarsResult<Option<Repository>> {
        let of_prs = self.read(Table::PullRequests, &["repository"], 0..1)?;
        let first = if of_prs.height() > 0 {
            of_prs
        } else {
            self.lazy(Table::Commits, &["repository", "on_main"])?
                .filter(col("on_main"))
                .first()
                .collect()?
        };
        Ok(columns::cells(&first, "repository")?.pop().flatten())
    }

    pub fn lazy(&self, table: Table, names: &[&'static str]) -> PolarsResult<LazyFrame> {
        Ok(self.frame(table, names)?.lazy())
    }

    pub fn all<R: PublicRow>(&self) -> PolarsResult<Vec<R>> {
        to_rows(&self.frame(R::TABLE, &R::names())?)
    }

    /// The rows whose value in a column passes a test. Only the stretch that holds them is decoded.
    pub fn find<R: PublicRow>(
        &self,
        name: &'static str,
        test: impl Fn(Expr) -> Expr,
    ) -> PolarsResult<Vec<R>> {
        let numbered = self.lazy(R::TABLE, &[name])?.with_row_index("row", None);
        let found = numbered.filter(test(col(name))).collect()?;
        to_rows(&self.take::<R>(found.column("row")?.idx()?)?)
    }

    /// All the columns of the rows at some positions.
    pub fn take<R: PublicRow>(&self, positions: &IdxCa) -> PolarsResult<DataFrame> {
        let (first, end) = positions.min_max().map_or((0, 0), |(first, last)| (first, last + 1));
        self.read(R::TABLE, &R::names(), first as usize..end as usize)?.take(&(positions - first))
    }

    /// Some columns of a stretch of rows, which are not kept.
    pub fn read(
        &self,
        table: Table,
        names: &[&str],
        rows: std::ops::Range<usize>,
    ) -> PolarsResult<DataFrame> {
        let rows = match &self.content {
            Content::Mined(all) => all.visit(table, Projection { names, rows }),
            Content::Stored(files) => ParquetReader::new(Cursor::new(&files[&table]))
                .with_columns(Some(names.iter().map(|name| name.to_string()).collect()))
                .with_slice(Some((rows.start, rows.len())))
                .set_rechunk(true)
                .finish(),
        }?;
        match &self.privacy {
            Some(privacy) => shown::frame(rows, table, privacy),
            None => Ok(rows),
        }
    }
}

struct Projection<'a> {
    names: &'a [&'a str],
    rows: std::ops::Range<usize>,
}

impl RowVisitor<'_> for Projection<'_> {
    type Output = PolarsResult<DataFrame>;

    fn visit<R: Row>(self, rows: &[R]) -> Self::Output {
        let rows = Vec::from_iter(rows.iter().take(self.rows.end).skip(self.rows.start));
        to_frame_of(&rows, &|name| self.names.contains(&name))
    }
}

/// Turns a table's rows into [`Batches`].
pub struct InBatches;

impl<'a> RowVisitor<'a> for InBatches {
    type Output = Batches<'a>;

    fn visit<R: Row>(self, rows: &'a [R]) -> Batches<'a> {
        Box::new(in_batches(rows.iter(), |row| row.packed_size()).map(|batch| to_frame(&batch)))
    }
}

/// An empty batch, and then the items.
pub fn in_batches<T>(
    mut items: impl Iterator<Item = T>,
    size: fn(&T) -> usize,
) -> impl Iterator<Item = Vec<T>> {
    let filled = std::iter::repeat_with(move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < BATCH_ROWS
            && bytes < BATCH_BYTES
            && let Some(item) = items.next()
        {
            bytes += size(&item);
            batch.push(item);
        }
        batch
    });
    std::iter::once(Vec::new()).chain(filled.take_while(|batch| !batch.is_empty()))
}

/// Whether a column's value is one of `values`. It is null where the value is.
pub fn is_among<T: crate::model::Cell>(column: Expr, values: &[T]) -> Expr {
    // polars takes a test against no values as false even for a null. Comparing the column with
    // itself is false for a value and null for a null.
    if values.is_empty() {
        return column.clone().neq(column);
    }
    column
        .is_in(lit(columns::column_of("", values).take_materialized_series()).implode(true), false)
}
