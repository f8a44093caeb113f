//! Reads a dataset. Every table is checked against the manifest's hash before polars sees it.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use polars::prelude::{DataFrame, ParquetReader, SerReader};
use rayon::prelude::*;

use super::{Manifest, content_hash, parquet_name};
use crate::files::cause;
use crate::model::{Named, Table};
use crate::tables::Tables;

#[derive(Debug)]
pub struct Dataset {
    /// Absolute, and free of links.
    pub folder: PathBuf,
    pub manifest: Manifest,
}

impl Dataset {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Dataset { manifest: Manifest::read(folder)?, folder: folder.canonicalize()? })
    }

    /// Calls `each` with the table's row groups in turn.
    pub fn each_batch(
        &self,
        table: &str,
        mut each: impl FnMut(&DataFrame) -> Result<()>,
    ) -> Result<()> {
        let reader = ParquetReader::new(Cursor::new(self.checked_bytes(table)?));
        let mut frame = reader.finish().with_context(|| damaged(table))?;
        frame.split_chunks().try_for_each(|batch| each(&batch)).with_context(|| damaged(table))
    }

    pub fn tables(&self) -> Result<Tables> {
        let files =
            Table::ALL.par_iter().map(|table| Ok((*table, self.checked_bytes(table.name())?)));
        Ok(Tables::stored(files.collect::<Result<_>>()?))
    }

    fn checked_bytes(&self, table: &str) -> Result<Vec<u8>> {
        let name = parquet_name(table);
        let bytes = std::fs::read(self.folder.join(&name))
            .map_err(|error| anyhow!(cause(&error)))
            .with_context(|| damaged(table))?;
        ensure!(
            self.manifest.files.get(&name) == Some(&content_hash(&bytes)),
            "{}: it is not the file that the manifest lists",
            damaged(table)
        );
        Ok(bytes)
    }

    /// Whether another run has replaced the dataset since it was opened.
    pub fn was_replaced(&self) -> bool {
        Manifest::read(&self.folder).is_ok_and(|now| now != self.manifest)
    }
}

fn damaged(table: &str) -> String {
    format!("the dataset's {} is damaged", parquet_name(table))
}
