//! The columns that every statistic on failures has.

use chrono::TimeDelta;
use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{
    cols_named, count_all, count_distinct, count_where, is, is_from, join, sorted,
};
use super::keys::{KIND, Key, NOTIFIED, SIGNATURE, columns};
use super::statistic::{
    AUTHORS, BUILDERS, EXAMPLE, FAILURES, FALSE_ALARMS, FIRST_EVER, FIRST_SEEN, INNOCENT_REPORTS,
    LAST_SEEN, PRS, RECENT, RELATED, REPORTS, TOP_KIND, UNKNOWN, UNRELATED,
};
use super::{Filters, Query};
use crate::model::{Table, Time, Verdict};
use crate::tables::columns::cells;

const RECENT_DAYS: TimeDelta = TimeDelta::days(14);

pub fn count(Query { tables, by, filters }: Query<'_>) -> PolarsResult<LazyFrame> {
    let names = ["time", "pr", "builder", "pr_author", "verdict", "kind", "incident_id"];
    let mut keys = by.to_vec();
    keys.extend((!by.contains(&NOTIFIED)).then_some(NOTIFIED));
    let failures = filters.select(tables, Table::Failures, &keys, &names)?;
    let mut keys_and_kind = columns(by);
    if !by.contains(&KIND) {
        keys_and_kind.push("kind");
    }
    // With the commonest kind first, each group's first row has its top kind.
    let failures = failures.with_column(len().over(cols_named(&keys_and_kind))?.alias("of_kind"));
    Ok(sorted(failures, &[("of_kind", true), ("kind", false)])
        .group_by(cols_named(&columns(by)))
        .agg([
            count_all().alias(FAILURES),
            count_distinct(col("pr")).alias(PRS),
            count_distinct(col("builder")).alias(BUILDERS),
            count_distinct(col("pr_author")).alias(AUTHORS),
            count_where(is("verdict", Verdict::Related)).alias(RELATED),
            count_where(is("verdict", Verdict::Unrelated)).alias(UNRELATED),
            count_where(is("verdict", Verdict::Unknown)).alias(UNKNOWN),
            col("time").min().alias(FIRST_SEEN),
            col("time").max().alias(LAST_SEEN),
            col("kind").first().alias(TOP_KIND),
            count_where(is_innocent_report().and(col("incident_id").is_null())).alias(FALSE_ALARMS),
            count_where(is_notified()).alias(REPORTS),
            count_where(is_innocent_report()).alias(INNOCENT_REPORTS),
        ]))
}

fn is_notified() -> Expr {
    col(NOTIFIED.column).eq(lit("yes"))
}

fn is_innocent_report() -> Expr {
    is_notified().and(is("verdict", Verdict::Unrelated))
}

/// A test that flaked often, but stopped weeks ago, needs no attention now.
pub fn add_recent(
    rows: LazyFrame,
    Query { tables, by, filters }: Query<'_>,
) -> PolarsResult<LazyFrame> {
    let times = cells::<Time>(&tables.frame(Table::Failures, &["time"])?, "time")?;
    let last = times.into_iter().flatten().max();
    let end = last.into_iter().chain(filters.until).min().unwrap_or_default();
    let counts = (filters.select(tables, Table::Failures, by, &["time"])?)
        .group_by(cols_named(&columns(by)))
        .agg([count_where(is_from("time", end - RECENT_DAYS)).alias(RECENT)]);
    Ok(join(rows, counts, &columns(by), JoinType::Left))
}

/// `--since` clips `first_seen`, which would make an old failure look new.
pub fn add_first_ever(
    rows: LazyFrame,
    Query { tables, by, filters }: Query<'_>,
) -> PolarsResult<LazyFrame> {
    if filters.since.is_none() || by.iter().any(Key::is_time) {
        return Ok(rows);
    }
    let firsts = Filters { since: None, ..filters.clone() }
        .select(tables, Table::Failures, by, &["time"])?
        .group_by(cols_named(&columns(by)))
        .agg([col("time").min().alias(FIRST_EVER)]);
    Ok(join(rows, firsts, &columns(by), JoinType::Left))
}

/// A signature is a hash, so its row shows its earliest message.
pub fn add_example(
    rows: LazyFrame,
    Query { tables, by, filters }: Query<'_>,
) -> PolarsResult<LazyFrame> {
    if !by.contains(&SIGNATURE) {
        return Ok(rows);
    }
    let examples = filters
        .select(tables, Table::Failures, by, &["message"])?
        .filter(col("signature").is_not_null().and(col("message").is_not_null()))
        .group_by(cols_named(&columns(by)))
        .agg([col("message").first().alias(EXAMPLE)]);
    Ok(join(rows, examples, &columns(by), JoinType::Left))
}
