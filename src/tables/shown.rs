//! Makes tables show an audience only what it may see. Every view reads them in the same way after.

use foldhash::{HashMap, HashSet};
use polars::prelude::{Column, DataFrame, PolarsResult};
use rayon::prelude::*;

use super::Tables;
use super::columns::{cells, to_column, to_values};
use crate::model::{Holds, Table, Type, Value};
use crate::privacy::{Audience, People, Privacy};

impl Tables {
    /// `key` is the secret that makes people into hashes.
    pub fn show_to(&mut self, audience: Audience, key: Option<&str>) -> PolarsResult<()> {
        let of_prs = |name| cells::<String>(&self.frame(Table::PullRequests, &[name])?, name);
        let people = match key {
            Some(key) => {
                let prs = of_prs("author_name")?.into_iter().zip(of_prs("author")?);
                People::hashed(key, prs.filter_map(|(name, author)| Some((name?, author))))
            }
            None if audience >= Audience::Pseudonyms => {
                let mut authors = of_prs("author")?;
                for (table, name) in [(Table::Commits, "author"), (Table::Failures, "pr_author")] {
                    authors.extend(cells::<String>(&self.frame(table, &[name])?, name)?);
                }
                People::numbered(authors.into_iter().flatten())
            }
            None => People::Named,
        };
        self.privacy = Some(Privacy { audience, people });
        self.columns = Default::default();
        Ok(())
    }

    pub fn has_pseudonyms(&self) -> bool {
        self.privacy.as_ref().is_some_and(|privacy| privacy.audience >= Audience::Pseudonyms)
    }
}

pub fn frame(rows: DataFrame, table: Table, privacy: &Privacy) -> PolarsResult<DataFrame> {
    let shown = rows.columns().iter().map(|own| column(own, table.holds(own.name()), privacy));
    DataFrame::new(rows.height(), shown.collect::<PolarsResult<_>>()?)
}

fn column(own: &Column, holds: Holds, privacy: &Privacy) -> PolarsResult<Column> {
    if holds == Holds::Fact {
        return Ok(own.clone());
    }
    if privacy.leaves_out(holds) {
        return Ok(Column::full_null(own.name().clone(), own.len(), own.dtype()));
    }
    let values = to_values(own)?;
    // Most values repeat, so each is looked at once.
    let distinct = Vec::from_iter(HashSet::from_iter(values.iter().flat_map(texts_in)));
    let shown: HashMap<&str, Option<String>> =
        distinct.par_iter().map(|text| (*text, privacy.show(holds, text))).collect();
    let of_text = |text: &str| Some(Value::Text(shown.get(text)?.as_deref()?.into()));
    let mut values = values.iter().map(|value| match value {
        Value::Text(text) => of_text(text).unwrap_or_default(),
        Value::List(_) => Value::List(texts_in(value).filter_map(of_text).collect()),
        _ => Value::Null,
    });
    let cell_type = if own.dtype().is_list() { Type::List(&Type::Text) } else { Type::Text };
    Ok(to_column(own.name(), cell_type, &mut values))
}

/// The text of a value, or those of its items.
fn texts_in<'a>(value: &'a Value<'_>) -> impl Iterator<Item = &'a str> {
    let items =
        if let Value::List(items) = value { &items[..] } else { std::slice::from_ref(value) };
    items.iter().filter_map(|item| if let Value::Text(text) = item { Some(&**text) } else { None })
}
