//! A failed build with its diagnosed log, as the rows of three tables.

use crate::bots::{Report, links};
use crate::diagnose::{Rules, diagnose};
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
        let diagnosis = diagnose(log, rules);
        let failure_id = report.failure_id();
        let diagnostics: Vec<Cause> = diagnosis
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
        // Commands run to thousands of characters, so one is kept as a place in the log where it can be.
        let command = diagnosis.command.map(|command| {
            // Preparing a search for all of it would cost more than the search.
            let head = &command.as_bytes()[..command.len().min(16)];
            let mut starts = memchr::memmem::find_iter(text.as_bytes(), head).take(COMMAND_TRIES);
            match starts.find(|start| text.as_bytes()[*start..].starts_with(command.as_bytes())) {
                Some(start) => within(start..start + command.len()),
                None => Excerpt::Text(command),
            }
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
            substep: diagnosis.substep,
            build_target: diagnosis.build_target,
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
