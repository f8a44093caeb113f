//! Writes the sample archive: `cargo run -p synth -- data/synthetic`.

use std::path::PathBuf;
use std::process::ExitCode;

use synth::containers::write_archive;
use synth::{Config, generate};

fn main() -> ExitCode {
    let Some(folder) = std::env::args_os().nth(1).map(PathBuf::from) else {
        eprintln!("usage: synth FOLDER");
        return ExitCode::from(2);
    };
    match write_archive(&generate(&Config::SAMPLE), &folder) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}: {error}", folder.display());
            ExitCode::FAILURE
        }
    }
}
