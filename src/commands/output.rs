//! The flags of the commands that print or export rows.

use std::fs::File;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ValueEnum;

use crate::files::name_of;
use crate::mail::sniff::Container;
use crate::pipeline::{Inputs, Loaded};
use crate::stats::statistic::CUMULATIVE_SHARE;
use crate::stats::{Filters, Heading, Note, RATE_MINIMUM, Sheet, dates, shares};
use crate::tables::export::{self, Csv};
use crate::views::terminal::Layout;
use crate::views::{markdown, terminal};
use crate::{dataset, input, stats, ui};

/// The heading of these flags in a command's help.
pub const HEADING: &str = "Output";
const SPREADSHEET_ENDINGS: [&str; 8] =
    ["xlsx", "xls", "xlsm", "xlsb", "ods", "fods", "numbers", "gnumeric"];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = HEADING)]
pub struct Output {
    /// The output's format [default: by the extension of --output, or else table]
    #[arg(long)]
    format: Option<Format>,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep only the first rows [default: 20 in a table, 60 by time, and all in other formats]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// In CSV and TSV, keep formulas and escape sequences as the mail has them
    #[arg(long, hide_short_help = true)]
    verbatim: bool,
    /// Show only these columns, with commas between
    #[arg(long, value_name = "A,B", value_delimiter = ',', hide_short_help = true)]
    columns: Vec<String>,
    #[arg(skip)]
    pub sorted_by: Option<Heading>,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    Csv,
    Tsv,
    Json,
    Parquet,
    #[value(alias = "md")]
    Markdown,
}

impl Output {
    /// Refuses what can't be written, before any input is read.
    pub fn check(&self, inputs: &Inputs) -> Result<()> {
        if self.format() == Format::Parquet
            && self.output.is_none()
            && std::io::stdout().is_terminal()
        {
            bail!("Parquet can't be printed to a terminal; name a file with -o");
        }
        if let Some(path) = self.output.as_ref().filter(|_| self.format.is_none())
            && path.extension().is_some_and(|ending| {
                SPREADSHEET_ENDINGS.iter().any(|other| ending.eq_ignore_ascii_case(other))
            })
        {
            bail!(
                "{}: buildsift writes table, csv, tsv, json, parquet and markdown; spreadsheets open csv and tsv",
                name_of(path)
            );
        }
        self.output.iter().try_for_each(|path| check_destination(path, inputs))
    }

    fn format(&self) -> Format {
        let by_extension =
            || Format::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        self.format.or_else(by_extension).unwrap_or(Format::Table)
    }

    /// Sorts by a column that the user named, which a table then always shows. Returns a note if
    /// it is a rate.
    pub fn sort(&mut self, sheet: &mut Sheet, column: &str) -> Result<Option<Note>> {
        let heading = for_programs(sheet)?.named(column)?;
        *sheet = sheet.sorted_by(heading)?;
        if heading != CUMULATIVE_SHARE.heading {
            shares::accumulate(sheet)?;
        }
        self.sorted_by = Some(heading);
        let note = |whole: Heading| {
            format!(
                "Sorted by {}, with a minimum of {RATE_MINIMUM} {}: rows with fewer come last.",
                heading.name(),
                whole.name()
            )
        };
        Ok(heading.denominator().map(note).map(Note::from))
    }

    /// The note that states the dates. Beside a file for programs, only dates that were asked for
    /// are worth a line on stderr.
    pub fn dates(&self, loaded: &Loaded, filters: &Filters) -> Result<Option<Note>> {
        if !self.is_for_people() && dates::bounds(filters) == (None, None) {
            return Ok(None);
        }
        let extent = loaded.extent()?;
        Ok(extent.whole().map(|_| extent.in_words(filters).into()))
    }

    fn is_for_people(&self) -> bool {
        matches!(self.format(), Format::Table | Format::Markdown)
    }

    /// How many rows will be written. `top` is a table's default.
    pub fn limit(&self, top: usize) -> usize {
        self.top.unwrap_or(if self.format() == Format::Table { top } else { usize::MAX })
    }

    /// Writes the first of `total` rows. Tables and Markdown follow the layout. The notes follow a
    /// table, and go to stderr beside any other format.
    pub fn write(
        &self,
        sheet: &Sheet,
        total: usize,
        mut layout: Layout,
        notes: &[Note],
    ) -> Result<()> {
        let mut sheet = if self.is_for_people() { sheet.clone() } else { for_programs(sheet)? };
        if self.columns.is_empty() {
            self.sorted_by.iter().for_each(|heading| layout.need(*heading));
        } else {
            layout = Layout::default();
            for name in &self.columns {
                layout.need(sheet.named(name)?);
            }
            if !self.is_for_people() {
                sheet = sheet.select(&layout.columns)?;
            }
        }
        let about = |shown: &[Heading]| {
            let is_wanted = |note: &&Note| note.about.is_none_or(|column| shown.contains(&column));
            Vec::from_iter(notes.iter().filter(is_wanted).map(|note| &note.text))
        };
        let delimited =
            |separator| Csv { separator, verbatim: self.verbatim }.bytes(sheet.frame(), true);
        let bytes = match self.format() {
            Format::Table => {
                let width = if self.output.is_none() { ui::width() } else { None };
                let (mut text, shown) = match sheet.head(1).lines()?.first() {
                    Some(row) if layout.is_of_totals => {
                        (terminal::totals(row, &layout), layout.columns)
                    }
                    _ => terminal::table(&sheet, total, &layout, width)?,
                };
                text.extend(
                    about(&shown).iter().map(|note| format!("\n{}", terminal::wrap(note, width))),
                );
                return ui::deliver(text.as_bytes(), self.output.as_deref());
            }
            Format::Csv => delimited(b',')?,
            Format::Tsv => delimited(b'\t')?,
            Format::Json => export::json_text(&sheet.lines()?)?.into_bytes(),
            Format::Parquet => {
                let mut bytes = Vec::new();
                export::parquet(&mut bytes, [Ok(sheet.frame().clone())].into_iter())?;
                bytes
            }
            Format::Markdown => markdown::table(&sheet, &layout.columns)?.into_bytes(),
        };
        ui::deliver(&bytes, self.output.as_deref())?;
        let shown = if self.is_for_people() { &layout.columns } else { sheet.headings() };
        about(shown).iter().for_each(|note| ui::note(note));
        Ok(())
    }

    /// [`Output::write`], for rows that are all at hand.
    pub fn write_top(
        &self,
        sheet: &Sheet,
        top: usize,
        layout: Layout,
        notes: &[Note],
    ) -> Result<()> {
        self.write(&sheet.head(self.limit(top)), sheet.height(), layout, notes)
    }
}

fn for_programs(sheet: &Sheet) -> Result<Sheet> {
    Ok(sheet.without(|heading| heading.format == stats::Format::Words)?)
}

/// Refuses an output file that would take the place of an input, of any mail or of a dataset's table.
pub fn check_destination(path: &Path, inputs: &Inputs) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let real = path.canonicalize()?;
    let may_be_mail = File::open(&real).is_ok_and(|file| {
        let Ok(opened) = input::open(file) else { return true };
        opened.early_fault.is_some()
            || !matches!(opened.container, Container::NotMail | Container::Empty)
    });
    if may_be_mail || dataset::owns(&real) {
        bail!("{}: this is an archive or part of a dataset, so it is left alone", name_of(path));
    }
    if inputs
        .paths
        .iter()
        .chain(&inputs.rules)
        .any(|input| input.canonicalize().is_ok_and(|input| input == real))
    {
        bail!("{}: this is an input, so it is left alone", name_of(path));
    }
    Ok(())
}
