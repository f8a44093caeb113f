//! What each fuzz target checks.
//!
//! The parsers are compiled in from their source. That keeps them private in buildsift, and keeps
//! polars out of an instrumented build.

#![allow(dead_code, unused_imports, reason = "the rest of buildsift uses more of these modules")]

#[path = "../../src/bots/mod.rs"]
mod bots;
#[path = "../../src/input/codecs.rs"]
mod codecs;
#[path = "../../src/input/decompress.rs"]
mod decompress;
#[path = "../../src/diagnose/mod.rs"]
mod diagnose;
#[path = "../../src/facts/mod.rs"]
mod facts;
#[path = "../../src/llvm/mod.rs"]
mod llvm;
#[path = "../../src/mail/mod.rs"]
mod mail;
#[path = "../../src/model/mod.rs"]
mod model;
#[path = "../../src/input/scan.rs"]
mod scan;
#[path = "../../src/text.rs"]
mod text;

use std::io::Read;
use std::sync::LazyLock;

use bots::entries::{Entries, Mail, Reading};
use diagnose::Rules;
use mail::split::Splitter;

/// A few bytes can unpack to gigabytes, which is slow and finds nothing new.
const TEXT_LIMIT: u64 = 1 << 20;

static ENTRIES: LazyLock<Entries> = LazyLock::new(|| Entries::new(&[]).unwrap());
static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::new(&[]).unwrap());

/// The records cover the input exactly, whatever the buffer size and the limit.
pub fn splitter(data: &[u8]) {
    let Some((&[chunk, limit], mbox)) = data.split_last_chunk().map(|(mbox, last)| (last, mbox))
    else {
        return;
    };
    let split = |chunk: usize| {
        let splitter = Splitter { chunk, limit: 1 + 8 * usize::from(limit), ..Splitter::default() };
        let (mut records, mut reached) = (Vec::new(), 0);
        splitter.split(&mut &*mbox, 0, u64::MAX, &mut |record| {
            assert_eq!(record.offset, reached);
            reached += record.length;
            let original = &mbox[record.offset as usize..reached as usize];
            assert!(record.oversize || record.bytes == original);
            records.push(record.bytes.to_vec());
        });
        assert_eq!(reached, mbox.len() as u64);
        records
    };
    assert_eq!(split(1 + usize::from(chunk)), split(1 << 13));
}

/// Any container gives facts, and any text gives every bot's parser a report or a reason.
pub fn messages(data: &[u8]) {
    let Ok(mut opened) = decompress::open(data) else { return };
    let mut text = opened.text.by_ref().take(TEXT_LIMIT);
    let facts = scan::whole(&mut text, opened.container, &ENTRIES).finish();
    assert!(facts.bot_messages.len() as u64 <= facts.tally.messages());

    let stored = facts.bot_messages.iter().map(|message| message.text.unpack().unwrap());
    for text in stored.chain([text::decode_lines(data).into_owned()]) {
        let comment = bots::llvm_ci::parse(&text, None).ok();
        for report in comment.into_iter().chain(bots::buildbot_mail::parse(&text).ok().flatten()) {
            assert!(text.get(report.log.clone()).is_some() && !report.builder.is_empty());
            assert_eq!(report.failure_id().len(), 16);
            let (builder, build) = bots::links::numbers(report.url.as_ref().unwrap());
            assert!(build.or(builder).is_none_or(|number| number >= 0));
            llvm::platforms::of(&report.builder, report.worker.as_deref(), &[], &[]);
        }
        bots::premerge::parse(&text).ok();
        let subject = "Build failed in Jenkins: lanes #1";
        for from in ["<lkp@intel.com>", "<ci@example.org>"] {
            let mail = Mail { from, to: &text, subject, message_id: None, sent: None, body: &text };
            if let Some((entry, Reading::Failure(report))) = ENTRIES.read(&mail) {
                entry.diagnose(&text[report.log], &RULES);
            }
        }
    }
    for title in &facts.changes.titles {
        llvm::backends::in_title(&title.title);
    }
}

/// A diagnosis has no empty text in place of a null, and its message is one line.
pub fn logs(data: &[u8]) {
    let log = text::decode_lines(data);
    let in_test = diagnose::diagnose_test("Suite :: test", &log, &RULES);
    for finding in diagnose::diagnose(&log, &RULES).causes.into_iter().chain(in_test) {
        let texts = [&finding.message, &finding.file, &finding.test, &finding.build_target];
        assert!(texts.into_iter().flatten().all(|text| !text.is_empty()), "{finding:?}");
        assert!(finding.message.as_ref().is_none_or(|message| !message.contains('\n')));
        assert!(finding.line.is_none_or(|line| line > 0 && finding.file.is_some()));
    }
}
