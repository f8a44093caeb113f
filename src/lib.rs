//! Failure statistics from the Buildbot reports in LLVM's commit mail.
//!
//! buildsift's interface is its commands and its tables. This crate exports only the entry point.

mod bots;
mod commands;
mod corrections;
mod dataset;
mod diagnose;
mod facts;
mod fetch;
mod files;
mod input;
mod llvm;
mod mail;
mod model;
mod pipeline;
mod privacy;
mod publish;
mod resolve;
mod secrets;
mod stats;
mod tables;
mod text;
mod ui;
mod views;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

use pipeline::Done;

/// Runs the command line `args`, whose first item is the program's name.
///
/// The code is 0 if all was done, 1 if part was, 2 for wrong usage or if nothing was, and 3 if a
/// limit such as `--fail-if` was passed.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    let cli = match commands::Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            usage.print().ok();
            return ExitCode::from(if usage.use_stderr() { 2 } else { 0 });
        }
    };
    match commands::run(cli) {
        Ok(Done::Whole) => ExitCode::SUCCESS,
        Ok(Done::InPart) => ExitCode::from(1),
        Ok(Done::Nothing) => ExitCode::from(2),
        Ok(Done::PastLimit) => ExitCode::from(3),
        Err(error) => {
            ui::error(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}
