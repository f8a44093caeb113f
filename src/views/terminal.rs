//! Rows as a table for people, fitted to the terminal.

use comfy_table::{CellAlignment, Table, presets};
use console::{measure_text_width, truncate_str};
use polars::prelude::PolarsResult;

use super::cells::cell;
use crate::stats::{Format, Heading, Line, Sheet, Sources};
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
    pub columns: Vec<Heading>,
    /// Those that answer the view's question, and fit in 80. The others are shown where there is room.
    pub needed: Vec<Heading>,
    /// Those that get a line of their own where there is no room for them.
    pub below: Vec<Heading>,
    /// Whether there is one row, which reads best down the screen.
    pub is_of_totals: bool,
}

impl Layout {
    /// Leaves out the columns that have nothing to say.
    pub fn fit(&mut self, sources: &Sources) {
        self.columns.retain(|heading| sources.fills(*heading));
        self.needed.retain(|heading| sources.fills(*heading));
    }

    pub fn need(&mut self, heading: Heading) {
        for headings in [&mut self.columns, &mut self.needed] {
            if !headings.contains(&heading) {
                headings.push(heading);
            }
        }
    }
}

struct Column {
    heading: Heading,
    cells: Vec<String>,
    width: usize,
    is_number: bool,
    is_shown: bool,
}

impl Column {
    /// The least width for the column. Links, dates and numbers are useless when cut, so they never
    /// are.
    fn narrowest(&self, text_width: usize) -> usize {
        let is_whole = matches!(self.heading.format, Format::Link | Format::Minute | Format::Id);
        if self.is_number || is_whole {
            return self.width;
        }
        self.width.min(text_width.max(self.heading.name().len()))
    }
}

/// The first of `total` rows within `width`, and the columns that are shown.
pub fn table(
    sheet: &Sheet,
    total: usize,
    layout: &Layout,
    width: Option<usize>,
) -> PolarsResult<(String, Vec<Heading>)> {
    let rows = sheet.lines()?;
    let column = |&heading: &Heading| {
        let cells: Vec<String> = rows.iter().map(|row| printable(&cell(row, heading))).collect();
        let widest = cells.iter().map(|cell| measure_text_width(cell)).max().unwrap_or(0);
        Column {
            heading,
            cells,
            width: widest.min(CELL_WIDTH).max(heading.name().len()),
            is_number: sheet.is_number(heading),
            is_shown: width.is_none() || layout.needed.contains(&heading),
        }
    };
    let mut columns = Vec::from_iter(layout.columns.iter().map(column));
    if let Some(width) = width {
        fit(&mut columns, &layout.below, width);
    }
    let (columns, hidden): (Vec<_>, Vec<_>) =
        columns.into_iter().partition(|column| column.is_shown);
    let below = hidden.iter().filter(|column| layout.below.contains(&column.heading));

    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(columns.iter().map(|column| column.heading.name()));
    for row in 0..rows.len() {
        table.add_row(
            columns.iter().map(|column| truncate_str(&column.cells[row], column.width, "…")),
        );
    }
    let mut text = String::new();
    for (index, line) in drawn(table, |index| columns[index].is_number).lines().enumerate() {
        text += &format!("{line}\n");
        for (column, row) in below.clone().zip(index.checked_sub(1).into_iter().cycle()) {
            let room = if column.heading.format == Format::Link {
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
    Ok((text, columns.iter().map(|column| column.heading).collect()))
}

/// One row of totals, with a line for each column, and the period before beside it.
pub fn totals(row: &Line, layout: &Layout) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    if layout.columns.iter().any(|heading| heading.is_before) {
        table.set_header(["", "now", "before"]);
    }
    for &heading in layout.columns.iter().filter(|heading| !heading.is_before) {
        let before =
            layout.columns.contains(&heading.before()).then(|| cell(row, heading.before()));
        table.add_row([heading.name(), printable(&cell(row, heading))].into_iter().chain(before));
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
fn fit(columns: &mut [Column], below: &[Heading], width: usize) {
    let fits = |columns: &[Column], text_width: usize| {
        let shown = columns.iter().filter(|column| column.is_shown);
        shown.map(|column| column.narrowest(text_width) + GAP).sum::<usize>() <= width + GAP
    };
    // A column and its value for the period before are shown together or not at all.
    let is_compared = columns.iter().any(|column| column.heading.is_before);
    let mut further = Vec::from_iter((0..columns.len()).filter(|index| !columns[*index].is_shown));
    further.sort_by_key(|index| !below.contains(&columns[*index].heading));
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
