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
            /// The suspect is called a PR if it is the given one, and otherwise a commit.
            pub fn in_words(self, pr: Option<i64>) -> String {
                let words = match self {
                    $(Self::$variant => $words,)+
                };
                words.replace("SUSPECT", if pr.is_some() { "PR" } else { "commit" })
            }
        }
    };
}

evidence! {
    ChangedFile = "changed-file", "the SUSPECT changed the file that fails";
    ChangedTest = "changed-test", "the SUSPECT changed the test that fails";
    NamedByRepair = "named-by-repair", "the SUSPECT's revert or fix links this build, or changes what fails";
    BotBisected = "bot-bisected", "the bot bisected the failure to this change";
    ChangedNoteFile = "changed-note-file", "the compiler's note on the error points into a file that the SUSPECT changed";
    ChangedName = "changed-name", "the error names something that the SUSPECT adds, removes or renames";
    SeveralBuilders = "several-builders", "several builders fail in this same way with the SUSPECT";
    SeveralTimeouts = "several-timeouts", "several builders timed out with this SUSPECT";
    TouchedBackend = "touched-backend", "it fails in a backend that the SUSPECT touches";
    NewError = "new-error", "the error is new: no unconnected commit drew it, in two weeks of data or more";
    NewTestFailure = "new-test-failure",
        "the SUSPECT changed this test's project, no unconnected commit saw it fail in these words, and the test's folder is steady on this builder";
    OnlyFailure = "only-failure", "it is the only unexplained failure of a SUSPECT that was reverted or fixed within a day";
    OnlySuspect = "only-suspect", "no other commit since the failing builders' last passes can have caused it";
    ReportedCulprit = "reported-culprit", "another builder reported this same failure on this SUSPECT alone";
    AfterPass = "after-pass", "the builder passed just before, and the failure shows no sign of chance";
    IndependentBuilders = "independent-builders", "the builders are independent: they share no name, machine or site";
    Reverted = "reverted", "the SUSPECT was then reverted";
    Fixed = "fixed", "a later commit repaired a build or test that the SUSPECT broke";
    StayedRed = "stayed-red", "the builder failed its next build too";
    AlreadyBroken = "already-broken", "the same failure came with a change that merged earlier";
    OtherCulprit = "other-culprit", "a revert, a fix or a correction ties this failure to another commit";
    OutOfReach = "out-of-reach",
        "the SUSPECT changed only docs, other tests, or projects that the failing one doesn't depend on";
    FlakyFolder = "flaky-folder", "other tests in this folder or suite are flaky on this builder";
    HabitualTimeout = "habitual-timeout", "this builder often times out, with other commits too";
    HabitualRace = "habitual-race",
        "this builder often misses a generated header, with other commits too, which points to a race in the build";
    RecurringFailure = "recurring-failure",
        "the same failure hit other authors' commits, more than two days apart";
    RecurringTest = "recurring-test",
        "this test failed on this builder for other authors' commits, more than two days apart";
    PassedNextBuild = "passed-next-build",
        "the builder passed its next build, with the SUSPECT still in the tree and no fix between";
    DiskFull = "disk-full", "the worker's disk was full";
    CompilerKilled = "compiler-killed",
        "the compiler was killed, as happens when a worker runs out of memory";
    CheckoutFailed = "checkout-failed", "the worker couldn't check out the source";
    MachineFault = "machine-fault", "the log shows a fault of the machine";
    BadWorker = "bad-worker", "the worker was bad at the time, and no other worker failed in this way";
    OutsideCause = "outside-cause", "several builders failed alike at about the same time, for a reason that no commit explains";
    NewlyFlaky = "newly-flaky", "the test has lately failed and passed by turns, so builders can agree on it by chance";
    NeverRepaired = "never-repaired", "it ended, or began on different revisions, with nothing that could be a revert or fix, so an outside cause fits as well";
    TooEarly = "too-early", "a real breakage can look the same at first, and other builders have had no time to tell";
    SharedWithNeighbour = "shared-with-neighbour",
        "another commit met the same failure at about the same time, and may have caused it";
    BlamesBystanders = "blames-bystanders",
        "it failed only on builders that often meet a breakage later than its culprit";
    Corrected = "corrected", "a correction in the rules says so";
    LikeCorrected = "like-corrected", "a correction in the rules says so of another report of this failure";
}
