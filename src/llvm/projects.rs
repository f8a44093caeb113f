//! The top-level directories of llvm-project, which the mailer puts before a subject as tags.

const PROJECTS: &[&str] = &[
    "bolt",
    "clang",
    "clang-tools-extra",
    "compiler-rt",
    "cross-project-tests",
    "flang",
    "flang-rt",
    "libc",
    "libclc",
    "libcxx",
    "libcxxabi",
    "libsycl",
    "libunwind",
    "lld",
    "lldb",
    "llvm",
    "llvm-libgcc",
    "mlir",
    "offload",
    "openmp",
    "orc-rt",
    "polly",
    "pstl",
    "third-party",
];

/// Top-level directories whose names recur inside the projects.
const SHARED: &[&str] = &[".ci", ".github", "cmake", "runtimes", "utils"];

pub fn is_project(name: &str) -> bool {
    PROJECTS.contains(&name)
}

pub fn is_top_level(name: &str) -> bool {
    is_project(name) || SHARED.contains(&name)
}
