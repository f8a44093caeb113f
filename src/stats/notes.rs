//! What a reader has to know in order not to be misled by a statistic.

use polars::prelude::*;

use super::keys::{HISTORY_VERDICT, Key, MAIL_VERDICT, Scope};
use super::{Query, history, merges, quiet_days};

pub struct Note {
    /// It is printed only where this column is, if it names one.
    pub about: Option<&'static str>,
    pub text: String,
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Note { about: None, text }
    }
}

pub fn notes(
    rows: &DataFrame,
    Query { tables, by, filters }: Query<'_>,
) -> PolarsResult<Vec<Note>> {
    let has = |name: &str| rows.column(name).is_ok_and(|column| column.null_count() < column.len());
    let mut notes = Vec::new();
    if by.iter().any(Key::is_time) {
        notes.extend(quiet_days::note(tables, filters)?.map(Note::from));
    }
    if by.contains(&MAIL_VERDICT) && by.contains(&HISTORY_VERDICT) {
        notes.push(history::agreement(tables, filters)?.into());
    }
    let mut add = |column: &'static str, holds: bool, text: &str| {
        notes.extend(
            (holds && has(column)).then(|| Note { about: Some(column), text: text.to_owned() }),
        );
    };
    if has("merged_prs")
        && let Some(text) = merges::unseen_note(tables, filters)?
    {
        add("merged_prs", true, &text);
    }
    let has_failure_filter = !filters.on(Scope::Failure).matches.is_empty();
    add(
        "merged_prs",
        has_failure_filter,
        "merged_prs counts all of a row's merged PRs, whatever the filters on failures.",
    );
    add(
        "per_1000_builds",
        true,
        "per_1000_builds can't rank builders: most batch their changes, so most of their failures draw no comment.",
    );
    add(
        "builds",
        !history::applies_under(filters),
        "The columns from build history count all builds, whatever the filters on failures.",
    );
    add(
        "builds",
        filters.since.or(filters.until).is_some(),
        "The columns from build history count whole days.",
    );
    add(
        "first_ever",
        true,
        "first_seen is the first failure within the dates, from --since on. first_ever is the first in all the input.",
    );
    add("recent", true, "recent counts the last 14 days of the data.");
    Ok(notes)
}
