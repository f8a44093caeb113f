//! What the bots' entries make of one message, for `try`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::page::{Page, first_lines, log_line, place};
use crate::bots::entries::{Entries, Entry, GROUPS, Mail, Reading};
use crate::diagnose::Rules;
use crate::model::{Cause, named_enum};
use crate::text::{counted, shorten};

const LOG_LINES_SHOWN: usize = 20;
const LINE_WIDTH: usize = 200;

named_enum! {
    #[derive(Default)]
    pub enum Outcome {
        Failure = "failure",
        Recovery = "recovery",
        /// An entry takes it, but finds no report in it.
        NoReport = "no-report",
        #[default]
        NotTaken = "not-taken",
    }
}

#[derive(Default, Serialize)]
pub struct Trial {
    /// These three are as the patterns see them.
    from: String,
    to: Option<String>,
    subject: String,
    outcome: Outcome,
    bot: Option<String>,
    /// Why it is no report.
    reasons: Vec<String>,
    /// The value of each group.
    fields: BTreeMap<&'static str, Option<String>>,
    blamelist: Option<Vec<String>>,
    is_bisected: bool,
    log: Option<String>,
    cause: Option<Cause>,
}

impl Trial {
    pub fn new(mail: &Mail<'_>, entries: &Entries, rules: &Rules) -> Self {
        let mut trial = Trial {
            from: mail.from.to_owned(),
            to: Some(mail.to.to_owned()).filter(|to| !to.is_empty()),
            subject: mail.subject.to_owned(),
            ..Trial::default()
        };
        let Some((entry, reading)) = entries.read(mail) else {
            trial.reasons = entries.iter().map(|entry| why_not(entry, mail)).collect();
            return trial;
        };
        let mut values = entry.values_in(mail);
        trial.bot = Some(entry.name.clone());
        trial.fields = GROUPS.into_iter().map(|group| (group, values.remove(group))).collect();
        trial.outcome = Outcome::NoReport;
        match reading {
            Reading::Failure(report) => {
                let (log, details) = (&mail.body[report.log.clone()], report.details().clone());
                trial.outcome = Outcome::Failure;
                // These can also come from a list of changes.
                trial.fields.extend([("author", details.author), ("title", details.title)]);
                trial.is_bisected = details.is_bisected;
                trial.blamelist = report.blamelist;
                trial.log = Some(log.to_owned()).filter(|log| !log.is_empty());
                trial.cause = entry.diagnose(log, rules).causes.into_iter().next();
            }
            Reading::Pass(_) => trial.outcome = Outcome::Recovery,
            Reading::NoReport => trial.reasons.push("`only_if` doesn't match its body".to_owned()),
            Reading::Unparsed(reason) => trial.reasons.push(reason.to_owned()),
        }
        trial
    }

    pub fn is_report(&self) -> bool {
        matches!(self.outcome, Outcome::Failure | Outcome::Recovery)
    }

    pub fn text(&self) -> String {
        let mut page = Page::default();
        let bot = self.bot.as_deref().unwrap_or_default();
        page.heading(&match self.outcome {
            Outcome::Failure => format!("The bot `{bot}` reports a failure"),
            Outcome::Recovery => format!("The bot `{bot}` reports a recovery"),
            Outcome::NoReport => format!("The bot `{bot}` takes this message, but it is no report"),
            Outcome::NotTaken => "No bot's entry takes this message".to_owned(),
        });
        page.field("From", [self.from.clone()]);
        page.field("To", self.to.as_ref().map(|to| shorten(to, LINE_WIDTH)));
        page.field("Subject", [self.subject.clone()]);
        page.field("Why", self.reasons.iter().cloned());
        if !self.fields.is_empty() {
            page.heading("Fields");
            for group in GROUPS {
                page.field(group, [self.fields[group].clone().unwrap_or("-".to_owned())]);
            }
            page.field("blamelist", self.blamelist.as_ref().map(|people| people.join(", ")));
            page.field("bisected", self.is_bisected.then(|| "yes".to_owned()));
        }
        if self.outcome == Outcome::Failure {
            self.describe_log(&mut page);
        }
        page.0
    }

    fn describe_log(&self, page: &mut Page) {
        let Some(log) = &self.log else {
            return page.heading("It has no log, or `log_after` doesn't match");
        };
        let lines = Vec::from_iter(log.lines().zip(1..));
        page.heading(&format!("The log, of {}", counted(lines.len(), "line")));
        let cause_line = self.cause.as_ref().and_then(|cause| cause.log_line);
        let line = |&(text, number): &(&str, i64)| {
            log_line(number, &shorten(text, LINE_WIDTH), Some(number) == cause_line)
        };
        // Its last line shows whether it ends in the right place.
        let more = |_| format!("    ...\n{}", lines.last().map(line).unwrap_or_default());
        page.0.extend(first_lines(lines.iter(), LOG_LINES_SHOWN, line, more));
        let Some(cause) = &self.cause else { return page.heading("The log shows no cause") };
        page.heading("Its cause");
        page.field("Kind", [cause.kind.to_string()]);
        page.field("Test", cause.test.clone());
        page.field("File", place(cause.file.as_ref(), cause.line));
        page.field("Error", cause.message.clone());
    }
}

fn why_not(entry: &Entry, mail: &Mail<'_>) -> String {
    let field = if entry.takes_sender(mail.from) { "subject" } else { "from" };
    format!("{}: `{field}` doesn't match", entry.name)
}
