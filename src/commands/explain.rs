use anyhow::Result;
use chrono::TimeDelta;

use super::filters::warn_of_gaps;

use crate::pipeline::{self, Done, Inputs};
use crate::stats::Filters;
use crate::tables::export::json_text;
use crate::ui;
use crate::views::explain::{self, Subject};

/// Say whether a PR or a commit caused a failure
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift explain 144947
  buildsift explain 'https://lab.llvm.org/buildbot/#/builders/16/builds/6882' --log
  buildsift explain https://github.com/llvm/llvm-project/pull/144947 archives --format json")]
pub struct Args {
    /// A PR (number, #number or URL), a build's URL, a commit (hash or URL), or the id of a failure, an incident or an outage
    #[arg(value_parser = Subject::parse)]
    what: Subject,
    #[command(flatten)]
    inputs: Inputs,
    /// Print each cause's log excerpt, with the cause marked
    #[arg(long)]
    log: bool,
    /// Text for people, or JSON
    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
}

pub fn run(Args { what, inputs, log, format }: Args) -> Result<Done> {
    if inputs.lack_a_dataset() {
        ui::error(
            "buildsift-out: No such file or directory. These commands get the last four weeks of mail. For an older PR, give --since and --until two weeks either side of its merge.",
        );
        let subject = what.as_argument();
        ui::commands(&[
            "fetch --list all --since 4w",
            "mine archives",
            &format!("explain {subject}"),
        ]);
        return Ok(Done::Nothing);
    }
    let Some(loaded) = pipeline::load(&inputs)? else { return Ok(Done::Nothing) };

    let Some(explanation) = explain::explain(&what, &loaded.tables, log)? else {
        if format == Format::Json {
            let totals = &loaded.manifest.totals;
            let absence = serde_json::json!({
                "pr": what.pr, "found": false, "lists": totals.lists,
                "first_message": totals.first_message, "last_message": totals.last_message,
            });
            ui::print(json_text(&absence)?.as_bytes())?;
        }
        warn_of_gaps(&loaded, &Filters::default())?;
        ui::error(&format!(
            "{what} is not in the input, which is {}",
            loaded.manifest.what_was_read()
        ));
        return Ok(Done::InPart);
    };
    // The days around a merge hold its reports, the breakage before it, and its revert or fix.
    if let Some(time) = explanation.time() {
        let (since, until) = (Some(time - TimeDelta::days(3)), Some(time + TimeDelta::days(3)));
        warn_of_gaps(&loaded, &Filters { since, until, ..Filters::default() })?;
    }
    let text = match format {
        Format::Table => explain::render(&explanation),
        Format::Json => json_text(&explanation)?,
    };
    ui::print(text.as_bytes())?;
    Ok(loaded.done)
}
