//! What printed some loose lines, where no marker says but the lines themselves do.

use regex::Regex;

use super::block::Block;
use crate::model::Kind;
use crate::text::regex;

const NEARBY_LINES: usize = 3;

/// Whether they come from a test: they hold a harness's words, or a file that only lit compiles.
pub fn is_from_a_test(block: &Block<'_>) -> bool {
    let harness = regex!(concat!(
        r"(?m)^\[=+\] Running |^Testing Time: |^-- Testing: |--gtest_filter=|^Input was:|^Exception during script execution|^\*{20}$|: expected string not found in input|^FileCheck |^\(lldb\) |^Ran [0-9]+ tests? in ",
        r"|^(?:[^ \n]*[/\\])?(?:opt|llc|lli|[a-z]+-opt)(?:\.exe)?: ",
        r#"|^lldb version |^ *File ".*[/\\](?:lit|lldbsuite|test)[/\\]"#,
        r"|[/\\]Output[/\\][^ \n]*\.(?:tmp|script)|\.(?:pass|verify)\.cpp[:(]"
    ));
    let source = regex!(
        r"(?m)^(?:In file included from )?(?:[^ \n]*[/\\])?([a-z-]+)[/\\]test[/\\]([A-Za-z]*)[^ \n]*[:(][0-9]"
    );
    // ninja builds libc's tests, and the libraries that the tests of MLIR and flang load.
    let is_lits = |path: regex::Captures<'_>| {
        crate::llvm::projects::is_project(&path[1])
            && &path[1] != "libc"
            && !["lib", "CAPI", "python", "benchmarks"].contains(&&path[2])
    };
    harness.is_match(&block.text) || source.captures_iter(&block.text).any(is_lits)
}

/// Whether a compiler or TableGen speaks in them. A build runs those, and tests run the other tools.
pub fn is_from_a_compiler(block: &Block<'_>) -> bool {
    let compiler = regex!(concat!(
        r"(?m)^(?:[^ \n]*[/\\-])?(?:(?:clang|flang|flang-new|g?cc|[cg]|cc1|cc1plus|gfortran|f951)(?:\+\+)?(?:-cl|-[0-9]+)?|cl|c1xx|nvcc|tblgen)(?:\.exe)?(?: ?: |$)",
        r"|preprocessed source|error in backend|^[0-9]+\.\s+(?:<eof> parser|[^ \n]+: current parser token)",
        r"|internal compiler error| (?:cc1|clang)_main\(| clang::driver::|error: (?:no (?:member|type|matching) |use of undeclared|unknown type name)|was not declared in|does not name a type|fatal error: [^ \n]+\.(?:h|inc): No such",
        r"|^error: (?:loc\(|Semantic errors)|^ptxas |tblgen failed|errors? generated|error C[0-9]{4}|' file not found|\[-W[a-z]"
    ));
    // UBSan draws a caret under a dump of memory, as a compiler does under source.
    let dumps_memory = regex!(r"(?m)^0x[0-9a-f]+: note: ");
    compiler.is_match(&block.text)
        || (block.quotes_source() && !dumps_memory.is_match(&block.text))
        || block.crashed.is_some_and(|name| compiler.is_match(name))
}

/// What was running, by the lines around `offset` or by the progress line just above them.
pub fn kind_near(block: &Block<'_>, offset: usize) -> Option<Kind> {
    let index = block.line_index(offset)?;
    let end = block.lines.len().min(index + NEARBY_LINES + 1);
    let near = &block.lines[index.saturating_sub(NEARBY_LINES)..end];
    let any_is = |pattern: &Regex| near.iter().any(|line| pattern.is_match(line.text));
    if any_is(regex!(
        r"(?:^|[ /\\])(?:llvm-lit|lit\.py|dotest\.py) |in (?:UNSUPPORTED|REQUIRES|XFAIL) list"
    )) {
        Some(Kind::Test)
    } else if any_is(regex!(r"[/\\][a-z-]+-tblgen(?:\.exe)?(?:[ :\x22]|$)")) {
        Some(Kind::Compile)
    } else if any_is(regex!(r"^>>> (?:referenced by|defined (?:at|in)) ")) {
        Some(Kind::Link)
    } else if any_is(regex!(
        r"^-- (?:Performing|Looking|Found|Check|Detecting|The [A-Z]+ compiler) "
    )) {
        Some(Kind::Configure)
    } else if index <= NEARBY_LINES && !block.is_passed_over {
        announced_kind(block.progress)
    } else {
        None
    }
}

/// The kind of the work that a progress line announces.
fn announced_kind(progress: &str) -> Option<Kind> {
    let (count, work) = progress.split_once("] ")?;
    if regex!(r"^Running .*(?:tests?|suite)").is_match(work) {
        Some(Kind::Test)
    } else if work.starts_with("Performing configure step") {
        Some(Kind::Configure)
    } else if !count.ends_with('%') || count.ends_with("100%") {
        // ninja would have said `FAILED:`, and whatever follows the end of a build is another program's.
        None
    } else if work.starts_with("Linking ") {
        Some(Kind::Link)
    } else {
        work.starts_with("Building ").then_some(Kind::Compile)
    }
}
