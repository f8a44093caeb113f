use anyhow::Result;

use super::filters::{key_parser, load_filtered, warn_of_gaps};
use super::limits::{Limits, conclude};
use super::output::Output;
use crate::model::Table;
use crate::pipeline::{Done, Inputs};
use crate::stats::keys::ALL;
use crate::stats::{self, Filters, Key, Note, selections};
use crate::tables::export::json_rows;
use crate::views::cells::cell;
use crate::views::terminal::Layout;

const TOP: usize = 20;
const COLUMNS: &[&str] = &[
    "incident_id",
    "first_seen",
    "culprit",
    "author",
    "failures",
    "builders",
    "bystanders",
    "state",
    "ended_by",
    "hours_broken",
    "cause",
];
const NEEDED: &[&str] =
    &["incident_id", "first_seen", "culprit", "failures", "bystanders", "state", "hours_broken"];
const END_MAY_BE_UNSEEN: &str = "These were seen in the last 7 days of the data and have no known end. Some may be over: without build history, a fix is missed if it names no culprit or its mail wasn't read.";

/// Show real breakages: the culprit, who else was notified, and how each ended
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift incidents --sort bystanders
  buildsift incidents --open --since 7d
  buildsift incidents --by month
  buildsift incidents --failing-target AMDGPU -o amdgpu.csv

--author, --target and --project choose by the culprit. The other filters choose the incidents
with a failure that passes them. `buildsift list --incident ID` shows an incident's failures.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Only incidents seen in the last 7 days of the data, with no known repair or recovery
    #[arg(long)]
    open: bool,
    /// Count incidents by a key, with the time that they took to repair
    #[arg(long, value_name = "KEY", value_parser = key_parser(), hide_possible_values = true)]
    by: Option<Key>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    limits: Limits,
    /// Sort by this column, largest first [default: first_seen]
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(Args { inputs, open, by, limits, mut output, sort, mut filters }: Args) -> Result<Done> {
    by.iter().try_for_each(|key| key.check(Table::Failures))?;
    output.check(&inputs)?;
    let Some(loaded) = load_filtered(&inputs, &mut filters, Table::Failures, None)? else {
        return Ok(Done::Nothing);
    };
    warn_of_gaps(&loaded, &filters)?;
    let rows = selections::incidents(&loaded.tables, &filters)?;
    let incidents = if open { rows.filter(selections::is_open()) } else { rows };
    let by_key = |key| stats::incidents::by(&loaded.tables, incidents.clone(), key, &filters);
    let mut rows = by.map_or_else(|| incidents.clone().collect(), by_key)?;
    let mut notes: Vec<String> = Vec::new();
    let sorted = sort.map(|column| output.sort(&mut rows, &column)).transpose()?.flatten();
    if loaded.manifest.failures == 0 && rows.height() == 0 {
        notes.push(loaded.manifest.what_was_there_instead());
    } else if rows.height() == 0 {
        let which = if open { "open incident" } else { "incident" };
        notes.push(format!(
            "No {which} was found. Flaky tests and outages don't count as incidents."
        ));
    }
    notes.extend(open.then(|| END_MAY_BE_UNSEEN.to_owned()));
    let mut layout = Layout { below: &["cause"], ..Layout::new(COLUMNS, NEEDED) };
    if let Some(key) = by {
        let columns = [
            key.column,
            "incidents",
            "repaired",
            "median_hours",
            "p90_hours",
            "no_known_end",
            "bystanders",
        ];
        layout = Layout::new(&columns, &[&columns[..2], &columns[3..6]].concat());
        for all in json_rows(&by_key(ALL)?)? {
            let [median, p90, timed] =
                ["median_hours", "p90_hours", "timed"].map(|name| cell(&all, name));
            notes.push(format!("Over all rows, the median is {median} hours and the 90th percentile {p90}. That covers only the {timed} with a known merge and repair, and the others may have lasted longer."));
        }
    }
    let alarms = limits.passed_by(&rows)?;
    let notes = Vec::from_iter(notes.into_iter().map(Note::from).chain(sorted));
    let top = if by.is_some_and(|key| key.is_time()) { super::stats::TOP_BY_TIME } else { TOP };
    output.write_top(&rows, top, layout, &notes)?;
    Ok(conclude(&alarms, loaded.done))
}
