//! Gathers the facts of datasets and archives, and resolves them into rows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Done, Inputs, note_outdated, note_unused_rules, read_rules, rereading};
use crate::bots::entries::Entries;
use crate::corrections::Corrections;
use crate::dataset::{Dataset, Manifest};
use crate::diagnose::Rules;
use crate::facts::{Facts, MessageKind, UnreadFile};
use crate::files::name_of;
use crate::input::discover::{Discovered, origin_of};
use crate::input::{Reading, copies, read_archives};
use crate::llvm::REPORTER;
use crate::model::{Failure, Problem};
use crate::resolve::{Resolved, resolve};
use crate::text::{counted, thousands};
use crate::ui;

/// Above this share of llvm-ci's messages, unparsed ones mean that its wording has changed.
const UNPARSED_SHARE: f64 = 0.05;
/// How many lesser problems are named on stderr.
const PROBLEMS_SHOWN: usize = 5;

pub struct Mined {
    pub resolved: Resolved,
    pub manifest: Manifest,
    pub done: Done,
}

/// `None` if nothing could be read. `earlier_rules` are those of the dataset that is being replaced.
///
/// `save` gets the facts before they are freed, and the real paths of the datasets that were read.
pub fn mine(
    inputs: &Inputs,
    found: Discovered,
    earlier_rules: &[String],
    save: impl FnOnce(&Facts, &BTreeSet<PathBuf>) -> Result<()>,
) -> Result<Option<Mined>> {
    let given_rules = inputs.rules.as_deref().map(read_rules).transpose()?;
    let mut failed = found.unreadable;
    let (mut datasets, mut loaded) = (BTreeSet::new(), Vec::new());
    let mut remembered_rules = BTreeSet::from_iter(earlier_rules.iter().cloned());
    let dataset_name = found.datasets.values().next().map(|path| name_of(path)).unwrap_or_default();
    for (real, named) in found.datasets {
        match load_dataset(&named) {
            Ok((manifest, stored)) => {
                remembered_rules.extend(manifest.user_rules.iter().cloned());
                datasets.insert(real);
                loaded.push((manifest, stored));
            }
            Err(error) => failed.push((named, format!("{error:#}"))),
        }
    }
    let has_mixed_rules = given_rules.is_none() && remembered_rules.len() > 1;
    let user_rules = given_rules.unwrap_or_else(|| remembered_rules.into_iter().collect());
    let mut facts = Facts::default();
    for (manifest, mut stored) in loaded {
        if !manifest.was_derived_under(&user_rules) {
            stored.forget_causes();
        }
        facts.merge(stored);
    }
    for path in &inputs.paths {
        facts.forget_unread_under(&origin_of(path));
    }
    let inherited_problems: BTreeSet<Problem> =
        facts.unread.iter().filter_map(UnreadFile::to_problem).collect();
    let skipped = |path| UnreadFile { origin: origin_of(path), is_skipped: true, problem: None };
    facts.unread.extend(found.skipped.iter().map(PathBuf::as_path).map(skipped));

    let entries = Entries::new(&user_rules).context("the rules saved in a dataset")?;
    let mut archives = found.archives;
    rereading::plan(&mut facts, &entries, &mut archives);
    let bar =
        ui::progress(archives.iter().map(|archive| archive.size).sum()).with_message("Reading");
    let mut reading = read_archives(&archives, &mut facts, &entries, &|bytes| bar.inc(bytes));
    bar.finish_and_clear();
    failed
        .into_iter()
        .for_each(|(input, reason)| reading.fail(origin_of(&input), reason, &mut facts));
    reading.faults.iter().for_each(|fault| ui::error(&describe(fault)));
    if reading.usable == 0 && datasets.is_empty() {
        say_why_nothing_was_read(inputs, &facts, &reading);
        return Ok(None);
    }
    if reading.repeats > 0 {
        ui::note(&format!(
            "{} added nothing: the same bytes were already read",
            counted(reading.repeats, "input")
        ));
    }
    copies::drop_copies(&mut facts);
    facts.drop_leftovers();

    if has_mixed_rules {
        ui::warn(
            "the datasets were mined with different rules, and all of them now apply; use --rules to choose",
        );
    }
    let rules = Rules::new(&user_rules).context("the rules saved in a dataset")?;
    let corrections = Corrections::new(&user_rules).context("the rules saved in a dataset")?;
    let resolved =
        resolve(&mut facts, &entries, &rules, &corrections, |facts| save(facts, &datasets))?;
    if let Some(path) = &inputs.rules {
        for note in &resolved.unmatched_corrections {
            ui::note(&format!("{}: {note}", name_of(path)));
        }
        let in_reports = resolved.rows.diagnostics.iter().map(|row| row.rule.as_str());
        let in_premerge = resolved.rows.premerge.iter().filter_map(|row| row.rule.as_deref());
        note_unused_rules(&rules, in_reports.chain(in_premerge));
        for entry in &entries.users {
            let is_its = |failure: &Failure| failure.bot.as_ref() == Some(&entry.name);
            if !resolved.rows.failures.iter().any(is_its) {
                ui::note(&format!(
                    "the bot `{}` found no failure; `buildsift try MESSAGE --rules {}` shows why",
                    entry.name,
                    name_of(path)
                ));
            }
        }
    }

    let is_new = |problem: &&Problem| match &problem.input_hash {
        Some(hash) => reading.new.contains(hash),
        None => !inherited_problems.contains(problem),
    };
    let problems: Vec<&Problem> = resolved
        .rows
        .problems
        .iter()
        .filter(is_new)
        .filter(|problem| !reading.faults.contains(problem))
        .collect();
    warn_of(&problems);
    let wording_changed = check_wording(&facts, &resolved, &reading.new);
    let in_part =
        !reading.faults.is_empty() || wording_changed || (inputs.strict && !problems.is_empty());
    let manifest = Manifest::new(&facts, &resolved, user_rules);
    note_outdated(&manifest, &dataset_name);
    Ok(Some(Mined { resolved, manifest, done: if in_part { Done::InPart } else { Done::Whole } }))
}

/// Reads again if another run replaces the dataset meanwhile.
fn load_dataset(folder: &Path) -> Result<(Manifest, Facts)> {
    loop {
        let dataset = Dataset::open(folder)?;
        match dataset.facts() {
            Err(_) if dataset.was_replaced() => {}
            facts => return Ok((dataset.manifest, facts?)),
        }
    }
}

fn describe(problem: &Problem) -> String {
    match problem.offset {
        Some(offset) => format!("{}: at byte {offset}: {}", problem.input, problem.reason),
        None => format!("{}: {}", problem.input, problem.reason),
    }
}

fn warn_of(problems: &[&Problem]) {
    problems.iter().take(PROBLEMS_SHOWN).for_each(|problem| ui::warn(&describe(problem)));
    if problems.len() > PROBLEMS_SHOWN {
        ui::warn(&format!(
            "and {} more; a dataset's `problems` table lists them",
            problems.len() - PROBLEMS_SHOWN
        ));
    }
}

fn say_why_nothing_was_read(inputs: &Inputs, facts: &Facts, reading: &Reading) {
    let unread: Vec<Problem> = facts.unread.iter().filter_map(UnreadFile::to_problem).collect();
    warn_of(&unread.iter().filter(|problem| !reading.faults.contains(problem)).collect::<Vec<_>>());
    if reading.faults.is_empty() {
        let names: Vec<String> = inputs.paths.iter().map(|path| name_of(path)).collect();
        ui::error(&format!(
            "{}: no mail is there; {} skipped",
            names.join(", "),
            counted(facts.skipped_files(), "other file")
        ));
    }
}

/// Whether too many of llvm-ci's messages in the new archives didn't parse.
fn check_wording(facts: &Facts, resolved: &Resolved, new: &BTreeSet<String>) -> bool {
    let new_inputs = || new.iter().filter_map(|hash| facts.inputs.get(hash));
    let comments: u64 =
        new_inputs().map(|input| input.tally.count(MessageKind::BuildbotComment)).sum();
    let unparsed: u64 =
        new_inputs().filter_map(|input| resolved.unparsed_comments.get(&input.hash)).sum();
    let changed = unparsed as f64 > UNPARSED_SHARE * comments as f64;
    if changed {
        ui::error(&format!(
            "{} of {} from {REPORTER} didn't parse, so the counts are too low; its wording may have changed",
            thousands(unparsed),
            counted(comments, "message")
        ));
    }
    changed
}
