//! The functions, types and variables that a build error is about.

use foldhash::HashMap;

use super::symptom::{Nature, Symptom};
use crate::model::{NameHash, NameSet};
use crate::resolve::repository::Commits;
use crate::text::regex;

/// A name is common if more commits change it than this, and than one in `COMMON_ONE_IN`. A change
/// with its reverts and relands stays below.
const FEW_COMMITS: usize = 6;
const COMMON_ONE_IN: usize = 300;

/// The language's own words, which errors quote too.
const KEYWORDS: &str = "auto bool case char class const constexpr default delete double else enum explicit extern \
    false float friend inline long namespace noexcept nullptr operator override private protected public return \
    short signed size_t sizeof static struct template this true typedef typename union unsigned using virtual void";

/// The names that the error quotes, without their scopes. Those that only say where it looked, or
/// what type something has, are left out.
pub fn in_error(symptom: Symptom<'_>) -> Vec<NameHash> {
    let message = symptom.cause.message.as_deref().filter(|_| symptom.nature == Nature::BuildError);
    let quoted = regex!(concat!(
        r#"(?:([a-z]+) )?[`'‘?"](?:[A-Za-z0-9_]*::)*([A-Za-z_][A-Za-z0-9_]*)[(<@'’?"]"#,
        // lld gives a function's type and calling convention first on Windows.
        r"|symbol: (?:[^(]* )?(?:[A-Za-z0-9_]*::)*([A-Za-z_][A-Za-z0-9_]*)"
    ));
    let name = |found: regex::Captures<'_>| {
        let before = found.get(1).map_or("", |word| word.as_str());
        let name = found.get(2).or(found.get(3))?.as_str();
        let is_subject = !["in", "namespace", "type", "aka", "mean"].contains(&before)
            && !KEYWORDS.split_whitespace().any(|keyword| keyword == name);
        is_subject.then(|| NameSet::hash(name.as_bytes()))
    };
    quoted.captures_iter(message.unwrap_or_default()).filter_map(name).collect()
}

/// Drops the names that so many commits change that an error would match one by chance.
pub fn keep_rare(lists: &mut [&mut Vec<NameHash>], commits: &Commits) {
    let mut counts: HashMap<NameHash, usize> =
        lists.iter().flat_map(|names| names.iter()).map(|name| (*name, 0)).collect();
    for name in commits.iter().flat_map(|commit| commit.names.iter()) {
        counts.entry(*name).and_modify(|count| *count += 1);
    }
    let most = FEW_COMMITS.max(commits.iter().count() / COMMON_ONE_IN);
    for names in lists {
        names.retain(|name| (1..=most).contains(&counts[name]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::Rules;
    use crate::model::{Cause, Kind};

    #[test]
    fn each_compilers_and_linkers_wording_gives_the_name() {
        let rules = Rules::new(&[]).unwrap();
        for (message, expected) in [
            (
                "no member named 'climbUp' in 'llvm::Ladder'; did you mean 'ascend'?",
                Some("climbUp"),
            ),
            ("‘class llvm::Ladder’ has no member named ‘climbUp’", Some("climbUp")),
            ("?climbUp? was not declared in this scope", Some("climbUp")),
            ("unknown type name 'Rung'", Some("Rung")),
            ("undefined reference to `llvm::Ladder::climbUp(llvm::Rung)'", Some("climbUp")),
            ("undefined symbol: llvm::Ladder::climbUp(int)", Some("climbUp")),
            ("undefined symbol: int __cdecl llvm::climbUp(unsigned int)", Some("climbUp")),
            ("no member named 'climbUp' in namespace 'llvm'", Some("climbUp")),
            ("C2065: 'climbUp': undeclared identifier", Some("climbUp")),
            ("cannot convert 'unsigned' to 'bool'", None),
            ("'Ladder.h' file not found", None),
        ] {
            let (message, signature) = (Some(message.to_owned()), Some(String::new()));
            let cause = Cause { kind: Kind::Compile, message, signature, ..Cause::default() };
            let expected = Vec::from_iter(expected.map(|name| NameSet::hash(name.as_bytes())));
            assert_eq!(in_error(Symptom::of(&cause, &rules)), expected, "{cause:?}");
        }
    }
}
