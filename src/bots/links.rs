//! Links to builds and PRs, as people write them and as mail filters rewrite them.

use std::borrow::Cow;
use std::ops::Range;

use crate::llvm;
use crate::model::Repository;
use crate::text::regex;

/// Each link to a build in `text`, in its usual form, with the place of the whole link.
pub fn find(text: &str) -> impl Iterator<Item = (String, Range<usize>)> {
    let links = regex!(&format!(
        r#"(?i-u)(?:https?://|\b{}[:/])[!-~--[<>"`()\[\]|]]+"#,
        regex::escape(llvm::BUILDBOT_HOST)
    ))
    .find_iter(text);
    links.filter_map(|link| {
        // A full stop or a comma after a link belongs to the sentence.
        let address = link.as_str().trim_end_matches(['.', ',', ';', ':', '!', '?', '\'', '*']);
        Some((usual_form(address)?, link.start()..link.start() + address.len()))
    })
}

fn usual_form(link: &str) -> Option<String> {
    let link = unwrapped(link);
    let build = regex!(
        r"(?i-u)^(?:(https?)://)?([\w.:-]+)((?:/[\w.~-]+)*?)(?:/?[#*]/?|/api/v2/|/)builders/([\w.%+-]+)/builds/([0-9]+)(?:$|[[:punct:]])"
    );
    let found = build.captures(&link)?;
    let host = found[2].to_lowercase();
    let scheme = found
        .get(1)
        .filter(|_| host != llvm::BUILDBOT_HOST)
        .map_or("https", |scheme| scheme.as_str());
    Some(format!(
        "{}://{host}{}/#/builders/{}/builds/{}",
        scheme.to_lowercase(),
        &found[3],
        &found[4],
        &found[5]
    ))
}

/// The address within a mail filter's redirect, or else the link itself.
fn unwrapped(link: &str) -> String {
    // Proofpoint's second version writes `/` as `_`, and `%` as `-`.
    let link = match regex!(r"/v2/url\?u=([^&]+)").captures(link) {
        Some(found) => Cow::Owned(found[1].replace('_', "/").replace('-', "%")),
        None => Cow::Borrowed(link),
    };
    let link = percent_encoding::percent_decode_str(&link).decode_utf8_lossy();
    let start =
        regex!("(?i-u)https?://").find_iter(&link).last().map_or(0, |scheme| scheme.start());
    link[start..].replace(' ', "%20")
}

/// The part of a build's link or address that stands for its builder.
pub fn builder_of(build: &str) -> &str {
    build.rsplit_once("/builds/").map_or(build, |(builder, _)| builder)
}

/// The builder's name, where a link gives that in place of its number.
pub fn builder_name(url: &str) -> Option<String> {
    let name = builder_of(url).rsplit_once("builders/")?.1;
    let decoded = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
    name.parse::<u64>().is_err().then(|| decoded.into_owned())
}

/// A build's address as `url` spells it, then by its builder's name, and by its number if known.
pub fn addresses(url: &str, builder: &str, builder_id: Option<i64>) -> Vec<String> {
    let own = build_address(url);
    let parts = own
        .rsplit_once("/builds/")
        .and_then(|(builder, build)| Some((builder.rsplit_once("builders/")?.0, build)));
    let Some((server, build)) = parts else { return vec![own] };
    let builders =
        [builder.replace(' ', "%20")].into_iter().chain(builder_id.map(|id| id.to_string()));
    let others = builders.map(|builder| format!("{server}builders/{builder}/builds/{build}"));
    std::iter::once(own.clone()).chain(others).collect()
}

/// The ids of the builder and of the build.
pub fn numbers(url: &str) -> (Option<i64>, Option<i64>) {
    let after = |label: &str| {
        let number = url.rsplit_once(label)?.1.split(['/', '?']).next()?;
        number.parse().ok().filter(|number| *number >= 0)
    };
    (after("builders/"), after("/builds/"))
}

/// The number and the link of the build that follows on the same builder.
pub fn next_build(url: &str) -> Option<(i64, String)> {
    let next = numbers(url).1?.checked_add(1)?;
    Some((next, format!("{}/builds/{next}", builder_of(url))))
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

/// The build that a person links, as [`find`] spells it where it knows the link's form.
pub fn typed_build_url(text: &str) -> Option<String> {
    find(text).next().map(|(url, _)| url).or_else(|| build_url(text))
}

/// A link to a build on another server than Buildbot, without what Jenkins adds to it.
pub fn other_build_url(text: &str) -> Option<String> {
    let page =
        regex!(r"^<?(https?://[^\s<>]+?)(?:/(?:display/redirect|console|changes)[^\s/>]*)?>?$");
    let url = page.captures(text.trim())?.get(1)?.as_str();
    // The other pages of GitHub are no builds, unless they are those of its Actions.
    (!url.contains("://github.com/") || url.contains("/actions/")).then(|| url.to_owned())
}

/// The PR whose link closes a comment, with its repository.
pub fn closing_pull_request(text: &str) -> Option<(Repository, i64)> {
    text.lines().rev().find_map(|line| {
        let line = line.trim();
        let (_, number) = line.strip_prefix("https://github.com/")?.split_once("/pull/")?;
        Some((llvm::repository_of_page(line)?, number.split('#').next()?.parse().ok()?))
    })
}

/// The PR that a message is on, by its subject or else by the link that closes its `text`. The
/// result is `None` for another repository's PR, since each numbers its own.
pub fn own_pull_request(subject_pr: Option<i64>, text: &str) -> Result<Option<i64>, &'static str> {
    match (subject_pr, closing_pull_request(text)) {
        (Some(pr), Some((repository, closing))) if pr == closing => {
            Ok((repository == *llvm::repository()).then_some(pr))
        }
        (Some(pr), _) => Ok(Some(pr)),
        (None, Some((repository, pr))) => Ok((repository == *llvm::repository()).then_some(pr)),
        (None, None) => Err("it names no PR"),
    }
}

/// The number in `123`, `#123`, `owner/name#123` or a PR's URL, with the `owner/name` if it has one.
pub fn pull_request_named(text: &str) -> Option<(Option<String>, i64)> {
    let named = regex!(concat!(
        r"(?i-u)^\(?(?:PR ?#?|#|(?:[!-~]*/)?(?<repository>[\w.-]+/[\w.-]+)(?:#|/pull/))?",
        r"(?<number>[0-9]+)(?:[/#?][!-~]*|\)?[.,]?)$"
    ));
    let found = named.captures(text.trim())?;
    let repository = found.name("repository").map(|path| path.as_str().to_lowercase());
    Some((repository, found["number"].parse().ok()?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_spelling_gives_the_usual_form() {
        for text in [
            "See https://lab.llvm.org/buildbot/#/builders/12/builds/345.",
            "http://lab.llvm.org/buildbot/#builders/12/builds/345/steps/6/logs/FAIL__LLVM__a_ll, for one",
            "[the bot](https://lab.llvm.org/buildbot/#/builders/12/builds/345) is red",
            "(<https://lab.llvm.org/buildbot/#/builders/12/builds/345/>)",
            "**lab.llvm.org/buildbot/#/builders/12/builds/345**",
            "https://lab.llvm.org/buildbot/api/v2/builders/12/builds/345/steps/2",
            "https://x.safelinks.example/?url=https%3A%2F%2Flab.llvm.org%2Fbuildbot%2F%23%2Fbuilders%2F12%2Fbuilds%2F345&data=05%7Cjo%40example.org",
            "https://urldefense.com/v3/__https://lab.llvm.org/buildbot/*/builders/12/builds/345__;Iw!!abc$",
            "https://urldefense.proofpoint.com/v2/url?u=https-3A__lab.llvm.org_buildbot_-23_builders_12_builds_345&d=x",
        ] {
            let found = Vec::from_iter(super::find(text).map(|(url, _)| url));
            assert_eq!(found, ["https://lab.llvm.org/buildbot/#/builders/12/builds/345"], "{text}");
        }
        let staging = "https://lab.llvm.org/staging/#/builders/1/builds/2";
        assert_eq!(super::find(staging).next(), Some((staging.to_owned(), 0..staging.len())));
        let others =
            "https://lab.llvm.org/buildbot/#/builders/12 https://buildkite.com/llvm/ci/builds/7";
        assert_eq!(super::find(others).count(), 0);
    }
}
