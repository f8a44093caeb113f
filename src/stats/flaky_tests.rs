//! How often a test flakes for each build, where Buildbot's logs show the failures that drew no report.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{cols_named, count_all, join, only_if, ratio};
use super::keys::{BUILDER, Key, columns};
use super::statistic::{FLAKES, FLAKES_PER_BUILD, RATED_BUILDS};
use super::{Query, history};
use crate::model::Table;
use crate::tables::Tables;

pub fn has_logs(tables: &Tables) -> PolarsResult<bool> {
    let failures = tables.frame(Table::Failures, &["notified"])?.lazy();
    Ok(failures.filter(col("notified").not()).collect()?.height() > 0)
}

/// A test's rate is over the builds of the builders on which it flaked, since others may not run it.
pub fn add_columns(rows: LazyFrame, query: Query<'_>) -> PolarsResult<LazyFrame> {
    let Query { tables, by, filters } = query;
    let mut with_builder: Vec<Key> = by.to_vec();
    with_builder.extend((!by.contains(&BUILDER)).then_some(BUILDER));
    let of_builds =
        Vec::from_iter(with_builder.iter().copied().filter(|key| history::applies_to(*key)));
    let builds = history::count(Query { by: &of_builds, ..query })?
        .select(cols_named(&[&columns(&of_builds)[..], &[RATED_BUILDS.name()]].concat()));
    let flakes = (filters.flakes().select(tables, Table::Failures, &with_builder, &[])?)
        .group_by(cols_named(&columns(&with_builder)))
        .agg([count_all().alias(FLAKES)]);
    let counts = join(flakes, builds, &columns(&of_builds), JoinType::Left)
        .with_column(only_if(col(RATED_BUILDS).is_not_null(), col(FLAKES)).alias("rated_flakes"))
        .group_by(cols_named(&columns(by)))
        .agg([col(FLAKES).sum(), col("rated_flakes").sum(), col(RATED_BUILDS).sum()])
        .with_column(ratio(col("rated_flakes"), col(RATED_BUILDS)).alias(FLAKES_PER_BUILD))
        .drop(cols(["rated_flakes"]));
    Ok(join(rows, counts, &columns(by), JoinType::Left))
}
