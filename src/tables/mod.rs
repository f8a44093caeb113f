//! Rows to polars frames, and frames to files and the terminal. Nothing upstream knows polars.

pub mod export;
pub mod frame;
mod record;
mod schema;
pub mod terminal;

pub(crate) use record::record;
pub use record::{Cell, Record};
