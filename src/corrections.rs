//! What a user's rule files say that buildsift got wrong. docs/corrections.md gives the form.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::Deserialize;
use toml::Spanned;

use crate::bots::{build_address, links};
use crate::model::Verdict;
use crate::text::regex;

#[derive(Debug, Default)]
pub struct Corrections {
    /// By the failure's id, or by its build's address.
    pub verdicts: BTreeMap<String, Entry<Ruled>>,
    /// Each person's name, by their other names in lower case.
    pub people: BTreeMap<String, Entry<String>>,
    /// Each builder's new name, by its old one.
    pub renames: BTreeMap<String, Entry<String>>,
}

#[derive(Debug, Clone)]
pub struct Entry<T> {
    pub line: usize,
    pub value: T,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ruled {
    failure: String,
    pub verdict: Verdict,
    pub culprit: Option<Culprit>,
    #[serde(default)]
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged, expecting = "`culprit` has to be a PR's number, or a commit's hash in quotes")]
pub enum Culprit {
    Pr(i64),
    Commit(String),
}

impl std::fmt::Display for Culprit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Culprit::Pr(pr) => write!(out, "#{pr}"),
            Culprit::Commit(hash) => out.write_str(hash),
        }
    }
}

/// Two corrections that differ only in their reasons don't conflict.
impl PartialEq for Ruled {
    fn eq(&self, other: &Self) -> bool {
        (self.verdict, &self.culprit) == (other.verdict, &other.culprit)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Person {
    name: String,
    also: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rename {
    builder: String,
    to: String,
}

/// The file's other tables are log rules, which `diagnose` reads and checks.
#[derive(Deserialize)]
struct File {
    #[serde(default)]
    verdict: Vec<Spanned<Ruled>>,
    #[serde(default)]
    person: Vec<Spanned<Person>>,
    #[serde(default)]
    rename: Vec<Spanned<Rename>>,
}

impl Corrections {
    /// `files` are the texts of rule files.
    pub fn new(files: &[String]) -> Result<Self> {
        let mut all = Corrections::default();
        for text in files {
            let file: File = toml::from_str(text)?;
            let breaks = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
            let line_of =
                |span: std::ops::Range<usize>| 1 + breaks.partition_point(|at| *at < span.start);
            for entry in file.verdict {
                all.add_verdict(line_of(entry.span()), entry.into_inner())?;
            }
            for entry in file.person {
                let (line, Person { name, also }) = (line_of(entry.span()), entry.into_inner());
                let plain = |name: &str| name.trim().trim_start_matches('@').to_owned();
                for other in also.iter().chain([&name]) {
                    add(
                        &mut all.people,
                        plain(other).to_lowercase(),
                        Entry { line, value: plain(&name) },
                    )?;
                }
            }
            for entry in file.rename {
                let (line, Rename { builder, to }) = (line_of(entry.span()), entry.into_inner());
                add(
                    &mut all.renames,
                    builder.trim().to_owned(),
                    Entry { line, value: to.trim().to_owned() },
                )?;
            }
        }
        if let Some((_, entry)) = all
            .people
            .iter()
            .chain(&all.renames)
            .find(|(name, entry)| name.is_empty() || entry.value.is_empty())
        {
            bail!("line {}: a name can't be empty", entry.line);
        }
        if let Some((old, entry)) =
            all.renames.iter().find(|(old, _)| all.renames.contains_key(all.builder(old)))
        {
            bail!("line {}: the renames of `{old}` go round in a circle", entry.line);
        }
        Ok(all)
    }

    fn add_verdict(&mut self, line: usize, value: Ruled) -> Result<()> {
        let failure = value.failure.trim();
        let key = match links::typed_build_url(failure).or_else(|| links::other_build_url(failure))
        {
            Some(url) => build_address(&url),
            None if regex!("^[0-9a-fA-F]{16}$").is_match(failure) => failure.to_lowercase(),
            None => bail!("line {line}: `failure` has to be a failure_id or a build's URL"),
        };
        if value.verdict == Verdict::Unknown && value.culprit.is_some() {
            bail!("line {line}: a verdict can't be unknown and have a culprit");
        }
        if let Some(Culprit::Commit(hash)) = &value.culprit
            && !regex!("^[0-9a-fA-F]{7,64}$").is_match(hash)
        {
            bail!(
                "line {line}: `culprit` has to be a PR's number with no quotes, or a commit's hash"
            );
        }
        add(&mut self.verdicts, key, Entry { line, value })
    }

    /// The builder's latest name. It may have been renamed more than once.
    pub fn builder<'a>(&'a self, name: &'a str) -> &'a str {
        let names =
            std::iter::successors(Some(name), |name| Some(self.renames.get(*name)?.value.as_str()));
        names.take(self.renames.len() + 1).last().unwrap_or(name)
    }
}

fn add<T: PartialEq>(
    entries: &mut BTreeMap<String, Entry<T>>,
    key: String,
    entry: Entry<T>,
) -> Result<()> {
    match entries.get(&key) {
        Some(earlier) if earlier.value != entry.value => {
            bail!(
                "line {}: this conflicts with what line {} says of `{key}`",
                entry.line,
                earlier.line
            )
        }
        Some(_) => {}
        None => drop(entries.insert(key, entry)),
    }
    Ok(())
}
