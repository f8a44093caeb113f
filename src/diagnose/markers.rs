//! The lines by which Buildbot, ninja, lit and gtest mark where something starts or ends.

use crate::text::regex;

/// The number and name in `Step 5 (ninja check 1) failure: …`.
pub fn step_heading(line: &str) -> Option<(i64, &str)> {
    let (number, rest) = line.strip_prefix("Step ")?.split_once(" (")?;
    let end = regex!(r"\) (?:failure|warnings|exception)(?::|$)").find(rest)?;
    Some((number.parse().ok()?, &rest[..end.start()]))
}

/// Since 1.13, ninja puts `[code=1]` before the outputs that failed.
pub fn without_exit_code(outputs: &str) -> &str {
    let after_code = outputs.strip_prefix("[code=").and_then(|rest| rest.split_once("] "));
    after_code.map_or(outputs, |(_, outputs)| outputs)
}

/// lit can print a status on the line of its `Testing: 0.. 10..`.
pub fn without_lit_progress(line: &str) -> &str {
    let rest = line.strip_prefix("Testing: ");
    rest.map_or(line, |rest| {
        rest.trim_start_matches(|c: char| c.is_ascii_digit() || ". ".contains(c))
    })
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

/// Whether the line starts as a tool's message does, and as no command can.
pub fn is_diagnostic(line: &str) -> bool {
    regex!(r"^(?:[^ ]{2,} ?: |CMake Error|Traceback |[A-Z][A-Za-z]+ [a-z]{2})").is_match(line)
}

/// `FAIL: <suite> :: <path> (3 of 9)`. lldb's own `FAIL:` lines look alike, with no count and no path.
pub fn lit_status(line: &str) -> Option<(&str, &str)> {
    let (status, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_uppercase).count());
    let rest = rest.strip_prefix(": ")?;
    let Some((test, count)) = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) else {
        // Only after a status can an unspaced name with no folder be told from a C++ name.
        let is_file = regex!(r"^[A-Za-z][^ :]*::[^ :(]+\.[a-z]+$").is_match(rest);
        return (is_file || is_listed_test(rest)).then_some((status, rest));
    };
    let is_count = count.starts_with(|c: char| c.is_ascii_digit()) && count.contains(" of ");
    // People cut the suite out of what they paste, which leaves one path.
    let test = test.trim_end();
    let is_name = test.contains(" :: ") || (test.contains('/') && !test.contains(' '));
    (is_count && is_name).then_some((status, test))
}

/// Markdown takes the stars of a banner that is pasted outside a fence, and people cut its first word.
pub fn banner(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches('*');
    let rest = rest.strip_prefix(' ').unwrap_or(rest);
    let cut = || rest.strip_prefix('\'').filter(|rest| rest.contains(" :: "));
    let rest = rest.strip_prefix("TEST '").or_else(cut)?;
    Some(rest.rsplit_once("' FAILED")?.0)
}

/// The `<suite>.<path>` that LLVM's premerge comments put above a test's output.
pub fn premerge_test(line: &str) -> Option<&str> {
    let name = regex!(
        r"^(?:<summary>)?([A-Za-z][A-Za-z0-9_+-]*(?: [A-Z][a-z]+)*\.[^ <]*/[^ <]+)(?:</summary>)?$"
    );
    Some(name.captures(line)?.get(1)?.as_str())
}

/// The status and test in `[  FAILED  ] Suite.Test (0 ms)`.
pub fn gtest_status(line: &str) -> Option<(&str, &str)> {
    let (status, rest) = line.strip_prefix("[ ")?.split_once(" ] ")?;
    let test = rest.split([' ', ',']).next().filter(|test| test.contains('.'))?;
    Some((status.trim(), test))
        .filter(|(status, _)| ["RUN", "OK", "FAILED", "SKIPPED"].contains(status))
}

/// The heading of lit's closing list.
pub fn opens_failed_list(line: &str) -> bool {
    line.ends_with("):")
        && regex!(
            r"^[ `]*(?:Failed|Failing|Unresolved|Timed Out|Unexpectedly Passed|Unexpected Passing) Tests \([0-9]+\):$"
        )
        .is_match(line)
}

/// Whether only lit prints this, inside a test's block.
pub fn is_inside_test(line: &str) -> bool {
    [
        "# executed command:",
        "# RUN: at line",
        "RUN: at line",
        ": 'RUN: at line",
        "$ \":\" \"RUN: at line",
        "Script(shard):",
        "# .---command",
        "# | ",
        "Command Output (std",
        "Exit Code: ",
        "# error: command ",
        "error: command failed with exit status: ",
        "# shell parser error",
        "# COMPILED WITH",
    ]
    .iter()
    .any(|start| line.starts_with(start))
        || line == "Script:"
}

/// Whether the line is a heading or a frame of a crashed program's stack.
pub fn is_in_stack_dump(line: &str) -> bool {
    regex!(r"^(?:PLEASE submit a bug|Stack dump| *#?[0-9]+ +(?:[^ ]+ +)?0x[0-9a-f]{8})")
        .is_match(line)
}

/// Whether the line opens FileCheck's copy of its input, or is one of its marks within it. An excerpt
/// can start inside that copy, so its first line also counts if it is numbered far to the right.
pub fn starts_input_dump(line: &str, is_first: bool) -> bool {
    line == "<<<<<<"
        || regex!(r"^(?:check|next|same|not|dag|label|empty|count):[0-9][0-9']* +[X~^!?]")
            .is_match(line)
        || (is_first && regex!(r"^ {6,}[0-9]+:(?: |$)").is_match(line))
}

/// The indent of a line that starts one of lit's or ninja's blocks. CI wrappers indent whole logs.
pub fn margin_of(line: &str) -> Option<&str> {
    let text = line.trim_start_matches([' ', '\t']);
    let margin = &line[..line.len() - text.len()];
    // CMake quotes the failure of a trial build at an indent of four.
    let is_ninjas = margin.len() < 4 && text.starts_with("FAILED: ");
    let is_marker =
        is_ninjas || is_inside_test(text) || lit_status(text).is_some() || banner(text).is_some();
    is_marker.then_some(margin)
}

/// A line of lit's closing list, whose heading may be cut off.
pub fn is_listed_test(line: &str) -> bool {
    line.contains("::")
        && regex!(r"^ *[A-Za-z][^ :]*(?: [A-Z][a-z]+)*(?:(?: :: [^ ]+)? :: [^ ]*[./][^ ]+|::[^ :(]*/[^ :]+)$")
            .is_match(line)
}

/// Where the line holds words that lit, gtest or a build tool prints only at the start of a line.
pub fn marker_start(line: &str) -> Option<usize> {
    let marker = regex!(concat!(
        r"FAILED: |(?:FAIL|PASS): [^:]+ :: |\*{20} TEST '|Fail(?:ed|ing) Tests \(|\[ RUN {6}\]|ninja: |CMake Error",
        r"|\[[ 0-9/%]+\] (?:Building|Linking|Generating) |g?make(?:\[[0-9]+\])?: \*\*\*|In file included from "
    ));
    marker.find(line).map(|marker| marker.start())
}

/// Where a log first says that something failed, which it can do without showing why.
pub fn sign_of_failure(log: &str) -> Option<usize> {
    let sign = regex!(concat!(
        r"^(?:FAILED: |ninja: build stopped|Build FAILED|[^ \n]*make[^ \n]*: \*\*\* .*[0-9]$",
        r"|program finished with exit code -?[1-9]|Step [0-9]+ .*\) (?:failure|exception)",
        r"|(?:Error: )?Process completed with exit code [1-9])"
    ));
    // A search that is tied to the start of each line doesn't read the rest of it.
    let line = log.lines().find(|line| sign.is_match(line))?;
    Some(line.as_ptr().addr() - log.as_ptr().addr())
}

/// Whether the line ends whatever block came before it.
pub fn opens_block(line: &str) -> bool {
    line.starts_with("FAILED: ")
        || is_progress(line)
        || lit_status(line).is_some()
        || banner(line).is_some()
        || step_heading(line).is_some()
}
