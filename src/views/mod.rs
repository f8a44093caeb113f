//! Tables as people read them.

pub mod diagnosis;
pub mod explain;
pub mod explain_text;
mod page;
pub mod report;
pub mod summary;
pub mod terminal;
