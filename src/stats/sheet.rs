//! A table whose columns are declared. Every view draws from sheets.

use std::sync::Arc;

use anyhow::{Result, bail};
use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::sorted;
use super::heading::{Format, Heading, Typed};
use super::keys::Key;
use super::statistic;
use crate::model::{Cell, Row, Table, Value};
use crate::tables::Tables;
use crate::tables::columns::{column_of, to_values};
use crate::tables::export::to_json;
use crate::text::closest;

/// A rate out of fewer than this says little, and sorts after the others.
pub const RATE_MINIMUM: i64 = 10;

#[derive(Clone)]
pub struct Sheet {
    frame: DataFrame,
    /// One for each column of the frame.
    headings: Vec<Heading>,
}

/// One row of a sheet.
pub struct Line {
    headings: Arc<[Heading]>,
    values: Vec<Value<'static>>,
}

impl Sheet {
    /// The columns of `rows` that the headings name.
    pub fn new(rows: LazyFrame, headings: Vec<Heading>) -> PolarsResult<Self> {
        let frame = rows.select(Vec::from_iter(headings.iter().copied().map(col))).collect()?;
        Ok(Sheet { frame, headings })
    }

    /// The columns of a stored table that the headings name.
    pub fn read(tables: &Tables, table: Table, headings: Vec<Heading>) -> PolarsResult<Self> {
        let names = Vec::from_iter(headings.iter().map(|heading| heading.stem));
        Sheet::new(tables.lazy(table, &names)?, headings)
    }

    /// Each column has to be one of the keys, or a declared statistic.
    pub fn of_statistics(frame: DataFrame, by: &[Key]) -> PolarsResult<Self> {
        let heading = |column: &Column| {
            let name = column.name().as_str();
            let key = by.iter().find(|key| key.column == name).copied();
            key.map(Heading::from)
                .or_else(|| statistic::named(name))
                .ok_or_else(|| polars_err!(ComputeError: "the statistic `{name}` is not declared"))
        };
        let headings = frame.columns().iter().map(heading).collect::<PolarsResult<_>>()?;
        Ok(Sheet { frame, headings })
    }

    /// Rows of a public table. `declared` has the columns that aren't [`Format::Plain`].
    pub fn of_table<R: Row>(rows: &DataFrame, declared: &[Heading]) -> PolarsResult<Self> {
        let heading = |name: &'static str| {
            let plain = Heading::new(name, Format::Plain);
            declared.iter().copied().find(|own| *own == plain).unwrap_or(plain)
        };
        let headings = R::names().into_iter().map(heading).collect();
        Ok(Sheet { frame: rows.select(R::names())?, headings })
    }

    /// Adds a column, or replaces the one of that name.
    pub fn set<T: Cell>(&mut self, column: Typed<T>, cells: &[T]) -> PolarsResult<()> {
        self.frame.with_column(column_of(column.name(), cells))?;
        if !self.has(column.heading) {
            self.headings.push(column.heading);
        }
        Ok(())
    }

    pub fn frame(&self) -> &DataFrame {
        &self.frame
    }

    pub fn lazy(&self) -> LazyFrame {
        self.frame.clone().lazy()
    }

    pub fn headings(&self) -> &[Heading] {
        &self.headings
    }

    pub fn height(&self) -> usize {
        self.frame.height()
    }

    pub fn has(&self, column: impl Into<Heading>) -> bool {
        self.headings.contains(&column.into())
    }

    /// Whether it has the column, with a value in some row.
    pub fn knows(&self, column: impl Into<Heading>) -> bool {
        self.column(column.into()).is_ok_and(|column| column.null_count() < column.len())
    }

    pub fn is_number(&self, heading: Heading) -> bool {
        heading.format == Format::Length
            || self.column(heading).is_ok_and(|column| column.dtype().is_primitive_numeric())
    }

    pub fn column(&self, heading: Heading) -> PolarsResult<&Column> {
        self.frame.column(&heading.name())
    }

    /// The column that a user means, however they typed it.
    pub fn named(&self, typed: &str) -> Result<Heading> {
        let wanted = typed.trim().to_lowercase().replace('-', "_");
        let names = Vec::from_iter(self.headings.iter().map(|heading| heading.name()));
        if let Some(place) = names.iter().position(|name| *name == wanted) {
            return Ok(self.headings[place]);
        }
        match closest(&wanted, names.iter().map(String::as_str)) {
            Some(name) => bail!("these rows have no column `{wanted}`; did you mean `{name}`?"),
            None => bail!("these rows have no column `{wanted}`; they have {}", names.join(", ")),
        }
    }

    pub fn cells<T: Cell + Default>(&self, column: Typed<T>) -> PolarsResult<Vec<T>> {
        let values = to_values(self.column(column.heading)?)?.into_iter();
        Ok(values.map(|value| T::from_value(value).unwrap_or_default()).collect())
    }

    pub fn lines(&self) -> PolarsResult<Vec<Line>> {
        let headings = Arc::<[Heading]>::from(self.headings.as_slice());
        let empty = |_| Line { headings: headings.clone(), values: Vec::new() };
        let mut lines = Vec::from_iter((0..self.height()).map(empty));
        for column in self.frame.columns() {
            for (line, value) in lines.iter_mut().zip(to_values(column)?) {
                line.values.push(value);
            }
        }
        Ok(lines)
    }

    pub fn head(&self, rows: usize) -> Sheet {
        self.with_rows(self.frame.head(Some(rows.min(self.height()))))
    }

    pub fn filter(&self, test: Expr) -> PolarsResult<Sheet> {
        Ok(self.with_rows(self.lazy().filter(test).collect()?))
    }

    /// Only the rows in which a key has a value.
    pub fn with_known(&self, key: Key) -> PolarsResult<Sheet> {
        self.filter(col(key.column).is_not_null())
    }

    pub fn select(&self, headings: &[Heading]) -> PolarsResult<Sheet> {
        let frame = self.frame.select(headings.iter().copied().map(PlSmallStr::from))?;
        Ok(Sheet { frame, headings: headings.to_vec() })
    }

    pub fn without(&self, is_unwanted: impl Fn(Heading) -> bool) -> PolarsResult<Sheet> {
        self.select(&Vec::from_iter(self.headings.iter().copied().filter(|own| !is_unwanted(*own))))
    }

    /// The largest come first, and rates out of too few last. Equal rows keep their order.
    pub fn sorted_by(&self, column: impl Into<Heading>) -> PolarsResult<Sheet> {
        let heading = column.into();
        let is_list = self.column(heading)?.dtype().is_list();
        let order = if is_list { col(heading).list().len() } else { col(heading) };
        let is_sound = heading.denominator().map_or(lit(true), |whole| {
            let is_large = col(whole).gt_eq(lit(RATE_MINIMUM));
            is_large.and(col(heading).is_not_null()).fill_null(lit(false))
        });
        let rows = self.lazy().with_columns([is_sound.alias("is_sound"), order.alias("order")]);
        Sheet::new(sorted(rows, &[("is_sound", true), ("order", true)]), self.headings.clone())
    }

    fn with_rows(&self, frame: DataFrame) -> Sheet {
        Sheet { frame, headings: self.headings.clone() }
    }
}

impl Line {
    /// Null if the sheet has no such column.
    pub fn value(&self, heading: impl Into<Heading>) -> &Value<'static> {
        let heading = heading.into();
        let place = self.headings.iter().position(|own| *own == heading);
        place.map_or(&Value::Null, |place| &self.values[place])
    }

    pub fn get<T: Cell + Default>(&self, column: Typed<T>) -> T {
        T::from_value(self.value(column).clone()).unwrap_or_default()
    }

    /// The value of a key, or of any column that is chosen at run time, if it has that type.
    pub fn read<T: Cell>(&self, column: impl Into<Heading>) -> Option<T> {
        T::from_value(self.value(column).clone())
    }

    /// Whether a rate in this row is out of too few to be trusted.
    pub fn is_thin(&self, heading: Heading) -> bool {
        heading.denominator().is_some_and(|whole| self.read(whole) < Some(RATE_MINIMUM))
    }
}

impl serde::Serialize for Line {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let cells = self.headings.iter().zip(&self.values);
        serializer
            .collect_map(cells.map(|(heading, value)| (heading.name(), to_json(value.clone()))))
    }
}
