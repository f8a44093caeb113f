//! The workers that run the builders, and the spells in which one of them goes bad.

use chrono::TimeDelta;
use fastrand::Rng;

use crate::fleet::{self, BUILDERS};
use crate::logs::Cause;
use crate::{BadSpell, Config, Time, Worker, tree};

/// The ids of a builder's further workers start here, clear of the builders' own.
const FURTHER_IDS: usize = 1_000_000;

/// How a bad worker fails.
#[derive(Debug, Clone)]
pub enum Fault {
    /// With one of these each time.
    Among(Vec<Cause>),
    /// Bad memory fails another test each time, and now and then crashes the compiler.
    Memory,
}

/// The name of the machine that a builder has unless it shares another's.
pub fn own_worker(builder: &str) -> String {
    let host = if builder == BUILDERS[13].name { BUILDERS[0].name } else { builder };
    format!("{host}-worker")
}

pub fn workers(config: &Config, rng: &mut Rng) -> Vec<Worker> {
    let builders = 0..fleet::size(config.mix);
    let own = |id: usize| Worker { id, name: own_worker(BUILDERS[id].name), builders: vec![id] };
    if config.mix.bad_workers == 0.0 {
        return builders.map(own).collect();
    }
    let (pooled, sharing) = (0.2 + 0.3 * rng.f64(), 0.2 + 0.25 * rng.f64());
    let mut workers: Vec<Worker> = Vec::new();
    for builder in builders {
        let host = match workers.iter().position(|worker| worker.name == own(builder).name) {
            None if builder > 0 && rng.f64() < sharing => Some(rng.usize(..workers.len())),
            namesake => namesake,
        };
        match host {
            Some(host) => workers[host].builders.push(builder),
            None => workers.push(own(builder)),
        }
        let further = if rng.f64() < pooled { rng.usize(1..=3) } else { 0 };
        for number in 2..2 + further {
            let name = format!("{}-worker-{number}", BUILDERS[builder].name);
            workers.push(Worker { id: FURTHER_IDS + workers.len(), name, builders: vec![builder] });
        }
    }
    workers
}

/// One worker's spells never overlap.
pub fn bad_spells(workers: usize, config: &Config, start: Time, rng: &mut Rng) -> Vec<BadSpell> {
    let mut spells: Vec<BadSpell> = Vec::new();
    let hours = if config.mix.bad_workers > 0.0 { i64::from(config.weeks) * 7 * 24 } else { 0 };
    for time in (0..hours).map(|hour| start + TimeDelta::hours(hour)) {
        for worker in 0..workers {
            let is_bad = spells.iter().any(|spell| spell.worker == worker && spell.end > time);
            if rng.f64() < 0.0006 * config.mix.bad_workers && !is_bad {
                // From three hours to five days.
                let minutes = 180.0 * 40_f64.powf(rng.f64());
                spells.push(BadSpell {
                    worker,
                    start: time,
                    end: time + TimeDelta::minutes(minutes as i64),
                    chance: if rng.bool() { 1.0 } else { 0.15 + 0.55 * rng.f64() },
                    fault: invent_fault(spells.len(), rng),
                });
            }
        }
    }
    spells
}

fn invent_fault(id: usize, rng: &mut Rng) -> Fault {
    Fault::Among(match rng.u8(..10) {
        0..=2 => return Fault::Memory,
        3 => vec![Cause::DiskFull],
        4 => vec![Cause::Killed, Cause::Timeout],
        5 => vec![Cause::Checkout],
        6 => vec![Cause::Timeout],
        7 => vec![Cause::Link { symbol: format!("lostLibrary{id}") }],
        _ => vec![Cause::Test {
            test: tree::lit_name("llvm", &tree::test_path(rng, None)),
            reason: format!("Device{id} != nullptr"),
        }],
    })
}

impl BadSpell {
    /// How it fails a build of some projects, if it does.
    pub(crate) fn met(&self, built: &[&str], rng: &mut Rng) -> Option<Cause> {
        if rng.f64() >= self.chance {
            return None;
        }
        let project = rng.choice(built)?;
        match &self.fault {
            Fault::Among(causes) => rng.choice(causes).cloned(),
            Fault::Memory if rng.u8(..5) == 0 => {
                Some(Cause::CompilerCrash { file: tree::source(rng, project, None) })
            }
            Fault::Memory => Some(Cause::Test {
                test: tree::lit_name(project, &tree::test_path(rng, None)),
                reason: format!("Node{} != nullptr", rng.u8(..6)),
            }),
        }
    }
}
