//! A link can give its builder by number or by name. This finds a failed build's own link for either.

use foldhash::{HashMap, HashSet};

use super::failed::FailedBuild;
use crate::bots::links::{build_address, numbers};

pub struct Spellings<'a>(HashMap<String, &'a str>);

impl<'a> Spellings<'a> {
    /// Only the `links` are ever asked for.
    pub fn of<'l>(failed: &[&'a FailedBuild], links: impl Iterator<Item = &'l String>) -> Self {
        let wanted: HashSet<_> = links.map(|url| numbers(url).1).collect();
        let linked = failed.iter().filter(|build| wanted.contains(&build.number));
        let linked = linked.filter_map(|build| Some((build, build.report.url.as_deref()?)));
        let mut urls = HashMap::default();
        for (build, url) in linked.clone() {
            urls.extend(build.addresses().into_iter().map(|address| (address, url)));
        }
        // A build's own address is never another's second spelling.
        urls.extend(linked.map(|(_, url)| (build_address(url), url)));
        Spellings(urls)
    }

    pub fn usual<'l>(&self, link: &'l str) -> &'l str
    where
        'a: 'l,
    {
        self.0.get(&build_address(link)).copied().unwrap_or(link)
    }
}
