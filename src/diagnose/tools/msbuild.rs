//! MSBuild names a failed tool or custom rule below its output.

use crate::diagnose::block::{Line, Scope};
use crate::diagnose::cut::Cutter;
use crate::model::Kind;
use crate::text::{finder, regex};

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    if line.text.starts_with("Build FAILED") {
        cut.note_failure(line);
    }
    if cut.open.scope != Scope::Log || finder!("MSB").find(line.text.as_bytes()).is_none() {
        return false;
    }
    let Some((target, kind)) = failure(line.text) else { return false };
    cut.fail_target_above(line, target).kind = kind;
    cut.close();
    true
}

/// The target, and its kind where the line says more than the target's name does.
fn failure(line: &str) -> Option<(&str, Option<Kind>)> {
    let found = regex!(r#"[Ee]rror\sMSB(?:8066[:\t][^'"“]*['"“](?<rule>[^'"”;]+?)(?:\.rule)?(?:['"”;]|$)|6006[:\t][^"“]*["“](?<tool>[^"”]+)["”])"#)
        .captures(line)?;
    let Some(tool) = found.name("tool").map(|tool| tool.as_str()) else {
        // A rule that makes a file is named after it, in a folder that is only a hash.
        let rule = found.name("rule")?.as_str();
        let file = rule.rsplit(['/', '\\']).next().filter(|name| name.contains('.'));
        return Some((file.unwrap_or(rule), None));
    };
    let links = regex!(r"(?i-u)(?:link|lib)\.exe$").is_match(tool);
    Some((tool, Some(if links { Kind::Link } else { Kind::Compile })))
}
