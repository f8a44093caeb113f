//! Which builds' logs are wanted, by the history that a folder holds.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use crate::fetch::builds::saved;
use crate::model::{Build, Time};

pub struct Wanted {
    pub build: Build,
    pub turned_red: bool,
    /// The id of the builder's last pass before it.
    pub last_pass: Option<u32>,
}

#[derive(Default)]
pub struct Known {
    /// Each with whether a person forced it.
    builds: Vec<(Build, bool)>,
    pub builders: HashMap<u32, String>,
    pub workers: HashMap<u32, String>,
    /// By build id.
    pub revisions: HashMap<u32, String>,
}

impl Known {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut known = Known::default();
        for path in saved::files_in(folder) {
            let Some(page) = saved::only_page(&path)? else { continue };
            let is_forced = |build: &Build| page.is_forced(build.buildid) == Some(true);
            known.builds.extend(page.builds.iter().map(|build| (*build, is_forced(build))));
            known.builders.extend(page.builders);
            known.workers.extend(page.workers);
            known.revisions.extend(page.revisions);
        }
        // Of two copies of a build, only one may be marked as forced, and that one is kept.
        known.builds.sort_by_key(|(build, is_forced)| (build.builderid, build.number, !is_forced));
        known.builds.dedup_by_key(|(build, _)| build.buildid);
        Ok(known)
    }

    /// The newest first.
    pub fn wanted(&self, since: Time, until: Option<Time>) -> Vec<Wanted> {
        let mut wanted = Vec::new();
        // Where a build is missing, it is unknown whether the builder was red.
        let is_next = |(a, _): &(Build, bool), (b, _): &(Build, bool)| {
            a.builderid == b.builderid && a.number.checked_add(1) == Some(b.number)
        };
        for run in self.builds.chunk_by(is_next) {
            let own =
                run.iter().filter(|(build, is_forced)| !is_forced && build.is_red().is_some());
            let own = Vec::from_iter(own.map(|(build, _)| *build));
            let mut last_pass = None;
            for (position, build) in own.iter().enumerate() {
                let has_passed = |other: Option<&Build>| {
                    other.is_some_and(|other| other.is_red() == Some(false))
                };
                let turned_red = has_passed(own[..position].last());
                if has_passed(Some(build)) {
                    last_pass = Some(build.buildid);
                } else if turned_red || has_passed(own.get(position + 1)) {
                    wanted.push(Wanted { build: *build, turned_red, last_pass });
                }
            }
        }
        wanted.retain(|log| {
            let start = i64::from(log.build.started_at);
            since.timestamp() <= start && until.is_none_or(|until| start < until.timestamp())
        });
        wanted.sort_by_key(|log| std::cmp::Reverse(log.build.buildid));
        wanted
    }
}
