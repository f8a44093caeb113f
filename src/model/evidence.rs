//! The kinds of evidence behind a verdict. docs/verdicts.md says when each holds.

use super::named_enum;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Side {
    /// Ties the PR to the very thing that fails, and is enough alone.
    Direct,
    /// A circumstance that points to the PR, and needs support.
    Lead,
    /// Backs a lead from another source.
    Support,
    /// Cancels a lead.
    Doubt,
    Unrelated,
    /// Comes from the user, and overrules all else.
    Correction,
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
    NamedByRepair = "named-by-repair", Direct, "the PR's revert or fix links this build, or changes what fails";
    SeveralBuilders = "several-builders", Lead, "several builders report this same failure on the PR";
    SeveralTimeouts = "several-timeouts", Lead, "several builders timed out on this PR";
    TouchedBackend = "touched-backend", Lead, "it fails in a backend that the PR touches";
    NewError = "new-error", Lead, "the error is new: no unconnected PR drew it, in two weeks of mail or more";
    NewTestFailure = "new-test-failure", Lead,
        "the PR changed this test's project, no unconnected PR saw it fail in these words, and the test's folder is steady on this builder";
    OnlyFailure = "only-failure", Lead, "it is the only unexplained failure on a PR that was reverted or fixed within a day";
    OnlySuspect = "only-suspect", Lead, "it is the only commit that every failing builder has built since its last pass";
    ReportedCulprit = "reported-culprit", Lead, "the reports of this same failure name it as the culprit";
    AfterPass = "after-pass", Lead, "the builder built without this error before these commits";
    IndependentBuilders = "independent-builders", Support, "the builders are independent: they share no name, machine or site";
    Reverted = "reverted", Support, "the PR was then reverted";
    Fixed = "fixed", Support, "a later commit repaired a build or test that the PR broke";
    StayedRed = "stayed-red", Support, "the builder failed its next build too";
    AlreadyBroken = "already-broken", Unrelated, "the same failure was reported for a PR that merged earlier";
    OtherCulprit = "other-culprit", Unrelated, "a revert, a fix or a correction ties this failure to another PR";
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
    Corrected = "corrected", Correction, "a correction in the rules says so";
    LikeCorrected = "like-corrected", Correction, "a correction in the rules says so of another report of this failure";
}
