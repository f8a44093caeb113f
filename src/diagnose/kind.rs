//! The kind of a failure, by what was being built or by what the lines around it show.

use regex::Regex;

use super::block::{Block, Extent, Scope, Text};
use super::rules::{Hit, Rule};
use crate::model::Kind;
use crate::text::regex;

const NEARBY_LINES: usize = 3;

/// The kind of a rule's match. Where the match lies counts for more than the rule's own kind.
pub fn of_hit(block: &Block<'_>, text: &Text, hit: &Hit<'_>) -> Kind {
    let rule = hit.rule;
    let built = (block.scope == Scope::Build).then(|| of_target(block)).flatten();
    if rule.is_users {
        return built.filter(|_| rule.any_tool).unwrap_or(rule.kind);
    }
    // A test or a trial build can compile, link and crash as part of its own work.
    let may_be_a_part =
        rule.any_tool || matches!(rule.kind, Kind::Compile | Kind::Link | Kind::Unknown);
    let near = |offset: usize| kind_near(block, text.line_at(offset));
    match built {
        _ if block.scope == Scope::Test && rule.kind != Kind::Timeout => Kind::Test,
        Some(kind) if rule.any_tool || (may_be_a_part && is_trial(block)) => kind,
        None if may_be_a_part && is_from_a_test(&text.joined) => Kind::Test,
        None if rule.any_tool && is_from_a_compiler(block, &text.joined) => Kind::Compile,
        // Any program can print `error:`, so only the lines nearby can show that it was a compiler.
        None if is_for_any_words(rule) => near(hit.message_start()).unwrap_or(Kind::Unknown),
        None if rule.any_tool => near(hit.start()).unwrap_or(rule.kind),
        _ => rule.kind,
    }
}

/// Whether a rule knows a complaint by its form, and not by what it says.
pub fn is_for_any_words(rule: &Rule) -> bool {
    rule.kind == Kind::Unknown || (rule.any_tool && rule.kind == Kind::Compile)
}

/// `None` for a target that only runs lit or another build, or whose name says nothing.
pub fn of_target(block: &Block<'_>) -> Option<Kind> {
    let target = block.build_target()?;
    let name = target.rsplit('/').next()?;
    let is_custom = target.contains("CMakeFiles/") && !target.contains(".dir/");
    if block.kind.is_some() {
        block.kind
    } else if is_trial(block)
        || name.ends_with("-configure")
        || ["build.ninja", "CMakeCache.txt"].contains(&name)
    {
        Some(Kind::Configure)
    } else if regex!(r"^(?:docs|doxygen)-|-(?:docs?|html|man)$|^ocaml_doc").is_match(name) {
        Some(Kind::Docs)
    } else if block.is_wrapper() {
        None
    } else if is_custom {
        regex!(r"(?i)(?:^|[._-])tests?(?:$|[._-])").is_match(name).then_some(Kind::Test)
    } else if block.command.is_some_and(|command| command.starts_with(": && ")) {
        // CMake starts every link command this way, and no other.
        Some(Kind::Link)
    } else if !name.contains('.')
        && block.extent != Extent::Mixed
        && regex!(r"\] (?:Building|Generating) ").is_match(block.progress)
    {
        // A name with no extension is usually a program, but here ninja's progress line says that
        // it was compiled. make's progress is not trusted, since it may be another job's.
        Some(Kind::Compile)
    } else if regex!(
        r"\.(?:so(?:\.[0-9a-z.]+)?|l?a|dll|exe|lib|dylib|pyd|__build__)$|^[^.]+$|^ld\."
    )
    .is_match(name)
    {
        Some(Kind::Link)
    } else {
        Some(Kind::Compile)
    }
}

/// Whether the block is known to be from compiling or linking.
pub fn is_building(block: &Block<'_>) -> bool {
    let kind = of_target(block).or_else(|| announced_kind(block.progress));
    matches!(kind, Some(Kind::Compile | Kind::Link))
}

/// Whether it is one of the small programs that CMake builds to learn what works.
pub fn is_trial(block: &Block<'_>) -> bool {
    block.outputs.contains("cmTC_")
}

/// Whether loose lines come from a test. They then hold a test harness's words, or name a file that
/// only lit compiles.
fn is_from_a_test(text: &str) -> bool {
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
    harness.is_match(text) || source.captures_iter(text).any(is_lits)
}

/// Whether the lines come from a compiler or TableGen. Builds run those, while tests run other
/// tools.
fn is_from_a_compiler(block: &Block<'_>, text: &str) -> bool {
    let compiler = regex!(concat!(
        r"(?m)(?:^|Program arguments: *)(?:[^ \n]*[/\\-])?(?:(?:clang|flang|flang-new|g?cc|[cg]|cc1|cc1plus|gfortran|f951)(?:\+\+)?(?:-cl|-[0-9]+)?|cl|c1xx|nvcc|tblgen)(?:\.exe)?(?: ?: |$)",
        r"|preprocessed source|error in backend|^[0-9]+\.\s+(?:<eof> parser|[^ \n]+: current parser token)",
        r"|internal compiler error| (?:cc1|clang)_main\(| clang::driver::|error: (?:no (?:member|type|matching) |use of undeclared|unknown type name)|was not declared in|does not name a type|fatal error: [^ \n]+\.(?:h|inc): No such",
        r"|^error: (?:loc\(|Semantic errors)|^ptxas |tblgen failed|errors? generated|error C[0-9]{4}|' file not found|\[-W[a-z]"
    ));
    // UBSan draws a caret under a dump of memory, as a compiler does under source.
    let dumps_memory = regex!(r"(?m)^0x[0-9a-f]+: note: ");
    compiler.is_match(text) || (block.next_source(0).is_some() && !dumps_memory.is_match(text))
}

/// What was running, by the lines around this one or by the progress line just above them.
fn kind_near(block: &Block<'_>, index: usize) -> Option<Kind> {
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
    } else if index <= NEARBY_LINES && block.extent != Extent::PassedOver {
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
        // This progress line doesn't announce the failed work. ninja would have printed `FAILED:`,
        // and output after the end of a build is another program's.
        None
    } else if work.starts_with("Linking ") {
        Some(Kind::Link)
    } else {
        work.starts_with("Building ").then_some(Kind::Compile)
    }
}
