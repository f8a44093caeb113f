//! What a shell, Buildbot or another CI service says of the commands that it runs.

use crate::diagnose::block::{Line, Scope};
use crate::diagnose::cut::Cutter;
use crate::diagnose::rank::Turn;
use crate::text::regex;

/// GitHub Actions repeats a step's script under its heading, in at most this many lines.
const SCRIPT_LINES: usize = 500;

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    let text = line.text;
    if let Some(has_passed) = outcome(text) {
        // An annotated step can fail through its annotations, even if its exit code is 0.
        if has_passed && !cut.is_in_step {
            cut.turn(line, Turn::Passed);
        } else if !has_passed {
            cut.fail_above(line);
            cut.turn(line, Turn::Failed);
        }
    } else if text.starts_with("##[group]Run ") && skip_script(cut) {
        cut.turn(line, Turn::Passed);
    } else if text.starts_with("command timed out") {
        cut.close();
        cut.open.push(line);
    } else if text.starts_with("```") {
        cut.close();
    } else if text.starts_with("@@@STEP_FAILURE") || text.starts_with("@@@STEP_EXCEPTION") {
        cut.turns.push((line.number, Turn::Error));
    } else if step_heading(text.trim_start()).is_some() {
        if !text.contains(") warnings") {
            cut.note_failure(line);
        }
    } else if starts_command(text) && cut.open.scope == Scope::Log {
        cut.turn(line, Turn::NextCommand);
    } else if text == "..." || is_the_services_own(text) {
        // What follows a gap is not the output of the job that was last announced.
        if cut.open.lines.is_empty() {
            cut.open.progress = "";
        }
    } else {
        return false;
    }
    true
}

/// A line that a shell or a CI service prints among a command's output.
fn is_the_services_own(line: &str) -> bool {
    let own = regex!(concat!(
        r"^(?:\+ |@@@|##\[|travis_|\[Pipeline\] |section_(?:start|end):",
        r"|Cleaning up (?:project dir|file based)|Uploading artifacts for)"
    ));
    line.starts_with(['+', '@', '#', 't', '[', 's', 'C', 'U']) && own.is_match(line)
}

/// A shell's trace, a prompt, or the start of a step of a container's build or of mock's.
pub fn starts_command(line: &str) -> bool {
    line.starts_with(['+', '$', 'S', 'E'])
        && regex!(r"^(?:\++|\$|STEP [0-9/]+:|Step [0-9]+/[0-9]+ :|Executing command:) ")
            .is_match(line)
}

/// Whether the job passed, if the line says how it ended.
fn outcome(line: &str) -> Option<bool> {
    let ending = regex!(concat!(
        r"^(?:(?:program finished with exit code|(?:Error: )?Process completed with exit code",
        r#"|Done\. Your build exited with|The command ".*" (?:failed and )?exited with) (?<code>-?[0-9]+)"#,
        r"|(?<passed>Finished: SUCCESS|Job succeeded|Post job cleanup\.|Cleaning up orphan processes)$",
        r"|Finished: (?:FAILURE|UNSTABLE|ABORTED)$|ERROR: Job failed: (?:exit|command terminated))"
    ));
    if !line.starts_with(['p', 'E', 'P', 'D', 'T', 'F', 'J', 'C']) || !ending.is_match(line) {
        return None;
    }
    let found = ending.captures(line)?;
    Some(
        found.name("passed").is_some()
            || found.name("code").is_some_and(|code| code.as_str() == "0"),
    )
}

/// Whether the line says that a job is over.
pub fn is_ending(line: &str) -> bool {
    line.starts_with("command timed out") || line.starts_with("```") || outcome(line).is_some()
}

/// Skips the script that GitHub Actions repeats under a step's heading. Returns false for a group
/// of the same name that a script opened itself.
fn skip_script(cut: &mut Cutter<'_>) -> bool {
    let mut group = cut.ahead().take(SCRIPT_LINES).take_while(|line| *line != "##[endgroup]");
    let is_step = group.any(|line| line == "with:" || line.starts_with("shell: "));
    while is_step && cut.next_if(|line| !line.starts_with("##[")).is_some() {}
    is_step
}

/// The number and name in `Step 5 (ninja check 1) failure: …`.
pub fn step_heading(line: &str) -> Option<(i64, &str)> {
    let (number, rest) = line.strip_prefix("Step ")?.split_once(" (")?;
    let end = regex!(r"\) (?:failure|warnings|exception)(?::|$)").find(rest)?;
    Some((number.parse().ok()?, &rest[..end.start()]))
}

/// The words of a step's heading that say that it timed out.
pub fn timeout_in(heading: &str) -> Option<&str> {
    let timeout = regex!(r"[0-9]+ seconds (?:without output|elapsed).*|\(timed out\)$");
    Some(timeout.find(heading)?.as_str())
}
