//! Frames as Parquet, CSV and JSON.

use std::io::Write;

use polars::prelude::*;
use polars_parquet::write::{
    CompressionOptions, Encoding, FileWriter, Version, WriteOptions, row_group_iter,
};
use serde_json::Value;

use super::columns::{column_of, to_values};
use crate::model;
use crate::text::strip_escapes;

/// A Parquet file with a row group for each batch that has rows. The first gives the columns.
pub fn parquet(
    out: &mut dyn Write,
    mut batches: impl Iterator<Item = PolarsResult<DataFrame>>,
) -> PolarsResult<()> {
    let first = batches.next().ok_or_else(|| polars_err!(NoData: "a table has no columns"))??;
    let level = polars::polars_utils::compression::ZstdLevel::try_new(1)?;
    // Bytes are hashes or packed text, which compress no further.
    let is_packed = first.columns().iter().any(|column| column.dtype() == &DataType::Binary);
    let options = WriteOptions {
        statistics: StatisticsOptions::empty(),
        compression: if is_packed {
            CompressionOptions::Uncompressed
        } else {
            CompressionOptions::Zstd(Some(level))
        },
        version: Version::V1,
        data_page_size: None,
    };
    let mut writer =
        FileWriter::try_new(out, first.schema().to_arrow(CompatLevel::newest()), options)?;
    let fields = writer.parquet_schema().fields().to_vec();
    for batch in [Ok(first)].into_iter().chain(batches) {
        // One chunk, so that the bytes don't depend on how many threads built the frame.
        let mut batch = batch?;
        for rows in batch
            .rechunk_mut()
            .iter_chunks(CompatLevel::newest(), false)
            .filter(|rows| !rows.is_empty())
        {
            // Dictionaries are slow to build, and zstd finds the same repeats.
            let encodings = vec![vec![Encoding::Plain]; fields.len()];
            writer.write(
                rows.len() as u64,
                row_group_iter(rows, encodings.into(), fields.clone(), options),
            )?;
        }
    }
    // This leaves out polars' Arrow schema, whose lists of string views pandas can't read.
    writer.end(Some(Vec::new()))?;
    Ok(())
}

#[derive(Debug, Clone, Copy)]
pub struct Csv {
    /// A comma, or a tab.
    pub separator: u8,
    /// Leaves text that a spreadsheet or a terminal would act on as it is.
    pub verbatim: bool,
}

impl Csv {
    pub fn bytes(self, frame: &DataFrame, with_header: bool) -> PolarsResult<Vec<u8>> {
        let columns = frame
            .columns()
            .iter()
            .map(|column| self.flatten(column))
            .collect::<PolarsResult<_>>()?;
        let mut bytes = Vec::new();
        CsvWriter::new(&mut bytes)
            .include_header(with_header)
            .with_separator(self.separator)
            .with_quote_style(if self.separator == b'\t' {
                QuoteStyle::Never
            } else {
                QuoteStyle::Necessary
            })
            .with_line_terminator(if self.separator == b'\t' { "\n" } else { "\r\n" }.into())
            .finish(&mut DataFrame::new(frame.height(), columns)?)?;
        Ok(bytes)
    }

    /// Numbers stay numbers; everything else becomes text.
    fn flatten(self, column: &Column) -> PolarsResult<Column> {
        if column.dtype().is_primitive_numeric() || column.dtype().is_bool() {
            return Ok(column.clone());
        }
        let cell = |value: Value| {
            let text = Some(as_text(&value, ";")).filter(|text| !text.is_empty())?;
            Some(if self.separator == b'\t' { self.tab_free(&text) } else { self.defuse(text) })
        };
        let texts: Vec<Option<String>> = json_values(column)?.into_iter().map(cell).collect();
        Ok(column_of(column.name(), &texts))
    }

    /// Keeps a TSV field on one line, since `cut` and `awk` don't understand quotes. A field
    /// that starts with a quote is quoted, or a spreadsheet would read past its end.
    fn tab_free(self, text: &str) -> String {
        let text = self.defuse(text.replace(['\t', '\r', '\n'], " "));
        if text.starts_with('"') { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
    }

    fn defuse(self, text: String) -> String {
        if self.verbatim {
            return text;
        }
        let is_control = |c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t');
        let text = if text.contains(is_control) {
            strip_escapes(&text).replace(is_control, "\u{fffd}")
        } else {
            text
        };
        let is_formula =
            text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{text}") } else { text }
    }
}

/// A value as plain text, with a list's items joined.
pub fn as_text(value: &Value, separator: &str) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            items.iter().map(|item| as_text(item, separator)).collect::<Vec<_>>().join(separator)
        }
        other => other.to_string(),
    }
}

/// JSON that is safe on a terminal: it escapes the C1 controls too, which serde leaves bare.
pub fn json_text(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let mut text = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        match c {
            '\u{7f}'..='\u{9f}' => text.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => text.push(c),
        }
    }
    Ok(text + "\n")
}

pub fn json_values(column: &Column) -> PolarsResult<Vec<Value>> {
    Ok(to_values(column)?.into_iter().map(to_json).collect())
}

pub fn to_json(value: model::Value<'_>) -> Value {
    match value {
        model::Value::Null | model::Value::Bytes(_) => Value::Null,
        model::Value::Integer(number) => number.into(),
        model::Value::Float(number) => number.into(),
        model::Value::Flag(flag) => flag.into(),
        model::Value::Text(text) => text.into(),
        model::Value::Time(time) => model::time::iso(time).into(),
        model::Value::Day(day) => day.to_string().into(),
        model::Value::List(items) => items.into_iter().map(to_json).collect(),
    }
}
