//! Reports per 1,000 builds. The mail holds no passing builds, but build numbers count them.

use std::collections::HashMap;

use polars::prelude::*;

use super::keys::Table;
use super::selection::{ROW, select};
use super::{Filters, Frames};
use crate::bots::NEW_FAILURE;
use crate::tables::frame::{
    self, attach, attach_count, count, keep, keep_equal, keep_known, sorted, values,
};

const REPORTS_NEEDED: i64 = 5;
/// A builder that is set up anew gets a new id, and numbers its builds from 1 again.
const RUN: &[&str] = &["builder", "builder_id"];

pub fn add_columns(
    rows: DataFrame,
    failures: &DataFrame,
    frames: &Frames,
    keys: &[&str],
    filters: &Filters,
) -> PolarsResult<DataFrame> {
    let numbered =
        |reports: &DataFrame| keep_known(&keep_equal(reports, "status", NEW_FAILURE)?, "build");
    let reports =
        numbered(&select(&frames.failures, Table::Failures, &[], &filters.dates_only())?)?;
    let reports = sorted(&reports.select([RUN, &["build", ROW]].concat())?, &[("build", false)])?;
    let firsts = frame::first_of_each(&reports, RUN)?;
    let runs = attach(&firsts, &frame::first(&reports.reverse(), RUN, "build", "last")?, RUN)?;
    let runs = attach(&runs, &count(&reports, RUN, "reports")?, RUN)?;

    let mut totals: HashMap<String, (i64, i64)> = HashMap::new();
    let numbers =
        |name: &str| values::<i64>(&runs, name).map(|numbers| numbers.into_iter().flatten());
    let runs_numbers = numbers("build")?.zip(numbers("last")?).zip(numbers("reports")?);
    for (builder, ((first, last), reports)) in
        values::<String>(&runs, "builder")?.into_iter().flatten().zip(runs_numbers)
    {
        let total = totals.entry(builder).or_default();
        *total = (total.0.saturating_add(last - first), total.1 + reports);
    }

    // A span runs from a builder's first report, so that one is not among the builds that it counts.
    let opening =
        attach(&numbered(failures)?, &frame::first(&firsts, &[ROW], "build", "opening")?, &[ROW])?;
    let later = keep(&opening, "opening", |build: Option<&i64>| build.is_none())?;
    let mut rows = attach_count(&rows, &count(&later, keys, "later")?, keys)?;
    let span = |builder: Option<String>| {
        totals
            .get(&builder?)
            .filter(|(_, reports)| *reports >= REPORTS_NEEDED)
            .map(|(span, _)| *span)
    };
    let spans: Vec<Option<i64>> = values(&rows, "builder")?.into_iter().map(span).collect();
    let rate = |(later, span): (Option<i64>, &Option<i64>)| {
        Some(1000.0 * later? as f64 / span.filter(|span| *span > 0)? as f64)
    };
    let rates: Vec<Option<f64>> =
        values(&rows, "later")?.into_iter().zip(&spans).map(rate).collect();
    frame::set(&mut rows, "build_span", &spans)?;
    frame::set(&mut rows, "per_1000_builds", &rates)?;
    rows.drop("later")
}
