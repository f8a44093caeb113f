//! What buildsift knows about LLVM, one table a subject.

pub mod backends;
pub mod lists;
pub mod platforms;
pub mod projects;

use crate::model::Time;

/// llvm-ci began to comment in mid-June 2024, so earlier merges could draw no report.
pub const BOT_BEGAN: Time = Time::from_timestamp(1_718_409_600, 0).expect("2024-06-15 is a date");

pub const REPOSITORY: &str = "https://github.com/llvm/llvm-project";

pub fn pull_request_url(pr: i64) -> String {
    format!("{REPOSITORY}/pull/{pr}")
}
