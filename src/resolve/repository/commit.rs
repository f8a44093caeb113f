//! A change, with its PR if it had one.

use crate::bots::Report;
use crate::llvm::backends;
use crate::model::{AuthorSource, Files, NameSet, Repository, Time};

/// For the commits that have a place on main, this is their order there.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommitId(pub usize);

/// A PR whose commit was never seen has one all the same, so that it can be a suspect.
#[derive(Debug, Default)]
pub struct Commit {
    pub id: CommitId,
    pub hash: Option<String>,
    pub repository: Option<Repository>,
    pub on_main: bool,
    /// By its mail, or else by Buildbot. Either clock can be wrong.
    pub time: Option<Time>,
    /// Its time on main, made to agree with main's order.
    pub landed: Option<Time>,
    /// The stretch of build history that gives its place on main.
    pub stretch: Option<usize>,
    pub author_name: Option<String>,
    /// The author of its PR, or else its own author's login or name.
    pub author: Option<String>,
    pub title: Option<String>,
    pub projects: Vec<String>,
    pub files: Files,
    /// Those that its diff adds or removes, where its mail was read.
    pub names: NameSet,
    /// The number that ends its title. A backport or a revert can repeat another commit's.
    pub number_in_title: Option<i64>,
    pub pr: Option<Box<Pr>>,
}

/// What the mail about a PR says.
#[derive(Debug, Default)]
pub struct Pr {
    pub number: i64,
    pub title: Option<String>,
    pub author_source: Option<AuthorSource>,
    pub author_login: Option<String>,
    pub author_name: Option<String>,
    pub projects: Option<Vec<String>>,
    pub targets: Option<Vec<String>>,
    pub files: Option<Files>,
    pub lines_added: Option<i64>,
    pub lines_removed: Option<i64>,
    pub only_in_history: bool,
}

impl Commit {
    pub fn pr_number(&self) -> Option<i64> {
        self.pr.as_ref().map(|pr| pr.number)
    }

    /// Fills in what only a report tells of it.
    pub(super) fn complete_from(&mut self, report: &Report) {
        let details = report.details();
        self.author = self.author.take().or_else(|| details.author.clone());
        match &mut self.pr {
            Some(pr) => {
                pr.title = pr.title.take().or_else(|| details.title.clone());
                pr.targets = pr.targets.take().or_else(|| details.targets.clone());
            }
            None => {
                self.title = self.title.take().or_else(|| details.title.clone());
                self.author_name.clone_from(&self.author);
            }
        }
    }

    /// Whether its place on main is known, by build history or at least by its time.
    pub fn is_placed(&self) -> bool {
        self.stretch.is_some() || self.landed.is_some()
    }

    /// How many commits main had once it had this one.
    pub fn length_of_main(&self) -> Option<usize> {
        self.is_placed().then_some(self.id.0 + 1)
    }

    /// Whether it reached main after the other. Unknown without history or a time for each.
    pub fn is_after(&self, other: &Commit) -> Option<bool> {
        if self.stretch.is_some() && self.stretch == other.stretch {
            return Some(self.id > other.id);
        }
        Some(self.landed? > other.landed?)
    }

    pub fn title(&self) -> &str {
        self.title.as_deref().unwrap_or_default()
    }

    /// The files that any mail lists for it.
    pub fn changed(&self) -> &Files {
        self.pr.as_ref().and_then(|pr| pr.files.as_ref()).unwrap_or(&self.files)
    }

    pub fn changes_any(&self, files: &[String]) -> bool {
        files.iter().any(|file| self.changed().has(file))
    }

    pub fn changed_projects(&self) -> &[String] {
        self.pr.as_ref().and_then(|pr| pr.projects.as_ref()).unwrap_or(&self.projects)
    }

    /// The backends that it is about.
    pub fn targets(&self) -> Option<Vec<String>> {
        let files = Some(&self.files[..]).filter(|files| !files.is_empty());
        match &self.pr {
            Some(pr) => pr.targets.clone(),
            None => backends::of_change(self.title.as_deref(), &self.projects, files),
        }
    }

    /// Whether the title names the backend or the files lie in it. Unknown without either.
    pub fn touches(&self, backend: &str) -> Option<bool> {
        let in_files = backends::changed_in(self.changed()).contains(backend);
        Some(in_files || self.targets()?.iter().any(|target| target == backend))
    }
}
