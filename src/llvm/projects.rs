//! The top-level directories of llvm-project, some of which the mailer puts before a subject as tags.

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

/// The mailers know only these directories. The PR mailer tags any other as `llvm`.
pub fn is_mailers_tag(name: &str) -> bool {
    const TAGS: &[&str] = &[
        "clang",
        "clang-tools-extra",
        "compiler-rt",
        "debuginfo-tests",
        "flang",
        "libc",
        "libclc",
        "libcxx",
        "libcxxabi",
        "libunwind",
        "lld",
        "lldb",
        "llvm",
        "mlir",
        "openmp",
        "parallel-libs",
        "polly",
        "pstl",
    ];
    TAGS.contains(&name)
}

/// The tag that the PR mailer gives a file.
pub fn mailers_tag(file: &str) -> &str {
    file.split('/').next().filter(|folder| is_mailers_tag(folder)).unwrap_or("llvm")
}

/// The top-level directories of the files, or else the mailer's tags. They are sorted.
pub fn of(files: &[String], tags: &[String]) -> Option<Vec<String>> {
    let mut projects: Vec<&str> =
        files.iter().filter_map(|file| Some(file.split_once('/')?.0)).collect();
    if projects.is_empty() {
        projects.extend(tags.iter().map(String::as_str));
    }
    projects.sort_unstable();
    projects.dedup();
    if projects.is_empty() { None } else { Some(projects.into_iter().map(str::to_owned).collect()) }
}
