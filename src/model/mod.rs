//! The rows of the public tables, and the types of their values. Nothing here knows polars.

mod build;
mod cell;
mod days;
mod evidence;
mod files;
mod holds;
mod name_set;
mod names;
mod outage;
mod packed;
mod repository;
mod rows;
mod spool;
mod table;
pub mod time;

pub use build::{Build, BuildLinks, BuildResult, BuildRow, Builder};
pub use cell::{Cell, Column, Named, Row, Type, Value};
pub(crate) use cell::{named_enum, row};
pub use days::{BuilderDay, WorkerDay};
pub use evidence::Evidence;
pub use files::Files;
pub use holds::Holds;
pub use name_set::{NameHash, NameSet};
pub use names::*;
pub use outage::{Basis, Outage, OutageScope, OutageState};
pub use packed::{Excerpt, Packed, pack, unpack};
pub use repository::Repository;
pub use rows::*;
pub use spool::SPOOL;
pub use table::{PublicRow, RowVisitor, Rows, Table};
pub use time::Time;
