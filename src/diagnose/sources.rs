//! Ties a compiler's error to the object that make names for it, by the name of their source.

use super::block::Block;
use crate::text::regex;

/// A compiler names the source that it was given at most this many lines above an error in a header.
const INCLUDE_LINES: usize = 60;

/// The names, with no folder or extension, of the sources that an object may be compiled from.
pub fn of_target(target: &str) -> impl Iterator<Item = &str> {
    let is_object = regex!(r"\.(?:l?o|obj|os|pic_o|gch|s)$").is_match(target);
    let name = is_object.then(|| stem(target));
    // Automake puts the name of the library or the program first.
    let after_owner = name.and_then(|name| Some(name.split_once('-')?.1));
    name.into_iter().chain(after_owner)
}

/// The name of the source whose compilation printed the error at this position. An error in a header
/// follows the chain of files that included it.
pub fn of_error<'a>(block: &Block<'a>, position: usize) -> Option<&'a str> {
    let source = regex!(
        r"^(?:In file included from | +from )?([^ :]+\.(?:c|cc|cpp|cxx|C|cu|m|mm|[sS]|[fF](?:90)?)):[0-9]+"
    );
    let mut above = block.lines.get(..=position)?.iter().rev().take(INCLUDE_LINES);
    let file = above.find_map(|line| source.captures(line.text)?.get(1))?;
    Some(stem(file.as_str()))
}

fn stem(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.split('.').next().unwrap_or(name)
}
