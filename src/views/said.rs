//! What people said of a build, as each view shows it.

use std::collections::{HashMap, HashSet};

use polars::prelude::PolarsResult;
use polars_lazy::prelude::col;
use serde::Serialize;

use crate::model::{Mention, Repository, Row, Table, Time};
use crate::tables::Tables;
use crate::tables::columns::to_rows;

#[derive(Debug, Clone, Serialize)]
pub struct Said {
    pub time: Option<Time>,
    pub text: String,
    /// The build.
    pub url: String,
    /// The commit or the PR where it was said.
    pub source: Option<String>,
}

pub fn source_of(mention: &Mention, repository: Option<&Repository>) -> Option<String> {
    match &mention.commit {
        Some(hash) => repository?.commit_url(hash),
        None => repository?.pull_request_url(mention.pr?),
    }
}

/// The mentions of each incident, in time order. Words that link several builds come once.
pub fn by_incident(tables: &Tables) -> PolarsResult<HashMap<String, Vec<Said>>> {
    let (mut all, mut seen) = (HashMap::<String, Vec<Said>>::new(), HashSet::new());
    // Where people's words are left out, their text is null.
    let mentions =
        tables.lazy(Table::Mentions, &Mention::names())?.filter(col("text").is_not_null());
    let repository = tables.repository()?;
    for mention in to_rows::<Mention>(&mentions.collect()?)? {
        let source = source_of(&mention, repository.as_ref());
        let Mention { incident_id: Some(id), time, text, url, pr, commit, .. } = mention else {
            continue;
        };
        if seen.insert((id.clone(), pr, commit, time)) {
            all.entry(id).or_default().push(Said { time, text, url, source });
        }
    }
    Ok(all)
}
