//! Peels compression and UTF-16 off a stream, going by its bytes.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use super::codecs::{Codec, Format};
use crate::mail::sniff::{self, Container, SNIFF_LIMIT};

const LAYER_LIMIT: usize = 4;
const BUFFER: usize = 128 << 10;

type Stream<'a> = Box<dyn Read + 'a>;

/// An input's text, and what it holds.
pub struct Opened<'a> {
    pub text: Stream<'a>,
    pub container: Container,
    /// No compression or transcoding: offsets in the text are offsets in the file.
    pub is_plain: bool,
    /// What stopped the reading within the bytes that tell the container.
    pub early_fault: Option<String>,
}

/// The fault of a stream that ended properly, with something else after it.
#[derive(Debug)]
pub struct TrailingBytes(Format);

impl std::fmt::Display for TrailingBytes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "unknown bytes follow the {} stream", self.0.name())
    }
}

impl std::error::Error for TrailingBytes {}

pub fn open<'a>(reader: impl Read + 'a) -> io::Result<Opened<'a>> {
    let mut stream: Stream<'a> = Box::new(reader);
    let mut layers = 0;
    loop {
        let peeked = Peeked::new(stream, Format::MAGIC_LENGTH);
        let (format, utf16) = (Format::of(peeked.head()), utf16(peeked.head()));
        stream = match (format, utf16) {
            (Some(_), _) if layers == LAYER_LIMIT => {
                return Err(io::Error::other(format!(
                    "it has more than {LAYER_LIMIT} layers of compression"
                )));
            }
            (Some(format), _) => Box::new(Decompressed::new(format, Box::new(peeked))?),
            (None, Some(encoding)) => {
                return Ok(sniffed(Box::new(Transcoded::new(encoding, Box::new(peeked))), false));
            }
            (None, None) => return Ok(sniffed(Box::new(peeked), layers == 0)),
        };
        layers += 1;
    }
}

fn sniffed(stream: Stream<'_>, mut is_plain: bool) -> Opened<'_> {
    let mut text = Peeked::new(stream, 4096);
    // One byte short, which may be half a CRLF.
    let whole = text.head().split_last().map_or(&[][..], |(_, whole)| whole);
    if whole.contains(&b'\r') && !text.head().contains(&b'\n') {
        (text, is_plain) = (Peeked::new(Box::new(OldMacLines(Box::new(text))), 4096), false);
    }
    // Nearly every archive starts with its first message.
    if !crate::mail::separator::opens_message(text.head()) {
        text = Peeked::new(Box::new(text), SNIFF_LIMIT);
    }
    let early_fault = text.fault.as_ref().map(io::Error::to_string);
    Opened { container: sniff::container(text.head()), text: Box::new(text), is_plain, early_fault }
}

/// By its byte order mark, or by the zeros in ASCII text.
fn utf16(head: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    match head {
        [0xff, 0xfe, ..] | [1..=127, 0, 1..=127, 0, 1..=127, 0, 1..=127, 0, ..] => {
            Some(encoding_rs::UTF_16LE)
        }
        [0xfe, 0xff, ..] | [0, 1..=127, 0, 1..=127, 0, 1..=127, 0, 1..=127, ..] => {
            Some(encoding_rs::UTF_16BE)
        }
        _ => None,
    }
}

/// A stream whose first bytes have been looked at. A fault among them comes after them.
struct Peeked<'a> {
    head: Cursor<Vec<u8>>,
    fault: Option<io::Error>,
    rest: Stream<'a>,
}

impl<'a> Peeked<'a> {
    fn new(mut rest: Stream<'a>, length: usize) -> Self {
        let mut head = Vec::new();
        let fault = rest.by_ref().take(length as u64).read_to_end(&mut head).err();
        Self { head: Cursor::new(head), fault, rest }
    }

    fn head(&self) -> &[u8] {
        self.head.get_ref()
    }
}

impl Read for Peeked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.head.read(buffer)? {
            0 => self.fault.take().map_or_else(|| self.rest.read(buffer), Err),
            count => Ok(count),
        }
    }
}

/// Compressed streams one after another, as `cat` leaves them.
struct Decompressed<'a> {
    source: Stream<'a>,
    input: Vec<u8>,
    unread: std::ops::Range<usize>,
    format: Format,
    state: State,
}

enum State {
    Decoding(Box<dyn Codec>),
    BetweenStreams,
    /// A plain volume was appended.
    Plain,
    Failed(Option<io::Error>),
}

impl<'a> Decompressed<'a> {
    fn new(format: Format, source: Stream<'a>) -> io::Result<Self> {
        Ok(Self {
            source,
            input: vec![0; BUFFER],
            unread: 0..0,
            format,
            state: State::Decoding(format.codec()?),
        })
    }

    /// Returns whether there was more.
    fn refill(&mut self) -> io::Result<bool> {
        self.input.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        let count = self.source.read(&mut self.input[self.unread.end..])?;
        self.unread.end += count;
        Ok(count > 0)
    }

    fn next_state(&mut self) -> io::Result<State> {
        loop {
            // Zeros are padding.
            self.unread.start +=
                self.input[self.unread.clone()].iter().take_while(|byte| **byte == 0).count();
            if self.unread.len() >= Format::MAGIC_LENGTH || !self.refill()? {
                break;
            }
        }
        let next = &self.input[self.unread.clone()];
        if let Some(format) = Format::of(next) {
            self.format = format;
            Ok(State::Decoding(format.codec()?))
        } else if next.trim_ascii().is_empty() || sniff::skip_padding(next).starts_with(b"From ") {
            Ok(State::Plain)
        } else {
            Err(io::Error::other(TrailingBytes(self.format)))
        }
    }
}

impl Read for Decompressed<'_> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while !output.is_empty() {
            let name = self.format.name();
            match &mut self.state {
                State::Failed(fault) => return fault.take().map_or(Ok(0), Err),
                State::BetweenStreams => self.state = self.next_state()?,
                State::Plain => {
                    let mut held = &self.input[self.unread.clone()];
                    let count = held.read(output)?;
                    self.unread.start += count;
                    return if count > 0 { Ok(count) } else { self.source.read(output) };
                }
                State::Decoding(codec) => {
                    let step = codec.step(&self.input[self.unread.clone()], output);
                    self.unread.start += step.consumed;
                    match step.result {
                        Err(error) => {
                            let fault = io::Error::other(format!(
                                "the {name} stream is corrupt or past a limit ({error})"
                            ));
                            self.state = State::Failed(Some(fault));
                        }
                        Ok(true) => self.state = State::BetweenStreams,
                        Ok(false) if step.consumed + step.produced == 0 && !self.refill()? => {
                            return Err(io::Error::other(format!(
                                "the {name} stream is cut short"
                            )));
                        }
                        Ok(false) => {}
                    }
                    if step.produced > 0 {
                        return Ok(step.produced);
                    }
                }
            }
        }
        Ok(0)
    }
}

/// UTF-16 as UTF-8.
struct Transcoded<'a> {
    source: BufReader<Stream<'a>>,
    decoder: encoding_rs::Decoder,
    text: Cursor<String>,
}

impl<'a> Transcoded<'a> {
    fn new(encoding: &'static encoding_rs::Encoding, source: Stream<'a>) -> Self {
        let source = BufReader::with_capacity(BUFFER, source);
        Self { source, decoder: encoding.new_decoder(), text: Cursor::default() }
    }
}

impl Read for Transcoded<'_> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty() {
            let input = self.source.fill_buf()?;
            if input.is_empty() {
                break;
            }
            let mut text = String::with_capacity(2 * input.len() + 16);
            let (_, consumed, _) = self.decoder.decode_to_string(input, &mut text, false);
            self.source.consume(consumed);
            self.text = Cursor::new(text);
        }
        self.text.read(output)
    }
}

/// Text whose lines end in a carriage return alone.
struct OldMacLines<'a>(Stream<'a>);

impl Read for OldMacLines<'_> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(output)?;
        output[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(count)
    }
}
