//! The commits that Buildbot saw and no mail told of.

use std::borrow::Cow;

use anyhow::Result;
use rayon::prelude::*;

use super::{pages, parse};
use crate::bots::history::Change;
use crate::facts::subject::split_merged_pr;
use crate::facts::{Commit, Facts, HistoryPage, mentions};
use crate::model::Time;
use crate::resolve::changes::AllChanges;
use crate::text::non_empty;

/// Adds them to `changes`, and returns their hashes.
pub fn add_unmailed(facts: &Facts, changes: &mut AllChanges<'_>) -> Result<Vec<String>> {
    let pages: Vec<&HistoryPage> = pages(facts).filter(|page| page.changes > 0).collect();
    let of_page = |page: &&HistoryPage| -> Result<Vec<Commit>> {
        Ok(parse(page)?.changes.into_iter().filter_map(|change| commit(change, changes)).collect())
    };
    let mut commits = pages.par_iter().map(of_page).collect::<Result<Vec<_>>>()?.concat();
    // A commit can reach a branch as well as main, and two servers can see it.
    commits.sort_by_key(|commit| (!commit.on_main, commit.time));
    let mut added = Vec::new();
    for commit in commits {
        if !changes.commits.contains_key(commit.hash.as_str()) {
            added.push(commit.hash.clone());
            changes.commits.insert(Cow::Owned(commit.hash.clone()), Cow::Owned(commit));
        }
    }
    Ok(added)
}

fn commit(change: Change, changes: &AllChanges<'_>) -> Option<Commit> {
    let hash = non_empty(&change.revision?.to_lowercase())
        .filter(|hash| !changes.commits.contains_key(hash.as_str()))?;
    let message = change.comments.unwrap_or_default();
    let (first_line, body) = message.trim_start().split_once('\n').unwrap_or((&message, ""));
    let (title, pr) = split_merged_pr(first_line.trim());
    // Another project numbers its PRs itself, and they must not be taken for those of LLVM's mail.
    let is_foreign =
        change.repository.is_some_and(|name| !name.is_empty() && !name.contains("llvm-project"));
    let is_elsewhere = is_foreign && !changes.titles.is_empty();
    let branch = change.branch.as_deref().unwrap_or("main").trim_start_matches("refs/heads/");
    Some(Commit {
        hash,
        time: change.when_timestamp.and_then(|seconds| Time::from_timestamp(seconds, 0)),
        author_name: change.author.as_deref().and_then(non_empty),
        title: non_empty(title),
        pr: pr.filter(|_| !is_elsewhere),
        on_main: ["main", "master", "trunk"].contains(&branch) && !is_elsewhere,
        projects: Vec::new(),
        files: change.files.into(),
        ..mentions::of_commit(title, body)
    })
}
