//! The fast way through an ordinary gzipped volume, with the `isal` feature.
//!
//! ISA-L's reader drops the good bytes before a fault. So it only ever reads a file to its end, and
//! whatever stops it is left to the usual reader, which starts again.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use super::codecs::Format;
use super::fingerprint::{Fingerprint, Hashing};
use super::{open, scan};
use crate::facts::harvest::Harvest;
use crate::mail::sniff::Container;

/// `None` unless the file is a sound mbox under one layer of gzip.
pub fn read(path: &Path, progress: &(dyn Fn(u64) + Sync)) -> Option<(Harvest, Fingerprint)> {
    let mut file = File::open(path).ok()?;
    let mut magic = [0; 2];
    file.read_exact(&mut magic).and_then(|()| file.rewind()).ok()?;
    Format::of(&magic).filter(|format| *format == Format::Gzip)?;

    let mut source = Hashing::new(file, 0, u64::MAX, progress);
    // The decoder asks for 16 KiB at a time.
    let buffered = io::BufReader::with_capacity(128 << 10, &mut source);
    // Boxed, since it points into itself once it has read.
    let mut opened = open(Box::new(isal::read::GzipDecoder::new(buffered))).ok()?;
    let is_volume = opened.is_plain && opened.container == Container::Mbox;
    let harvest = is_volume.then(|| scan::whole(&mut opened.text, opened.container))?;
    drop(opened);
    Some((harvest, source.finish().ok()?)).filter(|(harvest, _)| harvest.damage.is_none())
}
