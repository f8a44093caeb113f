//! Imports point the way that docs/architecture.md says.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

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

/// Each source file under a path, with its code. Comments and tests are left out.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    let files = walkdir::WalkDir::new(path).into_iter().map(|entry| entry.unwrap().into_path());
    let is_source = |path: &PathBuf| {
        let is_test = path.ends_with("tests.rs") || path.parent().unwrap().ends_with("tests");
        path.extension().is_some_and(|end| end == "rs") && !is_test
    };
    let code = |path: PathBuf| {
        let source = fs::read_to_string(&path).unwrap();
        let lines = source.lines().take_while(|line| *line != "mod tests {");
        (path, Vec::from_iter(lines.filter(|line| !line.trim().starts_with("//"))).join("\n"))
    };
    files.filter(is_source).map(code).collect()
}

/// The other modules of a folder that each one uses, directly or through the folder's re-exports.
fn uses_within(folder: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let name = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let modules = Vec::from_iter(entries.filter(|path| name(path) != "mod"));
    let mut owners = BTreeMap::from_iter(modules.iter().map(|path| (name(path), name(path))));
    let exports = regex::Regex::new(r"use (\w+)::\{?([^;]+?)\}?;").unwrap();
    let own_code = fs::read_to_string(folder.join("mod.rs")).unwrap();
    for (_, [module, names]) in exports.captures_iter(&own_code).map(|found| found.extract()) {
        if owners.contains_key(module) {
            owners.extend(top_names(names).into_iter().map(|own| (own, module.to_owned())));
        }
    }
    let from_root =
        folder.strip_prefix(repository("src")).unwrap().iter().map(|part| part.to_str().unwrap());
    let from_root = Vec::from_iter(from_root).join("::");
    let mut uses: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for module in &modules {
        for (path, code) in sources(module) {
            let depth = path.strip_prefix(folder).unwrap().iter().count()
                - usize::from(path.ends_with("mod.rs"));
            let paths = format!(
                r"(?:[^:](?:super::){{{depth}}}|crate::{from_root}::)(?:\{{([^;]+)\}};|(\w+))"
            );
            for (_, [names]) in
                regex::Regex::new(&paths).unwrap().captures_iter(&code).map(|found| found.extract())
            {
                let used = top_names(names).into_iter().filter_map(|own| owners.get(&own).cloned());
                uses.entry(name(module))
                    .or_default()
                    .extend(used.filter(|used| *used != name(module)));
            }
        }
    }
    uses
}

#[test]
fn no_modules_in_a_folder_use_each_other() {
    let files = sources(&repository("src"));
    let mut imports = 0;
    for (path, _) in files.iter().filter(|(path, _)| path.ends_with("mod.rs")) {
        let mut uses = uses_within(path.parent().unwrap());
        imports += uses.values().map(BTreeSet::len).sum::<usize>();
        // Taking away each module that uses none of the rest leaves only circles and their users.
        while let Some((free, _)) =
            uses.iter().find(|(_, used)| used.iter().all(|own| !uses.contains_key(own)))
        {
            uses.remove(&free.clone());
        }
        assert!(uses.is_empty(), "a circle beside {}: {uses:?}", path.display());
    }
    assert!(imports > 300, "only {imports} imports were found");
}

#[test]
fn only_its_own_folder_names_llvms_repository_servers_and_bots() {
    let names =
        regex::Regex::new(r#"llvm-project|llvm\.org|llvm-ci\b|llvmbot|"llvm[/"]|\w-commits""#)
            .unwrap();
    let (own, others): (Vec<_>, Vec<_>) = sources(&repository("src"))
        .into_iter()
        .partition(|(path, _)| path.starts_with(repository("src/llvm")));
    assert!(own.iter().any(|(_, code)| names.is_match(code)));
    for (path, code) in others {
        // The examples in a command's help are for LLVM's users.
        let mut lines = code.lines().filter(|line| !line.starts_with("  buildsift "));
        assert_eq!(lines.find(|line| names.is_match(line)), None, "{}", path.display());
    }
}
