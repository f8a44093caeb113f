//! The page's table of incidents, and what it tells of each.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use polars::prelude::DataFrame;
use serde::Serialize;
use serde_json::json;

use super::Source;
use super::commits::Commits;
use super::table::{Passing, ROW_LIMIT, Row, Table, statistic};
use crate::model::time::hours_between;
use crate::model::{self, CulpritSource, Evidence, Failure, Incident, Named, State, Verdict};
use crate::stats::expressions::is;
use crate::stats::keys::{INCIDENT, STATE};
use crate::stats::statistic::{BUILDERS, FAILURES, FIRST_SEEN};
use crate::stats::{Format, Heading, Line, Sheet, field, headings};
use crate::tables::Tables;
use crate::tables::columns::to_rows;
use crate::text::printable;
use crate::views::cells::{culprit_of, duration};
use crate::views::lists::{self, BYSTANDER_LIST, CAUSE, CULPRIT};
use crate::views::page::when;
use crate::views::said::{self, Said};

const LASTED: Heading = Heading::new("hours_broken", Format::Hours).described(
    "Lasted",
    "From the culprit's merge to its repair, or else until its builders passed. \"Over\" marks an unknown start or end.",
);
const STATE_MEANING: &str = "repaired: a revert or fix is known. recovered: its builders have passed since. open: neither, and it was seen in the data's last 7 days. unknown: neither, and it is older.";

#[derive(Serialize)]
pub struct Story {
    summary: String,
    pr: Option<i64>,
    /// The culprit's commit, by its place.
    commit: Option<usize>,
    /// The title of a culprit that has neither.
    patch: Option<String>,
    author: Option<String>,
    /// Why the culprit is named.
    reason: String,
    state: State,
    /// What follows the state: how and when it ended.
    end: String,
    /// The revert or fix, by its place.
    repair: Option<usize>,
    lasted: Option<String>,
    bystanders: Vec<i64>,
    said: Vec<Said>,
}

/// Of the incidents with these ids.
pub fn stories(
    tables: &Tables,
    ids: &BTreeSet<String>,
    commits: &mut Commits,
) -> Result<BTreeMap<String, Story>> {
    let (mut evidence, mut all_said) = (evidence_on_culprits(tables)?, said::by_incident(tables)?);
    let mut stories = BTreeMap::new();
    for incident in
        tables.all::<Incident>()?.into_iter().filter(|own| ids.contains(&own.incident_id))
    {
        let mut said = all_said.remove(&incident.incident_id).unwrap_or_default();
        said.iter_mut().for_each(|said| said.text = printable(&said.text));
        let breakage = culprit_of(&incident)
            .map_or("A breakage with an unknown culprit".to_owned(), |own| {
                format!("The breakage of {own}")
            });
        let by = incident.ended_by.map(|by| format!(" by a {by}")).unwrap_or_default();
        let time =
            incident.ended_at.or(incident.green_at).map(|time| format!(", {}", when(Some(time))));
        let story = Story {
            summary: format!("{breakage}: {}", incident.state),
            pr: incident.pr,
            commit: incident.commit.as_ref().and_then(|hash| commits.name(hash)),
            patch: incident
                .is_of_patch()
                .then(|| printable(incident.pr_title.as_deref().unwrap_or("A patch"))),
            author: incident.author.as_deref().map(printable),
            reason: reason(&incident, &evidence.remove(&incident.incident_id).unwrap_or_default()),
            state: incident.state,
            end: by + &time.unwrap_or_default(),
            repair: incident.end_commit.as_ref().and_then(|hash| commits.name(hash)),
            lasted: length(&incident).map(|(words, _)| words),
            bystanders: incident.bystanders,
            said,
        };
        stories.insert(incident.incident_id, story);
    }
    Ok(stories)
}

/// The evidence on each incident's related failures, whatever the filters.
fn evidence_on_culprits(tables: &Tables) -> Result<HashMap<String, BTreeSet<Evidence>>> {
    let columns =
        headings![field!(Failure.incident_id), field!(Failure.verdict), field!(Failure.evidence)];
    let related = Sheet::read(tables, model::Table::Failures, columns)?
        .filter(is(field!(Failure.verdict).name(), Verdict::Related))?;
    let mut all: HashMap<String, BTreeSet<Evidence>> = HashMap::new();
    for line in related.lines()? {
        if let Some(id) = line.get(field!(Failure.incident_id)) {
            all.entry(id).or_default().extend(line.get(field!(Failure.evidence)));
        }
    }
    Ok(all)
}

fn reason(incident: &Incident, evidence: &BTreeSet<Evidence>) -> String {
    match incident.culprit_source {
        None => "the evidence singles out no commit".to_owned(),
        Some(CulpritSource::ChangedFile) => {
            "it was the only recent commit to change what fails, and was then reverted or fixed"
                .to_owned()
        }
        Some(CulpritSource::Link) => "its revert or fix links the build".to_owned(),
        Some(CulpritSource::Corrected) => "a correction says so".to_owned(),
        Some(_) => Vec::from_iter(evidence.iter().map(|own| own.in_words(incident.pr))).join("; "),
    }
}

/// How long it lasted, in words and in hours. Where its start or end is unknown, that is the time in
/// which it was seen.
fn length(incident: &Incident) -> Option<(String, f64)> {
    let has_culprit = culprit_of(incident).is_some();
    if let Some(hours) = incident.hours_broken.or(incident.hours_to_green.filter(|_| has_culprit)) {
        return Some((duration(hours), hours));
    }
    let end = incident.ended_at.or(incident.green_at).max(incident.last_seen);
    let hours = hours_between(incident.first_seen, end).filter(|hours| *hours * 60.0 >= 1.0)?;
    Some((format!("over {}", duration(hours)), hours))
}

pub fn table(source: Source<'_>, incidents: &DataFrame) -> Result<Table> {
    let shown = incidents.head(Some(ROW_LIMIT));
    let ((sheet, _), passing) = (lists::incidents(&shown)?, Passing::by(INCIDENT, source)?);
    let row = |(incident, line): (Incident, Line)| {
        let author = incident.author.as_ref().map(|author| format!(" by {}", printable(author)));
        let search = incident.pr.map(|pr| format!("#{pr}")).or(incident.commit.clone());
        let search = search.or(incident.author.as_deref().map(printable));
        let culprit = match culprit_of(&incident) {
            Some(culprit) => {
                json!([culprit + &author.unwrap_or_default(), incident.pr.unwrap_or(0), { "q": search }])
            }
            None => json!(["unknown", null]),
        };
        let (lasted, hours) = length(&incident).unzip();
        Row {
            state: Some(incident.state.name()),
            cells: vec![
                json!([printable(&line.get(CAUSE))]),
                culprit,
                statistic(&line, FIRST_SEEN.heading),
                passing.cell(&incident.incident_id, incident.failures),
                statistic(&line, BUILDERS.heading),
                json!([incident.bystanders.len().to_string(), incident.bystanders.len()]),
                json!([lasted.as_deref().unwrap_or("–"), hours]),
                json!([incident.state]),
            ],
            opens: Some(json!({ "incident": incident.incident_id })),
            ..Row::default()
        }
    };
    let rows = to_rows::<Incident>(&shown)?.into_iter().zip(sheet.lines()?).map(row).collect();
    let state = Heading::from(STATE).described("State", STATE_MEANING);
    let columns =
        headings![CAUSE, CULPRIT, FIRST_SEEN, FAILURES, BUILDERS, BYSTANDER_LIST, LASTED, state];
    Ok(Table::new(&columns, |heading| sheet.is_number(heading), rows, incidents.height()))
}
