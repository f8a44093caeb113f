//! Rows as a table for people, fitted to the terminal.

use comfy_table::{CellAlignment, Table, presets};
use console::{measure_text_width, truncate_str};
use polars::prelude::*;

use super::cells::cell;
use crate::stats::statistic::BEFORE;
use crate::tables::export::{JsonRow, json_rows};
use crate::text::{printable, thousands};

const CELL_WIDTH: usize = 90;
/// Optional columns are dropped if they would squeeze the text below this share of the width.
const TEXT_PERCENT: usize = 50;
const NARROWEST_TEXT: usize = 12;
const GAP: usize = 2;

/// Which columns a view shows.
#[derive(Default, Clone)]
pub struct Layout {
    /// In their order.
    pub columns: Vec<String>,
    /// Those that answer the view's question, and fit in 80. The others are shown where there is room.
    pub needed: Vec<String>,
    /// Those that get a line of their own where there is no room for them.
    pub below: &'static [&'static str],
    /// Whether there is one row, which reads best down the screen.
    pub is_of_totals: bool,
}

impl Layout {
    pub fn new(columns: &[&str], needed: &[&str]) -> Self {
        let owned = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        Layout { columns: owned(columns), needed: owned(needed), ..Layout::default() }
    }

    pub fn need(&mut self, name: &str) {
        for names in [&mut self.columns, &mut self.needed] {
            if !names.iter().any(|other| other == name) {
                names.push(name.to_owned());
            }
        }
    }
}

struct Column<'a> {
    name: &'a str,
    cells: Vec<String>,
    width: usize,
    is_number: bool,
    is_shown: bool,
}

impl Column<'_> {
    /// The least width for the column. Links, dates and numbers are useless when cut, so they never
    /// are.
    fn narrowest(&self, text_width: usize) -> usize {
        let can_be_cut = !self.is_number && !["url", "time", "signature"].contains(&self.name);
        if can_be_cut { self.width.min(text_width.max(self.name.len())) } else { self.width }
    }
}

/// The first of `total` rows within `width`, and the names of the columns that are shown.
pub fn table<'a>(
    frame: &DataFrame,
    total: usize,
    layout: &'a Layout,
    width: Option<usize>,
) -> PolarsResult<(String, Vec<&'a str>)> {
    let rows = json_rows(frame)?;
    let column = |name: &'a String| {
        let cells: Vec<String> = rows.iter().map(|row| printable(&cell(row, name))).collect();
        let widest = cells.iter().map(|cell| measure_text_width(cell)).max().unwrap_or(0);
        let is_number = name == "bystanders"
            || frame.column(name).is_ok_and(|column| column.dtype().is_primitive_numeric());
        let is_shown = width.is_none() || layout.needed.contains(name);
        Column { name, cells, width: widest.min(CELL_WIDTH).max(name.len()), is_number, is_shown }
    };
    let mut columns = Vec::from_iter(layout.columns.iter().map(column));
    if let Some(width) = width {
        fit(&mut columns, layout.below, width);
    }
    let (columns, hidden): (Vec<_>, Vec<_>) =
        columns.into_iter().partition(|column| column.is_shown);
    let below = hidden.iter().filter(|column| layout.below.contains(&column.name));

    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(columns.iter().map(|column| column.name));
    for row in 0..rows.len() {
        table.add_row(
            columns.iter().map(|column| truncate_str(&column.cells[row], column.width, "…")),
        );
    }
    let mut text = String::new();
    for (index, line) in drawn(table, |index| columns[index].is_number).lines().enumerate() {
        text += &format!("{line}\n");
        for (column, row) in below.clone().zip(index.checked_sub(1).into_iter().cycle()) {
            let room = if column.name == "url" {
                usize::MAX
            } else {
                width.unwrap_or(0).saturating_sub(GAP)
            };
            text +=
                &format!("  {}\n", truncate_str(&column.cells[row], room.max(NARROWEST_TEXT), "…"));
        }
    }
    if total > rows.len() {
        text += &format!("(the top {} of {} rows)\n", rows.len(), thousands(total as u64));
    }
    Ok((text, columns.iter().map(|column| column.name).collect()))
}

/// One row of totals, with a line for each column, and the period before beside it.
pub fn totals(row: &JsonRow, layout: &Layout) -> String {
    let is_compared = layout.columns.iter().any(|name| name.ends_with(BEFORE));
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    if is_compared {
        table.set_header(["", "now", "before"]);
    }
    for name in layout.columns.iter().filter(|name| !name.ends_with(BEFORE)) {
        let earlier = format!("{name}{BEFORE}");
        let before = row.contains_key(&earlier).then(|| cell(row, &earlier));
        table.add_row([name.clone(), printable(&cell(row, name))].into_iter().chain(before));
    }
    drawn(table, |index| index > 0) + "\n"
}

fn drawn(mut table: Table, is_number: impl Fn(usize) -> bool) -> String {
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, GAP as u16));
        if is_number(index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// Shows each further column that has something to say and fits, and narrows the text.
fn fit(columns: &mut [Column<'_>], below: &[&str], width: usize) {
    let fits = |columns: &[Column<'_>], text_width: usize| {
        let shown = columns.iter().filter(|column| column.is_shown);
        shown.map(|column| column.narrowest(text_width) + GAP).sum::<usize>() <= width + GAP
    };
    // A column and its value for the period before are shown together or not at all.
    let is_compared = columns.iter().any(|column| column.name.ends_with(BEFORE));
    let mut further = Vec::from_iter((0..columns.len()).filter(|index| !columns[*index].is_shown));
    further.sort_by_key(|index| !below.contains(&columns[*index].name));
    for index in further {
        let cells = &columns[index].cells;
        let is_blank = cells.iter().all(|cell| cell == "0" || cell == "-");
        columns[index].is_shown = !is_blank && !is_compared;
        columns[index].is_shown &= fits(columns, width * TEXT_PERCENT / 100);
    }
    let text_width =
        (NARROWEST_TEXT..=CELL_WIDTH).rev().find(|text_width| fits(columns, *text_width));
    for column in columns {
        column.width = column.narrowest(text_width.unwrap_or(NARROWEST_TEXT));
    }
}

/// A sentence as lines within `width`.
pub fn wrap(sentence: &str, width: Option<usize>) -> String {
    // A link or a path that is broken can't be copied.
    let options = textwrap::Options::new(width.unwrap_or(usize::MAX))
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&printable(sentence), options) + "\n"
}
