//! Damaged, oversize and hostile input.

use serde_json::json;
use synth::containers::gzip;
use synth::{Config, Mail};

use crate::containers::compressions;
use crate::support::*;

#[test]
fn a_cut_or_corrupt_archive_keeps_every_whole_message_before_the_damage() {
    let sandbox = Sandbox::new();
    for ((name, good), (_, next)) in
        compressions(&reports(1..40)).into_iter().zip(compressions(&reports(40..80)))
    {
        let mut corrupt = next.clone();
        corrupt[10..40].fill(0xff);
        for damaged in [&next[..30], &corrupt, b"other bytes"] {
            sandbox.write(name, [&good, damaged].concat());
            sandbox
                .run(&format!("mine {name} -o out --replace"))
                .exits(1)
                .warns(&format!("{name}: at byte {}: ", reports(1..40).len()));
            assert_eq!(
                pick(&sandbox.manifest("out"), &["failures", "problems"]),
                json!([39, 1]),
                "{name}"
            );
        }
    }
    sandbox.ok("mine out -o out --strict");
}

#[test]
fn damage_in_the_middle_of_a_gzip_stream_costs_nothing_before_it() {
    use std::io::Write;
    let sandbox = Sandbox::new();
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(&[&reports(1..40), &reports(40..41)[..400]].concat()).unwrap();
    encoder.flush().unwrap();
    for (ending, fault) in [(&[][..], "cut short"), (&[0xff; 64], "corrupt")] {
        sandbox.write("mail", [encoder.get_ref(), ending].concat());
        sandbox.run("mine mail -o out --replace").exits(1).warns(fault);
        assert_eq!(sandbox.manifest("out")["messages"], 39);
    }
}

#[test]
fn a_plain_volume_that_is_cut_in_a_report_says_so() {
    let (sandbox, whole) = (Sandbox::new(), reports(1..50));
    sandbox.write("mail", &whole[..whole.len() - 100]);
    sandbox.run("mine mail -o out").exits(1).warns("mail: at byte").warns("cut short");
    assert_eq!(sandbox.manifest("out")["failures"], 48);
}

#[test]
fn a_change_in_the_bots_wording_never_looks_like_a_quiet_week() {
    let sandbox = Sandbox::new();
    let text = String::from_utf8(reports(1..41)).unwrap();
    for (old, new) in [
        ("has detected", "has found"),
        ("llvm-ci wrote:", "A comment by llvm-ci"),
        ("Full details", "Details"),
    ] {
        sandbox.write(
            "mail",
            text.replacen(old, new, 3)
                .replace("A comment by llvm-ci\n\nLLVM", "A comment by llvm-ci\n\nThe"),
        );
        sandbox
            .run("mine mail -o out --replace")
            .exits(1)
            .warns("3 of 40 messages from llvm-ci didn't parse");
        assert_eq!(sandbox.table("out/problems").len(), 3);
    }
    sandbox.ok("mine out -o out --strict").prints("3 messages from llvm-ci didn't parse");

    sandbox.write("mail", text.replacen("has detected", "has found", 2));
    sandbox.ok("mine mail -o out --replace").prints("2 messages from llvm-ci didn't parse");
    sandbox.run("mine mail -o out --strict").exits(1);
}

#[test]
fn a_reply_that_opens_like_the_bot_is_not_the_bot() {
    let (sandbox, bot) = (Sandbox::new(), report(1, "b", ""));
    let quoted = bot.body.replace("\n\n", "\n> \n> ");
    sandbox.write("mail", volume(&[Mail { sender: "A Person".into(), body: quoted, ..bot }]));
    sandbox.ok("mine mail -o out --strict");
    assert_eq!(sandbox.manifest("out")["messages_by_kind"], json!({"comment": 1}));
}

#[test]
fn one_bad_message_costs_only_itself() {
    let sandbox = Sandbox::new();
    let bad = b"From a@b Thu Dec 18 03:47:34 2025\nFrom: a\nContent-Transfer-Encoding: base64\n\n\xff*!\n\n";
    sandbox.write("mail", [&reports(1..2), &bad[..], &reports(2..3)].concat());
    sandbox.ok("mine mail -o out").warns("bad transfer encoding");
    assert_eq!(
        pick(&sandbox.manifest("out"), &["messages", "failures", "problems"]),
        json!([3, 2, 1])
    );
    assert_eq!(sandbox.table("out/problems")[0]["offset"], reports(1..2).len());
}

#[test]
fn a_patch_past_the_limit_still_gives_its_author_and_files() {
    let (sandbox, world) = (Sandbox::new(), synth::generate(&Config::small(1)));
    let mut created =
        world.mails.iter().find(|mail| mail.body.contains(" created ")).unwrap().clone();
    created.body += &format!("{}\ndiff --git a/last.cpp b/last.cpp\n", "x".repeat(17 << 20));
    sandbox.write("mail", [volume([&created]), reports(1..2)].concat());
    sandbox.ok("mine mail -o out").warns("limit of 16 MiB");
    let pr = sandbox.table("out/pull_requests").pop().unwrap();
    assert!(
        pr["author_source"] == "created"
            && pr["files"].as_array().unwrap().contains(&json!("last.cpp"))
    );
    assert_eq!(sandbox.manifest("out")["failures"], 1);
}

#[test]
fn bundles_and_endless_layers_are_refused_with_the_reason() {
    let sandbox = Sandbox::new();
    let mut tar = vec![0; 512];
    tar[257..262].copy_from_slice(b"ustar");
    for (bytes, reason) in [
        (gzip(&[tar, reports(1..2)].concat()), "a tar archive; unpack it"),
        (b"PK\x03\x04".to_vec(), "a zip archive; unpack it"),
        ((0..5).fold(reports(1..2), |bytes, _| gzip(&bytes)), "more than 4 layers"),
        (gzip(&vec![0; 3 << 20]), "not mail"),
    ] {
        sandbox.write("input", bytes);
        sandbox.run("mine input").exits(2).warns("input: ").warns(reason);
    }
}

#[test]
fn utf16_with_no_mark_is_refused_with_the_reason() {
    let (sandbox, mail) = (Sandbox::new(), String::from_utf8(reports(1..3)).unwrap());
    sandbox.write("folder/sound", reports(3..4));
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let wide = Vec::from_iter(mail.encode_utf16().flat_map(bytes));
        sandbox.write("folder/wide", &wide);
        let reason = "wide: it looks like UTF-16 with no byte-order mark";
        sandbox.run("mine folder").exits(1).warns(reason);
        sandbox.run("diagnose folder/wide").exits(2).warns(reason);
        sandbox.run("stats --format csv -o folder/wide").exits(2).warns("left alone");
        assert_eq!(sandbox.files("folder")["wide"], wide);
    }
}

#[test]
fn text_from_mail_stays_text() {
    let sandbox = Sandbox::new();
    let mail = report(1, "=cmd|'x'\x1b[31m\x1b]0;t\x07\u{9b}", &compile_error("@SUM(1)\x08"));
    sandbox
        .write("mail\x1b[2J", synth::containers::Container::Eml.write_all([&mail], "llvm-commits"));
    for line in [
        "mine . -o out --csv",
        "stats out --by builder,signature",
        "stats out --by builder --format csv",
        "stats out --by builder --format json",
        "explain 1 out",
        "stats missing\x1b[2J out --by kind",
    ] {
        let run = sandbox.run(line);
        assert!(matches!(run.code, Some(0 | 1)), "{run:?}");
        assert!(
            !run.out.is_empty()
                && !(run.out + &run.err).contains(['\x1b', '\x07', '\x08', '\u{9b}']),
            "{line}"
        );
    }
    let csv = sandbox.read("out/failures.csv");
    assert!(csv.contains(",'=cmd") && csv.contains(",'@SUM") && !csv.contains(",="));
    assert_eq!(sandbox.table("out/failures")[0]["message"], "@SUM(1)\x08", "Parquet is exact");
    sandbox.ok("mine out -o out --csv --verbatim");
    assert!(sandbox.read("out/failures.csv").contains(",=cmd"));
}
