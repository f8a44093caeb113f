//! Finds where a commit message or a PR's description says that it reverts, relands or fixes an
//! earlier change.
//!
//! Each number, hash or link is judged by the words before it. Whether a commit really is a fix
//! also depends on the files that it changes, which `resolve` checks.

use super::repair_words::{disowns, has_repair_word, speaks_of_ci, speaks_of_flakes};
use super::{Commit, make_set};
use crate::model::{Cell, Named, Type, Value, named_enum};
use crate::text::regex;

/// How far before a reference the words that give its meaning may start.
const CONTEXT: usize = 200;
const MENTION_LIMIT: usize = 100;

named_enum! {
    pub enum Verb {
        Reverts = "reverts",
        Relands = "relands",
        /// "Original PR: #1" or "this was reverted in #2", which is a reland only after a revert.
        Repeats = "repeats",
        /// The reference stands in a sentence about a repair.
        Fixes = "fixes",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Pr(i64),
    /// A hash, or its start.
    Commit(String),
    /// A link to a build.
    Build(String),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Statement {
    pub verb: Verb,
    pub target: Target,
}

/// What a message states. `title` is without the `(#N)` of its own PR.
pub fn find(title: &str, body: &str) -> Vec<Statement> {
    of_commit(title, body).references
}

/// A commit with only the fields that its message's references give.
pub fn of_commit(title: &str, body: &str) -> Commit {
    let mut commit = Commit::default();
    for (verb, target) in [title, body].into_iter().flat_map(find_in) {
        match verb {
            Some(verb) => commit.references.push(Statement { verb, target }),
            None => commit.also_named.push(target),
        }
    }
    // A fix for a flaky test cites the PRs and builds where it failed, and those didn't cause it.
    if !commit.also_named.is_empty() && [title, body].into_iter().any(speaks_of_flakes) {
        commit.also_named.clear();
    }
    make_set(&mut commit.references);
    make_set(&mut commit.also_named);
    let has_targets = !commit.references.is_empty() || !commit.also_named.is_empty();
    commit.speaks_of_ci = has_targets.then(|| [title, body].into_iter().any(speaks_of_ci));
    commit
}

fn find_in(text: &str) -> Vec<(Option<Verb>, Target)> {
    let references = regex!(concat!(
        r"(?i-u)https?://[!-~--[\[\]]]+|[\w.-]+/[\w.-]+(?:#[0-9]+|@[0-9a-f]{7,64})\b",
        r"|(?:\bPR ?#?|#)[0-9]+\b|\b[0-9a-f]{7,64}\b"
    ));
    let mut mentions = Vec::new();
    // The verb of the reference before, and where that one lies.
    let mut last: Option<(Verb, std::ops::Range<usize>)> = None;
    for found in references.find_iter(text).take(10 * MENTION_LIMIT) {
        let before =
            &text[text.ceil_char_boundary(found.start().saturating_sub(CONTEXT))..found.start()];
        let after = &text[found.end()..text.floor_char_boundary(found.end() + CONTEXT)];
        let Some(target) = target_of(found.as_str()) else { continue };
        if matches!(target, Target::Build(_)) || is_in_quotes(before, after) {
            mentions.push((None, target));
            continue;
        }
        let stated = match &last {
            _ if after.starts_with("'s") => None,
            Some((verb, earlier)) if continues_list(text, earlier, found.start()) => Some(*verb),
            _ => verb_at_end(before),
        };
        last = stated.map(|verb| (verb, found.range()));
        let sentence_end = regex!(r"[.!?;](?-u:\s)|\n\n");
        let start = sentence_end.split(before).last().unwrap_or_default();
        let rest = sentence_end.split(after).next().unwrap_or_default();
        if stated.is_some() || !disowns(start) {
            let is_repair = || has_repair_word(start) || has_repair_word(rest);
            mentions.push((stated.or_else(|| is_repair().then_some(Verb::Fixes)), target));
        }
    }
    mentions.truncate(MENTION_LIMIT);
    mentions
}

/// `None` for a link to anything else, and for a number in another repository.
fn target_of(reference: &str) -> Option<Target> {
    let lower = reference.to_lowercase();
    let ours = regex!(concat!(
        r"^(?:(?:llvm/llvm-project)?#|pr ?#?|https?://github\.com/llvm/llvm-project/pull/)([0-9]+)",
        r"|^(?:llvm/llvm-project@|https?://github\.com/llvm/llvm-project/commit/)([0-9a-f]{7,64})|^([0-9a-f]{7,64})$"
    ));
    let Some(found) = ours.captures(&lower) else {
        return crate::bots::links::find(reference).next().map(|(url, _)| Target::Build(url));
    };
    match found.get(1) {
        Some(number) => number.as_str().parse().ok().map(Target::Pr),
        None => Some(Target::Commit(found.get(2).or(found.get(3))?.as_str().to_owned())),
    }
}

/// Whether a reference lies within quotes. Quoted text is another commit's title, and not a
/// statement.
fn is_in_quotes(before: &str, after: &str) -> bool {
    let paragraph = before.rsplit("\n\n").next().unwrap_or_default();
    let opens = paragraph
        .rfind('"')
        .is_some_and(|at| at == 0 || paragraph[..at].ends_with([' ', '(', '\n', ':']));
    opens && after.lines().take(2).any(|line| line.contains('"'))
}

/// Whether the reference at `start` is one more of a list: `a, b and c`, or a line for each.
fn continues_list(text: &str, earlier: &std::ops::Range<usize>, start: usize) -> bool {
    let gap = &text[earlier.end..start];
    let joins = regex!(concat!(
        r#"(?i-u)^(?:[\s,&+/()\[\]`*-]|"(?u:[^"]*)"|and|as well as|along with|also|its|the|related|dependent"#,
        r"|follow-? ?ups?|fix(?:es|ups?)?|commits?|PRs?)*$"
    ));
    if gap.len() > CONTEXT || gap.contains("\n\n") {
        return false;
    }
    let starts_line = |at: usize| {
        let line = text[..at].rsplit('\n').next().unwrap_or_default();
        at > line.len() && line.trim_matches([' ', '\t', '*', '-']).is_empty()
    };
    joins.is_match(gap)
        || (starts_line(earlier.start) && starts_line(start) && gap.matches('\n').count() == 1)
}

fn verb_at_end(before: &str) -> Option<Verb> {
    let statement = regex!(concat!(
        r"(?i-u)\b(?<lead>(?:this|it)\s+(?:(?:commit|patch|PR|change|pull\s+request)\s+)?(?:is\s+(?:an?|the)\s+)?)?",
        r"(?:(?:also|temporarily|effectively|manually|simply|just|fully|speculatively)\s+)?(?<part>partial(?:ly)?\s+)?",
        r"(?<verb>revert(?:s|ing|ed)?|un-?revert(?:s|ing)?|re-?(?:land|commit|submit)(?:s|t?ing)?|re-?appl(?:y|ies|ying|ication))",
        r#"(?:[\s:,(\[`*-]|"(?u:[^"]*)"|of|the|both|two|three|these|following|original|reverted|my|from|in|commits?|changes?"#,
        r"|patch(?:es)?|PRs?|pull\s+requests?|git|hash)*$"
    ));
    if let Some(found) = statement.captures(before) {
        let start = found.get_match().start();
        let verb = found["verb"].to_lowercase();
        if verb != "reverted"
            && starts_statement(&before[..start], &before[start..], found.name("lead").is_some())
        {
            return Some(match verb.starts_with("revert") {
                // A partial revert leaves most of the change in place, so it counts as a fix.
                true if found.name("part").is_some() => Verb::Fixes,
                true => Verb::Reverts,
                false => Verb::Relands,
            });
        }
    }
    let repeats = regex!(concat!(
        r"(?i-u)\b(?:(?:original|previous|first)\s+(?:PR|commit|patch|change|attempt|review)|(?:was|were|been|got)\s+(?:\w+ly\s+)?reverted",
        r"|(?:originally|previously)\s+(?:landed|committed|merged)|(?:second|another|new)\s+(?:attempt|try))",
        r"(?:[\s:(\[`]|was|is|in|by|as|at|of|with|commit|PR)*$"
    ));
    repeats.is_match(before).then_some(Verb::Repeats)
}

/// Whether the verb opens a sentence. "We may have to revert #1" is not a revert, even where a line
/// starts at "revert".
fn starts_statement(before: &str, statement: &str, has_subject: bool) -> bool {
    let unindented = before.trim_end_matches([' ', '\t', '*', '>', '-']);
    let is_capital = statement.starts_with(char::is_uppercase);
    let is_bullet = before[unindented.len()..].contains(['*', '-']);
    let follows_and = regex!(r"(?i-u)\b(?:and|then)\s+$").is_match(before)
        && regex!(r"^(?:also )?\w+s\b").is_match(statement);
    unindented.trim_end().is_empty()
        || unindented.trim_end().ends_with(['.', '!', ':', ';', ']', '('])
        || unindented.ends_with("\n\n")
        || (unindented.ends_with('\n') && (is_capital || is_bullet))
        || (has_subject && (is_capital || unindented.trim_end().ends_with(',')))
        || follows_and
}

impl Cell for Target {
    const TYPE: Type = Type::Text;

    fn value(&self) -> Value<'_> {
        Value::Text(self.to_string().into())
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        let text = String::from_value(value)?;
        Some(match text.strip_prefix('#').and_then(|number| number.parse().ok()) {
            Some(pr) => Target::Pr(pr),
            None if text.contains('/') => Target::Build(text),
            None => Target::Commit(text),
        })
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Target::Pr(pr) => write!(out, "#{pr}"),
            Target::Commit(text) | Target::Build(text) => out.write_str(text),
        }
    }
}

/// Stored as `reverts #1`. Format 1 has only the target, which it took for a revert.
impl Cell for Statement {
    const TYPE: Type = Type::Text;

    fn value(&self) -> Value<'_> {
        Value::Text(format!("{} {}", self.verb, self.target).into())
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        let text = String::from_value(value)?;
        let (verb, target) = text.split_once(' ').unwrap_or((Verb::Reverts.name(), &text));
        let target = Target::from_value(Value::Text(target.into()))?;
        Some(Statement { verb: Verb::named(verb)?, target })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(message: &str) -> String {
        let (title, body) = message.split_once("\n\n").unwrap_or((message, ""));
        let texts = find(title, body)
            .into_iter()
            .map(|mention| String::from_value(mention.value()).unwrap());
        texts.collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn reverts_and_relands_are_statements() {
        for (message, expected) in [
            (
                "x\n\nThis reverts commit abc1234 and\ndef5678.\nRelands #7",
                "reverts abc1234, reverts def5678, relands #7",
            ),
            (
                "x\n\nReverts llvm/llvm-project#1, needed to\nrevert #2, which broke.",
                "reverts #1, fixes #2",
            ),
            (
                "x\n\nThis reverts commit abc1234 (#1). It can go since #2.",
                "reverts #1, reverts abc1234",
            ),
            (
                "x\n\nThis reverts these commits:\n* abc1234 One\n* def5678 Two\n\nSee 1234567",
                "reverts abc1234, reverts def5678",
            ),
            (
                "x\n\nRevert [abc1234](https://github.com/llvm/llvm-project/pull/1) and #2 for now",
                "reverts #1, reverts #2, reverts abc1234",
            ),
            ("x\n\nThis reverts commit abc1234 (\"Fix it after #1\").", "reverts abc1234"),
            ("[lld] Revert PR #101", "reverts #101"),
            ("Revert pr101", "reverts #101"),
            ("Revert \"Revert #1\"", ""),
            ("x\n\nThis is a reland of #1, which was reverted in #2.", "relands #1, repeats #2"),
            (
                "x\n\nIf need be, someone reverts #9. Reverts other/project#1. Revert #3's helper.",
                "",
            ),
            ("x\n\nThis partially reverts commit abc1234.", "fixes abc1234"),
        ] {
            assert_eq!(said(message), expected, "{message}");
        }
    }

    #[test]
    fn a_reference_in_a_sentence_about_a_repair_is_marked_unless_it_is_disowned() {
        for message in [
            "Fix build after #1",
            "[X86] Fix-forward #1",
            "Add a guard\n\nFollow-up to https://github.com/llvm/llvm-project/pull/1.",
            "Add a guard\n\nThe bots were broken by PR #1.",
            "Add a guard\n\n#1 broke the bots.",
            "Fix #1's test",
            "Update two tests after #1",
        ] {
            assert_eq!(said(message), "fixes #1", "{message}");
        }
        for message in [
            "Use the helper introduced in #1",
            "Fix a typo, as in #1",
            "Fix a crash\n\nSee #1. Similar to the fix for #1. Needed for #1.",
            "Fix the test discussed in #1",
            "Remove dead code after #1",
        ] {
            assert_eq!(said(message), "", "{message}");
        }
    }

    #[test]
    fn other_references_are_kept_unless_the_commit_mends_a_flake() {
        let link = "https://ci.example/#/builders/1/builds/2";
        let body = format!("See #1 and {link}/steps/5/logs/stdio.");
        let commit = of_commit("Add a guard", &body);
        assert_eq!(commit.also_named, [Target::Pr(1), Target::Build(link.into())]);
        assert_eq!(commit.speaks_of_ci, Some(true));
        assert_eq!(of_commit("Deflake a test", &body).also_named, []);
    }
}
