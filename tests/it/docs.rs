//! The commands that the docs show with their output print that output.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .chain([repository("README.md")])
        .collect()
}

/// Each command of a page's `console` blocks, with the lines shown after it.
fn examples(page: &str) -> Vec<(&str, Vec<&str>)> {
    let mut examples: Vec<(&str, Vec<&str>)> = Vec::new();
    for block in page.split("```console\n").skip(1) {
        for line in block.lines().take_while(|line| *line != "```") {
            match line.strip_prefix("$ ") {
                Some(command) => examples.push((command, Vec::new())),
                None => examples.last_mut().unwrap().1.push(line),
            }
        }
    }
    examples
}

#[test]
fn every_example_prints_what_is_shown() {
    let sandbox = Sandbox::new();
    sandbox.ok("mine ~/data");
    let folder = Path::new(env!("CARGO_BIN_EXE_buildsift")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let mut checked = 0;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        // A block of TOML or text that opens with a file's name is that file.
        for block in ["```toml\n# ", "```text\n# "].iter().flat_map(|own| text.split(own).skip(1)) {
            let (name, rest) = block.split_once('\n').unwrap();
            sandbox.write(name, rest.split("```").next().unwrap());
        }
        for (command, shown) in examples(&text) {
            let mut shell = Command::new("sh");
            shell
                .args(["-c", command])
                .current_dir(sandbox.path(""))
                .env("PATH", &path)
                .env("COLUMNS", "80")
                .env_remove("CLICOLOR_FORCE");
            let run = finish(&mut shell).exits(0);
            assert!(!shown.is_empty(), "{}: `{command}` shows no output", page.display());
            let mut printed = run.out.lines().chain(run.err.lines()).map(str::trim_end);
            for line in shown.into_iter().filter(|line| line.trim() != "...") {
                assert!(
                    printed.any(|own| own == line),
                    "{}: `{command}` doesn't print `{line}`:\n{}{}",
                    page.display(),
                    run.out,
                    run.err
                );
            }
            checked += 1;
        }
    }
    assert!(checked >= 10);
}
