//! What a reader has to know in order not to be misled by a statistic.

use polars::prelude::*;

use super::keys::{HISTORY_VERDICT, Key, MAIL_VERDICT, Scope};
use super::statistic::{BUILDS, FIRST_EVER, MERGED_PRS, PER_1000_BUILDS, RECENT, REPORTS};
use super::{Heading, Query, Sheet, flaky_tests, history, merges, quiet_days};

pub struct Note {
    /// It is printed only where this column is, if it names one.
    pub about: Option<Heading>,
    pub text: String,
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Note { about: None, text }
    }
}

pub fn notes(sheet: &Sheet, Query { tables, by, filters }: Query<'_>) -> PolarsResult<Vec<Note>> {
    let mut notes = Vec::new();
    if by.iter().any(Key::is_time) {
        notes.extend(quiet_days::note(tables, filters)?.map(Note::from));
    }
    if by.contains(&MAIL_VERDICT) && by.contains(&HISTORY_VERDICT) {
        notes.push(history::agreement(tables, filters)?.into());
    }
    let mut add = |column: Heading, holds: bool, text: &str| {
        notes.extend(
            (holds && sheet.knows(column))
                .then(|| Note { about: Some(column), text: text.to_owned() }),
        );
    };
    if sheet.knows(MERGED_PRS)
        && let Some(text) = merges::unseen_note(tables, filters)?
    {
        add(MERGED_PRS.heading, true, &text);
    }
    let has_failure_filter = !filters.on(Scope::Failure).matches.is_empty();
    add(
        MERGED_PRS.heading,
        has_failure_filter,
        "merged_prs counts all of a row's merged PRs, whatever the filters on failures.",
    );
    add(
        PER_1000_BUILDS.heading,
        true,
        "per_1000_builds can't rank builders: most batch their changes, so most of their failures draw no comment.",
    );
    add(
        BUILDS.heading,
        !history::applies_under(filters),
        "The columns from build history count all builds, whatever the filters on failures.",
    );
    add(
        BUILDS.heading,
        filters.since.or(filters.until).is_some(),
        "The columns from build history count whole days.",
    );
    add(
        FIRST_EVER.heading,
        true,
        "first_seen is the first failure within the dates, from --since on. first_ever is the first in all the input.",
    );
    add(RECENT.heading, true, "recent counts the last 14 days of the data.");
    add(
        REPORTS.heading,
        flaky_tests::has_logs(tables)? && by.iter().all(|key| key.scope != Scope::PullRequest),
        "failures also counts the builds that are known only from their logs. reports counts those that a bot told someone of.",
    );
    Ok(notes)
}
