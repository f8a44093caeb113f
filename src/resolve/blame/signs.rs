//! The plain facts about a case that the rules read. "The suspect" is any that the evidence leaves.

use super::next_build::NextBuild;
use super::symptom::Nature;
use crate::model::{Ending, Evidence, OutageScope};

#[derive(Debug, Default, Clone, Copy)]
pub struct Signs {
    pub nature: Nature,
    /// Which fault of the machine the log shows.
    pub fault: Option<Evidence>,
    /// A case in an outage has no signs that bear on its suspects.
    pub outage: Option<OutageScope>,
    pub is_bisected: bool,
    pub changed_file: bool,
    pub changed_test: bool,
    pub changed_note_file: bool,
    pub changed_name: bool,
    pub touches_backend: bool,
    /// The suspect changed code in the failing project.
    pub is_near: bool,
    pub is_out_of_reach: bool,

    /// How many builders it turned red.
    pub builders: usize,
    pub has_independent_builders: bool,
    pub has_only_late_builders: bool,
    /// Build history shows the pass before the suspects.
    pub follows_pass: bool,
    /// No other commit since the builders' last passes could have done it.
    pub has_lone_suspect: bool,
    /// Another build of this failure was reported on the suspect alone.
    pub was_reported_elsewhere: bool,
    /// The builder's build before this one passed.
    pub turned_red: bool,
    pub next_build: Option<NextBuild>,
    /// Build history shows a later pass, or the builder turned red again, which takes one.
    pub has_passed_since: bool,

    /// The failure was first seen with this suspect.
    pub is_first: bool,
    /// In enough data, no other commit began an episode with this signature.
    pub is_new: bool,
    pub was_already_broken: bool,
    /// Another commit met the failure too, and may have come first.
    pub has_rival: bool,
    /// Another commit is tied to the failure, and was reverted or fixed.
    pub has_repaired_culprit: bool,

    pub signature_recurs: bool,
    pub test_recurs: bool,
    pub in_flaky_place: bool,
    pub happens_often: bool,
    /// Its test has lately failed and passed by turns.
    pub comes_and_goes: bool,
    /// Builders agreed on it, but nothing that could be a repair followed.
    pub is_unrepaired: bool,
    /// The data ends before other builders, or the builder's next build, could have told more.
    pub is_fresh: bool,

    /// How the suspect was repaired after this build.
    pub repair: Option<Ending>,
    /// The builder turned red again before that repair, so it must have passed without the repair.
    pub passed_before_repair: bool,
    pub is_named_by_repair: bool,
    pub is_repaired_soon: bool,
    /// A builder passed again with that repair.
    pub ended_with_repair: bool,
    /// The suspect met another failure that could explain its repair.
    pub has_other_failures: bool,
}

impl Signs {
    /// Whether the failure was first seen with the suspect, and nothing excuses it.
    pub fn is_suspect(&self) -> bool {
        let is_usual = self.signature_recurs
            || self.test_recurs
            || self.happens_often
            || (self.in_flaky_place && !self.is_near);
        let is_excused =
            self.is_out_of_reach || self.fault.is_some() || (is_usual && self.may_be_chance());
        self.is_first && !is_excused
    }

    fn is_direct(&self) -> bool {
        self.changed_file || self.changed_test
    }

    /// Whether a repair confirms this very failure. That outweighs the rules that would clear the
    /// suspect.
    pub fn is_borne_out(&self) -> bool {
        self.is_named_by_repair || (self.has_independent_builders && self.repair.is_some())
    }

    /// Whether the failure could be a flake. Independent builders don't flake together.
    pub fn may_be_chance(&self) -> bool {
        !self.is_named_by_repair && !self.has_independent_builders
    }

    /// Whether the builder's usual troubles may explain the failure. They are weaker than direct
    /// evidence, and weaker than a prompt repair that nothing else explains.
    pub fn may_be_usual(&self) -> bool {
        let may_explain_repair =
            self.is_repaired_soon && self.is_only_explanation() && !self.has_healed();
        self.may_be_chance() && !self.is_direct() && !may_explain_repair
    }

    pub fn is_steady_test(&self) -> bool {
        self.nature == Nature::Test && !self.in_flaky_place
    }

    pub fn is_repeatable(&self) -> bool {
        self.nature == Nature::BuildError || self.is_steady_test()
    }

    /// Whether a failure that doesn't come by chance began right after a pass.
    pub fn began_here(&self) -> bool {
        // A log that shows no reason may hide such a failure, if it lasted just until the repair.
        let is_no_chance =
            self.is_repeatable() || (self.nature == Nature::Vague && self.ended_with_repair);
        self.is_suspect() && self.follows_pass && is_no_chance
    }

    pub fn is_only_explanation(&self) -> bool {
        !self.has_other_failures && !self.has_only_late_builders
    }

    /// Whether the builder went green before the repair. If so, the repair was for something else.
    pub fn has_healed(&self) -> bool {
        let in_history =
            matches!(self.next_build, Some(NextBuild::Passed | NextBuild::RedUntilHealed));
        (in_history || self.passed_before_repair) && self.may_be_chance() && !self.is_direct()
    }

    /// The machine's fault, unless other evidence points to the suspect. A commit can break a
    /// checkout too.
    pub fn machine_fault(&self) -> Option<Evidence> {
        self.fault.filter(|_| !self.is_direct() && !self.is_borne_out())
    }
}
