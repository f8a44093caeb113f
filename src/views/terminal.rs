//! Rows as a table for people, fitted to the terminal.

use comfy_table::{CellAlignment, Table, presets};
use console::{measure_text_width, truncate_str};
use polars::prelude::*;

use super::cells::cell;
use crate::tables::export::json_rows;
use crate::text::{printable, thousands};

const CELL_WIDTH: usize = 90;
/// Text is cut to this share of the width before a column is dropped.
const TEXT_PERCENT: usize = 42;
const NARROWEST_TEXT: usize = 12;
const GAP: usize = 2;
/// The columns that a narrow terminal can do without, the least useful first.
#[rustfmt::skip]
const DROPPED_FIRST: &[&str] = &[
    "build_span", "authors", "unseen_merges", "quiet_days", "last_seen", "top_kind", "pr_author", "related_prs", "url",
    "fixed_prs", "reverted_prs", "per_1000_builds", "turned_red", "failed_builds", "first_ever", "builders", "first_seen",
    "prs", "reported_share", "notified_prs", "bystanders", "red_hours", "unknown", "judged_prs", "builds",
    "merged_prs", "hours_broken", "related", "unrelated", "example",
];

struct Column<'a> {
    name: &'a str,
    cells: Vec<String>,
    width: usize,
    is_number: bool,
}

impl Column<'_> {
    /// A link, a date or a number that is cut is of no use.
    fn narrowest(&self, text_width: usize) -> usize {
        let can_be_cut = !self.is_number && !["url", "time", "signature"].contains(&self.name);
        if can_be_cut { self.width.min(text_width.max(self.name.len())) } else { self.width }
    }
}

/// The `columns` of the first of `total` rows within `width`, and lines that say what was left out.
/// The column that they are sorted by is never dropped.
pub fn table(
    frame: &DataFrame,
    total: usize,
    columns: &[&str],
    sorted_by: Option<&str>,
    width: Option<usize>,
) -> PolarsResult<String> {
    let rows = json_rows(frame)?;
    let column = |name: &&'_ str| {
        let cells: Vec<String> = rows.iter().map(|row| printable(&cell(row, name))).collect();
        let widest = cells.iter().map(|cell| measure_text_width(cell)).max().unwrap_or(0);
        let is_number =
            frame.column(name).is_ok_and(|column| column.dtype().is_primitive_numeric())
                || *name == "bystanders";
        (cells, widest.min(CELL_WIDTH).max(name.len()), is_number)
    };
    let mut columns: Vec<Column<'_>> = (columns.iter().zip(columns.iter().map(column)))
        .map(|(name, (cells, width, is_number))| Column { name, cells, width, is_number })
        .collect();
    let dropped = width.map(|width| fit(&mut columns, sorted_by, width)).unwrap_or_default();

    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(columns.iter().map(|column| column.name));
    for row in 0..rows.len() {
        table.add_row(
            columns.iter().map(|column| truncate_str(&column.cells[row], column.width, "…")),
        );
    }
    for (drawn, column) in table.column_iter_mut().zip(&columns) {
        drawn.set_padding((0, GAP as u16));
        if column.is_number {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
    }
    let mut text = table.trim_fmt() + "\n";
    if total > rows.len() {
        text += &format!("(the top {} of {} rows)\n", rows.len(), thousands(total as u64));
    }
    if !dropped.is_empty() {
        text +=
            &wrap(&format!("(no room for {}; --format csv has all)", dropped.join(", ")), width);
    }
    Ok(text)
}

/// Drops columns and narrows text until the table fits. Returns the names of those dropped.
fn fit<'a>(columns: &mut Vec<Column<'a>>, kept: Option<&str>, width: usize) -> Vec<&'a str> {
    let total = |columns: &[Column<'_>], text_width: usize| {
        columns
            .iter()
            .map(|column| column.narrowest(text_width) + GAP)
            .sum::<usize>()
            .saturating_sub(GAP)
    };
    let mut dropped = Vec::new();
    for name in DROPPED_FIRST.iter().filter(|name| Some(**name) != kept) {
        if total(columns, width * TEXT_PERCENT / 100) > width {
            dropped.extend(
                columns.extract_if(.., |column| column.name == *name).map(|column| column.name),
            );
        }
    }
    let text_width =
        (NARROWEST_TEXT..=CELL_WIDTH).rev().find(|text_width| total(columns, *text_width) <= width);
    for column in columns {
        column.width = column.narrowest(text_width.unwrap_or(NARROWEST_TEXT));
    }
    dropped
}

/// A sentence as lines within `width`.
pub fn wrap(sentence: &str, width: Option<usize>) -> String {
    // A link or a path that is broken can't be copied.
    let options = textwrap::Options::new(width.unwrap_or(usize::MAX))
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&printable(sentence), options) + "\n"
}
