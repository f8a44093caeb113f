//! The columns that check each kind of evidence against build history.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::Query;
use super::expressions::{cols_named, count_where, is, join, ratio};
use super::keys::{EVIDENCE, columns};
use super::statistic::{AGREEMENT_RATE, CHECKED};
use crate::model::{Evidence, Named, Table, Verdict};
use crate::resolve::Class;
use crate::tables::is_among;

/// These come from build history, which can't check itself.
const FROM_HISTORY: [Evidence; 2] = [Evidence::StayedRed, Evidence::PassedNextBuild];

pub fn add_columns(
    rows: LazyFrame,
    Query { tables, by, filters }: Query<'_>,
) -> PolarsResult<LazyFrame> {
    let is_on = |classes: &[Class]| {
        let mut kinds = Evidence::ALL.to_vec();
        kinds.retain(|kind| classes.contains(&kind.class()) && !FROM_HISTORY.contains(kind));
        is_among(col(EVIDENCE.column), &kinds)
    };
    let (blames, clears) =
        (is_on(&[Class::Direct, Class::Lead, Class::Support]), is_on(&[Class::Clears]));
    let [stayed_red, passed] =
        [Verdict::Related, Verdict::Unrelated].map(|verdict| is("history_verdict", verdict));
    let is_checked = blames.clone().or(clears.clone()).and(stayed_red.clone().or(passed.clone()));
    let agrees = blames.and(stayed_red).or(clears.and(passed));
    let counts = (filters.select(tables, Table::Failures, by, &["history_verdict"])?)
        .with_columns([is_checked.alias(CHECKED), agrees.alias("agreement")])
        .group_by(cols_named(&columns(by)))
        .agg([count_where(col(CHECKED)), count_where(col("agreement"))])
        .with_column(ratio(col("agreement"), col(CHECKED)).alias(AGREEMENT_RATE))
        .drop(cols(["agreement"]));
    Ok(join(rows, counts, &columns(by), JoinType::Left))
}
