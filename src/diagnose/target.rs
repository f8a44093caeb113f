//! What a failed build command was making, which tells the kind of its failure.

use super::block::Block;
use crate::model::Kind;
use crate::text::regex;

/// `None` for a target that only runs lit or another build, or whose name says nothing.
pub fn kind(block: &Block<'_>) -> Option<Kind> {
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
    } else if is_wrapper(block) {
        None
    } else if is_custom {
        regex!(r"(?i)(?:^|[._-])tests?(?:$|[._-])").is_match(name).then_some(Kind::Test)
    } else if block.command.is_some_and(|command| command.starts_with(": && ")) {
        // CMake starts every link command this way, and no other.
        Some(Kind::Link)
    } else if !name.contains('.')
        && !block.is_mixed
        && regex!(r"\] (?:Building|Generating) ").is_match(block.progress)
    {
        // A name with no extension is a program's, unless ninja says otherwise. make's progress can be another job's.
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

/// Whether it is one of the small programs that CMake builds to learn what works.
pub fn is_trial(block: &Block<'_>) -> bool {
    block.outputs.contains("cmTC_")
}

/// Whether the target fails only because something within it did.
pub fn is_wrapper(block: &Block<'_>) -> bool {
    block.build_target().is_none_or(|target| {
        regex!(r"-stamps/|/stamps?/|-stamp/|(?:^|/)(?:check|stage[0-9])(?:-[^/]*)?$|CMakeFiles/(?:runtimes|builtins)[^/]*$")
            .is_match(&target)
    })
}
