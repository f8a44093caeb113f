//! `[[verdict]]`, `[[person]]` and `[[rename]]` in a rule file.

use serde_json::json;

use crate::story::*;
use crate::support::*;

/// PR 10 is blamed for an error in its own file on two builders, and PR 11 hears of it too.
fn story() -> Story {
    let error = compile_error("no member named 'x'");
    let merged = Story::default()
        .merge(9, "llvm/lib/z.cpp")
        .merge(10, "llvm/lib/a.cpp")
        .merge(11, "llvm/lib/b.cpp");
    merged.report(10, "one", &error).report(10, "two", &error).report(11, "three", &error)
}

fn corrected(story: &Story, rules: &str) -> Sandbox {
    let sandbox = story.mine();
    sandbox.write("rules.toml", rules);
    assert_eq!(sandbox.ok("mine buildsift-out --rules rules.toml").err, "");
    sandbox
}

fn verdict(builder: u32, build: u32, rest: &str) -> String {
    format!("[[verdict]]\nfailure = '{SERVER}/#/builders/{builder}/builds/{build}'\n{rest}\n")
}

#[test]
fn the_incident_and_its_bystanders_follow_a_corrected_verdict() {
    let columns = ["pr", "culprit_source", "failures", "bystanders"];
    assert_eq!(incidents(&story().mine(), &columns), json!([[10, "verdict", 3, [11]]]));

    let sandbox = corrected(
        &story(),
        &verdict(1, 10, "verdict = 'unrelated'\nculprit = 9\nreason = 'a stale header'"),
    );
    let mut verdicts = judged(&sandbox, 10);
    verdicts.sort();
    assert_eq!(verdicts, ["unrelated confirmed corrected", "unrelated confirmed other-culprit"]);
    assert_eq!(incidents(&sandbox, &columns), json!([[9, "corrected", 3, [10, 11]]]));
    assert_eq!(sandbox.stats("--by author --author dev?10")[0]["related_prs"], 0);
    sandbox.ok("explain 10").prints("Reason    a stale header").prints("the breakage of #9");

    let sandbox = corrected(&story(), &verdict(1, 10, "verdict = 'unrelated'"));
    assert_eq!(incidents(&sandbox, &columns), json!([[null, null, 3, [10, 11]]]));

    let lone = Story::default().merge(10, "llvm/lib/z.cpp").merge(11, "llvm/lib/b.cpp");
    let log = test_failure("LLVM :: a.ll", "x");
    let sandbox = corrected(
        &lone.report(10, "one", &log).report(11, "two", &log),
        &verdict(1, 10, "verdict = 'related'"),
    );
    assert_eq!(judged(&sandbox, 11), ["unrelated confirmed already-broken other-culprit"]);
    assert_eq!(incidents(&sandbox, &columns), json!([[10, "corrected", 2, [11]]]));
}

#[test]
fn the_lines_that_explain_prints_correct_the_verdict_and_last() {
    let story = Story::default().merge(10, "llvm/lib/a.cpp").report(10, "one", &compile_error("x"));
    let printed = story.mine().ok("explain 10").out;
    let sandbox = corrected(&story, &printed[printed.find("[[verdict]]").unwrap()..]);
    for line in ["mine buildsift-out in", "mine in"] {
        sandbox.ok(line);
        assert_eq!(judged(&sandbox, 10), ["unrelated confirmed corrected"], "{line}");
        assert_eq!(incidents(&sandbox, &["pr"]), json!([]));
    }
    sandbox.ok("mine in").warns("still apply");
    sandbox.ok("mine in --replace").warns("no longer apply");
    assert!(judged(&sandbox, 10)[0].starts_with("related"));
}

#[test]
fn a_person_and_a_renamed_builder_are_one_row() {
    let story = story().builds("one", 9, &[0, 2, 2]).builds("three", 11, &[2, 0]);
    let story = story.push(20, &format!("Tidy\n\nSee {SERVER}/#/builders/1/builds/3"), "a");
    let rules = "[[person]]\nname = 'jo'\nalso = ['dev 10', 'Dev 11', 'Dev 20']\n\
        [[rename]]\nbuilder = 'one'\nto = 'two'\n[[rename]]\nbuilder = 'two'\nto = 'three'\n";
    let sandbox = corrected(&story, rules);
    assert_eq!(
        pick(&sandbox.stats("--by author")[0], &["author", "failures", "merged_prs"]),
        json!(["jo", 3, 2])
    );
    let builders = Vec::from_iter(
        sandbox
            .stats("--by builder")
            .iter()
            .map(|row| pick(row, &["builder", "failures", "builds"])),
    );
    assert_eq!(builders, [json!(["three", 3, 5])]);
    assert_eq!(incidents(&sandbox, &["pr_author"]), json!([["jo"]]));
    assert_eq!(
        pick(&sandbox.table("buildsift-out/mentions")[0], &["author", "builder"]),
        json!(["jo", "three"])
    );
    let ids = |sandbox: &Sandbox| column(&sandbox.table("buildsift-out/failures"), "failure_id");
    assert_eq!(ids(&sandbox), ids(&story.mine()));
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let sandbox = story().mine();
    let before = sandbox.files("buildsift-out");
    let id = sandbox.json("list --builder one")[0]["failure_id"].to_string();
    let related = verdict(1, 10, "verdict = 'related'");
    for (rules, words) in [
        (verdict(1, 10, "verdikt = 'related'"), "line 3"),
        (verdict(1, 10, "verdict = 'guilty'"), "line 3"),
        ("\n[[verdicts]]\n".to_owned(), "line 2"),
        (
            "[[verdict]]\nfailure = '123'\nverdict = 'related'".to_owned(),
            "line 1: `failure` has to be",
        ),
        (
            related.clone() + &verdict(1, 10, "verdict = 'unknown'"),
            "line 4: this conflicts with what line 1",
        ),
        (
            related + &format!("[[verdict]]\nfailure = {id}\nverdict = 'unrelated'"),
            "this conflicts with what line",
        ),
        (
            verdict(1, 10, "verdict = 'related'\nculprit = 9"),
            "line 1: the failure was reported on #10",
        ),
        (
            "[[person]]\nname = 'a'\nalso = ['x']\n[[person]]\nname = 'b'\nalso = ['X']".to_owned(),
            "line 4: this conflicts",
        ),
        (
            "[[rename]]\nbuilder = 'a'\nto = 'b'\n[[rename]]\nbuilder = 'b'\nto = 'a'".to_owned(),
            "circle",
        ),
    ] {
        sandbox.write("rules.toml", rules);
        sandbox.run("mine in --rules rules.toml").exits(2).warns(words);
    }
    assert!(sandbox.files("buildsift-out") == before);
    let unmatched = "[[person]]\nname = 'a'\nalso = ['x']\n[[rename]]\nbuilder = 'y'\nto = 'z'\n";
    sandbox.write("rules.toml", unmatched.to_owned() + &verdict(7, 7, "verdict = 'related'"));
    sandbox
        .ok("mine in --rules rules.toml")
        .warns("rules.toml: line 1: nobody")
        .warns("line 4: no builder")
        .warns("line 7: no failure");
}
