//! Gathers what any mail said about each PR.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::changes::AllChanges;
use super::commit::Pr;
use super::people::People;
use crate::facts::{Authorship, Commit, Title, make_set};
use crate::llvm::{backends, projects};
use crate::model::AuthorSource;
use crate::model::time::dated_first;
use crate::text::{mangling, non_empty};

/// The rows that are about one PR.
struct Mentions<'a> {
    titles: &'a [&'a Title],
    authors: &'a [&'a Authorship],
}

/// Each PR by its number, with the commit that merged it.
pub fn gather<'a>(
    changes: &'a AllChanges<'_>,
    people: &People<'_>,
) -> Vec<(Pr, Option<&'a Commit>)> {
    let commits = changes.commits.values().map(AsRef::as_ref);
    let mut merges: Vec<&Commit> = commits.filter(|commit| commit.on_main).collect();
    merges.sort_by_cached_key(|commit| commit.pr);
    let mut prs = Vec::from_iter(merges.iter().filter_map(|commit| commit.pr));
    prs.extend(changes.titles.iter().map(|title| title.pr));
    prs.extend(changes.authors.iter().map(|author| author.pr));
    make_set(&mut prs);

    let row = |pr: i64| {
        let mentions = Mentions {
            titles: rows_of(pr, &changes.titles, |title| Some(title.pr)),
            authors: rows_of(pr, &changes.authors, |author| Some(author.pr)),
        };
        // A revert or reland that is pushed directly can end with the number of the PR that it is
        // about.
        let merge = (rows_of(pr, &merges, |commit| commit.pr).iter().copied())
            .filter(|commit| !changes.names_its_own_pr(commit))
            .min_by_key(|commit| dated_first(commit.time));
        (pull_request(pr, &mentions, merge, changes, people), merge)
    };
    prs.into_par_iter().map(row).collect()
}

/// One PR's part of some rows that are sorted by PR.
fn rows_of<T>(pr: i64, rows: &[T], pr_of: impl Fn(&T) -> Option<i64>) -> &[T] {
    let rest = &rows[rows.partition_point(|row| pr_of(row) < Some(pr))..];
    &rest[..rest.iter().take_while(|row| pr_of(row) == Some(pr)).count()]
}

fn pull_request(
    pr: i64,
    mentions: &Mentions<'_>,
    merge: Option<&Commit>,
    changes: &AllChanges<'_>,
    people: &People<'_>,
) -> Pr {
    // A title from premerge mail is the last resort, so that such mail can't change post-merge
    // figures.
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
    let listed_by = |mail| changes.files.get(&(pr, mail)).map(AsRef::as_ref);
    let summary = listed_by(AuthorSource::Summary);
    let lists = [
        merge.map(|merge| &merge.files),
        summary.map(|row| &row.files),
        listed_by(AuthorSource::Created).map(|row| &row.files),
    ];
    let mut lists = lists.into_iter().flatten().filter(|files| !files.is_empty());
    let merged_title = merge.and_then(|merge| merge.title.as_deref());
    let (tags, title) = match latest {
        Some(latest) => {
            split_tags(latest, merged_title, lists.clone().flat_map(|files| files.iter()))
        }
        None => (&[][..], None),
    };
    let tags = if tags.is_empty() { merge.map_or(tags, |merge| &merge.projects) } else { tags };
    let title = title.or(merged_title.map(str::to_owned));
    let files = lists.next().cloned();
    let projects = projects::of(files.as_deref().unwrap_or_default(), tags);

    let mut row = Pr {
        number: pr,
        targets: backends::of_change(
            title.as_deref(),
            projects.as_deref().unwrap_or_default(),
            files.as_deref(),
        ),
        title,
        projects,
        files,
        lines_added: summary
            .and_then(|row| row.lines_added)
            .or(merge.and_then(|merge| merge.lines_added)),
        lines_removed: summary
            .and_then(|row| row.lines_removed)
            .or(merge.and_then(|merge| merge.lines_removed)),
        ..Pr::default()
    };
    set_author(
        &mut row,
        mentions.authors,
        merge.and_then(|merge| merge.author_name.as_ref()),
        people,
    );
    row
}

/// Separates the mailer's tags from the title's own, which look the same. The commit's title shows
/// where the real title starts. Failing that, the changed files show which tags the mailer would
/// have added.
fn split_tags<'a>(
    subject: &'a Title,
    merged: Option<&str>,
    files: impl Iterator<Item = &'a String>,
) -> (&'a [String], Option<String>) {
    let title_from = |start: usize| {
        let own_tags: String =
            subject.projects[start..].iter().map(|tag| format!("[{tag}] ")).collect();
        own_tags + &subject.title
    };
    let count = subject.projects.len();
    let last_caused = || {
        let caused: Vec<&str> = files.map(|file| projects::mailers_tag(file)).collect();
        subject.projects.iter().rposition(|tag| caused.contains(&tag.as_str()))
    };
    // The usual title has no such tags of its own, so the search starts there.
    let start = (0..=count).rfind(|start| Some(title_from(*start).as_str()) == merged);
    let start = start.or_else(|| Some(last_caused()? + 1)).unwrap_or(count);
    (&subject.projects[..start], non_empty(&title_from(start)))
}

/// `authors` has the created mail first.
fn set_author(
    row: &mut Pr,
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
    row.author_login = login;
    row.author_source = Some(source);
}
