//! `manifest.json`: what a dataset was made from, and by what.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::facts::{Facts, Input, MessageKind, READER_VERSION, Tally};
use crate::files::cause;
use crate::llvm::lists::PROJECTS_OF_LISTS;
use crate::model::Time;
use crate::resolve::Resolved;
use crate::text::{counted, short_hash, shorten, thousands};

/// Raise this only with a migration: tests/fixtures holds a dataset of every released format.
const FORMAT_VERSION: u64 = 3;
const TOOL: &str = env!("CARGO_PKG_NAME");
const TOOL_VERSION: &str = env!("CARGO_PKG_VERSION");
/// build.rs derives this from the source.
const ENGINE_VERSION: &str = env!("ENGINE_VERSION");
/// Enough for ten years of every list's volumes, and few enough for a person to open the file.
const LISTED_INPUT_LIMIT: usize = 2500;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u64,
    pub tool: String,
    pub tool_version: String,
    /// A hash of the rules, and of the code that turns facts into tables.
    pub rules_version: String,
    /// Changes when an archive gives other facts.
    #[serde(default)]
    pub reader_version: String,
    #[serde(flatten)]
    pub totals: Totals,
    pub failures: u64,
    #[serde(default)]
    pub builds: u64,
    /// Copies of reports beyond the one that is kept.
    pub duplicates: u64,
    pub problems: u64,
    pub skipped_files: u64,
    /// Inputs that another release read.
    #[serde(default)]
    pub outdated_inputs: usize,
    /// Those of them whose release read no mentions.
    #[serde(default)]
    pub inputs_without_mentions: usize,
    /// Inputs that were read before the user's bots changed.
    #[serde(default)]
    pub inputs_with_other_bots: usize,
    #[serde(default)]
    pub unlisted_inputs: usize,
    pub inputs: Vec<ListedInput>,
    /// The texts of the rule files that `--rules` gave.
    pub user_rules: Vec<String>,
    /// The dataset's other files, each with a hash of its content.
    pub files: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ListedInput {
    pub path: String,
    pub bytes: u64,
    pub hash: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_other_bots: bool,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub messages: u64,
    pub messages_by_kind: BTreeMap<MessageKind, u64>,
    pub lists: Vec<String>,
    pub first_message: Option<Time>,
    pub last_message: Option<Time>,
}

impl Totals {
    fn of(tally: &Tally) -> Self {
        Totals {
            messages: tally.messages(),
            messages_by_kind: tally.by_kind().collect(),
            lists: tally.lists.clone(),
            first_message: tally.first_message,
            last_message: tally.last_message,
        }
    }
}

/// The refusal of a dataset that a later release wrote.
#[derive(Debug)]
pub struct NewerFormat(u64);

impl std::fmt::Display for NewerFormat {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "the dataset has the newer format {}, and this buildsift reads up to {FORMAT_VERSION}; upgrade it",
            self.0
        )
    }
}

impl std::error::Error for NewerFormat {}

impl Manifest {
    pub fn new(facts: &Facts, resolved: &Resolved, user_rules: Vec<String>) -> Self {
        let mut inputs: Vec<&Input> = facts.each_input().collect();
        inputs.sort_by_key(|input| &input.origin.path);
        let listed = inputs.iter().take(LISTED_INPUT_LIMIT).map(|input| ListedInput {
            path: input.origin.path.clone(),
            bytes: input.bytes,
            hash: input.hash.clone(),
            has_other_bots: input.has_other_bots,
            totals: Totals::of(&input.tally),
        });
        Manifest {
            format_version: FORMAT_VERSION,
            tool: TOOL.to_owned(),
            tool_version: TOOL_VERSION.to_owned(),
            rules_version: rules_version(&user_rules),
            reader_version: READER_VERSION.to_owned(),
            totals: Totals::of(&resolved.tally),
            failures: resolved.rows.failures.len() as u64,
            builds: resolved.rows.builds.len() as u64,
            duplicates: resolved.duplicates,
            problems: resolved.rows.problems.len() as u64,
            skipped_files: facts.skipped_files() as u64,
            outdated_inputs: inputs.iter().filter(|input| input.is_outdated).count(),
            inputs_without_mentions: inputs
                .iter()
                .filter(|input| input.contents.is_none() && input.tally.messages() > 0)
                .count(),
            inputs_with_other_bots: inputs.iter().filter(|input| input.has_other_bots).count(),
            unlisted_inputs: inputs.len().saturating_sub(LISTED_INPUT_LIMIT),
            inputs: listed.collect(),
            user_rules,
            files: BTreeMap::new(),
        }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let damaged = || format!("the dataset's {} is damaged", super::MANIFEST);
        let json = read_json(&folder.join(super::MANIFEST)).with_context(damaged)?;
        match json.get("format_version").and_then(Value::as_u64) {
            Some(version) if version > FORMAT_VERSION => Err(NewerFormat(version).into()),
            Some(1..) => serde_json::from_value(json).with_context(damaged),
            _ => bail!("{}: it has no known format_version", damaged()),
        }
    }

    /// The times of the first and the last mail.
    pub fn mail_span(&self) -> Option<(Time, Time)> {
        self.totals.first_message.zip(self.totals.last_message)
    }

    /// `1,204 messages in 3 inputs from llvm-commits, 2025-03-03 to 2025-03-23`.
    pub fn what_was_read(&self) -> String {
        let Totals { messages, lists, first_message, last_message, .. } = &self.totals;
        let mut text = format!(
            "{} in {}",
            counted(*messages, "message"),
            counted(self.inputs.len() + self.unlisted_inputs, "input")
        );
        if !lists.is_empty() {
            text += &format!(" from {}", shorten(&lists.join(", "), 200));
        }
        match first_message.zip(*last_message) {
            Some((first, last)) => {
                text += &format!(", {} to {}", first.date_naive(), last.date_naive())
            }
            None if *messages > 0 => text += ", with no dates",
            None => {}
        }
        if self.builds > 0 {
            text += &format!(", and the history of {}", counted(self.builds, "build"));
        }
        text
    }

    /// Says which of LLVM's projects the mail leaves out, if it is LLVM's mail at all.
    pub fn missing_lists(&self) -> Option<String> {
        let is_read = |list: &str| self.totals.lists.iter().any(|read| read == list);
        let (read, missing): (Vec<_>, Vec<_>) =
            PROJECTS_OF_LISTS.iter().partition(|(list, _)| is_read(list));
        let projects = Vec::from_iter(missing.iter().map(|(_, projects)| *projects));
        let since = self
            .totals
            .first_message
            .map_or("4w".to_owned(), |first| first.date_naive().to_string());
        (!read.is_empty() && !missing.is_empty()).then(|| format!(
 "The lists of {} were not read, so rates leave out most of their PRs. `buildsift fetch --list all --since {since}` gets them.", projects.join(", ")))
    }

    /// Says which kinds of message were read, for an input with no failures.
    pub fn what_was_there_instead(&self) -> String {
        if self.totals.messages == 0 {
            return "No mail was read, so there are no reports, causes or verdicts.".to_owned();
        }
        let kinds = self
            .totals
            .messages_by_kind
            .iter()
            .map(|(kind, count)| format!("{} {kind}", thousands(*count)));
        let too_early = self.totals.last_message.is_some_and(|last| last < crate::llvm::BOT_BEGAN);
        let is_read = |list: &str| self.totals.lists.iter().any(|read| read == list);
        let is_llvms = PROJECTS_OF_LISTS.iter().any(|(list, _)| is_read(list));
        let why = match (is_llvms, too_early) {
            (true, true) => crate::llvm::WHEN_BOT_BEGAN,
            (true, false) => "",
            (false, _) => {
                "No other bot that is known reported a failure either; to add one, see `buildsift try --help`."
            }
        };
        format!(
            "No Buildbot failure reports were found. The messages, by kind: {}. {why}",
            kinds.collect::<Vec<_>>().join(", ")
        )
        .trim_end()
        .to_owned()
    }

    /// Whether the public tables are what this release would derive from the facts.
    pub fn is_current(&self) -> bool {
        self.was_derived_under(&self.user_rules)
    }

    /// Whether this release wrote the dataset, under these rules.
    pub fn was_derived_under(&self, user_rules: &[String]) -> bool {
        self.has_this_reader() && self.rules_version == rules_version(user_rules)
    }

    /// Whether the release that wrote the dataset reads archives as this one does.
    pub fn has_this_reader(&self) -> bool {
        self.reader_version == READER_VERSION
    }
}

fn rules_version(user_rules: &[String]) -> String {
    let parts =
        [TOOL_VERSION, ENGINE_VERSION].into_iter().chain(user_rules.iter().map(String::as_str));
    short_hash(&parts.collect::<Vec<_>>())
}

/// Tells a dataset's manifest from the many other files of that name.
pub fn claims_to_be_ours(path: &Path, beside_failures: bool) -> bool {
    read_json(path).is_ok_and(|json| {
        json["tool"] == TOOL || (beside_failures && json["format_version"].is_u64())
    })
}

fn read_json(path: &Path) -> Result<Value> {
    let bytes = std::fs::read(path).map_err(|error| anyhow::anyhow!(cause(&error)))?;
    Ok(serde_json::from_slice(crate::mail::sniff::skip_padding(&bytes))?)
}
