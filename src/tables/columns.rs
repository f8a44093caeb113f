//! Turns rows into a frame and back.

use chrono::NaiveDate;
use polars::prelude::*;

use crate::model::{Cell, Row, SPOOL, Time, Type, Value};

pub fn to_frame<R: Row>(rows: &[&R]) -> PolarsResult<DataFrame> {
    to_frame_of(rows, &|_| true)
}

/// With only the columns whose names are wanted.
pub fn to_frame_of<R: Row>(
    rows: &[&R],
    is_wanted: &dyn Fn(&str) -> bool,
) -> PolarsResult<DataFrame> {
    let wanted = R::COLUMNS.iter().filter(|column| is_wanted(column.name));
    let columns = wanted
        .map(|column| {
            to_column(
                column.name,
                column.cell_type,
                &mut rows.iter().map(|row| (column.value)(row)),
            )
        })
        .collect();
    SPOOL.check()?;
    DataFrame::new(rows.len(), columns)
}

/// A column that the frame lacks reads as null, as in a dataset from before it was added.
pub fn to_rows<R: Row>(frame: &DataFrame) -> PolarsResult<Vec<R>> {
    let mut columns = Vec::new();
    for column in R::COLUMNS {
        let values = frame.column(column.name).map_or(Ok(Vec::new()), to_values)?;
        columns.push(values.into_iter());
    }
    let mut rows = Vec::with_capacity(frame.height());
    for _ in 0..frame.height() {
        let mut values = columns.iter_mut().map(|column| column.next().unwrap_or_default());
        let row = R::from_values(&mut || values.next().unwrap_or_default());
        rows.push(row.ok_or_else(|| polars_err!(ComputeError: "a required value is missing"))?);
    }
    Ok(rows)
}

/// One column's values, with `None` for a null.
pub fn cells<T: Cell>(frame: &DataFrame, name: &str) -> PolarsResult<Vec<Option<T>>> {
    Ok(to_values(frame.column(name)?)?.into_iter().map(T::from_value).collect())
}

pub fn column_of<T: Cell>(name: &str, cells: &[T]) -> Column {
    to_column(name, T::TYPE, &mut cells.iter().map(T::value))
}

pub fn to_column(
    name: &str,
    cell_type: Type,
    values: &mut dyn Iterator<Item = Value<'_>>,
) -> Column {
    let name = PlSmallStr::from(name);
    match cell_type {
        Type::Integer => {
            Int64Chunked::from_iter_options(name, values.map(i64::from_value)).into_column()
        }
        Type::Float => {
            Float64Chunked::from_iter_options(name, values.map(f64::from_value)).into_column()
        }
        Type::Flag => {
            BooleanChunked::from_iter_options(name, values.map(bool::from_value)).into_column()
        }
        Type::Text => StringChunked::from_iter_options(
            name,
            values.map(|value| match value {
                Value::Text(text) => Some(text),
                _ => None,
            }),
        )
        .into_column(),
        Type::Bytes => BinaryChunked::from_iter_options(
            name,
            values.map(|value| match value {
                Value::Bytes(bytes) => Some(bytes),
                _ => None,
            }),
        )
        .into_column(),
        Type::Time => {
            let micros = values.map(|value| Some(Time::from_value(value)?.timestamp_micros()));
            let micros = Int64Chunked::from_iter_options(name, micros);
            micros.into_datetime(TimeUnit::Microseconds, Some(TimeZone::UTC)).into_column()
        }
        Type::Day => {
            let days = values.map(|value| Some(NaiveDate::from_value(value)?.to_epoch_days()));
            Int32Chunked::from_iter_options(name, days).into_date().into_column()
        }
        Type::List(Type::Integer) => {
            let mut lists =
                ListPrimitiveChunkedBuilder::<Int64Type>::new(name, 0, 0, DataType::Int64);
            for value in values {
                lists.append_opt_slice(Option::<Vec<i64>>::from_value(value).flatten().as_deref());
            }
            lists.finish().into_column()
        }
        Type::List(_) => {
            let mut lists = ListStringChunkedBuilder::new(name, 0, 0);
            for value in values {
                match value {
                    Value::List(items) => {
                        lists.append_values_iter(items.iter().filter_map(|item| match item {
                            Value::Text(text) => Some(text.as_ref()),
                            _ => None,
                        }))
                    }
                    _ => lists.append_null(),
                }
            }
            lists.finish().into_column()
        }
    }
}

pub fn to_values(column: &Column) -> PolarsResult<Vec<Value<'static>>> {
    fn all<T>(
        cells: impl Iterator<Item = Option<T>>,
        value: impl Fn(T) -> Value<'static>,
    ) -> Vec<Value<'static>> {
        cells.map(|cell| cell.map_or(Value::Null, &value)).collect()
    }
    Ok(match column.dtype() {
        DataType::Int64 => all(column.i64()?.iter(), Value::Integer),
        DataType::Float64 => all(column.f64()?.iter(), Value::Float),
        DataType::Boolean => all(column.bool()?.iter(), Value::Flag),
        DataType::Binary => {
            all(column.binary()?.iter(), |bytes| Value::Bytes(bytes.to_vec().into()))
        }
        DataType::Date => all(
            column.date()?.physical().iter().map(|days| NaiveDate::from_epoch_days(days?)),
            Value::Day,
        ),
        DataType::Datetime(..) => all(
            column.datetime()?.physical().iter().map(|micros| Time::from_timestamp_micros(micros?)),
            Value::Time,
        ),
        DataType::List(_) => list_values(column)?,
        _ => all(column.str()?.iter(), |text| Value::Text(text.to_owned().into())),
    })
}

/// Reads all the items at once, since a series for each row would cost ten times as much.
fn list_values(column: &Column) -> PolarsResult<Vec<Value<'static>>> {
    let lists = column.list()?.rechunk();
    let mut items = to_values(&lists.get_inner().into_column())?;
    let array = lists.downcast_as_array();
    let list = |row: usize| {
        if array.validity().is_some_and(|validity| !validity.get_bit(row)) {
            return Value::Null;
        }
        let (start, end) = array.offsets().start_end(row);
        Value::List(items[start..end].iter_mut().map(std::mem::take).collect())
    };
    Ok((0..column.len()).map(list).collect())
}
