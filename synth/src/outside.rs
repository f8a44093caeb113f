//! What fails many builders and is in no commit: a mirror, a certificate, an upgrade or a date. A test
//! that has just become flaky looks much the same.

use std::ops::Range;

use chrono::TimeDelta;
use fastrand::Rng;

use crate::fleet::{self, BUILDERS};
use crate::logs::Cause;
use crate::{Config, Time, Trouble, tree};

pub struct Event {
    trouble: Trouble,
    /// When it holds for each builder that it reaches.
    reach: Vec<(usize, Range<Time>)>,
    /// How far into a build it strikes, from 0 to 1.
    stage: f64,
    chance: f64,
    cause: Cause,
}

pub fn events(config: &Config, start: Time, rng: &mut Rng) -> Vec<Event> {
    let (mut events, mix) = (Vec::new(), config.mix);
    let hours = if mix.outside > 0.0 { i64::from(config.weeks) * 7 * 24 } else { 0 };
    for hour in 0..hours {
        let time = start + TimeDelta::hours(hour) + TimeDelta::minutes(rng.i64(..).rem_euclid(60));
        if rng.f64() < 0.012 * mix.outside {
            events.push(outside_cause(fleet::size(mix), time, hour, rng));
        }
        if rng.f64() < 0.005 * mix.outside {
            events.push(new_flake(fleet::size(mix), time, hour, rng));
        }
    }
    events
}

fn outside_cause(builders: usize, start: Time, id: i64, rng: &mut Rng) -> Event {
    let project = ["llvm", "clang"][rng.usize(..2)];
    let test = tree::lit_name(project, &tree::test_path(rng, None));
    // An upgrade reaches each machine in its own time, and the rest strike all at once.
    let (cause, stage, spread) = match rng.u8(..6) {
        0 => (Cause::Unreachable, 0.0, 0),
        1 => (Cause::Download { package: format!("sim-package-{id}") }, 0.1, 0),
        2 => (Cause::Test { test, reason: format!("Certificate{id}.isValid()") }, 0.8, 0),
        3 => (Cause::Test { test, reason: format!("Today < Deadline{id}") }, 0.8, 0),
        4 => (Cause::Test { test, reason: format!("Version == Expected{id}") }, 0.8, 120),
        _ => {
            let file = tree::source(rng, project, None);
            (Cause::Compile { file, symbol: format!("removedBuiltin{id}") }, 0.3, 120)
        }
    };
    let minutes = spread + (40.0 * 25_f64.powf(rng.f64())) as i64;
    let share = 0.3 + 0.7 * rng.f64();
    let mut reach = Vec::new();
    for (builder, own) in BUILDERS.iter().enumerate().take(builders) {
        let [begins, ends] = [0, minutes].map(|at| TimeDelta::minutes(at + rng.i64(0..=spread)));
        if rng.f64() < share && own.projects.contains(&project) {
            reach.push((builder, start + begins..start + ends));
        }
    }
    let is_patchy = stage < 0.2 && rng.u8(..3) == 0;
    let chance = if is_patchy { 0.6 } else { 1.0 };
    Event { trouble: Trouble::Outside, reach, stage, chance, cause }
}

fn new_flake(builders: usize, start: Time, id: i64, rng: &mut Rng) -> Event {
    let project = ["llvm", "clang"][rng.usize(..2)];
    let end = start + TimeDelta::hours(rng.i64(12..200));
    let runs_it = |builder: &usize| BUILDERS[*builder].projects.contains(&project);
    Event {
        trouble: Trouble::NewFlake,
        reach: (0..builders).filter(runs_it).map(|builder| (builder, start..end)).collect(),
        stage: 0.8,
        chance: 0.02 * 10_f64.powf(rng.f64()),
        cause: Cause::Test {
            test: tree::lit_name(project, &tree::test_path(rng, None)),
            reason: format!("Order{id} == Expected"),
        },
    }
}

impl Event {
    /// How it fails a build that runs for `length`, if it does.
    pub fn met(
        &self,
        builder: usize,
        started: Time,
        length: TimeDelta,
        rng: &mut Rng,
    ) -> Option<(Trouble, Cause)> {
        let moment = started + TimeDelta::seconds((length.as_seconds_f64() * self.stage) as i64);
        let holds = self.reach.iter().any(|(own, time)| *own == builder && time.contains(&moment));
        (holds && rng.f64() < self.chance).then(|| (self.trouble, self.cause.clone()))
    }
}
