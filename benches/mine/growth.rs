//! Whether judging grows in step with the builds and commits.
//!
//! Each dataset is mined again with its causes saved, so that no archive or log is read.

use std::fs;
use std::io;
use std::path::Path;
use std::process::Stdio;

use synth::containers::Container;
use synth::{Config, LISTS};

use crate::BUILDSIFT;
use crate::measure::Target::AtMost;
use crate::measure::{command, in_turns, ratio, run};

/// A fleet with every kind of trouble.
const SEED: u64 = 1;

pub fn measure() -> io::Result<()> {
    let fleet = |weeks, prs_a_week| Config { weeks, prs_a_week, ..Config::varied(SEED) };
    let pairs = [
        ("100 weeks / 10", [(fleet(100, 880), 0), (fleet(10, 880), 0)]),
        ("8,800 PRs a week / 880", [(fleet(10, 8800), 0), (fleet(10, 880), 0)]),
        ("320 more builders / 20", [(fleet(10, 880), 3_200_000), (fleet(10, 880), 200_000)]),
    ];
    for (what, sizes) in pairs {
        let folder = tempfile::tempdir()?;
        let datasets = ["large", "small"].map(|name| folder.path().join(name));
        for ((config, silent_builds), dataset) in sizes.iter().zip(&datasets) {
            write_dataset(config, *silent_builds, dataset)?;
        }
        let out = folder.path().join("out");
        let judge = |dataset: &Path| {
            let mut mine = command(BUILDSIFT, ["mine", "--replace", "-o"]);
            run(mine.arg(&out).arg(dataset).stderr(Stdio::null()))
        };
        let [large, small] = in_turns([&|| judge(&datasets[0]), &|| judge(&datasets[1])]);
        ratio(&format!("judging {what}"), large, small, AtMost(12.0));
    }
    Ok(())
}

fn write_dataset(config: &Config, silent_builds: usize, dataset: &Path) -> io::Result<()> {
    let (world, archives) = (synth::generate(config), tempfile::tempdir()?);
    let folder = archives.path();
    for list in LISTS {
        fs::write(folder.join(list), Container::Pipermail.write_all(world.on(list), list))?;
    }
    synth::history::write(&world, silent_builds, &folder.join("history"))?;
    synth::history::write_logs(&world, silent_builds, 0, &folder.join("logs"))?;
    eprintln!("{} commits and {} builds", world.commits.len(), world.builds.len() + silent_builds);
    run(command(BUILDSIFT, ["mine", "-o"]).arg(dataset).arg(folder).stderr(Stdio::null()));
    Ok(())
}
