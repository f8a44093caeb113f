//! Joins the episodes that are one breakage. Compilers word an error differently, and which of
//! several broken files or tests fails first is chance.

use std::collections::{HashMap, HashSet};

use super::episodes::{Episode, LONGEST_BREAKAGE, PAUSE};
use super::report::{Class, Report};
use crate::model::{Diagnostic, Time};
use crate::text::regex;

/// The reports of one breakage, as far as they show it without its end.
#[derive(Debug, Default)]
pub struct Breakage {
    /// The first is on the PR that merged first.
    pub reports: Vec<usize>,
    /// The PR that the evidence points at.
    pub culprit: Option<i64>,
    /// The culprit with its reverts and relands.
    family: Option<i64>,
    start: Option<Time>,
    last_report: Option<Time>,
}

/// Something that two reports of one breakage can share.
#[derive(PartialEq, Eq, Hash)]
enum Trait<'a> {
    Signature(&'a str),
    Test(&'a str),
    Line(&'a str, i64),
    /// The name that an error is about, or an assertion's words.
    Subject(&'a str),
}

pub struct Breakages<'a> {
    pub all: Vec<Breakage>,
    by_trait: HashMap<Trait<'a>, Vec<usize>>,
    by_culprit: HashMap<i64, usize>,
    /// The later errors in each report's log, by `failure_id`.
    other_errors: HashMap<&'a str, Vec<&'a str>>,
    common_assertions: HashSet<&'a str>,
}

/// The assertions that fire for longer than any breakage lasts, and so have many causes.
fn common_assertions<'a>(reports: &[Report<'a>]) -> HashSet<&'a str> {
    let mut spans: HashMap<&str, (Time, Time)> = HashMap::new();
    for report in reports {
        if let Some((assertion, time)) = report.assertion().zip(report.failure.time) {
            let (first, last) = spans.entry(assertion).or_insert((time, time));
            (*first, *last) = (time.min(*first), time.max(*last));
        }
    }
    spans.retain(|_, (first, last)| *last - *first > LONGEST_BREAKAGE);
    spans.into_keys().collect()
}

impl<'a> Breakages<'a> {
    pub fn new(reports: &[Report<'a>], diagnostics: &'a [Diagnostic]) -> Self {
        let mut other_errors: HashMap<&str, Vec<&str>> = HashMap::new();
        for row in diagnostics.iter().filter(|row| row.position > 1) {
            other_errors.entry(&row.failure_id).or_default().extend(row.signature.as_deref());
        }
        Breakages {
            all: Vec::new(),
            by_trait: HashMap::new(),
            by_culprit: HashMap::new(),
            other_errors,
            common_assertions: common_assertions(reports),
        }
    }

    pub fn has_common_assertion(&self, report: &Report<'a>) -> bool {
        report.assertion().is_some_and(|words| self.common_assertions.contains(words))
    }

    pub fn of_culprit(&self, pr: Option<i64>) -> Option<usize> {
        self.by_culprit.get(&pr?).copied()
    }

    /// The breakage, begun before the report's PR merged and still fresh, that it shares a trait with.
    pub fn open_for(&self, report: &Report<'a>) -> Option<usize> {
        let merge = report.merge?;
        let is_open = |index: &usize| {
            let Breakage { start, last_report, family, .. } = &self.all[*index];
            // A reland that meets its original's failure has brought it back.
            (family.is_none() || *family != report.family)
                && start.is_some_and(|start| start <= merge.earliest)
                && last_report.is_some_and(|last| merge.latest - last <= PAUSE)
        };
        let latest = |key: Trait<'a>| {
            let holders = self.by_trait.get(&key)?;
            // They are in the order of their starts, but for a few that were joined late.
            let begun =
                holders.partition_point(|index| self.all[*index].start <= Some(merge.earliest));
            holders[..begun].iter().rev().take(4).copied().find(is_open)
        };
        self.traits(report).into_iter().find_map(latest)
    }

    /// Starts a breakage, or returns the one that the culprit has already.
    pub fn start(&mut self, culprit: Option<i64>, lead: &Report<'a>) -> usize {
        self.of_culprit(culprit).unwrap_or_else(|| {
            self.by_culprit.extend(culprit.map(|pr| (pr, self.all.len())));
            self.all.push(Breakage {
                culprit,
                family: culprit.and(lead.family),
                start: lead.merge.map(|merge| merge.latest),
                ..Breakage::default()
            });
            self.all.len() - 1
        })
    }

    pub fn add(
        &mut self,
        index: usize,
        episode: &Episode,
        members: &[usize],
        reports: &[Report<'a>],
    ) {
        for key in episode
            .lead()
            .reports
            .iter()
            .flat_map(|lead| self.traits(&reports[*lead]))
            .collect::<Vec<_>>()
        {
            let holders = self.by_trait.entry(key).or_default();
            let position =
                holders.partition_point(|other| self.all[*other].start <= self.all[index].start);
            if position == 0 || holders[position - 1] != index {
                holders.insert(position, index);
            }
        }
        let breakage = &mut self.all[index];
        breakage.reports.extend(members);
        let times = members.iter().map(|member| reports[*member].failure.time);
        breakage.last_report = times.fold(breakage.last_report.max(breakage.start), Option::max);
    }

    fn traits(&self, report: &Report<'a>) -> Vec<Trait<'a>> {
        let failure = report.failure;
        let others =
            self.other_errors.get(failure.failure_id.as_str()).into_iter().flatten().copied();
        let mut traits: Vec<Trait<'a>> =
            failure.signature.as_deref().into_iter().chain(others).map(Trait::Signature).collect();
        traits.extend(failure.test.as_deref().map(Trait::Test));
        let message = failure.message.as_deref().unwrap_or_default();
        if report.class == Class::BuildError {
            traits.extend(
                failure
                    .file
                    .as_deref()
                    .zip(failure.line)
                    .map(|(file, line)| Trait::Line(file, line)),
            );
            // Short names, such as those of variables and common types, are in many errors.
            let name = regex!(r"[`'‘?]([A-Za-z_][A-Za-z0-9_:]{9,})").captures(message);
            traits.extend(
                name.and_then(|name| name.get(1)).map(|name| Trait::Subject(name.as_str())),
            );
        } else if !self.has_common_assertion(report) {
            traits.extend(report.assertion().map(Trait::Subject));
        }
        traits
    }
}
