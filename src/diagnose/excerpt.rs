//! Chooses the lines of a long log that are worth keeping: those around its causes, and its end.
//!
//! The excerpt has to give the same causes as the whole log. So a cause is kept with the lines that
//! open and close its block, which say what command or test it belongs to.

use std::collections::BTreeSet;

use super::block::Span;
use super::clean::{self, Cleaner};
use super::markers::{self, opens_block};
use super::{Diagnosis, LogReader, Rules};

/// Stands for the lines that are left out, as it does in the bot's own excerpts.
pub const GAP: &str = "...\n";

const LINES_BEFORE: i64 = 40;
const LINES_AFTER: i64 = 80;
/// This much is kept of the start of a cause's block, and of its end.
const EDGE_LINES: i64 = 20;
/// The lines just above a block can say what it is.
const LEAD_LINES: i64 = 5;
/// The causes after this many keep only their own line and those that open their block.
const CAUSES_WITH_LINES: usize = 10;
const LAST_LINES: i64 = 100;
/// Where no rule finds a reason, a user's own rule or a later release still may.
const LAST_LINES_WITHOUT_REASON: i64 = 1000;

/// Reads a log a line at a time, and holds only each line's size.
pub struct Excerpter<'a> {
    reader: LogReader<'a>,
    cleaner: Cleaner,
    sizes: Vec<u32>,
    /// The lines that end whatever block came before them, in order.
    boundaries: Vec<i64>,
}

/// The lines that were chosen, numbered from 1.
pub struct Choice {
    pub lines: BTreeSet<i64>,
    pub diagnosis: Diagnosis,
}

impl<'a> Excerpter<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let (reader, cleaner) = (LogReader::in_failed_step(rules), Cleaner::default());
        Excerpter { reader, cleaner, sizes: Vec::new(), boundaries: Vec::new() }
    }

    pub fn push(&mut self, line: &str) {
        self.reader.push(line);
        self.sizes.push(line.len() as u32 + 1);
        let line = clean::plain(line);
        let text = self.cleaner.clean(&line).unwrap_or_default().trim_start();
        if text == markers::FOOTER || opens_block(markers::without_progress(text)) {
            self.boundaries.push(self.sizes.len() as i64);
        }
    }

    /// The lines take at most `limit` bytes, with a [`GAP`] wherever some are left out.
    pub fn finish(mut self, limit: usize) -> Choice {
        let diagnosis = self.reader.finish();
        let last = self.sizes.len() as i64;
        let mut kept = Kept { sizes: &self.sizes, lines: BTreeSet::new(), room: limit };
        let lines = diagnosis.causes.iter().map(|cause| cause.log_line);
        let mut places = Vec::from_iter(lines.zip(&diagnosis.spans).map(|(line, span)| Place {
            line: line.unwrap_or(span.first),
            span: span.clone(),
            closing: self.boundary_after(span.last),
        }));
        if let Some(line) = diagnosis.log_line.filter(|_| places.is_empty()) {
            let span = Span { first: 1, last, frame: Vec::new() };
            places.push(Place { line, span, closing: None });
        }

        // What matters most comes first, and nothing can take all the room from what follows.
        if let Some(first) = places.first() {
            kept.add(first.outline(), limit);
            kept.add(first.surroundings(), limit / 2);
        }
        kept.add((last - LAST_LINES + 1..=last).rev(), limit / 4);
        for (position, place) in places.iter().enumerate().skip(1) {
            kept.add_all_or_none(place.outline());
            if position < CAUSES_WITH_LINES {
                kept.add(place.surroundings(), kept.room / 8);
            }
        }
        if !diagnosis.has_reason {
            kept.add((last - LAST_LINES_WITHOUT_REASON + 1..=last).rev(), limit);
        }
        Choice { lines: kept.lines, diagnosis }
    }

    fn boundary_after(&self, line: i64) -> Option<i64> {
        self.boundaries.get(self.boundaries.partition_point(|other| *other <= line)).copied()
    }
}

/// Where a cause is.
struct Place {
    line: i64,
    span: Span,
    /// The line that ends the block. Without it, the next lines that are kept would join the block.
    closing: Option<i64>,
}

impl Place {
    /// The cause, and the lines that name its command or test.
    fn outline(&self) -> impl Iterator<Item = i64> + Clone {
        let start = self.span.first;
        let frame = self.span.frame.iter().copied().chain(self.closing);
        [self.line, start, start + 1, start - 1].into_iter().chain(frame)
    }

    /// The lines of the block that are near the cause or near an edge, the nearest first.
    fn surroundings(&self) -> impl Iterator<Item = i64> + use<> {
        let (line, start, end) = (self.line, self.span.first, self.span.last);
        // Quoted source and FileCheck's input follow a block without being part of it.
        let within = start - LEAD_LINES..=self.closing.unwrap_or(i64::MAX);
        let at = move |distance: i64| {
            let above = (distance <= LINES_BEFORE).then_some(line - distance);
            let edges = (distance <= EDGE_LINES).then_some([
                start + distance,
                start - distance,
                end - distance,
            ]);
            [line + distance].into_iter().chain(above).chain(edges.into_iter().flatten())
        };
        (0..=LINES_AFTER).flat_map(at).filter(move |line| within.contains(line))
    }
}

struct Kept<'a> {
    sizes: &'a [u32],
    lines: BTreeSet<i64>,
    room: usize,
}

impl Kept<'_> {
    /// What keeping a line would take. Any line may need a gap beside it.
    fn cost(&self, line: i64) -> Option<usize> {
        let size = self.sizes.get(usize::try_from(line - 1).ok()?)?;
        (!self.lines.contains(&line)).then_some(*size as usize + GAP.len())
    }

    /// Keeps lines in the order given, until the next would pass `limit` bytes.
    fn add(&mut self, lines: impl Iterator<Item = i64>, limit: usize) {
        let floor = self.room.saturating_sub(limit);
        for line in lines {
            let Some(cost) = self.cost(line) else { continue };
            if self.room < floor + cost {
                return;
            }
            self.room -= cost;
            self.lines.insert(line);
        }
    }

    fn add_all_or_none(&mut self, lines: impl Iterator<Item = i64> + Clone) {
        if lines.clone().filter_map(|line| self.cost(line)).sum::<usize>() <= self.room {
            self.add(lines, self.room);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::diagnose;
    use crate::diagnose::tests::{ALL_FILES, cases};

    /// Each log of the fixtures is followed by far more than an excerpt's end holds.
    #[test]
    fn an_excerpt_gives_the_first_cause_of_the_whole_log() {
        let rules = Rules::new(&[]).unwrap();
        let filler = "[7/9000] Building CXX object lib/Fine.cpp.o\n".repeat(300);
        let mut compared = 0;
        for (case, log) in cases(&ALL_FILES) {
            let log = format!("{log}\n{filler}");
            let mut excerpter = Excerpter::new(&rules);
            log.lines().for_each(|line| excerpter.push(line));
            let choice = excerpter.finish(16 << 10);
            let line_or_gap =
                |(line, number)| if choice.lines.contains(&number) { line } else { "..." };
            let mut lines = Vec::from_iter(log.lines().zip(1..).map(line_or_gap));
            lines.dedup_by(|a, b| *a == "..." && a == b);
            let excerpt = diagnose(&format!("Step 1 (a) failure:\n{}", lines.join("\n")), &rules);
            let first = |diagnosis: &Diagnosis| {
                let cause = diagnosis.causes.first()?.clone();
                Some((cause.kind, cause.message, cause.test, cause.signature))
            };
            if choice.diagnosis.has_reason {
                assert_eq!(first(&excerpt), first(&choice.diagnosis), "{case}");
                compared += 1;
            }
        }
        assert!(compared > 100, "{compared}");
    }
}
