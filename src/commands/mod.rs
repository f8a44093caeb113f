//! The command line. Each command's flags, help and `run` are in its own file.

mod against;
mod completions;
mod diagnose;
mod digest;
mod explain;
mod export;
mod fetch;
mod filters;
mod incidents;
mod limits;
mod list;
mod mine;
mod outages;
mod output;
mod report;
mod stats;
mod try_bot;

use std::num::NonZeroUsize;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::pipeline::Done;

/// More threads than this would only cost memory.
const THREAD_LIMIT: usize = 256;

/// Failure statistics from CI mail: LLVM's Buildbot, the kernel test robot, Jenkins or your own bot
#[derive(Debug, Parser)]
#[command(
    name = "buildsift",
    version,
    after_help = "\
Examples:
  buildsift fetch --since 2025-01-01
  buildsift report archives
  buildsift mine archives && buildsift incidents && buildsift explain 144947

Exit codes: 0 all was read; 1 done in part; 2 wrong usage, or nothing could be read or written;
3 a limit such as --fail-if was passed."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How many threads to use, which never changes a result [default: one per core]
    #[arg(long, global = true, value_name = "N", display_order = 900, hide_short_help = true)]
    threads: Option<NonZeroUsize>,
}

#[derive(Debug, Subcommand)]
enum Command {
    Fetch(fetch::Args),
    Mine(mine::Args),
    Incidents(incidents::Args),
    Outages(outages::Args),
    Stats(stats::Args),
    List(list::Args),
    Explain(explain::Args),
    Diagnose(diagnose::Args),
    Try(try_bot::Args),
    Digest(digest::Args),
    Report(report::Args),
    Export(export::Args),
    Completions(completions::Args),
}

pub fn run(cli: Cli) -> Result<Done> {
    let threads = cli.threads.map_or(0, |threads| threads.get().min(THREAD_LIMIT));
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| match cli.command {
        Command::Fetch(args) => fetch::run(args),
        Command::Mine(args) => mine::run(args),
        Command::Stats(args) => stats::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Diagnose(args) => diagnose::run(args),
        Command::Try(args) => try_bot::run(args),
        Command::Incidents(args) => incidents::run(args),
        Command::Outages(args) => outages::run(args),
        Command::List(args) => list::run(args),
        Command::Digest(args) => digest::run(args),
        Command::Report(args) => report::run(args),
        Command::Export(args) => export::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
    })
}
