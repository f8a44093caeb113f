//! gzip through ISA-L, for the usual file: one sound stream.
//!
//! It loses the good bytes before a fault, and doesn't know every form that gzip can take. So a
//! caller uses it only if it reaches its end, and otherwise starts again with `decompress`.

use std::io::{BufReader, Read, Seek};

use super::codecs::Format;

const BUFFER: usize = 128 << 10;

/// Leaves a gzip file at its start.
pub fn is_gzip(file: &mut (impl Read + Seek)) -> bool {
    let mut magic = [0; 2];
    file.read_exact(&mut magic).is_ok()
        && Format::of(&magic) == Some(Format::Gzip)
        && file.rewind().is_ok()
}

pub fn inflate(file: impl Read) -> impl Read {
    // The decoder holds pointers into itself once it has started, so it is boxed to keep it from
    // moving.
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
        is_gzip(&mut file).then(|| inflate(file))?.read_to_end(&mut text).ok().map(|_| text)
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
