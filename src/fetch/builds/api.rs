//! Buildbot's REST API. The server that answers also schedules builds, so requests go one at a
//! time, with a pause between.

use std::cell::Cell;
use std::io::Read;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::items::Item;
use super::saved::Ids;
use crate::bots::history;
use crate::fetch::client::{Client, Fault, Validators, hold_back};

pub const PAUSE: Duration = Duration::from_millis(250);
/// A page of builds or changes that is larger than this is asked for again, in fewer rows. It leaves
/// room in a saved page for names and revisions.
const ANSWER_LIMIT: u64 = history::LINE_LIMIT / 2;
/// A part of a log that is larger than this is asked for again, in fewer lines.
pub const PART_LIMIT: u64 = 16 << 20;
/// This many ids keep an address short enough for any proxy.
pub const IDS_A_REQUEST: usize = 100;
/// After an answer that is cut or short, the next request asks for this many times less.
pub const SHRINK: u32 = 4;

pub enum Part {
    Lines(String),
    /// The answer broke off or was too large, so fewer lines may work.
    Cut,
    NotFound,
}

#[derive(Deserialize)]
struct Chunk {
    content: String,
}

pub struct Api<'a> {
    client: &'a Client,
    /// The web root, with no slash at its end.
    pub server: &'a str,
    has_asked: Cell<bool>,
}

impl<'a> Api<'a> {
    pub fn new(client: &'a Client, server: &'a str) -> Self {
        Api { client, server, has_asked: Cell::new(false) }
    }

    /// The item with the lowest id of those that pass a filter, which may be empty.
    pub fn first<T: Item>(&self, filter: &str) -> Result<Option<T>> {
        Ok(self.items(filter, "", 1)?.and_then(|items| items.into_iter().next()))
    }

    pub fn last<T: Item>(&self, filter: &str) -> Result<Option<T>> {
        Ok(self.items(filter, "-", 1)?.and_then(|mut items| items.pop()))
    }

    /// Pages through the ids from `start` on that are not `saved`. `take` gets each page with the first
    /// id that it covers, and returns the last id that it kept, or `None` to stop.
    ///
    /// A server may send fewer rows than it has, so no id is passed over until another request shows
    /// that it doesn't exist.
    pub fn each_page<T: Item>(
        &self,
        start: u32,
        saved: &Ids,
        mut take: impl FnMut(u32, Vec<T>) -> Result<Option<u32>>,
    ) -> Result<()> {
        let Some(newest) = self.last::<T>("")?.map(|item| item.id()) else { return Ok(()) };
        let between = |first: u32, last: u32| {
            format!("{0}__gt={1}&{0}__le={last}&", T::KEY, i64::from(first) - 1)
        };
        let (mut next, mut size) = (Some(start), T::PAGE);
        while let Some((first, end)) = next.and_then(|id| saved.next_gap(id, newest)) {
            let page = |from: u32, size: u32| {
                self.items::<T>(&between(from, end.min(from.saturating_add(size - 1))), "", size)
            };
            let (mut from, mut items) = (first, page(first, size)?);
            while items.as_ref().and_then(|items| items.first()).map(T::id) != Some(from) {
                let existing = self.first::<T>(&between(from, end))?.map(|item| item.id());
                match existing {
                    Some(id) if id > from => from = id,
                    None if end < newest => break,
                    _ => {
                        ensure!(
                            size > 1,
                            "{}: the server ignores the filter on ids, or leaves out {} that it has",
                            self.server,
                            T::PLURAL
                        );
                        size = size.div_ceil(SHRINK);
                    }
                }
                items = page(from, size)?;
            }
            next = match items.filter(|items| !items.is_empty()) {
                Some(items) => take(first, items)?.and_then(|last| last.checked_add(1)),
                None => end.checked_add(1),
            };
        }
        Ok(())
    }

    /// The items that have these ids. Those that are left out are known not to exist.
    pub fn by_id<T: Item>(&self, mut ids: Vec<u32>) -> Result<Vec<T>> {
        let (mut found, mut size) = (Vec::new(), IDS_A_REQUEST);
        while let Some(&first) = ids.first() {
            let asked = &ids[..size.min(ids.len())];
            let filter: String = asked.iter().map(|id| format!("{}={id}&", T::KEY)).collect();
            let Some(mut items) = self.items::<T>(&filter, "", asked.len() as u32)? else {
                size = size.div_ceil(SHRINK as usize);
                continue;
            };
            items.retain(|item| asked.contains(&item.id()));
            if items.is_empty() {
                items.extend(self.one::<T>(first)?);
                ids.remove(0);
            }
            ids.retain(|id| items.iter().all(|item| item.id() != *id));
            found.extend(items);
        }
        found.sort_by_key(T::id);
        Ok(found)
    }

    /// Fetches one item. An empty answer may be a fault, so the item counts as missing only if its
    /// neighbours confirm the gap.
    fn one<T: Item>(&self, id: u32) -> Result<Option<T>> {
        if let Some(item) = self.first::<T>(&format!("{}__ge={id}&", T::KEY))? {
            return Ok((item.id() == id).then_some(item));
        }
        let is_past_the_end = self.last::<T>("")?.is_some_and(|newest| newest.id() < id);
        ensure!(
            is_past_the_end,
            "{}: the server sent no answer about {} {id}",
            self.server,
            T::KEY
        );
        Ok(None)
    }

    /// One page of items, sorted by id, since the server sends some pages reversed. `None` if the
    /// answer was cut, in which case a smaller page may work.
    fn items<T: Item>(&self, filter: &str, direction: &str, limit: u32) -> Result<Option<Vec<T>>> {
        let query = format!("{filter}order={direction}{}&limit={limit}&{}", T::KEY, T::FIELDS);
        let cut_at = (limit > 1).then_some(ANSWER_LIMIT);
        let mut items = self
            .ask::<T>(&format!("{}?{query}", T::PLURAL), T::PLURAL, cut_at)
            .map_err(|fault| {
                let hint = if matches!(fault, Fault::NotFound) {
                    "; --base-url has to be a Buildbot's web root"
                } else {
                    ""
                };
                anyhow!("{}/api/v2/{}: {fault}{hint}", self.server, T::PLURAL)
            })?;
        if let Some(items) = &mut items {
            items.sort_by_key(T::id);
        }
        Ok(items)
    }

    /// A short list. `None` if the server can't find it.
    pub fn all<T: DeserializeOwned>(&self, request: &str, plural: &str) -> Result<Option<Vec<T>>> {
        match self.ask(request, plural, None) {
            Err(Fault::NotFound) => Ok(None),
            answer => answer.map_err(|fault| self.error(request, &fault)),
        }
    }

    /// `count` lines of a log, after the first `offset`.
    pub fn log_part(&self, log: u64, offset: u64, count: u64) -> Result<Part> {
        let request = format!("logs/{log}/contents?offset={offset}&limit={count}");
        match self.ask::<Chunk>(&request, "logchunks", Some(PART_LIMIT)) {
            Ok(Some(chunks)) => {
                Ok(Part::Lines(chunks.into_iter().map(|chunk| chunk.content).collect()))
            }
            Ok(None) => Ok(Part::Cut),
            Err(Fault::NotFound) => Ok(Part::NotFound),
            Err(fault) => Err(self.error(&request, &fault)),
        }
    }

    fn error(&self, request: &str, fault: &Fault) -> anyhow::Error {
        let path = request.split('?').next().unwrap_or_default();
        anyhow!("{}/api/v2/{path}: {fault}", self.server)
    }

    /// With `cut_at`, an answer that breaks off or is longer gives `None`, and is not tried again.
    fn ask<T: DeserializeOwned>(
        &self,
        request: &str,
        plural: &str,
        cut_at: Option<u64>,
    ) -> Result<Option<Vec<T>>, Fault> {
        if self.has_asked.replace(true) {
            hold_back(PAUSE);
        }
        let url = format!("{}/api/v2/{request}", self.server);
        let answer = self.client.get(&url, &Validators::default(), |mut response| {
            let mut bytes = Vec::new();
            let mut body = response.body_mut().as_reader().take(cut_at.unwrap_or(ANSWER_LIMIT));
            let read = body.read_to_end(&mut bytes);
            // Too deep an answer would be too deep again, even if it is also cut.
            if bytes.starts_with(b"{") {
                history::check_nesting(&bytes).map_err(Fault::Final)?;
            }
            let is_cut = read.is_err()
                || serde_json::from_slice::<serde::de::IgnoredAny>(&bytes)
                    .is_err_and(|error| error.is_eof());
            if is_cut && cut_at.is_some() {
                return Ok(None);
            }
            read.map_err(Fault::broken_off)?;
            if bytes.len() as u64 == ANSWER_LIMIT {
                let limit = ANSWER_LIMIT >> 20;
                return Err(Fault::Final(format!("the answer passes the limit of {limit} MiB")));
            }
            rows::<T>(&bytes, plural).map(Some)
        });
        answer.map(Option::flatten)
    }
}

fn rows<T: DeserializeOwned>(answer: &[u8], plural: &str) -> Result<Vec<T>, Fault> {
    if answer.trim_ascii_start().starts_with(b"<") {
        let is_a_page =
            || Fault::Passing("the server answered with an HTML page, and not JSON".to_owned());
        return Err(Fault::of_bot_check(answer).unwrap_or_else(is_a_page));
    }
    let mut answer: Value = serde_json::from_slice(answer).map_err(|error| {
        Fault::Passing(if error.is_eof() {
            "the answer is cut short".to_owned()
        } else {
            format!("the answer is not JSON: {error}")
        })
    })?;
    let rows = answer
        .get_mut(plural)
        .map(Value::take)
        .ok_or_else(|| Fault::Final(format!("the answer holds no {plural}")))?;
    serde_json::from_value(rows)
        .map_err(|error| Fault::Final(format!("the {plural} are not in Buildbot's form: {error}")))
}
