//! The columns that a table of statistics shows, by the question that it answers.

use polars::prelude::PolarsResult;

use super::terminal::Layout;
use crate::stats::keys::{
    ALL, BUILD_TARGET, BUILDER, EVIDENCE, FILE, Key, SIGNATURE, STATE, TEST, VERDICT, WORKER,
};
use crate::stats::statistic::*;
use crate::stats::{Format, Heading, Query, Sheet, Sources, headings, history};

/// Columns that are shown only on request. All but the last are just the denominators of rates, and
/// the last invites a ranking that it can't support.
const ON_REQUEST: &[Heading] = &[
    RATED_BUILDS.heading,
    BUILDS_AFTER_PASS.heading,
    TURNS_IN_MAIL.heading,
    BUILD_SPAN.heading,
    PER_1000_BUILDS.heading,
];

/// `sorted_by` is the column that the user chose, which can say what the question is.
pub fn of_statistics(
    sheet: &Sheet,
    query: Query<'_>,
    sorted_by: Option<Heading>,
) -> PolarsResult<Layout> {
    let by = query.by;
    // Filters on failures don't apply to builds, so history would mislead beside them.
    let has_history = sheet.knows(BUILDS) && history::applies_under(query.filters);
    let mut needed = Vec::from_iter(by.iter().copied().map(Heading::from));
    needed.extend(answer(sheet, query, has_history, sorted_by));
    let is_all_reported = sheet.cells(REPORTS).ok() == sheet.cells(FAILURES).ok();
    let is_useful = |heading: &Heading| {
        let own = heading.now();
        let counts_its_key = by.iter().any(|key| own.stem.strip_suffix('s') == Some(key.column));
        let is_of_builds = history::COLUMNS.contains(&own) && !by.contains(&TEST);
        let is_unwanted = own.format == Format::Bound
            || ON_REQUEST.contains(&own)
            || counts_its_key
            || (is_of_builds && !has_history)
            || (is_all_reported && headings![REPORTS, INNOCENT_REPORTS].contains(&own));
        needed.contains(heading) || (sheet.knows(own) && !is_unwanted)
    };
    let mut columns = Vec::from_iter(sheet.headings().iter().copied().filter(is_useful));
    // Counts that add up, or that narrow one another, stand together.
    move_after(&mut columns, UNRELATED.heading, UNKNOWN.heading);
    move_after(&mut columns, INNOCENT_REPORTS.heading, FALSE_ALARMS.heading);
    let mut layout = Layout { columns, needed, is_of_totals: by == [ALL], ..Layout::default() };
    layout.fit(&Sources::of(query.tables)?);
    Ok(layout)
}

/// The columns that answer the question, and fit in 80.
fn answer(
    sheet: &Sheet,
    Query { by, filters, .. }: Query<'_>,
    has_history: bool,
    sorted_by: Option<Heading>,
) -> Vec<Heading> {
    let is_compared = sheet.has(FAILURES.before());
    let of_reports = headings![REPORTS, INNOCENT_REPORTS, FALSE_ALARMS];
    let is_about_reports = sorted_by.is_some_and(|heading| of_reports.contains(&heading));
    let has_long_key =
        by.len() > 1 || [TEST, FILE, BUILD_TARGET].iter().any(|key| by.contains(key));
    if sheet.has(RESULTS) {
        headings![RESULTS, FAILED_RESULTS, FAILED_PRS]
    } else if is_compared && let Some(heading) = sorted_by.filter(|own| sheet.has(own.before())) {
        headings![heading.now(), heading.before()]
    } else if is_compared && by == [BUILDER] && has_history {
        headings![FLAKE_RATE, FLAKE_RATE.before()]
    } else if is_compared && sheet.knows(NOTIFIED_RATE) && by.len() == 1 {
        headings![FAILURES, FAILURES.before(), NOTIFIED_RATE, NOTIFIED_RATE.before()]
    } else if is_compared {
        headings![FAILURES, FAILURES.before()]
    } else if is_about_reports {
        of_reports
    } else if sheet.has(CUMULATIVE_SHARE) {
        headings![FAILURES, RECENT, SHARE, CUMULATIVE_SHARE]
    } else if sheet.has(SHARE) {
        headings![FAILURES, RECENT, SHARE, LAST_SEEN]
    } else if by.contains(&WORKER) && has_history {
        headings![BUILDS, FLAKE_RATE, FAILURE_RATE]
    } else if by.contains(&SIGNATURE) {
        headings![FAILURES, PRS, LAST_SEEN, EXAMPLE]
    } else if has_long_key && sheet.knows(NOTIFIED_RATE) {
        headings![FAILURES, MERGED_PRS, NOTIFIED_RATE]
    } else if has_long_key {
        headings![FAILURES, PRS, LAST_SEEN]
    } else if by == [BUILDER] && has_history {
        headings![BUILDS, FLAKES, FLAKE_RATE, FAILURE_RATE]
    } else if by == [BUILDER] && history::applies_under(filters) {
        headings![FAILURES, RELATED, FALSE_ALARMS, LAST_SEEN]
    } else if by == [BUILDER] {
        headings![FAILURES, PRS, RELATED, UNRELATED, LAST_SEEN]
    } else if by == [VERDICT] {
        headings![FAILURES, JUDGED_PRS, REVERTED_RATE, FIXED_RATE]
    } else if by == [EVIDENCE] && sheet.knows(AGREEMENT_RATE) {
        headings![FAILURES, PRS, CHECKED, AGREEMENT_RATE]
    } else if has_history {
        headings![FAILURES, MERGED_PRS, NOTIFIED_RATE, FLAKE_RATE, FAILURE_RATE]
    } else if sheet.has(MERGED_PRS) {
        headings![FAILURES, RELATED, UNRELATED, MERGED_PRS, NOTIFIED_RATE]
    } else {
        headings![FAILURES, PRS, RELATED, UNRELATED, UNKNOWN, LAST_SEEN]
    }
}

pub fn of_incident_statistics(sheet: &Sheet, key: Key) -> Layout {
    let is_compared = sheet.has(INCIDENTS.before());
    let mut needed = headings![key, INCIDENTS];
    needed.extend(match key {
        BUILDER if is_compared => headings![INCIDENTS.before()],
        _ if is_compared => headings![INCIDENTS.before(), MEDIAN_HOURS, MEDIAN_HOURS.before()],
        BUILDER => headings![CAUGHT_FIRST, CAUGHT_ALONE, INNOCENT_REPORTS],
        STATE => headings![MEDIAN_HOURS, P90_HOURS, BYSTANDERS],
        _ if key.is_time() => headings![MEDIAN_HOURS, P90_HOURS, NO_KNOWN_END, BROKEN_SHARE],
        _ => headings![MEDIAN_HOURS, P90_HOURS, NO_KNOWN_END],
    });
    let mut columns = sheet.headings().to_vec();
    columns.retain(|heading| heading.now() != TIMED.heading);
    move_after(&mut columns, NO_KNOWN_END.heading, BYSTANDERS.heading);
    Layout { columns, needed, is_of_totals: key == ALL, ..Layout::default() }
}

/// Moves a column, with its value for the period before, to follow another.
fn move_after(columns: &mut Vec<Heading>, first: Heading, moved: Heading) {
    if !columns.contains(&first) {
        return;
    }
    let moved = Vec::from_iter(columns.extract_if(.., |own| own.now() == moved));
    let place = columns.iter().rposition(|own| own.now() == first).map_or(0, |last| last + 1);
    columns.splice(place..place, moved);
}
