//! What became of each PR, and how many its author had merged before.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::model::{Failure, Incident, PullRequest};

pub fn add(
    pull_requests: &mut BTreeMap<i64, PullRequest>,
    failures: &[Failure],
    incidents: &[Incident],
) {
    for pr in failures.iter().filter_map(|failure| failure.pr) {
        pull_requests.entry(pr).and_modify(|row| row.reports += 1);
    }
    let culprits = incidents
        .iter()
        .map(|incident| incident.pr)
        .chain(failures.iter().map(|failure| failure.culprit_pr));
    for pr in culprits.flatten() {
        pull_requests.entry(pr).and_modify(|row| row.is_culprit = true);
    }
    let mut merged =
        Vec::from_iter(pull_requests.values_mut().filter(|row| row.merged_at.is_some()));
    merged.sort_by_key(|row| row.merged_at);
    let mut counts: HashMap<String, i64> = HashMap::default();
    for row in merged {
        if let Some(author) = &row.author {
            let count = counts.entry(author.clone()).or_default();
            row.earlier_merges = Some(*count);
            *count += 1;
        }
    }
}
