//! Filters, and the rows that pass them.

use anyhow::{Result, ensure};
use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{cols_named, is_from};
use super::keys::{AUTHOR, DAY, KIND, Key, Scope, VERDICT, columns};
use crate::model::{Table, Time};
use crate::tables::columns::cells;
use crate::tables::{Tables, is_among};
use crate::text::{closest, counted};

/// Numbers the rows of a table, so that one counts once after its lists are exploded.
pub const ROW: &str = "row";

#[derive(Debug, Default, Clone)]
pub struct Filters {
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub matches: Vec<Match>,
}

/// The values that a key may have.
#[derive(Debug, Clone)]
pub struct Match {
    pub key: Key,
    /// As the user typed them.
    pub wanted: Vec<String>,
    /// As the tables spell them. [`Filters::resolve`] finds them.
    pub values: Vec<String>,
}

impl Filters {
    /// Refuses filters that can't apply to a table, or that no time could pass.
    pub fn check(&self, table: Table) -> Result<()> {
        let dates = self.since.zip(self.until);
        ensure!(
            dates.is_none_or(|(since, until)| since < until),
            "--since has to come before --until"
        );
        self.matches.iter().try_for_each(|filter| filter.key.check(table))
    }

    /// Finds the values that the filters mean. Returns warnings about those that are nowhere in
    /// the input, and about what the dates leave out for lack of one.
    pub fn resolve(&mut self, tables: &Tables, table: Table) -> PolarsResult<Vec<String>> {
        let mut warnings = Vec::new();
        for Match { key, wanted, values } in &mut self.matches {
            let known = known_values(tables, table, *key)?;
            for wanted in wanted {
                let is_match = |value: &&String| {
                    *value == wanted
                        || (*key == AUTHOR && value.to_lowercase() == wanted.to_lowercase())
                };
                let found: Vec<&String> = known.iter().filter(is_match).collect();
                if found.is_empty() {
                    warnings.push(no_such_value(*key, wanted, &known));
                }
                values.extend(found.into_iter().chain([&*wanted]).cloned());
            }
        }
        let undated = tables.frame(table, &["time"])?.column("time")?.null_count();
        if undated > 0 && (self.since.is_some() || self.until.is_some()) {
            warnings
                .push(format!("the dates leave out {} with no date", counted(undated, "report")));
        }
        Ok(warnings)
    }

    pub fn dates_only(&self) -> Filters {
        Filters { matches: Vec::new(), ..*self }
    }

    /// The filters on keys of one scope, without the dates.
    pub fn on(&self, scope: Scope) -> Filters {
        let matches = self.matches.iter().filter(|filter| filter.key.scope == scope);
        Filters { matches: matches.cloned().collect(), ..Filters::default() }
    }

    /// These filters and one more.
    pub fn and(&self, key: Key, value: impl ToString) -> Filters {
        let (mut filters, values) = (self.clone(), vec![value.to_string()]);
        filters.matches.push(Match { key, wanted: values.clone(), values });
        filters
    }

    /// Whether a time lies within the dates. An unknown time lies within none.
    pub fn covers(&self, time: &str) -> Expr {
        let since = self.since.map(|since| is_from(time, since));
        let until = self.until.map(|until| is_from(time, until).not());
        since.into_iter().chain(until).fold(lit(true), Expr::and)
    }

    /// The rows that pass, with [`ROW`], the columns `names`, and a column for each key in `by`. A
    /// row with two targets comes twice if `by` has `target`. Filters on keys that the table lacks
    /// don't apply.
    pub fn select(
        &self,
        tables: &Tables,
        table: Table,
        by: &[Key],
        names: &[&'static str],
    ) -> PolarsResult<LazyFrame> {
        let mut keys: Vec<(Key, &str)> = Vec::new();
        for key in by.iter().chain(self.matches.iter().map(|filter| &filter.key)) {
            keys.extend(
                key.source(table).map(|source| (*key, source)).filter(|new| !keys.contains(new)),
            );
        }
        let time = DAY.source(table).unwrap_or("time");
        let sources: Vec<&str> = keys.iter().map(|(_, source)| *source).collect();
        let frame = tables.frame(table, &[names, &sources, &[time]].concat())?;

        // Exploding a list repeats the rest of its row, so only what is needed is kept.
        let mut kept: Vec<Expr> = keys.iter().map(|(key, source)| key.expression(source)).collect();
        let is_key = |name: &&&str| keys.iter().any(|(key, _)| key.column == **name);
        kept.extend(names.iter().chain(&[ROW]).filter(|name| !is_key(name)).map(|name| col(*name)));
        let mut rows =
            frame.clone().lazy().with_row_index(ROW, None).filter(self.covers(time)).select(kept);
        let mut may_repeat = false;
        for (key, source) in keys {
            if frame.column(source)?.dtype().is_list() {
                rows = explode(rows, key.column);
                may_repeat |= !by.contains(&key);
            }
            for filter in self.matches.iter().filter(|filter| filter.key == key) {
                rows = rows.filter(is_among(col(key.column), &filter.values));
            }
        }
        if may_repeat {
            let identity = cols_named(&[&columns(by)[..], &[ROW]].concat());
            rows = rows.unique_stable_generic(Some(identity), UniqueKeepStrategy::First);
        }
        Ok(rows)
    }
}

/// One row for each item of a list. An empty list gives a null.
fn explode(rows: LazyFrame, column: &str) -> LazyFrame {
    rows.explode(cols([column]), ExplodeOptions { empty_as_null: true, keep_nulls: true })
}

/// The values that a key has in `table` or in `pull_requests`.
fn known_values(tables: &Tables, table: Table, key: Key) -> PolarsResult<Vec<String>> {
    let mut known = Vec::new();
    for table in
        [table, Table::PullRequests].into_iter().filter(|table| key.source(*table).is_some())
    {
        let rows = Filters::default().select(tables, table, &[key], &[])?;
        let distinct = rows.select([col(key.column).unique()]).collect()?;
        known.extend(cells::<String>(&distinct, key.column)?.into_iter().flatten());
    }
    Ok(known)
}

fn no_such_value(key: Key, wanted: &str, known: &[String]) -> String {
    let mut warning = format!("nothing in the input has the {} `{wanted}`", key.name());
    // The command line has checked the spelling of these two.
    if ![KIND, VERDICT].contains(&key)
        && let Some(value) = closest(wanted, known.iter().map(String::as_str))
    {
        warning += &format!("; did you mean `{value}`?");
    }
    warning
}
