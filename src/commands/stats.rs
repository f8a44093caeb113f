use anyhow::{Result, ensure};
use polars::prelude::DataFrame;

use super::filters::{key_parser, load_filtered, warn_of_gaps};
use super::output::Output;
use crate::model::Table;
use crate::pipeline::{Done, Inputs, Loaded};
use crate::stats::{self, Filters, Key, Query, history};

const TOP: usize = 20;
/// A year of weeks.
const TOP_BY_TIME: usize = 60;

/// Count failures by one key or two
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift stats --by builder --not kind=timeout
  buildsift stats --by test --verdict unrelated --sort prs
  buildsift stats --by week --target AMDGPU -o amdgpu.csv
  buildsift stats --premerge --by check

Repeats of one filter mean or; different filters mean and. `list` with a row's values as filters
shows that row's failures.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// One key, or two with a comma between
    #[arg(long, value_name = "KEY", required = true, value_delimiter = ',', value_parser = key_parser())]
    by: Vec<Key>,
    /// Count premerge results instead of failures
    #[arg(long)]
    premerge: bool,
    #[command(flatten)]
    output: Output,
    /// Sort by this column, largest first
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,
    /// Replace authors by ordinals. This is not anonymity: PR numbers identify people
    #[arg(long)]
    pseudonyms: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(
    Args { inputs, by, premerge, mut output, sort, pseudonyms, mut filters }: Args,
) -> Result<Done> {
    let table = if premerge { Table::Premerge } else { Table::Failures };
    ensure!(
        by.len() == 1 || (by.len() == 2 && by[0] != by[1]),
        "--by takes one key, or two different ones"
    );
    by.iter().try_for_each(|key| key.check(table))?;
    output.check(&inputs)?;
    let Some(loaded) = load_filtered(&inputs, &mut filters, table, pseudonyms)? else {
        return Ok(Done::Nothing);
    };
    warn_of_gaps(&loaded, &filters)?;
    let Loaded { tables, manifest, done } = loaded;

    let mut notes = Vec::new();
    let mut rows = if premerge {
        notes.push(stats::premerge::CAVEAT.to_owned());
        stats::premerge::by(&tables, &by, &filters)?
    } else {
        if manifest.failures == 0 {
            notes.push(manifest.what_was_there_instead());
        }
        let rows = stats::by(&tables, &by, &filters)?;
        notes.extend(stats::notes(&rows, Query { tables: &tables, by: &by, filters: &filters })?);
        rows
    };
    if let Some(column) = sort {
        notes.extend(output.sort(&mut rows, &column)?);
    }
    let top = if by.iter().any(Key::is_time) { TOP_BY_TIME } else { TOP };
    output.write_top(&rows, top, &terminal_columns(&rows, &by), &notes)?;
    Ok(done)
}

/// The columns that fit a terminal: rates carry their intervals, and the rarely needed are left out.
fn terminal_columns<'a>(rows: &'a DataFrame, by: &[Key]) -> Vec<&'a str> {
    let has_rates = rows.column("notified_rate").is_ok();
    let is_known =
        |name: &str| rows.column(name).is_ok_and(|column| column.null_count() < column.len());
    let has_history = is_known("builds");
    let is_shown = |name: &&str| match *name {
        "rate_low" | "rate_high" | "rated_builds" => false,
        "build_span" | "per_1000_builds" | "top_kind" | "first_seen" | "last_seen"
            if has_history =>
        {
            false
        }
        "explained_share" => is_known(name),
        name if history::COLUMNS.contains(&name) => has_history,
        "first_seen" | "last_seen" | "prs" => !has_rates,
        "builders" | "authors" => {
            !has_rates && !by.iter().any(|key| name.strip_suffix('s') == Some(key.column))
        }
        _ => true,
    };
    let names = rows.columns().iter().map(|column| column.name().as_str());
    let mut names: Vec<&str> = names.filter(is_shown).filter(|name| *name != "unknown").collect();
    if let Some(unrelated) = names.iter().position(|name| *name == "unrelated") {
        names.insert(unrelated + 1, "unknown");
    }
    names
}
