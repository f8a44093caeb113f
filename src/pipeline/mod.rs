//! From the INPUT arguments to tables, saying on the way what went wrong.

mod mine;
mod rereading;
mod rules;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub use mine::{Mined, mine};
pub use rules::{note_unused_rules, read_rules, read_text};

use crate::dataset::{self, Dataset, Manifest};
use crate::files::name_of;
use crate::input::discover::{Archive, Discovered, discover};
use crate::stats::dates::Extent;
use crate::tables::Tables;
use crate::text::counted;
use crate::ui;

/// Where `mine` writes, and the other commands read, unless they are told otherwise.
pub const DEFAULT_DATASET: &str = "buildsift-out";

#[derive(Debug, clap::Args)]
pub struct Inputs {
    /// Archives, folders of them, datasets, or - for standard input
    #[arg(value_name = "INPUT", default_value = DEFAULT_DATASET)]
    pub paths: Vec<PathBuf>,
    /// A TOML file of your own bots, log rules and corrections
    #[arg(long, value_name = "FILE", help_heading = "Input", hide_short_help = true)]
    pub rules: Option<PathBuf>,
    /// Exit with 1 on any problem in the archives
    #[arg(long, help_heading = "Input", hide_short_help = true)]
    pub strict: bool,
}

/// How much of its work a command did. Whatever it left undone, it has already reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Done {
    Whole,
    InPart,
    Nothing,
    /// A limit that the user set was passed.
    PastLimit,
}

pub struct Loaded {
    pub tables: Tables,
    pub manifest: Manifest,
    pub done: Done,
}

impl Loaded {
    pub fn extent(&self) -> Result<Extent> {
        Ok(Extent::of(&self.tables, self.manifest.mail_span())?)
    }
}

impl Inputs {
    /// Whether no input was named, and the usual dataset isn't there.
    pub fn lack_a_dataset(&self) -> bool {
        self.paths == [Path::new(DEFAULT_DATASET)] && !self.paths[0].exists()
    }

    /// `output` is skipped where a folder holds it.
    pub fn discover(&self, output: Option<&Path>) -> Discovered {
        discover(&self.paths, output, dataset::is_dataset)
    }
}

/// The inputs' tables, or `None` if nothing could be read.
///
/// Stored tables are used only if the input is one undamaged dataset, which this release wrote
/// under the same rules. In every other case the tables are derived again.
pub fn load(inputs: &Inputs) -> Result<Option<Loaded>> {
    if inputs.lack_a_dataset() {
        bail!(
            "{DEFAULT_DATASET}: No such file or directory; name an INPUT, or run `buildsift mine ARCHIVES` first"
        );
    }
    let found = inputs.discover(None);
    let is_alone =
        found.datasets.len() == 1 && found.archives.is_empty() && found.unreadable.is_empty();
    if is_alone
        && inputs.rules.is_none()
        && let Some(folder) = found.datasets.values().next()
    {
        let name = name_of(folder);
        let dataset = Dataset::open(folder).context(name.clone())?;
        if dataset.manifest.is_current() {
            match dataset.tables() {
                Ok(tables) => {
                    note_outdated(&dataset.manifest, &name);
                    return Ok(Some(Loaded {
                        tables,
                        manifest: dataset.manifest,
                        done: Done::Whole,
                    }));
                }
                Err(_) if dataset.was_replaced() => {}
                Err(error) => ui::warn(&format!("{name}: {error:#}; deriving it again")),
            }
        }
    }
    derive(inputs, found)
}

/// The tables of the inputs and one more mail. The usual dataset need not exist.
pub fn load_with(inputs: &Inputs, mail: String) -> Result<Option<Loaded>> {
    let mut found =
        if inputs.lack_a_dataset() { Discovered::default() } else { inputs.discover(None) };
    found.archives.insert(0, Archive::pasted(mail.into_bytes()));
    derive(inputs, found)
}

fn derive(inputs: &Inputs, found: Discovered) -> Result<Option<Loaded>> {
    let Some(Mined { resolved, manifest, done }) = mine(inputs, found, &[], |_, _| Ok(()))? else {
        return Ok(None);
    };
    Ok(Some(Loaded { tables: Tables::mined(resolved.rows), manifest, done }))
}

/// If another release read some of the archives, or other bots did, tells the user how to read them again.
fn note_outdated(manifest: &Manifest, dataset: &str) {
    rereading::warn(manifest, dataset);
    if manifest.outdated_inputs > 0 {
        let lacking = if manifest.inputs_without_mentions > 0 {
            ", but it has no mentions of the builds that people linked"
        } else {
            ""
        };
        ui::note(&format!(
            "another release read {} here, and what it found is kept{lacking}; to refresh that, give the archives again: buildsift mine {dataset} ARCHIVES -o {dataset}",
            counted(manifest.outdated_inputs, "archive")
        ));
    }
}
