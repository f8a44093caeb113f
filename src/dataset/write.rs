//! Writes a dataset's files into an empty folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use polars::prelude::DataFrame;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::fact_tables::FactTable;
use super::{MANIFEST, Manifest, csv_name, fact_tables, parquet_name};
use crate::facts::Facts;
use crate::model::{CommitRow, Diagnostic, Log, Named, PremergeResult, Problem};
use crate::resolve::Resolved;
use crate::stats::{self, Filters, Frames, Key, PULL_REQUEST_COLUMNS};
use crate::tables::export::{self, Csv};
use crate::tables::{Record, in_batches};

/// The keys that have a `by_<key>` table.
pub const SUMMARY_KEYS: [&str; 3] = ["builder", "target", "author"];

/// The text in one batch of logs, which is what `explain` decodes to show one.
const LOG_BATCH_BYTES: usize = 1 << 20;

/// The names and hashes of the files that were written.
type Written = Vec<(String, String)>;
type Job<'a> = Box<dyn Fn() -> Result<Written> + Sync + 'a>;

/// Fills `folder`, which is to become `destination`. Returns the statistics for the [`SUMMARY_KEYS`].
pub fn write(
    folder: &Path,
    destination: &Path,
    manifest: &Manifest,
    facts: &Facts,
    resolved: &Resolved,
    csv: Option<Csv>,
) -> Result<Vec<DataFrame>> {
    fs::create_dir(folder.join("facts"))?;
    let writer = Writer { folder, csv };
    let mut jobs: Vec<Job<'_>> = vec![
        Box::new(|| writer.logs(resolved)),
        Box::new(|| writer.rows::<Diagnostic>(&resolved.diagnostics)),
        Box::new(|| writer.rows::<CommitRow>(&resolved.commits)),
        Box::new(|| writer.rows::<PremergeResult>(&resolved.premerge)),
        Box::new(|| writer.rows::<Problem>(&resolved.problems)),
    ];
    for table in FactTable::ALL {
        jobs.push(Box::new(move || {
            Writer { folder, csv: None }
                .table(table.name(), fact_tables::frames(*table, facts, destination))
        }));
    }
    let (written, summarised) = rayon::join(
        || jobs.par_iter().with_max_len(1).map(|job| job()).collect::<Result<Vec<Written>>>(),
        || writer.failures_and_summaries(resolved),
    );
    let (summaries, more) = summarised?;
    let files: BTreeMap<String, String> = written?.into_iter().flatten().chain(more).collect();
    let manifest = Manifest { files, ..manifest.clone() };
    let mut file = HashedFile::create(folder, MANIFEST.to_owned())?;
    file.write_all(export::json_text(&manifest)?.as_bytes())?;
    file.finish()?;
    Ok(summaries)
}

#[derive(Clone, Copy)]
struct Writer<'a> {
    folder: &'a Path,
    csv: Option<Csv>,
}

impl Writer<'_> {
    fn failures_and_summaries(&self, resolved: &Resolved) -> Result<(Vec<DataFrame>, Written)> {
        let keys = SUMMARY_KEYS.map(Key::of);
        let (failures, mut written) =
            self.rows_keeping(&resolved.failures, &stats::failure_columns_for(&keys))?;
        let (pull_requests, more) =
            self.rows_keeping(&resolved.pull_requests, PULL_REQUEST_COLUMNS)?;
        written.extend(more);
        let frames = Frames { failures, pull_requests };
        let mut summaries = Vec::new();
        for key in keys {
            let mut summary = stats::by(&frames, &[key], &Filters::default())?;
            summary.rechunk_mut();
            written.extend(self.table(&format!("by_{}", key.name), [Ok(summary.clone())])?);
            summaries.push(summary);
        }
        Ok((summaries, written))
    }

    fn rows<R: Record>(&self, rows: &[R]) -> Result<Written> {
        self.table(R::TABLE, batches_of(rows))
    }

    /// Writes the rows, and returns some of their columns.
    fn rows_keeping<R: Record>(
        &self,
        rows: &[R],
        columns: &[&str],
    ) -> Result<(DataFrame, Written)> {
        let mut kept = R::to_frame(&[])?.select(columns)?;
        let keeping = batches_of(rows).map(|batch| {
            let batch = batch?;
            kept.vstack_mut(&batch.select(columns)?)?;
            Ok(batch)
        });
        let written = self.table(R::TABLE, keeping)?;
        kept.rechunk_mut();
        Ok((kept, written))
    }

    /// Each batch with rows is a row group. The first gives the columns.
    fn table(
        &self,
        table: &str,
        batches: impl IntoIterator<Item = Result<DataFrame>>,
    ) -> Result<Written> {
        let mut batches = batches.into_iter();
        let first = batches.next().context("a table has no columns")??;
        let create = |name: String| HashedFile::create(self.folder, name);
        let mut parquet_file = create(parquet_name(table))?;
        let mut parquet = export::Parquet::new(&mut parquet_file, first.schema())?;
        let mut csv_file = self.csv.map(|_| create(csv_name(table))).transpose()?;
        for (index, batch) in [Ok(first)].into_iter().chain(batches).enumerate() {
            let batch = batch?;
            parquet.write(&batch)?;
            if let Some((csv, file)) = self.csv.zip(csv_file.as_mut()) {
                file.write_all(&csv.bytes(&batch, index == 0)?)?;
            }
        }
        parquet.finish()?;
        [parquet_file].into_iter().chain(csv_file).map(HashedFile::finish).collect()
    }

    fn logs(&self, resolved: &Resolved) -> Result<Written> {
        let mut rows = resolved.failures.iter().zip(&resolved.logs).peekable();
        let batches = std::iter::from_fn(|| {
            rows.peek()?;
            let (mut batch, mut size) = (Vec::new(), 0);
            while let Some((failure, source)) = rows.next_if(|_| size < LOG_BATCH_BYTES) {
                batch.push(source.load(&failure.failure_id));
                size += source.size();
            }
            Some(batch.into_iter().collect::<Result<Vec<Log>>>())
        });
        self.table(Log::TABLE, frames(batches))
    }
}

/// A frame for each batch, after an empty one, so that a table with no rows still has its columns.
fn frames<R: Record>(
    batches: impl Iterator<Item = Result<impl AsRef<[R]>>>,
) -> impl Iterator<Item = Result<DataFrame>> {
    let filled = batches.map(|batch| Ok(R::to_frame(batch?.as_ref())?));
    std::iter::once_with(|| Ok(R::to_frame(&[])?)).chain(filled)
}

fn batches_of<R: Record>(rows: &[R]) -> impl Iterator<Item = Result<DataFrame>> {
    in_batches(rows.iter()).map(|batch| Ok(crate::tables::columns::to_frame(&batch)?))
}

/// Hashes what is written, as [`super::content_hash`] would.
struct HashedFile {
    name: String,
    file: io::BufWriter<File>,
    hasher: XxHash3_64,
}

impl HashedFile {
    fn create(folder: &Path, name: String) -> Result<Self> {
        let file = File::create_new(folder.join(&name)).with_context(|| name.clone())?;
        Ok(Self { name, file: io::BufWriter::new(file), hasher: XxHash3_64::new() })
    }

    /// The bytes are on the disk before the folder can replace an older dataset.
    fn finish(mut self) -> Result<(String, String)> {
        self.file.flush()?;
        self.file.get_ref().sync_all()?;
        Ok((self.name, format!("{:016x}", std::hash::Hasher::finish(&self.hasher))))
    }
}

impl Write for HashedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        std::hash::Hasher::write(&mut self.hasher, &bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
