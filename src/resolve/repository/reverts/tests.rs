use std::collections::BTreeMap;

use super::*;
use crate::facts::Commit;
use crate::facts::subject::split_merged_pr;
use crate::model::Time;
use crate::resolve::repository::people::People;

/// The hour and the PR of a commit, with 0 for a direct push.
type Event = Option<(i64, i64)>;

/// The merge, first revert and first reland of each PR.
///
/// Each commit is a first line, and its body or what it reverts; the nth has the hash `n` forty times.
fn history(commits: &[(&str, &str)]) -> BTreeMap<i64, [Event; 3]> {
    let mut changes = AllChanges::default();
    let hashes: Vec<String> =
        (0..commits.len()).map(|index| index.to_string().repeat(40)).collect();
    for (index, (first_line, references)) in commits.iter().enumerate() {
        let (title, pr) = split_merged_pr(first_line);
        changes.commits.insert(
            hashes[index].as_str().into(),
            std::borrow::Cow::Owned(Commit {
                hash: index.to_string().repeat(40),
                time: Time::from_timestamp(3600 * index as i64, 0),
                title: Some(title.into()),
                pr,
                on_main: true,
                references: references::find(
                    title,
                    &if references.contains(' ') {
                        references.to_string()
                    } else {
                        format!("This reverts {references}")
                    },
                    llvm::repository(),
                ),
                ..Commit::default()
            }),
        );
    }
    let mut commits = Commits::of(&changes, &[], |_| false, &People::new(&changes));
    let reverts = Reverts::link(&changes, &mut commits);
    let event = |id: Option<CommitId>| {
        let commit = &commits[id?];
        Some((commit.time?.timestamp() / 3600, commit.pr_number().unwrap_or(0)))
    };
    let events = commits.prs().map(|(pr, commit)| {
        let links = reverts.of(commit);
        (pr.number, [Some(commit.id), links.first_revert, links.first_reland].map(event))
    });
    events.collect()
}

#[test]
fn every_form_of_revert_meets_every_form_of_reland() {
    let reverts = [
        ("Revert \"x\" (#2)", "#1"),
        ("Revert \"x (#1)\"", "0000000"),
        ("Revert \"x (#1)\"", ""),
        ("Revert \"x\" (#1)", "0000000"),
        ("[A] Back out x", "0000000"),
    ];
    let relands = [
        ("Reapply \"x\" (#3)", "1111111"),
        ("Reapply \"x (#1)\" (#2) (#3)", ""),
        ("Reland x (#3)", ""),
        ("Reland x (#1)", ""),
        ("Revert \"Revert \"x\"\" (#3)", "1111111"),
        ("x (#1)", ""),
    ];
    for (revert, reland) in
        reverts.iter().flat_map(|revert| relands.iter().map(move |reland| (revert, reland)))
    {
        let rows = history(&[("x (#1)", ""), *revert, *reland]);
        assert_eq!(
            rows[&1].map(|event| event.map(|(hour, _)| hour)),
            [Some(0), Some(1), Some(2)],
            "{revert:?} {reland:?}"
        );
        assert_eq!(
            rows.values().filter(|[_, revert, _]| revert.is_some()).count(),
            1,
            "{revert:?} {reland:?}"
        );
    }
}

#[test]
fn reverting_a_reland_reverts_the_relands_pr() {
    let rows = history(&[
        ("x (#1)", ""),
        ("Revert \"x\" (#2)", "#1"),
        ("Reapply \"x (#1)\" (#3)", "1111111"),
        ("Revert \"Reapply \"x (#1)\" (#3)\"", ""),
    ]);
    assert_eq!(rows[&1], [Some((0, 1)), Some((1, 2)), Some((2, 3))]);
    assert_eq!(rows[&3], [Some((2, 3)), Some((3, 0)), None]);
}

/// Each PR that is reverted or relanded, as `1 out 2 back 3`, with 0 for a direct push.
fn links(commits: &[(&str, &str)]) -> String {
    let words = history(commits).into_iter().filter_map(|(pr, [_, revert, reland])| {
        let out = revert.map(|(_, by)| format!(" out {by}"));
        let back = reland.map(|(_, by)| format!(" back {by}"));
        let links = out.unwrap_or_default() + &back.unwrap_or_default();
        (!links.is_empty()).then(|| format!("{pr}{links}"))
    });
    words.collect::<Vec<_>>().join(", ")
}

#[test]
fn a_reland_may_say_so_in_many_ways_or_not_at_all() {
    for reland in [
        ("x (#3)", ""),
        ("x (take 2) (#3)", ""),
        ("[A] Recommit: x (#3)", ""),
        ("[Reland] x (#3)", ""),
        ("Re-land 'x (#1)' with a fix (#3)", ""),
        ("Reland #1 (#3)", ""),
        ("y (#3)", "Original PR: #1"),
        ("y (#3)", "This was reverted in #2, and is mended now."),
        ("y (#3)", "Reverts llvm/llvm-project#2"),
        ("Reland \"x\" (#3)", "This reverts commit 0000000."),
        ("Reapply \"x\" (#3)", "This reverts commit 9999999."),
    ] {
        assert_eq!(
            links(&[("x (#1)", ""), ("Revert \"x\" (#2)", "#1"), reland]),
            "1 out 2 back 3",
            "{reland:?}"
        );
    }
}

#[test]
fn a_mention_or_a_namesake_blames_nobody() {
    for later in [
        ("Revert \"Fix the build after #1\"", ""),
        ("Revert \"Handle the case (#1) of zero\"", ""),
        ("Revert \"x\"", "This reverts commit 9999999."),
        ("Revert to x", ""),
        ("x (#3)", ""),
        ("y (#3)", "The original patch #1 lacked a test."),
    ] {
        assert_eq!(links(&[("x (#1)", ""), later]), "", "{later:?}");
    }
    assert_eq!(
        links(&[("x (#1)", ""), ("Format it (#1)", ""), ("Revert \"Format it (#1)\"", "1111111")]),
        ""
    );
    assert_eq!(
        links(&[
            ("x", ""),
            ("Revert \"x\" (#2)", "0000000"),
            ("Revert \"Revert \"x\"\" (#3)", "#2")
        ]),
        ""
    );
}

#[test]
fn a_reland_claims_no_fix_that_stayed_in_the_tree() {
    for body in
        ["Relands #1, fix #4 having mended it.", "Relands #1 and the fix #4.", "Reland of #1 (#4)."]
    {
        let commits =
            [("x (#1)", ""), ("Revert \"x\" (#2)", "#1"), ("z (#4)", ""), ("y (#3)", body)];
        assert_eq!(links(&commits), "1 out 2 back 3", "{body}");
    }
}
