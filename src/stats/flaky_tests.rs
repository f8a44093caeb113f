//! How often a test flakes for each build, where Buildbot's logs show the failures that drew no report.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{cols_named, count_all, is, join, only_if, ratio};
use super::keys::{BUILDER, Key, columns};
use super::{Query, history};
use crate::model::{Source, Table};
use crate::tables::Tables;

pub fn has_logs(tables: &Tables) -> PolarsResult<bool> {
    let failures = tables.frame(Table::Failures, &["source"])?.lazy();
    Ok(failures.filter(is("source", Source::Build)).collect()?.height() > 0)
}

/// A test's rate is over the builds of the builders on which it flaked, since others may not run it.
pub fn add_columns(rows: LazyFrame, query: Query<'_>) -> PolarsResult<LazyFrame> {
    let Query { tables, by, filters } = query;
    let mut with_builder: Vec<Key> = by.to_vec();
    with_builder.extend((!by.contains(&BUILDER)).then_some(BUILDER));
    let of_builds =
        Vec::from_iter(with_builder.iter().copied().filter(|key| history::applies_to(*key)));
    let builds = history::count(Query { by: &of_builds, ..query })?
        .select(cols_named(&[&columns(&of_builds)[..], &["rated_builds"]].concat()));
    let flakes = (filters.flakes().select(tables, Table::Failures, &with_builder, &[])?)
        .group_by(cols_named(&columns(&with_builder)))
        .agg([count_all().alias("flakes")]);
    let counts = join(flakes, builds, &columns(&of_builds), JoinType::Left)
        .with_column(
            only_if(col("rated_builds").is_not_null(), col("flakes")).alias("rated_flakes"),
        )
        .group_by(cols_named(&columns(by)))
        .agg([col("flakes").sum(), col("rated_flakes").sum(), col("rated_builds").sum()])
        .with_column(ratio(col("rated_flakes"), col("rated_builds")).alias("flakes_per_build"))
        .drop(cols(["rated_flakes"]));
    Ok(join(rows, counts, &columns(by), JoinType::Left))
}
