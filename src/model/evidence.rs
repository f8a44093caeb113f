//! The kinds of evidence behind a verdict. docs/verdicts.md says when each holds.

use super::named_enum;

macro_rules! evidence {
    ($($variant:ident = $name:literal, $words:literal;)+) => {
        named_enum! {
            pub enum Evidence {
                $($variant = $name,)+
            }
        }

        impl Evidence {
            pub fn in_words(self) -> &'static str {
                match self {
                    $(Self::$variant => $words,)+
                }
            }
        }
    };
}

evidence! {
    ChangedFile = "changed-file", "the PR changed the file that fails";
    ChangedTest = "changed-test", "the PR changed the test that fails";
    NamedByRepair = "named-by-repair", "the PR's revert or fix links this build, or changes what fails";
    SeveralBuilders = "several-builders", "several builders report this same failure on the PR";
    SeveralTimeouts = "several-timeouts", "several builders timed out on this PR";
    TouchedBackend = "touched-backend", "it fails in a backend that the PR touches";
    NewError = "new-error", "the error is new: no unconnected PR drew it, in two weeks of mail or more";
    NewTestFailure = "new-test-failure",
        "the PR changed this test's project, no unconnected PR saw it fail in these words, and the test's folder is steady on this builder";
    OnlyFailure = "only-failure", "it is the only unexplained failure on a PR that was reverted or fixed within a day";
    OnlySuspect = "only-suspect", "it is the only commit that every failing builder has built since its last pass";
    ReportedCulprit = "reported-culprit", "the reports of this same failure name it as the culprit";
    AfterPass = "after-pass", "the builder built without this error before these commits";
    IndependentBuilders = "independent-builders", "the builders are independent: they share no name, machine or site";
    Reverted = "reverted", "the PR was then reverted";
    Fixed = "fixed", "a later commit repaired a build or test that the PR broke";
    StayedRed = "stayed-red", "the builder failed its next build too";
    AlreadyBroken = "already-broken", "the same failure was reported for a PR that merged earlier";
    OtherCulprit = "other-culprit", "a revert, a fix or a correction ties this failure to another PR";
    OutOfReach = "out-of-reach",
        "the PR changed only docs, other tests, or projects that the failing one doesn't depend on";
    FlakyFolder = "flaky-folder", "other tests in this folder or suite are flaky on this builder";
    HabitualTimeout = "habitual-timeout", "this builder often times out, on other PRs too";
    HabitualRace = "habitual-race",
        "this builder often misses a generated header, on other PRs too, which points to a race in the build";
    RecurringFailure = "recurring-failure",
        "the same failure hit other authors' PRs, more than two days apart";
    RecurringTest = "recurring-test",
        "this test failed on this builder for other authors' PRs, more than two days apart";
    PassedNextBuild = "passed-next-build",
        "the builder passed its next build, with the PR still in the tree and no fix between";
    DiskFull = "disk-full", "the worker's disk was full";
    CompilerKilled = "compiler-killed",
        "the compiler was killed, as happens when a worker runs out of memory";
    CheckoutFailed = "checkout-failed", "the worker couldn't check out the source";
    MachineFault = "machine-fault", "the log shows a fault of the machine";
    SharedWithNeighbour = "shared-with-neighbour",
        "another PR drew the same failure at about the same time, and may have merged first";
    BlamesBystanders = "blames-bystanders",
        "only builders that often report a breakage on later PRs reported this";
    Corrected = "corrected", "a correction in the rules says so";
    LikeCorrected = "like-corrected", "a correction in the rules says so of another report of this failure";
}
