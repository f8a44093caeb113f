//! Simulates people, PRs and breakages, and sends the mail that they would cause.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::TimeDelta;
use fastrand::Rng;

use crate::logs::{BUILDERS, Cause, FLAKY_TESTS};
use crate::{BRANCH_LIST, Config, Failure, Mail, Pr, Time, World, bodies, other_bots};

/// Monday 2025-03-03.
const START: i64 = 1_740_960_000;
const FIRST_PR: i64 = 9_000_001;

/// Each backend with a way in which titles name it.
const BACKENDS: &[(&str, &str)] = &[
    ("AMDGPU", "[AMDGPU]"),
    ("RISCV", "[RISC-V]"),
    ("AArch64", "[AArch64][SVE]"),
    ("X86", "[x86]"),
    ("AMDGPU", "AMDGPU/GlobalISel:"),
    ("NVPTX", "[NVPTX]"),
    ("SPIRV", "[SPIR-V]"),
    ("PowerPC", "[PPC]"),
];

struct Person {
    login: String,
    name: String,
}

/// A PR with what the mail may not show.
#[derive(Clone)]
struct Change {
    index: usize,
    author: usize,
    merged: Time,
    hash: String,
}

struct Simulation<'a> {
    config: &'a Config,
    rng: Rng,
    people: Vec<Person>,
    world: World,
    /// People whose name some mail shows beside their login, with the login as it is shown.
    known: BTreeMap<usize, String>,
    /// PRs, by index, whose author only the commit mail names.
    named_by_commit: Vec<(usize, usize)>,
    builds: BTreeSet<(usize, i64)>,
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
        builds: BTreeSet::new(),
    };
    let spacing = TimeDelta::weeks(1).num_seconds() / i64::from(config.prs_a_week);
    let mut spreading = None;
    for slot in 0..i64::from(config.weeks * config.prs_a_week) {
        let merged = start + TimeDelta::seconds(slot * spacing + simulation.rng.i64(0..spacing));
        simulation.live_one_pr(merged, &mut spreading);
    }
    simulation.settle_authors();
    let mut world = simulation.world;
    other_bots::add(&mut world, config);
    world.mails.sort_by_key(|mail| mail.time);
    world
}

impl Simulation<'_> {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(0..100) < percent
    }

    /// Small numbers are the likeliest.
    fn skewed(&mut self, count: usize) -> usize {
        let draw = self.rng.f64();
        (draw * draw * count as f64) as usize
    }

    fn later(&mut self, time: Time, minutes: std::ops::Range<i64>) -> Time {
        time + TimeDelta::seconds(self.rng.i64(minutes.start * 60..minutes.end * 60))
    }

    /// `spreading` is a breakage that slow builders will pin on the next PR.
    fn live_one_pr(&mut self, merged: Time, spreading: &mut Option<Cause>) {
        let (pr, author) = (self.invent_pr(), self.skewed(self.people.len()));
        let change = self.open(pr, author, merged, "");
        if self.chance(8) {
            return;
        }
        // A few commit mails are never sent.
        if self.chance(98) {
            self.merge(&change, "");
        }
        if let Some(cause) = spreading.take() {
            let builder = self.rng.usize(..BUILDERS.len());
            self.report(&change, &cause, builder, false);
        }
        if self.chance(8) {
            let cause = self.break_something(&change);
            *spreading = self.chance(12).then(|| cause.clone());
            if self.chance(45) {
                self.revert(&change, &cause);
            }
        }
        while self.chance(17) {
            let (test, builder) = FLAKY_TESTS[self.skewed(FLAKY_TESTS.len())];
            let reason = format!("Attempts < {}", self.rng.u8(1..=2));
            self.report(&change, &Cause::Test { test: test.into(), reason }, builder, false);
        }
        if self.chance(4) {
            let causes = [
                Cause::DiskFull,
                Cause::DiskFull,
                Cause::Killed,
                Cause::Checkout,
                Cause::Timeout,
                Cause::Hidden,
            ];
            let (cause, builder) =
                (&causes[self.rng.usize(..causes.len())], self.rng.usize(..BUILDERS.len()));
            let caused_by_pr = matches!(cause, Cause::Timeout | Cause::Hidden) && self.rng.bool();
            self.report(&change, cause, builder, caused_by_pr);
        }
    }

    fn invent_pr(&mut self) -> Pr {
        let id = self.world.prs.len();
        let words = [
            "Fold a simulated pattern",
            "Rework the simulated cost model for wide vectors with masks (NFC)",
            "Fix the naïve simulated check",
        ];
        let words = format!("{} {id}", words[if self.chance(5) { 2 } else { self.rng.usize(..2) }]);
        let (backend, tag) = BACKENDS[self.skewed(BACKENDS.len())];
        let in_backend = |backend: &str| format!("llvm/lib/Target/{backend}/Sim{id}.cpp");
        let backend_files =
            vec![in_backend(backend), format!("llvm/test/CodeGen/{backend}/sim-{id}.ll")];
        let (core, clang) =
            (format!("llvm/lib/CodeGen/Sim{id}.cpp"), format!("clang/lib/Sema/Sim{id}.cpp"));
        let (title, projects, targets, files) = match self.rng.u8(0..20) {
            0..=7 => (format!("{tag} {words}"), vec!["llvm"], vec![backend], backend_files),
            8 => (words, vec!["llvm"], vec![backend], backend_files),
            9 => (
                format!("[ARM][Mips] {words}"),
                vec!["llvm"],
                vec!["ARM", "Mips"],
                vec![in_backend("ARM"), in_backend("Mips")],
            ),
            10..=14 => (format!("[CodeGen] {words}"), vec!["llvm"], vec![], vec![core]),
            15..=17 => (format!("[clang] {words}"), vec!["clang"], vec![], vec![clang]),
            _ => (format!("[IR] {words}"), vec!["clang", "llvm"], vec![], vec![clang, core]),
        };
        Pr { title, projects, targets, files, ..Pr::default() }
    }

    fn send(&mut self, index: usize, sender: &str, time: Time, body: String, has_patch: bool) {
        let pr = &self.world.prs[index];
        let mut mail = pr_mail(pr, sender, time, body);
        mail.id = format!("<{}@sim.example>", self.world.mails.len());
        mail.patch_bytes = if has_patch { self.patch_bytes() } else { 0 };
        self.world.mails.push(mail);
    }

    /// Mostly small, with a long tail.
    fn patch_bytes(&mut self) -> usize {
        let draw = -(1.0 - self.rng.f64()).ln();
        (draw * draw / 2.0 * self.config.patch_bytes as f64) as usize
    }

    /// Sends all of a PR's mail up to its merge.
    fn open(&mut self, pr: Pr, author: usize, merged: Time, description: &str) -> Change {
        let index = self.world.prs.len();
        let pr = Pr { number: FIRST_PR + index as i64, ..pr };
        self.world.prs.push(pr.clone());
        let other = self.rng.usize(..self.people.len() / 2);
        let [(login, name), (other_login, other_name)] = [author, other]
            .map(|who| (self.people[who].login.clone(), self.people[who].name.clone()));
        let opened = merged - TimeDelta::minutes(self.rng.i64(200..3000));

        // For an old PR, the first mails lie outside the archive.
        let (has_created, has_summary) = (self.chance(80), self.chance(75));
        if has_created {
            self.send(
                index,
                &name,
                opened,
                bodies::patches(&login, "created", &pr, description),
                true,
            );
        }
        if has_summary {
            self.send(
                index,
                "",
                opened + TimeDelta::minutes(1),
                bodies::summary(&name, &login, &pr),
                false,
            );
        }
        if has_created || has_summary {
            self.known.insert(author, login.clone());
            self.world.prs[index].author =
                Some((login, if has_created { "created" } else { "summary" }));
        }
        for _ in 0..self.rng.u8(0..5) {
            let time = self.later(opened, 2..190);
            self.send(
                index,
                &other_name,
                time,
                bodies::patches(&other_login, "updated", &pr, ""),
                true,
            );
        }
        let reviews = [
            bodies::review_comment(&other_login, pr.number),
            format!("\nhttps://github.com/{other_login} approved this pull request.\n"),
            bodies::comment(
                &other_login.to_lowercase(),
                "From here on\nNote: it looks fine.",
                pr.number,
            ),
        ];
        let first = self.rng.usize(..3);
        for review in reviews.into_iter().skip(first) {
            let time = self.later(opened, 2..190);
            self.send(index, &other_name, time, review, false);
        }
        self.known.entry(other).or_insert(other_login.to_lowercase());
        self.send(
            index,
            &other_name,
            merged,
            bodies::event(&other_login, "closed", pr.number),
            false,
        );
        Change { index, author, merged, hash: self.hash() }
    }

    fn hash(&mut self) -> String {
        format!("{:032x}{:08x}", self.rng.u128(..), self.rng.u32(..))
    }

    fn commit_name(&self, person: usize) -> String {
        let Person { login, name } = &self.people[person];
        if name.is_empty() { format!("Commit Name of {login}") } else { name.clone() }
    }

    fn merge(&mut self, change: &Change, description: &str) {
        let pr = &mut self.world.prs[change.index];
        pr.merged_at = Some(change.merged);
        let message = format!("{} (#{})\n\n{description}", pr.title, pr.number);
        if pr.author.is_none() {
            self.named_by_commit.push((change.index, change.author));
        }
        self.push_commit(change, &message, None);
        if self.chance(3) {
            let backport = Change {
                merged: change.merged + TimeDelta::hours(30),
                hash: self.hash(),
                author: 0,
                ..*change
            };
            self.push_commit(&backport, &message, Some(BRANCH_LIST));
        }
    }

    fn push_commit(&mut self, change: &Change, message: &str, list: Option<&'static str>) {
        let pr = &self.world.prs[change.index];
        let body = bodies::commit(
            &self.commit_name(change.author),
            change.merged,
            &change.hash,
            message,
            &pr.files,
        );
        let mail = Mail {
            lists: list.map_or_else(|| lists_of(pr), |list| vec![list]),
            sender: "Simulated Committer".into(),
            time: change.merged,
            subject: format!(
                "[{}] {} - {}",
                pr.projects[0],
                &change.hash[..7],
                message.lines().next().unwrap_or_default()
            ),
            id: format!("<{}@sim.example>", change.hash),
            body,
            ..Mail::default()
        };
        let patch_bytes = self.patch_bytes();
        self.world.mails.push(Mail { patch_bytes, ..mail });
    }

    fn break_something(&mut self, change: &Change) -> Cause {
        let pr = self.world.prs[change.index].clone();
        let symbol = format!("simulated{}", pr.number);
        let backend = BACKENDS[self.skewed(BACKENDS.len())].0;
        let own_test = pr.files.iter().find_map(|file| file.strip_prefix("llvm/test/"));
        let test =
            |path: String| Cause::Test { test: format!("LLVM :: {path}"), reason: symbol.clone() };
        let cause = match (self.rng.u8(0..10), own_test) {
            (0..=2, _) => Cause::Compile { file: pr.files[0].clone(), symbol },
            (3 | 4, _) => {
                Cause::Compile { file: format!("llvm/lib/Target/{backend}/User.cpp"), symbol }
            }
            (5, _) => Cause::Link { symbol },
            (6 | 7, Some(own)) => test(own.to_owned()),
            _ => test(format!(
                "CodeGen/{}/old-{}.ll",
                pr.targets.first().unwrap_or(&backend),
                self.rng.u16(..2000)
            )),
        };
        let mut builders: Vec<usize> = (0..BUILDERS.len()).collect();
        self.rng.shuffle(&mut builders);
        let count = 1 + self.skewed(7);
        builders
            .into_iter()
            .take(count)
            .for_each(|builder| self.report(change, &cause, builder, true));
        cause
    }

    /// Reverts the change, and may reland it, twice even, with the same fault.
    fn revert(&mut self, change: &Change, cause: &Cause) {
        let pr = self.world.prs[change.index].clone();
        if pr.merged_at.is_none() {
            return;
        }
        let follow_up = |title: String| Pr {
            title,
            author: None,
            merged_at: None,
            reverted_at: None,
            relanded_at: None,
            ..pr.clone()
        };
        let (time, reverter) =
            (self.later(change.merged, 130..900), self.rng.usize(..self.people.len()));
        let revert = if self.rng.bool() {
            let description = format!("Reverts llvm/llvm-project#{}", pr.number);
            let revert = self.open(
                follow_up(format!("Revert \"{}\"", pr.title)),
                reverter,
                time,
                &description,
            );
            self.merge(&revert, &description);
            revert
        } else {
            let revert = Change { merged: time, hash: self.hash(), author: reverter, ..*change };
            self.push_commit(
                &revert,
                &format!(
                    "Revert \"{} (#{})\"\n\nThis reverts commit {}.",
                    pr.title, pr.number, change.hash
                ),
                None,
            );
            revert
        };
        self.world.prs[change.index].reverted_at = Some(time);
        if self.chance(60) {
            let time = self.later(time, 3000..6000);
            let (title, description) = match self.rng.u8(0..3) {
                0 => (
                    format!("Reapply \"{}\"", pr.title),
                    format!("This reverts commit {}.", revert.hash),
                ),
                1 => (
                    format!("Revert \"Revert \"{}\"\"", pr.title),
                    format!("This reverts commit {}.", revert.hash),
                ),
                _ => (format!("Reland {}", pr.title), format!("Relands #{}", pr.number)),
            };
            let reland = self.open(follow_up(title), reverter, time, &description);
            self.merge(&reland, &description);
            self.world.prs[change.index].relanded_at = Some(time);
            if self.chance(30) {
                self.report(&reland, cause, 0, true);
                self.revert(&reland, cause);
            }
        }
    }

    fn report(&mut self, change: &Change, cause: &Cause, builder_id: usize, caused_by_pr: bool) {
        let builder = &BUILDERS[builder_id];
        let time = self.later(change.merged, 10..120);
        if time.date_naive() == self.world.outage {
            return;
        }
        // Even numbers only: a direct mail may tell of the next build.
        let mut build = 2 * (500 + (time.timestamp() - START) / 120 / builder.minutes_a_build);
        while !self.builds.insert((builder_id, build)) {
            build += 2;
        }
        let pr = &self.world.prs[change.index];
        let failure = Failure {
            time,
            pr: Some(pr.number),
            builder: builder.name.into(),
            build,
            url: format!("https://buildbot.example/#/builders/{builder_id}/builds/{build}"),
            status: "new failure",
            kind: cause.kind(),
            file: if let Cause::Compile { file, .. } = cause { Some(file.clone()) } else { None },
            test: if let Cause::Test { test, .. } = cause { Some(test.clone()) } else { None },
            log: cause.log(builder, &mut self.rng),
            caused_by_pr,
            blamelist: None,
        };
        let (number, projects) = (pr.number, pr.projects.join(","));
        let text = bodies::report_text(&failure, &projects, self.chance(20));
        self.send(
            change.index,
            "LLVM Continuous Integration",
            time,
            bodies::comment("llvm-ci", &text, number),
            false,
        );
        if self.chance(15) {
            // Of a build that was never reported, so that mistaking this for the bot would show.
            let pasted = format!("llvm-ci wrote:\n\n{text}").replace("/builds/", "/builds/9");
            let pasted = if self.rng.bool() {
                format!("> {}", pasted.replace('\n', "\n> "))
            } else {
                pasted
            };
            self.send(
                change.index,
                "",
                time + TimeDelta::minutes(5),
                bodies::comment("sim-bystander", &pasted, number),
                false,
            );
        }
        self.world.failures.push(failure);
    }

    fn settle_authors(&mut self) {
        let mut logins: HashMap<&str, Vec<&str>> = HashMap::new();
        for (person, login) in &self.known {
            logins.entry(&self.people[*person].name).or_default().push(login);
        }
        for (index, person) in &self.named_by_commit {
            let name = self.commit_name(*person);
            self.world.prs[*index].author =
                Some(match logins.get(name.as_str()).map(Vec::as_slice) {
                    Some([login]) => (login.to_string(), "commit-login"),
                    _ => (name, "commit-name"),
                });
        }
    }
}

fn lists_of(pr: &Pr) -> Vec<&'static str> {
    pr.projects
        .iter()
        .map(|project| if *project == "clang" { "cfe-commits" } else { "llvm-commits" })
        .collect()
}

pub fn pr_mail(pr: &Pr, sender: &str, time: Time, body: String) -> Mail {
    let tags: String = pr.projects.iter().map(|project| format!("[{project}] ")).collect();
    Mail {
        lists: lists_of(pr),
        sender: sender.to_owned(),
        time,
        subject: format!("{tags}{} (PR #{})", pr.title, pr.number),
        parent: Some(format!("<llvm.org/llvm/llvm-project/pull/{}@github.com>", pr.number)),
        leaks_headers: pr.number % 9 == 0,
        body,
        ..Mail::default()
    }
}
