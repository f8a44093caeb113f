//! Each column of the statistics, declared once. The terminal, the digest and the page read this.

use Format::*;

/// The ending of a column that holds another's value for the period before.
pub const BEFORE: &str = "_before";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    /// It is 0 for a row with nothing to count.
    Count,
    /// A count that is null where the input can't tell.
    KnownCount,
    /// A share of the column that it names, with the columns of its 95% interval if it has one.
    Rate(&'static str, Option<[&'static str; 2]>),
    /// An end of a rate's interval.
    Bound,
    /// A number whose reliability depends on the count in the named column.
    Measure(&'static str),
    Hours,
    Day,
    Text,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Statistic {
    pub name: &'static str,
    pub format: Format,
    pub label: &'static str,
    pub meaning: &'static str,
}

macro_rules! statistics {
    ($($name:literal, $format:expr, $label:literal, $meaning:literal;)+) => {
        &[$(Statistic { name: $name, format: $format, label: $label, meaning: $meaning }),+]
    };
}

/// These columns stay in the order that their queries give.
#[rustfmt::skip]
const FIRST: &[Statistic] = statistics! {
    "failures", Count, "Failures", "Failed builds that were reported, or whose logs were fetched.";
    "prs", Count, "PRs", "Distinct PRs that these were reported on.";
    "builders", Count, "Builders", "Distinct builders that these failed on.";
    "authors", Count, "Authors", "Distinct authors of the notified PRs.";
    "related", Count, "Related", "Failures that the notified PR probably caused.";
    "unrelated", Count, "Unrelated", "Failures that the notified PR probably didn't cause.";
    "first_seen", Day, "First seen", "The day of the first failure among these.";
    "last_seen", Day, "Last seen", "The day of the last failure among these.";
    "top_kind", Text, "Commonest kind", "The kind of cause that most of the row's failures have.";
    "example", Text, "Example", "The earliest message with this signature.";
    "merged_prs", Count, "Merged PRs", "PRs whose merge was seen. A dash means that none was, although some drew reports.";
    "notified_prs", Count, "Notified PRs", "Merged PRs that drew one of these reports.";
    "notified_rate", Rate("merged_prs", Some(["rate_low", "rate_high"])), "Notified rate", "Notified PRs over merged PRs, with the 95% interval.";
    "rate_low", Bound, "Lowest rate", "The lower end of the 95% Wilson interval of notified_rate.";
    "rate_high", Bound, "Highest rate", "The upper end of the 95% Wilson interval of notified_rate.";
    "related_prs", Count, "Related PRs", "Merged PRs with a related failure, whether it was reported or is known from its log.";
    "quiet_days", KnownCount, "Quiet days", "Days with many merges and no comment, on which the bot was probably down.";
    "judged_prs", Count, "Judged PRs", "Notified PRs. Each counts once, under its strongest verdict: related, then unknown.";
    "reverted_prs", Count, "Reverted PRs", "The row's PRs that were reverted, for whatever reason.";
    "reverted_rate", Rate("judged_prs", None), "Reverted", "The share of judged PRs that were reverted.";
    "checked", KnownCount, "Checked", "Failures with this evidence that build history judges too.";
    "agreement_rate", Rate("checked", None), "Agreement", "The share of those on which build history agrees.";
    "build_span", KnownCount, "Builds between reports", "How many builds ran between the builder's reports, going by their numbers.";
    "per_1000_builds", Measure("build_span"), "Per 1,000 builds", "Reports for each 1,000 builds. It can't rank builders: most batch their changes, and then report nothing.";
    "results", Count, "Results", "Comments in which the check gave a result.";
    "failed_results", Count, "Failed results", "Results in which the check failed.";
    "failed_prs", Count, "Failed PRs", "Distinct PRs with a failed result.";
    "incidents", Count, "Incidents", "Real breakages, however many PRs each was reported on.";
    "repaired", Count, "Repaired", "Incidents that a revert or a fix ended.";
    "median_hours", Measure("timed"), "Median hours", "The median time from a culprit's merge to its revert or fix.";
    "p90_hours", Measure("timed"), "90th percentile", "The time within which nine in ten of those repairs came.";
    "bystanders", Count, "Bystanders", "Innocent PRs that a breakage was reported on.";
    "no_known_end", Count, "No known end", "Incidents with no known repair, whose builders weren't seen to pass again.";
    "timed", Count, "Timed", "Incidents whose culprit's merge and repair both have a time.";
    "hours_broken", Hours, "Lasted", "From the culprit's merge to its revert or fix.";
};

/// These columns come last, in this order, since scripts may rely on the positions of the others.
#[rustfmt::skip]
const LAST: &[Statistic] = statistics! {
    "unknown", Count, "Verdict unknown", "Failures with too little evidence, or evidence on both sides.";
    "unseen_merges", Count, "Unseen merges", "PRs that drew a report but have no commit mail. They are in no rate.";
    "fixed_prs", Count, "Fixed PRs", "The row's PRs that a later commit names as what it repairs.";
    "fixed_rate", Rate("judged_prs", None), "Fixed", "The share of judged PRs that a later commit names as what it repairs.";
    "first_ever", Day, "First ever", "The day of the first such failure in all the input.";
    "builds", KnownCount, "Builds", "Finished builds, from build history.";
    "failed_builds", KnownCount, "Failed builds", "Builds that failed, from build history.";
    "failure_rate", Rate("rated_builds", None), "Failure rate", "Failed builds over builds that passed or failed. Most of it is real breakage.";
    "turned_red", KnownCount, "Turned red", "Builds that failed after one that passed.";
    "red_hours", Hours, "Hours red", "The time from each turn to red until the next pass.";
    "reported_share", Rate("turns_in_mail", None), "Turns reported", "The share of turns to red that drew a report, in the weeks with mail. It is unknown for a builder that never comments.";
    "rated_builds", KnownCount, "Rated builds", "Builds that passed or failed, and were not cancelled or retried.";
    "explained_share", Rate("turned_red", None), "Turns explained", "The share of turns to red whose cause is known, from a report or a log.";
    "flakes", KnownCount, "Flakes", "Failures between two passes with no possible fix between. For a test, its flaky failures.";
    "flake_rate", Rate("builds_after_pass", Some(["flake_low", "flake_high"])), "Flake rate", "Flakes over the builds that followed a pass, with the 95% interval.";
    "flake_low", Bound, "Lowest flake rate", "The lower end of the 95% Wilson interval of flake_rate.";
    "flake_high", Bound, "Highest flake rate", "The upper end of the 95% Wilson interval of flake_rate.";
    "builds_after_pass", KnownCount, "Builds after a pass", "Builds that passed or failed after one that passed.";
    "turns_in_mail", KnownCount, "Turns in the mail's weeks", "Turns to red in the weeks that the mail covers.";
    "flakes_per_build", Rate("rated_builds", None), "Flakes per build", "A test's flakes over the builds of the builders on which it flaked.";
    "false_alarms", Count, "False alarms", "Unrelated failures that are in no incident.";
    "recent", Count, "Recent", "Failures in the last 14 days of the data.";
    "incidents_caused", Count, "Incidents caused", "Incidents whose culprit is among the row's PRs or direct pushes.";
};

impl Statistic {
    /// Takes a column for the period before as the column itself.
    pub fn named(column: &str) -> Option<Statistic> {
        let name = column.strip_suffix(BEFORE).unwrap_or(column);
        FIRST.iter().chain(LAST).find(|statistic| statistic.name == name).copied()
    }

    /// Null for a column that stays where its query put it.
    pub fn place_among_last(self) -> Option<usize> {
        LAST.iter().position(|last| last.name == self.name)
    }

    /// The column whose size says how far this one can be trusted.
    pub fn denominator(self) -> Option<&'static str> {
        match self.format {
            Rate(whole, _) | Measure(whole) => Some(whole),
            _ => None,
        }
    }
}
