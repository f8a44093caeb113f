//! Sends the mail of PRs, commits and builds, and records what it lets one know.

use std::collections::HashMap;

use chrono::TimeDelta;
use fastrand::Rng;

use crate::fleet::BUILDERS;
use crate::logs::Cause;
use crate::world::{Change, Person, Simulation};
use crate::{BRANCH_LIST, Build, Commit, Failure, Mail, Pr, Time, Worker, bodies};

pub const FIRST_PR: i64 = 9_000_001;

impl Simulation<'_> {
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
    pub fn open(&mut self, pr: Pr, author: usize, merged: Time, description: &str) -> Change {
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

    pub fn hash(&mut self) -> String {
        format!("{:032x}{:08x}", self.rng.u128(..), self.rng.u32(..))
    }

    fn commit_name(&self, person: usize) -> String {
        let Person { login, name } = &self.people[person];
        if name.is_empty() { format!("Commit Name of {login}") } else { name.clone() }
    }

    pub fn merge(&mut self, change: &Change, description: &str, is_mailed: bool) {
        let pr = &self.world.prs[change.index];
        let message = format!("{} (#{})\n\n{description}", pr.title, pr.number);
        self.land(change, &message, Some(pr.number));
        if !is_mailed {
            return;
        }
        let pr = &mut self.world.prs[change.index];
        pr.merged_at = Some(change.merged);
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

    /// A commit with no PR, to the files of the change's PR.
    pub fn push_directly(&mut self, change: &Change, message: &str) {
        self.land(change, message, None);
        self.push_commit(change, message, None);
    }

    fn land(&mut self, change: &Change, message: &str, pr: Option<i64>) {
        let (hash, files) = (change.hash.clone(), self.world.prs[change.index].files.clone());
        let author = self.commit_name(change.author);
        self.world.commits.push(Commit {
            author,
            time: change.merged,
            hash,
            message: message.into(),
            pr,
            files,
        });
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

    /// llvm-ci comments only on a turn from green to red with one change, which came from a PR.
    pub fn report(&mut self, build: &Build) {
        let is_news = build.failed() && build.follows_green && build.changes == 1;
        let Some(number) = self.world.commits[build.commit].pr.filter(|_| is_news) else { return };
        let (time, index) = (build.finished, (number - FIRST_PR) as usize);
        if time.date_naive() == self.world.outage || self.rng.f64() < self.config.mix.lost_mail {
            return;
        }
        let Some(failure) = failure_of(build, &self.world.workers, &mut self.rng) else { return };
        let culprit = build.breakage.map(|breakage| self.world.breakages[breakage].culprit);
        let failure =
            Failure { pr: Some(number), caused_by_pr: culprit == Some(number), ..failure };
        let projects = self.world.prs[index].projects.join(",");
        let text = bodies::report_text(&failure, &projects, self.chance(20));
        self.send(
            index,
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
                index,
                "",
                time + TimeDelta::minutes(5),
                bodies::comment("sim-bystander", &pasted, number),
                false,
            );
        }
        self.world.failures.push(failure);
    }

    pub fn settle_authors(&mut self) {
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

pub fn build_url(build: &Build) -> String {
    format!("https://buildbot.example/#/builders/{}/builds/{}", build.builder, build.number)
}

/// What a report of the build would say, if it failed.
pub fn failure_of(build: &Build, workers: &[Worker], rng: &mut Rng) -> Option<Failure> {
    let (cause, builder) = (build.cause.as_ref()?, &BUILDERS[build.builder]);
    Some(Failure {
        time: build.finished,
        builder: builder.name.into(),
        worker: Some(workers[build.worker].name.clone()),
        build: build.number,
        url: build_url(build),
        status: if build.follows_green { "new failure" } else { "failed build" },
        kind: cause.kind(),
        file: match cause {
            Cause::Compile { file, .. }
            | Cause::MissingHeader { file, .. }
            | Cause::CompilerCrash { file } => Some(file.clone()),
            _ => None,
        },
        test: if let Cause::Test { test, .. } = cause { Some(test.clone()) } else { None },
        log: cause.log(builder, rng),
        breakage: build.breakage,
        ..Failure::default()
    })
}
