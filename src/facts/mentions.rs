//! What a commit message or a PR's description says that it does to earlier changes.
//!
//! Each number, hash or link is judged by the words before it. Most are mere mentions, and are
//! left out.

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
pub struct Mention {
    pub verb: Verb,
    pub target: Target,
}

/// `title` is without the `(#N)` of its own PR.
pub fn find(title: &str, body: &str) -> Vec<Mention> {
    let says_fix = || has_fix_word(title);
    let mut mentions = find_in(title, &says_fix);
    mentions.extend(find_in(body, &says_fix));
    super::make_set(&mut mentions);
    mentions
}

fn find_in(text: &str, title_says_fix: &dyn Fn() -> bool) -> Vec<Mention> {
    let references = regex!(concat!(
        r"(?i-u)https?://[!-~]+|[\w.-]+/[\w.-]+(?:#[0-9]+|@[0-9a-f]{7,64})\b",
        r"|(?:\bPR ?#?|#)[0-9]+\b|\b[0-9a-f]{7,64}\b"
    ));
    let mut mentions = Vec::new();
    // The verb of the reference before, and where that one lies.
    let mut last: Option<(Verb, std::ops::Range<usize>)> = None;
    for found in references.find_iter(text).take(10 * MENTION_LIMIT) {
        let before =
            &text[text.ceil_char_boundary(found.start().saturating_sub(CONTEXT))..found.start()];
        let is_possessive = text[found.end()..].starts_with("'s");
        let Some(target) = target_of(found.as_str()) else { continue };
        if is_possessive || is_in_quotes(before, &text[found.end()..]) {
            continue;
        }
        let verb = match &last {
            Some((verb, earlier)) if continues_list(text, earlier, found.start()) => Some(*verb),
            _ => verb_at_end(before, title_says_fix),
        };
        last = verb.map(|verb| (verb, found.range()));
        match (verb, &target) {
            (None, _) | (Some(Verb::Reverts | Verb::Relands | Verb::Repeats), Target::Build(_)) => {
            }
            (Some(verb), _) => mentions.push(Mention { verb, target }),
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
        return crate::bots::build_url(reference).map(Target::Build);
    };
    match found.get(1) {
        Some(number) => number.as_str().parse().ok().map(Target::Pr),
        None => Some(Target::Commit(found.get(2).or(found.get(3))?.as_str().to_owned())),
    }
}

/// Quoted text is another commit's title, and speaks of what that one did.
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

fn verb_at_end(before: &str, title_says_fix: &dyn Fn() -> bool) -> Option<Verb> {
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
                // Most of the change stays, so this mends it.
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
    if repeats.is_match(before) {
        return Some(Verb::Repeats);
    }
    says_it_fixes(before, title_says_fix).then_some(Verb::Fixes)
}

/// "We may have to revert #1" states nothing, however its lines are wrapped.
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

fn has_fix_word(text: &str) -> bool {
    regex!(concat!(
        r"(?i-u)\b(?:(?:hot|quick|build)?fix(?:e[sd]|ing|-?ups?)?|repair(?:s|ing)?|mends?|unbreak(?:s|ing)?|resolves?|corrects?",
        r"|address(?:es)?|appease|silence|work ?around|broke|broken|breakage|fail(?:s|ed|ing|ures?)|regression|missing)\b"
    ))
    .is_match(text)
}

/// Whether the words before a reference name it as what is being repaired.
fn says_it_fixes(before: &str, title_says_fix: &dyn Fn() -> bool) -> bool {
    let sentence = regex!(r"[.!?;]\s|\n\n").split(before).last().unwrap_or_default();
    let words =
        regex!(r"(?i-u)(?:[\s:(\[`]|\b(?:the|my|commit|change|patch|PR|landing|merging))*$")
            .replace(sentence, "");
    let only_mentions = regex!(concat!(
        r"(?i-u)\b(?:not|no|unrelated|unlike|similar|same)\b[\w\s-]{0,25}$",
        r"|\b(?:as|like|discuss\w+|suggest\w+|mention\w+|not(?:ed|iced)|reported|seen|found|needed|required|prep\w*|split|extracted",
        r"|taken|comments?|feedback|review|context|details|used?|done|inspired|blocked|superseded)\s+(?:off\s+|out\s+)?\w+$"
    ));
    if only_mentions.is_match(&words) {
        return false;
    }
    let names_it = regex!(concat!(
        r"(?i-u)\b(?:fix(?:e[sd]|ing|[- ]?up|[- ]forward)?|forward[- ]fix|amends?|unbreaks?|repairs?|follow(?:ing|s)?[- ]?up)",
        r"(?:\s+(?:fix|patch))?(?:\s+(?:to|for|of|on|from|after))?$|\b(?:broken|regressed)\s+(?:by|in|since|after|with)$"
    ));
    let leads_to_it = regex!(
        r"(?i-u)\b(?:after|following|since|post|from|for|in|of|due\s+to|(?:introduced|caused|added|exposed|triggered)\s+(?:by|with))$"
    );
    let updates_tests =
        regex!(r"(?i-u)\b(?:update|adjust|regenerate)\b[\w\s.-]*\btests?\b[\w\s.-]*\bafter$");
    names_it.is_match(&words)
        || updates_tests.is_match(&words)
        || (leads_to_it.is_match(&words) && has_fix_word(&words))
        || (regex!(r"(?i-u)\b(?:introduced|caused)\s+(?:by|in)$").is_match(&words)
            && title_says_fix())
}

/// Stored as `reverts #1`. Format 1 has only the target, which it took for a revert.
impl Cell for Mention {
    const TYPE: Type = Type::Text;

    fn value(&self) -> Value<'_> {
        Value::Text(match &self.target {
            Target::Pr(pr) => format!("{} #{pr}", self.verb).into(),
            Target::Commit(text) | Target::Build(text) => format!("{} {text}", self.verb).into(),
        })
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        let text = String::from_value(value)?;
        let (verb, target) = text.split_once(' ').unwrap_or((Verb::Reverts.name(), &text));
        let target = match target.strip_prefix('#').and_then(|number| number.parse().ok()) {
            Some(pr) => Target::Pr(pr),
            None if target.contains('/') => Target::Build(target.to_owned()),
            None => Target::Commit(target.to_owned()),
        };
        Some(Mention { verb: Verb::named(verb)?, target })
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
            ("x\n\nReverts llvm/llvm-project#1, needed to\nrevert #2, which broke.", "reverts #1"),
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
                "x\n\nIf it fails, someone reverts #9. Reverts other/project#1. Revert #3's helper.",
                "",
            ),
            ("x\n\nThis partially reverts commit abc1234.", "fixes abc1234"),
        ] {
            assert_eq!(said(message), expected, "{message}");
        }
    }

    #[test]
    fn a_fix_names_what_it_repairs() {
        for message in [
            "Fix build after #1",
            "[X86] Fix-forward #1",
            "Add a guard\n\nFollow-up to https://github.com/llvm/llvm-project/pull/1.",
            "Add a guard\n\nThe bots were broken by PR #1.",
            "Fix a warning\n\nIt was introduced in #1.",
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
        let link = "https://ci.example/#/builders/1/builds/2";
        assert_eq!(
            said(&format!("Add a guard\n\nThis should fix {link}.")),
            format!("fixes {link}")
        );
    }
}
