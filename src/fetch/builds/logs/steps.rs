//! Gets a bounded part of the logs of a build's failing step, with nothing of the worker's environment.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::fetch::builds::api::{Api, SHRINK};
use crate::text::regex;

/// The end of `stdio` holds a build's error, and lit's list of all the tests that failed.
const LAST_LINES: u64 = 1000;
/// lit writes a log for each failed test. This many are saved, with this many lines from the start
/// of each.
const TEST_LOGS: usize = 3;
const TEST_LINES: u64 = 200;
const LINE_BYTES: usize = 2000;
/// The most that is saved of one log. The lines nearest to the requested end are kept.
const LOG_BYTES: usize = 128 << 10;

pub const USUAL_REQUESTS: usize = 3;
pub const MOST_REQUESTS: usize = 4 + TEST_LOGS;

#[derive(Default)]
pub struct FailingStep {
    pub number: Option<i64>,
    pub name: Option<String>,
    /// Null where the server no longer has it.
    pub text: Option<String>,
}

#[derive(Deserialize)]
struct Step {
    stepid: u64,
    number: i64,
    name: String,
    results: Option<u8>,
    state_string: Option<String>,
}

#[derive(Deserialize)]
struct Log {
    logid: u64,
    name: String,
    #[serde(rename = "type")]
    kind: String,
    num_lines: u64,
}

#[derive(Deserialize)]
struct Chunk {
    content: String,
}

pub fn failing_step(api: &Api<'_>, build: u32) -> Result<FailingStep> {
    let mut steps: Vec<Step> = api.all(&format!("builds/{build}/steps"), "steps")?;
    steps.sort_by_key(|step| step.number);
    let mut failed = steps.iter().filter(|step| matches!(step.results, Some(2 | 4)));
    let Some(first) = failed.next() else { return Ok(FailingStep::default()) };
    let logs_of = |step: &Step| api.all::<Log>(&format!("steps/{}/logs", step.stepid), "logs");
    let mut logs = logs_of(first)?;
    let mut text = heading(first);
    let is_gone = logs.iter().any(|log| log.kind == "d");
    // An annotated step's own logs repeat the environment, so the step that it added is read
    // instead. That step may have no result, and is then taken to be the last one.
    if !is_gone && logs.iter().any(|log| log.name == "preamble") {
        let added = failed.next().or(steps.last().filter(|last| last.number > first.number));
        logs = added.map(logs_of).transpose()?.unwrap_or_default();
        text.extend(added.map(heading));
    }
    let of_tests = regex!("^(?:FAIL|XPASS|UNRESOLVED|TIMEOUT): ");
    let tests = logs.iter().filter(|log| log.kind == "t" && of_tests.is_match(&log.name));
    let output = logs.iter().find(|log| log.kind == "s" && log.name == "stdio");
    let mut parts = Vec::new();
    for log in tests.take(TEST_LOGS).chain(output).filter(|log| log.num_lines > 0) {
        parts.push(part_of(api, log)?);
    }
    let was_deleted = logs.iter().any(|log| log.kind == "d") || parts.contains(&None);
    let parts = Vec::from_iter(parts.into_iter().flatten());
    Ok(FailingStep {
        number: Some(first.number),
        name: Some(first.name.clone()),
        text: (!parts.is_empty() || !was_deleted).then(|| text + &parts.concat()),
    })
}

/// A step's heading, in the form that the bot's comments use.
fn heading(step: &Step) -> String {
    let state = step.state_string.as_deref().unwrap_or_default().replace('\n', " ");
    format!("Step {} ({}) failure: {state}\n", step.number, step.name)
}

/// The end of a step's output, or the start of a test's. `None` if it was deleted.
fn part_of(api: &Api<'_>, log: &Log) -> Result<Option<String>> {
    let is_output = log.kind == "s";
    let mut count = if is_output { LAST_LINES } else { TEST_LINES };
    let chunks: Vec<Chunk> = loop {
        let offset = if is_output { log.num_lines.saturating_sub(count) } else { 0 };
        let path = format!("logs/{}/contents", log.logid);
        if let Some(chunks) =
            api.part(&path, &format!("offset={offset}&limit={count}"), "logchunks")?
        {
            break chunks;
        }
        ensure!(count > 1, "{}: the answer about log {} is cut", api.server, log.logid);
        count = count.div_ceil(SHRINK.into());
    };
    let content: String = chunks.into_iter().map(|chunk| chunk.content).collect();
    let lines = content
        .split_terminator('\n')
        .filter_map(|line| if is_output { printed(line) } else { Some(line) });
    let mut lines = Vec::from_iter(lines.map(without_values));
    let mut size: usize = lines.iter().map(|line| line.len() + 1).sum();
    while size > LOG_BYTES {
        size -= lines.remove(if is_output { 0 } else { lines.len() - 1 }).len() + 1;
    }
    Ok((!content.is_empty()).then(|| lines.iter().flat_map(|line| [line, "\n"]).collect()))
}

/// A line of `stdio` without its stream marker. Buildbot's own lines list the environment, so they
/// are dropped unless they say how the command ended.
fn printed(line: &str) -> Option<&str> {
    let (stream, text) = line.split_at_checked(1)?;
    let ending =
        regex!("^(?:program finished with exit code|process killed by signal|command timed out:) ");
    (stream != "h" || ending.is_match(text)).then_some(text)
}

/// A script can print its environment too, so a line that sets a variable keeps only the name.
fn without_values(line: &str) -> &str {
    let setting = regex!(r"^\s*(?:\++ )?(?:export |declare -x |set )?[A-Za-z_][A-Za-z0-9_]*=");
    let end = setting.find(line).map_or(LINE_BYTES, |name| name.end());
    &line[..line.floor_char_boundary(end)]
}
