//! Simulates people and their changes: what breaks, and the reverts and fixes that end it.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use fastrand::Rng;

use crate::logs::Cause;
use crate::mailer::FIRST_PR;
use crate::{
    Breakage, Config, Pr, Time, World, fleet, machines, other_bots, outside, tree, troubles,
    wordings,
};

const REPOSITORY: &str = "https://github.com/llvm/llvm-project";
/// Monday 2025-03-03.
const START: i64 = 1_740_960_000;

pub struct Person {
    pub login: String,
    pub name: String,
}

/// A PR with what the mail may not show.
#[derive(Clone)]
pub struct Change {
    pub index: usize,
    pub author: usize,
    pub merged: Time,
    pub hash: String,
}

pub struct Simulation<'a> {
    pub config: &'a Config,
    pub rng: Rng,
    pub people: Vec<Person>,
    pub world: World,
    /// People whose name some mail shows beside their login, with the login as it is shown.
    pub known: BTreeMap<usize, String>,
    /// PRs, by index, whose author only the commit mail names.
    pub named_by_commit: Vec<(usize, usize)>,
}

pub fn generate(config: &Config) -> World {
    let person = |number: usize| Person {
        login: format!("Sim-Dev-{number}"),
        name: match number % 10 {
            3 => format!("Simulated Dév {number}"),
            4 => format!("Simulated (Sim) Dev {number}"),
            5 | 6 => format!("Simulated Namesake {}", number / 10),
            7 => String::new(),
            _ => format!("Simulated Dev {number}"),
        },
    };
    let start = Time::from_timestamp(START, 0).unwrap_or_default();
    let mut simulation = Simulation {
        config,
        rng: Rng::with_seed(config.seed),
        people: (0..config.people).map(person).collect(),
        world: World { outage: (start + TimeDelta::days(9)).date_naive(), ..World::default() },
        known: BTreeMap::new(),
        named_by_commit: Vec::new(),
    };
    simulation.world.workers = machines::workers(config, &mut simulation.rng);
    for week in 0..i64::from(config.weeks) {
        let mut times: Vec<TimeDelta> =
            (0..config.prs_a_week).map(|_| simulation.time_in_week()).collect();
        times.sort();
        times
            .into_iter()
            .for_each(|time| simulation.live_one_pr(start + TimeDelta::weeks(week) + time));
    }
    let faults = simulation.invent_faults(start);
    simulation.world.commits.sort_by_key(|commit| commit.time);
    let Simulation { world, rng, .. } = &mut simulation;
    world.bad_spells = machines::bad_spells(world.workers.len(), config, start, rng);
    let events = outside::events(config, start, rng);
    let builds = fleet::run(&fleet::Conditions { world, faults, events, mix: config.mix }, rng);
    wordings::link_builds(&mut simulation.world, &builds, &mut simulation.rng);
    builds.iter().for_each(|build| simulation.report(build));
    simulation.settle_authors();
    let mut world = World { builds, ..simulation.world };
    other_bots::add(&mut world, config);
    world.mails.sort_by_key(|mail| mail.time);
    world.failures.sort_by_key(|failure| failure.time);
    world
}

impl Simulation<'_> {
    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(0..100) < percent
    }

    /// Whether a trouble with this usual chance happens.
    pub fn trouble(&mut self, chance: f64) -> bool {
        troubles::happens(chance, self.config.mix, &mut self.rng)
    }

    fn has_bad_workers(&self) -> bool {
        self.config.mix.bad_workers > 0.0
    }

    pub fn later(&mut self, time: Time, minutes: std::ops::Range<i64>) -> Time {
        time + TimeDelta::seconds(self.rng.i64(minutes.start * 60..minutes.end * 60))
    }

    /// Nights and weekends are quiet.
    fn time_in_week(&mut self) -> TimeDelta {
        loop {
            let time = TimeDelta::seconds(self.rng.i64(..).rem_euclid(7 * 86_400));
            let by_day = if time.num_days() < 5 { 100 } else { 30 };
            if self.chance(if time.num_hours() % 24 < 7 { by_day * 2 / 5 } else { by_day }) {
                return time;
            }
        }
    }

    fn live_one_pr(&mut self, merged: Time) {
        let mut pr = tree::invent_pr(&mut self.rng, self.world.prs.len());
        let invalid_path =
            self.trouble(0.0005).then(|| format!("{}/test/Inputs/aux.ll", pr.projects[0]));
        pr.files.extend(invalid_path.clone());
        let author = tree::skewed(&mut self.rng, self.people.len());
        // People mention recent culprits without repairing them.
        let description = match self.world.breakages.last().map(|breakage| breakage.culprit) {
            Some(culprit) if self.chance(3) => format!("This uses the helper from #{culprit}."),
            _ => String::new(),
        };
        let Some(change) = self.bring_to_main(pr, author, merged, &description) else { return };
        if let Some(file) = invalid_path {
            self.break_until_mended(&change, "llvm", vec![Cause::InvalidPath { file }]);
        } else if self.rng.f64() < self.config.mix.breakages
            && let Some(breakage) =
                tree::invent_breakage(&mut self.rng, &self.world.prs[change.index])
        {
            let (project, causes) = self.disguise(breakage);
            self.break_until_mended(&change, project, causes);
        } else {
            self.revisit_innocent(&change);
        }
    }

    /// `None` for a PR that never merges.
    fn bring_to_main(
        &mut self,
        pr: Pr,
        author: usize,
        merged: Time,
        description: &str,
    ) -> Option<Change> {
        // With no pushes this draws no number, so the rest of the world stays the same.
        if self.config.mix.pushes > 0.0 && self.rng.f64() < self.config.mix.pushes {
            let index = self.world.prs.len();
            let change = Change { index, author, merged, hash: self.hash() };
            let (number, title) = (FIRST_PR + index as i64, pr.title.clone());
            self.world.prs.push(Pr { number, is_pushed: true, merged_at: Some(merged), ..pr });
            self.push_directly(&change, &title);
            return Some(change);
        }
        let change = self.open(pr, author, merged, description);
        if self.chance(8) {
            return None;
        }
        let is_mailed = self.rng.f64() >= self.config.mix.lost_mail;
        self.merge(&change, description, is_mailed);
        Some(change)
    }

    /// How people name a change in a sentence, and its page.
    fn names_of(&self, change: &Change) -> (String, String) {
        let Pr { number, is_pushed, .. } = self.world.prs[change.index];
        if is_pushed {
            (change.hash[..12].to_owned(), format!("{REPOSITORY}/commit/{}", change.hash))
        } else {
            (format!("#{number}"), format!("{REPOSITORY}/pull/{number}"))
        }
    }

    /// People also revert and amend changes for reasons that no builder saw.
    fn revisit_innocent(&mut self, change: &Change) {
        if self.trouble(0.007) && self.world.prs[change.index].merged_at.is_some() {
            let time = self.later(change.merged, 60..10_000);
            self.revert(change, time);
        } else if self.trouble(0.04) {
            let time = self.later(change.merged, 30..10_000);
            let (title, description) =
                wordings::afterthought(&self.names_of(change).0, &mut self.rng);
            self.follow_up(change, title, &description, change.author, time);
        }
    }

    fn break_until_mended(&mut self, change: &Change, project: &'static str, causes: Vec<Cause>) {
        let share = [1.0, 1.0, 0.5, 0.2][self.rng.usize(..4)];
        let mut builders: Vec<usize> =
            (0..fleet::size(self.config.mix)).filter(|_| self.rng.f64() < share).collect();
        // A breakage of one platform looks like a bad worker.
        if self.has_bad_workers() && self.chance(12) {
            builders =
                self.world.workers[self.rng.usize(..self.world.workers.len())].builders.clone();
        }
        // Most last an hour or two, and a few for days.
        let minutes = 15.0 * (self.config.mix.longest_hours * 4.0).powf(self.rng.f64().powf(1.7));
        let end = change.merged + TimeDelta::seconds((minutes * 60.0) as i64);
        let pr = &self.world.prs[change.index];
        let (culprit, ending) = (pr.number, self.rng.u8(0..10));
        let is_reverted = ending < 4 && pr.merged_at.is_some();
        self.world.breakages.push(Breakage {
            culprit,
            commit: change.hash.clone(),
            start: change.merged,
            end,
            end_is_named: ending < 8,
            project,
            causes: causes.clone(),
            builders,
        });
        if !is_reverted {
            return self.fix(change, end, ending < 8, &causes);
        }
        if let Some(reland) = self.revert(change, end)
            && self.chance(25)
        {
            self.break_until_mended(&reland, project, causes);
        }
    }

    /// Opens and merges a PR to the same files as the change.
    fn follow_up(
        &mut self,
        change: &Change,
        title: String,
        description: &str,
        author: usize,
        time: Time,
    ) -> Change {
        let Pr { projects, targets, files, .. } = self.world.prs[change.index].clone();
        let next = self.open(
            Pr { title, projects, targets, files, ..Pr::default() },
            author,
            time,
            description,
        );
        self.merge(&next, description, true);
        next
    }

    fn fix(&mut self, change: &Change, time: Time, is_named: bool, causes: &[Cause]) {
        let (usual_name, page) = self.names_of(change);
        let pr = &mut self.world.prs[change.index];
        let (number, id) = (pr.number, change.index);
        // Without the culprit's commit mail, its hash would name nothing.
        let name = if pr.merged_at.is_some() && self.rng.bool() {
            change.hash[..12].to_owned()
        } else {
            usual_name
        };
        pr.fixed_at = is_named.then_some(time);
        let tags: String = pr.targets.iter().map(|target| format!("[{target}]")).collect();
        let (title, description) = match self.rng.u8(0..3) {
            _ if !is_named => (format!("Add simulated guard {id}"), String::new()),
            0 => (format!("Fix build after {name}"), String::new()),
            1 => (format!("Add simulated guard {id}"), format!("Follow-up to {name}.")),
            _ => (format!("Repair simulated test {id}"), format!("It was broken by {name}.")),
        };
        let title = format!("{tags} {title}").trim_start().to_owned();
        if !is_named && self.has_bad_workers() && self.chance(25) {
            // Like the end of an outside cause, nothing ties this fix to the breakage.
            let author = self.rng.usize(..self.people.len());
            let files = vec![tree::source(&mut self.rng, "llvm", None)];
            let fix = self.open(
                Pr { title, projects: vec!["llvm"], files, ..Pr::default() },
                author,
                time,
                "",
            );
            self.merge(&fix, "", true);
        } else if self.trouble(0.7) {
            let (title, description) =
                wordings::fix(is_named.then_some((number, &name, &page)), &mut self.rng);
            let Pr { projects, targets, mut files, .. } = self.world.prs[change.index].clone();
            if self.rng.bool()
                && let Some(failing) = tree::failing_file(&causes[0])
            {
                files = vec![failing];
            }
            let author =
                if self.chance(60) { change.author } else { self.rng.usize(..self.people.len()) };
            let fix = self.open(
                Pr { title, projects, targets, files, ..Pr::default() },
                author,
                time,
                &description,
            );
            self.merge(&fix, &description, true);
        } else if self.rng.bool() {
            self.follow_up(change, title, &description, change.author, time);
        } else {
            let fix = Change { merged: time, hash: self.hash(), ..*change };
            self.push_directly(&fix, &format!("{title}\n\n{description}"));
        }
    }

    /// Reverts the change. Returns its reland, if there is one.
    fn revert(&mut self, change: &Change, time: Time) -> Option<Change> {
        let Pr { title, number, is_pushed, .. } = self.world.prs[change.index].clone();
        let reverter = self.rng.usize(..self.people.len());
        let revert = if self.rng.bool() && !is_pushed {
            let description = format!("Reverts llvm/llvm-project#{number}");
            self.follow_up(change, format!("Revert \"{title}\""), &description, reverter, time)
        } else {
            let revert = Change { merged: time, hash: self.hash(), author: reverter, ..*change };
            let quoted = if is_pushed { title.clone() } else { format!("{title} (#{number})") };
            let message = format!("Revert \"{quoted}\"\n\nThis reverts commit {}.", change.hash);
            self.push_directly(&revert, &message);
            revert
        };
        self.world.prs[change.index].reverted_at = Some(time);
        if !self.chance(60) {
            return None;
        }
        let time = self.later(time, 200..6000);
        let undoes_revert = format!("This reverts commit {}.", revert.hash);
        let (title, description) = match self.rng.u8(0..3) {
            0 => (format!("Reapply \"{title}\""), undoes_revert),
            1 => (format!("Revert \"Revert \"{title}\"\""), undoes_revert),
            _ => (format!("Reland {title}"), format!("Relands {}", self.names_of(change).0)),
        };
        self.world.prs[change.index].relanded_at = Some(time);
        Some(self.follow_up(change, title, &description, reverter, time))
    }
}
