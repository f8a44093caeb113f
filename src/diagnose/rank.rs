//! Why one candidate beats another. docs/causes.md states the principles.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::block::{Block, Extent, Scope};
use super::candidate::{Candidate, Fate, Strength};
use super::rules::Role;
use super::sequel::{News, Sequel};
use crate::model::Kind;

/// What a script or a CI service did between two blocks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Turn {
    /// A script went on to its next command.
    NextCommand,
    /// A tool says that it succeeded, whatever failed within it.
    Succeeded,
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
        // Where jobs' output is mixed, the job that failed first need not have printed first.
        Reverse(if candidate.strength < Strength::Firm { candidate.failed_at } else { 0 }),
        candidate.is_named_by_make,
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
    } else if (rule_kind == Kind::Unknown && !block.has_failed)
        || (kind == Kind::Unknown && is_passed_over)
    {
        Strength::Stray
    } else if role.is_generic() || rule_kind == Kind::Unknown {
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
    /// Whether the running command has shown a reason to fail.
    command_has_reason: bool,
    /// Whether wrappers are closing down after that command failed with something to say.
    is_closing: bool,
    job_has_error: bool,
    step_has_failed: bool,
    /// How the run stands by its jobs' endings: `Failed` if any did.
    outcome: Option<Turn>,
    step: usize,
    sequel: Sequel,
}

impl Ranking {
    pub fn add(&mut self, candidates: Vec<Candidate>, block: &Block<'_>) {
        let has_work_gone_on = block.extent == Extent::PassedOver || !block.progress.is_empty();
        self.is_closing &= !has_work_gone_on;
        let had_reason = self.command_has_reason;
        for mut found in candidates {
            // Wrappers that we don't know complain too, once one that we do has spoken. A few give
            // the reason only then.
            let is_unknown = block.scope == Scope::Log && found.cause.kind == Kind::Unknown;
            let is_echo = self.is_closing && is_unknown && (had_reason || found.is_generic);
            if self.step_has_failed || is_echo {
                found.fate = Fate::Aside;
            }
            self.command_has_reason |=
                found.fate == Fate::Standing && found.strength >= Strength::Weak && !found.is_bare;
            found.cause.test.iter().for_each(|test| self.sequel.watch(test));
            self.of_command.push(Candidate { step: self.step, ..found });
        }
        self.command_has_failed |= block.has_failed;
        self.is_closing |=
            block.has_failed && self.of_command.last().is_some_and(|last| !last.is_bare);
    }

    /// Revises every candidate by what the log has said since.
    pub fn hear(&mut self, news: &[(i64, News<'_>)]) {
        news.iter().for_each(|(line, news)| self.sequel.hear(*line, *news));
        for candidates in [&mut self.settled, &mut self.of_job, &mut self.of_command] {
            // A step's failure stands, whatever a later step does.
            let of_step = candidates.iter_mut().filter(|candidate| candidate.step == self.step);
            of_step.for_each(|candidate| self.sequel.revise(candidate));
        }
    }

    pub fn turn(&mut self, turn: Turn) {
        match turn {
            Turn::Error => (self.job_has_error, self.command_has_failed) = (true, true),
            Turn::NextCommand | Turn::Succeeded => {
                // Scripts carry on after a failed build or test in order to report it, so those
                // stay.
                let has_failed = self.command_has_failed && turn == Turn::NextCommand;
                for candidate in &mut self.of_command {
                    if !has_failed && candidate.strength < Strength::Firm {
                        candidate.fate = candidate.fate.min(Fate::WentOn);
                    }
                }
                self.end_command();
            }
            Turn::Passed if !self.job_has_error => {
                for candidate in self.of_job.iter_mut().chain(&mut self.of_command) {
                    candidate.fate = candidate.fate.min(Fate::Passed);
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

    fn end_command(&mut self) {
        self.of_job.append(&mut self.of_command);
        (self.command_has_failed, self.command_has_reason, self.is_closing) = (false, false, false);
    }

    fn settle(&mut self) {
        self.end_command();
        self.settled.append(&mut self.of_job);
        self.job_has_error = false;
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
        let least = if has_passed { Fate::Aside } else { Fate::Passed };
        candidates.retain(|found| found.is_users || found.fate >= least);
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
