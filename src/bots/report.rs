//! A failed build, as a bot or its server tells of it.

use super::links::build_address;
use crate::text::{non_empty, short_hash, unmangled_key};

/// The status of a build that turned a green builder red.
pub const NEW_FAILURE: &str = "new failure";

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

pub fn comma_list(text: &str) -> Vec<String> {
    text.split(',').filter_map(non_empty).collect()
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
