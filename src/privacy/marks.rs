//! The parts of a text that point to a person by their form: home folders, addresses and trailers.

use crate::text::regex;

pub fn without_home_names(text: &str) -> String {
    let home = regex!(concat!(
        r"(?i)(?<home>(?:(?-u:\b)(?:[a-z]*homes?[0-9]*|users|documents and settings)[/\\]+)+",
        r#"|(?:^|[\s'"=(])~)"#,
        // A name with spaces is only recognised if a path separator follows it.
        r#"(?:[^/\\\s:"~^]+(?:\\? [^/\\\s:"]+){1,3}(?<separator>[/\\])|[^/\\\s:'"~^]+(?:'[a-z]+)?)"#
    ));
    let hidden = home.replace_all(text, |found: &regex::Captures<'_>| {
        let separator = found.name("separator").map_or("", |separator| separator.as_str());
        // Without a path below it, a word after `~` is more likely a destructor or a number.
        let after = &text[found.get_match().end()..];
        if found["home"].ends_with('~') && !after.starts_with('/') {
            return found[0].to_owned();
        }
        format!("{}…{separator}", &found["home"])
    });
    hidden.into_owned()
}

/// Also takes out the name before an address in angle brackets. An archive spells `@` as ` at `.
pub fn without_addresses(text: &str) -> String {
    let address = regex!(concat!(
        r"(?:\p{Lu}[\w.'-]* ){0,4}<(?:mailto:)?[\w.+%-]+(?:@| at |\(a\))[\w.-]*(?:>|…)",
        r"|[\w.+%-]+(?:@|\(a\))[\w-]+(?:\.[\w-]+)*\.\p{L}{2,}",
        r"|[\w.+%-]+ at [\w-]+(?:\.[\w-]+)*\.(?:com|org|net|edu|gov|io|dev|de|uk|fr|cn|jp|ru|se|ch|ca|nl|eu)\b"
    ));
    address.replace_all(text, "…").into_owned()
}

/// Takes out trailers such as `Signed-off-by:`, and `@` mentions. The text is one line, so a trailer
/// lasts to the end of its address, or to the next link.
pub fn without_credits(text: &str) -> String {
    let trailer = regex!(
        r"(?i)(?:\S*-(?:by|with)|\b(?:cc|authors?|reviewers?|(?:reviewed|patch) by)):[^<\[]*(?:<[^>]*>?)?"
    );
    let text = without_addresses(&trailer.replace_all(text, " "));
    crate::text::squeeze(&regex!(r"@[\w-]+").replace_all(&text, "@…"))
}

/// Whether a text holds an absolute path, a home folder or an address.
pub fn points_outside_the_source(place: &str) -> bool {
    regex!(r#"(?:^|[\s'"=(\[])(?:[A-Za-z]:[/\\]|[~/\\][^/\s])|\w@\w"#).is_match(place)
        || without_home_names(place) != place
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn home_folders_lose_their_names() {
        for (text, shown) in [
            ("/home/jo/a.c, '/Users/jo.doe' at home", "/home/…/a.c, '/Users/…' at home"),
            (r"C:\Users\Jo van Doe\b.c", r"C:\Users\…\b.c"),
            (r"C:\\Users\\jo\\b.c c:/users/Jo Doe/b.c", r"C:\\Users\\…\\b.c c:/users/…/b.c"),
            (r"/Users/Jo\ Doe/a /home/o'doe/a", "/Users/…/a /home/…/a"),
            (
                "/home2/jo/a /localhome/jo/a /home/users/jo/a",
                "/home2/…/a /localhome/…/a /home/users/…/a",
            ),
            ("a.dir/home/jo/a.o", "a.dir/home/…/a.o"),
            ("~jo/a.c: in ~Pond() and ~/b.c", "~…/a.c: in ~Pond() and ~/b.c"),
        ] {
            assert_eq!(without_home_names(text), shown);
        }
    }

    #[test]
    fn credits_go_and_the_words_about_the_build_stay() {
        for (text, shown) in [
            (
                "Broke [link] Signed-off-by: Jo Doe <jo at example.org> Co-authored-by: al <al@example.org>",
                "Broke [link]",
            ),
            ("Reviewed By: jo, al [link] is red", "[link] is red"),
            ("[link] Signed-off-by: Jo Doe <jo at exa…", "[link]"),
            ("…f-by: Jo Doe <jo at example.org> See [link]", "See [link]"),
            (
                "ask Jo Doe <jo@example.org>, al at example.com or @bo-b: [link]",
                "ask …, … or @…: [link]",
            ),
            ("It fails at Pond.cpp in [link]", "It fails at Pond.cpp in [link]"),
        ] {
            assert_eq!(without_credits(text), shown);
        }
    }
}
