//! What a reader has to know in order not to be misled by a statistic.

use polars::prelude::*;

use super::keys::{BUILDER, HISTORY_VERDICT, Key, MAIL_VERDICT, Scope};
use super::{Query, RATE_MINIMUM, history, merges, quiet_days};

pub fn notes(
    rows: &DataFrame,
    Query { tables, by, filters }: Query<'_>,
) -> PolarsResult<Vec<String>> {
    let has = |name: &str| rows.column(name).is_ok_and(|column| column.null_count() < column.len());
    let mut notes = Vec::new();
    if by.iter().any(Key::is_time) {
        notes.extend(quiet_days::note(tables, filters)?);
    }
    if has("unseen_merges") {
        notes.extend(merges::unseen_note(tables, filters)?);
        if !filters.on(Scope::Failure).matches.is_empty() {
            notes.push("merged_prs and reverted_prs count all of a row's merged PRs, whatever the filters on failures.".to_owned());
        }
    }
    if has("per_1000_builds") {
        notes.push("per_1000_builds can't rank builders: most batch their changes, so most of their failures draw no comment.".to_owned());
    }
    if has("builds") {
        let mut note = "The columns from build history count whole days.".to_owned();
        if !filters.matches.iter().all(|filter| history::applies_to(filter.key)) {
            note += " They count all builds, whatever the filters on failures.";
        } else if by == [BUILDER] {
            note += &format!(
                " Builders rank by failure_rate unless --sort is given, and last with under {RATE_MINIMUM} builds."
            );
        }
        notes.push(note);
    }
    if by.contains(&MAIL_VERDICT) && by.contains(&HISTORY_VERDICT) {
        notes.push(history::agreement(tables, filters)?);
    }
    if has("first_ever") {
        notes.push("first_seen is the first failure within the dates, from --since on. first_ever is the first in all the input.".to_owned());
    }
    Ok(notes)
}
