//! Which episodes were a breakage of the source, and whose.

use super::case::Case;
use super::episodes::Episode;
use super::rules::{Class, Judgement};
use super::symptom::Nature;
use crate::model::time::{dated_first, earliest};
use crate::model::{CulpritSource, Evidence, Time, Verdict};
use crate::resolve::repository::Commit;

pub struct Breakage<'r, 'a> {
    /// In time order.
    pub cases: Vec<&'r Case<'a>>,
    pub culprit: Option<(&'a Commit, CulpritSource)>,
    /// When it first showed that this is a breakage. Adding later mail never changes it.
    shown_at: Option<Time>,
}

impl<'r, 'a> Breakage<'r, 'a> {
    /// `earlier` is the commit that changed what fails just before the episode, and was then repaired.
    pub fn of(
        episode: &Episode<'r, 'a>,
        earlier: Option<&'a Commit>,
        judgements: &[Judgement],
        is_in_outage: impl Fn(&Case<'_>) -> bool,
    ) -> Option<Self> {
        let (first, first_case) = (episode.first(), episode.first().first());
        let on_first = || first.cases.iter().map(|case| &judgements[case.position]);
        let evidence = || on_first().flat_map(|judgement| &judgement.evidence);
        let is_related = on_first().any(|judgement| judgement.verdict == Verdict::Related);
        let decision = episode.decision.filter(|decision| !is_related || decision.is_correction());
        let culprit = if let Some(decision) = decision {
            decision.culprit.zip(Some(decision.source))
        } else if is_related {
            let mut leads =
                evidence().filter(|reason| matches!(reason.class(), Class::Direct | Class::Lead));
            first.suspects.only().map(|commit| match commit {
                _ if first.decision.is_some_and(|own| own.is_correction()) => {
                    (commit, CulpritSource::Corrected)
                }
                _ if first.cases.iter().any(|case| case.is_bisected()) => {
                    (commit, CulpritSource::Bisected)
                }
                _ if !first.was_told() => (commit, CulpritSource::Suspects),
                _ if leads.all(|reason| *reason == Evidence::OnlyFailure) => {
                    (commit, CulpritSource::Ending)
                }
                _ => (commit, CulpritSource::Verdict),
            })
        } else {
            let is_cleared = evidence().any(|reason| *reason == Evidence::OtherCulprit);
            earlier.filter(|_| is_cleared).zip(Some(CulpritSource::ChangedFile))
        };
        // `out-of-reach` clears the suspect, but doesn't show that the failure was a flake.
        let explains =
            |reason: &Evidence| reason.class() == Class::Clears && *reason != Evidence::OutOfReach;
        let is_dismissed = episode.groups.len() == 1
            && first.decision.is_some_and(|decision| decision.verdict == Verdict::Unrelated);
        let is_flake =
            is_dismissed || on_first().all(|judgement| judgement.evidence.iter().any(explains));
        let is_plain = first_case.symptom.nature == Nature::BuildError || first.is_direct;
        let is_broken =
            (is_plain || first.independent.len() > 1) && !is_flake && first_case.is_news();
        let shown = [
            first_case.build.time.filter(|_| is_plain),
            first.independent.get(1).copied().flatten(),
            first.response.and_then(|response| response.time.max(first_case.build.time)),
        ];
        let mut cases =
            Vec::from_iter(episode.groups.iter().flat_map(|group| &group.cases).copied());
        cases.retain(|case| !is_in_outage(case));
        cases.sort_unstable_by_key(|case| case.position);
        let shown_at = shown.into_iter().fold(None, earliest);
        let is_breakage = (culprit.is_some() || is_related || is_broken) && !cases.is_empty();
        is_breakage.then_some(Breakage { cases, culprit, shown_at })
    }

    /// The case that gives an incident its id. It is a reported one if there is any, so that saving
    /// logs doesn't change the id.
    pub fn namesake(&self) -> &'r Case<'a> {
        self.cases.iter().find(|case| case.build.was_reported()).unwrap_or(&self.cases[0])
    }

    /// A sort key that puts first the breakage that was reported first.
    pub fn order(&self) -> impl Ord + use<> {
        (
            !self.namesake().build.was_reported(),
            dated_first(self.shown_at),
            self.namesake().position,
        )
    }
}
