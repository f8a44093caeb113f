use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::dataset::{self, Manifest, Output};
use crate::facts::Facts;
use crate::files::name_of;
use crate::pipeline::{self, Done, Inputs};
use crate::stats::{Filters, gaps};
use crate::tables::Tables;
use crate::tables::export::Csv;
use crate::ui;
use crate::views::summary;

/// Read mail into a dataset of Parquet tables
#[derive(Debug, clap::Args)]
#[command(mut_arg("paths", |paths| paths.required(true).default_value(None)))]
#[command(mut_arg("rules", |rules| rules.hide_short_help(false)), after_help = "\
Examples:
  buildsift mine archives --csv
  buildsift mine out new-week.txt.gz -o out     add a week to a dataset
  buildsift mine out --rules mine.toml -o out   diagnose again, with your rules first")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The dataset to write; it may be one of the inputs
    #[arg(short, long, value_name = "DIR", default_value = pipeline::DEFAULT_DATASET)]
    output: PathBuf,
    /// Write a CSV beside each Parquet table
    #[arg(long)]
    csv: bool,
    /// In CSV, keep formulas and escape sequences as the mail has them
    #[arg(long)]
    verbatim: bool,
    /// Replace a dataset even if that loses its rules, or mail whose archives are gone
    #[arg(long)]
    replace: bool,
}

pub fn run(args: Args) -> Result<Done> {
    let name = name_of(&args.output);
    // The output is locked before reading, so that two runs that each add a week keep both weeks.
    let on_wait = || ui::note(&format!("{name}: waiting for another run that is writing there"));
    let output = Output::claim(&args.output, args.replace, on_wait).context(name.clone())?;
    let mut found = args.inputs.discover(Some(&output.folder));
    // On its first day, `mine out archives -o out` has no dataset to add to.
    if args.inputs.paths.len() > 1 {
        found.unreadable.retain(|(path, _)| path.exists() || !output.is_at(path));
    }
    let is_input = found.datasets.contains_key(&output.folder);
    // The earlier dataset's rules are carried over, since they may be saved nowhere else.
    let earlier = output.earlier.clone();
    let earlier_rules =
        earlier.as_ref().filter(|_| !args.replace).map_or(&[][..], |earlier| &earlier.user_rules);
    let mut fact_files = Vec::new();
    let save = |facts: &Facts, datasets: &BTreeSet<PathBuf>| {
        if !args.replace && is_input && !datasets.contains(&output.folder) {
            bail!(
                "{name}: the dataset couldn't be read, so it is left alone; --replace overwrites it"
            );
        }
        if !args.replace && !is_input {
            output.check_nothing_is_lost(facts).context(name.clone())?;
        }
        let write = |folder: &Path| dataset::write_facts(folder, &output.folder, facts);
        fact_files = output.stage(write).context(name.clone())?;
        Ok(())
    };
    let Some(mined) = pipeline::mine(&args.inputs, found, earlier_rules, save)? else {
        return Ok(Done::Nothing);
    };

    let csv = args.csv.then_some(Csv { separator: b',', verbatim: args.verbatim });
    let write = |folder: &Path| {
        dataset::write_tables(folder, fact_files, &mined.manifest, &mined.resolved.rows, csv)
    };
    let summaries = output.stage(write).context(name.clone())?;
    output.publish().context(name.clone())?;
    if let Some(earlier) = earlier {
        note_what_went(&earlier, &mined.manifest, &args, is_input);
    }
    gaps::notes(&Tables::mined(mined.resolved.rows.clone()), &Filters::default())?
        .iter()
        .for_each(|gap| ui::warn(gap));
    ui::print(summary::render(&mined, &summaries, &name)?.as_bytes())?;
    let done = mined.done;
    // Freeing a year's rows takes long enough to notice, and the process need not wait for it.
    std::thread::Builder::new().spawn(move || drop(mined)).ok();
    Ok(done)
}

/// Tells the user which CSV files and rules of the earlier dataset were dropped or kept.
fn note_what_went(earlier: &Manifest, new: &Manifest, args: &Args, is_input: bool) {
    let name = name_of(&args.output);
    if !args.csv && earlier.files.keys().any(|file| file.ends_with(".csv")) {
        ui::note(&format!(
            "{name}: the earlier CSV files were out of date and are gone; --csv writes them"
        ));
    }
    let is_kept = |rules: &String| {
        rules.lines().all(|line| new.user_rules.iter().any(|now| now.contains(line)))
    };
    if !earlier.user_rules.iter().all(is_kept) {
        ui::warn(&format!("{name}: some of its saved rules or corrections no longer apply"));
    } else if !earlier.user_rules.is_empty() && args.inputs.rules.is_none() && !is_input {
        ui::note(&format!(
            "{name}: its saved rules still apply; use --rules or --replace to drop them"
        ));
    }
}
