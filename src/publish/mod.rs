//! `export`: the public tables alone, in a folder that can be published.

mod folder;
mod package;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use polars::prelude::{DataFrame, PolarsResult};
use polars_lazy::prelude::IntoLazy;

pub use folder::{check, publish, withdraw_names};

use crate::dataset::summary_name;
use crate::model::{Holds, Named, Table, named_enum};
use crate::pipeline::Loaded;
use crate::stats::expressions::sorted;
use crate::stats::{self, Filters, Key, SUMMARY_KEYS};
use crate::tables::Tables;
use crate::tables::export::{self, Csv};
use package::Resource;

/// Logs are large, so few are read at a time.
const LOGS_AT_ONCE: usize = 2048;
const ROWS_AT_ONCE: usize = 65_536;

named_enum! {
    pub enum Format {
        Parquet = "parquet",
        Csv = "csv",
    }
}

/// Each column's name and meaning.
type Meanings = Vec<(&'static str, &'static str)>;

struct Export<'a> {
    folder: &'a Path,
    format: Format,
}

/// Fills an empty folder with tables that are already shown to their audience. Returns the number
/// of tables.
pub fn write(folder: &Path, loaded: &Loaded, format: Format) -> Result<usize> {
    let export = Export { folder, format };
    let mut resources = Vec::new();
    for table in Table::ALL {
        resources.extend(export.table(&loaded.tables, *table)?);
    }
    for key in SUMMARY_KEYS {
        resources.push(export.summary(&loaded.tables, key)?);
    }
    let description =
        package::describe(&resources, &loaded.manifest, format, loaded.tables.has_pseudonyms());
    let mut file = File::create_new(folder.join(package::NAME))?;
    file.write_all(export::json_text(&description)?.as_bytes())?;
    file.sync_all()?;
    Ok(resources.len())
}

impl Export<'_> {
    /// `None` for a table of which only its key would be left.
    fn table(&self, tables: &Tables, table: Table) -> Result<Option<Resource>> {
        let is_shown = |name: &str| match table.holds(name) {
            Holds::InputPath => false,
            // An offset is useless without the input's path, unless the row has the input's hash.
            _ if name == "offset" => table == Table::Problems,
            holds => !tables.privacy.as_ref().is_some_and(|privacy| privacy.leaves_out(holds)),
        };
        let columns = table.columns().into_iter().filter(|(name, ..)| is_shown(name));
        let meanings = Vec::from_iter(columns.map(|(name, meaning, _)| (name, meaning)));
        if meanings.len() < 2 {
            return Ok(None);
        }
        let names = Vec::from_iter(meanings.iter().map(|(name, _)| *name));
        let read = |rows| tables.read(table, &names, rows)?.select(names.iter().copied());
        let resource = if table == Table::Problems {
            // Problems are sorted again, since their order came from the local paths.
            let order = Vec::from_iter(names.iter().map(|name| (*name, false)));
            let rows = sorted(read(0..usize::MAX)?.lazy(), &order).collect();
            self.file(table.name(), table.meaning(), &meanings, [rows].into_iter())?
        } else {
            let size = if table == Table::Logs { LOGS_AT_ONCE } else { ROWS_AT_ONCE };
            let height = tables.read(table, &names[..1], 0..usize::MAX)?.height();
            let batches = (0..height.max(1)).step_by(size).map(|start| read(start..start + size));
            self.file(table.name(), table.meaning(), &meanings, batches)?
        };
        Ok(Some(resource))
    }

    fn summary(&self, tables: &Tables, key: Key) -> Result<Resource> {
        let rows = stats::by(tables, &[key], &Filters::default())?;
        let meanings = Vec::from_iter(rows.headings().iter().map(|own| (own.stem, own.meaning)));
        let meaning = format!("The statistics for one {}.", key.column);
        self.file(&summary_name(key), &meaning, &meanings, [Ok(rows.frame().clone())].into_iter())
    }

    fn file(
        &self,
        name: &str,
        meaning: &str,
        meanings: &Meanings,
        batches: impl Iterator<Item = PolarsResult<DataFrame>>,
    ) -> Result<Resource> {
        let mut resource = Resource::new(name, meaning, self.format);
        let mut file = BufWriter::new(File::create_new(self.folder.join(&resource.path))?);
        let batches = batches.map(|batch| {
            let batch = batch?;
            resource.set_fields(&batch, meanings, self.format);
            Ok(batch)
        });
        match self.format {
            Format::Parquet => export::parquet(&mut file, batches)?,
            Format::Csv => {
                for (index, batch) in batches.enumerate() {
                    file.write_all(
                        &Csv { separator: b',', verbatim: false }.bytes(&batch?, index == 0)?,
                    )?;
                }
            }
        }
        file.into_inner()?.sync_all()?;
        Ok(resource)
    }
}
