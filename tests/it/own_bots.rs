//! A user's `[[bot]]` entries, and `try`.

use std::fs;

use serde_json::json;

use crate::support::*;

const NIGHTLY: &str = r#"[[bot]]
name = "nightly"
from = 'nightly@example\.org'
subject = '^FAILED: (?<builder>\S+) run (?<build>[0-9]+)$'
body = ['(?m)^Host: (?<worker>\S+)', '(?m)^Last commit by (?<author>.+)$']
log_after = '(?m)^Log:$'
"#;

fn mail(number: u32, from: &str, subject: &str) -> String {
    format!(
        "From x at y  Mon Mar  3 01:00:00 2025\nFrom: {from}\nDate: Mon, 03 Mar 2025 {number:02}:00:00 +0000\n\
         Subject: {subject}\nMessage-ID: <{number}@example.org>\n\n\
         Host: box-1\nHost: box-2\nLast commit by Sim Dev <dev at example.org>\nPR: #12\nLog:\n\
         a.c:3:1: error: unknown type name 'duck'\n\n"
    )
}

fn archive() -> String {
    [
        mail(1, "Sim Dev <dev@example.org>", "FAILED: arm64-linux run 9"),
        mail(2, "nightly at example.org (Nightly)", "[pond] FAILED: arm64-linux run 1"),
        mail(3, "Nightly <nightly(a)example.org>", "FAILED: arm64-linux run 2"),
        mail(4, "nightly@example.org", "FAILED: arm64-linux run 2"),
        mail(5, "nightly@example.org", "PASSED: arm64-linux run 3"),
    ]
    .concat()
}

fn with_archive() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("mail.txt", archive());
    sandbox.write("bots.toml", NIGHTLY);
    sandbox
}

#[test]
fn an_entry_adds_a_bot_however_the_archive_spells_its_address_and_subject() {
    let sandbox = with_archive();
    sandbox.ok("mine mail.txt --rules bots.toml -o out --strict").prints("2 failures (1 duplicate");
    let columns = ["bot", "source", "builder", "build", "worker", "pr_author", "arch", "message"];
    for (failure, build) in sandbox.table("out/failures").iter().zip(1..) {
        assert_eq!(
            pick(failure, &columns),
            json!([
                "nightly",
                "mail",
                "arm64-linux",
                build,
                "box-1",
                "Sim Dev",
                "aarch64",
                "unknown type name 'duck'"
            ])
        );
    }
}

#[test]
fn every_group_fills_its_column_and_a_pr_is_linked_to_no_other_project() {
    let sandbox = with_archive();
    let more = r#"defaults = { url = "https://ci.example.org/$builder/${build}", step = "make", status = "broken", arch = "sim", os = "simos", revision = "r$build", title = "Ducks", target = "A, B" }"#;
    let entry = NIGHTLY.replace("body = [", "body = ['^PR: (?<pr>.+)', ");
    sandbox.write("bots.toml", format!("{entry}{more}"));
    sandbox.ok("mine mail.txt --rules bots.toml");
    let columns =
        ["url", "step", "status", "arch", "os", "revision", "pr", "pr_title", "pr_targets"];
    assert_eq!(
        pick(&sandbox.table("buildsift-out/failures")[0], &columns),
        json!([
            "https://ci.example.org/arm64-linux/1",
            "make",
            "broken",
            "sim",
            "simos",
            "r1",
            12,
            "Ducks",
            ["A", "B"]
        ])
    );
    let explained = sandbox.ok("explain 12").prints("PR #12: Ducks").prints("Sim Dev");
    assert!(!explained.out.contains("llvm") && !explained.out.contains("fetch"), "{explained:?}");
}

#[test]
fn a_mail_that_an_entry_takes_and_cannot_read_is_a_problem() {
    let sandbox = with_archive();
    sandbox
        .write("bots.toml", "[[bot]]\nname = 'n'\nfrom = 'nightly@'\nbody = 'Job (?<builder>.+)'");
    sandbox
        .run("mine mail.txt --rules bots.toml -o out --strict")
        .exits(1)
        .warns("a mail from the bot `n` didn't parse: it names no builder")
        .warns("the bot `n` found no failure");
    assert_eq!(sandbox.table("out/problems").len(), 4);
}

#[test]
fn a_bad_entry_is_named_with_its_file_and_the_cause() {
    let sandbox = with_archive();
    for (old, new, error) in [
        (
            "(?<builder>",
            "(?<bilder>",
            "`nightly`: `subject`: there is no group `bilder`; did you mean `builder`?",
        ),
        ("(?<builder>", "(?:", "`nightly`: no pattern has a group named `builder`"),
        ("^Log:$", "(Log", "`nightly`: `log_after`: bad pattern: unclosed group"),
        ("log_after", "log_afer", "`nightly`: unknown field `log_afer`"),
        ("log_after", "log_before", "`nightly`: its log needs `log_after`"),
        (
            "log_after",
            "defaults.title = '$sha'\nlog_after",
            "`nightly`: `defaults`: no pattern has a group named `sha`",
        ),
        (
            "log_after",
            "recovery = '^OK'\nlog_after",
            "`nightly`: `recovery` needs a group named `builder`",
        ),
        ("name = \"nightly\"", "", "1: missing field `name`"),
        ("\"nightly\"", "\"buildbot\"", "`buildbot`: this name belongs to Buildbot's own reports"),
        (
            "[[bot]]",
            "[[bot]]\nname = 'all'\nbody = '(?<builder>.)'\n[[bot]]",
            "`all`: it needs `from` or `subject`",
        ),
        ("[[bot]]", &format!("{NIGHTLY}[[bot]]"), "`nightly`: an earlier bot has this name"),
    ] {
        sandbox.write("bad.toml", NIGHTLY.replace(old, new));
        sandbox
            .run("mine mail.txt --rules bad.toml")
            .exits(2)
            .warns(&format!("bad.toml: bot {error}"));
    }
    assert!(!sandbox.path("buildsift-out").exists());
}

#[test]
fn when_the_entries_change_the_archives_are_read_again() {
    let sandbox = with_archive();
    sandbox.ok("mine mail.txt --rules bots.toml -o direct");
    sandbox.ok("mine mail.txt -o plain").prints("to add one, see `buildsift try");
    sandbox.ok("mine plain --rules bots.toml -o out").warns("reading 1 archive again");
    sandbox.assert_same_bytes("out", "direct");
    assert_eq!(sandbox.ok("mine out -o out").err, "");
    // An archive that is given again is not skipped as a known one.
    sandbox.ok("mine plain mail.txt --rules bots.toml -o given");
    sandbox.assert_same_bytes("given", "direct");

    sandbox.write("none.toml", "");
    sandbox.ok("mine out --rules none.toml -o out").warns("reading 1 archive again");
    sandbox.assert_same_bytes("out", "plain");
}

#[test]
fn an_archive_that_is_gone_or_changed_is_named_until_it_is_given_again() {
    let sandbox = with_archive();
    sandbox.ok("mine mail.txt -o out");
    let grown = archive() + &mail(6, "nightly@example.org", "FAILED: arm64-linux run 4");
    sandbox.write("mail.txt", grown);
    let warning = "1 archive that must be read again: mail.txt";
    sandbox.ok("mine out --rules bots.toml -o out").warns(warning).prints("Read 5 messages");
    sandbox.ok("stats out").warns(warning);
    let again = sandbox.ok("mine out mail.txt -o out").prints("6 messages in 1 input");
    assert_eq!(again.prints("Found 3 failures").err, "");

    // The bot's messages are stored, so a change to what is found in them needs no archive.
    fs::remove_file(sandbox.path("mail.txt")).unwrap();
    sandbox.write("bots.toml", NIGHTLY.replace("^Host: (", "^Host: box-("));
    assert!(!sandbox.ok("mine out --rules bots.toml -o out").err.contains("again"));
    assert_eq!(column(&sandbox.table("out/failures"), "worker"), ["1"; 3]);
}

#[test]
fn try_shows_each_field_or_says_why_a_message_is_no_report() {
    let sandbox = with_archive();
    let found = sandbox.json("try mail.txt --rules bots.toml");
    assert_eq!(
        pick(&found, &["outcome", "bot", "from"]),
        json!(["failure", "nightly", "Nightly <nightly@example.org>"])
    );
    assert_eq!(pick(&found["fields"], &["build", "worker", "url"]), json!(["1", "box-1", null]));
    assert_eq!(found["cause"]["message"], "unknown type name 'duck'");
    let try_message =
        |number| sandbox.run(&format!("try mail.txt --rules bots.toml --message {number}"));
    try_message(1).exits(1).prints("nightly: `from` doesn't match");
    try_message(5).exits(1).prints("nightly: `subject` doesn't match");
    try_message(6).exits(2).warns("mail.txt: it has only 5 messages");
    sandbox.run("try bots.toml").exits(2).warns("bots.toml: it is not mail");
    sandbox.run("try gone.eml").exits(2).warns("gone.eml: No such file");
    let of_jenkins = |number| format!("try ~/tests/fixtures/bots/jenkins.mbox --message {number}");
    sandbox.run(&of_jenkins(2)).exits(1).prints("`only_if` doesn't match");
    sandbox.ok(&of_jenkins(4)).prints("reports a recovery");
}
