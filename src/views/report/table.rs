//! Statistics as the page's tables, whose rows and counts link to their failures.

use anyhow::Result;
use polars::prelude::DataFrame;
use serde::Serialize;
use serde_json::{Value, json};

use super::incidents::ending;
use super::tidy;
use crate::model::{Incident, Kind, Named, State};
use crate::stats::keys::{AUTHOR, FAILING_TARGET, KIND, TARGET};
use crate::stats::statistic::*;
use crate::stats::{Format, Heading, Line, Sheet, headings};
use crate::tables::columns::to_rows;
use crate::tables::export::to_json;
use crate::text::thousands;
use crate::views::cells::{cell, culprit_of, duration};
use crate::views::lists::{self, BYSTANDER_LIST, CAUSE, CULPRIT};

const ROW_LIMIT: usize = 10_000;
/// A bar that the page draws from three counts.
pub const VERDICT_BAR: Heading = Heading::new("verdicts", Format::Words)
    .described("Verdicts", "The row's failures by verdict: related, unknown, then unrelated.");
const LASTED: Heading = Heading::new("hours_broken", Format::Hours)
    .described("Lasted", "From the culprit's merge to its revert or fix.");
const ENDING: Heading = Heading::new("ending", Format::Words).described(
    "End",
    "A revert or a fix that names the culprit, or builders going green. An incident may have ended without a sign of it in the input.",
);

#[derive(Serialize)]
pub struct Table {
    columns: Vec<Value>,
    rows: Vec<Row>,
    left_out: Option<String>,
}

#[derive(Default, Serialize)]
struct Row {
    /// The positions of its rates that are based on too few cases.
    thin: Vec<usize>,
    /// Of an incident.
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<State>,
    /// The fields and values that choose its failures. Null for a row that has none to open.
    opens: Option<Value>,
    /// Each cell is a list of its text, its sort value, and any extra filters that a click on it
    /// applies.
    cells: Vec<Value>,
}

impl Table {
    fn new(
        columns: &[Heading],
        is_number: impl Fn(Heading) -> bool,
        rows: Vec<Row>,
        total: usize,
    ) -> Self {
        let heading = |&heading: &Heading| {
            let Heading { stem: name, label, meaning, .. } = in_full(heading);
            let label = label[..1].to_uppercase() + &label[1..];
            json!({ "name": name, "label": label, "meaning": meaning, "is_number": is_number(heading) })
        };
        let left_out = (total > rows.len())
            .then(|| format!("{} more rows are left out.", thousands((total - rows.len()) as u64)));
        Table { columns: columns.iter().map(heading).collect(), rows, left_out }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The first column is the key. `opens` are the fields that choose failures beside the key's
    /// value, or `None` where the rows count something else.
    pub fn of_statistics(sheet: &Sheet, columns: &[Heading], opens: Option<Value>) -> Result<Self> {
        let row = |line: &Line| {
            let mut opens = opens.clone().filter(|_| line.get(FAILURES) != 0);
            if let Some(opens) = &mut opens {
                let key: String = line.read(columns[0]).unwrap_or_default();
                opens[columns[0].stem] = tidy(&key).into();
            }
            Row {
                opens,
                state: None,
                thin: (0..columns.len()).filter(|place| line.is_thin(columns[*place])).collect(),
                cells: columns.iter().map(|column| statistic(line, *column)).collect(),
            }
        };
        let rows = sheet.head(ROW_LIMIT).lines()?.iter().map(row).collect();
        Ok(Table::new(columns, |heading| sheet.is_number(heading), rows, sheet.height()))
    }

    pub fn of_incidents(incidents: &DataFrame) -> Result<Self> {
        let shown = incidents.head(Some(ROW_LIMIT));
        let (sheet, _) = lists::incidents(&shown)?;
        let row = |(incident, line): (Incident, Line)| {
            let author = incident
                .author
                .as_ref()
                .map(|author| format!(" by {}", tidy(author)))
                .unwrap_or_default();
            let culprit = match culprit_of(&incident) {
                Some(culprit) => json!([format!("{culprit}{author}"), incident.pr]),
                None => json!(["unknown", null]),
            };
            let mut cells = vec![json!([tidy(&line.get(CAUSE))]), culprit];
            cells.extend(
                headings![FIRST_SEEN, FAILURES, BUILDERS]
                    .into_iter()
                    .map(|own| statistic(&line, own)),
            );
            cells.extend([
                json!([incident.bystanders.len().to_string(), incident.bystanders.len()]),
                json!([
                    incident.hours_broken.map_or("–".to_owned(), duration),
                    incident.hours_broken
                ]),
                json!([ending(&incident)]),
            ]);
            Row {
                opens: Some(json!({ "incident": incident.incident_id })),
                cells,
                state: Some(incident.state),
                ..Row::default()
            }
        };
        let rows = to_rows::<Incident>(&shown)?.into_iter().zip(sheet.lines()?).map(row).collect();
        let columns = headings![
            CAUSE,
            CULPRIT,
            FIRST_SEEN,
            FAILURES,
            BUILDERS,
            BYSTANDER_LIST,
            LASTED,
            ENDING
        ];
        Ok(Table::new(&columns, |heading| sheet.is_number(heading), rows, incidents.height()))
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

fn statistic(line: &Line, heading: Heading) -> Value {
    let (text, value) = (cell(line, heading), to_json(line.value(heading).clone()));
    let is_among = |headings: Vec<Heading>| headings.contains(&heading);
    // Where PRs drew reports and no merge was seen, the counts of merges are unknown, and not 0.
    let lacks_merges = line.read(MERGED_PRS) == Some(0_i64) && line.get(FAILURES) != 0;
    let is_of_merges = is_among(headings![MERGED_PRS, NOTIFIED_PRS, RELATED_PRS, REVERTED_PRS]);
    if heading == VERDICT_BAR {
        let share = line.get(UNRELATED) as f64 / line.get(FAILURES) as f64;
        json!([[line.get(RELATED), line.get(UNKNOWN), line.get(UNRELATED)], share])
    } else if is_among(headings![RELATED, UNRELATED, UNKNOWN]) {
        json!([text, value, { "verdict": heading.stem }])
    } else if heading == REPORTS.heading {
        json!([text, value, { "notified": "yes" }])
    } else if heading == INNOCENT_REPORTS.heading {
        json!([text, value, { "notified": "yes", "verdict": "unrelated" }])
    } else if is_among(headings![TARGET, FAILING_TARGET]) && value.is_null() {
        json!(["(no backend)", null])
    } else if heading == AUTHOR.into() && value.is_null() {
        json!(["(unknown)", null])
    } else if is_among(headings![KIND, TOP_KIND]) && value == Kind::Unknown.name() {
        json!(["no cause shown"])
    } else if value.is_null() || (is_of_merges && lacks_merges) {
        json!(["–", null])
    } else if value.is_number() {
        json!([text, value])
    } else {
        json!([tidy(&text)])
    }
}
