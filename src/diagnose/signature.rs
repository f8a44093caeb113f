//! A hash of a cause, with whatever differs between runs, workers and archives masked out.

use crate::llvm::projects::is_top_level;
use crate::llvm::suites::without_platform;
use crate::model::{Cause, Kind, Named};
use crate::text::{regex, short_hash, unmangled_key};

pub fn of(cause: &Cause, reason: &str) -> String {
    // An unnamed test is known by the file that its failure was raised in.
    let raised_in = cause.raised_in.as_ref().filter(|_| cause.kind == Kind::Test);
    let subject = match (&cause.test, cause.file.as_ref().or(raised_in)) {
        (Some(test), _) => without_platform(test),
        (None, Some(file)) => file_subject(file),
        (None, None) => String::new(),
    };
    short_hash(&[cause.kind.name(), &unmangled_key(&subject), &normalise(reason)])
}

/// Outside the repository, a file's folder depends on the worker.
fn file_subject(file: &str) -> String {
    let in_repository = file.split('/').next().is_some_and(is_top_level);
    if in_repository { file } else { file.rsplit('/').next().unwrap_or(file) }.to_owned()
}

/// Masks what varies between runs. A number is masked only in a known context, since gfx90a must
/// differ from gfx942.
fn normalise(reason: &str) -> String {
    let noise = regex!(concat!(
        r"(?-u:\b)(?:Which is|[Aa]ctual): [^\n]*",
        // Folders, leaving the file's name.
        r"|(?:(?-u:\b)[A-Za-z]:)?(?:[A-Za-z0-9_.~+-]*[/\\])+",
        // Addresses and git hashes.
        r"|0x[0-9a-fA-F]{6,}|(?-u:\b)(?:[0-9A-F]{16}|[0-9a-f]{40})(?-u:\b)",
        // Lines and columns.
        r"|:[0-9]+(?::[0-9]+)?(?-u:\b)|(?-u:\b)(?:[Ll]ine|[Cc]olumn) [0-9]+",
        // Processes, threads, ports and shards.
        r"|==[0-9]+==|(?-u:\b)(?i-u:pid|tid|process|thread|port|shard)[ =:#]*T?[0-9]+",
        // SelectionDAG nodes and virtual registers.
        r"|(?-u:\b)t[0-9]+(?-u:\b)|%[0-9]+",
        // Versions in namespaces, sequence numbers and ids, measured values, and CMake's trial builds.
        r"|__llvm_libc[0-9a-z_]*|LIBC_NAMESPACE|::__(?:[0-9]|cxx11|ndk1)(?-u:\b)",
        r#"|(?:seq|[a-z]Id|_id|(?-u:\b)id)['"]? ?[:=] ?[0-9]+|(?-u:\b)[0-9]+\.[0-9]{3,}(?-u:\b)"#,
        r"|cmTC_[0-9a-f]+|TryCompile-[0-9A-Za-z]+",
        // Which make spoke, and how deeply it was nested.
        r"|(?-u:\b)g?make(?:\[[0-9]+\])?: ",
        // Temporary files and durations.
        r"|-[0-9a-f]{6,8}\.(?:o|obj|s|bc|tmp)(?-u:\b)|[0-9.]+ ?(?:[mun]s|secs?|seconds)(?-u:\b)",
        // A warning's flag, and what compilers add from their version or their surroundings.
        r"| \[-W[^\]]*\]|; did you mean[^\n]*| [({]aka [^\n]*?['’?][)}]"
    ));
    let reason = noise.replace_all(reason, "");
    // A set prints its items in any order.
    let sorted =
        regex!(r"\{.*, .*\}|\[ .*, .* \]").replace_all(&reason, |set: &regex::Captures<'_>| {
            let mut items: Vec<&str> =
                set[0].split([',', ' ', '{', '}', '(', ')', '[', ']']).collect();
            items.sort_unstable();
            items.concat()
        });
    unmangled_key(&sorted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_varies_between_runs_is_ignored() {
        for (one, other) in [
            ("‘x’ was not declared", "?x? was not declared"),
            ("‘x’ was not declared", "'x' was not declared"),
            ("gmake[1]: cc: Permission denied", "make[3]: cc: Permission denied"),
            ("can't open /b/1/x/a.ll:12:3", "can't open C:\\w\\a.ll:99"),
            (
                "use after free at 0x602000000010 (pid=12)",
                "use after free at 0x7f0000000abc (pid=3456)",
            ),
            ("Cannot select: t5: i32 = add t2, t3", "Cannot select: t17: i32 = add t8, t9"),
            (
                "unused variable 'x' [-Werror,-Wunused-variable]",
                "unused variable ‘x’ [-Werror=unused-variable]",
            ),
            ("undefined foo@plt", "undefined foo at plt"),
        ] {
            assert_eq!(normalise(one), normalise(other));
        }
        assert_eq!(
            without_platform("AddressSanitizer-aarch64-android :: a.c"),
            without_platform("AddressSanitizer-x86_64-linux :: a.c")
        );
    }

    #[test]
    fn digits_that_carry_meaning_are_kept() {
        for (one, other) in [
            ("bad gfx90a", "bad gfx942"),
            ("no i32 form", "no i64 form"),
            ("Lanes == 32", "Lanes == 64"),
        ] {
            assert_ne!(normalise(one), normalise(other));
        }
    }
}
