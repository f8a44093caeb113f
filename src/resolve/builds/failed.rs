//! A failed build with its diagnosed log.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::bots::entries::Entry;
use crate::bots::{NEW_FAILURE, Report, links};
use crate::diagnose::{Diagnosis, Rules, diagnose};
use crate::facts::SavedCauses;
use crate::llvm::platforms::{self, Platform};
use crate::model::{Cause, Excerpt, Kind, Packed, Source, Time};
use crate::resolve::repository::CommitId;

/// The statuses of a failed build that is known only from its log.
pub const TURNED_RED: &str = "turned red";
pub const STILL_RED: &str = "still red";

const COMMAND_TRIES: usize = 64;

/// Each is large and is made in a box, so a list of boxes spares a copy of them all.
pub type FailedBuilds = Vec<Box<FailedBuild>>;

pub struct FailedBuild {
    pub id: String,
    /// When the report was sent, or else when the build ended.
    pub time: Option<Time>,
    /// What the bot or the server said of it, with the PR that was told.
    pub report: Report,
    pub builder_id: Option<i64>,
    /// Its number on its builder.
    pub number: Option<i64>,
    pub platform: Platform,
    /// Every error in the log, the likeliest first.
    pub causes: Vec<Cause>,
    pub substep: Option<String>,
    pub build_target: Option<String>,
    pub log: Option<Excerpt>,
    pub command: Option<Excerpt>,
    pub found: Found,
    /// Only where its bot also tells of passes.
    pub stretch: Option<RedStretch>,
    /// The change that its bot puts it down to: that of its PR, or the one that it bisected to.
    pub told: Option<CommitId>,
}

/// The failed builds of one builder between two of its passes.
#[derive(Clone, Copy)]
pub struct RedStretch {
    /// The position of the first of them.
    pub first: usize,
    /// Whether this one came right after a known pass.
    pub follows_pass: bool,
    pub passed_at: Option<Time>,
}

/// Where a failed build was read.
pub struct Found {
    pub source: Source,
    pub input: String,
    pub offset: i64,
    pub message_id: Option<String>,
}

/// A stored message or log.
pub struct Text<'a> {
    pub packed: &'a Packed,
    pub unpacked: &'a str,
    pub causes: &'a SavedCauses,
    /// The entry that says how its log is read.
    pub entry: Option<&'a Entry>,
}

/// The part of a diagnosis that is saved with its message.
#[derive(Serialize, Deserialize)]
struct Findings {
    causes: Vec<Cause>,
    substep: Option<String>,
    build_target: Option<String>,
    command: Option<Command>,
}

/// A command can run to thousands of characters, so it is a range of the message if possible.
#[derive(Serialize, Deserialize)]
enum Command {
    Within(Range<usize>),
    Text(String),
}

impl Findings {
    /// `log` is a part of the message's `text`.
    fn of(log: &str, text: &Text<'_>, rules: &Rules) -> Self {
        let Diagnosis { causes, substep, build_target, command, .. } = match text.entry {
            Some(entry) => entry.diagnose(log, rules),
            None => diagnose(log, rules),
        };
        let command = command.map(|command| Command::find(command, text.unpacked));
        Findings { causes, substep, build_target, command }
    }
}

impl Command {
    fn find(command: String, text: &str) -> Self {
        // Only its start is searched for, since a searcher for all of it is slow to build.
        let head = &command.as_bytes()[..command.len().min(16)];
        let mut starts = memchr::memmem::find_iter(text.as_bytes(), head).take(COMMAND_TRIES);
        match starts.find(|start| text.as_bytes()[*start..].starts_with(command.as_bytes())) {
            Some(start) => Command::Within(start..start + command.len()),
            None => Command::Text(command),
        }
    }
}

impl FailedBuild {
    pub fn new(
        report: Report,
        time: Option<Time>,
        found: Found,
        text: Text<'_>,
        rules: &Rules,
    ) -> Self {
        let log = &text.unpacked[report.log.clone()];
        let findings = text.causes.get_or_save(|| Findings::of(log, &text, rules));
        let within = |range| Excerpt::Within(text.packed.clone(), range);
        let command = findings.command.and_then(|command| match command {
            // A saved range comes from a file, so it is checked before it is used.
            Command::Within(range) => text.unpacked.get(range.clone()).map(|_| within(range)),
            Command::Text(command) => Some(Excerpt::Text(command)),
        });
        let (builder_id, number) = report.url.as_deref().map(links::numbers).unwrap_or_default();
        FailedBuild {
            id: report.failure_id(),
            time,
            builder_id,
            number: report.details().number.or(number),
            platform: platform(&report, rules),
            causes: findings.causes,
            substep: findings.substep,
            build_target: findings.build_target,
            log: (!log.trim().is_empty()).then(|| within(report.log.clone())),
            command,
            found,
            stretch: None,
            told: None,
            report,
        }
    }

    pub fn kind(&self) -> Kind {
        self.causes.first().map_or(Kind::Unknown, |cause| cause.kind)
    }

    /// Whether a bot told anyone of it.
    pub fn was_reported(&self) -> bool {
        self.found.source != Source::Build
    }

    /// Whether its builder had passed the build before.
    pub fn turned_red(&self) -> bool {
        [NEW_FAILURE, TURNED_RED].contains(&self.report.status.as_str())
            || self.stretch.is_some_and(|stretch| stretch.follows_pass)
    }

    /// Whether its failure may have begun with it. Buildbot says when one doesn't, and other bots don't.
    pub fn may_be_new(&self) -> bool {
        self.turned_red() || self.report.details.is_some()
    }

    /// When its bot said that the builder had passed again.
    pub fn passed_at(&self) -> Option<Time> {
        self.stretch?.passed_at
    }

    /// Its link, or else its id.
    pub fn name(&self) -> &str {
        self.report.url.as_ref().unwrap_or(&self.id)
    }

    /// The addresses by which people can link it.
    pub fn addresses(&self) -> Vec<String> {
        let of_url = |url: &str| links::addresses(url, &self.report.builder, self.builder_id);
        self.report.url.as_deref().map(of_url).unwrap_or_default()
    }

    /// Fills in what only another copy has. A page saved as text has no date, a comment has no
    /// blamelist, and only a saved log has revisions. Pipermail drops the header that can name an author.
    pub fn complete_from(&mut self, copy: FailedBuild) {
        self.time = self.time.or(copy.time.filter(|_| copy.was_reported()));
        let (own, other) = (&mut self.report, copy.report);
        own.blamelist = own.blamelist.take().or(other.blamelist);
        own.revision = own.revision.take().or(other.revision);
        own.passed_revision = own.passed_revision.take().or(other.passed_revision);
        if let Some((own, other)) = own.details.as_mut().zip(other.details) {
            own.author = own.author.take().or(other.author);
        }
    }
}

/// What the report says comes before what the names suggest.
fn platform(report: &Report, rules: &Rules) -> Platform {
    let details = report.details();
    let targets = details.targets.as_deref().unwrap_or_default();
    let named = platforms::of(&report.builder, report.worker.as_deref(), targets, &rules.builders);
    Platform { arch: details.arch.clone().or(named.arch), os: details.os.clone().or(named.os) }
}
