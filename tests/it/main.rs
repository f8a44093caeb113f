//! Tests of the real binary. They share one executable, since each would link polars again.

mod site;
mod support;

mod buildbot;
mod cases;
mod containers;
mod datasets;
mod diagnose;
mod docs;
mod explain;
mod faults;
mod fetch;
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
mod other_bots;
#[cfg(unix)]
mod output;
mod released;
mod report;
mod samples;
mod stats;
mod stories;
mod story;
mod usage;
mod verdicts;
