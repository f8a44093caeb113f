//! Saves the log of each build that turned its builder red, and of the last of each red stretch.

mod output;
mod steps;
mod store;
mod wanted;

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use indicatif::ProgressBar;

use super::api::{Api, PAUSE};
use super::items::Properties;
use crate::bots::history::{self, Page};
use crate::bots::history::{LOG_VERSION, StepLog};
use crate::diagnose::Rules;
use crate::model::Time;
use crate::text::{counted, thousands};
use crate::ui;
use steps::{Answer, FailedSteps};
use store::{Held, Store};
use wanted::{Known, Wanted};

/// Logs expire by age, so after this many in a row are gone, older ones are not asked for.
const GONE_IN_A_ROW: usize = 50;
/// After this many errors in a row, the server is assumed to be down.
const FAULTS_IN_A_ROW: usize = 3;
/// With the passes before them, this many builds fit in one request.
const BUILDS_A_REQUEST: usize = 50;
/// A build's steps, a step's logs and a short log take one request each.
const REQUESTS_A_LOG: usize = 3;

#[derive(Default)]
pub struct Fetched {
    pub saved: usize,
    /// The logs that the server says it has deleted.
    pub gone: usize,
    pub not_found: usize,
    /// The logs that were skipped, since they are older than a long run of expired ones.
    pub too_old: usize,
    pub faults: Vec<anyhow::Error>,
}

struct Fetcher<'a> {
    api: &'a Api<'a>,
    known: Known,
    store: Store,
    rules: Rules,
    since: Time,
    /// The `state_string` of each build that was asked about.
    states: HashMap<u32, String>,
}

/// `folder` holds the history, which has to be fetched first.
pub fn fetch(api: &Api<'_>, folder: &Path, since: Time, until: Option<Time>) -> Result<Fetched> {
    let (known, store) = (Known::read(folder)?, Store::open(folder)?);
    let wanted = known.wanted(since, until);
    let is_new = |log: &&Wanted| !store.held.contains_key(&log.build.buildid);
    let all_new = wanted.iter().filter(is_new).count();
    let new = Vec::from_iter(wanted[..not_expired(&wanted, &store)].iter().filter(is_new));
    announce(new.len());

    let rules = Rules::new(&[])?;
    let mut fetcher = Fetcher { api, known, store, rules, since, states: HashMap::new() };
    let (mut fetched, mut gone_in_a_row, mut faults_in_a_row) = (Fetched::default(), 0, 0);
    let progress = ProgressBar::new(new.len() as u64);
    for (position, log) in new.iter().enumerate() {
        if gone_in_a_row == GONE_IN_A_ROW || faults_in_a_row == FAULTS_IN_A_ROW {
            break;
        }
        match fetcher.describe(&new[position..]).and_then(|()| fetcher.save(log)) {
            Ok(held) => {
                match held {
                    Some(Held::Log) => fetched.saved += 1,
                    Some(Held::Deleted) => fetched.gone += 1,
                    None => fetched.not_found += 1,
                }
                gone_in_a_row = if held == Some(Held::Log) { 0 } else { gone_in_a_row + 1 };
                faults_in_a_row = 0;
            }
            Err(fault) => {
                fetched.faults.push(fault);
                faults_in_a_row += 1;
            }
        }
        progress.inc(1);
    }
    progress.finish_and_clear();
    if faults_in_a_row < FAULTS_IN_A_ROW {
        let asked = fetched.saved + fetched.gone + fetched.not_found + fetched.faults.len();
        fetched.too_old = all_new - asked;
    }
    Ok(fetched)
}

/// How many of the `wanted` logs, newest first, come before a long run of expired ones.
fn not_expired(wanted: &[Wanted], store: &Store) -> usize {
    let was_gone = |log: &Wanted| store.held.get(&log.build.buildid) == Some(&Held::Deleted);
    wanted.windows(GONE_IN_A_ROW).position(|run| run.iter().all(was_gone)).unwrap_or(wanted.len())
}

fn announce(logs: usize) {
    if logs > 0 {
        let requests = logs * REQUESTS_A_LOG;
        ui::note(&format!(
            "{} to ask for, in about {} requests, and more where a log is long; the pauses take about {}",
            counted(logs, "log"),
            thousands(requests as u64),
            counted((PAUSE * requests as u32).as_secs().div_ceil(60).max(1), "minute")
        ));
    }
}

impl Fetcher<'_> {
    /// Fetches what the saved history lacks for the next failures, in one request: their states, and
    /// the revisions of the passes before them.
    fn describe(&mut self, next: &[&Wanted]) -> Result<()> {
        if self.states.contains_key(&next[0].build.buildid) {
            return Ok(());
        }
        let next = &next[..next.len().min(BUILDS_A_REQUEST)];
        let failures = Vec::from_iter(next.iter().map(|log| log.build.buildid));
        let passes = next.iter().filter_map(|log| log.last_pass);
        let mut ids = Vec::from_iter(passes.filter(|id| !self.known.revisions.contains_key(id)));
        ids.extend(&failures);
        ids.sort_unstable();
        ids.dedup();
        let found = self.api.by_id::<Properties>(ids)?;
        self.states.extend(failures.into_iter().map(|id| (id, String::new())));
        for build in found {
            self.known.revisions.extend(build.get("revision").map(|hash| (build.buildid, hash)));
            self.states.insert(build.buildid, build.state_string.unwrap_or_default());
        }
        Ok(())
    }

    /// `None` if the server can't find the log. Nothing is saved then, so the next run asks again.
    fn save(&self, wanted: &Wanted) -> Result<Option<Held>> {
        let (build, known) = (wanted.build, &self.known);
        let state = self.states.get(&build.buildid).map_or("", String::as_str);
        let (held, step, text) = match steps::fetch(self.api, build.buildid, state, &self.rules)? {
            Answer::Log(FailedSteps { first, text }) => (Held::Log, first, Some(text)),
            Answer::Deleted => (Held::Deleted, None, None),
            Answer::NotFound => return Ok(None),
        };
        let (step_number, step) = step.unzip();
        let revision = |id: u32| known.revisions.get(&id).cloned();
        let name = |names: &HashMap<u32, String>, id: u32| Some((id, names.get(&id)?.clone()));
        let page = Page {
            buildsift_history: history::VERSION,
            server: self.api.server.to_owned(),
            since: self.since.timestamp(),
            builders: name(&known.builders, build.builderid).into_iter().collect(),
            workers: build.workerid.and_then(|id| name(&known.workers, id)).into_iter().collect(),
            log: Some(StepLog {
                build,
                turned_red: wanted.turned_red,
                revision: revision(build.buildid),
                passed_revision: wanted.last_pass.and_then(revision),
                step_number,
                step,
                text,
                version: LOG_VERSION,
            }),
            ..Page::default()
        };
        self.store.add(build.buildid, &page)?;
        Ok(Some(held))
    }
}
