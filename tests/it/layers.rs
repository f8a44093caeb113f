//! Imports point the way that docs/architecture.md says.

use std::fs;

use crate::support::repository;

/// The first name of each path in `a::{b, c}, d`.
fn top_names(paths: &str) -> Vec<String> {
    let inner = regex::Regex::new(r"\{[^{}]*\}").unwrap();
    let mut paths = paths.to_owned();
    while inner.is_match(&paths) {
        paths = inner.replace_all(&paths, "").into_owned();
    }
    let names = paths.split(',').map(|path| path.trim().split("::").next().unwrap().to_owned());
    names.filter(|name| !name.is_empty()).collect()
}

/// build.rs takes only these parts of `llvm` to change what is read.
#[test]
fn reading_uses_only_the_lists_and_projects_of_llvm() {
    let uses = regex::Regex::new(r"\bllvm::(\{|\w+)").unwrap();
    let mut used = std::collections::BTreeSet::new();
    for entry in ["bots", "facts", "input", "mail"]
        .into_iter()
        .flat_map(|name| walkdir::WalkDir::new(repository(&format!("src/{name}"))))
    {
        let source = fs::read_to_string(entry.unwrap().path()).unwrap_or_default();
        let code = source.split("#[cfg(test)]").next().unwrap();
        used.extend(uses.captures_iter(code).map(|found| found[1].to_owned()));
    }
    assert_eq!(Vec::from_iter(used), ["REPOSITORY", "lists", "projects"]);
}

#[test]
fn a_module_uses_only_those_above_it_and_only_the_later_ones_know_polars() {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    let modules: Vec<&str> = rows.flat_map(|(names, _)| names.split("`, `")).collect();
    let rank = |name: &str| {
        modules.iter().position(|module| *module == name).unwrap_or_else(|| panic!("{name}"))
    };
    let uses = regex::Regex::new(r"crate::(?:\{([^;]+)\};|([a-z_]+))").unwrap();
    let polars = regex::Regex::new(r"\bpolars\w*::").unwrap();
    for entry in walkdir::WalkDir::new(repository("src")) {
        let path = entry.unwrap().into_path();
        let module =
            path.strip_prefix(repository("src")).unwrap().iter().next().unwrap_or_default();
        let module = module.to_str().unwrap().trim_end_matches(".rs");
        if path.extension().is_none_or(|end| end != "rs") || ["lib", "main"].contains(&module) {
            continue;
        }
        let source = fs::read_to_string(&path).unwrap();
        for (_, [names]) in uses.captures_iter(&source).map(|found| found.extract()) {
            for used in top_names(names) {
                assert!(rank(&used) <= rank(module), "{} uses {used}", path.display());
            }
        }
        assert!(rank(module) >= rank("tables") || !polars.is_match(&source), "{}", path.display());
    }
}
