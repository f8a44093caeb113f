//! The label of each column on the page, and what it counts.

#[rustfmt::skip]
const COLUMNS: &[(&str, &str, &str)] = &[
    ("builder", "Builder", "The builder that reported the failure, or ran the builds."),
    ("test", "Test", "The first test that failed."),
    ("kind", "Kind", "The kind of cause that the log excerpt shows."),
    ("verdict", "Verdict", "Whether the notified PR probably caused the failure."),
    ("author", "Author", "The author of the PR."),
    ("target", "Backend the PR changed", "The backend that the PR is about, wherever its failures are."),
    ("failing_target", "Backend that failed", "The backend that holds the failing file or test, whatever the PR changed."),
    ("failures", "Failures", "Failed builds that were reported, or whose logs were fetched."),
    ("verdicts", "Verdicts", "The row's failures by verdict: related, unknown, then unrelated."),
    ("related", "Related", "Failures that the notified PR probably caused."),
    ("unrelated", "Unrelated", "Failures that the notified PR probably didn't cause."),
    ("unknown", "Verdict unknown", "Failures with too little evidence, or evidence on both sides."),
    ("prs", "PRs", "Distinct PRs that these were reported on."),
    ("authors", "Authors", "Distinct authors of those PRs."),
    ("builders", "Builders", "Distinct builders that reported these."),
    ("top_kind", "Commonest kind", "The kind of cause that most of the row's failures have."),
    ("first_seen", "First seen", "The day of the first failure among these."),
    ("last_seen", "Last seen", "The day of the last failure among these."),
    ("merged_prs", "Merged PRs", "PRs whose merge was seen. A dash means that none was, although some drew reports."),
    ("notified_prs", "Notified PRs", "Merged PRs that drew one of these reports."),
    ("notified_rate", "Notified rate", "Notified PRs over merged PRs, with the 95% interval."),
    ("related_prs", "Related PRs", "Merged PRs with a related failure."),
    ("reverted_prs", "Reverted PRs", "The row's PRs that were reverted, for whatever reason."),
    ("judged_prs", "Judged PRs", "Notified PRs, each once under the verdict that points most at it."),
    ("reverted_rate", "Reverted", "The share of judged PRs that were reverted."),
    ("fixed_rate", "Fixed", "The share of judged PRs that a later commit names as what it repairs."),
    ("per_1000_builds", "Per 1,000 builds", "Reports for each 1,000 builds. It can't rank builders: most batch their changes, and then report nothing."),
    ("builds", "Builds", "Finished builds, from build history, whatever the filters on failures."),
    ("failure_rate", "Failure rate", "Failed builds over builds that passed or failed."),
    ("turned_red", "Turned red", "Builds that failed after one that passed."),
    ("red_hours", "Hours red", "The time from each turn to red until the next pass."),
    ("reported_share", "Turns reported", "The share of turns to red that drew a report, in the weeks with mail."),
    ("explained_share", "Turns explained", "The share of turns to red whose cause is known, from a report or a log."),
    ("cause", "Cause", "The failing test or file, and the error."),
    ("culprit", "Culprit", "The PR that caused the breakage, with its author, where the evidence names one."),
    ("bystanders", "Bystanders", "Innocent PRs that the breakage was reported on."),
    ("hours_broken", "Lasted", "From the culprit's merge to its revert or fix."),
    ("ending", "End", "A revert or a fix that names the culprit, or builders going green. An end may be unseen."),
    ("check", "Check", "What ran before the merge."),
    ("platform", "Platform", "Where the check ran."),
    ("results", "Results", "Comments in which the check gave a result."),
    ("failed_results", "Failed results", "Results in which the check failed."),
    ("failed_prs", "Failed PRs", "Distinct PRs with a failed result."),
];

pub fn label_and_meaning(column: &str) -> (&str, &'static str) {
    COLUMNS
        .iter()
        .find(|(name, ..)| *name == column)
        .map_or((column, ""), |(_, label, meaning)| (label, meaning))
}
