use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use chrono::TimeDelta;

use super::filters::{load_filtered, warn_of_gaps};
use super::output::check_destination;
use crate::model::time::midnight;
use crate::model::{Table, Time};
use crate::pipeline::{Done, Inputs};
use crate::stats::Filters;
use crate::tables::columns::cells;
use crate::tables::export::json_text;
use crate::ui;
use crate::views::digest::Digest;

/// Write a week's summary for a forum, in Markdown
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift digest -o week.md
  buildsift digest --days 30 --until 2025-04-01 --builder 'lldb-*'

The period ends with the day of the newest mail, or before --until. It names no authors.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The length of the period
    #[arg(long, value_name = "N", default_value_t = 7, conflicts_with = "since", value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
    /// [default: json if --output ends so, or else markdown]
    #[arg(long)]
    format: Option<Format>,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Leave out what people said, which can name someone
    #[arg(long)]
    pseudonyms: bool,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(alias = "md")]
    Markdown,
    Json,
}

pub fn run(Args { inputs, days, format, output, pseudonyms, mut filters }: Args) -> Result<Done> {
    output.iter().try_for_each(|path| check_destination(path, &inputs))?;
    let Some(loaded) = load_filtered(&inputs, &mut filters, Table::Failures, false)? else {
        return Ok(Done::Nothing);
    };
    let last_build = cells::<Time>(&loaded.tables.frame(Table::BuilderDays, &["start"])?, "start")?
        .into_iter()
        .flatten()
        .max();
    let newest = loaded
        .manifest
        .totals
        .last_message
        .or(last_build)
        .map(|time| midnight(time.date_naive()) + TimeDelta::days(1));
    let until = filters
        .until
        .or(newest)
        .context("no mail in the input has a date, so no period can be told")?;
    let since = filters.since.unwrap_or(until - TimeDelta::days(days.into()));
    ensure!(since < until, "--since comes after the newest mail");
    warn_of_gaps(
        &loaded,
        &Filters { since: Some(since - (until - since)), until: Some(until), ..Filters::default() },
    )?;

    let mut digest = Digest::new(&loaded.tables, &loaded.manifest, &filters, since..until)?;
    if pseudonyms {
        digest.leave_out_words();
    }
    let ends_in_json = output
        .as_ref()
        .and_then(|path| path.extension())
        .is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    let text = if format.map_or(ends_in_json, |format| format == Format::Json) {
        json_text(&digest)?
    } else {
        digest.markdown()
    };
    ui::deliver(text.as_bytes(), output.as_deref())?;
    Ok(loaded.done)
}
