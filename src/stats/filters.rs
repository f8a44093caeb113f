//! Filters, and the rows that pass them.

use anyhow::{Result, ensure};
use chrono::NaiveDate;
use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{cols_named, is_from};
use super::keys::{DAY, FLAKY, Key, PR, Scope, columns};
use super::matching::Match;
use crate::model::time::iso;
use crate::model::{Table, Time};
use crate::tables::Tables;
use crate::tables::export::{as_text, json_values};
use crate::text::counted;

/// Numbers the rows of a table, so that one counts once after its lists are exploded.
pub const ROW: &str = "row";

#[derive(Debug, Default, Clone)]
pub struct Filters {
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Whether `since` counts back from the clock, so that the period is meant to reach the present.
    pub is_up_to_now: bool,
    pub matches: Vec<Match>,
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

    /// Resolves the typed filters to values in the tables. Returns warnings about values that are
    /// not in the input, and about undated rows that the dates leave out.
    pub fn resolve(&mut self, tables: &Tables, table: Table) -> PolarsResult<Vec<String>> {
        let mut warnings = Vec::new();
        let names_a_pr = self.matches.iter().any(|filter| filter.key == PR);
        let home = if names_a_pr { tables.repository()? } else { None };
        for filter in &mut self.matches {
            warnings
                .extend(filter.resolve(known_values(tables, table, filter.key)?, home.as_ref()));
        }
        let undated = tables.frame(table, &["time"])?.column("time")?.null_count();
        if undated > 0 && (self.since.is_some() || self.until.is_some()) {
            warnings.push(format!(
                "the dates leave out {} with no date",
                counted(undated, if table == Table::Premerge { "result" } else { "failure" })
            ));
        }
        Ok(warnings)
    }

    /// The filters without the dates, and without those on a day, week, month or quarter.
    pub fn at_any_time(&self) -> Filters {
        Filters { since: None, until: None, ..self.keeping(|key| !key.is_time()) }
    }

    pub fn dates_only(&self) -> Filters {
        self.keeping(|key| key.is_time())
    }

    /// The dates, and the filters on some keys.
    pub fn keeping(&self, is_kept: impl Fn(Key) -> bool) -> Filters {
        let matches = self.matches.iter().filter(|filter| is_kept(filter.key));
        Filters { matches: matches.cloned().collect(), ..*self }
    }

    /// The filters on keys of one scope, without the dates.
    pub fn on(&self, scope: Scope) -> Filters {
        Filters { since: None, until: None, ..self.keeping(|key| key.scope == scope) }
    }

    /// These filters and one more.
    pub fn and(&self, filter: Match) -> Filters {
        let mut filters = self.clone();
        filters.matches.push(filter);
        filters
    }

    /// These filters, for the failures of tests that flaked.
    pub fn flakes(&self) -> Filters {
        self.and(Match::is(FLAKY, "yes"))
    }

    pub fn wants_only_flakes(&self) -> bool {
        self.matches
            .iter()
            .any(|filter| filter.key == FLAKY && filter.wanted == ["yes"] && !filter.is_negated)
    }

    /// `since 2025-01-01, builder a or b, not kind test`.
    pub fn in_words(&self) -> String {
        let dates = [("since", self.since), ("until", self.until)].into_iter().filter_map(
            |(name, time)| Some(format!("{name} {}", iso(time?).trim_end_matches("T00:00:00Z"))),
        );
        let matches = self.matches.iter().map(|filter| {
            format!(
                "{}{} {}",
                if filter.is_negated { "not " } else { "" },
                filter.key.name(),
                filter.wanted.join(" or ")
            )
        });
        dates.chain(matches).collect::<Vec<_>>().join(", ")
    }

    /// Whether a day passes the filters on a day, week, month or quarter.
    pub fn lets_through(&self, day: NaiveDate) -> bool {
        self.matches.iter().all(|filter| filter.lets_through(day))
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
        // A build that is known only from its log notified nobody, so it counts for no author or
        // backend, and not for the null one either.
        let wanted = self.matches.iter().filter(|own| !own.is_negated).map(|own| &own.key);
        let is_by_pr = table == Table::Failures
            && by.iter().chain(wanted).any(|key| key.scope == Scope::PullRequest);
        let (notified, counts): (&[&str], Expr) =
            if is_by_pr { (&["notified"], col("notified")) } else { (&[], lit(true)) };
        let frame = tables.frame(table, &[names, &sources, &[time], notified].concat())?;

        // Exploding a list repeats the rest of its row, so only what is needed is kept.
        let mut kept: Vec<Expr> = keys.iter().map(|(key, source)| key.expression(source)).collect();
        let is_key = |name: &&&str| keys.iter().any(|(key, _)| key.column == **name);
        kept.extend(names.iter().chain(&[ROW]).filter(|name| !is_key(name)).map(|name| col(*name)));
        let mut rows = frame
            .clone()
            .lazy()
            .with_row_index(ROW, None)
            .filter(self.covers(time).and(counts))
            .select(kept);
        let mut may_repeat = false;
        for (key, source) in keys {
            let is_list = frame.column(source)?.dtype().is_list();
            if is_list {
                rows = explode(rows, key.column);
                may_repeat |= !by.contains(&key);
            }
            let of_key = |is_negated| {
                self.matches
                    .iter()
                    .filter(move |filter| filter.key == key && filter.is_negated == is_negated)
            };
            // A row is left out if any item of its list is unwanted, so this runs before lists are
            // exploded.
            for filter in of_key(true) {
                let is_unwanted =
                    if is_list { filter.test().any(true).over([col(ROW)])? } else { filter.test() };
                rows = rows
                    .with_column(is_unwanted.alias("unwanted"))
                    .filter(col("unwanted").not())
                    .drop(cols(["unwanted"]));
            }
            for filter in of_key(false) {
                rows = rows.filter(filter.test());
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

/// The values that a key has in `table`, or in one that adds rows to its statistics.
fn known_values(tables: &Tables, table: Table, key: Key) -> PolarsResult<Vec<String>> {
    let mut known = Vec::new();
    for table in [table, Table::PullRequests, Table::Commits, Table::WorkerDays, Table::Outages]
        .into_iter()
        .filter(|table| key.source(*table).is_some())
    {
        let rows = Filters::default().select(tables, table, &[key], &[])?;
        let distinct = rows.select([col(key.column).drop_nulls().unique()]).collect()?;
        known.extend(
            json_values(distinct.column(key.column)?)?.iter().map(|value| as_text(value, "")),
        );
    }
    Ok(known)
}
