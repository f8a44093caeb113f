//! Whether a PR's files can affect a failure. In doubt they can, since a wrong "no" would excuse a
//! culprit.

use super::layout::is_of_other_build;
use super::projects::is_project;
use super::suites::{project_of_test, test_files};
use crate::model::{Cause, Kind};
use crate::text::regex;

/// What a runtime library is built and tested with.
const TOOLCHAIN: &[&str] =
    &["llvm", "clang", "lld", "compiler-rt", "libc", "libcxx", "libcxxabi", "libunwind"];

/// What each project needs to build and to pass its tests. One that is not here may need anything.
const NEEDS: &[(&str, &[&str])] = &[
    // Polly can be linked into opt and clang.
    ("llvm", &["polly"]),
    ("clang", &["llvm", "polly"]),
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
    ("openmp", &["llvm", "clang", "lld", "compiler-rt", "offload", "flang"]),
    ("offload", &["llvm", "clang", "lld", "compiler-rt", "openmp", "libc", "libcxx", "libcxxabi"]),
];

/// The parts of libc that LLVM itself includes. The last stands for a PR whose files are unknown.
const SHARED_LIBC: &str = r"^libc(?:/shared/|/src/__support/|/hdr/|/include/|$)";

/// What a failed build was doing.
#[derive(Default)]
pub struct Work<'a> {
    pub builder: &'a str,
    pub step: &'a str,
    pub substep: &'a str,
    /// The kind of its first cause.
    pub kind: Kind,
}

/// Whether none of the files can have led to the cause. `files` may be only top-level folders.
pub fn is_out_of_reach(work: &Work<'_>, cause: &Cause, files: &[String]) -> bool {
    let failing = failing_project(cause);
    let place = cause.test.as_deref().or(cause.file.as_deref()).unwrap_or_default();
    // Offloading is tested from Fortran too, and Clang's CIR is built on MLIR.
    let is_fortran = place.to_lowercase().ends_with(".f90");
    let is_cir = place.contains("CIR") || work.builder.contains("-cir");
    let names = [work.builder, work.step, work.substep];
    let stages =
        regex!(r"(?i-u)bootstrap|stage[ _-]?[2-4]|[2-4]-?stage|multistage|self-?host|check [2-4]");
    let is_bootstrap = names.into_iter().any(|name| stages.is_match(name));
    let is_unneeded = |file: &str| {
        let changed = file.split('/').next().unwrap_or_default();
        let needs = NEEDS.iter().find(|(project, _)| Some(*project) == failing);
        needs.is_some_and(|(project, needs)| {
            is_project(changed)
                && changed != *project
                && changed != "third-party"
                && !needs.contains(&changed)
                && !(is_bootstrap && TOOLCHAIN.contains(&changed))
                && !(is_fortran && ["flang", "flang-rt", "mlir"].contains(&changed))
                && !(is_cir && changed == "mlir")
                && !regex!(SHARED_LIBC).is_match(file)
        })
    };
    !files.is_empty()
        && files
            .iter()
            .all(|file| is_unneeded(file) || is_idle_text(file, work) || is_other_test(file, cause))
}

/// The project whose test or source failed. A header may belong to a project other than the one
/// being built.
pub fn failing_project(cause: &Cause) -> Option<&str> {
    if let Some(test) = &cause.test {
        return project_of_test(test);
    }
    let file = cause.file.as_deref().filter(|_| cause.kind == Kind::Compile)?;
    let is_source = regex!(r"\.(?:c|cc|cpp|m|mm|s|S|f90|F90)$").is_match(file);
    file.split('/').next().filter(|project| is_source && is_project(project))
}

/// Documentation, and the build files of GN and Bazel, which CMake's builders never read.
fn is_idle_text(file: &str, work: &Work<'_>) -> bool {
    let is_text = regex!(r"\.(?:rst|md|html|png|svg)$|/docs/.*\.txt$").is_match(file)
        && !file.ends_with("CMakeLists.txt")
        && !file.contains("/test/");
    let builds_docs =
        work.kind == Kind::Docs || regex!(r"docs|sphinx|doxygen").is_match(work.builder);
    (is_text && !builds_docs)
        || (is_of_other_build(file) && !regex!(r"bazel|\bgn\b").is_match(work.builder))
}

/// A lit test that is not the failing one, and that nothing else reads or compiles.
fn is_other_test(file: &str, cause: &Cause) -> bool {
    let is_shared = regex!(
        r"/Inputs/|/lit\.|CMakeLists|\.(?:h|hpp|inc|td|in|cmake)$|/test/(?:lib|CAPI|support|tools/[^/]*$)|^libc/|Makefile"
    );
    let Some((_, path)) = file.split_once("/test/").filter(|_| !is_shared.is_match(file)) else {
        return false;
    };
    match &cause.test {
        Some(test) => {
            // Tests of lldb's API keep their sources beside them, and Python tests import each other.
            let folder =
                path.rsplit_once('/').map_or("", |(folder, _)| folder.trim_start_matches("API/"));
            let is_beside =
                (test.ends_with(".py") || file.ends_with(".py")) && test.contains(folder);
            let may_be_it = match project_of_test(test) {
                Some(_) => test_files(test).iter().any(|own| own == file),
                None => test.rsplit_once(" :: ").is_some_and(|(_, name)| file.ends_with(name)),
            };
            test.contains(" :: ") && !is_beside && !may_be_it
        }
        None => {
            cause.file.as_ref().is_some_and(|failing| !failing.contains("/test/"))
                || (cause.kind == Kind::Link && !file.ends_with(".cpp"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_out(builder: &str, test: &str, file: &str) -> bool {
        let work = Work { builder, ..Work::default() };
        let cause = Cause { kind: Kind::Test, test: Some(test.into()), ..Cause::default() };
        is_out_of_reach(&work, &cause, &[file.into()])
    }

    #[test]
    fn docs_other_tests_and_unneeded_projects_are_out_of_reach() {
        for file in [
            "llvm/docs/A.rst",
            "llvm/test/CodeGen/b.ll",
            "clang/lib/A.cpp",
            "mlir",
            "libc/src/stdio/printf.cpp",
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
            ("b", "Unheard Of :: a.c", "other/test/more/a.c"),
            ("b", "Clang :: Sema/a.c", "libc/shared/math.h"),
        ] {
            assert!(!is_out(builder, test, file), "{file}");
        }
    }
}
