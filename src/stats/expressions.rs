//! The expressions and joins that several families of columns use.

use polars::prelude::*;
use polars_lazy::prelude::*;

use crate::model::{Named, Time, Verdict};

pub fn cols_named(names: &[&str]) -> Vec<Expr> {
    names.iter().map(|name| col(*name)).collect()
}

pub fn is(column: &str, value: impl Named) -> Expr {
    col(column).eq(lit(value.name()))
}

/// Times are compared as numbers, so that polars' temporal functions needn't be compiled in.
pub fn micros(column: &str) -> Expr {
    col(column).cast(DataType::Int64)
}

pub fn is_from(column: &str, time: Time) -> Expr {
    micros(column).gt_eq(lit(time.timestamp_micros()))
}

pub fn count_all() -> Expr {
    len().cast(DataType::Int64)
}

pub fn count_where(test: Expr) -> Expr {
    test.cast(DataType::Int64).sum()
}

/// How many different values there are, not counting null.
pub fn count_distinct(values: Expr) -> Expr {
    values.clone().n_unique().cast(DataType::Int64) - values.is_null().cast(DataType::Int64).max()
}

/// Null unless `whole` is above 0.
pub fn ratio(part: Expr, whole: Expr) -> Expr {
    only_if(whole.clone().gt(lit(0)), part.cast(DataType::Float64) / whole.cast(DataType::Float64))
}

pub fn only_if(test: Expr, value: Expr) -> Expr {
    when(test).then(value).otherwise(lit(NULL))
}

/// A report's verdict as a number, which is lowest for the one that points most at its PR.
pub fn verdict_rank() -> Expr {
    let ranks = Verdict::ALL
        .iter()
        .map(|verdict| is("verdict", *verdict).cast(DataType::Int64) * lit(*verdict as i64));
    ranks.fold(lit(0_i64), |sum, rank| sum + rank)
}

/// A stable sort by `(column, descending)`, with nulls last.
pub fn sorted(rows: LazyFrame, by: &[(&str, bool)]) -> LazyFrame {
    let options = SortMultipleOptions::default()
        .with_order_descending_multi(by.iter().map(|(_, descending)| *descending))
        .with_nulls_last(true)
        .with_maintain_order(true);
    rows.sort(by.iter().map(|(name, _)| *name).collect::<Vec<_>>(), options)
}

/// A join in which null keys match, since rows with no value share a null row.
pub fn join(left: LazyFrame, right: LazyFrame, keys: &[&str], how: JoinType) -> LazyFrame {
    let joining = left.join_builder().with(right).on(cols_named(keys)).how(how);
    joining
        .join_nulls(true)
        .coalesce(JoinCoalesce::CoalesceColumns)
        .maintain_order(MaintainOrderJoin::Left)
        .finish()
}
