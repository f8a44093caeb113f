//! Splits an mbox stream into messages, holding one message at a time.

use std::io::{self, Read};

use memchr::memmem::{self, Finder};

use super::separator::{LOOKAHEAD, opens_message};
use super::{BOM, MESSAGE_LIMIT};

/// Bytes before a possible separator that show whether it starts a line.
pub const LOOKBEHIND: usize = BOM.len() + 1;

/// The one kind of line that is kept past the limit, since it names a changed file.
const DIFF_LINE: &[u8] = b"\ndiff --git ";

/// A message, or the text before the first one.
#[derive(Debug)]
pub struct Record<'a> {
    pub offset: u64,
    /// From the separator on. Past the limit, only the lines that name a changed file.
    pub bytes: &'a [u8],
    pub length: u64,
    /// False for the text before the first separator.
    pub separated: bool,
    pub oversize: bool,
    pub end: End<'a>,
}

#[derive(Debug, Clone, Copy)]
pub enum End<'a> {
    NextMessage,
    Last,
    Error(&'a io::Error),
}

#[derive(Debug, Clone, Copy)]
pub struct Splitter {
    /// Bytes a read. Small enough that they are hashed and scanned while still in the cache.
    pub chunk: usize,
    pub limit: usize,
    /// A message this long ends the input: it is a decompression bomb.
    pub give_up_after: u64,
}

impl Default for Splitter {
    fn default() -> Self {
        Self { chunk: 256 << 10, limit: MESSAGE_LIMIT, give_up_after: 4 << 30 }
    }
}

impl Splitter {
    /// Calls `each` with every record that starts before `stop`.
    /// `reader` stands at `offset` of the stream.
    pub fn split(
        &self,
        reader: &mut dyn Read,
        offset: u64,
        stop: u64,
        each: &mut dyn FnMut(Record<'_>),
    ) {
        let finder = Finder::new("From ");
        let mut window = Window { offset, message_offset: offset, ..Window::default() };
        loop {
            let mut read = window.fill(reader, self.chunk);
            let last = !matches!(read, Ok(1..));
            let decidable = if last { window.end } else { window.end.saturating_sub(LOOKAHEAD) };
            while window.scanned < decidable {
                let found = finder.find(&window.buffer[window.scanned..window.end]);
                let Some(at) = found.map(|at| window.scanned + at).filter(|at| *at < decidable)
                else {
                    window.scanned = decidable;
                    break;
                };
                window.scanned = at + 1;
                if window.starts_line(at) && opens_message(&window.buffer[at..window.end]) {
                    window.emit(at, self.limit, End::NextMessage, each);
                    if window.message_offset >= stop {
                        return;
                    }
                }
            }
            let reached = window.offset + window.scanned as u64;
            if offset > 0 && !window.separated && reached >= stop {
                // The whole range lies inside a message that an earlier range reads.
                return;
            }
            if reached - window.message_offset > self.give_up_after {
                let size = self.give_up_after >> 30;
                read = Err(io::Error::other(format!("one message runs on for over {size} GiB")));
            }
            match &read {
                Ok(0) => return window.emit(window.end, self.limit, End::Last, each),
                Err(error) => return window.emit(window.end, self.limit, End::Error(error), each),
                Ok(_) => window.make_room(self),
            }
        }
    }
}

/// The bytes in hand: `buffer[start..end]` is the current message so far.
#[derive(Default)]
struct Window {
    buffer: Vec<u8>,
    /// Where `buffer[0]` lies in the stream.
    offset: u64,
    start: usize,
    scanned: usize,
    end: usize,
    message_offset: u64,
    separated: bool,
    /// What is kept of a message that passed the limit; `start` then moves on through it.
    kept: Vec<u8>,
}

impl Window {
    fn fill(&mut self, reader: &mut dyn Read, chunk: usize) -> io::Result<usize> {
        if self.buffer.len() < self.end + chunk {
            self.buffer.resize(self.end + chunk, 0);
        }
        loop {
            match reader.read(&mut self.buffer[self.end..self.end + chunk]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result.inspect(|count| self.end += count),
            }
        }
    }

    fn starts_line(&self, at: usize) -> bool {
        let before = &self.buffer[..at];
        // Concatenated files leave a byte order mark before a separator.
        match before.strip_suffix(BOM).unwrap_or(before).last() {
            Some(byte) => *byte == b'\n',
            None => self.offset == 0,
        }
    }

    fn emit(&mut self, until: usize, limit: usize, end: End<'_>, each: &mut dyn FnMut(Record<'_>)) {
        let next_offset = self.offset + until as u64;
        let length = next_offset - self.message_offset;
        let oversize = length > limit as u64;
        if oversize {
            self.skim(until, limit);
        }
        let bytes = if oversize { &self.kept } else { &self.buffer[self.start..until] };
        if length > 0 || matches!(end, End::Error(_)) {
            let (offset, separated) = (self.message_offset, self.separated);
            each(Record { offset, bytes, length, separated, oversize, end });
        }
        self.kept = Vec::new();
        (self.start, self.message_offset, self.separated) = (until, next_offset, true);
    }

    /// Moves `start` to `until`, keeping the message's head and its lines that name a file.
    fn skim(&mut self, until: usize, limit: usize) {
        if self.kept.is_empty() {
            self.kept.extend_from_slice(&self.buffer[self.start..self.start + limit]);
            self.start += limit;
        }
        let rest = &self.buffer[self.start..self.end];
        for at in memmem::find_iter(rest, DIFF_LINE).take_while(|at| self.start + at < until) {
            let line = &rest[at..rest.len().min(at + LOOKAHEAD)];
            if let Some(length) = memchr::memchr(b'\n', &line[1..])
                && self.kept.len() < 2 * limit
            {
                self.kept.extend_from_slice(&line[..=length]);
            }
        }
        self.start = until;
    }

    fn make_room(&mut self, splitter: &Splitter) {
        if !self.kept.is_empty() || self.scanned - self.start > splitter.limit {
            self.skim(self.scanned, splitter.limit);
        }
        let dropped = self.start.saturating_sub(LOOKBEHIND);
        // Moving the message in hand costs a copy, so wait until that is small beside the room won.
        if dropped > 4 * (self.end - dropped) || dropped > 2 * splitter.chunk {
            self.buffer.copy_within(dropped..self.end, 0);
            self.offset += dropped as u64;
            self.start -= dropped;
            self.scanned -= dropped;
            self.end -= dropped;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECES: &[&[u8]] = &[
        b"From a at b  Thu Dec 18 03:47:34 2025\nFrom: a\n",
        b"From - Tue Mar 19 09:13:51 2019\r\nX-Status: 1\r\n",
        b"From 0123 Mon Sep 17 00:00:00 2001\nFrom: a\n",
        b"From here on\n",
        b"From ",
        b"Subject: x\n",
        b"diff --git a/x b/x\n",
        b">",
        b"\n",
        b"text that does not end its line ",
        BOM,
        &[b'x'; 700],
    ];

    fn random_mbox(rng: &mut fastrand::Rng) -> Vec<u8> {
        (0..rng.usize(0..120)).flat_map(|_| PIECES[rng.usize(..PIECES.len())]).copied().collect()
    }

    fn line_by_line(mbox: &[u8]) -> Vec<(u64, Vec<u8>)> {
        let mut starts = vec![0];
        let mut at = 0;
        for line in mbox.split_inclusive(|byte| *byte == b'\n') {
            let start = at + if line.starts_with(BOM) { BOM.len() } else { 0 };
            if opens_message(&mbox[start..]) {
                starts.push(start);
            }
            at += line.len();
        }
        starts.push(mbox.len());
        starts.dedup();
        starts.windows(2).map(|pair| (pair[0] as u64, mbox[pair[0]..pair[1]].to_vec())).collect()
    }

    fn split(splitter: Splitter, mbox: &[u8]) -> Vec<(u64, Vec<u8>)> {
        let mut records = Vec::new();
        splitter
            .split(&mut &*mbox, 0, u64::MAX, &mut |r| records.push((r.offset, r.bytes.to_vec())));
        records
    }

    #[test]
    fn agrees_with_a_line_by_line_splitter_at_any_buffer_size() {
        for seed in 0..400 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mbox = random_mbox(&mut rng);
            for chunk in [1, rng.usize(2..40), rng.usize(40..3000), 1 << 17] {
                let splitter = Splitter { chunk, ..Splitter::default() };
                assert_eq!(
                    split(splitter, &mbox),
                    line_by_line(&mbox),
                    "seed {seed}, chunk {chunk}"
                );
            }
        }
    }

    #[test]
    fn ranges_of_a_file_give_each_message_once() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mbox = random_mbox(&mut rng);
            let range = rng.usize(LOOKBEHIND + 1..900);
            let mut records = Vec::new();
            for start in (0..mbox.len()).step_by(range) {
                let from = start.saturating_sub(LOOKBEHIND);
                let splitter = Splitter { chunk: rng.usize(1..500), ..Splitter::default() };
                splitter.split(&mut &mbox[from..], from as u64, (start + range) as u64, &mut |r| {
                    if r.offset >= start as u64 {
                        records.push((r.offset, r.bytes.to_vec()));
                    }
                });
            }
            assert_eq!(records, line_by_line(&mbox), "seed {seed}");
        }
    }

    #[test]
    fn past_the_limit_the_buffer_size_still_changes_nothing() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mbox = random_mbox(&mut rng);
            let limited =
                |chunk| split(Splitter { chunk, limit: 300, ..Splitter::default() }, &mbox);
            assert_eq!(limited(rng.usize(1..200)), limited(1 << 17), "seed {seed}");
        }
    }

    #[test]
    fn an_oversize_message_keeps_its_head_and_file_names_and_spares_the_next() {
        let mbox = [PIECES[0], &[b'x'; 5000], b"\ndiff --git a/y b/y\n+1\n", PIECES[0]].concat();
        let records = split(Splitter { chunk: 64, limit: 100, ..Splitter::default() }, &mbox);
        assert_eq!(records[0].1, [&mbox[..100], b"\ndiff --git a/y b/y"].concat());
        assert_eq!(records[1].1, PIECES[0]);
    }

    #[test]
    fn an_endless_message_ends_the_input() {
        let splitter = Splitter { chunk: 64, limit: 100, give_up_after: 10_000 };
        let mut ends = Vec::new();
        let mut endless = PIECES[0].chain(io::repeat(b'x'));
        splitter
            .split(&mut endless, 0, u64::MAX, &mut |r| ends.push(matches!(r.end, End::Error(_))));
        assert_eq!(ends, [true]);
    }
}
