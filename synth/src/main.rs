//! Writes the sample archive: `cargo run -p synth -- data/synthetic`. With a seed and a number of days,
//! it writes a fleet with every kind of trouble, and its build history and logs, as they stood then.

use std::path::Path;
use std::process::ExitCode;

use chrono::TimeDelta;
use synth::containers::write_archive;
use synth::{Config, generate, history};

const USAGE: &str = "usage: synth FOLDER [SEED DAYS]";

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let written = match &arguments[..] {
        [folder] => write_archive(&generate(&Config::SAMPLE), Path::new(folder)),
        [folder, seed, days] if let (Ok(seed), Ok(days)) = (seed.parse(), days.parse()) => {
            write_fleet(Path::new(folder), seed, days)
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match written {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}: {error}", arguments[0]);
            ExitCode::FAILURE
        }
    }
}

fn write_fleet(folder: &Path, seed: u64, days: u16) -> std::io::Result<()> {
    // It runs on past those days, so that some troubles are open when they end.
    let world = generate(&Config { weeks: u32::from(days) / 7 + 1, ..Config::varied(seed) });
    let start = world.builds.iter().map(|build| build.started).min().unwrap_or_default();
    let world = world.until(start + TimeDelta::days(days.into()));
    write_archive(&world, &folder.join("mail"))?;
    history::write(&world, 0, &folder.join("history"))?;
    history::write_logs(&world, 0, 0, &folder.join("logs")).map(drop)
}
