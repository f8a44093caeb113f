//! The words by which a commit message shows that it repairs something.

use crate::text::regex;

pub fn says_repair(text: &str) -> bool {
    let refreshes = regex!(r"(?i-u)\b(?:updat|adjust|regenerat|refresh|relax)\w*");
    let repairs = regex!(concat!(
        r"(?i-u)\b(?:(?:hot|quick|build)?fix(?:e[sd]|ing|-?ups?)?|repair\w*|mends?|unbreak\w*|resolves?|corrects?",
        r"|appease|silence|work ?around|br(?:oke|oken|eaks?|eakages?)|fail\w*|regress\w*",
        r"|missing (?:[!-~]+ )?(?:includes?|headers?|dep|deps|dependenc\w+|librar\w+|link\w*|requires|guards?))\b"
    ));
    repairs.is_match(text) || (names_a_test(text) && (refreshes.is_match(text) || disables(text)))
}

/// Such words fit a repair, and as often a change that only carries the work on.
pub fn says_follow_up(text: &str) -> bool {
    regex!(r"(?i-u)\b(?:amends?|miss(?:ed|ing)|forgot\w*|overlooked|follow(?:ing|s)?[- ]?up)\b")
        .is_match(text)
}

fn has_repair_word(text: &str) -> bool {
    says_repair(text) || says_follow_up(text)
}

/// Whether the title is about comments, docs, style, a review or more tests, and nothing in the
/// message speaks of a failure. Such a commit repairs nothing, even where it says "fix".
pub fn only_tidies(title: &str, body: &str) -> bool {
    let tidies = regex!(concat!(
        r"(?i-u)\b(?:comments?|docs?|doc-?strings?|documentation|release ?notes?|readme|spelling|grammar|wording|reword\w*",
        r"|(?:clang-|re-?)format\w*|formatting|white ?space|indent\w*|style|nits?|clean[- ]?ups?|review|feedback|suggestions?)\b"
    ));
    let failure = regex!(concat!(
        r"(?i-u)\b(?:(?:build ?)?bots?|CI|builds?|builders?|compil(?:e|es|ing|ation)|linking|sphinx|warnings?|W?errors?",
        r"|fail\w*|(?:un)?br(?:oke|oken|eaks?|eakages?)|crash\w*|miscompil\w+|bugs?|leaks?|red)\b"
    ));
    // A tag such as `[clang-format]` names the part that changed, and not the kind of change.
    let words = regex!(r"^(?:\[[^\]]*\] *|[A-Za-z0-9/_+-]+: )+").replace(title, "");
    let is_docs = regex!(r"(?i-u)\[docs?\]|^docs?: ").is_match(title);
    // A new test is often for a crash, which it doesn't repair.
    let adds_tests = regex!(
        r"(?i-u)^(?:add|pre-?commit) (?:an? |more |some |the |missing |regression |unit |lit )*(?:tests?|test ?cases?|coverage)(?: (?:for|from|of|to|that|after|missed|cases?|coverage)\b|[.,]|$)"
    );
    if adds_tests.is_match(&words) {
        return !speaks_of_bots(title) && !speaks_of_bots(body);
    }
    (is_docs || tidies.is_match(&words)) && !failure.is_match(&words) && !failure.is_match(body)
}

pub fn disables(text: &str) -> bool {
    regex!(r"(?i-u)\b(?:disabl\w+|x-?fail\w*|skip\w*|unsupported|turn off)\b").is_match(text)
}

fn names_a_test(text: &str) -> bool {
    regex!(r"(?i-u)\b(?:unit)?test|\.(?:ll|mir|mlir|test|f90)\b").is_match(text)
}

/// Whether the text speaks of a bot, or of repairing a build or a test. Builds and tests are in
/// every other message, so they count only in a sentence that has a repair word.
pub fn speaks_of_ci(text: &str) -> bool {
    let builds = regex!(
        r"(?i-u)\b(?:builds?|compil(?:e|es|ing|ation)|link(?:ing|er| errors?)|warnings?|Werror|unused)\b"
    );
    let is_about_ci = |sentence: &str| {
        (names_a_test(sentence) || builds.is_match(sentence)) && has_repair_word(sentence)
    };
    speaks_of_bots(text) || regex!(r"[.!?;](?-u:\s)|\n\n").split(text).any(is_about_ci)
}

fn speaks_of_bots(text: &str) -> bool {
    regex!(r"(?i-u)\b(?:build ?)?bots?\b|\bCI\b|\bpost-?commit fail|/builds/[0-9]").is_match(text)
}

pub fn speaks_of_flakes(text: &str) -> bool {
    regex!(r"(?i-u)\b(?:de-?)?flak(?:e|y|i)|\bintermittent|\bsporadic").is_match(text)
}

/// Whether the words of a sentence around a reference cite it as a model, a source, a dependency or
/// a cure, and not as a fault.
pub fn disowns(before: &str, after: &str) -> bool {
    let compares = regex!(concat!(
        r"(?i-u)\b(?:(?:not|no|unrelated|unlike|similar|same)\b[\w\s-]{0,25}",
        r"|(?:as|like|discuss\w+|suggest\w+|needed|required|prep\w*|split|extracted|taken|inspired|blocked",
        r"|superseded|based|builds|depends|stack(?:ed)?|(?:was|were|been|is|are|already) (?:fixed|resolved|addressed|merged|landed))\s+(?:off\s+|out\s+)?(?:in|for|from|by|on|of|to):?\s+(?:PR\s*|commit\s*)?)$"
    ));
    let uses = regex!(r"(?i-u)\bus(?:e|es|ing)\b[\w\s]*\b(?:from|in|by)\s+$");
    let enables = regex!(r"(?i-u)\b(?:now that|thanks to)\b");
    let cures = regex!(r"(?i-u)^\s+(?:has\s+|already\s+)?(?:fixe[sd]|resolve[sd])\b");
    compares.is_match(before)
        || (uses.is_match(before) && !has_repair_word(before))
        || (enables.is_match(before) && !says_repair(before) && !says_repair(after))
        || (before.trim().is_empty() && cures.is_match(after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tidying_repairs_nothing_unless_the_message_speaks_of_a_failure() {
        for title in [
            "Fix a typo in a comment from #1",
            "[X86] Address the review of #1",
            "[docs] Fix the example of #1",
            "Add a missing test for #1",
            "Lexer: add a test for the crash of #1",
            "Add the release note that #1 forgot",
            "Fix the indentation after #1",
        ] {
            assert!(only_tidies(title, "Follow-up."), "{title}");
        }
        for (title, body) in [
            ("Fix a typo after #1", ""),
            ("[clang-format] Fix the parser after #1", ""),
            ("Fix the docs build after #1", ""),
            ("Fix a comment from #1", "It gave a warning on two bots."),
            ("Add a missing include after #1", ""),
            ("Add a missing test dependency after #1", ""),
        ] {
            assert!(!only_tidies(title, body), "{title}");
        }
    }
}
