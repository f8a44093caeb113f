//! What is said of a failure when the data ends soon after it.

use serde_json::json;

use crate::story::{Story, TIMEOUT, judged, test_failure};
use crate::support::*;

/// The builder has failed in this way on three earlier PRs, and does so again on PR 300.
fn usual(log: &str) -> Story {
    let add =
        |story: Story, pr| story.merge(pr, &format!("llvm/lib/{pr}.cpp")).report(pr, "slow", log);
    [1, 100, 200, 300].into_iter().fold(Story::default(), add)
}

#[test]
fn a_usual_timeout_clears_a_pr_only_once_other_builders_have_had_time() {
    let sandbox = usual(TIMEOUT).mine();
    assert_eq!(judged(&sandbox, 300), ["unknown habitual-timeout too-early"]);
    let cleared = "unrelated likely habitual-timeout";
    assert_eq!(judged(&sandbox, 200), [cleared]);
    assert_eq!(usual(TIMEOUT).merge(304, "lld/a.cpp").judged(300), cleared);
}

#[test]
fn a_failure_that_recurs_in_the_same_words_clears_a_pr_at_once() {
    let story = usual(&test_failure("LLVM :: Part/racy.ll", "order"));
    assert_eq!(story.judged(300), "unrelated likely recurring-failure recurring-test");
}

#[test]
fn a_young_verdict_says_that_it_may_change_and_what_would_settle_it() {
    let sandbox = usual(TIMEOUT).mine();
    assert_eq!(
        column(&sandbox.table("buildsift-out/failures"), "provisional"),
        [false, false, false, true]
    );
    sandbox
        .ok("explain 300")
        .prints("this may change")
        .prints("the next build of slow")
        .prints("a revert or fix of this PR");
    assert!(!sandbox.ok("explain 200").out.contains("may change"));

    let confirmed = usual(TIMEOUT).builds("slow", 299, &[0, 2, 0]).mine();
    assert_eq!(
        pick(&confirmed.json("explain 300")["causes"][0], &["confidence", "settled_by"]),
        json!(["confirmed", []])
    );
}
