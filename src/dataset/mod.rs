//! The dataset folder: its manifest, its private facts, and how it is read, written and replaced.

mod fact_tables;
mod format_1;
mod format_2;
pub mod manifest;
mod output;
mod read;
pub mod swap;
mod write;

use std::path::Path;

use fact_tables::FactTable;
pub use manifest::Manifest;
pub use output::Output;
pub use read::Dataset;
pub use write::{write_facts, write_tables};

use crate::facts::Facts;
use crate::model::{Named, Table};
use crate::stats::{Key, SUMMARY_KEYS};

const MANIFEST: &str = "manifest.json";

impl Dataset {
    pub fn facts(&self) -> anyhow::Result<Facts> {
        match self.manifest.format_version {
            1 => format_1::load(self),
            2 => format_2::load(self),
            _ => fact_tables::load(self, FactTable::ALL.iter().copied()),
        }
    }
}

/// Every file that buildsift may write in a dataset. Nothing else there is ever changed or removed.
fn own_files() -> impl Iterator<Item = String> {
    let public = Table::ALL.iter().map(Table::to_string).chain(SUMMARY_KEYS.map(summary_name));
    public
        .flat_map(|table| [parquet_name(&table), csv_name(&table)])
        .chain(FactTable::ALL.iter().map(|table| parquet_name(table.name())))
        .chain([parquet_name(format_1::SKIPPED), MANIFEST.to_owned()])
}

pub fn summary_name(key: Key) -> String {
    format!("by_{}", key.column)
}

fn parquet_name(table: &str) -> String {
    format!("{table}.parquet")
}

fn csv_name(table: &str) -> String {
    format!("{table}.csv")
}

/// Whether a folder is a dataset, even a damaged one or one of another format.
pub fn is_dataset(folder: &Path) -> bool {
    let holds = |table: &str| folder.join(parquet_name(table)).is_file();
    let manifest = folder.join(MANIFEST);
    holds(FactTable::BotMessages.name())
        || (manifest.is_file()
            && manifest::claims_to_be_ours(&manifest, holds(Table::Failures.name())))
}

/// Whether a path is one of a dataset's own files.
pub fn owns(path: &Path) -> bool {
    own_files().any(|file| {
        path.ends_with(&file)
            && path.ancestors().nth(file.split('/').count()).is_some_and(is_dataset)
    })
}

fn content_hash(bytes: &[u8]) -> String {
    hash_text(twox_hash::XxHash3_64::oneshot(bytes))
}

fn hash_text(hash: u64) -> String {
    format!("{hash:016x}")
}
