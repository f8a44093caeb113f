//! Takes off what CI services, wrappers and quoting put around the lines of a log.

use regex::Regex;

use super::branches::Branches;
use crate::diagnose::block::Line;
use crate::diagnose::markers::{is_inside_test, is_listed_test, is_progress};
use crate::text::regex;

const LONGEST_PREFIX: usize = 100;
/// A line can have passed through several wrappers, each of which added a prefix.
const LAYER_LIMIT: usize = 6;

/// Takes the known prefixes off a log's lines, in their order.
#[derive(Default)]
pub struct Cleaner {
    pub branches: Branches,
    /// How many prefixes the line above had.
    layers_above: usize,
    /// The length of the prefix while inside a diff, whose `>` lines would pass for Markdown
    /// quotes.
    in_diff: Option<usize>,
}

impl Cleaner {
    /// `None` for the empty line that copying from Jenkins puts after every line.
    pub fn clean<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let (rest, layers) = self.strip(line.trim_end());
        let layers_above = std::mem::replace(&mut self.layers_above, layers);
        if rest.is_empty() && layers < layers_above {
            return None;
        }
        Some(without_markup(rest))
    }

    /// The line's own text, and how many prefixes it had.
    fn strip<'a>(&mut self, line: &'a str) -> (&'a str, usize) {
        let rest = self.in_diff.and_then(|length| line.get(length..));
        if let Some(rest) = rest.filter(|rest| rest.starts_with(['<', '>']) || *rest == "---") {
            return (rest, self.layers_above);
        }
        let (mut rest, mut layers) = (line, 0);
        while layers < LAYER_LIMIT {
            rest = rest.trim_start_matches('\u{feff}');
            let shorter = Some(without_prefix(rest)).filter(|shorter| shorter.len() < rest.len());
            let Some(shorter) = shorter.or_else(|| self.branches.strip(rest)) else { break };
            (rest, layers) = (shorter, layers + 1);
        }
        self.branches.end_line();
        let opens_hunk = rest.starts_with(|c: char| c.is_ascii_digit())
            && regex!(r"^[0-9,]+[acd][0-9,]+$").is_match(rest);
        self.in_diff = opens_hunk.then_some(line.len() - rest.len());
        (rest, layers)
    }
}

fn without_prefix(line: &str) -> &str {
    let prefix = regex!(concat!(
        // Markdown's quoting.
        r"^(?:>(?: |$))*",
        // GitHub Actions and Jenkins.
        r"(?:\[?[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,}Z\]?(?: |$)",
        // The time of day, after a date in any order.
        r"| *[\[(]?(?:(?:[0-9/.-]{8,10}|[A-Z][a-z]{2} [ 0-9][0-9]) )?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[:.,][0-9]{3,9})?[\])]?:?(?:\s|$)",
        // Buildkite, BitBake, Docker, the Open Build Service and Spack.
        r"|(?:  )?\|(?: |$)|#[0-9]+ [0-9]+\.[0-9]+(?: |$)|\[ *[0-9]+s\](?: |$)|  >> [0-9]+ {1,4})?",
        // MSBuild's project number, VS Code, MacPorts and Nix.
        r"(?: *[0-9]+>(?:  )?|\[(?:build|cmake)\](?: |$)|:info:[a-z]+(?: |$)|[a-z][a-z0-9_.+-]*>(?: |$))?",
        // mock.
        r"(?:DEBUG [a-z_]+\.py:[0-9]+:(?:  |$))?",
        r"(?:##\[warning\])?"
    ));
    // `gh run view --log` puts the job and the step first.
    let job = regex!(r"^[^\t]*\t[^\t]*\t\x{feff}?(?<time>[0-9]{4}-[0-9]{2}-[0-9]{2}T)");
    let time =
        memchr::memchr(b'\t', line.as_bytes()).and_then(|_| job.captures(line)?.name("time"));
    after_prefix(&line[time.map_or(0, |time| time.start())..], prefix)
}

fn after_prefix<'a>(line: &'a str, prefix: &Regex) -> &'a str {
    &line[prefix.find(line).map_or(0, |found| found.end())..]
}

/// Markdown's marks for code, bold and lists, where they share a line with the log. A fence on its own stays.
fn without_markup(line: &str) -> &str {
    // `trim_start_matches` would prepare a searcher for each tag, on every line of the log.
    let line = line.strip_prefix("<details>").unwrap_or(line);
    let line = line.strip_prefix("<pre>").unwrap_or(line);
    let line = line.strip_suffix("</details>").unwrap_or(line);
    let line = line.strip_suffix("</pre>").unwrap_or(line);
    // A diff's lines start with a dash too, so a bullet counts only before code or a test's name.
    let item = line.trim_start().strip_prefix(['-', '*']).and_then(|item| item.strip_prefix(' '));
    let line = item.filter(|item| item.starts_with('`') || is_listed_test(item)).unwrap_or(line);
    let text = line.trim_start();
    if memchr::memchr(b' ', text.as_bytes()).is_none() {
        return line;
    }
    let line = if text.starts_with('`') { text.trim_start_matches('`').trim_start() } else { line };
    let line = line.strip_prefix("**").filter(|bold| !bold.starts_with(['*', ' '])).unwrap_or(line);
    let is_unpaired = line.ends_with('`') && line.matches('`').count() % 2 == 1;
    if is_unpaired { line.trim_end_matches('`').trim_end() } else { line }
}

/// Detects the prefix of an unknown wrapper. It is the text before the first marker, if most other
/// lines start with it too when their numbers are ignored.
fn learned_prefix(lines: &[Line<'_>]) -> Option<Regex> {
    let marker = regex!(concat!(
        r"FAILED: |(?:FAIL|PASS): [^:]+ :: |\*{20} TEST '|Fail(?:ed|ing) Tests \(|\[ RUN {6}\]|ninja: |CMake Error",
        r"|\[[ 0-9/%]+\] (?:Building|Linking|Generating) |g?make(?:\[[0-9]+\])?: \*\*\*|In file included from "
    ));
    let (line, start) =
        lines.iter().find_map(|line| Some((line.text, marker.find(line.text)?.start())))?;
    let words = line[..start].strip_suffix([' ', '\t'])?;
    if is_progress(line)
        || words.trim().is_empty()
        || words.len() > LONGEST_PREFIX
        || is_inside_test(line.trim_start())
    {
        return None;
    }
    let parts: Vec<String> = regex!(" *[0-9]+").split(words).map(::regex::escape).collect();
    let prefix = Regex::new(&format!("^{}(?:[ \t]|$)", parts.join(" *[0-9]+"))).ok()?;
    let filled = lines.iter().filter(|line| !line.text.is_empty()).count();
    let prefixed = lines.iter().filter(|line| prefix.is_match(line.text)).count();
    (prefixed > 1 && prefixed * 2 > filled).then_some(prefix)
}

/// The lines without a prefix that they share, and without their indent between two code fences.
pub fn without_margin(mut lines: Vec<Line<'_>>) -> Vec<Line<'_>> {
    if let Some(prefix) = learned_prefix(&lines) {
        for line in &mut lines {
            line.text = after_prefix(line.text, &prefix);
        }
    }
    let indent =
        |line: &Line<'_>| line.text.bytes().take_while(|byte| b" \t".contains(byte)).count();
    let is_fence = |line: &Line<'_>| line.text[indent(line)..].starts_with("```");
    for part in lines.split_inclusive_mut(is_fence) {
        let filled = part.iter().filter(|line| !line.text.is_empty() && !is_fence(line));
        let shared = filled.map(indent).min().unwrap_or(0);
        for line in part {
            let cut = if is_fence(line) { indent(line) } else { shared.min(indent(line)) };
            line.text = &line.text[cut..];
        }
    }
    lines
}
