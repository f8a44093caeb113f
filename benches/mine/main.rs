//! Times whole `mine` runs beside their peers and their limits. docs/performance.md has the method.
//!
//! `cargo bench -- gzip plain` runs only those groups.

mod archives;
mod bots;
mod fetching;
mod fresh;
mod growth;
mod judging;
mod measure;
mod page;
mod patches;
mod queries;
mod robot;
mod sizes;

#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/it/mock_buildbot.rs"]
mod mock_buildbot;
#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/it/site.rs"]
mod site;
#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/it/support.rs"]
mod support;

use std::cell::LazyCell;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use archives::{Archives, WEEKS};
use mailparse::MailHeaderMap;
use measure::Target::{self, AtLeast, AtMost};
use measure::{command, in_turns, once, peak_memory, ratio, row, run};
use rayon::prelude::*;

const BUILDSIFT: &str = env!("CARGO_BIN_EXE_buildsift");

fn main() -> io::Result<()> {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name);
    println!("| work | measured | result | target |\n|---|---|---|---|");
    if is_wanted("judging") {
        judging::measure();
    }
    if is_wanted("growth") {
        growth::measure()?;
    }
    if is_wanted("fetching") {
        fetching::measure();
    }
    if is_wanted("fresh") {
        fresh::measure();
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("archives");
    let archives = LazyCell::new(|| Archives::simulate(&folder).expect("a simulated year"));
    if is_wanted("patches") {
        patches::measure(&archives);
    }
    if is_wanted("bots") {
        bots::measure(&archives);
    }
    if is_wanted("robot") {
        robot::measure(&archives);
    }
    if is_wanted("page") {
        page::measure(&archives);
    }
    // These groups need the year's files, which take long to write.
    type Group = fn(&Archives);
    let groups: [(&str, Group); 10] = [
        ("gzip", gzip),
        ("plain", plain),
        ("peers", peers),
        ("scaling", scaling),
        ("dataset", queries::on_a_year),
        ("history", queries::with_history),
        ("logs", queries::with_logs),
        ("diagnose", sizes::diagnose),
        ("memory", memory),
        ("sizes", sizes::measure),
    ];
    if !groups.iter().any(|(name, _)| is_wanted(name)) {
        return Ok(());
    }
    archives.write_if_missing()?;
    let gigabytes = |extension| -> io::Result<f64> {
        archives
            .files(extension, 0..WEEKS)
            .iter()
            .map(|file| Ok(file.metadata()?.len() as f64 / 1e9))
            .sum()
    };
    let year = archives.weeks()[..WEEKS].concat();
    let reports = year.iter().filter(|mail| mail.body.starts_with("\nllvm-ci")).count();
    eprintln!(
        "{WEEKS} weeks: {} messages, {reports} reports, {:.1} GB, {:.1} GB gzipped\n",
        year.len(),
        gigabytes("txt")?,
        gigabytes("txt.gz")?
    );
    for (name, group) in groups {
        if is_wanted(name) {
            group(&archives);
        }
    }
    Ok(())
}

fn mine(archives: &Archives, inputs: &[PathBuf], output: &str) -> Command {
    let mut mine = command(BUILDSIFT, ["mine", "--replace", "-o"]);
    mine.arg(archives.folder.join(output)).args(inputs);
    mine
}

/// Runs `each` on every file, one a core.
fn on_all_cores(files: &[PathBuf], each: impl Fn(&PathBuf) + Sync + Send) {
    files.iter().par_bridge().for_each(each);
}

fn drain(mut text: impl Read) {
    let mut buffer = vec![0; 1 << 17];
    while text.read(&mut buffer).expect("gzip") > 0 {}
}

/// Through the inflater that this build of buildsift uses.
fn inflate(path: &PathBuf) {
    let file = BufReader::with_capacity(1 << 17, File::open(path).expect("a volume"));
    #[cfg(feature = "isal")]
    drain(Box::new(isal::read::GzipDecoder::new(file)));
    #[cfg(not(feature = "isal"))]
    drain(flate2::bufread::GzDecoder::new(file));
}

fn gzip(archives: &Archives) {
    let name = if cfg!(feature = "isal") { "ISA-L" } else { "zlib-rs" };
    let sizes = [("gzip year", WEEKS, AtMost(1.4)), ("four gzip weeks", 4, Target::None)];
    for (what, weeks, target) in sizes {
        let files = archives.files("txt.gz", 0..weeks);
        let [ours, inflater, igzip] = in_turns([
            &|| run(&mut mine(archives, &files, "out")),
            &|| on_all_cores(&files, inflate),
            &|| on_all_cores(&files, |file| run(command("igzip", ["-dc"]).arg(file))),
        ]);
        ratio(&format!("{what} / `igzip -dc`"), ours, igzip, target);
        ratio(&format!("{what} / {name} alone"), ours, inflater, Target::None);
    }
}

fn plain(archives: &Archives) {
    let files = archives.files("txt", 0..WEEKS);
    let [ours, ripgrep] = in_turns([&|| run(&mut mine(archives, &files, "out")), &|| {
        run(command("rg", ["-c", "^From "]).args(&files))
    }]);
    ratio("plain year / `rg -c '^From '`", ours, ripgrep, AtMost(3.0));
    let real = [Path::new(env!("CARGO_MANIFEST_DIR")).join("data/real")];
    let [seconds] = in_turns([&|| run(&mut mine(archives, &real, "three-reports"))]);
    row("three reports", "seconds", seconds, Target::None);
    let [one, many] = in_turns([
        &|| run(&mut mine(archives, &[archives.folder.join("joined.txt")], "out")),
        &|| run(&mut mine(archives, &files[..10], "out")),
    ]);
    ratio("ten plain weeks as one file / as ten", one, many, AtMost(2.0));
}

fn peers(archives: &Archives) {
    let environment = archives.folder.join("../peers");
    let python = environment.join("bin/python");
    if !environment.join("bin/perceval").exists() {
        run(command("python3", ["-m", "venv"]).arg(&environment));
        run(&mut command(&python, ["-m", "pip", "install", "--quiet", "perceval"]));
    }
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/mine/peers.py");
    let peer = |name: &str, files: &[PathBuf]| {
        once(|| run(command(&python, [&script]).arg(name).args(files)))
    };
    let [gzipped, plain] = ["txt.gz", "txt"].map(|extension| archives.files(extension, 0..2));
    let [on_gzip, on_plain, mbox_reader] = in_turns([
        &|| run(&mut mine(archives, &gzipped, "out")),
        &|| run(&mut mine(archives, &plain, "out")),
        &|| plain.iter().for_each(|file| read_with_mbox_reader(file)),
    ]);
    ratio(
        "Perceval / buildsift, two gzip weeks",
        peer("perceval", &gzipped),
        on_gzip,
        AtLeast(50.0),
    );
    ratio(
        "Python's mailbox / buildsift, two plain weeks",
        peer("mailbox", &plain),
        on_plain,
        Target::None,
    );
    ratio(
        "mbox-reader and mailparse / buildsift, two plain weeks",
        mbox_reader,
        on_plain,
        Target::None,
    );
}

fn read_with_mbox_reader(path: &Path) {
    let mbox = mbox_reader::MboxFile::from_file(path).expect("a volume");
    let is_report = |entry: &mbox_reader::Entry<'_>| {
        let mail = entry.message().and_then(|bytes| mailparse::parse_mail(bytes).ok());
        mail.and_then(|mail| mail.headers.get_first_value("From"))
            .is_some_and(|from| from.contains("Continuous Integration"))
    };
    assert!(mbox.iter().filter(is_report).count() > 0);
}

fn scaling(archives: &Archives) {
    let weeks = |count| run(&mut mine(archives, &archives.files("txt.gz", 0..count), "out"));
    let [large, small] = in_turns([&|| weeks(40), &|| weeks(4)]);
    ratio("40 gzip weeks / 4", large, small, AtMost(11.0));
    let same = |count: u32| {
        run(&mut mine(archives, &[archives.folder.join(format!("same-{count}.txt"))], "out"))
    };
    let [large, small] = in_turns([&|| same(100_000), &|| same(10_000)]);
    ratio("one signature 100,000 times / 10,000 times", large, small, Target::None);
}

fn memory(archives: &Archives) {
    let of_files = |files: &[PathBuf]| peak_memory(&mine(archives, files, "out"), |_| {});
    row("memory, gzip year", "MB", of_files(&archives.files("txt.gz", 0..WEEKS)), AtMost(300.0));
    // Through a pipe, since a year of such patches is 100 GB.
    let year = archives.weeks()[..WEEKS].concat();
    let [usual, large] = [1, 10].map(|scale| {
        peak_memory(&mine(archives, &["-".into()], "out"), |pipe| {
            archives.write_volume(&year, scale, pipe).expect("mine reads it all")
        })
    });
    row(
        "memory, year with patches ten times larger / as usual",
        &format!("{large:.0} MB / {usual:.0} MB"),
        large / usual,
        AtMost(1.05),
    );
    for (what, file) in [("a 10 GB decompression bomb", "bomb.gz"), ("one 2 GB line", "line.gz")] {
        row(
            &format!("memory, {what}"),
            "MB",
            of_files(&[archives.folder.join(file)]),
            AtMost(500.0),
        );
    }
}
