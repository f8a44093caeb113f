//! A failed build, as a bot or its server tells of it.

use std::sync::LazyLock;

use super::links::build_address;
use crate::llvm::REPORTER;
use crate::text::{non_empty, short_hash, unmangled_key};

/// The status of a build that turned a green builder red.
pub const NEW_FAILURE: &str = "new failure";
/// The status of a failure whose mail doesn't say whether the previous build passed.
pub const FAILED_BUILD: &str = "failed build";
/// The name of Buildbot's direct mail among the bots.
pub const BUILDBOT: &str = "buildbot";

/// Whether a failure's `bot` says that it comes from a Buildbot. One with none is a saved log.
pub fn is_buildbot(bot: Option<&str>) -> bool {
    bot.is_none_or(|bot| [REPORTER, BUILDBOT].contains(&bot))
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Report {
    /// Unset for a saved log.
    pub bot: Option<String>,
    pub status: String,
    pub builder: String,
    pub worker: Option<String>,
    pub url: Option<String>,
    pub projects: Vec<String>,
    pub step_number: Option<i64>,
    pub step: Option<String>,
    pub pr: Option<i64>,
    pub blamelist: Option<Vec<String>>,
    /// What was built, and what the builder last passed on.
    pub revision: Option<String>,
    pub passed_revision: Option<String>,
    /// Where the log excerpt lies in the message's text.
    pub log: std::ops::Range<usize>,
    pub details: Option<Box<Details>>,
}

/// What only a bot's entry finds.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Details {
    /// Tells the build from the others on its builder.
    pub identity: String,
    pub number: Option<i64>,
    pub arch: Option<String>,
    pub os: Option<String>,
    /// This and the next two are of the change that was built, with or without a PR.
    pub title: Option<String>,
    pub author: Option<String>,
    pub targets: Option<Vec<String>>,
    /// The bot has found that this change brought the failure.
    pub is_bisected: bool,
    /// The bot also writes when the builder passes again.
    pub tells_of_passes: bool,
}

static NO_DETAILS: LazyLock<Details> = LazyLock::new(Details::default);

impl Report {
    /// Ids and build numbers have been reused, so the builder's name is part of a build's identity.
    pub fn failure_id(&self) -> String {
        let identity = self.details.as_ref().map(|details| details.identity.clone());
        let identity = identity.or_else(|| self.address()).unwrap_or_default();
        short_hash(&[&identity, &unmangled_key(&self.builder)])
    }

    /// The same for every spelling of its link.
    pub fn address(&self) -> Option<String> {
        self.url.as_deref().map(build_address)
    }

    pub fn details(&self) -> &Details {
        self.details.as_deref().unwrap_or(&NO_DETAILS)
    }
}

pub fn comma_list(text: &str) -> Vec<String> {
    text.split(',').filter_map(non_empty).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_has_one_id_however_its_link_is_spelt() {
        let id = |url: &str, builder: &str| {
            Report { url: Some(url.into()), builder: builder.into(), ..Report::default() }
                .failure_id()
        };
        let plain = id("https://lab.llvm.org/buildbot/#/builders/16/builds/6882", "b");
        assert_eq!(plain, id("http://lab.llvm.org/buildbot/#builders/16/builds/6882/", "b"));
        assert_ne!(plain, id("https://lab.llvm.org/staging/#/builders/16/builds/6882", "b"));
        assert_ne!(plain, id("https://lab.llvm.org/buildbot/#/builders/16/builds/6882", "c"));
    }
}
