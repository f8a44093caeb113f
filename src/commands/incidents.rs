use anyhow::Result;

use super::filters::{load_filtered, warn_of_gaps};
use super::output::Output;
use crate::model::Table;
use crate::pipeline::{Done, Inputs};
use crate::stats::{Filters, selections};

const TOP: usize = 20;
const COLUMNS: &[&str] = &[
    "incident_id",
    "first_seen",
    "pr",
    "pr_author",
    "failures",
    "builders",
    "bystanders",
    "state",
    "ended_by",
    "hours_broken",
    "cause",
];
const END_MAY_BE_UNSEEN: &str = "These were seen in the last 7 days of the data and have no known end, but an end may be unseen: a fix that names no culprit, or whose mail wasn't read, shows only in build history.";

/// Show real breakages: the culprit, who else was notified, and how each ended
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift incidents --sort bystanders
  buildsift incidents --open --since 7d
  buildsift incidents --failing-target AMDGPU -o amdgpu.csv

--author, --target and --project choose by the culprit. The other filters choose the incidents
with a failure that passes them. `buildsift list --incident ID` shows an incident's failures.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Only those seen in the last 7 days of the data, with no known repair or recovery
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    output: Output,
    /// Sort by this column, largest first [default: first_seen]
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(Args { inputs, open, mut output, sort, mut filters }: Args) -> Result<Done> {
    output.check(&inputs)?;
    let Some(loaded) = load_filtered(&inputs, &mut filters, Table::Failures, false)? else {
        return Ok(Done::Nothing);
    };
    warn_of_gaps(&loaded, &filters)?;
    let rows = selections::incidents(&loaded.tables, &filters)?;
    let mut rows = if open { rows.filter(selections::is_open()) } else { rows }.collect()?;
    if let Some(column) = sort {
        output.sort(&mut rows, &column)?;
    }
    let mut notes = Vec::new();
    if loaded.manifest.failures == 0 && rows.height() == 0 {
        notes.push(loaded.manifest.what_was_there_instead());
    } else if rows.height() == 0 {
        let which = if open { "open incident" } else { "incident" };
        notes.push(format!(
            "No {which} was found. Flaky tests and machine faults don't count as incidents."
        ));
    }
    notes.extend(open.then(|| END_MAY_BE_UNSEEN.to_owned()));
    output.write_top(&rows, TOP, COLUMNS, &notes)?;
    Ok(loaded.done)
}
