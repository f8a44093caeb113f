//! What buildsift knows about LLVM, one table a subject.

pub mod backends;
pub mod layout;
pub mod lists;
pub mod platforms;
pub mod projects;
pub mod reach;
mod site;
pub mod suites;

pub use site::*;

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
