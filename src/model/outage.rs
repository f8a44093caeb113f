//! A trouble that no commit caused, and its row in `outages`.

use serde::Serialize;

use super::{Kind, Time, named_enum, row};

named_enum! {
    /// What an outage hit.
    pub enum OutageScope {
        Worker = "worker",
        Fleet = "fleet",
    }
}

named_enum! {
    /// Whether an outage is over.
    pub enum OutageState {
        Open = "open",
        Recovered = "recovered",
        Unknown = "unknown",
    }
}

named_enum! {
    /// What shows that an outage is one. Where several things do, the first counts.
    pub enum Basis {
        SiblingsPass = "siblings-pass",
        RepeatedFault = "repeated-fault",
        SameFailure = "same-failure",
        BuildersTogether = "builders-together",
        ManyFailures = "many-failures",
        SharedService = "shared-service",
        DifferentRevisions = "different-revisions",
        NoRepair = "no-repair",
    }
}

impl Basis {
    pub fn in_words(self) -> &'static str {
        match self {
            Basis::SiblingsPass => {
                "it kept failing while the other workers of its builders passed the same or later revisions"
            }
            Basis::RepeatedFault => {
                "its logs show a fault of the machine, and more than one build failed"
            }
            Basis::SameFailure => {
                "it failed in one way again and again, and the other workers of its builders never did"
            }
            Basis::BuildersTogether => {
                "several of its builders failed together, no other worker did, and no commit explains it"
            }
            Basis::ManyFailures => {
                "it failed far more often than it usually does, in ways that no other worker did"
            }
            Basis::SharedService => {
                "builders on several machines couldn't reach or trust a server at about the same time"
            }
            Basis::DifferentRevisions => {
                "builders began to fail alike at about the same time, but no one commit lies between the last pass and the failure of each"
            }
            Basis::NoRepair => {
                "builders failed alike at about the same time, and recovered with no revert or fix"
            }
        }
    }
}

row! {
    #[derive(Debug, Clone, Serialize)]
    pub struct Outage {
        /// Stable while its first report stays the same.
        pub outage_id: String as Fact,
        /// `worker` for a bad worker, or `fleet` for an outside cause.
        pub scope: OutageScope,
        /// The bad worker. Null for the fleet.
        pub worker: Option<String> as Machine,
        /// When its first build failed.
        pub first_seen: Time,
        /// When its last known build failed.
        pub last_seen: Time,
        /// How many rows of `failures` it has. Build history can show an outage that has none.
        pub failures: i64,
        /// How many builders it failed.
        pub builders: i64,
        /// How many PRs were told of one of its failures.
        pub notified_prs: i64,
        /// The kind of its commonest cause.
        pub kind: Kind,
        /// That cause, in one line.
        pub message: Option<String> as Output,
        /// The test of that cause.
        pub test: Option<String> as Place,
        /// The first build with that cause, or else its first build.
        pub url: Option<String> as Fact,
        /// `open`, `recovered` or `unknown`.
        pub state: OutageState,
        /// What shows that no commit caused it.
        pub basis: Basis,
        /// The builders that it failed.
        pub builder_names: Vec<String> as Label,
        /// With build history, the worker's builds for those builders meanwhile that passed or failed.
        pub builds: Option<i64>,
        /// Those that failed, for whatever reason.
        pub failed_builds: Option<i64>,
        /// The same as `builds`, on the other workers of those builders. Null if they ran none.
        pub sibling_builds: Option<i64>,
        /// Those that failed, for whatever reason.
        pub sibling_failed_builds: Option<i64>,
    }
}
