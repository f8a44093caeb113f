//! The decompressors behind one interface, which reports what was produced even when it fails:
//! the libraries' own readers drop the good bytes that share a buffer with a fault.

use std::io;

/// The most memory that a zstd or xz stream may ask for, as a power of two.
const WINDOW_LOG_LIMIT: u32 = 27;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

pub struct Step {
    pub consumed: usize,
    pub produced: usize,
    /// Whether the stream has ended.
    pub result: io::Result<bool>,
}

pub trait Codec {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step;
}

impl Format {
    pub const MAGIC_LENGTH: usize = 10;

    pub fn of(head: &[u8]) -> Option<Format> {
        match head {
            [0x1f, 0x8b, ..] => Some(Format::Gzip),
            // The second is a skippable frame, with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Format::Zstd)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Format::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, 0x41 | 0x72, ..] => Some(Format::Bzip2),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Format::Gzip => "gzip",
            Format::Zstd => "zstd",
            Format::Xz => "xz",
            Format::Bzip2 => "bzip2",
        }
    }

    /// A decoder for one stream.
    pub fn codec(self) -> io::Result<Box<dyn Codec>> {
        Ok(match self {
            Format::Gzip => Box::new(flate2::Decompress::new_gzip(15)),
            Format::Zstd => {
                let mut decoder = zstd::stream::raw::Decoder::new()?;
                decoder
                    .set_parameter(zstd::zstd_safe::DParameter::WindowLogMax(WINDOW_LOG_LIMIT))?;
                Box::new(decoder)
            }
            Format::Xz => {
                // The decoder needs a little memory of its own beside the window.
                let memory = (1 << WINDOW_LOG_LIMIT) + (4 << 20);
                Box::new(liblzma::stream::Stream::new_stream_decoder(memory, 0)?)
            }
            Format::Bzip2 => Box::new(bzip2::Decompress::new(false)),
        })
    }
}

/// Implements [`Codec`] for a decoder that keeps zlib's running totals.
macro_rules! zlib_style {
    ($decoder:ty, $method:ident($($flush:expr)?), $end:path) => {
        impl Codec for $decoder {
            fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
                let (read, written) = (self.total_in(), self.total_out());
                let status = self.$method(input, output $(, $flush)?);
                Step {
                    consumed: (self.total_in() - read) as usize,
                    produced: (self.total_out() - written) as usize,
                    result: status.map(|status| status == $end).map_err(io::Error::other),
                }
            }
        }
    };
}

zlib_style!(
    flate2::Decompress,
    decompress(flate2::FlushDecompress::None),
    flate2::Status::StreamEnd
);
zlib_style!(
    liblzma::stream::Stream,
    process(liblzma::stream::Action::Run),
    liblzma::stream::Status::StreamEnd
);
zlib_style!(bzip2::Decompress, decompress(), bzip2::Status::StreamEnd);

impl Codec for zstd::stream::raw::Decoder<'static> {
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        use zstd::stream::raw::{InBuffer, Operation, OutBuffer};
        // zstd reports nothing of a call that fails, so a call either drains or feeds, never both.
        let mut output = OutBuffer::around(output);
        let mut result = self.run(&mut InBuffer::around(&[]), &mut output);
        let mut consumed = 0;
        if let (&Ok(wanted @ 1..), 0) = (&result, output.pos()) {
            let mut input = InBuffer::around(&input[..input.len().min(wanted)]);
            result = self.run(&mut input, &mut output);
            consumed = input.pos();
        }
        Step { consumed, produced: output.pos(), result: result.map(|wanted| wanted == 0) }
    }
}
