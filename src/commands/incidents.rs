use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::against::Against;
use super::filters::{key_parser, load_filtered, warn_of_gaps};
use super::limits::{Limits, conclude};
use super::output::Output;
use crate::model::{Named, State, Table};
use crate::pipeline::{Done, Inputs};
use crate::stats::dates::Extent;
use crate::stats::incidents::Choice;
use crate::stats::keys::{ALL, BUILDER, KEYS, STATE};
use crate::stats::statistic::*;
use crate::stats::{Filters, Key, Note, Sources, flaky_tests};
use crate::text::{counted, thousands};
use crate::views::cells::cell;
use crate::views::{layouts, lists};

const TOP: usize = 20;
const END_MAY_BE_UNSEEN: &str = "An incident is open if it was seen in the last 7 days of the data and has no known end. Some may be over: without build history, a fix is missed if it names no culprit or its mail wasn't read.";
const CATCHES_NEED_LOGS: &str = "Without logs, a builder catches only what it commented on, and slow builders seldom comment. `fetch --builds --logs` gets the rest.";

/// Show real breakages: the culprit, who else was notified, and how each ended
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift incidents --sort bystanders
  buildsift incidents --open --since 7d
  buildsift incidents --by month
  buildsift incidents --by builder
  buildsift incidents --since 4w --against previous
  buildsift incidents --failing-target AMDGPU -o amdgpu.csv

--author, --target and --project choose by the culprit. The other filters choose the incidents
with a failure that passes them. `buildsift list --incident ID` shows an incident's failures.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Only incidents seen in the last 7 days of the data, with no known repair or recovery
    #[arg(long, conflicts_with = "state")]
    open: bool,
    /// Only incidents in this state
    #[arg(long, value_parser = state_parser(), ignore_case = true)]
    state: Vec<State>,
    /// Count incidents by a key or by state, with the time that they took to repair
    #[arg(long, value_name = "KEY", value_parser = key_parser(&[KEYS, &[STATE]].concat()), hide_possible_values = true)]
    by: Option<Key>,
    #[command(flatten)]
    against: Against,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    limits: Limits,
    /// Sort by this column, largest first [default: first_seen]
    #[arg(long, value_name = "COLUMN", help_heading = super::output::HEADING)]
    sort: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

fn state_parser() -> impl TypedValueParser<Value = State> {
    PossibleValuesParser::new(State::ALL.iter().map(|state| state.name()))
        .try_map(|name| State::named(&name.to_lowercase()).ok_or("no such state"))
}

pub fn run(
    Args { inputs, open, state, by, against, limits, mut output, sort, mut filters }: Args,
) -> Result<Done> {
    by.iter().filter(|key| **key != STATE).try_for_each(|key| key.check(Table::Failures))?;
    against.check(by.as_slice())?;
    output.check(&inputs)?;
    let Some(loaded) = load_filtered(&inputs, &mut filters, Table::Failures, None)? else {
        return Ok(Done::Nothing);
    };
    warn_of_gaps(&loaded, &filters)?;
    let states = if open { vec![State::Open] } else { state };
    let choice = Choice { tables: &loaded.tables, filters: &filters, states: &states };
    let incidents = choice.rows()?.collect()?;
    let mut notes: Vec<Note> = Vec::new();
    if loaded.manifest.failures == 0 && incidents.height() == 0 {
        notes.push(loaded.manifest.what_was_there_instead().into());
    } else if incidents.height() == 0 {
        let which = if open { "open incident" } else { "incident" };
        notes.push(
            format!("No {which} was found. Flaky tests and outages don't count as incidents.")
                .into(),
        );
    }
    if states == [State::Open] {
        notes.push(END_MAY_BE_UNSEEN.to_owned().into());
    }
    let dates = output.dates(&loaded, &filters)?;
    // A list has nothing to compare, so `--against` alone gives the totals.
    let (mut sheet, mut layout) = match by.or(against.is_given().then_some(ALL)) {
        None => {
            notes.extend(dates);
            lists::incidents(&incidents)?
        }
        Some(key) => {
            let extent = loaded.extent()?;
            let count = |filters: &Filters| Choice { filters, ..choice }.by(key, extent);
            let mut sheet = count(&filters)?;
            notes.extend(notes_on_counts(choice, key, extent)?.into_iter().chain(dates));
            notes.extend(against.compare(&mut sheet, &[key], &loaded, &filters, count)?);
            let sheet = sheet.without(|heading| heading == ALL.into())?;
            let layout = layouts::of_incident_statistics(&sheet, key);
            (sheet, layout)
        }
    };
    layout.fit(&Sources::of(&loaded.tables)?);
    if let Some(column) = sort {
        notes.extend(output.sort(&mut sheet, &column)?);
    }
    let alarms = limits.passed_by(&sheet)?;
    let top = if by.is_some_and(|key| key.is_time()) { super::stats::TOP_BY_TIME } else { TOP };
    output.write_top(&sheet, top, layout, &notes)?;
    Ok(conclude(&alarms, loaded.done))
}

fn notes_on_counts(choice: Choice<'_>, key: Key, extent: Extent) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    for all in choice.by(ALL, extent)?.lines()? {
        let (incidents, timed) = (all.get(INCIDENTS), all.get(TIMED));
        let mut text = String::new();
        if timed > 0 && key != ALL {
            let (median, p90) = (cell(&all, MEDIAN_HOURS), cell(&all, P90_HOURS));
            text += &format!(
                "Over all rows, the median is {median} hours and the 90th percentile {p90}. "
            );
        }
        if timed < incidents {
            let untimed = thousands((incidents - timed) as u64);
            text += &format!(
                "The length is unknown for {untimed} of {}, which may have lasted longer",
                counted(incidents, "incident")
            );
            text += if key.is_time() { ", and broken_share leaves them out." } else { "." };
        }
        if !text.is_empty() {
            notes
                .push(Note { about: Some(MEDIAN_HOURS.heading), text: text.trim_end().to_owned() });
        }
    }
    if key == BUILDER && !flaky_tests::has_logs(choice.tables)? {
        notes.push(Note { about: Some(CAUGHT_ALONE.heading), text: CATCHES_NEED_LOGS.to_owned() });
    }
    Ok(notes)
}
