//! Where the tests of each of LLVM's suites lie.

use crate::text::regex;

/// The first words of a suite's name, in lower case, with its folder. The first match wins.
const SUITES: &[(&str, &str)] = &[
    ("addresssanitizer", "compiler-rt/test/asan"),
    ("bolt", "bolt/test"),
    ("builtins", "compiler-rt/test/builtins/Unit"),
    ("cfi", "compiler-rt/test/cfi"),
    ("clang tools", "clang-tools-extra/test"),
    ("clang", "clang/test"),
    ("clangd", "clang-tools-extra/clangd/test"),
    ("clangincludecleaner", "clang-tools-extra/include-cleaner/test"),
    ("cross-project-tests", "cross-project-tests"),
    ("dataflowsanitizer", "compiler-rt/test/dfsan"),
    ("extra tools", "clang-tools-extra/test"),
    ("flang-rt", "flang-rt/test"),
    ("flang", "flang/test"),
    ("gwp", "compiler-rt/test/gwp_asan"),
    ("hwaddresssanitizer", "compiler-rt/test/hwasan"),
    ("leaksanitizer", "compiler-rt/test/lsan"),
    ("libarcher", "openmp/tools/archer/tests"),
    ("libc++abi", "libcxxabi/test"),
    ("libc++", "libcxx/test"),
    ("libc", "libc/test"),
    ("libclc", "libclc/test"),
    ("libfuzzer", "compiler-rt/test/fuzzer"),
    ("libomp", "openmp/runtime/test"),
    ("libomptarget", "offload/test"),
    ("lit", "llvm/utils/lit/tests"),
    ("lld", "lld/test"),
    ("lldb-api", "lldb/test/API"),
    ("lldb-shell", "lldb/test/Shell"),
    ("lldb", "lldb/test"),
    ("llvm-libc++abi", "libcxxabi/test"),
    ("llvm-libc++", "libcxx/test"),
    ("llvm-libunwind", "libunwind/test"),
    ("llvm", "llvm/test"),
    ("memorysanitizer", "compiler-rt/test/msan"),
    ("memprofiler", "compiler-rt/test/memprof"),
    ("mlir", "mlir/test"),
    ("numericalstabilitysanitizer", "compiler-rt/test/nsan"),
    ("offload", "offload/test"),
    ("ompt", "openmp/tools/multiplex/tests"),
    ("orc-rt", "orc-rt/test/regression"),
    ("orc", "compiler-rt/test/orc"),
    ("polly", "polly/test"),
    ("profile", "compiler-rt/test/profile"),
    ("realtimesanitizer", "compiler-rt/test/rtsan"),
    ("sanitizercommon", "compiler-rt/test/sanitizer_common"),
    ("scudostandalone", "compiler-rt/test/scudo/standalone"),
    ("threadsanitizer", "compiler-rt/test/tsan"),
    ("typesanitizer", "compiler-rt/test/tysan"),
    ("ubsan-minimal", "compiler-rt/test/ubsan_minimal"),
    ("ubsan", "compiler-rt/test/ubsan"),
    ("xray", "compiler-rt/test/xray"),
];

/// lit's suite, or gtest's outside lit.
pub fn suite_of(test: &str) -> Option<&str> {
    test.split_once(" :: ").or_else(|| test.split_once('.')).map(|(suite, _)| suite)
}

/// A test's name without the platform in the suite's name, as in `AddressSanitizer-aarch64-android`.
pub fn without_platform(test: &str) -> String {
    let test = test.replace('\\', "/").replace(".exe/", "/");
    let platform = regex!(
        r"^([^:]*?)-(?:x86_64|i[36]86|aarch64|arm|powerpc|ppc|riscv|s390x|sparc|loongarch|mips)[^:]* :: "
    );
    platform.replace(&test, "$1 :: ").into_owned()
}

fn folder_of(test: &str) -> Option<&'static str> {
    let suite = suite_of(test)?.to_lowercase();
    // Each of libc's tests has a gtest suite of its own.
    let suite = if suite.starts_with("llvmlibc") { "libc" } else { &suite };
    let starts_with_words = |words: &str| {
        suite.strip_prefix(words).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    };
    SUITES.iter().find(|(words, _)| starts_with_words(words)).map(|(_, folder)| *folder)
}

pub fn project_of_test(test: &str) -> Option<&'static str> {
    folder_of(test)?.split('/').next()
}

/// The files that a lit test's name can stand for. lit names a test by its path within the suite,
/// and a suite that is not listed is taken to be named after its project.
pub fn test_files(test: &str) -> Vec<String> {
    let (Some((_, path)), Some(suite)) = (test.rsplit_once(" :: "), suite_of(test)) else {
        return Vec::new();
    };
    let project = project_of_test(test).map_or_else(|| suite.to_lowercase(), str::to_owned);
    let mut files = vec![format!("{project}/test/{path}")];
    files.extend(folder_of(test).map(|folder| format!("{folder}/{path}")));
    files.dedup();
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_only_the_file_in_its_own_suite() {
        for (test, own, namesake) in [
            ("Clang :: CodeGen/a.c", "clang/test/CodeGen/a.c", "clang/test/CIR/CodeGen/a.c"),
            (
                "AddressSanitizer-x86_64-linux :: TestCases/a.c",
                "compiler-rt/test/asan/TestCases/a.c",
                "compiler-rt/test/hwasan/TestCases/a.c",
            ),
            (
                "libomptarget :: amdgcn :: api/a.c",
                "offload/test/api/a.c",
                "openmp/runtime/test/api/a.c",
            ),
            ("libclc :: math/a.cl", "libclc/test/math/a.cl", "libc/test/math/a.cl"),
        ] {
            let files = test_files(test);
            assert!(files.contains(&own.into()) && !files.contains(&namesake.into()), "{files:?}");
        }
    }
}
