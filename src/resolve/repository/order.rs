//! Main's order. A server numbers the commits as they reach main, and that decides. Clocks place
//! only the commits that no server saw.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use foldhash::{HashMap, HashSet};

use crate::facts::Commit;
use crate::model::Time;
use crate::model::time::dated_first;

/// A commit's time is compared with those of this many neighbours on each side.
const NEIGHBOURS: usize = 2;

/// One page of a server's changes.
pub struct Numbered {
    pub server: String,
    pub first_time: Option<Time>,
    /// The numbers that were asked for. The server has no change for those that are missing.
    pub asked: RangeInclusive<u32>,
    pub hashes: Vec<(u32, String)>,
}

/// What a server numbered between two resets of its database.
#[derive(Default)]
struct Numbering<'a> {
    hashes: BTreeMap<u32, &'a str>,
    asked: Vec<RangeInclusive<u32>>,
}

pub struct Placed<'a> {
    pub commit: &'a Commit,
    pub landed: Option<Time>,
    pub stretch: Option<usize>,
}

/// The commits on main in order, then those with no known place, then those elsewhere.
pub fn place<'a>(commits: &[&'a Commit], pages: &[Numbered]) -> Vec<Placed<'a>> {
    let on_main = commits.iter().filter(|commit| commit.on_main && !pages.is_empty());
    let mut unplaced: HashMap<&str, &Commit> =
        on_main.map(|commit| (commit.hash.as_str(), *commit)).collect();
    let mut placed = Vec::with_capacity(commits.len());
    for (stretch, hashes) in stretches(pages).into_iter().enumerate() {
        let own = Vec::from_iter(hashes.into_iter().filter_map(|hash| unplaced.remove(hash)));
        for (commit, landed) in own.iter().zip(times_in_order(&own)) {
            placed.push(Placed { commit, landed, stretch: Some(stretch) });
        }
    }
    let seen: HashSet<&String> = placed.iter().map(|placed| &placed.commit.hash).collect();
    for commit in commits.iter().filter(|commit| !seen.contains(&commit.hash)) {
        let landed = commit.time.filter(|_| commit.on_main);
        placed.push(Placed { commit, landed, stretch: None });
    }
    // The sort is stable, so a stretch keeps its order.
    placed.sort_by_key(|own| (!own.commit.on_main, dated_first(own.landed), own.stretch.is_none()));
    placed
}

/// The runs of changes with none missing between them, the longest first.
fn stretches(pages: &[Numbered]) -> Vec<Vec<&str>> {
    let mut pages = Vec::from_iter(pages);
    pages.sort_by_key(|page| (&page.server, page.first_time, &page.hashes));
    let mut stretches = Vec::new();
    for of_server in pages.chunk_by(|a, b| a.server == b.server) {
        let mut numberings: Vec<Numbering<'_>> = Vec::new();
        for page in of_server {
            if !numberings.last().is_some_and(|latest| latest.agrees_with(page)) {
                numberings.push(Numbering::default());
            }
            if let Some(latest) = numberings.last_mut() {
                latest.hashes.extend(page.hashes.iter().map(|(id, hash)| (*id, hash.as_str())));
                latest.asked.push(page.asked.clone());
            }
        }
        stretches.extend(numberings.into_iter().flat_map(Numbering::split_at_gaps));
    }
    stretches.sort_by_key(|stretch| std::cmp::Reverse(stretch.len()));
    stretches
}

impl<'a> Numbering<'a> {
    fn agrees_with(&self, page: &Numbered) -> bool {
        page.hashes.iter().all(|(id, hash)| self.hashes.get(id).is_none_or(|known| known == hash))
    }

    fn split_at_gaps(mut self) -> Vec<Vec<&'a str>> {
        self.asked.sort_by_key(|ids| *ids.start());
        let mut whole: Vec<RangeInclusive<u32>> = Vec::new();
        for ids in self.asked {
            match whole.last_mut().filter(|last| ids.start().saturating_sub(1) <= *last.end()) {
                Some(last) => *last = *last.start()..=*last.end().max(ids.end()),
                None => whole.push(ids),
            }
        }
        let hashes = |ids| self.hashes.range(ids).map(|(_, hash)| *hash).collect();
        whole.into_iter().map(hashes).collect()
    }
}

/// Times that never go back. One that disagrees with its neighbours gives way to theirs.
fn times_in_order(commits: &[&Commit]) -> Vec<Option<Time>> {
    let usual = |position: usize| {
        let reach = NEIGHBOURS.min(position).min(commits.len() - 1 - position);
        let near = &commits[position - reach..=position + reach];
        let mut times = Vec::from_iter(near.iter().filter_map(|commit| commit.time));
        times.sort_unstable();
        times.get(times.len() / 2).copied()
    };
    // The first commits have too few neighbours before them, so the first that has enough caps them.
    let cap = (commits.len() > 2 * NEIGHBOURS).then(|| usual(NEIGHBOURS)).flatten();
    let usual = |position: usize| match usual(position) {
        Some(time) if position < NEIGHBOURS => Some(time.min(cap.unwrap_or(time))),
        time => time,
    };
    let mut latest = (0..commits.len()).find_map(usual);
    let mut times = Vec::with_capacity(commits.len());
    for position in 0..commits.len() {
        latest = latest.max(usual(position));
        times.push(latest);
    }
    times
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_clock_hardly_moves_the_times_of_the_others() {
        for (wrong, hour) in [(0, 99), (3, 99), (3, -99)] {
            let commit = |position: i64| Commit {
                time: Time::from_timestamp(
                    3600 * if position == wrong { hour } else { position },
                    0,
                ),
                ..Commit::default()
            };
            let commits = Vec::from_iter((0..9).map(commit));
            let times = times_in_order(&Vec::from_iter(&commits));
            assert!(times.is_sorted());
            for (time, position) in times.into_iter().zip(0..) {
                let hours = time.unwrap().timestamp() / 3600;
                assert!(
                    (hours - position).abs() <= 3,
                    "{wrong} at {hour}: {position} is at {hours}"
                );
            }
        }
    }

    #[test]
    fn a_gap_or_a_reset_ends_a_stretch() {
        let page = |day: i64, asked, hashes: &[(u32, &str)]| Numbered {
            server: "ci.example".into(),
            first_time: Time::from_timestamp(86_400 * day, 0),
            asked,
            hashes: hashes.iter().map(|(id, hash)| (*id, hash.to_string())).collect(),
        };
        let pages = [
            page(1, 1..=5, &[(1, "a"), (4, "b")]),
            page(2, 6..=7, &[(7, "c")]),
            page(3, 9..=9, &[(9, "d")]),
            page(4, 1..=2, &[(1, "e"), (2, "f")]),
        ];
        assert_eq!(stretches(&pages), [vec!["a", "b", "c"], vec!["e", "f"], vec!["d"]]);
    }
}
