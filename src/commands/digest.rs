use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use chrono::TimeDelta;

use super::filters::{load_filtered, parse_duration, warn_of_gaps};
use super::limits::conclude;
use super::output::{HEADING, check_destination};
use crate::files::name_of;
use crate::model::time::{midnight, now};
use crate::model::{Table, Time};
use crate::pipeline::{self, Done, Inputs};
use crate::privacy::Audience;
use crate::stats::Filters;
use crate::stats::dates::{Extent, end_of_whole_days};
use crate::stats::keys::Scope;
use crate::tables::export::json_text;
use crate::ui;
use crate::views::digest::{Digest, Told};
use crate::views::page::when;

const DAY: TimeDelta = TimeDelta::days(1);

/// Write a week's summary for a forum, in Markdown
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift digest -o week.md
  buildsift digest --days 30 --until 2025-04-01
  buildsift digest --builder 'lldb-*' --only-new lldb.json
  buildsift digest --failing-target AMDGPU

The period ends with the last whole day of mail, or before --until. With --only-new it runs to the
end of the data, and back to the last digest. It names no authors.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// How many days to cover
    #[arg(long, value_name = "N", default_value_t = 7, conflicts_with = "since", value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
    /// Leave out what earlier digests told. This file remembers that, and is made if it is missing
    #[arg(long, value_name = "FILE")]
    only_new: Option<PathBuf>,
    /// The output's format [default: json if --output ends in .json, or else markdown]
    #[arg(long, help_heading = HEADING)]
    format: Option<Format>,
    /// Write to a file
    #[arg(short, long, value_name = "FILE", help_heading = HEADING)]
    output: Option<PathBuf>,
    /// Leave out people's comments, which may contain names
    #[arg(long, help_heading = HEADING)]
    pseudonyms: bool,
    /// Exit with 3 if the newest mail is older than this, such as 2d
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = HEADING)]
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
    Args { inputs, days, only_new, format, output, pseudonyms, fail_if_older, mut filters }: Args,
) -> Result<Done> {
    output.iter().try_for_each(|path| check_destination(path, &inputs))?;
    let mut told = match &only_new {
        Some(path) => Some(read_told(path, output.as_deref()).with_context(|| name_of(path))?),
        None => None,
    };
    take_period(&mut filters)?;
    let audience = if pseudonyms { Audience::Pseudonyms } else { Audience::Forum };
    let Some(loaded) = load_filtered(&inputs, &mut filters, Table::Failures, Some(audience))?
    else {
        return Ok(Done::Nothing);
    };
    let days = TimeDelta::days(days.into());
    let extent = loaded.extent()?;
    let Range { start: since, end: until } = period(extent, &filters, days, told.as_ref())?;
    warn_of_gaps(
        &loaded,
        &Filters { since: Some(since - (until - since)), until: Some(until), ..Filters::default() },
    )?;

    let mut digest = Digest::new(&loaded.tables, &loaded.manifest, extent, &filters, since..until)?;
    if let Some(told) = &mut told {
        digest.keep_news(told, &loaded.tables, &filters, until)?;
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
    // It counts as told only once it has been written.
    if let Some((path, told)) = only_new.zip(told) {
        ui::deliver(json_text(&told)?.as_bytes(), Some(&path))?;
    }
    let newest_mail = loaded.manifest.totals.last_message;
    let is_stale = fail_if_older.is_some_and(|age| newest_mail < Some(now() - age));
    let alarm =
        is_stale.then(|| format!("the mail is stale: the newest is from {}", when(newest_mail)));
    Ok(conclude(alarm.as_slice(), loaded.done))
}

fn read_told(path: &Path, output: Option<&Path>) -> Result<Told> {
    let absolute = |path: &Path| std::path::absolute(path).ok();
    ensure!(
        path != Path::new("-") && absolute(path) != output.and_then(absolute),
        "--only-new needs a file of its own, apart from the digest"
    );
    Told::parse(&if path.exists() { pipeline::read_text(path)? } else { String::new() })
}

/// `told` is what earlier digests told, where only news is wanted.
fn period(
    extent: Extent,
    filters: &Filters,
    days: TimeDelta,
    told: Option<&Told>,
) -> Result<Range<Time>> {
    let (first, last) = extent
        .mail_or_builds()
        .context("no mail in the input has a date, so the digest has no period")?;
    // An incomplete last day would skew the comparison, so it is left out unless it is the only
    // day that there is, or that was asked for.
    let last_whole = end_of_whole_days(last);
    let is_needed = last_whole <= first || filters.since >= Some(last_whole);
    let newest = match extent.whole() {
        // News compares no totals, and shouldn't wait for the day to end.
        Some((_, last)) if told.is_some() => midnight(last.date_naive()) + DAY,
        _ if is_needed => last_whole + DAY,
        _ => last_whole,
    };
    let until = filters.until.unwrap_or(newest);
    // The last digest's last day may have had more mail since.
    let last_digest = told.and_then(|told| told.until).map(|until| until - DAY);
    let since = filters.since.unwrap_or(last_digest.unwrap_or(until).min(until - days));
    ensure!(
        since < until,
        "--since {} comes after the newest mail, which is from {}; --days counts back from that",
        since.date_naive(),
        last.date_naive()
    );
    Ok(since..until)
}

/// Turns a filter such as `--week` into dates. Left in, it would hide the period before.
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
        let Range { start, end } = period.span(start);
        (filters.since, filters.until) = (Some(start), Some(end));
    }
    Ok(())
}
