//! Tests of the real binary. They share one executable, since each would link polars again.

mod support;

mod containers;
mod datasets;
mod explain;
mod faults;
mod fetch;
mod generated;
mod logs;
mod other_bots;
mod report;
mod samples;
mod stats;
mod usage;
