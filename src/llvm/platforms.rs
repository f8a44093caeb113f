//! A builder's host platform, from the words of its name. Null beats a guess.

#[derive(Debug, PartialEq, Eq)]
pub struct Platform {
    pub arch: Option<&'static str>,
    pub os: Option<&'static str>,
}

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

/// Families of builders that run on Linux without saying so.
const LINUX_FAMILIES: &[&str] =
    &["clang-aarch64-", "clang-armv7-", "clang-armv8-", "flang-aarch64-", "ml-opt-", "ppc64le-"];

/// Builders whose name gives the target, with nothing to show that it does.
const CROSS_BUILDERS: &[&str] = &["polly-arm-linux"];

pub fn of(builder: &str, worker: Option<&str>) -> Platform {
    let name = builder.to_lowercase();
    let host = host_words(&name);
    let emulated = CROSS_BUILDERS.contains(&builder)
        || host.iter().any(|word| word == "cross" || word == "qemu");
    let arch = look_up(ARCHES, &host).filter(|arch| !emulated || *arch == "x86_64");
    let os = look_up(SYSTEMS, &host)
        .or_else(|| look_up(SYSTEMS, &host_words(&worker?.to_lowercase())))
        .or_else(|| {
            LINUX_FAMILIES.iter().any(|family| name.starts_with(family)).then_some("linux")
        });
    Platform { arch, os }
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
            ("llvm-clang-win-x-aarch64", "", "- windows"),
            ("llvm-clang-ubuntu-x-aarch64-pauth", "", "- linux"),
            ("lldb-remote-linux-win", "", "- windows"),
            ("llvm-nvptx64-nvidia-win", "", "- windows"),
            ("openmp-offload-amdgpu-runtime", "omp-vega20-0", "- -"),
            ("clang-m68k-linux-cross", "", "- linux"),
            ("libc-riscv32-qemu-debian-dbg", "", "- linux"),
            ("polly-arm-linux", "hexagon-build-02", "- linux"),
            ("flang-riscv64-freebsd14", "", "riscv64 freebsd"),
            ("x86_64-to-aarch64-tools", "", "- -"),
        ] {
            let Platform { arch, os } = of(builder, Some(worker));
            assert_eq!(
                format!("{} {}", arch.unwrap_or("-"), os.unwrap_or("-")),
                expected,
                "{builder}"
            );
        }
    }
}
