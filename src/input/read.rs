//! Shares the archives out among threads, and adds what they find to the facts in a fixed order.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use rayon::prelude::*;

use super::discover::{Archive, origin_of};
use super::fingerprint::{BLOCK, Fingerprint, Hashing};
use super::{open, scan};
use crate::bots::entries::Entries;
use crate::facts::harvest::Harvest;
use crate::facts::{Facts, Input, Origin, UnreadFile};
use crate::files::cause;
use crate::mail::sniff::Container;
use crate::model::Problem;

type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// What the reading of every archive needs.
#[derive(Clone, Copy)]
struct How<'a> {
    entries: &'a Entries,
    progress: Progress<'a>,
}

/// Below this size, reading a file again is cheaper than hashing it first to see if it is known.
const WORTH_LOOKING_UP: u64 = 1 << 20;

/// What came of reading archives.
#[derive(Debug, Default)]
pub struct Reading {
    /// Inputs that were unreadable, cut or corrupt.
    pub faults: Vec<Problem>,
    /// Archives that were read, or that a dataset already held.
    pub usable: usize,
    /// Archives with the same bytes as another input. Files that a daily job finds again in its
    /// folder are not counted.
    pub repeats: usize,
    /// The hashes of the archives that no input had before.
    pub new: BTreeSet<String>,
    /// The selectors of the user's bots.
    bots: Vec<String>,
}

enum Scanned {
    Read(Box<Input>),
    /// A part of a large file, which the other parts are appended to.
    Range(Box<Harvest>, Fingerprint),
    /// The dataset already has the file with this hash.
    AlreadyKnown(String),
    Refused(Container),
    Failed(String),
}

/// The inputs that need no reading again.
struct KnownInputs<'a> {
    facts: &'a Facts,
    sizes: HashSet<u64>,
}

/// Adds the archives to `facts`.
pub fn read_archives(
    archives: &[Archive],
    facts: &mut Facts,
    entries: &Entries,
    progress: Progress<'_>,
) -> Reading {
    let how = How { entries, progress };
    let known = KnownInputs::new(facts);
    let mut jobs: Vec<(usize, Option<Range<u64>>)> = (archives.par_iter().enumerate())
        .flat_map_iter(|(index, archive)| {
            plan(archive, &known).into_iter().map(move |range| (index, range))
        })
        .collect();
    // The largest go first, so that no thread is still on a large file when the others finish.
    jobs.sort_by_key(|(index, range)| {
        std::cmp::Reverse(if range.is_some() {
            BLOCK
        } else {
            archives[*index].size.unwrap_or(u64::MAX)
        })
    });
    let queue = Mutex::new(jobs.into_iter());
    let next_job = || queue.lock().ok()?.next();
    let done = rayon::broadcast(|_| {
        let run = |(index, range): (usize, Option<Range<u64>>)| {
            let start = range.as_ref().map(|range| range.start);
            let scanned = match range {
                Some(range) => read_range(&archives[index], range, how),
                None => read_whole(&archives[index], &known, how),
            };
            (index, start, scanned.unwrap_or_else(|error| Scanned::Failed(cause(&error))))
        };
        std::iter::from_fn(next_job).map(run).collect::<Vec<_>>()
    });
    let mut done: Vec<_> = done.into_iter().flatten().collect();
    done.sort_unstable_by_key(|(index, start, _)| (*index, *start));

    let mut parts: Vec<Vec<Scanned>> = archives.iter().map(|_| Vec::with_capacity(1)).collect();
    for (index, _, scanned) in done {
        parts[index].push(scanned);
    }
    let joined: Vec<Option<Scanned>> = parts.into_par_iter().map(Scanned::join).collect();

    let mut reading = Reading { bots: entries.selectors(), ..Reading::default() };
    for (archive, scanned) in archives.iter().zip(joined) {
        if let Some(scanned) = scanned {
            reading.record(archive, scanned, facts);
        }
    }
    reading
}

/// One file's facts, if it is mail.
pub fn read_file(path: &Path, entries: &Entries) -> Option<Input> {
    match read_stream(File::open(path).ok()?, How { entries, progress: &|_| {} }).ok()? {
        Scanned::Read(input) => Some(Input { origin: origin_of(path), is_given: true, ..*input }),
        _ => None,
    }
}

impl<'a> KnownInputs<'a> {
    fn new(facts: &'a Facts) -> Self {
        let sizes = facts.each_input().map(|input| input.bytes);
        KnownInputs { facts, sizes: sizes.filter(|size| *size > WORTH_LOOKING_UP).collect() }
    }

    fn has_size_of(&self, archive: &Archive) -> bool {
        archive.size.is_some_and(|size| self.sizes.contains(&size))
    }

    /// A damaged input is read again, so that every run names its fault.
    fn has(&self, hash: &str) -> bool {
        self.facts.inputs.get(hash).is_some_and(|input| !input.needs_reading() && !input.is_damaged)
    }
}

/// A large plain mbox is read in ranges, and anything else whole.
fn plan(archive: &Archive, known: &KnownInputs<'_>) -> Vec<Option<Range<u64>>> {
    let is_plain_mbox = || {
        let opened = File::open(&archive.path).and_then(open);
        opened.is_ok_and(|opened| opened.is_plain && opened.container == Container::Mbox)
    };
    match archive.size {
        Some(size) if size > BLOCK && !known.has_size_of(archive) && is_plain_mbox() => {
            let range = |start: u64| {
                Some(start..if start + BLOCK < size { start + BLOCK } else { u64::MAX })
            };
            (0..size).step_by(BLOCK as usize).map(range).collect()
        }
        _ => vec![None],
    }
}

fn read_range(archive: &Archive, range: Range<u64>, how: How<'_>) -> io::Result<Scanned> {
    let mut file = File::open(&archive.path)?;
    let start = file.seek(SeekFrom::Start(scan::start_of(&range)))?;
    let mut source = Hashing::new(file, range.start - start, range.end - range.start, how.progress);
    let mut harvest = scan::mbox(&mut source, range, how.entries);
    harvest.end_range();
    Ok(Scanned::Range(Box::new(harvest), source.finish()?))
}

fn read_whole(archive: &Archive, known: &KnownInputs<'_>, how: How<'_>) -> io::Result<Scanned> {
    if let Some(content) = &archive.content {
        return read_stream(content.as_slice(), how);
    }
    if archive.is_stdin() {
        return read_stream(io::stdin().lock(), how);
    }
    if known.has_size_of(archive) {
        let fingerprint = Fingerprint::of(File::open(&archive.path)?)?;
        if known.has(&fingerprint.hash()) {
            (how.progress)(fingerprint.bytes);
            return Ok(Scanned::AlreadyKnown(fingerprint.hash()));
        }
    }
    #[cfg(feature = "isal")]
    if let Some(scanned) = archive.size.and_then(|_| read_sound_gzip(archive, how)) {
        return Ok(scanned);
    }
    read_stream(File::open(&archive.path)?, how)
}

/// `None` unless the file is a sound mbox under one layer of gzip.
#[cfg(feature = "isal")]
fn read_sound_gzip(archive: &Archive, how: How<'_>) -> Option<Scanned> {
    use super::isal_gzip::{inflate, is_gzip};

    let mut file = File::open(&archive.path).ok()?;
    if !is_gzip(&mut file) {
        return None;
    }
    let mut source = Hashing::new(file, 0, u64::MAX, how.progress);
    let mut opened = open(inflate(&mut source)).ok()?;
    if !opened.is_plain || opened.container != Container::Mbox {
        return None;
    }
    let harvest = scan::whole(&mut opened.text, opened.container, how.entries);
    drop(opened);
    if harvest.is_damaged() {
        return None;
    }
    Some(Scanned::of(harvest, &source.finish().ok()?))
}

fn read_stream(reader: impl Read, how: How<'_>) -> io::Result<Scanned> {
    let mut source = Hashing::new(reader, 0, u64::MAX, how.progress);
    let mut opened = open(&mut source)?;
    let harvest = match (opened.container, opened.early_fault.take()) {
        (Container::Empty | Container::NotMail, Some(fault)) => return Ok(Scanned::Failed(fault)),
        (Container::Empty | Container::NotMail | Container::Bundle(_), _) => {
            return Ok(Scanned::Refused(opened.container));
        }
        (container, _) => scan::whole(&mut opened.text, container, how.entries),
    };
    drop(opened);
    Ok(Scanned::of(harvest, &source.finish()?))
}

impl Scanned {
    fn of(harvest: Harvest, fingerprint: &Fingerprint) -> Self {
        Scanned::Read(Box::new(Input {
            bytes: fingerprint.bytes,
            hash: fingerprint.hash(),
            ..harvest.finish()
        }))
    }

    /// A file's ranges, in order, as the whole file.
    fn join(parts: Vec<Scanned>) -> Option<Scanned> {
        parts.into_iter().reduce(Scanned::followed_by).map(Scanned::finished)
    }

    fn finished(self) -> Scanned {
        match self {
            Scanned::Range(harvest, fingerprint) => Scanned::of(*harvest, &fingerprint),
            whole => whole,
        }
    }

    fn followed_by(self, next: Scanned) -> Scanned {
        match (self, next) {
            (Scanned::Range(mut harvest, mut fingerprint), Scanned::Range(more, blocks)) => {
                harvest.append(*more);
                fingerprint.append(blocks);
                Scanned::Range(harvest, fingerprint)
            }
            (Scanned::Range(..), failed) | (failed, _) => failed,
        }
    }
}

impl Reading {
    fn record(&mut self, archive: &Archive, scanned: Scanned, facts: &mut Facts) {
        let origin = archive.origin.clone().unwrap_or_else(|| origin_of(&archive.path));
        match scanned {
            Scanned::Range(..) => self.record(archive, scanned.finished(), facts),
            Scanned::Read(mut input) => {
                (input.origin, input.is_given) = (origin, true);
                input.bots.clone_from(&self.bots);
                self.add(input, archive, facts)
            }
            Scanned::AlreadyKnown(hash) => {
                self.usable += 1;
                self.repeats += usize::from(!archive.in_folder);
                if let Some(input) = facts.inputs.get_mut(&hash).filter(|input| !input.is_given) {
                    (input.origin, input.is_given) = (origin, true);
                }
            }
            Scanned::Refused(container) => {
                let reason = match container {
                    Container::Bundle(kind) => format!("this is a {kind} archive; unpack it first"),
                    Container::Empty => "it is empty".to_owned(),
                    _ => {
                        "it is not mail: no mbox, message or pipermail page starts in it".to_owned()
                    }
                };
                if archive.in_folder {
                    let problem = matches!(container, Container::Bundle(_)).then_some(reason);
                    facts.unread.insert(UnreadFile { origin, is_skipped: true, problem });
                } else {
                    self.fail(origin, reason, facts);
                }
            }
            Scanned::Failed(reason) => self.fail(origin, reason, facts),
        }
    }

    fn add(&mut self, input: Box<Input>, archive: &Archive, facts: &mut Facts) {
        if let Some(damage) = input.damage() {
            self.faults.push(input.problem(damage.offset, damage.reason.clone()));
        }
        self.usable += usize::from(input.tally.messages() > 0 || input.has_history());
        match facts.inputs.get(&input.hash).filter(|held| !held.needs_reading()) {
            Some(held) => self.repeats += usize::from(held.is_given || !archive.in_folder),
            None => drop(self.new.insert(input.hash.clone())),
        }
        facts.add(input);
    }

    /// Records an input of which nothing could be read.
    pub fn fail(&mut self, origin: Origin, reason: String, facts: &mut Facts) {
        let file = UnreadFile { origin, is_skipped: false, problem: Some(reason) };
        self.faults.extend(file.to_problem());
        facts.unread.insert(file);
    }
}
