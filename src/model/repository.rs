//! A repository of source code, and the pages of its commits and PRs.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::{Cell, Type, Value};
use crate::text::regex;

/// `https://host/owner/name`, or only the name of one that lies on a disk.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Repository(Arc<str>);

impl Repository {
    /// Takes any address that git does. A user and a password in it are left out.
    pub fn at(address: &str) -> Option<Self> {
        let address = address.trim().trim_end_matches('/').trim_end_matches(".git").to_lowercase();
        let remote = regex!(
            r"(?-u)^(?:[a-z+]+://(?:[!-~]*@)?([\w.-]+)(?::[0-9]+)?/|[\w.-]+@([\w.-]+):/?)([\w./~+-]+)$"
        );
        if let Some(found) = remote.captures(&address) {
            let (_, [host, path]) = found.extract();
            return Some(Repository(
                format!("https://{}/{path}", host.trim_start_matches("www.")).into(),
            ));
        }
        let name =
            regex!(r"(?-u)(?:^|[/\\:])([\w.+-]+)$").captures(address.trim_end_matches('/'))?;
        Some(Repository(name[1].into()))
    }

    /// The repository of a PR's or a commit's page.
    pub fn of_page(url: &str) -> Option<Self> {
        let page = regex!(r"(?-u)^(https?://[!-~]+?)(?:/-)?/(?:pull|commit)/").captures(url)?;
        Repository::at(&page[1])
    }

    /// `owner/name`, as people write it before `#12`.
    pub fn path(&self) -> &str {
        self.0.splitn(4, '/').last().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_on_github(&self) -> bool {
        self.0.starts_with("https://github.com/")
    }

    /// Other hosts lay their pages out in many ways, so their links are unknown.
    pub fn pull_request_url(&self, pr: i64) -> Option<String> {
        self.is_on_github().then(|| format!("{}/pull/{pr}", self.0))
    }

    pub fn commit_url(&self, hash: &str) -> Option<String> {
        let is_known = self.is_on_github() || self.0.starts_with("https://gitlab.");
        is_known.then(|| format!("{}/commit/{hash}", self.0))
    }
}

impl Serialize for Repository {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl Cell for Repository {
    const TYPE: Type = Type::Text;

    fn value(&self) -> Value<'_> {
        Value::Text(self.0.as_ref().into())
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        String::from_value(value).map(|address| Repository(address.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_of_a_repository_gives_its_page() {
        for address in [
            "https://github.com/Orchard/press",
            "https://jo:p@ss@github.com/orchard/press.git/",
            "git://github.com/orchard/press.git",
            "ssh://git@github.com:22/orchard/press",
            "git@github.com:orchard/press.git",
        ] {
            let repository = Repository::at(address).unwrap();
            let link = repository.pull_request_url(7).unwrap();
            assert_eq!(link, "https://github.com/orchard/press/pull/7", "{address}");
            assert_eq!(repository.path(), "orchard/press");
            assert_eq!(Repository::of_page(&link), Some(repository));
        }
    }

    #[test]
    fn a_folder_gives_only_its_name_and_no_link() {
        for address in ["/home/jo/press.git", "file:///home/jo/press/.git", r"C:\Users\jo\press"] {
            let repository = Repository::at(address).unwrap();
            assert_eq!((repository.path(), repository.commit_url("abc")), ("press", None));
        }
        assert_eq!(Repository::at(""), None);
    }
}
