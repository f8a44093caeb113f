//! The rows of `pull_requests` and `commits`.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::facts::make_set;
use crate::model::time::{dated_first, hours_between};
use crate::model::{CommitRow, PullRequest, Time};
use crate::resolve::blame::Blame;
use crate::resolve::builds::FailedBuild;
use crate::resolve::repository::{Commit, CommitId, Main, Pr};

/// What became of a commit.
struct Fate<'a> {
    revert: Option<&'a Commit>,
    reland: Option<&'a Commit>,
    fix: Option<&'a Commit>,
    /// The PRs that it reverts and relands.
    reverts: Vec<i64>,
    relands: Vec<i64>,
}

impl<'a> Fate<'a> {
    fn of(commit: &Commit, main: &'a Main, blame: &Blame<'a>) -> Self {
        let links = main.reverts.of(commit);
        let prs = |ids: &[CommitId]| {
            let mut prs = Vec::from_iter(ids.iter().filter_map(|id| main.commits[*id].pr_number()));
            make_set(&mut prs);
            prs
        };
        Fate {
            revert: links.first_revert.map(|id| &main.commits[id]),
            reland: links.first_reland.map(|id| &main.commits[id]),
            fix: blame.fixes.get(&commit.id).copied(),
            reverts: prs(&[&links.reverts[..], &links.takes_out_again].concat()),
            relands: prs(&links.relands),
        }
    }
}

fn hash(commit: Option<&Commit>) -> Option<String> {
    commit?.hash.clone()
}

/// In time order, with the undated last.
pub fn all(main: &Main, blame: &Blame<'_>) -> Vec<CommitRow> {
    let row = |commit: &Commit| {
        let Fate { revert, reland, fix, reverts, relands } = Fate::of(commit, main, blame);
        Some(CommitRow {
            hash: commit.hash.clone()?,
            time: commit.time,
            author_name: commit.author_name.clone(),
            title: commit.title.clone(),
            pr: if commit.on_main { commit.pr_number() } else { commit.number_in_title },
            on_main: commit.on_main,
            projects: commit.projects.clone(),
            files: commit.files.clone(),
            reverts,
            relands,
            repository: commit
                .repository
                .as_ref()
                .or(main.repository.as_ref().filter(|_| commit.on_main))
                .cloned(),
            author: commit.author.clone(),
            targets: commit.targets().filter(|_| commit.on_main),
            revert_commit: hash(revert),
            reland_commit: hash(reland),
            fix_commit: hash(fix),
        })
    };
    let mut commits = Vec::from_iter(main.commits.iter());
    commits.sort_by_key(|commit| (dated_first(commit.time), &commit.hash));
    commits.into_par_iter().filter_map(row).collect()
}

/// `last_mail` is where the mail ends.
pub fn pull_requests(
    main: &Main,
    blame: &Blame<'_>,
    failed: &[&FailedBuild],
    last_mail: Option<Time>,
) -> Vec<PullRequest> {
    let mut reports: HashMap<i64, i64> = HashMap::default();
    for pr in failed.iter().filter_map(|build| build.report.pr) {
        *reports.entry(pr).or_default() += 1;
    }
    let culprits: HashSet<CommitId> =
        blame.incidents.iter().filter_map(|incident| Some(incident.culprit?.0.id)).collect();
    let earlier_merges = earlier_merges(main);
    let row = |(pr, commit): (&Pr, &Commit)| {
        let Fate { revert, reland, fix, reverts, relands } = Fate::of(commit, main, blame);
        let time = |other: Option<&Commit>| other?.time;
        // The mail may hold its review, but can't hold the reports on its merge.
        let is_after_the_mail = last_mail.is_some() && commit.time > last_mail;
        PullRequest {
            pr: pr.number,
            title: pr.title.clone(),
            author: commit.author.clone(),
            author_source: pr.author_source,
            author_login: pr.author_login.clone(),
            author_name: pr.author_name.clone(),
            projects: pr.projects.clone(),
            targets: pr.targets.clone(),
            files: pr.files.clone(),
            commit: commit.hash.clone(),
            merged_at: commit.time,
            reverted_at: time(revert),
            hours_to_revert: hours_between(commit.time, time(revert)),
            revert_commit: hash(revert),
            reverted_by: revert.and_then(Commit::pr_number),
            relanded_at: time(reland),
            reland_commit: hash(reland),
            relanded_by: reland.and_then(Commit::pr_number),
            reverts,
            relands,
            lines_added: pr.lines_added,
            lines_removed: pr.lines_removed,
            fixed_at: time(fix),
            fix_commit: hash(fix),
            fixed_by: fix.and_then(Commit::pr_number),
            hours_to_fix: hours_between(commit.time, time(fix)),
            only_in_history: (pr.only_in_history || is_after_the_mail)
                && !reports.contains_key(&pr.number),
            reports: reports.get(&pr.number).copied().unwrap_or_default(),
            is_culprit: culprits.contains(&commit.id),
            earlier_merges: earlier_merges.get(&commit.id).copied(),
            repository: main.repository.clone(),
        }
    };
    Vec::from_iter(main.commits.prs()).into_par_iter().map(row).collect()
}

/// How many PRs of its author had merged before each.
fn earlier_merges(main: &Main) -> HashMap<CommitId, i64> {
    let mut merged = Vec::from_iter(
        main.commits.prs().map(|(_, commit)| commit).filter(|commit| commit.time.is_some()),
    );
    merged.sort_by_key(|commit| commit.time);
    let (mut counts, mut earlier) = (HashMap::<&String, i64>::default(), HashMap::default());
    for commit in merged {
        if let Some(author) = &commit.author {
            let count = counts.entry(author).or_default();
            earlier.insert(commit.id, *count);
            *count += 1;
        }
    }
    earlier
}
