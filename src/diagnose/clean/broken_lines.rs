//! Mends the lines that a terminal or an editor broke, or ran together.

use std::collections::HashSet;

use super::Window;
use crate::diagnose::markers::opens_block;
use crate::text::{finder, regex};

/// The widths that a terminal may have.
const WIDTHS: std::ops::RangeInclusive<usize> = 72..=400;
/// Fewer lines than this can have one length by chance.
const FEWEST_BREAKS: usize = 3;

/// Each line keeps the number of its first part.
pub fn mended(window: Window) -> Window {
    let mut mended = Window::default();
    for line in joined(&window).lines() {
        let Some(parts) = run_together(line.text) else {
            mended.push(line.number, line.text);
            continue;
        };
        // Where a terminal padded its rows with spaces, the padding marks the ends of lines.
        let rows = parts.into_iter().flat_map(|part| regex!(" {20,}").split(part));
        rows.filter(|row| !row.is_empty()).for_each(|row| mended.push(line.number, row));
    }
    mended
}

/// Splits two lines that Markdown joined into one paragraph, going by the marker of the second.
fn run_together(line: &str) -> Option<[&str; 2]> {
    let has_two = line.starts_with('F')
        || (line.starts_with('[') && finder!(" FAILED: ").find(line.as_bytes()).is_some());
    let two = regex!(concat!(
        r"^(?:(\[[0-9/]+\] .*?) (FAILED: .*)|(FAIL: .*? of [0-9]+\)) (\*{20} TEST .*)",
        r"|(Failed Tests \([0-9]+\):) +(.+? :: [^ ]*[./][^ ]+))"
    ));
    has_two.then(|| two.captures(line)).flatten().map(|parts| parts.extract().1)
}

fn joined(window: &Window) -> Window {
    let width = terminal_width(&Vec::from_iter(window.lines().map(|line| line.text)));
    let mut whole = Window::default();
    let mut glue: Option<&str> = None;
    for line in window.lines() {
        match glue {
            Some(glue) => whole.extend(&format!("{glue}{}", line.text)),
            None => whole.push(line.number, line.text),
        }
        glue = if width.is_some_and(|width| line.text.chars().count() == width) {
            Some("")
        } else {
            // lit never ends a line within a test's name, so this one was wrapped at a space.
            (line.text.ends_with(" ::") && line.text.starts_with(['F', 'U', '*'])).then_some(" ")
        };
    }
    whole
}

/// The width at which a terminal broke the lines, if it did. Several of the longest lines have to
/// end differently, and be followed by text that doesn't look like a new line.
fn terminal_width(lines: &[&str]) -> Option<usize> {
    let length = |line: &&str| line.chars().count();
    // Characters are counted only where a line has enough bytes to be the longest.
    let longest = lines
        .iter()
        .fold(0, |most, line| if line.len() > most { most.max(length(line)) } else { most });
    let width = Some(longest).filter(|width| WIDTHS.contains(width))?;
    let mut endings = HashSet::new();
    for pair in lines.windows(2).filter(|pair| pair[0].len() >= width && length(&pair[0]) == width)
    {
        let (line, next) = (pair[0], pair[1]);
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
