//! A bot's comment as a person pastes it: from a mail, as Markdown, or as a browser shows it.

use super::links::{self, own_pull_request};
use super::llvm_ci::OPENING;
use crate::llvm::{self, REPORTER_NAME};
use crate::text::{regex, squeeze};

#[derive(Debug, PartialEq)]
pub struct Pasted {
    /// The build that it reports.
    pub url: String,
    /// A browser's copy doesn't name it.
    pub pr: Option<i64>,
    /// How many more comments follow the one that is read.
    pub others: usize,
    /// A mail's subject and the PR that it names. Its title says which backend the PR is about.
    subject: Option<(i64, String)>,
    /// Unset for text that only links a build.
    comment: Option<Comment>,
}

#[derive(Debug, PartialEq)]
struct Comment {
    builder: String,
    worker: String,
    projects: String,
    step: String,
    log: String,
}

impl Pasted {
    /// `None` if the text links no build.
    pub fn parse(text: &str) -> Option<Self> {
        let text = unquoted(&text.replace("\r\n", "\n").replace('\u{a0}', " "));
        let openings = Vec::from_iter(text.match_indices(OPENING).map(|(at, _)| at));
        let start = openings.first().copied().unwrap_or(0);
        let own = &text[start..openings.get(1).copied().unwrap_or(text.len())];
        let url = links::typed_build_url(own)?;
        let subject = regex!(r"(?m)^(?:Subject:)? *(.*\(PR +#([0-9]+)\))").captures(&text[..start]);
        let subject = subject.and_then(|found| Some((found[2].parse().ok()?, squeeze(&found[1]))));
        Some(Pasted {
            url,
            pr: own_pull_request(subject.as_ref().map(|(pr, _)| *pr), own).ok().flatten(),
            subject,
            others: openings.len().saturating_sub(1),
            comment: Comment::parse(own),
        })
    }

    /// A mail that reports the same. Without a PR, it is in the wording of Buildbot's direct mail,
    /// which names none either.
    pub fn as_mail(&self) -> Option<String> {
        let (Comment { builder, worker, projects, step, log }, url) =
            (self.comment.as_ref()?, &self.url);
        let (sender, body) = match self.pr.and_then(|pr| llvm::repository().pull_request_url(pr)) {
            Some(pr) => (
                REPORTER_NAME,
                format!(
                    "{OPENING} a new failure on builder `{builder}` running on `{worker}` while building `{projects}` at step {step}\n\n\
                     Full details are available at: {url}\n\n```\n{log}\n```\n\n{pr}\n"
                ),
            ),
            None => (
                "Buildbot",
                format!(
                    "The Buildbot has detected a new failure on builder {builder} while building {projects}.\n\n\
                     Full details are available at: {url}\n\nWorker for this Build: {worker}\n\nBUILD FAILED\n\n{log}\n\nSincerely,\n"
                ),
            ),
        };
        let subject = self.subject.as_ref().filter(|(pr, _)| Some(*pr) == self.pr);
        let subject = subject.map_or("", |(_, subject)| subject);
        Some(format!(
            "From: {sender} <pasted@buildsift.invalid>\nTo: pasted@buildsift.invalid\nSubject: {subject}\nMIME-Version: 1.0\n\
             Content-Type: text/plain; charset=utf-8\n\n{body}"
        ))
    }
}

impl Comment {
    /// A browser drops the backticks, and the fence around the log.
    fn parse(text: &str) -> Option<Self> {
        let (head, rest) = text.split_once("Full details")?;
        let head = squeeze(head);
        let sentence = regex!(
            r"on builder `?(.+?)`? running on `?(.*?)`? while building ?`?(.*?)`? at step (.*)$"
        );
        let [builder, worker, projects, step] =
            sentence.captures(&head)?.extract().1.map(str::to_owned);
        let after_link = rest.split_once("/builds/").and_then(|(_, rest)| rest.split_once('\n'));
        let lead_in = regex!(r"^(?:\s*(?:<details>|(?:<summary>)?Here is .*build log.*))*\s*");
        let log = lead_in.replace(after_link.map_or("", |(_, rest)| rest), "");
        // A log can hold fences of its own, so only one that opens it counts, and the last closes it.
        let log = match log.strip_prefix("```") {
            Some(log) => log.rsplit_once("\n```").map_or(log, |(log, _)| log),
            None => &log,
        };
        Some(Comment { builder, worker, projects, step, log: log.trim_matches('\n').to_owned() })
    }
}

/// Removes the quote marks that stand before the comment's opening from every line.
fn unquoted(text: &str) -> String {
    let opening = text.lines().find_map(|line| line.split_once(OPENING));
    let marks = opening.map_or("", |(before, _)| before);
    if !marks.contains('>') || !marks.chars().all(|mark| mark == '>' || mark == ' ') {
        return text.to_owned();
    }
    let unquote = |line| {
        str::strip_prefix(line, marks).or(str::strip_prefix(line, marks.trim_end())).unwrap_or(line)
    };
    Vec::from_iter(text.lines().map(unquote)).join("\n")
}
