//! The lines of lit, ninja and Bazel that every tool's reader has to know, since they end a block.

use crate::text::{finder, regex};

pub const FOOTER: &str = "********************";

/// Whether the line ends whatever block came before it.
pub fn opens_block(line: &str) -> bool {
    line.starts_with("FAILED: ")
        || is_progress(line)
        || status(line).is_some()
        || banner(line).is_some()
}

/// `FAIL: <suite> :: <path> (3 of 9)`. lldb's own `FAIL:` lines look alike, with no count and no path.
pub fn status(line: &str) -> Option<(&str, &str)> {
    let (status, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_uppercase).count());
    let rest = rest.strip_prefix(": ")?;
    let Some((test, count)) = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) else {
        // A name such as `Suite::file.c` looks like a C++ name, so it is accepted only after a
        // status.
        let is_file = regex!(r"^[A-Za-z][^ :]*::[^ :(]+\.[a-z]+$").is_match(rest);
        return (is_file || is_listed_test(rest)).then_some((status, rest));
    };
    let is_count = count.starts_with(|c: char| c.is_ascii_digit()) && count.contains(" of ");
    // People often remove the suite when they paste a name, which leaves only a path.
    let test = test.trim_end();
    let is_name = test.contains(" :: ") || (test.contains('/') && !test.contains(' '));
    (is_count && is_name).then_some((status, test))
}

/// The test in a failure banner. Pasted banners can lack their stars or their first word.
pub fn banner(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches('*');
    let rest = rest.strip_prefix(' ').unwrap_or(rest);
    let cut = || rest.strip_prefix('\'').filter(|rest| rest.contains(" :: "));
    let rest = rest.strip_prefix("TEST '").or_else(cut)?;
    Some(rest.rsplit_once("' FAILED")?.0)
}

/// The heading of lit's closing list.
pub fn opens_failed_list(line: &str) -> bool {
    line.ends_with("):")
        && regex!(
            r"^[ `]*(?:Failed|Failing|Unresolved|Timed Out|Unexpectedly Passed|Unexpected Passing) Tests \([0-9]+\):$"
        )
        .is_match(line)
}

/// A line of lit's closing list, whose heading may be cut off.
pub fn is_listed_test(line: &str) -> bool {
    finder!("::").find(line.as_bytes()).is_some()
        && regex!(r"^ *[A-Za-z][^ :]*(?: [A-Z][a-z]+)*(?:(?: :: [^ ]+)? :: [^ ]*[./][^ ]+|::[^ :(]*/[^ :]+)$")
            .is_match(line)
}

/// lit can print a status on the line of its `Testing: 0.. 10..`.
pub fn without_progress(line: &str) -> &str {
    let rest = line.strip_prefix("Testing: ");
    rest.map_or(line, |rest| {
        rest.trim_start_matches(|c: char| c.is_ascii_digit() || ". ".contains(c))
    })
}

/// The indent of a line that starts one of lit's or ninja's blocks. CI wrappers indent whole logs.
pub fn margin_of(line: &str) -> Option<&str> {
    let text = line.trim_start_matches([' ', '\t']);
    let margin = &line[..line.len() - text.len()];
    // CMake quotes the failure of a trial build at an indent of four.
    let is_ninjas = margin.len() < 4 && failed_outputs(text).is_some();
    let is_marker =
        is_ninjas || is_inside_test(text) || status(text).is_some() || banner(text).is_some();
    is_marker.then_some(margin)
}

/// Whether only lit prints this, inside a test's block.
pub fn is_inside_test(line: &str) -> bool {
    let own = regex!(concat!(
        r"^(?:# (?:executed command:|RUN: at line|\.---command|\| |error: command |shell parser error|COMPILED WITH)",
        r#"|(?:: '|\$ ":" ")?RUN: at line|Script\(shard\):|Script:$|Command Output \(std|Exit Code: "#,
        r"|error: command failed with exit status: )"
    ));
    line.starts_with(['#', ':', '$', 'R', 'S', 'C', 'E', 'e']) && own.is_match(line)
}

/// Other programs put a count or a sentence after the same word.
pub fn failed_outputs(line: &str) -> Option<&str> {
    let outputs = line.strip_prefix("FAILED: ")?;
    let is_words = regex!(r"^ *[0-9]+(?: |$)|^Build did NOT").is_match(outputs);
    (!is_words).then(|| without_exit_code(outputs))
}

/// Since 1.13, ninja puts `[code=1]` before the outputs that failed.
pub fn without_exit_code(outputs: &str) -> &str {
    let after_code = outputs.strip_prefix("[code=").and_then(|rest| rest.split_once("] "));
    after_code.map_or(outputs, |(_, outputs)| outputs)
}

/// `[12/64] …`, `80.048 [40/12/3930] …`, or make's `[ 75%] …`.
pub fn is_progress(line: &str) -> bool {
    // CMake indents the progress of a trial build within its own error.
    if line.starts_with("    ") {
        return false;
    }
    let after_time =
        line.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.').trim_start_matches(' ');
    let count = after_time
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
        .map(|(count, _)| count.trim_start());
    count.is_some_and(|count| {
        count.starts_with(|c: char| c.is_ascii_digit()) && count.contains(['/', '%'])
    })
}

/// Whether the line is Bazel's own, and so ends the output of an action or a test.
pub fn is_bazels(line: &str) -> bool {
    regex!(
        r"^(?:INFO: (?:From|Elapsed|Found) |ERROR: [^ ]*BUILD|Target [@/].* failed to build|={80}$)"
    )
    .is_match(line)
}
