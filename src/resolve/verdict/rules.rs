//! Every rule of a verdict. docs/verdicts.md explains them to users.

use super::features::Features;
use crate::model::Evidence::*;
use crate::model::{Confidence, Ending, Evidence, Side, Verdict};
use crate::resolve::history::next_builds::NextBuild;
use crate::resolve::reports::Class;

type Predicate = fn(&Features) -> bool;

#[rustfmt::skip]
const RULES: &[(Evidence, Predicate)] = &[
    // Direct evidence is enough alone.
    (ChangedFile,         |f| f.changed_file),
    (ChangedTest,         |f| f.changed_test),
    (NamedByRepair,       |f| f.is_named_by_repair),
    // A lead needs support, and no doubt.
    (SeveralBuilders,     |f| f.is_first && f.builders > 1 && f.class != Class::Timeout),
    (SeveralTimeouts,     |f| f.is_suspect() && f.builders > 1 && f.class == Class::Timeout),
    (TouchedBackend,      |f| f.is_suspect() && f.touches_backend && f.is_repeatable()),
    (NewError,            |f| f.is_suspect() && f.is_new && f.class == Class::BuildError),
    (NewTestFailure,      |f| f.is_suspect() && f.is_new && f.is_steady_test() && f.is_near),
    (OnlyFailure,         |f| f.is_suspect() && f.is_repaired_soon && f.is_only_explanation()),
    // Support.
    (IndependentBuilders, |f| f.has_independent_builders),
    (Reverted,            |f| f.repair == Some(Ending::Revert) && !f.has_healed()),
    (Fixed,               |f| f.repair == Some(Ending::Fix) && !f.has_healed()),
    (StayedRed,           |f| f.next_build == Some(NextBuild::StayedRed) && f.fault.is_none()),
    // Doubt.
    (SharedWithNeighbour, |f| f.has_rival && f.repair.is_none()),
    (BlamesBystanders,    |f| f.has_only_late_builders && (f.repair.is_none() || f.has_other_suspects)),
    // Each of the rest clears the PR, unless the above prove the opposite.
    (AlreadyBroken,       |f| f.follows_another_pr),
    (OtherCulprit,        |f| f.has_repaired_culprit),
    (OutOfReach,          |f| f.is_out_of_reach && !f.is_borne_out()),
    (RecurringFailure,    |f| f.signature_recurs && f.may_be_chance()),
    (RecurringTest,       |f| f.test_recurs && f.may_be_chance()),
    (FlakyFolder,         |f| f.in_flaky_place && f.is_first && !f.is_near && f.may_be_habit()),
    (HabitualTimeout,     |f| f.is_habit && f.class == Class::Timeout && f.may_be_habit()),
    (HabitualRace,        |f| f.is_habit && f.class == Class::Race && f.may_be_habit()),
    (PassedNextBuild,     |f| f.next_build == Some(NextBuild::Passed) && f.may_be_chance()),
    (DiskFull,            |f| f.machine_fault() == Some(DiskFull)),
    (CompilerKilled,      |f| f.machine_fault() == Some(CompilerKilled)),
    (CheckoutFailed,      |f| f.machine_fault() == Some(CheckoutFailed)),
    (MachineFault,        |f| f.machine_fault() == Some(MachineFault)),
];

/// The evidence that counts as confirmation, on either side.
const CONFIRMING: &[Evidence] =
    &[NamedByRepair, Reverted, Fixed, StayedRed, OtherCulprit, PassedNextBuild];

#[derive(Default, Clone)]
pub struct Judgement {
    pub verdict: Verdict,
    pub confidence: Option<Confidence>,
    pub evidence: Vec<Evidence>,
}

pub fn judge(features: &Features) -> Judgement {
    let mut evidence: Vec<Evidence> =
        RULES.iter().filter(|(_, holds)| holds(features)).map(|(reason, _)| *reason).collect();
    let has = |side: Side| evidence.iter().any(|reason| reason.side() == side);
    let (is_direct, has_lead) = (has(Side::Direct), has(Side::Lead));
    let is_proved = is_direct || (has_lead && has(Side::Support) && !has(Side::Doubt));
    let verdict = match (is_proved, has(Side::Unrelated)) {
        (true, false) => Verdict::Related,
        (false, true) => Verdict::Unrelated,
        _ => Verdict::Unknown,
    };
    // Support and doubt are listed only where some evidence points to the PR.
    evidence.retain(|reason| match reason.side() {
        Side::Support => is_direct || has_lead,
        Side::Doubt => {
            verdict == Verdict::Unknown && !is_direct && (has_lead || !features.is_first)
        }
        _ => true,
    });
    let confirms = |reason: &Evidence| {
        CONFIRMING.contains(reason)
            && (reason.side() == Side::Unrelated) == (verdict == Verdict::Unrelated)
    };
    let confidence = match verdict {
        Verdict::Unknown => None,
        _ if evidence.iter().any(confirms) => Some(Confidence::Confirmed),
        _ => Some(Confidence::Likely),
    };
    Judgement { verdict, confidence, evidence }
}

impl Features {
    /// Whether the PR was the first to draw the failure, and nothing excuses it.
    pub fn is_suspect(&self) -> bool {
        let is_usual = self.signature_recurs
            || self.test_recurs
            || self.is_habit
            || (self.in_flaky_place && !self.is_near);
        let is_excused =
            self.is_out_of_reach || self.fault.is_some() || (is_usual && self.may_be_chance());
        self.is_first && !is_excused
    }

    fn is_direct(&self) -> bool {
        self.changed_file || self.changed_test
    }

    /// Whether a repair confirms this very failure. That outweighs the rules that would excuse the
    /// PR.
    fn is_borne_out(&self) -> bool {
        self.is_named_by_repair || (self.has_independent_builders && self.repair.is_some())
    }

    /// Whether the failure could be a flake. Independent builders don't flake together on one PR.
    fn may_be_chance(&self) -> bool {
        !self.is_named_by_repair && !self.has_independent_builders
    }

    /// Whether a builder's habits may excuse the failure. They are weaker than direct evidence, and
    /// weaker than a prompt repair that nothing else explains.
    fn may_be_habit(&self) -> bool {
        let may_explain_repair =
            self.is_repaired_soon && self.is_only_explanation() && !self.has_healed();
        self.may_be_chance() && !self.is_direct() && !may_explain_repair
    }

    fn is_steady_test(&self) -> bool {
        self.class == Class::Test && !self.in_flaky_place
    }

    fn is_repeatable(&self) -> bool {
        self.class == Class::BuildError || self.is_steady_test()
    }

    fn is_only_explanation(&self) -> bool {
        !self.has_other_suspects && !self.has_only_late_builders
    }

    /// Whether the builder went green before the repair. If so, the repair was for something else.
    fn has_healed(&self) -> bool {
        let in_history =
            matches!(self.next_build, Some(NextBuild::Passed | NextBuild::RedUntilHealed));
        (in_history || self.passed_before_repair) && self.may_be_chance() && !self.is_direct()
    }

    /// The machine's fault, unless other evidence points to the PR. A PR can break a checkout too.
    fn machine_fault(&self) -> Option<Evidence> {
        self.fault.filter(|_| !self.is_direct() && !self.is_borne_out())
    }
}
