//! Writes a dataset's files into an empty folder.

use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use polars::prelude::{DataFrame, PolarsResult};
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::fact_tables::{self, FactTable};
use super::{MANIFEST, Manifest, csv_name, parquet_name, summary_name};
use crate::facts::Facts;
use crate::model::{Named, Rows, Table};
use crate::stats::{self, Filters, SUMMARY_KEYS};
use crate::tables::export::{self, Csv};
use crate::tables::{Batches, InBatches, Tables};

/// The names and hashes of the files that were written.
type Written = Vec<(String, String)>;

/// Fills `folder`, which is to become `destination`. Returns the statistics for the [`SUMMARY_KEYS`].
pub fn write(
    folder: &Path,
    destination: &Path,
    manifest: &Manifest,
    facts: &Facts,
    rows: &Arc<Rows>,
    csv: Option<Csv>,
) -> Result<Vec<DataFrame>> {
    fs::create_dir(folder.join("facts"))?;
    let public = Table::ALL
        .par_iter()
        .map(|table| write_table(folder, table.name(), rows.visit(*table, InBatches), csv));
    let private = (FactTable::ALL.par_iter()).map(|table| {
        write_table(folder, table.name(), fact_tables::frames(*table, facts, destination), None)
    });
    let tables = Tables::mined(rows.clone());
    // Statistics can't fill the cores, so they start first and the tables take up the slack.
    let (summaries, written) = rayon::join(
        || SUMMARY_KEYS.map(|key| stats::by(&tables, &[key], &Filters::default())),
        || public.chain(private).with_max_len(1).collect::<Result<Vec<Written>>>(),
    );
    let mut written = written?;
    let summaries = summaries.into_iter().collect::<PolarsResult<Vec<_>>>()?;
    for (key, summary) in SUMMARY_KEYS.into_iter().zip(&summaries) {
        let batches = Box::new([Ok(summary.clone())].into_iter());
        written.push(write_table(folder, &summary_name(key), batches, csv)?);
    }
    let manifest = Manifest { files: written.into_iter().flatten().collect(), ..manifest.clone() };
    let mut file = HashedFile::create(folder, MANIFEST.to_owned())?;
    file.write_all(export::json_text(&manifest)?.as_bytes())?;
    file.finish()?;
    Ok(summaries)
}

fn write_table(
    folder: &Path,
    table: &str,
    batches: Batches<'_>,
    csv: Option<Csv>,
) -> Result<Written> {
    let mut csv_file = csv.map(|_| HashedFile::create(folder, csv_name(table))).transpose()?;
    let parquet = export::parquet(batches.enumerate().map(|(index, batch)| {
        let batch = batch?;
        if let Some((csv, file)) = csv.zip(csv_file.as_mut()) {
            file.write_all(&csv.bytes(&batch, index == 0)?)?;
        }
        Ok(batch)
    }))?;
    let mut parquet_file = HashedFile::create(folder, parquet_name(table))?;
    parquet_file.write_all(&parquet)?;
    [parquet_file].into_iter().chain(csv_file).map(HashedFile::finish).collect()
}

/// Hashes what is written, as [`super::content_hash`] would.
struct HashedFile {
    name: String,
    file: File,
    hasher: XxHash3_64,
}

impl HashedFile {
    fn create(folder: &Path, name: String) -> Result<Self> {
        let file = File::create_new(folder.join(&name)).with_context(|| name.clone())?;
        Ok(Self { name, file, hasher: XxHash3_64::new() })
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.hasher.write(bytes);
        self.file.write_all(bytes)
    }

    /// The bytes are on the disk before the folder can replace an older dataset.
    fn finish(self) -> Result<(String, String)> {
        self.file.sync_all()?;
        Ok((self.name, format!("{:016x}", self.hasher.finish())))
    }
}
