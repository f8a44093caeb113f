//! Paths on any worker, made relative to the repository.

use std::borrow::Cow;

use crate::llvm::layout::{CHECKOUTS, is_build_folder, without_nesting};
use crate::llvm::projects::{is_project, is_top_level};
use crate::text::regex;

/// What a project's own folder holds.
const PROJECT_FOLDERS: &[&str] = &[
    "benchmarks",
    "bindings",
    "clang-doc",
    "clang-tidy",
    "clangd",
    "cmake",
    "COFF",
    "Common",
    "config",
    "docs",
    "ELF",
    "examples",
    "hdr",
    "include",
    "lib",
    "libomptarget",
    "MachO",
    "MinGW",
    "modules",
    "packages",
    "plugins-nextgen",
    "python",
    "runtime",
    "runtimes",
    "source",
    "startup",
    "test",
    "tools",
    "unittest",
    "unittests",
    "utils",
    "wasm",
];

/// `None` for what is no file, such as `<stdin>`. A generated file is given relative to the build
/// folder, and any other file outside the repository stays as it is.
///
/// `relative_to` is the project that the tool prints relative paths from.
pub fn in_repository(path: &str, relative_to: Option<&str>) -> Option<String> {
    let path = path.trim().replace('\\', "/");
    if path.is_empty() || path.starts_with(['<', '{']) {
        return None;
    }
    let parts: Vec<&str> = resolve_dots(&path).into_iter().map(without_release).collect();
    let is_absolute = path.starts_with('/') || path.get(1..2) == Some(":");
    if let Some(project) = relative_to
        && !is_absolute
        && !path.starts_with("..")
        && !parts.first().is_some_and(|first| is_project(first))
        && !parts.iter().any(|part| CHECKOUTS.contains(part))
    {
        return Some(format!("{project}/{}", parts.join("/")));
    }
    Some(match source_start(&parts).or_else(|| generated_start(&parts)) {
        Some(start) => without_nesting(&parts[start..]).join("/"),
        None if path.starts_with('/') => format!("/{}", parts.join("/")),
        None => parts.join("/"),
    })
}

/// Makes every path in a message relative, where it can be.
pub fn shorten_all(message: &str) -> Cow<'_, str> {
    regex!(r#"(^|[\s'"`(=‘])((?:[A-Za-z]:|\.\.)?(?:[/\\][A-Za-z0-9_.~+-]+){3,})"#).replace_all(
        message,
        |found: &regex::Captures<'_>| {
            format!("{}{}", &found[1], in_repository(&found[2], None).unwrap_or_default())
        },
    )
}

pub fn resolve_dots(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts
}

/// A project's release unpacks to a folder such as `compiler-rt-18.1.8.src`.
fn without_release(folder: &str) -> &str {
    let version = regex!(r"-[0-9]+\.[0-9.]+(?:rc[0-9]+\.)?src$").find(folder);
    let name = version.map(|version| &folder[..version.start()]);
    name.filter(|name| is_project(name) || CHECKOUTS.contains(name)).unwrap_or(folder)
}

fn source_start(parts: &[&str]) -> Option<usize> {
    let at = |index: usize| parts.get(index).copied().unwrap_or_default();
    let in_named_checkout = (1..parts.len()).rev().find(|index| {
        CHECKOUTS.contains(&at(index - 1))
            && is_top_level(at(*index))
            && !is_build_folder(at(index + 1))
    });
    // Checkouts are also called `llvm` or `src`, and projects' names recur in `include/` and in
    // the build folder's `tools/`, so go by what follows the name.
    let could_be_project = |index: &usize| {
        let nested = *index > 0
            && ["cmake", "include", "tools", "projects", "runtimes-bins"].contains(&at(index - 1));
        let holds_checkout =
            is_project(at(index + 1)) || (at(index + 1) == "src" && is_project(at(index + 2)));
        is_project(at(*index)) && index + 1 < parts.len() && !nested && !holds_checkout
    };
    let is_project_folder = |index: &usize| {
        // Only the runtime libraries have a `src`. Any other is where a packager unpacked the checkout.
        let is_sources = at(index + 1) == "src" && at(*index).starts_with("lib");
        is_sources || PROJECT_FOLDERS.contains(&at(index + 1)) || index + 2 == parts.len()
    };
    in_named_checkout
        .or_else(|| (0..parts.len()).filter(could_be_project).find(is_project_folder))
        .or_else(|| {
            (0..parts.len())
                .rev()
                .filter(could_be_project)
                .find(|index| generated_start(&parts[*index..]).is_none())
        })
        .filter(|start| !is_system(&parts[..*start]))
}

fn generated_start(parts: &[&str]) -> Option<usize> {
    let folders = parts.split_last()?.1;
    folders.iter().rposition(|folder| is_build_folder(folder)).map(|index| index + 1)
}

/// An installed compiler's own headers lie under `lib/clang/<version>/`.
fn is_system(before: &[&str]) -> bool {
    before.last() == Some(&"lib")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_workers_layout_gives_the_same_path() {
        for root in [
            "/b/1/x/llvm-project/",
            "/b/1/x/llvm.src/",
            "../llvm/",
            "/home/llvm/worker/clang/llvm/",
            "/home/b/x/build/llvm-project/",
            "/b/1/docs/llvm/src/",
            "/w/x/stage1/../llvm/",
            "C:\\Users\\a b\\llvm-worker\\x\\llvm\\",
            "",
        ] {
            for file in [
                "llvm/include/llvm/ADT/X.h",
                "clang/tools/driver/x.cpp",
                "libc/src/stdio/x.cpp",
                "lldb/CMakeLists.txt",
                "llvm/utils/TableGen/X.cpp",
                "clang-tools-extra/pp-trace/X.cpp",
            ] {
                assert_eq!(
                    in_repository(&format!("{root}{file}"), None).as_deref(),
                    Some(file),
                    "{root}"
                );
            }
        }
    }

    #[test]
    fn other_files_are_not_passed_off_as_the_repositorys() {
        for (path, expected) in [
            ("/b/x/llvm/build/lib/Target/X86/X86Gen.inc", Some("lib/Target/X86/X86Gen.inc")),
            (
                "/b/x/stage1/tools/clang/include/clang/AST/A.inc",
                Some("tools/clang/include/clang/AST/A.inc"),
            ),
            ("/usr/bin/../lib/gcc/../../include/c++/12/vector", Some("/usr/include/c++/12/vector")),
            ("/usr/lib/clang/16/include/stddef.h", Some("/usr/lib/clang/16/include/stddef.h")),
            ("/tmp/x/compiler-rt-18.1.8.src/lib/xray/a.h", Some("compiler-rt/lib/xray/a.h")),
            ("/w/llvm/projects/compiler-rt/lib/a.cc", Some("compiler-rt/lib/a.cc")),
            ("/w/llvm/tools/lli/lli.cpp", Some("llvm/tools/lli/lli.cpp")),
            ("/tmp/x/lanes-1.2.src/a.h", Some("/tmp/x/lanes-1.2.src/a.h")),
            ("<stdin>", None),
        ] {
            assert_eq!(in_repository(path, None).as_deref(), expected);
        }
        assert_eq!(
            in_repository("cmake/modules/A.cmake", Some("llvm")).unwrap(),
            "llvm/cmake/modules/A.cmake"
        );
    }
}
