//! Finds where a commit message or a PR's description says that it reverts, relands or fixes an
//! earlier change.
//!
//! Each number, hash or link is judged by the words before it. Whether a commit really is a fix
//! also depends on the files that it changes, which `resolve` checks.

use super::repair_words::{
    disowns, only_tidies, says_follow_up, says_repair, speaks_of_ci, speaks_of_flakes,
};
use super::statement::{Statement, Target, Verb};
use super::{Commit, make_set};
use crate::model::Repository;
use crate::text::regex;

/// How far before a reference the words that give its meaning may start.
const CONTEXT: usize = 200;
const MENTION_LIMIT: usize = 100;

/// What the words around a reference make of it.
enum Meaning {
    Stated(Verb),
    Follows,
    Named,
}

/// What a message in a `repository` states. `title` is without the `(#N)` of its own PR.
pub fn find(title: &str, body: &str, repository: &Repository) -> Vec<Statement> {
    of_commit(title, body, repository).references
}

/// A commit with only the fields that its message's references give.
pub fn of_commit(title: &str, body: &str, repository: &Repository) -> Commit {
    let mut commit = Commit::default();
    let found =
        Vec::from_iter([title, body].into_iter().flat_map(|text| find_in(text, repository)));
    if found.is_empty() {
        return commit;
    }
    for (meaning, target) in found {
        match meaning {
            Meaning::Stated(verb) => commit.references.push(Statement { verb, target }),
            Meaning::Follows => commit.follows.push(target),
            Meaning::Named => commit.also_named.push(target),
        }
    }
    // A fix for a flaky test cites the PRs and builds where it failed, and those didn't cause it.
    if !commit.also_named.is_empty() && [title, body].into_iter().any(speaks_of_flakes) {
        commit.also_named.clear();
    }
    make_set(&mut commit.references);
    make_set(&mut commit.follows);
    make_set(&mut commit.also_named);
    commit.speaks_of_ci = Some([title, body].into_iter().any(speaks_of_ci));
    commit.only_tidies = Some(only_tidies(title, body));
    commit
}

fn find_in(text: &str, repository: &Repository) -> Vec<(Meaning, Target)> {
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
        let Some(target) = target_of(found.as_str(), repository) else { continue };
        if matches!(target, Target::Build(_)) || is_in_quotes(before, after) {
            mentions.push((Meaning::Named, target));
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
        if stated.is_some() || !disowns(start, rest) {
            let meaning = match stated {
                Some(verb) => Meaning::Stated(verb),
                None if [start, rest].into_iter().any(says_repair) => Meaning::Stated(Verb::Fixes),
                None if [start, rest].into_iter().any(says_follow_up) => Meaning::Follows,
                None => Meaning::Named,
            };
            mentions.push((meaning, target));
        }
    }
    mentions.truncate(MENTION_LIMIT);
    mentions
}

/// `None` for a link to anything else, and for a number in another repository.
fn target_of(reference: &str, repository: &Repository) -> Option<Target> {
    let lower = reference.to_lowercase();
    let change = regex!(concat!(
        r"^(?:https?://github\.com/)?(?<repository>[a-z0-9_.-]+/[a-z0-9_.-]+?)?",
        r"(?:(?:#|^pr ?#?|/pull/)(?<pr>[0-9]+)|(?:@|/commit/|^)(?<hash>[0-9a-f]{7,64}))"
    ));
    let Some(found) = change.captures(&lower) else {
        return crate::bots::links::find(reference).next().map(|(url, _)| Target::Build(url));
    };
    if found.name("repository").is_some_and(|named| named.as_str() != repository.path()) {
        return None;
    }
    match found.name("pr") {
        Some(number) => number.as_str().parse().ok().map(Target::Pr),
        None => Some(Target::Commit(found.name("hash")?.as_str().to_owned())),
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
        r#"(?i-u)^(?:[\s,&+/()\[\]`*-]|"(?u:[^"]*)"|and|as well as|along with|also|commits?|PRs?|fix-?ups?"#,
        // Without such a word before it, "fix" starts a clause of its own.
        r"|(?:its|the|related|dependent|follow-? ?ups?)(?:\s+fix(?:es)?)?)*$"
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::repository;
    use crate::model::Cell;

    fn said(message: &str) -> String {
        let (title, body) = message.split_once("\n\n").unwrap_or((message, ""));
        let texts = find(title, body, repository())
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
            ("x\n\nRelands #1, fix #2 having mended it.", "relands #1, fixes #2"),
            ("x\n\nReverts #1 and fixes #2.", "reverts #1, fixes #2"),
            ("x\n\nReverts #1 and its follow-up fix #2.", "reverts #1, reverts #2"),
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
            "Add a guard\n\nA fix for https://github.com/llvm/llvm-project/pull/1.",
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
            "Drop the workaround\n\nThe crash was fixed in #1. #1 fixes the hang too.",
            "Extend the fold\n\nFollow-up to #1.",
        ] {
            assert_eq!(said(message), "", "{message}");
        }
    }

    #[test]
    fn other_references_are_kept_unless_the_commit_mends_a_flake() {
        let link = "https://ci.example/#/builders/1/builds/2";
        let body = format!("See #1 and {link}/steps/5/logs/stdio.");
        let commit = of_commit("Add a guard", &body, repository());
        assert_eq!(commit.also_named, [Target::Pr(1), Target::Build(link.into())]);
        assert_eq!(commit.speaks_of_ci, Some(true));
        assert_eq!(of_commit("Deflake a test", &body, repository()).also_named, []);
    }
}
