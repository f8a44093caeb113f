//! What shows that two cases are the same failure. Signatures alone are not enough, since compilers
//! word an error differently, and it is chance which broken file or test fails first.

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::case::Case;
use super::symptom::Nature;
use crate::model::Kind;
use crate::text::regex;

/// Main is never left broken for longer.
pub const LONGEST_BREAKAGE: TimeDelta = TimeDelta::days(10);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Likeness<'a> {
    Signature(&'a str),
    Test(&'a str),
    Line(&'a str, i64),
    /// The name that an error is about, or an assertion's words.
    Subject(&'a str),
    /// This and the next two join only cases that have the same suspects.
    Timeout,
    /// By the rule that found it.
    MachineFault(&'a str),
    /// A message that many faults can give, such as that a link failed.
    Generic(&'a str),
}

impl Likeness<'_> {
    pub fn is_specific(&self) -> bool {
        !matches!(self, Likeness::Timeout | Likeness::MachineFault(_) | Likeness::Generic(_))
    }
}

/// A list for each case.
pub fn of_each<'a>(cases: &[Case<'a>]) -> Vec<Vec<Likeness<'a>>> {
    let common = common_assertions(cases);
    cases.par_iter().map(|case| of(case, &common)).collect()
}

fn of<'a>(case: &Case<'a>, common_assertions: &HashSet<&str>) -> Vec<Likeness<'a>> {
    let (symptom, cause) = (case.symptom, case.symptom.cause);
    let Some(signature) = symptom.signature() else {
        return match symptom.nature {
            Nature::Timeout => vec![Likeness::Timeout],
            Nature::Machine => vec![Likeness::MachineFault(&cause.rule)],
            _ if cause.kind == Kind::Unknown => Vec::new(),
            _ => Vec::from_iter(cause.message.as_deref().map(Likeness::Generic)),
        };
    };
    let mut all = vec![Likeness::Signature(signature)];
    all.extend(cause.test.as_deref().map(Likeness::Test));
    all.extend(
        symptom
            .assertion()
            .filter(|words| !common_assertions.contains(words))
            .map(Likeness::Subject),
    );
    if symptom.nature == Nature::BuildError {
        let others = case.symptoms.iter().filter_map(|other| other.cause.signature.as_deref());
        all.extend(others.filter(|other| *other != signature).map(Likeness::Signature));
        all.extend(
            cause.file.as_deref().zip(cause.line).map(|(file, line)| Likeness::Line(file, line)),
        );
        // Short names, such as those of variables and common types, are in many errors.
        let name = regex!(r"[`'‘?]([A-Za-z_][A-Za-z0-9_:]{9,})")
            .captures(cause.message.as_deref().unwrap_or_default());
        all.extend(name.and_then(|name| name.get(1)).map(|name| Likeness::Subject(name.as_str())));
    }
    all
}

/// The assertions that keep firing for longer than any breakage lasts. They have many causes.
fn common_assertions<'a>(cases: &[Case<'a>]) -> HashSet<&'a str> {
    let (mut first_seen, mut common) = (HashMap::default(), HashSet::default());
    for (words, time) in
        cases.iter().filter_map(|case| case.symptom.assertion().zip(case.build.time))
    {
        if time - *first_seen.entry(words).or_insert(time) > LONGEST_BREAKAGE {
            common.insert(words);
        }
    }
    common
}
