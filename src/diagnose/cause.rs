//! A block's causes: by the first rule that matches, or else in the failed command's own words.

use super::block::{Block, Scope};
use super::rules::{Hit, Rules};
use super::{build_tools, cmake, endings, loose, own_words, paths, target};
use crate::model::Kind;
use crate::text::{non_empty, regex, squeeze};

/// How far a cause is to be believed. A log's causes are those of its strongest level.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// A complaint, with nothing to show what it belongs to.
    Stray,
    /// Something failed to build, and nothing says why.
    Vague,
    /// From loose lines that say nothing specific, or in words that no rule knows.
    Weak,
    /// From loose lines, which are often about other things.
    Loose,
    Firm,
}

pub struct Cause<'a> {
    pub rule: &'a str,
    pub kind: Kind,
    pub message: String,
    /// The text that the signature is made from.
    pub reason: String,
    pub file: Option<String>,
    pub line: Option<i64>,
    pub test: Option<&'a str>,
    pub raised_in: Option<String>,
    /// The line of the log that shows it.
    pub shown_by: Option<&'a str>,
    pub strength: Strength,
    pub is_generic: bool,
    pub is_fallback: bool,
    pub is_users: bool,
}

pub fn causes<'a>(block: &'a Block<'a>, rules: &'a Rules) -> Vec<Cause<'a>> {
    let hits = rules.apply(block);
    let Some(first) = hits.first() else {
        return Vec::from_iter((block.scope == Scope::Build).then(|| of_build(block)).flatten());
    };
    // Scripts complain of much that they then do without.
    if first.rule.kind == Kind::Unknown && !first.rule.is_users && block.is_passed_over {
        return Vec::new();
    }
    let kind = kind_of(block, first);
    let folder = match first.rule.relative_to.as_deref() {
        Some(usual) if !first.rule.is_users => cmake::source_folder(block, usual),
        given => given,
    };
    let mut causes: Vec<Cause<'a>> =
        hits.iter().map(|hit| of_hit(block, hit, kind, folder, rules)).collect();
    if first.rule.consequence {
        causes.truncate(1);
        own_words::look_behind(&mut causes[0], block, first);
    } else if block.scope == Scope::Test
        && first.rule.kind == Kind::Compile
        && !first.rule.is_users
        && let Some(words) = own_words::earlier_in_pipe(block, first)
    {
        words.replace(&mut causes[0]);
    }
    causes
}

/// Where a fault lies says more of its kind than its wording does.
fn kind_of(block: &Block<'_>, hit: &Hit<'_>) -> Kind {
    let rule = hit.rule;
    let built = (block.scope == Scope::Build).then(|| target::kind(block)).flatten();
    if rule.is_users {
        return built.filter(|_| rule.any_tool).unwrap_or(rule.kind);
    }
    // A test or a trial build can compile, link and crash as a part of its work.
    let may_be_a_part =
        rule.any_tool || matches!(rule.kind, Kind::Compile | Kind::Link | Kind::Unknown);
    match built {
        _ if block.scope == Scope::Test => Kind::Test,
        Some(kind) if rule.any_tool || (may_be_a_part && target::is_trial(block)) => kind,
        None if may_be_a_part && loose::is_from_a_test(block) => Kind::Test,
        None if rule.any_tool && loose::is_from_a_compiler(block) => Kind::Compile,
        // Any program can say `error:`, so nothing shows that something was being compiled.
        None if rule.kind == Kind::Unknown || (rule.any_tool && rule.kind == Kind::Compile) => {
            loose::kind_near(block, hit.message_start()).unwrap_or(Kind::Unknown)
        }
        None if rule.any_tool => loose::kind_near(block, hit.start()).unwrap_or(rule.kind),
        _ => rule.kind,
    }
}

/// `folder` is the one that the hit's relative paths start from.
fn of_hit<'a>(
    block: &'a Block<'a>,
    hit: &Hit<'a>,
    kind: Kind,
    folder: Option<&str>,
    rules: &Rules,
) -> Cause<'a> {
    let rule = hit.rule;
    let is_loose = block.scope == Scope::Log
        || block.is_mixed
        || (block.scope == Scope::Test && block.test.is_empty());
    // What fails after a timeout was killed by it, so a timeout is firm wherever it stands.
    let strength = if !is_loose || kind == Kind::Timeout || rule.is_users {
        Strength::Firm
    } else if rule.kind == Kind::Unknown || (kind == Kind::Unknown && block.is_passed_over) {
        Strength::Stray
    } else if rule.generic {
        Strength::Weak
    } else {
        Strength::Loose
    };
    let path = |group: &str| {
        let file = hit.group(group)?;
        let is_generated = !rule.is_users && cmake::is_install_script(file);
        paths::in_repository(file, if is_generated { None } else { folder })
    };
    let target = block.build_target();
    let (mut message, mut reason) = (hit.message(target.as_deref()), hit.reason(target.as_deref()));
    // make's own line stands right below a command's output, and is no part of what that said.
    if let Some(opening) = block.opening.filter(|_| block.is_mixed && !rule.is_users)
        && let Some(end) = message.find(&format!("\n{opening}"))
    {
        message.truncate(end);
    }
    if rule.kind == Kind::Compile && !rule.is_users && (block.is_mixed || block.scope == Scope::Log)
    {
        cut_at_another_job(&mut message);
        cut_at_another_job(&mut reason);
    }
    if let Some(rest) = rest_of_message(block, hit, &message, rules) {
        (message, reason) = (format!("{message} {rest}"), format!("{reason} {rest}"));
    }
    // The reason stays without it, since that line holds whatever the run happened to print.
    if let Some(found) = excluded_line(block, hit) {
        message = format!("{message}, in: {found}");
    }
    Cause {
        rule: &rule.name,
        kind,
        message,
        reason,
        file: path("file"),
        line: hit.group("line").and_then(|line| line.parse().ok()),
        test: hit.group("test"),
        raised_in: path("raised_in"),
        shown_by: if rule.fallback { block.opening } else { block.line_at(hit.message_start()) },
        strength,
        is_generic: rule.generic,
        is_fallback: rule.fallback,
        is_users: rule.is_users,
    }
}

/// make's jobs share one stderr, so another's diagnostic can start before this one's line has ended.
fn cut_at_another_job(text: &mut String) {
    let start = regex!(r"(?:/[^ :]*)?:[0-9]+:[0-9]+: (?:fatal error|error|warning|note): ");
    if let Some(another) = start.find(text).filter(|another| another.start() > 0) {
        text.truncate(another.start());
    }
}

/// The line in which FileCheck found what it was told not to find.
fn excluded_line<'a>(block: &Block<'a>, hit: &Hit<'_>) -> Option<&'a str> {
    let next = block.lines.get(block.line_index(hit.end())? + 1)?;
    let is_found = !hit.rule.is_users && next.text.ends_with(": note: found here");
    block.source_after(next.start).filter(|_| is_found)
}

/// What follows a built-in rule's match, if that is only a header or the first line of a wrapped error.
fn rest_of_message(
    block: &Block<'_>,
    hit: &Hit<'_>,
    message: &str,
    rules: &Rules,
) -> Option<String> {
    let is_header = |text: &str| text.trim_end().ends_with(':');
    if hit.rule.is_users {
        None
    } else if let Some(log) = hit.group("trial_log") {
        cmake::trial_failure(log, rules)
    } else if is_header(message) && is_header(&block.text[..hit.end()]) {
        Some(own_words::under_header(block, hit.end()))
    } else if hit.rule.kind == Kind::Compile {
        non_empty(&squeeze(block.wrapped_after(hit.end())?))
    } else {
        None
    }
}

/// The cause of a failed build command in whose output no rule finds anything.
fn of_build<'a>(block: &'a Block<'a>) -> Option<Cause<'a>> {
    let target = block.build_target()?;
    let is_wrapper = target::is_wrapper(block);
    let words = if is_wrapper { None } else { own_words::of_command(block, 0..usize::MAX) };
    let kind = target::kind(block).or(words.as_ref().map(|_| Kind::Unknown))?;
    let death = block.opening.and_then(build_tools::exit_status).and_then(endings::signal);
    let ending = match death {
        Some(how) => format!("and its command {how}"),
        None if block.is_whole && block.text.trim().is_empty() => "and printed nothing".to_owned(),
        None => "and the excerpt doesn't show why".to_owned(),
    };
    let mut cause = Cause {
        rule: "target-failed",
        kind,
        message: format!("{} failed, {ending}", target.rsplit('/').next()?),
        reason: target,
        file: None,
        line: None,
        test: None,
        raised_in: None,
        shown_by: block.opening,
        strength: Strength::Vague,
        is_generic: true,
        is_fallback: true,
        is_users: false,
    };
    // A signal says more than whatever the command happened to print.
    if let Some(words) = words.filter(|words| words.is_complaint || death.is_none()) {
        if words.is_complaint {
            cause.strength = if block.is_mixed { Strength::Weak } else { Strength::Firm };
        }
        words.replace(&mut cause);
    }
    Some(cause)
}
