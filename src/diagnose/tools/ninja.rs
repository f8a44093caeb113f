//! ninja names a failed command above its output. Its progress lines, and make's, end a block.

use crate::diagnose::block::{Line, Scope};
use crate::diagnose::cut::Cutter;
use crate::diagnose::markers::{self, failed_outputs, is_progress, opens_block};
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

/// People cut the long command out of what they paste, so a tool's message can stand in its place.
fn is_command(line: &str) -> bool {
    let message = regex!(r"^(?:[^ ]{2,} ?: |CMake Error|Traceback |[A-Z][A-Za-z]+ [a-z]{2})");
    !message.is_match(line) && !opens_block(line) && !markers::opens_failed_list(line)
}

/// Whether the line is a heading or a frame of a crashed program's stack.
fn is_in_stack_dump(line: &str) -> bool {
    regex!(r"^(?:PLEASE submit a bug|Stack dump| *#?[0-9]+ +(?:[^ ]+ +)?0x[0-9a-f]{8})")
        .is_match(line)
}
