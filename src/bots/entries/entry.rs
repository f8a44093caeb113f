//! One `[[bot]]` entry: its fields, what is wrong with it, and which messages it takes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::Captures;
use serde::Deserialize;

use crate::bots::report::is_buildbot;
use crate::diagnose::{OneOrMore, Pattern};
use crate::text::{closest, regex, squeeze};

/// The groups that fill a failure's columns.
pub const GROUPS: [&str; 13] = [
    "builder", "build", "worker", "url", "step", "status", "arch", "os", "revision", "pr", "title",
    "author", "target",
];
/// A subject can have any number of tags, but only its first few can be lists'.
const LIST_TAGS: usize = 3;

/// docs/bots.md explains the fields.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub name: String,
    pub(super) from: Option<Pattern>,
    #[serde(default)]
    pub(super) subject: OneOrMore<Pattern>,
    #[serde(default)]
    pub(super) recovery: OneOrMore<Pattern>,
    #[serde(default)]
    pub(super) only_if: OneOrMore<Pattern>,
    pub(super) to: Option<Pattern>,
    #[serde(default)]
    pub(super) body: OneOrMore<Pattern>,
    pub(super) change: Option<Pattern>,
    pub(super) not_author: Option<Pattern>,
    #[serde(default)]
    pub(super) defaults: BTreeMap<String, OneOrMore<String>>,
    pub(super) log_after: Option<Pattern>,
    pub(super) log_before: Option<Pattern>,
    pub(super) log_mark: Option<Pattern>,
    #[serde(default)]
    pub(super) log_replace: Vec<(Pattern, String)>,
    #[serde(default)]
    pub(super) bisects: bool,
    pub(super) bisects_unless: Option<Pattern>,
}

impl Entry {
    pub(super) fn of(table: toml::Value) -> Result<Self> {
        table.try_into().map_err(|error| anyhow!(squeeze(&error.to_string())))
    }

    /// `from` is `Name <address>`.
    pub fn takes(&self, from: &str, subject: &str) -> bool {
        let has_subject = || {
            let mut patterns = self.subject.iter().chain(self.recovery.iter());
            patterns.any(|pattern| spellings(subject).any(|own| pattern.is_match(own)))
        };
        self.takes_sender(from) && (self.subject.is_empty() || has_subject())
    }

    pub fn takes_sender(&self, from: &str) -> bool {
        self.from.as_ref().is_none_or(|pattern| pattern.is_match(from))
    }

    pub fn names_sender(&self, from: &str) -> bool {
        self.from.is_some() && self.takes_sender(from)
    }

    /// The patterns that decide which messages it takes.
    pub(super) fn selector(&self) -> String {
        let from = self.from.as_ref().map_or("", Pattern::source);
        let subjects = self.subject.iter().chain(self.recovery.iter()).map(Pattern::source);
        format!("{from:?} {} {:?}", self.subject.is_empty(), Vec::from_iter(subjects))
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            regex!(r"^\w[\w .-]*$").is_match(&self.name),
            "`name` has to be of letters, digits, spaces, dots and dashes"
        );
        ensure!(!is_buildbot(Some(&self.name)), "this name belongs to Buildbot's own reports");
        ensure!(
            self.from.is_some() || !self.subject.is_empty(),
            "it needs `from` or `subject`, or it would take every message"
        );
        for (field, pattern) in self.patterns() {
            pattern.regex().with_context(|| format!("`{field}`"))?;
        }
        let shapes_the_log =
            self.log_before.is_some() || self.log_mark.is_some() || !self.log_replace.is_empty();
        ensure!(self.log_after.is_some() || !shapes_the_log, "its log needs `log_after`");
        ensure!(self.bisects || self.bisects_unless.is_none(), "`bisects_unless` needs `bisects`");
        self.check_groups()
    }

    /// A group that fills nothing is most likely misspelt.
    fn check_groups(&self) -> Result<()> {
        let mut found: Vec<(&str, &str)> = Vec::new();
        for (field, pattern) in self.patterns() {
            if ["from", "subject", "recovery", "to", "body", "change"].contains(&field) {
                found.extend(pattern.regex()?.capture_names().flatten().map(|name| (field, name)));
            }
        }
        let templates = self.defaults.values().flat_map(|templates| templates.iter());
        let used = Vec::from_iter(templates.flat_map(|template| groups_in(template)));
        if let Some(name) = used.iter().find(|name| found.iter().all(|(_, own)| own != *name)) {
            bail!("`defaults`: no pattern has a group named `{name}`");
        }
        let defaults = self.defaults.keys().map(|name| ("defaults", name.as_str()));
        found.extend(defaults);
        for (field, name) in &found {
            let known = if *field == "change" { &["author", "title"][..] } else { &GROUPS };
            let is_used = used.contains(name) && !["change", "defaults"].contains(field);
            if !known.contains(name) && !is_used {
                let hint = match closest(name, known.iter().copied()) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => format!("the groups are {}", known.join(", ")),
                };
                bail!("`{field}`: there is no group `{name}`; {hint}");
            }
        }
        let names_builder = |apart_from: &str| {
            found.iter().any(|(field, name)| *name == "builder" && *field != apart_from)
        };
        ensure!(names_builder("recovery"), "no pattern has a group named `builder`");
        ensure!(
            self.recovery.is_empty() || names_builder("subject"),
            "`recovery` needs a group named `builder`"
        );
        Ok(())
    }

    /// Each with the name of its field.
    fn patterns(&self) -> Vec<(&'static str, &Pattern)> {
        let fields: [(&str, &[Pattern]); 12] = [
            ("from", self.from.as_slice()),
            ("subject", &self.subject),
            ("recovery", &self.recovery),
            ("only_if", &self.only_if),
            ("to", self.to.as_slice()),
            ("body", &self.body),
            ("change", self.change.as_slice()),
            ("not_author", self.not_author.as_slice()),
            ("log_after", self.log_after.as_slice()),
            ("log_before", self.log_before.as_slice()),
            ("log_mark", self.log_mark.as_slice()),
            ("bisects_unless", self.bisects_unless.as_slice()),
        ];
        let mut all = Vec::new();
        for (field, patterns) in fields {
            all.extend(patterns.iter().map(|pattern| (field, pattern)));
        }
        all.extend(self.log_replace.iter().map(|(pattern, _)| ("log_replace", pattern)));
        all
    }
}

/// The groups of the first pattern that matches. A list's tag is left out of them if possible.
pub(super) fn in_subject<'p, 's>(
    patterns: &'p [Pattern],
    subject: &'s str,
) -> Option<(&'p Pattern, Captures<'s>)> {
    patterns.iter().find_map(|pattern| {
        let found = spellings(subject).filter_map(|own| pattern.captures(own)).last()?;
        Some((pattern, found))
    })
}

/// The subject, and then what is left of it after each tag that could be a list's.
fn spellings(subject: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(subject), |subject| without_tag(subject)).take(1 + LIST_TAGS)
}

fn without_tag(subject: &str) -> Option<&str> {
    let (tag, rest) = subject.strip_prefix('[')?.split_once("] ")?;
    (!tag.contains(' ')).then_some(rest)
}

/// `$name` or `${name}`.
pub(super) fn reference() -> &'static regex::Regex {
    regex!(r"\$(?:\{([A-Za-z0-9_]+)\}|([A-Za-z0-9_]+))")
}

pub(super) fn groups_in(template: &str) -> impl Iterator<Item = &str> {
    reference().captures_iter(template).map(|found| found.extract::<1>().1[0])
}
