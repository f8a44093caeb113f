//! make names a failed target below its output, which it mixes with that of other jobs.

use crate::diagnose::block::{Block, Extent, Line, Scope};
use crate::diagnose::cut::Cutter;
use crate::diagnose::sequel::News;
use crate::model::Kind;
use crate::text::regex;

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    if cut.open.scope != Scope::Log {
        return false;
    }
    let Some(target) = failed_target(line.text) else { return false };
    if line.text.ends_with("(ignored)") {
        cut.pass_over();
        return true;
    }
    // Every make above the first repeats the failure, under a name such as `all`.
    if target.contains(['/', '.']) && !regex!(r"\.dir/(?:all|rule)$").is_match(target) {
        cut.fail_target_above(line, target);
        cut.tell(line, News::TargetFailed(target));
    } else {
        let runs_tests = regex!(r"(?:^|[_-])(?:check|tests?)(?:$|[_-])").is_match(target);
        cut.fail_above(line).kind = runs_tests.then_some(Kind::Test);
    }
    cut.close();
    true
}

pub fn failed_target(line: &str) -> Option<&str> {
    // An indented one belongs to a trial build, which CMake quotes.
    let failure = regex!(r"^(?:[^ ]*make[^ ]*: )?\*\*\* \[(?:.*:[0-9]+: )?([^\]]+)\] ");
    memchr::memchr(b'*', line.as_bytes())?;
    Some(failure.captures(line)?.get(1)?.as_str())
}

/// Cuts a message where other output begins. make's own line follows a command's output directly,
/// and another job can write into the middle of a line, since all jobs share one stderr.
pub fn cut_at_other_output(message: &mut String, block: &Block<'_>, rule_kind: Kind) {
    let is_mixed = block.extent == Extent::Mixed;
    if let Some(opening) = block.opening.filter(|_| is_mixed)
        && let Some(end) = message.find(&format!("\n{}", opening.text))
    {
        message.truncate(end);
    }
    let diagnostic = regex!(r"(?:/[^ :]*)?:[0-9]+:[0-9]+: (?:fatal error|error|warning|note): ");
    if rule_kind == Kind::Compile
        && (is_mixed || block.scope == Scope::Log)
        && let Some(another) = diagnostic.find(message).filter(|another| another.start() > 0)
    {
        message.truncate(another.start());
    }
}
