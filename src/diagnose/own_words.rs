//! What a failed command itself said, or how it died, where no rule knows the wording.

use std::ops::Range;

use super::block::{Block, Exit, Line, Scope, Stream};
use super::cause::Cause;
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
    if is_crash {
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
    }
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
        r"|cannot|can't|could ?not|couldn't|unable|invalid|illegal|unsupported|unexpected(?:ly)?|unknown|unrecognized|undefined",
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
        r"|^g?make(?:\[[0-9]+\])?: |^ninja: |^(?:llvm-)?lit(?:\.py)?: |^program finished|^elapsedTime|^Microsoft \(R\)|^Copyright",
        r"|^lldb version |^  (?:clang|llvm) revision |^Change dir to: ",
        r"|^-- |recipe for target|^Use --[a-z_]+ to see|^# (?:Configuration|Execution platform): |^ +\(?(?:cd|exec env) .*\\$|^    [A-Z_]+=.*\\$",
        r"|error: (?:Consult http|Run with LIBOMPTARGET|Source location information)"
    ))
    .is_match(line)
}

/// What a crash with no stated reason still shows: the signal, and the function that it hit.
fn crash(block: &Block<'_>, ending: Option<String>) -> String {
    let mut message = "crash".to_owned();
    if block.text.contains("Stack dump:") || block.text.contains("PLEASE submit a bug report") {
        message += " (stack dump)";
    }
    let frames = regex!(
        r"(?m)^ *(?:#[0-9]+ +0x[0-9a-fA-F]+|[0-9]+ +[^ \n]+ +0x[0-9a-f]+) +(?:in )?([A-Za-z_][^ (\n]*|\(anonymous namespace\)[^ (\n]*)"
    );
    let is_handler = regex!(
        r"^llvm::sys::|Signal|Interceptor|CrashRecovery|^_|^(?:raise|abort|gsignal|pthread_kill|HandleAbort)$"
    );
    let mut functions = frames.captures_iter(&block.text).filter_map(|frame| frame.get(1));
    let first_own = functions.find(|function| !is_handler.is_match(function.as_str()));
    // An excerpt that starts below the top of the stack shows only callers.
    let top = regex!(r"(?m)^ *#?0 |llvm::sys::|Signal| (?:__restore_rt|raise|abort)(?-u:\b)");
    if let Some(function) = first_own.filter(|_| top.is_match(&block.text)) {
        message += &format!(" in {}", function.as_str());
    }
    let signal = regex!(concat!(
        r"(?:qemu: .*|Fatal Python error: )?(?:[Ss]egmentation fault|Illegal instruction|Bus error|Aborted|Abort trap|Floating point exception|Trace/[A-Za-z]+ trap)\)?",
        r"|Exception Code: .*|frontend command failed [^(\n]*"
    ));
    let details =
        signal.find(&block.text).map(|found| found.as_str().to_owned()).into_iter().chain(ending);
    details.fold(message, |message, detail| format!("{message}: {detail}"))
}

/// How a process died, by the status that Python, a shell, make or Windows gives for it.
pub fn signal(status: &str) -> Option<&'static str> {
    Some(match status.to_ascii_lowercase().as_str() {
        "-4" | "132" | "0xc000001d" | "3221225501" => "died of an illegal instruction",
        "-5" | "133" | "0x80000003" | "2147483651" => "died of a trap",
        "-6" | "134" | "0xc0000409" | "3221226505" | "aborted" | "abort trap" => "aborted",
        "-7" | "135" => "died of a bus error",
        "-8" | "136" | "floating point exception" => "died of an arithmetic fault",
        "-9" | "137" | "-15" | "143" | "terminated" => "was killed",
        "-11" | "139" | "0xc0000005" | "3221225477" => "died of a segmentation fault",
        "0xc00000fd" | "3221225725" => "died of a stack overflow",
        "0xc0000135" | "3221225781" => "couldn't load a DLL",
        _ => return None,
    })
}

fn ending(exit: Exit<'_>, how: &str) -> String {
    match program(&exit) {
        Some(program) => {
            format!("{program} {how} (command failed with exit status: {})", exit.status)
        }
        None => format!("the test {how} (Exit Code: {})", exit.status),
    }
}

/// The name of the program that a command runs.
fn program<'a>(exit: &Exit<'a>) -> Option<&'a str> {
    let mut words = exit.command?.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    words.find(|word| *word != "env" && !word.contains('='))?.rsplit(['/', '\\']).next()
}
