//! The rows of the public tables, and the types of their values. Nothing here knows polars.

mod cell;
mod rows;
pub mod time;

pub use cell::{Cell, Column, Named, Row, Type, Value};
pub(crate) use cell::{named_enum, row};
pub use rows::*;
pub use time::Time;
