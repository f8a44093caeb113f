//! ninja names a failed command above its output. Its progress lines, and make's, end a block.

use super::{lit, opens_block};
use crate::diagnose::block::{Line, Scope};
use crate::diagnose::cut::Cutter;
use crate::text::regex;

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    if let Some(outputs) = failed_outputs(line.text) {
        // ninja says what the failed job was doing on the line above.
        let follows_progress = cut.open.scope == Scope::Log && cut.open.lines.is_empty();
        let progress = if follows_progress { cut.open.progress } else { "" };
        let command = cut.next_if(is_command).map(|command| command.text);
        let block = cut.fail_below(line, outputs);
        (block.progress, block.command) = (progress, command);
    } else if is_progress(line.text) {
        // make doesn't hold a job's output back, so other jobs go on while a slow stack dump prints.
        let interrupts_stack = cut.open.scope == Scope::Log
            && cut
                .open
                .lines
                .last()
                .is_some_and(|last| line.text.contains("%] ") && is_in_stack_dump(last.text));
        if !interrupts_stack {
            cut.pass_over();
            cut.open.progress = line.text;
        }
    } else if line.text.starts_with("ninja: build stopped") {
        cut.note_failure(line);
        cut.close_whole();
    } else {
        return false;
    }
    true
}

/// Other programs put a count or a sentence after the same word.
pub fn failed_outputs(line: &str) -> Option<&str> {
    let outputs = line.strip_prefix("FAILED: ")?;
    let is_words = regex!(r"^ *[0-9]+(?: |$)|^Build did NOT").is_match(outputs);
    (!is_words).then(|| without_exit_code(outputs))
}

/// Since 1.13, ninja puts `[code=1]` before the outputs that failed.
pub fn without_exit_code(outputs: &str) -> &str {
    let after_code = outputs.strip_prefix("[code=").and_then(|rest| rest.split_once("] "));
    after_code.map_or(outputs, |(_, outputs)| outputs)
}

/// People cut the long command out of what they paste, so a tool's message can stand in its place.
fn is_command(line: &str) -> bool {
    let message = regex!(r"^(?:[^ ]{2,} ?: |CMake Error|Traceback |[A-Z][A-Za-z]+ [a-z]{2})");
    !message.is_match(line) && !opens_block(line) && !lit::opens_failed_list(line)
}

/// `[12/64] …`, `80.048 [40/12/3930] …`, or make's `[ 75%] …`.
pub fn is_progress(line: &str) -> bool {
    // CMake indents the progress of a trial build within its own error.
    if line.starts_with("    ") {
        return false;
    }
    let after_time =
        line.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.').trim_start_matches(' ');
    let count = after_time
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
        .map(|(count, _)| count.trim_start());
    count.is_some_and(|count| {
        count.starts_with(|c: char| c.is_ascii_digit()) && count.contains(['/', '%'])
    })
}

/// Whether the line is a heading or a frame of a crashed program's stack.
fn is_in_stack_dump(line: &str) -> bool {
    regex!(r"^(?:PLEASE submit a bug|Stack dump| *#?[0-9]+ +(?:[^ ]+ +)?0x[0-9a-f]{8})")
        .is_match(line)
}
