//! What misleads a reader of the mail: builders that make new failures by themselves, and real
//! breakages that look like noise. [`Mix::troubles`] scales all of it.

use chrono::TimeDelta;
use fastrand::Rng;

use crate::fleet::{self, BUILDERS, SITES};
use crate::logs::Cause;
use crate::world::Simulation;
use crate::{Build, Commit, Mix, Pr, Time, tree};

/// A time in which some builders fail, whatever they build.
pub struct Fault {
    builders: Vec<usize>,
    start: Time,
    end: Time,
    /// The chance that a build meets it.
    chance: f64,
    causes: Vec<Cause>,
}

/// With no troubles this draws no number, so the rest of the world stays the same.
pub fn happens(chance: f64, mix: Mix, rng: &mut Rng) -> bool {
    mix.troubles > 0.0 && rng.f64() < chance * mix.troubles
}

fn failed_test(project: &str, path: &str, reason: &str) -> Cause {
    Cause::Test { test: tree::lit_name(project, path), reason: reason.to_owned() }
}

impl Simulation<'_> {
    pub fn invent_faults(&mut self, start: Time) -> Vec<Fault> {
        let mut faults = Vec::new();
        for hour in 0..i64::from(self.config.weeks) * 7 * 24 {
            let time = start + TimeDelta::hours(hour);
            if self.trouble(0.04) {
                faults.push(self.stale_folder(time, hour));
            }
            if self.trouble(0.008) {
                faults.push(self.upgraded_compiler(time, hour));
            }
            if self.trouble(0.015) {
                faults.push(self.overload(time));
            }
            if self.trouble(0.003) {
                faults.extend(self.leftover_file(time, hour));
            }
        }
        faults
    }

    fn site(&mut self) -> Vec<usize> {
        SITES[self.rng.usize(..SITES.len())].to_vec()
    }

    /// An incremental build goes wrong, until its owner cleans the folder.
    fn stale_folder(&mut self, start: Time, id: i64) -> Fault {
        let builder = self.rng.usize(..fleet::size(self.config.mix));
        let cause = if self.rng.bool() {
            Cause::Link { symbol: format!("stale{id}") }
        } else {
            let file = tree::source(&mut self.rng, BUILDERS[builder].projects[0], None);
            Cause::Compile { file, symbol: format!("stale{id}") }
        };
        let end = self.later(start, 15..300);
        Fault { builders: vec![builder], start, end, chance: 1.0, causes: vec![cause] }
    }

    /// A site's new compiler rejects old code, until someone changes that code.
    fn upgraded_compiler(&mut self, start: Time, id: i64) -> Fault {
        let file = tree::source(&mut self.rng, "llvm", None);
        let end = self.later(start, 120..1800);
        let fix = Pr {
            title: "Fix the build with a newer compiler".into(),
            projects: vec!["llvm"],
            files: vec![file.clone()],
            ..Pr::default()
        };
        let change = self.open(fix, 0, end, "");
        self.merge(&change, "", true);
        let causes = vec![Cause::Compile { file, symbol: format!("deprecated{id}") }];
        Fault { builders: self.site(), start, end, chance: 1.0, causes }
    }

    /// A busy site times out, and fails a test that depends on timing.
    fn overload(&mut self, start: Time) -> Fault {
        let path = tree::test_path(&mut self.rng, None);
        let causes = vec![Cause::Timeout, failed_test("llvm", &path, "Elapsed < Limit")];
        Fault { builders: self.site(), start, end: self.later(start, 60..300), chance: 0.4, causes }
    }

    /// A test left a file in the source tree, which each site trips over in its own time.
    fn leftover_file(&mut self, time: Time, id: i64) -> Vec<Fault> {
        let cause = failed_test("llvm", &format!("Part0/leftover-{id}.ll"), "HasRunLine");
        let mut faults = Vec::new();
        for _ in 0..3 {
            let start = self.later(time, 0..14_400);
            let end = self.later(start, 30..300);
            faults.push(Fault {
                builders: self.site(),
                start,
                end,
                chance: 1.0,
                causes: vec![cause.clone()],
            });
        }
        faults
    }

    /// Now and then a real breakage looks like something that could be excused.
    pub fn disguise(
        &mut self,
        (project, causes): (&'static str, Vec<Cause>),
    ) -> (&'static str, Vec<Cause>) {
        // This is the flakiest test of every suite.
        let flaky = "Signals/sim-flake-1.ll";
        let cause = match &causes[0] {
            Cause::Link { .. } if self.trouble(0.2) => Cause::BareLink,
            Cause::Test { reason, .. } if self.trouble(0.05) => failed_test(project, flaky, reason),
            real @ Cause::Test { .. } if self.trouble(0.05) => {
                Cause::Tests(Box::new([failed_test(project, flaky, "Attempts < 1"), real.clone()]))
            }
            // A test that lists every pass breaks in the same words each time.
            Cause::Test { .. } if project == "llvm" && self.trouble(0.06) => {
                failed_test(project, "CodeGen/M68k/pipeline.ll", "Passes == Expected")
            }
            _ => return (project, causes),
        };
        (project, vec![cause])
    }
}

/// How a builder's own fault fails its build of the commit from `time`, if one does.
pub fn met_by(builder: usize, time: Time, faults: &[Fault], rng: &mut Rng) -> Option<Cause> {
    let fault = faults.iter().find(|fault| {
        fault.builders.contains(&builder) && (fault.start..fault.end).contains(&time)
    })?;
    if rng.f64() < fault.chance { rng.choice(&fault.causes).cloned() } else { None }
}

/// A test that has never failed before flakes, in the very project that the commit changed.
pub fn first_flake(commit: &Commit, built: &[&str], mix: Mix, rng: &mut Rng) -> Option<Cause> {
    let project = tree::project_of(commit.files.first()?);
    if !built.contains(&project) || !happens(0.001, mix, rng) {
        return None;
    }
    let backend = commit.files[0].split_once("/Target/").map(|(_, rest)| tree::project_of(rest));
    Some(failed_test(project, &tree::test_path(rng, backend), "Order == Expected"))
}

/// The build that an owner forces after a failure, to see whether the commit before it passes.
pub fn forced_after(failed: &Build, mix: Mix, rng: &mut Rng) -> Option<Build> {
    if !failed.failed() || !failed.follows_green || !happens(0.04, mix, rng) {
        return None;
    }
    Some(Build {
        builder: failed.builder,
        worker: failed.worker,
        number: failed.number + 1,
        started: failed.finished,
        finished: failed.finished + (failed.finished - failed.started),
        commit: failed.commit.checked_sub(failed.changes)?,
        changes: 0,
        follows_green: false,
        is_forced: true,
        breakage: None,
        trouble: None,
        cause: None,
    })
}
