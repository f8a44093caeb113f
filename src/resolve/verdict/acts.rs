//! Finds the revert or fix that followed a report, and may have been made because of it.

use chrono::TimeDelta;

use crate::bots::build_address;
use crate::model::{Ending, PullRequest, Time};
use crate::resolve::main_branch::Main;
use crate::resolve::repairs::{Repair, Repairs};
use crate::resolve::reports::Report;

/// A repair that comes later than this after a report is assumed to be about something else.
const ANSWER_WITHIN: TimeDelta = TimeDelta::days(3);
/// A repair that links the build or changes what fails can come this long after the report.
pub const NAMED_WITHIN: TimeDelta = TimeDelta::days(14);
const SOON: TimeDelta = TimeDelta::hours(24);
/// How long before its first report a breakage may have begun.
const UNREPORTED: TimeDelta = TimeDelta::hours(24);

#[derive(Debug, Clone, Copy)]
pub struct Act {
    pub by: Ending,
    pub time: Option<Time>,
    /// The repair links the build, or is a fix that changes what fails.
    pub names_failure: bool,
    /// False for a fix that only links the build.
    pub names_pr: bool,
    /// It followed the report within a day, and gives no other build as its reason.
    pub is_soon: bool,
}

/// The repair of `pr` that fits a report best. The report may have been sent to another PR.
pub fn act_on(pr: &PullRequest, report: &Report<'_>, repairs: &Repairs<'_>) -> Option<Act> {
    let address = build_address(&report.failure.url);
    let act = |repair: &Repair<'_>| {
        let changes_failing = repair.by == Ending::Fix && report.is_changed_by(repair.commit);
        let names_failure = changes_failing || repair.builds.contains(&address);
        let delay =
            repair.commit.time.zip(report.failure.time).map(|(repair, report)| repair - report);
        let is_timely = delay <= Some(if names_failure { NAMED_WITHIN } else { ANSWER_WITHIN });
        let is_soon = repair.builds.is_empty()
            && delay.is_some_and(|delay| (TimeDelta::zero()..=SOON).contains(&delay));
        let act = Act {
            by: repair.by,
            time: repair.commit.time,
            names_failure,
            names_pr: repair.names_pr,
            is_soon,
        };
        (is_timely && (repair.is_about_ci || names_failure)).then_some(act)
    };
    // A fix that names no PR, but links this build, is taken for a fix of the PR that it notified.
    let is_notified = report.failure.pr == Some(pr.pr);
    let by_link =
        repairs.of_build(&report.failure.url).iter().filter(|fix| is_notified && !fix.names_pr);
    repairs
        .of_pr(Some(pr.pr))
        .iter()
        .chain(by_link)
        .filter_map(act)
        .min_by_key(|act| !act.names_failure)
}

/// The one PR that changed what fails shortly before `start`, if it was reverted or fixed after that.
pub fn earlier_culprit(
    report: &Report<'_>,
    start: Time,
    main: &Main,
    repairs: &Repairs<'_>,
) -> Option<i64> {
    let is_in_tree = |pr: &Option<i64>| {
        repairs.of_pr(*pr).iter().all(|repair| repair.commit.time.is_none_or(|time| time > start))
    };
    let changes = repairs.changes_to(report, start - UNREPORTED..start);
    let mut prs = changes.map(|commit| commit.pr).filter(is_in_tree);
    let only = prs.next()?;
    act_on(main.pull_requests.get(&only?)?, report, repairs)?;
    only.filter(|_| prs.all(|other| other == only))
}
