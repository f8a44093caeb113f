//! How a struct describes itself as a table's row, so that each column is declared once.

use std::borrow::Cow;
use std::sync::Arc;

use chrono::NaiveDate;

use super::{Holds, Time};

/// A struct with one field for each column. [`row!`] implements it.
pub trait Row: Sized + 'static {
    const COLUMNS: &'static [Column<Self>];

    /// `next` gives the values in the order of the columns. `None` if one is of the wrong type.
    fn from_values(next: &mut dyn FnMut() -> Value<'static>) -> Option<Self>;

    /// How many bytes its largest cells take in a frame, which limits the size of a batch.
    fn packed_size(&self) -> usize;

    fn names() -> Vec<&'static str> {
        Self::COLUMNS.iter().map(|column| column.name).collect()
    }
}

pub struct Column<R> {
    pub name: &'static str,
    pub meaning: &'static str,
    pub cell_type: Type,
    /// A column of text in a public table has to declare this.
    pub holds: Option<Holds>,
    pub value: fn(&R) -> Value<'_>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Type {
    Integer,
    Float,
    Flag,
    Text,
    Bytes,
    Time,
    Day,
    List(&'static Type),
}

#[derive(Debug, Default, Clone, PartialEq)]
pub enum Value<'a> {
    #[default]
    Null,
    Integer(i64),
    Float(f64),
    Flag(bool),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    Time(Time),
    Day(NaiveDate),
    List(Vec<Value<'a>>),
}

/// A type that a column can hold.
pub trait Cell: Sized {
    const TYPE: Type;
    /// What its type alone says that it holds. Any text can hold anything.
    const HOLDS: Option<Holds> = None;

    fn value(&self) -> Value<'_>;
    fn from_value(value: Value<'_>) -> Option<Self>;

    fn packed_size(&self) -> usize {
        0
    }
}

/// An enum whose variants have names in tables and on the command line. See [`named_enum!`].
pub trait Named: Copy + 'static {
    const ALL: &'static [Self];

    fn name(self) -> &'static str;

    fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|variant| variant.name() == name)
    }
}

/// Declares a struct whose fields are a table's columns, in order. `as Person` after a type says what
/// the column [`Holds`].
macro_rules! row {
    ($(#[$meta:meta])* pub struct $name:ident {
        $($(#[doc = $meaning:literal])* pub $field:ident: $type:ty $(as $holds:ident)?,)+
    }) => {
        $(#[$meta])*
        pub struct $name {
            $($(#[doc = $meaning])* pub $field: $type,)+
        }

        impl $crate::model::Row for $name {
            const COLUMNS: &'static [$crate::model::Column<Self>] = &[$($crate::model::Column {
                name: stringify!($field),
                meaning: concat!($($meaning),*),
                cell_type: <$type as $crate::model::Cell>::TYPE,
                holds: [$(Some($crate::model::Holds::$holds),)? <$type as $crate::model::Cell>::HOLDS][0],
                value: |row| $crate::model::Cell::value(&row.$field),
            }),+];

            fn from_values(next: &mut dyn FnMut() -> $crate::model::Value<'static>) -> Option<Self> {
                Some(Self { $($field: $crate::model::Cell::from_value(next())?),+ })
            }

            fn packed_size(&self) -> usize {
                0 $(+ $crate::model::Cell::packed_size(&self.$field))+
            }
        }
    };
}
pub(crate) use row;

/// Declares an enum with the name of each variant. The variants sort in the order given.
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant,)+
        }

        impl $crate::model::Named for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad($crate::model::Named::name(*self))
            }
        }
    };
}
pub(crate) use named_enum;

macro_rules! plain_cell {
    ($($type:ty => $variant:ident),+) => {$(
        impl Cell for $type {
            const TYPE: Type = Type::$variant;
            const HOLDS: Option<Holds> = Some(Holds::Fact);

            fn value(&self) -> Value<'_> {
                Value::$variant(*self)
            }

            fn from_value(value: Value<'_>) -> Option<Self> {
                let Value::$variant(value) = value else { return None };
                Some(value)
            }
        }
    )+};
}

plain_cell!(i64 => Integer, f64 => Float, bool => Flag, Time => Time, NaiveDate => Day);

impl Cell for String {
    const TYPE: Type = Type::Text;

    fn value(&self) -> Value<'_> {
        Value::Text(self.into())
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        let Value::Text(text) = value else { return None };
        Some(text.into_owned())
    }
}

/// For a text that many rows share.
impl Cell for Arc<String> {
    const TYPE: Type = Type::Text;

    fn value(&self) -> Value<'_> {
        self.as_ref().value()
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        String::from_value(value).map(Arc::new)
    }
}

impl<T: Named> Cell for T {
    const TYPE: Type = Type::Text;
    const HOLDS: Option<Holds> = Some(Holds::Fact);

    fn value(&self) -> Value<'_> {
        Value::Text(self.name().into())
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        T::named(&String::from_value(value)?)
    }
}

impl<T: Cell> Cell for Option<T> {
    const TYPE: Type = T::TYPE;
    const HOLDS: Option<Holds> = T::HOLDS;

    fn value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::value)
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Null => Some(None),
            value => T::from_value(value).map(Some),
        }
    }

    fn packed_size(&self) -> usize {
        self.as_ref().map_or(0, T::packed_size)
    }
}

impl<T: Cell> Cell for Vec<T> {
    const TYPE: Type = Type::List(&T::TYPE);
    const HOLDS: Option<Holds> = T::HOLDS;

    fn value(&self) -> Value<'_> {
        Value::List(self.iter().map(T::value).collect())
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        match value {
            // An older dataset lacks the column.
            Value::Null => Some(Vec::new()),
            Value::List(items) => items.into_iter().map(T::from_value).collect(),
            _ => None,
        }
    }
}
