//! The columns whose values come from a fixed set.

use super::named_enum;

named_enum! {
    /// The kind of a failure's cause.
    #[derive(Default)]
    pub enum Kind {
        Compile = "compile",
        Link = "link",
        Configure = "configure",
        Docs = "docs",
        Test = "test",
        Timeout = "timeout",
        Infrastructure = "infrastructure",
        #[default]
        Unknown = "unknown",
    }
}

named_enum! {
    /// Whether a suspect caused a failure. The verdict that points most at it comes first.
    #[derive(Default)]
    pub enum Verdict {
        Related = "related",
        #[default]
        Unknown = "unknown",
        Unrelated = "unrelated",
    }
}

named_enum! {
    /// How sure a verdict is.
    pub enum Confidence {
        /// A revert, a fix or the builder's next build bears it out.
        Confirmed = "confirmed",
        Likely = "likely",
    }
}

named_enum! {
    /// How a report was sent.
    #[derive(Default)]
    pub enum Source {
        #[default]
        Comment = "comment",
        Mail = "mail",
        /// Known only from the log on its server.
        Build = "build",
    }
}

named_enum! {
    /// Where a person linked a build.
    #[derive(Default)]
    pub enum Place {
        #[default]
        Comment = "comment",
        Description = "description",
        Commit = "commit",
    }
}

named_enum! {
    /// What told who a PR's author is, the most trusted first.
    pub enum AuthorSource {
        Created = "created",
        Summary = "summary",
        CommitLogin = "commit-login",
        CommitName = "commit-name",
    }
}

named_enum! {
    /// Whether a PR is inside or outside the backend that fails.
    pub enum Position {
        Inside = "inside",
        Outside = "outside",
    }
}

named_enum! {
    /// What runs on a PR before it merges.
    #[derive(Default)]
    pub enum Check {
        #[default]
        Tests = "tests",
        Format = "format",
        Lint = "lint",
        Abi = "abi",
    }
}

named_enum! {
    /// How a check ended.
    #[derive(Default)]
    pub enum Outcome {
        #[default]
        Failure = "failure",
        Success = "success",
    }
}

named_enum! {
    /// What ended an incident.
    pub enum Ending {
        Revert = "revert",
        Fix = "fix",
    }
}

named_enum! {
    /// Whether an incident is over.
    #[derive(Default)]
    pub enum State {
        Repaired = "repaired",
        /// No repair is known, but its builders have passed since.
        Recovered = "recovered",
        /// It was seen lately, and nothing shows an end.
        Open = "open",
        #[default]
        Unknown = "unknown",
    }
}

named_enum! {
    /// What names an incident's culprit.
    pub enum CulpritSource {
        Verdict = "verdict",
        /// Nothing but its revert or fix points to it.
        Ending = "ending",
        /// It was the only recent commit to change what fails, and was then reverted or fixed.
        ChangedFile = "changed-file",
        /// Its revert or fix links the build that it broke.
        Link = "link",
        Corrected = "corrected",
        /// Of the commits since the builders' last passes, the evidence singles it out.
        Suspects = "suspects",
        /// A bot bisected the failure to it.
        Bisected = "bisected",
    }
}
