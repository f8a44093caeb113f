//! Statistics as the report's tables, whose rows open into example errors.

use std::collections::HashMap;

use anyhow::Result;
use polars::prelude::DataFrame;
use serde::Serialize;
use serde_json::Value;

use crate::llvm::pull_request_url;
use crate::model::{Failure, Table, Verdict};
use crate::stats::keys::TEST;
use crate::stats::{Filters, Key, ROW};
use crate::tables::Tables;
use crate::tables::columns::cells as values;
use crate::tables::export::{JsonRow, json_rows};
use crate::text::{printable, shorten};
use crate::views::cells;

// These keep a year's page under 5 MB.
const ROW_LIMIT: usize = 4000;
const TEST_ROW_LIMIT: usize = 300;
const EXAMPLES: usize = 3;
/// Rows further down get one example,
const ROWS_WITH_SEVERAL_EXAMPLES: usize = 100;
/// and rows below this none.
const ROWS_WITH_EXAMPLES: usize = 1200;

pub struct Examples<'a> {
    pub tables: &'a Tables,
    pub failures: &'a [Failure],
    /// A title can name a person.
    pub show_titles: bool,
}

#[derive(Serialize)]
pub struct View {
    columns: Vec<Heading>,
    rows: Vec<Row>,
    rows_left_out: usize,
}

#[derive(Serialize)]
struct Heading {
    label: String,
    is_number: bool,
}

#[derive(Serialize)]
struct Row {
    cells: Vec<Cell>,
    examples: Vec<Example>,
}

#[derive(Serialize)]
struct Cell {
    text: String,
    /// The percentages of related, unknown and unrelated failures.
    split: Option<[u64; 3]>,
}

#[derive(Serialize)]
struct Example {
    place: Option<String>,
    message: String,
    verdict: Verdict,
    pr: Option<i64>,
    pr_url: Option<String>,
    title: Option<String>,
    builder: String,
    url: Option<String>,
}

/// A table with no examples. `failures_are` heads its `failures` column.
pub fn plain(stats: &DataFrame, columns: &[&str], failures_are: &str) -> Result<View> {
    let heading = |column: &&str| Heading {
        label: label(if *column == "failures" { failures_are } else { column }),
        is_number: stats.column(column).is_ok_and(|column| column.dtype().is_primitive_numeric()),
    };
    let limit = if columns[0] == "test" { TEST_ROW_LIMIT } else { ROW_LIMIT };
    let row = |row: JsonRow| Row {
        cells: columns.iter().map(|column| cell(&row, column)).collect(),
        examples: Vec::new(),
    };
    Ok(View {
        columns: columns.iter().map(heading).collect(),
        rows: json_rows(&stats.head(Some(limit)))?.into_iter().map(row).collect(),
        rows_left_out: stats.height().saturating_sub(limit),
    })
}

impl Examples<'_> {
    /// `stats` are by `key` under `filters`. Each row gets its latest distinct errors.
    pub fn of(
        &self,
        stats: &DataFrame,
        key: Key,
        filters: &Filters,
        columns: &[&str],
    ) -> Result<View> {
        let mut view = plain(stats, &[&[key.column], columns].concat(), "reports")?;
        let selected = filters.select(self.tables, Table::Failures, &[key], &[])?.collect()?;
        let positions = Vec::from_iter(selected.column(ROW)?.idx()?.iter());
        let mut latest: HashMap<Option<String>, Vec<&Failure>> = HashMap::new();
        for (value, position) in
            values::<String>(&selected, key.column)?.into_iter().zip(positions).rev()
        {
            let Some(failure) = position.and_then(|position| self.failures.get(position as usize))
            else {
                continue;
            };
            let chosen = latest.entry(value).or_default();
            let is_repeat =
                key != TEST && chosen.iter().any(|other| other.signature == failure.signature);
            if chosen.len() < EXAMPLES && !is_repeat {
                chosen.push(failure);
            }
        }
        let values = values::<String>(stats, key.column)?;
        for (index, (row, value)) in
            view.rows.iter_mut().zip(values).enumerate().take(ROWS_WITH_EXAMPLES)
        {
            let wanted = if index < ROWS_WITH_SEVERAL_EXAMPLES { EXAMPLES } else { 1 };
            row.examples = latest
                .get(&value)
                .into_iter()
                .flatten()
                .take(wanted)
                .map(|failure| self.example(failure, key))
                .collect();
        }
        Ok(view)
    }

    fn example(&self, failure: &Failure, key: Key) -> Example {
        let file = failure
            .file
            .as_ref()
            .map(|file| failure.line.map_or(file.clone(), |line| format!("{file}:{line}")));
        Example {
            place: failure.test.clone().or(file).filter(|_| key != TEST).map(|place| tidy(&place)),
            message: tidy(failure.message.as_deref().unwrap_or("The excerpt shows no cause.")),
            verdict: failure.verdict,
            pr: failure.pr,
            pr_url: failure.pr.map(pull_request_url),
            title: failure.pr_title.as_deref().filter(|_| self.show_titles).map(tidy),
            builder: tidy(&failure.builder),
            url: Some(failure.url.clone())
                .filter(|url| url.starts_with("https://") || url.starts_with("http://")),
        }
    }
}

fn tidy(text: &str) -> String {
    printable(&shorten(text, 160))
}

fn cell(row: &JsonRow, column: &str) -> Cell {
    if column == "verdicts" {
        let count = |name: &str| row.get(name).and_then(Value::as_u64).unwrap_or(0);
        let percent = |name: &str| (100 * count(name)).checked_div(count("failures"));
        let split = percent("related")
            .zip(percent("unrelated"))
            .map(|(related, unrelated)| [related, 100 - related - unrelated, unrelated]);
        return Cell { text: String::new(), split };
    }
    let text = match (&row[column], column) {
        (Value::Null, "target") => "(no backend)".to_owned(),
        (Value::Null, "author") => "(unknown)".to_owned(),
        _ => tidy(&cells::cell(row, column)),
    };
    Cell { text, split: None }
}

fn label(column: &str) -> String {
    let label = match column {
        "notified_rate" => "notified rate (95% interval)".to_owned(),
        "per_1000_builds" => "per 1,000 builds".to_owned(),
        other => other.replace('_', " ").replace("prs", "PRs"),
    };
    label[..1].to_uppercase() + &label[1..]
}
