//! Turns the saved pages into one row for each build.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use chrono::NaiveDate;
use foldhash::HashMap;
use rayon::prelude::*;

use super::history::{DAY, History};
use crate::bots::build_address;
use crate::bots::history::{Page, stand_in_name};
use crate::facts::Facts;
use crate::model::{BuildLinks, BuildRow, Builder};
use crate::resolve::coverage::OddDates;
use crate::resolve::names::Names;

/// Pages are parsed this many at a time, so that only the builds' final form is all in memory.
const PAGES_AT_ONCE: usize = 8;

pub fn load_history(facts: &Facts, corrections: &mut Names<'_>) -> Result<History> {
    let pages = Vec::from_iter(facts.pages().filter(|(_, page)| page.builds > 0));
    let mut builds: Vec<BuildRow> =
        Vec::with_capacity(pages.iter().map(|(_, page)| page.builds as usize).sum());
    let mut builders: BTreeSet<Arc<Builder>> = BTreeSet::new();
    let mut stretches = Vec::new();
    for pages in pages.chunks(PAGES_AT_ONCE) {
        let parsed: Vec<Page> =
            pages.par_iter().map(|(_, page)| page.parse()).collect::<Result<_>>()?;
        for ((input, _), page) in pages.iter().zip(parsed) {
            let start = builds.len();
            add_builds(&page, &mut builders, &mut builds);
            stretches.push((*input, start..builds.len()));
        }
    }
    let odd_dates = odd_dates(&builds);
    let mut problems = Vec::new();
    for (input, stretch) in stretches {
        let mut odd = Vec::new();
        for build in &mut builds[stretch] {
            if let Some(time) = build.times().find(|time| odd_dates.believed(Some(*time)).is_none())
            {
                build.is_dated = false;
                odd.push(time);
            }
        }
        problems.extend(
            odd_dates
                .describe(odd.into_iter(), "build")
                .into_iter()
                .map(|reason| input.problem(None, reason)),
        );
    }
    put_in_order(&mut builds, &builders, corrections);
    Ok(History::new(builds, problems))
}

fn add_builds(page: &Page, known: &mut BTreeSet<Arc<Builder>>, builds: &mut Vec<BuildRow>) {
    let mut builders: HashMap<u32, Arc<Builder>> = HashMap::default();
    for (id, name) in &page.builders {
        let builder =
            Arc::new(Builder { server: page.server.clone(), id: *id, name: name.clone() });
        builders.insert(*id, known.get(&builder).unwrap_or(&builder).clone());
        known.insert(builder);
    }
    let workers: HashMap<u32, Arc<String>> =
        page.workers.iter().map(|(id, name)| (*id, Arc::new(name.clone()))).collect();
    let mut revisions: HashMap<&String, Arc<String>> = HashMap::default();
    builds.extend(page.builds.iter().filter_map(|build| {
        let shared = |hash| revisions.entry(hash).or_insert_with(|| Arc::new(hash.clone())).clone();
        let revision = page.revisions.get(&build.buildid).map(shared);
        Some(BuildRow {
            buildid: build.buildid,
            number: build.number,
            started_at: build.started_at,
            complete_at: build.complete_at,
            result: build.result(),
            builder: builders.get(&build.builderid)?.clone(),
            worker: build.workerid.and_then(|id| workers.get(&id).cloned()),
            is_dated: true,
            forced: page.is_forced(build.buildid),
            links: revision.map(|revision| {
                Box::new(BuildLinks { revision: Some(revision), ..BuildLinks::default() })
            }),
        })
    }));
}

fn odd_dates(builds: &[BuildRow]) -> OddDates {
    // Counting by number first spares millions of conversions to dates.
    let mut days: BTreeMap<u32, u64> = BTreeMap::new();
    for build in builds {
        *days.entry(build.started_at / DAY).or_default() += 1;
        days.entry(build.complete_at.unwrap_or(build.started_at) / DAY).or_default();
    }
    let dated = days
        .into_iter()
        .filter_map(|(day, count)| Some((NaiveDate::from_epoch_days(day as i32)?, count)));
    OddDates::among(&dated.collect())
}

/// Joins the spellings of each builder, and drops the builds that were read twice.
fn put_in_order(
    builds: &mut Vec<BuildRow>,
    spellings: &BTreeSet<Arc<Builder>>,
    corrections: &mut Names<'_>,
) {
    let builders = one_for_each_builder(spellings, corrections);
    let ranks = Vec::from_iter(BTreeSet::from_iter(builders.iter().cloned()));
    // Builders are sorted by a precomputed rank, since comparing names millions of times is slow.
    let rank_of = |builder: &Arc<Builder>| ranks.partition_point(|other| other < builder) as u32;
    let by_address: HashMap<usize, u32> = spellings
        .iter()
        .zip(&builders)
        .map(|(spelling, builder)| (Arc::as_ptr(spelling).addr(), rank_of(builder)))
        .collect();
    let rank = |build: &BuildRow| by_address[&Arc::as_ptr(&build.builder).addr()];
    builds.sort_by_cached_key(|build| (rank(build), build.number, build.started_at));
    for run in builds.chunk_by_mut(|a, b| Arc::ptr_eq(&a.builder, &b.builder)) {
        let builder = &ranks[rank(&run[0]) as usize];
        run.iter_mut().for_each(|build| build.builder = builder.clone());
    }
    builds.dedup_by(|copy, kept| {
        let is_copy = Arc::ptr_eq(&copy.builder, &kept.builder)
            && (copy.number, copy.started_at) == (kept.number, kept.started_at);
        if is_copy {
            kept.forced = kept.forced.or(copy.forced);
            kept.links = kept.links.take().or(copy.links.take());
        }
        is_copy
    });
    // After its database is reset, a server numbers its builds from 1 again.
    for run in builds.chunk_by_mut(|a, b| Arc::ptr_eq(&a.builder, &b.builder)) {
        if run.windows(2).any(|pair| pair[0].number == pair[1].number) {
            run.sort_by_key(|build| (build.started_at, build.number));
        }
    }
}

/// Maps each spelling of a builder to one builder. A server is the same over http and https, and
/// one page can lack a name that another has.
fn one_for_each_builder(
    spellings: &BTreeSet<Arc<Builder>>,
    corrections: &mut Names<'_>,
) -> Vec<Arc<Builder>> {
    let (mut servers, mut names) = (HashMap::default(), HashMap::default());
    // In their order, https comes after http and so wins.
    for builder in spellings {
        servers.insert(build_address(&builder.server), &builder.server);
        if builder.name != stand_in_name(builder.id) {
            names.insert((build_address(&builder.server), builder.id), &builder.name);
        }
    }
    let usual = |builder: &Arc<Builder>| {
        let address = build_address(&builder.server);
        let known = names
            .get(&(address.clone(), builder.id))
            .filter(|_| builder.name == stand_in_name(builder.id));
        let mut name = known.map_or(&builder.name, |name| name).clone();
        corrections.correct_builder(&mut name);
        Arc::new(Builder { server: servers[&address].clone(), id: builder.id, name })
    };
    spellings.iter().map(usual).collect()
}
