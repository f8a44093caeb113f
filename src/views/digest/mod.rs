//! A period's summary for a forum. It holds no authors and no titles, since titles can name people.

mod text;

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use chrono::{NaiveDate, TimeDelta};
use polars_lazy::prelude::*;
use serde::Serialize;

use crate::dataset::Manifest;
use crate::model::{Ending, Incident, Kind, Outage, OutageState, State, Table, Time, Verdict, row};
use crate::stats::expressions::{count_all, count_distinct, sorted};
use crate::stats::keys::{AUTHOR, BUILDER, TEST, VERDICT};
use crate::stats::totals::{Totals, totals};
use crate::stats::{
    self, Filters, Key, Match, Query, Ranking, gaps, history, quiet_days, selections,
};
use crate::tables::Tables;
use crate::tables::columns::to_rows;
use crate::tables::export::{JsonRow, json_rows};
use crate::views::said::{self, Said};

/// One flake proves no trend, so a test is worse or gone only with this many.
const FLAKES_NEEDED: i64 = 3;

#[derive(Serialize)]
pub struct Digest {
    has_logs: bool,
    lists: Vec<String>,
    missing_lists: Option<String>,
    first_day: NaiveDate,
    last_day: NaiveDate,
    days: i64,
    filters: String,
    warnings: Vec<String>,
    totals: Totals,
    /// Null where the mail begins after that period does.
    previous_totals: Option<Totals>,
    worst_incidents: Vec<IncidentLine>,
    open_incidents: Vec<IncidentLine>,
    /// Those that overlap the period, the open ones first.
    outages: Vec<Outage>,
    new_flaky_tests: Vec<Count>,
    worse_flaky_tests: Vec<Count>,
    gone_flaky_tests: Vec<Count>,
    builders: Vec<Count>,
    /// From build history, by `failure_rate`.
    failing_builders: Vec<JsonRow>,
    /// How `noisy_builders` are ranked.
    ranking: String,
    noisy_builders: Vec<NoisyBuilder>,
}

row! {
    #[derive(Serialize)]
    pub struct NoisyBuilder {
        pub builder: String,
        pub false_alarms: i64,
        pub flakes: Option<i64>,
        pub flake_rate: Option<f64>,
        pub builds_after_pass: Option<i64>,
        /// Its latest unrelated failure.
        pub url: Option<String>,
    }
}

#[derive(Serialize, Clone)]
struct IncidentLine {
    incident_id: String,
    pr: Option<i64>,
    commit: Option<String>,
    culprit_url: Option<String>,
    kind: Kind,
    place: Option<String>,
    message: Option<String>,
    url: String,
    first_seen: Option<Time>,
    failures: i64,
    builders: i64,
    bystanders: usize,
    ended_by: Option<Ending>,
    hours_broken: Option<f64>,
    state: State,
    said: Vec<Said>,
}

row! {
    /// A test's or a builder's unrelated failures.
    #[derive(Serialize, Clone)]
    pub struct Count {
        pub name: String,
        pub failures: i64,
        pub prs: i64,
        pub previous_failures: Option<i64>,
        /// The latest build.
        pub url: String,
    }
}

impl Digest {
    pub fn new(
        tables: &Tables,
        manifest: &Manifest,
        filters: &Filters,
        Range { start, end }: Range<Time>,
    ) -> Result<Self> {
        let within = |since: Option<Time>, until: Time| Filters {
            since,
            until: Some(until),
            ..filters.clone()
        };
        let previous_start = start - (end - start);
        let (now, before) = (within(Some(start), end), within(Some(previous_start), start));
        let has_previous = manifest
            .totals
            .first_message
            .is_some_and(|first| first < previous_start + TimeDelta::days(1));

        let previous = counts(tables, &before.flakes(), TEST, &[])?;
        let earlier = counts(tables, &within(None, start).flakes(), TEST, &[])?;
        let flaky = counts(tables, &now.flakes(), TEST, &previous)?;
        let is_among =
            |tests: &[Count], test: &Count| tests.iter().any(|other| other.name == test.name);
        let is_worse = |test: &Count| {
            is_among(&earlier, test)
                && test.failures >= FLAKES_NEEDED.max(2 * test.previous_failures.unwrap_or(0))
        };
        let gone = previous
            .iter()
            .filter(|test| test.failures >= FLAKES_NEEDED && !is_among(&flaky, test));
        let unrelated = |filters: &Filters| filters.and(Match::is(VERDICT, Verdict::Unrelated));
        let mut builders = counts(
            tables,
            &unrelated(&now),
            BUILDER,
            &counts(tables, &unrelated(&before), BUILDER, &[])?,
        )?;
        let mut noisy_builders: Vec<NoisyBuilder> = to_rows(&stats::by(tables, &[BUILDER], &now)?)?;
        let ranking = Ranking::of(Query { tables, by: &[BUILDER], filters: &now })?;
        for noisy in &mut noisy_builders {
            noisy.url = builders
                .iter()
                .find(|other| other.name == noisy.builder)
                .map(|other| other.url.clone());
            if ranking != Some(Ranking::FlakeRate) {
                (noisy.flakes, noisy.flake_rate, noisy.builds_after_pass) = (None, None, None);
            }
        }
        noisy_builders.retain(|noisy| noisy.false_alarms > 0 || noisy.flakes > Some(0));
        if ranking.is_none() {
            noisy_builders.sort_by_key(|noisy| std::cmp::Reverse(noisy.false_alarms));
        }
        builders.retain(|builder| builder.prs > 0);

        let failing = history::count(Query { tables, by: &[BUILDER], filters: &now })?
            .filter(col("failed_builds").gt(lit(0)));
        let failing = sorted(failing, &[("builder", false)]).collect()?;

        let mut warnings = gaps::notes(tables, &within(Some(previous_start), end))?;
        warnings.extend(quiet_days::note(tables, &within(Some(previous_start), end))?);
        let (first, last) = (manifest.totals.first_message, manifest.totals.last_message);
        if first.is_none_or(|first| first > start + TimeDelta::days(1))
            || last.is_none_or(|last| last < end - TimeDelta::days(1))
        {
            warnings.push("the mail covers only part of these days, or none".to_owned());
        }
        let mut described = Filters { since: None, until: None, ..filters.clone() };
        for filter in described.matches.iter_mut().filter(|filter| filter.key == AUTHOR) {
            filter.wanted = vec!["(not named)".to_owned()];
        }
        let mut worst_incidents = incidents(tables, &now, end)?;
        worst_incidents
            .sort_by_key(|incident| std::cmp::Reverse((incident.failures, incident.bystanders)));
        let mut outages: Vec<Outage> = to_rows(&selections::outages(tables, &now)?)?;
        for outage in outages.iter_mut().filter(|outage| outage.last_seen >= end) {
            outage.state = OutageState::Open;
        }
        outages
            .sort_by_key(|own| (own.state != OutageState::Open, std::cmp::Reverse(own.failures)));
        Ok(Digest {
            outages,
            has_logs: crate::stats::flaky_tests::has_logs(tables)?,
            lists: manifest.totals.lists.clone(),
            missing_lists: manifest.missing_lists(),
            ranking: ranking.unwrap_or(Ranking::FalseAlarms).in_words(),
            noisy_builders,
            first_day: start.date_naive(),
            last_day: (end - TimeDelta::seconds(1)).date_naive(),
            days: (end - start + TimeDelta::hours(12)).num_days(),
            filters: described.in_words(),
            warnings,
            totals: totals(tables, &now)?,
            previous_totals: has_previous.then(|| totals(tables, &before)).transpose()?,
            worst_incidents,
            open_incidents: incidents(tables, &within(Some(previous_start), end), end)?
                .into_iter()
                .filter(|incident| incident.state == State::Open)
                .collect(),
            new_flaky_tests: flaky
                .iter()
                .filter(|test| has_previous && test.failures > 1 && !is_among(&earlier, test))
                .cloned()
                .collect(),
            worse_flaky_tests: flaky
                .iter()
                .filter(|test| has_previous && is_worse(test))
                .cloned()
                .collect(),
            gone_flaky_tests: gone
                .map(|test| Count {
                    failures: 0,
                    prs: 0,
                    previous_failures: Some(test.failures),
                    ..test.clone()
                })
                .collect(),
            builders,
            failing_builders: json_rows(&stats::sort_by(failing, "failure_rate")?)?,
        })
    }
}

/// The failures for each value of a key, by the PRs that they hit.
fn counts(tables: &Tables, filters: &Filters, key: Key, previous: &[Count]) -> Result<Vec<Count>> {
    let rows = (filters.select(tables, Table::Failures, &[key], &["pr", "url"])?)
        .filter(col(key.column).is_not_null())
        .group_by([col(key.column).alias("name")])
        .agg([
            count_all().alias("failures"),
            count_distinct(col("pr")).alias("prs"),
            col("url").last(),
        ]);
    let previous: HashMap<&String, i64> =
        previous.iter().map(|count| (&count.name, count.failures)).collect();
    let mut counts: Vec<Count> =
        to_rows(&sorted(rows, &[("prs", true), ("failures", true), ("name", false)]).collect()?)?;
    for count in &mut counts {
        count.previous_failures = previous.get(&count.name).copied();
    }
    Ok(counts)
}

/// As they stood at `end`.
fn incidents(tables: &Tables, filters: &Filters, end: Time) -> Result<Vec<IncidentLine>> {
    let repository = tables.repository()?;
    let mut all_said = said::by_incident(tables)?;
    let line = |incident: Incident| {
        let mut said = all_said.remove(&incident.incident_id).unwrap_or_default();
        said.retain(|words| words.time.is_none_or(|time| time < end));
        let state = incident.state_at(end);
        let has_ended = state == State::Repaired;
        IncidentLine {
            incident_id: incident.incident_id,
            pr: incident.pr,
            culprit_url: repository.as_ref().and_then(|own| match incident.pr {
                Some(pr) => own.pull_request_url(pr),
                None => own.commit_url(incident.commit.as_ref()?),
            }),
            commit: incident.commit,
            kind: incident.kind,
            place: incident.test.or(incident.file),
            message: incident.message,
            url: incident.url,
            first_seen: incident.first_seen,
            failures: incident.failures,
            builders: incident.builders,
            bystanders: incident.bystanders.len(),
            ended_by: incident.ended_by.filter(|_| has_ended),
            hours_broken: incident.hours_broken.filter(|_| has_ended),
            state,
            said,
        }
    };
    Ok(to_rows(&selections::incidents(tables, filters)?.collect()?)?
        .into_iter()
        .map(line)
        .collect())
}
