//! The last whole week of the data, beside the week before.

use anyhow::Result;
use chrono::TimeDelta;
use serde::Serialize;
use serde_json::Value;

use super::Source;
use super::table::fields_of;
use crate::model::Time;
use crate::model::time::midnight;
use crate::stats::dates::{bounds, end_of_whole_days};
use crate::stats::incidents::Choice;
use crate::stats::keys::ALL;
use crate::stats::statistic::{
    BROKEN_SHARE, FAILURES, FLAKE_RATE, INCIDENTS, INNOCENT_REPORTS, REPORTS,
};
use crate::stats::{self, Filters, Heading, Line, headings, history};
use crate::tables::export::to_json;
use crate::views::cells::cell;

const WEEK: TimeDelta = TimeDelta::weeks(1);

#[derive(Serialize)]
pub struct Changes {
    period: String,
    items: Vec<Change>,
}

#[derive(Serialize)]
struct Change {
    name: &'static str,
    label: &'static str,
    meaning: &'static str,
    before: Figure,
    now: Figure,
}

#[derive(Serialize)]
struct Figure {
    text: String,
    value: f64,
    /// The fields that choose its failures, if it counts any.
    opens: Option<Value>,
}

/// `None` unless both the data and the dates reach over two weeks.
pub fn of(source: Source<'_>) -> Result<Option<Changes>> {
    let Source { filters, extent, .. } = source;
    let Some((first, last)) = extent.mail.or(extent.builds) else { return Ok(None) };
    let (since, until) = bounds(filters);
    let end = until
        .map_or(Time::MAX_UTC, |until| midnight(until.date_naive()))
        .min(end_of_whole_days(last));
    let start = end - WEEK - WEEK;
    let has_every_day = start
        .date_naive()
        .iter_days()
        .take_while(|day| midnight(*day) < end)
        .all(|day| filters.lets_through(day));
    if first.date_naive() > start.date_naive() || since > Some(start) || !has_every_day {
        return Ok(None);
    }
    let (before, now) = (Week::ending(end - WEEK, source)?, Week::ending(end, source)?);
    let count = if extent.mail.is_some() {
        headings![REPORTS, INNOCENT_REPORTS]
    } else {
        headings![FAILURES]
    };
    // The latest repairs are still to come, so this is lowest just where it is read.
    let broken =
        BROKEN_SHARE.heading.described("Time broken, at least", BROKEN_SHARE.heading.meaning);
    let flakes = history::applies_under(filters).then_some(FLAKE_RATE.heading);
    let change = |heading: Heading| {
        let Heading { stem: name, label, meaning, .. } = heading;
        Some(Change {
            name,
            label,
            meaning,
            before: before.figure(heading)?,
            now: now.figure(heading)?,
        })
    };
    let headings = count.into_iter().chain([INCIDENTS.heading, broken]).chain(flakes);
    let (first_day, last_day) =
        ((end - WEEK).date_naive(), (end - TimeDelta::days(1)).date_naive());
    Ok(Some(Changes {
        period: format!("{first_day} to {last_day}, against the week before"),
        items: headings.filter_map(change).collect(),
    }))
}

struct Week {
    end: Time,
    /// The totals of its failures and of its incidents.
    totals: Vec<Line>,
}

impl Week {
    fn ending(end: Time, Source { tables, filters, extent, .. }: Source<'_>) -> Result<Self> {
        let filters = &Filters { since: Some(end - WEEK), until: Some(end), ..filters.clone() };
        let mut totals = stats::by(tables, &[ALL], filters)?.lines()?;
        totals.extend(Choice { tables, filters, states: &[] }.by(ALL, extent)?.lines()?);
        Ok(Week { end, totals })
    }

    /// `None` if it is unknown, or a rate out of too few.
    fn figure(&self, heading: Heading) -> Option<Figure> {
        let value = |line: &Line| to_json(line.value(heading).clone()).as_f64();
        let line =
            self.totals.iter().find(|line| value(line).is_some() && !line.is_thin(heading))?;
        let mut opens = fields_of(heading);
        if let Some(fields) = &mut opens {
            fields["since"] = (self.end - WEEK).date_naive().to_string().into();
            fields["until"] = self.end.date_naive().to_string().into();
        }
        // A rate's interval is too long for a headline.
        let text = cell(line, heading).split(' ').next()?.to_owned();
        Some(Figure { text, value: value(line)?, opens })
    }
}
