//! Saves the log of each build that turned its builder red, and of the last of each red stretch.

mod steps;
mod wanted;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::ProgressBar;

use super::api::{Api, PAUSE};
use super::items::Properties;
use super::saved::{self, ENDING};
use crate::bots::history::{self, Page};
use crate::bots::step_log::StepLog;
use crate::model::Time;
use crate::text::{counted, thousands};
use crate::ui;
use wanted::{Known, Wanted};

/// Logs expire by age, so after this many in a row are gone, older ones are not asked for.
const GONE_IN_A_ROW: usize = 50;
/// After this many errors in a row, the server is assumed to be down.
const FAULTS_IN_A_ROW: usize = 3;
/// One file holds the logs of this many build ids.
const BUILDS_A_FILE: u32 = 2000;
const REVISIONS_A_REQUEST: usize = 100;

#[derive(Default)]
pub struct Fetched {
    pub saved: usize,
    pub gone: usize,
    /// The logs that were skipped, since they are older than a long run of expired ones.
    pub too_old: usize,
    pub faults: Vec<anyhow::Error>,
}

/// `folder` holds the history, which has to be fetched first.
pub fn fetch(api: &Api<'_>, folder: &Path, since: Time, until: Option<Time>) -> Fetched {
    let mut known = Known::read(folder);
    let wanted = known.wanted(since, until);
    let saved_before = saved_logs(&folder.join("logs"));
    let (mut fetched, mut gone_in_a_row, mut faults_in_a_row) = (Fetched::default(), 0, 0);
    let is_new = |log: &&Wanted| !saved_before.contains_key(&log.build.buildid);
    let new = Vec::from_iter(wanted[..not_expired(&wanted, &saved_before)].iter().filter(is_new));
    announce(new.len());
    let progress = ProgressBar::new(new.len() as u64);
    for (position, log) in new.iter().enumerate() {
        if gone_in_a_row == GONE_IN_A_ROW || faults_in_a_row == FAULTS_IN_A_ROW {
            break;
        }
        let saved = add_revisions(api, &mut known, &new[position..])
            .and_then(|()| save(api, &known, log, folder, since));
        match saved {
            Ok(true) => (fetched.saved, gone_in_a_row, faults_in_a_row) = (fetched.saved + 1, 0, 0),
            Ok(false) => {
                (fetched.gone, gone_in_a_row, faults_in_a_row) =
                    (fetched.gone + 1, gone_in_a_row + 1, 0)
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
        let asked = fetched.saved + fetched.gone + fetched.faults.len();
        fetched.too_old = wanted.iter().filter(is_new).count() - asked;
    }
    fetched
}

/// For each build whose log was requested before, whether the server still had it.
fn saved_logs(folder: &Path) -> HashMap<u32, bool> {
    let logs = saved::files_in(folder).into_iter().flat_map(|path| saved::pages_in(&path));
    logs.filter_map(|page| page.log).map(|log| (log.build.buildid, log.text.is_some())).collect()
}

/// How many of the `wanted` logs, newest first, come before a long run of expired ones.
fn not_expired(wanted: &[Wanted], saved_before: &HashMap<u32, bool>) -> usize {
    let was_gone = |log: &Wanted| saved_before.get(&log.build.buildid) == Some(&false);
    wanted.windows(GONE_IN_A_ROW).position(|run| run.iter().all(was_gone)).unwrap_or(wanted.len())
}

fn announce(logs: usize) {
    if logs > 0 {
        let most = logs * steps::MOST_REQUESTS + logs.div_ceil(REVISIONS_A_REQUEST);
        ui::note(&format!(
            "{} to ask for, in about {} requests and at most {}; the pauses take about {}",
            counted(logs, "log"),
            thousands((logs * steps::USUAL_REQUESTS) as u64),
            thousands(most as u64),
            counted(
                (PAUSE * (logs * steps::USUAL_REQUESTS) as u32).as_secs().div_ceil(60),
                "minute"
            )
        ));
    }
}

/// Fetches the revisions of the passes before some failures, in one request. The saved history
/// lacks them.
fn add_revisions(api: &Api<'_>, known: &mut Known, next: &[&Wanted]) -> Result<()> {
    let is_unknown = |id: &u32| !known.revisions.contains_key(id);
    if next[0].last_pass.filter(is_unknown).is_none() {
        return Ok(());
    }
    let mut ids = Vec::from_iter(
        next.iter().take(REVISIONS_A_REQUEST).filter_map(|log| log.last_pass).filter(is_unknown),
    );
    ids.sort_unstable();
    ids.dedup();
    let found = api.by_id::<Properties>(ids.clone())?;
    known.revisions.extend(ids.into_iter().map(|id| (id, None)));
    known.revisions.extend(found.iter().map(|build| (build.buildid, build.get("revision"))));
    Ok(())
}

/// Returns whether the server still had the log.
fn save(api: &Api<'_>, known: &Known, wanted: &Wanted, folder: &Path, since: Time) -> Result<bool> {
    let build = wanted.build;
    let step = steps::failing_step(api, build.buildid)?;
    let revision = |id: u32| known.revisions.get(&id).cloned().flatten();
    let name = |names: &HashMap<u32, String>, id: u32| Some((id, names.get(&id)?.clone()));
    let was_there = step.text.is_some();
    let page = Page {
        buildsift_history: history::VERSION,
        server: api.server.to_owned(),
        since: since.timestamp(),
        builders: name(&known.builders, build.builderid).into_iter().collect(),
        workers: build.workerid.and_then(|id| name(&known.workers, id)).into_iter().collect(),
        log: Some(StepLog {
            build,
            turned_red: wanted.turned_red,
            revision: revision(build.buildid),
            passed_revision: wanted.last_pass.and_then(revision),
            step_number: step.number,
            step: step.name,
            text: step.text,
        }),
        ..Page::default()
    };
    saved::add_page(&file_of(folder, build.buildid), &page)?;
    Ok(was_there)
}

fn file_of(folder: &Path, build: u32) -> PathBuf {
    folder.join("logs").join(format!("logs-{:010}{ENDING}", build - build % BUILDS_A_FILE))
}
