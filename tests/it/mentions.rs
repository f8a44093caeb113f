//! The builds that people link.

use serde_json::{Value, json};
use synth::containers::Container;

use crate::story::*;
use crate::support::*;

fn link(builder: u32, build: u32) -> String {
    format!("{SERVER}/#/builders/{builder}/builds/{build}")
}

fn mentions(sandbox: &Sandbox, columns: &[&str]) -> Value {
    sandbox.table("buildsift-out/mentions").iter().map(|row| pick(row, columns)).collect()
}

fn reverted(story: Story, hour: i64, pr: i64, words: &str) -> Story {
    story.push(
        hour,
        &format!("Revert it\n\nThis reverts commit {}.\n\n{words}", hash(pr)),
        "llvm/lib/b.cpp",
    )
}

/// PR 10 merges, and the bot tells PR 11 of a test failure.
fn story() -> Story {
    let merged = Story::default().merge(10, "llvm/lib/a.cpp").merge(11, "llvm/lib/b.cpp");
    merged.report(11, "fast", &test_failure("LLVM :: a.ll", "x"))
}

#[test]
fn a_link_counts_once_wherever_a_person_wrote_it() {
    let hunk = format!("================\n@@ -1 +1 @@\n+// {}\n----------------", link(9, 1));
    let patch =
        format!("From {} Mon Sep 17 00:00:00 2001\n\ndiff --git a/a b/a\n+{}", hash(1), link(9, 2));
    let story = story()
        .mail(12, 10, &format!("jo wrote:\n\nIs [this]({}) yours? Or {}/steps/2.", link(1, 11).replace("https", "http"), link(1, 7)))
        .mail(13, 10, &format!("{hunk}\nal wrote:\n\nThis line broke {}", link(2, 1)))
        .mail(14, 10, &format!("https://github.com/bo commented:\n\nAlso {}", link(2, 2)))
        .mail(15, 20, &format!("https://github.com/cy created https://github.com/llvm/llvm-project/pull/20\n\nFor {}\n\n{patch}", link(2, 3)))
        .push(16, &format!("Deflake (#20)\n\nSeen in {}", link(2, 4)), "llvm/lib/c.cpp");
    let sandbox = story.mine();
    let expected = json!([
        ["comment", 10, "jo", link(1, 11), "fast", "Is [this]([link]) yours? Or [link]."],
        ["comment", 10, "jo", link(1, 7), "fast", "Is [this]([link]) yours? Or [link]."],
        ["comment", 10, "al", link(2, 1), null, "This line broke [link]"],
        ["comment", 10, "bo", link(2, 2), null, "Also [link]"],
        ["description", 20, "cy", link(2, 3), null, "For [link]"],
        ["commit", 20, "Dev 16", link(2, 4), null, "Deflake (#20) Seen in [link]"],
    ]);
    let columns = ["place", "pr", "author", "url", "builder", "text"];
    assert_eq!(mentions(&sandbox, &columns), expected);
    let reported = &sandbox.table("buildsift-out/failures")[0];
    let joined = mentions(&sandbox, &["failure_id", "builder_id", "build"]);
    assert_eq!(
        json!([joined[0], joined[1]]),
        json!([[reported["failure_id"], 1, 11], [null, 1, 7]])
    );
    assert_eq!(
        pick(reported, &["verdict", "incident_id"]),
        json!(["unknown", null]),
        "a comment is no proof"
    );

    sandbox.write("in/other", Container::Subscriber.write_all(&story.mails, "cfe-commits"));
    sandbox.ok("mine buildsift-out in");
    assert_eq!(mentions(&sandbox, &columns), expected);
}

#[test]
fn quotes_pastes_patches_and_bots_are_no_mentions() {
    let story = story();
    let bot = story.mails[2].body.clone();
    let story = story
        .mail(12, 11, &format!("jo wrote:\n\n> {}\n\nNot mine.", bot.replace('\n', "\n> ")))
        .mail(13, 11, &format!("jo wrote:\n\nI got this:\n{bot}"))
        .mail(14, 11, &format!("jo wrote:\n\n```diff\n+// {}\n```", link(1, 1)))
        .mail(
            15,
            11,
            &format!(
                "https://github.com/jo updated https://github.com/llvm/llvm-project/pull/11\n\n{}",
                link(1, 2)
            ),
        )
        .mail(16, 11, &format!("github-actions[bot] wrote:\n\nSee {}", link(1, 3)));
    assert_eq!(mentions(&story.mine(), &["url"]), json!([]));
}

#[test]
fn long_words_are_cut_around_the_link() {
    let words = format!(
        "jo wrote:\n\n{} just before {} just after {}",
        "é ".repeat(400),
        link(1, 1),
        "ü ".repeat(400)
    );
    let text = mentions(&story().mail(12, 10, &words).mine(), &["text"])[0][0]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(
        text.starts_with('…')
            && text.ends_with('…')
            && text.contains("just before [link] just after"),
        "{text}"
    );
    assert_eq!(text.chars().count(), 300);
}

#[test]
fn a_repair_that_names_its_culprit_and_links_a_build_is_an_incident_with_no_report() {
    let merged = || Story::default().merge(10, "llvm/lib/a.cpp").merge(11, "llvm/lib/b.cpp");
    let columns = ["pr", "failures", "builders", "ended_by", "hours_broken", "state", "url"];
    let words = format!("It broke {} and {}", link(5, 1), link(6, 1));
    for (story, by) in [
        (reverted(merged(), 13, 10, &words), "revert"),
        (merged().push(13, &format!("Fix after #10\n\n{words}"), "llvm/lib/c.cpp"), "fix"),
    ] {
        let sandbox = story.mine();
        assert_eq!(
            incidents(&sandbox, &columns),
            json!([[10, 0, 2, by, 3.0, "repaired", link(5, 1)]])
        );
        assert_eq!(sandbox.json("incidents --since 2025-01-01")[0]["pr"], 10);
        assert_eq!(sandbox.json("incidents --builder b"), json!([]));
        sandbox
            .ok(&format!("explain {}/steps/1", link(6, 1)))
            .prints("the breakage of #10")
            .prints("It broke [link] and");
        sandbox
            .ok("explain 10")
            .prints("What people said")
            .prints("2025-01-01 13:00 UTC")
            .prints(&hash(13));
        // A slow builder's report joins it, and it keeps its id.
        let mut later = story.report(10, "slow", &compile_error("x"));
        later.mails.last_mut().unwrap().time = at(15);
        assert_eq!(
            incidents(&later.mine(), &["incident_id", "failures"]),
            json!([[incidents(&sandbox, &["incident_id"])[0][0], 1]])
        );
    }
    assert_eq!(
        incidents(&merged().push(13, &format!("Fix a bot\n\n{words}"), "a").mine(), &["pr"]),
        json!([])
    );
    let both = merged().push(13, &format!("Revert two\n\nReverts #10 and #11.\n\n{words}"), "a");
    assert_eq!(incidents(&both.mine(), &["pr", "failures"]), json!([[null, 0]]));
}

#[test]
fn a_revert_pins_the_failure_that_it_links_on_the_reverted_pr() {
    let on_two = story().report(11, "other", &test_failure("LLVM :: a.ll", "x"));
    assert!(on_two.judged(11).starts_with("related"));
    let sandbox = reverted(on_two, 13, 10, &link(1, 11)).mine();
    assert_eq!(judged(&sandbox, 11), ["unrelated confirmed other-culprit"; 2]);
    assert_eq!(
        incidents(&sandbox, &["pr", "culprit_source", "failures", "bystanders"]),
        json!([[10, "link", 2, [11]]])
    );
}

#[test]
fn words_stay_text_and_pseudonyms_leave_them_out() {
    let sandbox =
        reverted(story(), 13, 10, &format!("Sorry @jodoe, <b>*this*</b> broke {}", link(1, 11)))
            .mine();
    let post = sandbox
        .ok("digest")
        .prints("<b>*this*</b> broke [link]`")
        .prints("[2025-01-01 13:00 UTC](https://github.com/")
        .out;
    assert!(!post.contains("jodoe"), "{post}");
    sandbox.ok("report -o plain.html");
    sandbox.ok("report --pseudonyms -o hidden.html");
    assert!(sandbox.read("plain.html").contains("Sorry @jodoe, \\u003cb>"));
    assert!(
        !sandbox.read("hidden.html").contains("Sorry")
            && !sandbox.ok("digest --pseudonyms").out.contains("Sorry")
    );
}

#[test]
fn an_older_dataset_says_that_it_has_no_mentions() {
    Sandbox::new().ok("explain 93090 ~/tests/fixtures/format-2").warns("has no mentions");
}
