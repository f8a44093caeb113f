use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::explain::Format;
use crate::bots::entries::Entries;
use crate::diagnose::Rules;
use crate::facts::{BotMessage, Facts, UnreadFile};
use crate::files::name_of;
use crate::input::discover::discover;
use crate::input::read_archives;
use crate::pipeline::{self, Done};
use crate::tables::export::json_text;
use crate::text::counted;
use crate::ui;
use crate::views::trial::Trial;

/// Try the bots' entries on one message, and show each field that they find
#[derive(Debug, clap::Args)]
#[command(after_help = r#"Examples:
  buildsift try report.eml --rules bots.toml
  buildsift try archive.mbox --rules bots.toml --message 12

A bot is an entry in the rules file, such as:
  [[bot]]
  name = "nightly"
  from = 'nightly@example\.org'
  subject = '^FAILED: (?<builder>\S+) run (?<build>[0-9]+)$'
  body = ['^Host: (?<worker>\S+)', '^Last commit by (?<author>.+)$']
  log_after = '^Log:$'"#)]
pub struct Args {
    /// A message or an archive, or - for standard input
    file: PathBuf,
    /// A TOML file of your own bots, tried before the built-in ones
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Which message of an archive, from 1 [default: the first that a bot takes]
    #[arg(long, value_name = "N")]
    message: Option<NonZeroUsize>,
    /// Text for people, or JSON
    #[arg(long, default_value = "table")]
    format: Format,
}

pub fn run(Args { file, rules, message, format }: Args) -> Result<Done> {
    let user_rules = rules.as_deref().map(pipeline::read_rules).transpose()?.unwrap_or_default();
    let entries = Entries::new(&user_rules)?;
    let messages = read(&file).with_context(|| name_of(&file))?;
    let position = message.map_or_else(|| likeliest(&messages, &entries), |own| own.get() - 1);
    let Some(chosen) = messages.get(position) else {
        bail!("{}: it has only {}", name_of(&file), counted(messages.len(), "message"));
    };
    if message.is_none() && messages.len() > 1 {
        ui::note(&format!(
            "this is message {} of {}; --message chooses another",
            position + 1,
            messages.len()
        ));
    }
    let body = chosen.text.unpack()?;
    let trial = Trial::new(&chosen.as_mail(&body), &entries, &Rules::new(&user_rules)?);
    let text = match format {
        Format::Table => trial.text(),
        Format::Json => json_text(&trial)?,
    };
    ui::print(text.as_bytes())?;
    Ok(if trial.is_report() { Done::Whole } else { Done::InPart })
}

/// The file's messages, in order.
fn read(file: &Path) -> Result<Vec<BotMessage>> {
    if file.is_dir() {
        bail!("it is a folder; give one message or one archive");
    }
    let found = discover(&[file.to_owned()], None, |_| false);
    if let Some((_, cause)) = found.unreadable.first() {
        bail!("{cause}");
    }
    let mut facts = Facts::default();
    let reading = read_archives(&found.archives, &mut facts, &Entries::taking_all(), &|_| {});
    if let Some(problem) = facts.unread.iter().find_map(UnreadFile::to_problem) {
        bail!("{}", problem.reason);
    }
    let Some(input) = facts.inputs.into_values().next() else { bail!("it has no message") };
    if input.bot_messages.is_empty() {
        bail!("{}", input.problems.first().map_or("it has no message", |own| &own.reason));
    }
    for fault in reading.faults {
        ui::warn(&format!("{}: {}", fault.input, fault.reason));
    }
    Ok(input.bot_messages)
}

/// The message that the user most likely means. While an entry is being written, only its `from`
/// may match.
fn likeliest(messages: &[BotMessage], entries: &Entries) -> usize {
    let meant = if entries.users.is_empty() { &entries.built_in } else { &entries.users };
    let mails = || messages.iter().map(|message| message.as_mail(""));
    let taken = mails().position(|mail| meant.iter().any(|own| own.takes(mail.from, mail.subject)));
    let by_sender = || mails().position(|mail| meant.iter().any(|own| own.names_sender(mail.from)));
    taken.or_else(by_sender).unwrap_or(0)
}
