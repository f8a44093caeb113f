//! Parses the bots' stored texts, and keeps one row for each build or premerge result.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::premerge;
use crate::bots::{self, Bot, Report};
use crate::diagnose::{Finding, Rules, diagnose};
use crate::facts::subject::Subject;
use crate::facts::{BotMessage, Facts, Input};
use crate::llvm::platforms;
use crate::llvm::suites::suite_of;
use crate::model::time::{dated_first, earliest};
use crate::model::{Diagnostic, Excerpt, Failure, Kind, Log, PremergeResult, Problem, Source};
use crate::text::mangling;

const COMMAND_TRIES: usize = 64;

#[derive(Default)]
pub struct Parsed {
    /// By time, then id.
    pub builds: Vec<Build>,
    pub premerge: Vec<PremergeResult>,
    pub problems: Vec<Problem>,
    pub duplicates: u64,
    pub unparsed_comments: BTreeMap<String, u64>,
}

pub struct Build {
    pub failure: Failure,
    pub diagnostics: Vec<Diagnostic>,
    pub log: Log,
}

enum Said {
    Build(Box<Build>),
    /// With its identity among copies.
    Premerge(String, Box<PremergeResult>),
    NoFailure,
    Unparsed(&'static str),
}

impl Said {
    /// Equal for the copies of one report.
    fn identity(&self) -> Option<&str> {
        match self {
            Said::Build(build) => Some(&build.failure.failure_id),
            Said::Premerge(identity, _) => Some(identity),
            Said::NoFailure | Said::Unparsed(_) => None,
        }
    }
}

pub fn parse_all(facts: &Facts, rules: &Rules) -> Result<Parsed> {
    let inputs = facts.each_input();
    let messages: Vec<(&Input, &BotMessage)> = inputs
        .flat_map(|input| input.bot_messages.iter().map(move |message| (input, message)))
        .collect();
    let text_of =
        |message: &BotMessage| message.text.unpack().context("a stored bot message is corrupt");
    let parse = |&(input, message): &(&Input, &BotMessage)| {
        Ok(parse(input, message, &text_of(message)?, rules))
    };
    // Small jobs keep both cores busy to the end, though one starts late.
    let all_said: Vec<Said> =
        messages.par_iter().with_max_len(256).map(parse).collect::<Result<_>>()?;
    let mut copies: HashMap<&str, usize> = HashMap::new();
    for identity in all_said.iter().filter_map(Said::identity) {
        *copies.entry(identity).or_default() += 1;
    }
    let mangling_of = |(said, (_, message)): (&Said, &(&Input, &BotMessage))| {
        let has_rival = said.identity().is_some_and(|identity| copies[identity] > 1);
        Ok(if has_rival { mangling(&text_of(message)?) } else { 0 })
    };
    let manglings: Vec<usize> =
        all_said.par_iter().zip(&messages).map(mangling_of).collect::<Result<_>>()?;
    let mut all_said = Vec::from_iter(all_said.into_iter().enumerate());
    // The copy to keep comes first: a comment knows its PR, which direct mail doesn't.
    all_said.sort_by_key(|(index, _)| {
        let (input, message) = messages[*index];
        (
            message.bot,
            manglings[*index],
            dated_first(message.time),
            &input.origin.path,
            message.offset,
        )
    });

    let mut parsed = Parsed::default();
    let mut builds: BTreeMap<String, Box<Build>> = BTreeMap::new();
    let mut results: BTreeMap<String, Box<PremergeResult>> = BTreeMap::new();
    for (index, said) in all_said {
        let (input, message) = messages[index];
        match said {
            Said::Build(build) => {
                parsed.duplicates += message.copies as u64;
                match builds.get_mut(&build.failure.failure_id) {
                    Some(kept) => kept.failure.complete_from(build.failure),
                    None => drop(builds.insert(build.failure.failure_id.clone(), build)),
                }
            }
            Said::Premerge(identity, result) => {
                let time = result.time;
                let kept = results.entry(identity).or_insert(result);
                kept.time = earliest(kept.time, time);
            }
            Said::NoFailure => {}
            Said::Unparsed(reason) => parsed.add_unparsed(input, message, reason),
        }
    }
    parsed.duplicates = parsed.duplicates.saturating_sub(builds.len() as u64);
    parsed.builds = builds.into_values().map(|build| *build).collect();
    parsed.builds.sort_by_cached_key(|build| dated_first(build.failure.time));
    parsed.premerge = results.into_values().map(|result| *result).collect();
    parsed.premerge.sort_by_cached_key(|result| (dated_first(result.time), result.pr));
    Ok(parsed)
}

impl Parsed {
    fn add_unparsed(&mut self, input: &Input, message: &BotMessage, reason: &str) {
        let what = match message.bot {
            Bot::LlvmCi => "a message from llvm-ci",
            Bot::BuildbotMail => "a mail from Buildbot",
            Bot::Premerge => "a premerge comment",
        };
        if message.bot == Bot::LlvmCi {
            *self.unparsed_comments.entry(input.hash.clone()).or_default() += message.copies as u64;
        }
        let copies = if message.copies > 1 {
            format!(" ({} copies)", message.copies)
        } else {
            String::new()
        };
        let reason = format!("{what} didn't parse: {reason}{copies}");
        self.problems.push(input.problem(Some(message.offset), reason));
    }
}

fn parse(input: &Input, message: &BotMessage, text: &str, rules: &Rules) -> Said {
    let pr = Subject::parse(&message.subject).pr;
    let input = input.origin.path.clone();
    let report = match message.bot {
        Bot::LlvmCi => bots::llvm_ci::parse(text, pr).map(Some),
        Bot::BuildbotMail => bots::buildbot_mail::parse(text),
        Bot::Premerge => {
            return match premerge::result(text, pr, rules) {
                Ok((identity, result)) => {
                    let (time, offset, message_id) =
                        (message.time, message.offset, message.message_id.clone());
                    Said::Premerge(
                        identity,
                        Box::new(PremergeResult { time, input, offset, message_id, ..result }),
                    )
                }
                Err(reason) => Said::Unparsed(reason),
            };
        }
    };
    match report {
        Ok(Some(report)) => Said::Build(Box::new(Build::new(message, input, report, text, rules))),
        Ok(None) => Said::NoFailure,
        Err(reason) => Said::Unparsed(reason),
    }
}

impl Build {
    fn new(message: &BotMessage, input: String, report: Report, text: &str, rules: &Rules) -> Self {
        let log = &text[report.log.clone()];
        let diagnosis = diagnose(log, rules);
        let failure_id = report.failure_id();
        let diagnostics: Vec<Diagnostic> = diagnosis
            .findings
            .into_iter()
            .zip(1..)
            .map(|(finding, position)| diagnostic(&failure_id, position, finding))
            .collect();
        let cause = diagnostics.first();
        let of_cause = |field: fn(&Diagnostic) -> &Option<String>| {
            cause.and_then(|cause| field(cause).clone())
        };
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
        let failure = Failure {
            failure_id,
            time: message.time,
            source: if message.bot == Bot::LlvmCi { Source::Comment } else { Source::Mail },
            builder_id: report.builder_id(),
            build: report.build(),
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
        Build { failure, diagnostics, log }
    }
}

fn diagnostic(failure_id: &str, position: i64, finding: Finding) -> Diagnostic {
    Diagnostic {
        failure_id: failure_id.to_owned(),
        position,
        kind: finding.kind,
        rule: finding.rule,
        message: finding.message,
        file: finding.file,
        line: finding.line,
        test: finding.test,
        raised_in: finding.raised_in,
        build_target: finding.build_target,
        failing_target: finding.failing_target.map(str::to_owned),
        signature: finding.signature,
    }
}

impl Failure {
    /// Takes what only another copy knows: a page saved as text has no date, a comment no blamelist.
    fn complete_from(&mut self, copy: Failure) {
        self.time = self.time.or(copy.time);
        self.blamelist = self.blamelist.take().or(copy.blamelist);
    }
}
