//! Tables as people read them.

pub mod explain;
pub mod explain_text;
pub mod report;
pub mod summary;
pub mod terminal;
