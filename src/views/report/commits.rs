//! The commits that the page names: suspects, culprits, repairs, and those of notified PRs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use crate::model::{CommitRow, Table};
use crate::stats::{Sheet, field, headings};
use crate::tables::Tables;
use crate::text::printable;

/// A hash, a PR, an author, a title, and whether it is on main.
pub type Packed = (String, Option<i64>, Option<String>, Option<String>, u8);

/// A commit is known by its place in `commits`, which is in time order.
pub struct Commits {
    sheet: Sheet,
    places: HashMap<String, usize>,
    named: HashSet<usize>,
}

impl Commits {
    pub fn of(tables: &Tables) -> Result<Self> {
        let columns = headings![
            field!(CommitRow.hash),
            field!(CommitRow.pr),
            field!(CommitRow.author),
            field!(CommitRow.title),
            field!(CommitRow.on_main),
        ];
        let sheet = Sheet::read(tables, Table::Commits, columns)?;
        let places = sheet.cells(field!(CommitRow.hash))?.into_iter().zip(0..).collect();
        Ok(Commits { sheet, places, named: HashSet::new() })
    }

    /// Its place. The page will then hold it.
    pub fn name(&mut self, hash: &str) -> Option<usize> {
        let place = *self.places.get(hash)?;
        self.named.insert(place);
        Some(place)
    }

    /// The first place and the length of each run of commits. Suspects are mostly one run.
    pub fn name_all(&mut self, hashes: &[Arc<String>]) -> Vec<(usize, usize)> {
        let mut runs: Vec<(usize, usize)> = Vec::new();
        for place in hashes.iter().filter_map(|hash| self.name(hash)) {
            match runs.last_mut() {
                Some((first, length)) if *first + *length == place => *length += 1,
                _ => runs.push((place, 1)),
            }
        }
        runs
    }

    /// Those that were named, and those that merged a PR for which `is_notified` holds.
    pub fn packed(&self, is_notified: impl Fn(i64) -> bool) -> Result<BTreeMap<usize, Packed>> {
        let mut packed = BTreeMap::new();
        for (place, line) in self.sheet.lines()?.iter().enumerate() {
            let on_main = line.get(field!(CommitRow.on_main));
            let pr = line.get(field!(CommitRow.pr)).filter(|_| on_main);
            if self.named.contains(&place) || pr.is_some_and(&is_notified) {
                let [author, title] =
                    [line.get(field!(CommitRow.author)), line.get(field!(CommitRow.title))]
                        .map(|text| text.as_deref().map(printable));
                packed.insert(
                    place,
                    (line.get(field!(CommitRow.hash)), pr, author, title, on_main.into()),
                );
            }
        }
        Ok(packed)
    }
}
