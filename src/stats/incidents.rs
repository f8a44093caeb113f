//! Statistics over incidents: how many there were, and how long main stayed broken.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{cols_named, count_all, count_where, is, join, sorted};
use super::keys::{INCIDENT, Key, Scope, columns};
use super::{Filters, Query, ROW, selections};
use crate::model::{State, Table};
use crate::tables::Tables;

/// Counts incidents by some keys. A time key uses the first failure, and a PR's key uses the
/// culprit. For any other key, an incident counts under each value that its failures have.
pub fn by(
    tables: &Tables,
    incidents: LazyFrame,
    key: Key,
    filters: &Filters,
) -> PolarsResult<DataFrame> {
    let incidents = incidents.select([
        col("incident_id").alias(INCIDENT.column),
        col("first_seen"),
        col("state"),
        col("hours_broken"),
        col("bystanders").list().len().cast(DataType::Int64),
    ]);
    let keyed = match key.scope {
        Scope::Time(_) => incidents.with_column(key.expression("first_seen")),
        Scope::PullRequest => {
            let values = selections::of_culprits(tables, &Filters::default(), &[key])?;
            join(incidents, values, &[INCIDENT.column], JoinType::Left)
        }
        Scope::Failure if key == INCIDENT => incidents,
        Scope::Failure => {
            let of_failures = filters.keeping(|key| key.scope != Scope::PullRequest);
            let values = of_failures.select(tables, Table::Failures, &[INCIDENT, key], &[])?;
            let values =
                values.drop(cols([ROW])).select(cols_named(&[INCIDENT.column, key.column]));
            join(
                incidents,
                values.unique_stable(None, UniqueKeepStrategy::First),
                &[INCIDENT.column],
                JoinType::Left,
            )
        }
    };
    let hours = || col("hours_broken");
    let rows = keyed.group_by([col(key.column)]).agg([
        count_all().alias("incidents"),
        count_where(is("state", State::Repaired)).alias("repaired"),
        hours().median().alias("median_hours"),
        hours().quantile(lit(0.9), QuantileMethod::Linear).alias("p90_hours"),
        col("bystanders").sum(),
        count_where(is("state", State::Open).or(is("state", State::Unknown))).alias("no_known_end"),
        count_where(hours().is_not_null()).alias("timed"),
    ]);
    let order: &[_] = if key.is_time() {
        &[(key.column, false)]
    } else {
        &[("incidents", true), (key.column, false)]
    };
    sorted(rows, order).collect()
}

/// Counts each row's culprits, which need no report and no PR.
pub fn add_caused(
    rows: LazyFrame,
    Query { tables, by, filters }: Query<'_>,
) -> PolarsResult<LazyFrame> {
    let chosen =
        selections::incidents(tables, filters)?.select([col("incident_id").alias(INCIDENT.column)]);
    let culprits = selections::of_culprits(tables, &filters.on(Scope::PullRequest), by)?;
    let counts = join(culprits, chosen, &[INCIDENT.column], JoinType::Inner)
        .group_by(cols_named(&columns(by)))
        .agg([count_all().alias("incidents_caused")]);
    Ok(join(rows, counts, &columns(by), JoinType::Full))
}
