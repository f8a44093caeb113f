//! Hashes the code that derives tables from facts, so that stale tables are never shown. Deriving
//! them again needs nothing of the user, unlike a change of `facts::READER_VERSION`.

use std::hash::{DefaultHasher, Hasher};
use std::{fs, io};

use walkdir::WalkDir;

const ENGINE: &[&str] = &[
    "src/bots",
    "src/corrections.rs",
    "src/diagnose",
    "src/facts",
    "src/input",
    "src/llvm",
    "src/model",
    "src/resolve",
    "src/stats",
    "src/tables",
    "src/text.rs",
];

fn main() -> io::Result<()> {
    println!("cargo::rustc-env=ENGINE_VERSION={}", hash(ENGINE)?);
    Ok(())
}

/// Comments, tests, indentation and line ends change nothing that runs, and are left out.
fn hash(paths: &[&str]) -> io::Result<String> {
    let mut hasher = DefaultHasher::new();
    for path in paths {
        println!("cargo::rerun-if-changed={path}");
        for entry in WalkDir::new(path).sort_by_file_name() {
            let path = entry?.into_path();
            let is_test = path.ends_with("tests.rs") || path.iter().any(|part| part == "tests");
            if path.is_dir() || is_test {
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
