use anyhow::Result;
use polars_lazy::prelude::IntoLazy;

use super::filters::{load_filtered, warn_of_gaps};
use super::limits::{Limits, conclude};
use super::output::Output;
use crate::model::{OutageState, Table};
use crate::pipeline::{Done, Inputs};
use crate::stats::expressions::is;
use crate::stats::{Filters, Note, Sources, history, selections};
use crate::views::lists;

const TOP: usize = 20;
const NEEDS_HISTORY: &str = "Mail shows no passes, so most bad workers and the ends of outages need build history; `fetch --builds --logs` gets it.";

/// Show bad workers and outside causes: the troubles that no commit caused
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift outages --open --fail-if 'builders>0'
  buildsift outages --worker 'linaro-*' --since 4w
  buildsift outages --sort notified_prs

The dates, --worker and --builder choose by the outage itself. The other filters choose the outages
with a failure that passes them. `buildsift explain ID` says what shows that it is one, and
`buildsift list --outage ID` shows its failures.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Only outages seen in the last 2 days of the data, with no known recovery
    #[arg(long)]
    open: bool,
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

pub fn run(Args { inputs, open, limits, mut output, sort, mut filters }: Args) -> Result<Done> {
    output.check(&inputs)?;
    let Some(loaded) = load_filtered(&inputs, &mut filters, Table::Failures, None)? else {
        return Ok(Done::Nothing);
    };
    warn_of_gaps(&loaded, &filters)?;
    let mut rows = selections::outages(&loaded.tables, &filters)?;
    if open {
        rows = rows.lazy().filter(is("state", OutageState::Open)).collect()?;
    }
    let (mut rows, mut layout) = lists::outages(&rows)?;
    let sources = Sources::of(&loaded.tables)?;
    layout.fit(&sources);
    let sorted = sort.map(|column| output.sort(&mut rows, &column)).transpose()?.flatten();
    let mut notes: Vec<String> = Vec::new();
    let has_history = history::is_present(&loaded.tables)?;
    if loaded.manifest.failures == 0 && !has_history {
        notes.push(loaded.manifest.what_was_there_instead());
    } else if rows.height() == 0 {
        notes.push(format!("No {} was found.", if open { "open outage" } else { "outage" }));
    }
    let can_fetch = !has_history && !sources.lacks_buildbot;
    notes.extend(can_fetch.then(|| NEEDS_HISTORY.to_owned()));
    let alarms = limits.passed_by(&rows)?;
    let dates = output.dates(&loaded, &filters)?;
    let notes = Vec::from_iter(notes.into_iter().map(Note::from).chain(sorted).chain(dates));
    output.write_top(&rows, TOP, layout, &notes)?;
    Ok(conclude(&alarms, loaded.done))
}
