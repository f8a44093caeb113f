//! Writes a dataset's files into an empty folder.

use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use polars::prelude::PolarsResult;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::fact_tables::{self, FactTable};
use super::{MANIFEST, Manifest, csv_name, hash_text, parquet_name, summary_name};
use crate::facts::Facts;
use crate::model::{Named, Rows, Table};
use crate::stats::{self, Filters, SUMMARY_KEYS, Sheet};
use crate::tables::export::{self, Csv};
use crate::tables::{Batches, InBatches, Tables};

/// The names and hashes of the files that were written.
pub type Written = Vec<(String, String)>;

/// Starts to fill `folder`, which is to become `destination`.
pub fn write_facts(folder: &Path, destination: &Path, facts: &Facts) -> Result<Written> {
    fs::create_dir(folder.join("facts"))?;
    let write = |table: &FactTable| {
        write_table(folder, table.name(), fact_tables::frames(*table, facts, destination), None)
    };
    let written = FactTable::ALL.par_iter().with_max_len(1).map(write);
    Ok(written.collect::<Result<Vec<Written>>>()?.concat())
}

/// Adds the public tables and the manifest to the `facts` that were written. Returns the statistics
/// for the [`SUMMARY_KEYS`].
pub fn write_tables(
    folder: &Path,
    facts: Written,
    manifest: &Manifest,
    rows: &Arc<Rows>,
    csv: Option<Csv>,
) -> Result<Vec<Sheet>> {
    let mut written = vec![facts];
    let public =
        |table: &Table| write_table(folder, table.name(), rows.visit(*table, InBatches), csv);
    // The statistics use only one core, so the tables are written on the others meanwhile.
    let (summaries, public) = rayon::join(
        || {
            let tables = Tables::mined(rows.clone());
            SUMMARY_KEYS.map(|key| stats::by(&tables, &[key], &Filters::default()))
        },
        || Table::ALL.par_iter().with_max_len(1).map(public).collect::<Result<Vec<Written>>>(),
    );
    written.extend(public?);
    let summaries = summaries.into_iter().collect::<PolarsResult<Vec<_>>>()?;
    for (key, summary) in SUMMARY_KEYS.into_iter().zip(&summaries) {
        let batches = Box::new([Ok(summary.frame().clone())].into_iter());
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
    let mut parquet_file = HashedFile::create(folder, parquet_name(table))?;
    export::parquet(
        &mut parquet_file,
        batches.enumerate().map(|(index, batch)| {
            let batch = batch?;
            if let Some((csv, file)) = csv.zip(csv_file.as_mut()) {
                file.write_all(&csv.bytes(&batch, index == 0)?)?;
            }
            Ok(batch)
        }),
    )?;
    [parquet_file].into_iter().chain(csv_file).map(HashedFile::finish).collect()
}

/// A file that hashes what is written to it, as [`super::content_hash`] would.
///
/// A write error is kept until `finish`, since polars would report a full disk as a format error.
struct HashedFile {
    name: String,
    file: BufWriter<File>,
    hasher: XxHash3_64,
    fault: Option<io::Error>,
}

impl HashedFile {
    fn create(folder: &Path, name: String) -> Result<Self> {
        let file = File::create_new(folder.join(&name)).with_context(|| name.clone())?;
        Ok(Self { name, file: BufWriter::new(file), hasher: XxHash3_64::new(), fault: None })
    }

    /// Syncs the file, so that it is on disk before the folder replaces an older dataset.
    fn finish(mut self) -> Result<(String, String)> {
        if let Some(fault) = self.fault {
            return Err(fault.into());
        }
        self.file.flush()?;
        self.file.get_ref().sync_all()?;
        Ok((self.name, hash_text(self.hasher.finish())))
    }
}

impl Write for HashedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.fault.is_none() {
            self.hasher.write(bytes);
            self.fault = self.file.write_all(bytes).err();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
