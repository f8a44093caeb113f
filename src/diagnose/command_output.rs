//! Takes the cause from a failed command's output, where no rule knows its wording.

use std::ops::Range;

use super::block::{Block, Extent, Line, Scope, Stream, Text};
use super::candidate::Candidate;
use super::endings::{crash, ending, program, signal};
use super::rules::{Hit, Role};
use crate::model::Kind;
use crate::text::{non_empty, regex, squeeze};

/// A message goes on for this many lines after its first.
const MORE_LINES: usize = 3;
const BODY_LINES: usize = 40;
const NEARBY_LINES: usize = 6;
/// A wrapped message goes on for at most this many lines.
const WRAPPED_LINES: usize = 4;

pub struct Words<'a> {
    line: Line<'a>,
    message: String,
    /// Whether the line has a word such as "error" or "cannot".
    pub is_complaint: bool,
}

impl Words<'_> {
    pub fn replace(self, found: &mut Candidate) {
        // A line that ends in a colon is only the header of what went wrong.
        let is_header = self.line.text.ends_with(':');
        found.reason = if is_header { self.message.clone() } else { self.line.text.to_owned() };
        // Output that mentions no fault could be about anything, so it is too generic for a
        // signature.
        (found.is_generic, found.is_bare) = (!self.is_complaint, false);
        let cause = &mut found.cause;
        (cause.rule, cause.message) = ("command-output".to_owned(), Some(self.message));
        (cause.file, cause.line, cause.log_line) = (None, None, Some(self.line.number));
    }
}

/// A rule has matched only a consequence, on the line at `end`. This replaces it with the reason
/// above it, or else adds how the command died.
pub fn look_behind(found: &mut Candidate, block: &Block<'_>, text: &Text, role: Role, end: usize) {
    let is_mismatch = role == Role::Mismatch;
    let earlier_exit =
        block.exit.filter(|exit| !program(exit).is_some_and(|name| name.starts_with("FileCheck")));
    let failed_earlier = earlier_exit.is_some_and(|exit| exit.command.is_some());
    // Loose lines are usually unrelated, so only those just above a crash or a closing line are
    // read.
    let start = match block.scope {
        Scope::Log if is_mismatch => end,
        Scope::Log => end.saturating_sub(NEARBY_LINES),
        _ => 0,
    };
    // A tool can print a lot and still pass, so most consequences give way only to a clear
    // complaint.
    let is_heard = failed_earlier && !block.lines.iter().any(|line| line.stream == Stream::Piped);
    let takes_any_words = role == Role::Closing || (is_mismatch && is_heard);
    let death = earlier_exit.and_then(|exit| Some((exit, signal(exit.status)?)));
    if let Some(words) = of_command(block, start..end) {
        // A signal says more than whatever the command happened to print last.
        let is_telling = words.line.stream == Stream::Stderr || death.is_none();
        if words.is_complaint || (takes_any_words && is_telling) {
            return words.replace(found);
        }
    }
    let cause = &mut found.cause;
    let then = cause.message.as_ref().filter(|_| !found.is_bare);
    let then = then.map(|message| format!(", and then {message}")).unwrap_or_default();
    if role == Role::Crash {
        cause.message = Some(crash(block, text, death.map(|(exit, how)| ending(exit, how))));
    } else if let Some((exit, how)) = death {
        cause.message = Some(ending(exit, how) + if is_mismatch { &then } else { "" });
        (cause.rule, found.reason) = ("signal".to_owned(), "crash ".to_owned());
        (found.is_generic, found.is_bare) = (true, false);
    } else if let Some(exit) = block.exit
        && ((failed_earlier && !is_mismatch) || (found.is_bare && is_silent(block)))
    {
        // The signature is left as it is, so that it matches logs from lit's external shell, which
        // doesn't name the command.
        cause.message = Some(ending(exit, "failed without a word") + &then);
        cause.rule = "exit-status".to_owned();
    }
}

/// Whether the log covers a test from its last command to its end, and shows no output there.
fn is_silent(block: &Block<'_>) -> bool {
    let is_empty = |line: &Line<'_>| line.stream == Stream::Runner || line.text.is_empty();
    block.command.is_some() && block.extent == Extent::Whole && block.lines.iter().all(is_empty)
}

/// Replaces an error with an earlier program's complaint above it. When one program in a pipe
/// fails, the later ones fail on its missing output.
pub fn look_up_the_pipe(found: &mut Candidate, block: &Block<'_>, position: usize) {
    if let Some(error) = block.lines.get(position)
        && let Some(later) = speaker(error.text)
        && let Some(words) = of_command(block, 0..position)
        && speaker(words.line.text).is_some_and(|earlier| earlier != later)
        && words.is_complaint
        && words.line.stream == error.stream
    {
        words.replace(found);
    }
}

/// The first complaint among the last lines that a program makes under its own name.
pub fn under_a_name<'a>(block: &Block<'a>) -> Option<Words<'a>> {
    // A compiler's own closing lines only repeat its errors.
    let compiler = regex!(r"^(?:cc1|collect2|clang|g?cc|[cg]\+\+)");
    let is_named = |line: &&Line<'_>| {
        speaker(line.text).is_some_and(|name| !compiler.is_match(name)) && is_complaint(line.text)
    };
    let last = block.lines.iter().rev().filter(|line| says_something(line)).take(NEARBY_LINES);
    let line = *last.filter(is_named).last()?;
    Some(Words { line, message: line.text.to_owned(), is_complaint: true })
}

/// Whether the complaint is from a program that only handles files, whatever the target's name says.
pub fn is_from_a_file_tool(block: &Block<'_>) -> bool {
    let tool = regex!("^(?:cp|mv|ln|rm|mkdir|install|cat|chmod|touch|tar|rsync)$");
    let name = under_a_name(block).and_then(|words| speaker(words.line.text));
    name.is_some_and(|name| tool.is_match(name))
}

/// Whether a failed command printed other things from this position to its end, with no more word of
/// git or of its exit status.
pub fn goes_on_without_git(block: &Block<'_>, position: usize) -> bool {
    let of_git = regex!(r"(?i-u)git|repositor|remote|clon|fetch|checkout|submodule|fatal|\b128\b");
    let below = block.lines.get(position..).unwrap_or_default();
    block.has_failed
        && !below.iter().chain(&block.opening).any(|line| of_git.is_match(line.text))
        && below.iter().filter(|line| says_something(line)).nth(1).is_some()
}

/// The program that a line starts with, as in `/w/bin/llc: …`.
fn speaker(line: &str) -> Option<&str> {
    let name = regex!(r"^(?:[^ ]*[/\\])?([a-z][A-Za-z0-9_.+-]*)(?: error)?: ").captures(line)?;
    Some(name.get(1)?.as_str()).filter(|name| *name != "error")
}

/// The first complaint in `part` of the lines. Failing that, the output of a command that is known
/// to have failed.
pub fn of_command<'a>(block: &Block<'a>, part: Range<usize>) -> Option<Words<'a>> {
    let numbered = block.lines.iter().enumerate().skip(part.start);
    let own = numbered.filter(|(index, line)| *index < part.end || line.stream == Stream::Piped);
    let mut lines = Vec::from_iter(own.map(|(_, line)| *line).filter(says_something));
    if block.scope == Scope::Log {
        drop_tracebacks(&mut lines);
    }
    // Where jobs' output is mixed, or the command's start is unmarked, only the last lines surely
    // belong to it.
    let is_unmarked = block.extent == Extent::Mixed || block.scope == Scope::Log;
    if is_unmarked {
        lines.drain(..lines.len().saturating_sub(NEARBY_LINES));
    }
    let on_stderr = |line: &Line<'_>| line.stream == Stream::Stderr;
    let complaint = (lines.iter().position(|line| line.stream == Stream::Reason))
        .or_else(|| lines.iter().position(|line| on_stderr(line) && is_complaint(line.text)))
        .or_else(|| lines.iter().position(|line| is_complaint(line.text)));
    let has_ended = block.extent == Extent::Whole || part.end < usize::MAX;
    let index = complaint.or_else(|| {
        let first = lines.iter().position(on_stderr).or((block.scope == Scope::Build).then_some(0));
        first.or(lines.len().checked_sub(1)).filter(|_| has_ended)
    })?;
    let line = *lines.get(index)?;
    let more =
        lines[index..].iter().take(MORE_LINES + 1).take_while(|next| next.stream == line.stream);
    let message = Vec::from_iter(more.map(|next| next.text)).join("\n");
    Some(Words { line, message, is_complaint: complaint.is_some() })
}

/// A script's frames say only where it ran the command that failed.
fn drop_tracebacks(lines: &mut Vec<Line<'_>>) {
    let mut is_in_traceback = false;
    lines.retain(|line| {
        is_in_traceback = line.text.starts_with("Traceback (")
            || line.text.starts_with("  File \"")
            || (is_in_traceback && line.text.starts_with(' '));
        !is_in_traceback
    });
}

/// What follows a rule's match, if that is only a header or the first line of a wrapped error.
pub fn rest_of_message(
    block: &Block<'_>,
    text: &Text,
    hit: &Hit<'_>,
    message: &str,
) -> Option<String> {
    let is_header = |text: &str| text.trim_end().ends_with(':');
    let next = text.line_at(hit.end().saturating_sub(1)) + 1;
    let below = block.lines.get(next..)?;
    if is_header(message) && is_header(&text.joined[..hit.end()]) {
        return Some(under_header(below));
    }
    // A compiler quotes the source right below its message, so any lines between are that message.
    let (source, _) = block.next_source(next).filter(|_| hit.rule.kind == Kind::Compile)?;
    let wrapped = Vec::from_iter(
        below.iter().take((source - next).min(WRAPPED_LINES + 1)).map(|line| line.text),
    );
    let is_words = |line: &&str| {
        !line.is_empty() && !regex!(r"(?:error|warning|note): |:[0-9]+[:,]").is_match(line)
    };
    let ends_its_line = text.joined[hit.end()..].starts_with('\n');
    let is_wrapped =
        ends_its_line && wrapped.len() <= WRAPPED_LINES && wrapped.iter().all(is_words);
    non_empty(&squeeze(&wrapped.join(" "))).filter(|_| is_wrapped)
}

/// The lines that explain a header line. In a traceback, they come below the frames.
fn under_header(below: &[Line<'_>]) -> String {
    let mut lines = (below.iter().take(BODY_LINES))
        .filter(|line| says_something(line))
        .map(|line| line.text)
        .take_while(|line| !regex!(": (?:error|ERROR|WARNING|SEVERE|CRITICAL): ").is_match(line))
        .peekable();
    if lines.next_if(|line| line.trim_start().starts_with("Traceback ")).is_some() {
        return lines.find(|line| !line.starts_with([' ', '\t'])).unwrap_or_default().to_owned();
    }
    lines.take(MORE_LINES).collect::<Vec<_>>().join("\n")
}

fn says_something(line: &Line<'_>) -> bool {
    line.stream != Stream::Runner && !is_noise(line.text)
}

fn is_complaint(line: &str) -> bool {
    // A path, a flag or an identifier can hold any of these words.
    regex!(concat!(
        r#"(?i-u)(?:^|[ \t(\[*"':=])(?:[a-z]*errors?|fail(?:s|ed|ure)?|fatal|abort(?:ed|ing)?|assert(?:ion)?|panic(?:ked)?|exception|thrown"#,
        r"|cannot|can't|could ?not|couldn't|unable|invalid|illegal|unsupported|unexpected(?:ly)?|unknown|unrecogni[sz]ed|undefined",
        r"|not found|not loaded|no such|too (?:many|big|large|long)|missing|denied|refused|mismatch|differ|corrupt(?:ed|ion)?|double free|smashing|fault|overflow|killed|timed out|not yet implemented|not recognized|malformed|truncated|bad",
        r"|not permitted|(?:is|not) a directory|file exists|broken pipe|busy)",
        r"(?:$|[ \t:!,)\]]|\.(?:$| ))",
        // A shell prints under its own name only when something is wrong.
        r"|^(?:[a-z/]*/)?(?:ba|da)?sh: "
    ))
    .is_match(line)
}

/// Lines that surround a failure without saying anything of it.
fn is_noise(line: &str) -> bool {
    regex!(concat!(
        r"^[^0-9A-Za-z]*$|(?:^|: )(?i-u:warning|note|remark)(?::| [A-Z][0-9]+:)|^In file included from|^ +from .*[:,]$|: In .*:$",
        r"|^[0-9]+ (?:warning|error)s? (?:and .*)?generated|^ *#[0-9]+ +0x|Program arguments:|^(?:PASS|XFAIL|UNSUPPORTED|SKIPPED|INFO): ",
        r"|^\[(?:=+|-+| +PASSED +)\]|^(?:cd|Skipping|Note:|Running main|Ran|Config=.*|Testing Time:|Total Discovered|Input file:|Check file:) ",
        r"|^ +(?:Passed|Failed|Unsupported|Skipped|Expectedly Failed) *: +[0-9]|^-dump-input|^Input was:|^Testing:|^FAIL$|^shard JSON output",
        // This leaves out "make: cc: …", which says that make couldn't start a program and so is a
        // cause.
        r"|^g?make(?:\[[0-9]+\])?: [^ ]*[^ :](?: |$)|^ninja: |^(?:llvm-)?lit(?:\.py)?: |^program finished|^elapsedTime|^Microsoft \(R\)|^Copyright",
        r"|^lldb version |^  (?:clang|llvm) revision |^Change dir to: |^build (?:finished|succeeded)| is already installed\.$|^\s+(?:at [^ ].*[0-9)]|\.\.\. [0-9]+ more)$",
        r"|^-- |recipe for target|^Use --[a-z_]+ to see|^# (?:Configuration|Execution platform): |^ +\(?(?:cd|exec env) .*\\$|^    [A-Z_]+=.*\\$",
        // The short form in which Kbuild and Automake announce a command.
        r"|^  [A-Z][A-Z0-9_]+ +(?:\[M\] +)?[^ ]+$",
        r"|error: (?:Consult http|Run with LIBOMPTARGET|Source location information)"
    ))
    .is_match(line)
}
