//! The columns that count merged PRs: denominators, rates and reverts.

use polars::prelude::*;
use polars_lazy::prelude::*;

use super::expressions::{
    cols_named, count_all, count_where, is, is_from, join, only_if, ratio, verdict_rank,
};
use super::keys::{Scope, columns};
use super::statistic::{
    MERGED_PRS, NOTIFIED_PRS, NOTIFIED_RATE, RATE_HIGH, RATE_LOW, RELATED_PRS, REVERTED_PRS,
    UNSEEN_MERGES,
};
use super::{Filters, Query, headings};
use crate::llvm::BOT_BEGAN;
use crate::model::{Table, Verdict};
use crate::tables::Tables;
use crate::text::counted;

/// The normal quantile for a 95% interval.
const Z: f64 = 1.959_963_984_540_054;

/// The merged PRs that pass the filters. `rank` is the lowest [`verdict_rank`] of each one's
/// reports, and null if it has none.
pub fn merged(Query { tables, by, filters }: Query<'_>) -> PolarsResult<LazyFrame> {
    let could_draw_report = is_from("merged_at", BOT_BEGAN).or(col("merged_at").is_null());
    let merged = filters
        .select(
            tables,
            Table::PullRequests,
            by,
            &["pr", "commit", "merged_at", "revert_commit", "only_in_history"],
        )?
        // If none of a PR's mail was read, its reports weren't read either, so it is left out.
        .filter(
            col("commit").is_not_null().and(could_draw_report).and(col("only_in_history").not()),
        );
    let reports =
        (filters.on(Scope::Failure).select(tables, Table::Failures, &[], &["pr", "verdict"])?)
            .with_column(verdict_rank().alias("rank"))
            .group_by([col("pr")])
            .agg([col("rank").min()]);
    Ok(join(merged, reports, &["pr"], JoinType::Left))
}

/// Whether the input has any comment from the bot. If not, rates are unknown and not 0.
pub fn has_comments(tables: &Tables) -> PolarsResult<bool> {
    let failures = tables.frame(Table::Failures, &["pr"])?;
    Ok(failures.column("pr")?.null_count() < failures.height())
}

pub fn add_columns(rows: LazyFrame, query: Query<'_>) -> PolarsResult<LazyFrame> {
    let keys = columns(query.by);
    let rate = only_if(lit(has_comments(query.tables)?), ratio(col(NOTIFIED_PRS), col(MERGED_PRS)));
    let (low, high) = wilson(col(NOTIFIED_RATE), col(MERGED_PRS));
    let counts = join(merged(query)?, culprits(query)?, &["pr"], JoinType::Left)
        .group_by(cols_named(&keys))
        .agg([
            count_all().alias(MERGED_PRS),
            count_where(col("rank").is_not_null()).alias(NOTIFIED_PRS),
            count_where(
                col("rank")
                    .eq(lit(Verdict::Related as i64))
                    .fill_null(lit(false))
                    .or(col("caused").is_not_null()),
            )
            .alias(RELATED_PRS),
            count_where(col("revert_commit").is_not_null()).alias(REVERTED_PRS),
        ])
        .with_column(rate.alias(NOTIFIED_RATE))
        .with_columns([low.alias(RATE_LOW), high.alias(RATE_HIGH)]);
    let order = headings![
        MERGED_PRS,
        NOTIFIED_PRS,
        NOTIFIED_RATE,
        RATE_LOW,
        RATE_HIGH,
        RELATED_PRS,
        REVERTED_PRS
    ];
    let counts = counts.select([cols_named(&keys), order.into_iter().map(col).collect()].concat());
    let unseen = unseen(query)?.group_by(cols_named(&keys)).agg([count_all().alias(UNSEEN_MERGES)]);
    let rows = join(join(rows, counts, &keys, JoinType::Full), unseen, &keys, JoinType::Left);
    Ok(rows)
}

/// The PRs that are the culprit of a related failure, each with how many it `caused`.
fn culprits(Query { tables, filters, .. }: Query<'_>) -> PolarsResult<LazyFrame> {
    let failures = filters.on(Scope::Failure).select(
        tables,
        Table::Failures,
        &[],
        &["culprit_pr", "verdict"],
    )?;
    let related = failures.filter(is("verdict", Verdict::Related));
    Ok(related.group_by([col("culprit_pr").alias("pr")]).agg([count_all().alias("caused")]))
}

/// The PRs that drew a report, and so were merged, but have no commit mail. Each comes once for
/// each value of the keys, at the time of its first report.
fn unseen(Query { tables, by, filters }: Query<'_>) -> PolarsResult<LazyFrame> {
    let reports =
        filters.select(tables, Table::Failures, by, &["pr"])?.filter(col("pr").is_not_null());
    let without_commit =
        tables.lazy(Table::PullRequests, &["pr", "commit"])?.filter(col("commit").is_null());
    let once_for: Vec<&str> =
        by.iter().filter(|key| !key.is_time()).map(|key| key.column).chain(["pr"]).collect();
    let unseen = join(reports, without_commit, &["pr"], JoinType::Inner);
    Ok(unseen.unique_stable_generic(Some(cols_named(&once_for)), UniqueKeepStrategy::First))
}

/// Says how many merges the rates can't count, if there are any.
pub fn unseen_note(tables: &Tables, filters: &Filters) -> PolarsResult<Option<String>> {
    Ok(match unseen(Query { tables, by: &[], filters })?.collect()?.height() {
        0 => None,
        count => Some(format!(
            "No commit mail was read for {} with a report, so no rate counts them. The mailer skips some commits, and a list may be missing.",
            counted(count, "PR")
        )),
    })
}

/// The ends of Wilson's 95% interval for a rate out of `total`.
pub fn wilson(rate: Expr, total: Expr) -> (Expr, Expr) {
    let total = total.cast(DataType::Float64);
    let weight = lit(Z * Z) / total.clone();
    let scale = lit(1.0) + weight.clone();
    let centre = (rate.clone() + weight.clone() / lit(2.0)) / scale.clone();
    let variance =
        rate.clone() * (lit(1.0) - rate.clone()) / total.clone() + weight / (lit(4.0) * total);
    let reach = lit(Z) * variance.sqrt() / scale;
    // The ends are exact at 0 and 1, where rounding would leave 1e-17.
    let exact_at =
        |end: f64, value: Expr| when(rate.clone().eq(lit(end))).then(lit(end)).otherwise(value);
    (exact_at(0.0, centre.clone() - reach.clone()), exact_at(1.0, centre + reach))
}
