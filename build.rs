//! Derives two versions from the source, so that nobody has to remember to raise them.

use std::hash::{DefaultHasher, Hasher};
use std::{fs, io};

use walkdir::WalkDir;

/// The code that decides which facts an archive gives. A test checks that it needs no other part of
/// `src/llvm`.
const READER: &[&str] = &[
    "src/bots",
    "src/facts",
    "src/input/decompress.rs",
    "src/input/scan.rs",
    "src/llvm/lists.rs",
    "src/llvm/projects.rs",
    "src/mail",
    "src/text.rs",
];
/// With the reader, the code that decides which tables the facts give.
const ENGINE: &[&str] = &[
    "src/corrections.rs",
    "src/diagnose",
    "src/input",
    "src/llvm",
    "src/model",
    "src/resolve",
    "src/stats",
    "src/tables",
];

fn main() -> io::Result<()> {
    println!("cargo::rustc-env=READER_VERSION={}", hash(READER)?);
    println!("cargo::rustc-env=ENGINE_VERSION={}", hash(&[READER, ENGINE].concat())?);
    Ok(())
}

/// Comments, tests, indentation and line ends change nothing that runs, and are left out.
fn hash(paths: &[&str]) -> io::Result<String> {
    let mut hasher = DefaultHasher::new();
    for path in paths {
        println!("cargo::rerun-if-changed={path}");
        for entry in WalkDir::new(path).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_dir() || path.ends_with("tests.rs") {
                continue;
            }
            let source = fs::read_to_string(path)?;
            let code = source.lines().map(str::trim).take_while(|line| *line != "mod tests {");
            for line in code.filter(|line| !line.starts_with("//") && *line != "#[cfg(test)]") {
                hasher.write(line.as_bytes());
            }
        }
    }
    Ok(format!("{:016x}", hasher.finish()))
}
