//! The rows of the public tables. A column's comment is its meaning in an export and in docs/tables.md.
//!
//! A column of text says what it can hold, which decides who may see it.
//! Scripts depend on these columns: add at the end, and never rename or remove.

use std::sync::Arc;

use chrono::{NaiveDate, TimeDelta};
use serde::{Deserialize, Serialize};

use super::{
    AuthorSource, Check, Confidence, CulpritSource, Ending, Evidence, Excerpt, Files, Kind,
    Outcome, Place, Position, Repository, Source, State, Time, Verdict, row,
};

row! {
    #[derive(Debug, Default, Clone)]
    pub struct Failure {
        /// Stable, from the build's URL and the builder's name. A URL that returns on another PR,
        /// or over a week later, gets another. With no build number, it is from the Message-ID.
        pub failure_id: String as Fact,
        /// When the report was sent, or else when the build ended.
        pub time: Option<Time>,
        /// `comment`, `mail`, or `build` for a failure that is known only from its log.
        pub source: Source,
        /// `new failure`, or what a bot's mail says. A `build` is `turned red` or `still red`.
        pub status: String as Label,
        /// The builder's name.
        pub builder: String as Label,
        /// The builder's number on its server.
        pub builder_id: Option<i64>,
        /// The build's number on its builder.
        pub build: Option<i64>,
        /// The machine that ran the build.
        pub worker: Option<String> as Machine,
        /// The build's page. Null where its bot gives none.
        pub url: Option<String> as Fact,
        /// The projects that the report says were being built.
        pub projects: Vec<String> as Fact,
        /// The number of the step that failed.
        pub step_number: Option<i64>,
        /// The name of that step.
        pub step: Option<String> as Place,
        /// The architecture that the build ran on.
        pub arch: Option<String> as Fact,
        /// The operating system that it ran on.
        pub os: Option<String> as Fact,
        /// The PR that was notified.
        pub pr: Option<i64>,
        /// The title of the PR, or of the commit or patch that a bot names.
        pub pr_title: Option<String> as Words,
        /// Its author.
        pub pr_author: Option<String> as Person,
        /// What tells the author: `created`, `summary`, `commit-login` or `commit-name`.
        pub author_source: Option<AuthorSource> as Identity,
        /// The author's GitHub login.
        pub author_login: Option<String> as Identity,
        /// The author's name.
        pub author_name: Option<String> as Person,
        /// The backends that the PR is about, or the target that a bot names.
        pub pr_targets: Option<Vec<String>> as Fact,
        /// The top-level directories that the PR changes.
        pub pr_projects: Option<Vec<String>> as Fact,
        /// The people whom a bot's mail lists.
        pub blamelist: Option<Vec<String>> as Identity,
        /// The kind of cause: `compile`, `link`, `configure`, `docs`, `test`, `timeout`,
        /// `infrastructure` or `unknown`.
        pub kind: Kind,
        /// The rule that found the cause.
        pub rule: Option<String> as Fact,
        /// The cause, in one line.
        pub message: Option<String> as Output,
        /// The file with the error, relative to the repository.
        pub file: Option<String> as Place,
        /// The error's line in that file.
        pub line: Option<i64>,
        /// The failed test, as its runner names it.
        pub test: Option<String> as Place,
        /// The source file in which a crash or a test's error was raised.
        pub raised_in: Option<String> as Place,
        /// The real step behind `annotate`.
        pub substep: Option<String> as Place,
        /// The output that failed to build.
        pub build_target: Option<String> as Place,
        /// The backend whose directory holds the failing file or test.
        pub failing_target: Option<String> as Fact,
        /// `inside` if the PR is about the failing backend or changes it, or else `outside`.
        pub origin: Option<Position>,
        /// A hash that is equal for the same cause.
        pub signature: Option<String> as Fact,
        /// `related`, `unrelated` or `unknown`: whether the PR, or one of the suspects, caused it.
        pub verdict: Verdict,
        /// The kinds of evidence behind the verdict.
        pub evidence: Vec<Evidence>,
        /// The path of the input in which it was found.
        pub input: String as InputPath,
        /// Where it was found, in decompressed bytes.
        pub offset: i64,
        /// The Message-ID of its mail.
        pub message_id: Option<String> as Identity,
        /// Its incident. Null for a flake, an outage or a fault of the machine.
        pub incident_id: Option<String> as Fact,
        /// The test's suite, in lit or gtest.
        pub suite: Option<String> as Place,
        /// The verdict without build history.
        pub mail_verdict: Verdict,
        /// What the builder's next build says alone.
        pub history_verdict: Option<Verdict>,
        /// `confirmed` or `likely`. Null where the verdict is `unknown`.
        pub confidence: Option<Confidence>,
        /// The reason that a user's correction gives.
        pub correction: Option<String> as Words,
        /// The commit that was built, where its log was fetched or its bot names it.
        pub revision: Option<String> as Fact,
        /// The commit that the builder last passed on, where the log was fetched.
        pub passed_revision: Option<String> as Fact,
        /// The commits between those two, in main's order, or the one that a bot bisected to. Null if they are unknown or over 200.
        pub suspects: Option<Vec<Arc<String>>> as Fact,
        /// The commit that caused it, which is the culprit of its incident.
        pub culprit_commit: Option<String> as Fact,
        /// The PR of that commit.
        pub culprit_pr: Option<i64>,
        /// True for an unrelated test failure with evidence of flaking, in no incident and no outage.
        pub flaky: bool,
        /// Its outage, if a bad worker or an outside cause failed it.
        pub outage_id: Option<String> as Fact,
        /// Whether the verdict may still change: the data ends within three days of it, and nothing
        /// confirms it yet. Null with no date.
        pub provisional: Option<bool>,
        /// Whether a bot told anyone of it. False for a build that is known only from its log.
        pub notified: bool,
        /// `llvm-ci`, `buildbot`, `kernel-test-robot`, `jenkins`, or the name of a user's bot. Null
        /// for a build that is known only from its log.
        pub bot: Option<String> as Fact,
        /// When its bot next said that the builder had passed, as Jenkins does.
        pub recovered_at: Option<Time>,
    }
}

row! {
    #[derive(Debug, Default, Clone, Serialize)]
    pub struct Incident {
        /// Stable as mail is added.
        pub incident_id: String as Fact,
        /// The culprit's PR. Null for a direct push, and where the culprit isn't known.
        pub pr: Option<i64>,
        /// The author of the PR, or of the commit or patch that a bot bisected to.
        pub pr_author: Option<String> as Person,
        /// Its title.
        pub pr_title: Option<String> as Words,
        /// The backends that the PR is about.
        pub pr_targets: Option<Vec<String>> as Fact,
        /// The kind of cause: `compile`, `link`, `configure`, `docs`, `test`, `timeout`,
        /// `infrastructure` or `unknown`.
        pub kind: Kind,
        /// The cause, in one line.
        pub message: Option<String> as Output,
        /// The file with the error, relative to the repository.
        pub file: Option<String> as Place,
        /// The failed test, as its runner names it.
        pub test: Option<String> as Place,
        /// The backend whose directory holds the failing file or test.
        pub failing_target: Option<String> as Fact,
        /// The time of its first failure, or of its repair if it has none.
        pub first_seen: Option<Time>,
        /// The time of its last failure.
        pub last_seen: Option<Time>,
        /// How many failures it has.
        pub failures: i64,
        /// How many builders those are on, or else its repair links.
        pub builders: i64,
        /// The other PRs that were notified.
        pub bystanders: Vec<i64>,
        /// `revert` or `fix`. Null where no repair is known.
        pub ended_by: Option<Ending>,
        /// That commit.
        pub end_commit: Option<String> as Fact,
        /// When that commit reached main.
        pub ended_at: Option<Time>,
        /// From the culprit's merge to the repair.
        pub hours_broken: Option<f64>,
        /// How the culprit is known.
        pub culprit_source: Option<CulpritSource>,
        /// The build that gives the cause: the culprit's first, or else the incident's.
        pub url: Option<String> as Fact,
        /// With build history or a bot's recoveries, when the last of its builders passed again.
        pub green_at: Option<Time>,
        /// `repaired`, `recovered`, `open` or `unknown`.
        pub state: State,
        /// To `green_at` from the culprit's merge, or else from `first_seen`.
        pub hours_to_green: Option<f64>,
        /// The culprit's commit, with or without a PR. Null where the culprit or its commit isn't known.
        pub commit: Option<String> as Fact,
        /// The culprit's author, with or without a PR.
        pub author: Option<String> as Person,
    }
}

impl Incident {
    /// With no known end, an incident counts as open for this long after its last report.
    const OPEN_FOR: TimeDelta = TimeDelta::days(7);

    /// Whether its culprit is a mailed patch, which has no PR and no commit.
    pub fn is_of_patch(&self) -> bool {
        self.culprit_source.is_some() && self.pr.is_none() && self.commit.is_none()
    }

    /// Its state as it stood at `time`. A recovery that only mail shows has no time, and always counts.
    pub fn state_at(&self, time: Time) -> State {
        let has_recovered =
            self.green_at.map_or(self.state == State::Recovered, |green| green <= time);
        if self.ended_by.is_some() && self.ended_at.is_none_or(|end| end <= time) {
            State::Repaired
        } else if has_recovered {
            State::Recovered
        } else if self.last_seen.is_some_and(|last| time - last <= Self::OPEN_FOR) {
            State::Open
        } else {
            State::Unknown
        }
    }
}

row! {
    #[derive(Debug, Clone, Serialize)]
    pub struct Mention {
        /// When it was said.
        pub time: Option<Time>,
        /// `comment`, which covers reviews too, `description` or `commit`.
        pub place: Place,
        /// The PR on which it was said.
        pub pr: Option<i64>,
        /// The commit whose message says it.
        pub commit: Option<String> as Fact,
        /// Who said it.
        pub author: Option<String> as Person,
        /// The build's page, however the link was spelt or redirected.
        pub url: String as Fact,
        /// The builder's number on its server.
        pub builder_id: Option<i64>,
        /// The build's number on its builder.
        pub build: Option<i64>,
        /// The builder's name, where a report or build history tells.
        pub builder: Option<String> as Label,
        /// The build's failure, where it has one.
        pub failure_id: Option<String> as Fact,
        /// Up to 300 characters of the person's words, with `[link]` for each build.
        pub text: String as Words,
        /// The incident of that failure, or else the one that the PR or commit caused or ended.
        pub incident_id: Option<String> as Fact,
    }
}

row! {
    #[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
    pub struct Cause {
        /// The failure that it belongs to.
        pub failure_id: String as Fact,
        /// Its rank in the log. The first is the cause that `failures` shows.
        pub position: i64,
        /// The kind of cause: `compile`, `link`, `configure`, `docs`, `test`, `timeout`,
        /// `infrastructure` or `unknown`.
        pub kind: Kind,
        /// The rule that found the cause.
        pub rule: String as Fact,
        /// The cause, in one line.
        pub message: Option<String> as Output,
        /// The file with the error, relative to the repository.
        pub file: Option<String> as Place,
        /// The error's line in that file.
        pub line: Option<i64>,
        /// The failed test, as its runner names it.
        pub test: Option<String> as Place,
        /// The source file in which a crash or a test's error was raised.
        pub raised_in: Option<String> as Place,
        /// The output that failed to build.
        pub build_target: Option<String> as Place,
        /// The backend whose directory holds the failing file or test.
        pub failing_target: Option<String> as Fact,
        /// A hash that is equal for the same cause.
        pub signature: Option<String> as Fact,
        /// The line of the log that shows it, from 1.
        pub log_line: Option<i64>,
        /// The other files that the compiler's notes on the error point to, up to five.
        pub noted_files: Vec<String> as Place,
    }
}

row! {
    #[derive(Debug, Clone)]
    pub struct Log {
        /// The failure that it belongs to.
        pub failure_id: String as Fact,
        /// The excerpt of the log.
        pub log: Option<Excerpt> as Output,
        /// The command that failed.
        pub command: Option<Excerpt> as Output,
    }
}

row! {
    #[derive(Debug, Default, Clone, Serialize)]
    pub struct PullRequest {
        /// The PR's number.
        pub pr: i64,
        /// Its latest title, without the mailer's tags.
        pub title: Option<String> as Words,
        /// The author's login, or else their name.
        pub author: Option<String> as Person,
        /// What tells the author: `created`, `summary`, `commit-login` or `commit-name`.
        pub author_source: Option<AuthorSource> as Identity,
        /// The author's GitHub login.
        pub author_login: Option<String> as Identity,
        /// The author's name.
        pub author_name: Option<String> as Person,
        /// The top-level directories of its files, or else the mailer's tags.
        pub projects: Option<Vec<String>> as Fact,
        /// The backends that its title names, or else whose directories it changes.
        pub targets: Option<Vec<String>> as Fact,
        /// From the commit mail, or else the summary, or else the `created` mail.
        pub files: Option<Files> as Fact,
        /// Its commit on main.
        pub commit: Option<String> as Fact,
        /// When that commit's mail was sent.
        pub merged_at: Option<Time>,
        /// The time of its first revert.
        pub reverted_at: Option<Time>,
        /// From the merge to that revert.
        pub hours_to_revert: Option<f64>,
        /// The commit of that revert.
        pub revert_commit: Option<String> as Fact,
        /// The PR of that revert. Null for a direct push.
        pub reverted_by: Option<i64>,
        /// The time of its first reland.
        pub relanded_at: Option<Time>,
        /// The commit of that reland.
        pub reland_commit: Option<String> as Fact,
        /// The PR of that reland.
        pub relanded_by: Option<i64>,
        /// The PRs that it reverts.
        pub reverts: Vec<i64>,
        /// The PRs that it relands.
        pub relands: Vec<i64>,
        /// From llvmbot's summary, or else from the diff in the commit mail.
        pub lines_added: Option<i64>,
        /// From the same place as `lines_added`.
        pub lines_removed: Option<i64>,
        /// The time of its first fix.
        pub fixed_at: Option<Time>,
        /// The commit of that fix.
        pub fix_commit: Option<String> as Fact,
        /// The PR of that fix.
        pub fixed_by: Option<i64>,
        /// From the merge to that fix.
        pub hours_to_fix: Option<f64>,
        /// Whether only build history tells of it, or it merged after the mail ends, so that its reports weren't read.
        pub only_in_history: bool,
        /// How many failures were reported on it.
        pub reports: i64,
        /// Whether the evidence names it as a culprit. False doesn't prove it innocent.
        pub is_culprit: bool,
        /// How many PRs of its author had merged before it, within the data.
        pub earlier_merges: Option<i64>,
        /// Its repository. All the PRs of a dataset have the same one.
        pub repository: Option<Repository> as Fact,
    }
}

row! {
    #[derive(Debug, Clone, Serialize)]
    pub struct CommitRow {
        /// The commit's hash.
        pub hash: String as Fact,
        /// When its mail was sent, or else when Buildbot dates it.
        pub time: Option<Time>,
        /// The author's name.
        pub author_name: Option<String> as Person,
        /// Its first line, without `(#N)`.
        pub title: Option<String> as Words,
        /// The PR that it merged.
        pub pr: Option<i64>,
        /// False for a backport, another repository's commit, or one that only a bot names.
        pub on_main: bool,
        /// The top-level directories that it changes.
        pub projects: Vec<String> as Fact,
        /// The files that it changes.
        pub files: Files as Fact,
        /// The PRs that it reverts.
        pub reverts: Vec<i64>,
        /// The PRs that it relands.
        pub relands: Vec<i64>,
        /// Its repository.
        pub repository: Option<Repository> as Fact,
        /// The author of its PR, or else its own author's login or name.
        pub author: Option<String> as Person,
        /// The backends that it is about. Null if it is not on main.
        pub targets: Option<Vec<String>> as Fact,
        /// The commit of its first revert.
        pub revert_commit: Option<String> as Fact,
        /// The commit of its first reland.
        pub reland_commit: Option<String> as Fact,
        /// The commit of its first fix.
        pub fix_commit: Option<String> as Fact,
    }
}

row! {
    #[derive(Debug, Default, Clone, Serialize)]
    pub struct PremergeResult {
        /// The PR that was checked.
        pub pr: i64,
        /// The PR's author.
        pub pr_author: Option<String> as Person,
        /// The backends that the PR is about.
        pub pr_targets: Option<Vec<String>> as Fact,
        /// When the comment was sent.
        pub time: Option<Time>,
        /// `tests`, `format`, `lint` or `abi`.
        pub check: Check,
        /// The tool that ran the check.
        pub tool: Option<String> as Fact,
        /// The operating system that the tests ran on.
        pub platform: Option<String> as Fact,
        /// The architecture that they ran on.
        pub arch: Option<String> as Fact,
        /// `failure` or `success`.
        pub outcome: Outcome,
        /// How many tests passed. Null where none ran.
        pub tests_passed: Option<i64>,
        /// How many were skipped.
        pub tests_skipped: Option<i64>,
        /// How many failed.
        pub tests_failed: Option<i64>,
        /// Their names, spelt as in `failures`.
        pub failed_tests: Vec<String> as Place,
        /// The outputs that failed to build.
        pub build_errors: Vec<String> as Place,
        /// Those of both that the bot marks as failing on main.
        pub likely_already_failing: Vec<String> as Place,
        /// The kind of cause: `compile`, `link`, `configure`, `docs`, `test`, `timeout`,
        /// `infrastructure` or `unknown`.
        pub kind: Option<Kind>,
        /// The rule that found the cause.
        pub rule: Option<String> as Fact,
        /// The cause, in one line.
        pub message: Option<String> as Output,
        /// The file with the error, relative to the repository.
        pub file: Option<String> as Place,
        /// The error's line in that file.
        pub line: Option<i64>,
        /// A hash that is equal for the same cause.
        pub signature: Option<String> as Fact,
        /// The path of the input in which it was found.
        pub input: String as InputPath,
        /// Where it was found, in decompressed bytes.
        pub offset: i64,
        /// The Message-ID of its mail.
        pub message_id: Option<String> as Identity,
    }
}

row! {
    #[derive(Debug, Clone)]
    pub struct Coverage {
        /// The mailing list. Null for mail from none.
        pub list: Option<String> as Fact,
        /// The week's Monday.
        pub week: NaiveDate,
        /// Null where only a dataset of format 1, which kept no such counts, tells of the week.
        pub messages: Option<i64>,
        /// Whether mail is probably missing.
        pub is_gap: bool,
    }
}

row! {
    #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Problem {
        /// The path of the input in which it was found.
        pub input: String as InputPath,
        /// Where it was found, in decompressed bytes.
        pub offset: Option<i64>,
        /// What couldn't be read or understood.
        pub reason: String as Output,
        /// The hash of the input. Null where nothing of it could be read.
        pub input_hash: Option<String> as Fact,
    }
}

impl Cause {
    /// A test that ran out of time has a history of its own, as any other failed test has.
    pub fn is_of_a_test(&self) -> bool {
        self.kind == Kind::Test || (self.kind == Kind::Timeout && self.test.is_some())
    }
}
