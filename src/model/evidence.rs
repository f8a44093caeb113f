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
    NewError = "new-error", Circumstantial, "no other PR drew this error, in two weeks of mail or more";
    RecurringFailure = "recurring-failure", Unrelated,
        "the same failure hit other authors' PRs, more than two days apart";
    RecurringTest = "recurring-test", Unrelated,
        "this test failed on this builder for other authors' PRs, more than two days apart";
    DiskFull = "disk-full", Unrelated, "the worker's disk was full";
    CompilerKilled = "compiler-killed", Unrelated,
        "the compiler was killed, as happens when a worker runs out of memory";
    CheckoutFailed = "checkout-failed", Unrelated, "the worker couldn't check out the source";
    MachineFault = "machine-fault", Unrelated, "the log shows a fault of the machine";
    SharedWithNeighbour = "shared-with-neighbour", Doubt,
        "another PR drew the same failure within two days, and is at least as likely to have caused it";
}
