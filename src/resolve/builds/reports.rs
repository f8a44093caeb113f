//! Parses the bots' stored messages and the saved logs.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::copies::{self, Fact, Version};
use super::failed::{FailedBuild, FailedBuilds, Found, STILL_RED, TURNED_RED, Text};
use super::premerge;
use crate::bots::entries::{Entries, Pass, Reading};
use crate::bots::{self, Bot, Report};
use crate::diagnose::Rules;
use crate::facts::subject::Subject;
use crate::facts::{BotMessage, Facts, Input, SavedLog};
use crate::llvm::REPORTER;
use crate::model::time::{dated_first, earliest};
use crate::model::{PremergeResult, Problem, Source, Time};
use crate::resolve::coverage::OddDates;

#[derive(Default)]
pub struct Parsed {
    /// By time, then id.
    pub failed: FailedBuilds,
    pub premerge: Vec<PremergeResult>,
    /// What the bots said of builders that passed again.
    pub passes: Vec<(Pass, Time)>,
    /// The messages that an entry took, and that are neither a failure nor a pass.
    pub other_messages: u64,
    pub problems: Vec<Problem>,
    pub duplicates: u64,
    pub unparsed_comments: BTreeMap<String, u64>,
}

enum Said<'a> {
    Failure(Box<FailedBuild>),
    /// With its identity among copies.
    Premerge(&'a BotMessage, String, Box<PremergeResult>),
    Pass(Pass, Option<Time>),
    Other(&'a BotMessage),
    Nothing,
    /// With what it is, and what it lacks.
    Unparsed(&'a BotMessage, String, &'static str),
}

pub fn parse_all(
    facts: &Facts,
    entries: &Entries,
    rules: &Rules,
    odd_dates: &OddDates,
) -> Result<Parsed> {
    let mut stored: Vec<(&Input, Fact<'_>)> = Vec::new();
    for input in facts.each_input() {
        stored.extend(input.bot_messages.iter().map(|message| (input, Fact::Message(message))));
        stored.extend(input.logs.iter().map(|log| (input, Fact::Log(log))));
    }
    // Small jobs keep all cores busy to the end, even though one core starts late.
    let all_said = stored.par_iter().with_max_len(256).map(|(input, fact)| match *fact {
        Fact::Message(message) => of_message(input, message, entries, rules, odd_dates),
        Fact::Log(log) => of_log(input, log, rules),
    });
    let all_said: Vec<Said<'_>> = all_said.collect::<Result<_>>()?;

    let (mut parsed, mut failed) = (Parsed::default(), Vec::new());
    let mut results: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for (said, (input, fact)) in all_said.into_iter().zip(stored) {
        match said {
            Said::Failure(build) => failed.push(Version { build, input, fact }),
            Said::Premerge(message, identity, result) => {
                results.entry(identity).or_default().push((input, message, result));
            }
            Said::Pass(pass, time) => parsed.passes.extend(time.map(|time| (pass, time))),
            Said::Other(message) => parsed.other_messages += message.copies as u64,
            Said::Nothing => {}
            Said::Unparsed(message, what, reason) => {
                parsed.add_unparsed(input, message, &what, reason)
            }
        }
    }
    let joined = copies::join(failed);
    (parsed.failed, parsed.duplicates) = (joined.builds, joined.duplicates);
    parsed.problems.extend(joined.problems);
    let best = results.into_par_iter().filter_map(|(_, mut copies)| {
        let time = copies.iter().map(|(.., result)| result.time).fold(None, earliest);
        copies.sort_by_cached_key(|(input, message, _)| copies::rank(input, message));
        copies.into_iter().next().map(|(.., best)| PremergeResult { time, ..*best })
    });
    parsed.premerge = best.collect();
    parsed.premerge.sort_by_cached_key(|result| (dated_first(result.time), result.pr));
    Ok(parsed)
}

impl Parsed {
    fn add_unparsed(&mut self, input: &Input, message: &BotMessage, what: &str, reason: &str) {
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

fn of_message<'a>(
    input: &Input,
    message: &'a BotMessage,
    entries: &Entries,
    rules: &Rules,
    odd_dates: &OddDates,
) -> Result<Said<'a>> {
    let unpacked = &message.text.unpack().context("a stored bot message is corrupt")?;
    let (pr, time) = (Subject::parse(&message.subject).pr, odd_dates.believed(message.time));
    let (input, offset, message_id) =
        (input.origin.path.clone(), message.offset, message.message_id.clone());
    let unparsed = |what: &str, reason| Said::Unparsed(message, what.to_owned(), reason);
    let (source, entry, report) = match message.bot {
        Bot::LlvmCi => match bots::llvm_ci::parse(unpacked, pr) {
            Ok(report) => (Source::Comment, None, report),
            Err(reason) => return Ok(unparsed(&format!("a message from {REPORTER}"), reason)),
        },
        Bot::BuildbotMail => match bots::buildbot_mail::parse(unpacked) {
            Ok(Some(report)) => (Source::Mail, None, report),
            Ok(None) => return Ok(Said::Nothing),
            Err(reason) => return Ok(unparsed("a mail from Buildbot", reason)),
        },
        Bot::Entry => match entries.read(&message.as_mail(unpacked)) {
            Some((entry, Reading::Failure(report))) => (Source::Mail, Some(entry), *report),
            Some((_, Reading::Pass(pass))) => return Ok(Said::Pass(pass, time)),
            Some((_, Reading::NoReport)) => return Ok(Said::Other(message)),
            Some((entry, Reading::Unparsed(reason))) => {
                return Ok(unparsed(&format!("a mail from the bot `{}`", entry.name), reason));
            }
            // Its entry is gone from the rules.
            None => return Ok(Said::Nothing),
        },
        Bot::Premerge => {
            return Ok(match premerge::result(unpacked, pr, &message.causes, rules) {
                Ok((identity, result)) => {
                    let result = PremergeResult { time, input, offset, message_id, ..result };
                    Said::Premerge(message, identity, Box::new(result))
                }
                Err(reason) => unparsed("a premerge comment", reason),
            });
        }
    };
    let text = Text { packed: &message.text, unpacked, causes: &message.causes, entry };
    let found = Found { source, input, offset, message_id };
    Ok(Said::Failure(Box::new(FailedBuild::new(report, time, found, text, rules))))
}

fn of_log(input: &Input, log: &SavedLog, rules: &Rules) -> Result<Said<'static>> {
    let unpacked = &log.text.unpack().context("a saved log is corrupt")?;
    let report = Report {
        status: if log.turned_red { TURNED_RED } else { STILL_RED }.to_owned(),
        builder: log.builder.clone(),
        worker: log.worker.clone(),
        url: Some(log.url()),
        step_number: log.step_number,
        step: log.step.clone(),
        revision: log.revision.clone(),
        passed_revision: log.passed_revision.clone(),
        log: 0..unpacked.len(),
        ..Report::default()
    };
    let input = input.origin.path.clone();
    let found = Found { source: Source::Build, input, offset: log.offset, message_id: None };
    let text = Text { packed: &log.text, unpacked, causes: &log.causes, entry: None };
    // A server's clock is checked against its own builds, and not against the mail.
    Ok(Said::Failure(Box::new(FailedBuild::new(report, log.finished_at, found, text, rules))))
}
