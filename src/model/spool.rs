//! Keeps the bots' messages and the logs out of memory, in one temporary file.
//!
//! The file has no name, so it goes with the process, however that ends.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// This much stays in memory, so that a small run needs no file.
const MEMORY_LIMIT: usize = 4 << 20;

pub static SPOOL: Spool = Spool::new(MEMORY_LIMIT, tempfile::tempfile);

pub struct Spool(Mutex<State>);

struct State {
    room_in_memory: usize,
    create: fn() -> io::Result<File>,
    file: Option<File>,
    length: u64,
    /// After a failed write, the rest stays in memory. That is larger, but loses nothing.
    is_full: bool,
    /// The first error in reading the file.
    fault: Option<String>,
}

/// Where some bytes are.
#[derive(Debug, Clone)]
pub enum Spot {
    Memory(Arc<[u8]>),
    File { offset: u64, length: usize },
}

impl Spot {
    pub fn length(&self) -> usize {
        match self {
            Spot::Memory(bytes) => bytes.len(),
            Spot::File { length, .. } => *length,
        }
    }
}

impl Spool {
    const fn new(room_in_memory: usize, create: fn() -> io::Result<File>) -> Self {
        let state =
            State { room_in_memory, create, file: None, length: 0, is_full: false, fault: None };
        Spool(Mutex::new(state))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn put(&self, bytes: &[u8]) -> Spot {
        let mut state = self.state();
        if let Some(room) = state.room_in_memory.checked_sub(bytes.len()) {
            state.room_in_memory = room;
        } else if !state.is_full {
            match state.append(bytes) {
                Ok(offset) => return Spot::File { offset, length: bytes.len() },
                Err(_) => state.is_full = true,
            }
        }
        Spot::Memory(bytes.into())
    }

    pub fn get<'a>(&self, spot: &'a Spot) -> io::Result<Cow<'a, [u8]>> {
        match spot {
            Spot::Memory(bytes) => Ok(Cow::Borrowed(bytes)),
            Spot::File { offset, length } => {
                let (mut bytes, mut state) = (vec![0; *length], self.state());
                if let Err(error) = state.read(*offset, &mut bytes) {
                    let reason = format!("buildsift's temporary file can't be read: {error}");
                    return Err(io::Error::other(state.fault.get_or_insert(reason).clone()));
                }
                Ok(Cow::Owned(bytes))
            }
        }
    }

    /// Fails if any read has failed. A table's cell has no way to say so, and is null instead.
    pub fn check(&self) -> io::Result<()> {
        self.state().fault.clone().map_or(Ok(()), |reason| Err(io::Error::other(reason)))
    }
}

impl State {
    /// Returns where the bytes start.
    fn append(&mut self, bytes: &[u8]) -> io::Result<u64> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert((self.create)()?),
        };
        let offset = file.seek(SeekFrom::Start(self.length))?;
        file.write_all(bytes)?;
        self.length += bytes.len() as u64;
        Ok(offset)
    }

    fn read(&mut self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let file = self.file.as_mut().ok_or(io::ErrorKind::NotFound)?;
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXTS: [&[u8]; 4] = [b"first", b"second", b"", b"the third"];

    /// Also checks that each text comes back, while later ones are still to be written.
    fn put_all(spool: &Spool) -> Vec<Spot> {
        let mut spots = Vec::new();
        for text in TEXTS {
            spots.push(spool.put(text));
            for (spot, text) in spots.iter().zip(TEXTS).rev() {
                assert_eq!(spool.get(spot).unwrap(), text);
            }
        }
        spots
    }

    fn in_file(spots: &[Spot]) -> Vec<bool> {
        spots.iter().map(|spot| matches!(spot, Spot::File { .. })).collect()
    }

    #[test]
    fn what_passes_the_limit_goes_to_the_file() {
        let spots = put_all(&Spool::new(8, tempfile::tempfile));
        assert_eq!(in_file(&spots), [false, true, false, true]);
    }

    #[test]
    fn nothing_is_lost_if_the_file_cannot_be_made_or_written() {
        let missing = Spool::new(0, || Err(io::ErrorKind::NotFound.into()));
        let read_only = Spool::new(0, || File::open(std::env::current_exe()?));
        for spool in [missing, read_only] {
            assert_eq!(in_file(&put_all(&spool)), [false; 4]);
            spool.check().unwrap();
        }
    }

    #[test]
    fn a_failed_read_is_remembered() {
        let spool = Spool::new(0, tempfile::tempfile);
        let spot = spool.put(TEXTS[0]);
        spool.state().file.as_ref().unwrap().set_len(2).unwrap();
        assert!(spool.get(&spot).is_err());
        assert!(spool.check().unwrap_err().to_string().contains("temporary file"));
    }
}
