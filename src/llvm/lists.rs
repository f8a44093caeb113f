//! LLVM's commit lists.

/// Together these carry every change to main. A stacked PR opens on [`BRANCHES`], and so that list
/// alone names its author.
pub const COVERING_MAIN: &[&str] = &[
    "cfe-commits",
    "flang-commits",
    "libc-commits",
    "libcxx-commits",
    "lldb-commits",
    BRANCHES,
    "llvm-commits",
    "mlir-commits",
    "openmp-commits",
];

/// Carries whatever is not against main. Its backports repeat the `(#N)` of the original.
pub const BRANCHES: &str = "llvm-branch-commits";

/// The main project that each commit list carries.
pub const PROJECTS_OF_LISTS: &[(&str, &str)] = &[
    ("llvm-commits", "LLVM"),
    ("cfe-commits", "Clang"),
    ("flang-commits", "Flang"),
    ("libc-commits", "libc"),
    ("libcxx-commits", "libc++"),
    ("lldb-commits", "LLDB"),
    ("mlir-commits", "MLIR"),
    ("openmp-commits", "OpenMP"),
];

/// The list that `fetch` gets unless it is told otherwise.
pub const USUAL: &str = "llvm-commits";
