//! Subjects: `[list] [project] [project] title (PR #N)`.

use crate::llvm::projects;

#[derive(Debug, PartialEq)]
pub struct Subject<'a> {
    pub list: Option<String>,
    /// The leading tags that could be the mailer's, in order.
    pub projects: Vec<&'a str>,
    pub title: &'a str,
    pub pr: Option<i64>,
}

impl<'a> Subject<'a> {
    pub fn parse(subject: &'a str) -> Self {
        let (mut title, pr) =
            split_pr(subject).map_or((subject, None), |(title, pr)| (title, Some(pr)));
        let mut list = None;
        let mut projects = Vec::new();
        loop {
            if projects.is_empty()
                && title.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("re: "))
            {
                title = &title[4..];
                continue;
            }
            // The mailer's tags are each followed by a space, and none repeats: `[mlir] [mlir][gpu] x`.
            match title
                .strip_prefix('[')
                .and_then(|rest| rest.split_once(']'))
                .and_then(|(tag, rest)| Some((tag, rest.strip_prefix(' ')?)))
            {
                Some((tag, rest)) if projects.is_empty() && tag.ends_with("-commits") => {
                    list = Some(tag.to_lowercase());
                    title = rest;
                }
                Some((tag, rest)) if projects::is_mailers_tag(tag) && !projects.contains(&tag) => {
                    projects.push(tag);
                    title = rest;
                }
                _ => break,
            }
        }
        Subject { list, projects, title: title.trim(), pr }
    }
}

/// A fold can put a space anywhere in `(PR #N)`, and unfolding can lose the one that was there.
fn split_pr(subject: &str) -> Option<(&str, i64)> {
    let (title, tag) = subject.strip_suffix(')')?.rsplit_once('(')?;
    Some((title, tag.strip_prefix("PR")?.trim_start().strip_prefix('#')?.trim().parse().ok()?))
}

/// Splits the `(#N)` that GitHub puts after a squashed PR's title.
pub fn split_merged_pr(first_line: &str) -> (&str, Option<i64>) {
    let split = first_line.strip_suffix(')').and_then(|line| line.rsplit_once("(#"));
    match split.and_then(|(title, number)| Some((title, number.parse().ok()?))) {
        Some((title, pr)) => (title.trim_end(), Some(pr)),
        None => (first_line, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mailers_tags_go_and_the_titles_stay() {
        for (subject, projects, title) in [
            ("[llvm] [AMDGPU] x (PR #7)", "llvm", "[AMDGPU] x"),
            ("[Mlir-commits] [llvm] [mlir] [mlir][gpu] x (PR #7)", "llvm mlir", "[mlir][gpu] x"),
            ("Re: [clang] [clang] x (PR # 7)", "clang", "[clang] x"),
            ("[llvm] Redo (PR #3) (PR#7)", "llvm", "Redo (PR #3)"),
        ] {
            let parsed = Subject::parse(subject);
            assert_eq!(
                (parsed.projects.join(" ").as_str(), parsed.title, parsed.pr),
                (projects, title, Some(7))
            );
        }
    }

    #[test]
    fn a_number_inside_quotes_is_not_the_commits_own() {
        assert_eq!(split_merged_pr("Revert \"x (#1)\" (#2)"), ("Revert \"x (#1)\"", Some(2)));
        assert_eq!(split_merged_pr("Revert \"x (#1)\"").1, None);
    }
}
