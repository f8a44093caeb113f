//! The same messages give the same results however they are held.

use std::io::Write;

use serde_json::{Value, json};
use synth::containers::{Container, gzip};
use synth::{Config, Mail};

use crate::support::*;

fn mails() -> Vec<Mail> {
    synth::generate(&Config::small(5)).on("llvm-commits").cloned().collect()
}

/// Failures and statistics, but for where reports were found and for the `ignored` columns.
fn results(sandbox: &Sandbox, input: &str, ignored: &[&str]) -> Vec<Value> {
    sandbox.ok(&format!("mine {input} -o out --strict --replace"));
    let mut rows: Vec<Value> = ["failures", "by_builder", "by_target", "by_author"]
        .iter()
        .flat_map(|table| sandbox.table(&format!("out/{table}")))
        .collect();
    for row in &mut rows {
        row.as_object_mut().unwrap().retain(|name, _| {
            !["input", "offset"].contains(&name.as_str()) && !ignored.contains(&name.as_str())
        });
    }
    rows
}

fn hold(sandbox: &Sandbox, container: Container, mails: &[Mail]) -> String {
    let name = format!("{container:?}");
    if container.is_one_file_a_message() {
        mails.iter().enumerate().for_each(|(n, mail)| {
            sandbox.write(&format!("{name}/cur/{n}"), container.write(mail, "llvm-commits"))
        });
    } else {
        sandbox.write(&name, container.write_all(mails, "llvm-commits"));
    }
    name
}

#[test]
fn every_container_gives_the_same_failures_and_statistics() {
    use Container::*;
    let (sandbox, mails) = (Sandbox::new(), mails());
    let in_container = |container, ignored: &[&str]| {
        results(&sandbox, &hold(&sandbox, container, &mails), ignored)
    };
    for (containers, mangled) in [
        (&[Takeout, Thunderbird, PublicInbox, Eml][..], &[][..]),
        (&[Pipermail, HyperKitty, HtmlPage], &["message", "message_id"]),
    ] {
        let expected = in_container(Subscriber, mangled);
        assert!(expected.len() > 40);
        containers.iter().for_each(|container| {
            assert_eq!(in_container(*container, mangled), expected, "{container:?}")
        });
    }
    // These two lose the dates, or letters of names.
    let essentials = |container| {
        let rows =
            in_container(container, &[]).into_iter().filter(|row| row.get("failure_id").is_some());
        let mut rows: Vec<_> = rows
            .map(|row| {
                pick(&row, &["failure_id", "pr", "author_login", "kind", "signature"]).to_string()
            })
            .collect();
        rows.sort();
        rows
    };
    assert_eq!(essentials(TextPage), essentials(Subscriber));
    assert_eq!(essentials(AsciiPipermail), essentials(Subscriber));
}

pub fn compressions(plain: &[u8]) -> [(&'static str, Vec<u8>); 4] {
    let mut xz = liblzma::write::XzEncoder::new(Vec::new(), 0);
    xz.write_all(plain).unwrap();
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip2.write_all(plain).unwrap();
    [
        ("gzip", gzip(plain)),
        ("zstd", zstd::encode_all(plain, 1).unwrap()),
        ("xz", xz.finish().unwrap()),
        ("bzip2", bzip2.finish().unwrap()),
    ]
}

/// The text as people and their editors save it again.
fn resaved(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let crlf = text.replace('\n', "\r\n");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    vec![
        ("crlf", crlf.clone().into()),
        ("cr", text.replace('\n', "\r").into()),
        ("bom", format!("\u{feff}{text}").into()),
        ("utf16le", utf16(&format!("\u{feff}{crlf}"), u16::to_le_bytes)),
        ("utf16be", utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
        ("latin1", encoding_rs::WINDOWS_1252.encode(text).0.into()),
        ("blank-lines", format!("\n \n{text}").into()),
        ("title", format!("Saved for later\n\n{text}").into()),
        ("no-final-newline", text.trim_end().into()),
        ("trailing-spaces", text.replace('\n', " \n").into()),
    ]
}

#[test]
fn compression_and_saving_again_change_nothing() {
    let (sandbox, mails) = (Sandbox::new(), &mails()[..220]);
    let (plain, halves) = (volume(mails), [volume(&mails[..100]), volume(&mails[100..])]);
    let mut variants = resaved(std::str::from_utf8(&plain).unwrap());
    let [first, second] = halves.each_ref().map(|half| compressions(half));
    variants.extend(
        first
            .into_iter()
            .zip(second)
            .map(|((name, first), (_, second))| (name, [first, second].concat())),
    );
    variants.extend([
        ("twice", gzip(&gzip(&plain))),
        ("plain.gz", plain.clone()),
        ("padded", [gzip(&plain), vec![0; 700]].concat()),
        ("gzip-then-plain", [gzip(&halves[0]), halves[1].clone()].concat()),
        ("bom-between", [&halves[0], "\u{feff}".as_bytes(), &halves[1]].concat()),
    ]);
    sandbox.write("plain", &plain);
    let expected = results(&sandbox, "plain", &[]);
    for (name, bytes) in variants {
        sandbox.write(name, bytes);
        assert_eq!(results(&sandbox, name, &[]), expected, "{name}");
        assert_eq!(sandbox.manifest("out")["messages"], mails.len(), "{name}");
    }
}

#[test]
fn a_saved_page_reads_the_same_when_saved_again() {
    let sandbox = Sandbox::new();
    let expected = results(&sandbox, "~/data/real/pr-147653.txt", &[]);
    for (name, bytes) in
        resaved(&std::fs::read_to_string(repository("data/real/pr-147653.txt")).unwrap())
    {
        sandbox.write(name, bytes);
        assert_eq!(results(&sandbox, name, &[]), expected, "{name}");
    }
}

#[test]
fn a_mirror_counts_each_build_once_and_keeps_its_least_mangled_copy() {
    let sandbox = Sandbox::new();
    let mails = [report(1, "b", &compile_error("‘a@b’ is bad"))];
    sandbox.write("mirror/a.txt", Container::AsciiPipermail.write_all(&mails, "llvm-commits"));
    sandbox.write("mirror/a.txt.gz", gzip(&volume(&mails)));
    sandbox.write("mirror/a/000001.html", Container::HtmlPage.write_all(&mails, "llvm-commits"));
    sandbox.write("mirror/z.eml", Container::Eml.write_all(&mails, "llvm-commits"));
    sandbox.write("mirror/a/index.html", "<html><a href=\"000001.html\">");
    sandbox.write("mirror/logo.png", b"\x89PNG\0\0");
    sandbox.write("mirror/empty", "");
    sandbox.ok("mine mirror -o mirror/out --strict").prints("Skipped 3 files");
    sandbox.ok("mine mirror -o mirror/out --strict").prints("Skipped 3 files");
    assert_eq!(
        pick(&sandbox.manifest("mirror/out"), &["messages", "failures", "duplicates"]),
        json!([2, 1, 3])
    );
    assert_eq!(
        pick(&sandbox.table("mirror/out/failures")[0], &["input", "message"]),
        json!(["mirror/z.eml", "‘a@b’ is bad"])
    );
}

#[cfg(target_os = "linux")]
#[test]
fn odd_names_and_link_loops_are_harmless() {
    use std::os::unix::{ffi::OsStrExt, fs::symlink};
    let sandbox = Sandbox::new();
    sandbox.write("mail/a", reports(1..2));
    std::fs::write(
        sandbox.path("mail").join(std::ffi::OsStr::from_bytes(b"caf\xe9")),
        reports(2..3),
    )
    .unwrap();
    for (target, link) in [(".", "loop"), ("self", "self"), ("gone", "broken")] {
        symlink(target, sandbox.path("mail").join(link)).unwrap();
    }
    sandbox.ok("mine mail -o out --strict");
    assert_eq!(column(&sandbox.table("out/failures"), "input"), ["mail/a", "mail/caf\\xe9"]);
    sandbox.ok("mine mail/a -o out");
}

#[test]
fn standard_input_and_odd_dates_are_read() {
    let sandbox = Sandbox::new();
    let text = String::from_utf8(reports(1..4)).unwrap();
    sandbox.write(
        "mail",
        gzip(
            text.replacen("Date: Tue", "Date: someday\nX-Was: Tue", 1)
                .replacen("\nDate: Tue", "\nX-Was: Tue", 1)
                .as_bytes(),
        ),
    );
    finish(
        sandbox.command("mine - -o out").stdin(std::fs::File::open(sandbox.path("mail")).unwrap()),
    )
    .exits(0)
    .prints("date is unknown for 2");
    assert_eq!(
        json!(column(&sandbox.table("out/failures"), "time")),
        json!(["2025-01-01T03:00:00Z", null, null])
    );
}

#[test]
fn a_file_read_in_ranges_equals_the_same_bytes_from_a_pipe() {
    let sandbox = Sandbox::new();
    let padded = |number| {
        let mail = report(number, "b", &compile_error("x"));
        [
            Mail {
                sender: "A".into(),
                body: "\n+ a line of a patch\n".repeat(50_000),
                ..mail.clone()
            },
            mail,
        ]
    };
    sandbox.write("-", volume(&(1..70).flat_map(padded).collect::<Vec<_>>()));
    sandbox.ok("mine ./- -o ranges");
    finish(
        sandbox.command("mine - -o piped").stdin(std::fs::File::open(sandbox.path("-")).unwrap()),
    )
    .exits(0);
    let summary = |dataset: &str| {
        (
            pick(&sandbox.manifest(dataset)["inputs"][0], &["messages", "bytes", "hash"]),
            column(&sandbox.table(&format!("{dataset}/failures")), "offset"),
        )
    };
    assert_eq!(summary("ranges"), summary("piped"));
    assert!(summary("ranges").0[0] == 138 && summary("ranges").0[1].as_u64() > Some(64 << 20));
}
