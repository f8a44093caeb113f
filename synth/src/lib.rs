//! Synthetic LLVM list mail, and the right answers about it. Nothing here describes a real person,
//! PR or build. The same configuration always gives the same mail.

mod bodies;
pub mod containers;
mod fleet;
pub mod history;
pub mod kernel;
mod logs;
mod machines;
mod mailer;
mod other_bots;
mod outside;
mod tree;
mod troubles;
mod wordings;
mod world;

pub use bodies::{commit as commit_body, report_body};
pub use world::generate;

pub type Time = chrono::DateTime<chrono::Utc>;

#[derive(Debug, Clone)]
pub struct Config {
    pub seed: u64,
    pub weeks: u32,
    pub prs_a_week: u32,
    pub people: usize,
    /// The mean size of the source text in a mail that carries patches.
    pub patch_bytes: usize,
    /// Adds premerge comments, and changes no other mail.
    pub premerge: bool,
    /// Adds Buildbot's direct mail, on the list [`INBOX`].
    pub direct_mail: bool,
    pub mix: Mix,
}

/// How often things go wrong.
#[derive(Debug, Clone, Copy)]
pub struct Mix {
    /// The share of changes to code that break something.
    pub breakages: f64,
    /// Scales every builder's flaky tests, timeouts, races and machine faults.
    pub noise: f64,
    /// Scales build times. Slower builders batch more, so fewer culprits draw a report.
    pub slowness: f64,
    /// The longest that a breakage lasts, in hours.
    pub longest_hours: f64,
    /// The share of commit mails and of comments that are never sent.
    pub lost_mail: f64,
    /// Scales what misleads a reader of the mail: builders that fail by themselves, forced builds,
    /// breakages that look like flakes, and commits that only look like repairs. 0 leaves them out.
    pub troubles: f64,
    /// The share of changes that are pushed with no PR.
    pub pushes: f64,
    /// Scales the spells in which a worker is bad. With any, builders also pool and share workers,
    /// some breakages show on one machine alone, and some fixes show no tie to their culprit.
    pub bad_workers: f64,
    /// Scales outside causes, and tests that suddenly become flaky.
    pub outside: f64,
    /// How many builders run beside the usual ones, up to 12.
    pub more_builders: usize,
}

impl Mix {
    pub const USUAL: Mix = Mix {
        breakages: 0.05,
        noise: 1.0,
        slowness: 1.0,
        longest_hours: 72.0,
        lost_mail: 0.02,
        troubles: 0.0,
        pushes: 0.0,
        bad_workers: 0.0,
        outside: 0.0,
        more_builders: 0,
    };
}

impl Config {
    /// What `data/synthetic` holds.
    pub const SAMPLE: Config = Config {
        seed: 1,
        weeks: 5,
        prs_a_week: 150,
        people: 40,
        patch_bytes: 0,
        premerge: true,
        direct_mail: true,
        mix: Mix::USUAL,
    };

    /// Only the lists' post-merge mail.
    pub fn small(seed: u64) -> Config {
        Config {
            seed,
            weeks: 3,
            prs_a_week: 40,
            people: 20,
            patch_bytes: 0,
            premerge: false,
            direct_mail: false,
            mix: Mix::USUAL,
        }
    }

    /// A fleet with every kind of trouble. The seed also draws its sizes and rates.
    pub fn varied(seed: u64) -> Config {
        let mut rng = fastrand::Rng::with_seed(!seed);
        let mut between = |low: f64, high: f64| low + (high - low) * rng.f64();
        Config {
            weeks: between(3.0, 7.0) as u32,
            prs_a_week: between(300.0, 900.0) as u32,
            people: between(100.0, 500.0) as usize,
            mix: Mix {
                breakages: between(0.03, 0.06),
                noise: between(0.5, 1.6),
                slowness: between(0.7, 1.8),
                longest_hours: between(24.0, 72.0),
                lost_mail: between(0.0, 0.04),
                troubles: between(0.3, 1.2),
                pushes: between(0.0, 0.12),
                bad_workers: between(0.6, 1.8),
                outside: between(0.6, 1.8),
                more_builders: between(0.0, 13.0) as usize,
            },
            ..Config::small(seed)
        }
    }
}

pub const LISTS: [&str; 2] = ["llvm-commits", "cfe-commits"];
pub const BRANCH_LIST: &str = "llvm-branch-commits";
/// Stands for a builder owner's own mailbox.
pub const INBOX: &str = "inbox";

#[derive(Debug, Default, Clone)]
pub struct World {
    /// By time.
    pub mails: Vec<Mail>,
    pub prs: Vec<Pr>,
    pub failures: Vec<Failure>,
    pub premerge: Vec<Premerge>,
    pub breakages: Vec<Breakage>,
    /// Every commit on main, by time, whether or not its mail was sent.
    pub commits: Vec<Commit>,
    /// By builder, then by number.
    pub builds: Vec<Build>,
    pub workers: Vec<Worker>,
    pub bad_spells: Vec<BadSpell>,
    /// The day on which the reporter was down.
    pub outage: chrono::NaiveDate,
}

#[derive(Debug, Clone)]
pub struct Worker {
    pub id: usize,
    pub name: String,
    pub builders: Vec<usize>,
}

#[derive(Debug, Clone)]
pub struct BadSpell {
    /// In [`World::workers`].
    pub worker: usize,
    pub start: Time,
    pub end: Time,
    /// The chance that a build meets it.
    chance: f64,
    fault: machines::Fault,
}

/// What failed a build, where no commit and no usual noise did.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trouble {
    /// In [`World::bad_spells`].
    BadWorker(usize),
    Outside,
    NewFlake,
    /// A stale folder, or a trouble of one site.
    Local,
}

#[derive(Debug, Default, Clone)]
pub struct Mail {
    pub lists: Vec<&'static str>,
    /// Empty for an account with no name.
    pub sender: String,
    pub time: Time,
    pub subject: String,
    pub id: String,
    pub parent: Option<String>,
    pub body: String,
    /// Bytes of source text that follow the body, added only as the mail is written.
    pub patch_bytes: usize,
    /// Whether pipermail ends this mail's header block early.
    pub leaks_headers: bool,
}

#[derive(Debug, Default, Clone)]
pub struct Pr {
    pub number: i64,
    pub title: String,
    /// As the mail lets one know it, with how.
    pub author: Option<(String, &'static str)>,
    pub projects: Vec<&'static str>,
    pub targets: Vec<&'static str>,
    pub files: Vec<String>,
    /// Unset where no commit mail was sent.
    pub merged_at: Option<Time>,
    pub reverted_at: Option<Time>,
    pub relanded_at: Option<Time>,
    /// When a commit that names it repaired it.
    pub fixed_at: Option<Time>,
    /// It was pushed with no PR, so no mail has its number.
    pub is_pushed: bool,
}

#[derive(Debug, Clone)]
pub struct Commit {
    pub time: Time,
    pub hash: String,
    pub message: String,
    pub author: String,
    /// Unset for a direct push.
    pub pr: Option<i64>,
    pub files: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Breakage {
    /// The number in [`World::prs`], which a direct push has too.
    pub culprit: i64,
    pub commit: String,
    pub start: Time,
    pub end: Time,
    /// Whether the commit that ends it names the culprit.
    pub end_is_named: bool,
    project: &'static str,
    /// Each build shows one of them.
    causes: Vec<logs::Cause>,
    /// The builders whose configuration it breaks.
    builders: Vec<usize>,
}

#[derive(Debug, Clone)]
pub struct Build {
    pub builder: usize,
    /// In [`World::workers`].
    pub worker: usize,
    pub number: i64,
    pub started: Time,
    pub finished: Time,
    /// The last of its changes, in [`World::commits`].
    pub commit: usize,
    pub changes: usize,
    pub follows_green: bool,
    /// A person started it, on an older commit.
    pub is_forced: bool,
    /// In [`World::breakages`].
    pub breakage: Option<usize>,
    pub trouble: Option<Trouble>,
    cause: Option<logs::Cause>,
}

impl Build {
    pub fn failed(&self) -> bool {
        self.cause.is_some()
    }

    pub fn builder_name(&self) -> &'static str {
        fleet::BUILDERS[self.builder].name
    }
}

#[derive(Debug, Default, Clone)]
pub struct Failure {
    pub time: Time,
    pub pr: Option<i64>,
    pub builder: String,
    /// Unset for a machine that is named after its one builder.
    pub worker: Option<String>,
    pub build: i64,
    pub url: String,
    pub status: &'static str,
    pub kind: &'static str,
    pub file: Option<String>,
    pub test: Option<String>,
    pub log: String,
    /// Whether the PR really caused it.
    pub caused_by_pr: bool,
    /// In [`World::breakages`]. Unset for a flake or a fault of the machine.
    pub breakage: Option<usize>,
    pub blamelist: Option<Vec<String>>,
}

#[derive(Debug, Default, Clone)]
pub struct Premerge {
    pub pr: i64,
    pub time: Time,
    pub check: &'static str,
    pub platform: Option<&'static str>,
    pub failed: bool,
    pub failed_tests: Vec<String>,
    pub build_errors: Vec<String>,
}

impl World {
    /// The mail, commits and builds as they stood at a time.
    pub fn until(&self, time: Time) -> World {
        let mut world = self.clone();
        world.mails.retain(|mail| mail.time <= time);
        world.commits.retain(|commit| commit.time <= time);
        world.builds.retain(|build| build.finished <= time);
        world
    }

    /// The mail that a list carries.
    pub fn on<'a>(&'a self, list: &'a str) -> impl Iterator<Item = &'a Mail> {
        self.mails.iter().filter(move |mail| mail.lists.contains(&list))
    }
}
