//! The command line, parsed into plain data.

mod filters;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

pub use filters::closest;
use filters::parse_time;

use crate::model::Time;
use crate::stats::{Filters, Key};

/// Failure statistics from the Buildbot reports in LLVM's commit mail
#[derive(Debug, Parser)]
#[command(
    name = "buildsift",
    version,
    after_help = "\
Examples:
  buildsift fetch --since 2025-01-01
  buildsift report archives
  buildsift mine archives && buildsift explain 144947 buildsift-out

Exit codes: 0 all was read; 1 done in part; 2 wrong usage, or nothing could be read or written."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Threads to read and diagnose with; results don't depend on it [default: one a core]
    #[arg(long, global = true, value_name = "N", display_order = 900)]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Download a list's volumes from a pipermail site
    #[command(after_help = "\
Examples:
  buildsift fetch --since 2025-01-01
  buildsift fetch --list all --since 2025-03-01 --until 2025-04-01 -o march

Run it again to get only what has changed.")]
    Fetch(Fetch),
    /// Read mail into a dataset of Parquet tables
    #[command(after_help = "\
Examples:
  buildsift mine archives --csv
  buildsift mine out new-week.txt.gz -o out     add a week to a dataset
  buildsift mine out --rules mine.toml -o out   diagnose again, with your rules first")]
    Mine(Mine),
    /// Count failures by one key or two
    #[command(after_help = "\
Examples:
  buildsift stats out --by builder --kind unknown
  buildsift stats out --by test --verdict unrelated --sort prs
  buildsift stats out --by week --target AMDGPU -o amdgpu.csv
  buildsift stats out --premerge --by check

Repeats of one filter mean or; different filters mean and. These are counts of notifications:
the mail holds no passing builds, so nothing here is a pass rate.")]
    Stats(Stats),
    /// Say whether a PR caused the failures reported on it
    #[command(after_help = "\
Examples:
  buildsift explain 144947 out
  buildsift explain https://github.com/llvm/llvm-project/pull/144947 archives --format json")]
    Explain(Explain),
    /// Write a page of charts and tables that works offline
    #[command(after_help = "\
Examples:
  buildsift report archives
  buildsift report out --since 2025-06-01 --pseudonyms -o june.html")]
    Report(Report),
    /// Print a shell's completion script
    #[command(after_help = "\
Examples:
  buildsift completions bash > ~/.local/share/bash-completion/completions/buildsift
  buildsift completions fish > ~/.config/fish/completions/buildsift.fish")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, Args)]
pub struct Inputs {
    /// Archives, folders of them, datasets, or - for standard input
    #[arg(value_name = "INPUT", required = true)]
    pub paths: Vec<PathBuf>,
    /// A TOML file of log rules, tried before the built-in ones
    #[arg(long, value_name = "FILE")]
    pub rules: Option<PathBuf>,
    /// Exit with 1 on any problem in the archives
    #[arg(long)]
    pub strict: bool,
}

#[derive(Debug, Args)]
pub struct Fetch {
    /// A list to fetch, or `all` for LLVM's commit lists that cover main
    #[arg(long = "list", value_name = "NAME", default_value = "llvm-commits", value_parser = parse_list)]
    pub lists: Vec<String>,
    /// The first day wanted, in UTC
    #[arg(long, value_name = "DATE", value_parser = parse_time)]
    pub since: Time,
    /// The first day not wanted
    #[arg(long, value_name = "DATE", value_parser = parse_time)]
    pub until: Option<Time>,
    /// Where to put a folder for each list
    #[arg(short, long, value_name = "DIR", default_value = "archives")]
    pub output: PathBuf,
    /// The pipermail site
    #[arg(long, value_name = "URL", default_value = "https://lists.llvm.org/pipermail/", value_parser = parse_url)]
    pub base_url: String,
    /// How long the server may stay silent
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..))]
    pub timeout: u16,
    /// How often to try a failed request again
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub retries: u8,
}

#[derive(Debug, Args)]
pub struct Mine {
    #[command(flatten)]
    pub inputs: Inputs,
    /// The dataset to write; it may be one of the inputs
    #[arg(short, long, value_name = "DIR", default_value = "buildsift-out")]
    pub output: PathBuf,
    /// Write a CSV beside each Parquet table
    #[arg(long)]
    pub csv: bool,
    /// In CSV, keep formulas and escape sequences as the mail has them
    #[arg(long)]
    pub verbatim: bool,
    /// Replace a dataset even if that loses mail whose archives are gone
    #[arg(long)]
    pub replace: bool,
}

#[derive(Debug, Args)]
pub struct Stats {
    #[command(flatten)]
    pub inputs: Inputs,
    /// One key, or two with a comma between
    #[arg(long, value_name = "KEY", required = true, value_delimiter = ',', value_parser = filters::KeyParser)]
    pub by: Vec<Key>,
    /// Count premerge results instead of failures
    #[arg(long)]
    pub premerge: bool,
    /// [default: by the extension of --output, or else table]
    #[arg(long)]
    pub format: Option<Format>,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Keep only the first rows [default: 20 in a table, 60 by time, and all in other formats]
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// Sort by this column, largest first
    #[arg(long, value_name = "COLUMN")]
    pub sort: Option<String>,
    /// Replace authors by ordinals. This is not anonymity: PR numbers identify people
    #[arg(long)]
    pub pseudonyms: bool,
    /// In CSV, keep formulas and escape sequences as the mail has them
    #[arg(long)]
    pub verbatim: bool,
    #[command(flatten)]
    pub filters: Filters,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
    Parquet,
}

#[derive(Debug, Args)]
pub struct Explain {
    /// A number, #number or PR URL
    #[arg(value_parser = parse_pull_request)]
    pub pr: i64,
    #[command(flatten)]
    pub inputs: Inputs,
    /// Text for people, or JSON
    #[arg(long, default_value = "table")]
    pub format: ExplainFormat,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum ExplainFormat {
    Table,
    Json,
}

#[derive(Debug, Args)]
pub struct Report {
    #[command(flatten)]
    pub inputs: Inputs,
    /// The page to write
    #[arg(short, long, value_name = "FILE.html", default_value = "buildsift-report.html")]
    pub output: PathBuf,
    /// Replace authors by ordinals. This is not anonymity: PR numbers identify people
    #[arg(long)]
    pub pseudonyms: bool,
    #[command(flatten)]
    pub filters: Filters,
}

fn parse_pull_request(text: &str) -> Result<i64, &'static str> {
    let found = crate::text::regex!(r"^(?:(?:llvm/llvm-project)?#|.*/pull/)?([0-9]+)(?:[/#?].*)?$")
        .captures(text.trim());
    found
        .and_then(|found| found[1].parse().ok())
        .ok_or("give a number, #number or PR URL, before the inputs")
}

/// A list's name becomes a folder's.
fn parse_list(name: &str) -> Result<String, &'static str> {
    let is_plain = crate::text::regex!(r"^[A-Za-z0-9][A-Za-z0-9_.+-]*$").is_match(name);
    is_plain.then(|| name.to_owned()).ok_or("a list's name has only letters, digits and _ . + -")
}

fn parse_url(url: &str) -> Result<String, &'static str> {
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    is_web
        .then(|| url.trim_end_matches('/').to_owned())
        .ok_or("it has to start with https:// or http://")
}
