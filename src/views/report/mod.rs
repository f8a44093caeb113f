//! The HTML report: one file that works offline. The template escapes all text from mail.

mod table;

use anyhow::Result;
use minijinja::Environment;
use polars::prelude::DataFrame;
use polars_lazy::prelude::*;
use serde_json::{Value, json};

use crate::dataset::Manifest;
use crate::model::{Failure, Kind, Problem, Table, Verdict};
use crate::stats::expressions::{count_all, count_distinct, count_where, is, sorted};
use crate::stats::keys::*;
use crate::stats::{self, Filters, Query, merges, quiet_days};
use crate::tables::Tables;
use crate::tables::export::{JsonRow, json_rows};
use crate::text::{counted, printable, shorten, thousands};
use table::Examples;

const PROBLEMS_SHOWN: usize = 20;
const BUILDERS_CHARTED: usize = 10;
/// The rows and columns of the matrix of targets.
const MATRIX_SIZE: usize = 10;

pub fn render(
    data: &Tables,
    manifest: &Manifest,
    filters: &Filters,
    pseudonyms: bool,
) -> Result<String> {
    let by = |keys: &[Key], filters: &Filters| stats::by(data, keys, filters);
    let failures: Vec<Failure> = data.all()?;
    let tables = Examples { tables: data, failures: &failures, show_titles: !pseudonyms };
    let weeks = json_rows(&with_known(by(&[WEEK], filters)?, WEEK).collect()?)?;
    let builders = by(&[BUILDER], filters)?;
    let flaky_filters = filters.flakes();
    let flaky =
        sorted(with_known(by(&[TEST], &flaky_filters)?, TEST), &[("prs", true)]).collect()?;
    let rates = [
        "failures",
        "verdicts",
        "merged_prs",
        "notified_prs",
        "notified_rate",
        "related_prs",
        "reverted_prs",
    ];

    let page = json!({
        "read": manifest.what_was_read(),
        "nothing_found": failures.is_empty().then(|| manifest.what_was_there_instead()),
        "filters": filters.in_words(),
        "pseudonyms": pseudonyms,
        "version": env!("CARGO_PKG_VERSION"),
        "totals": totals(data, filters)?,
        "problems": problems(data, pseudonyms)?,
        "quiet_days": quiet_days::note(data, filters)?,
        "charts": { "weeks": weeks, "builders": json_rows(&builders.head(Some(BUILDERS_CHARTED)))? },
        "builders": tables.of(&builders, BUILDER, filters, &["failures", "verdicts", "related", "unrelated", "prs", "top_kind", "per_1000_builds"])?,
        "targets": tables.of(&by(&[TARGET], filters)?, TARGET, filters, &rates)?,
        "matrix": matrix(&json_rows(&with_known(by(&[TARGET, FAILING_TARGET], filters)?, FAILING_TARGET).collect()?)?),
        "kinds": tables.of(&by(&[KIND], filters)?, KIND, filters, &["failures", "verdicts", "related", "unrelated", "prs", "builders"])?,
        "flaky": tables.of(&flaky, TEST, &flaky_filters, &["prs", "authors", "builders", "failures", "first_seen", "last_seen"])?,
        "verdicts": tables.of(&by(&[VERDICT], filters)?, VERDICT, filters, &["failures", "judged_prs", "reverted_prs", "reverted_rate"])?,
        "authors": tables.of(&by(&[AUTHOR], filters)?, AUTHOR, filters, &rates)?,
        "premerge": premerge(data, filters)?,
    });

    let mut environment = Environment::new();
    // The name's extension turns HTML escaping on.
    environment.add_template("page.html", include_str!("page.html"))?;
    let assets = json!({
        "style": include_str!("page.css"),
        "script": include_str!("page.js"),
        "chart_library": include_str!("vendor/chart.umd.min.js"),
    });
    let context = minijinja::value::Serde(json!({ "page": page, "assets": assets }));
    Ok(environment.get_template("page.html")?.render(context)?)
}

fn with_known(rows: DataFrame, key: Key) -> LazyFrame {
    rows.lazy().filter(col(key.column).is_not_null())
}

fn totals(tables: &Tables, filters: &Filters) -> Result<Value> {
    let failures =
        filters.select(tables, Table::Failures, &[], &["builder", "verdict", "kind"])?.select([
            count_all().alias("failures"),
            count_distinct(col("builder")).alias("builders"),
            count_where(is("verdict", Verdict::Related)).alias("related"),
            count_where(is("verdict", Verdict::Unrelated)).alias("unrelated"),
            count_where(is("kind", Kind::Unknown)).alias("unknown_cause"),
        ]);
    let merged = merges::merged(Query { tables, by: &[], filters })?.select([
        count_all().alias("merged"),
        count_where(col("rank").is_not_null()).alias("notified"),
    ]);
    let counts = json_rows(&failures.collect()?.hstack(merged.collect()?.columns())?)?;
    let count = |name: &str| counts[0][name].as_u64().unwrap_or(0);
    let percent = |part: &str, whole: &str| {
        (count(whole) > 0)
            .then(|| format!("{:.0}%", 100.0 * count(part) as f64 / count(whole) as f64))
    };
    Ok(json!({
        "any": count("failures") > 0,
        "failures": thousands(count("failures")),
        "builders": counted(count("builders"), "builder"),
        "merged": counted(count("merged"), "merged PR"),
        "notified": if merges::has_comments(tables)? { percent("notified", "merged") } else { None },
        "related": percent("related", "failures"),
        "unrelated": percent("unrelated", "failures"),
        "unknown_cause": percent("unknown_cause", "failures"),
    }))
}

fn problems(tables: &Tables, pseudonyms: bool) -> Result<Value> {
    // The page gets posted, and a path can hold the name of whoever made it.
    let line = |Problem { input, reason, .. }: &Problem| {
        let file = input.rsplit(['/', '\\']).next().unwrap_or_default();
        printable(&shorten(
            &if pseudonyms { reason.clone() } else { format!("{file}: {reason}") },
            300,
        ))
    };
    let problems: Vec<Problem> = tables.all()?;
    let lines: Vec<String> = problems.iter().take(PROBLEMS_SHOWN).map(line).collect();
    Ok(
        json!({ "count": counted(problems.len(), "problem"), "more": problems.len() - lines.len(), "lines": lines }),
    )
}

/// The PRs' targets against the failing targets, for the busiest of each.
fn matrix(pairs: &[JsonRow]) -> Value {
    let failures = |pair: &JsonRow| pair["failures"].as_u64().unwrap_or(0);
    let busiest = |column: &str| {
        let mut totals: Vec<(&Value, u64)> = Vec::new();
        for pair in pairs {
            match totals.iter_mut().find(|(name, _)| **name == pair[column]) {
                Some((_, total)) => *total += failures(pair),
                None => totals.push((&pair[column], failures(pair))),
            }
        }
        totals.sort_by_key(|(_, total)| std::cmp::Reverse(*total));
        totals.into_iter().map(|(name, _)| name).take(MATRIX_SIZE).collect::<Vec<_>>()
    };
    let (mut targets, failing) = (busiest("target"), busiest("failing_target"));
    // In the columns' order, so that a backend breaking itself lies on the diagonal.
    targets.sort_by_key(|target| {
        failing.iter().position(|other| other == target).unwrap_or(MATRIX_SIZE)
    });
    let most = pairs.iter().map(failures).max().unwrap_or(0).max(1);
    let cell = |target: &Value, failing: &Value| {
        let count = pairs
            .iter()
            .find(|pair| pair["target"] == *target && pair["failing_target"] == *failing)
            .map_or(0, failures);
        json!({ "count": count, "shade": (55.0 * (count as f64 / most as f64).sqrt()).round() })
    };
    let row = |target: &&Value| json!({ "target": target, "cells": failing.iter().map(|failing| cell(target, failing)).collect::<Vec<_>>() });
    json!({ "rows": targets.iter().map(row).collect::<Vec<_>>(), "columns": failing })
}

fn premerge(tables: &Tables, filters: &Filters) -> Result<Value> {
    if tables.frame(Table::Premerge, &["pr"])?.height() == 0 {
        return Ok(Value::Null);
    }
    let by = |keys: &[Key]| stats::premerge::by(tables, keys, filters);
    let ignored =
        filters.matches.iter().filter(|filter| filter.key.source(Table::Premerge).is_none());
    Ok(json!({
        "caveat": stats::premerge::CAVEAT,
        "ignored_filters": ignored.map(|filter| filter.key.name()).collect::<Vec<_>>(),
        "checks": table::plain(&by(&[CHECK, PLATFORM])?, &["check", "platform", "results", "failures", "prs", "failed_prs"], "failures")?,
        "tests": table::plain(&with_known(by(&[TEST])?, TEST).collect()?, &["test", "failures", "prs", "first_seen", "last_seen"], "failures")?,
    }))
}
