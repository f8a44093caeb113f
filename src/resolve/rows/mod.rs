//! Builds each public row once, from what the stages before have found.

pub mod commits;
pub mod failures;
pub mod incidents;
pub mod mentions;
pub mod outages;
pub mod premerge;
pub mod problems;
