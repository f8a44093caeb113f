//! The kinds of evidence behind a verdict. docs/verdicts.md says when each holds.

use super::named_enum;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Side {
    /// The PR changed the very thing that fails.
    Direct,
    Circumstantial,
    Unrelated,
    /// Cancels circumstantial evidence.
    Doubt,
}

macro_rules! evidence {
    ($($variant:ident = $name:literal, $side:ident, $words:literal;)+) => {
        named_enum! {
            pub enum Evidence {
                $($variant = $name,)+
            }
        }

        impl Evidence {
            pub fn side(self) -> Side {
                match self {
                    $(Self::$variant => Side::$side,)+
                }
            }

            pub fn in_words(self) -> &'static str {
                match self {
                    $(Self::$variant => $words,)+
                }
            }
        }
    };
}

evidence! {
    ChangedFile = "changed-file", Direct, "the PR changed the file that fails";
    ChangedTest = "changed-test", Direct, "the PR changed the test that fails";
    SeveralBuilders = "several-builders", Circumstantial, "several builders report this same failure on the PR";
    TouchedBackend = "touched-backend", Circumstantial, "it fails in a backend that the PR touches";
    NewError = "new-error", Circumstantial, "no earlier PR drew this error, in two weeks of mail or more";
    NewTestFailure = "new-test-failure", Circumstantial,
        "the PR changed this test's project, and neither the test nor its suite is flaky on this builder";
    SeveralTimeouts = "several-timeouts", Circumstantial, "several builders timed out on this PR";
    BrokeOthers = "broke-others", Circumstantial, "the PR caused another failure, and this one is new too";
    AlreadyBroken = "already-broken", Unrelated, "the same failure was reported for a PR that merged earlier";
    OutOfReach = "out-of-reach", Unrelated,
        "the PR changed only docs, other tests, or projects that the failing one doesn't depend on";
    FlakyFolder = "flaky-folder", Unrelated, "other tests in this folder or suite are flaky on this builder";
    HabitualTimeout = "habitual-timeout", Unrelated, "this builder often times out, on other PRs too";
    HabitualRace = "habitual-race", Unrelated,
        "this builder often misses a generated header, on other PRs too, which points to a race in the build";
    RecurringFailure = "recurring-failure", Unrelated,
        "the same failure hit other authors' PRs, more than two days apart";
    RecurringTest = "recurring-test", Unrelated,
        "this test failed on this builder for other authors' PRs, more than two days apart";
    PassedNextBuild = "passed-next-build", Unrelated,
        "the builder passed its next build, with the PR still in the tree and no fix between";
    DiskFull = "disk-full", Unrelated, "the worker's disk was full";
    CompilerKilled = "compiler-killed", Unrelated,
        "the compiler was killed, as happens when a worker runs out of memory";
    CheckoutFailed = "checkout-failed", Unrelated, "the worker couldn't check out the source";
    MachineFault = "machine-fault", Unrelated, "the log shows a fault of the machine";
    SharedWithNeighbour = "shared-with-neighbour", Doubt,
        "another PR drew the same failure at about the same time, and may have merged first";
    BlamesBystanders = "blames-bystanders", Doubt,
        "only builders that often report a breakage on later PRs reported this";
}
