//! Sheets as the page's tables, whose rows and counts link to their failures.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::Source;
use crate::model::{Kind, Named};
use crate::stats::keys::{AUTHOR, BUILDER, FAILING_TARGET, KIND, TARGET, TEST, WORKER};
use crate::stats::statistic::*;
use crate::stats::{self, Format, Heading, Key, Line, Sheet, Sources, headings};
use crate::tables::export::to_json;
use crate::text::{printable, thousands};
use crate::views::cells::cell;

pub const ROW_LIMIT: usize = 10_000;
/// A bar that the page draws from three counts.
pub const VERDICT_BAR: Heading = Heading::new("verdicts", Format::Words)
    .described("Verdicts", "The row's failures by verdict: related, unknown, then unrelated.");
/// The columns whose values are also drawn as lengths.
const WITH_METERS: &[Heading] = &[
    INNOCENT_REPORTS.heading,
    CAUGHT_FIRST.heading,
    CUMULATIVE_SHARE.heading,
    FLAKE_RATE.heading,
    FAILURE_RATE.heading,
];

#[derive(Serialize)]
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Row>,
    left_out: Option<String>,
}

#[derive(Serialize)]
struct Column {
    #[serde(skip)]
    heading: Heading,
    name: &'static str,
    label: String,
    meaning: &'static str,
    is_number: bool,
    has_meter: bool,
    /// Whether its values hold only in the order in which the rows are given.
    is_running: bool,
}

#[derive(Default, Serialize)]
pub struct Row {
    /// The positions of its rates that are based on too few cases.
    pub thin: Vec<usize>,
    /// Of an incident or an outage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<&'static str>,
    /// The fields and values that choose its failures. Null for a row that has nothing to open.
    pub opens: Option<Value>,
    /// Each cell is a list of its text, its sort value, and the fields of its link. A count adds
    /// those to the row's, and a name has them alone.
    pub cells: Vec<Value>,
}

impl Table {
    pub fn new(
        columns: &[Heading],
        is_number: impl Fn(Heading) -> bool,
        rows: Vec<Row>,
        total: usize,
    ) -> Self {
        let column = |&heading: &Heading| {
            let Heading { stem: name, label, meaning, .. } = in_full(heading);
            Column {
                heading,
                name,
                label: label[..1].to_uppercase() + &label[1..],
                meaning,
                is_number: is_number(heading),
                has_meter: WITH_METERS.contains(&heading),
                is_running: heading == CUMULATIVE_SHARE.heading,
            }
        };
        let left_out = (total > rows.len())
            .then(|| format!("{} more rows are left out.", thousands((total - rows.len()) as u64)));
        Table { columns: columns.iter().map(column).collect(), rows, left_out }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Whether it has a row for any known value of its key.
    pub fn names_anything(&self) -> bool {
        self.rows.iter().any(|row| row.cells[0].get(1).is_none_or(|order| !order.is_null()))
    }

    /// Leaves out the columns that have nothing to say, and calls a target what all the bots do.
    pub fn fit(&mut self, sources: &Sources) {
        for place in (0..self.columns.len()).rev() {
            let column = &mut self.columns[place];
            if !sources.fills(column.heading) {
                self.columns.remove(place);
                for row in &mut self.rows {
                    row.cells.remove(place);
                    row.thin.retain(|thin| *thin != place);
                    row.thin.iter_mut().for_each(|thin| *thin -= usize::from(*thin > place));
                }
            } else if column.heading == TARGET.into() && !sources.other_bots.is_empty() {
                (column.label, column.meaning) = ("Target".to_owned(), TARGET.help);
            }
        }
    }

    /// `opens` are the fields that choose a row's failures beside its keys' values, or `None` where
    /// the rows count something else.
    pub fn of_statistics(
        sheet: &Sheet,
        by: &[Key],
        columns: &[Heading],
        opens: Option<Value>,
    ) -> Result<Self> {
        let columns =
            Vec::from_iter(by.iter().copied().map(Heading::from).chain(columns.iter().copied()));
        // A machine has its builds to show, even where none failed.
        let is_of_machines = by.contains(&BUILDER) || by.contains(&WORKER);
        let row = |line: &Line| {
            let mut opens = opens.clone().filter(|_| is_of_machines || line.get(FAILURES) != 0);
            if let Some(opens) = &mut opens {
                for key in by {
                    opens[key.column] =
                        printable(&line.read::<String>(*key).unwrap_or_default()).into();
                }
            }
            Row {
                opens,
                state: None,
                thin: (0..columns.len()).filter(|place| line.is_thin(columns[*place])).collect(),
                cells: columns.iter().map(|column| statistic(line, *column)).collect(),
            }
        };
        let rows = sheet.head(ROW_LIMIT).lines()?.iter().map(row).collect();
        Ok(Table::new(&columns, |heading| sheet.is_number(heading), rows, sheet.height()))
    }
}

/// How many failures of each incident or outage pass the filters, by its id.
pub struct Passing(HashMap<String, i64>);

impl Passing {
    pub fn by(key: Key, Source { tables, filters, .. }: Source<'_>) -> Result<Self> {
        let count = |line: &Line| Some((line.read(key)?, line.get(FAILURES)));
        Ok(Passing(stats::by(tables, &[key], filters)?.lines()?.iter().filter_map(count).collect()))
    }

    /// The count comes first that the cell opens.
    pub fn cell(&self, id: &str, all: i64) -> Value {
        let passing = self.0.get(id).copied().unwrap_or(0);
        let of_all =
            if passing < all { format!(" of {}", thousands(all as u64)) } else { String::new() };
        json!([thousands(passing as u64) + &of_all, passing, {}])
    }
}

/// The page has room to tell the two kinds of backend apart.
fn in_full(heading: Heading) -> Heading {
    if heading == TARGET.into() {
        heading.described(
            "Backend the PR changed",
            "The backend that the PR is about, wherever its failures are.",
        )
    } else if heading == FAILING_TARGET.into() {
        heading.described(
            "Backend that failed",
            "The backend that holds the failing file or test, whatever the PR changed.",
        )
    } else {
        heading
    }
}

/// The fields that narrow a row's failures to those that a column counts, if it counts failures.
pub fn fields_of(heading: Heading) -> Option<Value> {
    let counts: [(_, &[(&str, &str)]); 7] = [
        (FAILURES, &[]),
        (RELATED, &[("verdict", "related")]),
        (UNRELATED, &[("verdict", "unrelated")]),
        (UNKNOWN, &[("verdict", "unknown")]),
        (REPORTS, &[("notified", "yes")]),
        (INNOCENT_REPORTS, &[("notified", "yes"), ("verdict", "unrelated")]),
        (FALSE_ALARMS, &[("notified", "yes"), ("verdict", "unrelated"), ("incident", "")]),
    ];
    let (_, fields) = counts.into_iter().find(|(count, _)| count.heading == heading)?;
    Some(fields.iter().copied().collect())
}

pub fn statistic(line: &Line, heading: Heading) -> Value {
    let (text, value) = (cell(line, heading), to_json(line.value(heading).clone()));
    let is_among = |headings: Vec<Heading>| headings.contains(&heading);
    // Where PRs drew reports and no merge was seen, the counts of merges are unknown, and not 0.
    let lacks_merges = line.read(MERGED_PRS) == Some(0_i64) && line.get(FAILURES) != 0;
    let is_of_merges = is_among(headings![MERGED_PRS, NOTIFIED_PRS, RELATED_PRS, REVERTED_PRS]);
    if heading == VERDICT_BAR {
        let share = line.get(UNRELATED) as f64 / line.get(FAILURES) as f64;
        json!([[line.get(RELATED), line.get(UNKNOWN), line.get(UNRELATED)], share])
    } else if is_among(headings![TARGET, FAILING_TARGET]) && value.is_null() {
        json!(["(no backend)", null])
    } else if is_among(headings![AUTHOR, WORKER, TEST]) && value.is_null() {
        json!(["(unknown)", null])
    } else if is_among(headings![KIND, TOP_KIND]) && value == Kind::Unknown.name() {
        json!(["no cause shown"])
    } else if value.is_null() || (is_of_merges && lacks_merges) {
        json!(["–", null])
    } else if !value.is_number() {
        json!([printable(&text)])
    } else if let Some(fields) = fields_of(heading) {
        json!([text, value, fields])
    } else {
        json!([text, value])
    }
}
