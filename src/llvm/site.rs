//! LLVM's repository, servers and bots.

use crate::model::{Repository, Time};

pub const BUILDBOT_HOST: &str = "lab.llvm.org";
pub const BUILDBOT: &str = "https://lab.llvm.org/buildbot/";
pub const PIPERMAIL: &str = "https://lists.llvm.org/pipermail/";

/// The login of the bot that comments when a builder turns red.
pub const REPORTER: &str = "llvm-ci";
/// Its name as a sender of mail.
pub const REPORTER_NAME: &str = "LLVM Continuous Integration";
/// It began to comment in mid-June 2024, so earlier merges could draw no report.
pub const BOT_BEGAN: Time = Time::from_timestamp(1_718_409_600, 0).expect("2024-06-15 is a date");
pub const WHEN_BOT_BEGAN: &str = "LLVM's bot began to comment in June 2024.";
/// Starts the summary that a bot posts on every new PR.
pub const SUMMARY_MARKER: &str = "<!--LLVM PR SUMMARY COMMENT-->";

const REPOSITORY_URL: &str = "https://github.com/llvm/llvm-project";

pub fn repository() -> &'static Repository {
    static MAIN: std::sync::LazyLock<Repository> =
        std::sync::LazyLock::new(|| Repository::at(REPOSITORY_URL).expect("it is an address"));
    &MAIN
}

/// As [`Repository::of_page`]. Nearly every message links a page of LLVM's, which needs no parsing.
pub fn repository_of_page(url: &str) -> Option<Repository> {
    match url.strip_prefix(REPOSITORY_URL) {
        Some(page) if page.starts_with("/pull/") || page.starts_with("/commit/") => {
            Some(repository().clone())
        }
        _ => Repository::of_page(url),
    }
}

/// A copy elsewhere than on GitHub is a mirror. One on GitHub is a fork, with PRs of its own.
pub fn is_mirror(other: &Repository) -> bool {
    !other.is_on_github() && other.name() == repository().name()
}

pub fn is_bot(login: &str) -> bool {
    login == "llvmbot" || login.ends_with("[bot]")
}
