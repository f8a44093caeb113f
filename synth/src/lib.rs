//! Synthetic LLVM list mail, and the right answers about it. Nothing here describes a real person,
//! PR or build. The same configuration always gives the same mail.

mod bodies;
pub mod containers;
mod logs;
mod other_bots;
mod world;

pub use bodies::report_body;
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
        }
    }
}

pub const LISTS: [&str; 2] = ["llvm-commits", "cfe-commits"];
pub const BRANCH_LIST: &str = "llvm-branch-commits";
/// Stands for a builder owner's own mailbox.
pub const INBOX: &str = "inbox";

#[derive(Debug, Default)]
pub struct World {
    /// By time.
    pub mails: Vec<Mail>,
    pub prs: Vec<Pr>,
    pub failures: Vec<Failure>,
    pub premerge: Vec<Premerge>,
    /// The day on which the reporter was down.
    pub outage: chrono::NaiveDate,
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
}

#[derive(Debug, Default, Clone)]
pub struct Failure {
    pub time: Time,
    pub pr: Option<i64>,
    pub builder: String,
    pub build: i64,
    pub url: String,
    pub status: &'static str,
    pub kind: &'static str,
    pub file: Option<String>,
    pub test: Option<String>,
    pub log: String,
    /// Whether the PR really caused it.
    pub caused_by_pr: bool,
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
    /// The mail that a list carries.
    pub fn on<'a>(&'a self, list: &'a str) -> impl Iterator<Item = &'a Mail> {
        self.mails.iter().filter(move |mail| mail.lists.contains(&list))
    }
}
