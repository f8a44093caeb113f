//! The HTML report: one file that works offline. The template escapes all text from mail.

mod table;

use anyhow::Result;
use minijinja::Environment;
use polars::prelude::DataFrame;
use serde_json::{Value, json};

use crate::dataset::Manifest;
use crate::diagnose::Kind;
use crate::model::Failure;
use crate::stats::keys::Table;
use crate::stats::selection::{ROW, select};
use crate::stats::{self, Filters, Frames, Key};
use crate::tables::export::{JsonRow, as_text, json_rows};
use crate::tables::{Record, frame};
use crate::text::{counted, printable, shorten, thousands};
use table::Tables;

const PROBLEMS_SHOWN: usize = 20;
const BUILDERS_CHARTED: usize = 10;
/// The rows and columns of the matrix of targets.
const MATRIX_SIZE: usize = 10;

pub struct Data {
    pub frames: Frames,
    pub premerge: DataFrame,
    pub problems: DataFrame,
    pub manifest: Manifest,
}

pub fn render(data: &Data, filters: &Filters, pseudonyms: bool) -> Result<String> {
    let frames = &data.frames;
    let by = |names: &[&'static str], filters: &Filters| {
        let keys: Vec<Key> = names.iter().copied().map(Key::of).collect();
        stats::by(frames, &keys, filters)
    };
    let failures = Failure::from_frame(&frames.failures)?;
    let tables = Tables { frames, failures: &failures, show_titles: !pseudonyms };
    let weeks = json_rows(&frame::keep_known(&by(&["week"], filters)?, "week")?)?;
    let builders = by(&["builder"], filters)?;
    let flaky_filters = filters.and(Key::of("verdict"), "unrelated");
    let flaky = frame::sorted(
        &frame::keep_known(&by(&["test"], &flaky_filters)?, "test")?,
        &[("prs", true)],
    )?;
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
        "read": data.manifest.what_was_read(),
        "nothing_found": failures.is_empty().then(|| data.manifest.what_was_there_instead()),
        "filters": describe(filters),
        "pseudonyms": pseudonyms,
        "version": env!("CARGO_PKG_VERSION"),
        "totals": totals(data, filters)?,
        "problems": problems(data, pseudonyms)?,
        "quiet_days": stats::quiet_days_note(frames, filters)?,
        "charts": { "weeks": weeks, "builders": json_rows(&builders.head(Some(BUILDERS_CHARTED)))? },
        "builders": tables.of(&builders, "builder", filters, &["failures", "verdicts", "related", "unrelated", "prs", "top_kind", "per_1000_builds"])?,
        "targets": tables.of(&by(&["target"], filters)?, "target", filters, &rates)?,
        "matrix": matrix(&json_rows(&frame::keep_known(&by(&["target", "failing-target"], filters)?, "failing_target")?)?),
        "kinds": tables.of(&by(&["kind"], filters)?, "kind", filters, &["failures", "verdicts", "related", "unrelated", "prs", "builders"])?,
        "flaky": tables.of(&flaky, "test", &flaky_filters, &["prs", "authors", "builders", "failures", "first_seen", "last_seen"])?,
        "verdicts": tables.of(&by(&["verdict"], filters)?, "verdict", filters, &["failures", "judged_prs", "reverted_prs", "reverted_rate"])?,
        "authors": tables.of(&by(&["author"], filters)?, "author", filters, &rates)?,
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

fn describe(filters: &Filters) -> String {
    let dates = [("since", filters.since), ("until", filters.until)];
    let dates = dates.into_iter().filter_map(|(name, time)| {
        Some(format!("{name} {}", crate::model::time::iso(time?).trim_end_matches("T00:00:00Z")))
    });
    let matches =
        filters.matches.iter().map(|(key, values)| format!("{} {}", key.name, values.join(" or ")));
    dates.chain(matches).collect::<Vec<_>>().join(", ")
}

fn totals(data: &Data, filters: &Filters) -> Result<Value> {
    let failures = select(&data.frames.failures, Table::Failures, &[], filters)?;
    let percent = |part: usize, whole: usize| {
        (whole > 0).then(|| format!("{:.0}%", 100.0 * part as f64 / whole as f64))
    };
    let share = |column: &str, value: &str| {
        frame::keep_equal(&failures, column, value)
            .map(|rows| percent(rows.height(), failures.height()))
    };
    let merged = stats::select_merged(&data.frames, &[], filters)?.select([ROW, "verdict"])?;
    let notified = frame::keep_known(&merged, "verdict")?.height();
    Ok(json!({
        "any": failures.height() > 0,
        "failures": thousands(failures.height() as u64),
        "builders": counted(frame::first_of_each(&failures, &["builder"])?.height(), "builder"),
        "merged": counted(merged.height(), "merged PR"),
        "notified": percent(notified, merged.height()).filter(|_| data.frames.has_comments()),
        "related": share("verdict", "related")?,
        "unrelated": share("verdict", "unrelated")?,
        "unknown_cause": share("kind", Kind::Unknown.name())?,
    }))
}

fn problems(data: &Data, pseudonyms: bool) -> Result<Value> {
    // The page gets posted, and a path can hold the name of whoever made it.
    let line = |row: JsonRow| {
        let input = as_text(&row["input"], "");
        let file = input
            .rsplit(['/', '\\'])
            .next()
            .filter(|_| !pseudonyms)
            .map(|file| format!("{file}: "));
        printable(&shorten(
            &format!("{}{}", file.unwrap_or_default(), as_text(&row["reason"], "")),
            300,
        ))
    };
    let lines: Vec<String> =
        json_rows(&data.problems.head(Some(PROBLEMS_SHOWN)))?.into_iter().map(line).collect();
    Ok(
        json!({ "count": counted(data.problems.height(), "problem"), "more": data.problems.height() - lines.len(), "lines": lines }),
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

fn premerge(data: &Data, filters: &Filters) -> Result<Value> {
    if data.premerge.height() == 0 {
        return Ok(Value::Null);
    }
    let by = |names: &[&'static str]| {
        stats::premerge::by(
            &data.premerge,
            &names.iter().copied().map(Key::of).collect::<Vec<_>>(),
            filters,
        )
    };
    let ignored = filters.matches.iter().filter(|(key, _)| key.source(Table::Premerge).is_none());
    Ok(json!({
        "caveat": stats::premerge::CAVEAT,
        "ignored_filters": ignored.map(|(key, _)| key.name).collect::<Vec<_>>(),
        "checks": table::plain(&by(&["check", "platform"])?, &["check", "platform", "results", "failures", "prs", "failed_prs"], "failures")?,
        "tests": table::plain(&frame::keep_known(&by(&["test"])?, "test")?, &["test", "failures", "prs", "first_seen", "last_seen"], "failures")?,
    }))
}
