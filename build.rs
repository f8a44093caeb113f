//! Derives two versions from the source, so that nobody has to remember to raise them.

use std::hash::{DefaultHasher, Hasher};
use std::{fs, io};

use walkdir::WalkDir;

/// The code that decides which facts an archive gives.
const READER: &[&str] =
    &["src/bots", "src/facts", "src/input", "src/llvm", "src/mail", "src/text.rs"];
/// With the reader, the code that decides which tables the facts give.
const ENGINE: &[&str] = &["src/diagnose", "src/model", "src/resolve", "src/stats", "src/tables"];

fn main() -> io::Result<()> {
    println!("cargo::rustc-env=READER_VERSION={}", hash(READER)?);
    println!("cargo::rustc-env=ENGINE_VERSION={}", hash(&[READER, ENGINE].concat())?);
    Ok(())
}

fn hash(paths: &[&str]) -> io::Result<String> {
    let mut hasher = DefaultHasher::new();
    for path in paths {
        println!("cargo::rerun-if-changed={path}");
        for entry in WalkDir::new(path).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                // Git on Windows checks the same source out with other line ends.
                let mut bytes = fs::read(entry.path())?;
                bytes.retain(|byte| *byte != b'\r');
                hasher.write(&bytes);
            }
        }
    }
    Ok(format!("{:016x}", hasher.finish()))
}
