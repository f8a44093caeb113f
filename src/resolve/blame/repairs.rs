//! Which commits repair which. This is the one place that says whether a commit could be a fix.

use foldhash::{HashMap, HashSet};

use super::case::Case;
use super::suspects::Suspects;
use super::symptom::Nature;
use crate::bots::build_address;
use crate::facts::repair_words::{disables, only_tidies, speaks_of_ci};
use crate::llvm::layout;
use crate::model::{Ending, Time};
use crate::resolve::builds::Spellings;
use crate::resolve::repository::{Commit, CommitId, Main, References};

/// A commit whose message ties it to an earlier one, or to a build.
#[derive(Clone, Copy)]
pub struct Repair<'a> {
    pub by: Ending,
    pub commit: &'a Commit,
    /// False for a fix whose fault may never have broken a builder.
    pub is_about_ci: bool,
    /// False for a follow-up, which may have repaired nothing.
    pub is_claimed: bool,
    /// False if only a link or a changed file ties it to a failure.
    pub names_commit: bool,
}

/// How well a commit fits as the fix of a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    None,
    /// It changes what fails.
    Possible,
    /// Its title also speaks of a repair, but nothing ties it to a suspect.
    FixesFailure,
    FixesSuspect,
}

/// Each list is in main's order.
pub struct Repairs<'a> {
    main: &'a Main,
    of_commit: HashMap<CommitId, Vec<Repair<'a>>>,
    /// The fixes that link each build, by its address.
    of_build: HashMap<String, Vec<Repair<'a>>>,
    /// The addresses of the builds that each commit links.
    links: HashMap<CommitId, Vec<String>>,
    /// The commits that changed each file that ever failed.
    changes_to: HashMap<&'a str, Vec<&'a Commit>>,
    /// The commits that are a fix of one which they name.
    named: HashSet<CommitId>,
}

impl<'a> Repairs<'a> {
    pub fn find(main: &'a Main, cases: &[Case<'a>], spellings: &Spellings<'_>) -> Self {
        let mut failing: HashMap<&str, Vec<Suspects<'_>>> = HashMap::default();
        for case in cases {
            for file in &case.failing_files {
                failing.entry(file).or_default().push(case.suspects);
            }
        }
        let addresses = |said: &References| {
            said.urls.iter().map(|url| build_address(spellings.usual(url))).collect()
        };
        let linking = main.references.iter().filter(|(_, said)| !said.urls.is_empty());
        let mut repairs = Repairs {
            main,
            links: linking.map(|(id, said)| (*id, addresses(said))).collect(),
            of_commit: HashMap::default(),
            of_build: HashMap::default(),
            changes_to: HashMap::default(),
            named: HashSet::default(),
        };
        for commit in main.commits.iter().filter(|commit| commit.on_main) {
            let mut failed_on: Vec<&[Suspects<'_>]> = Vec::new();
            for file in commit.files.iter() {
                let Some(suspects) = failing.get(file.as_str()) else { continue };
                failed_on.push(suspects);
                if commit.landed.is_some() {
                    repairs.changes_to.entry(file).or_default().push(commit);
                }
            }
            repairs.add(commit, |earlier| {
                failed_on.iter().copied().flatten().any(|all| all.has(earlier))
            });
        }
        repairs
    }

    /// `changes_failing` tells whether the commit changes a file that failed after an earlier one.
    fn add(&mut self, commit: &'a Commit, changes_failing: impl Fn(&Commit) -> bool) {
        let revert = Repair {
            by: Ending::Revert,
            commit,
            is_about_ci: true,
            is_claimed: true,
            names_commit: true,
        };
        for earlier in &self.main.reverts.of(commit).reverts {
            self.of_commit.entry(*earlier).or_default().push(revert);
        }
        let Some(said) = self.main.references.get(&commit.id) else { return };
        if self.undoes_or_redoes(commit) || self.repairs_nothing(commit) {
            return;
        }
        let mut fix = Repair { by: Ending::Fix, names_commit: false, ..revert };
        for earlier in said.named.iter().map(|id| &self.main.commits[*id]) {
            let is_repaired = said.repaired.contains(&earlier.id);
            let is_meant = is_repaired || said.followed.contains(&earlier.id);
            let speaks_of_ci = said.speaks_of_ci && (is_meant || said.named.len() == 1);
            let is_about_ci = speaks_of_ci || changes_failing(earlier);
            let is_close = earlier.changed().is_empty()
                || earlier.changed().overlaps(&commit.files)
                || commit.files.iter().all(|file| layout::is_test(file));
            if is_about_ci || (is_meant && is_close) {
                fix.names_commit = true;
                self.named.insert(commit.id);
                let repair = Repair { is_about_ci, is_claimed: is_repaired || speaks_of_ci, ..fix };
                self.of_commit.entry(earlier.id).or_default().push(repair);
            }
        }
        for address in self.links.get(&commit.id).into_iter().flatten() {
            self.of_build.entry(address.clone()).or_default().push(fix);
        }
    }

    fn undoes_or_redoes(&self, commit: &Commit) -> bool {
        let links = self.main.reverts.of(commit);
        !links.reverts.is_empty() || !links.relands.is_empty()
    }

    fn repairs_nothing(&self, commit: &Commit) -> bool {
        let said = self.main.references.get(&commit.id);
        said.map_or_else(|| only_tidies(commit.title(), ""), |said| said.only_tidies)
            || layout::is_port(commit.title(), &commit.files)
    }

    /// Could the commit be the fix of a failure that one of the `suspects` caused? `case` is unknown
    /// for a build that has no log.
    pub fn fit(&self, commit: &Commit, suspects: Suspects<'_>, case: Option<&Case<'_>>) -> Fit {
        let is_it = |repair: &Repair<'_>| repair.commit.id == commit.id;
        if case.is_some_and(|case| self.of_build(case).iter().any(is_it))
            || suspects.iter().any(|suspect| self.of(suspect).iter().any(is_it))
        {
            return Fit::FixesSuspect;
        }
        let changes_failing = case.is_some_and(|case| case.is_changed_by(commit));
        let shares_file = |suspect: &Commit| suspect.changed().overlaps(&commit.files);
        let shares_author = |suspect: &Commit| {
            suspect.author_name.is_some() && suspect.author_name == commit.author_name
        };
        if !changes_failing && !suspects.iter().any(|own| shares_author(own) || shares_file(own)) {
            return Fit::None;
        }
        // Tidying is no fix, but it can still make the failure go.
        if self.repairs_nothing(commit) {
            return if changes_failing { Fit::Possible } else { Fit::None };
        }
        let disables_test =
            case.is_some_and(|case| case.symptom.cause.test.is_some()) && disables(commit.title());
        let says_repair = disables_test || speaks_of_ci(commit.title());
        let is_worded_so = says_repair || commit.title().starts_with("Revert");
        // In a batch, most commits share an author or a file with some other, so it takes two signs.
        // One is enough for a lone suspect, and where the failure isn't of a kind that goes by chance.
        let needs_one_sign = suspects.len() == 1
            || case.is_some_and(|case| {
                matches!(case.symptom.nature, Nature::BuildError | Nature::Vague)
            });
        let fits = |suspect: &Commit| {
            let shares_project =
                || suspect.changed_projects().iter().any(|own| commit.projects.contains(own));
            match (shares_author(suspect), shares_file(suspect)) {
                (true, true) => true,
                (true, false) => {
                    is_worded_so || changes_failing || (needs_one_sign && shares_project())
                }
                (false, true) => is_worded_so || needs_one_sign,
                (false, false) => false,
            }
        };
        let is_for_another = self.undoes_or_redoes(commit) || self.named.contains(&commit.id);
        match changes_failing {
            _ if suspects.iter().any(fits) => Fit::FixesSuspect,
            true if says_repair && !is_for_another => Fit::FixesFailure,
            true => Fit::Possible,
            false => Fit::None,
        }
    }

    /// The reverts and fixes that name a commit.
    pub fn of(&self, commit: &Commit) -> &[Repair<'a>] {
        self.of_commit.get(&commit.id).map_or(&[], Vec::as_slice)
    }

    /// Each commit that has any, with its reverts and fixes.
    pub fn all(&self) -> impl Iterator<Item = (&'a Commit, &Repair<'a>)> {
        let commits = &self.main.commits;
        self.of_commit
            .iter()
            .flat_map(move |(id, all)| all.iter().map(move |repair| (&commits[*id], repair)))
    }

    /// The fixes that link the build.
    pub fn of_build(&self, case: &Case<'_>) -> &[Repair<'a>] {
        self.of_build.get(&case.address).map_or(&[], Vec::as_slice)
    }

    /// The addresses of the builds that a commit links.
    pub fn linked_by(&self, commit: &Commit) -> &[String] {
        self.links.get(&commit.id).map_or(&[], Vec::as_slice)
    }

    /// The commits within some times that changed a file or test which fails in the case.
    pub fn changes_to(
        &self,
        case: &Case<'_>,
        times: std::ops::Range<Time>,
    ) -> impl Iterator<Item = &'a Commit> {
        let lists = case.failing_files.iter().filter_map(|file| self.changes_to.get(file.as_str()));
        lists.flat_map(move |commits| {
            let position =
                |time: Time| commits.partition_point(|commit| commit.landed < Some(time));
            commits[position(times.start)..position(times.end)].iter().copied()
        })
    }
}
