//! Which of a PR's files can reach a failure. In doubt a file can, since a wrong "no" excuses a culprit.

use super::projects::is_project;
use crate::model::{Failure, Kind};
use crate::text::regex;

/// What a runtime library is built and tested with.
const TOOLCHAIN: &[&str] =
    &["llvm", "clang", "lld", "compiler-rt", "libc", "libcxx", "libcxxabi", "libunwind"];

/// What each project needs to build and to pass its tests. One that is not here may need anything.
const NEEDS: &[(&str, &[&str])] = &[
    ("llvm", &[]),
    ("clang", &["llvm"]),
    ("lld", &["llvm"]),
    ("mlir", &["llvm"]),
    ("polly", &["llvm"]),
    ("clang-tools-extra", &["llvm", "clang"]),
    ("libclc", &["llvm", "clang"]),
    ("bolt", &["llvm", "clang", "lld"]),
    ("flang", &["llvm", "clang", "mlir", "flang-rt", "openmp"]),
    ("flang-rt", &["llvm", "clang", "mlir", "flang", "libc"]),
    ("lldb", &["llvm", "clang", "lld", "compiler-rt", "libcxx", "libcxxabi", "libunwind"]),
    ("compiler-rt", TOOLCHAIN),
    ("libc", TOOLCHAIN),
    ("libcxx", TOOLCHAIN),
    ("libcxxabi", TOOLCHAIN),
    ("libunwind", TOOLCHAIN),
    ("openmp", &["llvm", "clang", "lld", "compiler-rt", "offload"]),
    ("offload", &["llvm", "clang", "lld", "compiler-rt", "openmp", "libc"]),
];

/// How the names of each project's suites start, in lower case. The first match wins.
const SUITES: &[(&str, &[&str])] = &[
    ("libcxxabi", &["llvm-libc++abi"]),
    ("libcxx", &["llvm-libc++", "libc++"]),
    ("libunwind", &["llvm-libunwind"]),
    ("libc", &["llvmlibc", "libc"]),
    ("llvm", &["llvm", "lit"]),
    ("clang-tools-extra", &["clang tools", "clangd", "extra tools", "clangincludecleaner"]),
    ("clang", &["clang"]),
    ("lldb", &["lldb"]),
    ("lld", &["lld"]),
    ("mlir", &["mlir"]),
    ("flang-rt", &["flang-rt"]),
    ("flang", &["flang"]),
    ("bolt", &["bolt"]),
    ("polly", &["polly"]),
    ("offload", &["libomptarget", "offload"]),
    ("openmp", &["libomp", "libarcher", "ompt"]),
    (
        "compiler-rt",
        &[
            "ubsan",
            "libfuzzer",
            "profile",
            "builtins",
            "cfi",
            "scudo",
            "xray",
            "memprof",
            "orc-",
            "gwp",
        ],
    ),
];

/// lit's suite, or gtest's outside lit.
pub fn suite_of(test: &str) -> Option<&str> {
    test.split_once(" :: ").or_else(|| test.split_once('.')).map(|(suite, _)| suite)
}

/// Whether a builder is one of LLVM's that build only the projects that a change touches.
pub fn is_selective(builder: &str) -> bool {
    builder.starts_with("premerge-monolithic")
}

pub fn project_of_test(test: &str) -> Option<&'static str> {
    let suite = suite_of(test)?.to_lowercase();
    let named =
        SUITES.iter().find(|(_, starts)| starts.iter().any(|start| suite.starts_with(start)));
    named.map(|(project, _)| *project).or(suite.contains("sanitizer").then_some("compiler-rt"))
}

/// Whether a file is the lit test. lit names a test by its path within the suite.
pub fn is_test_file(file: &str, test: &str) -> bool {
    let Some((_, path)) = test.rsplit_once(" :: ") else { return false };
    let suite =
        file.strip_suffix(path).filter(|suite| suite.ends_with('/') && suite.contains("/test"));
    suite.is_some_and(|suite| {
        project_of_test(test)
            .is_none_or(|project| suite.starts_with(project) || suite.starts_with("openmp/"))
    })
}

/// Whether none of the files can have caused the failure. `files` may be only top-level folders.
pub fn is_out_of_reach(failure: &Failure, files: &[String]) -> bool {
    let failing = failing_project(failure);
    let names = [Some(&failure.builder), failure.step.as_ref(), failure.substep.as_ref()];
    let stages =
        regex!(r"(?i-u)bootstrap|stage[ _-]?[2-4]|[2-4]-?stage|multistage|self-?host|check [2-4]");
    let is_bootstrap = names.into_iter().flatten().any(|name| stages.is_match(name));
    let is_unneeded = |file: &str| {
        let changed = file.split('/').next().unwrap_or_default();
        let needs = NEEDS.iter().find(|(project, _)| Some(*project) == failing);
        // Offloading is tested from Fortran too.
        let is_fortran =
            failure.test.as_ref().is_some_and(|test| test.to_lowercase().ends_with(".f90"));
        needs.is_some_and(|(project, needs)| {
            is_project(changed)
                && changed != *project
                && changed != "third-party"
                && !needs.contains(&changed)
                && !(is_bootstrap && TOOLCHAIN.contains(&changed))
                && !(is_fortran && ["flang", "flang-rt", "mlir"].contains(&changed))
        })
    };
    !files.is_empty()
        && files.iter().all(|file| {
            is_unneeded(file) || is_idle_text(file, failure) || is_other_test(file, failure)
        })
}

/// The project whose test or source failed. A header's may not be the one that was being built.
pub fn failing_project(failure: &Failure) -> Option<&str> {
    if let Some(test) = &failure.test {
        return project_of_test(test);
    }
    let file = failure.file.as_deref().filter(|_| failure.kind == Kind::Compile)?;
    let is_source = regex!(r"\.(?:c|cc|cpp|m|mm|s|S|f90|F90)$").is_match(file);
    file.split('/').next().filter(|project| is_source && is_project(project))
}

/// Documentation, and the build files of GN and Bazel, which CMake's builders never read.
fn is_idle_text(file: &str, failure: &Failure) -> bool {
    let is_text = regex!(r"\.(?:rst|md|html|png|svg)$|/docs/.*\.txt$").is_match(file)
        && !file.ends_with("CMakeLists.txt")
        && !file.contains("/test/");
    let builds_docs =
        failure.kind == Kind::Docs || regex!(r"docs|sphinx|doxygen").is_match(&failure.builder);
    let is_other_build = file.starts_with("llvm/utils/gn/") || file.starts_with("utils/bazel/");
    (is_text && !builds_docs)
        || (is_other_build && !regex!(r"bazel|\bgn\b").is_match(&failure.builder))
}

/// A lit test that is not the failing one, and that nothing else reads or compiles.
fn is_other_test(file: &str, failure: &Failure) -> bool {
    let is_shared = regex!(
        r"/Inputs/|/lit\.|CMakeLists|\.(?:h|hpp|inc|td|in|cmake)$|/test/(?:lib|CAPI|support|tools/[^/]*$)|^libc/|Makefile"
    );
    let Some((_, path)) = file.split_once("/test/").filter(|_| !is_shared.is_match(file)) else {
        return false;
    };
    match &failure.test {
        Some(test) => {
            // Tests of lldb's API keep their sources beside them, and Python tests import each other.
            let folder =
                path.rsplit_once('/').map_or("", |(folder, _)| folder.trim_start_matches("API/"));
            let is_beside =
                (test.ends_with(".py") || file.ends_with(".py")) && test.contains(folder);
            test.contains(" :: ") && !is_beside && !is_test_file(file, test)
        }
        None => {
            failure.file.as_ref().is_some_and(|failing| !failing.contains("/test/"))
                || (failure.kind == Kind::Link && !file.ends_with(".cpp"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_out(builder: &str, test: &str, file: &str) -> bool {
        let failure = Failure {
            builder: builder.into(),
            kind: Kind::Test,
            test: Some(test.into()),
            ..Failure::default()
        };
        is_out_of_reach(&failure, &[file.into()])
    }

    #[test]
    fn docs_other_tests_and_unneeded_projects_are_out_of_reach() {
        for file in [
            "llvm/docs/A.rst",
            "llvm/test/CodeGen/b.ll",
            "clang/lib/A.cpp",
            "mlir",
            "utils/bazel/BUILD",
        ] {
            assert!(is_out("b", "LLVM :: CodeGen/a.ll", file), "{file}");
        }
    }

    #[test]
    fn whatever_could_matter_is_within_reach() {
        for (builder, test, file) in [
            ("b", "LLVM :: CodeGen/a.ll", "llvm/test/CodeGen/a.ll"),
            ("b", "LLVM :: CodeGen/a.ll", "llvm/test/CodeGen/lit.local.cfg"),
            ("b", "LLVM :: CodeGen/a.ll", "llvm/test/CodeGen/Inputs/b.ll"),
            ("b", "LLVM :: CodeGen/a.ll", "cmake/Modules/A.cmake"),
            ("clang-2stage", "LLVM :: CodeGen/a.ll", "clang/lib/A.cpp"),
            ("b", "lldb-api :: lang/c/TestA.py", "lldb/test/API/lang/c/main.c"),
            ("b", "lldb-api :: lang/c/TestA.py", "clang/lib/A.cpp"),
            ("b", "libomptarget :: x :: a.f90", "mlir/lib/A.cpp"),
            ("b", "Unheard Of :: a.c", "mlir/lib/A.cpp"),
        ] {
            assert!(!is_out(builder, test, file), "{file}");
        }
    }
}
