//! Tests of the real binary. They share one executable, since each would link polars again.

mod mock_buildbot;
mod site;
mod story;
mod support;

mod buildbot;
mod cases;
mod clocks;
mod containers;
mod copies;
mod corrections;
mod datasets;
mod diagnose;
mod docs;
mod explain;
mod export;
mod faults;
mod fetch;
mod fetch_builds;
mod fleet;
mod generated;
mod growth;
mod history;
mod incidents;
mod layers;
mod limits;
mod list;
mod lit_output;
mod logs;
mod mentions;
mod other_bots;
#[cfg(unix)]
mod output;
mod questions;
mod released;
mod report;
mod samples;
mod stats;
mod step_logs;
mod stories;
mod usage;
mod verdicts;
mod weekly;
mod whole_logs;
