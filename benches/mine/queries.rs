//! Work on a year's dataset: adding to it, asking it questions, and build history.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::archives::{Archives, WEEKS};
use crate::measure::Target::{self, AtMost};
use crate::measure::{command, in_turns, peak_memory, ratio, row, run};
use crate::sizes::made;
use crate::{BUILDSIFT, mine};

/// With those of the generator's own builders, about as many as LLVM runs in a year.
const BUILDS: usize = 2_000_000;
/// These bring a log to 200 lines and 20 KB, which is the mean that `fetch` saves of real ones.
const MORE_LINES: usize = 150;

pub fn on_a_year(archives: &Archives) {
    let year = archives.folder.join("year");
    let added = [vec![year.clone()], archives.files("txt.gz", WEEKS..WEEKS + 1)].concat();
    let [whole, adding] = in_turns([
        &|| run(&mut mine(archives, &archives.files("txt.gz", 0..WEEKS), "year")),
        &|| run(&mut mine(archives, &added, "out")),
    ]);
    ratio("adding a week to the year / mining the year", adding, whole, AtMost(0.1));
    for by in ["builder", "author", "week,target"] {
        time_query(&format!("`stats --by {by}`"), &["stats", "--by", by], &year, 0.3);
    }
    let pr = archives.world.failures[5000].pr.expect("a comment").to_string();
    time_query("`explain PR --log`", &["explain", &pr, "--log"], &year, 0.5);
    time_query("`list --grep TEXT`", &["list", "--grep", "no space left"], &year, 0.5);
    for name in ["list", "incidents", "digest"] {
        time_query(&format!("`{name}`"), &[name], &year, 0.5);
    }
    let page = archives.folder.join("year.html");
    time_query("`report`", &["report", "-o", &page.to_string_lossy()], &year, 0.5);
    row(
        "the year's page",
        "MB",
        fs::metadata(page).expect("the page").len() as f64 / 1e6,
        Target::None,
    );
}

fn silent_builds(archives: &Archives) -> usize {
    BUILDS.saturating_sub(archives.world.builds.len())
}

pub fn history(archives: &Archives) -> PathBuf {
    made(archives, "history", |archives, folder| {
        synth::history::write(&archives.world, silent_builds(archives), &folder)
    })
}

pub fn logs(archives: &Archives) -> PathBuf {
    made(archives, "logs", |archives, folder| {
        let (world, silent) = (&archives.world, silent_builds(archives));
        let count = synth::history::write_logs(world, silent, MORE_LINES, &folder)?;
        eprintln!("wrote {count} logs");
        Ok(())
    })
}

pub fn with_logs(archives: &Archives) {
    let without = [archives.files("txt.gz", 0..WEEKS), vec![history(archives)]].concat();
    let with = [without.clone(), vec![logs(archives)]].concat();
    let dataset = archives.folder.join("year-with-logs");
    let added = [vec![dataset.clone()], archives.files("txt.gz", WEEKS..WEEKS + 1)].concat();
    let pr = archives.world.failures[5000].pr.expect("a comment").to_string();
    let ask = |arguments: &[&str]| {
        run(command(BUILDSIFT, arguments).arg(&dataset).stderr(Stdio::null()));
    };
    let [mining, no_logs, adding, stats, explain, incidents] = in_turns([
        &|| run(&mut mine(archives, &with, "year-with-logs")),
        &|| run(&mut mine(archives, &without, "out")),
        &|| run(&mut mine(archives, &added, "out")),
        &|| ask(&["stats", "--by", "builder"]),
        &|| ask(&["explain", &pr, "--log"]),
        &|| ask(&["incidents"]),
    ]);
    ratio("the year with history and logs / with history alone", mining, no_logs, Target::None);
    ratio("adding a week to that / mining it", adding, mining, Target::None);
    for (name, seconds) in [("stats", stats), ("explain", explain), ("incidents", incidents)] {
        ratio(&format!("`{name}` on that / mining it"), seconds, mining, AtMost(0.1));
    }
    for (what, inputs) in [("the year with history and logs", with), ("adding a week", added)] {
        let memory = peak_memory(&mine(archives, &inputs, "out"), |_| {});
        row(&format!("memory, {what}"), "MB", memory, AtMost(700.0));
    }
}

pub fn with_history(archives: &Archives) {
    let history = history(archives);
    let mail = archives.files("txt.gz", 0..WEEKS);
    let both = [mail.clone(), vec![history]].concat();
    let commands = || [mine(archives, &both, "year-with-history"), mine(archives, &mail, "out")];
    let [with, without] = in_turns([&|| run(&mut commands()[0]), &|| run(&mut commands()[1])]);
    row(
        "seconds that 2 million builds add to the year",
        &format!("{with:.2} s - {without:.2} s"),
        with - without,
        AtMost(5.0),
    );
    let [with, without] = commands().map(|command| peak_memory(&command, |_| {}));
    row(
        "memory that they add",
        &format!("{with:.0} MB - {without:.0} MB"),
        with - without,
        AtMost(250.0),
    );
    let dataset = archives.folder.join("year-with-history");
    time_query(
        "`stats --by builder,week` with history",
        &["stats", "--by", "builder,week"],
        &dataset,
        0.5,
    );
}

fn time_query(what: &str, arguments: &[&str], dataset: &Path, limit: f64) {
    let [seconds] =
        in_turns([&|| run(command(BUILDSIFT, arguments).arg(dataset).stderr(Stdio::null()))]);
    row(&format!("{what} on the year's dataset"), "seconds", seconds, AtMost(limit));
}
