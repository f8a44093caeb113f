//! One module a command, and the loading that they share.

mod explain;
mod explain_text;
mod fetch;
mod load;
mod mine;
mod report;
mod source;
mod stats;

use anyhow::Result;
use clap::CommandFactory;

use crate::cli::{Cli, Command};

/// How much of its work a command did. Whatever it left undone, it has already reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Done {
    Whole,
    InPart,
    Nothing,
}

/// More threads than this would only cost memory.
const THREAD_LIMIT: usize = 256;

pub fn run(cli: Cli) -> Result<Done> {
    let threads = cli.threads.map_or(0, |threads| threads.get().min(THREAD_LIMIT));
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| match cli.command {
        Command::Fetch(args) => fetch::run(&args),
        Command::Mine(args) => mine::run(&args),
        Command::Stats(args) => stats::run(args),
        Command::Explain(args) => explain::run(&args),
        Command::Report(args) => report::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "buildsift", &mut script);
            crate::ui::print(&script).map(|()| Done::Whole)
        }
    })
}
