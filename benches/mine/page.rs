//! The page of a year with logs: how long it takes to write, and to open in a browser.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::archives::{Archives, WEEKS};
use crate::measure::{Target, command, in_turns, once, ratio, row, run};
use crate::sizes::made;
use crate::{BUILDSIFT, mine, queries};

pub fn measure(archives: &Archives) {
    let inputs = [
        made(archives, "no-patches", write_mail),
        queries::history(archives),
        queries::logs(archives),
    ];
    let sample = [Path::new(env!("CARGO_MANIFEST_DIR")).join("data")];
    let mining = once(|| run(&mut mine(archives, &inputs, "year-for-page")));
    run(&mut mine(archives, &sample, "sample"));
    let page = |dataset: &str| archives.folder.join(format!("{dataset}.html"));
    let write = |dataset: &str| {
        let mut report = command(BUILDSIFT, ["report", "-o"]);
        run(report.arg(page(dataset)).arg(archives.folder.join(dataset)).stderr(Stdio::null()));
    };
    let [writing, _] = in_turns([&|| write("year-for-page"), &|| write("sample")]);
    ratio(
        "`report` on the year with logs / mining it without patches",
        writing,
        mining,
        Target::None,
    );
    let size = fs::metadata(page("year-for-page")).expect("the page").len();
    row("that page", "MB", size as f64 / 1e6, Target::None);
    let [year, sample] = in_turns([&|| open(&page("year-for-page")), &|| open(&page("sample"))]);
    ratio("Chromium showing that page / the sample's", year, sample, Target::None);
}

/// The patches change nothing on the page, and would take long to write.
fn write_mail(archives: &Archives, folder: PathBuf) -> io::Result<()> {
    let mut volume = BufWriter::new(File::create(folder.join("year.txt"))?);
    archives.write_volume(&archives.weeks()[..WEEKS].concat(), 0, &mut volume)?;
    volume.flush()
}

/// From the browser's start until it has drawn the page.
fn open(page: &Path) {
    let profile = tempfile::tempdir().expect("a temporary folder");
    let flags = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--disable-component-update",
    ];
    run(command("chromium", flags)
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .arg(format!("--screenshot={}", profile.path().join("page.png").display()))
        .arg(page)
        .stderr(Stdio::null()));
}
