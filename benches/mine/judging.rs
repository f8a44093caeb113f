//! Shapes of input on which judging could become quadratic. Each is timed at two sizes.

use std::fs;
use std::path::Path;

use serde_json::json;
use synth::containers::Container;
use synth::{Failure, Mail, Time};

use crate::BUILDSIFT;
use crate::archives::LIST;
use crate::measure::Target::AtMost;
use crate::measure::{command, in_turns, ratio, run};

const START: i64 = 1_740_960_000;

pub fn measure() {
    type Write = fn(usize, &Path);
    let shapes: [(&str, usize, Write); 3] = [
        ("builders with one error", 10_000, one_error),
        ("distinct errors on a PR", 2_000, distinct_errors),
        ("files in two commits, with history", 50_000, large_commits),
    ];
    for (what, size, write) in shapes {
        let folders = [4 * size, size].map(|size| {
            let folder = tempfile::tempdir().expect("a temporary folder");
            write(size, folder.path());
            folder
        });
        let explain =
            |index: usize| run(command(BUILDSIFT, ["explain", "1"]).arg(folders[index].path()));
        let [large, small] = in_turns([&|| explain(0), &|| explain(1)]);
        ratio(&format!("`explain` on {} {what} / on {size}", 4 * size), large, small, AtMost(6.0));
    }
}

fn report(builder: usize, error: usize) -> Mail {
    let failure = Failure {
        pr: Some(1),
        builder: format!("sim{builder}"),
        url: format!("https://buildbot.example/#/builders/{builder}/builds/1"),
        log: format!("FAILED: a.o\n/w/llvm-project/llvm/lib/a{error}.cpp:3:1: error: simulated"),
        ..Failure::default()
    };
    Mail {
        time: Time::from_timestamp(START + 600, 0).expect("a date"),
        subject: "[llvm] Simulated (PR #1)".into(),
        body: synth::report_body(&failure),
        ..Mail::default()
    }
}

fn save(folder: &Path, mails: impl Iterator<Item = Mail>) {
    let volume = Container::Pipermail.write_all(&Vec::from_iter(mails), LIST);
    fs::write(folder.join("mail"), volume).expect("the mail can be written");
}

fn one_error(size: usize, folder: &Path) {
    save(folder, (0..size).map(|builder| report(builder, 0)));
}

fn distinct_errors(size: usize, folder: &Path) {
    save(folder, (0..size).map(|builder| report(builder, builder)));
}

fn large_commits(size: usize, folder: &Path) {
    save(folder, [report(1, 0)].into_iter());
    let change = |pr: i64| {
        let files = Vec::from_iter((0..size).map(|file| format!("llvm/lib/{pr}/{file}.cpp")));
        json!({
            "changeid": pr, "revision": format!("{pr:040}"), "comments": format!("Simulated (#{pr})"),
            "files": files, "when_timestamp": START + pr,
        })
    };
    let page = json!({
        "buildsift_history": 1, "server": "https://buildbot.example", "builders": { "1": "sim1" },
        "builds": [[1, 1, 1, null, START + 60, START + 600, 2], [2, 1, 2, null, START + 660, START + 900, 0]],
        "changes": [change(1), change(2)],
    });
    fs::write(folder.join("history"), page.to_string()).expect("the history can be written");
}
