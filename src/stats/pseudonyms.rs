//! Ordinals in place of authors.

use std::collections::HashMap;

use polars::prelude::PolarsResult;

use super::Filters;
use super::keys::AUTHOR;
use crate::model::{Named, Table};
use crate::tables::Tables;
use crate::tables::columns::{cells, column_of};
use crate::text::{regex, wildcards};

/// Replaces authors by `author-1`, `author-2`, … in the order of their first PRs. `--author` then
/// takes the login as well as the ordinal.
pub fn use_pseudonyms(tables: &mut Tables, filters: &mut Filters) -> PolarsResult<()> {
    let authors_in =
        |tables: &Tables, table, name| cells::<String>(&tables.frame(table, &[name])?, name);
    let mut ordinals = HashMap::new();
    for author in authors_in(tables, Table::PullRequests, "author")?.into_iter().flatten() {
        let next = ordinals.len() + 1;
        ordinals.entry(author.to_lowercase()).or_insert_with(|| format!("author-{next}"));
    }
    let ordinal = |author: &str| ordinals.get(&author.to_lowercase()).cloned();
    for &table in Table::ALL {
        let Some(name) =
            AUTHOR.source(table).or((table == Table::Incidents).then_some("pr_author"))
        else {
            continue;
        };
        let renamed: Vec<_> =
            authors_in(tables, table, name)?.into_iter().map(|author| ordinal(&author?)).collect();
        tables.replace(table, name, column_of(name, &renamed));
    }
    for filter in filters.matches.iter_mut().filter(|filter| filter.key == AUTHOR) {
        let ordinals_for = |typed: &String| {
            let is_match = wildcards(typed.trim_start_matches('@'));
            let mut found: Vec<String> = match ordinal(typed) {
                Some(ordinal) => vec![ordinal],
                None if regex!(r"^(?:author-[0-9*?]+|-|null)$").is_match(typed) => {
                    vec![typed.clone()]
                }
                None => ordinals
                    .iter()
                    .filter(|(author, _)| is_match(author))
                    .map(|(_, ordinal)| ordinal.clone())
                    .collect(),
            };
            found.sort();
            // The typed value matches nobody here, but may still be a real name, so it is hidden.
            if found.is_empty() { vec!["(name hidden)".to_owned()] } else { found }
        };
        filter.wanted = filter.wanted.iter().flat_map(ordinals_for).collect();
    }
    Ok(())
}
