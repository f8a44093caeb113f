//! The CI bots' wording, one module a bot.

pub mod buildbot_mail;
pub mod history;
pub mod links;
pub mod llvm_ci;
pub mod premerge;
pub mod step_log;

use crate::model::{Source, named_enum};
use crate::text::{regex, short_hash, unmangled_key};

/// The status of a build that turned a green builder red.
pub const NEW_FAILURE: &str = "new failure";

named_enum! {
    pub enum Bot {
        LlvmCi = "buildbot-comment",
        BuildbotMail = "buildbot-mail",
        Premerge = "premerge",
        StepLog = "step-log",
    }
}

impl Bot {
    pub fn source(self) -> Source {
        match self {
            Bot::LlvmCi | Bot::Premerge => Source::Comment,
            Bot::BuildbotMail => Source::Mail,
            Bot::StepLog => Source::Build,
        }
    }
}

/// A failed build, as a comment, a direct mail or its server tells of it.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Report {
    pub status: String,
    pub builder: String,
    pub worker: Option<String>,
    pub url: String,
    pub projects: Vec<String>,
    pub step_number: Option<i64>,
    pub step: Option<String>,
    pub pr: Option<i64>,
    pub blamelist: Option<Vec<String>>,
    /// What was built, and what the builder last passed on. Only a server tells.
    pub revision: Option<String>,
    pub passed_revision: Option<String>,
    /// Where the log excerpt lies in the message's text.
    pub log: std::ops::Range<usize>,
}

impl Report {
    /// Ids and build numbers have been reused, so the builder's name is part of a build's identity.
    pub fn failure_id(&self) -> String {
        short_hash(&[&build_address(&self.url), &unmangled_key(&self.builder)])
    }
}

/// The same for every spelling of a build's link.
pub fn build_address(url: &str) -> String {
    let address = url.split_once("://").map_or(url, |(_, address)| address);
    address.trim_end_matches('/').replace("#/", "#")
}

/// The first link to a build in `text`.
pub fn build_url(text: &str) -> Option<String> {
    let found = regex!(r#"https?://[^ \t\n<>"]+?/builds/[0-9]+/?"#).find(text)?;
    Some(found.as_str().to_owned())
}

fn comma_list(text: &str) -> Vec<String> {
    text.split(',').filter_map(crate::text::non_empty).collect()
}

/// The PR whose link closes a comment.
pub fn closing_pull_request(text: &str) -> Option<i64> {
    text.lines().rev().find_map(|line| {
        let (_, number) = line.trim().strip_prefix("https://github.com/")?.split_once("/pull/")?;
        number.split('#').next()?.parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_has_one_id_however_its_link_is_spelt() {
        let id = |url: &str, builder: &str| {
            Report { url: url.into(), builder: builder.into(), ..Report::default() }.failure_id()
        };
        let plain = id("https://lab.llvm.org/buildbot/#/builders/16/builds/6882", "b");
        assert_eq!(plain, id("http://lab.llvm.org/buildbot/#builders/16/builds/6882/", "b"));
        assert_ne!(plain, id("https://lab.llvm.org/staging/#/builders/16/builds/6882", "b"));
        assert_ne!(plain, id("https://lab.llvm.org/buildbot/#/builders/16/builds/6882", "c"));
    }
}
