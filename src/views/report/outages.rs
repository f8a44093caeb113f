//! The page's table of outages, and what it tells of each.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::NaiveDate;
use polars::prelude::DataFrame;
use serde::Serialize;
use serde_json::json;

use super::Source;
use super::table::{Passing, ROW_LIMIT, Row, Table, statistic};
use crate::model::{Named, Outage, OutageState};
use crate::stats::keys::{OUTAGE, STATE, WORKER};
use crate::stats::statistic::{BUILDERS, FAILURES, FIRST_SEEN, LAST_SEEN};
use crate::stats::{Heading, Line, field, headings};
use crate::tables::Tables;
use crate::tables::columns::to_rows;
use crate::text::printable;
use crate::views::lists::{self, CAUSE};
use crate::views::outage_words::{culprit, reasons};
use crate::views::page::when;

const STATE_MEANING: &str = "recovered: it is known to be over. open: it isn't, and it was seen in the data's last 2 days. unknown: it isn't, and it is older.";

#[derive(Serialize)]
pub struct Story {
    summary: String,
    worker: Option<String>,
    builders: Vec<String>,
    reason: String,
    state: OutageState,
    period: String,
    first_day: NaiveDate,
    last_day: NaiveDate,
    url: Option<String>,
}

/// Of the outages with these ids.
pub fn stories(tables: &Tables, ids: &BTreeSet<String>) -> Result<BTreeMap<String, Story>> {
    let story = |outage: Outage| {
        let story = Story {
            summary: printable(&format!("An outage from {}: {}", culprit(&outage), outage.state)),
            worker: outage.worker.as_deref().map(printable),
            builders: outage.builder_names.iter().map(|name| printable(name)).collect(),
            reason: reasons(&outage).join("; "),
            state: outage.state,
            period: format!(
                "{} to {}",
                when(Some(outage.first_seen)),
                when(Some(outage.last_seen))
            ),
            first_day: outage.first_seen.date_naive(),
            last_day: outage.last_seen.date_naive(),
            url: outage.url,
        };
        (outage.outage_id, story)
    };
    let outages = tables.all::<Outage>()?.into_iter();
    Ok(outages.filter(|outage| ids.contains(&outage.outage_id)).map(story).collect())
}

pub fn table(source: Source<'_>, outages: &DataFrame) -> Result<Table> {
    let ((sheet, _), passing) =
        (lists::outages(&outages.head(Some(ROW_LIMIT)))?, Passing::by(OUTAGE, source)?);
    let notified = field!(Outage.notified_prs)
        .heading
        .described("PRs", "The PRs that were told of its failures.");
    let row = |(outage, line): (Outage, Line)| Row {
        state: Some(outage.state.name()),
        cells: vec![
            json!([printable(&line.get(CAUSE))]),
            match outage.worker.as_deref().map(printable) {
                Some(worker) => json!([worker, worker, { "worker": worker }]),
                None => json!(["an outside cause", null]),
            },
            statistic(&line, FIRST_SEEN.heading),
            statistic(&line, LAST_SEEN.heading),
            passing.cell(&outage.outage_id, outage.failures),
            statistic(&line, BUILDERS.heading),
            statistic(&line, notified),
            json!([outage.state]),
        ],
        opens: Some(json!({ "outage": outage.outage_id })),
        ..Row::default()
    };
    let rows = to_rows::<Outage>(sheet.frame())?.into_iter().zip(sheet.lines()?).map(row).collect();
    let worker = Heading::from(WORKER)
        .described("Worker", "The bad worker, or an outside cause that hit several.");
    let state = Heading::from(STATE).described("State", STATE_MEANING);
    let columns =
        headings![CAUSE, worker, FIRST_SEEN, LAST_SEEN, FAILURES, BUILDERS, notified, state];
    Ok(Table::new(&columns, |heading| sheet.is_number(heading), rows, outages.height()))
}
