//! Bytes to messages. Knows mail containers, and nothing about LLVM.

pub mod date;
pub mod html;
pub mod message;
pub mod page;
pub mod separator;
pub mod sniff;
pub mod split;

pub use message::Message;

/// How much of one message, and so of one line, is kept.
pub const MESSAGE_LIMIT: usize = 16 << 20;

pub const BOM: &[u8] = b"\xef\xbb\xbf";
