//! How a command ended: its exit status, its signal and its stack.

use super::block::{Block, Exit, Text};
use crate::text::regex;

/// Describes a crash that states no reason by its signal and the function that crashed.
pub fn crash(block: &Block<'_>, lines: &Text, ending: Option<String>) -> String {
    let text = lines.joined.as_str();
    let mut message = "crash".to_owned();
    if text.contains("Stack dump:") || text.contains("PLEASE submit a bug report") {
        message += " (stack dump)";
    }
    let frames = regex!(
        r"(?m)^ *(?:#[0-9]+ +0x[0-9a-fA-F]+|[0-9]+ +[^ \n]+ +0x[0-9a-f]+) +(?:in )?([A-Za-z_][^ (\n]*|\(anonymous namespace\)[^ (\n]*)"
    );
    let is_handler = regex!(
        r"^llvm::sys::|Signal|Interceptor|CrashRecovery|^_|^(?:raise|abort|gsignal|pthread_kill|HandleAbort)$"
    );
    let mut functions = frames.captures_iter(text).filter_map(|frame| frame.get(1));
    let first_own = functions.find(|function| !is_handler.is_match(function.as_str()));
    // An excerpt that starts below the top of the stack shows only callers.
    let top = regex!(r"(?m)^ *#?0 |llvm::sys::|Signal| (?:__restore_rt|raise|abort)(?-u:\b)");
    if let Some(function) = first_own.filter(|_| top.is_match(text)) {
        // If an unnamed frame of the program lies just above, the named function is only a caller.
        let above = lines.line_at(function.start()).checked_sub(1);
        let is_caller = above.map(|index| block.lines[index].text).is_some_and(|frame| {
            regex!(r"^ *#[0-9]+ +0x[0-9a-f]+ +\(/").is_match(frame)
                && !regex!(r"/(?:libc|libpthread)[.-]").is_match(frame)
        });
        message += &format!(" {} {}", if is_caller { "below" } else { "in" }, function.as_str());
    }
    let signal = regex!(concat!(
        r"(?:qemu: .*|Fatal Python error: )?(?:[Ss]egmentation fault|Illegal instruction|Bus error|Aborted|Abort trap|Floating point exception|Trace/[A-Za-z]+ trap)\)?",
        r"|Exception Code: .*|frontend command failed [^(\n]*"
    ));
    let details =
        signal.find(text).map(|found| found.as_str().to_owned()).into_iter().chain(ending);
    details.fold(message, |message, detail| format!("{message}: {detail}"))
}

/// How a command died, by make's or ninja's line for it. make names a signal in place of a status.
pub fn death_in(line: &str) -> Option<&'static str> {
    let status = regex!(
        r"^FAILED: \[code=([0-9]+)\]|\] Error (-?[0-9]+)$|\] (Aborted|Abort trap|Terminated|Floating point exception)"
    );
    signal(status.captures(line)?.extract::<1>().1[0])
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

pub fn ending(exit: Exit<'_>, how: &str) -> String {
    match program(&exit) {
        Some(program) => {
            format!("{program} {how} (command failed with exit status: {})", exit.status)
        }
        None => format!("the test {how} (Exit Code: {})", exit.status),
    }
}

/// The name of the program that a command runs.
pub fn program<'a>(exit: &Exit<'a>) -> Option<&'a str> {
    let mut words = exit.command?.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    words.find(|word| *word != "env" && !word.contains('='))?.rsplit(['/', '\\']).next()
}
