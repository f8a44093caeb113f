//! A failed build with its suspects, before it is compared with any other.

use std::sync::LazyLock;

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::named;
use super::suspects::Suspects;
use super::symptom::{Nature, Symptom};
use crate::diagnose::Rules;
use crate::llvm::{layout, reach};
use crate::model::{Cause, Evidence, NameHash, Time};
use crate::resolve::builds::{FailedBuild, History, Later};
use crate::resolve::repository::{Commit, CommitId, Commits};

/// Failures that are closer together than this may come from one breakage.
pub const ONE_BREAKAGE: TimeDelta = TimeDelta::hours(48);
/// An error that this many commits met is probably no news, so another in the same log is preferred.
const FAMILIAR_COMMITS: usize = 3;

static NO_CAUSE: LazyLock<Cause> = LazyLock::new(Cause::default);

pub struct Case<'a> {
    /// Among all the cases, which are in time order.
    pub position: usize,
    pub build: &'a FailedBuild,
    /// The same for every spelling of the build's link. Without one, it is the build's id.
    pub address: String,
    /// The commit whose PR a bot commented on, or that it bisected to.
    pub told: Option<&'a Commit>,
    /// The commit that was built.
    pub revision: Option<&'a Commit>,
    /// The commits since the builder's last pass, where build history shows them.
    pub since_pass: Option<Suspects<'a>>,
    /// The one that was told, or else those since the last pass.
    pub suspects: Suspects<'a>,
    /// Every error in the log.
    pub symptoms: Vec<Symptom<'a>>,
    /// The one of them that the case is judged by.
    pub symptom: Symptom<'a>,
    /// The source files and the test that it names.
    pub failing_files: Vec<String>,
    /// The names that its error is about, of those that a few commits change.
    names: Vec<NameHash>,
    pub later: Option<Later<'a>>,
    /// When the builder next turned red. It must have passed before that.
    pub red_again_at: Option<Time>,
}

/// `failed` are in time order. Without `history`, only what the bots said is known of them.
pub fn all<'a>(
    failed: &[&'a FailedBuild],
    commits: &'a Commits,
    history: Option<&'a History>,
    rules: &Rules,
) -> Vec<Case<'a>> {
    let case = |(position, build): (usize, &&'a FailedBuild)| {
        Case::new(position, build, commits, history, rules)
    };
    let mut cases: Vec<Case<'a>> = failed.par_iter().enumerate().map(case).collect();
    let familiar = familiar_signatures(&cases);
    cases.par_iter_mut().for_each(|case| case.choose_symptom(&familiar));
    named::keep_rare(&mut Vec::from_iter(cases.iter_mut().map(|case| &mut case.names)), commits);
    let mut turned_red: HashMap<&str, Time> = HashMap::default();
    for case in cases.iter_mut().rev() {
        let Some(time) = case.build.time else { continue };
        case.red_again_at = turned_red.get(case.builder()).copied().filter(|next| *next > time);
        if case.build.turned_red() {
            turned_red.insert(case.builder(), time);
        }
    }
    cases
}

fn familiar_signatures<'a>(cases: &[Case<'a>]) -> HashSet<&'a str> {
    let mut seen: HashMap<&str, (Option<Time>, HashSet<Option<CommitId>>)> = HashMap::default();
    let mut familiar = HashSet::default();
    for case in cases {
        for symptom in &case.symptoms {
            let Some(signature) = symptom.signature().filter(|own| !familiar.contains(own)) else {
                continue;
            };
            let (first_seen, commits) =
                seen.entry(signature).or_insert((case.build.time, HashSet::default()));
            commits.insert(case.suspects.last().map(|commit| commit.id));
            // Many commits meet one broken build, so such an error has to keep coming back.
            let span = case.build.time.zip(*first_seen).map(|(time, first)| time - first);
            if commits.len() >= FAMILIAR_COMMITS
                && (symptom.nature == Nature::Test || span > Some(ONE_BREAKAGE))
            {
                familiar.insert(signature);
            }
        }
    }
    familiar
}

impl<'a> Case<'a> {
    fn new(
        position: usize,
        build: &'a FailedBuild,
        commits: &'a Commits,
        history: Option<&'a History>,
        rules: &Rules,
    ) -> Self {
        let told = build.told.map(|id| &commits[id]);
        let [passed, revision] = [&build.report.passed_revision, &build.report.revision]
            .map(|hash| history.and_then(|_| commits.named(hash.as_ref()?)));
        let since_pass =
            passed.zip(revision).and_then(|(passed, failed)| commits.between(passed, failed));
        let suspects = told.map(|commit| std::slice::from_ref(&commit.id)).or(since_pass);
        let symptoms = Vec::from_iter(build.causes.iter().map(|cause| Symptom::of(cause, rules)));
        Case {
            position,
            build,
            address: build.report.address().unwrap_or_else(|| build.id.clone()),
            told,
            revision: [told, revision].into_iter().flatten().find(|commit| commit.is_placed()),
            since_pass: since_pass.map(|ids| Suspects::new(ids, commits)),
            suspects: Suspects::new(suspects.unwrap_or_default(), commits),
            symptom: symptoms.first().copied().unwrap_or_else(|| Symptom::of(&NO_CAUSE, rules)),
            symptoms,
            failing_files: Vec::new(),
            names: Vec::new(),
            later: history.and_then(|history| history.after(build)),
            red_again_at: None,
        }
    }

    /// A failure that keeps coming back can stand first in a log, and hide what a commit broke.
    fn choose_symptom(&mut self, familiar: &HashSet<&str>) {
        let first = self.symptom;
        let is_familiar =
            |symptom: &Symptom<'_>| symptom.signature().is_some_and(|own| familiar.contains(own));
        let is_alike = |symptom: &Symptom<'_>| symptom.cause.kind == first.cause.kind;
        let says_least = |symptom: &&Symptom<'_>| {
            let files = symptom.files();
            let is_changed = self.suspects.iter().any(|commit| commit.changes_any(&files));
            (!is_changed, is_familiar(symptom), !is_alike(symptom))
        };
        if self.symptoms.len() > 1 && !self.is_bisected() {
            let may_count = |symptom: &&Symptom<'_>| {
                is_alike(symptom) || (is_familiar(&first) && symptom.signature().is_some())
            };
            self.symptom = self
                .symptoms
                .iter()
                .filter(may_count)
                .min_by_key(says_least)
                .copied()
                .unwrap_or(first);
        }
        self.failing_files = self.symptom.files();
        self.names = named::in_error(self.symptom);
    }

    pub fn worker(&self) -> Option<&'a str> {
        self.build.report.worker.as_deref()
    }

    pub fn builder(&self) -> &'a str {
        &self.build.report.builder
    }

    /// Whether the failure may have begun with this build, or began with one of known suspects. Any
    /// other only repeats an earlier one.
    pub fn is_news(&self) -> bool {
        self.build.may_be_new() || self.since_pass.is_some()
    }

    /// Whether its bot built with and without the suspect, and saw the failure only with it.
    pub fn is_bisected(&self) -> bool {
        self.told.is_some() && self.build.report.details().is_bisected
    }

    /// The first fault of the machine among its errors.
    pub fn any_fault(&self) -> Option<Evidence> {
        self.symptoms.iter().find_map(|symptom| symptom.fault())
    }

    pub fn is_changed_by(&self, commit: &Commit) -> bool {
        commit.changes_any(&self.failing_files)
    }

    pub fn has_its_test_changed_by(&self, commit: &Commit) -> bool {
        self.is_changed_by(commit) && commit.changes_any(&self.symptom.test_files())
    }

    pub fn has_its_source_changed_by(&self, commit: &Commit) -> bool {
        let mut changed = self.failing_files.iter().filter(|file| commit.changed().has(file));
        changed.any(|file| !self.symptom.test_files().contains(file))
    }

    pub fn has_a_noted_file_changed_by(&self, commit: &Commit) -> bool {
        commit.changes_any(&self.symptom.cause.noted_files)
    }

    pub fn names_what_is_changed_by(&self, commit: &Commit) -> bool {
        self.names.iter().any(|name| commit.names.has(name))
    }

    /// Whether the error's notes or words point to the commit.
    pub fn leads_to(&self, commit: &Commit) -> bool {
        self.has_a_noted_file_changed_by(commit) || self.names_what_is_changed_by(commit)
    }

    /// Whether nothing that the commit changed can lead to any error in the log.
    pub fn is_out_of_reach_of(&self, commit: &Commit) -> bool {
        let changed =
            if commit.changed().is_empty() { commit.changed_projects() } else { commit.changed() };
        let work = reach::Work {
            builder: self.builder(),
            step: self.build.report.step.as_deref().unwrap_or_default(),
            substep: self.build.substep.as_deref().unwrap_or_default(),
            kind: self.build.kind(),
        };
        let is_out = |symptom: &Symptom<'_>| reach::is_out_of_reach(&work, symptom.cause, changed);
        self.symptom.nature != Nature::Machine
            && !self.is_changed_by(commit)
            && !self.has_a_noted_file_changed_by(commit)
            && is_out(&self.symptom)
            && self.symptoms.iter().all(is_out)
    }

    pub fn is_out_of_reach_of_all(&self, suspects: Suspects<'_>) -> bool {
        !suspects.is_empty() && suspects.iter().all(|commit| self.is_out_of_reach_of(commit))
    }

    pub fn has_its_backend_touched_by(&self, commit: &Commit) -> bool {
        let backend = self.symptom.cause.failing_target.as_deref();
        backend.is_some_and(|backend| commit.touches(backend) == Some(true))
    }

    /// Whether the commit changed code in the failing project. In a backend's test, it has to be
    /// that backend or code that all of them share.
    pub fn is_near(&self, commit: &Commit) -> bool {
        let Some(project) = reach::failing_project(self.symptom.cause) else { return false };
        let is_code =
            |file: &&String| file.split('/').next() == Some(project) && !layout::is_test(file);
        let mut code = commit.changed().iter().filter(is_code).peekable();
        code.peek().is_some()
            && (code.any(|file| !layout::is_in_a_backend(file))
                || self.has_its_backend_touched_by(commit))
    }
}
