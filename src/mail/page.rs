//! Pipermail's message pages, as HTML or saved as text.

use std::borrow::Cow;
use std::ops::Range;

use super::html::html_text;
use super::{Message, date};
use crate::text::{regex, squeeze};

pub const ARTICLE_START: &str = "<!--beginarticle-->";
const ARTICLE_END: &str = "<!--endarticle-->";

pub fn parse_html(page: &str) -> Result<Message<'static>, String> {
    let (head, article) = page.split_once(ARTICLE_START).ok_or("the page holds no message")?;
    let (article, _) = article.rsplit_once(ARTICLE_END).ok_or("the page is cut short")?;
    let field = |pattern: &regex::Regex| {
        pattern.captures(head).map(|found| squeeze(&html_text(&found[1]))).unwrap_or_default()
    };
    let mut message = Message {
        subject: field(regex!(r"(?is)<h1>(.*?)</h1>")),
        address: field(regex!(r"(?is)</b>\s*<a [^>]*>(.*?)</a>")),
        time: date::parse(&field(regex!(r"(?is)<i>(.*?)</i>"))),
        body: Cow::Owned(html_text(article).into_bytes()),
        ..Message::default()
    };
    message.set_sender(&field(regex!(r"(?is)<b>(.*?)</b>")));
    Ok(message)
}

/// The subject, and then `[Name via list]`. A page that was copied from a browser has the name and
/// an address, a date, and links to other messages. `cat` glues a subject to the URL that ends the
/// page before it.
fn text_page_heads(text: &str) -> impl Iterator<Item = regex::Captures<'_>> {
    let head = regex!(concat!(
        r"(?m)^(?:https://github\.com/[^ \n]+/pull/[0-9]+)?\x{feff}?",
        r"(?<subject>[^\n]*[^ \t\n][^\n]*(?:\n[ \t]+[^ \t\n][^\n]*)*)\n(?:(?:[ \t]*\n)+[ \t]*\[(?<sender>[^\n]+)\][ \t]*\n",
        r"|[ \t\n]*(?<name>[^\n]*?) ?<?[^ \n]+(?: at |@)[^ \n]+[ \t]*\n[ \t\n]*",
        r"(?<date>[A-Z][a-z]{2} [A-Z][a-z]{2} +[0-9]+ [0-9:]{8} (?:[A-Z]+ )?[0-9]{4})[ \t]*\n",
        r"(?:[ \t\n*•]*(?:(?:Previous|Next) message|Messages sorted by)[^\n]*\n)*)"
    ));
    // A log can hold a bracketed line too, so a name without `via` needs the subject of list mail.
    head.captures_iter(text).filter(|head| {
        head.name("sender").is_none_or(|sender| {
            regex!(r"(?:^| )via [A-Za-z0-9_.-]+$").is_match(sender.as_str())
                || regex!(r"^\[[A-Za-z-]+-commits\] |\(PR\s#[0-9]+\)\s*$")
                    .is_match(&head["subject"])
        })
    })
}

/// Whether a text page starts here, after at most a title.
pub fn opens_text_page(head: &str) -> bool {
    let first = text_page_heads(head).next();
    first.is_some_and(|found| head[..found.get_match().start()].trim().lines().count() <= 5)
}

/// The pages in `text`, each with its place.
pub fn parse_text(text: &str) -> impl Iterator<Item = (Range<usize>, Message<'_>)> {
    let mut heads = text_page_heads(text).peekable();
    std::iter::from_fn(move || {
        let head = heads.next()?;
        let start =
            |head: &regex::Captures<'_>| head.name("subject").map(|subject| subject.start());
        let end = heads.peek().and_then(start).unwrap_or(text.len());
        let mut message = Message {
            subject: squeeze(&head["subject"]),
            time: head.name("date").and_then(|date| date::parse(date.as_str())),
            body: Cow::Borrowed(&text.as_bytes()[head.get_match().end()..end]),
            ..Message::default()
        };
        message.set_sender(head.name("sender").or(head.name("name"))?.as_str());
        Some((start(&head)?..end, message))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_html_page_gives_back_the_mail() {
        let page = "<H1>[llvm] a &amp; b (PR #1)</H1>\n<B>Ann via llvm-commits</B>\n\
            <I>Thu Dec  3 19:11:07 MST 2020</I><!--beginarticle-->\n<PRE>&lt;x&gt; &amp;lt;\n\
            &gt;<i> see <A HREF=\"http://a\">http://a</A>\n</I></PRE><!--endarticle-->";
        let message = parse_html(page).unwrap();
        assert_eq!(message.subject, "[llvm] a & b (PR #1)");
        assert_eq!(message.sender, "Ann");
        assert_eq!(message.time.map(crate::model::time::iso).unwrap(), "2020-12-04T02:11:07Z");
        assert_eq!(&*message.body, b"\n<x> &lt;\n> see http://a\n");
    }

    #[test]
    fn a_copy_from_a_browser_loses_its_links_to_other_messages() {
        let text = "[Mlir-commits] T (PR #1)\nAnn Lee bot at example.org\nMon Mar 3 10:00:00 PST 2025\n\n    \
            Previous message: A\n    Messages sorted by: [ date ]\n\nhi\n\n[not a page]\n";
        let pages: Vec<_> = parse_text(text).map(|(_, page)| page).collect();
        assert_eq!((pages.len(), pages[0].subject.as_str()), (1, "[Mlir-commits] T (PR #1)"));
        assert_eq!(
            (pages[0].sender.as_str(), &*pages[0].body),
            ("Ann Lee", &b"\nhi\n\n[not a page]\n"[..])
        );
    }

    #[test]
    fn glued_text_pages_come_apart() {
        let page = |n| {
            format!(
                "[llvm] T (PR #{n})\n\n[via llvm-commits]\n\nhi\nhttps://github.com/a/b/pull/{n}"
            )
        };
        let text = page(1) + &page(2);
        let pages: Vec<_> = parse_text(&text).map(|(_, page)| page).collect();
        assert_eq!(pages[1].subject, "[llvm] T (PR #2)");
        assert_eq!(&*pages[0].body, b"\nhi\nhttps://github.com/a/b/pull/1");
    }
}
