use std::path::PathBuf;

use anyhow::Result;

use super::filters::{load_filtered, warn_of_gaps};
use super::output::check_destination;
use crate::files::name_of;
use crate::model::Table;
use crate::pipeline::{Done, Inputs};
use crate::privacy::Audience;
use crate::stats::{Filters, Sources};
use crate::ui;
use crate::views::report;

/// Write a searchable HTML page that works offline
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift report archives
  buildsift report --since 2025-06-01 --pseudonyms -o june.html")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The page to write
    #[arg(short, long, value_name = "FILE.html", default_value = "buildsift-report.html")]
    output: PathBuf,
    /// Show authors as author-1, author-2 and so on. PR numbers still identify people
    #[arg(long)]
    pseudonyms: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(Args { inputs, output, pseudonyms, mut filters }: Args) -> Result<Done> {
    check_destination(&output, &inputs)?;
    let audience = if pseudonyms { Audience::Pseudonyms } else { Audience::Public };
    let Some(loaded) = load_filtered(&inputs, &mut filters, Table::Failures, Some(audience))?
    else {
        return Ok(Done::Nothing);
    };
    warn_of_gaps(&loaded, &filters)?;
    let page = report::render(report::Source {
        tables: &loaded.tables,
        manifest: &loaded.manifest,
        filters: &filters,
        extent: loaded.extent()?,
        sources: &Sources::of(&loaded.tables)?,
    })?;
    ui::deliver(page.as_bytes(), Some(&output))?;
    ui::note(&format!("wrote {}", name_of(&output)));
    Ok(loaded.done)
}
