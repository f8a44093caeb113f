//! `buildsift fetch`: downloads the volumes that overlap the dates.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Done;
use crate::cli::Fetch;
use crate::fetch::{Client, Fetched, List};
use crate::files::name_of;
use crate::llvm::lists::COVERING_MAIN;
use crate::text::{counted, printable};
use crate::ui;

/// The exit code by which shells report Ctrl-C.
const INTERRUPTED: i32 = 130;

pub fn run(args: &Fetch) -> Result<Done> {
    ensure!(
        args.until.is_none_or(|until| args.since < until),
        "--since has to come before --until"
    );
    let names: BTreeSet<&str> = args
        .lists
        .iter()
        .flat_map(|name| if name == "all" { COVERING_MAIN.to_vec() } else { vec![name.as_str()] })
        .collect();
    // Without the handler, the next run clears the partial files.
    ctrlc::set_handler(|| {
        ui::error(
            "interrupted; what was finished is kept, and the same command carries on from there",
        );
        crate::files::abandon_and_exit(INTERRUPTED)
    })
    .ok();
    let client = Client::new(Duration::from_secs(args.timeout.into()), args.retries);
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
