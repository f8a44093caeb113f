//! Gathers what any mail said about each PR into one row.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::changes::AllChanges;
use super::people::People;
use super::reverts;
use crate::facts::{Authorship, Commit, Title};
use crate::llvm::backends;
use crate::model::AuthorSource;
use crate::model::PullRequest;
use crate::model::time::dated_first;
use crate::text::{mangling, non_empty};

#[derive(Default)]
struct Mentions<'a> {
    titles: Vec<&'a Title>,
    authors: Vec<&'a Authorship>,
    commits: Vec<&'a Commit>,
}

pub fn resolve(changes: &AllChanges<'_>) -> BTreeMap<i64, PullRequest> {
    let mut mentions: BTreeMap<i64, Mentions<'_>> = BTreeMap::new();
    for title in &changes.titles {
        mentions.entry(title.pr).or_default().titles.push(title);
    }
    for author in &changes.authors {
        mentions.entry(author.pr).or_default().authors.push(author);
    }
    for commit in changes.commits.values().filter(|commit| commit.on_main) {
        if let Some(pr) = commit.pr {
            mentions.entry(pr).or_default().commits.push(commit);
        }
    }
    let people = People::new(changes);
    mentions
        .into_iter()
        .map(|(pr, mentions)| (pr, pull_request(pr, &mentions, changes, &people)))
        .collect()
}

fn pull_request(
    pr: i64,
    mentions: &Mentions<'_>,
    changes: &AllChanges<'_>,
    people: &People<'_>,
) -> PullRequest {
    // A revert or reland that is pushed directly can end with the number of the PR that it is about.
    let merge = (mentions.commits.iter().copied())
        .filter(|commit| !reverts::names_its_own_pr(commit, changes))
        .min_by_key(|commit| dated_first(commit.time));
    // Premerge mail gives a title only where nothing else does, so it can't move post-merge figures.
    let latest = (mentions.titles.iter())
        .filter(|title| !title.from_premerge || merge.is_none())
        .max_by_key(|title| {
            (
                !title.from_premerge,
                title.last_seen,
                Reverse(title.title.matches('?').count()),
                title.projects.len(),
            )
        })
        .copied();
    let title = latest.and_then(|latest| non_empty(&latest.title)).or_else(|| merge?.title.clone());
    let projects =
        latest.map(|latest| &latest.projects).into_iter().chain(merge.map(|merge| &merge.projects));

    let listed_by = |mail| {
        changes
            .files
            .get(&(pr, mail))
            .map(|row| row.files.clone())
            .filter(|files| !files.is_empty())
    };
    let files: Option<Vec<String>> =
        (merge.map(|merge| merge.files.clone()).filter(|files| !files.is_empty()))
            .or_else(|| listed_by(AuthorSource::Summary))
            .or_else(|| listed_by(AuthorSource::Created));
    let targets: Option<BTreeSet<&str>> =
        (title.as_deref().map(backends::in_title).filter(|named| !named.is_empty()))
            .or_else(|| files.as_deref().map(backends::changed_in));

    let mut row = PullRequest {
        pr,
        title,
        projects: projects.into_iter().find(|projects| !projects.is_empty()).cloned(),
        targets: targets.map(|targets| targets.into_iter().map(str::to_owned).collect()),
        files,
        commit: merge.map(|merge| merge.hash.clone()),
        merged_at: merge.and_then(|merge| merge.time),
        ..PullRequest::default()
    };
    set_author(
        &mut row,
        &mentions.authors,
        merge.and_then(|merge| merge.author_name.as_ref()),
        people,
    );
    row
}

/// `authors` has the created mail first.
fn set_author(
    row: &mut PullRequest,
    authors: &[&Authorship],
    commit_name: Option<&String>,
    people: &People<'_>,
) {
    let (source, login) = match (authors.first(), commit_name) {
        (Some(author), _) => (author.mail, Some(people.spelling(&author.login))),
        (None, Some(name)) => {
            people.login_of(name).map_or((AuthorSource::CommitName, None), |login| {
                (AuthorSource::CommitLogin, Some(login))
            })
        }
        (None, None) => return,
    };
    let is_author = |author: &&&Authorship| {
        login.as_ref().is_some_and(|login| login.eq_ignore_ascii_case(&author.login))
    };
    let names = authors
        .iter()
        .rev()
        .filter(is_author)
        .filter_map(|author| author.name.as_ref())
        .chain(commit_name);
    row.author_name = names.min_by_key(|name| mangling(name)).cloned();
    row.author = login.clone().or_else(|| commit_name.cloned());
    row.author_login = login;
    row.author_source = Some(source);
}
