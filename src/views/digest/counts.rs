//! Failures counted by test, builder or incident, and the flaky tests that changed.

use std::collections::HashMap;

use anyhow::Result;
use polars_lazy::prelude::*;
use serde::Serialize;

use crate::model::{Failure, Table};
use crate::stats::expressions::{count_all, count_distinct, sorted};
use crate::stats::keys::TEST;
use crate::stats::statistic::{FAILURES, PRS};
use crate::stats::{Filters, Key, Line, Sheet, field, headings};
use crate::tables::Tables;

/// One flake proves no trend, so a test is worse or gone only with this many.
const FLAKES_NEEDED: i64 = 3;

#[derive(Serialize, Clone)]
pub struct Count {
    pub name: String,
    pub failures: i64,
    pub prs: i64,
    pub previous_failures: Option<i64>,
    /// The latest build.
    pub url: Option<String>,
}

/// The failures for each value of a key, by the PRs that they hit.
pub fn by(tables: &Tables, filters: &Filters, key: Key) -> Result<Vec<Count>> {
    let (pr, url) = (field!(Failure.pr).name(), field!(Failure.url).heading);
    let rows = (filters.select(tables, Table::Failures, &[key], &[pr, url.stem])?)
        .filter(col(key.column).is_not_null())
        .group_by([col(key.column)])
        .agg([count_all().alias(FAILURES), count_distinct(col(pr)).alias(PRS), col(url).last()]);
    let rows = sorted(rows, &[(PRS.name(), true), (FAILURES.name(), true), (key.column, false)]);
    let count = |line: &Line| Count {
        name: line.read(key).unwrap_or_default(),
        failures: line.get(FAILURES),
        prs: line.get(PRS),
        previous_failures: None,
        url: line.get(field!(Failure.url)),
    };
    Ok(Sheet::new(rows, headings![key, FAILURES, PRS, url])?.lines()?.iter().map(count).collect())
}

pub fn by_name(counts: Vec<Count>) -> HashMap<String, Count> {
    counts.into_iter().map(|count| (count.name.clone(), count)).collect()
}

#[derive(Default, Serialize)]
pub struct FlakyTests {
    pub new_flaky_tests: Vec<Count>,
    pub worse_flaky_tests: Vec<Count>,
    pub gone_flaky_tests: Vec<Count>,
}

impl FlakyTests {
    /// `now` and `before` are the filters of two periods in a row.
    pub fn of(tables: &Tables, now: &Filters, before: &Filters) -> Result<Self> {
        let previous = by(tables, &before.flakes(), TEST)?;
        let ever_before = by_name(by(tables, &Filters { since: None, ..before.flakes() }, TEST)?);
        let current = by(tables, &now.flakes(), TEST)?;
        let (in_previous, in_current) = (by_name(previous.clone()), by_name(current.clone()));
        let mut tests = FlakyTests::default();
        for mut test in current {
            test.previous_failures = in_previous.get(&test.name).map(|count| count.failures);
            if !ever_before.contains_key(&test.name) {
                tests.new_flaky_tests.extend((test.failures > 1).then_some(test));
            } else if test.failures >= FLAKES_NEEDED.max(2 * test.previous_failures.unwrap_or(0)) {
                tests.worse_flaky_tests.push(test);
            }
        }
        for test in previous {
            if test.failures >= FLAKES_NEEDED && !in_current.contains_key(&test.name) {
                let previous_failures = Some(test.failures);
                tests.gone_flaky_tests.push(Count {
                    failures: 0,
                    prs: 0,
                    previous_failures,
                    ..test
                });
            }
        }
        Ok(tests)
    }
}
