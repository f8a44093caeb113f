//! Inputs that are large in one way or another.

use std::io::Write;

use synth::containers::Container;

use crate::support::*;

#[test]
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
