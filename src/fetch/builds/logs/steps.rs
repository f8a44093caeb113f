//! Finds the steps that failed a build, and puts the excerpts of their logs into one text.

use std::cmp::Reverse;

use anyhow::Result;
use serde::Deserialize;

use super::output::{self, Log, Section};
use crate::diagnose::Rules;
use crate::fetch::builds::api::Api;
use crate::secrets;
use crate::text::{regex, shorten};

/// The most that is saved for a build, and for any one excerpt.
const BUILD_BYTES: usize = 256 << 10;
const EXCERPT_BYTES: usize = 128 << 10;
/// The end of an annotated log, where a section before it is the one that failed.
const ENDING_BYTES: usize = 8 << 10;
/// At most this many failed steps are read, and as many sections and tests' logs of each.
const PARTS: usize = 3;
const HEADING_LENGTH: usize = 300;

pub enum Answer {
    Log(FailedSteps),
    Deleted,
    /// The server doesn't say that it deleted the log, so it may be there next time.
    NotFound,
}

#[derive(Default)]
pub struct FailedSteps {
    /// The number and name of the first.
    pub first: Option<(i64, String)>,
    pub text: String,
}

#[derive(Deserialize)]
struct Step {
    stepid: u64,
    number: i64,
    name: String,
    results: Option<u8>,
    state_string: Option<String>,
}

/// `state` is the build's `state_string`.
pub fn fetch(api: &Api<'_>, build: u32, state: &str, rules: &Rules) -> Result<Answer> {
    let steps: Option<Vec<Step>> = api.all(&format!("builds/{build}/steps"), "steps")?;
    let Some(steps) = steps.filter(|steps| !steps.is_empty()) else { return Ok(Answer::NotFound) };
    let mut saved = Writer { rules, steps: &steps, text: String::new() };
    let mut filter = secrets::Filter::default();
    let failed = that_failed_the_build(&steps, state);
    for (position, step) in failed.iter().take(PARTS).enumerate() {
        let logs = api.all::<Log>(&format!("steps/{}/logs", step.stepid), "logs")?;
        let Some(logs) = logs else { return Ok(Answer::NotFound) };
        // A later step's error is often only a consequence, so it can't stand in for the first.
        if position == 0 && output_among(&logs).is_some_and(|log| log.kind == "d") {
            return Ok(Answer::Deleted);
        }
        if !saved.add_step(api, step, &logs, &mut filter)? {
            return Ok(Answer::NotFound);
        }
    }
    let first = failed.first().map(|step| (step.number, step.name.clone()));
    Ok(Answer::Log(FailedSteps { first, text: saved.text }))
}

/// The failed steps that are not harmless, in order. The API doesn't say which those are, but a
/// build's state repeats the state of each step that counted against it.
fn that_failed_the_build<'a>(steps: &'a [Step], state: &str) -> Vec<&'a Step> {
    let mut failed =
        Vec::from_iter(steps.iter().filter(|step| matches!(step.results, Some(2 | 4))));
    if failed.is_empty() {
        // A builder can be told to fail on warnings.
        failed.extend(steps.iter().filter(|step| step.results == Some(1)));
    }
    // One step's state can be part of another's, or equal to it. The longer and then the later wins.
    let state_of = |step: &'a Step| step.state_string.as_deref().unwrap_or_default();
    failed.sort_by_key(|step| Reverse((state_of(step).len(), step.number)));
    let mut unclaimed = state.to_owned();
    narrow(&mut failed, |step| {
        let is_named = !state_of(step).is_empty() && unclaimed.contains(state_of(step));
        unclaimed = unclaimed.replacen(state_of(step), "", 1);
        is_named
    });
    // A step that only warns is in the state too, and those that clean up are commonly such.
    narrow(&mut failed, |step| {
        !regex!("(?i)(?:^|[^a-z])(?:clean|clobber|rmdir)").is_match(&step.name)
    });
    failed.sort_by_key(|step| step.number);
    failed
}

/// Keeps the steps that pass the test, unless none does.
fn narrow<'a>(steps: &mut Vec<&'a Step>, mut test: impl FnMut(&'a Step) -> bool) {
    let passing = Vec::from_iter(steps.iter().copied().filter(|step| test(step)));
    if !passing.is_empty() {
        *steps = passing;
    }
}

/// Writes a build's text in the form of the bot's comments: each step's heading, then its lines.
struct Writer<'a> {
    rules: &'a Rules,
    steps: &'a [Step],
    text: String,
}

impl Writer<'_> {
    /// Returns false if the server can't find one of the logs.
    fn add_step(
        &mut self,
        api: &Api<'_>,
        step: &Step,
        logs: &[Log],
        filter: &mut secrets::Filter,
    ) -> Result<bool> {
        let sections = match output_among(logs).filter(|log| log.kind != "d") {
            Some(log) => output::read(api, log, filter)?,
            None => Some(Vec::new()),
        };
        let Some(sections) = sections else { return Ok(false) };
        // The heading waits until here, since the environment tells which of its words are secret.
        filter.push(&heading(step.number, &step.name, &ending_of(step)));
        let own_heading = filter.finish().concat() + "\n";
        self.add(&own_heading);
        let start = self.text.len();
        if self.add_sections(step, &own_heading, &sections)? {
            return Ok(true);
        }

        // lit's step keeps each failed test's output apart too. It has to come before the exit code.
        let output = self.text.split_off(start);
        let of_tests = regex!("^(?:FAIL|XPASS|UNRESOLVED|TIMEOUT): ");
        let tests = logs.iter().filter(|log| log.kind == "t" && of_tests.is_match(&log.name));
        for log in tests.take(PARTS) {
            let Some(test) = output::read(api, log, filter)? else { return Ok(false) };
            let room = self.room().saturating_sub(output.len()).min(EXCERPT_BYTES);
            self.add(&output::excerpt(&Vec::from_iter(&test), self.rules, room)?.text);
        }
        self.add(&output);
        Ok(true)
    }

    /// Returns whether the text now says why the step failed.
    ///
    /// The steps that an annotated script adds can lose their results, so the script's own marks
    /// decide. If it marked no failure, its exit code failed the step, and any section may be why.
    fn add_sections(
        &mut self,
        step: &Step,
        own_heading: &str,
        sections: &[Section],
    ) -> Result<bool> {
        let Some((last, earlier)) = sections.split_last() else { return Ok(false) };
        let marked =
            Vec::from_iter(sections.iter().filter(|section| section.has_failed).take(PARTS));
        let Some(last_marked) = marked.last() else {
            let unwarned = earlier.iter().filter(|section| !section.has_warned);
            return self.add_excerpt(step, &Vec::from_iter(unwarned.chain([last])));
        };
        let mut has_reason = false;
        for section in &marked {
            has_reason |= self.add_excerpt(step, &[section])?;
        }
        if !std::ptr::eq(*last_marked, last) {
            self.add(own_heading);
            self.add(&output::excerpt(&[last], self.rules, self.room().min(ENDING_BYTES))?.text);
        }
        Ok(has_reason)
    }

    fn add_excerpt(&mut self, step: &Step, sections: &[&Section]) -> Result<bool> {
        // A heading and the log's end have to fit after it.
        let room = self.room().saturating_sub(2 * ENDING_BYTES).min(EXCERPT_BYTES);
        let excerpt = output::excerpt(sections, self.rules, room)?;
        if let Some(name) = excerpt.section.and_then(|section| section.name.as_deref()) {
            let added =
                self.steps.iter().find(|other| other.number > step.number && other.name == name);
            self.add(&(heading(added.unwrap_or(step).number, name, "") + "\n"));
        }
        self.add(&excerpt.text);
        Ok(excerpt.has_reason)
    }

    fn room(&self) -> usize {
        BUILD_BYTES - self.text.len()
    }

    fn add(&mut self, text: &str) {
        if text.len() <= self.room() {
            self.text.push_str(text);
        }
    }
}

/// A step that ends in an exception has Buildbot's own traceback, and may have no other output.
fn output_among(logs: &[Log]) -> Option<&Log> {
    let named = |name: &str| logs.iter().find(|log| log.name == name);
    named("stdio").or(named("err.text"))
}

fn heading(number: i64, name: &str, state: &str) -> String {
    let [name, state] = [name, state].map(|text| shorten(&text.replace('\n', " "), HEADING_LENGTH));
    format!("Step {number} ({name}) failure: {state}").trim_end().to_owned()
}

/// A step's state without the start of its command, whose arguments can be anything.
fn ending_of(step: &Step) -> String {
    let state = step.state_string.as_deref().unwrap_or_default();
    regex!(r#"(?s)^['"].*['"] *"#).replace(state, "").into_owned()
}
