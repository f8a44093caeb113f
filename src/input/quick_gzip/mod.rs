//! The quickest inflater, for the usual file: one sound gzip stream.
//!
//! These readers lose the good bytes before a fault, and don't know every form that gzip can take.
//! So a caller uses one only if it reaches its end, and otherwise starts again with `decompress`.

#[cfg(not(feature = "isal"))]
mod portable;

use std::io::{BufReader, Read, Seek, SeekFrom};

const BUFFER: usize = 128 << 10;

/// The stream's last bytes: the CRC and the length of its text. `None` unless the file is gzip.
/// Leaves the file at its start.
pub fn trailer(file: &mut (impl Read + Seek)) -> Option<[u8; 8]> {
    let (mut magic, mut trailer) = ([0; 2], [0; 8]);
    file.read_exact(&mut magic).ok().filter(|()| magic == [0x1f, 0x8b])?;
    file.seek(SeekFrom::End(-8)).and_then(|_| file.read_exact(&mut trailer)).ok()?;
    file.rewind().ok().map(|()| trailer)
}

#[cfg(not(feature = "isal"))]
pub fn inflate(file: impl Read, trailer: [u8; 8]) -> impl Read {
    portable::inflate(BufReader::with_capacity(BUFFER, file), trailer)
}

#[cfg(feature = "isal")]
pub fn inflate(file: impl Read, _trailer: [u8; 8]) -> impl Read {
    // It points into itself once it has read, so it has to stay in its box.
    Box::new(isal::read::GzipDecoder::new(BufReader::with_capacity(BUFFER, file)))
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use super::*;

    fn gzip(text: &[u8], level: u32) -> Vec<u8> {
        let named = flate2::GzBuilder::new().filename("week.txt").comment("saved");
        let mut encoder = named.write(Vec::new(), flate2::Compression::new(level));
        encoder.write_all(text).unwrap();
        encoder.finish().unwrap()
    }

    fn inflated(bytes: &[u8]) -> Option<Vec<u8>> {
        let (mut file, mut text) = (Cursor::new(bytes), Vec::new());
        let trailer = trailer(&mut file)?;
        inflate(file, trailer).read_to_end(&mut text).ok().map(|_| text)
    }

    /// Runs of one byte, and repeats from as far back as deflate reaches.
    fn random_text(rng: &mut fastrand::Rng, length: usize) -> Vec<u8> {
        let mut text = vec![b'a'];
        while text.len() < length {
            let from = text.len().saturating_sub(rng.usize(1..32 << 10));
            text.extend_from_within(from..text.len().min(from + rng.usize(..400)));
            text.extend(std::iter::repeat_n(rng.u8(..), rng.usize(1..9)));
        }
        text
    }

    #[test]
    fn a_sound_stream_comes_back_whole() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (length, level) in [1, 999, 5 * BUFFER].into_iter().flat_map(|n| [(n, 0), (n, 6)]) {
            let text = random_text(&mut rng, length);
            assert!(inflated(&gzip(&text, level)) == Some(text), "{length} at level {level}");
        }
    }

    #[test]
    fn any_other_file_is_refused_or_read_in_full() {
        let text = random_text(&mut fastrand::Rng::with_seed(2), 3000);
        let sound = gzip(&text, 6);
        assert!(inflated(&sound.repeat(2)).is_none_or(|read| read == text.repeat(2)));
        assert_eq!(inflated(&[&sound[..], b"From "].concat()), None);
        for at in 0..sound.len() {
            assert_eq!(inflated(&sound[..at]), None, "cut at {at}");
            let mut flipped = sound.clone();
            flipped[at] ^= 4;
            assert!(inflated(&flipped).is_none_or(|read| read == text), "flipped at {at}");
        }
    }
}
