use anyhow::{Result, bail, ensure};
use polars::prelude::DataFrame;
use polars_lazy::prelude::IntoLazy;

use super::filters::{key_parser, load_filtered};
use super::output::Output;
use crate::model::Table;
use crate::pipeline::{Done, Inputs, Loaded};
use crate::stats::expressions::sorted;
use crate::stats::{self, Filters, Key, quiet_days};
use crate::text::closest;

const TOP: usize = 20;
/// A year of weeks.
const TOP_BY_TIME: usize = 60;

/// Count failures by one key or two
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift stats out --by builder --kind unknown
  buildsift stats out --by test --verdict unrelated --sort prs
  buildsift stats out --by week --target AMDGPU -o amdgpu.csv
  buildsift stats out --premerge --by check

Repeats of one filter mean or; different filters mean and. These are counts of notifications:
the mail holds no passing builds, so nothing here is a pass rate.")]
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
    Args { inputs, by, premerge, output, sort, pseudonyms, mut filters }: Args,
) -> Result<Done> {
    let table = if premerge { Table::Premerge } else { Table::Failures };
    ensure!(
        by.len() == 1 || (by.len() == 2 && by[0] != by[1]),
        "--by takes one key, or two different ones"
    );
    by.iter().try_for_each(|key| key.check(table))?;
    output.check(&inputs)?;
    let Some(Loaded { tables, manifest, done }) =
        load_filtered(&inputs, &mut filters, table, pseudonyms)?
    else {
        return Ok(Done::Nothing);
    };

    let is_by_time = by.iter().any(Key::is_time);
    let mut notes = Vec::new();
    let mut rows = if premerge {
        notes.push(stats::premerge::CAVEAT.to_owned());
        stats::premerge::by(&tables, &by, &filters)?
    } else {
        if manifest.failures == 0 {
            notes.push(manifest.what_was_there_instead());
        }
        if is_by_time {
            notes.extend(quiet_days::note(&tables, &filters)?);
        }
        let rows = stats::by(&tables, &by, &filters)?;
        if rows.column("unseen_merges").is_ok() {
            notes.extend(stats::merges::unseen_note(&tables, &filters)?);
        }
        rows
    };
    if let Some(column) = sort {
        rows = sorted_by(rows, &column)?;
    }
    output.write(
        &rows,
        &terminal_columns(&rows, &by),
        if is_by_time { TOP_BY_TIME } else { TOP },
        &notes,
    )?;
    Ok(done)
}

fn sorted_by(rows: DataFrame, column: &str) -> Result<DataFrame> {
    let column = column.replace('-', "_");
    let names: Vec<&str> = rows.columns().iter().map(|column| column.name().as_str()).collect();
    if !names.contains(&column.as_str()) {
        let hint = match closest(&column, names.iter().copied()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!("they have {}", names.join(", ")),
        };
        bail!("these statistics have no column `{column}`; {hint}");
    }
    Ok(sorted(rows.lazy(), &[(&column, true)]).collect()?)
}

/// The columns that fit a terminal: rates carry their intervals, and the rarely needed are left out.
fn terminal_columns<'a>(rows: &'a DataFrame, by: &[Key]) -> Vec<&'a str> {
    let has_rates = rows.column("notified_rate").is_ok();
    let is_shown = |name: &&str| match *name {
        "rate_low" | "rate_high" => false,
        "first_seen" | "last_seen" | "prs" => !has_rates,
        "builders" | "authors" => {
            !has_rates && !by.iter().any(|key| name.strip_suffix('s') == Some(key.column))
        }
        _ => true,
    };
    rows.columns().iter().map(|column| column.name().as_str()).filter(is_shown).collect()
}
