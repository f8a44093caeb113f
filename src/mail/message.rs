//! One message: the few headers that matter, and its text.

use std::borrow::Cow;

use mailparse::ParsedMail;
use memchr::memmem;

use super::separator::{header_name, is_common_header, stray_length};
use super::{date, html};
use crate::model::Time;
use crate::text::{decode, non_empty, regex, squeeze};

const HEADER_LIMIT: usize = 1 << 20;
/// Bounds the number of MIME parts, each of which costs memory.
const BOUNDARY_LINE_LIMIT: usize = 100_000;

#[derive(Debug, Default)]
pub struct Message<'a> {
    pub subject: String,
    /// The sender's name without `via <list>`, or empty.
    pub sender: String,
    pub address: String,
    pub list: Option<String>,
    pub time: Option<Time>,
    pub message_id: Option<String>,
    pub has_parent: bool,
    /// The `To` header as it stands, since it is seldom needed.
    pub to_header: &'a [u8],
    /// Free of transfer encoding. Left as bytes, since most bodies are patches that nobody reads.
    pub body: Cow<'a, [u8]>,
}

impl<'a> Message<'a> {
    /// Reads a message that may start with an mbox separator. The error says what is wrong.
    pub fn parse(record: &'a [u8]) -> Result<Self, String> {
        let (mut message, is_mime) = Self::parse_headers(record)?;
        if is_mime {
            message.body = Cow::Owned(mime_text(without_separator(record))?);
        }
        if record.starts_with(b"From mboxrd@") {
            message.body = Cow::Owned(unquote_mboxrd(&message.body));
        }
        Ok(message)
    }

    /// The message with its body as it stands, and whether that needs decoding.
    pub fn parse_headers(record: &'a [u8]) -> Result<(Self, bool), String> {
        let (headers, body) = split_headers(without_separator(record))?;
        let find = |name: &str| {
            headers.iter().find(|header| header.name.eq_ignore_ascii_case(name.as_bytes()))
        };
        let value = |name: &str| find(name).map(Header::text);

        let mut message = Message {
            subject: value("Subject").unwrap_or_default(),
            time: find("Date").and_then(|header| date::parse(&header.raw_value())),
            message_id: find("Message-ID").and_then(|header| non_empty(&header.raw_value())),
            has_parent: find("In-Reply-To").is_some(),
            to_header: find("To").map_or(&[], |header| header.lines),
            body: Cow::Borrowed(body),
            ..Message::default()
        };
        let from = value("From").unwrap_or_default();
        let (name, address) = name_and_address(&from);
        message.set_sender(name);
        message.address = address.to_owned();
        if message.list.is_none() {
            message.list = value("List-Id")
                .and_then(|id| non_empty(id.rsplit('<').next()?.split(['.', '>']).next()?));
        }
        // Pipermail has decoded its bodies and dropped these headers; decoding again would damage them.
        Ok((message, find("Content-Type").or(find("Content-Transfer-Encoding")).is_some()))
    }

    /// Takes `Name via list`, `via list` or `Name`.
    pub fn set_sender(&mut self, name: &str) {
        let via =
            name.rsplit_once(' ').and_then(|(rest, list)| Some((rest.strip_suffix("via")?, list)));
        let (name, list) =
            via.filter(|(name, _)| name.is_empty() || name.ends_with(' ')).unwrap_or((name, ""));
        // Some lists show their own address as the name of an account that has none.
        let is_address =
            name.contains('.') && regex!(r"^[^ ]+(?: at |@)[^ ]+\.[a-z]+$").is_match(name.trim());
        self.sender = if is_address { String::new() } else { name.trim().to_owned() };
        self.list = non_empty(&list.to_lowercase());
    }

    pub fn recipients(&self) -> Option<String> {
        let name = self.to_header.get(.."To".len())?;
        non_empty(&Header { name, lines: self.to_header }.text())
    }

    /// Whether the subject starts with `Re:` or `Fwd:`.
    pub fn subject_marks_reply(&self) -> bool {
        regex!(r"(?i-u)^(?:\[[\w-]+\] *)?(?:re|fwd?|aw) ?:").is_match(&self.subject)
    }
}

fn without_separator(record: &[u8]) -> &[u8] {
    let message = match memchr::memchr(b'\n', record) {
        Some(end) if record.starts_with(b"From ") => &record[end + 1..],
        _ => record,
    };
    &message[stray_length(message)..]
}

struct Header<'a> {
    name: &'a [u8],
    /// From the name on, with its folds.
    lines: &'a [u8],
}

impl Header<'_> {
    fn raw_value(&self) -> Cow<'_, str> {
        decode(&self.lines[self.name.len() + 1..])
    }

    /// Unfolded, and with its RFC 2047 words decoded.
    fn text(&self) -> String {
        let raw = self.raw_value();
        let encoded =
            raw.contains("=?").then(|| mailparse::parse_header(self.lines).ok()).flatten();
        encoded.map_or_else(|| squeeze(&raw), |(header, _)| squeeze(&header.get_value()))
    }
}

/// The headers end at a blank line, or where the body starts without one. There mailparse would read
/// on or give up.
fn split_headers(raw: &[u8]) -> Result<(Vec<Header<'_>>, &[u8]), String> {
    let mut headers: Vec<Header<'_>> = Vec::with_capacity(8);
    let (mut at, mut has_subject) = (0, false);
    while at < raw.len() {
        let end = memchr::memchr(b'\n', &raw[at..]).map_or(raw.len(), |end| at + end + 1);
        let line = &raw[at..end];
        let continued = headers.last_mut().filter(|_| matches!(line[0], b' ' | b'\t'));
        // A line of only spaces is either a folded header or a blank line that an editor padded.
        let more_headers = || header_name(&raw[end..]).is_some_and(is_common_header);
        if line.trim_ascii().is_empty() && !(continued.is_some() && more_headers()) {
            return Ok((headers, &raw[end..]));
        }
        match (continued, header_name(line)) {
            (Some(header), _) => header.lines = &raw[at - header.lines.len()..end],
            (None, Some(name)) => {
                has_subject |= name.eq_ignore_ascii_case(b"Subject");
                headers.push(Header { name, lines: line });
            }
            (None, None) if is_quoted_from(line) => {
                let lines = &line[1..];
                headers.push(Header { name: &lines[.."From".len()], lines });
            }
            // A stray line doesn't end the headers while the subject is still to come.
            (None, None) if !has_subject && more_headers() => {
                headers.push(Header { name: b"", lines: line });
            }
            (None, None) => break,
        }
        if end > HEADER_LIMIT {
            return Err(format!("the headers pass the limit of {} MiB", HEADER_LIMIT >> 20));
        }
        at = end;
    }
    Ok((headers, &raw[at..]))
}

/// Some programs quote the header as they would quote a body's line that starts with `From `.
fn is_quoted_from(line: &[u8]) -> bool {
    line.starts_with(b">From:")
}

/// Takes `Name <address>`, pipermail's `address (Name)`, or a bare address.
fn name_and_address(from: &str) -> (&str, &str) {
    if let Some((name, address)) = from.strip_suffix('>').and_then(|from| from.rsplit_once('<')) {
        return (name.trim().trim_matches('"'), address);
    }
    match from.strip_suffix(')').and_then(|from| from.split_once('(')) {
        Some((address, name)) => (name.trim_matches('"'), address.trim()),
        None => ("", from),
    }
}

/// The first plain-text part, or else the text of the first HTML part.
fn mime_text(raw: &[u8]) -> Result<Vec<u8>, String> {
    if memmem::find_iter(raw, b"\n--").count() > BOUNDARY_LINE_LIMIT
        && memmem::find(raw, b"boundary").is_some()
    {
        return Err(format!("over {BOUNDARY_LINE_LIMIT} lines could start a MIME part"));
    }
    let mail =
        mailparse::parse_mail(raw).map_err(|error| format!("bad MIME structure: {error}"))?;
    let first = |mimetype: &str| mail.parts().find(|part| part.ctype.mimetype == mimetype);
    if let Some(part) = first("text/plain") {
        part_text(part)
    } else if let Some(part) = first("text/html") {
        Ok(html::html_mail_text(&decode(&part_text(part)?)).into_bytes())
    } else if mail.ctype.mimetype.starts_with("multipart/") && mail.subparts.is_empty() {
        Err("bad MIME structure: a multipart message with no parts".to_owned())
    } else {
        Ok(Vec::new())
    }
}

fn part_text(part: &ParsedMail<'_>) -> Result<Vec<u8>, String> {
    let bytes = part.get_body_raw().map_err(|error| format!("bad transfer encoding: {error}"))?;
    // Charset labels are often wrong, so text that is valid UTF-8 is read as UTF-8.
    match encoding_rs::Encoding::for_label(part.ctype.charset.as_bytes()) {
        Some(encoding)
            if encoding != encoding_rs::UTF_8
                && (!encoding.is_ascii_compatible() || std::str::from_utf8(&bytes).is_err()) =>
        {
            Ok(encoding.decode(&bytes).0.into_owned().into_bytes())
        }
        _ => Ok(bytes),
    }
}

fn unquote_mboxrd(body: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(body.len());
    for line in body.split_inclusive(|byte| *byte == b'\n') {
        let quotes = line.iter().take_while(|byte| **byte == b'>').count();
        let quoted = quotes > 0 && line[quotes..].starts_with(b"From ");
        plain.extend_from_slice(&line[usize::from(quoted)..]);
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pipermail_headers_are_unfolded_and_the_body_is_left_alone() {
        let raw = b"From x at y  Thu Dec 18 03:47:34 2025\n\
            From: x at y (=?UTF-8?Q?J=C3=B6rg_=28Jo=29?= via llvm-commits)\n\
            Subject: [llvm] =?utf-8?q?caf=C3=A9?= (PR\n #7)\nMessage-ID: <1@x>\n\n-DFOO=10\n";
        let message = Message::parse(raw).unwrap();
        assert_eq!(message.sender, "Jörg (Jo)");
        assert_eq!(message.list.as_deref(), Some("llvm-commits"));
        assert_eq!(message.subject, "[llvm] café (PR #7)");
        assert_eq!(message.message_id.as_deref(), Some("<1@x>"));
        assert_eq!(&*message.body, b"-DFOO=10\n");
    }

    #[test]
    fn a_sender_may_have_no_name() {
        let message = Message::parse(b"From: x at y (via cfe-commits)\n\n").unwrap();
        assert_eq!((message.sender.as_str(), message.list.as_deref()), ("", Some("cfe-commits")));
    }

    #[test]
    fn mime_bodies_are_decoded_by_their_charset() {
        let raw = b"From: \"A\" <a@b>\nList-Id: Commits <lldb-commits.lists.llvm.org>\n\
            Content-Type: text/plain; charset=koi8-r\nContent-Transfer-Encoding: quoted-printable\n\n=C4=C1";
        let message = Message::parse(raw).unwrap();
        assert_eq!(decode(&message.body), "да");
        assert_eq!(message.list.as_deref(), Some("lldb-commits"));
    }

    #[test]
    fn endless_nesting_is_refused() {
        let raw: String = (0..500)
            .map(|n| format!("Content-Type: multipart/mixed; boundary=b{n}x\n\n--b{n}x\n"))
            .collect();
        let closing: String = (0..500).rev().map(|n| format!("\n--b{n}x--\n")).collect();
        assert!(Message::parse((raw + &closing).as_bytes()).unwrap_err().contains("MIME"));
    }
}
