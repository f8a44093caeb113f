//! Causes, and the log excerpt that one leaves on a builder.

use fastrand::Rng;

use crate::fleet::Builder;

#[derive(Debug, Clone)]
pub enum Cause {
    Compile {
        file: String,
        symbol: String,
    },
    MissingHeader {
        file: String,
        header: String,
    },
    Link {
        symbol: String,
    },
    Test {
        test: String,
        reason: String,
    },
    /// Two failed tests in one excerpt.
    Tests(Box<[Cause; 2]>),
    /// The window shows only the compiler's closing line about a failed link.
    BareLink,
    /// A file whose name the builder's file system refuses.
    InvalidPath {
        file: String,
    },
    CompilerCrash {
        file: String,
    },
    Download {
        package: String,
    },
    DiskFull,
    Killed,
    Checkout,
    /// The repository's host is down.
    Unreachable,
    Timeout,
    /// The window shows only passing tests.
    Hidden,
}

impl Cause {
    pub fn kind(&self) -> &'static str {
        match self {
            Cause::Compile { .. } | Cause::MissingHeader { .. } | Cause::CompilerCrash { .. } => {
                "compile"
            }
            Cause::Download { .. } | Cause::Unreachable => "infrastructure",
            Cause::Link { .. } | Cause::BareLink => "link",
            Cause::Test { .. } | Cause::Tests(_) => "test",
            Cause::DiskFull | Cause::Killed | Cause::Checkout | Cause::InvalidPath { .. } => {
                "infrastructure"
            }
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
                // Each compiler has its own words, and so one breakage has several signatures.
                let words = if builder.name.contains("clang") {
                    format!("use of undeclared identifier '{symbol}'")
                } else {
                    format!("‘{symbol}’ was not declared in this scope")
                };
                let error = format!("{root}{file}:{line}:9: error: {words}");
                failed(
                    &format!("{file}.o"),
                    format!(
                        "{root}{file}:7:1: warning: error: old\n{error}\n  {line} | {symbol}();\n      | ^~~~"
                    ),
                )
            }
            Cause::MissingHeader { file, header } => failed(
                &format!("{file}.o"),
                format!("{root}{file}:20:10: fatal error: '{header}' file not found"),
            ),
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
            Cause::Tests(both) => both.iter().map(|cause| cause.window(builder, rng)).collect(),
            Cause::BareLink => failed(
                "bin/opt",
                "clang++: error: linker command failed with exit code 1 (use -v to see invocation)"
                    .into(),
            ),
            Cause::InvalidPath { file } => format!(
                "...\nerror: invalid path '{file}'\nfatal: Could not reset index file to revision 'HEAD'."
            ),
            Cause::CompilerCrash { file } => failed(
                &format!("{file}.o"),
                format!("{root}{file}:{}:1: internal compiler error: Segmentation fault", rng.u16(1..900)),
            ),
            Cause::Download { package } => failed(
                &format!("downloads/{package}.tar"),
                "curl: (6) Could not resolve host: packages.example".into(),
            ),
            Cause::Unreachable => "...\nfatal: unable to access 'https://git.example/llvm-project/': The requested URL returned error: 503".into(),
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

pub fn progress(lines: usize, rng: &mut Rng) -> String {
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
