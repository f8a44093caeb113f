//! Tables as people read them.

mod cells;
pub mod diagnosis;
pub mod digest;
pub mod explain;
pub mod markdown;
mod page;
pub mod report;
mod said;
pub mod summary;
pub mod terminal;
