//! A failed build with its diagnosed log, as the rows of three tables.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::bots::{Report, links};
use crate::diagnose::{Diagnosis, Rules, diagnose};
use crate::facts::BotMessage;
use crate::llvm::platforms;
use crate::llvm::suites::suite_of;
use crate::model::{Cause, Excerpt, Failure, Kind, Log};

const COMMAND_TRIES: usize = 64;

pub struct FailedBuild {
    pub failure: Failure,
    pub diagnostics: Vec<Cause>,
    pub log: Log,
}

/// The part of a diagnosis that is saved with its message.
#[derive(Serialize, Deserialize)]
struct Findings {
    causes: Vec<Cause>,
    substep: Option<String>,
    build_target: Option<String>,
    command: Option<Command>,
}

/// A command can run to thousands of characters, so it is a range of the message if possible.
#[derive(Serialize, Deserialize)]
enum Command {
    Within(Range<usize>),
    Text(String),
}

impl Findings {
    /// `log` is a part of the message's `text`.
    fn of(log: &str, text: &str, rules: &Rules) -> Self {
        let Diagnosis { causes, substep, build_target, command, .. } = diagnose(log, rules);
        let command = command.map(|command| Command::find(command, text));
        Findings { causes, substep, build_target, command }
    }
}

impl Command {
    fn find(command: String, text: &str) -> Self {
        // Only its start is searched for, since a searcher for all of it is slow to build.
        let head = &command.as_bytes()[..command.len().min(16)];
        let mut starts = memchr::memmem::find_iter(text.as_bytes(), head).take(COMMAND_TRIES);
        match starts.find(|start| text.as_bytes()[*start..].starts_with(command.as_bytes())) {
            Some(start) => Command::Within(start..start + command.len()),
            None => Command::Text(command),
        }
    }
}

impl FailedBuild {
    pub fn rename(&mut self, failure_id: String) {
        for diagnostic in &mut self.diagnostics {
            diagnostic.failure_id = failure_id.clone();
        }
        self.log.failure_id = failure_id.clone();
        self.failure.failure_id = failure_id;
    }

    pub fn new(
        message: &BotMessage,
        input: String,
        report: Report,
        text: &str,
        rules: &Rules,
    ) -> Self {
        let log = &text[report.log.clone()];
        let findings = message.causes.get_or_save(|| Findings::of(log, text, rules));
        let failure_id = report.failure_id();
        let diagnostics: Vec<Cause> = findings
            .causes
            .into_iter()
            .zip(1..)
            .map(|(cause, position)| Cause { failure_id: failure_id.clone(), position, ..cause })
            .collect();
        let cause = diagnostics.first();
        let of_cause =
            |field: fn(&Cause) -> &Option<String>| cause.and_then(|cause| field(cause).clone());
        let platform = platforms::of(&report.builder, report.worker.as_deref(), &rules.builders);
        let within = |range| Excerpt::Within(message.text.clone(), range);
        let command = findings.command.and_then(|command| match command {
            // A saved range comes from a file, so it is checked before it is used.
            Command::Within(range) => text.get(range.clone()).map(|_| within(range)),
            Command::Text(command) => Some(Excerpt::Text(command)),
        });
        let excerpt = if log.trim().is_empty() { None } else { Some(within(report.log.clone())) };
        let log = Log { failure_id: failure_id.clone(), log: excerpt, command };
        let (builder_id, build) = links::numbers(&report.url);
        let failure = Failure {
            failure_id,
            source: message.bot.source(),
            builder_id,
            build,
            status: report.status,
            builder: report.builder,
            worker: report.worker,
            url: report.url,
            projects: report.projects,
            step_number: report.step_number,
            step: report.step,
            arch: platform.arch,
            os: platform.os,
            pr: report.pr,
            blamelist: report.blamelist,
            revision: report.revision,
            passed_revision: report.passed_revision,
            kind: cause.map_or(Kind::Unknown, |cause| cause.kind),
            rule: cause.map(|cause| cause.rule.clone()),
            message: of_cause(|cause| &cause.message),
            file: of_cause(|cause| &cause.file),
            line: cause.and_then(|cause| cause.line),
            test: of_cause(|cause| &cause.test),
            suite: cause.and_then(|cause| suite_of(cause.test.as_ref()?)).map(str::to_owned),
            raised_in: of_cause(|cause| &cause.raised_in),
            substep: findings.substep,
            build_target: findings.build_target,
            failing_target: of_cause(|cause| &cause.failing_target),
            signature: of_cause(|cause| &cause.signature),
            input,
            offset: message.offset,
            message_id: message.message_id.clone(),
            ..Failure::default()
        };
        FailedBuild { failure, diagnostics, log }
    }
}
