//! The builders, and the builds that they run on the commits.

use chrono::TimeDelta;
use fastrand::Rng;

use crate::logs::Cause;
use crate::outside::Event;
use crate::tree::{affects, flaky_test, project_of, race};
use crate::troubles::{self, Fault};
use crate::{Build, Commit, Mix, Time, Trouble, World};

#[derive(Clone, Copy, PartialEq)]
pub enum Habit {
    /// Builds all the changes that are waiting.
    Batches,
    /// Builds each change alone.
    EveryCommit,
    /// Builds each change alone, and only the projects that it affects.
    Selective,
    /// Builds all that are waiting, and only the projects that they affect.
    SelectiveBatches,
    /// Isn't started by changes to LLVM itself, although they can break it.
    IgnoresLlvm,
}

pub struct Builder {
    pub name: &'static str,
    pub checkout: &'static str,
    minutes: f64,
    habit: Habit,
    pub projects: &'static [&'static str],
    /// The chance that a build meets a flaky test of the last of `projects`.
    flakes: f64,
    timeouts: f64,
    races: f64,
}

const ALL: &[&str] = &["llvm", "lld", "mlir", "lldb", "compiler-rt", "openmp", "clang"];
const CORE: &[&str] = &["llvm", "clang"];

#[rustfmt::skip]
pub const BUILDERS: &[Builder] = &[
    builder("sim-clang-x86_64-debian-fast", "/b/1/fast/llvm.src/", 6.0, Habit::EveryCommit, CORE, [0.001, 0.0, 0.002]),
    builder("sim-clang-aarch64-linux-quick", "../llvm/", 10.0, Habit::Batches, CORE, [0.015, 0.001, 0.0]),
    builder("sim-sanitizer-x86_64-linux", "/home/b/asan/build/llvm-project/", 25.0, Habit::Batches, &["llvm", "clang", "lld", "compiler-rt"], [0.1, 0.002, 0.0]),
    builder("sim-offload-amdgpu-runtime", "/home/bot/offload/llvm.src/", 6.0, Habit::EveryCommit, &["llvm", "clang", "openmp"], [0.05, 0.015, 0.0]),
    builder("sim-lldb-aarch64-ubuntu", "/home/bot/lldb/llvm-project/", 12.0, Habit::Batches, &["llvm", "clang", "lldb"], [0.08, 0.002, 0.0]),
    builder("sim-premerge-x86_64-win", "C:/buildbot/win/llvm-project/", 12.0, Habit::SelectiveBatches, &["clang", "mlir", "lld", "llvm"], [0.004, 0.001, 0.002]),
    builder("sim-clang-ppc64le-rhel", "/home/bot/ppc/llvm-project/", 35.0, Habit::Batches, CORE, [0.01, 0.04, 0.0]),
    builder("sim-sanitizer-aarch64-linux", "/home/b/hwasan/build/llvm-project/", 60.0, Habit::Batches, &["llvm", "clang", "compiler-rt"], [0.1, 0.0, 0.0]),
    builder("sim-mlir-x86_64-gcc-ubuntu", "/home/bot/gcc/llvm-project/", 9.0, Habit::Batches, &["llvm", "mlir"], [0.002, 0.0, 0.015]),
    builder("sim-llvm-aarch64-darwin", "/Users/bot/darwin/llvm-project/", 20.0, Habit::Batches, &["clang", "lld", "llvm"], [0.02, 0.0, 0.0]),
    builder("sim-mlir-s390x-linux", "/home/bot/s390x/llvm/", 15.0, Habit::IgnoresLlvm, &["mlir"], [0.002, 0.0, 0.0]),
    builder("sim-premerge-x86_64-linux", "/b/2/premerge/llvm-project/", 7.0, Habit::Selective, ALL, [0.004, 0.001, 0.001]),
    builder("sim-offload-amdgpu-runtime-2", "/home/bot/offload2/llvm.src/", 7.0, Habit::EveryCommit, &["llvm", "clang", "openmp"], [0.03, 0.01, 0.0]),
    builder("sim-lld-x86_64-debian-fast", "/b/1/lld/llvm.src/", 5.0, Habit::EveryCommit, &["llvm", "lld"], [0.001, 0.0, 0.001]),
    builder("sim-arc-x86_64-linux", "/b/arc/llvm-project/", 8.0, Habit::Batches, CORE, [0.002, 0.0, 0.0]),
    builder("sim-expensive-x86_64-ubuntu", "/b/checks/llvm-project/", 30.0, Habit::Batches, &["llvm"], [0.004, 0.004, 0.0]),
    builder("sim-cross-armv7-win", "C:/buildbot/cross/llvm-project/", 18.0, Habit::Batches, &["llvm", "lld", "clang"], [0.01, 0.002, 0.002]),
    builder("sim-debugger-x86_64-debian", "/b/debugger/llvm-project/", 9.0, Habit::Batches, &["llvm", "clang", "lldb"], [0.03, 0.001, 0.0]),
    builder("sim-nvptx-x86_64-ubuntu", "/b/nvptx/llvm-project/", 5.0, Habit::EveryCommit, &["llvm"], [0.001, 0.0, 0.0]),
    builder("sim-flang-aarch64-linux", "/b/flang/llvm-project/", 22.0, Habit::Batches, &["llvm", "clang", "mlir"], [0.003, 0.001, 0.006]),
    builder("sim-stage2-riscv64-linux", "/b/stage2/llvm-project/", 140.0, Habit::Batches, CORE, [0.02, 0.02, 0.0]),
    builder("sim-sie-x86_64-ubuntu", "/b/sie/llvm-project/", 6.0, Habit::EveryCommit, &["llvm", "lld", "clang"], [0.002, 0.0, 0.0]),
    builder("sim-solaris-sparcv9", "/b/solaris/llvm-project/", 45.0, Habit::Batches, CORE, [0.02, 0.005, 0.0]),
    builder("sim-openmp-s390x-linux", "/b/openmp/llvm-project/", 14.0, Habit::Batches, &["llvm", "clang", "openmp"], [0.04, 0.004, 0.0]),
    builder("sim-fuchsia-x86_64-linux", "/b/fuchsia/llvm-project/", 16.0, Habit::SelectiveBatches, &["llvm", "lld", "clang"], [0.003, 0.001, 0.0]),
    builder("sim-hexagon-x86_64-elf", "/b/hexagon/llvm-project/", 11.0, Habit::Batches, CORE, [0.002, 0.0, 0.001]),
];

/// The two builders after the first twelve are siblings of others, and run only where there are
/// troubles to share.
pub fn size(mix: Mix) -> usize {
    let usual = if mix.troubles > 0.0 { 14 } else { 12 };
    BUILDERS.len().min(usual + mix.more_builders)
}

/// The builders that share a machine or an owner's image. The third pair's names don't show it.
pub const SITES: &[&[usize]] =
    &[&[0, 13], &[3, 12], &[1, 4], &[2, 7], &[5, 11], &[6], &[8], &[9], &[10]];

const fn builder(
    name: &'static str,
    checkout: &'static str,
    minutes: f64,
    habit: Habit,
    projects: &'static [&'static str],
    [flakes, timeouts, races]: [f64; 3],
) -> Builder {
    Builder { name, checkout, minutes, habit, projects, flakes, timeouts, races }
}

impl Builder {
    fn is_started_by(&self, commit: &Commit) -> bool {
        let mut changed = commit.files.iter().map(|file| project_of(file));
        changed.any(|changed| match self.habit {
            Habit::IgnoresLlvm => self.projects.contains(&changed),
            _ => self.projects.iter().any(|project| affects(changed, project)),
        })
    }

    fn builds_for(&self, changes: &[&Commit]) -> Vec<&'static str> {
        let is_selective = matches!(self.habit, Habit::Selective | Habit::SelectiveBatches);
        let is_affected = |project: &&str| {
            let mut files = changes.iter().flat_map(|commit| &commit.files);
            !is_selective || files.any(|file| affects(project_of(file), project))
        };
        self.projects.iter().copied().filter(is_affected).collect()
    }
}

/// A fault of the machine, which comes and goes for some hours.
struct Burst {
    until: Time,
    cause: Cause,
}

/// What the builders run into, beside the commits.
pub struct Conditions<'a> {
    pub world: &'a World,
    pub faults: Vec<Fault>,
    pub events: Vec<Event>,
    pub mix: Mix,
}

/// A builder's workers, each with the time from which it is free.
struct Pool(Vec<(usize, Time)>);

impl Pool {
    fn of(builder: usize, world: &World) -> Self {
        let own =
            world.workers.iter().enumerate().filter(|(_, own)| own.builders.contains(&builder));
        Pool(own.map(|(worker, _)| (worker, Time::MIN_UTC)).collect())
    }

    /// Any worker that is free when a build can start, and that time.
    fn take(&self, earliest: Time, rng: &mut Rng) -> (usize, Time) {
        let started = self.0.iter().map(|(_, free)| earliest.max(*free)).min().unwrap_or(earliest);
        let free = Vec::from_iter(self.0.iter().filter(|(_, free)| *free <= started));
        (free[if free.len() > 1 { rng.usize(..free.len()) } else { 0 }].0, started)
    }

    fn keep_busy(&mut self, build: &Build) {
        for (_, free) in self.0.iter_mut().filter(|(worker, _)| *worker == build.worker) {
            *free = build.finished;
        }
    }
}

pub fn run(conditions: &Conditions<'_>, rng: &mut Rng) -> Vec<Build> {
    (0..size(conditions.mix)).flat_map(|builder| run_one(conditions, builder, rng)).collect()
}

fn run_one(conditions: &Conditions<'_>, id: usize, rng: &mut Rng) -> Vec<Build> {
    let Conditions { world, ref faults, ref events, mix } = *conditions;
    let (builder, mut pool) = (&BUILDERS[id], Pool::of(id, world));
    // Builders that take each change alone are kept fast enough to.
    let is_fast = matches!(builder.habit, Habit::EveryCommit | Habit::Selective);
    let usual_seconds = builder.minutes * if is_fast { 1.0 } else { mix.slowness } * 60.0;
    let watched: Vec<usize> = (0..world.commits.len())
        .filter(|index| builder.is_started_by(&world.commits[*index]))
        .collect();
    let mut breakages: Vec<usize> = (0..world.breakages.len())
        .filter(|index| world.breakages[*index].builders.contains(&id))
        .collect();
    breakages.sort_by_key(|index| std::cmp::Reverse(world.breakages[*index].start));
    let (mut builds, mut waiting, mut active) =
        (Vec::<Build>::new(), watched.as_slice(), Vec::new());
    let mut burst = Burst { until: Time::MIN_UTC, cause: Cause::DiskFull };
    while let Some(first) = waiting.first() {
        let last_start = builds.last().map_or(Time::MIN_UTC, |last| last.started);
        let (worker, started) = pool.take(world.commits[*first].time.max(last_start), rng);
        let count = match builder.habit {
            Habit::EveryCommit | Habit::Selective => 1,
            _ => waiting.partition_point(|index| world.commits[*index].time <= started),
        };
        let (taken, rest) = waiting.split_at(count);
        waiting = rest;
        let changes: Vec<&Commit> = taken.iter().map(|index| &world.commits[*index]).collect();
        let (head, built) = (changes[count - 1].time, builder.builds_for(&changes));

        while let Some(begun) = breakages.pop_if(|index| world.breakages[*index].start <= head) {
            active.push(begun);
        }
        active.retain(|index| world.breakages[*index].end > head);
        let shown = active.iter().filter(|index| built.contains(&world.breakages[**index].project));
        // A build error stops the build before any test.
        let mut breakage =
            shown.min_by_key(|index| world.breakages[**index].causes[0].kind() == "test").copied();
        if mix.bad_workers == 0.0 && rng.f64() < 0.0015 * mix.noise {
            let causes = [Cause::DiskFull, Cause::DiskFull, Cause::Killed, Cause::Checkout];
            burst = Burst {
                until: started + TimeDelta::minutes(rng.i64(10..400)),
                cause: causes[rng.usize(..4)].clone(),
            };
        }
        let length = TimeDelta::seconds(usual_seconds as i64);
        let met = met_on_worker(world, worker, started, &built, rng)
            .or_else(|| events.iter().find_map(|event| event.met(id, started, length, rng)));
        // Whichever comes first in the build hides the other.
        let met = met.filter(|(_, cause)| match breakage {
            Some(index) if cause.kind() == "test" || cause.kind() == "timeout" => {
                world.breakages[index].causes[0].kind() == "test" && rng.bool()
            }
            _ => true,
        });
        let (mut trouble, met) = met.unzip();
        let mut cause = if started < burst.until && rng.bool() {
            breakage = None;
            Some(burst.cause.clone())
        } else if met.is_some() {
            breakage = None;
            met
        } else if let Some(breakage) = breakage {
            rng.choice(&world.breakages[breakage].causes).cloned()
        } else if let Some(cause) = troubles::met_by(id, head, faults, rng) {
            trouble = Some(Trouble::Local);
            Some(cause)
        } else {
            troubles::first_flake(changes[count - 1], &built, mix, rng)
                .or_else(|| noise(builder, &built, mix, rng))
        };
        if cause.is_some() && rng.u8(..40) == 0 {
            cause = Some(Cause::Hidden);
        }
        let seconds = usual_seconds * (0.6 + 0.8 * rng.f64());
        builds.push(Build {
            builder: id,
            worker,
            number: 1000 + builds.len() as i64,
            started,
            finished: started + TimeDelta::seconds(seconds as i64),
            commit: taken[count - 1],
            changes: count,
            follows_green: builds.last().is_some_and(|last| !last.failed()),
            is_forced: false,
            breakage,
            trouble,
            cause,
        });
        builds.extend(builds.last().and_then(|last| troubles::forced_after(last, mix, rng)));
        builds.last().iter().for_each(|last| pool.keep_busy(last));
    }
    builds
}

fn met_on_worker(
    world: &World,
    worker: usize,
    time: Time,
    built: &[&str],
    rng: &mut Rng,
) -> Option<(Trouble, Cause)> {
    let mut spells = world.bad_spells.iter();
    let index =
        spells.position(|own| own.worker == worker && (own.start..own.end).contains(&time))?;
    Some((Trouble::BadWorker(index), world.bad_spells[index].met(built, rng)?))
}

/// A failure that no change caused.
fn noise(builder: &Builder, built: &[&str], mix: Mix, rng: &mut Rng) -> Option<Cause> {
    let troubled = builder.projects.last()?;
    if rng.f64() < builder.flakes * mix.noise && built.contains(troubled) {
        Some(flaky_test(rng, troubled, built))
    } else if rng.f64() < builder.timeouts * mix.noise {
        Some(Cause::Timeout)
    } else if rng.f64() < builder.races * mix.noise {
        Some(race(rng, built.last()?))
    } else {
        None
    }
}
