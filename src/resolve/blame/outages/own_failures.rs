//! Each worker's *own* failures: those that no commit explains, and that no other worker shares.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::by_worker::{ByWorker, Period, within};
use crate::model::{Basis, BuildRow};
use crate::resolve::blame::case::Case;
use crate::resolve::blame::record::Record;
use crate::resolve::blame::red_runs::RedRun;
use crate::resolve::builds::History;

pub const HOUR: u32 = 3600;

/// A time in which a worker was bad.
pub struct Spell<'a> {
    pub worker: &'a str,
    pub period: Period,
    pub basis: Basis,
}

/// It counts once however long the builder stayed red.
pub struct OwnFailure<'r, 'a> {
    pub builder: &'a str,
    /// From its first build's start to its last one's end, or else the time of its report.
    pub period: Period,
    pub cases: Vec<&'r Case<'a>>,
    /// Unset where only mail tells of it.
    pub run: Option<&'r RedRun<'a>>,
    /// Where a run also met a breakage, only the build at its other end is known to be the worker's own.
    pub builds: &'r [&'a BuildRow],
    /// Unknown too where its run ended with such a breakage.
    pub may_be_fixed: Option<bool>,
}

/// What is known of all the workers.
pub struct Fleet<'r, 'a> {
    /// Each worker's, in time order.
    pub own_failures: HashMap<&'a str, Vec<OwnFailure<'r, 'a>>>,
    pub builds: ByWorker<'a>,
    /// All the red runs, in the order of their starts.
    pub runs: Vec<&'r RedRun<'a>>,
    /// The workers that the cases name for each builder.
    pub workers_of: HashMap<&'a str, HashSet<&'a str>>,
    /// The workers that met each signature.
    pub met_by: HashMap<&'a str, HashSet<&'a str>>,
    /// The time that the cases cover.
    pub reported: Period,
}

impl<'r, 'a> Fleet<'r, 'a> {
    pub fn of(
        record: &'r Record<'a>,
        history: Option<&'a History>,
        runs: &'r [RedRun<'a>],
        is_own: impl Fn(&Case<'_>) -> bool + Sync,
    ) -> Self {
        let times = || record.cases.iter().filter_map(seconds);
        let mut fleet = Fleet {
            own_failures: own_failures(record, runs, is_own),
            builds: history.map(ByWorker::of).unwrap_or_default(),
            runs: runs.iter().collect(),
            workers_of: HashMap::default(),
            met_by: HashMap::default(),
            reported: times().min().unwrap_or_default()..=times().max().unwrap_or_default(),
        };
        fleet.runs.sort_by_key(|run| run.first().started_at);
        for case in &record.cases {
            let Some(worker) = case.worker() else { continue };
            fleet.workers_of.entry(case.builder()).or_default().insert(worker);
            if let Some(signature) = case.symptom.signature() {
                fleet.met_by.entry(signature).or_default().insert(worker);
            }
        }
        fleet
    }

    /// Those of a worker that began in a period.
    pub fn failures_of(&self, worker: &str, period: &Period) -> &[OwnFailure<'r, 'a>] {
        within(self.own_failures.get(worker).map_or(&[], Vec::as_slice), period, OwnFailure::start)
    }

    /// Whether other workers ran the failure's builder. Without history, only those that failed are known.
    pub fn has_siblings(&self, failure: &OwnFailure<'_, '_>) -> bool {
        match failure.run {
            Some(run) => {
                let mut passes = [Some(run.before), run.after].into_iter().flatten();
                passes.any(|pass| pass.worker != run.first().worker)
            }
            None => self.workers_of.get(failure.builder).is_some_and(|all| all.len() > 1),
        }
    }
}

fn own_failures<'r, 'a>(
    record: &'r Record<'a>,
    runs: &'r [RedRun<'a>],
    is_own: impl Fn(&Case<'_>) -> bool + Sync,
) -> HashMap<&'a str, Vec<OwnFailure<'r, 'a>>> {
    let (in_history, only_mailed): (Vec<_>, Vec<_>) =
        record.cases.iter().partition(|case| case.later.is_some());
    let by_id: HashMap<&String, &Case<'a>> =
        in_history.into_iter().map(|case| (&case.build.id, case)).collect();
    let of_run = |run: &'r RedRun<'a>| {
        let worker = run.worker().filter(|_| run.first().is_dated)?;
        let case_of = |build: &&BuildRow| by_id.get(build.failure_id()?).copied();
        let (first, last) = (&run.failed[..1], &run.failed[run.failed.len() - 1..]);
        let builds = if run.failed.iter().filter_map(case_of).all(&is_own) {
            &run.failed[..]
        } else {
            [first, last].into_iter().find(|end| case_of(&end[0]).is_some_and(&is_own))?
        };
        let cases = Vec::from_iter(builds.iter().filter_map(case_of));
        let mut failure = OwnFailure {
            builder: &run.first().builder.name,
            period: builds[0].started_at..=end_of(builds[builds.len() - 1]),
            cases,
            run: Some(run),
            builds,
            may_be_fixed: None,
        };
        if failure.ends_its_run() {
            failure.may_be_fixed = run.may_be_fixed(failure.cases.last().copied(), record);
        }
        Some((worker, failure))
    };
    let of_report = |case: &'r Case<'a>| {
        let time = seconds(case).filter(|_| case.build.turned_red() && is_own(case))?;
        let failure = OwnFailure {
            builder: case.builder(),
            period: time..=time,
            cases: vec![case],
            run: None,
            builds: &[],
            may_be_fixed: None,
        };
        Some((case.worker()?, failure))
    };
    let of_runs: Vec<_> = runs.par_iter().filter_map(of_run).collect();
    let mut all: HashMap<&str, Vec<OwnFailure<'_, '_>>> = HashMap::default();
    for (worker, failure) in
        of_runs.into_iter().chain(only_mailed.into_iter().filter_map(of_report))
    {
        all.entry(worker).or_default().push(failure);
    }
    all.values_mut().for_each(|failures| failures.sort_by_key(OwnFailure::start));
    all
}

impl OwnFailure<'_, '_> {
    pub fn start(&self) -> u32 {
        *self.period.start()
    }

    /// The seconds from the end of an earlier one.
    pub fn pause_since(&self, earlier: &Self) -> u32 {
        self.start().saturating_sub(*earlier.period.end())
    }

    /// How many builds its builder stayed red for, as far as is known.
    pub fn length(&self) -> usize {
        self.run.map_or(1, |run| run.failed.len())
    }

    pub fn begins_its_run(&self) -> bool {
        self.run
            .zip(self.builds.first())
            .is_some_and(|(run, own)| own.buildid == run.first().buildid)
    }

    pub fn ends_its_run(&self) -> bool {
        self.run.zip(self.builds.last()).is_some_and(|(run, own)| own.buildid == run.last().buildid)
    }

    /// Whether no possible fix is known to have ended it.
    pub fn is_unexplained(&self) -> bool {
        self.may_be_fixed != Some(true)
    }
}

/// `failures` are in time order, and there is one at least.
pub fn period_of(failures: &[&OwnFailure<'_, '_>]) -> Period {
    failures[0].start()..=failures.iter().map(|own| *own.period.end()).max().unwrap_or_default()
}

/// A case's time, on the clock of build history.
pub fn seconds(case: &Case<'_>) -> Option<u32> {
    case.build.time?.timestamp().try_into().ok()
}

pub fn end_of(build: &BuildRow) -> u32 {
    build.complete_at.unwrap_or_default().max(build.started_at)
}
