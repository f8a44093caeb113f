//! Sorts the messages of one input by kind, and collects their facts.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::pull_request::{self, Opening};
use super::subject::Subject;
use super::{
    Authorship, BotMessage, Changes, Facts, Input, Packed, Person, Problem, Reference, Tally,
    Title, Witness, commit, dated_first, earliest,
};
use crate::bots::{Bot, buildbot_mail, llvm_ci, premerge};
use crate::llvm;
use crate::mail::{Message, Time};
use crate::text::{decode, decode_lines, non_empty, regex, shorten};

/// Enough of a body to tell its kind.
const HEAD: usize = 600;
/// GitHub's titles are shorter, and a subject has no limit of its own.
const SUBJECT_LIMIT: usize = 2000;
const PROBLEM_LIMIT: usize = 10_000;

/// The facts in one input, or in a range of it.
#[derive(Debug, Default)]
pub struct Harvest {
    tally: Tally,
    /// By a hash of their text.
    bot_messages: HashMap<u128, BotMessage>,
    problems: Vec<(u64, String)>,
    unlisted_problems: u64,
    changes: Changes,
    /// The first place where the input is cut or corrupt.
    pub damage: Option<(u64, String)>,
}

impl Harvest {
    /// Returns the message's kind.
    pub fn add(&mut self, offset: u64, message: &Message<'_>) -> &'static str {
        let kind = self.collect(offset, message);
        self.count(kind);
        self.tally.first_message = earliest(self.tally.first_message, message.time);
        self.tally.last_message = self.tally.last_message.max(message.time);
        kind
    }

    pub fn add_unreadable(&mut self, offset: u64, reason: &str) {
        self.count("unreadable");
        self.add_problem(offset, format!("the message can't be read: {reason}"));
    }

    pub fn add_problem(&mut self, offset: u64, reason: String) {
        if self.problems.len() < PROBLEM_LIMIT {
            self.problems.push((offset, reason));
        } else {
            self.unlisted_problems += 1;
        }
    }

    pub fn add_damage(&mut self, offset: u64, reason: String) {
        self.damage.get_or_insert((offset, reason));
    }

    pub fn messages(&self) -> u64 {
        self.tally.messages
    }

    /// Takes in the next range of the same input.
    pub fn append(&mut self, next: Harvest) {
        self.tally.add(&next.tally);
        next.bot_messages.into_iter().for_each(|(key, message)| self.keep(key, message));
        next.problems.into_iter().for_each(|(offset, reason)| self.add_problem(offset, reason));
        self.unlisted_problems += next.unlisted_problems;
        self.changes.merge(next.changes);
        self.damage = self.damage.take().or(next.damage);
    }

    pub fn into_facts(self, path: &str, bytes: u64, hash: &str) -> Facts {
        let problem = |offset: Option<u64>, reason: String| Problem {
            input: path.to_owned(),
            offset: offset.map(|offset| offset as i64),
            reason,
            input_hash: Some(hash.to_owned()),
        };
        let listed = self
            .problems
            .into_iter()
            .chain(self.damage)
            .map(|(offset, reason)| problem(Some(offset), reason));
        let unlisted = (self.unlisted_problems > 0).then(|| {
            problem(None, format!("{} more problems are not listed", self.unlisted_problems))
        });
        let input =
            Input { path: path.to_owned(), bytes, hash: hash.to_owned(), tally: self.tally };
        Facts {
            inputs: [(hash.to_owned(), input)].into(),
            bot_messages: (self.bot_messages.into_values())
                .map(|message| BotMessage { input_hash: hash.to_owned(), ..message })
                .collect(),
            problems: listed.chain(unlisted).collect(),
            changes: self.changes,
            ..Facts::default()
        }
    }

    fn count(&mut self, kind: &str) {
        self.tally.messages += 1;
        match self.tally.messages_by_kind.get_mut(kind) {
            Some(count) => *count += 1,
            None => drop(self.tally.messages_by_kind.insert(kind.to_owned(), 1)),
        }
    }

    fn collect(&mut self, offset: u64, message: &Message<'_>) -> &'static str {
        let subject = Subject::parse(&message.subject);
        if let Some(list) = message.list.as_ref().or(subject.list.as_ref())
            && !self.tally.lists.contains(list)
        {
            self.tally.lists.insert(list.clone());
        }
        let body = message.body.trim_ascii_start();
        if body.starts_with(b"Author:")
            && subject.pr.is_none()
            && let Some(commit) = commit::parse(message, &subject, body)
        {
            self.changes.add_commit(commit);
            return "commit";
        }
        let body = pull_request::skip_header_leak(body);
        let head = decode(&body[..body.len().min(HEAD)]);
        let (first_line, after) = head.split_once('\n').unwrap_or((&head, ""));
        let comment = after.trim_start();
        let opening = pull_request::opening(first_line);

        let bot = which_bot(message, &subject, opening.as_ref(), &head, comment);
        let elsewhere = matches!(opening, Some(Opening::Action { rest, .. })
            if rest.starts_with("https://") && !rest.starts_with(llvm::REPOSITORY));
        let pr = subject.pr.filter(|_| !elsewhere);
        if let Some(pr) = pr {
            self.add_title(pr, &subject, bot == Some(Bot::Premerge), message.time);
        }
        if let Some(bot) = bot {
            self.add_bot_message(offset, bot, message, body);
            return bot.name();
        }
        match (pr, opening) {
            (Some(pr), Some(Opening::Action { login, verb: "created", .. })) => {
                self.add_created(pr, login, message, body);
                "created"
            }
            (Some(pr), Some(Opening::Comment { login }))
                if pull_request::is_summary(login, comment) =>
            {
                self.add_summary(offset, pr, body);
                "summary"
            }
            (Some(_), Some(Opening::Comment { login })) => {
                if !comment.starts_with('>') && !message.subject_marks_reply() {
                    self.add_person(&message.sender, login);
                }
                "comment"
            }
            (Some(_), Some(Opening::Action { verb: "updated", .. })) => "updated",
            (
                Some(_),
                Some(Opening::Action { verb: "approved" | "commented" | "requested", .. }),
            ) => "review",
            (Some(_), Some(Opening::Action { .. })) => "pr-event",
            (Some(_), Some(Opening::ReviewComment)) => "review-comment",
            _ => {
                if regex!(r"-commits Digest, Vol [0-9]").is_match(&message.subject) {
                    self.add_problem(
                        offset,
                        "this is a digest; the messages inside it are not read".to_owned(),
                    );
                }
                "other"
            }
        }
    }

    fn add_title(
        &mut self,
        pr: i64,
        subject: &Subject<'_>,
        from_premerge: bool,
        time: Option<Time>,
    ) {
        // Most of a PR's mail repeats its title, which then needs no copy.
        let first = Title { pr, title: String::new(), projects: Vec::new(), from_premerge: false };
        let mut held =
            self.changes.titles.range_mut(first..).take_while(|(held, _)| held.pr == pr).take(4);
        if let Some((_, last_seen)) = held.find(|(held, _)| {
            held.from_premerge == from_premerge
                && held.title == subject.title
                && held.projects == subject.projects
        }) {
            *last_seen = time.max(*last_seen);
            return;
        }
        let projects = subject.projects.iter().map(|project| project.to_string()).collect();
        let title = shorten(subject.title, SUBJECT_LIMIT);
        self.changes.add_title(Title { pr, title, projects, from_premerge }, time);
    }

    fn add_created(&mut self, pr: i64, login: &str, message: &Message<'_>, body: &[u8]) {
        self.add_author(pr, Witness::Created, login, &message.sender);
        self.changes.add_files(pr, Witness::Created, pull_request::patched_files(body));
        let references = commit::revert_references(&decode_lines(pull_request::description(body)));
        self.changes
            .references
            .extend(references.into_iter().map(|target| Reference { pr, target }));
    }

    fn add_summary(&mut self, offset: u64, pr: i64, body: &[u8]) {
        match pull_request::summary(&decode_lines(pull_request::before_diff(body))) {
            Some(summary) => {
                self.add_author(
                    pr,
                    Witness::Summary,
                    summary.login,
                    summary.name.unwrap_or_default(),
                );
                self.changes.add_files(pr, Witness::Summary, summary.files);
            }
            None => self.add_problem(offset, format!("the summary of PR {pr} names no author")),
        }
    }

    fn add_author(&mut self, pr: i64, witness: Witness, login: &str, name: &str) {
        self.changes.authors.insert(Authorship {
            pr,
            witness,
            login: login.to_owned(),
            name: non_empty(name),
        });
        self.add_person(name, login);
    }

    fn add_person(&mut self, name: &str, login: &str) {
        if !name.is_empty() && !login.ends_with("[bot]") && login != "llvmbot" {
            self.changes
                .people
                .insert(Person { name: shorten(name, SUBJECT_LIMIT), login: login.to_owned() });
        }
    }

    fn add_bot_message(&mut self, offset: u64, bot: Bot, message: &Message<'_>, body: &[u8]) {
        let text = decode_lines(body.trim_ascii_end());
        let packed = match Packed::new(&text) {
            Ok(packed) => packed,
            Err(error) => {
                return self
                    .add_problem(offset, format!("the bot's text can't be stored: {error}"));
            }
        };
        let subject = shorten(&message.subject, SUBJECT_LIMIT);
        let seed = twox_hash::XxHash3_64::oneshot_with_seed(bot as u64, subject.as_bytes());
        let key = twox_hash::XxHash3_128::oneshot_with_seed(seed, &packed.0);
        let message = BotMessage {
            input_hash: String::new(),
            offset: offset as i64,
            copies: 1,
            bot,
            time: message.time,
            message_id: message.message_id.as_deref().map(|id| shorten(id, SUBJECT_LIMIT)),
            subject,
            text: packed,
        };
        self.keep(key, message);
    }

    /// Of identical texts, keeps the earliest and counts the others.
    fn keep(&mut self, key: u128, mut message: BotMessage) {
        match self.bot_messages.entry(key) {
            Entry::Vacant(slot) => drop(slot.insert(message)),
            Entry::Occupied(mut slot) => {
                let held = slot.get_mut();
                if (dated_first(message.time), message.offset)
                    < (dated_first(held.time), held.offset)
                {
                    std::mem::swap(held, &mut message);
                }
                held.copies += message.copies;
            }
        }
    }
}

/// What counts is who wrote a message: people quote and paste the bots' text.
fn which_bot(
    message: &Message<'_>,
    subject: &Subject<'_>,
    opening: Option<&Opening<'_>>,
    head: &str,
    comment: &str,
) -> Option<Bot> {
    match opening {
        Some(Opening::Comment { login }) => {
            // A mail program also opens a reply with `llvm-ci wrote:`.
            let is_reply = comment.starts_with('>')
                || (message.subject_marks_reply() && !message.sender.is_empty());
            if llvm_ci::wrote(login, &message.sender, comment)
                && (!is_reply || llvm_ci::is_sender(&message.sender))
            {
                Some(Bot::LlvmCi)
            } else {
                (!is_reply && premerge::wrote(login, comment)).then_some(Bot::Premerge)
            }
        }
        Some(_) => None,
        None if subject.pr.is_none() && buildbot_mail::wrote(message, head) => {
            Some(Bot::BuildbotMail)
        }
        None => llvm_ci::is_sender(&message.sender).then_some(Bot::LlvmCi),
    }
}
