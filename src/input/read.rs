//! Shares the archives out among threads, and merges what they find in a fixed order.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;

use super::discover::{Archive, cause};
use super::fingerprint::{BLOCK, Fingerprint, Hashing};
use super::{open, scan};
use crate::facts::harvest::Harvest;
use crate::facts::{Facts, Problem};
use crate::mail::sniff::Container;

type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// What came of reading archives.
#[derive(Debug, Default)]
pub struct Reading {
    /// Inputs that were unreadable, cut or corrupt.
    pub faults: Vec<Problem>,
    /// Archives that were read, or that a dataset already held.
    pub usable: usize,
    /// Archives with the same bytes as another input.
    pub repeats: usize,
}

enum Outcome {
    Read(Box<Harvest>, Fingerprint),
    AlreadyHeld,
    Refused(Container),
    Failed(String),
}

/// Adds the archives, which are sorted by name, to `facts`.
pub fn read_archives(archives: &[Archive], facts: &mut Facts, progress: Progress<'_>) -> Reading {
    let mut jobs: Vec<(usize, Option<Range<u64>>)> = (archives.par_iter().enumerate())
        .flat_map_iter(|(index, archive)| {
            plan(archive, facts).into_iter().map(move |range| (index, range))
        })
        .collect();
    // The largest first, so that no thread is left with one at the end.
    jobs.sort_by_key(|(index, range)| {
        std::cmp::Reverse(if range.is_some() {
            BLOCK
        } else {
            archives[*index].size.unwrap_or(u64::MAX)
        })
    });
    let queue = Mutex::new(jobs.into_iter());
    let next_job = || queue.lock().ok()?.next();
    let held = &*facts;
    let done = rayon::broadcast(|_| {
        let run = |(index, range): (usize, Option<Range<u64>>)| {
            let start = range.as_ref().map(|range| range.start);
            let outcome = match range {
                Some(range) => read_range(&archives[index], range, progress),
                None => read_whole(&archives[index], held, progress),
            };
            (index, start, outcome.unwrap_or_else(|error| Outcome::Failed(cause(&error))))
        };
        std::iter::from_fn(next_job).map(run).collect::<Vec<_>>()
    });
    let mut done: Vec<_> = done.into_iter().flatten().collect();
    done.sort_by_key(|(index, start, _)| (*index, *start));

    let mut reading = Reading::default();
    let mut done = done.into_iter().peekable();
    while let Some((index, _, mut outcome)) = done.next() {
        while let Some((.., next)) = done.next_if(|(other, ..)| *other == index) {
            outcome = outcome.followed_by(next);
        }
        reading.record(&archives[index], outcome, facts);
    }
    reading
}

/// A large plain mbox is read in ranges, and anything else whole.
fn plan(archive: &Archive, held: &Facts) -> Vec<Option<Range<u64>>> {
    let is_plain_mbox = || {
        let opened = File::open(&archive.path).and_then(open);
        opened.is_ok_and(|opened| opened.is_plain && opened.container == Container::Mbox)
    };
    match archive.size {
        Some(size) if size > BLOCK && !may_be_held(archive, held) && is_plain_mbox() => {
            let range = |start: u64| {
                Some(start..if start + BLOCK < size { start + BLOCK } else { u64::MAX })
            };
            (0..size).step_by(BLOCK as usize).map(range).collect()
        }
        _ => vec![None],
    }
}

/// Small files are read sooner than looked up.
fn may_be_held(archive: &Archive, held: &Facts) -> bool {
    archive.size > Some(1 << 20)
        && held.inputs.values().any(|input| Some(input.bytes) == archive.size)
}

fn read_range(archive: &Archive, range: Range<u64>, progress: Progress<'_>) -> io::Result<Outcome> {
    let mut file = File::open(&archive.path)?;
    let start = file.seek(SeekFrom::Start(scan::start_of(&range)))?;
    let mut source = Hashing::new(file, range.start - start, range.end - range.start, progress);
    let harvest = scan::mbox(&mut source, range);
    Ok(Outcome::Read(Box::new(harvest), source.finish()?))
}

fn read_whole(archive: &Archive, held: &Facts, progress: Progress<'_>) -> io::Result<Outcome> {
    if archive.is_stdin() {
        return read_stream(io::stdin().lock(), progress);
    }
    if may_be_held(archive, held) {
        let fingerprint = Fingerprint::of(File::open(&archive.path)?)?;
        if held.inputs.contains_key(&fingerprint.hash()) {
            progress(fingerprint.bytes);
            return Ok(Outcome::AlreadyHeld);
        }
    }
    #[cfg(feature = "isal")]
    if let Some(outcome) = archive.size.and_then(|_| read_sound_gzip(archive, progress)) {
        return Ok(outcome);
    }
    read_stream(File::open(&archive.path)?, progress)
}

/// `None` unless the file is a sound mbox under one layer of gzip.
#[cfg(feature = "isal")]
fn read_sound_gzip(archive: &Archive, progress: Progress<'_>) -> Option<Outcome> {
    use super::isal_gzip::{inflate, is_gzip};

    let mut file = File::open(&archive.path).ok()?;
    is_gzip(&mut file).then_some(())?;
    let mut source = Hashing::new(file, 0, u64::MAX, progress);
    let mut opened = open(inflate(&mut source)).ok()?;
    let is_volume = opened.is_plain && opened.container == Container::Mbox;
    let harvest = is_volume.then(|| scan::whole(&mut opened.text, opened.container));
    drop(opened);
    let harvest = harvest.filter(|harvest| harvest.damage.is_none())?;
    Some(Outcome::Read(Box::new(harvest), source.finish().ok()?))
}

fn read_stream(reader: impl Read, progress: Progress<'_>) -> io::Result<Outcome> {
    let mut source = Hashing::new(reader, 0, u64::MAX, progress);
    let mut opened = open(&mut source)?;
    let harvest = match (opened.container, opened.early_fault.take()) {
        (Container::Empty | Container::NotMail, Some(fault)) => return Ok(Outcome::Failed(fault)),
        (Container::Empty | Container::NotMail | Container::Bundle(_), _) => {
            return Ok(Outcome::Refused(opened.container));
        }
        (container, _) => scan::whole(&mut opened.text, container),
    };
    drop(opened);
    Ok(Outcome::Read(Box::new(harvest), source.finish()?))
}

impl Outcome {
    fn followed_by(self, next: Outcome) -> Outcome {
        match (self, next) {
            (Outcome::Read(mut harvest, mut fingerprint), Outcome::Read(more, blocks)) => {
                harvest.append(*more);
                fingerprint.append(blocks);
                Outcome::Read(harvest, fingerprint)
            }
            (Outcome::Read(..), failed) | (failed, _) => failed,
        }
    }
}

impl Reading {
    fn record(&mut self, archive: &Archive, outcome: Outcome, facts: &mut Facts) {
        let name = &archive.name;
        match outcome {
            Outcome::Read(harvest, fingerprint) => {
                let hash = fingerprint.hash();
                if let Some((offset, reason)) = harvest.damage.clone() {
                    self.faults.push(Problem {
                        input: name.clone(),
                        offset: Some(offset as i64),
                        reason,
                        input_hash: Some(hash.clone()),
                    });
                }
                self.usable += usize::from(harvest.messages() > 0);
                self.repeats += usize::from(facts.inputs.contains_key(&hash));
                facts.merge(harvest.into_facts(name, fingerprint.bytes, &hash));
            }
            Outcome::AlreadyHeld => {
                self.usable += 1;
                self.repeats += 1;
            }
            Outcome::Refused(Container::Bundle(kind)) => {
                let reason = format!("this is a {kind} archive; unpack it first");
                if archive.in_folder {
                    facts.problems.insert(Problem {
                        input: name.clone(),
                        offset: None,
                        reason,
                        input_hash: None,
                    });
                    facts.skipped.insert(name.clone());
                } else {
                    self.fail(name, reason, facts);
                }
            }
            Outcome::Refused(_) if archive.in_folder => drop(facts.skipped.insert(name.clone())),
            Outcome::Refused(Container::Empty) => self.fail(name, "it is empty".to_owned(), facts),
            Outcome::Refused(_) => {
                self.fail(
                    name,
                    "it is not mail: no mbox, message or pipermail page starts in it".to_owned(),
                    facts,
                );
            }
            Outcome::Failed(reason) => self.fail(name, reason, facts),
        }
    }

    /// Records an input of which nothing could be read.
    pub fn fail(&mut self, input: &str, reason: String, facts: &mut Facts) {
        let problem = Problem { input: input.to_owned(), offset: None, reason, input_hash: None };
        facts.problems.insert(problem.clone());
        self.faults.push(problem);
    }
}
