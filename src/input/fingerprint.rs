//! An input's content hash. It hashes the hashes of fixed blocks, so threads can share one file.

use std::io::{self, Read};

use twox_hash::XxHash3_128;

/// Part of the dataset format: another size would give other hashes.
pub const BLOCK: u64 = 32 << 20;

#[derive(Debug, Default)]
pub struct Fingerprint {
    pub bytes: u64,
    blocks: Vec<u8>,
}

impl Fingerprint {
    pub fn of(reader: impl Read) -> io::Result<Self> {
        Hashing::new(reader, 0, u64::MAX, &|_| {}).finish()
    }

    /// Takes in the blocks that follow.
    pub fn append(&mut self, next: Fingerprint) {
        self.bytes += next.bytes;
        self.blocks.extend(next.blocks);
    }

    pub fn hash(&self) -> String {
        format!("{:032x}", XxHash3_128::oneshot(&self.blocks))
    }
}

/// Hashes `length` bytes of what is read through it, after the first `skip`.
pub struct Hashing<'a, R> {
    reader: R,
    skip: u64,
    remaining: u64,
    block: XxHash3_128,
    fingerprint: Fingerprint,
    progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a, R: Read> Hashing<'a, R> {
    pub fn new(reader: R, skip: u64, length: u64, progress: &'a (dyn Fn(u64) + Sync)) -> Self {
        let (block, fingerprint) = (XxHash3_128::new(), Fingerprint::default());
        Self { reader, skip, remaining: length, block, fingerprint, progress }
    }

    /// Reads whatever is still to be hashed.
    pub fn finish(mut self) -> io::Result<Fingerprint> {
        let rest = self.skip.saturating_add(self.remaining);
        io::copy(&mut self.by_ref().take(rest), &mut io::sink())?;
        if !self.fingerprint.bytes.is_multiple_of(BLOCK) {
            self.end_block();
        }
        Ok(self.fingerprint)
    }

    fn end_block(&mut self) {
        self.fingerprint.blocks.extend(std::mem::take(&mut self.block).finish_128().to_le_bytes());
    }
}

impl<R: Read> Read for Hashing<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let skipped = self.skip.min(count as u64);
        let hashed = self.remaining.min(count as u64 - skipped);
        self.skip -= skipped;
        self.remaining -= hashed;
        let mut bytes = &buffer[skipped as usize..(skipped + hashed) as usize];
        while !bytes.is_empty() {
            let room = BLOCK - self.fingerprint.bytes % BLOCK;
            let (now, later) = bytes.split_at(bytes.len().min(room as usize));
            self.block.write(now);
            self.fingerprint.bytes += now.len() as u64;
            if self.fingerprint.bytes.is_multiple_of(BLOCK) {
                self.end_block();
            }
            bytes = later;
        }
        (self.progress)(hashed);
        Ok(count)
    }
}
