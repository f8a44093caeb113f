//! The bodies of each kind of mail, in the mailers' and the bots' wording.

use crate::{Failure, Pr, Time};

const REPOSITORY: &str = "https://github.com/llvm/llvm-project";

fn link(pr: i64) -> String {
    format!("{REPOSITORY}/pull/{pr}")
}

/// `verb` is `created` or `updated`.
pub fn patches(login: &str, verb: &str, pr: &Pr, description: &str) -> String {
    format!(
        "\nhttps://github.com/{login} {verb} {}\n\n{description}\n\nFrom {:040x} Mon Sep 17 00:00:00 2001\n\
         From: Someone <someone@example.org>\nDate: Mon, 3 Mar 2025 10:00:00 +0000\nSubject: [PATCH] {}\n\n{}",
        link(pr.number),
        pr.number,
        pr.title,
        diff(&pr.files)
    )
}

fn diff(files: &[String]) -> String {
    files
        .iter()
        .map(|file| {
            format!("diff --git a/{file} b/{file}\n--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n")
        })
        .collect()
}

pub fn event(login: &str, verb: &str, pr: i64) -> String {
    format!("\nhttps://github.com/{login} {verb} {}\n", link(pr))
}

pub fn comment(login: &str, text: &str, pr: i64) -> String {
    format!("\n{login} wrote:\n\n{text}\n\n{}\n", link(pr))
}

pub fn review_comment(login: &str, pr: i64) -> String {
    format!(
        "\n================\n@@ -1 +1 @@\n+llvm-ci wrote:\n----------------{}",
        comment(login, "Why?", pr)
    )
}

pub fn summary(name: &str, login: &str, pr: &Pr) -> String {
    let files: String =
        pr.files.iter().map(|file| format!("- (modified) {file} (+1-1) \n")).collect();
    let fence = "`".repeat(10);
    let text = format!(
        "<!--LLVM PR SUMMARY COMMENT-->\n\n@llvm/pr-subscribers-sim\n\nAuthor: {} ({login})\n\n<details>\n<summary>Changes</summary>\n\n\
         ---\n{} Files Affected:\n\n{files}\n{fence}diff\n{}+<!--PREMERGE ADVISOR COMMENT: Linux-->\n{fence}\n\n</details>",
        if name.is_empty() { "None" } else { name },
        pr.files.len(),
        diff(&pr.files)
    );
    comment("llvmbot", &text, pr.number)
}

pub fn commit(name: &str, time: Time, hash: &str, message: &str, files: &[String]) -> String {
    let modified: String = files.iter().map(|file| format!("    {file}\n")).collect();
    format!(
        "\nAuthor: {name}\nDate: {}\nNew Revision: {hash}\n\nURL: {REPOSITORY}/commit/{hash}\nDIFF: {REPOSITORY}/commit/{hash}.diff\n\n\
         LOG: {message}\n\nAdded: \n    \n\nModified: \n{modified}\nRemoved: \n    \n\n\n{}\n{}",
        time.to_rfc3339(),
        "#".repeat(80),
        diff(files)
    )
}

/// llvm-ci's text, with or without the `<details>` that it gained in August 2024.
pub fn report_text(failure: &Failure, projects: &str, old_layout: bool) -> String {
    let lead_in = "Here is the relevant piece of the build log for the reference";
    let (opening, closing) = if old_layout {
        (format!("{lead_in}:"), "")
    } else {
        (format!("<details>\n<summary>{lead_in}</summary>\n"), "\n\n</details>")
    };
    let step = failure
        .log
        .strip_prefix("Step ")
        .and_then(|log| log.split_once(") failure")?.0.split_once(" ("));
    let worker = failure.worker.clone().unwrap_or_else(|| format!("{}-worker", failure.builder));
    format!(
        "LLVM Buildbot has detected a new failure on builder `{0}` running on `{worker}` while building `{projects}` at step {1}.\n\n\
         Full details are available at: {2}\n\n{opening}\n```\n{3}\n\n```{closing}",
        failure.builder,
        step.map_or("?".to_owned(), |(number, name)| format!("{number} \"{name}\"")),
        failure.url,
        failure.log
    )
}

/// The whole body of llvm-ci's comment on the failure's PR.
pub fn report_body(failure: &Failure) -> String {
    comment("llvm-ci", &report_text(failure, "llvm", false), failure.pr.unwrap_or_default())
}
