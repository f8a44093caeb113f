use anyhow::{Result, ensure};

use super::against::Against;
use super::filters::{key_parser, load_filtered, warn_of_gaps};
use super::limits::{Limits, conclude};
use super::output::Output;
use crate::model::Table;
use crate::pipeline::{Done, Inputs};
use crate::privacy::Audience;
use crate::stats::keys::{ALL, KEYS, TEST};
use crate::stats::{self, Filters, Key, Query, Ranking};
use crate::views::layouts;

const TOP: usize = 20;
/// A year of weeks.
pub const TOP_BY_TIME: usize = 60;

/// Count failures, in all or by one key or two
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift stats --by builder --fail-if 'flake_rate>0.05'
  buildsift stats --by builder --sort innocent_reports
  buildsift stats --flaky
  buildsift stats --since 4w --against previous
  buildsift stats --by week --target AMDGPU -o amdgpu.csv
  buildsift stats --premerge --by check

A repeated filter matches any of its values, and different filters must all match. To see a row's
failures, give its values as filters to `buildsift list`.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// What to count by, such as builder or target,week. Every filter in --help is also a key [default: totals, or test with --flaky]
    #[arg(long, value_name = "KEY", hide_possible_values = true, value_delimiter = ',', value_parser = key_parser(KEYS))]
    by: Vec<Key>,
    /// Count premerge results instead of failures
    #[arg(long)]
    premerge: bool,
    #[command(flatten)]
    against: Against,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    limits: Limits,
    /// Sort by this column, largest first
    #[arg(long, value_name = "COLUMN", help_heading = super::output::HEADING)]
    sort: Option<String>,
    /// Show authors as author-1, author-2 and so on. PR numbers still identify people
    #[arg(long, help_heading = super::output::HEADING, hide_short_help = true)]
    pseudonyms: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(
    Args { inputs, mut by, against, limits, premerge, mut output, sort, pseudonyms, mut filters }: Args,
) -> Result<Done> {
    let table = if premerge { Table::Premerge } else { Table::Failures };
    against.check(&by)?;
    if by.is_empty() {
        by.push(if filters.wants_only_flakes() { TEST } else { ALL });
    }
    ensure!(
        by.len() == 1 || (by.len() == 2 && by[0] != by[1]),
        "--by takes one key, or two different ones"
    );
    by.iter().try_for_each(|key| key.check(table))?;
    output.check(&inputs)?;
    let Some(loaded) =
        load_filtered(&inputs, &mut filters, table, pseudonyms.then_some(Audience::Pseudonyms))?
    else {
        return Ok(Done::Nothing);
    };
    warn_of_gaps(&loaded, &filters)?;
    let (tables, manifest) = (&loaded.tables, &loaded.manifest);
    let query = Query { tables, by: &by, filters: &filters };
    let count = |filters: &Filters| {
        if premerge {
            stats::premerge::by(tables, &by, filters)
        } else {
            stats::by(tables, &by, filters)
        }
    };

    let mut rows = count(&filters)?;
    let mut notes = Vec::new();
    if premerge {
        notes.push(stats::premerge::CAVEAT.to_owned().into());
    } else {
        notes.extend((manifest.failures == 0).then(|| manifest.what_was_there_instead().into()));
        notes.extend(stats::notes(&rows, query)?);
    }
    notes.extend(output.dates(&loaded, &filters)?);
    notes.extend(against.compare(&mut rows, &by, &loaded, &filters, count)?);
    match sort {
        Some(column) => notes.extend(output.sort(&mut rows, &column)?),
        None => notes.extend(Ranking::of(query)?.map(|ranking| ranking.in_words().into())),
    }
    if by == [ALL] {
        rows = rows.without(|heading| heading == ALL.into())?;
    }
    let alarms = limits.passed_by(&rows)?;
    let top = if by.iter().any(Key::is_time) { TOP_BY_TIME } else { TOP };
    let layout = layouts::of_statistics(&rows, query, output.sorted_by)?;
    output.write_top(&rows, top, layout, &notes)?;
    Ok(conclude(&alarms, loaded.done))
}
