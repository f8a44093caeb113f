use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

use super::explain::Format;
use crate::diagnose::{LogReader, Rules};
use crate::files::{cause, name_of};
use crate::pipeline::{self, Done, Inputs};
use crate::tables::export::json_text;
use crate::text::decode;
use crate::views::diagnosis::Answer;
use crate::{input, ui};

/// The rest of a longer line is skipped, since rules see only its start.
const LINE_BYTES: u64 = 64 << 10;

/// Find the cause in a log of your own
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift diagnose build.log
  ninja check-llvm 2>&1 | buildsift diagnose - buildsift-out
  buildsift diagnose build.log --rules my-rules.toml --format json")]
pub struct Args {
    /// A build log, a Buildbot step's log or a pasted comment, or - for standard input
    file: PathBuf,
    /// Datasets or archives in which to look for the same failure
    #[arg(value_name = "INPUT")]
    paths: Vec<PathBuf>,
    /// A TOML file of log rules, tried before the built-in ones [default: those of the dataset]
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Text for people, or JSON
    #[arg(long, default_value = "table")]
    format: Format,
}

pub fn run(Args { file, paths, rules, format }: Args) -> Result<Done> {
    let is_stdin = |path: &PathBuf| path.as_os_str() == "-";
    ensure!(
        !(is_stdin(&file) && paths.iter().any(is_stdin)),
        "standard input can't be both the log and an INPUT"
    );
    let given_rules = rules.as_deref().map(pipeline::read_rules).transpose()?;
    let mut loaded = None;
    if !paths.is_empty() {
        loaded = pipeline::load(&Inputs { paths, rules, strict: false })?;
        if loaded.is_none() {
            return Ok(Done::Nothing);
        }
    }
    // Signatures can only be compared under the same rules, so the dataset's are the default.
    let remembered = loaded.as_ref().map(|loaded| &loaded.manifest.user_rules);
    let rules = Rules::new(given_rules.as_ref().or(remembered).map_or(&[], Vec::as_slice))?;

    let mut reader = LogReader::with_context(&rules);
    let fault = read(&file, &mut reader)
        .err()
        .map(|error| format!("{}: {}", name_of(&file), cause(&error)));
    let found = reader.finish();
    match (&fault, found.log_line) {
        (Some(fault), None) => return Err(anyhow!(fault.clone())),
        (Some(fault), Some(_)) => ui::error(fault),
        (None, _) => {}
    }
    if given_rules.is_some() && loaded.is_none() {
        pipeline::note_unused_rules(&rules, reader.used_rules.iter().map(String::as_str));
    }
    let answer = Answer::new(found, loaded.as_ref().map(|loaded| &loaded.tables))?;
    let text = match format {
        Format::Table => answer.text(),
        Format::Json => json_text(&answer)?,
    };
    ui::print(text.as_bytes())?;
    Ok(if fault.is_some() {
        Done::InPart
    } else {
        loaded.map_or(Done::Whole, |loaded| loaded.done)
    })
}

fn read(path: &Path, log: &mut LogReader<'_>) -> io::Result<()> {
    let opened = if path.as_os_str() == "-" {
        input::open(io::stdin().lock())?
    } else {
        input::open(File::open(path)?)?
    };
    let mut text = BufReader::with_capacity(LINE_BYTES as usize, opened.text);
    let mut line = Vec::new();
    while text.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        if !line.ends_with(b"\n") {
            text.skip_until(b'\n')?;
        }
        log.push(&decode(line.trim_ascii_end()));
        line.clear();
    }
    Ok(())
}
