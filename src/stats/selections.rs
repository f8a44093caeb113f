//! The failures, incidents and outages behind a number.

use polars::prelude::*;
use polars_lazy::prelude::*;
use rayon::prelude::*;

use super::expressions::{cols_named, is, is_from, join, sorted};
use super::keys::{INCIDENT, Key, OUTAGE, Scope, columns};
use super::{Filters, ROW};
use crate::model::{CulpritSource, Incident, Outage, Row, Table};
use crate::tables::columns::cells;
use crate::tables::{Tables, is_among};

/// The positions of the failures that pass, newest first. `text` has to be in the message or the log.
pub fn failures(
    tables: &Tables,
    filters: &Filters,
    text: Option<&regex::Regex>,
) -> PolarsResult<IdxCa> {
    let rows = sorted(filters.select(tables, Table::Failures, &[], &["time"])?, &[("time", true)])
        .collect()?;
    let positions = rows.column(ROW)?.idx()?.rechunk().into_owned();
    let Some(text) = text else { return Ok(positions) };
    let mut holds = vec![false; tables.frame(Table::Failures, &["time"])?.height()];
    // `logs` has a row for each failure, in the same order.
    for (table, column) in [(Table::Failures, "message"), (Table::Logs, "log")] {
        let search = |batch: DataFrame| -> PolarsResult<Vec<bool>> {
            Ok(batch
                .column(column)?
                .str()?
                .iter()
                .map(|cell| cell.is_some_and(|cell| text.is_match(cell)))
                .collect())
        };
        let stretches: Vec<usize> = (0..holds.len()).step_by(STRETCH).collect();
        let found = stretches
            .par_iter()
            .map(|start| search(tables.read(table, &[column], *start..start + STRETCH)?));
        for (held, found) in holds.iter_mut().zip(found.collect::<PolarsResult<Vec<_>>>()?.concat())
        {
            *held |= found;
        }
    }
    Ok(IdxCa::from_vec(
        "".into(),
        positions.into_no_null_iter().filter(|position| holds[*position as usize]).collect(),
    ))
}

/// Logs are searched this many at a time, so that they are never all in memory.
const STRETCH: usize = 2048;

/// The incidents with a report that passes, newest first. Filters on PR keys apply to the culprit.
pub fn incidents(tables: &Tables, filters: &Filters) -> PolarsResult<LazyFrame> {
    let reports = filters.keeping(|key| key.scope != Scope::PullRequest).select(
        tables,
        Table::Failures,
        &[INCIDENT],
        &[],
    )?;
    let ids = reports.select([col(INCIDENT.column).unique()]).collect()?;
    let ids: Vec<String> = cells(&ids, INCIDENT.column)?.into_iter().flatten().collect();
    let names = Incident::names();
    // An incident with no failure has only its dates and its culprit to be chosen by.
    let needs_a_failure = filters
        .matches
        .iter()
        .any(|filter| filter.key.scope != Scope::PullRequest && !filter.is_negated);
    let is_unreported =
        col("failures").eq(lit(0)).and(filters.covers("first_seen")).and(lit(!needs_a_failure));
    let mut rows = tables
        .frame(Table::Incidents, &names)?
        .select(names)?
        .lazy()
        .filter(is_among(col("incident_id"), &ids).or(is_unreported));
    let of_culprit = filters.on(Scope::PullRequest);
    if !of_culprit.matches.is_empty() {
        let passing = of_culprits(tables, &of_culprit, &[])?.collect()?;
        let passing: Vec<String> =
            cells(&passing, INCIDENT.column)?.into_iter().flatten().collect();
        // An incident with an unknown culprit passes `--not` filters, but no others.
        let keeps_unknown = of_culprit.matches.iter().all(|filter| filter.is_negated);
        let is_unknown = col("culprit_source").is_null();
        rows = rows
            .filter(is_among(col("incident_id"), &passing).or(is_unknown.and(lit(keeps_unknown))));
    }
    Ok(sorted(rows, &[("first_seen", true)]))
}

/// The incidents whose culprits pass some filters on PR keys, with those culprits' values of `by`.
/// A direct push has them in `commits`, and a change that a bot bisected to in its failures.
pub fn of_culprits(tables: &Tables, filters: &Filters, by: &[Key]) -> PolarsResult<LazyFrame> {
    let incidents =
        tables.lazy(Table::Incidents, &["incident_id", "pr", "commit", "culprit_source"])?;
    let prs = filters.select(tables, Table::PullRequests, by, &["pr"])?;
    let of_prs = join(incidents.clone(), prs, &["pr"], JoinType::Inner);
    let without_pr = incidents.filter(col("pr").is_null());
    let is_bisected = || is("culprit_source", CulpritSource::Bisected);
    let pushes =
        without_pr.clone().filter(is_bisected().not()).with_column(col("commit").alias("hash"));
    let commits = filters.select(tables, Table::Commits, by, &["hash"])?;
    let of_pushes = join(pushes, commits, &["hash"], JoinType::Inner);
    let kept = [vec![col("incident_id").alias(INCIDENT.column)], cols_named(&columns(by))].concat();
    let mut all = vec![of_prs.select(kept.clone()), of_pushes.select(kept.clone())];
    let bisected = without_pr.filter(is_bisected()).select([col("incident_id")]).collect()?;
    if bisected.height() > 0 {
        let failures = filters.select(tables, Table::Failures, by, &["incident_id"])?;
        let of_bisected = join(bisected.lazy(), failures, &["incident_id"], JoinType::Inner);
        all.push(of_bisected.select(kept).unique_stable(None, UniqueKeepStrategy::First));
    }
    concat(all, UnionArgs::default())
}

/// The outages with a failure that passes, and those that pass by their own columns, newest first.
/// Build history shows builds of an outage that are no row of `failures`.
pub fn outages(tables: &Tables, filters: &Filters) -> PolarsResult<DataFrame> {
    let of_failures = filters.select(tables, Table::Failures, &[OUTAGE], &[])?;
    let others = || filters.matches.iter().filter(|own| own.key.source(Table::Outages).is_none());
    // An outage with no failures passes `--not` filters on them, but no others.
    let can_pass = lit(others().count() == 0)
        .or(col("failures").eq(lit(0)).and(lit(others().all(|own| own.is_negated))));
    let lasts_long_enough = filters.since.map_or(lit(true), |since| is_from("last_seen", since));
    let by_itself = Filters { since: None, ..filters.clone() }
        .select(tables, Table::Outages, &[OUTAGE], &["failures", "last_seen"])?
        .filter(can_pass.and(lasts_long_enough));
    let mut ids: Vec<String> = Vec::new();
    for rows in [of_failures, by_itself] {
        let distinct = rows.select([col(OUTAGE.column).unique()]).collect()?;
        ids.extend(cells::<String>(&distinct, OUTAGE.column)?.into_iter().flatten());
    }
    let names = Outage::names();
    let rows = tables.frame(Table::Outages, &names)?.select(names)?.lazy();
    sorted(rows.filter(is_among(col("outage_id"), &ids)), &[("first_seen", true)]).collect()
}
