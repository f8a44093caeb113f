//! Turns a slice of structs into a frame and back, with one column for each field.

use polars::prelude::*;

use crate::mail::Time;

pub trait Record: Sized {
    /// The table's file in a dataset, without the extension.
    const TABLE: &'static str;

    fn to_frame(rows: &[Self]) -> PolarsResult<DataFrame>;
    fn from_frame(frame: &DataFrame) -> PolarsResult<Vec<Self>>;
}

/// Implements [`Record`]. The fields' order is the columns', and the compiler checks that none is missing.
macro_rules! record {
    ($row:ty, $table:literal, { $($field:ident),+ $(,)? }) => {
        impl $crate::tables::Record for $row {
            const TABLE: &'static str = $table;

            fn to_frame(rows: &[Self]) -> polars::prelude::PolarsResult<polars::prelude::DataFrame> {
                let columns = vec![$(
                    $crate::tables::Cell::column(stringify!($field), rows.iter().map(|row| Some(&row.$field)))?
                ),+];
                polars::prelude::DataFrame::new(rows.len(), columns)
            }

            fn from_frame(frame: &polars::prelude::DataFrame) -> polars::prelude::PolarsResult<Vec<Self>> {
                $(let mut $field = $crate::tables::Cell::values(frame.column(stringify!($field))?)?.into_iter();)+
                let mut next = || Some(Self { $($field: $field.next()??),+ });
                (0..frame.height())
                    .map(|_| next().ok_or_else(|| polars::prelude::polars_err!(ComputeError: "a required value is missing")))
                    .collect()
            }
        }
    };
}
pub(crate) use record;

/// A type that a column can hold. `None` stands for null.
pub trait Cell: Sized + 'static {
    fn column<'a>(
        name: &str,
        values: impl Iterator<Item = Option<&'a Self>>,
    ) -> PolarsResult<Column>;
    fn values(column: &Column) -> PolarsResult<Vec<Option<Self>>>;
}

impl<T: Cell> Cell for Option<T> {
    fn column<'a>(
        name: &str,
        values: impl Iterator<Item = Option<&'a Self>>,
    ) -> PolarsResult<Column> {
        T::column(name, values.map(|value| value?.as_ref()))
    }

    fn values(column: &Column) -> PolarsResult<Vec<Option<Self>>> {
        Ok(T::values(column)?.into_iter().map(Some).collect())
    }
}

macro_rules! plain_cell {
    ($type:ty, $chunked:ty, $accessor:ident, $store:expr, $load:expr) => {
        impl Cell for $type {
            fn column<'a>(
                name: &str,
                values: impl Iterator<Item = Option<&'a Self>>,
            ) -> PolarsResult<Column> {
                Ok(<$chunked>::from_iter_options(
                    name.into(),
                    values.map(|value| value.map($store)),
                )
                .into_column())
            }

            fn values(column: &Column) -> PolarsResult<Vec<Option<Self>>> {
                Ok(column.$accessor()?.iter().map(|value| value.and_then($load)).collect())
            }
        }
    };
}

plain_cell!(i64, Int64Chunked, i64, |value| *value, Some);
plain_cell!(f64, Float64Chunked, f64, |value| *value, Some);
plain_cell!(bool, BooleanChunked, bool, |value| *value, Some);
plain_cell!(String, StringChunked, str, String::as_str, |text| Some(text.to_owned()));
plain_cell!(crate::facts::Packed, BinaryChunked, binary, |packed| &*packed.0, |bytes| Some(Self(
    bytes.into()
)));
plain_cell!(crate::bots::Bot, StringChunked, str, |bot| bot.name(), |name| Self::ALL
    .into_iter()
    .find(|bot| bot.name() == name));
plain_cell!(crate::facts::Witness, StringChunked, str, |witness| witness.name(), |name| Self::ALL
    .into_iter()
    .find(|witness| witness.name() == name));

impl Cell for Time {
    fn column<'a>(
        name: &str,
        values: impl Iterator<Item = Option<&'a Self>>,
    ) -> PolarsResult<Column> {
        let micros = Int64Chunked::from_iter_options(
            name.into(),
            values.map(|time| time.map(Time::timestamp_micros)),
        );
        Ok(micros.into_datetime(TimeUnit::Microseconds, Some(TimeZone::UTC)).into_column())
    }

    fn values(column: &Column) -> PolarsResult<Vec<Option<Self>>> {
        Ok(column
            .datetime()?
            .physical()
            .iter()
            .map(|micros| Time::from_timestamp_micros(micros?))
            .collect())
    }
}

impl Cell for chrono::NaiveDate {
    fn column<'a>(
        name: &str,
        values: impl Iterator<Item = Option<&'a Self>>,
    ) -> PolarsResult<Column> {
        let days = values.map(|date| date.map(Self::to_epoch_days));
        Ok(Int32Chunked::from_iter_options(name.into(), days).into_date().into_column())
    }

    fn values(column: &Column) -> PolarsResult<Vec<Option<Self>>> {
        Ok(column.date()?.physical().iter().map(|days| Self::from_epoch_days(days?)).collect())
    }
}

impl Cell for Vec<String> {
    fn column<'a>(
        name: &str,
        values: impl Iterator<Item = Option<&'a Self>>,
    ) -> PolarsResult<Column> {
        let mut lists = ListStringChunkedBuilder::new(name.into(), 0, 0);
        for list in values {
            match list {
                Some(list) => lists.append_values_iter(list.iter().map(String::as_str)),
                None => lists.append_null(),
            }
        }
        Ok(lists.finish().into_column())
    }

    fn values(column: &Column) -> PolarsResult<Vec<Option<Self>>> {
        list_values(column)
    }
}

impl Cell for Vec<i64> {
    fn column<'a>(
        name: &str,
        values: impl Iterator<Item = Option<&'a Self>>,
    ) -> PolarsResult<Column> {
        let mut lists =
            ListPrimitiveChunkedBuilder::<Int64Type>::new(name.into(), 0, 0, DataType::Int64);
        values.for_each(|list| lists.append_opt_slice(list.map(Vec::as_slice)));
        Ok(lists.finish().into_column())
    }

    fn values(column: &Column) -> PolarsResult<Vec<Option<Self>>> {
        list_values(column)
    }
}

/// Reads all the items at once: a series for each row would cost ten times as much.
fn list_values<T: Cell + Clone>(column: &Column) -> PolarsResult<Vec<Option<Vec<T>>>> {
    let lists = column.list()?.rechunk();
    let items = T::values(&lists.get_inner().into_column())?;
    let array = lists.downcast_as_array();
    let list = |row: usize| {
        let (start, end) = array.offsets().start_end(row);
        let is_valid = array.validity().is_none_or(|validity| validity.get_bit(row));
        is_valid.then(|| items[start..end].iter().flatten().cloned().collect())
    };
    Ok((0..column.len()).map(list).collect())
}
