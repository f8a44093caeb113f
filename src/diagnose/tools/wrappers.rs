//! What a wrapper says of the command that it ran. rpmbuild, Docker, npm and their like can only say
//! that the command failed or succeeded, or that they will try it again.

use crate::diagnose::block::{Line, Scope, Stream};
use crate::diagnose::cut::Cutter;
use crate::diagnose::rank::Turn;
use crate::diagnose::sequel::News;
use crate::text::{finder, regex};

/// An exit status is looked for in this many bytes at a line's end.
const STATUS_LENGTH: usize = 60;

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    let text = line.text;
    if cut.open.scope != Scope::Log {
        return false;
    }
    if announces_retry(text) {
        cut.close();
        cut.tell(line, News::Retry);
    } else if let Some(margin) = quotes_output_below(text) {
        cut.turn(line, Turn::NextCommand);
        cut.indent_by(margin);
    } else if is_closing(text) {
        // The line stays in the block, since a rule may know more of it than that something failed.
        cut.fail_above(line).keep(line.printed_by(Stream::Runner));
        cut.close();
    } else if says_it_succeeded(text) {
        cut.turn(line, Turn::Succeeded);
    } else {
        return is_advice(text);
    }
    true
}

/// Whether the line says only that something else failed.
pub fn is_closing(line: &str) -> bool {
    let by_name = regex!(concat!(
        // rpmbuild, mock and Debian's tools.
        r"^ *(?:(?:error: )?Bad exit status from |Child return code was: [1-9]|ERROR: (?:Exception\(|Command failed:)",
        r"|Copr build error: |dh_[a-z_]+: error: .* (?:returned exit code|died with signal) |E: Build failure ",
        // Containers and CI services.
        r"|Error: (?:error )?building at STEP |(?:#[0-9]+ )?ERROR: (?:failed to (?:solve|build)|process |executor failed)",
        r"|Build step '.*' marked build as failure",
        // The package managers and build tools of languages.
        r"|\[end of output\]|ERROR: (?:Failed building wheel|Could not build wheels|InvocationError)|[^ ]+: exit [1-9][0-9]* \(",
        r"|error: (?:could not compile|aborting due to|test failed, to rerun|build failed$)|FAIL\t|FAIL$",
        r"|npm (?:ERR!|error) (?:code ELIFECYCLE|Test failed|Lifecycle script)|ELIFECYCLE ",
        r"|BUILD FAILED in |Command failed with status \()"
    ));
    // An indented line is part of a longer message, such as CMake's.
    by_name.is_match(line) || (!line.starts_with(' ') && ends_in_a_status(line))
}

/// Whether an error's message says only how another program exited.
pub fn is_only_a_status(message: &str) -> bool {
    regex!(concat!(
        r"^\s*(?:[^:\n]|:[^ ])*(?:returned|exited|ended|finished|failed)(?: with)?(?: (?:exit|error|non-zero|code|status))*:? -?[0-9]+\.?\s*$",
        r"|^Bad exit status from "
    ))
    .is_match(message)
}

fn ends_in_a_status(line: &str) -> bool {
    let status = regex!(concat!(
        r"(?i-u)(?:(?:returned|exited|ended|finished|failed)(?: with| an?)?(?: (?:exit|error|non-?zero|return))* (?:code|status|value)",
        r"|(?:^|[ (])exit (?:code|status)|exited with):? \(?-?[1-9][0-9]*\)?$"
    ));
    let line = line.trim_end_matches('.');
    line.trim_end_matches(')').ends_with(|c: char| c.is_ascii_digit())
        && status
            .is_match(&line[line.ceil_char_boundary(line.len().saturating_sub(STATUS_LENGTH))..])
}

/// The indent of a failed command's output, which pip and Cargo hold back and then quote.
fn quotes_output_below(line: &str) -> Option<usize> {
    let heading = line.trim_start_matches(' ');
    let indent = line.len() - heading.len();
    if heading.starts_with("╰─> [") {
        Some(indent + 4)
    } else {
        (heading == "--- stderr").then_some(indent)
    }
}

/// The words have to open the line or follow "failed", since tools also advise running them again.
fn announces_retry(line: &str) -> bool {
    let words = regex!(concat!(
        r"^[-=>*#.,:;!0-9() ]*(?:(?i-u:warning|info): )?",
        r"(?i-u:(?:will )?re-?(?:try|run)(?:n?ing)?(?:$|\.\.|, | (?:the |[0-9]+ )?(?:fail|flaky|test|in [0-9]|attempt|[#(]?[0-9]))|trying again)",
        r"|^[-=>*#.,:;! ]*(?i-u:attempt) #?[2-9](?:$|[ /:.])|^run-last-failure: rerun "
    ));
    let after_failure =
        finder!(" failed").find(line.as_bytes()).map(|at| &line[at + " failed".len()..]);
    words.is_match(line) || after_failure.is_some_and(|rest| words.is_match(rest))
}

fn says_it_succeeded(line: &str) -> bool {
    regex!(
        r"^(?:Successfully installed |\[INFO\] BUILD SUCCESS|BUILD SUCCESSFUL|Child return code was: 0|build succeeded[.,])"
    )
    .is_match(line)
}

/// Lines that a wrapper adds to every failure.
fn is_advice(line: &str) -> bool {
    regex!(concat!(
        r"^ *(?:RPM build errors:$|error: (?:subprocess-exited-with-error|metadata-generation-failed|legacy-install-failure)$",
        r"|× .* did not run successfully|│ exit code: |error: failed to run custom build command |rake aborted!$",
        r"|\[INFO\] BUILD FAILURE|\[ERROR\] COMPILATION ERROR|FAILURE: Build (?:failed|completed) with )"
    ))
    .is_match(line)
}
