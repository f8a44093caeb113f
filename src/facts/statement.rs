//! What a message says that it does to an earlier change or a build.

use crate::model::{Cell, Named, Type, Value, named_enum};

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
