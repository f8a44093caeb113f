//! Matches the verdicts in a user's rules to the failed builds.

use anyhow::{Result, bail};
use foldhash::HashMap;

use crate::corrections::{Corrections, Culprit, Entry, Ruled};
use crate::model::Verdict;
use crate::resolve::builds::FailedBuild;
use crate::resolve::repository::{CommitId, Commits};

pub struct Correction<'a> {
    pub verdict: Verdict,
    pub culprit: Option<CommitId>,
    pub reason: &'a str,
}

#[derive(Default)]
pub struct Corrected<'a> {
    /// By the failure's id.
    pub of: HashMap<String, Correction<'a>>,
    /// The line of each correction that found less than it names, with a sentence about it.
    pub notes: Vec<(usize, String)>,
}

impl<'a> Corrected<'a> {
    /// `commits` gains any PR that only a correction names.
    pub fn find(
        corrections: &'a Corrections,
        failed: &[&FailedBuild],
        commits: &mut Commits,
    ) -> Result<Self> {
        let mut builds: HashMap<String, &FailedBuild> = HashMap::default();
        for build in failed.iter().filter(|_| !corrections.verdicts.is_empty()) {
            builds.insert(build.id.clone(), build);
            // If two builds have the same URL, the correction applies to the earlier one.
            for address in build.addresses() {
                builds.entry(address).or_insert(build);
            }
        }
        let mut all = Corrected::default();
        let mut matched: HashMap<&String, &Entry<Ruled>> = HashMap::default();
        for (key, entry @ Entry { line, value }) in &corrections.verdicts {
            let Some(build) = builds.get(key) else {
                all.notes.push((*line, format!("no failure in the input is `{key}`")));
                continue;
            };
            if let Some(other) =
                matched.insert(&build.id, entry).filter(|other| other.value != *value)
            {
                bail!(
                    "line {line}: this conflicts with what line {} says of {}",
                    other.line,
                    build.name()
                );
            }
            let culprit = value
                .culprit
                .as_ref()
                .and_then(|culprit| all.find_culprit(culprit, *line, commits));
            if let Some(((id, named), notified)) =
                culprit.zip(value.culprit.as_ref()).zip(build.report.pr)
                && (commits[id].pr_number() == Some(notified))
                    != (value.verdict == Verdict::Related)
            {
                bail!(
                    "line {line}: the failure was reported on #{notified}, so it can't be {} and have the culprit {named}",
                    value.verdict
                );
            }
            all.of.insert(
                build.id.clone(),
                Correction { verdict: value.verdict, culprit, reason: &value.reason },
            );
        }
        Ok(all)
    }

    fn find_culprit(
        &mut self,
        culprit: &Culprit,
        line: usize,
        commits: &mut Commits,
    ) -> Option<CommitId> {
        let known = match culprit {
            Culprit::Pr(pr) => commits.of_pr(*pr),
            Culprit::Commit(hash) => commits.named(hash),
        };
        if let Some(commit) = known {
            return Some(commit.id);
        }
        let (id, outcome) = match culprit {
            Culprit::Pr(pr) => (Some(commits.add_pr(*pr)), "but the correction still applies"),
            Culprit::Commit(_) => (None, "so only the verdict applies"),
        };
        self.notes.push((line, format!("the culprit {culprit} is not in the input, {outcome}")));
        id
    }
}
