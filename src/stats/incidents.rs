//! Statistics over incidents: how many there were, and how long main stayed broken.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::dates::Extent;
use super::expressions::{cols_named, count_all, count_where, is, join};
use super::keys::{ALL, BUILDER, INCIDENT, Key, STATE, Scope, columns};
use super::statistic::*;
use super::{Filters, Query, Sheet, broken_time, catches, order, selections, totals};
use crate::model::{State, Table};
use crate::tables::{Tables, is_among};

/// Which incidents are meant.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub tables: &'a Tables,
    pub filters: &'a Filters,
    /// Any state, if it is empty.
    pub states: &'a [State],
}

impl Choice<'_> {
    /// Newest first.
    pub fn rows(self) -> PolarsResult<LazyFrame> {
        let rows = selections::incidents(self.tables, self.filters)?;
        Ok(if self.states.is_empty() {
            rows
        } else {
            rows.filter(is_among(col("state"), self.states))
        })
    }

    /// Counts them by a key.
    pub fn by(self, key: Key, extent: Extent) -> PolarsResult<Sheet> {
        let Choice { tables, filters, states } = self;
        let keyed = self.with_key(key)?;
        let hours = || col("hours_broken");
        let mut rows = keyed.clone().group_by([col(key.column)]).agg([
            count_all().alias(INCIDENTS),
            count_where(is("own_state", State::Repaired)).alias(REPAIRED),
            hours().median().alias(MEDIAN_HOURS),
            hours().quantile(lit(0.9), QuantileMethod::Linear).alias(P90_HOURS),
            col(BYSTANDERS).sum(),
            count_where(is("own_state", State::Open).or(is("own_state", State::Unknown)))
                .alias(NO_KNOWN_END),
            count_where(hours().is_not_null()).alias(TIMED),
        ]);
        if key == ALL {
            rows = join(totals::one_row(), rows, &[key.column], JoinType::Left);
        }
        if let Scope::Time(period) = key.scope {
            let of_any_date = Choice { filters: &filters.at_any_time(), ..self }.rows()?;
            let shares = broken_time::shares(tables, of_any_date, (key, period), filters, extent)?;
            rows = join(rows, shares, &[key.column], JoinType::Full);
        }
        if key == BUILDER {
            rows = join(rows, catches::count(tables, keyed)?, &[key.column], JoinType::Left);
            // A builder that caught nothing gets a row too, unless only some incidents are meant.
            let is_narrowed =
                !states.is_empty() || !filters.on(Scope::PullRequest).matches.is_empty();
            let how = if is_narrowed { JoinType::Left } else { JoinType::Full };
            rows = join(rows, catches::reports(tables, filters)?, &[key.column], how);
        }
        order::finish(rows, &[key], INCIDENTS)
    }

    /// A time key uses the first failure, and a PR's key uses the culprit. For a key of failures, an
    /// incident comes once for each value that its failures have.
    fn with_key(self, key: Key) -> PolarsResult<LazyFrame> {
        let incidents = self.rows()?.select([
            col("incident_id").alias(INCIDENT.column),
            col("first_seen"),
            col("state").alias("own_state"),
            col("hours_broken"),
            col("bystanders").list().len().cast(DataType::Int64).alias(BYSTANDERS),
        ]);
        let values = match key.scope {
            Scope::Time(_) => return Ok(incidents.with_column(key.expression("first_seen"))),
            Scope::Failure if key == STATE => {
                return Ok(incidents.with_column(key.expression("own_state")));
            }
            Scope::Failure if key == INCIDENT => return Ok(incidents),
            Scope::PullRequest => {
                selections::of_culprits(self.tables, &Filters::default(), &[key])?
            }
            Scope::Failure => {
                let of_failures = self.filters.keeping(|key| key.scope != Scope::PullRequest);
                (of_failures.select(self.tables, Table::Failures, &[INCIDENT, key], &[])?)
                    .select(cols_named(&[INCIDENT.column, key.column]))
                    .unique_stable(None, UniqueKeepStrategy::First)
            }
        };
        Ok(join(incidents, values, &[INCIDENT.column], JoinType::Left))
    }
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
        .agg([count_all().alias(INCIDENTS_CAUSED)]);
    Ok(join(rows, counts, &columns(by), JoinType::Full))
}
