//! Mends the lines that a terminal or an editor broke, or ran together.

use std::collections::HashSet;

use super::markers::opens_block;
use crate::text::{finder, regex};

/// The widths that a terminal may have.
const WIDTHS: std::ops::RangeInclusive<usize> = 72..=400;
/// Fewer lines than this can have one length by chance.
const FEWEST_BREAKS: usize = 3;

/// Each line keeps the number of its first part.
pub fn mended(lines: Vec<(usize, String)>) -> Vec<(usize, String)> {
    let mut mended = Vec::with_capacity(lines.len());
    for (number, line) in joined(lines) {
        match run_together(&line) {
            Some(parts) => {
                // A terminal that fills its rows with spaces runs all the lines below together too.
                let rows = parts.into_iter().flat_map(|part| regex!(" {20,}").split(part));
                mended
                    .extend(rows.filter(|row| !row.is_empty()).map(|row| (number, row.to_owned())));
            }
            None => mended.push((number, line)),
        }
    }
    mended
}

/// Markdown makes one line of a paragraph, so a marker can follow the one that it belongs under.
fn run_together(line: &str) -> Option<[&str; 2]> {
    let has_two = line.starts_with('F')
        || (line.starts_with('[') && finder!(" FAILED: ").find(line.as_bytes()).is_some());
    let two = regex!(concat!(
        r"^(?:(\[[0-9/]+\] .*?) (FAILED: .*)|(FAIL: .*? of [0-9]+\)) (\*{20} TEST .*)",
        r"|(Failed Tests \([0-9]+\):) +(.+? :: [^ ]*[./][^ ]+))"
    ));
    has_two.then(|| two.captures(line)).flatten().map(|parts| parts.extract().1)
}

fn joined(lines: Vec<(usize, String)>) -> Vec<(usize, String)> {
    let width = terminal_width(&lines);
    let mut whole: Vec<(usize, String)> = Vec::with_capacity(lines.len());
    let mut glue: Option<&str> = None;
    for (number, line) in lines {
        let next_glue = if width.is_some_and(|width| line.chars().count() == width) {
            Some("")
        } else {
            // A commit message wraps at spaces, and no line of lit's ends in the middle of a name.
            (line.ends_with(" ::") && line.starts_with(['F', 'U', '*'])).then_some(" ")
        };
        match (glue, whole.last_mut()) {
            (Some(glue), Some((_, start))) => start.extend([glue, &line]),
            _ => whole.push((number, line)),
        }
        glue = next_glue;
    }
    whole
}

/// The length of the longest lines, if they are many, end anywhere, and are followed by no new line.
fn terminal_width(lines: &[(usize, String)]) -> Option<usize> {
    let length = |(_, line): &(usize, String)| line.chars().count();
    let width = lines.iter().map(length).max().filter(|width| WIDTHS.contains(width))?;
    let mut endings = HashSet::new();
    for pair in lines.windows(2).filter(|pair| length(&pair[0]) == width) {
        let (line, next) = (&pair[0].1, &pair[1].1);
        let starts_alike = line.bytes().take(6).eq(next.bytes().take(6));
        if starts_alike || opens_block(next) {
            return None;
        }
        if !next.is_empty() && !next.starts_with("  ") {
            endings.insert(&line.as_bytes()[line.len() - 3..]);
        }
    }
    (endings.len() >= FEWEST_BREAKS && endings.len() * 20 >= lines.len()).then_some(width)
}
