//! The commits that Buildbot saw and no mail told of.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;
use chrono::NaiveDate;
use foldhash::HashSet;
use rayon::prelude::*;

use super::load::{pages, parse};
use crate::bots::history::Change;
use crate::facts::commit::links_in;
use crate::facts::subject::split_merged_pr;
use crate::facts::{Commit, Facts, HistoryPage, Input, Link, references};
use crate::model::{Problem, Time};
use crate::resolve::changes::AllChanges;
use crate::resolve::dates::OddDates;
use crate::text::non_empty;

const LLVM: &str = "llvm-project";

/// One page's changes.
struct Seen<'a> {
    input: &'a Input,
    is_llvms_server: bool,
    /// The repository and the time of every change, mailed or not.
    all: Vec<(String, Option<Time>)>,
    /// Each with its repository, and the builds that it links.
    unmailed: Vec<(String, Commit, Vec<Link>)>,
}

/// Adds them to `changes`. Returns their hashes, and the problems with their dates.
pub fn add_unmailed(
    facts: &Facts,
    changes: &mut AllChanges<'_>,
) -> Result<(HashSet<String>, Vec<Problem>)> {
    let pages = Vec::from_iter(pages(facts).filter(|(_, page)| page.changes > 0));
    let seen: Vec<Seen<'_>> = pages
        .par_iter()
        .map(|(input, page)| Seen::of(input, page, changes))
        .collect::<Result<_>>()?;
    let mut repositories: BTreeMap<&str, usize> = BTreeMap::new();
    let mut days: BTreeMap<NaiveDate, u64> = BTreeMap::new();
    for (repository, time) in seen.iter().flat_map(|page| &page.all) {
        *repositories.entry(repository).or_default() += 1;
        if let Some(time) = time {
            *days.entry(time.date_naive()).or_default() += 1;
        }
    }
    // PR numbers from different repositories would clash, so only one repository's are used.
    let is_llvm = !changes.titles.is_empty()
        || repositories.contains_key(LLVM)
        || seen.iter().any(|page| page.is_llvms_server);
    let commonest = repositories.iter().max_by_key(|(_, count)| **count).map(|(name, _)| *name);
    let home = commonest.filter(|_| !is_llvm).unwrap_or(LLVM).to_owned();
    let odd_dates = OddDates::among(&days);

    let (mut commits, mut problems) = (Vec::new(), Vec::new());
    for Seen { input, unmailed, .. } in seen {
        let odd =
            odd_dates.describe(unmailed.iter().filter_map(|(_, commit, _)| commit.time), "change");
        problems.extend(odd.into_iter().map(|reason| input.problem(None, reason)));
        for (repository, mut commit, links) in unmailed {
            changes.links.extend(links);
            commit.time = odd_dates.believed(commit.time);
            if !repository.is_empty() && repository != home {
                (commit.pr, commit.on_main) = (None, false);
            }
            commits.push(commit);
        }
    }
    // A commit can reach a branch as well as main, and two servers can see it.
    commits.sort_by_key(|commit| (!commit.on_main, commit.time));
    let mut added = HashSet::default();
    for commit in commits {
        if added.insert(commit.hash.clone()) {
            changes.commits.insert(Cow::Owned(commit.hash.clone()), Cow::Owned(commit));
        }
    }
    Ok((added, problems))
}

impl<'a> Seen<'a> {
    fn of(input: &'a Input, page: &HistoryPage, changes: &AllChanges<'_>) -> Result<Self> {
        let page = parse(page)?;
        let all = page.changes.iter().map(|change| (repository(change), change.time())).collect();
        let unmailed = page.changes.into_iter().filter_map(|change| {
            let (repository, message) =
                (repository(&change), change.comments.clone().unwrap_or_default());
            let commit = commit(change, changes)?;
            let links = links_in(&commit, &message);
            Some((repository, commit, links))
        });
        Ok(Seen {
            input,
            is_llvms_server: page.server.contains("//lab.llvm.org"),
            all,
            unmailed: unmailed.collect(),
        })
    }
}

/// The last part of its address, which is empty if it has none.
fn repository(change: &Change) -> String {
    let address = change
        .repository
        .as_deref()
        .unwrap_or_default()
        .trim_end_matches('/')
        .trim_end_matches(".git");
    address.rsplit(['/', ':']).next().unwrap_or_default().to_lowercase()
}

fn commit(change: Change, changes: &AllChanges<'_>) -> Option<Commit> {
    let time = change.time();
    let hash = non_empty(&change.revision?.to_lowercase())
        .filter(|hash| !changes.commits.contains_key(hash.as_str()))?;
    let message = change.comments.unwrap_or_default();
    let (first_line, body) = message.trim_start().split_once('\n').unwrap_or((&message, ""));
    let (title, pr) = split_merged_pr(first_line.trim());
    let branch = change.branch.as_deref().unwrap_or("main").trim_start_matches("refs/heads/");
    Some(Commit {
        hash,
        time,
        author_name: change.author.as_deref().and_then(non_empty),
        title: non_empty(title),
        pr,
        on_main: ["main", "master", "trunk"].contains(&branch),
        files: change.files.into(),
        ..references::of_commit(title, body)
    })
}
