//! The files that a compiler's notes on an error point to.

use super::block::Block;
use super::paths;
use crate::text::regex;

/// An overloaded operator can draw hundreds of notes, and the first ones say the most.
const LINES_READ: usize = 60;
const FILES_KEPT: usize = 5;

/// `below` is the position of the line after the error. Its own file is left out.
pub fn files(block: &Block<'_>, below: usize, own: &str, folder: Option<&str>) -> Vec<String> {
    let located = regex!(
        r"^\s*(.+?)(?::[0-9]+(?::[0-9]+)?|\([0-9,]+\) ?): (note|warning|error|fatal error)\b"
    );
    let mut files: Vec<String> = Vec::new();
    for line in block.lines.iter().skip(below).take(LINES_READ) {
        let may_match =
            [": note", ": warning", "error"].iter().any(|word| line.text.contains(word));
        let Some(found) = may_match.then(|| located.captures(line.text)).flatten() else {
            continue;
        };
        if &found[2] != "note" || files.len() == FILES_KEPT {
            break;
        }
        files.extend(
            paths::in_repository(&found[1], folder)
                .filter(|file| file != own && !files.contains(file)),
        );
    }
    files
}
