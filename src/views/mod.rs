//! Tables as people read them.

pub mod cells;
pub mod diagnosis;
pub mod digest;
pub mod explain;
pub mod layouts;
pub mod lists;
pub mod markdown;
mod outage_words;
pub mod page;
mod past;
pub mod report;
mod said;
pub mod summary;
pub mod terminal;
pub mod trial;
