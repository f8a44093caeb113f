//! Parses the bots' stored texts, and keeps one row for each build or premerge result.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result};
use chrono::TimeDelta;
use rayon::prelude::*;

use super::dates::OddDates;
use super::failed_build::FailedBuild;
use super::premerge;
use crate::bots::{self, Bot};
use crate::diagnose::Rules;
use crate::facts::subject::Subject;
use crate::facts::{BotMessage, Facts, Input};
use crate::model::time::{dated_first, earliest};
use crate::model::{Excerpt, Failure, Kind, PremergeResult, Problem, Source};
use crate::text::{mangling, short_hash, unmangled_key};

/// Reports of one URL that are further apart than this are of two builds, from before and after the
/// server's database was reset.
const ONE_BUILD: TimeDelta = TimeDelta::days(7);
/// A report is compared with this many earlier builds of its URL, which keeps the work linear.
const LIVES_COMPARED: usize = 64;

#[derive(Default)]
pub struct Parsed {
    /// By time, then id.
    #[expect(clippy::vec_box, reason = "they are large, and come boxed from the threads")]
    pub failures: Vec<Box<FailedBuild>>,
    pub premerge: Vec<PremergeResult>,
    pub problems: Vec<Problem>,
    pub duplicates: u64,
    pub unparsed_comments: BTreeMap<String, u64>,
}

enum Said {
    Failure(Box<FailedBuild>),
    /// With its identity among copies.
    Premerge(String, Box<PremergeResult>),
    NoFailure,
    Unparsed(&'static str),
}

/// What one stored message says.
struct Stored<'a, T> {
    input: &'a Input,
    message: &'a BotMessage,
    said: Box<T>,
}

pub fn parse_all(facts: &Facts, rules: &Rules, odd_dates: &OddDates) -> Result<Parsed> {
    let inputs = facts.each_input();
    let messages: Vec<(&Input, &BotMessage)> = inputs
        .flat_map(|input| input.bot_messages.iter().map(move |message| (input, message)))
        .collect();
    let parse = |&(input, message): &(&Input, &BotMessage)| {
        let text = message.text.unpack().context("a stored bot message is corrupt")?;
        Ok(parse(input, message, &text, rules))
    };
    // Small jobs keep all cores busy to the end, even though one core starts late.
    let all_said: Vec<Said> =
        messages.par_iter().with_max_len(256).map(parse).collect::<Result<_>>()?;

    let mut parsed = Parsed::default();
    let mut reports: BTreeMap<String, Vec<Stored<'_, FailedBuild>>> = BTreeMap::new();
    let mut results: BTreeMap<String, Vec<Stored<'_, PremergeResult>>> = BTreeMap::new();
    for (said, (input, message)) in all_said.into_iter().zip(messages) {
        match said {
            Said::Failure(mut said) => {
                // A server's clock is checked against its own builds, and not against the mail.
                let is_mailed = message.bot != Bot::StepLog;
                said.failure.time =
                    if is_mailed { odd_dates.believed(message.time) } else { message.time };
                reports.entry(said.failure.failure_id.clone()).or_default().push(Stored {
                    input,
                    message,
                    said,
                });
            }
            Said::Premerge(identity, mut said) => {
                said.time = odd_dates.believed(message.time);
                results.entry(identity).or_default().push(Stored { input, message, said });
            }
            Said::NoFailure => {}
            Said::Unparsed(reason) => parsed.add_unparsed(input, message, reason),
        }
    }
    let mut builds: Vec<_> = reports.into_values().flat_map(by_build).collect();
    builds.par_iter_mut().for_each(|copies| {
        best_first(copies);
        fullest_log_first(copies);
    });
    builds.into_iter().for_each(|copies| parsed.add_failure(copies));
    parsed.failures.sort_by_cached_key(|build| {
        (dated_first(build.failure.time), build.failure.failure_id.clone())
    });
    results.par_iter_mut().for_each(|(_, copies)| best_first(copies));
    for copies in results.into_values() {
        let time = copies.iter().map(|copy| copy.said.time).fold(None, earliest);
        parsed
            .premerge
            .extend(copies.into_iter().next().map(|kept| PremergeResult { time, ..*kept.said }));
    }
    parsed.premerge.sort_by_cached_key(|result| (dated_first(result.time), result.pr));
    Ok(parsed)
}

/// Sorts the copies of a report. A comment comes before direct mail, since only the comment names
/// the PR.
fn best_first<T>(copies: &mut [Stored<'_, T>]) {
    if copies.len() == 1 {
        return;
    }
    copies.sort_by_cached_key(|Stored { input, message, .. }| {
        let mangling = message.text.unpack().map_or(usize::MAX, |text| mangling(&text));
        (message.bot, mangling, dated_first(message.time), &input.origin.path, message.offset)
    });
}

/// Sorts the logs that were saved of one build at different times, so that an emptier answer of the
/// server never stands for a fuller one. They come after any mail.
fn fullest_log_first(copies: &mut [Stored<'_, FailedBuild>]) {
    let mailed = copies.partition_point(|copy| copy.message.bot != Bot::StepLog);
    copies[mailed..].sort_by_cached_key(|Stored { message, said, .. }| {
        let text = message.text.unpack().unwrap_or_default();
        let version = bots::step_log::page_of(&text).and_then(|page| Some(page.log?.version));
        Reverse((said.failure.kind != Kind::Unknown, version, text.len()))
    });
}

/// Splits the reports that have one URL and builder into builds. The first build keeps their id.
fn by_build(mut copies: Vec<Stored<'_, FailedBuild>>) -> Vec<Vec<Stored<'_, FailedBuild>>> {
    copies.sort_by_key(|copy| (dated_first(copy.message.time), copy.said.failure.pr));
    let mut builds: Vec<Vec<Stored<'_, FailedBuild>>> = Vec::new();
    for mut copy in copies {
        let (pr, time) = (copy.said.failure.pr, copy.message.time);
        // A direct mail names no PR and a saved page has no date, so those can match any.
        let is_same_build = |build: &Vec<Stored<'_, FailedBuild>>| {
            let its_pr = build.iter().find_map(|other| other.said.failure.pr);
            pr.zip(its_pr).is_none_or(|(own, other)| own == other)
                && time
                    .zip(build[0].message.time)
                    .is_none_or(|(own, first)| own - first <= ONE_BUILD)
        };
        match builds.iter_mut().rev().take(LIVES_COMPARED).find(|build| is_same_build(build)) {
            Some(build) => {
                copy.said.rename(build[0].said.failure.failure_id.clone());
                build.push(copy);
            }
            None => {
                if !builds.is_empty() {
                    let [pr, time] = [pr, time.map(|time| time.timestamp())]
                        .map(|part| part.unwrap_or_default().to_string());
                    copy.said.rename(short_hash(&[&copy.said.failure.failure_id, &pr, &time]));
                }
                builds.push(vec![copy]);
            }
        }
    }
    builds
}

impl Parsed {
    /// Keeps the first of a build's reports.
    fn add_failure(&mut self, copies: Vec<Stored<'_, FailedBuild>>) {
        let mailed = copies.iter().filter(|copy| copy.message.bot != Bot::StepLog);
        self.duplicates +=
            mailed.map(|copy| copy.message.copies as u64).sum::<u64>().saturating_sub(1);
        let mut copies = copies.into_iter();
        let Some(mut kept) = copies.next() else { return };
        let words = |copy: &Stored<'_, FailedBuild>| {
            copy.said.log.log.as_ref().map(Excerpt::text).map(|log| unmangled_key(&log))
        };
        for copy in copies {
            let is_same_mail = copy.message.message_id.is_some()
                && copy.message.message_id == kept.message.message_id;
            if is_same_mail
                && copy.message.text != kept.message.text
                && words(&copy) != words(&kept)
            {
                let reason = format!(
                    "two copies of the report on {} differ; both are kept, but the tables show the other copy",
                    kept.said.failure.url
                );
                self.problems.push(copy.input.problem(Some(copy.message.offset), reason));
            }
            kept.said.failure.complete_from(copy.said.failure);
        }
        self.failures.push(kept.said);
    }

    fn add_unparsed(&mut self, input: &Input, message: &BotMessage, reason: &str) {
        let what = match message.bot {
            Bot::LlvmCi => "a message from llvm-ci",
            Bot::BuildbotMail => "a mail from Buildbot",
            Bot::Premerge => "a premerge comment",
            Bot::StepLog => "a saved log",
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
        Bot::StepLog => bots::step_log::parse(text).map(Some),
        Bot::Premerge => {
            return match premerge::result(text, pr, &message.causes, rules) {
                Ok((identity, result)) => {
                    let (offset, message_id) = (message.offset, message.message_id.clone());
                    Said::Premerge(
                        identity,
                        Box::new(PremergeResult { input, offset, message_id, ..result }),
                    )
                }
                Err(reason) => Said::Unparsed(reason),
            };
        }
    };
    match report {
        Ok(Some(report)) => {
            Said::Failure(Box::new(FailedBuild::new(message, input, report, text, rules)))
        }
        Ok(None) => Said::NoFailure,
        Err(reason) => Said::Unparsed(reason),
    }
}

impl Failure {
    /// Fills in what only another copy has. A page saved as text has no date, and a comment has no
    /// blamelist.
    fn complete_from(&mut self, copy: Failure) {
        self.time = self.time.or(copy.time.filter(|_| copy.source != Source::Build));
        self.blamelist = self.blamelist.take().or(copy.blamelist);
        self.revision = self.revision.take().or(copy.revision);
        self.passed_revision = self.passed_revision.take().or(copy.passed_revision);
    }
}
