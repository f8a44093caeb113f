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
