//! Statistics as a table for people.

use comfy_table::{CellAlignment, Table, presets};
use polars::prelude::*;
use serde_json::Value;

use crate::tables::export::{JsonRow, as_text, json_rows};
use crate::text::{printable, shorten, thousands};

const CELL_WIDTH: usize = 90;

/// The `columns` of the first `top` rows, and a line saying so if there are more.
pub fn table(frame: &DataFrame, columns: &[&str], top: usize) -> PolarsResult<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(columns.to_vec());
    for row in json_rows(&frame.head(Some(top)))? {
        table.add_row(
            columns.iter().map(|column| printable(&shorten(&cell(&row, column), CELL_WIDTH))),
        );
    }
    for (column, name) in table.column_iter_mut().zip(columns) {
        column.set_padding((0, 2));
        if frame.column(name)?.dtype().is_primitive_numeric() {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let mut text = table.trim_fmt() + "\n";
    if frame.height() > top {
        text += &format!("(the top {top} of {} rows)\n", thousands(frame.height() as u64));
    }
    Ok(text)
}

/// A value as people read it: a rate in percent with its interval, a time as its day.
pub fn cell(row: &JsonRow, column: &str) -> String {
    let percent = |name: &str| row.get(name).and_then(Value::as_f64).map(|rate| 100.0 * rate);
    match row.get(column).unwrap_or(&Value::Null) {
        Value::Null => "-".to_owned(),
        Value::Number(number) if number.is_f64() => {
            match (percent(column), percent("rate_low"), percent("rate_high")) {
                (Some(rate), Some(low), Some(high)) if column == "notified_rate" => {
                    format!("{rate:.1}% ({low:.0}-{high:.0})")
                }
                (Some(rate), ..) if column.ends_with("_rate") => format!("{rate:.1}%"),
                _ => format!("{:.1}", number.as_f64().unwrap_or_default()),
            }
        }
        Value::Number(number) => number.as_u64().map_or_else(|| number.to_string(), thousands),
        Value::String(time) if column.ends_with("_seen") => time.chars().take(10).collect(),
        other => as_text(other, ", "),
    }
}
