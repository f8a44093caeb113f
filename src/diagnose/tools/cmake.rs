//! CMake's errors. CMake doesn't say which folder its paths start from, or why a trial build
//! failed, so both are worked out here.

use crate::diagnose::block::{Block, Line, Scope, Text};
use crate::diagnose::cut::Cutter;
use crate::diagnose::rank::Turn;
use crate::diagnose::rules::Rule;
use crate::diagnose::{Rules, diagnose, paths};
use crate::llvm::layout::CMAKE_FOLDERS;
use crate::text::regex;

/// CMake goes on after most errors, and says at its end whether there were any.
pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    if line.text.starts_with("-- Build files have been written") && cut.open.scope == Scope::Log {
        cut.turn(line, Turn::NextCommand);
        return true;
    }
    if line.text.starts_with("CMake Error") {
        cut.fail_at(line);
    }
    false
}

/// The folder that the relative paths in a rule's matches start from.
pub fn folder_of<'a>(rule: &'a Rule, block: &Block<'_>, text: &Text) -> Option<&'a str> {
    let folder = rule.relative_to.as_deref()?;
    if rule.is_users { Some(folder) } else { source_folder(block, &text.joined, folder) }
}

/// The folder that was being configured. It is `usual` unless the block points elsewhere, and
/// `None` if it points elsewhere without showing where.
fn source_folder<'a>(block: &Block<'_>, text: &str, usual: &'a str) -> Option<&'a str> {
    let nested = regex!(
        r"configure step for '(runtimes|builtins)|/(runtimes|builtins)[^/ ]*-configure(?: |$)"
    );
    let step = [block.outputs, block.progress].into_iter().find_map(|line| nested.captures(line));
    if let Some(step) = step {
        let is_runtimes = step.extract::<1>().1 == ["runtimes"];
        return Some(if is_runtimes { "runtimes" } else { "compiler-rt/lib/builtins" });
    }
    // Only a standalone build searches for LLVM, or fails to declare a project.
    let standalone =
        regex!(r"LLVMConfig\.cmake|as a standalone project|No project\(\) command is present");
    let frame = regex!(r"(?m)^(?:  |CMake [A-Za-z ()]+ at )((?:[A-Z]:)?[^ :\n][^:\n]*):[0-9]+ \(");
    let is_another = standalone.is_match(text)
        || frame.captures_iter(text).any(|frame| shows_another_folder(&frame[1], usual));
    (!is_another).then_some(usual)
}

/// Whether this path shows that CMake was configuring a folder other than `usual`.
fn shows_another_folder(path: &str, usual: &str) -> bool {
    // CMake gives a whole path only for a file outside its folder.
    if regex!(r"^(?:/|[A-Z]:/)").is_match(path) {
        let in_repository = paths::in_repository(path, None).unwrap_or_default();
        return in_repository.split('/').next() == Some(usual) || path.contains("/cmake/llvm/");
    }
    let Some((top, _)) = path.split_once('/') else { return false };
    // The other projects name their modules and tools after themselves.
    let is_named_for_another = regex!(
        r"^(?:cmake/(?:[Mm]odules/)?|tools/)(?:Add)?(?i-u:clang|flang|lld|mlir|polly|openmp|libomp|compilerrt)"
    );
    is_named_for_another.is_match(path) || !(CMAKE_FOLDERS.contains(&top) || top == "..")
}

/// Why a trial build failed. CMake quotes its whole log, indented, so that is read as any other log.
pub fn trial_failure(quoted: &str, rules: &Rules) -> Option<String> {
    // A trial never runs another, and stopping here keeps a crafted log from nesting without end.
    let lines = quoted.lines().take_while(|line| !line.contains("It fails with the following"));
    let log: Vec<&str> = lines.map(|line| line.strip_prefix("    ").unwrap_or(line)).collect();
    diagnose(&log.join("\n"), rules).causes.into_iter().next()?.message
}

/// CMake writes this script itself, into the build folder, so it lies in no source folder.
pub fn is_install_script(file: &str) -> bool {
    file.ends_with("cmake_install.cmake")
}
