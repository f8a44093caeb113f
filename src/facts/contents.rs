//! A digest of each message in an input. Digests identify copies of a message in other inputs,
//! however those are compressed or flagged, and even after the files are gone.

use twox_hash::XxHash3_64;

use super::MessageKind;
use crate::mail::Message;
use crate::model::{Cell, Named, Time, Type, Value};
use crate::text::decode_lines;

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Contents(pub Vec<Digest>);

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Digest {
    /// Equal for the copies of one message on one list. It ignores the headers that mail programs
    /// add.
    pub id: u64,
    /// Equal for copies that have the same text.
    pub text: u32,
    pub length: u32,
    /// See [`list_key`].
    pub list: u32,
    /// In Unix seconds. No mail is dated 0, which stands for no date.
    seconds: i64,
    pub kind: MessageKind,
    /// Whether this is the last message of its input, and so may be cut short.
    pub is_last: bool,
}

const DIGEST_BYTES: usize = 30;

/// A hash of a list's name. The name itself is in the input's tally.
pub fn list_key(list: Option<&String>) -> u32 {
    list.map_or(0, |name| hash_of(name.as_bytes()))
}

/// A bot's text is hashed whole.
pub fn hash_of(text: &[u8]) -> u32 {
    XxHash3_64::oneshot(text) as u32
}

impl Digest {
    /// `title` is the subject without its tags, and `bot_text` is what is stored of a bot's message.
    pub fn new(
        message: &Message<'_>,
        list: Option<&String>,
        title: &str,
        kind: MessageKind,
        bot_text: Option<&str>,
    ) -> Self {
        let (text, length) = match bot_text {
            Some(text) => (hash_of(text.as_bytes()), text.len()),
            None if has_crlf(&message.body) => hash_of_ends(decode_lines(&message.body).as_bytes()),
            None => hash_of_ends(&message.body),
        };
        let (list, seconds) = (list_key(list), message.time.map_or(0, |time| time.timestamp()));
        let mut id =
            XxHash3_64::oneshot_with_seed(u64::from(list) << 32 ^ seconds as u64, title.as_bytes());
        // A saved page has no Message-ID, so its text is needed to tell it from others in its
        // thread.
        id = match &message.message_id {
            Some(name) => XxHash3_64::oneshot_with_seed(id, name.as_bytes()),
            None => XxHash3_64::oneshot_with_seed(id, &text.to_le_bytes()),
        };
        Digest { id, text, length: length as u32, list, seconds, kind, is_last: false }
    }

    pub fn time(&self) -> Option<Time> {
        Time::from_timestamp(self.seconds, 0).filter(|_| self.seconds != 0)
    }
}

fn has_crlf(body: &[u8]) -> bool {
    memchr::memchr(b'\n', body).is_some_and(|end| body[..end].ends_with(b"\r"))
}

/// Hashes only the start and the end of a long body. The middle is patch text, which is hardly
/// read, and hashing it would add 5% to a run.
fn hash_of_ends(body: &[u8]) -> (u32, usize) {
    let text = body.trim_ascii();
    let (start, rest) = text.split_at(text.len().min(4096));
    let seed = XxHash3_64::oneshot_with_seed(text.len() as u64, start);
    (
        XxHash3_64::oneshot_with_seed(seed, &rest[rest.len().saturating_sub(1024)..]) as u32,
        text.len(),
    )
}

impl Contents {
    /// The length of all the messages.
    pub fn length(&self) -> u64 {
        self.0.iter().map(|digest| u64::from(digest.length)).sum()
    }
}

/// Each digest is stored as its fields in order, little-endian.
impl Cell for Contents {
    const TYPE: Type = Type::Bytes;

    fn value(&self) -> Value<'_> {
        let mut bytes = Vec::with_capacity(DIGEST_BYTES * self.0.len());
        for Digest { id, text, length, list, seconds, kind, is_last } in &self.0 {
            bytes.extend(id.to_le_bytes());
            bytes.extend([text, length, list].into_iter().flat_map(|field| field.to_le_bytes()));
            bytes.extend(seconds.to_le_bytes());
            bytes.extend([*kind as u8, u8::from(*is_last)]);
        }
        Value::Bytes(bytes.into())
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        let Value::Bytes(bytes) = value else { return None };
        let (digests, []) = bytes.as_chunks::<DIGEST_BYTES>() else { return None };
        let digest = |bytes: &[u8; DIGEST_BYTES]| {
            Some(Digest {
                id: u64::from_le_bytes(*bytes.first_chunk()?),
                text: u32::from_le_bytes(*bytes[8..].first_chunk()?),
                length: u32::from_le_bytes(*bytes[12..].first_chunk()?),
                list: u32::from_le_bytes(*bytes[16..].first_chunk()?),
                seconds: i64::from_le_bytes(*bytes[20..].first_chunk()?),
                kind: *MessageKind::ALL.get(usize::from(bytes[28]))?,
                is_last: bytes[29] != 0,
            })
        };
        digests.iter().map(digest).collect::<Option<_>>().map(Contents)
    }

    fn packed_size(&self) -> usize {
        DIGEST_BYTES * self.0.len()
    }
}
