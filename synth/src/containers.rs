//! Writes mail as each archiver and mail program would, faults included.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use chrono::{FixedOffset, NaiveDate, Weekday};
use data_encoding::{BASE64, BASE64_MIME};

use crate::{BRANCH_LIST, INBOX, LISTS, Mail, World};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Container {
    Pipermail,
    /// A stock install, which turns each non-ASCII character of a body into `?`.
    AsciiPipermail,
    Subscriber,
    Takeout,
    Thunderbird,
    PublicInbox,
    HyperKitty,
    /// One file a message, as in a Maildir.
    Eml,
    HtmlPage,
    TextPage,
}

impl Container {
    pub fn is_one_file_a_message(self) -> bool {
        matches!(self, Container::Eml | Container::HtmlPage | Container::TextPage)
    }

    pub fn write_all<'a>(self, mails: impl IntoIterator<Item = &'a Mail>, list: &str) -> Vec<u8> {
        String::from_iter(mails.into_iter().map(|mail| self.write(mail, list))).into_bytes()
    }

    pub fn write(self, mail: &Mail, list: &str) -> String {
        let ctime = pacific(mail).format("%a %b %e %H:%M:%S %Y");
        let from = if list == INBOX {
            mail.sender.clone()
        } else {
            format!("{} via {list}", mail.sender).trim().to_owned()
        };
        let footer = format!("{}\n{list} mailing list\n", "_".repeat(47));
        let mime = |encoding: &str, body: &str| {
            format!("{}{}", headers(mail, list, &from), part(encoding, body))
        };
        match self {
            Container::Pipermail => pipermail(mail, list, &from, mail.body.clone()),
            Container::AsciiPipermail => {
                pipermail(mail, list, &from, mail.body.replace(|c: char| !c.is_ascii(), "?"))
            }
            Container::Subscriber => format!(
                "From bounces@lists.example {ctime}\n{}\n",
                mime("quoted-printable", &(mail.body.clone() + &footer))
            ),
            Container::Takeout => {
                let date = mail.time.format("%a %b %d %H:%M:%S +0000 %Y");
                format!("From 123@xxx {date}\nX-GM-THRID: 1\n{}\n", mime("base64", &mail.body))
                    .replace('\n', "\r\n")
            }
            Container::Thunderbird => {
                let separator =
                    [format!("From - {ctime}"), format!("From {ctime}"), "From ".to_owned()];
                format!(
                    "{}\nX-Mozilla-Status: 0001\n{}\n",
                    separator[mail.body.len() % 3],
                    mime("8bit", &mail.body)
                )
            }
            Container::PublicInbox => {
                let body =
                    mail.body.replace("\n>From ", "\n>>From ").replace("\nFrom ", "\n>From ");
                format!("From mboxrd@git Thu Jan  1 00:00:00 1970\n{}\n", mime("8bit", &body))
            }
            Container::HyperKitty => format!(
                "From {list}@lists.example {ctime}\n{}Content-Type: multipart/mixed; boundary=\"==1==\"\n\n--==1==\n{}\n--==1==\n{}\n--==1==--\n\n",
                headers(mail, list, &from),
                part("base64", &mail.body.replace('@', "(a)")),
                part("7bit", &footer)
            ),
            Container::Eml => mime("quoted-printable", &mail.body),
            Container::HtmlPage => html_page(mail, &from),
            Container::TextPage => {
                format!("{}\n\n[{from}]\n{}", mail.subject, hide_addresses(&mail.body))
            }
        }
    }
}

fn pacific(mail: &Mail) -> chrono::DateTime<FixedOffset> {
    mail.time.with_timezone(&FixedOffset::west_opt(8 * 3600).expect("8 hours is an offset"))
}

/// Folds the text, and encodes it if it isn't ASCII.
fn header_value(text: &str) -> String {
    if !text.is_ascii() {
        let characters: Vec<char> = text.chars().collect();
        let word = |chunk: &[char]| {
            format!("=?utf-8?b?{}?=", BASE64.encode(String::from_iter(chunk).as_bytes()))
        };
        return characters.chunks(30).map(word).collect::<Vec<_>>().join("\n ");
    }
    let words: Vec<&str> = text.split(' ').collect();
    words.chunks(7).map(|line| line.join(" ")).collect::<Vec<_>>().join("\n ")
}

fn headers(mail: &Mail, list: &str, from: &str) -> String {
    let name = if from.is_ascii() { format!("\"{from}\"") } else { header_value(from) };
    let parent =
        mail.parent.as_ref().map(|parent| format!("In-Reply-To: {parent}\n")).unwrap_or_default();
    let list_id =
        if list == INBOX { String::new() } else { format!("List-Id: <{list}.lists.example>\n") };
    format!(
        "From: {name} <{list}@lists.example>\nTo: reader@example.org\nDate: {}\nSubject: {}\n{parent}Message-ID: {}\n{list_id}MIME-Version: 1.0\n",
        mail.time.to_rfc2822(),
        header_value(&mail.subject),
        mail.id
    )
}

fn part(encoding: &str, text: &str) -> String {
    let encoded = match encoding {
        "base64" => BASE64_MIME.encode(text.as_bytes()),
        "quoted-printable" => quoted_printable::encode_to_str(text.replace('\n', "\r\n")),
        _ => text.to_owned(),
    };
    format!(
        "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: {encoding}\n\n{}",
        encoded.replace("\r\n", "\n")
    )
}

fn hide_addresses(body: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut hidden = String::new();
    for (index, piece) in body.split('@').enumerate() {
        if index > 0 {
            hidden +=
                if hidden.ends_with(is_word) && piece.starts_with(is_word) { " at " } else { "@" };
        }
        hidden += piece;
    }
    hidden
}

fn pipermail(mail: &Mail, list: &str, from: &str, mut body: String) -> String {
    let mut parent =
        mail.parent.as_ref().map(|parent| format!("In-Reply-To: {parent}\n")).unwrap_or_default();
    if mail.leaks_headers {
        body = format!(
            "=?utf-8?q?D=C3=A9v?= <dev@example.org>,\nOther Dev <other@example.org>\nMessage-ID: <leak@github.com>\n{parent}\n{body}"
        );
        parent.clear();
    }
    // Real archives don't always escape `From `, nor put a blank line before a separator.
    let quirk = mail.time.timestamp() % 8;
    let body = hide_addresses(&if quirk == 0 { body } else { body.replace("\nFrom ", "\n>From ") });
    format!(
        "From {list} at lists.example  {}\nFrom: {list} at lists.example ({})\nDate: {} (PST)\nSubject: {}\n{parent}Message-ID: {}\n\n{body}{}",
        pacific(mail).format("%a %b %e %H:%M:%S %Y"),
        header_value(from),
        pacific(mail).to_rfc2822(),
        header_value(mail.subject.trim_start_matches("Re: ")),
        mail.id,
        if quirk == 1 { "" } else { "\n" }
    )
}

fn html_page(mail: &Mail, from: &str) -> String {
    let escape = |text: &str| {
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
    };
    let line = |line: &str| match line.strip_prefix("&gt;") {
        Some(quoted) => format!("&gt;<i>{quoted}\n</I>"),
        None if line.starts_with("https://") && !line.contains(' ') => {
            format!("<A HREF=\"{line}\">{line}</A>\n")
        }
        None => format!("{line}\n"),
    };
    format!(
        "<!DOCTYPE HTML>\n<HTML><BODY>\n<H1>{}</H1>\n<B>{}</B>\n<A HREF=\"mailto:x\">x at lists.example</A><BR>\n<I>{}</I>\n\
         <!--beginarticle-->\n<PRE>{}</PRE>\n<!--endarticle-->\n</BODY></HTML>\n",
        escape(&mail.subject),
        escape(from),
        pacific(mail).format("%a %b %e %H:%M:%S PST %Y"),
        escape(&hide_addresses(&mail.body)).lines().map(line).collect::<String>()
    )
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("writing to memory can't fail")
}

/// A list's mail by volume name, oldest first.
pub fn volumes<'a>(world: &'a World, list: &'a str) -> BTreeMap<String, Vec<&'a Mail>> {
    let mut volumes: BTreeMap<String, Vec<&Mail>> = BTreeMap::new();
    for mail in world.on(list) {
        let monday: NaiveDate = mail.time.date_naive().week(Weekday::Mon).first_day();
        volumes.entry(monday.format("Week-of-Mon-%Y%m%d").to_string()).or_default().push(mail);
    }
    volumes
}

/// A folder of gzipped weekly volumes for each list, and the owner's mailbox if it has mail.
pub fn write_archive(world: &World, folder: &Path) -> io::Result<()> {
    for list in LISTS.into_iter().chain([BRANCH_LIST]) {
        fs::create_dir_all(folder.join(list))?;
        for (name, mails) in volumes(world, list) {
            fs::write(
                folder.join(list).join(format!("{name}.txt.gz")),
                gzip(&Container::Pipermail.write_all(mails, list)),
            )?;
        }
    }
    if world.on(INBOX).next().is_some() {
        fs::write(
            folder.join("inbox.mbox.gz"),
            gzip(&Container::Subscriber.write_all(world.on(INBOX), INBOX)),
        )?;
    }
    Ok(())
}
