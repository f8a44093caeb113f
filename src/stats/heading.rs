//! What a sheet knows of one of its columns.

use std::marker::PhantomData;

use polars::prelude::PlSmallStr;

/// The ending of a column that holds another's value for the period before.
const BEFORE: &str = "_before";

/// What a column's values are, which decides how they are shown, sorted and compared.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    /// It is 0 for a row with nothing to count.
    Count,
    /// A count that is null where the input can't tell.
    KnownCount,
    /// A share of the column that it names, with the columns of its 95% interval if it has one.
    Rate(&'static Heading, Option<[&'static Heading; 2]>),
    /// An end of a rate's interval.
    Bound,
    /// A share of something that no column counts.
    Share,
    /// A number whose reliability depends on the count in the named column.
    Measure(&'static Heading),
    Hours,
    Day,
    Minute,
    /// A PR's number.
    Pr,
    Link,
    /// A hash, which is useless if it is cut.
    Id,
    /// A list, which people see as its length.
    Length,
    /// Text that is made for people from other columns. No file for programs has it.
    Words,
    Plain,
}

/// Two headings are equal if they name the same column.
#[derive(Debug, Clone, Copy)]
pub struct Heading {
    /// Its name without the ending for the period before.
    pub stem: &'static str,
    pub is_before: bool,
    pub format: Format,
    pub label: &'static str,
    pub meaning: &'static str,
}

impl PartialEq for Heading {
    fn eq(&self, other: &Self) -> bool {
        (self.stem, self.is_before) == (other.stem, other.is_before)
    }
}

impl Heading {
    pub const fn new(name: &'static str, format: Format) -> Self {
        Heading { stem: name, is_before: false, format, label: name, meaning: "" }
    }

    pub const fn described(self, label: &'static str, meaning: &'static str) -> Self {
        Heading { label, meaning, ..self }
    }

    pub fn name(self) -> String {
        format!("{}{}", self.stem, if self.is_before { BEFORE } else { "" })
    }

    /// The same column for the period before.
    pub fn before(self) -> Self {
        Heading { is_before: true, ..self }
    }

    /// The same column for the period that was asked about.
    pub fn now(self) -> Self {
        Heading { is_before: false, ..self }
    }

    /// The column whose size says how far this one can be trusted.
    pub fn denominator(self) -> Option<Heading> {
        match self.format {
            Format::Rate(whole, _) | Format::Measure(whole) => Some(self.sibling(whole)),
            _ => None,
        }
    }

    /// The columns with the ends of its 95% interval.
    pub fn interval(self) -> Option<[Heading; 2]> {
        let Format::Rate(_, ends) = self.format else { return None };
        Some(ends?.map(|end| self.sibling(end)))
    }

    fn sibling(self, other: &Heading) -> Heading {
        Heading { is_before: self.is_before, ..*other }
    }
}

/// A heading, with the type of the values under it.
pub struct Typed<T> {
    pub heading: Heading,
    values: PhantomData<T>,
}

impl<T> Typed<T> {
    pub const fn new(heading: Heading) -> Self {
        Typed { heading, values: PhantomData }
    }

    /// Takes its type from a field of a row. See [`field!`].
    pub const fn of_field<R>(_: fn(&R) -> &T, heading: Heading) -> Self {
        Typed::new(heading)
    }

    pub const fn name(&self) -> &'static str {
        self.heading.stem
    }

    pub fn before(&self) -> Heading {
        self.heading.before()
    }
}

impl<T> From<Typed<T>> for Heading {
    fn from(typed: Typed<T>) -> Self {
        typed.heading
    }
}

/// Lets a query write `col(FAILURES)`.
impl<T> From<Typed<T>> for PlSmallStr {
    fn from(typed: Typed<T>) -> Self {
        typed.heading.into()
    }
}

impl From<Heading> for PlSmallStr {
    fn from(heading: Heading) -> Self {
        heading.name().into()
    }
}

/// The column of a public table, as in `field!(Failure.pr, Pr)`. It compiles only if the row has it.
macro_rules! field {
    ($row:ident.$name:ident) => {
        $crate::stats::field!($row.$name, Plain)
    };
    ($row:ident.$name:ident, $format:ident) => {
        $crate::stats::Typed::of_field(
            |row: &$row| &row.$name,
            $crate::stats::Heading::new(stringify!($name), $crate::stats::Format::$format),
        )
    };
}
pub(crate) use field;

/// The headings of any statistics, keys and fields.
macro_rules! headings {
    ($($column:expr),* $(,)?) => {
        Vec::from([$($crate::stats::Heading::from($column)),*])
    };
}
pub(crate) use headings;
