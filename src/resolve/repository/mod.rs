//! What happened in the repository: its commits in main's order, their PRs and authors, and what
//! each reverts or refers to. Nothing here knows of a build's result.

mod changes;
mod commit;
mod commits;
mod order;
mod people;
mod pull_requests;
mod references;
mod reverts;
mod seen;

use anyhow::Result;
use foldhash::HashMap;

use changes::AllChanges;
pub use commit::{Commit, CommitId, Pr};
pub use commits::Commits;
use people::People;
pub use references::References;
pub use reverts::{Change, Reverts};

use super::coverage::OddDates;
use super::names::Names;
use crate::facts::{Facts, Link};
use crate::model::{Problem, Repository};

/// The main branch of one repository. Its PRs are the only ones that a number stands for.
pub struct Main {
    pub repository: Option<Repository>,
    pub commits: Commits,
    pub reverts: Reverts,
    pub references: HashMap<CommitId, References>,
    /// The builds that people linked.
    pub links: Vec<Link>,
    /// The changes in build history that have odd dates.
    pub problems: Vec<Problem>,
}

impl Main {
    pub fn of(facts: &Facts, odd_dates: &OddDates, names: &mut Names<'_>) -> Result<Self> {
        let mut changes = AllChanges::of(facts);
        for commit in changes.commits.values_mut() {
            if odd_dates.believed(commit.time) != commit.time {
                commit.to_mut().time = None;
            }
        }
        let seen = seen::add(facts, &mut changes)?;
        let people = People::new(&changes);
        let is_unmailed = |hash: &str| seen.unmailed.contains(hash);
        let mut commits = Commits::of(&changes, &seen.pages, is_unmailed, &people);
        commits.correct_people(names);
        let reverts = Reverts::link(&changes, &mut commits);
        let on_main = commits.iter().filter(|commit| commit.on_main);
        let references = on_main
            .filter_map(|commit| Some((commit.id, References::of(commit, &commits, &changes)?)))
            .collect();
        let mut links = std::mem::take(&mut changes.links);
        for link in &mut links {
            link.author = link.author.take().map(|author| match link.commit {
                Some(_) => people.login_of(&author).unwrap_or(author),
                None => people.spelling(&author),
            });
            names.correct_person(&mut link.author);
        }
        Ok(Main {
            repository: seen.home,
            commits,
            reverts,
            references,
            links,
            problems: seen.problems,
        })
    }
}
