//! The folder that CMake's relative paths start from, which is the one that it was given.

use super::block::Block;
use super::paths;
use crate::text::regex;

/// `usual` unless the block shows that another folder was being configured. `None` if it doesn't show which.
pub fn source_folder<'a>(block: &Block<'_>, usual: &'a str) -> Option<&'a str> {
    let nested = regex!(
        r"configure step for '(runtimes|builtins)|/(runtimes|builtins)[^/ ]*-configure(?: |$)"
    );
    let step = [block.outputs, block.progress].into_iter().find_map(|line| nested.captures(line));
    if let Some(step) = step {
        let is_runtimes = step.extract::<1>().1 == ["runtimes"];
        return Some(if is_runtimes { "runtimes" } else { "compiler-rt/lib/builtins" });
    }
    // LLVM doesn't look for itself.
    if block.text.contains("LLVMConfig.cmake") {
        return None;
    }
    // CMake gives a whole path only for a file outside its folder.
    let frame = regex!(r"(?m)^(?:  |CMake [A-Za-z ()]+ at )((?:/|[A-Z]:/)[^:\n]+):[0-9]+ \(");
    let is_in_usual = |frame: regex::Captures<'_>| {
        paths::in_repository(&frame[1], None)
            .is_some_and(|path| path.split('/').next() == Some(usual))
    };
    (!frame.captures_iter(&block.text).any(is_in_usual)).then_some(usual)
}

/// CMake writes this script itself, into the build folder, so it lies in no source folder.
pub fn is_install_script(file: &str) -> bool {
    file.ends_with("cmake_install.cmake")
}
