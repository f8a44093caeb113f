//! Reads files, folders and standard input into facts, on all cores.

mod codecs;
mod decompress;
pub mod discover;
pub mod fingerprint;
pub mod growth;
#[cfg(feature = "isal")]
mod isal_gzip;
mod read;
mod scan;

pub use decompress::open;
pub use read::{Reading, read_archives, read_file};
