use anyhow::Result;
use regex::{Regex, RegexBuilder};

use super::filters::{load_filtered, warn_of_gaps};
use super::output::Output;
use crate::model::{Failure, Table};
use crate::pipeline::{Done, Inputs};
use crate::stats::{Filters, Note, selections};
use crate::views::lists;

const TOP: usize = 20;

/// Show the failures that the filters select, newest first
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift list --builder 'lldb-*' --verdict unrelated --since 7d
  buildsift list --grep 'Memory access fault' -o gpu.csv

`buildsift explain URL --log` shows one of them with its log.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Only failures whose message or log holds this text, in any case
    #[arg(long, value_name = "TEXT", value_parser = parse_text, allow_hyphen_values = true)]
    grep: Option<Regex>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(Args { inputs, grep, output, mut filters }: Args) -> Result<Done> {
    output.check(&inputs)?;
    let Some(loaded) = load_filtered(&inputs, &mut filters, Table::Failures, None)? else {
        return Ok(Done::Nothing);
    };
    warn_of_gaps(&loaded, &filters)?;
    let positions = selections::failures(&loaded.tables, &filters, grep.as_ref())?;
    let rows =
        loaded.tables.take::<Failure>(&positions.limit(output.limit(TOP).min(positions.len())))?;
    let note = match (loaded.manifest.failures, positions.len()) {
        (0, _) => Some(loaded.manifest.what_was_there_instead()),
        (_, 0) => Some("No failure passes the filters.".to_owned()),
        _ => None,
    };
    let notes =
        Vec::from_iter(note.map(Note::from).into_iter().chain(output.dates(&loaded, &filters)?));
    let (sheet, layout) = lists::failures(&rows)?;
    output.write(&sheet, positions.len(), layout, &notes)?;
    Ok(loaded.done)
}

fn parse_text(text: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build()
}
