//! Builders, causes, and the log excerpt that a cause leaves on a builder.

use fastrand::Rng;

pub struct Builder {
    pub name: &'static str,
    checkout: &'static str,
    pub minutes_a_build: i64,
}

const fn builder(name: &'static str, checkout: &'static str, minutes_a_build: i64) -> Builder {
    Builder { name, checkout, minutes_a_build }
}

pub const BUILDERS: &[Builder] = &[
    builder("sim-clang-x86_64-debian-fast", "/b/1/fast/llvm.src/", 11),
    builder("sim-clang-aarch64-linux-quick", "../llvm/", 14),
    builder("sim-sanitizer-x86_64-linux", "/home/b/asan/build/llvm-project/", 45),
    builder("sim-offload-amdgpu-runtime", "/home/bot/offload/llvm.src/", 12),
    builder("sim-lldb-aarch64-ubuntu", "/home/bot/lldb/llvm-project/", 25),
    builder("sim-clang-x86_64-win-fast", "C:/buildbot/win/llvm-project/", 20),
    builder("sim-clang-ppc64le-rhel", "/home/bot/ppc/llvm-project/", 35),
    builder("sim-sanitizer-aarch64-linux", "/home/b/hwasan/build/llvm-project/", 60),
    builder("sim-llvm-x86_64-gcc-ubuntu", "/home/bot/gcc/llvm-project/", 18),
    builder("sim-llvm-aarch64-darwin", "/Users/bot/darwin/llvm-project/", 30),
    builder("sim-clang-s390x-linux", "/home/bot/s390x/llvm/", 40),
    builder("sim-lld-x86_64-ubuntu-fast", "/b/2/lld/llvm-project/", 13),
];

/// Each flaky test with the builder that it flakes on, the most troublesome first.
pub const FLAKY_TESTS: &[(&str, usize)] = &[
    ("libomptarget :: amdgcn-amd-amdhsa :: offloading/sim_race.c", 3),
    ("lldb-api :: functionalities/thread/TestSimAttach.py", 4),
    ("ThreadSanitizer-x86_64 :: sim_signal.cpp", 2),
    ("libomptarget :: amdgcn-amd-amdhsa :: mapping/sim_reuse.c", 3),
    ("Clangd :: sim-index-restart.test", 1),
    ("lit :: sim-timeout.py", 9),
    ("LLVM :: ExecutionEngine/sim-lazy.ll", 5),
    ("HWAddressSanitizer-aarch64 :: TestCases/sim-tag.c", 7),
];

#[derive(Debug, Clone)]
pub enum Cause {
    Compile {
        file: String,
        symbol: String,
    },
    Link {
        symbol: String,
    },
    Test {
        test: String,
        reason: String,
    },
    DiskFull,
    Killed,
    Checkout,
    Timeout,
    /// The window shows only passing tests.
    Hidden,
}

impl Cause {
    pub fn kind(&self) -> &'static str {
        match self {
            Cause::Compile { .. } => "compile",
            Cause::Link { .. } => "link",
            Cause::Test { .. } => "test",
            Cause::DiskFull | Cause::Killed | Cause::Checkout => "infrastructure",
            Cause::Timeout => "timeout",
            Cause::Hidden => "unknown",
        }
    }

    /// The step blocks, as the reporter cuts them.
    pub fn log(&self, builder: &Builder, rng: &mut Rng) -> String {
        let window = self.window(builder, rng);
        let block = format!("Step 6 (build (stage 1)) failure: build (failure)\n{window}");
        if builder.name.contains("sanitizer") {
            format!("Step 2 (annotate) failure: 'python select.py' (failure)\n{window}\n{block}")
        } else {
            block
        }
    }

    pub fn window(&self, builder: &Builder, rng: &mut Rng) -> String {
        let root = builder.checkout;
        let (before, after) = (progress(10, rng), progress(25, rng));
        let failed = |output: &str, text: String| {
            let flags: String =
                (0..24).map(|n| format!(" -I{root}llvm/include/{n} -Werror=date-time")).collect();
            format!(
                "...\n{before}FAILED: {output} \n/usr/bin/c++ -DFOO=10{flags} -o {output}\n{text}\n{after}ninja: build stopped: subcommand failed."
            )
        };
        match self {
            Cause::Compile { file, symbol } => {
                let line = rng.u32(100..110);
                let error = format!(
                    "{root}{file}:{line}:9: error: ‘{symbol}’ was not declared in this scope"
                );
                failed(
                    &format!("{file}.o"),
                    format!(
                        "{root}{file}:7:1: warning: error: old\n{error}\n  {line} | {symbol}();\n      | ^~~~"
                    ),
                )
            }
            Cause::Link { symbol } => failed(
                "bin/opt",
                format!(
                    "opt.cpp:(.text+0x5): undefined reference to `{symbol}@SIM_1'\ncollect2: error: ld returned 1 exit status"
                ),
            ),
            Cause::Test { test, reason } => {
                let stars = "*".repeat(20);
                format!(
                    "...\n{}FAIL: {test} (9 of 99)\n{stars} TEST '{test}' FAILED {stars}\n{}\n{stars}\n{}",
                    passes(10, rng),
                    test_output(root, reason, rng),
                    passes(20, rng)
                )
            }
            Cause::DiskFull => failed(
                "lib/A.cpp.o",
                format!(
                    "{root}llvm/lib/A.cpp:9:1: fatal error: error closing A.s: No space left on device"
                ),
            ),
            Cause::Killed => failed(
                "lib/B.cpp.o",
                "g++: fatal error: Killed signal terminated program cc1plus".into(),
            ),
            Cause::Checkout => format!(
                "...\nFrom https://git.example/llvm-project\nfatal: Unable to create '{root}.git/index.lock': File exists."
            ),
            Cause::Timeout => format!(
                "...\n{}command timed out: 1200 seconds without output running [b'ninja', b'check-all'], attempting to kill",
                passes(10, rng)
            ),
            Cause::Hidden => format!("...\n{}", passes(50, rng).trim_end()),
        }
    }
}

pub fn test_output(root: &str, reason: &str, rng: &mut Rng) -> String {
    format!(
        "Exit Code: 2\n\n# RUN: at line 1\n{root}../build/bin/tool | FileCheck\n# executed command: {root}../build/bin/tool\n\
         # | tool: {root}llvm/lib/Support/Sim.cpp:{}: void f(): Assertion `{reason}' failed.\n# | Stack dump:\n\
         # | #0 0x{:016x} main\n# error: command failed with exit status: -6\n# | FileCheck error: '<stdin>' is empty.\n```",
        rng.u32(50..60),
        rng.u64(..)
    )
}

fn progress(lines: usize, rng: &mut Rng) -> String {
    let line = |_| {
        format!(
            "{}.{} [{}/8/900] Building CXX object lib/Target/X86/CMakeFiles/LLVMX86CodeGen.dir/Sim{}.cpp.o\n",
            rng.u8(..),
            rng.u8(..),
            rng.u16(..900),
            rng.u16(..)
        )
    };
    (0..lines).map(line).collect()
}

fn passes(lines: usize, rng: &mut Rng) -> String {
    (0..lines)
        .map(|_| {
            format!(
                "PASS: LLVM :: CodeGen/AArch64/sim-error-{}.ll ({} of 60000)\n",
                rng.u16(..),
                rng.u16(..60000)
            )
        })
        .collect()
}
