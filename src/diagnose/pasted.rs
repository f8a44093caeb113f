//! Takes off what CI services, wrappers and quoting put around the lines of a log.

use regex::Regex;

use super::markers::{is_inside_test, is_listed_test, marker_start};
use crate::text::regex;

const LONGEST_PREFIX: usize = 100;

/// Takes the known prefixes off a log's lines, in their order.
#[derive(Default)]
pub struct Prefixes {
    /// The prefix's length while a diff goes on, since its new lines start as Markdown's quotes do.
    in_diff: Option<usize>,
}

impl Prefixes {
    pub fn strip<'a>(&mut self, line: &'a str) -> &'a str {
        let rest = self.in_diff.and_then(|length| line.get(length..));
        if let Some(rest) = rest.filter(|rest| rest.starts_with(['<', '>']) || *rest == "---") {
            return rest;
        }
        let rest = without_prefix(line);
        let opens_hunk = regex!(r"^[0-9,]+[acd][0-9,]+$").is_match(rest);
        self.in_diff = opens_hunk.then_some(line.len() - rest.len());
        rest
    }
}

fn without_prefix(line: &str) -> &str {
    let prefix = regex!(concat!(
        // Markdown's quoting.
        r"^(?:>(?: |$))*",
        // GitHub Actions, with the job and step of `gh run view --log`, and Jenkins.
        r"(?:(?:[^\t]*\t[^\t]*\t\x{feff}?)?\[?[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,}Z\]?(?: |$)",
        // The time of day, after a date in any order.
        r"| *[\[(]?(?:(?:[0-9/.-]{8,10}|[A-Z][a-z]{2} [ 0-9][0-9]) )?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[:.,][0-9]{3,9})?[\])]?:?(?:\s|$)",
        // Buildkite, BitBake, Docker, the Open Build Service and Spack.
        r"|(?:  )?\|(?: |$)|#[0-9]+ [0-9]+\.[0-9]+(?: |$)|\[ *[0-9]+s\](?: |$)|  >> [0-9]+ {1,4})?",
        // MSBuild's project number, VS Code, MacPorts and Nix.
        r"(?: *[0-9]+>(?:  )?|\[(?:build|cmake)\](?: |$)|:info:[a-z]+(?: |$)|[a-z][a-z0-9_.+-]*>(?: |$))?",
        r"(?:##\[(?:error|warning|group|endgroup)\])?"
    ));
    after_prefix(line, prefix)
}

fn after_prefix<'a>(line: &'a str, prefix: &Regex) -> &'a str {
    &line[prefix.find(line).map_or(0, |found| found.end())..]
}

/// Markdown's marks for code, bold and lists, where they share a line with the log. A fence on its own stays.
pub fn without_markup(line: &str) -> &str {
    // `trim_start_matches` would prepare a searcher for each tag, on every line of the log.
    let line = line.strip_prefix("<details>").unwrap_or(line);
    let line = line.strip_prefix("<pre>").unwrap_or(line);
    let line = line.strip_suffix("</details>").unwrap_or(line);
    let line = line.strip_suffix("</pre>").unwrap_or(line);
    // A diff's lines start with a dash too, so a bullet counts only before code or a test's name.
    let item = line.trim_start().strip_prefix(['-', '*']).and_then(|item| item.strip_prefix(' '));
    let line = item.filter(|item| item.starts_with('`') || is_listed_test(item)).unwrap_or(line);
    let text = line.trim_start();
    if !text.contains(' ') {
        return line;
    }
    let line = if text.starts_with('`') { text.trim_start_matches('`').trim_start() } else { line };
    let line = line.strip_prefix("**").filter(|bold| !bold.starts_with(['*', ' '])).unwrap_or(line);
    let is_unpaired = line.ends_with('`') && line.matches('`').count() % 2 == 1;
    if is_unpaired { line.trim_end_matches('`').trim_end() } else { line }
}

/// The prefix of a wrapper that is not known here. It stands before the first marker, and most other
/// lines start with it too, apart from its numbers.
fn learned_prefix(lines: &[&str]) -> Option<Regex> {
    let (line, start) = lines.iter().find_map(|line| Some((*line, marker_start(line)?)))?;
    let words = line[..start].strip_suffix([' ', '\t'])?;
    if words.trim().is_empty() || words.len() > LONGEST_PREFIX || is_inside_test(line.trim_start())
    {
        return None;
    }
    let parts: Vec<String> = regex!(" *[0-9]+").split(words).map(::regex::escape).collect();
    let prefix = Regex::new(&format!("^{}(?:[ \t]|$)", parts.join(" *[0-9]+"))).ok()?;
    let filled = lines.iter().filter(|line| !line.is_empty()).count();
    let prefixed = lines.iter().filter(|line| prefix.is_match(line)).count();
    (prefixed > 1 && prefixed * 2 > filled).then_some(prefix)
}

/// Joins the lines, less a prefix that they share, and less their indent between two code fences.
pub fn without_margin(mut lines: Vec<&str>) -> String {
    if let Some(prefix) = learned_prefix(&lines) {
        for line in &mut lines {
            *line = after_prefix(line, &prefix);
        }
    }
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let is_fence = |line: &&str| line.trim_start().starts_with("```");
    let mut text = String::new();
    for part in lines.split_inclusive(is_fence) {
        let filled = part.iter().filter(|line| !line.is_empty() && !is_fence(line));
        let shared = filled.map(|line| indent(line)).min().unwrap_or(0);
        for line in part {
            let cut = if is_fence(line) { indent(line) } else { shared.min(indent(line)) };
            text.extend([&line[cut..], "\n"]);
        }
    }
    text
}
