//! Tables as people read them.

pub mod cells;
pub mod diagnosis;
pub mod digest;
pub mod explain;
pub mod layouts;
pub mod markdown;
pub mod page;
pub mod report;
mod said;
pub mod summary;
pub mod terminal;
