//! The mail sent for every pushed commit.

use super::subject::{Subject, split_merged_pr};
use super::{Commit, Link, linked, references};
use crate::llvm;
use crate::mail::{MESSAGE_LIMIT, Message, date};
use crate::model::{Place, Repository};
use crate::text::{decode_lines, finder, non_empty};

/// Ends the message and the lists of files. The diff follows.
const RULER: &[u8] =
    b"\n################################################################################";

/// A chunk of this size has few enough lines for a `u8` to count them.
const COUNTED_AT_ONCE: usize = 256;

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
    let repository = field("URL:").and_then(|url| Repository::of_page(&url));
    let other = repository.filter(|own| own != llvm::repository());
    let elsewhere = other.is_some();
    let repository = other.unwrap_or_else(|| llvm::repository().clone());
    let is_listed = |line: &&str| line.starts_with([' ', '\t']);
    let files: Vec<String> = lists.lines().filter(is_listed).filter_map(non_empty).collect();
    let (lines_added, lines_removed) = pr.and_then(|_| changed_lines(&body[end..])).unzip();
    let commit = Commit {
        lines_added,
        lines_removed,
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

/// The lines that a diff adds and removes. `None` if it shows none, or may have been cut for its size.
fn changed_lines(diff: &[u8]) -> Option<(i64, i64)> {
    if diff.len() > MESSAGE_LIMIT / 2 {
        return None;
    }
    // The loop below doesn't reach a line that starts in the last four bytes.
    let in_end = |start: &[u8]| {
        diff[diff.len().saturating_sub(4)..].windows(2).filter(|pair| *pair == start).count() as i64
    };
    let (mut added, mut removed) = (in_end(b"\n+"), in_end(b"\n-"));
    for start in (0..diff.len()).step_by(COUNTED_AT_ONCE) {
        // The counters are bytes and the loop has no branch, so that the compiler can vectorise it.
        let (mut pluses, mut minuses, mut headings) = (0_u8, 0_u8, 0_u8);
        for bytes in diff[start..diff.len().min(start + COUNTED_AT_ONCE + 4)].windows(5) {
            let is_plus = (bytes[0] == b'\n') & (bytes[1] == b'+');
            pluses += u8::from(is_plus);
            minuses += u8::from((bytes[0] == b'\n') & (bytes[1] == b'-'));
            headings +=
                u8::from(is_plus & (bytes[2] == b'+') & (bytes[3] == b'+') & (bytes[4] == b' '));
        }
        // Each file's heading has a `+++` and a `---` line, which are not changes.
        added += i64::from(pluses) - i64::from(headings);
        removed += i64::from(minuses) - i64::from(headings);
    }
    (added + removed > 0).then_some((added, removed.max(0)))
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
