//! What a failure takes from its PR.

use crate::bots::NEW_FAILURE;
use crate::model::{Failure, Position, PullRequest};

impl Failure {
    /// Whether this build turned its builder red. Only those count in verdicts and rates, since
    /// other mail repeats an existing failure.
    pub fn is_green_to_red(&self) -> bool {
        self.status == NEW_FAILURE
    }

    /// Fills the columns that come from the PR.
    pub fn describe(&mut self, pull_request: &PullRequest) {
        self.pr_title = pull_request.title.clone();
        self.pr_author = pull_request.author.clone();
        self.author_source = pull_request.author_source;
        self.author_login = pull_request.author_login.clone();
        self.author_name = pull_request.author_name.clone();
        self.pr_targets = pull_request.targets.clone();
        self.pr_projects = pull_request.projects.clone();
        let is_inside =
            self.failing_target.as_deref().and_then(|backend| pull_request.touches(backend));
        self.origin =
            is_inside.map(|is_inside| if is_inside { Position::Inside } else { Position::Outside });
    }
}

impl PullRequest {
    /// Whether the title names the backend or the files lie in it. Unknown without either.
    pub fn touches(&self, backend: &str) -> Option<bool> {
        let in_files = crate::llvm::backends::changed_in(self.files.as_deref().unwrap_or_default())
            .contains(backend);
        Some(in_files || self.targets.as_ref()?.iter().any(|target| target == backend))
    }
}
