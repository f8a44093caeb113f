//! Ordinals in place of authors.

use std::collections::HashMap;

use polars::prelude::PolarsResult;

use super::Filters;
use super::keys::AUTHOR;
use crate::model::{Named, Table};
use crate::tables::Tables;
use crate::tables::columns::{cells, column_of};
use crate::text::regex;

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
        for author in &mut filter.wanted {
            *author = match ordinal(author.trim_start_matches('@')) {
                Some(ordinal) => ordinal,
                None if regex!(r"^(?:author-[0-9*?]+|-|null)$").is_match(author) => author.clone(),
                // What was typed may be somebody's name all the same.
                None => "(not in the input)".to_owned(),
            };
        }
    }
    Ok(())
}
