//! The folders of a checkout of llvm-project, and of its builds.

use super::projects::is_project;
use crate::text::regex;

/// Names that only a checkout of the repository has.
pub const CHECKOUTS: &[&str] = &["llvm-project", "llvm.src", "llvm-src"];

/// The folders in `llvm/` that hold CMake files.
pub const CMAKE_FOLDERS: &[&str] = &[
    "benchmarks",
    "bindings",
    "cmake",
    "docs",
    "examples",
    "include",
    "lib",
    "projects",
    "runtimes",
    "test",
    "tools",
    "unittests",
    "utils",
];

/// Releases from before the single repository held the other projects inside LLVM's own folder.
pub fn without_nesting<'a>(parts: &'a [&'a str]) -> &'a [&'a str] {
    match parts {
        ["llvm", "projects" | "tools", project, _, ..] if is_project(project) => &parts[2..],
        _ => parts,
    }
}

pub fn is_build_folder(name: &str) -> bool {
    regex!(r"^(?:build|obj|stage[0-9](?:\.install)?|llvm[._-](?:obj|build).*|build[_-].*)$")
        .is_match(name)
}

/// Whether the file belongs to GN's or Bazel's build, which CMake's builders never read.
pub fn is_of_other_build(file: &str) -> bool {
    file.starts_with("llvm/utils/gn/") || file.starts_with("utils/bazel/")
}

/// Whether a commit only ports a change to GN or Bazel. Such ports follow many commits that broke
/// nothing on Buildbot.
pub fn is_port(title: &str, files: &[String]) -> bool {
    regex!(r"(?i-u)^\[(?:gn|gn build|bazel)\]").is_match(title)
        || (!files.is_empty() && files.iter().all(|file| is_of_other_build(file)))
}

pub fn is_test(file: &str) -> bool {
    file.contains("/test/")
}

pub fn is_in_a_backend(file: &str) -> bool {
    file.starts_with("llvm/lib/Target/")
}
