//! What one input says about PRs, people and commits.

use foldhash::HashSet;

use super::statement::{Statement, Target};
use crate::model::{AuthorSource, Files, NameSet, Place, Repository, Time, row};

#[derive(Debug, Default)]
pub struct Changes {
    pub titles: Vec<Title>,
    pub authors: Vec<Authorship>,
    pub people: Vec<Person>,
    pub files: Vec<ChangedFiles>,
    pub references: Vec<Reference>,
    pub commits: Vec<Commit>,
    pub links: Vec<Link>,
}

row! {
    #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Title {
        pub pr: i64,
        /// Without the `projects`.
        pub title: String,
        /// The leading tags that could be the mailer's, in order.
        pub projects: Vec<String>,
        pub from_premerge: bool,
        pub last_seen: Option<Time>,
    }
}

row! {
    #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Authorship {
        pub pr: i64,
        pub mail: AuthorSource,
        pub login: String,
        pub name: Option<String>,
    }
}

row! {
    #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Person {
        pub name: String,
        pub login: String,
    }
}

row! {
    #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
    pub struct ChangedFiles {
        pub pr: i64,
        pub mail: AuthorSource,
        pub files: Files,
        pub lines_added: Option<i64>,
        pub lines_removed: Option<i64>,
    }
}

row! {
    /// A PR's statement that it reverts, relands or fixes an earlier change.
    #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Reference {
        pub pr: i64,
        pub target: Statement,
    }
}

row! {
    #[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Commit {
        pub hash: String,
        pub time: Option<Time>,
        pub author_name: Option<String>,
        /// The first line, without `(#N)`.
        pub title: Option<String>,
        pub pr: Option<i64>,
        pub on_main: bool,
        pub projects: Vec<String>,
        pub files: Files,
        pub references: Vec<Statement>,
        /// The PRs, commits and builds that the message mentions without saying what it does to
        /// them.
        pub also_named: Vec<Target>,
        /// Whether the message speaks of a bot, a build or a failing test. Unknown in older datasets.
        pub speaks_of_ci: Option<bool>,
        /// By the diff in its mail.
        pub lines_added: Option<i64>,
        pub lines_removed: Option<i64>,
        /// Unknown in older datasets, as the next two are.
        pub repository: Option<Repository>,
        /// What the message says that it follows up or completes, with no word of a repair.
        pub follows: Vec<Target>,
        /// Whether the message says that it only tidies. Known where it refers to something.
        pub only_tidies: Option<bool>,
        /// Those that its diff adds or removes.
        pub names: NameSet,
    }
}

row! {
    /// A build that a person linked.
    #[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Link {
        pub time: Option<Time>,
        pub place: Place,
        pub pr: Option<i64>,
        pub commit: Option<String>,
        /// A login or, in a commit, a name.
        pub author: Option<String>,
        pub url: String,
        pub text: String,
    }
}

impl Changes {
    pub fn append(&mut self, mut other: Changes) {
        self.titles.append(&mut other.titles);
        self.authors.append(&mut other.authors);
        self.people.append(&mut other.people);
        self.files.append(&mut other.files);
        self.references.append(&mut other.references);
        self.commits.append(&mut other.commits);
        self.links.append(&mut other.links);
    }

    /// Sorts the facts and drops the repeats, so that it doesn't matter how the input was shared out.
    pub fn drop_repeats(&mut self) {
        self.titles.sort_unstable();
        self.titles.dedup_by(|later, earlier| {
            let is_repeat = (later.pr, &later.title, &later.projects, later.from_premerge)
                == (earlier.pr, &earlier.title, &earlier.projects, earlier.from_premerge);
            if is_repeat {
                earlier.last_seen = later.last_seen;
            }
            is_repeat
        });
        self.titles.shrink_to_fit();
        make_set(&mut self.authors);
        make_set(&mut self.people);
        make_set(&mut self.files);
        make_set(&mut self.references);
        make_set(&mut self.commits);
        make_set(&mut self.links);
    }

    /// Drops the rows that `other` has too.
    pub fn drop_those_of(&mut self, other: &Changes) {
        fn subtract<T: Ord>(rows: &mut Vec<T>, other: &[T]) {
            rows.retain(|row| other.binary_search(row).is_err());
        }
        subtract(&mut self.titles, &other.titles);
        subtract(&mut self.authors, &other.authors);
        subtract(&mut self.people, &other.people);
        subtract(&mut self.files, &other.files);
        subtract(&mut self.references, &other.references);
        subtract(&mut self.commits, &other.commits);
        subtract(&mut self.links, &other.links);
    }

    /// Most PRs list the same files when they open, in their summary and in their commit.
    pub fn share_files(&mut self) {
        let mut seen: HashSet<Files> = HashSet::default();
        let of_commits = self.commits.iter_mut().map(|commit| &mut commit.files);
        for files in self.files.iter_mut().map(|row| &mut row.files).chain(of_commits) {
            match seen.get(files) {
                Some(shared) => *files = shared.clone(),
                None => drop(seen.insert(files.clone())),
            }
        }
    }
}

/// Sorts a list and drops its repeats. This takes less memory than a set.
pub fn make_set<T: Ord>(list: &mut Vec<T>) {
    list.sort_unstable();
    list.dedup();
    list.shrink_to_fit();
}
