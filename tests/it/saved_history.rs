//! Builds small made-up histories with logs, as `fetch --builds --logs` saves them. Commits are
//! numbered from 1 in main's order, and land an hour apart.

use serde_json::{Value, json};

use crate::story::{SERVER, at, hash};
use crate::support::*;

#[derive(Default, Clone)]
pub struct Saved {
    pub changes: Vec<Value>,
    builders: Vec<String>,
    workers: Vec<String>,
    builds: Vec<Value>,
    revisions: serde_json::Map<String, Value>,
    logs: Vec<Value>,
}

impl Saved {
    /// Each commit is its message and its file. Each has an author of its own.
    pub fn of(repository: &str, commits: &[(&str, &str)]) -> Self {
        let change = |((message, file), number): (&(&str, &str), i64)| {
            json!({
                "changeid": number, "revision": hash(number), "author": format!("Dev {number}"), "comments": message,
                "files": [file], "repository": repository, "when_timestamp": at(number).timestamp(),
            })
        };
        Saved { changes: commits.iter().zip(1..).map(change).collect(), ..Saved::default() }
    }

    /// A builder's builds, each as the commit that it built and its log. One with no log passed.
    pub fn builds(self, builder: &str, builds: &[(i64, &str)]) -> Self {
        self.builds_on(builder, &[], builds)
    }

    /// The same, with the workers taking the builds in turn.
    pub fn builds_on(mut self, builder: &str, workers: &[&str], builds: &[(i64, &str)]) -> Self {
        let workers = Vec::from_iter(workers.iter().map(|name| self.worker_id(name)));
        let mut workers = workers.iter().cycle();
        self.builders.push(builder.to_owned());
        let (mut passed, mut was_green) = (None, false);
        for (&(commit, log), number) in builds.iter().zip(1..) {
            let (id, start) = (self.builds.len() + 1, at(commit).timestamp());
            let result = if log.is_empty() { 0 } else { 2 };
            let build = json!([
                id,
                self.builders.len(),
                number,
                workers.next(),
                start + 60,
                start + 1800,
                result
            ]);
            if log.is_empty() {
                passed = Some(hash(commit));
            } else {
                self.logs.push(json!({
                    "build": build, "turned_red": was_green, "revision": hash(commit), "passed_revision": passed, "text": log,
                }));
            }
            was_green = log.is_empty();
            self.builds.push(build);
            self.revisions.insert(id.to_string(), json!(hash(commit)));
        }
        self
    }

    fn worker_id(&mut self, name: &str) -> usize {
        if !self.workers.iter().any(|known| known == name) {
            self.workers.push(name.to_owned());
        }
        1 + self.workers.iter().position(|known| known == name).unwrap()
    }

    pub fn without_logs(self) -> Self {
        Saved { logs: Vec::new(), ..self }
    }

    /// Writes it under `in`, with its changes in a page for each run of numbers.
    pub fn write(&self, sandbox: &Sandbox) {
        let [builders, workers] = [&self.builders, &self.workers].map(|names| {
            Value::from_iter((1..).zip(names).map(|(id, name)| (format!("{id}"), json!(name))))
        });
        let is_next = |a: &Value, b: &Value| {
            a["changeid"].as_i64().map(|id| id + 1) == b["changeid"].as_i64()
        };
        let mut pages = vec![
            json!({ "builders": builders, "workers": workers, "builds": self.builds, "revisions": self.revisions }),
        ];
        pages.extend(self.changes.chunk_by(is_next).map(|changes| json!({ "changes": changes })));
        pages.extend(
            self.logs
                .iter()
                .map(|log| json!({ "builders": builders, "workers": workers, "log": log })),
        );
        let line = |page: &Value| {
            format!(
                "{{\"buildsift_history\":1,\"server\":\"{SERVER}\",{}\n",
                &page.to_string()[1..]
            )
        };
        sandbox.write("in/history", String::from_iter(pages.iter().map(line)));
    }

    pub fn mine(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        self.write(&sandbox);
        sandbox.ok("mine in --strict");
        sandbox
    }
}
