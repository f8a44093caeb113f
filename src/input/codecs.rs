//! The compression formats, each read through its own crate's decoder.
//!
//! The crates' multi-stream readers are not used, for two reasons. A read that meets corruption
//! throws away the good bytes that it had produced, and with them whole messages. And they refuse
//! what `cat` makes of volumes in different formats, or of a compressed and a plain one.

use std::io::{self, BufRead, Read};

use zstd::stream::raw::{self, InBuffer, Operation, OutBuffer, WriteBuf};

/// The most memory that a zstd or xz stream may ask for, as a power of two.
const WINDOW_LOG_LIMIT: u32 = 27;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

/// A decoder for one stream.
pub enum Decoder<R> {
    /// flate2's `GzDecoder` can't say how much it produced before a fault, and this can.
    Gzip(flate2::bufread::ZlibDecoder<R>),
    Zstd(zstd::stream::zio::Reader<R, BlockByBlock>),
    Xz(liblzma::bufread::XzDecoder<R>),
    Bzip2(bzip2::bufread::BzDecoder<R>),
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

    pub fn decoder<R: BufRead>(self, source: R) -> io::Result<Decoder<R>> {
        Ok(match self {
            Format::Gzip => Decoder::Gzip(flate2::bufread::ZlibDecoder::new_with_decompress(
                source,
                flate2::Decompress::new_gzip(15),
            )),
            Format::Zstd => {
                let mut decoder = raw::Decoder::new()?;
                decoder.set_parameter(raw::DParameter::WindowLogMax(WINDOW_LOG_LIMIT))?;
                let mut reader =
                    zstd::stream::zio::Reader::new(source, BlockByBlock { decoder, wanted: 1 });
                reader.set_single_frame();
                Decoder::Zstd(reader)
            }
            Format::Xz => {
                // The decoder needs a little memory of its own beside the window.
                let memory = (1 << WINDOW_LOG_LIMIT) + (4 << 20);
                let stream = liblzma::stream::Stream::new_stream_decoder(memory, 0)?;
                Decoder::Xz(liblzma::bufread::XzDecoder::new_stream(source, stream))
            }
            Format::Bzip2 => Decoder::Bzip2(bzip2::bufread::BzDecoder::new(source)),
        })
    }
}

impl<R: BufRead> Decoder<R> {
    /// The error comes with the number of good bytes that were put in `output` before it.
    pub fn read(&mut self, output: &mut [u8]) -> Result<usize, (usize, io::Error)> {
        let before = self.produced();
        let result = match self {
            Decoder::Gzip(decoder) => decoder.read(output),
            Decoder::Zstd(decoder) => decoder.read(output),
            Decoder::Xz(decoder) => decoder.read(output),
            Decoder::Bzip2(decoder) => decoder.read(output),
        };
        result.map_err(|error| ((self.produced() - before) as usize, error))
    }

    fn produced(&self) -> u64 {
        match self {
            Decoder::Gzip(decoder) => decoder.total_out(),
            Decoder::Zstd(_) => 0,
            Decoder::Xz(decoder) => decoder.total_out(),
            Decoder::Bzip2(decoder) => decoder.total_out(),
        }
    }

    pub fn into_source(self) -> R {
        match self {
            Decoder::Gzip(decoder) => decoder.into_inner(),
            Decoder::Zstd(decoder) => decoder.into_inner(),
            Decoder::Xz(decoder) => decoder.into_inner(),
            Decoder::Bzip2(decoder) => decoder.into_inner(),
        }
    }
}

/// Feeds zstd one block at a time. A call that fails returns no output, so at most one block is
/// lost.
pub struct BlockByBlock {
    decoder: raw::Decoder<'static>,
    wanted: usize,
}

impl Operation for BlockByBlock {
    fn run<C: WriteBuf + ?Sized>(
        &mut self,
        input: &mut InBuffer<'_>,
        output: &mut OutBuffer<'_, C>,
    ) -> io::Result<usize> {
        input.src = &input.src[..input.src.len().min(self.wanted)];
        self.wanted = self.decoder.run(input, output)?;
        Ok(self.wanted)
    }

    fn finish<C: WriteBuf + ?Sized>(
        &mut self,
        output: &mut OutBuffer<'_, C>,
        is_finished: bool,
    ) -> io::Result<usize> {
        self.decoder.finish(output, is_finished)
    }
}
