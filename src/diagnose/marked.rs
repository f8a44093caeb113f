//! The causes in a log whose sender has marked the lines that matter. Each is a cause, even if it is
//! only a warning or no rule knows its words.

use super::paths::resolve_dots;
use super::reader::LogReader;
use super::rules::Rules;
use super::search::MESSAGE_LENGTH;
use super::signature;
use crate::model::{Cause, Kind};
use crate::text::{non_empty, regex, shorten, squeeze};

/// Stands for a rule where none knows a marked line.
const MARKED_LINE: &str = "marked-line";
/// A broken header can have thousands of lines marked.
const LINES_READ: usize = 100;

/// `lines` have their numbers. The causes are in their order.
pub fn causes<'l>(lines: impl Iterator<Item = (i64, &'l str)>, rules: &Rules) -> Vec<Cause> {
    let mut causes: Vec<Cause> = Vec::new();
    for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()).take(LINES_READ) {
        let cause = Cause { log_line: Some(number), ..of_line(line.trim(), rules) };
        let is_repeat = |own: &Cause| (&own.message, own.line) == (&cause.message, cause.line);
        if !causes.iter().any(is_repeat) {
            causes.push(cause);
        }
    }
    causes
}

fn of_line(line: &str, rules: &Rules) -> Cause {
    let mut reader = LogReader::new(rules);
    reader.push(line);
    let by_rule = reader.finish().causes.into_iter().next();
    let own = as_printed(line);
    match by_rule {
        // The rules would take its path for one in LLVM's tree.
        Some(cause) if cause.kind == Kind::Compile && own.file.is_some() => {
            Cause { rule: cause.rule, ..own }
        }
        Some(cause) if rules.is_users(&cause) => cause,
        Some(cause) if cause.signature.is_some() && cause.kind != Kind::Test => cause,
        _ => own,
    }
}

/// The line's place and words, in the form that compilers and checkers share.
fn as_printed(line: &str) -> Cause {
    let located = regex!(concat!(
        r"^(?:(?:[Ee]rror|[Ww]arning): )?(?<file>[^\s:]*[A-Za-z][^\s:]*)",
        r"(?::(?<line>[0-9]+)[0-9:.-]*|(?<suffix>\.[A-Za-z]+):) +",
        r"(?:(?:(?:fatal )?[Ee]rror|[Ww]arning|sparse): +)*(?<message>\S.*)"
    ));
    // A program's name can stand where a file's does.
    let is_file = |found: &regex::Captures<'_>| {
        !found["file"].starts_with(['<', '{'])
            && (found.name("line").is_some() || found["file"].contains('/'))
            && !resolve_dots(&found["file"]).is_empty()
    };
    let found = located.captures(line).filter(is_file);
    let group = |name: &str| Some(found.as_ref()?.name(name)?.as_str());
    let file = group("file").map(|file| format!("{file}{}", group("suffix").unwrap_or_default()));
    let message = squeeze(group("message").unwrap_or(line));
    let mut cause = Cause {
        rule: MARKED_LINE.to_owned(),
        kind: kind_of(line, file.is_some()),
        message: non_empty(&shorten(&message, MESSAGE_LENGTH)),
        file: file.as_deref().map(plain_path),
        line: group("line").and_then(|line| line.parse().ok()).filter(|line| *line > 0),
        ..Cause::default()
    };
    cause.signature = Some(signature::of(&cause, &message));
    cause
}

fn plain_path(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", resolve_dots(path).join("/"))
}

fn kind_of(line: &str, is_located: bool) -> Kind {
    let linker =
        regex!(r"^(?:\S*[/-])?ld(?:\.[a-z]+)?: |: modpost: |\] undefined!|Section mismatch");
    if linker.is_match(line) {
        Kind::Link
    } else if regex!(r"^\S*Kconfig\S*:|unmet direct dependencies").is_match(line) {
        Kind::Configure
    } else if regex!(r"^\S+\.rst:").is_match(line) {
        Kind::Docs
    } else if is_located || regex!(r"\[-W[^\]]+\]$|^[<{][a-z -]+[>}]:[0-9]").is_match(line) {
        Kind::Compile
    } else {
        Kind::Unknown
    }
}
