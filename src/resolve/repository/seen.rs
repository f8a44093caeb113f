//! The commits that Buildbot saw, of which some had no mail.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;
use chrono::NaiveDate;
use foldhash::HashSet;
use rayon::prelude::*;

use super::changes::AllChanges;
use super::order::Numbered;
use crate::bots::build_address;
use crate::bots::history::{Change, Page};
use crate::facts::commit::links_in;
use crate::facts::subject::split_merged_pr;
use crate::facts::{Commit, Facts, Input, Link, MessageKind, references};
use crate::llvm;
use crate::model::{Problem, Repository, Time};
use crate::resolve::coverage::OddDates;
use crate::text::non_empty;

pub struct Seen {
    /// The repository whose main the data is about.
    pub home: Option<Repository>,
    pub pages: Vec<Numbered>,
    /// The hashes of the commits that had no mail.
    pub unmailed: HashSet<String>,
    /// With those commits' dates.
    pub problems: Vec<Problem>,
}

struct Read<'a> {
    input: &'a Input,
    numbered: Numbered,
    /// The repository and the time of every change, mailed or not.
    all: Vec<(Option<Repository>, Option<Time>)>,
    /// Each with the builds that it links.
    unmailed: Vec<(Commit, Vec<Link>)>,
}

/// Adds the commits that had no mail to `changes`.
pub fn add(facts: &Facts, changes: &mut AllChanges<'_>) -> Result<Seen> {
    let pages = Vec::from_iter(facts.pages().filter(|(_, page)| page.changes > 0));
    let read: Vec<Read<'_>> = pages
        .par_iter()
        .map(|(input, page)| Ok(Read::of(input, page.parse()?, changes)))
        .collect::<Result<_>>()?;
    let home = home(facts, &read, changes);
    let mut days: BTreeMap<NaiveDate, u64> = BTreeMap::new();
    for time in read.iter().flat_map(|page| &page.all).filter_map(|(_, time)| *time) {
        *days.entry(time.date_naive()).or_default() += 1;
    }
    let odd_dates = OddDates::among(&days);

    let (mut commits, mut pages, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    for Read { input, unmailed, numbered, .. } in read {
        let odd = odd_dates.describe(unmailed.iter().filter_map(|(own, _)| own.time), "change");
        problems.extend(odd.into_iter().map(|reason| input.problem(None, reason)));
        pages.push(numbered);
        for (mut commit, links) in unmailed {
            changes.links.extend(links);
            commit.time = odd_dates.believed(commit.time);
            if commit.repository.is_some() && commit.repository != home {
                (commit.pr, commit.on_main) = (None, false);
            }
            commits.push(commit);
        }
    }
    // A commit can reach a branch as well as main, and two servers can see it.
    commits.sort_by_key(|commit| (!commit.on_main, commit.time));
    let mut unmailed = HashSet::default();
    for commit in commits {
        if unmailed.insert(commit.hash.clone()) {
            changes.commits.insert(Cow::Owned(commit.hash.clone()), Cow::Owned(commit));
        }
    }
    Ok(Seen { home, pages, unmailed, problems })
}

/// LLVM's repository if any input is about that, or else the one with the most changes. The numbers
/// of PRs in different repositories would clash, so only this one's are used.
fn home(facts: &Facts, pages: &[Read<'_>], changes: &AllChanges<'_>) -> Option<Repository> {
    let mut counts: BTreeMap<&Repository, usize> = BTreeMap::new();
    for repository in pages.iter().flat_map(|page| &page.all).flat_map(|(own, _)| own) {
        *counts.entry(repository).or_default() += 1;
    }
    let has = |kind: MessageKind| facts.each_input().any(|input| input.tally.count(kind) > 0);
    // The subjects on another bot's list can name PRs too.
    let is_of_other_bots = has(MessageKind::BotMail)
        && ![MessageKind::BuildbotComment, MessageKind::Created, MessageKind::Comment]
            .into_iter()
            .any(has);
    let is_llvm = (!is_of_other_bots && (pages.is_empty() || !changes.titles.is_empty()))
        || changes.commits.values().any(|commit| commit.on_main)
        || counts.contains_key(llvm::repository())
        || pages.iter().any(|page| page.numbered.server.starts_with(llvm::BUILDBOT_HOST));
    let commonest = counts.into_iter().max_by_key(|(_, count)| *count).map(|(own, _)| own);
    if is_llvm { Some(llvm::repository()) } else { commonest }.cloned()
}

impl<'a> Read<'a> {
    fn of(input: &'a Input, page: Page, changes: &AllChanges<'_>) -> Self {
        let all = Vec::from_iter(page.changes.iter().map(|own| (repository(own), own.time())));
        let ids = page.changes.iter().map(|change| change.changeid);
        let ids = ids.chain(page.ids.into_iter().flat_map(<[u32; 2]>::from));
        let on_main = page.changes.iter().filter(|change| is_on_main(change));
        let numbered = Numbered {
            server: build_address(&page.server),
            first_time: all.iter().find_map(|(_, time)| *time),
            asked: ids.clone().min().unwrap_or_default()..=ids.max().unwrap_or_default(),
            hashes: on_main.filter_map(|change| Some((change.changeid, hash(change)?))).collect(),
        };
        let unmailed = page.changes.into_iter().filter_map(|change| {
            let hash = hash(&change).filter(|hash| !changes.commits.contains_key(hash.as_str()))?;
            Some(commit(hash, change))
        });
        Read { input, numbered, all, unmailed: unmailed.collect() }
    }
}

fn repository(change: &Change) -> Option<Repository> {
    let own = Repository::at(change.repository.as_deref()?)?;
    Some(if own == *llvm::repository() || llvm::is_mirror(&own) {
        llvm::repository().clone()
    } else {
        own
    })
}

fn hash(change: &Change) -> Option<String> {
    non_empty(&change.revision.as_ref()?.to_lowercase())
}

fn is_on_main(change: &Change) -> bool {
    let branch = change.branch.as_deref().unwrap_or("main").trim_start_matches("refs/heads/");
    ["main", "master", "trunk"].contains(&branch)
}

fn commit(hash: String, change: Change) -> (Commit, Vec<Link>) {
    let message = change.comments.as_deref().unwrap_or_default();
    let (first_line, body) = message.trim_start().split_once('\n').unwrap_or((message, ""));
    let (title, pr) = split_merged_pr(first_line.trim());
    let repository = repository(&change);
    let said =
        references::of_commit(title, body, repository.as_ref().unwrap_or(llvm::repository()));
    let commit = Commit {
        hash,
        time: change.time(),
        author_name: change.author.as_deref().and_then(non_empty),
        title: non_empty(title),
        pr,
        on_main: is_on_main(&change),
        files: change.files.into(),
        repository,
        ..said
    };
    let links = links_in(&commit, message);
    (commit, links)
}
