//! What a person has decided of a failure, which overrules the rules. That is a user's correction,
//! or a revert or fix that names a commit and links the build that it broke.

use chrono::TimeDelta;
use foldhash::HashMap;

use super::case::Case;
use super::corrected::Correction;
use super::repairs::{Repair, Repairs};
use super::suspects::Suspects;
use crate::model::{CulpritSource, Verdict};
use crate::resolve::repository::{Commit, Commits};

/// A repair that links the build or changes what fails can come this long after it.
pub const NAMED_WITHIN: TimeDelta = TimeDelta::days(14);

#[derive(Debug, Clone, Copy)]
pub struct Decision<'a> {
    pub verdict: Verdict,
    pub culprit: Option<&'a Commit>,
    pub source: CulpritSource,
}

/// The repairs that link each build, with the commits that they name, by the build's address.
pub struct Linked<'r, 'a>(HashMap<&'r str, Vec<(&'a Commit, Repair<'a>)>>);

impl<'r, 'a> Linked<'r, 'a> {
    pub fn of(repairs: &'r Repairs<'a>) -> Self {
        let mut linked: HashMap<&str, Vec<_>> = HashMap::default();
        for (commit, repair) in repairs.all().filter(|(_, repair)| repair.is_about_ci) {
            for address in repairs.linked_by(repair.commit) {
                linked.entry(address).or_default().push((commit, *repair));
            }
        }
        Linked(linked)
    }

    /// The commit that the repairs blame for a build. If they name several, it has to be the only
    /// suspect among them.
    fn culprit(&self, case: &Case<'_>) -> Option<&'a Commit> {
        let is_possible = |(commit, repair): &&(&Commit, Repair<'_>)| {
            case.build.time.is_none_or(|time| {
                commit.landed <= Some(time)
                    && repair
                        .commit
                        .landed
                        .is_none_or(|repaired| (repaired - time).abs() <= NAMED_WITHIN)
            })
        };
        let repairs = self.0.get(case.address.as_str())?.iter().filter(is_possible);
        let mut named = Vec::from_iter(repairs.map(|(commit, _)| *commit));
        if named.iter().any(|commit| case.suspects.has(commit)) {
            named.retain(|commit| case.suspects.has(commit));
        }
        named.first().copied().filter(|first| named.iter().all(|other| other.id == first.id))
    }
}

impl<'a> Decision<'a> {
    pub fn of(
        case: &Case<'a>,
        correction: Option<&Correction<'_>>,
        linked: &Linked<'_, 'a>,
        commits: &'a Commits,
    ) -> Option<Self> {
        if let Some(&Correction { verdict, culprit, .. }) = correction {
            let own = case.suspects.only().filter(|_| verdict == Verdict::Related);
            let culprit = culprit.map(|id| &commits[id]).or(own);
            return Some(Decision { verdict, culprit, source: CulpritSource::Corrected });
        }
        let culprit = Some(linked.culprit(case)?);
        Some(
            Decision { verdict: Verdict::Unknown, culprit, source: CulpritSource::Link }
                .on(case.suspects),
        )
    }

    /// The same decision, on another build of the same failure. One with no suspects gets no
    /// verdict from a culprit.
    pub fn on(self, suspects: Suspects<'_>) -> Self {
        let verdict = match self.culprit {
            None => self.verdict,
            Some(_) if suspects.is_empty() => Verdict::Unknown,
            Some(culprit) if suspects.has(culprit) => Verdict::Related,
            Some(_) => Verdict::Unrelated,
        };
        Decision { verdict, ..self }
    }

    pub fn is_correction(&self) -> bool {
        self.source == CulpritSource::Corrected
    }

    /// Whether it says that some commit broke the source.
    pub fn finds_breakage(&self) -> bool {
        self.culprit.is_some() || self.verdict == Verdict::Related
    }
}
