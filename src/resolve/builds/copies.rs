//! Makes one failed build of all the reports and logs that tell of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chrono::TimeDelta;
use rayon::prelude::*;

use super::failed::{FailedBuild, FailedBuilds};
use crate::facts::{BotMessage, Input, SavedLog};
use crate::model::time::dated_first;
use crate::model::{Excerpt, Kind, Problem, Time};
use crate::text::{mangling, short_hash, unmangled_key};

/// Reports of one URL that are further apart than this are of two builds, from before and after the
/// server's database was reset.
const ONE_BUILD: TimeDelta = TimeDelta::days(7);
/// A report is compared with this many earlier builds of its URL, which keeps the work linear.
const LIVES_COMPARED: usize = 64;

/// A failed build as one message or log has it.
pub struct Version<'a> {
    pub build: Box<FailedBuild>,
    pub input: &'a Input,
    pub fact: Fact<'a>,
}

#[derive(Clone, Copy)]
pub enum Fact<'a> {
    Message(&'a BotMessage),
    Log(&'a SavedLog),
}

#[derive(Default)]
pub struct Joined {
    /// By time, then id.
    pub builds: FailedBuilds,
    /// The reports beyond the one that is kept of each build.
    pub duplicates: u64,
    pub problems: Vec<Problem>,
}

pub fn join(copies: Vec<Version<'_>>) -> Joined {
    let mut by_id: BTreeMap<String, Vec<Version<'_>>> = BTreeMap::new();
    for copy in copies {
        by_id.entry(copy.build.id.clone()).or_default().push(copy);
    }
    let mut by_build: Vec<_> = by_id.into_values().flat_map(split_by_build).collect();
    by_build.par_iter_mut().for_each(|copies| best_first(copies));
    let mut joined = Joined { builds: Vec::with_capacity(by_build.len()), ..Joined::default() };
    by_build.into_iter().for_each(|copies| joined.add(copies));
    joined.builds.sort_by_cached_key(|build| (dated_first(build.time), build.id.clone()));
    joined
}

/// The lowest is the best copy of a message. A comment comes before direct mail, since only the
/// comment names the PR.
pub fn rank<'a>(input: &'a Input, message: &BotMessage) -> impl Ord + use<'a> {
    let mangling = message.text.unpack().map_or(usize::MAX, |text| mangling(&text));
    (message.bot, mangling, dated_first(message.time), &input.origin.path, message.offset)
}

/// Any message comes before the logs. Among those, an emptier answer of the server never stands for
/// a fuller one.
fn best_first(copies: &mut [Version<'_>]) {
    if copies.len() == 1 {
        return;
    }
    copies.sort_by_cached_key(|copy| match copy.fact {
        Fact::Message(message) => Ok(rank(copy.input, message)),
        Fact::Log(log) => {
            let fullness =
                (copy.build.kind() != Kind::Unknown, log.version, copy.build.report.log.len());
            Err((Reverse(fullness), &copy.input.origin.path, log.offset))
        }
    });
}

/// Splits the copies that have one URL and builder into builds. The first build keeps their id.
fn split_by_build(mut copies: Vec<Version<'_>>) -> Vec<Vec<Version<'_>>> {
    copies.sort_by_key(|copy| (dated_first(copy.stated_time()), copy.build.report.pr));
    let mut builds: Vec<Vec<Version<'_>>> = Vec::new();
    for mut copy in copies {
        let (pr, time) = (copy.build.report.pr, copy.stated_time());
        // A direct mail names no PR and a saved page has no date, so those can match any.
        let is_same_build = |build: &Vec<Version<'_>>| {
            let its_pr = build.iter().find_map(|other| other.build.report.pr);
            pr.zip(its_pr).is_none_or(|(own, other)| own == other)
                && time
                    .zip(build[0].stated_time())
                    .is_none_or(|(own, first)| own - first <= ONE_BUILD)
        };
        match builds.iter_mut().rev().take(LIVES_COMPARED).find(|build| is_same_build(build)) {
            Some(build) => {
                copy.build.id.clone_from(&build[0].build.id);
                build.push(copy);
            }
            None => {
                if !builds.is_empty() {
                    let [pr, time] = [pr, time.map(|time| time.timestamp())]
                        .map(|part| part.unwrap_or_default().to_string());
                    copy.build.id = short_hash(&[&copy.build.id, &pr, &time]);
                }
                builds.push(vec![copy]);
            }
        }
    }
    builds
}

impl<'a> Version<'a> {
    /// Even if it comes from a wrong clock.
    fn stated_time(&self) -> Option<Time> {
        match self.fact {
            Fact::Message(message) => message.time,
            Fact::Log(log) => log.finished_at,
        }
    }

    fn message(&self) -> Option<&'a BotMessage> {
        match self.fact {
            Fact::Message(message) => Some(message),
            Fact::Log(_) => None,
        }
    }

    /// Whether both are one mail, and yet their logs have different words.
    fn contradicts(&self, other: &Version<'_>) -> bool {
        let Some((own, others)) = self.message().zip(other.message()) else { return false };
        let words = |copy: &Version<'_>| {
            copy.build.log.as_ref().map(Excerpt::text).map(|log| unmangled_key(&log))
        };
        own.message_id.is_some()
            && own.message_id == others.message_id
            && own.text.hash != others.text.hash
            && words(self) != words(other)
    }
}

impl Joined {
    /// Keeps the first of a build's copies.
    fn add(&mut self, copies: Vec<Version<'_>>) {
        let mailed =
            copies.iter().filter_map(Version::message).map(|message| message.copies as u64);
        self.duplicates += mailed.sum::<u64>().saturating_sub(1);
        let mut copies = copies.into_iter();
        let Some(mut kept) = copies.next() else { return };
        for copy in copies {
            if copy.contradicts(&kept) {
                let reason = format!(
                    "two copies of the report on {} differ; both are kept, but the tables show the other copy",
                    kept.build.name()
                );
                self.problems.push(copy.input.problem(Some(copy.build.found.offset), reason));
            }
            kept.build.complete_from(*copy.build);
        }
        self.builds.push(kept.build);
    }
}
