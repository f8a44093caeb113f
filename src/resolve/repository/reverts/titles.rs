//! What a title says about reverting or relanding.

use crate::facts::subject::split_merged_pr;
use crate::text::regex;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    Change,
    Revert,
    /// A revert of a revert, if the inner one really was one.
    DoubleRevert,
    Reland,
}

#[derive(Debug, PartialEq)]
pub struct Reading<'a> {
    pub role: Role,
    /// The title inside the verbs and quotes, without `(#N)`.
    pub inner: &'a str,
    /// The PR numbers that end this title or a quoted one, innermost first.
    pub numbers: Vec<i64>,
}

pub fn read(title: &str) -> Reading<'_> {
    let verb = regex!(concat!(
        r#"(?i)^(?:\[[^\]]*\] *|[A-Za-z0-9/_+-]+: )*?\[?(revert(?:s|ing)?|un-?revert|re-?(?:apply|land|commit|submit))"#,
        r#"(?:[\]: ]+(?:of )?|(["'`]))"#
    ));
    let (mut reverts, mut relands, mut rest) = (0, false, title);
    while let Some(found) = verb.captures(rest) {
        let after = &rest[found.get(2).map_or(found.get_match().end(), |quote| quote.start())..];
        // "Revert to small runners" undoes no commit.
        if after.starts_with("to ") || after.starts_with("back to ") {
            break;
        }
        // Whatever a reland wraps is being brought back, even a revert.
        relands |= !found[1].to_lowercase().starts_with("revert");
        reverts += usize::from(!relands);
        rest = unquoted(after);
    }
    let suffix = regex!(
        r"(?i)[ ,-]*[(\[](?:re-?land\w*|re-?appl\w+|recommit|(?:take|try|attempt) #?\d|(?:2nd|3rd|second) (?:try|attempt)|v\d)[)\]]$"
    );
    let (rest, _) = split_merged_pr(rest);
    let repeat = suffix.find(rest);
    let role = match reverts {
        0 if relands || repeat.is_some() => Role::Reland,
        0 => Role::Change,
        count if count % 2 == 1 => Role::Revert,
        _ => Role::DoubleRevert,
    };
    // A number in a sentence, as in "Fix the build after #1", belongs to some other change.
    let ending = if role == Role::Reland {
        regex!(r"\(#([0-9]+)\)")
    } else {
        regex!(r#"\(#([0-9]+)\)(?:["'`”. ]*$|["'`”]| \()"#)
    };
    let numbers = ending.captures_iter(title).filter_map(|found| found[1].parse().ok()).collect();
    Reading { role, inner: &rest[..repeat.map_or(rest.len(), |repeat| repeat.start())], numbers }
}

fn unquoted(text: &str) -> &str {
    for (open, close) in [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”')] {
        if let Some(quoted) = text.strip_prefix(open) {
            return quoted.rsplit_once(close).map_or(quoted, |(inner, _)| inner);
        }
    }
    text
}
