//! Why one candidate beats another.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::block::{Block, Extent, Scope};
use super::candidate::{Candidate, Fate, Strength};
use super::rules::Role;
use crate::model::Kind;

/// What a script or a CI service did between two blocks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Turn {
    /// A script went on to its next command.
    NextCommand,
    /// The service marked a line as an error, so the job fails however it ends.
    Error,
    Passed,
    Failed,
}

/// The greatest wins, and among equals the first in the log.
fn key(candidate: &Candidate) -> impl Ord + use<> {
    (
        // A user's rule wins, since users know their own machines best.
        candidate.is_users,
        // A failure that ended the run beats one that the run survived.
        candidate.fate,
        candidate.strength.min(Strength::Loose),
        // An earlier step wins, since its failure makes later steps fail.
        Reverse(candidate.step),
        candidate.strength,
        // Loose lines at the end beat loose lines after which other work went on.
        !candidate.is_passed_over,
    )
}

/// The strength of a rule's match. `rule_kind` is the rule's, and `kind` what the block made of it.
pub fn strength(block: &Block<'_>, role: Role, rule_kind: Kind, kind: Kind) -> Strength {
    let is_loose = block.scope == Scope::Log
        || block.extent == Extent::Mixed
        || (block.scope == Scope::Test && block.test.is_empty());
    let is_passed_over = block.extent == Extent::PassedOver;
    // A timeout is firm even among loose lines, since it killed whatever failed after it.
    if !is_loose || kind == Kind::Timeout {
        Strength::Firm
    } else if rule_kind == Kind::Unknown || (kind == Kind::Unknown && is_passed_over) {
        Strength::Stray
    } else if role.is_generic() {
        Strength::Weak
    } else {
        Strength::Loose
    }
}

/// The candidates so far, grouped by whether their command and their job have ended.
#[derive(Default)]
pub struct Ranking {
    settled: Vec<Candidate>,
    /// Those of the earlier commands of a job that has not ended.
    of_job: Vec<Candidate>,
    of_command: Vec<Candidate>,
    /// Whether a tool has said that the running command failed.
    command_has_failed: bool,
    job_has_error: bool,
    step_has_failed: bool,
    /// How the run stands by its jobs' endings: `Failed` if any did.
    outcome: Option<Turn>,
    step: usize,
}

impl Ranking {
    pub fn add(&mut self, candidates: Vec<Candidate>, has_failed: bool) {
        self.command_has_failed |= has_failed;
        let fate = if self.step_has_failed { Fate::Aside } else { Fate::Standing };
        let placed =
            candidates.into_iter().map(|found| Candidate { step: self.step, fate, ..found });
        self.of_command.extend(placed);
    }

    pub fn turn(&mut self, turn: Turn) {
        match turn {
            Turn::Error => (self.job_has_error, self.command_has_failed) = (true, true),
            Turn::NextCommand => {
                // Scripts carry on after a failed build or test in order to report it, so those
                // stay.
                let has_failed = std::mem::take(&mut self.command_has_failed);
                for candidate in &mut self.of_command {
                    if !has_failed && candidate.strength < Strength::Firm {
                        candidate.fate = Fate::Aside;
                    }
                }
                self.of_job.append(&mut self.of_command);
            }
            Turn::Passed if !self.job_has_error => {
                for candidate in self.of_job.iter_mut().chain(&mut self.of_command) {
                    candidate.fate = Fate::Passed;
                }
                self.outcome = self.outcome.or(Some(Turn::Passed));
                self.settle();
            }
            Turn::Passed | Turn::Failed => {
                (self.outcome, self.step_has_failed) = (Some(Turn::Failed), true);
                self.settle();
            }
        }
    }

    pub fn end_step(&mut self) {
        self.settle();
        (self.step, self.step_has_failed) = (self.step + 1, false);
    }

    fn settle(&mut self) {
        self.settled.append(&mut self.of_job);
        self.settled.append(&mut self.of_command);
        (self.command_has_failed, self.job_has_error) = (false, false);
    }

    /// Whether the log says that its jobs passed.
    pub fn has_passed(&self) -> bool {
        self.outcome == Some(Turn::Passed)
    }

    pub fn keep_best(&mut self, count: usize) {
        for candidates in [&mut self.settled, &mut self.of_job, &mut self.of_command] {
            if candidates.len() > count {
                candidates.sort_by_key(|candidate| Reverse(key(candidate)));
                candidates.truncate(count);
            }
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = i64> {
        let all = self.settled.iter().chain(&self.of_job).chain(&self.of_command);
        all.filter_map(|candidate| candidate.cause.log_line)
    }

    /// The best candidate first, followed by those that are as strong as the best of their own
    /// step.
    pub fn finish(self) -> Vec<Candidate> {
        let has_passed = self.has_passed();
        let mut candidates = self.settled;
        candidates.retain(|found| found.is_users || found.fate != Fate::Passed || !has_passed);
        candidates.sort_by_key(|candidate| Reverse(key(candidate)));
        let level = |candidate: &Candidate| (candidate.fate, candidate.strength);
        let Some((fate, strength)) = candidates.first().map(level) else { return candidates };
        let mut best_of_step = HashMap::new();
        candidates.retain(|candidate| {
            let best = *best_of_step.entry(candidate.step).or_insert(level(candidate));
            level(candidate) >= best.max((fate, strength.min(Strength::Loose)))
        });
        candidates
    }
}
