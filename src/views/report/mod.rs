//! The HTML report: one file that works offline.
//!
//! Every rate and total is worked out and worded here. The page's scripts choose, sort and draw.

mod changes;
mod charts;
mod commits;
mod failures;
mod header;
mod incidents;
mod outages;
mod sections;
mod table;
mod timeline;

use std::collections::BTreeMap;

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Serialize;

use crate::dataset::Manifest;
use crate::model::{Incident, Outage};
use crate::stats::dates::Extent;
use crate::stats::expressions::sorted;
use crate::stats::statistic::FAILURES;
use crate::stats::{Filters, Sources, field, selections};
use crate::tables::Tables;
use crate::tables::columns::cells;
use commits::Commits;
use failures::Failures;

/// Each uses what those before it define.
const SCRIPTS: [&str; 14] = [
    include_str!("scripts/dom.js"),
    include_str!("scripts/address.js"),
    include_str!("scripts/data.js"),
    include_str!("scripts/search.js"),
    include_str!("scripts/table.js"),
    include_str!("scripts/figure.js"),
    include_str!("scripts/charts.js"),
    include_str!("scripts/matrix.js"),
    include_str!("scripts/timeline.js"),
    include_str!("scripts/lead.js"),
    include_str!("scripts/stories.js"),
    include_str!("scripts/machines.js"),
    include_str!("scripts/results.js"),
    include_str!("scripts/main.js"),
];

/// What the page is made from.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub tables: &'a Tables,
    pub manifest: &'a Manifest,
    pub filters: &'a Filters,
    pub extent: Extent,
    pub sources: &'a Sources,
}

/// What the scripts read.
#[derive(Serialize)]
struct Data {
    header: header::Header,
    failures: Failures,
    incidents: BTreeMap<String, incidents::Story>,
    outages: BTreeMap<String, outages::Story>,
    commits: BTreeMap<usize, commits::Packed>,
    /// The start of each PR's link, and of each commit's.
    pr_link: Option<String>,
    commit_link: Option<String>,
    changes: Option<changes::Changes>,
    sections: Vec<sections::Section>,
    pairs: table::Table,
    timeline: timeline::Timeline,
    weeks: serde_json::Value,
    matrix: serde_json::Value,
}

impl Data {
    fn of(source: Source<'_>) -> Result<Self> {
        let Source { tables, filters, .. } = source;
        let mut commits = Commits::of(tables)?;
        let failures = Failures::of(source, &mut commits)?;
        let incidents = sorted(selections::incidents(tables, filters)?, &[(FAILURES.name(), true)])
            .collect()?;
        let outages = selections::outages(tables, filters)?;
        let mut troubles = failures.troubles.clone();
        troubles.extend(
            cells::<String>(&incidents, field!(Incident.incident_id).name())?.into_iter().flatten(),
        );
        troubles.extend(
            cells::<String>(&outages, field!(Outage.outage_id).name())?.into_iter().flatten(),
        );
        let mut sections = sections::all(source, &failures, &incidents, &outages)?;
        sections.iter_mut().for_each(|section| section.fit(source.sources));
        let repository = tables.repository()?;
        let pr_link = repository.as_ref().and_then(|own| own.pull_request_url(0));
        Ok(Data {
            header: header::of(source)?,
            incidents: incidents::stories(tables, &troubles, &mut commits)?,
            outages: outages::stories(tables, &troubles)?,
            commits: commits.packed(|pr| failures.prs.contains_key(&pr))?,
            failures,
            pr_link: pr_link.map(|link| link.trim_end_matches('0').to_owned()),
            commit_link: repository.and_then(|own| own.commit_url("")),
            changes: changes::of(source)?,
            sections,
            pairs: sections::pairs(source)?,
            timeline: timeline::of(source)?,
            weeks: charts::weeks(source)?,
            matrix: charts::matrix(source)?,
        })
    }
}

pub fn render(source: Source<'_>) -> Result<String> {
    let data = Data::of(source)?;
    let sections = Vec::from_iter(data.sections.iter().map(sections::Section::frame));
    let context = context! {
        header => Value::from(Serde(&data.header)),
        left_out => data.failures.left_out.clone(),
        sections => Value::from(Serde(sections)),
        // No `<` is left, so no text from mail can end the element that holds this.
        data => serde_json::to_string(&data)?.replace('<', "\\u003c"),
        style => include_str!("page.css"),
        script => SCRIPTS.concat(),
        version => env!("CARGO_PKG_VERSION"),
    };
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // The name's extension turns HTML escaping on.
    environment.add_template("page.html", include_str!("page.html"))?;
    Ok(environment.get_template("page.html")?.render(context)?)
}
