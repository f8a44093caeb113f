//! Small inputs in the shapes of real mail, each with its right answer.

use serde_json::{Value, json};

use crate::support::*;

/// Mines the files of tests/fixtures/mail into `out`. None of them has a problem.
pub fn mined(names: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let paths: Vec<String> =
        names.split(' ').map(|name| format!("~/tests/fixtures/mail/{name}")).collect();
    sandbox.ok(&format!("mine {} -o out --strict", paths.join(" ")));
    sandbox
}

#[track_caller]
pub fn assert_rows(names: &str, table: &str, columns: &[&str], expected: Value) {
    let rows = mined(names).table(&format!("out/{table}"));
    assert_eq!(rows.iter().map(|row| pick(row, columns)).collect::<Value>(), expected, "{names}");
}

#[test]
fn buildbots_own_mail_is_read_in_every_wording() {
    let columns = &["builder", "build", "worker", "step_number", "step"];
    let stock = "clang-x86_64-linux-each";
    for (name, expected) in [
        (
            "buildbot-finished-a-build.txt",
            json!([
                ["Demo Linux (Debian 'x') i386", 1, null, null, "compile"],
                ["demo_i386", 2, "box1", null, "test"]
            ]),
        ),
        ("buildbot-no-project.txt", json!([["g5 osx.3 trunk", 1, null, null, "compile"]])),
        (
            "buildbot-step-and-worker.txt",
            json!([
                ["demo_i386", 1, "box1", null, "compile"],
                ["demo-armhf", 12, "box2", 1, "make"]
            ]),
        ),
        (
            "buildbot-stock-plain.eml",
            json!([[stock, 5, "w1", 5, "test-build-unified-tree-check-all"]]),
        ),
        ("buildbot-stock-html.eml", json!([[stock, 2, "w1", 4, "build-unified-tree"]])),
    ] {
        assert_rows(name, "failures", columns, expected);
    }
    let expected = json!([[["llvm"], ["Ada Example <ada@example.invalid>"]]]);
    assert_rows("buildbot-stock-html.eml", "failures", &["projects", "blamelist"], expected);
}

#[test]
fn html_that_the_archive_removed_is_a_problem_and_no_quiet_day() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", "From: ci@example.org\nSubject: Buildbot (Demo): b - failed make\n\nAn HTML attachment was scrubbed...\n");
    sandbox.ok("mine mail").warns("it was HTML, which the archive has removed");
}

#[test]
fn reverts_and_relands_are_linked_as_people_write_them() {
    let columns = &["pr", "reverted_by", "relanded_by"];
    for name in ["revert-of-a-mention.txt", "revert-of-a-namesake.txt", "repeated-number.txt"] {
        assert_rows(
            name,
            "pull_requests",
            &["pr", "reverted_at", "relanded_at"],
            json!([[10, null, null]]),
        );
    }
    assert_rows(
        "reland-with-a-plain-title.txt",
        "pull_requests",
        columns,
        json!([[10, null, 12], [12, null, null]]),
    );
    let rows = mined("revert-forms.txt").table("out/pull_requests");
    let linked = rows
        .iter()
        .filter(|row| !field(row, "reverted_at").is_null())
        .map(|row| pick(row, columns));
    let by = [21, 21, 22, 22, 23, 24, 24, 25, 26];
    let expected = (1..).zip(by).map(|(pr, by)| json!([pr, by, (pr == 9).then_some(27)]));
    assert_eq!(linked.collect::<Value>(), expected.collect::<Value>());
}

#[test]
fn projects_come_from_files_and_a_title_keeps_its_own_tag() {
    let expected = json!([
        [["bolt"], "[BOLT] Speed up a pass"],
        [["offload"], "[Offload] Add a query"],
        [["offload"], "[offload] Drop a query"],
        [["flang-rt"], "[flang-rt] Fix a loop"],
        [["clang"], "[cmake] Rename an option"],
        [["llvm"], "[clang] Fix a test in llvm"],
        [["llvm"], "[IR] Plain change"],
    ]);
    assert_rows("project-tags.txt", "pull_requests", &["projects", "title"], expected);
    let expected = json!([[["llvm"], "[libc] Mend the cache file"]]);
    assert_rows("title-with-its-own-tag.txt", "pull_requests", &["projects", "title"], expected);
    assert_rows("mlir-dialects.txt", "pull_requests", &["targets"], json!([[[]], [[]]]));
}

#[test]
fn merges_with_no_commit_mail_are_counted_and_stacked_prs_keep_their_author() {
    let columns = &["author", "merged_prs", "notified_prs", "unseen_merges"];
    assert_rows("unmailed-commits.txt", "by_author", columns, json!([["ada", 1, 0, 2]]));
    mined("unmailed-commits.txt")
        .ok("stats out --by week --format csv")
        .warns("No commit mail was read for 2 PRs");
    let lists = "stacked-llvm-branch-commits.txt stacked-llvm-commits.txt";
    assert_rows(lists, "by_author", columns, json!([["ada", 2, 0, 0]]));
}

#[test]
fn odd_pages_senders_and_dates_are_read() {
    assert_rows(
        "page-from-a-browser.txt",
        "failures",
        &["pr", "time"],
        json!([[1, "2025-03-03T18:00:00Z"]]),
    );
    for name in ["page-of-mlir-commits.txt", "impossible-zone.txt"] {
        assert_rows(name, "failures", &["pr", "time"], json!([[1, null]]));
    }
    assert_rows(
        "nameless-sender.txt",
        "pull_requests",
        &["author", "author_name"],
        json!([["jo", null]]),
    );
    assert_rows("leak-of-addresses.txt", "pull_requests", &["author"], json!([["jo"]]));
    assert_eq!(
        mined("review-commented.txt").manifest("out")["messages_by_kind"],
        json!({"review": 2})
    );
}

#[test]
fn the_abi_check_and_ninjas_exit_code_are_understood() {
    assert_rows(
        "abi-check.txt",
        "premerge",
        &["check", "tool", "outcome"],
        json!([["abi", "ids-check", "failure"]]),
    );
    let target = "lib/IR/CMakeFiles/LLVMCore.dir/A.cpp.o";
    assert_rows("premerge-ninja-code.txt", "premerge", &["build_errors"], json!([[[target]]]));
    assert_rows("premerge-ninja-code.txt", "failures", &["build_target"], json!([[target]]));
}

#[test]
fn a_user_can_name_the_platforms_of_builders() {
    let sandbox = Sandbox::new();
    sandbox.write("mail", volume(&[report(1, "our-box-1", ""), report(2, "arc-builder", "")]));
    sandbox.write("ours.toml", "[[builder]]\nbuilders = ['our-*', 'arc-builder']\nos = 'haiku'\n");
    sandbox.ok("mine mail --rules ours.toml -o out");
    let platforms: Value =
        sandbox.table("out/failures").iter().map(|row| pick(row, &["arch", "os"])).collect();
    assert_eq!(platforms, json!([[null, "haiku"], ["x86_64", "haiku"]]));
}

#[test]
fn a_stray_line_or_a_quote_among_the_headers_loses_no_message() {
    for name in ["stray-word-below-separator.txt", "first-header-is-quoted-from.txt"] {
        assert_rows(name, "failures", &["pr"], json!([[9000101], [9000102], [9000103]]));
    }
    let clean = String::from_utf8(reports(1..4)).unwrap();
    let columns = ["pr", "time", "builder", "message", "message_id"];
    let failures = |name: &str, text: String| {
        let sandbox = Sandbox::new();
        sandbox.write(name, text);
        sandbox.ok(&format!("mine {name} -o out --strict"));
        Vec::from_iter(sandbox.table("out/failures").iter().map(|row| pick(row, &columns)))
    };
    let expected = failures("mail", clean.clone());
    for (header, changed) in [
        ("\nFrom: ", "\n>From: "),
        ("\nFrom: ", "\nFwd\n>From an envelope\nFrom: "),
        ("\nFrom: ", "\nStatus: RO\n>From: "),
        ("\nDate: ", "\nFwd\nDate: "),
    ] {
        let text = clean.replace(header, changed);
        assert_eq!(failures("mail", text.replace('\n', "\r\n")), expected, "{changed}");
        assert_eq!(failures("mail", text), expected, "{changed}");
    }
    let single = String::from_utf8(reports(1..2)).unwrap();
    let quoted = format!(">{}", single.split_once('\n').unwrap().1);
    assert_eq!(failures("one.eml", quoted), expected[..1]);
}

#[test]
fn a_link_may_name_its_builder() {
    let sandbox = mined("link-by-builder-name.txt link-by-builder-name.json");
    let failure = &sandbox.table("out/failures")[0];
    // With no commit mail a fix may have been missed, so the pass alone doesn't clear the PR.
    let columns = ["builder_id", "history_verdict", "verdict"];
    assert_eq!(pick(failure, &columns), json!([7, "unrelated", "unknown"]));
    let link =
        |builder: &str| format!("https://lab.llvm.org/buildbot/#/builders/{builder}/builds/101");
    let by_name = sandbox.ok(&format!("explain {} out", link("sim-orchard-x86"))).out;
    assert_eq!(sandbox.ok(&format!("explain {} out", link("7"))).out, by_name);

    // A person names the builder, where the report has its number.
    let reported = report(1, "a b", "FAIL: LLVM :: a.ll (1 of 1)");
    let url = regex::Regex::new(r"(https://\S+/builders/)[0-9]+(/builds/[0-9]+)").unwrap();
    let named = url.replace(url.find(&reported.body).unwrap().as_str(), "${1}a%20b$2").into_owned();
    let mut comment = report(2, "", "");
    (comment.sender, comment.body) = ("Ann".into(), format!("ann wrote:\n\nI broke {named}\n"));
    sandbox.write("mail", volume(&[reported, comment]));
    sandbox.write(
        "rules.toml",
        format!("[[verdict]]\nfailure = '{named}'\nverdict = 'related'\nreason = 'Seen.'"),
    );
    sandbox.ok("mine mail -o named --strict --rules rules.toml");
    let (failure, mention) =
        (&sandbox.table("named/failures")[0], &sandbox.table("named/mentions")[0]);
    let shared = ["failure_id", "url", "builder", "builder_id"];
    assert_eq!(pick(mention, &shared), pick(failure, &shared));
    assert_eq!(failure["correction"], "Seen.");
    sandbox.ok(&format!("explain {named} named")).prints("a.ll");
}

#[test]
fn a_reland_and_a_comments_typo_repair_nothing_that_they_merely_name() {
    let expected = json!([
        [9000101, 9000120],
        [9000102, null],
        [9000103, null],
        [9000110, null],
        [9000120, null]
    ]);
    assert_rows(
        "reland-claims-the-fix-it-names.txt",
        "pull_requests",
        &["pr", "relanded_by"],
        expected,
    );
    let typo = "comment-typo-is-not-the-fix.txt";
    assert_rows(
        typo,
        "pull_requests",
        &["pr", "fixed_by"],
        json!([[9000101, 9000103], [9000102, null], [9000103, null]]),
    );
    assert_rows(
        typo,
        "incidents",
        &["end_commit"],
        json!([["1300f55d626b5f95fec46f03f291662392c6f646"]]),
    );
}

#[test]
fn a_comment_on_another_repositorys_pr_is_a_failure_of_no_pr() {
    let name = "comment-on-a-zorg-pr.txt";
    assert_rows(name, "failures", &["build", "pr"], json!([[101, 9000101], [102, null]]));
    assert_rows(
        name,
        "pull_requests",
        &["pr", "repository"],
        json!([[9000101, "https://github.com/llvm/llvm-project"]]),
    );
}
