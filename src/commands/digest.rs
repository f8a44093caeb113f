use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use chrono::TimeDelta;

use super::filters::{load_filtered, parse_duration, warn_of_gaps};
use super::limits::conclude;
use super::output::check_destination;
use crate::model::Table;
use crate::model::time::{midnight, now};
use crate::pipeline::{Done, Inputs};
use crate::privacy::Audience;
use crate::stats::Filters;
use crate::stats::keys::Scope;
use crate::tables::export::json_text;
use crate::ui;
use crate::views::digest::Digest;
use crate::views::page::when;

/// A day counts as complete if it has mail within this time of its end.
const LAST_HOUR: TimeDelta = TimeDelta::hours(1);

/// Write a week's summary for a forum, in Markdown
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift digest -o week.md
  buildsift digest --days 30 --until 2025-04-01 --builder 'lldb-*'

The period ends with the last whole day of mail, or before --until. It names no authors.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// How many days to cover
    #[arg(long, value_name = "N", default_value_t = 7, conflicts_with = "since", value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
    /// The output's format [default: json if --output ends in .json, or else markdown]
    #[arg(long)]
    format: Option<Format>,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Leave out people's comments, which may contain names
    #[arg(long)]
    pseudonyms: bool,
    /// Exit with 3 if the newest mail is older than this, such as 2d
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    fail_if_older: Option<TimeDelta>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(alias = "md")]
    Markdown,
    Json,
}

pub fn run(
    Args { inputs, days, format, output, pseudonyms, fail_if_older, mut filters }: Args,
) -> Result<Done> {
    output.iter().try_for_each(|path| check_destination(path, &inputs))?;
    take_period(&mut filters)?;
    let audience = if pseudonyms { Audience::Pseudonyms } else { Audience::Forum };
    let Some(loaded) = load_filtered(&inputs, &mut filters, Table::Failures, Some(audience))?
    else {
        return Ok(Done::Nothing);
    };
    let (first, last) =
        loaded.span()?.context("no mail in the input has a date, so the digest has no period")?;
    // An incomplete last day would skew the comparison, so it is left out unless it is the only
    // day.
    let last_whole = midnight((last + LAST_HOUR).date_naive());
    let newest = if last_whole > first { last_whole } else { last_whole + TimeDelta::days(1) };
    let until = filters.until.unwrap_or(newest);
    let until = if filters.until.is_none() && filters.since >= Some(until) {
        until + TimeDelta::days(1)
    } else {
        until
    };
    let since = filters.since.unwrap_or(until - TimeDelta::days(days.into()));
    ensure!(since < until, "--since comes after the newest mail");
    warn_of_gaps(
        &loaded,
        &Filters { since: Some(since - (until - since)), until: Some(until), ..Filters::default() },
    )?;

    let digest = Digest::new(&loaded.tables, &loaded.manifest, &filters, since..until)?;
    let ends_in_json = output
        .as_ref()
        .and_then(|path| path.extension())
        .is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    let text = if format.map_or(ends_in_json, |format| format == Format::Json) {
        json_text(&digest)?
    } else {
        digest.markdown()?
    };
    ui::deliver(text.as_bytes(), output.as_deref())?;
    let newest_mail = loaded.manifest.totals.last_message;
    let is_stale = fail_if_older.is_some_and(|age| newest_mail < Some(now() - age));
    let alarm =
        is_stale.then(|| format!("the mail is stale: the newest is from {}", when(newest_mail)));
    Ok(conclude(alarm.as_slice(), loaded.done))
}

/// Takes a filter such as `--week` out of the filters, and returns its period. Left in, it would
/// hide the period before.
fn take_period(filters: &mut Filters) -> Result<()> {
    for filter in Vec::from_iter(
        filters.matches.extract_if(.., |filter| filter.key.is_time() && !filter.is_negated),
    ) {
        let (Scope::Time(period), [wanted], None) =
            (filter.key.scope, &filter.wanted[..], filters.since.or(filters.until))
        else {
            bail!(
                "a digest has one period: give one --{}, or else --since and --until",
                filter.key.name()
            );
        };
        let start = period
            .named(wanted)
            .with_context(|| format!("--{} {wanted}: write it as 2025-03-10", filter.key.name()))?;
        filters.since = Some(midnight(start));
        filters.until =
            start.iter_days().find(|day| period.start(*day) != Some(start)).map(midnight);
    }
    Ok(())
}
