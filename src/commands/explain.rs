use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result, ensure};
use chrono::TimeDelta;

use super::filters::warn_of_gaps;
use crate::bots::links::pull_request_named;
use crate::bots::pasted::Pasted;
use crate::pipeline::{self, Done, Inputs, Loaded};
use crate::stats::Filters;
use crate::tables::export::json_text;
use crate::text::{counted, decode_lines};
use crate::views::explain::{self, Subject};
use crate::{input, ui};

/// GitHub's comments end at 64 KB, so this has room for a whole thread, but not for an archive.
const PASTE_LIMIT: u64 = 4 << 20;

/// Say whether a PR or a commit caused a failure, and what to do next
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift explain 144947
  buildsift explain 'https://lab.llvm.org/buildbot/#/builders/16/builds/6882' --log
  buildsift explain - --pr 144947 < comment.txt
  buildsift explain https://github.com/llvm/llvm-project/pull/144947 archives --format json")]
pub struct Args {
    /// A PR (number, #number or URL), a build's URL, a commit (hash or URL), the id of a failure, an incident or an outage, or - for a bot's comment on standard input
    #[arg(value_parser = parse_what)]
    what: Option<What>,
    #[command(flatten)]
    inputs: Inputs,
    /// The PR that a pasted comment is on, if the text doesn't say
    #[arg(long, value_parser = parse_pr)]
    pr: Option<i64>,
    /// Print each cause's log excerpt, with the cause marked
    #[arg(long)]
    log: bool,
    /// Text for people, or JSON
    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(Debug, Clone)]
enum What {
    Named(Subject),
    Pasted,
}

fn parse_what(text: &str) -> Result<What, &'static str> {
    if text == "-" { Ok(What::Pasted) } else { Subject::parse(text).map(What::Named) }
}

fn parse_pr(text: &str) -> Result<i64, &'static str> {
    pull_request_named(text).map(|(_, pr)| pr).ok_or("give a PR's number or URL")
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
}

pub fn run(Args { what, inputs, pr, log, format }: Args) -> Result<Done> {
    ensure!(
        what.is_some() || !io::stdin().is_terminal(),
        "give a PR, a build's URL, a commit or an id, or - to paste a bot's comment"
    );
    let (what, loaded) = match what {
        Some(What::Named(subject)) => {
            ensure!(
                pr.is_none(),
                "--pr goes with a pasted comment, as in `buildsift explain - --pr 123`"
            );
            let loaded = load(&inputs, &subject)?;
            (subject, loaded)
        }
        _ => load_pasted(&inputs, pr)?,
    };
    let Some(loaded) = loaded else { return Ok(Done::Nothing) };
    let data_end = loaded.extent()?.whole().map(|(_, last)| last);
    let Some(explanation) = explain::explain(&what, &loaded.tables, data_end, log)? else {
        if format == Format::Json {
            let totals = &loaded.manifest.totals;
            let absence = serde_json::json!({
                "pr": what.pr, "found": false, "lists": totals.lists,
                "first_message": totals.first_message, "last_message": totals.last_message,
            });
            ui::print(json_text(&absence)?.as_bytes())?;
        }
        warn_of_gaps(&loaded, &Filters::default())?;
        ui::error(&format!(
            "{what} is not in the input, which is {}",
            loaded.manifest.what_was_read()
        ));
        return Ok(Done::InPart);
    };
    // The days around a merge hold its reports, the breakage before it, and its revert or fix.
    if let Some(time) = explanation.time() {
        let (since, until) = (Some(time - TimeDelta::days(3)), Some(time + TimeDelta::days(3)));
        warn_of_gaps(&loaded, &Filters { since, until, ..Filters::default() })?;
    }
    let text = match format {
        Format::Table => explain::render(&explanation),
        Format::Json => json_text(&explanation.answered())?,
    };
    ui::print(text.as_bytes())?;
    Ok(loaded.done)
}

/// Without a dataset, it says how to get one.
fn load(inputs: &Inputs, subject: &Subject) -> Result<Option<Loaded>> {
    if !inputs.lack_a_dataset() {
        return pipeline::load(inputs);
    }
    ui::error(
        "buildsift-out: No such file or directory. These commands get the last four weeks of mail. For an older PR, give --since and --until two weeks either side of its merge.",
    );
    let explain = format!("explain {}", subject.as_argument());
    ui::commands(&["fetch --list all --since 4w", "mine archives", &explain]);
    Ok(None)
}

/// The build of the comment on standard input. If the inputs lack it, the comment is added to them.
fn load_pasted(inputs: &Inputs, pr: Option<i64>) -> Result<(Subject, Option<Loaded>)> {
    ensure!(
        inputs.paths.iter().all(|path| path.as_os_str() != "-"),
        "standard input can't be both the comment and an INPUT"
    );
    let mut pasted = read_pasted().context("standard input")?;
    pasted.pr = pr.or(pasted.pr);
    if pasted.others > 0 {
        ui::note(&format!(
            "only the first comment is explained, and not the {} after it; give the PR's number for all",
            counted(pasted.others, "other")
        ));
    }
    let subject = Subject::of_build(&pasted.url);
    let Some(mail) = pasted.as_mail() else {
        return Ok((subject.clone(), load(inputs, &subject)?));
    };
    if inputs.lack_a_dataset() {
        ui::note(
            "there is no dataset, so the comment is judged alone; `buildsift fetch` and `mine` get the evidence",
        );
    } else {
        let Some(loaded) = pipeline::load(inputs)? else { return Ok((subject, None)) };
        if subject.find(&loaded.tables)?.is_some_and(|found| !found.reports.is_empty()) {
            return Ok((subject, Some(loaded)));
        }
        ui::note(
            "this build is not in the input, so the comment is judged beside it, with no date",
        );
    }
    if pasted.pr.is_none() {
        ui::note("the comment doesn't name its PR, so no commit is a suspect; give it with --pr");
    }
    Ok((subject, pipeline::load_with(inputs, mail)?))
}

fn read_pasted() -> Result<Pasted> {
    if io::stdin().is_terminal() {
        ui::note("paste the comment, and end it with Ctrl-D on a line of its own");
    }
    let mut bytes = Vec::new();
    input::open(io::stdin().lock())?.text.take(PASTE_LIMIT + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= PASTE_LIMIT,
        "this is too long for a comment; give an archive as an INPUT"
    );
    ensure!(
        !bytes.trim_ascii().is_empty(),
        "it is empty; give a PR, a build's URL, a commit or an id, or pipe in a bot's comment"
    );
    Pasted::parse(&decode_lines(&bytes))
        .context("it links no build, so it is no bot's comment; `buildsift diagnose -` reads a log")
}
