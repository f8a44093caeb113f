//! HTML to text.

use crate::text::regex;

/// The text without tags, and with entities undone.
pub fn html_text(html: &str) -> String {
    let broken = regex!(r"(?i)<br ?/?>\n?|</p>").replace_all(html, "\n");
    let bare = regex!(r"<[a-zA-Z/!][^>]*>").replace_all(&broken, "");
    html_escape::decode_html_entities(&bare).into_owned()
}

/// As [`html_text`], but each link is kept in angle brackets after its words.
pub fn html_mail_text(html: &str) -> String {
    let links = regex!(r#"(?is)<a\s[^>]*?href=["']([^"'<>]+)["'][^>]*>(.*?)</a>"#);
    let linked = links.replace_all(html, |link: &regex::Captures<'_>| {
        if link[1] == link[2] {
            link[1].to_owned()
        } else {
            format!("{} &lt;{}&gt;", &link[2], &link[1])
        }
    });
    // Buildbot doesn't escape the addresses in its blamelist.
    html_text(&regex!(r"<([^<>\s]+(?:@| at )[^<>\s=]+)>").replace_all(&linked, "&lt;$1&gt;"))
}
