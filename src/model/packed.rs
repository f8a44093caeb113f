//! Text that is compressed and set aside, so that years of logs take little memory and pass between
//! datasets untouched.

use std::cell::RefCell;
use std::io;
use std::ops::Range;

use twox_hash::XxHash3_128;
use zstd::bulk::{Compressor, Decompressor};

use super::spool::{SPOOL, Spot};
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

/// The text as one zstd frame.
pub fn pack(text: &str) -> io::Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|slot| {
        let compressor = match slot {
            Some(compressor) => compressor,
            None => slot.insert(Compressor::new(LEVEL)?),
        };
        compressor.compress(text.as_bytes())
    })
}

pub fn unpack(frame: &[u8]) -> io::Result<String> {
    let size = zstd::zstd_safe::get_frame_content_size(frame).ok().flatten();
    let size = size.map_or(0, |size| size.min(TEXT_LIMIT) as usize);
    let bytes = DECOMPRESSOR.with_borrow_mut(|context| context.decompress(frame, size))?;
    String::from_utf8(bytes).map_err(io::Error::other)
}

/// Where to find a text's frame again.
#[derive(Debug, Clone)]
pub struct Packed {
    /// Of the frame, so that texts can be compared without being read.
    pub hash: [u8; 16],
    spot: Spot,
}

impl Packed {
    pub fn new(text: &str) -> io::Result<Self> {
        Ok(Packed::of_frame(&pack(text)?))
    }

    fn of_frame(frame: &[u8]) -> Self {
        Packed { hash: XxHash3_128::oneshot(frame).to_le_bytes(), spot: SPOOL.put(frame) }
    }

    pub fn unpack(&self) -> io::Result<String> {
        unpack(&SPOOL.get(&self.spot)?)
    }
}

impl Cell for Packed {
    const TYPE: Type = Type::Bytes;

    fn value(&self) -> Value<'_> {
        SPOOL.get(&self.spot).map_or(Value::Null, Value::Bytes)
    }

    fn from_value(value: Value<'_>) -> Option<Self> {
        let Value::Bytes(frame) = value else { return None };
        Some(Packed::of_frame(&frame))
    }

    fn packed_size(&self) -> usize {
        self.spot.length()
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
