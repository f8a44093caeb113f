//! Peels compression and UTF-16 off a stream, going by its bytes.

use std::io::{self, BufRead, Read};

use encoding_rs_io::DecodeReaderBytes;

use super::codecs::{Decoder, Format};
use crate::mail::separator::opens_message;
use crate::mail::sniff::{self, Container, SNIFF_LIMIT};

const LAYER_LIMIT: usize = 4;
/// How many bytes show that a text is UTF-16 with no byte-order mark.
const UNMARKED_LENGTH: usize = 16;
const BUFFER: usize = 128 << 10;

type Stream<'a> = Box<dyn Read + 'a>;

/// An input's text, and what it holds.
pub struct Opened<'a> {
    pub text: Stream<'a>,
    pub container: Container,
    /// No compression or transcoding: offsets in the text are offsets in the file.
    pub is_plain: bool,
    /// The error that was met, if any, while reading enough to tell the container.
    pub early_fault: Option<String>,
}

/// What is wrong with a compressed stream.
#[derive(Debug)]
pub enum StreamFault {
    Cut(Format),
    Corrupt(Format, io::Error),
    /// The stream ended properly, with something else after it.
    TrailingBytes(Format),
}

impl std::fmt::Display for StreamFault {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Cut(format) => write!(out, "the {} stream is cut short", format.name()),
            Self::Corrupt(format, error) => {
                write!(out, "the {} stream is corrupt or past a limit ({error})", format.name())
            }
            Self::TrailingBytes(format) => {
                write!(out, "unknown bytes follow the {} stream", format.name())
            }
        }
    }
}

impl std::error::Error for StreamFault {}

impl StreamFault {
    pub fn within(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

pub fn open<'a>(reader: impl Read + 'a) -> io::Result<Opened<'a>> {
    let mut stream = Peekable::new(reader);
    let mut layers = 0;
    while let Some(format) = Format::of(stream.peek(Format::MAGIC_LENGTH)) {
        if layers == LAYER_LIMIT {
            return Err(io::Error::other(format!(
                "it has more than {LAYER_LIMIT} layers of compression"
            )));
        }
        stream = Peekable::new(Decompressed::Decoding(format, format.decoder(stream)?));
        layers += 1;
    }
    let mut is_plain = layers == 0;
    if matches!(stream.peek(2), [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        stream = Peekable::new(DecodeReaderBytes::new(stream));
        is_plain = false;
    } else if has_a_zero_beside_each_letter(stream.peek(UNMARKED_LENGTH)) {
        return Err(io::Error::other(
            "it looks like UTF-16 with no byte-order mark; save it as UTF-8",
        ));
    }
    // The last byte may be half a CRLF.
    if let Some((last, before)) = stream.peek(4096).split_last()
        && before.contains(&b'\r')
        && !before.contains(&b'\n')
        && *last != b'\n'
    {
        stream = Peekable::new(OldMacLines(stream));
        is_plain = false;
    }
    // Nearly every archive starts with its first message.
    let length = if opens_message(stream.peek(4096)) { 4096 } else { SNIFF_LIMIT };
    let container = sniff::container(stream.peek(length));
    let early_fault = stream.fault.as_ref().map(io::Error::to_string);
    Ok(Opened { container, text: Box::new(stream), is_plain, early_fault })
}

/// Read as it is, such text would hold no mail and no error, and nothing would say why.
fn has_a_zero_beside_each_letter(head: &[u8]) -> bool {
    let (pairs, _) = head.as_chunks();
    let is_letter = |pair: &[u8; 2]| matches!(pair, [b'\t'..=b'~', 0] | [0, b'\t'..=b'~']);
    head.len() >= UNMARKED_LENGTH && pairs.iter().take(UNMARKED_LENGTH / 2).all(is_letter)
}

/// A stream whose next bytes can be looked at. An error met while looking is returned once those
/// bytes have been read.
struct Peekable<'a> {
    ahead: Vec<u8>,
    position: usize,
    fault: Option<io::Error>,
    /// A terminal gives its end once, and would wait for more if it were read again.
    has_ended: bool,
    rest: Stream<'a>,
}

impl<'a> Peekable<'a> {
    fn new(rest: impl Read + 'a) -> Self {
        Self { ahead: Vec::new(), position: 0, fault: None, has_ended: false, rest: Box::new(rest) }
    }

    /// At least `length` bytes, unless the stream ends before.
    fn peek(&mut self, length: usize) -> &[u8] {
        let missing = length.saturating_sub(self.ahead.len() - self.position);
        if missing > 0 && self.fault.is_none() && !self.has_ended {
            self.ahead.drain(..std::mem::take(&mut self.position));
            match self.rest.by_ref().take(missing as u64).read_to_end(&mut self.ahead) {
                Ok(count) => self.has_ended = count < missing,
                Err(fault) => self.fault = Some(fault),
            }
        }
        &self.ahead[self.position..]
    }
}

impl Read for Peekable<'_> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let count = self.peek(0).read(output)?;
        self.consume(count);
        if count > 0 || self.has_ended || output.is_empty() {
            return Ok(count);
        }
        let count = self.fault.take().map_or_else(|| self.rest.read(output), Err)?;
        self.has_ended = count == 0;
        Ok(count)
    }
}

impl BufRead for Peekable<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.peek(0).is_empty()
            && self.peek(BUFFER).is_empty()
            && let Some(fault) = self.fault.take()
        {
            return Err(fault);
        }
        Ok(self.peek(0))
    }

    fn consume(&mut self, count: usize) {
        self.position += count;
    }
}

/// Compressed streams one after another, as `cat` leaves them.
enum Decompressed<'a> {
    Decoding(Format, Decoder<Peekable<'a>>),
    /// A plain volume was appended, or nothing was.
    Plain(Peekable<'a>),
    Failed(io::Error),
    Ended,
}

impl<'a> Decompressed<'a> {
    /// What follows a stream that has ended properly.
    fn after(ended: Format, mut source: Peekable<'a>) -> io::Result<Self> {
        // Zeros are padding.
        while source.peek(Format::MAGIC_LENGTH).starts_with(&[0]) {
            let zeros = source.peek(BUFFER).iter().take_while(|byte| **byte == 0).count();
            source.consume(zeros);
        }
        let next = source.peek(64);
        if let Some(format) = Format::of(next) {
            Ok(Self::Decoding(format, format.decoder(source)?))
        } else if next.trim_ascii().is_empty() || sniff::skip_padding(next).starts_with(b"From ") {
            Ok(Self::Plain(source))
        } else {
            Err(io::Error::other(StreamFault::TrailingBytes(ended)))
        }
    }

    /// Describes a decoder's error. An error from the file or from an outer layer is passed on
    /// unchanged.
    fn failed(format: Format, error: io::Error) -> Self {
        Self::Failed(match error.kind() {
            _ if error.raw_os_error().is_some() || StreamFault::within(&error).is_some() => error,
            io::ErrorKind::UnexpectedEof => io::Error::other(StreamFault::Cut(format)),
            _ => io::Error::other(StreamFault::Corrupt(format, error)),
        })
    }
}

impl Read for Decompressed<'_> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let mut count = 0;
        while count == 0 && !output.is_empty() {
            (count, *self) = match std::mem::replace(self, Self::Ended) {
                Self::Decoding(format, mut decoder) => match decoder.read(output) {
                    Ok(0) => (0, Self::after(format, decoder.into_source())?),
                    Ok(count) => (count, Self::Decoding(format, decoder)),
                    Err((count, error)) => (count, Self::failed(format, error)),
                },
                Self::Plain(mut source) => match source.read(output)? {
                    0 => break,
                    count => (count, Self::Plain(source)),
                },
                Self::Failed(fault) => return Err(fault),
                Self::Ended => break,
            };
        }
        Ok(count)
    }
}

/// Text whose lines end in a carriage return alone.
struct OldMacLines<'a>(Peekable<'a>);

impl Read for OldMacLines<'_> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(output)?;
        output[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Terminal(Vec<&'static [u8]>);

    impl Read for Terminal {
        fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
            self.0.pop().expect("it is not read after its end").read(output)
        }
    }

    #[test]
    fn the_end_of_an_input_is_read_once() {
        let (mut text, typed) = (String::new(), Terminal(vec![b"", b"two\n", b"one\n"]));
        open(typed).unwrap().text.read_to_string(&mut text).unwrap();
        assert_eq!(text, "one\ntwo\n");
    }
}
