//! Names and addresses, however an archive spells them.

use std::borrow::Cow;

use crate::text::{non_empty, regex};

/// `Name <address>`, or `<address>` with no name.
pub fn mailbox(name: &str, address: &str) -> String {
    let space = if name.is_empty() { "" } else { " " };
    [name, space, "<", &with_at_sign(address), ">"].concat()
}

/// Pipermail writes `a at b.org`, and HyperKitty `a(a)b.org`.
pub fn with_at_sign(text: &str) -> Cow<'_, str> {
    regex!(r"(?: at |\(a\))([A-Za-z0-9_-]+\.[A-Za-z0-9]|localhost)").replace_all(text, "@$1")
}

/// A person's name, with no address. One who has only an address goes by its part before the `@`.
pub fn name_of(person: &str) -> Option<String> {
    let person = with_at_sign(person);
    let address = regex!(r#"[<(]?(?<user>[^\s<>(),"@]+)@[^\s<>(),"]+[>)]?|<[^<>]*>"#);
    let words = address.replace_all(&person, "");
    let words = words.trim().trim_matches(['"', '\'']);
    // Pipermail puts the name in brackets after the address, and a relay adds itself to it.
    let name = words.strip_prefix('(').and_then(|name| name.strip_suffix(')')).unwrap_or(words);
    let name = name.split(" via ").next().unwrap_or_default().trim_matches(['"', '\'']);
    non_empty(name).or_else(|| non_empty(address.captures(&person)?.name("user")?.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_no_address() {
        for (person, name) in [
            ("Jo Doe", "Jo Doe"),
            ("Jo Doe <jo@example.org>", "Jo Doe"),
            ("\"Doe, Jo (Acme)\" <jo at example.org>", "Doe, Jo (Acme)"),
            ("jo at example.org (Jo Doe)", "Jo Doe"),
            ("\"'Jo Doe' via lanes\" <lanes@example.org>", "Jo Doe"),
            ("Jo at Acme <jo(a)example.org>", "Jo at Acme"),
            ("jo.doe@example.org", "jo.doe"),
            ("\"jo@example.org\" <jo@example.org>", "jo"),
        ] {
            assert_eq!(name_of(person).as_deref(), Some(name), "{person}");
        }
    }
}
