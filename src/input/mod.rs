//! Reads files, folders and standard input into facts, on all cores.

mod codecs;
pub mod copies;
mod decompress;
pub mod discover;
pub mod fingerprint;
#[cfg(feature = "isal")]
mod isal_gzip;
mod read;
mod replaced;
mod scan;

pub use decompress::open;
pub use read::{Reading, read_archives, read_file};
