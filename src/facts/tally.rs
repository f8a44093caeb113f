//! How many messages of each kind an input holds, and from when.

use chrono::NaiveDate;

use crate::model::time::earliest;
use crate::model::{Named, Time, named_enum, row};

named_enum! {
    /// A digest stores a kind by its position, so add new ones at the end.
    pub enum MessageKind {
        BuildbotComment = "buildbot-comment",
        BuildbotMail = "buildbot-mail",
        Comment = "comment",
        Commit = "commit",
        Created = "created",
        Other = "other",
        PrEvent = "pr-event",
        Premerge = "premerge",
        Review = "review",
        ReviewComment = "review-comment",
        Summary = "summary",
        Unreadable = "unreadable",
        Updated = "updated",
        /// A bot's entry took it.
        BotMail = "bot-mail",
    }
}

row! {
    /// How many of an input's messages one list sent in one week. Only inputs without digests have these.
    #[derive(Debug, Clone)]
    pub struct WeekCount {
        pub list: Option<String>,
        pub week: NaiveDate,
        pub messages: i64,
    }
}

/// The counts are an array and not a map, since a Maildir has one tally for each of its files.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Tally {
    counts: [u32; MessageKind::ALL.len()],
    /// Sorted.
    pub lists: Vec<String>,
    pub first_message: Option<Time>,
    pub last_message: Option<Time>,
}

impl Tally {
    pub fn new(
        counts: impl IntoIterator<Item = (MessageKind, u64)>,
        lists: Vec<String>,
        first_message: Option<Time>,
        last_message: Option<Time>,
    ) -> Self {
        let mut tally = Tally { lists, first_message, last_message, ..Tally::default() };
        for (kind, count) in counts {
            tally.add_messages(kind, count);
        }
        tally
    }

    pub fn messages(&self) -> u64 {
        self.by_kind().map(|(_, count)| count).sum()
    }

    pub fn count(&self, kind: MessageKind) -> u64 {
        self.counts[kind as usize].into()
    }

    /// The kinds that occur.
    pub fn by_kind(&self) -> impl Iterator<Item = (MessageKind, u64)> {
        MessageKind::ALL
            .iter()
            .map(|kind| (*kind, self.count(*kind)))
            .filter(|(_, count)| *count > 0)
    }

    pub fn add_messages(&mut self, kind: MessageKind, count: u64) {
        let held = &mut self.counts[kind as usize];
        *held = held.saturating_add(count.try_into().unwrap_or(u32::MAX));
    }

    pub fn add_time(&mut self, time: Option<Time>) {
        self.first_message = earliest(self.first_message, time);
        self.last_message = self.last_message.max(time);
    }

    pub fn add_list(&mut self, list: &String) {
        if let Err(position) = self.lists.binary_search(list) {
            self.lists.insert(position, list.clone());
        }
    }

    pub fn add(&mut self, other: &Tally) {
        for (kind, count) in other.by_kind() {
            self.add_messages(kind, count);
        }
        for list in &other.lists {
            self.add_list(list);
        }
        self.add_time(other.first_message);
        self.add_time(other.last_message);
    }
}
