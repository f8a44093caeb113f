use anyhow::Result;

use crate::pipeline::{self, Done, Inputs, Loaded};
use crate::tables::export::json_text;
use crate::text::regex;
use crate::ui;
use crate::views::{explain, explain_text};

/// Say whether a PR caused the failures reported on it
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift explain 144947 out
  buildsift explain https://github.com/llvm/llvm-project/pull/144947 archives --format json")]
pub struct Args {
    /// A number, #number or PR URL
    #[arg(value_parser = parse_pull_request)]
    pr: i64,
    #[command(flatten)]
    inputs: Inputs,
    /// Text for people, or JSON
    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
}

pub fn run(Args { pr, inputs, format }: Args) -> Result<Done> {
    let Some(Loaded { tables, manifest, done }) = pipeline::load(&inputs)? else {
        return Ok(Done::Nothing);
    };
    let Some(explanation) = explain::explain(pr, &tables)? else {
        if format == Format::Json {
            let totals = &manifest.totals;
            let absence = serde_json::json!({
                "pr": pr, "found": false, "lists": totals.lists,
                "first_message": totals.first_message, "last_message": totals.last_message,
            });
            ui::print(json_text(&absence)?.as_bytes())?;
        }
        ui::error(&format!("PR {pr} is not in the input, which is {}", manifest.what_was_read()));
        return Ok(Done::InPart);
    };
    let text = match format {
        Format::Table => explain_text::render(&explanation),
        Format::Json => json_text(&explanation)?,
    };
    ui::print(text.as_bytes())?;
    Ok(done)
}

fn parse_pull_request(text: &str) -> Result<i64, &'static str> {
    let found = regex!(r"^(?:(?:llvm/llvm-project)?#|.*/pull/)?([0-9]+)(?:[/#?].*)?$")
        .captures(text.trim());
    found
        .and_then(|found| found[1].parse().ok())
        .ok_or("give a number, #number or PR URL, before the inputs")
}
