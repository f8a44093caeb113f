//! Each column of the statistics, declared once. Queries fill these, and views read them.
//!
//! A statistic's meaning is also its description in an export and in docs/tables.md.

use super::heading::Format::*;
use super::heading::{Heading, Typed};
use crate::model::Time;

macro_rules! statistics {
    ($list:ident: $($constant:ident: $type:ty = $name:literal, $format:expr, $label:literal, $meaning:literal;)+) => {
        $(pub const $constant: Typed<$type> =
            Typed::new(Heading::new($name, $format).described($label, $meaning));)+
        const $list: &[Heading] = &[$($constant.heading),+];
    };
}

// These columns stay in the order that their queries give.
statistics! { FIRST:
    FAILURES: i64 = "failures", Count, "Failures",
        "Failed builds that were reported, or whose logs were fetched. By a key of the PR, only those that were reported.";
    PRS: i64 = "prs", Count, "PRs", "Distinct PRs that these were reported on.";
    BUILDERS: i64 = "builders", Count, "Builders", "Distinct builders that these failed on.";
    AUTHORS: i64 = "authors", Count, "Authors", "Distinct authors of the changes that were reported.";
    RELATED: i64 = "related", Count, "Related",
        "Failures that the reported change, or one of the suspect commits, probably caused.";
    UNRELATED: i64 = "unrelated", Count, "Unrelated",
        "Failures that neither the reported change nor a suspect commit is likely to have caused.";
    FIRST_SEEN: Option<Time> = "first_seen", Day, "First seen", "The time of the first failure among these.";
    LAST_SEEN: Option<Time> = "last_seen", Day, "Last seen", "The time of the last failure among these.";
    TOP_KIND: Option<String> = "top_kind", Plain, "Commonest kind",
        "The kind of cause that most of the row's failures have.";
    EXAMPLE: Option<String> = "example", Plain, "Example", "The earliest message with this signature.";

    MERGED_PRS: i64 = "merged_prs", Count, "Merged PRs", "PRs whose merge was seen.";
    NOTIFIED_PRS: i64 = "notified_prs", Count, "Notified PRs", "Merged PRs that drew one of these reports.";
    NOTIFIED_RATE: Option<f64> = "notified_rate",
        Rate(&MERGED_PRS.heading, Some([&RATE_LOW.heading, &RATE_HIGH.heading])), "Notified rate",
        "Notified PRs over merged PRs.";
    RATE_LOW: Option<f64> = "rate_low", Bound, "Lowest rate",
        "The lower end of the 95% Wilson interval of notified_rate.";
    RATE_HIGH: Option<f64> = "rate_high", Bound, "Highest rate",
        "The upper end of the 95% Wilson interval of notified_rate.";
    RELATED_PRS: i64 = "related_prs", Count, "Related PRs",
        "Merged PRs with a related failure, whether it was reported or is known from its log.";
    QUIET_DAYS: Option<i64> = "quiet_days", KnownCount, "Quiet days",
        "Days with many merges and no comment, on which the bot was probably down.";
    JUDGED_PRS: i64 = "judged_prs", Count, "Judged PRs",
        "Notified PRs. Each counts once, under its strongest verdict: related, then unknown.";
    REVERTED_PRS: i64 = "reverted_prs", Count, "Reverted PRs", "The row's PRs that were reverted, for whatever reason.";
    REVERTED_RATE: Option<f64> = "reverted_rate", Rate(&JUDGED_PRS.heading, None), "Reverted",
        "The share of judged PRs that were reverted.";

    CHECKED: Option<i64> = "checked", KnownCount, "Checked", "Failures with this evidence that build history judges too.";
    AGREEMENT_RATE: Option<f64> = "agreement_rate", Rate(&CHECKED.heading, None), "Agreement",
        "The share of those on which build history agrees.";
    BUILD_SPAN: Option<i64> = "build_span", KnownCount, "Builds between reports",
        "How many builds ran between the builder's reports, going by their numbers.";
    PER_1000_BUILDS: Option<f64> = "per_1000_builds", Measure(&BUILD_SPAN.heading), "Per 1,000 builds",
        "Reports for each 1,000 builds. It can't rank builders: most batch their changes, and then report nothing.";

    RESULTS: i64 = "results", Count, "Results", "Comments in which the check gave a result.";
    FAILED_PRS: i64 = "failed_prs", Count, "Failed PRs", "Distinct PRs with a failed result.";

    INCIDENTS: i64 = "incidents", Count, "Incidents", "Real breakages, however often each was reported.";
    REPAIRED: i64 = "repaired", Count, "Repaired", "Incidents that a revert or a fix ended.";
    MEDIAN_HOURS: Option<f64> = "median_hours", Measure(&TIMED.heading), "Median hours",
        "The median time from a culprit's merge to its revert or fix.";
    P90_HOURS: Option<f64> = "p90_hours", Measure(&TIMED.heading), "90th percentile",
        "The time within which nine in ten of those repairs came.";
    BYSTANDERS: i64 = "bystanders", Count, "Bystanders", "Innocent PRs that a breakage was reported on.";
    NO_KNOWN_END: i64 = "no_known_end", Count, "No known end",
        "Incidents with no known repair, whose builders weren't seen to pass again.";
    TIMED: i64 = "timed", Count, "Timed", "Incidents whose culprit's merge and repair both have a time.";
    BROKEN_SHARE: Option<f64> = "broken_share", Share, "Time broken",
        "The share of the time in which at least one incident with a known start and end was unrepaired.";
    CAUGHT_FIRST: i64 = "caught_first", Count, "Caught first", "Incidents whose first failure was on this builder.";
    CAUGHT_ALONE: i64 = "caught_alone", Count, "Caught alone", "Incidents that failed on no other builder.";
}

// These columns come last, in this order, since scripts may rely on the positions of the others.
statistics! { LAST:
    UNKNOWN: i64 = "unknown", Count, "Verdict unknown", "Failures with too little evidence, or evidence on both sides.";
    UNSEEN_MERGES: i64 = "unseen_merges", Count, "Unseen merges",
        "PRs that drew a report but have no commit mail. They are in no rate.";
    FIXED_PRS: i64 = "fixed_prs", Count, "Fixed PRs", "The row's PRs that a later commit names as what it repairs.";
    FIXED_RATE: Option<f64> = "fixed_rate", Rate(&JUDGED_PRS.heading, None), "Fixed",
        "The share of judged PRs that a later commit names as what it repairs.";
    FIRST_EVER: Option<Time> = "first_ever", Day, "First ever", "The time of the first such failure in all the input.";

    BUILDS: Option<i64> = "builds", KnownCount, "Builds", "Finished builds, from build history.";
    FAILED_BUILDS: Option<i64> = "failed_builds", KnownCount, "Failed builds", "Builds that failed, from build history.";
    FAILURE_RATE: Option<f64> = "failure_rate", Rate(&RATED_BUILDS.heading, None), "Failure rate",
        "Failed builds over builds that passed or failed. Most of it is real breakage.";
    TURNED_RED: Option<i64> = "turned_red", KnownCount, "Turned red", "Builds that failed after one that passed.";
    RED_HOURS: Option<f64> = "red_hours", Hours, "Hours red", "The time from each turn to red until the next pass.";
    REPORTED_SHARE: Option<f64> = "reported_share", Rate(&TURNS_IN_MAIL.heading, None), "Turns reported",
        "The share of turns to red that drew a report, in the weeks with mail. It is unknown for a builder that never comments.";
    RATED_BUILDS: Option<i64> = "rated_builds", KnownCount, "Rated builds",
        "Builds that passed or failed, and were not cancelled or retried.";
    EXPLAINED_SHARE: Option<f64> = "explained_share", Rate(&TURNED_RED.heading, None), "Turns explained",
        "The share of turns to red whose cause is known, from a report or a log.";
    FLAKES: Option<i64> = "flakes", KnownCount, "Flakes",
        "Failures between two passes with no possible fix between. For a test, its flaky failures.";
    FLAKE_RATE: Option<f64> = "flake_rate",
        Rate(&BUILDS_AFTER_PASS.heading, Some([&FLAKE_LOW.heading, &FLAKE_HIGH.heading])), "Flake rate",
        "Flakes over the builds that followed a pass.";
    FLAKE_LOW: Option<f64> = "flake_low", Bound, "Lowest flake rate",
        "The lower end of the 95% Wilson interval of flake_rate.";
    FLAKE_HIGH: Option<f64> = "flake_high", Bound, "Highest flake rate",
        "The upper end of the 95% Wilson interval of flake_rate.";
    BUILDS_AFTER_PASS: Option<i64> = "builds_after_pass", KnownCount, "Builds after a pass",
        "Builds that passed or failed after one that passed.";
    TURNS_IN_MAIL: Option<i64> = "turns_in_mail", KnownCount, "Turns in the mail's weeks",
        "Turns to red in the weeks that the mail covers.";
    LAST_FAILURE_URL: Option<String> = "last_failure_url", Link, "Last failure", "The page of the last failed build.";
    FLAKES_PER_BUILD: Option<f64> = "flakes_per_build", Rate(&RATED_BUILDS.heading, None), "Flakes per build",
        "A test's flakes over the builds of the builders on which it flaked.";

    FALSE_ALARMS: i64 = "false_alarms", Count, "False alarms", "Innocent reports that are in no incident.";
    RECENT: i64 = "recent", Count, "Recent", "Failures in the last 14 days of the data.";
    INCIDENTS_CAUSED: i64 = "incidents_caused", Count, "Incidents caused",
        "Incidents whose culprit is among the row's PRs, commits or patches.";
    REPORTS: i64 = "reports", Count, "Reports", "Failures that a bot told someone of.";
    INNOCENT_REPORTS: i64 = "innocent_reports", Count, "Innocent reports", "Reports whose verdict is unrelated.";
    SHARE: Option<f64> = "share", Share, "Share", "The row's share of the flaky failures.";
    CUMULATIVE_SHARE: Option<f64> = "cumulative_share", Share, "Cumulative share",
        "The share of the flaky failures in this row and those above it.";
}

/// What `failures` means among premerge results.
pub const FAILED_RESULTS: Typed<i64> =
    Typed::new(FAILURES.heading.described("Failed results", "Results in which the check failed."));

pub fn named(name: &str) -> Option<Heading> {
    FIRST.iter().chain(LAST).copied().find(|statistic| statistic.stem == name)
}

/// Null for a column that stays where its query put it.
pub fn place_among_last(name: &str) -> Option<usize> {
    LAST.iter().position(|last| last.stem == name)
}
