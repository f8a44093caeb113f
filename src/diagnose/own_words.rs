//! What a failed command itself said, where no rule knows the wording.

use std::ops::Range;

use super::block::{Block, Line, Scope, Stream};
use super::cause::Cause;
use super::endings::{crash, ending, program, signal};
use super::rules::Hit;
use crate::model::Kind;
use crate::text::regex;

/// A message goes on for this many lines after its first.
const MORE_LINES: usize = 3;
const BODY_LINES: usize = 40;
const NEARBY_LINES: usize = 6;

pub struct Words<'a> {
    line: &'a str,
    message: String,
    reason: String,
    /// Whether the words themselves speak of a fault.
    pub is_complaint: bool,
    stream: Stream,
}

impl<'a> Words<'a> {
    pub fn replace(self, cause: &mut Cause<'a>) {
        (cause.rule, cause.shown_by) = ("command-output", Some(self.line));
        (cause.message, cause.reason) = (self.message, self.reason);
        (cause.file, cause.line) = (None, None);
        // Words that speak of no fault could be anything, so they are no identity on their own.
        (cause.is_generic, cause.is_fallback) = (!self.is_complaint, false);
    }
}

/// Puts what came before a consequence in its place, or else adds how the command died.
pub fn look_behind<'a>(cause: &mut Cause<'a>, block: &'a Block<'a>, hit: &Hit<'a>) {
    let (is_mismatch, is_crash) = (hit.rule.with_source, hit.rule.any_tool);
    let earlier_exit =
        block.exit.filter(|exit| !program(exit).is_some_and(|name| name.starts_with("FileCheck")));
    let failed_earlier = earlier_exit.is_some_and(|exit| exit.command.is_some());
    let end = if hit.rule.fallback { usize::MAX } else { hit.start() };
    // Loose lines are about other things, unless they come just before a crash or a failed link.
    let start = match block.scope {
        Scope::Log if is_crash || hit.rule.kind == Kind::Link => {
            let mut before = block.lines.iter().rev().skip_while(|line| line.start >= end);
            before.nth(NEARBY_LINES - 1).map_or(0, |line| line.start)
        }
        Scope::Log => end,
        Scope::Build | Scope::Test => 0,
    };
    // A tool can print a lot and still pass, so a mismatch yields only to a plain fault.
    let words = of_command(block, start..end).filter(|words| {
        words.is_complaint
            || !(is_mismatch || is_crash)
            || (failed_earlier
                && is_mismatch
                && !block.lines.iter().any(|line| line.stream == Stream::Piped))
    });
    let death = earlier_exit.and_then(|exit| Some((exit, signal(exit.status)?)));
    // A signal says more than whatever the command happened to print last.
    let is_telling = |words: &Words<'_>| words.is_complaint || words.stream == Stream::Stderr;
    if let Some(words) = words.filter(|words| is_telling(words) || death.is_none()) {
        return words.replace(cause);
    }
    if is_crash && hit.rule.generic {
        cause.message = crash(block, death.map(|(exit, how)| ending(exit, how)));
    } else if let Some((exit, how)) = death {
        let ending = ending(exit, how);
        cause.message =
            if is_mismatch { format!("{ending}, and then {}", cause.message) } else { ending };
        (cause.rule, cause.reason, cause.is_generic) = ("signal", "crash ".to_owned(), true);
        cause.is_fallback = false;
    } else if let Some(exit) = earlier_exit.filter(|_| failed_earlier && !is_mismatch) {
        let then =
            if hit.rule.fallback { String::new() } else { format!(", and then {}", cause.message) };
        cause.message = ending(exit, "failed without a word") + &then;
        // The signature stays, since lit's external shell doesn't name the command.
        cause.rule = "exit-status";
    } else if let Some(exit) = block.exit.filter(|_| hit.rule.fallback && is_silent(block)) {
        (cause.rule, cause.message) = ("exit-status", ending(exit, "failed without a word"));
    }
}

/// Whether the log shows all from a test's last command to its end, and no output there.
fn is_silent(block: &Block<'_>) -> bool {
    let is_empty = |line: &Line<'_>| line.stream == Stream::Runner || line.text.is_empty();
    block.command.is_some() && block.is_whole && !block.has_gap && block.lines.iter().all(is_empty)
}

/// What another program said above an error in a test. The rest of a pipe fails on what that left unwritten.
pub fn earlier_in_pipe<'a>(block: &'a Block<'a>, hit: &Hit<'a>) -> Option<Words<'a>> {
    let error = block.lines[block.line_index(hit.start())?];
    let later = speaker(error.text)?;
    let words = of_command(block, 0..hit.start())?;
    let is_another = speaker(words.line)? != later;
    (is_another && words.is_complaint && words.stream == error.stream).then_some(words)
}

/// The program that a line starts with, as in `/w/bin/llc: …`.
fn speaker(line: &str) -> Option<&str> {
    let name = regex!(r"^(?:[^ ]*[/\\])?([a-z][A-Za-z0-9_.+-]*)(?: error)?: ").captures(line)?;
    Some(name.get(1)?.as_str()).filter(|name| *name != "error")
}

/// The first complaint in `part` of the text, or else whatever a command that is known to have failed said.
pub fn of_command<'a>(block: &'a Block<'a>, part: Range<usize>) -> Option<Words<'a>> {
    let lines: Vec<&Line<'a>> = (block.lines.iter())
        .skip_while(|line| line.start < part.start)
        .filter(|line| line.start + line.text.len() < part.end || line.stream == Stream::Piped)
        .filter(|line| line.stream != Stream::Runner && !is_noise(line.text))
        .collect();
    let first = |stream: Option<Stream>, test: fn(&str) -> bool| {
        lines
            .iter()
            .position(|line| stream.is_none_or(|stream| line.stream == stream) && test(line.text))
    };
    let complaint = first(Some(Stream::Stderr), is_complaint).or_else(|| first(None, is_complaint));
    let has_ended = block.is_whole || part.end < usize::MAX;
    let index = complaint.or_else(|| {
        let first_line =
            first(Some(Stream::Stderr), |_| true).or((block.scope == Scope::Build).then_some(0));
        first_line.or(lines.len().checked_sub(1)).filter(|_| has_ended)
    })?;
    let (line, rest) = lines.get(index..)?.split_first()?;
    let more: Vec<&str> = (rest.iter().take(MORE_LINES))
        .take_while(|next| next.stream == line.stream)
        .map(|next| next.text)
        .collect();
    let message = [&[line.text], more.as_slice()].concat().join("\n");
    // A line that ends in a colon is only the header of what went wrong.
    let reason = if line.text.ends_with(':') { message.clone() } else { line.text.to_owned() };
    Some(Words {
        line: line.text,
        message,
        reason,
        is_complaint: complaint.is_some(),
        stream: line.stream,
    })
}

/// The lines after `end` that say what a header only announced. A traceback says it below its frames.
pub fn under_header(block: &Block<'_>, end: usize) -> String {
    let below = &block.lines[block.lines.partition_point(|line| line.start < end)..];
    let mut lines = (below.iter().take(BODY_LINES))
        .filter(|line| line.stream != Stream::Runner && !is_noise(line.text))
        .map(|line| line.text)
        .take_while(|line| !line.contains(": error: "))
        .peekable();
    if lines.next_if(|line| line.trim_start().starts_with("Traceback ")).is_some() {
        return lines.find(|line| !line.starts_with([' ', '\t'])).unwrap_or_default().to_owned();
    }
    lines.take(MORE_LINES).collect::<Vec<_>>().join("\n")
}

fn is_complaint(line: &str) -> bool {
    // A path, a flag or an identifier can hold any of these words.
    regex!(concat!(
        r#"(?i-u)(?:^|[ \t(\[*"':=])(?:[a-z]*errors?|fail(?:s|ed|ure)?|fatal|abort(?:ed|ing)?|assert(?:ion)?|panic(?:ked)?|exception|thrown"#,
        r"|cannot|can't|could ?not|couldn't|unable|invalid|illegal|unsupported|unexpected(?:ly)?|unknown|unrecogni[sz]ed|undefined",
        r"|not found|not loaded|no such|too (?:many|big|large|long)|missing|denied|refused|mismatch|differ|corrupt(?:ed|ion)?|double free|smashing|fault|overflow|killed|timed out|not yet implemented|not recognized|malformed|truncated|bad",
        r"|not permitted|(?:is|not) a directory|file exists|broken pipe|busy)",
        r"(?:$|[ \t:!,)\]]|\.(?:$| ))",
        // A shell speaks only of faults.
        r"|^(?:[a-z/]*/)?(?:ba|da)?sh: "
    ))
    .is_match(line)
}

/// Lines that surround a failure without saying anything of it.
fn is_noise(line: &str) -> bool {
    regex!(concat!(
        r"^[^0-9A-Za-z]*$|(?:^|: )(?i-u:warning|note|remark)(?::| [A-Z][0-9]+:)|^In file included from|^ +from .*[:,]$|: In .*:$",
        r"|^[0-9]+ (?:warning|error)s? (?:and .*)?generated|^ *#[0-9]+ +0x|^(?:PASS|XFAIL|UNSUPPORTED|SKIPPED|INFO): ",
        r"|^\[(?:=+|-+| +PASSED +)\]|^(?:cd|Skipping|Note:|Running main|Ran|Config=.*|Testing Time:|Total Discovered|Input file:|Check file:) ",
        r"|^ +(?:Passed|Failed|Unsupported|Skipped|Expectedly Failed) *: +[0-9]|^-dump-input|^Input was:|^Testing:|^FAIL$|^shard JSON output",
        // make names a program first where it couldn't start it, and that is a cause.
        r"|^g?make(?:\[[0-9]+\])?: [^ ]*[^ :](?: |$)|^ninja: |^(?:llvm-)?lit(?:\.py)?: |^program finished|^elapsedTime|^Microsoft \(R\)|^Copyright",
        r"|^lldb version |^  (?:clang|llvm) revision |^Change dir to: ",
        r"|^-- |recipe for target|^Use --[a-z_]+ to see|^# (?:Configuration|Execution platform): |^ +\(?(?:cd|exec env) .*\\$|^    [A-Z_]+=.*\\$",
        r"|error: (?:Consult http|Run with LIBOMPTARGET|Source location information)"
    ))
    .is_match(line)
}
