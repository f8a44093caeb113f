//! What is kept of a commit's diff: its size, and the names that it changes.

use crate::llvm::layout;
use crate::mail::MESSAGE_LIMIT;
use crate::model::{NameHash, NameSet};
use crate::text::{decode, finder};

/// A chunk of this size has few enough lines for a `u8` to count them.
const COUNTED_AT_ONCE: usize = 256;
/// Source files are looked for in this many bytes of a diff.
const SEARCHED: usize = 128 << 10;
/// Names are taken from this many bytes of them. Headers come first, since the files are sorted.
const READ: usize = 16 << 10;
/// A patch that adds or removes more names than this would match errors by chance.
const MOST_NAMES: usize = 100;
const SOURCE_ENDINGS: [&str; 9] = ["h", "hpp", "hh", "c", "cc", "cpp", "cxx", "td", "def"];

/// The names that only the added lines of a source file have, or only its removed lines.
pub fn changed_names(diff: &[u8]) -> NameSet {
    let diff = &diff[..diff.len().min(SEARCHED)];
    let (mut all_added, mut all_removed, mut room) = (Vec::new(), Vec::new(), READ);
    let mut starts = finder!(b"\n--- ").find_iter(diff).peekable();
    while let Some(start) = starts.next().filter(|_| room > 0) {
        let section = &diff[start + 1..starts.peek().copied().unwrap_or(diff.len())];
        let mut parts = section.splitn(3, |byte| *byte == b'\n');
        let (Some(old), Some(new), Some(hunks)) = (parts.next(), parts.next(), parts.next()) else {
            continue;
        };
        if !is_source(old) && !is_source(new) {
            continue;
        }
        // A name that the limit cuts in two would pass for another.
        let end = if hunks.len() <= room {
            hunks.len()
        } else {
            memchr::memrchr(b'\n', &hunks[..room]).unwrap_or(0)
        };
        room = room.saturating_sub(hunks.len());
        let (added, removed) = names_in(&hunks[..end]);
        all_added.extend(added.iter().filter(|name| removed.binary_search(name).is_err()));
        all_removed.extend(removed.iter().filter(|name| added.binary_search(name).is_err()));
    }
    let few = [all_added, all_removed].into_iter().filter(|names| names.len() <= MOST_NAMES);
    NameSet::of(few.flatten().collect())
}

/// `heading` is a line such as `--- a/lib/A.cpp`.
fn is_source(heading: &[u8]) -> bool {
    let path = decode(heading.trim_ascii_end());
    path.rsplit_once('.').is_some_and(|(_, ending)| SOURCE_ENDINGS.contains(&ending))
        && !layout::is_test(&path)
}

/// The sorted hashes of the names in the added lines, and of those in the removed lines.
fn names_in(hunks: &[u8]) -> (Vec<NameHash>, Vec<NameHash>) {
    let (mut added, mut removed, mut start) = (Vec::new(), Vec::new(), 0);
    for end in memchr::memchr_iter(b'\n', hunks).chain([hunks.len()]) {
        match &hunks[start..end] {
            [b'+', code @ ..] => add_names(code, &mut added),
            [b'-', code @ ..] => add_names(code, &mut removed),
            _ => {}
        }
        start = end + 1;
    }
    for names in [&mut added, &mut removed] {
        names.sort_unstable();
        names.dedup();
    }
    (added, removed)
}

/// Comments are left out, since no error comes of them.
fn add_names(line: &[u8], names: &mut Vec<NameHash>) {
    let line = line.trim_ascii_start();
    if line.starts_with(b"/*") || line.starts_with(b"* ") {
        return;
    }
    let comment = memchr::memchr_iter(b'/', line).find(|at| line.get(at + 1) == Some(&b'/'));
    let words = line[..comment.unwrap_or(line.len())]
        .split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    names.extend(words.filter(|word| word.len() >= NameSet::SHORTEST).map(NameSet::hash));
}

/// The lines that a diff adds and removes. `None` if it shows none, or may have been cut for its size.
pub fn changed_lines(diff: &[u8]) -> Option<(i64, i64)> {
    if diff.len() > MESSAGE_LIMIT / 2 {
        return None;
    }
    // The loop below doesn't reach a line that starts in the last four bytes.
    let in_end = |start: &[u8]| {
        diff[diff.len().saturating_sub(4)..].windows(2).filter(|pair| *pair == start).count() as i64
    };
    let (mut added, mut removed) = (in_end(b"\n+"), in_end(b"\n-"));
    for start in (0..diff.len()).step_by(COUNTED_AT_ONCE) {
        // The counters are bytes and the loop has no branch, so that the compiler can vectorise it.
        let (mut pluses, mut minuses, mut headings) = (0_u8, 0_u8, 0_u8);
        for bytes in diff[start..diff.len().min(start + COUNTED_AT_ONCE + 4)].windows(5) {
            let is_plus = (bytes[0] == b'\n') & (bytes[1] == b'+');
            pluses += u8::from(is_plus);
            minuses += u8::from((bytes[0] == b'\n') & (bytes[1] == b'-'));
            headings +=
                u8::from(is_plus & (bytes[2] == b'+') & (bytes[3] == b'+') & (bytes[4] == b' '));
        }
        // Each file's heading has a `+++` and a `---` line, which are not changes.
        added += i64::from(pluses) - i64::from(headings);
        removed += i64::from(minuses) - i64::from(headings);
    }
    (added + removed > 0).then_some((added, removed.max(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(diff: &str, names: &[&str]) -> bool {
        let expected = names.iter().map(|name| NameSet::hash(name.as_bytes())).collect();
        changed_names(diff.as_bytes()) == NameSet::of(expected)
    }

    fn section(file: &str, hunk: &str) -> String {
        format!(
            "\ndiff  --git a/{file} b/{file}\n--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@ void above()\n{hunk}"
        )
    }

    #[test]
    fn only_the_names_that_come_or_go_in_code_are_kept() {
        let hunk = " class Ladder {\n-  void climbUp(Rung step);\n+  void ascend(Rung step); // formerly climb\n+  /* more words */";
        let diff = section("llvm/include/Ladder.h", hunk);
        assert!(changed(&diff, &["climbUp", "ascend"]));
        assert!(changed(&diff.replace('\n', "\r\n"), &["climbUp", "ascend"]));
        for file in ["llvm/docs/Ladder.rst", "clang/test/ladder.cpp"] {
            assert!(changed(&section(file, hunk), &[]));
        }
    }

    #[test]
    fn a_name_that_moves_to_another_file_or_goes_with_its_file_is_kept() {
        let moved = section("a.h", "-int climbUp();") + &section("b.h", "+int climbUp();");
        assert!(changed(&moved, &["climbUp"]));
        assert!(changed(
            "\n--- a/a.h\n+++ /dev/null\n@@ -1 +0,0 @@\n-int climbUp();",
            &["climbUp"]
        ));
    }

    #[test]
    fn a_large_addition_keeps_only_what_it_removes() {
        let added = String::from_iter((0..5000).map(|number| format!("+int name{number};\n")));
        assert!(changed(&section("a.h", &format!("-int climbUp();\n{added}")), &["climbUp"]));
    }
}
