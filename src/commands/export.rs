use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::filters::warn_of_gaps;
use crate::files::{abandon_on_interrupt, name_of};
use crate::pipeline::{self, Done, Inputs};
use crate::privacy::Audience;
use crate::publish::{self, Format};
use crate::stats::Filters;
use crate::text::printable;
use crate::ui;

/// Write the tables in a form that can be published, with no local paths
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift export -o llvm-ci
  buildsift export archives -o llvm-ci --format csv --pseudonym-key secret.txt

Pseudonyms are not anonymity: PR numbers and commit hashes still identify people.")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The folder to write. It has to be missing, empty or an earlier export
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The format of the tables
    #[arg(long, default_value = "parquet", value_parser = format_parser())]
    format: Format,
    /// Replace people with hashes keyed by the secret in this file, and leave out free text
    #[arg(long, value_name = "FILE")]
    pseudonym_key: Option<PathBuf>,
    /// The same with a random key that is not kept, so that the hashes differ in each export
    #[arg(long)]
    pseudonyms: bool,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(["parquet", "csv"])
        .map(|name| if name == "csv" { Format::Csv } else { Format::Parquet })
}

pub fn run(Args { inputs, output, format, pseudonym_key, pseudonyms }: Args) -> Result<Done> {
    let secret = match pseudonym_key {
        Some(path) => Some(read_secret(&path).with_context(|| name_of(&path))?),
        None => pseudonyms.then(random_secret).transpose()?,
    };
    publish::check(&output)?;
    let Some(mut loaded) = pipeline::load(&inputs)? else { return Ok(Done::Nothing) };
    warn_of_gaps(&loaded, &Filters::default())?;
    let audience = if secret.is_some() { Audience::Research } else { Audience::Public };
    loaded.tables.show_to(audience, secret.as_deref())?;
    abandon_on_interrupt(|| ui::error("interrupted; run the same command again to export"));
    if secret.is_some() {
        publish::withdraw_names(&output)?;
    }
    let tables = publish::publish(&output, |folder| publish::write(folder, &loaded, format))?;
    ui::note(match secret {
        Some(_) => {
            "pseudonyms are not anonymity: PR numbers and commit hashes still identify people"
        }
        None => {
            "the tables contain people's names and words; use --pseudonyms or --pseudonym-key to remove them"
        }
    });
    let line = format!("Wrote {tables} tables and datapackage.json to {}.", name_of(&output));
    ui::print((printable(&line) + "\n").as_bytes())?;
    Ok(loaded.done)
}

fn random_secret() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random key can be made: {error}"))?;
    Ok(format!("{bytes:?}"))
}

/// An editor's line ends and encoding must not change the pseudonyms.
fn read_secret(path: &Path) -> Result<String> {
    let secret = pipeline::read_text(path)?.trim().to_owned();
    ensure!(
        !secret.is_empty(),
        "the key is empty; put a long random text in it, and keep it secret"
    );
    Ok(secret)
}
