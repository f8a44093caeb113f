//! A possible cause, with what ranks it.

use std::collections::HashMap;

use super::block::Span;
use crate::model::Cause;

#[derive(Debug, Default)]
pub struct Candidate {
    pub cause: Cause,
    /// The text that the signature is made from.
    pub reason: String,
    /// Whether many different faults could give that text.
    pub is_generic: bool,
    /// Whether the log shows that it failed, but not why.
    pub is_bare: bool,
    pub command: Option<String>,
    pub is_users: bool,
    pub strength: Strength,
    pub is_passed_over: bool,
    pub fate: Fate,
    /// The name of the source that was being compiled, where jobs' output is mixed.
    pub source: Option<String>,
    /// Whether make named the target that is compiled from that source.
    pub is_named_by_make: bool,
    /// The line at which its command was over.
    pub failed_at: i64,
    /// How many steps' headings stand above it.
    pub step: usize,
    pub span: Span,
}

/// What the rest of the run shows about a candidate.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// Its test or its command passed when it was run again.
    Undone,
    /// It lies in a job that passed.
    Passed,
    /// The run had already failed before it, or it was tried again.
    Aside,
    /// The script went on after it.
    WentOn,
    #[default]
    Standing,
}

/// How trustworthy a candidate is, judging only by its own block.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Whatever was printed last before the end.
    #[default]
    LastWords,
    /// A complaint, with nothing to show what it belongs to.
    Stray,
    /// Something failed to build, and nothing says why.
    Vague,
    /// From loose lines that say nothing specific, or in words that no rule knows.
    Weak,
    /// From loose lines, which are often about other things.
    Loose,
    /// From the output of a command or a test that is known to have failed.
    Firm,
}

impl Candidate {
    /// A key that is equal for one error in two steps, even where they don't repeat the log
    /// exactly.
    fn identity(&self) -> (Option<String>, Option<i64>) {
        let Cause { test, signature, message, line, .. } = &self.cause;
        (test.as_ref().or(signature.as_ref()).or(message.as_ref()).cloned(), *line)
    }

    pub fn repeats(&self, other: &Candidate) -> bool {
        self.identity() == other.identity()
    }
}

/// Drops repeats. A repeat replaces the first copy if only the repeat shows the reason.
pub fn distinct(candidates: Vec<Candidate>) -> Vec<Candidate> {
    let mut positions = HashMap::new();
    let mut distinct: Vec<Candidate> = Vec::new();
    for candidate in candidates {
        let position = *positions.entry(candidate.identity()).or_insert(distinct.len());
        match distinct.get_mut(position) {
            None => distinct.push(candidate),
            Some(first) if first.is_bare && !candidate.is_bare => *first = candidate,
            Some(_) => {}
        }
    }
    distinct
}
