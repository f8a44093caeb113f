//! A message counts once, however many inputs hold it.

use serde_json::json;
use synth::containers::Container;
use synth::{Config, Mail};

use crate::support::*;

fn mails() -> Vec<Mail> {
    synth::generate(&Config { weeks: 2, ..Config::small(3) }).on("llvm-commits").cloned().collect()
}

/// An inbox in which the first `read` messages have been read.
fn inbox(mails: &[Mail], read: usize) -> String {
    let message = |(index, mail): (usize, &Mail)| {
        let flags = if index < read { "0001\nStatus: RO" } else { "0000" };
        Container::Thunderbird.write(mail, "llvm-commits").replacen(
            "Status: 0001",
            &format!("Status: {flags}"),
            1,
        )
    };
    mails.iter().enumerate().map(message).collect()
}

#[test]
fn daily_runs_on_an_inbox_whose_flags_change_equal_one_run() {
    let (sandbox, mails) = (Sandbox::new(), mails());
    // On the last day nothing arrives, and only flags change.
    for day in 1..=6 {
        sandbox.write(
            "inbox",
            inbox(&mails[..mails.len() * day.min(5) / 5], mails.len() * (day - 1) / 5),
        );
        sandbox.ok("mine out inbox -o out --strict");
    }
    sandbox.ok("mine inbox -o once");
    sandbox.assert_same_bytes("once", "out");
    assert_eq!(sandbox.manifest("out")["messages"], mails.len());
}

#[test]
fn an_inbox_that_also_loses_old_mail_keeps_each_message_once() {
    let (sandbox, mails) = (Sandbox::new(), mails());
    let step = mails.len().div_ceil(8);
    for start in (0..5).map(|day| day * step) {
        sandbox.write("inbox", inbox(&mails[start..mails.len().min(start + 4 * step)], step));
        sandbox.ok("mine out inbox -o out --strict");
    }
    sandbox.write("all", inbox(&mails, 0));
    sandbox.ok("mine all -o once");
    let totals = ["messages", "failures", "duplicates"];
    assert_eq!(pick(&sandbox.manifest("out"), &totals), pick(&sandbox.manifest("once"), &totals));
    for table in ["coverage", "pull_requests", "commits"] {
        assert!(
            sandbox.table(&format!("out/{table}")) == sandbox.table(&format!("once/{table}")),
            "{table}"
        );
    }
    for table in ["bot_messages", "commits"] {
        let [held, once] = ["out", "once"]
            .map(|dataset| sandbox.frame(&format!("{dataset}/facts/{table}")).height());
        assert!(held == once && once > 10, "{table}: {held}, {once}");
    }
}

#[test]
fn a_copy_in_another_container_adds_no_message() {
    let (sandbox, mails) = (Sandbox::new(), mails());
    let text = String::from_utf8(volume(&mails)).unwrap();
    sandbox.write("week", &text);
    sandbox.write("crlf", text.replace('\n', "\r\n"));
    for (index, mail) in mails.iter().enumerate() {
        sandbox
            .write(&format!("maildir/cur/{index}:2,S"), Container::Eml.write(mail, "llvm-commits"));
    }
    sandbox.ok("mine week -o alone");
    sandbox.ok("mine week crlf maildir -o out --strict");
    assert_eq!(sandbox.table("out/coverage"), sandbox.table("alone/coverage"));
    assert_eq!(sandbox.manifest("out")["messages"], mails.len());
}

#[test]
fn an_edit_in_the_middle_of_a_report_replaces_nothing_unnoticed() {
    let sandbox = Sandbox::new();
    let filler = "\n[1/9] Building".repeat(400);
    let week = |words: &str| {
        volume(&[report(1, "b", &format!("{filler}\n{}{filler}", compile_error(words)))])
    };
    sandbox.write("week", week("first"));
    sandbox.ok("mine week -o out");
    sandbox.write("week", week("other"));
    sandbox.run("mine week -o out").exits(2).warns("such as week;");
    sandbox.ok("mine out week -o out");
    assert_eq!(
        pick(&sandbox.manifest("out"), &["failures", "duplicates", "problems"]),
        json!([1, 1, 1])
    );
    assert_eq!(sandbox.frame("out/facts/bot_messages").height(), 2);
    assert!(sandbox.table("out/problems")[0]["reason"].as_str().unwrap().contains("two copies"));
}
