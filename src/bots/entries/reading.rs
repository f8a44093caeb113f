//! What an entry finds in a message that it has taken.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use regex::Captures;

use super::entry::{Entry, groups_in, in_subject, reference};
use super::people::{name_of, with_at_sign};
use crate::bots::links::build_address;
use crate::bots::report::{Details, FAILED_BUILD, Report, comma_list};
use crate::diagnose::{self, Diagnosis, Pattern, Rules};
use crate::text::{non_empty, regex, shorten, squeeze, unmangled_key};

/// A careless pattern can take a whole message for a value.
const VALUE_LIMIT: usize = 500;

/// A stored message.
pub struct Mail<'a> {
    /// `Name <address>`.
    pub from: &'a str,
    pub to: &'a str,
    pub subject: &'a str,
    pub message_id: Option<&'a str>,
    /// In Unix seconds.
    pub sent: Option<i64>,
    pub body: &'a str,
}

pub enum Reading {
    Failure(Box<Report>),
    Pass(Pass),
    /// It is the bot's, but about something else.
    NoReport,
    /// It says what is missing.
    Unparsed(&'static str),
}

/// A builder passed again.
pub struct Pass {
    pub bot: String,
    pub builder: String,
}

/// The first value of each group.
struct Values<'e> {
    entry: &'e Entry,
    found: BTreeMap<&'e str, String>,
}

pub(super) fn read(entry: &Entry, mail: &Mail<'_>) -> Reading {
    let body = without_footer(mail.body);
    if !entry.only_if.is_empty() && !entry.only_if.iter().any(|pattern| pattern.is_match(body)) {
        return Reading::NoReport;
    }
    let log = entry.log_in(body);
    let (authors, titles) = entry.changes_in(&body[..log.start]);
    let mut values = entry.values_in(mail);
    let mut take = |group: &str| values.remove(group);
    let Some(builder) = take("builder") else { return Reading::Unparsed("it names no builder") };
    if in_subject(&entry.recovery, mail.subject).is_some() {
        return Reading::Pass(Pass { bot: entry.name.clone(), builder });
    }
    let Ok(pr) = take("pr").map(|pr| pr.trim_start_matches('#').parse::<u32>()).transpose() else {
        return Reading::Unparsed("its PR is no number");
    };
    let (url, build) = (take("url"), take("build"));
    let is_doubted = entry.bisects_unless.as_ref().is_some_and(|doubt| doubt.is_match(body));
    let only = |all: &[String]| all.first().filter(|_| all.len() == 1).cloned();
    let details = Details {
        identity: identity(entry, mail, url.as_deref(), build.as_deref()),
        number: build.and_then(|build| build.parse::<u64>().ok()?.try_into().ok()),
        arch: take("arch"),
        os: take("os"),
        title: take("title").or(only(&titles)),
        author: take("author").or(only(&authors)),
        targets: take("target").map(|targets| comma_list(&targets)),
        is_bisected: entry.bisects && !is_doubted,
        tells_of_passes: !entry.recovery.is_empty(),
    };
    Reading::Failure(Box::new(Report {
        bot: Some(entry.name.clone()),
        status: take("status").unwrap_or(FAILED_BUILD.to_owned()),
        builder,
        worker: take("worker"),
        url,
        step: take("step"),
        pr: pr.map(i64::from),
        blamelist: Some(authors).filter(|authors| !authors.is_empty()),
        revision: take("revision"),
        log,
        details: Some(Box::new(details)),
        ..Report::default()
    }))
}

/// What is equal for the copies of one report, and for no other on its builder.
fn identity(entry: &Entry, mail: &Mail<'_>, url: Option<&str>, build: Option<&str>) -> String {
    match (build, mail.message_id) {
        (Some(build), _) => format!("{} {build}", url.map_or(entry.name.clone(), build_address)),
        (None, Some(id)) => unmangled_key(id.trim_matches(['<', '>'])),
        (None, None) => format!("{:?} {}", mail.sent, unmangled_key(without_footer(mail.body))),
    }
}

/// Each list adds its own footer, which would make the copies of a report differ.
fn without_footer(body: &str) -> &str {
    let footer = regex!(concat!(
        r"(?m)^(?:_{20,}\n.* mailing list\b|-- ?\n(?:You received this message because|To unsubscribe)",
        r"|-{60,}\nTo unsubscribe|-{14} next part -{14}$)"
    ));
    body[..footer.find(body).map_or(body.len(), |found| found.start())].trim_end()
}

impl Entry {
    /// The value of each group that it finds or has a default for.
    pub fn values_in(&self, mail: &Mail<'_>) -> BTreeMap<&str, String> {
        let mut values = Values { entry: self, found: BTreeMap::new() };
        values.search(self.from.as_slice(), mail.from);
        let subjects = [&self.recovery, &self.subject];
        if let Some((pattern, found)) =
            subjects.into_iter().find_map(|own| in_subject(own, mail.subject))
        {
            values.add(pattern, &found);
        }
        values.search(self.to.as_slice(), mail.to);
        values.search(&self.body, without_footer(mail.body));
        values.add_defaults();
        values.found
    }

    /// The log starts on the line after `log_after`. With no log, the range is the body's end.
    fn log_in(&self, body: &str) -> Range<usize> {
        let find = |pattern: &Option<Pattern>, start: usize| {
            pattern.as_ref()?.regex().ok()?.find_at(body, start)
        };
        let Some(opening) = find(&self.log_after, 0) else { return body.len()..body.len() };
        let start = match body[opening.end()..].find('\n') {
            _ if opening.is_empty() || opening.as_str().ends_with('\n') => opening.end(),
            Some(length) => opening.end() + length + 1,
            None => body.len(),
        };
        let end = find(&self.log_before, start).map_or(body.len(), |closing| closing.start());
        let log = body[start..end].trim_start_matches('\n');
        let start = end - log.len();
        start..start + log.trim_end().len()
    }

    /// The distinct authors, and a title for each change.
    fn changes_in(&self, head: &str) -> (Vec<String>, Vec<String>) {
        let (mut authors, mut titles) = (Vec::new(), Vec::new());
        let mut seen = foldhash::HashSet::default();
        let pattern = self.change.iter().flat_map(Pattern::regex);
        for change in pattern.flat_map(|pattern| pattern.captures_iter(head)) {
            let value = |group: &str| self.value_of(group, &change);
            authors.extend(value("author").filter(|author| seen.insert(author.clone())));
            titles.extend(value("title"));
        }
        (authors, titles)
    }

    fn value_of(&self, group: &str, found: &Captures<'_>) -> Option<String> {
        let value = non_empty(&shorten(&squeeze(found.name(group)?.as_str()), VALUE_LIMIT))?;
        let is_refused = |pattern: &Pattern| pattern.is_match(&with_at_sign(&value));
        match group {
            "author" if self.not_author.as_ref().is_some_and(is_refused) => None,
            "author" => name_of(&value),
            _ => Some(value),
        }
    }

    /// The first marked line is the cause. A log with none is read as any other.
    pub fn diagnose(&self, log: &str, rules: &Rules) -> Diagnosis {
        let lines = Vec::from_iter(log.lines().map(|line| self.cleaned(line)));
        let is_marked = |line: &str| self.log_mark.as_ref().is_some_and(|mark| mark.is_match(line));
        let numbered = log.lines().zip(&lines).zip(1..);
        let marked = numbered.filter(|((line, _), _)| is_marked(line));
        let found = diagnose::of_marked(marked.map(|((_, own), at)| (at, own.as_ref())), rules);
        if found.causes.is_empty() { diagnose::diagnose(&lines.join("\n"), rules) } else { found }
    }

    fn cleaned<'l>(&self, line: &'l str) -> Cow<'l, str> {
        let mut line = Cow::Borrowed(line);
        for (pattern, replacement) in &self.log_replace {
            if let Ok(pattern) = pattern.regex()
                && let Cow::Owned(replaced) = pattern.replace_all(&line, replacement)
            {
                // A new line would shift the numbers of all that follow.
                line = Cow::Owned(replaced.replace('\n', " "));
            }
        }
        line
    }
}

impl<'e> Values<'e> {
    fn search(&mut self, patterns: &'e [Pattern], text: &str) {
        for pattern in patterns {
            if let Some(found) = pattern.captures(text) {
                self.add(pattern, &found);
            }
        }
    }

    fn add(&mut self, pattern: &'e Pattern, found: &Captures<'_>) {
        for group in pattern.regex().into_iter().flat_map(|own| own.capture_names().flatten()) {
            if let Some(value) = self.entry.value_of(group, found) {
                self.found.entry(group).or_insert(value);
            }
        }
    }

    /// A template counts only if all its groups were found.
    fn add_defaults(&mut self) {
        let found = self.found.clone();
        let is_complete =
            |template: &&String| groups_in(template).all(|group| found.contains_key(group));
        for (group, templates) in &self.entry.defaults {
            let Some(template) = templates.iter().find(is_complete) else { continue };
            let value = reference().replace_all(template, |named: &Captures<'_>| {
                found[named.extract::<1>().1[0]].as_str()
            });
            if let Some(value) = non_empty(&value) {
                self.found.entry(group).or_insert(value);
            }
        }
    }
}
