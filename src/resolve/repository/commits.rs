//! All the commits, in main's order, and the ways to find one.

use std::collections::BTreeMap;
use std::ops::{Index, Range};

use foldhash::HashMap;

use super::changes::AllChanges;
use super::commit::{Commit, CommitId, Pr};
use super::order::{self, Numbered, Placed};
use super::people::People;
use super::pull_requests;
use crate::bots::Report;
use crate::facts::statement::Target;
use crate::llvm::projects;
use crate::model::Time;
use crate::resolve::names::Names;

/// A shorter hash is as likely to be a word or a number.
const SHORTEST_HASH: usize = 7;

#[derive(Default)]
pub struct Commits {
    /// By id.
    all: Vec<Commit>,
    by_hash: Vec<CommitId>,
    by_pr: BTreeMap<i64, CommitId>,
    /// The commits of each stretch of build history, in order.
    stretches: HashMap<usize, Vec<CommitId>>,
}

impl Index<CommitId> for Commits {
    type Output = Commit;

    fn index(&self, id: CommitId) -> &Commit {
        &self.all[id.0]
    }
}

impl Commits {
    /// `is_unmailed` tells the hashes that only build history has.
    pub fn of(
        changes: &AllChanges<'_>,
        pages: &[Numbered],
        is_unmailed: impl Fn(&str) -> bool,
        people: &People<'_>,
    ) -> Self {
        let (mut merged, mut unmerged) = (HashMap::default(), Vec::new());
        for (mut pr, merge) in pull_requests::gather(changes, people) {
            let Some(merge) = merge else {
                unmerged.push(pr);
                continue;
            };
            pr.only_in_history = is_unmailed(&merge.hash)
                && changes.titles.binary_search_by_key(&pr.number, |title| title.pr).is_err();
            merged.insert(&merge.hash, Box::new(pr));
        }
        let facts = Vec::from_iter(changes.commits.values().map(AsRef::as_ref));
        let mut commits = Commits::default();
        commits.all.reserve_exact(facts.len() + unmerged.len());
        for Placed { commit, landed, stretch } in order::place(&facts, pages) {
            let name = commit.author_name.as_ref();
            let pr = merged.remove(&commit.hash);
            let login = match &pr {
                Some(pr) => pr.author_login.clone(),
                None => name.and_then(|name| people.login_of(name)),
            };
            commits.push(Commit {
                id: CommitId::default(),
                hash: Some(commit.hash.clone()),
                repository: commit.repository.clone(),
                on_main: commit.on_main,
                time: commit.time,
                landed,
                stretch,
                author_name: name.cloned(),
                author: login.or_else(|| name.cloned()),
                title: commit.title.clone(),
                projects: projects::of(&commit.files, &commit.projects).unwrap_or_default(),
                files: commit.files.clone(),
                names: commit.names.clone(),
                number_in_title: commit.pr,
                pr,
            });
        }
        commits.sort_by_hash();
        for pr in unmerged {
            commits.push_unseen(pr);
        }
        commits
    }

    fn push(&mut self, commit: Commit) -> CommitId {
        let id = CommitId(self.all.len());
        self.by_pr.extend(commit.pr_number().map(|pr| (pr, id)));
        if let Some(stretch) = commit.stretch {
            self.stretches.entry(stretch).or_default().push(id);
        }
        self.all.push(Commit { id, ..commit });
        id
    }

    fn push_unseen(&mut self, pr: Pr) -> CommitId {
        let author = pr.author_login.clone();
        self.push(Commit { author, pr: Some(Box::new(pr)), ..Commit::default() })
    }

    /// The commit of a PR, which is added if no input has told of it.
    pub fn add_pr(&mut self, number: i64) -> CommitId {
        match self.by_pr.get(&number) {
            Some(id) => *id,
            None => self.push_unseen(Pr { number, ..Pr::default() }),
        }
    }

    /// For each report, the change that it is put down to, which is added if no input has told of it.
    pub fn add_reported<'r>(
        &mut self,
        reports: impl Iterator<Item = &'r Report>,
    ) -> Vec<Option<CommitId>> {
        let mut bisected = HashMap::default();
        let mut of_report = |report: &'r Report| {
            let details = report.details();
            if let Some(number) = report.pr {
                let id = self.add_pr(number);
                self.all[id.0].complete_from(report);
                return Some(id);
            }
            if !details.is_bisected {
                return None;
            }
            let hash = report.revision.as_ref().map(|hash| hash.to_lowercase());
            if let Some(known) = hash.as_ref().and_then(|hash| self.named(hash)) {
                return Some(known.id);
            }
            // A mailed patch has no hash. Its title tells it from its author's others.
            let name = match (&hash, &details.title) {
                (Some(hash), _) => (hash.clone(), None),
                (None, title) => (title.clone()?, details.author.as_ref()),
            };
            let new = || self.push(Commit { hash, ..Commit::default() });
            let id = *bisected.entry(name).or_insert_with(new);
            self.all[id.0].complete_from(report);
            Some(id)
        };
        let ids = Vec::from_iter(reports.map(&mut of_report));
        if !bisected.is_empty() {
            self.sort_by_hash();
        }
        ids
    }

    fn sort_by_hash(&mut self) {
        let hashed = self.all.iter().filter(|commit| commit.hash.is_some());
        self.by_hash = hashed.map(|commit| commit.id).collect();
        self.by_hash.sort_unstable_by_key(|id| &self.all[id.0].hash);
    }

    pub fn correct_people(&mut self, names: &mut Names<'_>) {
        for commit in &mut self.all {
            names.correct_person(&mut commit.author_name);
            // Two people can share a name, so a name that comes with a different login is left alone.
            if names.correct_person(&mut commit.author)
                && let Some(pr) = &mut commit.pr
            {
                names.correct_person(&mut pr.author_login);
                names.correct_person(&mut pr.author_name);
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Commit> + Clone {
        self.all.iter()
    }

    /// The PRs by their numbers, each with its commit.
    pub fn prs(&self) -> impl Iterator<Item = (&Pr, &Commit)> + Clone {
        self.by_pr.values().filter_map(|id| Some((self[*id].pr.as_deref()?, &self[*id])))
    }

    pub fn of_pr(&self, number: i64) -> Option<&Commit> {
        self.by_pr.get(&number).map(|id| &self[*id])
    }

    /// The commit that has this hash, or the only one that starts with it.
    pub fn named(&self, hash: &str) -> Option<&Commit> {
        let start = hash.to_lowercase();
        let hash_of = |id: &CommitId| self[*id].hash.as_deref().unwrap_or_default();
        let rest = &self.by_hash[self.by_hash.partition_point(|id| hash_of(id) < start.as_str())..];
        let first = rest.first().filter(|id| hash_of(id).starts_with(&start))?;
        let is_only = rest.get(1).is_none_or(|next| !hash_of(next).starts_with(&start));
        (hash_of(first) == start || (is_only && start.len() >= SHORTEST_HASH))
            .then(|| &self[*first])
    }

    /// The change on main that a message means. A backport stands for its original.
    pub fn meant_by(&self, target: &Target) -> Option<&Commit> {
        match target {
            Target::Pr(number) => self.of_pr(*number),
            Target::Commit(hash) => match self.named(hash)? {
                commit if commit.on_main => Some(commit),
                backport => self.of_pr(backport.number_in_title?),
            },
            Target::Build(_) => None,
        }
    }

    /// The commits after one, up to another. Unknown unless build history has all of them.
    pub fn between(&self, after: &Commit, last: &Commit) -> Option<&[CommitId]> {
        let stretch = self.stretches.get(&after.stretch?)?;
        let end = |commit: &Commit| stretch.binary_search(&commit.id).ok().map(|at| at + 1);
        stretch.get(end(after)?..end(last)?)
    }

    /// How many commits main had at a time.
    pub fn count_at(&self, time: Time) -> usize {
        self.all.partition_point(|commit| commit.landed.is_some_and(|landed| landed <= time))
    }

    /// The commits that main gained as it grew from one length to another.
    pub fn gained(&self, lengths: Range<usize>) -> &[Commit] {
        self.all.get(lengths).unwrap_or_default()
    }
}
