//! All that is known of the cases one by one, before they are compared.

use chrono::TimeDelta;
use rayon::prelude::*;

use super::case::Case;
use super::corrected::Corrected;
use super::decisions::{Decision, Linked, NAMED_WITHIN};
use super::next_build::Recovery;
use super::repairs::{Repair, Repairs};
use crate::model::{Ending, Time};
use crate::resolve::builds::Spellings;
use crate::resolve::repository::{Commit, Main};

/// A repair that comes later than this after a failure is assumed to be about something else.
pub const ANSWER_WITHIN: TimeDelta = TimeDelta::days(3);
const SOON: TimeDelta = TimeDelta::hours(24);
/// How long before its first failure a breakage may have begun.
const UNNOTICED: TimeDelta = TimeDelta::hours(24);

/// `recoveries` and `decisions` have an item for each case.
pub struct Record<'a> {
    pub main: &'a Main,
    pub cases: Vec<Case<'a>>,
    pub repairs: Repairs<'a>,
    pub recoveries: Vec<Recovery<'a>>,
    pub decisions: Vec<Option<Decision<'a>>>,
    /// Where the data ends.
    pub now: Option<Time>,
}

/// The revert or fix that followed a failure, and may have been made because of it.
#[derive(Debug, Clone, Copy)]
pub struct Response {
    pub by: Ending,
    pub time: Option<Time>,
    /// It links the build, or is a fix that changes what fails.
    pub names_failure: bool,
    /// False for a fix that only links the build.
    pub names_commit: bool,
    /// It came within a day, and gives no other build as its reason.
    pub is_soon: bool,
    /// The builder passed again with it.
    pub made_it_pass: bool,
}

impl<'a> Record<'a> {
    pub fn of(
        cases: Vec<Case<'a>>,
        main: &'a Main,
        corrected: &Corrected<'_>,
        spellings: &Spellings<'_>,
        now: Option<Time>,
    ) -> Self {
        let repairs = Repairs::find(main, &cases, spellings);
        let linked = Linked::of(&repairs);
        let look_into = |case: &Case<'a>| {
            let decision =
                Decision::of(case, corrected.of.get(&case.build.id), &linked, &main.commits);
            (Recovery::of(case, &main.commits), decision)
        };
        let (recoveries, decisions) = cases.par_iter().map(look_into).unzip();
        Record { main, cases, repairs, recoveries, decisions, now }
    }

    /// How long the data goes on after a case.
    pub fn age(&self, case: &Case<'_>) -> Option<TimeDelta> {
        Some(self.now? - case.build.time?)
    }

    /// The repair of a commit that fits a case best.
    pub fn response(&self, commit: &Commit, case: &Case<'_>) -> Option<Response> {
        let response = |repair: &Repair<'_>| {
            let links = self.repairs.linked_by(repair.commit);
            let changes_failing = repair.by == Ending::Fix && case.is_changed_by(repair.commit);
            let names_failure = changes_failing || links.contains(&case.address);
            let made_it_pass = self.recoveries[case.position].came_with(repair.commit);
            let time = repair.commit.landed;
            let delay = time.zip(case.build.time).map(|(repair, failure)| repair - failure);
            let is_timely = made_it_pass
                || delay <= Some(if names_failure { NAMED_WITHIN } else { ANSWER_WITHIN });
            let is_soon = links.is_empty()
                && delay.is_some_and(|delay| (TimeDelta::zero()..=SOON).contains(&delay));
            let (by, names_commit) = (repair.by, repair.names_commit);
            (is_timely && (repair.is_about_ci || names_failure)).then_some(Response {
                by,
                time,
                names_failure,
                names_commit,
                is_soon,
                made_it_pass,
            })
        };
        // A fix that names no commit, but links the build, is taken for a fix of its suspect.
        let by_link = self
            .repairs
            .of_build(case)
            .iter()
            .filter(|fix| !fix.names_commit && case.suspects.has(commit));
        let repairs = self.repairs.of(commit).iter().chain(by_link);
        repairs
            .filter_map(response)
            .min_by_key(|response| (!response.names_failure, !response.made_it_pass))
    }

    /// The one commit that changed what fails shortly before `start`, if it was repaired after that.
    pub fn earlier_culprit(&self, case: &Case<'_>, start: Time) -> Option<&'a Commit> {
        let is_in_tree = |commit: &&Commit| {
            self.repairs
                .of(commit)
                .iter()
                .all(|repair| repair.commit.landed.is_none_or(|time| time > start))
        };
        let mut commits =
            self.repairs.changes_to(case, start - UNNOTICED..start).filter(is_in_tree);
        let only = commits.next()?;
        self.response(only, case)?;
        commits.all(|other| other.id == only.id).then_some(only)
    }
}
