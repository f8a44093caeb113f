//! Reads a dataset. Every table is checked against the manifest's hash before polars sees it.

use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use polars::prelude::DataFrame;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::{Manifest, content_hash, hash_text, parquet_name};
use crate::files::cause;
use crate::model::{Named, Table};
use crate::tables::{Tables, row_groups};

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
        let mut read = || {
            let file = File::open(self.path_of(table)).map_err(unreadable)?;
            self.check(table, &hash_of_file(&file).map_err(unreadable)?)?;
            row_groups::read(file)?.try_for_each(|batch| each(&batch?))
        };
        read().with_context(|| damaged(table))
    }

    pub fn tables(&self) -> Result<Tables> {
        let files = Table::ALL.par_iter().map(|table| {
            Ok((*table, self.checked_bytes(table.name()).with_context(|| damaged(table.name()))?))
        });
        Ok(Tables::stored(files.collect::<Result<_>>()?))
    }

    fn checked_bytes(&self, table: &str) -> Result<Vec<u8>> {
        let bytes = fs::read(self.path_of(table)).map_err(unreadable)?;
        self.check(table, &content_hash(&bytes))?;
        Ok(bytes)
    }

    fn path_of(&self, table: &str) -> PathBuf {
        self.folder.join(parquet_name(table))
    }

    fn check(&self, table: &str, hash: &String) -> Result<()> {
        let listed = self.manifest.files.get(&parquet_name(table));
        ensure!(listed == Some(hash), "it is not the file that the manifest lists");
        Ok(())
    }

    /// Whether another run has replaced the dataset since it was opened.
    pub fn was_replaced(&self) -> bool {
        Manifest::read(&self.folder).is_ok_and(|now| now != self.manifest)
    }
}

/// As [`content_hash`], without holding the file.
fn hash_of_file(file: &File) -> io::Result<String> {
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 17, file), XxHash3_64::new());
    while let piece @ [_, ..] = reader.fill_buf()? {
        hasher.write(piece);
        let length = piece.len();
        reader.consume(length);
    }
    Ok(hash_text(hasher.finish()))
}

fn unreadable(error: io::Error) -> anyhow::Error {
    anyhow!(cause(&error))
}

fn damaged(table: &str) -> String {
    format!("the dataset's {} is damaged", parquet_name(table))
}
