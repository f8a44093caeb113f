//! What the builders did: the failed builds with their causes, and the history around them. Nothing
//! here says whose fault a failure was.

mod copies;
mod days;
mod failed;
mod history;
mod load;
pub mod passes;
pub mod premerge;
mod reports;
mod spellings;

pub use days::days;
pub use failed::{FailedBuild, FailedBuilds};
pub use history::{History, Later, is_next};
pub use load::load_history;
pub use reports::parse_all;
pub use spellings::Spellings;
