//! `manifest.json`: what a dataset was made from, and by what.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::diagnose::Rules;
use crate::facts::{Facts, Input, Tally};
use crate::input::discover::cause;
use crate::resolve::Resolved;
use crate::text::{counted, shorten, thousands};

/// Raise this only with a migration: tests/fixtures holds a dataset of every released format.
const FORMAT_VERSION: u64 = 1;
const TOOL: &str = env!("CARGO_PKG_NAME");
const TOOL_VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u64,
    pub tool: String,
    pub tool_version: String,
    pub rules_version: String,
    #[serde(flatten)]
    pub tally: Tally,
    pub failures: u64,
    /// Copies of reports beyond the one that is kept.
    pub duplicates: u64,
    pub problems: u64,
    pub skipped_files: u64,
    pub inputs: Vec<Input>,
    /// The texts of the rule files that `--rules` gave.
    pub user_rules: Vec<String>,
    /// The dataset's other files, each with a hash of its content.
    pub files: BTreeMap<String, String>,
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
        let mut inputs: Vec<Input> = facts.inputs.values().cloned().collect();
        inputs.sort_by(|a, b| a.path.cmp(&b.path));
        Manifest {
            format_version: FORMAT_VERSION,
            tool: TOOL.to_owned(),
            tool_version: TOOL_VERSION.to_owned(),
            rules_version: Rules::version(&user_rules),
            tally: facts.tally(),
            failures: resolved.failures.len() as u64,
            duplicates: resolved.duplicates,
            problems: resolved.problems.len() as u64,
            skipped_files: facts.skipped.len() as u64,
            inputs,
            user_rules,
            files: BTreeMap::new(),
        }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let damaged = || format!("the dataset's {} is damaged", super::MANIFEST);
        let json = read_json(&folder.join(super::MANIFEST)).with_context(damaged)?;
        match json.get("format_version").and_then(Value::as_u64) {
            Some(version) if version > FORMAT_VERSION => Err(NewerFormat(version).into()),
            Some(FORMAT_VERSION) => serde_json::from_value(json).with_context(damaged),
            _ => bail!("{}: it has no known format_version", damaged()),
        }
    }

    /// `1,204 messages in 3 inputs from llvm-commits, 2025-03-03 to 2025-03-23`.
    pub fn what_was_read(&self) -> String {
        let Tally { messages, lists, first_message, last_message, .. } = &self.tally;
        let mut text =
            format!("{} in {}", counted(*messages, "message"), counted(self.inputs.len(), "input"));
        if !lists.is_empty() {
            text += &format!(
                " from {}",
                shorten(&Vec::from_iter(lists.iter().map(String::as_str)).join(", "), 200)
            );
        }
        match first_message.zip(*last_message) {
            Some((first, last)) => {
                format!("{text}, {} to {}", first.date_naive(), last.date_naive())
            }
            None => text + ", with no dates",
        }
    }

    /// For an input with no failures.
    pub fn what_was_there_instead(&self) -> String {
        let kinds = self
            .tally
            .messages_by_kind
            .iter()
            .map(|(kind, count)| format!("{} {kind}", thousands(*count)));
        let too_early = self.tally.last_message.is_some_and(|last| last < crate::llvm::BOT_BEGAN);
        let why = if too_early { " LLVM's bot began to comment in June 2024." } else { "" };
        format!(
            "No Buildbot failure reports were found. The messages, by kind: {}.{why}",
            kinds.collect::<Vec<_>>().join(", ")
        )
    }

    /// Whether the public tables are what this release would derive from the facts.
    pub fn is_current(&self) -> bool {
        self.tool_version == TOOL_VERSION && self.rules_version == Rules::version(&self.user_rules)
    }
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
