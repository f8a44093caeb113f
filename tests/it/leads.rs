//! The leads that an error's notes and names give.

use crate::story::{Story, at, commit_mail, hash};
use crate::support::*;

const HEADER: &str = "llvm/include/llvm/Ladder.h";

#[test]
fn a_real_note_that_points_into_a_changed_header_is_a_lead() {
    let evidence = |file: &str| {
        let sandbox = Sandbox::new();
        sandbox.write(
            "commit",
            volume(&[commit_mail(at(0), &hash(1), "Dev", "Track it (#144947)", file)]),
        );
        sandbox.json("explain 144947 commit ~/data/real/pr-144947.txt")["causes"][0]["evidence"]
            .to_string()
    };
    assert_eq!(evidence("llvm/include/llvm/CodeGen/SelectionDAG.h"), r#"["changed-note-file"]"#);
    assert_eq!(evidence(HEADER), "[]");
}

#[test]
fn a_note_counts_only_for_its_own_error_in_each_compilers_layout() {
    let judged = |lines: &str| {
        let log = format!("FAILED: b.o\n{}", lines.replace("HEADER", HEADER));
        Story::default().merge(1, HEADER).report(1, "alpha", &log).judged(1)
    };
    let error = "/w/llvm-project/llvm/lib/b.cpp:3:1: error: no match";
    for lines in [
        format!("{error}\n/w/llvm-project/HEADER:9:2: note: candidate"),
        "C:\\w\\llvm-project\\llvm\\lib\\b.cpp(3): error C2660: no match\nC:/w/llvm-project/HEADER(9,2): note: see declaration".to_owned(),
    ] {
        assert_eq!(judged(&lines), "unknown changed-note-file", "{lines}");
    }
    let of_warning =
        "/w/llvm-project/llvm/lib/b.cpp:5:1: warning: old\n/w/llvm-project/HEADER:9:2: note: here";
    assert_eq!(judged(&format!("{error}\n{of_warning}")), "unknown");
}

/// Merges a PR whose mail has this hunk in the header.
fn patch(story: Story, pr: i64, hunk: &str) -> Story {
    let mut story = story.merge(pr, HEADER);
    story.mails.last_mut().unwrap().body += hunk;
    story
}

#[test]
fn an_error_that_names_what_a_patch_renames_is_a_lead_and_lasts_in_a_dataset() {
    let renamed = patch(Story::default(), 1, "-  void climbUp();\n+  void ascend();\n");
    let report = |story: Story, name: &str| {
        story.report(1, "alpha", &compile_error(&format!("no member named '{name}' in 'Ladder'")))
    };
    assert_eq!(report(renamed.clone(), "descend").judged(1), "unknown");
    let story = report(renamed, "climbUp");
    assert_eq!(story.judged(1), "unknown changed-name");
    assert_eq!(
        story.clone().builds("alpha", 0, &[0, 2, 2]).judged(1),
        "related confirmed changed-name stayed-red"
    );

    let sandbox = story.mine();
    sandbox.ok("mine buildsift-out -o again");
    assert_eq!(sandbox.table("again/failures")[0]["evidence"][0], "changed-name");

    let common = (2..9).fold(story, |story, pr| patch(story, pr, "+  climbUp();\n"));
    assert_eq!(common.judged(1), "unknown");
}
