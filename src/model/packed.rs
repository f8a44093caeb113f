//! Text held compressed, so that years of logs fit in memory and pass between datasets untouched.

use std::cell::RefCell;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use zstd::bulk::{Compressor, Decompressor};

use super::{Cell, Type, Value};

/// Eight times the limit of a message. A byte of Latin-1 can become three of UTF-8, and a message
/// can pass its limit by its file names.
const TEXT_LIMIT: u64 = 128 << 20;

/// Skips entropy coding, whose tables cost more than they save on a text this short.
const LEVEL: i32 = -1;

thread_local! {
    // Setting up a context costs more than packing a report.
    static COMPRESSOR: RefCell<Option<Compressor<'static>>> = const { RefCell::new(None) };
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// One zstd frame of UTF-8.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Packed(pub Arc<[u8]>);

impl Packed {
    pub fn new(text: &str) -> io::Result<Self> {
        COMPRESSOR.with_borrow_mut(|slot| {
            let compressor = match slot {
                Some(compressor) => compressor,
                None => slot.insert(Compressor::new(LEVEL)?),
            };
            // A copy, since shrinking the roomy buffer in place would fragment the heap.
            Ok(Packed(compressor.compress(text.as_bytes())?.as_slice().into()))
        })
    }

    /// The length of the text.
    fn size(&self) -> usize {
        let size = zstd::zstd_safe::get_frame_content_size(&self.0).ok().flatten();
        size.map_or(0, |size| size.min(TEXT_LIMIT) as usize)
    }

    pub fn unpack(&self) -> io::Result<String> {
        let bytes =
            DECOMPRESSOR.with_borrow_mut(|context| context.decompress(&self.0, self.size()))?;
        String::from_utf8(bytes).map_err(io::Error::other)
    }
}

impl Cell for Packed {
    const TYPE: Type = Type::Bytes;

    fn value(&self) -> Value<'_> {
        Value::Bytes(self.0.as_ref().into())
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        let Value::Bytes(bytes) = value else { return None };
        Some(Packed(bytes.into()))
    }

    fn packed_size(&self) -> usize {
        self.0.len()
    }
}

/// A log or a command. It is kept as a range of its message's text until it is written or shown.
#[derive(Debug, Clone)]
pub enum Excerpt {
    /// A range of a text that has already been unpacked once, and so is known to be valid.
    Within(Packed, Range<usize>),
    Text(String),
}

impl Cell for Excerpt {
    const TYPE: Type = Type::Text;

    fn value(&self) -> Value<'_> {
        match self {
            Excerpt::Text(text) => text.value(),
            Excerpt::Within(packed, range) => match packed.unpack() {
                Ok(text) => Value::Text(text[range.clone()].trim().to_owned().into()),
                Err(_) => Value::Null,
            },
        }
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        String::from_value(value).map(Excerpt::Text)
    }

    fn packed_size(&self) -> usize {
        if let Excerpt::Within(_, range) = self { range.len() } else { 0 }
    }
}

impl Excerpt {
    pub fn text(&self) -> String {
        String::from_value(self.value()).unwrap_or_default()
    }
}
