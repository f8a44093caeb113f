//! `buildsift mine`: writes a dataset, and says what is in it.

use anyhow::{Context, Result, bail};
use polars::prelude::DataFrame;

use super::Done;
use super::load::{self, Mined};
use crate::cli::Mine;
use crate::dataset::{self, Manifest, Output, SUMMARY_KEYS};
use crate::diagnose::Kind;
use crate::files::name_of;
use crate::input::discover::discover;
use crate::tables::export::Csv;
use crate::tables::{frame, terminal};
use crate::text::{counted, printable, thousands};
use crate::ui;

const TOP: usize = 5;

pub fn run(args: &Mine) -> Result<Done> {
    let name = name_of(&args.output);
    // Before reading, so that two runs that each add a week to one dataset keep both weeks.
    let on_wait = || ui::note(&format!("{name}: waiting for another run that is writing there"));
    let output = Output::claim(&args.output, args.replace, on_wait).context(name.clone())?;
    let mut found = discover(&args.inputs.paths, Some(&output.folder), dataset::is_dataset);
    // On its first day, `mine out archives -o out` has no dataset to add to.
    if args.inputs.paths.len() > 1 {
        found.unreadable.retain(|(path, _)| path.exists() || !output.is_at(path));
    }
    let is_input = found.datasets.contains_key(&output.folder);
    let Some(mined) = load::mine(&args.inputs, found)? else { return Ok(Done::Nothing) };

    if !args.replace {
        if is_input && !mined.datasets.contains(&output.folder) {
            bail!(
                "{name}: the dataset couldn't be read, so it is left alone; --replace overwrites it"
            );
        }
        if !is_input {
            output.check_nothing_is_lost(&mined.facts).context(name.clone())?;
        }
    }
    let notes = output
        .earlier
        .as_ref()
        .map(|earlier| what_goes(earlier, &mined.manifest, args))
        .unwrap_or_default();
    let csv = args.csv.then_some(Csv { verbatim: args.verbatim });
    let summaries = output
        .publish(|folder, destination| {
            dataset::write(folder, destination, &mined.manifest, &mined.facts, &mined.resolved, csv)
        })
        .context(name.clone())?;
    notes.iter().for_each(|note| ui::note(&format!("{name}: {note}")));
    ui::print(summary(&mined, &summaries, &name)?.as_bytes())?;
    let done = mined.done;
    // Freeing a year's rows takes long enough to notice, and the process need not wait for it.
    std::thread::Builder::new().spawn(move || drop(mined)).ok();
    Ok(done)
}

/// What the earlier dataset had that the new one lacks.
fn what_goes(earlier: &Manifest, new: &Manifest, args: &Mine) -> Vec<&'static str> {
    let had_csv = earlier.files.keys().any(|file| file.ends_with(".csv"));
    let loses_rules =
        !earlier.user_rules.is_empty() && new.user_rules.is_empty() && args.inputs.rules.is_none();
    let notes = [
        (
            had_csv && !args.csv,
            "the earlier CSV files were out of date and are gone; --csv writes them",
        ),
        (
            loses_rules,
            "the earlier dataset's rules no longer apply, since it was no input; --rules gives them",
        ),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
}

fn summary(mined: &Mined, summaries: &[DataFrame], name: &str) -> Result<String> {
    let Mined { manifest, resolved, .. } = mined;
    let failures = &resolved.failures;
    let mut lines = vec![format!("Read {}.", manifest.what_was_read())];
    if manifest.skipped_files > 0 {
        lines.push(format!("Skipped {} with no mail.", counted(manifest.skipped_files, "file")));
    }
    if failures.is_empty() {
        lines.push(manifest.what_was_there_instead());
    } else {
        let unknown =
            failures.iter().filter(|failure| failure.kind == Kind::Unknown.name()).count();
        lines.push(format!(
            "Found {} ({} left out); the cause is unknown for {} ({:.1}%).",
            counted(failures.len(), "failure"),
            counted(manifest.duplicates, "duplicate"),
            thousands(unknown as u64),
            100.0 * unknown as f64 / failures.len() as f64
        ));
    }
    let undated = failures.iter().filter(|failure| failure.time.is_none()).count();
    if undated > 0 {
        lines.push(format!("The date is unknown for {}.", counted(undated, "failure")));
    }
    if !resolved.premerge.is_empty() {
        lines.push(format!(
            "Found {}, probably only each check's first.",
            counted(resolved.premerge.len(), "premerge result")
        ));
    }
    if manifest.problems > 0 {
        let unparsed: u64 = resolved.unparsed_comments.values().sum();
        let unparsed = if unparsed > 0 {
            format!("; {} from llvm-ci didn't parse", counted(unparsed, "message"))
        } else {
            String::new()
        };
        lines.push(format!(
            "The problems table lists {}{unparsed}.",
            counted(manifest.problems, "problem")
        ));
    }
    lines.push(format!("Wrote {name}."));

    let mut text: String = lines.iter().map(|line| printable(line) + "\n").collect();
    for (key, rows) in SUMMARY_KEYS.into_iter().zip(summaries).filter(|_| !failures.is_empty()) {
        let rates: &[&str] = if key == "builder" {
            &["top_kind", "per_1000_builds"]
        } else {
            &["merged_prs", "notified_prs", "notified_rate"]
        };
        let columns = [&[key, "failures", "related", "unrelated"], rates].concat();
        let named = frame::keep_known(rows, key)?;
        if named.height() > 0 {
            text += &format!(
                "\n{}\n{}",
                ui::heading(&format!("Top {key}s")),
                terminal::table(&named, &columns, TOP)?
            );
        }
    }
    Ok(text)
}
