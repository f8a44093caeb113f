//! Builds small stories of merges, reports and builds. Times are hours into 2025.

use serde_json::{Value, json};
use synth::{Failure, Mail, Time};

use crate::support::*;

pub const SERVER: &str = "https://buildbot.example";

pub fn at(hour: i64) -> Time {
    Time::from_timestamp(1_735_689_600 + 3600 * hour, 0).unwrap()
}

pub fn hash(hour: i64) -> String {
    format!("{hour:07}{}", "a".repeat(33))
}

pub fn commit_mail(time: Time, hash: &str, author: &str, message: &str, files: &str) -> Mail {
    let files = Vec::from_iter(files.split(' ').map(str::to_owned));
    Mail {
        time,
        subject: format!("[llvm] {} - x", &hash[..7]),
        id: format!("<{hash}@example.org>"),
        body: synth::commit_body(author, time, hash, message, &files),
        ..Mail::default()
    }
}

/// A merge on each day around `time`, so that a failure's absence means something.
pub fn quiet_weeks(time: Time) -> Vec<Mail> {
    let merge = |day: i64| {
        let (number, time) = (9_100_021 + day, time + chrono::TimeDelta::days(day));
        let (message, file) =
            (format!("Quiet change (#{number})"), format!("llvm/lib/Quiet/{number}.cpp"));
        commit_mail(time, &format!("{number:040}"), &format!("Quiet {number}"), &message, &file)
    };
    (-21..=21).map(merge).collect()
}

pub fn test_failure(test: &str, words: &str) -> String {
    let stars = "*".repeat(20);
    format!(
        "{stars} TEST '{test}' FAILED {stars}\nExit Code: 1\na.ll:3:1: error: CHECK: {words}\n{stars}"
    )
}

pub const TIMEOUT: &str = "command timed out: 1200 seconds without output, attempting to kill";

#[derive(Clone, Default)]
pub struct Story {
    pub mails: Vec<Mail>,
    builders: Vec<String>,
    builds: Vec<Value>,
}

impl Story {
    pub fn with_quiet_weeks() -> Self {
        Story { mails: quiet_weeks(at(0)), ..Story::default() }
    }

    /// Merges the PR whose number is the hour. Each has an author of its own.
    pub fn merge(self, hour: i64, files: &str) -> Self {
        self.push(hour, &format!("Change {hour} (#{hour})"), files)
    }

    pub fn push(mut self, hour: i64, message: &str, files: &str) -> Self {
        self.mails.push(commit_mail(at(hour), &hash(hour), &format!("Dev {hour}"), message, files));
        self
    }

    /// A mail on a PR, with this body.
    pub fn mail(mut self, hour: i64, pr: i64, body: &str) -> Self {
        let id = format!("<{}@people.example>", self.mails.len());
        let body = format!("\n{body}\n\nhttps://github.com/llvm/llvm-project/pull/{pr}\n");
        self.mails.push(Mail {
            time: at(hour),
            id,
            body,
            sender: String::new(),
            ..report(pr, "", "")
        });
        self
    }

    pub fn revert(self, hour: i64, pr: i64) -> Self {
        self.push(
            hour,
            &format!("Revert it\n\nThis reverts commit {}.", hash(pr)),
            "llvm/lib/reverted.cpp",
        )
    }

    fn id_of(&mut self, builder: &str) -> usize {
        if !self.builders.iter().any(|known| known == builder) {
            self.builders.push(builder.to_owned());
        }
        1 + self.builders.iter().position(|known| known == builder).unwrap()
    }

    /// Reports on a PR half an hour after its merge, in a build of its number. `builder` may be
    /// `name@worker`.
    pub fn report(mut self, pr: i64, builder: &str, log: &str) -> Self {
        let (builder, worker) = builder
            .split_once('@')
            .map_or((builder, None), |(name, worker)| (name, Some(worker.into())));
        let url = format!("{SERVER}/#/builders/{}/builds/{pr}", self.id_of(builder));
        let failure = Failure {
            pr: Some(pr),
            builder: builder.into(),
            worker,
            url,
            log: log.into(),
            ..Failure::default()
        };
        let time = at(pr) + chrono::TimeDelta::minutes(30);
        self.mails.push(Mail {
            time,
            body: synth::report_body(&failure),
            ..report(pr, builder, log)
        });
        self
    }

    /// A build on each hour from `first`, with these result codes.
    pub fn builds(mut self, builder: &str, first: i64, results: &[u8]) -> Self {
        let builder = self.id_of(builder);
        for (hour, result) in (first..).zip(results) {
            let start = at(hour).timestamp();
            self.builds.push(json!([
                self.builds.len() + 1,
                builder,
                hour,
                null,
                start + 60,
                start + 1800,
                result
            ]));
        }
        self
    }

    /// Writes the story under `in`, and mines it.
    pub fn mine(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write("in/mail", volume(&self.mails));
        if !self.builds.is_empty() {
            let builders: Value = (1..)
                .zip(&self.builders)
                .map(|(id, name)| (format!("{id}"), json!(name)))
                .collect();
            let page = json!({ "buildsift_history": 1, "server": SERVER, "builders": builders, "builds": self.builds });
            sandbox.write("in/history", page.to_string());
        }
        sandbox.ok("mine in --strict");
        sandbox
    }

    /// The verdict, confidence and evidence of the first failure on a PR.
    pub fn judged(&self, pr: i64) -> String {
        judged(&self.mine(), pr).remove(0)
    }
}

/// The verdict, confidence and evidence of each failure on a PR.
pub fn judged(sandbox: &Sandbox, pr: i64) -> Vec<String> {
    let words = |row: &Value| {
        let all = [&row["verdict"], &row["confidence"]]
            .into_iter()
            .chain(row["evidence"].as_array().unwrap());
        Vec::from_iter(all.filter_map(Value::as_str)).join(" ")
    };
    sandbox
        .table("buildsift-out/failures")
        .iter()
        .filter(|row| row["pr"] == pr)
        .map(words)
        .collect()
}

pub fn incidents(sandbox: &Sandbox, columns: &[&str]) -> Value {
    sandbox.table("buildsift-out/incidents").iter().map(|row| pick(row, columns)).collect()
}
