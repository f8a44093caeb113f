//! What buildsift knows about LLVM, one table a subject.

pub mod backends;
pub mod lists;
pub mod platforms;
pub mod projects;
pub mod reach;
pub mod suites;

pub use projects::REPOSITORY;

use crate::model::Time;
use crate::text::regex;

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

/// llvm-ci began to comment in mid-June 2024, so earlier merges could draw no report.
pub const BOT_BEGAN: Time = Time::from_timestamp(1_718_409_600, 0).expect("2024-06-15 is a date");

/// The start of a builder's name. Builders that share it have one owner, and often one image.
pub fn builder_family(builder: &str) -> &str {
    let name = builder.strip_prefix("llvm-").unwrap_or(builder);
    name.match_indices('-').nth(1).map_or(name, |(end, _)| &name[..end])
}

/// The site in a worker's name, for owners who run several similar workers.
pub fn site_of(worker: &str) -> &str {
    const SITES: &[&str] = &[
        "AMD",
        "as",
        "bolt",
        "doug",
        "hexagon",
        "libc",
        "linaro",
        "polly",
        "ppc64be",
        "ppc64le",
        "rocm",
        "sanitizer",
        "sie",
        "systemz",
    ];
    worker.split('-').next().filter(|word| SITES.contains(word)).unwrap_or(worker)
}

pub fn pull_request_url(pr: i64) -> String {
    format!("{REPOSITORY}/pull/{pr}")
}

/// The number in `123`, `#123` or a PR's URL.
pub fn pull_request_number(text: &str) -> Option<i64> {
    let number = regex!(
        r"(?i-u)^\(?(?:PR ?#?|(?:llvm/llvm-project)?#|[!-~]*llvm/llvm-project/pull/)?([0-9]+)(?:[/#?][!-~]*|\)?[.,]?)$"
    );
    let found = number.captures(text.trim())?;
    found[1].parse().ok()
}
