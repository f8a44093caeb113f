//! A link can give its builder by number or by name. This makes people's links to a failed build
//! equal to that failure's own, so that later stages need only compare them.

use foldhash::HashMap;

use super::main_branch::Main;
use crate::bots::{build_address, links};
use crate::model::Failure;

/// The addresses by which people can link a failure's build.
pub fn addresses(failure: &Failure) -> Vec<String> {
    links::addresses(&failure.url, &failure.builder, failure.builder_id)
}

pub fn respell_links(main: &mut Main, failures: &[Failure]) {
    if main.links.is_empty() && main.references.is_empty() {
        return;
    }
    let mut urls: HashMap<String, &String> = HashMap::default();
    for failure in failures {
        urls.extend(addresses(failure).into_iter().map(|address| (address, &failure.url)));
    }
    // A failure's own address is never another's second spelling.
    urls.extend(failures.iter().map(|failure| (build_address(&failure.url), &failure.url)));
    for link in &mut main.links {
        if let Some(url) = urls.get(&build_address(&link.url)) {
            link.url.clone_from(url);
        }
    }
    for build in main.references.iter_mut().flat_map(|reference| &mut reference.builds) {
        if let Some(url) = urls.get(build) {
            *build = build_address(url);
        }
    }
}
