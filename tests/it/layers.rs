//! Imports point the way that docs/architecture.md says.

use std::fs;

use crate::support::repository;

#[test]
fn a_module_uses_only_those_above_it_and_only_the_later_ones_know_polars() {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    let modules: Vec<&str> = rows.flat_map(|(names, _)| names.split("`, `")).collect();
    let rank = |name: &str| {
        modules.iter().position(|module| *module == name).unwrap_or_else(|| panic!("{name}"))
    };
    let uses = regex::Regex::new(r"crate::(?:\{([a-z, ]+)\}|([a-z_]+))").unwrap();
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
            for used in names.split(", ") {
                assert!(rank(used) <= rank(module), "{} uses {used}", path.display());
            }
        }
        assert!(
            rank(module) >= rank("tables") || !source.contains("polars::"),
            "{}",
            path.display()
        );
    }
}
