//! `--fail-if`: the conditions on which a command ends with the exit code 3.

use anyhow::{Result, ensure};
use polars::prelude::DataType;

use crate::pipeline::Done;
use crate::stats::Sheet;
use crate::text::{counted, regex};
use crate::ui;

#[derive(Debug, clap::Args)]
pub struct Limits {
    /// Exit with 3 if any row meets this, such as 'flake_rate>0.05'
    #[arg(long, value_name = "CONDITION", value_parser = Limit::parse, help_heading = super::output::HEADING)]
    fail_if: Vec<Limit>,
}

#[derive(Debug, Clone)]
struct Limit {
    column: String,
    is_upper: bool,
    number: f64,
}

impl Limit {
    fn parse(text: &str) -> Result<Self, &'static str> {
        const USAGE: &str = "write it in quotes as 'COLUMN>NUMBER' or 'COLUMN<NUMBER', with a rate as a fraction such as 0.05";
        let found = regex!(r"^\s*([\w-]+)\s*([<>])\s*(-?[0-9.]+)\s*(%?)\s*$")
            .captures(text)
            .ok_or(USAGE)?;
        let (_, [column, sign, number, percent]) = found.extract();
        let number: f64 = number.parse().map_err(|_| USAGE)?;
        let number = if percent.is_empty() { number } else { number / 100.0 };
        Ok(Limit { column: column.to_owned(), is_upper: sign == ">", number })
    }
}

impl Limits {
    /// A sentence for each limit that some row passes. It refuses a column that holds no numbers.
    pub fn passed_by(&self, sheet: &Sheet) -> Result<Vec<String>> {
        let mut passed = Vec::new();
        for Limit { column, is_upper, number } in &self.fail_if {
            let heading = sheet.named(column)?;
            let (name, column) = (heading.name(), sheet.column(heading)?);
            let values: Vec<Option<f64>> = match column.list() {
                Ok(lists) => lists.series_iter().map(|list| Some(list?.len() as f64)).collect(),
                Err(_) => {
                    ensure!(
                        column.dtype().is_primitive_numeric(),
                        "--fail-if: `{name}` is no number"
                    );
                    column.cast(&DataType::Float64)?.f64()?.iter().collect()
                }
            };
            if !values.is_empty() && values.iter().all(Option::is_none) {
                ui::warn(&format!(
                    "--fail-if: `{name}` is unknown in every row, so the condition can't be checked"
                ));
            }
            let is_past = |value: &&f64| if *is_upper { *value > number } else { *value < number };
            let count = values.iter().flatten().filter(is_past).count();
            let side = if *is_upper { "above" } else { "below" };
            passed.extend(
                (count > 0)
                    .then(|| format!("{name} is {side} {number} in {}", counted(count, "row"))),
            );
        }
        Ok(passed)
    }
}

/// Says what is wrong, if anything is, and returns how the command ends.
pub fn conclude(alarms: &[String], done: Done) -> Done {
    alarms.iter().for_each(|alarm| ui::error(alarm));
    if alarms.is_empty() { done } else { Done::PastLimit }
}
