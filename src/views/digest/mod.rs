//! A period's summary for a forum. It holds no authors and no titles, since titles can name people.

mod counts;
mod incidents;
mod news;
mod text;

use std::cmp::Reverse;
use std::ops::Range;

use anyhow::Result;
use chrono::{NaiveDate, TimeDelta};
use serde::Serialize;

pub use news::Told;

use crate::dataset::Manifest;
use crate::model::time::now;
use crate::model::{Outage, OutageState, State, Time, Verdict};
use crate::stats::dates::{Extent, SECOND};
use crate::stats::keys::{AUTHOR, BUILDER, VERDICT};
use crate::stats::statistic::*;
use crate::stats::totals::{Totals, totals};
use crate::stats::{
    self, BY_FALSE_ALARMS, Filters, Line, Match, Query, Ranking, Sources, gaps, quiet_days,
    selections,
};
use crate::tables::Tables;
use crate::tables::columns::to_rows;
use counts::FlakyTests;
use incidents::IncidentLine;

#[derive(Serialize)]
pub struct Digest {
    #[serde(skip)]
    sources: Sources,
    has_logs: bool,
    lists: Vec<String>,
    missing_lists: Option<String>,
    first_day: NaiveDate,
    last_day: NaiveDate,
    days: i64,
    filters: String,
    /// Whether what earlier digests told is left out of the lists.
    only_new: bool,
    warnings: Vec<String>,
    totals: Totals,
    /// Null where the mail begins after that period does.
    previous_totals: Option<Totals>,
    worst_incidents: Vec<IncidentLine>,
    open_incidents: Vec<IncidentLine>,
    /// Those that an earlier digest told of before their end.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ended_incidents: Vec<IncidentLine>,
    /// Those that overlap the period, the open ones first.
    outages: Vec<Outage>,
    #[serde(flatten)]
    flaky: FlakyTests,
    /// How `noisy_builders` are ranked.
    ranking: String,
    noisy_builders: Vec<NoisyBuilder>,
}

#[derive(Serialize)]
struct NoisyBuilder {
    builder: String,
    false_alarms: i64,
    flakes: Option<i64>,
    flake_rate: Option<f64>,
    builds_after_pass: Option<i64>,
    /// Its latest unrelated failure.
    url: Option<String>,
    reports: i64,
    innocent_reports: i64,
}

impl Digest {
    pub fn new(
        tables: &Tables,
        manifest: &Manifest,
        extent: Extent,
        filters: &Filters,
        Range { start, end }: Range<Time>,
    ) -> Result<Self> {
        let within = |since: Time, until: Time| Filters {
            since: Some(since),
            until: Some(until),
            ..filters.clone()
        };
        let previous_start = start - (end - start);
        let (current, before) = (within(start, end), within(previous_start, start));
        let both = within(previous_start, end);
        let first_mail = manifest.totals.first_message;
        let has_previous =
            first_mail.is_some_and(|first| first < previous_start + TimeDelta::days(1));

        let mut warnings = gaps::notes(tables, &both)?;
        warnings.extend(quiet_days::note(tables, &both)?);
        // `--since 7d` asks for the days up to now, though the digest stops where the data does.
        let asked_end =
            if filters.is_up_to_now && filters.until.is_none() { now() } else { end - SECOND };
        warnings.extend(extent.lack((start, asked_end)));

        let mut described = Filters { since: None, until: None, ..filters.clone() };
        for filter in described.matches.iter_mut().filter(|filter| filter.key == AUTHOR) {
            filter.wanted = vec!["(not named)".to_owned()];
        }
        let mut worst_incidents = incidents::as_at(end, tables, &current)?;
        worst_incidents.sort_by_key(|incident| Reverse((incident.failures, incident.bystanders)));
        let mut open_incidents = incidents::as_at(end, tables, &both)?;
        open_incidents.retain(|incident| incident.state == State::Open);
        let ranking = Ranking::of(Query { tables, by: &[BUILDER], filters: &current })?;
        let sources = Sources::of(tables)?;
        Ok(Digest {
            has_logs: stats::flaky_tests::has_logs(tables)?,
            lists: manifest.totals.lists.clone(),
            missing_lists: manifest.missing_lists(),
            first_day: start.date_naive(),
            last_day: (end - SECOND).date_naive(),
            days: (end - start + TimeDelta::hours(12)).num_days(),
            filters: described.in_words(),
            only_new: false,
            warnings,
            totals: totals(tables, &current)?,
            previous_totals: has_previous.then(|| totals(tables, &before)).transpose()?,
            worst_incidents,
            open_incidents,
            ended_incidents: Vec::new(),
            outages: outages(end, tables, &current)?,
            flaky: if has_previous {
                FlakyTests::of(tables, &current, &before)?
            } else {
                FlakyTests::default()
            },
            ranking: match ranking {
                None if sources.lacks_buildbot => BY_FALSE_ALARMS.to_owned(),
                ranking => ranking.unwrap_or(Ranking::FalseAlarms).in_words(),
            },
            sources,
            noisy_builders: noisy_builders(tables, &current, ranking)?,
        })
    }
}

/// As they stood at `end`.
fn outages(end: Time, tables: &Tables, filters: &Filters) -> Result<Vec<Outage>> {
    let mut outages: Vec<Outage> = to_rows(&selections::outages(tables, filters)?)?;
    for outage in outages.iter_mut().filter(|outage| outage.last_seen >= end) {
        outage.state = OutageState::Open;
    }
    outages.sort_by_key(|own| (own.state != OutageState::Open, Reverse(own.failures)));
    Ok(outages)
}

fn noisy_builders(
    tables: &Tables,
    filters: &Filters,
    ranking: Option<Ranking>,
) -> Result<Vec<NoisyBuilder>> {
    let sheet =
        ranking.unwrap_or(Ranking::FalseAlarms).apply(&stats::by(tables, &[BUILDER], filters)?)?;
    let unrelated = filters.and(Match::is(VERDICT, Verdict::Unrelated));
    let mut latest = counts::by_name(counts::by(tables, &unrelated, BUILDER)?);
    // Filters on failures don't apply to builds, so history would mislead beside them.
    let has_history = ranking == Some(Ranking::FlakeRate);
    let builder = |line: &Line| {
        let builder: String = line.read(BUILDER).unwrap_or_default();
        NoisyBuilder {
            url: latest.remove(&builder).and_then(|count| count.url),
            builder,
            false_alarms: line.get(FALSE_ALARMS),
            flakes: line.get(FLAKES).filter(|_| has_history),
            flake_rate: line.get(FLAKE_RATE).filter(|_| has_history),
            builds_after_pass: line.get(BUILDS_AFTER_PASS).filter(|_| has_history),
            reports: line.get(REPORTS),
            innocent_reports: line.get(INNOCENT_REPORTS),
        }
    };
    let mut builders = Vec::from_iter(sheet.lines()?.iter().map(builder));
    builders.retain(|noisy| noisy.false_alarms > 0 || noisy.flakes > Some(0));
    Ok(builders)
}
