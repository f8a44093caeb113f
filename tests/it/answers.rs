//! "Was it me?": the answer and the next step, the test's history, and pasted comments.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::story::*;
use crate::support::*;

const TEST: &str = "LLVM :: Sim/a.ll";

/// The verdict and the action, after a check that the text opens with the same two lines.
fn answer(story: &Story, what: &str) -> (String, String) {
    let sandbox = story.mine();
    let json = sandbox.json(&format!("explain {what}"));
    let [answer, step, action] =
        ["answer", "next_step", "action"].map(|name| json[name].as_str().unwrap());
    let opening = format!("{answer}\nNext: {step}\n");
    assert!(sandbox.ok(&format!("explain {what}")).out.starts_with(&opening));
    (format!("{} {action}", field(&json, "verdict").as_str().unwrap_or("-")), opening)
}

#[track_caller]
fn assert_answer(story: &Story, what: &str, expected: &str, words: &[&str]) {
    let (found, text) = answer(story, what);
    assert!(found == expected && words.iter().all(|part| text.contains(part)), "{found}: {text}");
}

#[test]
fn the_first_lines_say_whether_it_was_the_pr_and_what_to_do() {
    let error = compile_error("x");
    let guilty = Story::default().merge(100, "llvm/lib/a.cpp").report(100, "b", &error);
    let git = format!("git revert {}", &hash(100)[..12]);
    assert_answer(&guilty, "100", "related revert", &["Yes: ", "llvm/lib/a.cpp on b", &git]);
    assert_answer(&guilty.clone().revert(102, 100), "100", "related fix", &["then reland"]);
    let fixed = guilty.clone().push(102, "Fix the build after #100", "llvm/lib/a.cpp");
    assert_answer(&fixed, "100", "related nothing", &["has fixed it"]);

    let bystander = guilty.merge(101, "llvm/lib/b.cpp").report(101, "c", &error);
    assert_answer(&bystander, "101", "unrelated nothing", &["No", "#100 broke llvm/lib/a.cpp"]);

    let unclear =
        Story::default().merge(100, "llvm/lib/a.cpp").report(100, "b", &test_failure(TEST, "x"));
    assert_answer(
        &unclear,
        "100",
        "unknown wait",
        &["Can't tell yet", "Wait for build 101 of b", "/builds/101"],
    );
    let flake = unclear.builds("b", 99, &[0, 2, 0]);
    assert_answer(&flake, "100", "unrelated tell-owner", &["is flaky", "the owner of b"]);
    let full = compile_error("error closing a.s: No space left on device");
    let machine = Story::default().merge(100, "llvm/lib/z.cpp").report(100, "b", &full);
    assert_answer(&machine, "100", "unrelated tell-owner", &["disk was full", "the owner of b"]);

    let quiet = Story::default().merge(100, "llvm/lib/a.cpp").merge(200, "llvm/lib/b.cpp");
    assert_answer(&quiet, "100", "- nothing", &["No failure", "ends on 2025-01-09"]);
    assert_answer(&quiet, "200", "- fetch", &["in a few hours"]);
}

#[test]
fn an_innocent_build_doesnt_hide_that_its_pr_broke_another() {
    let full =
        compile_error("error closing a.s: No space left on device").replace("a.cpp", "z.cpp");
    let story = Story::default().merge(100, "llvm/lib/a.cpp").report(100, "b", &compile_error("x"));
    let url = format!("{SERVER}/#/builders/2/builds/100");
    assert_answer(
        &story.report(100, "c", &full),
        &url,
        "unrelated tell-owner",
        &["broke something else"],
    );
}

#[test]
fn a_tests_history_has_every_builder_and_every_way_that_it_failed() {
    let test = |platform: &str| format!("ThreadSanitizer-{platform} :: a.cpp");
    let second =
        format!("{}\n{}", test_failure(TEST, "other"), test_failure(&test("x86_64"), "third"));
    let logs = [
        (10, "arm", test_failure(&test("aarch64"), "first")),
        (90, "x86", second),
        (200, "x86", test_failure(&test("x86_64"), "own")),
        (300, "x86", test_failure(&test("x86_64"), "last")),
        (310, "x86", test_failure("ThreadSanitizer-x86_64 :: b.cpp", "own")),
    ];
    let mut story = Story::default();
    for (pr, builder, log) in &logs {
        story = story.merge(*pr, "llvm/lib/a.cpp").report(*pr, builder, log);
    }
    // A slow builder reports an earlier PR after the one in question has merged.
    story = story.merge(199, "llvm/lib/a.cpp").report(199, "slow", &logs[2].2);
    story.mails.last_mut().unwrap().time = at(205);
    let sandbox = story.mine();

    let history = &sandbox.json("explain 200")["causes"][0]["history"];
    let names = ["failures", "before_commit", "first_seen"];
    assert_eq!(pick(history, &names), json!([5, 3, "2025-01-01T10:30:00Z"]));
    let by_builder = |history: &Value, names: &[&str]| -> Value {
        history["builders"].as_array().unwrap().iter().map(|row| pick(row, names)).collect()
    };
    assert_eq!(
        by_builder(history, &["builder", "failures", "before_commit"]),
        json!([["x86", 3, 1], ["arm", 1, 1], ["slow", 1, 1]])
    );
    sandbox
        .ok("explain 200")
        .prints("3 times before this PR")
        .prints("x86   3 times, 2025-01-04 to 2025-01-13");
    sandbox.ok("explain 10").prints("never before this PR");

    sandbox.write("log", test_failure(&test("x86_64"), "words that no log had"));
    let found = sandbox.json("diagnose log buildsift-out");
    assert_eq!(found["sightings"].as_array().unwrap().len(), 5);
    let names = ["builder", "failures", "first_seen"];
    assert_eq!(by_builder(&found["history"], &names), by_builder(history, &names));
    sandbox.ok("diagnose log buildsift-out").prints("x86   3 times, 2025-01-04 to 2025-01-13");
}

fn paste(sandbox: &Sandbox, flags: &str, text: impl AsRef<[u8]>) -> Run {
    sandbox.write("pasted", text);
    finish(
        sandbox
            .command(&format!("explain {flags}"))
            .stdin(File::open(sandbox.path("pasted")).unwrap()),
    )
}

/// As a browser copies it: no Markdown, and no link to the PR.
fn from_a_browser(comment: &str) -> String {
    let is_markup = |line: &&str| {
        ["```", "<details", "</details", "https://github"].iter().any(|mark| line.starts_with(mark))
    };
    let lines = comment
        .lines()
        .skip_while(|line| !line.starts_with("LLVM Buildbot"))
        .filter(|line| !is_markup(line));
    let line = |line: &str| {
        let line = line.replace("<summary>", "").replace("</summary>", "");
        if line.starts_with("LLVM Buildbot") { line.replace('`', "") } else { line }
    };
    format!("llvm-ci commented yesterday\n{}", Vec::from_iter(lines.map(line)).join("\n"))
}

#[test]
fn a_real_comment_gives_the_same_answer_however_it_is_pasted() {
    let sandbox = Sandbox::new();
    for pr in [144_947, 147_653, 93_090] {
        let path = format!("data/real/pr-{pr}.txt");
        let comment = fs::read_to_string(repository(&path)).unwrap();
        let mined = sandbox.json(&format!("explain {pr} ~/{path}"));
        let essence = |json: &Value| {
            let cause =
                pick(&json["causes"][0], &["kind", "message", "test", "file", "signature", "step"]);
            json!([pick(json, &["pr", "verdict", "next_step"]), cause])
        };
        let quoted = String::from_iter(comment.lines().map(|line| format!("> {line}\n")));
        let wide = format!("\u{feff}{}", comment.replace('\n', "\r\n"));
        let wide = Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes));
        for (flags, text) in [
            ("-".to_owned(), comment.clone().into_bytes()),
            (String::new(), quoted.into_bytes()),
            ("-".to_owned(), wide),
            (format!("- --pr {pr}"), from_a_browser(&comment).into_bytes()),
        ] {
            let run = paste(&sandbox, &format!("{flags} --format json"), text)
                .exits(0)
                .warns("judged alone");
            assert_eq!(
                essence(&serde_json::from_str(&run.out).unwrap()),
                essence(&mined),
                "{pr} {flags}"
            );
        }
        // A mail's subject gives the PR's title, which can be a lead.
        paste(&sandbox, "-", &comment).prints(mined["answer"].as_str().unwrap());
        let message = mined["causes"][0]["message"].as_str().unwrap();
        let run =
            paste(&sandbox, "-", from_a_browser(&comment)).exits(0).warns("--pr").prints(message);
        assert!(!run.out.contains("may be over"), "{run:?}");
    }
}

#[test]
fn a_pasted_comment_is_found_in_the_dataset_or_judged_beside_it() {
    let log = test_failure(TEST, "x");
    let mut story = Story::default();
    for pr in [100, 200, 300, 400] {
        story = story.merge(pr, "llvm/lib/a.cpp").report(pr, "b", &log);
    }
    let known = story.mails[1].body.clone();
    let fresh = story.mails.pop().unwrap().body;
    let sandbox = story.mine();
    let before = sandbox.files("buildsift-out");

    let by_link = sandbox.ok(&format!("explain {SERVER}/#/builders/1/builds/100")).out;
    assert_eq!(paste(&sandbox, "-", from_a_browser(&known)).exits(0).out, by_link);
    assert_eq!(
        paste(&sandbox, "-", format!("{known}\n{fresh}")).exits(0).warns("1 other").out,
        by_link
    );
    paste(&sandbox, "-", &fresh)
        .exits(0)
        .warns("not in the input")
        .prints("is flaky")
        .prints("PR #400: Change 400")
        .prints("3 times before this PR");
    assert_eq!(sandbox.files("buildsift-out"), before);
    let with_a_fence = format!("{}\n```\nmore output", from_a_browser(&fresh));
    paste(&sandbox, "- --pr 400", with_a_fence).prints("is flaky");

    paste(&sandbox, "-", &log).exits(2).warns("standard input: it links no build");
    paste(&sandbox, "", "").exits(2).warns("give a PR");
    paste(&sandbox, "- -", &fresh).exits(2).warns("can't be both");
    paste(&sandbox, "-", format!("See {SERVER}/#/builders/1/builds/9."))
        .exits(1)
        .warns("is not in the input");
}
