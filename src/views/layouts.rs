//! The columns that a table of statistics shows, by the question that it answers.

use polars::prelude::DataFrame;

use super::terminal::Layout;
use crate::stats::keys::{
    ALL, BUILD_TARGET, BUILDER, EVIDENCE, FILE, SIGNATURE, TEST, VERDICT, WORKER,
};
use crate::stats::statistic::{BEFORE, Format, Statistic};
use crate::stats::{Query, history};

/// Columns that are only the denominator of a rate, and mean little on their own.
const DENOMINATORS: &[&str] = &["rated_builds", "builds_after_pass", "turns_in_mail", "build_span"];

pub fn of_statistics(rows: &DataFrame, Query { by, filters, .. }: Query<'_>) -> Layout {
    let has = |name: &str| rows.column(name).is_ok_and(|column| column.null_count() < column.len());
    // Filters on failures don't apply to builds, so history would mislead beside them.
    let has_history = has("builds") && history::applies_under(filters);
    let is_compared = rows.column("failures_before").is_ok();
    let has_long_key =
        by.len() > 1 || [TEST, FILE, BUILD_TARGET].iter().any(|key| by.contains(key));
    let answer: &[&str] = if has("results") {
        &["results", "failures", "failed_prs"]
    } else if is_compared && by == [BUILDER] && has_history {
        &["flake_rate", "flake_rate_before"]
    } else if is_compared && has("notified_rate") && by.len() == 1 {
        &["failures", "failures_before", "notified_rate", "notified_rate_before"]
    } else if is_compared {
        &["failures", "failures_before"]
    } else if has("recent") {
        &["recent", "failures", "prs", "last_seen"]
    } else if by.contains(&WORKER) && has_history {
        &["builds", "flake_rate", "failure_rate"]
    } else if by.contains(&SIGNATURE) {
        &["failures", "prs", "last_seen", "example"]
    } else if has_long_key && has("notified_rate") {
        &["failures", "merged_prs", "notified_rate"]
    } else if has_long_key {
        &["failures", "prs", "last_seen"]
    } else if by == [BUILDER] && has_history {
        &["builds", "flakes", "flake_rate", "failure_rate"]
    } else if by == [BUILDER] && history::applies_under(filters) {
        &["failures", "related", "false_alarms", "last_seen"]
    } else if by == [BUILDER] {
        &["failures", "prs", "related", "unrelated", "last_seen"]
    } else if by == [VERDICT] {
        &["failures", "judged_prs", "reverted_rate", "fixed_rate"]
    } else if by == [EVIDENCE] && has("agreement_rate") {
        &["failures", "prs", "checked", "agreement_rate"]
    } else if has_history {
        &["failures", "merged_prs", "notified_rate", "flake_rate", "failure_rate"]
    } else if rows.column("merged_prs").is_ok() {
        &["failures", "related", "unrelated", "merged_prs", "notified_rate"]
    } else {
        &["failures", "prs", "related", "unrelated", "unknown", "last_seen"]
    };
    let needed = Vec::from_iter(by.iter().map(|key| key.column).chain(answer.iter().copied()));
    let is_useful = |name: &&str| {
        let Some(statistic) = Statistic::named(name) else { return true };
        let own = name.strip_suffix(BEFORE).unwrap_or(name);
        let counts_its_key = by.iter().any(|key| own.strip_suffix('s') == Some(key.column));
        let is_of_builds = history::COLUMNS.contains(&own) && !by.contains(&TEST);
        let is_unwanted = statistic.format == Format::Bound
            || DENOMINATORS.contains(&own)
            || counts_its_key
            || (is_of_builds && !has_history)
            || (own == "per_1000_builds" && has_history);
        needed.contains(name) || (has(own) && !is_unwanted)
    };
    let mut columns = Vec::from_iter(
        rows.columns().iter().map(|column| column.name().as_str()).filter(is_useful),
    );
    // The verdicts add up, so they stand together.
    let last_verdict = columns.iter().rposition(|name| name.starts_with("unrelated"));
    let unknown = Vec::from_iter(columns.extract_if(.., |name| name.starts_with("unknown")));
    let place = last_verdict.map_or(columns.len(), |place| place + 1);
    columns.splice(place..place, unknown);
    Layout { is_of_totals: by == [ALL], ..Layout::new(&columns, &needed) }
}
