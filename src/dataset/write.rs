//! Writes a dataset's files into an empty folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use polars::prelude::DataFrame;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::{MANIFEST, Manifest, csv_name, fact_tables, parquet_name};
use crate::facts::{Facts, Problem};
use crate::resolve::Resolved;
use crate::resolve::rows::{CommitRow, Diagnostic, Failure, Log, PremergeResult, PullRequest};
use crate::stats::{self, Filters, Frames, Key};
use crate::tables::Record;
use crate::tables::export::{self, Csv};

/// The keys that have a `by_<key>` table.
pub const SUMMARY_KEYS: [&str; 3] = ["builder", "target", "author"];

/// The text in one batch of logs, which is one Parquet row group.
const LOG_BATCH_BYTES: usize = 1 << 20;

/// The names and hashes of the files that were written.
type Written = Vec<(String, String)>;
type Job<'a> = Box<dyn Fn() -> Result<Written> + Sync + 'a>;

/// Returns the statistics for the [`SUMMARY_KEYS`].
pub fn write(
    folder: &Path,
    manifest: &Manifest,
    facts: &Facts,
    resolved: &Resolved,
    csv: Option<Csv>,
) -> Result<Vec<DataFrame>> {
    fs::create_dir(folder.join("facts"))?;
    let writer = Writer { folder, csv };
    let mut jobs: Vec<Job<'_>> = vec![
        Box::new(|| writer.logs(facts, resolved)),
        Box::new(|| writer.rows::<Diagnostic>(&resolved.diagnostics)),
        Box::new(|| writer.rows::<CommitRow>(&resolved.commits)),
        Box::new(|| writer.rows::<PremergeResult>(&resolved.premerge)),
        Box::new(|| writer.rows::<Problem>(&resolved.problems)),
    ];
    for table in fact_tables::TABLES {
        jobs.push(Box::new(move || {
            Writer { folder, csv: None }.table(table, &fact_tables::frame(table, facts)?)
        }));
    }
    let (written, summarised) = rayon::join(
        || jobs.par_iter().with_max_len(1).map(|job| job()).collect::<Result<Vec<Written>>>(),
        || writer.failures_and_summaries(resolved),
    );
    let (summaries, more) = summarised?;
    let files: BTreeMap<String, String> = written?.into_iter().flatten().chain(more).collect();
    let manifest = Manifest { files, ..manifest.clone() };
    writer.file(MANIFEST.to_owned(), export::json_text(&manifest)?.as_bytes())?;
    Ok(summaries)
}

#[derive(Clone, Copy)]
struct Writer<'a> {
    folder: &'a Path,
    csv: Option<Csv>,
}

impl Writer<'_> {
    fn failures_and_summaries(&self, resolved: &Resolved) -> Result<(Vec<DataFrame>, Written)> {
        let frames = Frames {
            failures: Failure::to_frame(&resolved.failures)?,
            pull_requests: PullRequest::to_frame(&resolved.pull_requests)?,
        };
        let mut written = self.table(Failure::TABLE, &frames.failures)?;
        written.extend(self.table(PullRequest::TABLE, &frames.pull_requests)?);
        let frames = frames.for_keys(&SUMMARY_KEYS.map(Key::of))?;
        let mut summaries = Vec::new();
        for name in SUMMARY_KEYS {
            let summary = stats::by(&frames, &[Key::of(name)], &Filters::default())?;
            written.extend(self.table(&format!("by_{name}"), &summary)?);
            summaries.push(summary);
        }
        Ok((summaries, written))
    }

    fn rows<R: Record>(&self, rows: &[R]) -> Result<Written> {
        self.table(R::TABLE, &R::to_frame(rows)?)
    }

    fn table(&self, table: &str, frame: &DataFrame) -> Result<Written> {
        let mut written = vec![self.file(parquet_name(table), &export::parquet(frame)?)?];
        if let Some(csv) = self.csv {
            written.push(self.file(csv_name(table), &csv.bytes(frame, true)?)?);
        }
        Ok(written)
    }

    fn file(&self, name: String, bytes: &[u8]) -> Result<(String, String)> {
        let mut file = HashedFile::create(self.folder, name)?;
        file.write_all(bytes)?;
        file.finish()
    }

    fn logs(&self, facts: &Facts, resolved: &Resolved) -> Result<Written> {
        let empty = Log::to_frame(&[])?;
        let mut parquet_file = HashedFile::create(self.folder, parquet_name(Log::TABLE))?;
        let mut parquet = export::parquet_writer(&mut parquet_file)?.batched(empty.schema())?;
        let mut csv = self
            .csv
            .map(|csv| {
                HashedFile::create(self.folder, csv_name(Log::TABLE)).map(|file| (csv, file))
            })
            .transpose()?;
        if let Some((csv, file)) = &mut csv {
            file.write_all(&csv.bytes(&empty, true)?)?;
        }
        let (mut batch, mut size) = (Vec::new(), 0);
        for (row, (failure, source)) in resolved.failures.iter().zip(&resolved.logs).enumerate() {
            batch.push(source.load(&failure.failure_id, facts)?);
            size += source.size();
            if size >= LOG_BATCH_BYTES || row + 1 == resolved.logs.len() {
                let frame = Log::to_frame(&std::mem::take(&mut batch))?;
                size = 0;
                parquet.write_batch(&frame)?;
                if let Some((csv, file)) = &mut csv {
                    file.write_all(&csv.bytes(&frame, false)?)?;
                }
            }
        }
        parquet.finish()?;
        drop(parquet);
        [Some(parquet_file), csv.map(|(_, file)| file)]
            .into_iter()
            .flatten()
            .map(HashedFile::finish)
            .collect()
    }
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
