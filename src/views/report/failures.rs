//! Each failure once, as compact data. `scripts/data.js` unpacks it.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::incidents::{Story, evidence_on_culprits};
use super::{Source, tidy};
use crate::model::time::monday;
use crate::model::{Failure, Incident, Named};
use crate::stats::{Query, merges, selections};
use crate::tables::columns::{cells, to_rows};
use crate::text::thousands;

use crate::views::page::place;
use crate::views::said::{self, Said};

/// Five years of LLVM's reports. A browser takes seconds to open more.
const FAILURE_LIMIT: usize = 100_000;

#[derive(Default, Serialize)]
pub struct PageData {
    /// Every text once. The rows hold positions in this.
    texts: Vec<String>,
    /// Newest first, and the undated last.
    failures: Vec<Value>,
    /// Each notified PR's author, title and targets.
    prs: BTreeMap<i64, Value>,
    incidents: BTreeMap<String, Option<Story>>,
    /// What people said of each incident.
    said: BTreeMap<String, Vec<Said>>,
    /// The merged PRs that pass the filters, each as the step from the one before.
    merged_steps: Vec<i64>,
    /// The start of each PR's link.
    pr_link: Option<String>,
    is_filtered: bool,
    #[serde(skip)]
    pub left_out: Option<String>,
    #[serde(skip)]
    positions: HashMap<String, usize>,
}

impl PageData {
    fn text(&mut self, text: Option<&str>) -> Option<usize> {
        let text = text?;
        if !self.positions.contains_key(text) {
            self.positions.insert(text.to_owned(), self.texts.len());
            self.texts.push(tidy(text));
        }
        self.positions.get(text).copied()
    }
}

pub fn page_data(source: Source<'_>) -> Result<PageData> {
    let Source { tables, filters, .. } = source;
    let positions = selections::failures(tables, filters, None)?;
    let kept = positions.limit(FAILURE_LIMIT.min(positions.len()));
    let frame = tables.take::<Failure>(&kept)?;
    let mut data = PageData { is_filtered: !filters.in_words().is_empty(), ..PageData::default() };
    for failure in to_rows::<Failure>(&frame)? {
        add(&mut data, &failure);
    }
    let shown =
        cells::<String>(&selections::incidents(tables, filters)?.collect()?, "incident_id")?;
    data.incidents.extend(shown.iter().flatten().map(|id| (id.clone(), None)));
    let repository = tables.repository()?;
    data.pr_link = repository
        .as_ref()
        .and_then(|own| own.pull_request_url(0))
        .map(|link| link.trim_end_matches('0').to_owned());
    let evidence = evidence_on_culprits(tables)?;
    for incident in tables.all::<Incident>()? {
        if let Some(story) = data.incidents.get_mut(&incident.incident_id) {
            *story = Some(Story::of(
                &incident,
                evidence.get(&incident.incident_id),
                repository.as_ref(),
            ));
        }
    }
    let mut all = said::by_incident(tables)?;
    data.said = shown.into_iter().flatten().filter_map(|id| all.remove_entry(&id)).collect();
    data.said.values_mut().flatten().for_each(|said| said.text = tidy(&said.text));
    let merged =
        cells::<i64>(&merges::merged(Query { tables, by: &[], filters })?.collect()?, "pr")?;
    let mut before = 0;
    data.merged_steps =
        merged.into_iter().flatten().map(|pr| pr - std::mem::replace(&mut before, pr)).collect();
    data.left_out = (positions.len() > FAILURE_LIMIT).then(|| {
        format!(
            "The figures count all {} failures, but only the newest {} can be opened or found here; `buildsift list` shows all.",
            thousands(positions.len() as u64),
            thousands(FAILURE_LIMIT as u64)
        )
    });
    Ok(data)
}

fn add(data: &mut PageData, failure: &Failure) {
    let mut reasons: Vec<String> =
        failure.evidence.iter().map(|reason| reason.in_words(failure.pr)).collect();
    reasons.extend(failure.correction.clone());
    let reason = if reasons.is_empty() {
        "the mail holds no evidence either way".to_owned()
    } else {
        reasons.join("; ")
    };
    let (link_start, link_end) =
        failure.url.split_at(failure.url.trim_end_matches('/').rfind('/').map_or(0, |at| at + 1));
    let week = failure.time.and_then(|time| monday(time.date_naive())).map(|week| week.to_string());
    let file = place(failure.file.as_ref(), failure.line);
    let texts = [
        week.as_deref(),
        Some(&failure.builder),
        Some(failure.verdict.name()),
        Some(&reason),
        Some(failure.kind.name()),
        failure.test.as_deref(),
        file.as_deref(),
        failure.message.as_deref(),
        failure.failing_target.as_deref(),
        failure.incident_id.as_deref(),
        Some(link_start),
    ];
    let mut row = vec![
        json!(failure.time.map(|time| time.timestamp() / 60)),
        json!(failure.pr),
        json!(link_end),
        json!(u8::from(failure.flaky)),
        json!(u8::from(failure.notified)),
    ];
    row.extend(texts.map(|text| json!(data.text(text))));
    data.failures.push(row.into());
    data.incidents.extend(failure.incident_id.clone().map(|id| (id, None)));
    if let Some(pr) = failure.pr.filter(|pr| !data.prs.contains_key(pr)) {
        let title = failure.pr_title.as_deref().map(tidy);
        let about = json!([data.text(failure.pr_author.as_deref()), title, failure.pr_targets]);
        data.prs.insert(pr, about);
    }
}
