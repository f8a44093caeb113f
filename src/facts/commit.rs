//! The mail sent for every pushed commit.

use super::subject::{Subject, split_merged_pr};
use super::{Commit, Link, linked, patch, references};
use crate::llvm;
use crate::mail::{Message, date};
use crate::model::Place;
use crate::text::{decode_lines, finder, non_empty};

/// Ends the message and the lists of files. The diff follows.
const RULER: &[u8] =
    b"\n################################################################################";

/// `None` unless the body opens as commit mail with a git hash does.
pub fn parse(
    message: &Message<'_>,
    subject: &Subject<'_>,
    body: &[u8],
) -> Option<(Commit, Vec<Link>)> {
    // A commit message may hold a ruler of its own; the mailer's comes after its lists.
    let lists = finder!(b"\nRemoved:").find(body).unwrap_or(0);
    let end = finder!(RULER).find(&body[lists..]).map_or(body.len(), |at| lists + at);
    let text = decode_lines(&body[..end]);
    let (header, rest) = text.split_once("\nLOG:")?;
    let field =
        |name: &str| header.lines().find_map(|line| line.strip_prefix(name)).and_then(non_empty);
    let hash = field("New Revision:")
        .filter(|hash| hash.len() >= 40 && hash.bytes().all(|b| b.is_ascii_hexdigit()))?;
    let lists =
        ["\nAdded:", "\nModified:", "\nRemoved:"].into_iter().find_map(|label| rest.rfind(label));
    let (log, lists) = rest.split_at(lists.unwrap_or(rest.len()));
    let (first_line, rest) = log.trim_start().split_once('\n').unwrap_or((log, ""));
    let (title, pr) = split_merged_pr(first_line.trim());
    let on_branch = [&message.list, &subject.list]
        .into_iter()
        .any(|list| list.as_deref() == Some(llvm::lists::BRANCHES));
    // LLVM's other repositories mail the same lists, and number their PRs themselves.
    let repository = field("URL:").and_then(|url| llvm::repository_of_page(&url));
    let other = repository.filter(|own| own != llvm::repository());
    let elsewhere = other.is_some();
    let repository = other.unwrap_or_else(|| llvm::repository().clone());
    let is_listed = |line: &&str| line.starts_with([' ', '\t']);
    let files: Vec<String> = lists.lines().filter(is_listed).filter_map(non_empty).collect();
    let (lines_added, lines_removed) = pr.and_then(|_| patch::changed_lines(&body[end..])).unzip();
    let commit = Commit {
        lines_added,
        lines_removed,
        names: patch::changed_names(&body[end..]),
        hash: hash.to_lowercase(),
        time: message.time.or_else(|| date::parse(&field("Date:")?)),
        author_name: field("Author:"),
        title: non_empty(title),
        pr: pr.filter(|_| !elsewhere),
        on_main: !on_branch && !elsewhere,
        projects: subject.projects.iter().map(|project| project.to_string()).collect(),
        files: files.into(),
        repository: Some(repository.clone()),
        ..references::of_commit(title, rest, &repository)
    };
    let links = links_in(&commit, log);
    Some((commit, links))
}

/// The builds that a commit's message links.
pub fn links_in(commit: &Commit, message: &str) -> Vec<Link> {
    linked::find(message.as_bytes(), || Link {
        time: commit.time,
        place: Place::Commit,
        commit: Some(commit.hash.clone()),
        author: commit.author_name.clone(),
        ..Link::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_mail_gives_its_pr_author_and_files() {
        let body = format!(
            "Author: Jo Doe\nDate: 2025-01-02T03:04:05-08:00\nNew Revision: {}\n\nURL: https://github.com/llvm/llvm-project/commit/x\n\n\
             LOG: Revert \"x (#1)\" (#2)\n\nReverts llvm/llvm-project#1\nAdded: a flag\n    indented prose\n\n\
             Added: \n    a.cpp\n\nModified: \n    b.cpp\n\nRemoved: \n    \n\n{}\n    context\n",
            "a".repeat(40),
            "#".repeat(80)
        );
        let (commit, _) =
            parse(&Message::default(), &Subject::parse("[llvm] aaaaaaa - x"), body.as_bytes())
                .unwrap();
        assert_eq!(
            (commit.pr, commit.author_name.as_deref(), commit.on_main),
            (Some(2), Some("Jo Doe"), true)
        );
        assert_eq!(commit.time.map(crate::model::time::iso).unwrap(), "2025-01-02T11:04:05Z");
        assert_eq!(
            (commit.files.to_vec(), commit.references),
            (
                vec!["a.cpp".into(), "b.cpp".into()],
                references::find("Revert #1", "", llvm::repository())
            )
        );
    }
}
