//! Finds a builder's host platform from tables of known builders, and from the words in names.
//! Where those don't show it, it is null.

use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Debug, PartialEq, Eq)]
pub struct Platform {
    pub arch: Option<String>,
    pub os: Option<String>,
}

/// An entry of `builders.toml`, which describes the form.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownBuilder {
    #[serde(default)]
    builders: Vec<String>,
    #[serde(default)]
    workers: Vec<String>,
    arch: Option<String>,
    os: Option<String>,
}

static BUILT_IN: LazyLock<Vec<KnownBuilder>> = LazyLock::new(|| {
    let tables =
        toml::from_str::<std::collections::BTreeMap<String, _>>(include_str!("builders.toml"));
    tables.expect("a test reads this constant").remove("builder").unwrap_or_default()
});

type Table = &'static [(&'static str, &'static [&'static str])];

/// Architectures that builders run on. GPUs and embedded targets are absent on purpose, and so is
/// a bare `riscv`, whose builders cross-compile.
const ARCHES: Table = &[
    ("x86_64", &["x86_64", "x64", "amd64", "intel64"]),
    ("x86", &["i386", "i686"]),
    ("aarch64", &["aarch64", "arm64"]),
    // Linaro's `armv8` builders run in 32-bit mode.
    ("arm", &["arm", "arm32", "armhf", "armv7", "armv7l", "armv8"]),
    ("ppc64le", &["ppc64le", "powerpc64le"]),
    ("ppc64", &["ppc64", "ppc64be", "powerpc64"]),
    ("s390x", &["s390x", "systemz"]),
    ("riscv64", &["riscv64", "rv64gc"]),
    ("riscv32", &["riscv32", "rv32gc"]),
    ("loongarch64", &["loongarch64"]),
    ("mips64el", &["mips64el"]),
    ("sparc64", &["sparc64", "sparcv9"]),
    ("m68k", &["m68k"]),
];

const SYSTEMS: Table = &[
    ("windows", &["windows", "win", "msvc", "mingw"]),
    ("macos", &["macos", "darwin", "mac", "osx"]),
    (
        "linux",
        &[
            "linux", "ubuntu", "ubu", "debian", "rhel", "sles", "suse", "fedora", "centos",
            "alpine", "gentoo",
        ],
    ),
    ("aix", &["aix"]),
    ("solaris", &["solaris"]),
    ("zos", &["zos"]),
    ("freebsd", &["freebsd"]),
    ("netbsd", &["netbsd"]),
    ("openbsd", &["openbsd"]),
];

/// The tables come first, the user's before the built-in one. Then come the builder's name and the
/// worker's. `targets` are what the build is known to be for, and so say nothing of its host.
pub fn of(
    builder: &str,
    worker: Option<&str>,
    targets: &[String],
    users: &[KnownBuilder],
) -> Platform {
    let lists = |names: &[String], name: &str| {
        names.iter().any(|listed| {
            listed.strip_suffix('*').map_or(listed == name, |start| name.starts_with(start))
        })
    };
    let is_known = |entry: &&KnownBuilder| {
        lists(&entry.builders, builder)
            || worker.is_some_and(|worker| lists(&entry.workers, worker))
    };
    let known: Vec<&KnownBuilder> = users.iter().chain(BUILT_IN.iter()).filter(is_known).collect();
    let mut names =
        [builder, worker.unwrap_or_default()].map(|name| host_words(&name.to_lowercase()));
    names[0].retain(|word| !targets.iter().any(|target| target.eq_ignore_ascii_case(word)));
    // A cross or emulated builder is named after its target. Only x86_64 can be trusted to be its
    // host.
    let is_emulated = names.iter().flatten().any(|word| word == "cross" || word == "qemu");
    let named_arch = look_up(ARCHES, &names[0]).or_else(|| look_up(ARCHES, &names[1]));
    let named_arch = named_arch.filter(|arch| !is_emulated || *arch == "x86_64");
    let named_os = look_up(SYSTEMS, &names[0]).or_else(|| look_up(SYSTEMS, &names[1]));
    Platform {
        arch: known.iter().find_map(|entry| entry.arch.clone()).or(named_arch.map(str::to_owned)),
        os: known.iter().find_map(|entry| entry.os.clone()).or(named_os.map(str::to_owned)),
    }
}

/// The words that speak of the host: `-x-` and `remote-` introduce a target.
fn host_words(name: &str) -> Vec<String> {
    let name = name.replace("x86-64", "x86_64").replace("remote-linux", "remote");
    let host = name.split("-x-").next().unwrap_or_default();
    host.split(['-', ' ', '.']).map(str::to_owned).collect()
}

/// The one entry that the words name; a version may follow, as in `solaris11`.
fn look_up(table: Table, words: &[String]) -> Option<&'static str> {
    let names = |spelling: &str, word: &str| {
        word == spelling
            || (spelling != "arm"
                && word.trim_end_matches(|c: char| c.is_ascii_digit()) == spelling)
    };
    let mut found = table.iter().filter(|(_, spellings)| {
        spellings.iter().any(|spelling| words.iter().any(|word| names(spelling, word)))
    });
    let first = found.next()?;
    found.next().is_none().then_some(first.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_the_host_and_never_the_target() {
        for (builder, worker, expected) in [
            ("llvm-clang-x86_64-expensive-checks-debian", "", "x86_64 linux"),
            ("ml-opt-rel-x86-64", "", "x86_64 linux"),
            ("clang-aarch64-quick", "", "aarch64 linux"),
            ("clang-arm64-windows-msvc", "linaro-armv8-windows-msvc-04", "aarch64 windows"),
            ("clang-armv8-quick", "", "arm linux"),
            ("llvm-clang-aarch64-darwin", "", "aarch64 macos"),
            ("clang-ppc64be-linux-multistage", "", "ppc64 linux"),
            ("clang-ppc64-aix", "", "ppc64 aix"),
            ("clang-solaris11-sparcv9", "", "sparc64 solaris"),
            ("llvm-clang-x86_64-sie-ps5-fast", "sie-linux-worker4", "x86_64 linux"),
            ("sanitizer-x86_64-linux-qemu", "", "x86_64 linux"),
            ("llvm-clang-win-x-aarch64", "", "x86_64 windows"),
            ("new-ubuntu-x-aarch64", "", "- linux"),
            ("new-remote-linux-win", "", "- windows"),
            ("new-amdgpu-runtime", "", "- -"),
            ("new-amdgpu-runtime", "omp-vega20-0", "x86_64 linux"),
            ("new-builder", "box-aarch64-debian", "aarch64 linux"),
            ("new-linux-cross", "box-m68k", "- linux"),
            ("libc-riscv32-qemu-debian-dbg", "", "- linux"),
            ("polly-arm-linux", "hexagon-build-02", "x86_64 linux"),
            ("flang-riscv64-freebsd14", "", "riscv64 freebsd"),
            ("x86_64-to-aarch64-tools", "", "- -"),
        ] {
            let Platform { arch, os } = of(builder, Some(worker), &[], &[]);
            assert_eq!(
                format!("{} {}", arch.as_deref().unwrap_or("-"), os.as_deref().unwrap_or("-")),
                expected,
                "{builder}"
            );
        }
    }
}
