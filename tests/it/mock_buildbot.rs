//! Buildbot's API over a few lists of rows, with whatever faults a test gives it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::site::{Answer, Site};

/// Midnight on 2025-01-01, when the test mail starts.
pub const START: i64 = 1_735_689_600;

/// Gets a request and the right rows. It may change the rows, or give another answer.
type Fault = Box<dyn FnMut(&str, &mut Vec<Value>) -> Option<Answer> + Send>;

#[derive(Default)]
struct Database {
    lists: HashMap<String, Vec<Value>>,
    fault: Option<Fault>,
}

pub struct MockBuildbot {
    pub site: Arc<Site>,
    pub address: String,
    /// The command that fetches its history.
    pub fetch: String,
    database: Arc<Mutex<Database>>,
}

/// A build of builder 1 whose number is its id, and that starts that many hours after `start`.
pub fn build(id: i64, start: i64, result: u8) -> Value {
    json!({
        "buildid": id, "builderid": 1, "number": id, "workerid": 1, "results": result,
        "started_at": start + 3600 * id - 60, "complete_at": start + 3600 * id,
        "properties": { "revision": [format!("{id:040}"), "Build"], "scheduler": ["main", "Scheduler"] },
    })
}

pub fn builds(start: i64, results: &[u8]) -> Vec<Value> {
    (1..).zip(results).map(|(id, result)| build(id, start, *result)).collect()
}

/// The last digit of its id is its number.
pub fn step(id: i64, name: &str, results: u8) -> Value {
    let state = format!("{name} (failure)");
    json!({ "stepid": id, "number": id % 10, "name": name, "results": results, "state_string": state })
}

impl MockBuildbot {
    pub fn start(builds: Vec<Value>) -> Self {
        let (site, address) = Site::start();
        let database = Arc::new(Mutex::new(Database::default()));
        let shared = database.clone();
        site.set(
            "/api",
            [Answer::Computed(Arc::new(move |path| shared.lock().unwrap().answer(path)))],
        );
        let fetch = format!("fetch --builds --since 2025-01-01 --base-url {address}");
        let mock = MockBuildbot { site, address, fetch, database };
        mock.set("builders", vec![json!({ "builderid": 1, "name": "b" })]);
        mock.set("workers", vec![json!({ "workerid": 1, "name": "w" })]);
        mock.set("changes", Vec::new());
        mock.set("builds", builds);
        mock
    }

    /// Gives a step its logs, each as its name, type and text.
    pub fn set_logs(&self, step: i64, logs: &[(&str, &str, &str)]) {
        let mut rows = Vec::new();
        for ((name, kind, text), id) in logs.iter().zip(10 * step..) {
            rows.push(
                json!({ "logid": id, "name": name, "type": kind, "num_lines": text.lines().count() }),
            );
            let lines = text.split_inclusive('\n').map(Value::from);
            self.set(&format!("logs/{id}/contents"), lines.collect());
        }
        self.set(&format!("steps/{step}/logs"), rows);
    }

    /// Gives a build one failed step, whose id is ten times the build's and one.
    pub fn set_stdio(&self, build: i64, kind: &str, text: &str) {
        let steps = vec![step(10 * build, "prepare", 0), step(10 * build + 1, "build", 2)];
        self.set(&format!("builds/{build}/steps"), steps);
        self.set_logs(10 * build + 1, &[("stdio", kind, text)]);
    }

    /// `path` is what follows `/api/v2/`.
    pub fn set(&self, path: &str, rows: Vec<Value>) {
        self.database.lock().unwrap().lists.insert(path.into(), rows);
    }

    pub fn fail(
        &self,
        fault: impl FnMut(&str, &mut Vec<Value>) -> Option<Answer> + Send + 'static,
    ) {
        self.database.lock().unwrap().fault = Some(Box::new(fault));
    }

    pub fn mend(&self) {
        self.database.lock().unwrap().fault = None;
    }

    /// The requests since this was last called.
    pub fn requests(&self) -> Vec<String> {
        self.site.requests.lock().unwrap().drain(..).map(|(_, path, _)| path).collect()
    }
}

impl Database {
    fn answer(&mut self, request: &str) -> Answer {
        let (path, query) = request.split_once('?').unwrap_or((request, ""));
        let Some(mut rows) = self.lists.get(&path["/api/v2/".len()..]).cloned() else {
            return Answer::Status("404 Not Found");
        };
        let mut parameters: HashMap<&str, Vec<&str>> = HashMap::new();
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            parameters.entry(name).or_default().push(value);
        }
        let (order, limit) = (parameters.remove("order"), parameters.remove("limit"));
        let offset = parameters.remove("offset").map_or(0, |offset| offset[0].parse().unwrap());
        parameters.retain(|name, _| !["field", "property"].contains(name));
        for (name, values) in parameters {
            let (field, test) = name.split_once("__").unwrap_or((name, "eq"));
            let values = Vec::from_iter(values.iter().map(|value| value.parse::<i64>().ok()));
            rows.retain(|row| match (test, row[field].as_i64()) {
                ("eq", None) if row[field].is_string() => {
                    request.contains(&format!("{name}={}", row[field].as_str().unwrap()))
                }
                ("eq", own) => values.contains(&own),
                ("gt", own) => own > values[0],
                ("ge", own) => own >= values[0],
                ("le", own) => own <= values[0],
                _ => panic!("the API has no {name}"),
            });
        }
        if order.is_some_and(|order| order[0].starts_with('-')) {
            rows.reverse();
        }
        rows.drain(..rows.len().min(offset));
        rows.truncate(limit.map_or(usize::MAX, |limit| limit[0].parse().unwrap()));
        if path.ends_with("/changes") {
            rows.reverse();
        }
        if path.ends_with("/contents") {
            // A log is held as its lines.
            rows =
                vec![json!({ "content": String::from_iter(rows.iter().flat_map(Value::as_str)) })];
        }
        let faulty = self.fault.as_mut().and_then(|fault| fault(request, &mut rows));
        let plural = path.rsplit('/').next().unwrap().replace("contents", "logchunks");
        faulty.unwrap_or_else(|| Answer::File(json!({ plural: rows }).to_string().into()))
    }
}
