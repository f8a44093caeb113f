//! Sorts the messages of one input by kind, and collects their facts.

use std::borrow::Cow;
use std::collections::hash_map;

use foldhash::HashMap;
use twox_hash::{XxHash3_64, XxHash3_128};

use super::pull_request::{self, Opening};
use super::subject::Subject;
use super::{
    Authorship, BotMessage, ChangedFiles, Changes, Contents, Digest, HistoryPage, Input, Link,
    MessageKind, PROBLEM_LIMIT, Person, ReadingProblem, Reference, SavedCauses, SavedLog, Tally,
    Title, commit, linked, references,
};
use crate::bots::entries::{Entries, Entry, mailbox, plain};
use crate::bots::{Bot, buildbot_mail, history, links, llvm_ci, premerge};
use crate::llvm;
use crate::mail::Message;
use crate::model::time::{Time, dated_first};
use crate::model::{AuthorSource, Packed};
use crate::text::{decode, decode_lines, non_empty, regex, shorten};

/// Enough of a body to tell its kind.
const HEAD: usize = 600;
/// Enough of a body's end to hold its closing link and a list's footer.
const TAIL: usize = 600;
/// GitHub's titles are shorter, and a subject has no limit of its own.
const SUBJECT_LIMIT: usize = 2000;

/// The facts in one input, or in a range of it.
#[derive(Debug, Default)]
pub struct Harvest {
    tally: Tally,
    contents: Contents,
    /// By a hash of their text.
    bot_messages: HashMap<u128, BotMessage>,
    history: Vec<HistoryPage>,
    logs: Vec<SavedLog>,
    problems: Vec<ReadingProblem>,
    unlisted_problems: u64,
    changes: Changes,
    /// Where in `changes.titles` each PR's latest title is, from premerge mail or not.
    latest_titles: HashMap<(i64, bool), usize>,
    /// The first place where the input is cut or corrupt.
    damage: Option<ReadingProblem>,
}

impl Harvest {
    pub fn add(&mut self, offset: u64, message: &Message<'_>, entries: &Entries) -> MessageKind {
        let subject = Subject::parse(&message.subject);
        let (kind, bot_text) = match self.take(offset, message, &entries.users) {
            Some(taken) => taken,
            None => match self.collect(offset, message, &subject) {
                // Mail of a known kind is never tried against the built-in entries, which saves time.
                other @ (MessageKind::Other, _) => {
                    self.take(offset, message, &entries.built_in).unwrap_or(other)
                }
                known => known,
            },
        };
        self.count(message, &subject, kind, bot_text.as_deref());
        kind
    }

    fn count(
        &mut self,
        message: &Message<'_>,
        subject: &Subject<'_>,
        kind: MessageKind,
        bot_text: Option<&str>,
    ) {
        let list = message.list.as_ref().or(subject.list.as_ref());
        if let Some(list) = list {
            self.tally.add_list(list);
        }
        self.tally.add_messages(kind, 1);
        self.tally.add_time(message.time);
        self.contents.0.push(Digest::new(message, list, subject.title, kind, bot_text));
    }

    pub fn add_history(&mut self, offset: u64, line: &[u8]) -> Result<(), String> {
        let pack = |text: &str| Packed::new(text).map_err(|error| error.to_string());
        let text = decode(line);
        let page = history::parse(&text)?;
        if let Some(log) = page.log.as_ref().and_then(|log| log.text.as_ref()) {
            self.logs.extend(SavedLog::of(&page, offset as i64, pack(log)?));
            return Ok(());
        }
        let text = pack(&text)?;
        self.history.push(HistoryPage {
            builds: page.builds.len() as i64,
            changes: page.changes.len() as i64,
            text,
        });
        Ok(())
    }

    /// `headers` are as much of the message as could be read.
    pub fn add_unreadable(&mut self, offset: u64, headers: &Message<'_>, reason: &str) {
        self.count(headers, &Subject::parse(&headers.subject), MessageKind::Unreadable, None);
        self.add_problem(offset, format!("the message can't be read: {reason}"));
    }

    pub fn add_problem(&mut self, offset: u64, reason: String) {
        self.list(ReadingProblem { offset: Some(offset as i64), reason });
    }

    fn list(&mut self, problem: ReadingProblem) {
        if self.problems.len() < PROBLEM_LIMIT {
            self.problems.push(problem);
        } else {
            self.unlisted_problems += 1;
        }
    }

    pub fn add_damage(&mut self, offset: u64, reason: String) {
        self.damage.get_or_insert(ReadingProblem { offset: Some(offset as i64), reason });
    }

    pub fn is_damaged(&self) -> bool {
        self.damage.is_some()
    }

    /// Takes in the next range of the same input.
    pub fn append(&mut self, next: Harvest) {
        self.tally.add(&next.tally);
        self.contents.0.extend(next.contents.0);
        for (key, message) in next.bot_messages {
            self.keep(key, message);
        }
        for problem in next.problems {
            self.list(problem);
        }
        self.unlisted_problems += next.unlisted_problems;
        self.changes.append(next.changes);
        self.damage = self.damage.take().or(next.damage);
    }

    /// Frees what only the reading needs, while a range waits for the rest of its file.
    pub fn end_range(&mut self) {
        self.latest_titles = HashMap::default();
        self.changes.drop_repeats();
        self.changes.share_files();
    }

    /// The caller fills in which file this was.
    pub fn finish(mut self) -> Input {
        let is_damaged = self.is_damaged();
        let mut bot_messages: Vec<BotMessage> = self.bot_messages.into_values().collect();
        bot_messages.sort_unstable_by_key(|message| message.offset);
        bot_messages.shrink_to_fit();
        self.logs.shrink_to_fit();
        self.changes.drop_repeats();
        self.changes.share_files();
        self.problems.extend(self.damage);
        self.contents.0.shrink_to_fit();
        if let Some(last) = self.contents.0.last_mut() {
            last.is_last = true;
        }
        Input {
            is_damaged,
            text_length: self.contents.length(),
            tally: self.tally,
            contents: Some(self.contents),
            bot_messages,
            history: self.history,
            logs: self.logs,
            changes: self.changes,
            problems: self.problems,
            unlisted_problems: self.unlisted_problems,
            ..Input::default()
        }
    }

    /// As `collect`, if one of the entries takes the message by its headers.
    fn take<'m>(
        &mut self,
        offset: u64,
        message: &'m Message<'_>,
        entries: &[Entry],
    ) -> Option<(MessageKind, Option<Cow<'m, str>>)> {
        if entries.is_empty() {
            return None;
        }
        let from = mailbox(&message.sender, &message.address);
        let (from, subject) = (plain(&from), plain(&message.subject));
        entries.iter().find(|entry| entry.takes(&from, &subject))?;
        Some(self.add_bot_message(offset, Bot::Entry, message, &message.body))
    }

    /// Returns the message's kind, and its text if a bot wrote it.
    fn collect<'m>(
        &mut self,
        offset: u64,
        message: &'m Message<'_>,
        subject: &Subject<'_>,
    ) -> (MessageKind, Option<Cow<'m, str>>) {
        let body = message.body.trim_ascii_start();
        if body.starts_with(b"Author:")
            && subject.pr.is_none()
            && let Some((commit, links)) = commit::parse(message, subject, body)
        {
            self.changes.commits.push(commit);
            self.changes.links.extend(links);
            return (MessageKind::Commit, None);
        }
        let body = pull_request::skip_header_leak(body);
        let head = decode(&body[..body.len().min(HEAD)]);
        let (first_line, after) = head.split_once('\n').unwrap_or((&head, ""));
        let comment = after.trim_start();
        let opening = pull_request::opening(first_line);

        let bot = which_bot(message, subject, opening.as_ref(), &head, comment);
        let pr = subject.pr.filter(|pr| is_of_main_repository(*pr, opening.as_ref(), body));
        if let Some(pr) = pr {
            self.add_title(pr, subject, bot == Some(Bot::Premerge), message.time);
        }
        if let Some(bot) = bot {
            return self.add_bot_message(offset, bot, message, body);
        }
        if let Some((pr, (place, login, words))) =
            pr.zip(opening.as_ref().and_then(|opening| pull_request::words(opening, body)))
        {
            let source = || Link {
                time: message.time,
                place,
                pr: Some(pr),
                author: non_empty(&decode(login)),
                ..Link::default()
            };
            self.changes.links.extend(linked::find(words, source));
        }
        let kind = match (pr, opening) {
            (Some(pr), Some(Opening::Action { login, verb: "created", .. })) => {
                self.add_created(pr, login, message, body);
                MessageKind::Created
            }
            (Some(pr), Some(Opening::Comment { login }))
                if pull_request::is_summary(login, comment) =>
            {
                self.add_summary(offset, pr, body);
                MessageKind::Summary
            }
            (Some(_), Some(Opening::Comment { login })) => {
                if !comment.starts_with('>') && !message.subject_marks_reply() {
                    self.add_person(&message.sender, login);
                }
                MessageKind::Comment
            }
            (Some(_), Some(Opening::Action { verb: "updated", .. })) => MessageKind::Updated,
            (
                Some(_),
                Some(Opening::Action { verb: "approved" | "commented" | "requested", .. }),
            ) => MessageKind::Review,
            (Some(_), Some(Opening::Action { .. })) => MessageKind::PrEvent,
            (Some(_), Some(Opening::ReviewComment)) => MessageKind::ReviewComment,
            _ => {
                if regex!(r"-commits Digest, Vol [0-9]").is_match(&message.subject) {
                    self.add_problem(
                        offset,
                        "this is a digest; the messages inside it are not read".to_owned(),
                    );
                }
                MessageKind::Other
            }
        };
        (kind, None)
    }

    fn add_title(
        &mut self,
        pr: i64,
        subject: &Subject<'_>,
        from_premerge: bool,
        time: Option<Time>,
    ) {
        // Most of a PR's mail repeats its title, which then needs no copy.
        let titles = &mut self.changes.titles;
        if let Some(latest) =
            self.latest_titles.get(&(pr, from_premerge)).map(|index| &mut titles[*index])
            && latest.title == subject.title
            && latest.projects == subject.projects
        {
            latest.last_seen = latest.last_seen.max(time);
            return;
        }
        self.latest_titles.insert((pr, from_premerge), titles.len());
        let projects = subject.projects.iter().map(|project| project.to_string()).collect();
        let title = shorten(subject.title, SUBJECT_LIMIT);
        titles.push(Title { pr, title, projects, from_premerge, last_seen: time });
    }

    fn add_created(&mut self, pr: i64, login: &str, message: &Message<'_>, body: &[u8]) {
        self.add_author(pr, AuthorSource::Created, login, &message.sender);
        self.add_files(pr, AuthorSource::Created, pull_request::patched_files(body), None);
        let references = references::find(
            "",
            &decode_lines(pull_request::description(body)),
            llvm::repository(),
        );
        self.changes
            .references
            .extend(references.into_iter().map(|target| Reference { pr, target }));
    }

    fn add_summary(&mut self, offset: u64, pr: i64, body: &[u8]) {
        match pull_request::summary(&decode_lines(pull_request::before_diff(body))) {
            Some(summary) => {
                self.add_author(
                    pr,
                    AuthorSource::Summary,
                    summary.login,
                    summary.name.unwrap_or_default(),
                );
                self.add_files(pr, AuthorSource::Summary, summary.files, summary.lines);
            }
            None => self.add_problem(offset, format!("the summary of PR {pr} names no author")),
        }
    }

    fn add_author(&mut self, pr: i64, mail: AuthorSource, login: &str, name: &str) {
        self.changes.authors.push(Authorship {
            pr,
            mail,
            login: login.to_owned(),
            name: non_empty(name),
        });
        self.add_person(name, login);
    }

    fn add_files(
        &mut self,
        pr: i64,
        mail: AuthorSource,
        files: Vec<String>,
        lines: Option<(i64, i64)>,
    ) {
        let (lines_added, lines_removed) = lines.unzip();
        self.changes.files.push(ChangedFiles {
            pr,
            mail,
            files: files.into(),
            lines_added,
            lines_removed,
        });
    }

    fn add_person(&mut self, name: &str, login: &str) {
        if !name.is_empty() && !llvm::is_bot(login) {
            self.changes
                .people
                .push(Person { name: shorten(name, SUBJECT_LIMIT), login: login.to_owned() });
        }
    }

    fn add_bot_message<'m>(
        &mut self,
        offset: u64,
        bot: Bot,
        message: &Message<'_>,
        body: &'m [u8],
    ) -> (MessageKind, Option<Cow<'m, str>>) {
        let mut text = decode_lines(body.trim_ascii());
        if bot == Bot::Entry {
            text = Cow::Owned(plain(&text).into_owned());
        }
        match Packed::new(&text) {
            Ok(packed) => self.store(offset, bot, message, packed),
            Err(error) => {
                self.add_problem(offset, format!("the bot's text can't be stored: {error}"))
            }
        }
        let kind = match bot {
            Bot::LlvmCi => MessageKind::BuildbotComment,
            Bot::BuildbotMail => MessageKind::BuildbotMail,
            Bot::Premerge => MessageKind::Premerge,
            Bot::Entry => MessageKind::BotMail,
        };
        (kind, Some(text))
    }

    fn store(&mut self, offset: u64, bot: Bot, message: &Message<'_>, text: Packed) {
        let short = |header: &str| shorten(header, SUBJECT_LIMIT);
        let mut stored = BotMessage {
            offset: offset as i64,
            copies: 1,
            bot,
            time: message.time,
            message_id: message.message_id.as_deref().map(short),
            subject: short(&message.subject),
            text,
            causes: SavedCauses::default(),
            from: None,
            to: None,
        };
        let mut seed = XxHash3_64::oneshot_with_seed(bot as u64, stored.subject.as_bytes());
        if bot == Bot::Entry {
            stored.subject = plain(&stored.subject).into_owned();
            stored.from = Some(short(&plain(&mailbox(&message.sender, &message.address))));
            stored.to = message.recipients().map(|to| short(&plain(&to)));
            // A bot that numbers no builds can say the same of two.
            let headers = format!("{:?}", (&stored.from, &stored.message_id, stored.time));
            seed = XxHash3_64::oneshot_with_seed(seed, headers.as_bytes());
        }
        self.keep(XxHash3_128::oneshot_with_seed(seed, &stored.text.hash), stored);
    }

    /// Of identical texts, keeps the earliest and counts the others.
    fn keep(&mut self, key: u128, mut message: BotMessage) {
        match self.bot_messages.entry(key) {
            hash_map::Entry::Vacant(slot) => drop(slot.insert(message)),
            hash_map::Entry::Occupied(mut slot) => {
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

/// Whether a message is on the main repository's PR of that number. LLVM's other repositories mail
/// the same lists.
fn is_of_main_repository(pr: i64, opening: Option<&Opening<'_>>, body: &[u8]) -> bool {
    if let Some(Opening::Action { rest, .. }) = opening
        && let Some(repository) = llvm::repository_of_page(rest)
    {
        return repository == *llvm::repository();
    }
    let tail = decode(&body[body.len().saturating_sub(TAIL)..]);
    links::own_pull_request(Some(pr), &tail) != Ok(None)
}

/// Which bot wrote a message, if any. The sender decides, since people quote and paste the bots'
/// text.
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
