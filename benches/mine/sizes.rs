//! Inputs that are large in ways other than bytes: many files, long lists and many years.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use chrono::TimeDelta;
use rayon::prelude::*;
use regex::Regex;
use synth::Mail;
use synth::containers::Container;

use crate::archives::{Archives, LIST, WEEKS};
use crate::measure::Target::{self, AtMost};
use crate::measure::{command, in_turns, once, peak_memory, ratio, row, run};
use crate::{BUILDSIFT, mine};

pub fn measure(archives: &Archives) {
    let memory_of = |inputs: &[PathBuf]| peak_memory(&mine(archives, inputs, "out"), |_| {});
    let maildir = made(archives, "maildir", write_maildir);
    row("memory, a Maildir of 200,000 files", "MB", memory_of(&[maildir]), AtMost(500.0));
    let manifest = fs::metadata(archives.folder.join("out/manifest.json")).expect("a manifest");
    row("its manifest", "MB", manifest.len() as f64 / 1e6, AtMost(2.0));

    let mut stats = command(BUILDSIFT, ["stats", "--premerge", "--by", "test,target"]);
    stats.arg(made(archives, "premerge", write_premerge));
    let memory = peak_memory(&stats, |_| {});
    row(
        "memory, `--premerge --by test,target` on 100 comments of 300 tests",
        "MB",
        memory,
        AtMost(300.0),
    );

    let mut years: Vec<PathBuf> = (0..10).map(|year| PathBuf::from(year.to_string())).collect();
    let folder = made(archives, "years", write_years);
    years.iter_mut().for_each(|year| *year = folder.join(&year));
    let (mut ten, mut one) = (0.0, 0.0);
    let seconds = [once(|| ten = memory_of(&years)), once(|| one = memory_of(&years[..1]))];
    ratio("ten years without patches / one", seconds[0], seconds[1], Target::None);
    row("memory, ten years / one", &format!("{ten:.0} MB / {one:.0} MB"), ten / one, AtMost(10.0));

    let (week, dataset) = (archives.folder.join("growing.txt"), archives.folder.join("out"));
    let mails = &archives.weeks()[0];
    let mut daily = 0.0;
    fs::remove_dir_all(&dataset).expect("the last dataset");
    for day in 1..=7 {
        let mut file = BufWriter::new(File::create(&week).expect("a volume"));
        archives.write_volume(&mails[..mails.len() * day / 7], 1, &mut file).expect("a volume");
        drop(file);
        daily = memory_of(&[dataset.clone(), week.clone()]);
    }
    let whole = memory_of(&[week]);
    row(
        "memory, the seventh daily run / one run",
        &format!("{daily:.0} MB / {whole:.0} MB"),
        daily / whole,
        Target::None,
    );
}

pub fn diagnose(archives: &Archives) {
    let logs = [
        ("`diagnose` on a 200 MB log", made(archives, "log", write_log)),
        ("`diagnose` on 200 MB of warnings", made(archives, "warnings", write_warnings)),
    ];
    for (name, folder) in logs {
        let mut diagnose = command(BUILDSIFT, ["diagnose"]);
        diagnose.arg(folder.join("build.log"));
        let mut memory = 0.0;
        let seconds = once(|| memory = peak_memory(&diagnose, |_| {}));
        row(name, "seconds", seconds, Target::None);
        row("its memory", "MB", memory, AtMost(100.0));
    }
    let folder = made(archives, "misleading", write_misleading);
    let diagnose = |name: &str| run(command(BUILDSIFT, ["diagnose"]).arg(folder.join(name)));
    let [long, short] = in_turns([&|| diagnose("long.log"), &|| diagnose("short.log")]);
    ratio("`diagnose` on 100 MB of errors and retries / on 10 MB", long, short, AtMost(11.0));
}

/// Logs in which nearly every line bears on an earlier one.
fn write_misleading(_: &Archives, folder: PathBuf) -> io::Result<()> {
    for (name, rounds) in [("short.log", 25_000), ("long.log", 250_000)] {
        let mut out = BufWriter::new(File::create(folder.join(name))?);
        for n in 0..rounds {
            writeln!(
                out,
                "lib/sim{n}.c:9:7: error: simulated\n[ 50%] Building C object lib/other.o"
            )?;
            writeln!(out, "make[1]: *** [Makefile:9: lib/sim{n}.o] Error 1")?;
            writeln!(out, "{n}: simulated\n1/9 Test #{n}: sim{n} ....***Failed    0.01 sec")?;
            writeln!(out, "FAILED t/sim.py::test_{n} - simulated\n=== 1 failed in 0.10s ===")?;
            writeln!(out, "Retrying...\nt/sim.py::test_{n} PASSED\n=== 1 passed in 0.10s ===")?;
            writeln!(out, "error: command 'sim' failed with exit code 1")?;
        }
        out.flush()?;
    }
    Ok(())
}

/// The slowest kind of log: short lines, each of which looks like an error until it is read.
fn write_warnings(_: &Archives, folder: PathBuf) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(folder.join("build.log"))?);
    for number in 0..1_450_000 {
        writeln!(
            out,
            "/w/llvm-project/llvm/lib/Sim{number}.cpp:9:7: warning: unused variable 'error' [-Wunused-variable]"
        )?;
        writeln!(out, "    9 |   int error = 0;\n      |       ^~~~~")?;
    }
    out.flush()
}

/// A verbose build with a warning in every tenth file, and an error at its end.
fn write_log(_: &Archives, folder: PathBuf) -> io::Result<()> {
    let mut log = String::new();
    for number in 0..600_000 {
        let file = format!("/w/llvm-project/llvm/lib/Sim{number}.cpp");
        log += &format!(
            "[{number}/999999] /usr/bin/c++ {}-c {file}\n",
            "-I/w/llvm-project/llvm/include ".repeat(8)
        );
        if number % 10 == 0 {
            log +=
                &format!("{file}:9:1: warning: unused variable 'simulated' [-Wunused-variable]\n");
        }
    }
    fs::write(
        folder.join("build.log"),
        log + "FAILED: a.o\n/w/llvm-project/llvm/lib/a.cpp:3:1: error: simulated\n",
    )
}

/// The folder, which `write` fills the first time.
pub fn made(
    archives: &Archives,
    name: &str,
    write: fn(&Archives, PathBuf) -> io::Result<()>,
) -> PathBuf {
    let (folder, partial) = (archives.folder.join(name), archives.folder.join("partial"));
    if !folder.exists() {
        fs::create_dir_all(&partial)
            .and_then(|()| write(archives, partial.clone()))
            .and_then(|()| fs::rename(&partial, &folder))
            .expect("the benchmark's files can be written");
    }
    folder
}

fn write_maildir(archives: &Archives, folder: PathBuf) -> io::Result<()> {
    for (number, mail) in archives.world.on(LIST).take(200_000).enumerate() {
        fs::write(
            folder.join(format!("{}.M{number}.host:2,S", mail.time.timestamp())),
            Container::Eml.write(mail, LIST),
        )?;
    }
    Ok(())
}

fn write_premerge(_: &Archives, folder: PathBuf) -> io::Result<()> {
    let comment = |pr: usize| {
        let test = |test| {
            format!(
                "<details>\n<summary>LLVM.CodeGen/sim-{pr}-{test}.ll</summary>\n\n```\nExit Code: 1\n```\n</details>\n"
            )
        };
        let tests: String = (0..300).map(test).collect();
        Mail {
            subject: format!("[llvm] [AArch64][AMDGPU][ARM][X86] Simulated (PR #{pr})"),
            body: format!(
                "\ngithub-actions[bot] wrote:\n\n# :penguin: Linux x64 Test Results\n\n* 300 tests failed\n\n## Failed Tests\n\n{tests}"
            ),
            ..Mail::default()
        }
    };
    fs::write(
        folder.join("mail"),
        Container::Pipermail.write_all(&Vec::from_iter((1..=100).map(comment)), LIST),
    )
}

/// The year ten times over, each with its own dates, PRs, commits and builds. Patches are left out,
/// since they cost no memory and would take 100 GB.
fn write_years(archives: &Archives, folder: PathBuf) -> io::Result<()> {
    let mails = archives.weeks()[..WEEKS].concat();
    (0..10).into_par_iter().try_for_each(|year: i64| {
        let hash = Regex::new(r"(?-u)\b[0-9a-f]([0-9a-f]{39})\b").expect("a valid pattern");
        let pr = Regex::new(r"(?-u)(#|/pull/|simulated)90").expect("a valid pattern");
        let (new_hash, new_pr) = (format!("{year}$1"), format!("${{1}}9{year}"));
        let mut out = BufWriter::new(File::create(folder.join(year.to_string()))?);
        for mail in &mails {
            let time = mail.time + TimeDelta::weeks(year * WEEKS as i64);
            let text = Container::Pipermail.write(&Mail { time, ..Mail::clone(mail) }, LIST);
            let text = text.replace("buildbot.example", &format!("buildbot{year}.example"));
            out.write_all(pr.replace_all(&hash.replace_all(&text, &new_hash), &new_pr).as_bytes())?;
        }
        out.flush()
    })
}
