//! Gathers what any mail said about each PR into one row.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::changes::AllChanges;
use super::people::People;
use super::reverts;
use crate::facts::{Authorship, Commit, Title};
use crate::llvm::{backends, projects};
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

    let mut row = PullRequest {
        pr,
        targets: targets(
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

/// Tells the mailer's tags from a title's own, which look the same. The title of the commit shows
/// where they end, and failing that the files show which tags the mailer had cause for.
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
    let caused: Vec<&str> = files.map(|file| projects::mailers_tag(file)).collect();
    let last_caused = subject.projects.iter().rposition(|tag| caused.contains(&tag.as_str()));
    let start = (0..=count).find(|start| Some(title_from(*start).as_str()) == merged);
    let start = start.or(last_caused.map(|last| last + 1)).unwrap_or(count);
    (&subject.projects[..start], non_empty(&title_from(start)))
}

/// The backends that the title names, or else those whose directories the files lie in.
fn targets(
    title: Option<&str>,
    projects: &[String],
    files: Option<&[String]>,
) -> Option<Vec<String>> {
    let title = title.unwrap_or_default();
    let changes = |project: &str| projects.iter().any(|changed| changed == project);
    let mut named = backends::in_title(title);
    // MLIR names dialects after targets. A Bazel file comes with many of its PRs, tagged `llvm`.
    let is_tagged_mlir = !named.is_empty() && title.to_lowercase().contains("[mlir");
    let may_touch_backends = changes("llvm") && (files.is_some() || !is_tagged_mlir);
    if (changes("mlir") || is_tagged_mlir) && !may_touch_backends {
        return Some(Vec::new());
    }
    if named.is_empty() {
        named = backends::changed_in(files?);
    }
    Some(named.into_iter().map(str::to_owned).collect())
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
