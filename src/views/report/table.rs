//! Statistics as the page's tables, whose rows and counts link to their failures.

use anyhow::Result;
use polars::prelude::DataFrame;
use serde::Serialize;
use serde_json::{Value, json};

use super::incidents::ending;
use super::tidy;
use crate::model::{Incident, State};
use crate::stats::statistic::Statistic;
use crate::stats::{Key, RATE_MINIMUM, denominator_of};
use crate::tables::columns::to_rows;
use crate::tables::export::{JsonRow, json_rows};
use crate::text::thousands;
use crate::views::cells::{cell, culprit_of, duration};

const ROW_LIMIT: usize = 10_000;
/// These columns show as unknown, and not 0, where PRs drew reports but no merge was seen.
const OF_MERGES: [&str; 4] = ["merged_prs", "notified_prs", "related_prs", "reverted_prs"];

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
        columns: &[&str],
        is_number: impl Fn(&str) -> bool,
        rows: Vec<Row>,
        total: usize,
    ) -> Self {
        let heading = |name: &&str| {
            let (label, meaning) = label_and_meaning(name);
            let label = label[..1].to_uppercase() + &label[1..];
            json!({ "name": name, "label": label, "meaning": meaning, "is_number": is_number(name) })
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
    pub fn of_statistics(
        stats: &DataFrame,
        columns: &[&str],
        opens: Option<Value>,
    ) -> Result<Self> {
        let row = |row: JsonRow| {
            let mut opens = opens.clone().filter(|_| row["failures"] != 0);
            if let Some(opens) = &mut opens {
                opens[columns[0]] = tidy(row[columns[0]].as_str().unwrap_or_default()).into();
            }
            let is_thin = |place: &usize| {
                denominator_of(columns[*place]).is_some_and(|whole| {
                    row.get(&whole).and_then(Value::as_i64) < Some(RATE_MINIMUM)
                })
            };
            Row {
                opens,
                state: None,
                thin: (0..columns.len()).filter(is_thin).collect(),
                cells: columns.iter().map(|column| statistic(&row, column)).collect(),
            }
        };
        let rows = json_rows(&stats.head(Some(ROW_LIMIT)))?.into_iter().map(row).collect();
        let is_number = |name: &str| {
            stats.column(name).is_ok_and(|column| column.dtype().is_primitive_numeric())
        };
        Ok(Table::new(columns, is_number, rows, stats.height()))
    }

    pub fn of_incidents(incidents: &DataFrame) -> Result<Self> {
        let shown = incidents.head(Some(ROW_LIMIT));
        let row = |(incident, values): (Incident, JsonRow)| {
            let author = incident
                .author
                .as_ref()
                .map(|author| format!(" by {}", tidy(author)))
                .unwrap_or_default();
            let culprit = match culprit_of(&incident) {
                Some(culprit) => json!([format!("{culprit}{author}"), incident.pr]),
                None => json!(["unknown", null]),
            };
            let mut cells = vec![json!([tidy(&cell(&values, "cause"))]), culprit];
            cells.extend(
                ["first_seen", "failures", "builders"].map(|column| statistic(&values, column)),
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
        let rows =
            to_rows::<Incident>(&shown)?.into_iter().zip(json_rows(&shown)?).map(row).collect();
        let columns = [
            "cause",
            "culprit",
            "first_seen",
            "failures",
            "builders",
            "bystanders",
            "hours_broken",
            "ending",
        ];
        Ok(Table::new(&columns, |name| columns[3..7].contains(&name), rows, incidents.height()))
    }
}

fn label_and_meaning(column: &str) -> (&str, &'static str) {
    match column {
        "target" => (
            "Backend the PR changed",
            "The backend that the PR is about, wherever its failures are.",
        ),
        "failing_target" => (
            "Backend that failed",
            "The backend that holds the failing file or test, whatever the PR changed.",
        ),
        "verdicts" => {
            ("Verdicts", "The row's failures by verdict: related, unknown, then unrelated.")
        }
        "cause" => ("Cause", "The failing test or file, and the error."),
        "culprit" => (
            "Culprit",
            "The PR that caused the breakage, with its author, where the evidence names one.",
        ),
        "ending" => (
            "End",
            "A revert or a fix that names the culprit, or builders going green. An incident may have ended without a sign of it in the input.",
        ),
        _ => Statistic::named(column).map_or_else(
            || (column, Key::named(column).map_or("", |key| key.help)),
            |statistic| (statistic.label, statistic.meaning),
        ),
    }
}

fn statistic(row: &JsonRow, column: &str) -> Value {
    let value = row.get(column).unwrap_or(&Value::Null);
    match column {
        "verdicts" => {
            let share = row["unrelated"]
                .as_f64()
                .zip(row["failures"].as_f64())
                .map(|(part, all)| part / all);
            json!([[row["related"], row["unknown"], row["unrelated"]], share])
        }
        "related" | "unrelated" | "unknown" => {
            json!([cell(row, column), value, { "verdict": column }])
        }
        "target" | "failing_target" if value.is_null() => json!(["(no backend)", null]),
        "author" if value.is_null() => json!(["(unknown)", null]),
        "kind" | "top_kind" if value == "unknown" => json!(["no cause shown"]),
        _ if value.is_null()
            || (OF_MERGES.contains(&column)
                && row.get("merged_prs") == Some(&json!(0))
                && row["failures"] != 0) =>
        {
            json!(["–", null])
        }
        _ if value.is_number() => json!([cell(row, column), value]),
        _ => json!([tidy(&cell(row, column))]),
    }
}
