use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::filters::parse_time;
use crate::fetch::{Client, Fetched, List, builds};
use crate::files::{abandon_on_interrupt, name_of};
use crate::llvm;
use crate::llvm::lists::COVERING_MAIN;
use crate::model::Time;
use crate::pipeline::Done;
use crate::text::{counted, printable, regex};
use crate::ui;

/// Download a mailing list's archives, or a Buildbot's build history
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift fetch --since 2025-01-01
  buildsift fetch --list all --since 2025-03-01 --until 2025-04-01 -o march
  buildsift fetch --builds --logs --since 2025-01-01

Run it again to get only what has changed.")]
pub struct Args {
    /// A list to fetch, or `all` for LLVM's commit lists that cover main
    #[arg(long = "list", value_name = "NAME", default_value = llvm::lists::USUAL, value_parser = parse_list)]
    lists: Vec<String>,
    /// Fetch build history from Buildbot's API, and no mail
    #[arg(long, conflicts_with = "lists")]
    builds: bool,
    /// With --builds, also fetch the log of each build that turned its builder red
    #[arg(long, requires = "builds")]
    logs: bool,
    /// The first day to fetch, in UTC: 2025-03-01, 2025-03, or 7d or 4w before now
    #[arg(long, value_name = "DATE", value_parser = parse_time)]
    since: Time,
    /// Stop before this day
    #[arg(long, value_name = "DATE", value_parser = parse_time)]
    until: Option<Time>,
    /// The folder to download into, with a subfolder for each list or server
    #[arg(short, long, value_name = "DIR", default_value = "archives")]
    output: PathBuf,
    #[arg(help = format!("The pipermail site, or with --builds a Buildbot's web root [default: {} or {}]", llvm::PIPERMAIL, llvm::BUILDBOT))]
    #[arg(long, value_name = "URL", hide_default_value = true, default_value = llvm::PIPERMAIL, value_parser = parse_url)]
    #[arg(default_value_if("builds", "true", llvm::BUILDBOT))]
    base_url: String,
    /// How long to wait for the server
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..))]
    timeout: u16,
    /// How many times to retry a failed request
    #[arg(long, value_name = "N", default_value_t = 3)]
    retries: u8,
}

pub fn run(args: Args) -> Result<Done> {
    ensure!(
        args.until.is_none_or(|until| args.since < until),
        "--since has to come before --until"
    );
    let names: BTreeSet<&str> = args
        .lists
        .iter()
        .flat_map(|name| if name == "all" { COVERING_MAIN.to_vec() } else { vec![name.as_str()] })
        .collect();
    abandon_on_interrupt(|| {
        ui::error(
            "interrupted; what was finished is kept, and the same command carries on from there",
        )
    });
    let accept = if args.builds { "application/json" } else { "*/*" };
    let client =
        Client::new(Duration::from_secs(args.timeout.into()), args.retries, accept, args.builds);
    if args.builds {
        return fetch_builds(&client, &args);
    }
    let (mut succeeded, mut failed) = (false, false);
    for name in names {
        let folder = args.output.join(name);
        let fetched = List::open(&client, format!("{}/{name}/", args.base_url), &folder)
            .and_then(|list| list.fetch(args.since, args.until));
        let Fetched { downloaded, unchanged, failures } = match fetched {
            Ok(fetched) => fetched,
            Err(error) => {
                ui::error(&format!("{error:#}"));
                failed = true;
                continue;
            }
        };
        failures.iter().for_each(|failure| ui::error(failure));
        (succeeded, failed) = (true, failed || !failures.is_empty());
        let line = match downloaded + unchanged + failures.len() {
            0 => format!("{name}: no volume overlaps the dates"),
            total => format!(
                "{name}: {} in {}: {downloaded} downloaded, {unchanged} unchanged, {} failed",
                counted(total, "volume"),
                name_of(&folder),
                failures.len()
            ),
        };
        ui::print((printable(&line) + "\n").as_bytes())?;
    }
    Ok(match (succeeded, failed) {
        (false, _) => Done::Nothing,
        (true, true) => Done::InPart,
        (true, false) => Done::Whole,
    })
}

fn fetch_builds(client: &Client, args: &Args) -> Result<Done> {
    // People copy the address from a browser, or give the API's.
    let server = args
        .base_url
        .split('#')
        .next()
        .unwrap_or_default()
        .trim_end_matches('/')
        .trim_end_matches("/api/v2");
    ensure!(
        !regex!("^[^/]*//[^/]*@").is_match(server),
        "--base-url can't hold a user name or password, since it is saved with the history"
    );
    let folder = builds::folder_of(server, &args.output);
    let fetched = builds::fetch(client, server, &folder, args.since, args.until, args.logs)?;
    if let Some(error) = &fetched.fault {
        ui::error(&format!(
            "{error:#}; what was finished is kept, and the same command carries on from there"
        ));
        if fetched.builds + fetched.changes == 0 {
            return Ok(Done::Nothing);
        }
    }
    let line = format!(
        "{}: {} and {}; {} still running",
        name_of(&folder),
        counted(fetched.builds, "new build"),
        counted(fetched.changes, "new change"),
        fetched.still_running
    );
    ui::print((printable(&line) + "\n").as_bytes())?;
    let mut is_whole = fetched.fault.is_none();
    if let Some(logs) = fetched.logs {
        for fault in &logs.faults {
            ui::error(&format!("{fault:#}; the same command asks for this log again"));
        }
        let mut line = format!("{}; {} already gone", counted(logs.saved, "new log"), logs.gone);
        if logs.not_found > 0 {
            line += &format!(", {} not found, which the next run asks for again", logs.not_found);
        }
        if logs.too_old > 0 {
            line += &format!(", and {} older ones were not requested", logs.too_old);
        }
        ui::print((line + "\n").as_bytes())?;
        is_whole &= logs.faults.is_empty();
    }
    Ok(if is_whole { Done::Whole } else { Done::InPart })
}

/// The name of a list is used as a folder's name, so it has to be safe as one.
fn parse_list(name: &str) -> Result<String, &'static str> {
    if !regex!(r"^[A-Za-z0-9][A-Za-z0-9_.+-]*$").is_match(name) {
        return Err("a list's name has only letters, digits and _ . + -");
    }
    Ok(name.to_owned())
}

fn parse_url(url: &str) -> Result<String, &'static str> {
    if !url.starts_with("https://") && !url.starts_with("http://") {
        return Err("it has to start with https:// or http://");
    }
    Ok(url.trim_end_matches('/').to_owned())
}
