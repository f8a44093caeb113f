//! gzip through fdeflate, which is safe Rust and needs no set-up, but expects zlib's wrapping.

use std::io::{self, BufRead, Read};

use super::BUFFER;

/// How far back deflate can refer.
const HISTORY: usize = 32 << 10;
const ZLIB_HEADER: &[u8] = &[0x78, 0x9c];

pub fn inflate(file: impl BufRead, trailer: [u8; 8]) -> impl Read {
    // flate2 takes gzip's header off. Where it can't, a bad zlib header makes the first read fail.
    let gzip = flate2::bufread::GzDecoder::new(file);
    let header = if gzip.header().is_some() { ZLIB_HEADER } else { &[0, 0] };
    let mut decoder = fdeflate::Decompressor::new();
    decoder.ignore_adler32();
    Inflated {
        source: header.chain(gzip.into_inner()),
        decoder,
        text: vec![0; HISTORY + BUFFER],
        unread: 0..0,
        crc: flate2::Crc::new(),
        trailer,
    }
}

struct Inflated<R> {
    source: R,
    decoder: fdeflate::Decompressor,
    text: Vec<u8>,
    unread: std::ops::Range<usize>,
    crc: flate2::Crc,
    trailer: [u8; 8],
}

impl<R: BufRead> Inflated<R> {
    fn refill(&mut self) -> io::Result<()> {
        let mut end = self.unread.end;
        if end > BUFFER {
            self.text.copy_within(end - HISTORY..end, 0);
            end = HISTORY;
        }
        let input = self.source.fill_buf()?;
        let (consumed, produced) =
            (self.decoder.read(input, &mut self.text, end, input.is_empty()))
                .map_err(|_| io::ErrorKind::InvalidData)?;
        self.source.consume(consumed);
        self.unread = end..end + produced;
        self.crc.update(&self.text[self.unread.clone()]);
        let is_sound =
            if self.decoder.is_done() { self.is_whole()? } else { consumed + produced > 0 };
        is_sound.then_some(()).ok_or(io::ErrorKind::InvalidData.into())
    }

    /// The decoder has taken the CRC for zlib's checksum, so at most the length may be left.
    fn is_whole(&mut self) -> io::Result<bool> {
        let left = io::copy(&mut self.source.by_ref().take(5), &mut io::sink())?;
        let found = [self.crc.sum(), self.crc.amount()].map(u32::to_le_bytes);
        Ok(left <= 4 && found.as_flattened() == self.trailer)
    }
}

impl<R: BufRead> Read for Inflated<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && !self.decoder.is_done() {
            self.refill()?;
        }
        let count = (&self.text[self.unread.clone()]).read(output)?;
        self.unread.start += count;
        Ok(count)
    }
}
