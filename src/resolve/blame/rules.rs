//! Every rule of a verdict. docs/verdicts.md explains them to users.

use super::decisions::Decision;
use super::next_build::NextBuild;
use super::signs::Signs;
use super::symptom::Nature;
use crate::model::Evidence::*;
use crate::model::{Confidence, Ending, Evidence, OutageScope, Verdict};
use Class::*;
use Weight::*;

/// What a rule does to the suspect.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Class {
    /// Ties it to the very thing that fails, and is enough alone.
    Direct,
    /// Points to it, and needs support and no doubt.
    Lead,
    Support,
    Doubt,
    /// Clears it, unless the other rules prove the opposite.
    Clears,
    /// Keeps the weak rules from clearing it yet.
    Waits,
    /// Comes from the user, and overrules all else.
    Correction,
}

#[derive(Clone, Copy, PartialEq)]
enum Weight {
    Plain,
    /// It makes a verdict on its side `confirmed`.
    Confirms,
    /// It says only that such failures are usual, and a real breakage can look the same at first.
    Weak,
}

type Rule = (Evidence, Class, Weight, fn(&Signs) -> bool);

#[rustfmt::skip]
const RULES: &[Rule] = &[
    (ChangedFile,         Direct,  Plain,    |s| s.changed_file),
    (ChangedTest,         Direct,  Plain,    |s| s.changed_test),
    (NamedByRepair,       Direct,  Confirms, |s| s.is_named_by_repair),
    (BotBisected,         Direct,  Plain,    |s| s.is_bisected && s.fault.is_none()),
    (ChangedNoteFile,     Lead,    Plain,    |s| s.is_suspect() && s.changed_note_file),
    (ChangedName,         Lead,    Plain,    |s| s.is_suspect() && s.changed_name),
    (SeveralBuilders,     Lead,    Plain,    |s| s.is_first && s.builders > 1 && s.nature != Nature::Timeout),
    (SeveralTimeouts,     Lead,    Plain,    |s| s.is_suspect() && s.builders > 1 && s.nature == Nature::Timeout),
    (TouchedBackend,      Lead,    Plain,    |s| s.is_suspect() && s.touches_backend && s.is_repeatable()),
    (NewError,            Lead,    Plain,    |s| s.is_suspect() && s.is_new && s.nature == Nature::BuildError),
    (NewTestFailure,      Lead,    Plain,    |s| s.is_suspect() && s.is_new && s.is_steady_test() && s.is_near),
    (OnlyFailure,         Lead,    Plain,    |s| s.is_suspect() && s.is_repaired_soon && s.is_only_explanation()),
    (OnlySuspect,         Lead,    Plain,    |s| s.began_here() && s.has_lone_suspect),
    (ReportedCulprit,     Lead,    Plain,    |s| s.began_here() && s.was_reported_elsewhere),
    (AfterPass,           Lead,    Plain,    |s| s.began_here()),
    (IndependentBuilders, Support, Plain,    |s| s.has_independent_builders),
    (Reverted,            Support, Confirms, |s| s.repair == Some(Ending::Revert) && !s.has_healed()),
    (Fixed,               Support, Confirms, |s| s.repair == Some(Ending::Fix) && !s.has_healed()),
    (StayedRed,           Support, Confirms, |s| s.next_build == Some(NextBuild::StayedRed) && s.fault.is_none()),
    (SharedWithNeighbour, Doubt,   Plain,    |s| s.has_rival && s.repair.is_none()),
    (BlamesBystanders,    Doubt,   Plain,    |s| s.has_only_late_builders && (s.repair.is_none() || s.has_other_failures)),
    (NewlyFlaky,          Doubt,   Plain,    |s| s.comes_and_goes),
    (NeverRepaired,       Doubt,   Plain,    |s| s.is_unrepaired && s.is_first && s.repair.is_none()),
    (BadWorker,           Clears,  Plain,    |s| s.outage == Some(OutageScope::Worker)),
    (OutsideCause,        Clears,  Plain,    |s| s.outage == Some(OutageScope::Fleet)),
    (AlreadyBroken,       Clears,  Plain,    |s| s.was_already_broken),
    (OtherCulprit,        Clears,  Confirms, |s| s.has_repaired_culprit),
    (OutOfReach,          Clears,  Plain,    |s| s.is_out_of_reach && !s.is_borne_out()),
    (RecurringFailure,    Clears,  Plain,    |s| s.signature_recurs && s.may_be_chance()),
    (RecurringTest,       Clears,  Weak,     |s| s.test_recurs && s.may_be_chance()),
    (FlakyFolder,         Clears,  Weak,     |s| s.in_flaky_place && s.is_first && !s.is_near && s.may_be_usual()),
    (HabitualTimeout,     Clears,  Weak,     |s| s.happens_often && s.nature == Nature::Timeout && s.may_be_usual()),
    (HabitualRace,        Clears,  Weak,     |s| s.happens_often && s.nature == Nature::Race && s.may_be_usual()),
    (PassedNextBuild,     Clears,  Confirms, |s| s.next_build == Some(NextBuild::Passed) && s.may_be_chance()),
    (DiskFull,            Clears,  Plain,    |s| s.machine_fault() == Some(DiskFull)),
    (CompilerKilled,      Clears,  Plain,    |s| s.machine_fault() == Some(CompilerKilled)),
    (CheckoutFailed,      Clears,  Plain,    |s| s.machine_fault() == Some(CheckoutFailed)),
    (MachineFault,        Clears,  Plain,    |s| s.machine_fault() == Some(MachineFault)),
    (TooEarly,            Waits,   Plain,    |s| s.is_fresh),
];

impl Evidence {
    /// Evidence that no rule gives comes from a correction.
    pub fn class(self) -> Class {
        RULES.iter().find(|(own, ..)| *own == self).map_or(Correction, |(_, class, ..)| *class)
    }
}

#[derive(Default, Clone)]
pub struct Judgement {
    pub verdict: Verdict,
    pub confidence: Option<Confidence>,
    pub evidence: Vec<Evidence>,
    /// What the builder's next build says alone.
    pub history_verdict: Option<Verdict>,
    /// Whether something shows that the failure comes and goes with no change to explain it.
    pub shows_flaking: bool,
}

pub fn judge(signs: &Signs) -> Judgement {
    let mut holding = Vec::from_iter(RULES.iter().filter(|(.., holds)| holds(signs)));
    let has = |wanted: Class| holding.iter().any(|(_, class, ..)| *class == wanted);
    let (is_direct, has_lead) = (has(Direct), has(Lead));
    let is_proved = is_direct || (has_lead && has(Support) && !has(Doubt));
    let is_weak = |(_, class, weight, _): &&Rule| *class != Clears || *weight == Weak;
    let must_wait = has(Waits) && has(Clears) && holding.iter().all(is_weak) && !is_proved;
    let verdict = match (is_proved, has(Clears)) {
        (true, false) => Verdict::Related,
        (false, true) if !must_wait => Verdict::Unrelated,
        _ => Verdict::Unknown,
    };
    // Support and doubt are listed only where some evidence points to the suspect.
    holding.retain(|(_, class, ..)| match class {
        Support => is_direct || has_lead,
        Doubt => verdict == Verdict::Unknown && !is_direct && (has_lead || !signs.is_first),
        Waits => must_wait,
        _ => true,
    });
    let confirms = |(_, class, weight, _): &&Rule| {
        *weight == Confirms && (*class == Clears) == (verdict == Verdict::Unrelated)
    };
    let confidence = match verdict {
        Verdict::Unknown => None,
        _ if holding.iter().any(confirms) => Some(Confidence::Confirmed),
        _ => Some(Confidence::Likely),
    };
    let history_verdict = signs.next_build.map(|next| match next {
        NextBuild::Passed | NextBuild::PassedUnchecked => Verdict::Unrelated,
        // A machine fault also makes the next build fail, so that proves nothing.
        _ if signs.nature == Nature::Machine => Verdict::Unknown,
        NextBuild::StayedRed | NextBuild::RedUntilHealed => Verdict::Related,
        NextBuild::Unclear => Verdict::Unknown,
    });
    let evidence = Vec::from_iter(holding.iter().map(|(evidence, ..)| *evidence));
    let shows_flaking = shows_flaking(&evidence, signs);
    Judgement { verdict, confidence, evidence, history_verdict, shows_flaking }
}

/// An innocent suspect doesn't make a flake, since an earlier commit may have broken the test.
fn shows_flaking(evidence: &[Evidence], signs: &Signs) -> bool {
    let has = |wanted: Evidence| evidence.contains(&wanted);
    // Its neighbours' habits say too little of a test, until it has passed with no known repair.
    let has_passed = signs.has_passed_since
        && signs.repair.is_none()
        && signs.next_build != Some(NextBuild::StayedRed);
    let is_usual = has(RecurringFailure) || has(RecurringTest) || (has(FlakyFolder) && has_passed);
    // The last build of any breakage is followed by a pass, and its fix may have named nothing.
    let is_between_passes = has(PassedNextBuild) && signs.turned_red;
    !has(OtherCulprit) && (is_between_passes || (is_usual && !has(AlreadyBroken)))
}

impl Judgement {
    /// Whether it says that chance failed the build. Unknown if it only clears the suspects.
    pub fn is_chance(&self) -> Option<bool> {
        let explains = |reason: &Evidence| {
            matches!(reason.class(), Clears | Correction)
                && ![AlreadyBroken, OtherCulprit, OutOfReach].contains(reason)
        };
        match self.verdict {
            Verdict::Related => Some(false),
            Verdict::Unrelated if self.evidence.iter().any(explains) => Some(true),
            _ => None,
        }
    }

    /// `is_own` says that the decision is a correction of this very build.
    pub fn overrule(&mut self, decision: Decision<'_>, is_own: bool) {
        let reason = match decision.verdict {
            _ if is_own => Corrected,
            Verdict::Unrelated if decision.culprit.is_some() => OtherCulprit,
            Verdict::Unknown if decision.culprit.is_some() => return,
            _ if decision.is_correction() => LikeCorrected,
            _ => NamedByRepair,
        };
        if self.verdict != decision.verdict || is_own || decision.verdict == Verdict::Unknown {
            self.evidence.clear();
        }
        if !self.evidence.contains(&reason) {
            self.evidence.push(reason);
        }
        self.verdict = decision.verdict;
        self.confidence = (decision.verdict != Verdict::Unknown).then_some(Confidence::Confirmed);
    }
}
