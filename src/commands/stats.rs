//! `buildsift stats`: prints or exports statistics.

use std::io::IsTerminal;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use polars::prelude::DataFrame;

use super::Done;
use super::source::{Source, check_filters, warn_of_filters};
use crate::cli::{Format, Stats, closest};
use crate::model::{Failure, PremergeResult, PullRequest};
use crate::stats::keys::{Scope, Table};
use crate::stats::selection::use_pseudonyms;
use crate::stats::{self, Frames, Key, PULL_REQUEST_COLUMNS};
use crate::tables::export::{self, Csv};
use crate::tables::{frame, terminal};
use crate::ui;

const TOP: usize = 20;
/// A year of weeks.
const TOP_BY_TIME: usize = 60;

pub fn run(mut args: Stats) -> Result<Done> {
    let table = if args.premerge { Table::Premerge } else { Table::Failures };
    ensure!(
        args.by.len() == 1 || (args.by.len() == 2 && args.by[0] != args.by[1]),
        "--by takes one key, or two different ones"
    );
    args.by.iter().try_for_each(|key| check_key(key, table))?;
    check_filters(&args.filters, table)?;
    let by_extension = || Format::from_str(args.output.as_ref()?.extension()?.to_str()?, true).ok();
    let format = args.format.or_else(by_extension).unwrap_or(Format::Table);
    if format == Format::Parquet && args.output.is_none() && std::io::stdout().is_terminal() {
        bail!("Parquet is no text for a terminal; name a file with -o");
    }
    super::source::check_destination(args.output.as_deref(), &args.inputs)?;

    let keys: Vec<Key> =
        args.by.iter().chain(args.filters.matches.iter().map(|(key, _)| key)).copied().collect();
    let read = |source: &Source| {
        let events = match table {
            Table::Premerge => source.frame::<PremergeResult>(None)?,
            _ => source.frame::<Failure>(Some(&stats::failure_columns_for(&keys)))?,
        };
        Ok((
            events,
            source.frame::<PullRequest>(Some(PULL_REQUEST_COLUMNS))?,
            source.manifest().clone(),
        ))
    };
    let Some(((mut events, mut pull_requests, manifest), done)) = Source::with(&args.inputs, read)?
    else {
        return Ok(Done::Nothing);
    };
    if args.pseudonyms {
        use_pseudonyms(&mut pull_requests, &mut [&mut events], &mut args.filters)?;
    }
    warn_of_filters(&args.filters, &[(&events, table), (&pull_requests, Table::PullRequests)])?;

    let mut notes = Vec::new();
    let rows = if args.premerge {
        notes.push(stats::premerge::CAVEAT.to_owned());
        stats::premerge::by(&events, &args.by, &args.filters)?
    } else {
        let frames = Frames { failures: events, pull_requests };
        if frames.failures.height() == 0 {
            notes.push(manifest.what_was_there_instead());
        }
        if args.by.iter().any(|key| key.scope == Scope::Time) {
            notes.extend(stats::quiet_days_note(&frames, &args.filters)?);
        }
        stats::by(&frames, &args.by, &args.filters)?
    };
    let rows = match &args.sort {
        Some(column) => sorted_by(&rows, column)?,
        None => rows,
    };
    let mut bytes = render(&rows, format, &args)?;
    if format == Format::Table {
        bytes.extend(
            notes
                .drain(..)
                .flat_map(|note| format!("\n{}\n", crate::text::printable(&note)).into_bytes()),
        );
    }
    ui::deliver(&bytes, args.output.as_deref())?;
    notes.iter().for_each(|note| ui::note(note));
    Ok(done)
}

pub fn check_key(key: &Key, table: Table) -> Result<()> {
    match (key.source(table), table) {
        (Some(_), _) => Ok(()),
        (None, Table::Premerge) => bail!("premerge results have no {}", key.name),
        (None, _) => {
            bail!("only premerge results have the key {}; use `stats --premerge`", key.name)
        }
    }
}

fn sorted_by(rows: &DataFrame, column: &str) -> Result<DataFrame> {
    let column = column.replace('-', "_");
    let names: Vec<&str> = rows.get_column_names().into_iter().map(|name| name.as_str()).collect();
    if !names.contains(&column.as_str()) {
        let hint = closest(&column, names.iter().copied()).map_or_else(
            || format!("they have {}", names.join(", ")),
            |name| format!("did you mean `{name}`?"),
        );
        bail!("these statistics have no column `{column}`; {hint}");
    }
    Ok(frame::sorted(rows, &[(&column, true)])?)
}

fn render(rows: &DataFrame, format: Format, args: &Stats) -> Result<Vec<u8>> {
    let kept = rows.head(args.top.or(Some(rows.height())).map(|top| top.min(rows.height())));
    Ok(match format {
        Format::Table => {
            let by_time = args.by.iter().any(|key| key.scope == Scope::Time);
            let top =
                args.top.unwrap_or(if by_time { TOP_BY_TIME } else { TOP }).min(rows.height());
            terminal::table(rows, &stats::terminal_columns(rows, &args.by), top)?.into_bytes()
        }
        Format::Csv => Csv { verbatim: args.verbatim }.bytes(&kept, true)?,
        Format::Json => export::json_text(&export::json_rows(&kept)?)?.into_bytes(),
        Format::Parquet => export::parquet(&kept)?,
    })
}
