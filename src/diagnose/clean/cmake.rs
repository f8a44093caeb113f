//! Gives CMake's messages back their indent, which pasting and some CI services take away. The
//! indent is all that shows where a message ends.

use super::Window;
use crate::text::regex;

/// Without its indent, a message is taken to end after this many lines.
const MESSAGE_LINES: usize = 100;

/// Where a line lies, in a message that has lost its indent.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Message,
    /// The quoted log of a trial build.
    Trial,
    CallStack,
}

pub fn indented(window: Window) -> Window {
    if !window.text.contains("CMake ") {
        return window;
    }
    let lines = Vec::from_iter(window.lines());
    let mut indented = Window::default();
    let (mut part, mut start) = (None, 0);
    for (position, line) in lines.iter().enumerate() {
        let text = line.text;
        let follows_gap = position >= 2
            && lines[position - 2..position].iter().all(|above| above.text.is_empty());
        part = part.filter(|_| position - start <= MESSAGE_LINES);
        part = part.and_then(|part| part_of(text, part, follows_gap));
        let indent = match part {
            _ if text.is_empty() || text.starts_with("Call Stack") => "",
            Some(Part::Trial) if !text.starts_with("It fails with") => "    ",
            Some(_) => "  ",
            None => "",
        };
        indented.push(line.number, indent);
        indented.extend(text);
        if part.is_none() && is_heading(text) {
            let first = lines[position + 1..].iter().take(3).find(|next| !next.text.is_empty());
            let is_lost = first.is_some_and(|first| !first.text.starts_with([' ', '\t']));
            (part, start) = (is_lost.then_some(Part::Message), position);
        }
    }
    indented
}

fn is_heading(line: &str) -> bool {
    regex!(r"^CMake (?:Error|Warning|Deprecation Warning).*:$").is_match(line)
}

/// The part that a line is in, given that of the line above. `None` if the message has ended.
fn part_of(line: &str, above: Part, follows_gap: bool) -> Option<Part> {
    let is_other_output = regex!(
        r"^(?:-- |CMake (?:Error|Warning|Deprecation|Generate)|ninja: |g?make.*: \*\*\* |FAILED: |\[[0-9 /%]+\] |```|\+ |@@@|##\[|program finished|Step [0-9]+ \()"
    );
    match above {
        _ if line.is_empty() => Some(above),
        _ if line.starts_with("Call Stack") => Some(Part::CallStack),
        Part::CallStack => regex!(r":[0-9]+ \([A-Za-z0-9_]+\)$").is_match(line).then_some(above),
        Part::Trial if line.starts_with("CMake will not be able") => Some(Part::Message),
        Part::Trial => (!line.starts_with("-- Configuring incomplete")).then_some(above),
        Part::Message if follows_gap || is_other_output.is_match(line) => None,
        Part::Message if line.starts_with("It fails with") => Some(Part::Trial),
        Part::Message => Some(above),
    }
}
