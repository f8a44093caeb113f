//! Inputs that are large in one way or another.

use std::io::Write;

use synth::containers::Container;

use crate::mock_buildbot::MockBuildbot;
use crate::site::Answer;
use crate::support::*;

#[test]
#[ignore = "its input is large"]
fn joined_pages_are_all_read_past_the_limit_of_one_message() {
    let sandbox = Sandbox::new();
    let log = compile_error("x") + &"\n[1/9] Building é".repeat(400);
    let mails: Vec<_> = (1..=3000).map(|number| report(number, "b", &log)).collect();
    let pages = Container::TextPage.write_all(&mails, "llvm-commits");
    assert!(pages.len() > 21 << 20);
    sandbox.write("pages", &pages);
    sandbox.ok("mine pages -o out --strict");
    let failures = sandbox.table("out/failures");
    let last = failures.iter().find(|row| row["pr"] == 3000).unwrap();
    let last_length = Container::TextPage.write(&mails[2999], "llvm-commits").len();
    assert_eq!((failures.len(), &last["offset"]), (3000, &(pages.len() - last_length).into()));
}

#[test]
fn an_oversize_page_costs_no_other_page() {
    let sandbox = Sandbox::new();
    let mut mails = [1, 2, 3].map(|number| report(number, "b", &compile_error("x")));
    mails[1].body += &"a long list footer\n".repeat(1 << 20);
    sandbox.write("pages", Container::TextPage.write_all(&mails, "llvm-commits"));
    sandbox.ok("mine pages -o out").warns("limit of 16 MiB");
    assert_eq!(sandbox.manifest("out")["failures"], 3);
}

#[test]
fn xz_is_read_with_a_window_of_128_mib_and_no_more() {
    let sandbox = Sandbox::new();
    for (mebibytes, code) in [(128, 0), (192, 2)] {
        let mut options = liblzma::stream::LzmaOptions::new_preset(0).unwrap();
        let mut filters = liblzma::stream::Filters::new();
        filters.lzma2(options.dict_size(mebibytes << 20));
        let stream =
            liblzma::stream::Stream::new_stream_encoder(&filters, liblzma::stream::Check::Crc32);
        let mut xz = liblzma::write::XzEncoder::new_stream(Vec::new(), stream.unwrap());
        xz.write_all(&reports(1..3)).unwrap();
        sandbox.write("mail", xz.finish().unwrap());
        sandbox.run("mine mail -o out --replace --strict").exits(code);
    }
}

#[test]
fn a_flood_of_comments_that_dont_parse_is_counted_past_the_limit() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mail",
        String::from_utf8(reports(1..10_051)).unwrap().replace("has detected", "has found"),
    );
    sandbox.run("mine mail -o out").exits(1).warns("10,050 of 10,050 messages");
    let reasons = column(&sandbox.table("out/problems"), "reason");
    assert_eq!((reasons.len(), &reasons[0]), (10_001, &"50 more problems are not listed".into()));
}

#[test]
#[ignore = "its input is large"]
fn the_manifest_of_many_files_lists_the_first_and_the_dataset_keeps_them_all() {
    let sandbox = Sandbox::new();
    for number in 1..=2600 {
        sandbox.write(
            &format!("mail/{number:04}"),
            Container::Eml.write(&report(number, "b", ""), "llvm-commits"),
        );
    }
    sandbox.ok("mine mail -o out").prints("in 2,600 inputs");
    assert_eq!(sandbox.manifest("out")["unlisted_inputs"], 100);
    std::fs::remove_file(sandbox.path("mail/2600")).unwrap();
    sandbox.run("mine mail -o out").exits(2).warns("such as mail/2600");
    sandbox.ok("mine out mail -o out").prints("2,600 messages in 2,600 inputs");
}

#[test]
fn a_saved_page_past_a_limit_is_refused_by_name() {
    let sandbox = Sandbox::new();
    let page = |field: String| format!("{{\"buildsift_history\":1,\"other\":{field}}}\n");
    let nested = |depth: usize| page("[".repeat(depth - 1) + &"]".repeat(depth - 1));
    sandbox.write("within", nested(32) + &page(format!("\"\\\"{}\"", "[".repeat(99))));
    sandbox.ok("mine within -o out --strict");
    for (text, refusal) in [
        (nested(33), "deeper than the limit of 32 levels"),
        (page(format!("\"{}\"", "a".repeat(64 << 20))), "passes the limit of 64 MiB"),
    ] {
        sandbox.write("history", text);
        sandbox.run("mine history -o out --replace").warns("history: at byte 0").warns(refusal);
    }
}

#[test]
fn a_servers_page_past_a_limit_is_refused_and_not_asked_for_again() {
    for (answer, refusal) in [
        (format!("{{\"builds\":{}", "[".repeat(100_000)), "limit of 32 levels"),
        (format!("{{\"builds\":\"{}", "a".repeat(33 << 20)), "limit of 32 MiB"),
    ] {
        let server = MockBuildbot::start(Vec::new());
        server.fail(move |_, _| Some(Answer::File(answer.clone().into())));
        Sandbox::new().run(&server.fetch).exits(2).warns("api/v2/builds").warns(refusal);
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_rule_file_past_a_limit_is_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write("log", "a.c:3:1: error: no lanes");
    let rule =
        |pattern: &str| format!("[[rule]]\nname = 'a'\nkind = 'test'\npattern = {pattern}\n");
    let nested = |depth: usize| format!("a = {}{}", "[".repeat(depth), "]".repeat(depth));
    for (text, refusal) in [
        ("#".repeat((4 << 20) + 1), "can't pass 4 MiB"),
        (nested(80), "unknown field `a`"),
        (nested(81), "line 1: it nests deeper than the limit of 80 levels"),
        (rule(&format!("[{}]", "'a',".repeat(2001))), "2001 patterns, and the limit is 2000"),
        (rule(&format!("'{}a{}'", "(".repeat(251), ")".repeat(251))), "nested parentheses"),
        (rule("'((a{100}){100}){100}'"), "size limit of 10485760 bytes"),
    ] {
        sandbox.write("rules.toml", text);
        sandbox
            .run("diagnose log --rules rules.toml")
            .exits(2)
            .warns("rules.toml: ")
            .warns(refusal);
    }
}

#[test]
#[ignore = "its input is large"]
fn logs_that_leave_memory_come_back_whole_with_or_without_a_temporary_folder() {
    let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let mut noise = || String::from_iter((0..100_000).map(|_| rng.alphanumeric()));
    let logs = Vec::from_iter((0..80).map(|_| format!("{}\n{}", compile_error("x"), noise())));
    let mails = Vec::from_iter(logs.iter().zip(1..).map(|(log, pr)| report(pr, "b", log)));
    sandbox.write("mail", volume(&mails));
    sandbox.write("temporary/own", "");
    let mine = |arguments: &str, folder: &str| {
        finish(sandbox.command(arguments).env("TMPDIR", sandbox.path(folder))).exits(0)
    };
    mine("mine mail -o out", "temporary");
    assert!(column(&sandbox.table("out/logs"), "log") == logs);
    assert_eq!(sandbox.files("temporary").len(), 1);

    mine("mine mail -o in-memory", "missing");
    sandbox.assert_same_bytes("out", "in-memory");
    mine("mine out -o again", "temporary");
    sandbox.assert_same_bytes("out", "again");
}
