//! A digest of each message in an input. It shows whether one input is the start of another,
//! however each is compressed and even when both files are gone.

use twox_hash::XxHash3_64;

use crate::mail::separator::LOOKAHEAD;
use crate::model::{Cell, Type, Value};
use crate::text::finder;

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Contents {
    digests: Vec<Digest>,
    /// The last message ends with no blank line, so more of it may follow.
    ends_open: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Digest {
    headers: u64,
    ends: u32,
    length: u32,
}

impl Contents {
    /// A message that ends within its headers says nothing that could be lost, and is left out.
    pub fn add_message(&mut self, bytes: &[u8]) {
        let is_crlf = memchr::memchr(b'\n', bytes).is_some_and(|end| bytes[..end].ends_with(b"\r"));
        let blank_line = if is_crlf { finder!(b"\n\r\n") } else { finder!(b"\n\n") };
        match blank_line.find(bytes) {
            Some(end) => self.add(&bytes[..end], bytes),
            None if bytes.len() > HEADERS_AT_MOST => self.add_page(bytes),
            None => {}
        }
    }

    /// A page has no Message-ID, so only all of it identifies it.
    pub fn add_page(&mut self, bytes: &[u8]) {
        self.add(bytes.trim_ascii_end(), bytes);
    }

    fn add(&mut self, headers: &[u8], bytes: &[u8]) {
        let text = bytes.trim_ascii_end();
        self.ends_open = !bytes.ends_with(b"\n\n") && !bytes.ends_with(b"\n\r\n");
        self.digests.reserve_exact(usize::from(self.digests.is_empty()));
        self.digests.push(Digest {
            headers: XxHash3_64::oneshot(headers),
            ends: hash_of_ends(text) as u32,
            length: text.len() as u32,
        });
    }

    /// Takes in the messages that follow.
    pub fn append(&mut self, next: Contents) {
        if !next.digests.is_empty() {
            self.digests.extend(next.digests);
            self.ends_open = next.ends_open;
        }
    }

    /// Equal for inputs that start with the same message.
    pub fn first(&self) -> Option<u64> {
        self.digests.first().map(|digest| digest.headers)
    }

    /// The length of all the messages.
    pub fn length(&self) -> u64 {
        self.digests.iter().map(|digest| u64::from(digest.length)).sum()
    }

    /// Whether all of `other`'s messages are the first of these. Its last may have been cut.
    pub fn starts_with(&self, other: &Contents) -> bool {
        let Some((last, before)) = other.digests.split_last() else { return true };
        let Some(same_place) = self.digests.get(before.len()) else { return false };
        if !self.digests.starts_with(before) || same_place.headers != last.headers {
            return false;
        }
        match last.length.cmp(&same_place.length) {
            std::cmp::Ordering::Equal => last == same_place,
            // Headers alone are too little to go by, since made-up or bare mail can share them.
            _ if before.is_empty() => false,
            std::cmp::Ordering::Less => true,
            // A cut in the next separator leaves its start behind as the end of this message.
            std::cmp::Ordering::Greater => {
                other.ends_open
                    && self.digests.len() > other.digests.len()
                    && last.length - same_place.length <= LOOKAHEAD as u32
            }
        }
    }
}

/// Hashing the middle of every patch would take a twentieth of a run. The Message-ID, the length and
/// both ends identify a message well enough.
fn hash_of_ends(text: &[u8]) -> u64 {
    let (start, rest) = text.split_at(text.len().min(4096));
    XxHash3_64::oneshot_with_seed(
        XxHash3_64::oneshot(start),
        &rest[rest.len().saturating_sub(1024)..],
    )
}

/// Text that runs on for longer than this with no blank line has a body all the same.
const HEADERS_AT_MOST: usize = 1024;

/// Stored as 16 bytes for each message, and then one for `ends_open`.
impl Cell for Contents {
    const TYPE: Type = Type::Bytes;

    fn value(&self) -> Value<'_> {
        let mut bytes = Vec::with_capacity(16 * self.digests.len() + 1);
        for Digest { headers, ends, length } in &self.digests {
            bytes.extend(headers.to_le_bytes());
            bytes.extend(ends.to_le_bytes());
            bytes.extend(length.to_le_bytes());
        }
        bytes.push(self.ends_open.into());
        Value::Bytes(bytes.into())
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        let Value::Bytes(bytes) = value else { return None };
        let (digests, &[ends_open]) = bytes.as_chunks::<16>() else { return None };
        let digests = digests.iter().map(|bytes| u128::from_le_bytes(*bytes)).map(|bits| Digest {
            headers: bits as u64,
            ends: (bits >> 64) as u32,
            length: (bits >> 96) as u32,
        });
        Some(Contents { digests: digests.collect(), ends_open: ends_open != 0 })
    }
}
