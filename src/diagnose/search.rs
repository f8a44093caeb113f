//! Finds a block's candidate causes, by the first rule that gives a reason or else from the
//! command's output.

use super::block::{Block, Extent, Scope, Span, Text};
use super::candidate::{Candidate, Fate, Strength};
use super::rank;
use super::rules::{Hit, Role, RuleClass, Rules, TARGET_FAILED};
use super::tools::{cmake, make, wrappers};
use super::{command_output, endings, kind, notes, paths, signature, sources};
use crate::llvm::backends;
use crate::model::{Cause, Kind};
use crate::text::{non_empty, shorten, squeeze};

pub const MESSAGE_LENGTH: usize = 400;

pub fn all_in(block: &Block<'_>, rules: &Rules) -> Vec<Candidate> {
    let text = block.text();
    let mut found = by_rules(block, &text, rules);
    if found.is_empty() && block.has_failed {
        found.extend(match block.scope {
            Scope::Test => Some(of_test(block, &text)),
            Scope::Log => last_words(block),
            Scope::Build | Scope::Command => of_build(block),
        });
    }
    if is_of_other_jobs(&found, block) {
        found.extend(own_complaint(block));
    }
    let span = if found.is_empty() { Span::default() } else { block.span() };
    let place = |found: Candidate| Candidate {
        span: span.clone(),
        failed_at: span.last,
        ..found.finish(block)
    };
    found.into_iter().map(place).collect()
}

/// Whether the errors above make's line are all from compiling something other than its target.
fn is_of_other_jobs(found: &[Candidate], block: &Block<'_>) -> bool {
    let is_anothers = |candidate: &Candidate| {
        let source = candidate.source.as_ref();
        source.is_some_and(|source| sources::of_target(block.outputs).all(|own| own != source))
    };
    block.has_failed && !found.is_empty() && found.iter().all(is_anothers)
}

/// What a program said under its own name, just before a wrapper said that it failed.
fn own_complaint(block: &Block<'_>) -> Option<Candidate> {
    let kind = block.kind.unwrap_or(Kind::Unknown);
    let mut found = bare(block, "", kind, String::new(), Strength::Loose);
    command_output::under_a_name(block)?.replace(&mut found);
    Some(found)
}

/// A wrapper's closing line only says that something else failed, so any other match is preferred.
fn by_rules(block: &Block<'_>, text: &Text, rules: &Rules) -> Vec<Candidate> {
    let mut closing = Vec::new();
    for mut hits in rules.matches(block, &text.joined) {
        hits.retain(|hit| hit.rule.is_users || is_telling(hit, block, text));
        let Some(first) = hits.first() else { continue };
        let kind = kind::of_hit(block, text, first);
        let folder = cmake::folder_of(first.rule, block, text);
        let of_hit = |hit| of_hit(block, text, hit, kind, folder, rules);
        let mut found = of_hit(first);
        let position = text.line_at(first.start());
        if !found.is_users && found.cause.message.as_deref().is_some_and(wrappers::is_only_a_status)
        {
            if closing.is_empty() {
                command_output::look_behind(&mut found, block, text, Role::Closing, position);
                closing.push(found);
            }
        } else if first.rule.role.is_consequence() {
            command_output::look_behind(&mut found, block, text, first.rule.role, position);
            return vec![found];
        } else {
            if block.scope == Scope::Test && first.rule.kind == Kind::Compile && !found.is_users {
                command_output::look_up_the_pipe(&mut found, block, position);
            }
            return std::iter::once(found).chain(hits[1..].iter().map(of_hit)).collect();
        }
    }
    closing
}

fn is_telling(hit: &Hit<'_>, block: &Block<'_>, text: &Text) -> bool {
    if hit.group("unnamed").is_some() {
        return kind::is_building(block);
    }
    if hit.rule.class == Some(RuleClass::CheckoutFailed) {
        return !command_output::goes_on_without_git(block, text.line_at(hit.end()) + 1);
    }
    // The rules for any program's `error:` match a wrapper's too.
    let is_for_any_words = kind::is_for_any_words(hit.rule);
    let line = block.lines.get(text.line_at(hit.message_start()));
    !(is_for_any_words
        && line.is_some_and(|line| wrappers::is_closing(line.text))
        && block.scope != Scope::Test)
}

/// `folder` is the one that the hit's relative paths start from.
fn of_hit(
    block: &Block<'_>,
    text: &Text,
    hit: &Hit<'_>,
    kind: Kind,
    folder: Option<&str>,
    rules: &Rules,
) -> Candidate {
    let rule = hit.rule;
    let path = |group: &str| {
        let file = hit.group(group)?;
        paths::in_repository(file, folder.filter(|_| !cmake::is_install_script(file)))
    };
    let below = text.line_at(hit.end()) + 1;
    let target = block.build_target();
    let source = block.source_above(below).filter(|_| rule.with_source);
    let mut texts = [hit.message(target.as_deref(), source), hit.reason(target.as_deref(), source)];
    for words in &mut texts {
        make::cut_at_other_output(words, block, rule.kind);
    }
    let [mut message, mut reason] = texts;
    let rest = match hit.group("trial_log") {
        Some(log) => cmake::trial_failure(log, rules),
        None => command_output::rest_of_message(block, text, hit, &message),
    };
    if let Some(rest) = rest {
        (message, reason) = (format!("{message} {rest}"), format!("{reason} {rest}"));
    }
    // The excluded text that FileCheck found varies between runs. It goes in the message, but not
    // in the signature's reason.
    if block.lines.get(below).is_some_and(|next| next.text.ends_with(": note: found here"))
        && let Some(found) = block.source_above(below + 1)
    {
        message = format!("{message}, in: {found}");
    }
    let file = path("file");
    let compiled = file.as_ref().filter(|_| kind == Kind::Compile && block.scope != Scope::Test);
    let cause = Cause {
        rule: rule.name.clone(),
        kind,
        message: Some(message),
        noted_files: compiled
            .map(|own| notes::files(block, below, own, folder))
            .unwrap_or_default(),
        file,
        line: hit.group("line").and_then(|line| line.parse().ok()),
        test: hit.group("test").and_then(non_empty),
        raised_in: path("raised_in"),
        log_line: block.lines.get(text.line_at(hit.message_start())).map(|line| line.number),
        ..Cause::default()
    };
    let strength = if rule.is_users {
        Strength::Firm
    } else {
        rank::strength(block, rule.role, rule.kind, kind)
    };
    let is_generic = rule.role.is_generic();
    let is_mixed = block.scope == Scope::Log || block.extent == Extent::Mixed;
    let source = (is_mixed && kind == Kind::Compile && cause.file.is_some())
        .then(|| sources::of_error(block, text.line_at(hit.start())));
    // Nothing is built without its checkout, so git's error was about something else.
    let was_survived = rule.class == Some(RuleClass::CheckoutFailed)
        && block.extent == Extent::PassedOver
        && !rule.is_users;
    Candidate {
        source: source.flatten().map(str::to_owned),
        fate: if was_survived { Fate::WentOn } else { Fate::Standing },
        cause,
        reason,
        is_generic,
        is_users: rule.is_users,
        strength,
        ..Candidate::default()
    }
}

/// The candidate for a failed block in which no rule matches.
fn bare(
    block: &Block<'_>,
    rule: &str,
    kind: Kind,
    message: String,
    strength: Strength,
) -> Candidate {
    let log_line = block.opening.map(|line| line.number);
    let cause = Cause {
        rule: rule.to_owned(),
        kind,
        message: Some(message.clone()),
        log_line,
        ..Cause::default()
    };
    Candidate {
        cause,
        reason: message,
        is_generic: true,
        is_bare: true,
        strength,
        ..Candidate::default()
    }
}

fn of_test(block: &Block<'_>, text: &Text) -> Candidate {
    let message = "the test failed; the excerpt doesn't show why".to_owned();
    let strength = rank::strength(block, Role::Closing, Kind::Test, Kind::Test);
    let mut found = bare(block, "test-failed", Kind::Test, message, strength);
    command_output::look_behind(&mut found, block, text, Role::Closing, usize::MAX);
    found
}

fn of_build(block: &Block<'_>) -> Option<Candidate> {
    let target = block.build_target()?;
    if block.extent == Extent::Mixed && command_output::is_from_a_file_tool(block) {
        return own_complaint(block);
    }
    let words = command_output::of_command(block, 0..usize::MAX).filter(|_| !block.is_wrapper());
    let kind = kind::of_target(block).or(words.as_ref().map(|_| Kind::Unknown))?;
    let death = block.opening.and_then(|line| endings::death_in(line.text));
    let ending = match death {
        Some(how) => format!("and its command {how}"),
        None if block.extent == Extent::Whole
            && block.lines.iter().all(|line| line.text.is_empty()) =>
        {
            "and printed nothing".to_owned()
        }
        None => "and the excerpt doesn't show why".to_owned(),
    };
    let message = format!("{} failed, {ending}", target.rsplit('/').next()?);
    let mut found =
        Candidate { reason: target, ..bare(block, TARGET_FAILED, kind, message, Strength::Vague) };
    // A signal says more than whatever the command happened to print.
    if let Some(words) = words.filter(|words| words.is_complaint || death.is_none()) {
        if words.is_complaint {
            found.strength = rank::strength(block, Role::Generic, Kind::Compile, kind);
        }
        words.replace(&mut found);
    }
    Some(found)
}

/// The last lines before a job's end. They could be about anything, so they get no signature.
fn last_words(block: &Block<'_>) -> Option<Candidate> {
    let kind = block.kind.unwrap_or(Kind::Unknown);
    let mut found = bare(block, "last-words", kind, String::new(), Strength::LastWords);
    let rule = found.cause.rule.clone();
    let after_git = block.lines.iter().rposition(|line| line.text.starts_with("fatal: "));
    let after_git = after_git.map(|position| position + 1);
    let start = after_git.filter(|next| command_output::goes_on_without_git(block, *next));
    let words = command_output::of_command(block, start.unwrap_or(0)..block.lines.len())?;
    if words.is_complaint {
        found.strength = Strength::Weak;
    }
    words.replace(&mut found);
    (found.cause.rule, found.is_generic) = (rule, true);
    Some(found)
}

impl Candidate {
    /// Fills in the block's test and target, and the signature.
    fn finish(mut self, block: &Block<'_>) -> Self {
        let cause = &mut self.cause;
        let in_test = block.scope == Scope::Test;
        if in_test {
            cause.test = non_empty(&block.test);
        }
        if in_test || (cause.kind == Kind::Test && !self.is_users) {
            cause.raised_in = cause.raised_in.take().or(cause.file.take());
            cause.file = None;
        }
        // A generic message gets a signature if it belongs to one test or one source file. That
        // leaves out links, since one program can fail to link for many reasons.
        let is_named = match &cause.test {
            Some(_) => !block.is_shard,
            None => !in_test && !self.is_users && cause.kind != Kind::Link && !block.is_wrapper(),
        };
        if (!self.is_generic || is_named) && (cause.kind != Kind::Unknown || self.is_users) {
            cause.signature = Some(signature::of(cause, &self.reason));
        }
        let message = squeeze(&paths::shorten_all(cause.message.as_deref().unwrap_or_default()));
        cause.message = non_empty(&shorten(&message, MESSAGE_LENGTH));
        cause.line = cause.line.filter(|line| *line > 0 && cause.file.is_some());
        cause.build_target = block.build_target();
        let place = cause.test.as_deref().or(cause.file.as_deref());
        cause.failing_target = place.and_then(backends::holding).map(str::to_owned);
        self.command = block.command.and_then(non_empty);
        // CMake goes on after a trial, and has an error of its own if it needed that to work.
        if kind::is_trial(block) {
            self.fate = Fate::WentOn;
        }
        self.is_passed_over = block.extent == Extent::PassedOver;
        self
    }
}
